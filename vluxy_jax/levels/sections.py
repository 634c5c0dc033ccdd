"""Walls where a level plane cuts them, and the height at which to cut."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..scene import AnyWalls, Emitters, Noises, Terrain, WallRows, Walls
from ..senses.arguments import tables_of, with_carried
from .frame import Floats
from .ground import bounds_of

EARS = 4.5  # above the floor, on a Roblox character
_LEAST_FLOOR = 8  # anything narrower is furniture
_SUNK = 3  # how far something may lie in the ground, and still be on it
_CEILING = 25  # a source that is higher above a floor says little about where people walk


def parts_of(walls: AnyWalls) -> list[Walls]:
    """The tables of walls that are solid things, and not the outline of a plan."""
    return [table for table in tables_of(walls) if isinstance(table, Walls)]


def terrain_of(walls: AnyWalls) -> Terrain | None:
    """The first Terrain that blocks, whether it is a table of its own or is carried."""
    tables = with_carried(tables_of(walls))
    return next((table for table in tables if isinstance(table, Terrain) and np.all(table.active)), None)


def cut(walls: WallRows, height: float | None) -> tuple[Floats, NDArray[np.intp]]:
    """The polygons where the walls that block meet a level plane, and their rows. See `Shape.section`."""
    fields, rows = walls.index.blocking()
    polygons, is_cut = walls._shape.section(fields, height)
    return polygons, rows[is_cut]


def ear_height(walls: AnyWalls, sources: ArrayLike) -> float:
    """The height of a character's ears on the floor that most of `[N, 3]` or `[N, 2]` sources are just above.

    Failing that, on the floor that most parts stand on; failing that, the sources' own height.
    """
    sources = np.asarray(sources, np.float64)
    terrain = terrain_of(walls)
    if sources.shape[1] == 2 or (not parts_of(walls) and terrain is None):
        return 0.0
    boxes = (table._shape.corners(table.index.blocking()[0]) for table in parts_of(walls))
    corners = np.concatenate([np.zeros((0, 8, 3)), *boxes])
    low, high = corners.min(1), corners.max(1)
    size = high - low
    is_floor = (size[:, ::2] >= _LEAST_FLOOR).all(1)
    low, high, feet = low[is_floor], high[is_floor], low + size * [[0.5, 0, 0.5]]

    def floors_under(points: Floats, within: float) -> list[float]:
        found, points = [], points[:: len(points) // 300 + 1]
        grounds = np.full(len(points), np.nan) if terrain is None else terrain._tops(np.add(points, [0, _SUNK, 0]))
        for point, ground in zip(points, grounds, strict=True):
            over = ((low <= point) & (point <= high))[:, ::2].all(1)
            tops = high[over & (high[:, 1] <= point[1] + 1) & (high[:, 1] >= point[1] - within), 1]  # it may be sunk
            tops = np.append(tops, [ground] if ground >= point[1] - within else [])
            found += [tops.max()] if len(tops) else []
        return found

    # A slab is not something that stands, and a storey above every source is not where they are heard.
    standing = feet[(size[:, 1] >= 2) & (feet[:, 1] <= (sources[:, 1].max() + 1 if len(sources) else np.inf))]
    floors = floors_under(sources, _CEILING) or floors_under(standing, 1) or floors_under(sources, np.inf)
    if not floors and terrain is not None:
        floors = floors_under(_over(terrain, sources), np.inf)
    heights = np.add(floors, EARS) if floors else sources[:300, 1]
    if not len(heights):
        return round(float(high[:, 1].min() if len(high) else 0) + EARS, 1)
    company = (np.abs(heights[:, None] - heights) < 1).sum(1)
    return round(float(heights[company == company.max()].min()), 1)


def _over(terrain: Terrain, sources: Floats) -> Floats:
    """Points in the sky: above the sources if there are any, and otherwise all over the ground."""
    low, high = bounds_of(terrain)
    places = (
        sources[:, ::2] if len(sources) else np.mgrid[0:1:17j, 0:1:17j].reshape(2, -1).T * (high - low)[::2] + low[::2]
    )
    return np.insert(places, 1, high[1], 1)


def rows_present(sources: Emitters | Noises) -> NDArray[np.intp]:
    return np.flatnonzero(np.asarray(sources.active) & np.isfinite(np.asarray(sources.position)).all(1))


def height_for(walls: AnyWalls, sources: Emitters | Noises) -> float:
    """The height of ears by the sources that are there."""
    return ear_height(walls, np.asarray(sources.position)[rows_present(sources)])
