"""Walls where a level plane cuts them, and the height at which to cut."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..scene import AnyWalls, Emitters, Noises, WallRows, Walls
from ..senses.arguments import tables_of
from .frame import Floats

EARS = 4.5  # above the floor, on a Roblox character
_LEAST_FLOOR = 8  # anything narrower is furniture
_CEILING = 25  # a source that is higher above a floor says little about where people walk


def parts_of(walls: AnyWalls) -> list[Walls]:
    """The tables of walls that are solid things, and not the outline of a plan."""
    return [table for table in tables_of(walls) if isinstance(table, Walls)]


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
    if sources.shape[1] == 2 or not parts_of(walls):
        return 0.0
    corners = np.concatenate([table._shape.corners(table.index.blocking()[0]) for table in parts_of(walls)])
    low, high = corners.min(1), corners.max(1)
    size = high - low
    is_floor = (size[:, ::2] >= _LEAST_FLOOR).all(1)
    low, high, feet = low[is_floor], high[is_floor], low + size * [[0.5, 0, 0.5]]

    def floors_under(points: Floats, within: float) -> list[float]:
        found = []
        for point in points[:: len(points) // 300 + 1]:
            over = ((low <= point) & (point <= high))[:, ::2].all(1)
            tops = high[over & (high[:, 1] <= point[1] + 1) & (high[:, 1] >= point[1] - within), 1]  # it may be sunk
            found += [tops.max()] if len(tops) else []
        return found

    # A slab is not something that stands, and a storey above every source is not where they are heard.
    standing = feet[(size[:, 1] >= 2) & (feet[:, 1] <= (sources[:, 1].max() + 1 if len(sources) else np.inf))]
    floors = floors_under(sources, _CEILING) or floors_under(standing, 1) or floors_under(sources, np.inf)
    heights = np.add(floors, EARS) if floors else sources[:300, 1]
    if not len(heights):
        return round(float(high[:, 1].min() if len(high) else 0) + EARS, 1)
    company = (np.abs(heights[:, None] - heights) < 1).sum(1)
    return round(float(heights[company == company.max()].min()), 1)


def rows_present(sources: Emitters | Noises) -> NDArray[np.intp]:
    return np.flatnonzero(np.asarray(sources.active) & np.isfinite(np.asarray(sources.position)).all(1))


def height_for(walls: AnyWalls, sources: Emitters | Noises) -> float:
    """The height of ears by the sources that are there."""
    return ear_height(walls, np.asarray(sources.position)[rows_present(sources)])
