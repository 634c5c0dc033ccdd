"""The points at which a building is judged, and what each must get."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from .._checks import check_limit
from ..levels.building import leaves_in
from ..levels.features import MOST_DB, Room
from ..levels.frame import Floats
from ..levels.polygons import grown, polygons_in, segments_of
from ..levels.scene import Scene, plan_of
from .cautions import warnings_on
from .finding import rooms_of

SPACING = 0.25  # metres
CLEARANCE = 0.1  # between an ear and a wall or door
POINTS = 4_000_000
_USUAL_POINTS = 1_000_000
_RIM_WEIGHT = 0.01
_SIDE, _CORNER = 1, 2


class Survey(NamedTuple):
    rooms: list[Room]
    required_db: Floats  # of each room
    points: Floats  # room by room
    room: NDArray[np.intp]  # of each point
    weight: Floats
    is_corner: NDArray[np.bool_]
    spacing: float
    lost: list[Room]  # those that hold no floor
    warnings: tuple[str, ...]


def survey_of(scene: Scene, usual_db: float, above_ambient_db: float, spacing: float | None) -> Survey:
    """A grid over each room, and its rim, which has its quietest places but next to none of its area."""
    if not abs(above_ambient_db) <= MOST_DB:
        raise ValueError(f"above_ambient_db must be from -{MOST_DB} to {MOST_DB}, not {above_ambient_db:g}")
    plan, (rooms, lost) = plan_of(scene), rooms_of(scene)
    area = sum(room.shape.area for room in rooms)
    if spacing is None:
        spacing = SPACING * max(math.ceil(math.sqrt(area / _USUAL_POINTS) / SPACING), 1)
    if not 0 < spacing < math.inf:
        raise ValueError(f"spacing must be above zero, not {spacing:g}")
    check_limit(int(min(area / spacing / spacing, 1e18)), POINTS, "points to judge; give a wider spacing")
    clear = clear_of_walls(scene, plan._air, CLEARANCE)
    rim, loose = _rim_of(clear, spacing), grown(clear, 0.001)
    tree = shapely.STRtree(shapely.points(rim[:, :2]))
    shapely.prepare([clear, loose])
    kept, found = [], []
    for room in rooms:
        grid, inner = grid_in(room.shape, spacing, clear), grown(room.shape, -CLEARANCE)
        own = _rim_of(inner, spacing)
        # The walls that stand inside a room that was drawn have rims too.
        within = rim[tree.query(grown(inner, -0.01), "contains")]
        rows = np.vstack([np.pad(grid, ((0, 0), (0, 1))), own[shapely.contains_xy(loose, *own[:, :2].T)], within])
        if len(rows):
            kept.append(room)
            found.append(rows)
        else:
            lost.append(room)
    if not kept:
        raise ValueError("the plan has no room in which to stand; is it drawn in metres?")
    rows = np.vstack(found)
    return Survey(
        rooms=kept,
        required_db=np.array([_required(room, usual_db, above_ambient_db) for room in kept]),
        points=rows[:, :2],
        room=np.arange(len(kept)).repeat(list(map(len, found))),
        weight=np.where(rows[:, 2] == 0, 1, _RIM_WEIGHT),
        is_corner=rows[:, 2] == _CORNER,
        spacing=spacing,
        lost=lost,
        warnings=tuple(warnings_on(scene, kept, lost, clear)),
    )


def _rim_of(area: Any, spacing: float) -> Floats:
    """Rows of x, y and `_SIDE` or `_CORNER`."""
    corners = segments_of(shapely.get_rings(polygons_in(area)))[:, 0]
    points = segments_of(shapely.get_rings(polygons_in(shapely.segmentize(area, spacing))))[:, 0]
    return np.column_stack([points, np.where(np.isin(points @ [1, 1j], corners @ [1, 1j]), _CORNER, _SIDE)])


def _required(room: Room, usual_db: float, above_ambient_db: float) -> float:
    least = usual_db if room.required_db is None else room.required_db
    return least if room.ambient_db is None else min(max(least, room.ambient_db + above_ambient_db), MOST_DB)


def clear_of_walls(scene: Scene, area: Any, by: float) -> Any:
    """The part of an area that is not near its edge, or near a door."""
    doors = shapely.buffer(shapely.linestrings(leaves_in(plan_of(scene))), by, cap_style="square")
    return shapely.difference(grown(area, -by), shapely.union_all(doors))


def grid_in(shape: Any, spacing: float, allowed: Any) -> Floats:
    """The middles of a grid's cells that lie in both areas. The grid is the same for every shape."""
    found = [np.zeros((0, 2))]
    for part in polygons_in(shape):
        shapely.prepare(part)
        low, high = np.reshape(part.bounds, (2, 2)) / spacing
        x, y = ((np.arange(math.floor(a), math.ceil(b)) + 0.5) * spacing for a, b in zip(low, high, strict=True))
        # A strip at a time, since a long corridor that runs aslant fills little of its bounds.
        for strip in np.array_split(y, len(x) * len(y) // _USUAL_POINTS + 1):
            points = np.stack(np.meshgrid(x, strip), -1).reshape(-1, 2)
            points = points[shapely.contains_xy(part, *points.T)]
            found.append(points[shapely.contains_xy(allowed, *points.T)])
    return np.vstack(found)
