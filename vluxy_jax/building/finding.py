"""Finds what a bare plan does not name: its furniture, doorways and rooms."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from .._geometry import FARTHEST
from ..levels.building import leaves_in
from ..levels.features import Door, Furniture, Room
from ..levels.polygons import grown, polygons_in
from ..levels.scene import Scene, plan_of
from ..levels.solids import free_standing
from .gaps import gaps_in

_NARROWEST = 0.3  # metres; nobody fits in less
_CUT = 0.001


def furniture_within(scene: Scene, box: Sequence[float]) -> list[Furniture]:
    """Every free-standing solid that lies wholly inside the rectangle `(x0, y0, x1, y1)`, for `scene.add`."""
    plan, corners = plan_of(scene), np.asarray(box, np.float64)
    if corners.shape != (4,) or not (np.abs(corners) < FARTHEST).all():
        raise ValueError(f"box must be x0, y0, x1, y1, not {box!r:.60}")
    solids = free_standing(plan.footprint, plan._air, plan.open_boundary, [shapely.box(*corners)])
    return [Furniture(solid) for solid in polygons_in(solids)]


def doorways(scene: Scene) -> list[Door]:
    """A shut door for each doorway that has none, for `scene.add`.

    A doorway is a gap of up to 2 m between the ends of two walls, or 1.25 m between an end and the side of a wall.
    """
    plan = plan_of(scene)
    return [Door(*line) for line in gaps_in(plan._air, leaves_in(plan))]


def rooms_of(scene: Scene) -> list[Room]:
    """The plan's rooms, as polygons. Unless it has drawn some, all that its walls, doors and doorways enclose."""
    plan = plan_of(scene)
    drawn, labels = ([room for room in plan.rooms if bool(room.shape.area) == has_area] for has_area in (True, False))
    if drawn and not labels:
        return drawn
    leaves = leaves_in(plan)
    spaces = _spaces(plan._air, np.concatenate([leaves, gaps_in(plan._air, leaves)]))
    tree, named, used = shapely.STRtree(spaces), [], set()
    for room in labels:
        if not len(rows := tree.query(room.shape, "dwithin", _CUT)):
            warnings.warn(f"{room.name} is left out, as its point is not on the floor", stacklevel=3)
            continue
        named.append(replace(room, shape=spaces[rows[0]]))
        used.add(rows[0])
    if drawn:
        return drawn + named
    taken = {room.name for room in named}
    free = (name for number in range(1, len(spaces) + len(taken) + 1) if (name := f"Room {number}") not in taken)
    return named + [Room(space, name=next(free)) for row, space in enumerate(spaces) if row not in used]


def _spaces(air: Any, cuts: np.ndarray) -> np.ndarray:
    """In the order in which they are read: row by row from the top, and from the left."""
    knives = shapely.buffer(shapely.linestrings(cuts), 10 * _CUT, cap_style="square")
    spaces = polygons_in(shapely.difference(air, shapely.union_all(knives)))
    spaces = spaces[~shapely.is_empty(grown(spaces, -_NARROWEST / 2))]
    left, _, _, top = shapely.bounds(spaces).T
    order = np.argsort(-top, kind="stable")
    row = np.cumsum(np.diff(top[order], prepend=np.inf) < -0.5)
    return spaces[order[np.lexsort((left[order], row))]]
