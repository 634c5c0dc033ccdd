"""What a click or a drag in the scene does."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
import viser

from ...levels.building import Building
from ...levels.frame import Floats
from .. import edits
from ..floor import level_with
from ..plan_meshes import wall_height
from ..view import View
from .camera import Axes
from .controls import Send
from .markers import heads_of, radius_of

_TOOLS = {
    "Listens there": edits.listening_at,
    "Adds a sound": edits.with_source_at,
    "Marks: must hear": lambda view, point: edits.with_mark(view, point, True),
    "Marks: must not hear": lambda view, point: edits.with_mark(view, point, False),
}


class Pointer:
    def __init__(self, server: viser.ViserServer, send: Send) -> None:
        self._send, self._tool = send, server.gui.add_dropdown("A click", list(_TOOLS))
        server.scene.on_click()(self._on_click)  # type: ignore[arg-type]

    async def _on_click(self, event: viser.SceneClickEvent) -> None:
        tool, origin, direction = self._tool.value, np.array(event.ray_origin), np.array(event.ray_direction)
        self._send(lambda view: clicked(view, tool, origin, direction))

    async def on_drag(self, event: viser.SceneNodeDragEvent[Any]) -> None:
        row, origin = event.instance_index, event.client.camera.position
        if row is not None and event.phase != "start":
            self._send(lambda view: dragged(view, row, origin, np.array(event.end_position) - origin))


def clicked(view: View, tool: str, origin: Floats, direction: Floats) -> View:
    """The ray is in the page's axes. One that meets a source chooses it, and one that meets a door swings it."""
    misses = np.linalg.norm(np.cross(heads_of(view) - origin, direction / np.linalg.norm(direction)), axis=1)
    if len(misses) and misses.min() <= radius_of(view):
        return replace(view, chosen=int(misses.argmin()))
    axes = Axes(view)
    origin, direction = axes.to_file(origin), direction * axes.flip
    if _TOOLS[tool] is edits.listening_at and (row := _door_seen(view, origin, direction)) is not None:
        door = view.walls.doors[row]
        return edits.with_door(replace(view, chosen_door=row), door, not view.is_open(door))
    return _TOOLS[tool](view, view.floor.spot_seen(origin, direction))


def _door_seen(view: View, origin: Floats, direction: Floats) -> int | None:
    plan = view.scene.plan
    if not isinstance(plan, Building) or not len(plan.leaves) or origin[1] <= wall_height(plan):
        return None
    foot, top = (level_with(origin, direction, height) for height in (0, wall_height(plan)))
    is_open = np.array([door.is_open for door in plan.doors])[plan.door_of_leaf]
    rays = np.where(is_open, shapely.Point(foot), shapely.LineString([foot, top]))
    away = shapely.distance(shapely.linestrings(plan.leaves), rays)
    return int(plan.door_of_leaf[away.argmin()]) if away.min() <= wall_height(plan) / 6 else None


def dragged(view: View, row: int, origin: Floats, direction: Floats) -> View:
    """The source keeps its height, and goes where the ray is level with its ball."""
    axes, old = Axes(view), view.sources[row].position
    x, z = level_with(axes.to_file(origin), direction * axes.flip, heads_of(view)[row, 1]).round(2).tolist()
    return edits.with_changed(view, row, position=(x, *old[1:-1], z))
