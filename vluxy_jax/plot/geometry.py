"""A plan as seen from above."""

from typing import Any

import shapely

from ..levels.areas import AreaPlan
from ..levels.plan import Plan


def footprint(plan: Plan) -> Any:
    """What a plan's outer walls enclose. For a grid, that is all its cells."""
    return plan.footprint if isinstance(plan, AreaPlan) else shapely.box(*plan.bounds)
