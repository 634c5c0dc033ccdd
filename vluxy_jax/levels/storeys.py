"""A level's storeys, and the height of each one's floor from place to place."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ..scene.wall_shapes import wall_shapes
from .floors import Floor, floors_of
from .footing import HEADROOM, Footing
from .frame import Floats
from .level import Level, Part
from .patches import STEP, Patches
from .pieces import Pieces, Rows, joined, pieces_of
from .scene import Scene, frame_of
from .sections import parts_of, terrain_of

_TALLEST = 40.0  # What is higher above every floor is on no storey.
_AROUND = 4.0 * np.array([[0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])


class _Guide(NamedTuple):
    """For each cell of a grid, the heights between which a storey's floor is to be found. NaN where it has none."""

    footing: Footing
    parts: list[Part]  # its solids, in a Roblox level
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
        low: The y of its lowest floor, stairs aside. Its things lie between this and `high`.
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

    def is_level_with(self, y: float) -> bool:
        """Whether all of its floor is within a step or two of this height."""
        return bool(np.abs(self._guide.usual - y).max() <= 2 * STEP)

    def passes(self, y: float) -> bool:
        """Whether some of its floor is at this height."""
        return bool(((self._guide.low <= y) & (y <= self._guide.high)).any())


_SURVEYED: WeakKeyDictionary[object, tuple[Storey, ...]] = WeakKeyDictionary()


def storeys_of(scene: Scene) -> tuple[Storey, ...]:
    """The storeys, lowest first. A floor plan has none. Parts that are ignored still count, so numbers stay."""
    return _surveyed(scene) if frame_of(scene).has_heights else ()


def storey_numbered(scene: Scene, number: float) -> Storey:
    if not frame_of(scene).has_heights:
        raise ValueError("a floor plan has no storeys")
    storeys = storeys_of(scene)
    if number not in range(1, len(storeys) + 1):
        listed = "; `vluxy inspect` lists them" if storeys else ", as it has no floor to stand on"
        raise ValueError(f"there is no storey {number:g}: the level has {len(storeys) or 'none'}{listed}")
    return storeys[int(number) - 1]


def floor_heights(scene: Scene, storey: Storey, x: ArrayLike, z: ArrayLike) -> Floats:
    """The y of a storey's floor at each place, or NaN where one cannot stand on it. `x` and `z` broadcast."""
    x, z = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(z, np.float64))
    heights, guide = np.full(x.shape, np.nan), storey._guide
    column, row = (np.searchsorted(lines[1:-1], at.ravel()) for lines, at in zip(guide.lines, (x, z), strict=True))
    places = np.flatnonzero(np.isfinite(guide.low[row, column]) & np.isfinite(x + z).ravel())
    if not len(places):
        return heights
    low, usual, high = (each[row[places], column[places]] for each in (guide.low, guide.usual, guide.high))
    found = guide.footing.at(
        x.ravel()[places], z.ravel()[places], (low.min(), high.max()), _let_through(scene, guide.parts)
    )
    rows = np.flatnonzero((found.height >= low[found.place]) & (found.height <= high[found.place]))
    rows = rows[np.lexsort((np.abs(found.height - usual[found.place])[rows], found.place[rows]))]
    rows = rows[np.unique(found.place[rows], return_index=True)[1]]
    heights.flat[places[found.place[rows]]] = found.height[rows].round(4)
    return heights


def storeys_under(scene: Scene, points: Floats) -> Rows:
    """The number of the storey whose floor is nearest under each of `[N, 3]` points, or 0 if there is none.

    A point in a wall, or over furniture, goes by the floor that is near it.
    """
    x, y, z = points.T
    drops = [np.full(len(y), _TALLEST)]
    for storey in storeys_of(scene):
        floors = floor_heights(scene, storey, x[:, None] + _AROUND[0], z[:, None] + _AROUND[1])
        drop = y[:, None] - floors
        drops.append(np.where(drop >= -STEP, drop, np.inf).min(1, initial=np.inf))
    return np.argmin(drops, 0)


def _let_through(scene: Scene, parts: list[Part]) -> Rows:
    """The solids that are ignored, as an open door is. One can stand where they are."""
    walls = set(scene.wall_ids)
    return np.flatnonzero([part.blocks and part.id not in walls for part in parts])


def _solid_parts(level: Level | None) -> list[Part]:
    return [
        part for part in (level.parts if level else ()) if part.collides and not part.rays_pass and part.carrier < 0
    ]


def _surveyed(scene: Scene) -> tuple[Storey, ...]:
    key = scene.level or scene
    if key not in _SURVEYED:
        parts = _solid_parts(scene.level)
        footing = Footing(_pieces_in(scene) if scene.level is None else _pieces_of(parts), terrain_of(scene.walls))
        patches = Patches(footing, unseen=np.flatnonzero([part.transparency >= 1 for part in parts]))
        floors = floors_of(patches)
        above = [*(floor.height for floor in floors[1:]), footing.bounds[1, 1]]
        _SURVEYED[key] = tuple(
            _storey(footing, patches, parts, row + 1, each, above[row]) for row, each in enumerate(floors)
        )
    return _SURVEYED[key]


def _pieces_of(parts: list[Part]) -> Pieces:
    columns = (("position", (3,)), ("size", (3,)), ("rotation", (3, 3)))
    position, size, rotation = (
        np.reshape([getattr(part, name) for part in parts], (-1, *shape)) for name, shape in columns
    )
    shapes = wall_shapes([part.hulls or part.solid for part in parts], len(parts), 3)
    return pieces_of(position, size, rotation, shapes, np.ones(len(parts), bool))


def _pieces_in(scene: Scene) -> Pieces:
    """Walls that came from no file. Those of an agent's body bear nobody."""
    groups, first = [], 0
    for table in (table for table in parts_of(scene.walls) if not table._shape.is_flat):
        position, size, rotation = (np.array(each, np.float64) for each in (table.position, table.size, table.rotation))
        pieces = pieces_of(
            position, size, rotation, table.shape, np.asarray(table.active) & (np.asarray(table.owner) < 0)
        )
        groups.append(pieces._replace(solid=pieces.solid + first))
        first += table.count
    return joined(groups)


def _storey(footing: Footing, patches: Patches, parts: list[Part], number: int, floor: Floor, above: float) -> Storey:
    from scipy.ndimage import maximum_filter, minimum_filter

    holds = floor.holds.reshape(patches.shape)
    is_held, height = holds >= 0, patches.height[holds]
    slack = STEP / 2 + (patches.slope * patches.sides.sum(0))[holds]
    # An edge may fall anywhere in a cell, so each takes in its neighbours.
    low = minimum_filter(np.where(is_held, height - slack, np.inf), 3)
    high = maximum_filter(np.where(is_held, height + slack, -np.inf), 3)
    guide = _Guide(footing, parts, patches.lines, low, np.where(is_held, height, floor.height), high)
    rows, columns = np.nonzero(is_held)
    (xs, zs), heights = patches.lines, height[is_held]
    extent = xs[columns.min()], xs[columns.max() + 1], zs[rows.min()], zs[rows.max() + 1]
    numbers = (
        floor.height,
        heights[~patches.is_steps[floor.rows]].min(initial=floor.height),
        max(above, heights.max() + HEADROOM),
        patches.area[floor.rows].sum(),
    )
    return Storey(number, *(round(float(each), 2) + 0 for each in numbers), tuple(map(float, extent)), guide)  # type: ignore[arg-type,call-arg]
