"""The shapes that a wall can have. Each has a twin in kernels/native/shapes."""

from .box import BOX
from .edge import EDGE
from .rectangle import RECTANGLE
from .shape import Rays, Shape
from .terrain import TERRAIN

SHAPES: tuple[Shape, ...] = (
    BOX,
    EDGE,
    RECTANGLE,
    TERRAIN,
)  # in the order of `Shapes` in the C++, which keeps Terrain last

__all__ = ["BOX", "EDGE", "RECTANGLE", "SHAPES", "TERRAIN", "Rays", "Shape"]
