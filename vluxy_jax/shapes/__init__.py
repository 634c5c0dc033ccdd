"""The shapes that a wall can have. Each has a twin in kernels/native/shapes."""

from .box import BOX
from .edge import EDGE
from .rectangle import RECTANGLE
from .shape import Rays, Shape

SHAPES: tuple[Shape, ...] = (BOX, EDGE, RECTANGLE)  # in the order of `Shapes` in the C++

__all__ = ["BOX", "EDGE", "RECTANGLE", "SHAPES", "Rays", "Shape"]
