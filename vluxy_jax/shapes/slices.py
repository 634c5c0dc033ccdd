"""On the host, the polygons in which a level plane cuts convex solids."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

SIDES = 32  # of the polygon that stands for a circle, and lies round it
_ANGLES = np.arange(SIDES) * (2 * np.pi / SIDES)
RING = np.round([np.cos(_ANGLES), np.sin(_ANGLES)], 15).T  # the normals of those sides
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
_SHORTEST_EDGE = 1e-6
_WIDEST_CRACK = 0.002  # between the pieces of one wall. Those of a mesh seldom meet exactly.


class Regions(NamedTuple):
    """Convex regions of the ground, each measured from the centre of its wall."""

    wall: np.ndarray  # [N]
    sides: np.ndarray  # [N]: how many `lines` each has
    lines: np.ndarray  # [sum of sides, 3]: the region is where the first two, times x and z, are at most the third


def runs(first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`counts` numbers from each of `first`, all in one array."""
    return np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)


def polygons_of(regions: Regions, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `[N, points, 2]` counter-clockwise polygons of the regions that are not empty, and their walls.

    Each starts as a square of its wall's `reach`, and its lines cut it down in turn.
    """
    points = (reach[regions.wall, None, None] * _SQUARE).reshape(-1, 2)
    region, first = np.arange(len(regions.wall)).repeat(4), np.cumsum(regions.sides) - regions.sides
    finished = [(points[:0], region[:0])]
    for side in range(regions.sides.max(initial=0)):
        points, region = _cut(points, region, regions.lines[first[region] + side])
        is_done = regions.sides[region] == side + 1
        finished.append((points[is_done], region[is_done]))
        points, region = points[~is_done], region[~is_done]
    points, region = map(np.concatenate, zip(*finished, strict=True))
    starts = np.flatnonzero(np.diff(region, prepend=-1))
    counts = np.diff(starts, append=len(region))
    places = starts[:, None] + np.minimum(np.arange(counts.max(initial=1)), counts[:, None] - 1)
    return points[places], regions.wall[region[starts]]


def _cut(points: np.ndarray, region: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    following = np.arange(1, len(region) + 1)
    following[np.flatnonzero(np.diff(region, append=-1))] = np.flatnonzero(np.diff(region, prepend=-1))
    beyond = (points * lines[:, :2]).sum(1) - lines[:, 2]
    crosses = np.sign(beyond) * np.sign(beyond[following]) < 0
    share = beyond / np.where(crosses, beyond - beyond[following], np.inf)
    crossing = points + share[:, None] * (points[following] - points)
    is_kept = np.stack([beyond <= 0, crosses], 1)
    return np.stack([points, crossing], 1)[is_kept], region.repeat(is_kept.sum(1))


def outlines_of(polygons: np.ndarray, wall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `[N, 2, 2]` edges, with the solid on their left, round the union of each wall's polygons, and their walls."""
    import shapely

    if not len(wall):
        return np.zeros((0, 2, 2)), wall
    order = np.argsort(wall, kind="stable")
    walls, starts = np.unique(wall[order], return_index=True)
    pieces = np.split(shapely.convex_hull(shapely.multipoints(polygons[order])), starts[1:])
    parts, of_part = shapely.get_parts([_welded(each) for each in pieces], return_index=True)
    parts = shapely.orient_polygons(shapely.simplify(parts, _SHORTEST_EDGE))
    rings, of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    goes_on = ring[:-1] == ring[1:]
    return np.stack([points[:-1], points[1:]], 1)[goes_on], walls[of_part[of_ring[ring[:-1][goes_on]]]]


def _welded(pieces: np.ndarray) -> Any:
    """The union of some polygons, with the cracks between them filled."""
    import shapely

    if len(pieces) == 1:
        return pieces[0]
    grown = shapely.union_all(shapely.buffer(pieces, _WIDEST_CRACK / 2, join_style="mitre"))
    return shapely.buffer(grown, -_WIDEST_CRACK / 2, join_style="mitre")
