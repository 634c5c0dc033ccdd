"""Finds what a bare plan does not name: its furniture, doorways and rooms."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from .._geometry import FARTHEST
from ..levels.building import Building, leaves_in
from ..levels.features import Door, Furniture, Room
from ..levels.plan import Plan
from ..levels.polygons import grown, polygons_in
from ..levels.scene import Scene, plan_of
from ..levels.solids import free_standing
from .gaps import gaps_in

_NARROWEST = 0.3  # metres; nobody fits in less
_CUT = 0.01
_LARGEST_PIXEL = 0.1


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
    return [Door(*line) for line in _gaps(plan_of(scene))]


def _gaps(plan: Plan) -> np.ndarray:
    """The walls of a picture that is not square to its axes are stairs, a pixel high."""
    bare = plan.bare if isinstance(plan, Building) else plan
    cell = getattr(bare, "_cell_size", np.inf)
    return gaps_in(plan._air, leaves_in(plan), roughness=1.2 * cell if cell <= _LARGEST_PIXEL else 0)


def rooms_of(scene: Scene) -> tuple[list[Room], list[Room]]:
    """The plan's rooms as polygons, and the labels that are on no floor.

    Unless some are drawn, the rooms are all that its walls, doors and doorways enclose.
    """
    plan = plan_of(scene)
    drawn, labels = ([room for room in plan.rooms if bool(room.shape.area) == has_area] for has_area in (True, False))
    if drawn and not labels:
        return drawn, []
    spaces = _spaces(plan._air, np.concatenate([leaves_in(plan), _gaps(plan)]))
    rooms, lost = dict(enumerate(drawn, len(spaces))), []
    outlines, tree = shapely.STRtree([room.shape for room in drawn]), shapely.STRtree(spaces)
    for label in labels:
        rows = [
            *(outlines.query(label.shape, "intersects") + len(spaces)),
            *tree.query_nearest(label.shape, _NARROWEST),
        ]
        if not rows:
            lost.append(label)
        else:
            row = int(rows[0])
            rooms[row] = _merged(rooms[row], label) if row in rooms else replace(label, shape=spaces[row])
    taken = {room.name for room in rooms.values()}
    free = (name for number in itertools.count(1) if (name := f"Room {number}") not in taken)
    rest = [] if drawn else [Room(space, name=next(free)) for row, space in enumerate(spaces) if row not in rooms]
    return [*rooms.values(), *rest], lost


def _merged(room: Room, label: Room) -> Room:
    """One space with two labels has both names, and the stricter levels."""
    levels: dict[str, Any] = {
        name: max((level for each in (room, label) if (level := getattr(each, name)) is not None), default=None)
        for name in ("required_db", "ambient_db")
    }
    return replace(room, name=f"{room.name} / {label.name}", **levels)


def _spaces(air: Any, cuts: np.ndarray) -> np.ndarray:
    """In the order in which they are read: row by row from the top, and from the left."""
    knives = shapely.buffer(shapely.linestrings(cuts), _CUT, cap_style="square")
    spaces = polygons_in(shapely.difference(air, shapely.union_all(knives)))
    spaces = spaces[~shapely.is_empty(grown(spaces, -_NARROWEST / 2))]
    left, _, _, top = shapely.bounds(spaces).T
    order = np.argsort(-top, kind="stable")
    row = np.cumsum(np.diff(top[order], prepend=np.inf) < -0.5)
    return spaces[order[np.lexsort((left[order], row))]]
