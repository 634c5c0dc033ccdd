"""Floor plans: grids and walkable areas, as outlines for the senses."""

from .areas import plan_from_area
from .files import PLAN_SUFFIXES, read_plan
from .grids import plan_from_grid
from .plan import Plan

__all__ = ["PLAN_SUFFIXES", "Plan", "plan_from_area", "plan_from_grid", "read_plan"]
