"""The shapes that a wall can have. Each has a twin in kernels/native/shapes."""

from .box import BOX
from .edge import EDGE
from .rectangle import RECTANGLE
from .shape import Rays, Shape
from .solid import FLAT_SOLID, SOLID
from .terrain import TERRAIN

# In the order of `Shapes` in the C++, which keeps Terrain last.
SHAPES: tuple[Shape, ...] = (BOX, EDGE, RECTANGLE, SOLID, FLAT_SOLID, TERRAIN)

__all__ = ["BOX", "EDGE", "FLAT_SOLID", "RECTANGLE", "SHAPES", "SOLID", "TERRAIN", "Rays", "Shape"]
