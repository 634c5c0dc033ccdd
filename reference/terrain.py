"""The ground: solid where a number, blended from the corners of a grid, is positive."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

Point = Sequence[float]

VOXEL = 4.0  # studs
SURFACE = 0.25  # the mean occupancy above which a place is solid


@dataclass(frozen=True)
class Terrain:
    """One wall, however often a ray enters it. All outside its grid is air."""

    corner: Callable[[int, int, int], float]  # the number at a corner, from (0, 0, 0) up to `cells`
    cells: Sequence[int]
    position: Point
    spacing: Point
    weight: float = 1.0
    active: bool = True
    id: Hashable = None
    door: bool = False
    loss_db: float = 0.0

    @classmethod
    def from_voxels(cls, occupancies: Mapping[tuple[int, int, int], float], **more: Any) -> "Terrain":
        """Voxel i spans 4i to 4i + 4 studs. A corner has the mean occupancy of the eight voxels that meet there."""
        low = [min(each) - 1 for each in zip(*occupancies, strict=True)]
        cells = [max(each) + 2 - first for each, first in zip(zip(*occupancies, strict=True), low, strict=True)]

        def corner(*place: int) -> float:
            voxels = product(*((first + i - 1, first + i) for first, i in zip(low, place, strict=True)))
            return sum(occupancies.get(voxel, 0.0) for voxel in voxels) / 8 - SURFACE  # type: ignore[arg-type]

        return cls(corner, cells, [VOXEL * first for first in low], (VOXEL,) * 3, **more)

    def exists(self) -> bool:
        return self.active and all(map(math.isfinite, (*self.position, *self.spacing))) and min(self.spacing) > 0

    def contains(self, point: Point) -> bool:
        if not self.exists():
            return False
        place = self._in_cells(point)
        return self._is_in_grid(place) and self._blend(self._cell_of(place))(place) > 0

    def entry(self, listener: Point, source: Point) -> float | None:
        """Where the segment from `listener` to `source` first passes from air into solid, or None."""
        if not self.exists():
            return None
        was_air = not self.contains(listener)
        for first, last, value in self._pieces(self._in_cells(listener), self._in_cells(source)):
            if value is None:
                was_air = True
                continue
            for low, high in pairwise([first, *_turning_points(value, first, last), last]):
                if was_air and max(value(low), value(high)) > 0:
                    return low if value(low) > 0 else _root(value, low, high)
                was_air = value(high) <= 0
        return None

    def _pieces(self, start: Point, end: Point) -> Iterator[tuple[float, float, Callable[[float], float] | None]]:
        """The part of a segment in each cell, in order, and the number along it. Outside the grid there is none."""

        def at(share: float) -> Point:
            return [a + (b - a) * share for a, b in zip(start, end, strict=True)]

        cuts = {0.0, 1.0}
        for a, b, size in zip(start, end, self.cells, strict=True):
            planes = range(max(math.ceil(min(a, b)), 0), min(math.floor(max(a, b)), size) + 1)
            cuts.update((plane - a) / (b - a) for plane in planes if a != b)
        for first, last in pairwise(sorted(cuts)):
            middle = at((first + last) / 2)
            if self._is_in_grid(middle):
                blend = self._blend(self._cell_of(middle))
                yield first, last, lambda share, blend=blend: blend(at(share))  # type: ignore[misc]
            else:
                yield first, last, None

    def _in_cells(self, point: Point) -> Point:
        return [(x - low) / size for x, low, size in zip(point, self.position, self.spacing, strict=True)]

    def _is_in_grid(self, place: Point) -> bool:
        return all(0 <= x <= size for x, size in zip(place, self.cells, strict=True))

    def _cell_of(self, place: Point) -> list[int]:
        return [min(math.floor(x), size - 1) for x, size in zip(place, self.cells, strict=True)]

    def _blend(self, cell: Sequence[int]) -> Callable[[Point], float]:
        """The trilinear function of one cell."""
        corners = [self.corner(*corner) for corner in product(*((i, i + 1) for i in cell))]

        def value(place: Point) -> float:
            values = corners
            for x, first in zip(place, cell, strict=True):
                half = len(values) // 2
                values = [a + (b - a) * (x - first) for a, b in zip(values[:half], values[half:], strict=True)]
            return values[0]

        return value


def _turning_points(cubic: Callable[[float], float], first: float, last: float) -> list[float]:
    """Those strictly between `first` and `last`, in order. The cubic is known by its differences at four places."""
    step = (last - first) / 3
    y0, y1, y2, y3 = (cubic(first + i * step) for i in range(4))
    d1, d2, d3 = y1 - y0, y2 - 2 * y1 + y0, y3 - 3 * y2 + 3 * y1 - y0
    a, b, c = d3 / 2, d2 - d3, d1 - d2 / 2 + d3 / 3  # Its slope is a u**2 + b u + c, at u steps from `first`.
    if b * b < 4 * a * c:
        return []
    q = -(b + math.copysign(math.sqrt(b * b - 4 * a * c), b)) / 2
    roots = [top / bottom for top, bottom in ((q, a), (c, q)) if bottom]
    return sorted(first + u * step for u in roots if 0 < u < 3)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """The last place at which a rising function is not yet positive."""
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (low, middle) if rising(middle) > 0 else (middle, high)
    return low
