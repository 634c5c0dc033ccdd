"""Where a character could stand: the tops of solids that have room above them, found along vertical lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .frame import Floats

Rows = NDArray[np.intp]

HEADROOM = 5  # the height of a Roblox character
GROUND = -1  # in the place of a solid's row, for Terrain
_STEEPEST = 1.8  # rise over run, or about 60 degrees
_LARGEST = 1e6  # An endless wall needs faces that are still numbers.
_UPRIGHT = 1e-14  # the tilt that is given to a side, so that every face is a top or a bottom
_AT_ONCE = 1 << 15  # places
_CUBE = np.array(list(product((-1.0, 1.0), repeat=3)))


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


def _runs(first: Rows, count: Rows) -> tuple[Rows, Rows]:
    """The numbers in some ranges, each with the range that it is from."""
    run = np.repeat(np.arange(len(count)), count)
    return run, np.arange(len(run)) + (first - np.cumsum(count) + count)[run]


def _hull(points: Floats) -> tuple[Floats, Floats]:
    """The `[F, 4]` planes round some points, with the inside negative, and their least and greatest corner."""
    from scipy.spatial import ConvexHull

    _, spread, axes = np.linalg.svd(points - points.mean(0), full_matrices=len(points) < 3)
    for axis in axes[np.pad(spread, (0, 3 - len(spread))) < 1e-3]:  # A hull may be flat.
        points = np.vstack([points - 1e-3 * axis, points + 1e-3 * axis])
    planes = ConvexHull(points, qhull_options="Qt Q12").equations
    return planes[np.unique(planes.round(5) + 0, axis=0, return_index=True)[1]], np.array(
        [points.min(0), points.max(0)]
    )


@cache
def _primitive(name: str) -> tuple[Floats, Floats]:
    """A round shape gets flat faces, which lie within 3% of its radius."""
    x, y, z = _CUBE.T
    turn = (np.arange(24) + 0.5) * np.pi / 12
    ring = np.stack([0 * turn, np.cos(turn), np.sin(turn)], 1)
    points = {
        "box": _CUBE,
        "wedge": _CUBE[y <= z],
        "corner_wedge": _CUBE[(y <= x) & (y <= -z)],
        "cylinder": np.vstack([ring - [1, 0, 0], ring + np.array([1, 0, 0])]),
        "ball": np.vstack([ring * np.sin(angle) + [np.cos(angle), 0, 0] for angle in turn[:12]]),
    }
    return _hull(points[name])


class Footing:
    """Solids as convex pieces, and any Terrain.

    Args:
        shapes: For each solid, the name of a primitive, or its `Hulls`.
    """

    def __init__(self, position: Floats, size: Floats, rotation: Floats, shapes: Sequence[Any], terrain: Any) -> None:
        half = np.clip(np.abs(size), 0.05, _LARGEST) / 2
        kinds = {id(shape) if not isinstance(shape, str) else shape: shape for shape in ("box", *shapes)}
        pieces = {
            key: [_primitive(shape)] if isinstance(shape, str) else [_hull(each.astype(float)) for each in shape.pieces]
            for key, shape in kinds.items()
        }
        for row, shape in enumerate(shapes):
            if shape in ("ball", "cylinder"):
                across = np.s_[row, int(shape == "cylinder") :]
                half[across] = half[across].min()
        with np.errstate(invalid="ignore"):
            volume = np.abs(np.linalg.det(rotation))
        is_real = (np.abs(position) < _LARGEST).all(1) & np.isfinite(half).all(1) & (volume > 0.5) & (volume < 2)
        owned = [
            (row, *piece)
            for row in np.flatnonzero(is_real).tolist()
            for piece in pieces[shapes[row] if isinstance(shapes[row], str) else id(shapes[row])]
        ]
        self.terrain = terrain
        self.solid = np.array([row for row, _, _ in owned], np.intp)
        centre, axes = position[self.solid], (rotation * half[:, None])[self.solid]
        low, high = np.reshape([box for _, _, box in owned], (-1, 2, 3)).transpose(1, 0, 2)
        middle = centre + np.einsum("pik,pk->pi", axes, (high + low) / 2)
        reach = np.einsum("pik,pk->pi", np.abs(axes), (high - low) / 2)
        self.low, self.high = middle - reach, middle + reach

        local = np.vstack([np.zeros((0, 4)), *(planes for _, planes, _ in owned)])
        piece = np.repeat(np.arange(len(owned)), [len(planes) for _, planes, _ in owned])
        normal = np.einsum("fki,fk->fi", np.linalg.inv(axes)[piece], local[:, :3])
        length = np.linalg.norm(normal, axis=1)
        normal /= length[:, None]
        offset = (normal * centre[piece]).sum(1) - local[:, 3] / length + 1e-5  # so that floors which abut leave no gap
        is_top = normal[:, 1] > -_UPRIGHT
        planes = np.stack([offset, -normal[:, 0], -normal[:, 2]], 1) / np.abs(normal[:, 1:2]).clip(_UPRIGHT)
        self._tops, self._bottoms = (_Faces.of(planes[side], piece[side], len(owned)) for side in (is_top, ~is_top))

    def at(
        self, x: Floats, z: Floats, between: tuple[float, float] = (-np.inf, np.inf), open_solids: Rows | None = None
    ) -> Footholds:
        """The footholds at `[N]` places, `between` two heights. `open_solids` bear one, but are in nobody's way."""
        near = np.flatnonzero((self.high[:, 1] >= between[0]) & (self.low[:, 1] <= between[1] + HEADROOM))
        is_open = np.isin(self.solid, () if open_solids is None else open_solids)
        found = [Footholds(np.zeros(0, np.intp), np.zeros(0), np.zeros(0), np.zeros(0, np.intp))]
        for start in range(0, len(x), _AT_ONCE):
            batch = np.s_[start : start + _AT_ONCE]
            spans = zip(*self._spans(x[batch], z[batch], near, is_open), strict=True)
            place, low, high, slope, solid = map(np.concatenate, spans)
            order = np.lexsort((-high, place))
            # The least bottom of the spans that reach higher. Each place is put far below the last, to keep them apart.
            shift = place[order] * 8 * _LARGEST
            ceiling = np.minimum.accumulate(np.r_[np.inf, low[order].clip(-3 * _LARGEST, 3 * _LARGEST) - shift])[:-1]
            rows = order[ceiling + shift >= high[order] + HEADROOM - 0.01]
            rows = rows[(slope[rows] <= _STEEPEST) & (high[rows] >= between[0]) & (high[rows] <= between[1])]
            found.append(Footholds(place[rows] + start, high[rows], slope[rows], solid[rows]))
        return Footholds(*map(np.concatenate, zip(*found, strict=True)))

    def _spans(self, x: Floats, z: Floats, pieces: Rows, is_open: NDArray[np.bool_]) -> Iterator[tuple[Any, ...]]:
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


def _places_within(x: Floats, z: Floats, low: Floats, high: Floats) -> tuple[Rows, Rows]:
    """Each pair of a box and a place that is under or over it."""
    # Places are sorted into strips of z and then by x, so a box has one run of them in each strip that it meets.
    xs, strips = np.unique(x), np.unique(z)
    strips = strips[:: len(strips) // 256 + 1]
    key = (np.searchsorted(strips, z, "right") - 1) * len(xs) + np.searchsorted(xs, x)
    order = np.argsort(key, kind="stable")
    first = (np.searchsorted(strips, low[:, 2], "right") - 1).clip(0)
    count = np.where(low[:, 2] > z.max(), 0, np.searchsorted(strips, high[:, 2], "right") - first)
    box, strip = _runs(first, count)
    ends = np.searchsorted(xs, low[:, 0]), np.searchsorted(xs, high[:, 0], "right")
    start, stop = (np.searchsorted(key[order], strip * len(xs) + end[box]) for end in ends)
    run, row = _runs(start, stop - start)
    return box[run], order[row]
