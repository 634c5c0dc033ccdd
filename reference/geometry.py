"""What stands between a listener and a source.

Places along a segment are fractions of it, each from one division. Two fractions that are equal on paper are then
equal in floating point, which a normalised direction would not give.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from .terrain import Terrain

Point = Sequence[float]

IDENTITY = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
WEIGHT_STEP = 2.0**-20


def finite(*points: Point) -> bool:
    return all(map(math.isfinite, chain(*points)))


def offset(start: Point, end: Point) -> Point:
    return end[0] - start[0], end[1] - start[1], end[2] - start[2]


def same(a: Hashable, b: Hashable) -> bool:
    """Whether two ids name one thing. None names nothing."""
    return a is not None and a == b


@dataclass(frozen=True)
class Box:
    """A closed, oriented box: a wall or a safe area. The columns of `rotation` are its axes."""

    position: Point
    size: Point
    rotation: Sequence[Point] = IDENTITY
    weight: float = 1.0
    owner: Hashable = None
    active: bool = True
    id: Hashable = None
    door: bool = False
    loss_db: float = 0.0

    def is_defined(self) -> bool:
        return finite(self.position, *self.rotation) and not any(map(math.isnan, self.size))

    def exists(self) -> bool:
        return self.active and self.is_defined()

    def contains(self, point: Point) -> bool:
        x, y, z = offset(self.position, point)
        axes = zip(*self.rotation, self.size, strict=True)
        return all(abs(x * ax + y * ay + z * az) <= size / 2 for ax, ay, az, size in axes) and self.exists()

    def entry(self, listener: Point, source: Point) -> float | None:
        """Where the ray from `listener` through `source` enters. None if it misses, starts inside, or is leaving."""
        enter, leave = -math.inf, math.inf
        (x, y, z), (dx, dy, dz) = offset(self.position, listener), offset(listener, source)
        for ax, ay, az, size in zip(*self.rotation, self.size, strict=True):
            start, step = x * ax + y * ay + z * az, dx * ax + dy * ay + dz * az
            if step != 0:
                first, last = (-size / 2 - start) / step, (size / 2 - start) / step
                if last < first:
                    first, last = last, first
                enter, leave = max(enter, first), min(leave, last)
            elif abs(start) > size / 2:
                return None
            if enter > leave or leave <= 0:
                return None
        return enter if enter >= 0 and self.exists() else None


@dataclass(frozen=True)
class Edge:
    """A directed edge of a floor plan's outline, in (x, z), of unlimited height. The solid is on its left."""

    start: Point
    end: Point
    weight: float = 1.0
    active: bool = True
    id: Hashable = None
    door: bool = False
    outline: Hashable = None  # Tells outlines apart, if there are several. Each encloses its own solids.
    loss_db: float = 0.0

    def entry(self, listener: Point, source: Point) -> float | None:
        """Where the ray from `listener` through `source` passes this edge from open into solid, or None."""
        x, z = listener[0], listener[2]
        dx, dz = source[0] - x, source[2] - z
        ax, az, bx, bz = self.start[0] - x, self.start[1] - z, self.end[0] - x, self.end[1] - z
        # A vertex on the ray is to its right for both edges that share it, so a corner neither leaks nor doubles.
        a_left, b_left = dx * az - dz * ax, dx * bz - dz * bx
        if not (self.active and finite(self.start, self.end) and a_left > 0 >= b_left):
            return None
        crossing = (az * bx - ax * bz) / (a_left - b_left)
        return crossing if crossing >= 0 else None


Wall = Box | Edge | Terrain


def on_ground(point: Point) -> Point:
    """The place in space of a two-dimensional position."""
    return (point[0], 0.0, point[1])


def rectangle(position: Point, size: Point, angle: float = 0.0) -> Box:
    """A two-dimensional wall, of unlimited height, whose first axis is turned from x towards z by `angle`."""
    cos, sin = (math.cos(angle), math.sin(angle)) if math.isfinite(angle) else (math.nan, math.nan)
    return Box(on_ground(position), (size[0], math.inf, size[1]), ((cos, 0.0, -sin), (0.0, 1.0, 0.0), (sin, 0.0, cos)))


def fixed_point(weight: float) -> float:
    """A weight or a loss as it is counted. Sums of these are exact, so the order of adding cannot matter."""
    if not weight > 0:
        return 0.0
    return weight if weight == math.inf else round(weight / WEIGHT_STEP) * WEIGHT_STEP


class Met(NamedTuple):
    """The sums over some walls."""

    walls: float = 0.0
    loss_db: float = 0.0


def sum_of(walls: Sequence[Wall]) -> Met:
    return Met(*(sum((fixed_point(getattr(wall, name)) for wall in walls), 0.0) for name in ("weight", "loss_db")))


def count_walls(
    listener: Point, source: Point, walls: Iterable[Wall], *, limit: float = math.inf, **options: Any
) -> float:
    """The summed weight, up to `limit`, of the walls that are `entered`."""
    return min(sum_of(entered(listener, source, walls, **options)).walls, limit)


def entered(
    listener: Point,
    source: Point,
    walls: Iterable[Wall],
    *,
    margin: float = 1.0,
    outline_margin: float = 0.001,
    owner: Hashable = None,
    part: Hashable = None,
) -> list[Wall]:
    """The walls that the segment enters short of its last `margin` studs.

    Boxes that belong to `owner`, the listener, do not count; nor does `part`, the wall that the source is parented to.
    """
    distance = math.dist(listener, source)
    if not finite(listener, source) or distance == 0:
        return []
    found = []
    for wall in walls:
        if same(wall.id, part) or (isinstance(wall, Box) and same(wall.owner, owner)):
            continue
        free = outline_margin if isinstance(wall, Edge) else margin
        entry = wall.entry(listener, source)
        if entry is not None and entry < (distance - free) / distance:
            found.append(wall)
    return found
