"""Fits doors to the walls round them, and finds the doorways that have none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from .frame import Floats
from .polygons import GRAIN, Faces, polygons_in

SNAP = 0.15  # metres by which a door may stop short of its jamb
_ON_A_FACE = 0.02
_THICKEST = 1.01  # of a wall that a door can be in
_LEAST_OPENING = 0.3
_WIDEST_DOORWAY = 2.05  # between two ends of walls
_WIDEST_BESIDE_A_WALL = 1.25  # between the end of one wall and the side of another


def _left_of(start: Floats, end: Floats) -> Floats:
    along = (end - start) / np.linalg.norm(end - start, axis=-1, keepdims=True)
    return along[..., ::-1] * [-1, 1]


def solid_along(air: Faces, start: Floats, end: Floats) -> Any:
    """The whole thickness of the wall that a line mostly lies in or on, as a polygon, or None."""
    left, reaches = _left_of(start, end), []
    for spot in start + np.linspace(0.1, 0.9, 5)[:, None] * (end - start):
        for shift in (0, _ON_A_FACE, -_ON_A_FACE):
            inside = spot + shift * left
            if not shapely.intersects_xy(air.area, *inside):
                back, ahead = (air.crossings(inside, inside + side * _THICKEST * left)[0] for side in (-1, 1))
                if len(back) and len(ahead) and back[0] + ahead[0] <= 1:
                    reaches.append((shift - _THICKEST * back[0], shift + _THICKEST * ahead[0]))
                break
    if len(reaches) < 3:
        return None
    back, ahead = np.add(np.median(reaches, 0), [-1e-4, 1e-4])[:, None] * left
    return shapely.Polygon([start + back, end + back, end + ahead, start + ahead])


def _open_parts(air: Faces, start: Floats, end: Floats) -> Floats:
    """`[N, 2, 2]`: the parts of a line that are clear of the walls."""
    stops = np.unique([0, *air.crossings(start, end)[0].clip(0, 1), 1])
    points = np.where(stops[:, None] == 1, end, start + stops[:, None] * (end - start))
    parts = np.stack([points[:-1], points[1:]], 1)
    middles = parts.mean(1)
    return parts[shapely.contains_xy(air.area, *middles.T) & ~air.are_near(middles, 100 * GRAIN)]


def opening_for(air: Faces, start: Floats, end: Floats) -> Any:
    """What a door must cut out of the wall that it was drawn on. None if it is in an opening, or leads nowhere."""
    width = np.linalg.norm(np.diff(_open_parts(air, start, end), axis=1), axis=2).sum()
    return solid_along(air, start, end) if width < min(_LEAST_OPENING, np.linalg.norm(end - start) / 2) else None


def leaves_of(air: Faces, doors: Floats) -> tuple[Floats, list[int], list[int]]:
    """The parts of `[D, 2, 2]` doors that close an opening, the door of each, and the doors that have a free end.

    Sound finds any crack, so an end that nearly meets a wall or an earlier door is moved to it.
    """
    parts = [_open_parts(air, *door) for door in doors]
    leaves = np.concatenate([np.zeros((0, 2, 2)), *parts])
    door_of = [row for row, each in enumerate(parts) for _ in each]
    others, loose = shapely.STRtree(shapely.linestrings(leaves)), set()
    for end in np.flatnonzero(~air.are_near(leaves.reshape(-1, 2), GRAIN)):
        row, point = end // 2, shapely.points(leaves[end // 2, end % 2])
        near = others.query(point, "dwithin", SNAP)
        targets = [*air.lines[air.tree.query(point, "dwithin", SNAP)], *shapely.linestrings(leaves[near[near < row]])]
        if targets:
            leaves[row, end % 2] = min(shapely.shortest_line(point, targets), key=shapely.length).coords[1]
        elif not (near > row).any():
            loose.add(door_of[row])
    return leaves, door_of, sorted(loose)


def doorways(area: Any, leaves: Sequence[Floats] | Floats) -> Floats:
    """`[N, 2, 2]`: a line across each narrow gap at the end of a wall, unless one of `leaves` closes it."""
    air, widths = _simplified(area)
    is_end, middles, found = widths > 0, air.edges.mean(1), []
    for row in np.flatnonzero(is_end).tolist():
        ahead = -_left_of(*air.edges[row])
        along, rows = air.crossings(middles[row] + 0.001 * ahead, middles[row] + _WIDEST_DOORWAY * ahead)
        if not len(rows):
            continue
        gap = 0.001 + along[0] * (_WIDEST_DOORWAY - 0.001)
        found.append((middles[row], middles[row] + gap * ahead, widths[row], gap, is_end[rows[0]]))
    found = [each for each in found if 0.01 < each[3] <= (_WIDEST_DOORWAY if each[4] else _WIDEST_BESIDE_A_WALL)]
    lines = np.reshape([*leaves, *(each[:2] for each in found)], (-1, 2, 2))
    tree, is_kept = shapely.STRtree(shapely.linestrings(lines)), np.arange(len(lines)) < len(leaves)
    for row, (_, _, width, gap, _) in enumerate(found, len(leaves)):
        # Both jambs find the same doorway.
        near = tree.query(shapely.points(lines[row].mean(0)), "dwithin", min(width / 2 + SNAP, 0.49 * max(gap, width)))
        is_kept[row] = not is_kept[near].any()
    return lines[len(leaves) :][is_kept[len(leaves) :]]


def _simplified(area: Any) -> tuple[Faces, Floats]:
    """The faces of an area, and the width of each that is the end of a wall, or 0. Pillars and benches have none."""
    air = Faces(shapely.simplify(area, 0.005))
    rings = shapely.get_rings(polygons_in(shapely.orient_polygons(air.area, exterior_cw=True)))
    sizes, widths = shapely.get_num_coordinates(rings) - 1, []
    for edges in np.split(air.edges, np.cumsum(sizes)[:-1]):
        along = (edges[:, 1] - edges[:, 0]) @ [1, 1j]
        turn = np.angle(np.roll(along, -1) / along)
        is_end = (turn > np.pi / 4) & (np.roll(turn, 1) > np.pi / 4) & (np.abs(along) <= _THICKEST)
        widths.append(np.abs(along) * (is_end & (turn < 0).any()))
    return air, np.concatenate(widths)
