"""Gathers patches into floors, none of which lies over itself."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .patches import Patches
from .pieces import Rows

_HOP, _HOP_REACH = 4.5, 8  # Floors that are nearer in height than this are one, unless one is over the other.
_LEAP, _LEAP_REACH = 11, 16  # So are these, if there is only air under them, as on an obstacle course.
_LEAST_AREA, _LEAST_SHARE = 100, 0.04  # The share is of the second largest floor, as the first may be a baseplate.
_OVERLAP, _MOST_OVERLAP = 0.3, 150  # how much of a patch may lie over or under its floor, as a share and an area
_ALWAYS_KEPT, _MOST_FLOORS = 8, 256  # The largest few need no share.


@dataclass(eq=False)
class Floor:
    height: float  # that of its largest patch
    holds: NDArray[np.int32]  # for each cell of the grid, its foothold or -1

    @property
    def rows(self) -> Rows:
        return self.holds[self.holds >= 0].astype(np.intp)


def floors_of(patches: Patches) -> list[Floor]:
    """From the largest patch, a floor spreads to all that one can walk to. Then the largest that is left has a turn."""
    floors: list[Floor] = []
    owners: dict[int, Floor] = {}
    for patch in np.lexsort((-patches.size, ~patches.is_floor)).tolist():
        is_floor, rows = patches.is_floor[patch], patches.members[patch]
        if patch in owners or not (is_floor or (patches.is_wide[patch] and patches.is_level[patch])):
            continue
        height = patches.usual_height(rows)
        floor = _home_of(patches, rows, height, floors, _HOP if is_floor else 1)
        if floor is None and is_floor and len(floors) < _MOST_FLOORS:
            floors.append(floor := Floor(height, np.full(np.prod(patches.shape), -1, np.int32)))
        if floor is not None:
            _spread(patches, floor, patch, owners)
    floors = _joined_by_leaps(patches, floors)
    areas = np.array([patches.area[floor.rows].sum() for floor in floors])
    largest = np.sort(np.r_[areas, np.zeros(_ALWAYS_KEPT)])[::-1]
    least = min(max(_LEAST_AREA, min(_LEAST_SHARE * largest[1], largest[_ALWAYS_KEPT - 1])), largest[0])
    kept = (floor for floor, area in zip(floors, areas, strict=True) if area >= least)
    return sorted(kept, key=lambda floor: floor.height)


def _fits(patches: Patches, rows: Rows, floor: Floor) -> bool:
    area = patches.area[rows]
    return bool(area @ (floor.holds[patches.cell[rows]] >= 0) <= min(_OVERLAP * area.sum(), _MOST_OVERLAP))


def _take(patches: Patches, rows: Rows, floor: Floor) -> None:
    rows = rows[floor.holds[patches.cell[rows]] < 0]
    floor.holds[patches.cell[rows]] = rows


def _is_near(patches: Patches, floor: Floor, around: tuple[slice, ...], height: float, within: float) -> bool:
    holds = floor.holds.reshape(patches.shape)[around]
    return bool((np.abs(patches.height[holds[holds >= 0]] - height) <= within).any())


def _home_of(patches: Patches, rows: Rows, height: float, floors: list[Floor], within: float) -> Floor | None:
    """The floor that is at much the same height, nearby or on the whole: a shut door does not make a storey."""
    around = patches.around(rows, _HOP_REACH)
    floors = sorted((each for each in floors if _fits(patches, rows, each)), key=lambda each: abs(each.height - height))
    nearby = (floor for floor in floors if _is_near(patches, floor, around, height, within))
    return next(nearby, floors[0] if floors and abs(floors[0].height - height) <= within else None)


def _spread(patches: Patches, floor: Floor, seed: int, owners: dict[int, Floor]) -> None:
    """Patches at the floor's own height go first, so that a gallery does not take the place of a room under it."""

    def is_free(patch: int) -> bool:
        """Stairs go to the floor from which they rise, whichever came to them first."""
        lowest = patches.height[patches.members[patch]].min()
        return patch not in owners or (
            not patches.is_floor[patch] and floor.height <= lowest < owners[patch].height - 0.5
        )

    waiting, seen, ramps = [(0.0, seed)], {seed}, []
    while waiting:
        rows = patches.members[patch := heapq.heappop(waiting)[1]]
        if _fits(patches, rows, floor):
            _take(patches, rows, floor)
            if patch in owners:
                owners[patch].holds[patches.cell[rows][owners[patch].holds[patches.cell[rows]] == rows]] = -1
            owners[patch] = floor
            for other in patches.beside[patch]:
                if other not in seen and is_free(other):
                    seen.add(other)
                    heapq.heappush(waiting, (abs(patches.height[patches.members[other][0]] - floor.height), other))
        elif not patches.is_level[patch]:
            ramps.append(rows)
    for rows in ramps:  # It has the foot of a ramp that leads over it.
        _take(patches, rows, floor)


def _joined_by_leaps(patches: Patches, floors: list[Floor]) -> list[Floor]:
    is_lowest = np.r_[np.diff(patches.cell) > 0, True]
    for floor in floors[::-1]:
        rows = floor.rows
        if patches.is_ground[rows].any() or not is_lowest[rows].all():
            continue
        others, heights = [each for each in floors if each is not floor], patches.height[rows]
        close, far = patches.around(rows, 0.5), patches.around(rows, _LEAP_REACH)
        for other in others:
            is_apart = not _is_near(patches, other, close, 0, np.inf)  # or it is a roof or a crate
            if is_apart and any(_is_near(patches, other, far, y, _LEAP) for y in (heights.min(), heights.max())):
                _take(patches, rows, other)
                floors = others
                break
    return floors
