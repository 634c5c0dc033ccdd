"""Fits doors to the walls round them."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from .frame import Floats
from .polygons import GRAIN, Faces

SNAP = 0.15  # metres by which a door may stop short of its jamb
_SAME_OPENING = 0.35
THICKEST = 1.01  # of a wall that a door can be in
_LEAST_OPENING = 0.3


class Leaves(NamedTuple):
    """The parts of doors that close an opening."""

    ends: Floats
    door: list[int]  # of each
    loose: list[int]  # the doors that have a free end
    replaced: list[int]  # those whose opening has a later door


def solid_along(air: Faces, start: Floats, end: Floats) -> Any:
    """The whole thickness of the wall that a line mostly lies in or on, as a polygon, or None."""
    left, reaches = (end - start)[::-1] * [-1, 1] / np.linalg.norm(end - start), []
    for spot in start + np.linspace(0.1, 0.9, 5)[:, None] * (end - start):
        for shift in SNAP * np.outer([0.03, 0.33, 0.67, 1.01], [1, -1]).ravel():
            inside = spot + shift * left
            if not shapely.intersects_xy(air.area, *inside):
                back, ahead = (air.crossings(inside, inside + side * THICKEST * left) for side in (-1, 1))
                if len(back) and len(ahead) and back[0] + ahead[0] <= 1:
                    reaches.append((shift - THICKEST * back[0], shift + THICKEST * ahead[0]))
                break
    if len(reaches) < 3:
        return None
    back, ahead = np.add(np.median(reaches, 0), [-1e-4, 1e-4])[:, None] * left
    return shapely.Polygon([start + back, end + back, end + ahead, start + ahead])


def _open_parts(air: Faces, start: Floats, end: Floats, clearance: float = 100 * GRAIN) -> Floats:
    """`[N, 2, 2]`: the parts of a line that are clear of the walls."""
    stops = np.unique([0, *air.crossings(start, end).clip(0, 1), 1])
    points = np.where(stops[:, None] == 1, end, start + stops[:, None] * (end - start))
    parts = np.stack([points[:-1], points[1:]], 1)
    middles = parts.mean(1)
    return parts[shapely.contains_xy(air.area, *middles.T) & ~air.are_near(middles, clearance)]


def opening_for(air: Faces, start: Floats, end: Floats) -> Any:
    """What a door must cut out of the wall that it was drawn on. None if it is in an opening, or leads nowhere."""
    width = np.linalg.norm(np.diff(_open_parts(air, start, end, SNAP), axis=1), axis=2).sum()
    return solid_along(air, start, end) if width < min(_LEAST_OPENING, np.linalg.norm(end - start) / 2) else None


def leaves_of(air: Faces, doors: Floats) -> Leaves:
    """Sound finds any crack, so a door's end that nearly meets a wall or an earlier door is moved to it."""
    parts = [_open_parts(air, *door) for door in doors]
    leaves = np.concatenate([np.zeros((0, 2, 2)), *parts])
    door_of = [row for row, each in enumerate(parts) for _ in each]
    lines = shapely.linestrings(leaves)
    pairs = shapely.STRtree(lines).query(lines, "dwithin", _SAME_OPENING)
    pairs = pairs[:, pairs[0] < pairs[1]]
    hidden = np.unique(pairs[0, shapely.hausdorff_distance(*lines[pairs]) <= _SAME_OPENING])
    replaced = sorted({door_of[row] for row in hidden})
    leaves, door_of = np.delete(leaves, hidden, 0), np.delete(np.array(door_of, int), hidden).tolist()
    others, loose = shapely.STRtree(shapely.linestrings(leaves)), set()
    for end in np.flatnonzero(~air.are_near(leaves.reshape(-1, 2), GRAIN)):
        row, point = end // 2, shapely.points(leaves[end // 2, end % 2])
        near = others.query(point, "dwithin", SNAP)
        targets = [*air.lines[air.tree.query(point, "dwithin", SNAP)], *shapely.linestrings(leaves[near[near < row]])]
        if targets:
            leaves[row, end % 2] = min(shapely.shortest_line(point, targets), key=shapely.length).coords[1]
        elif not (near > row).any():
            loose.add(door_of[row])
    return Leaves(leaves, door_of, sorted(loose), replaced)
