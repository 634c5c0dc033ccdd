"""Finds doorways: the narrow gaps at the ends of walls."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..levels.frame import Floats
from ..levels.openings import SNAP, THICKEST
from ..levels.polygons import Faces, polygons_in, segments_of

_WIDEST = 2.05  # metres between two ends of walls
_WIDEST_BESIDE_A_WALL = 1.25  # between the end of one wall and the side of another
_NARROWEST = 0.02
_OFF_THE_FACE = 0.001


class _Ends(NamedTuple):
    middle: Floats
    ahead: Floats  # the way that its wall runs
    width: Floats


def gaps_in(area: Any, leaves: Floats, roughness: float) -> Floats:
    """`[N, 2, 2]`: a line across each doorway that none of `leaves` closes. Bumps up to `roughness` are ignored."""
    air = Faces(shapely.simplify(area, max(roughness, 0.005)))
    found = list(_gaps(air, _ends_of(air.area)))
    lines = np.reshape([*leaves, *(line for line, _ in found)], (-1, 2, 2))
    tree, is_kept = shapely.STRtree(shapely.linestrings(lines)), np.arange(len(lines)) < len(leaves)
    for row, (line, width) in enumerate(found, len(leaves)):
        # Both jambs find the same doorway, and a door may hang at either face of its wall.
        reach = min(width / 2 + SNAP, 0.51 * max(float(np.linalg.norm(line[1] - line[0])) / 2, width))
        is_kept[row] = not is_kept[tree.query(shapely.points(line.mean(0)), "dwithin", reach)].any()
    lines = lines[len(leaves) :][is_kept[len(leaves) :]]
    outward = lines - lines[:, ::-1]
    return lines + 2 * roughness * outward / np.linalg.norm(outward, axis=2, keepdims=True)


def _ends_of(area: Any) -> _Ends:
    """The short faces at which a wall turns back on itself. A convex solid, such as a pillar or a bench, has none."""
    found = []
    for ring in shapely.get_rings(polygons_in(shapely.orient_polygons(area, exterior_cw=True))):
        edges = segments_of(ring)
        along = (edges[:, 1] - edges[:, 0]) @ [1, 1j]
        turn, way = np.angle(np.roll(along, -1) / along), along / np.abs(along)
        is_end = (turn > np.pi / 6) & (np.roll(turn, 1) > np.pi / 6) & (turn + np.roll(turn, 1) > 0.6 * np.pi)
        is_end &= (np.abs(along) <= THICKEST) & (turn < 0).any()
        ahead = np.exp(1j * np.angle(np.roll(way, 1) - np.roll(way, -1)))
        found.append(np.column_stack([edges.mean(1), ahead.real, ahead.imag, np.abs(along)])[is_end])
    ends = np.vstack(found)
    return _Ends(ends[:, :2], ends[:, 2:4], ends[:, 4])


def _gaps(air: Faces, ends: _Ends) -> Iterator[tuple[Floats, float]]:
    """Each as a line, with the thickness of its wall."""
    tree = shapely.STRtree(shapely.points(ends.middle))
    for middle, ahead, width in zip(*ends, strict=True):
        start, near = middle + _OFF_THE_FACE * ahead, tree.query(shapely.points(middle), "dwithin", _WIDEST)
        offset = ends.middle[near] - middle
        aside = np.abs(offset @ (ahead[::-1] * [-1, 1])) - (width + ends.width[near]) / 2
        near = near[(offset @ ahead > _NARROWEST) & (aside < SNAP) & (ends.ahead[near] @ ahead < -0.9)]
        facing = ends.middle[near[np.argsort(ends.middle[near] @ ahead)]]
        if len(facing) and not len(air.crossings(start, facing[0] - _OFF_THE_FACE * ahead)):
            yield np.array([middle, facing[0]]), width
        elif len(along := air.crossings(start, start + _WIDEST_BESIDE_A_WALL * ahead)) and along[0] > _NARROWEST:
            yield np.array([middle, start + along[0] * _WIDEST_BESIDE_A_WALL * ahead]), width
