"""Where a character could stand: the tops of solids that have room above them, found along vertical lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..scene import Terrain
from ..shapes.slices import runs
from .frame import Floats
from .ground import bounds_of, is_underground, surfaces_of
from .pieces import LARGEST, Pieces, Rows

HEADROOM = 5  # the height of a Roblox character
GROUND = -1  # in the place of a solid's row, for Terrain
_KNEES = 1.5  # A floor may be sunk this far into the ground.
_STEEPEST = 1.8  # rise over run, or about 60 degrees
_SEAM = 1e-5  # by which solids are grown, so that floors which abut leave no gap
_UPRIGHT = 1e-14  # the tilt that is given to a side, so that every face is a top or a bottom
_AT_ONCE = 1 << 15  # places


class Footholds(NamedTuple):
    """A row for each surface on which one can stand, by place and then from the top down."""

    place: Rows
    height: Floats
    slope: Floats
    solid: Rows


class _Faces(NamedTuple):
    """Planes `y = a + b x + c z`, in a run for each convex piece."""

    planes: Floats  # [3, F]
    first: Rows
    length: Rows

    @classmethod
    def of(cls, planes: Floats, piece: Rows, pieces: int) -> _Faces:
        count = np.bincount(piece, minlength=pieces)
        return cls(np.ascontiguousarray(planes.T), np.cumsum(count) - count, count)

    def lowest(self, piece: Rows, x: Floats, z: Floats) -> tuple[Floats, Rows]:
        """The least y of each piece's planes at a place, and the plane that has it."""
        best, which = np.full(len(piece), np.inf), self.first[piece]
        rows, face, left = np.arange(len(piece)), which.copy(), self.length[piece]
        while len(rows):
            a, b, c = self.planes[:, face]
            y = a + b * x + c * z
            is_lower = y < best[rows]
            best[rows[is_lower]], which[rows[is_lower]] = y[is_lower], face[is_lower]
            face, left = face + 1, left - 1
            if not left.all():
                goes_on = np.flatnonzero(left)
                rows, face, left, x, z = rows[goes_on], face[goes_on], left[goes_on], x[goes_on], z[goes_on]
        return best, which


class Footing:
    """Convex pieces, and any Terrain."""

    def __init__(self, pieces: Pieces, terrain: Terrain | None) -> None:
        self.solid, self.low, self.high, self.terrain = pieces.solid, pieces.low, pieces.high, terrain
        x, y, z, offset = pieces.planes.T
        piece, is_top = np.arange(len(self.solid)).repeat(pieces.sides), y > -_UPRIGHT
        planes = np.stack([offset + _SEAM, -x, -z], 1) / np.abs(y[:, None]).clip(_UPRIGHT)
        self._tops, self._bottoms = (
            _Faces.of(planes[side], piece[side], len(self.solid)) for side in (is_top, ~is_top)
        )

    @property
    def bounds(self) -> Floats:
        """The least and the greatest corner of it all."""
        corners = np.vstack([self.low, self.high, *([] if self.terrain is None else [bounds_of(self.terrain)])])
        return np.array([corners.min(0), corners.max(0)]) if len(corners) else np.zeros((2, 3))

    def at(
        self, x: Floats, z: Floats, between: tuple[float, float] = (-np.inf, np.inf), open_solids: Rows | None = None
    ) -> Footholds:
        """The footholds at `[N]` places, `between` two heights. `open_solids` bear one, but are in nobody's way."""
        near = np.flatnonzero((self.high[:, 1] >= between[0]) & (self.low[:, 1] <= between[1] + HEADROOM))
        is_open = np.isin(self.solid, () if open_solids is None else open_solids)
        found = [Footholds(np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.zeros(0, np.intp))]
        for start in range(0, len(x), _AT_ONCE):
            batch = np.s_[start : start + _AT_ONCE]
            spans = zip(*self._spans(x[batch], z[batch], near, is_open, between), strict=True)
            place, low, high, slope, solid = map(np.concatenate, spans)
            order = np.lexsort((-high, place))
            # The least bottom of the spans that reach higher. Each place is put far below the last, to keep them apart.
            shift = place[order] * 8 * LARGEST
            ceiling = np.minimum.accumulate(np.r_[np.inf, low[order].clip(-3 * LARGEST, 3 * LARGEST) - shift])[:-1]
            rows = order[ceiling + shift >= high[order] + HEADROOM - 0.01]
            rows = rows[(slope[rows] <= _STEEPEST) & (high[rows] >= between[0]) & (high[rows] <= between[1])]
            for rise in () if self.terrain is None else (_KNEES, HEADROOM - 0.5):
                body = np.stack([x[batch][place[rows]], high[rows] + rise, z[batch][place[rows]]], 1)
                rows = rows[~is_underground(self.terrain, body)]  # type: ignore[arg-type]
            found.append(Footholds(place[rows] + start, high[rows], slope[rows], solid[rows]))
        return Footholds(*map(np.concatenate, zip(*found, strict=True)))

    def _spans(
        self, x: Floats, z: Floats, pieces: Rows, is_open: NDArray[np.bool_], between: tuple[float, float]
    ) -> Iterator[tuple[Any, ...]]:
        """What is solid along each line: its place, bottom, top, the slope of its top, and its row."""
        piece, place = _places_within(x, z, self.low[pieces], self.high[pieces])
        piece = pieces[piece]
        high, face = self._tops.lowest(piece, x[place], z[place])
        is_met = high >= self.low[piece, 1]
        piece, place, high, face = piece[is_met], place[is_met], high[is_met], face[is_met]
        low = -self._bottoms.lowest(piece, x[place], z[place])[0]
        slope = np.hypot(*self._tops.planes[1:, face])
        spans = place, np.where(is_open[piece], np.inf, low), high, slope, self.solid[piece]
        yield tuple(each[low <= high] for each in spans)
        if self.terrain is not None:
            place, high, slope = surfaces_of(self.terrain, x, z, between[0], between[1] + _KNEES)
            yield place, high - 0.1, high, slope, np.full(len(place), GROUND)


def _places_within(x: Floats, z: Floats, low: Floats, high: Floats) -> tuple[Rows, Rows]:
    """Each pair of a box and a place that is under or over it."""
    # Places are sorted into strips of z and then by x, so a box has one run of them in each strip that it meets.
    xs, strips = np.unique(x), np.unique(z)
    strips = strips[:: len(strips) // 256 + 1]
    key = (np.searchsorted(strips, z, "right") - 1) * len(xs) + np.searchsorted(xs, x)
    order = np.argsort(key, kind="stable")
    first = (np.searchsorted(strips, low[:, 2], "right") - 1).clip(0)
    count = np.where(low[:, 2] > z.max(), 0, np.searchsorted(strips, high[:, 2], "right") - first)
    box, strip = np.arange(len(count)).repeat(count), runs(first, count)
    ends = np.searchsorted(xs, low[:, 0]), np.searchsorted(xs, high[:, 0], "right")
    start, stop = (np.searchsorted(key[order], strip * len(xs) + end[box]) for end in ends)
    return box.repeat(stop - start), order[runs(start, stop - start)]
