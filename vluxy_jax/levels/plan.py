"""What grids and walkable areas have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_limit
from ..scene import Outline
from .frame import Floats

EDGES = 2_000_000


class Plan(ABC):
    """A floor plan. Everything is in the plan's own coordinates, but for `outline`, which is relative to `origin`.

    Attributes:
        edges: `[E, 2, 2]`, the start and end of each edge, with the solid on its left.
        bounds: `(min x, min y, max x, max y)`.
        origin: A point near the middle. Without it, float32 would round survey coordinates to half a metre.
        open_boundary: Whether what lies outside the plan is open, not solid.
        warnings: What was left out.
    """

    def __init__(self, edges: Floats, bounds: ArrayLike, open_boundary: bool, warnings: tuple[str, ...] = ()) -> None:
        check_edge_count(len(edges))
        corners = np.asarray(bounds, np.float64).reshape(2, 2)
        self.edges = edges
        self.bounds: tuple[float, ...] = tuple(corners.ravel().tolist())
        self.origin: Floats = np.round(corners.mean(0))
        self.open_boundary = open_boundary
        self.warnings = warnings

    def __repr__(self) -> str:
        return f"Plan({len(self.edges):,} edges, bounds={self.bounds}, open_boundary={self.open_boundary})"

    @cached_property
    def outline(self) -> Outline:
        """The walls, for the senses. Pass every position that meets them through `to_local`."""
        # It is kept, so it must not be a tracer of whichever `jit` asks first.
        with jax.ensure_compile_time_eval():
            return Outline.create(self.to_local(self.edges[:, 0]), self.to_local(self.edges[:, 1]))

    def to_local(self, points: ArrayLike) -> Floats:
        """`[..., 2]` points of the plan, in the coordinates of `outline`."""
        return _points(points) - self.origin

    def is_open(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Whether each of `[..., 2]` points is in the open, or on the face of a wall."""
        points = _points(points)
        return self._is_open(points[..., 0], points[..., 1]) & np.isfinite(points).all(-1)

    @property
    @abstractmethod
    def walkable(self) -> Any:
        """The floor, as a shapely polygon or multi-polygon."""

    @abstractmethod
    def _is_open(self, x: Floats, y: Floats) -> NDArray[np.bool_]: ...


def check_edge_count(count: int) -> None:
    check_limit(count, EDGES, "edges in a plan")


def _points(points: ArrayLike) -> Floats:
    array = np.asarray(points, np.float64)
    if array.shape[-1:] != (2,):
        raise ValueError(f"points on a plan must have shape [..., 2], not {list(array.shape)}")
    return array
