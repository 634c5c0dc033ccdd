"""Walls that do not fill their boxes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from .convex import Plane, Points, dot, planes_of
from .geometry import Box, Point, offset

Span = tuple[float, float]  # Where a line enters and leaves a convex solid. It misses if the first is the greater.

THINNEST = 1e-4  # half a size of a wall that is made of pieces
MISS = math.inf, -math.inf
CUBE = tuple(product((-1.0, 1.0), repeat=3))
NAMED = {
    "wedge": (tuple((x, y, z) for x, y, z in CUBE if y <= z),),
    "corner_wedge": (tuple((x, y, z) for x, y, z in CUBE if y <= x and y <= -z),),
}
# The axes across which each is round. It runs the length of the box along any other.
ROUND = {"ball": (0, 1, 2), "cylinder": (1, 2), "disc": (0, 2)}


@dataclass(frozen=True)
class Shaped(Box):
    """`shape` is a name, or the points of each convex piece, from -1 to 1 across the box. In 2D they are x and z."""

    shape: str | tuple[Points, ...] = field(kw_only=True)

    @cached_property
    def pieces(self) -> tuple[Points, ...]:
        """In space. A round wall has none."""
        pieces = NAMED.get(self.shape, ()) if isinstance(self.shape, str) else self.shape
        return tuple(
            piece if len(piece[0]) == 3 else tuple((x, y, z) for x, z in piece for y in (-1.0, 1.0)) for piece in pieces
        )

    @property
    def round_axes(self) -> tuple[int, ...]:
        return ROUND.get(self.shape, ()) if isinstance(self.shape, str) else ()

    @property
    def half(self) -> list[float]:
        """That of the box, which shrinks to fit a round wall."""
        if not self.round_axes:
            return [max(size / 2, THINNEST) for size in self.size]
        radius = min(self.size[k] for k in self.round_axes) / 2
        return [radius if k in self.round_axes else self.size[k] / 2 for k in range(3)]

    def contains(self, point: Point) -> bool:
        return self.exists() and any(enter <= leave for enter, leave in self._spans(point, point))

    def entry(self, listener: Point, source: Point) -> float | None:
        """The first entry of any piece that the listener is not inside, or leaving."""
        spans = self._spans(listener, source) if self.exists() else ()
        return min((enter for enter, leave in spans if 0 <= enter <= leave and leave > 0), default=None)

    def _spans(self, listener: Point, source: Point) -> Iterator[Span]:
        axes, half = list(zip(*self.rotation, strict=True)), self.half
        start, end = ([dot(offset(self.position, point), axis) for axis in axes] for point in (listener, source))
        if self.round_axes:
            ends = [(_unit(k, sign), half[k]) for k in range(3) if k not in self.round_axes for sign in (-1, 1)]
            across = ([point[k] * (k in self.round_axes) for k in range(3)] for point in (start, end))
            yield _clipped(_within(half[2], *across), ends, start, end)
        start, end = ([x / size for x, size in zip(point, half, strict=True) if self.pieces] for point in (start, end))
        for piece in self.pieces:
            if _is_near(piece, start, end):
                yield _clipped((-math.inf, math.inf), planes_of(piece), start, end)


def _unit(axis: int, sign: int) -> Point:
    return [sign * (k == axis) for k in range(3)]


def _within(radius: float, start: Point, end: Point) -> Span:
    """Where a line is no farther than `radius` from the origin."""
    step = offset(start, end)
    a, b, c = dot(step, step), dot(start, step), dot(start, start) - radius * radius
    if a == 0:
        return (-math.inf, math.inf) if c <= 0 else MISS
    if b * b < a * c:
        return MISS
    return (-b - math.sqrt(b * b - a * c)) / a, (-b + math.sqrt(b * b - a * c)) / a


def _clipped(span: Span, planes: Iterable[Plane], start: Point, end: Point) -> Span:
    (enter, leave), step = span, offset(start, end)
    for normal, most in planes:
        behind, rise = most - dot(normal, start), dot(normal, step)
        if rise < 0:
            enter = max(enter, behind / rise)
        elif rise > 0:
            leave = min(leave, behind / rise)
        elif behind < 0:
            return MISS
    return enter, leave


def _is_near(piece: Points, start: Point, end: Point) -> bool:
    """Whether a line passes close to the box round a piece. This only saves working out its planes."""
    box = [(_unit(k, sign), max(sign * point[k] for point in piece) + 0.01) for k in range(3) for sign in (-1, 1)]
    enter, leave = _clipped((0, math.inf), box, start, end)
    return enter <= leave
