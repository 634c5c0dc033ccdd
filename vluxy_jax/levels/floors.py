"""Samples a level's footholds on a grid, and gathers them into floors, none of which lies over itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .footing import GROUND, Footing, Rows
from .frame import Floats

STEP = 2.2  # what a character walks up without jumping
_HOP = 4.5  # Floors that are nearer in height than this are one storey, unless one is over the other.
_LEVEL = 0.1  # the slope, and the difference in height, within which a surface is level
_LEAST_PATCH, _LEAST_WIDTH = 36, 3.5  # Anything less is furniture, or the top of a wall.
_LEAST_AREA, _LEAST_SHARE = 100, 0.04  # of a storey; the share is of the largest that is not the ground
_OVERLAP = 0.3  # the share of a patch that may lie over or under its floor
_EDGES, _EVEN = 360, 140  # the most lines of the grid that follow the solids, and those that are evenly spaced


def _lines(low: Floats, high: Floats, whole: tuple[float, float]) -> Floats:
    """Lines along the solids' edges, so that a wall or a stair has cells of its own however wide the ground is."""
    edges = np.unique((np.r_[low, high] * 2).round() / 2)
    if len(edges) > _EDGES:
        edges = np.quantile(edges, np.linspace(0, 1, _EDGES), method="nearest")
    lines = np.unique(np.r_[edges, np.linspace(np.floor(whole[0]), np.ceil(whole[1]), _EVEN).round()])
    # What is turned or sloping needs cells between its edges too.
    for _ in range(3):
        gaps = np.diff(lines)
        wide = np.flatnonzero(gaps > 2)
        wide = wide[np.argsort(gaps[wide], kind="stable")[: max(_EDGES + _EVEN - len(lines), 0)]]
        lines = np.unique(np.r_[lines, lines[wide] + gaps[wide] / 2])
    return lines


def _groups(count: int, a: Rows, b: Rows) -> tuple[int, Rows]:
    from scipy.sparse import coo_array, csgraph

    return csgraph.connected_components(coo_array((np.ones(len(a), bool), (a, b)), (count, count)), directed=False)


@dataclass
class Floor:
    height: float  # that of its largest patch
    holds: NDArray[np.int32]  # for each cell of the grid, its foothold or -1


class Survey:
    """The footholds at the centres of a grid's cells. A patch is a run of them that is level, or one slope."""

    def __init__(self, footing: Footing, bounds: Floats, is_seen: NDArray[np.bool_]) -> None:
        self.lines = [_lines(footing.low[:, k], footing.high[:, k], bounds[:, k // 2]) for k in (0, 2)]  # type: ignore[arg-type]
        self.shape = len(self.lines[1]) - 1, len(self.lines[0]) - 1
        x, z = (each.ravel() for each in np.meshgrid(*((lines[1:] + lines[:-1]) / 2 for lines in self.lines)))
        self.cell, self.height, self.slope, solid = footing.at(x, z)
        self.sides = np.array([each.ravel()[self.cell] for each in np.meshgrid(*map(np.diff, self.lines))])
        self.area = self.sides.prod(0)

        a, b, shared = self._steps()
        is_level = self.slope < _LEVEL
        is_flush = is_level[a] & is_level[b] & (np.abs(self.height[a] - self.height[b]) < _LEVEL)
        is_one = is_flush | ((solid[a] == solid[b]) & ((solid[a] == GROUND) | ~(is_level[a] | is_level[b])))
        count, self.patch = _groups(len(solid), a[is_one], b[is_one])
        self.members = np.split(np.argsort(self.patch, kind="stable"), np.cumsum(np.bincount(self.patch))[:-1])

        def total(values: Any) -> Any:
            return np.bincount(self.patch, values, count)

        self.size = total(self.area)
        rim = 2 * (total(self.sides.sum(0)) - np.bincount(self.patch[a[is_one]], shared[is_one], count))
        self.is_wide = 4 * self.size >= _LEAST_WIDTH * rim  # true of a square of that width, or a strip of half
        self.is_level = total(self.area * is_level) > self.size / 2
        is_floor = total(self.area * (is_level & np.r_[is_seen, True][solid] | (solid == GROUND))) > self.size / 2
        self.is_seed = is_floor & (self.size >= _LEAST_PATCH) & (2 * self.size >= _LEAST_WIDTH * rim / 1.5)
        self.beside: list[list[int]] = [[] for _ in range(count)]
        for pair in np.unique(self.patch[a[~is_one]].astype(np.int64) * count + self.patch[b[~is_one]]).tolist():
            self.beside[pair // count].append(pair % count)
            self.beside[pair % count].append(pair // count)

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

    def floors(self) -> list[Floor]:
        """From the largest level patch, a floor spreads to all that one can walk to. Then the next that is left."""
        floors: list[Floor] = []
        is_taken = np.zeros(len(self.size), bool)
        for seed in np.argsort(-self.size * (1 + 1e9 * self.is_seed), kind="stable")[: self.is_wide.size]:
            if is_taken[seed] or not (self.is_seed[seed] or (self.is_wide[seed] and self.is_level[seed])):
                continue
            rows = self.members[seed]
            height = float(np.quantile(self.height[rows], 0.5, weights=self.area[rows], method="inverted_cdf"))
            floor = self._home_of(seed, height, floors)
            if floor is None and self.is_seed[seed]:
                floors.append(floor := Floor(height, np.full(np.prod(self.shape), -1, np.int32)))
            if floor is not None:
                self._spread(floor, seed, is_taken)
        areas = np.array([self.area_of(floor) for floor in floors])
        least = max(_LEAST_AREA, _LEAST_SHARE * np.sort(np.r_[0, 0, areas])[-2])
        kept = (floor for floor, area in zip(floors, areas, strict=True) if area >= min(least, areas.max()))
        return sorted(kept, key=lambda floor: floor.height)

    def area_of(self, floor: Floor) -> float:
        return float(self.area[floor.holds[floor.holds >= 0]].sum())

    def _fits(self, patch: int, floor: Floor) -> bool:
        rows = self.members[patch]
        return bool(self.area[rows] @ (floor.holds[self.cell[rows]] >= 0) <= _OVERLAP * self.size[patch])

    def _home_of(self, patch: int, height: float, floors: list[Floor]) -> Floor | None:
        """The floor that is at much the same height, on the whole or nearby: a shut door does not make a storey."""
        within = _HOP if self.is_seed[patch] else 1
        where = np.unravel_index(self.cell[self.members[patch]], self.shape)
        around = tuple(
            slice(
                max(np.searchsorted(lines, lines[at.min()] - 8) - 1, 0), np.searchsorted(lines, lines[at.max() + 1] + 8)
            )
            for lines, at in zip(self.lines[::-1], where, strict=True)
        )
        for floor in sorted(floors, key=lambda floor: abs(floor.height - height)):
            holds = floor.holds.reshape(self.shape)[around]
            is_near = abs(floor.height - height) <= within
            if (is_near or (np.abs(self.height[holds[holds >= 0]] - height) <= within).any()) and self._fits(
                patch, floor
            ):
                return floor
        return None

    def _spread(self, floor: Floor, seed: int, is_taken: NDArray[np.bool_]) -> None:
        waiting, seen, lent = [seed], {seed}, []

        def take(patch: int) -> None:
            rows = self.members[patch]
            rows = rows[floor.holds[self.cell[rows]] < 0]
            floor.holds[self.cell[rows]] = rows

        for patch in waiting:
            if is_taken[patch] or not self._fits(patch, floor):
                lent += [patch] * (not is_taken[patch] and not self.is_level[patch])
                continue
            take(patch)
            is_taken[patch] = True
            waiting += (new := [each for each in self.beside[patch] if each not in seen])
            seen.update(new)
        for patch in lent:  # the foot of a ramp that leads over this floor
            take(patch)
