"""Bakes a floor plan, on the host, into the fixed arrays through which sound finds its way round corners."""

from .bake import bake
from .floor import Floor
from .graph import Graph

__all__ = ["Floor", "Graph", "bake"]
