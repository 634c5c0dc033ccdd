"""Samples a level's footholds on a grid, and gathers them into patches."""

from typing import Any

import numpy as np

from .footing import GROUND, Footing
from .frame import Floats
from .pieces import Rows

STEP = 2.2  # what a character walks up without jumping
_LEVEL = 0.1  # the slope, and the difference in height, within which a surface is level
_LEAST_AREA, _LEAST_WIDTH = 36, 4.5  # Anything less is furniture, or the top of a wall.
_EDGES, _EVEN = 360, 140  # the most lines of the grid that follow the solids, and those that are evenly spaced


def _lines(low: Floats, high: Floats, whole: Floats, even: int) -> Floats:
    """Lines along the solids' edges, so that a wall or a stair has cells of its own however wide the ground is."""
    edges = np.unique((np.r_[low, high] * 2).round() / 2)
    if len(edges) > _EDGES:
        edges = np.quantile(edges, np.linspace(0, 1, _EDGES), method="nearest")
    lines = np.unique(np.r_[edges, np.linspace(np.floor(whole[0]), np.ceil(whole[1]) + 1, even).round()])
    # What is turned or sloping needs cells between its edges too.
    for _ in range(3):
        gaps = np.diff(lines)
        wide = np.flatnonzero(gaps > 2)
        wide = wide[np.argsort(gaps[wide], kind="stable")[: max(_EDGES + _EVEN - len(lines), 0)]]
        lines = np.unique(np.r_[lines, lines[wide] + gaps[wide] / 2])
    return lines


class Patches:
    """The footholds at the centres of a grid's cells. A patch is a run of them that is level, or is one slope.

    Attributes:
        lines: Those of the grid, in x and then in z.
        cell, height, slope, area, is_ground: For each foothold.
        is_steps: For each foothold, whether it is only on the way to a floor.
        members, beside: For each patch, its footholds, and the patches to which one can step.
        size, is_level, is_wide: For each patch.
        is_floor: Whether a storey could start from it. The top of an `unseen` solid is more likely a barrier.
    """

    def __init__(self, footing: Footing, unseen: Rows) -> None:
        from scipy.sparse import coo_array, csgraph

        bounds, even = footing.bounds, _EVEN if footing.terrain is None else _EDGES
        self.lines = [_lines(footing.low[:, k], footing.high[:, k], bounds[:, k], even) for k in (0, 2)]
        self.shape = len(self.lines[1]) - 1, len(self.lines[0]) - 1
        x, z = (each.ravel() for each in np.meshgrid(*((lines[1:] + lines[:-1]) / 2 for lines in self.lines)))
        self.cell, self.height, self.slope, solid = footing.at(x, z)
        self.sides = np.array([each.ravel()[self.cell] for each in np.meshgrid(*map(np.diff, self.lines))])
        self.area, self.is_ground = self.sides.prod(0), solid == GROUND
        ground = np.flatnonzero(self.is_ground)
        solid[ground] -= np.arange(len(ground)) - np.searchsorted(self.cell[ground], self.cell[ground])  # caves apart

        a, b, shared = self._steps()
        is_level = self.slope < _LEVEL
        is_flush = is_level[a] & is_level[b] & ~(self.is_ground[a] | self.is_ground[b])
        is_flush &= np.abs(self.height[a] - self.height[b]) < _LEVEL
        is_one = is_flush | ((solid[a] == solid[b]) & (self.is_ground[a] | ~(is_level[a] | is_level[b])))
        links = coo_array((is_one[is_one], (a[is_one], b[is_one])), (len(solid), len(solid)))
        count, patch = csgraph.connected_components(links, directed=False)
        self.members = np.split(np.argsort(patch, kind="stable"), np.cumsum(np.bincount(patch))[:-1])
        self.beside: list[list[int]] = [[] for _ in range(count)]
        for pair in np.unique(patch[a[~is_one]].astype(np.int64) * count + patch[b[~is_one]]).tolist():
            self.beside[pair // count].append(pair % count)
            self.beside[pair % count].append(pair // count)

        def total(values: Any) -> Any:
            return np.bincount(patch, values, count)

        self.size = total(self.area)
        rim = 2 * (total(self.sides.sum(0)) - np.bincount(patch[a[is_one]], shared[is_one], count))
        width = 4 * self.size / rim  # that of a square, or twice that of a long strip
        self.is_level, self.is_wide = total(self.area * is_level) > self.size / 2, width >= _LEAST_WIDTH / 1.5
        is_walked = total(self.area * (is_level & ~np.isin(solid, unseen) | self.is_ground)) > self.size / 2
        self.is_floor = is_walked & (self.size >= _LEAST_AREA) & (width >= _LEAST_WIDTH)
        self.is_steps = ~self.is_floor[patch]

    def _steps(self) -> tuple[Rows, Rows, Floats]:
        """The pairs of footholds in neighbouring cells between which one can walk, and the side that they share."""
        rows, found = np.arange(len(self.cell)), []
        span = np.ptp(self.height) + 1 if len(rows) else 1
        key = self.cell * span - self.height  # which rises
        for axis, stride in enumerate((1, self.shape[1])):
            a = rows[(self.cell + 1) % self.shape[1] > 0] if axis == 0 else rows
            after = np.searchsorted(key, key[a] + stride * span)
            for b in (after - 1, after):
                is_next = (b < len(rows)) & (self.cell.take(b, mode="clip") == self.cell[a] + stride)
                i, j = a[is_next], b[is_next]
                rise = (self.slope[i] * self.sides[axis, i] + self.slope[j] * self.sides[axis, j]) / 2
                is_near = np.abs(self.height[i] - self.height[j]) <= STEP + rise
                found.append((i[is_near], j[is_near], self.sides[1 - axis, i[is_near]]))
        return tuple(map(np.concatenate, zip(*found, strict=True)))  # type: ignore[return-value]

    def usual_height(self, rows: Rows) -> float:
        """That of most of the area of some footholds."""
        return float(np.quantile(self.height[rows], 0.5, weights=self.area[rows], method="inverted_cdf"))

    def around(self, rows: Rows, reach: float) -> tuple[slice, ...]:
        """The part of the grid that is within `reach` of the bounds of some footholds."""
        return tuple(
            slice(
                max(np.searchsorted(lines, lines[at.min()] - reach) - 1, 0),
                np.searchsorted(lines, lines[at.max() + 1] + reach),
            )
            for lines, at in zip(self.lines[::-1], np.unravel_index(self.cell[rows], self.shape), strict=True)
        )
