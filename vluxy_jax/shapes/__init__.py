"""The shapes that a wall can have. Each has a twin in kernels/native/shapes."""

from .box import BOX
from .edge import EDGE
from .shape import Rays, Shape

SHAPES: tuple[Shape, ...] = (BOX, EDGE)  # in the order of `Shapes` in the C++

__all__ = ["BOX", "EDGE", "SHAPES", "Rays", "Shape"]
