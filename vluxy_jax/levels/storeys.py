"""A level's storeys, and the height of each one's floor from place to place."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from .floors import STEP, Floor, Survey
from .footing import HEADROOM, Footing
from .frame import Floats
from .scene import Scene, frame_of
from .sections import parts_of


class _Guide(NamedTuple):
    """For each cell of a grid, the heights between which a storey's floor is to be found. NaN where it has none."""

    lines: list[Floats]
    low: Floats
    usual: Floats
    high: Floats


@dataclass(frozen=True)
class Storey:
    """Floor on which one can stand, and of which no part is over another.

    Attributes:
        number: From 1, for the lowest.
        height: The y of most of its floor.
        low: The y of its lowest floor. Its things lie between this and `high`.
        high: The y of the next storey, or of a head on its highest floor if that is more.
        area: That of its floor, in square studs.
        extent: The least and greatest x of its floor, then those of z.
    """

    number: int
    height: float
    low: float
    high: float
    area: float
    extent: tuple[float, float, float, float]
    _guide: _Guide = field(repr=False, compare=False)


_SURVEYED: WeakKeyDictionary[object, tuple[Footing, tuple[Storey, ...]]] = WeakKeyDictionary()


def storeys_of(scene: Scene) -> tuple[Storey, ...]:
    """The storeys, lowest first. A floor plan has none. Parts that are ignored still count, so numbers stay."""
    return _surveyed(scene)[1] if frame_of(scene).has_heights else ()


def storey_numbered(scene: Scene, number: int) -> Storey:
    if not frame_of(scene).has_heights:
        raise ValueError("a floor plan has no storeys")
    storeys = storeys_of(scene)
    if number not in range(1, len(storeys) + 1):
        listed = "; `vluxy inspect` lists them" if storeys else ", as it has no floor to stand on"
        raise ValueError(f"there is no storey {number!r}: the level has {len(storeys) or 'none'}{listed}")
    return storeys[int(number) - 1]


def floor_heights(scene: Scene, storey: Storey, x: ArrayLike, z: ArrayLike) -> Floats:
    """The y of a storey's floor at each place, or NaN where one cannot stand on it. `x` and `z` broadcast."""
    x, z = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(z, np.float64))
    heights, guide = np.full(x.shape, np.nan), storey._guide
    column, row = (np.searchsorted(lines[1:-1], at.ravel()) for lines, at in zip(guide.lines, (x, z), strict=True))
    places = np.flatnonzero(np.isfinite(guide.low[row, column]) & np.isfinite(x + z).ravel())
    if not len(places):
        return heights
    low, usual, high = (each[row[places], column[places]] for each in guide[1:])
    found = _surveyed(scene)[0].at(x.ravel()[places], z.ravel()[places], (low.min(), high.max()))
    rows = np.flatnonzero((found.height >= low[found.place]) & (found.height <= high[found.place]))
    rows = rows[np.lexsort((np.abs(found.height - usual[found.place])[rows], found.place[rows]))]
    rows = rows[np.unique(found.place[rows], return_index=True)[1]]
    heights.flat[places[found.place[rows]]] = found.height[rows].round(4)
    return heights


def _surveyed(scene: Scene) -> tuple[Footing, tuple[Storey, ...]]:
    key = scene.level or scene
    if key not in _SURVEYED:
        footing, is_seen = _footing_of(scene)
        storeys: tuple[Storey, ...] = ()
        if len(footing.solid):
            survey = Survey(footing, np.array([footing.low.min(0), footing.high.max(0)])[:, ::2], is_seen)
            floors = survey.floors()
            above = [*(floor.height for floor in floors[1:]), footing.high[:, 1].max()]
            storeys = tuple(_storey(survey, row + 1, floor, above[row]) for row, floor in enumerate(floors))
        _SURVEYED[key] = footing, storeys
    return _SURVEYED[key]


def _footing_of(scene: Scene) -> tuple[Footing, np.ndarray]:
    """The solids, and whether each can be seen. The top of an unseen barrier is no storey."""
    if scene.level is not None:
        parts = [part for part in scene.level.parts if part.collides and part.carrier < 0]
        boxes = [[getattr(part, name) for part in parts] for name in ("position", "size", "rotation")]
        is_seen = np.array([part.transparency < 1 for part in parts], bool)
    else:
        tables = [(table, np.asarray(table.active)) for table in parts_of(scene.walls)]
        names = ("position", "size", "rotation")
        boxes = [[row for table, kept in tables for row in np.asarray(getattr(table, name))[kept]] for name in names]
        is_seen = np.ones(len(boxes[0]), bool)
    position, size, rotation = (np.array(each, np.float64) for each in boxes)
    shapes = ["box"] * len(position)
    return Footing(position.reshape(-1, 3), size.reshape(-1, 3), rotation.reshape(-1, 3, 3), shapes, None), is_seen


def _storey(survey: Survey, number: int, floor: Floor, above: float) -> Storey:
    from scipy.ndimage import maximum_filter, minimum_filter

    holds = floor.holds.reshape(survey.shape)
    is_held, height = holds >= 0, survey.height[holds]
    slack = STEP / 2 + (survey.slope * survey.sides.sum(0))[holds]
    # An edge may fall anywhere in a cell, so each takes in its neighbours.
    low = minimum_filter(np.where(is_held, height - slack, np.inf), 3)
    high = maximum_filter(np.where(is_held, height + slack, -np.inf), 3)
    guide = _Guide(survey.lines, low, np.where(is_held, height, floor.height), high)
    rows, columns = np.nonzero(is_held)
    (xs, zs), heights = survey.lines, height[is_held]
    extent = xs[columns.min()], xs[columns.max() + 1], zs[rows.min()], zs[rows.max() + 1]
    numbers = floor.height, heights.min(), max(above, heights.max() + HEADROOM), survey.area_of(floor)
    return Storey(number, *(round(float(each), 2) + 0 for each in numbers), tuple(map(float, extent)), guide)  # type: ignore[arg-type,call-arg]
