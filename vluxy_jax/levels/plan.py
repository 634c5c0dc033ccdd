"""What grids, walkable areas and buildings have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_limit
from ..scene import Outline
from .features import Door, Feature, Room, Sounder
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
        notes: What was taken from a drawing, and what was ignored.
        features: Its walls, furniture, doors, rooms and sounders, as in `vx.building`.
    """

    notes: tuple[str, ...] = ()
    features: tuple[Feature, ...] = ()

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
        """Whether each of `[..., 2]` points is in the open, on furniture, or on the face of a wall."""
        points = _points(points)
        return self._is_open(points[..., 0], points[..., 1]) & np.isfinite(points).all(-1)

    @property
    @abstractmethod
    def walkable(self) -> Any:
        """The floor that is clear of walls and furniture, as a shapely polygon or multi-polygon."""

    @cached_property
    def footprint(self) -> Any:
        """What the outer walls enclose. For a grid, that is all its cells."""
        import shapely

        return shapely.box(*self.bounds)

    @property
    def doors(self) -> tuple[Door, ...]:
        return tuple(each for each in self.features if isinstance(each, Door))

    @property
    def rooms(self) -> tuple[Room, ...]:
        return tuple(each for each in self.features if isinstance(each, Room))

    @property
    def sounders(self) -> tuple[Sounder, ...]:
        return tuple(each for each in self.features if isinstance(each, Sounder))

    @property
    def _air(self) -> Any:
        """The floor and its furniture."""
        return self.walkable

    def _about(self, edge: int) -> tuple[str, float | None]:
        """The name of the wall or door that an edge belongs to, and its own loss in dB."""
        return "", None

    def _wall_at(self, point: Any) -> str:
        """The name of the wall at a shapely point, if it has one."""
        return ""

    def _is_open(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        import shapely

        shapely.prepare([self._air, self.footprint])
        on_floor = shapely.intersects_xy(self._air, x, y)
        return on_floor | ~shapely.contains_xy(self.footprint, x, y) if self.open_boundary else on_floor


def check_edge_count(count: int) -> None:
    check_limit(count, EDGES, "edges in a plan")


def _points(points: ArrayLike) -> Floats:
    array = np.asarray(points, np.float64)
    if array.shape[-1:] != (2,):
        raise ValueError(f"points on a plan must have shape [..., 2], not {list(array.shape)}")
    return array
