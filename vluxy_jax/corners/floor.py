"""A plan as directed edges, and the corners that they make. A point on the ground is the complex number x + iz."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .graph import CLEARANCE, NONE
from .ragged import batches, cross, members, ranges, rows_of, starts_of

_PAIRS_AT_ONCE = 1 << 22
_ON_AN_EDGE = 1e-7
_ON_A_DOOR, _ASIDE = 2e-5, 1e-4
_SKEW = 1 + 0.37j  # chooses a side, and is square to no likely door
_U_TURN = 1e-12  # the sine below which an edge goes back along the last


class Floor(NamedTuple):
    """Edges with the solid on their left, a row each."""

    start: np.ndarray
    end: np.ndarray
    skin: np.ndarray  # by how much its wall was grown
    row: np.ndarray  # of its wall
    solid: np.ndarray  # a number that the edges of one box, or of one outline, share
    is_door: np.ndarray


class Corners(NamedTuple):
    at: np.ndarray
    away: np.ndarray
    sharpness: np.ndarray
    door: np.ndarray


def as_pairs(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], -1)


def lines_of(start: np.ndarray, end: np.ndarray) -> Any:
    import shapely

    return shapely.linestrings(as_pairs(np.stack([start, end], 1)))


def convex_vertices(floor: Floor) -> tuple[Corners, np.ndarray]:
    """A corner for each convex vertex and free end, and the solids whose fixed edges do not close."""
    count, along = len(floor.row), (floor.end - floor.start) / np.abs(floor.end - floor.start)
    points, group = np.concatenate([floor.start, floor.end]), np.tile(2 * floor.solid + floor.is_door, 2)
    place = np.unique(points, return_inverse=True)[1]
    first, last = np.unique(group * 2 * count + place, return_inverse=True)[1].reshape(2, count)
    before, after = members(starts_of(first, 2 * count), last)
    after = np.argsort(first, kind="stable")[after]
    turn = along[after] / along[before]
    turn = np.where((np.abs(turn.imag) < _U_TURN) & (turn.real < 0), np.pi, np.angle(turn))
    ends, starts = np.flatnonzero(~np.isin(last, first)), np.flatnonzero(~np.isin(first, last))
    free = np.concatenate([ends, starts])
    unclosed = floor.solid[free[~floor.is_door[free]]]
    # Edges that do not close have no solid behind them, so sound goes round their bends on either side.
    is_convex = (turn > 0) | ((turn < 0) & np.isin(floor.solid[before], unclosed) & ~floor.is_door[before])
    before, after, turn = before[is_convex], after[is_convex], turn[is_convex]
    edge = np.concatenate([before, free])
    away = np.concatenate([-1j * np.sign(turn) * along[before] * np.exp(0.5j * turn), along[ends], -along[starts]])
    vertex = np.concatenate([floor.end[before], floor.end[ends], floor.start[starts]])
    # A corner stands clear of its vertex, so from there a short edge hides less than its angle says.
    shortest = np.abs(floor.end - floor.start)[np.stack([before, after])].min(0)
    sharpness = np.concatenate([np.abs(np.sin(turn / 2)) + CLEARANCE / shortest, np.ones(len(free))])
    return Corners(vertex + CLEARANCE * away, away, sharpness, np.where(floor.is_door[edge], edge, NONE)), unclosed


def corners_of(floor: Floor) -> tuple[Corners, bool]:
    """Those that are in no solid, and whether any wall has no thickness. Doors bury none, since they may open."""
    import shapely

    corners, unclosed = convex_vertices(floor)
    corners = corners._replace(at=_off_doors(corners.at, rows_of(floor, floor.is_door)))
    fixed = rows_of(floor, ~floor.is_door)
    is_kept = _depth(corners.at, rows_of(fixed, ~np.isin(fixed.solid, unclosed))) <= 0
    tree = shapely.STRtree(lines_of(fixed.start, fixed.end))
    is_kept[tree.query(shapely.points(as_pairs(corners.at)), "dwithin", _ON_AN_EDGE)[0]] = False
    return rows_of(corners, is_kept), bool((corners.sharpness >= 1).any())


def _off_doors(points: np.ndarray, doors: Floor) -> np.ndarray:
    """Both sides of a door would see a corner that lay on it, as where the leaves of a double door meet."""
    import shapely

    tree = shapely.STRtree(lines_of(doors.start, doors.end))
    point, edge = tree.query(shapely.points(as_pairs(points)), "dwithin", _ON_A_DOOR)
    first = np.full(len(points), len(doors.row))
    np.minimum.at(first, point, edge)
    across = 1j * np.append(doors.end - doors.start, 0)[first]
    return points + _ASIDE * np.sign((across / _SKEW).real) * np.exp(1j * np.angle(across))


def _depth(points: np.ndarray, floor: Floor) -> np.ndarray:
    """How many solids each point is in. All that surrounds a solid is solid too if its edges run clockwise."""
    if not len(floor.row):
        return np.zeros(len(points))
    _, first, solid = np.unique(floor.solid, return_index=True, return_inverse=True)
    pivot = floor.start[first][solid]
    area, size = (
        np.bincount(solid, each)
        for each in (cross(floor.start - pivot, floor.end - pivot), np.abs(floor.end - floor.start))
    )
    depth = np.full(len(points), float(np.count_nonzero(area < -_ON_AN_EDGE * size)))
    order = np.argsort(points.imag)
    low, high = np.searchsorted(points.imag[order], np.sort([floor.start.imag, floor.end.imag], 0))
    for batch in batches(high - low, _PAIRS_AT_ONCE):
        edge, point = ranges(low[batch], high[batch])
        start, along, point = floor.start[batch][edge], (floor.end - floor.start)[batch][edge], order[point]
        rises = np.sign(along.imag)
        depth += np.bincount(point, rises * (rises * cross(along, points[point] - start) > 0), len(points))
    return depth
