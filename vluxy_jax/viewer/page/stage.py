"""Draws the level and its painted floor."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import viser

from ...levels.building import Building
from ...levels.scene import part_of
from ..meshes import LevelMeshes, Look, Mesh
from ..plan_meshes import plan_meshes, slabs
from ..shown import Shown
from ..view import View
from .camera import Axes
from .controls import put

_COLOURS = {
    Look.WALL: (150, 160, 178),
    Look.FLOOR: (232, 232, 228),
    Look.CUT: (52, 61, 80),
    Look.GROUND: (168, 186, 146),
    Look.UNSEEN: (130, 170, 205),
}
_SHUT, _OPEN, _BLOCKER = (123, 47, 163), (170, 110, 210), (0, 200, 255)
_LIT_GROUND = (140, 200, 200)
PLAIN: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}


def set_lights(scene: viser.SceneApi) -> None:
    scene.set_up_direction("+y")
    scene.configure_environment_map(None)
    scene.configure_default_lights(False, cast_shadow=False)
    scene.add_light_ambient("/sky", intensity=1.5)
    scene.add_light_directional("/sun", intensity=1.9, position=(-0.45, 1.0, 0.7))


class Layers:
    """Groups of things in the scene, each of which is drawn anew only when what it depends on has changed."""

    def __init__(self) -> None:
        self._drawn: dict[str, tuple[Any, list[Any]]] = {}

    def handles(self, name: str) -> list[Any]:
        return self._drawn[name][1]

    def draw(self, name: str, depends_on: Any, draw: Callable[[], Iterable[Any]]) -> None:
        before, old = self._drawn.get(name, (object(), []))
        if before != depends_on:
            self._drawn[name] = depends_on, (new := list(draw()))
            kept = {handle.name for handle in new}  # A new node has taken the place of its namesake.
            for handle in old:
                if handle.name not in kept:
                    handle.remove()


class Stage:
    def __init__(self, scene: viser.SceneApi, first: View) -> None:
        self._scene, self._layers, self._axes = scene, Layers(), Axes(first)
        self._level = None if first.is_plan else LevelMeshes(first.walls.opened.scene)
        self._sheets: list[viser.ImageHandle] = []
        self._painting: object = None

    def paint(self, shown: Shown) -> None:
        view, colours = shown.view, shown.painting.colours
        if shown.painting is self._painting:
            return
        self._painting, sheets = shown.painting, self._sheets
        opacity = np.uint8(255 if view.is_plan or view.floor.storey else 190)  # A level plane may lie over anything.
        images = [np.dstack([colours, opacity * cells]) for _, cells in view.floor.sheets]
        if len(images) > 1:  # What cannot be seen packs better if it is all one colour.
            images = [image * (image[..., 3:] > 0) for image in images]
        self._layers.draw("floor", view.floor, lambda: self._new_sheets(view, images))
        if sheets is self._sheets:
            for sheet, image in zip(sheets, images, strict=True):
                sheet.image = image

    def _new_sheets(self, view: View, images: list[np.ndarray]) -> list[viser.ImageHandle]:
        x0, x1, z0, z1 = view.floor.extent
        turn = (np.sqrt(0.5), np.sqrt(0.5) * self._axes.flip[2], 0, 0)  # An image's rows run along its y.
        self._sheets = [
            self._scene.add_image(
                f"/floor{row}",
                image,
                x1 - x0,
                z1 - z0,
                format="png",
                wxyz=turn,
                position=self._axes.to_page([(x0 + x1) / 2, (z0 + z1) / 2], height),
                **PLAIN,
            )
            for row, ((height, _), image) in enumerate(zip(view.floor.sheets, images, strict=True))
        ]
        return self._sheets

    def build(self, view: View) -> None:
        if view.is_plan:
            self._layers.draw("walls", view.walls, lambda: self._plan(view))
            self._layers.draw("doors", (view.walls, view.open_doors), lambda: self._doors(view))
        else:
            self._layers.draw("walls", (view.walls, view.floor, view.shows_all), lambda: self._parts(view))

    def light_up(self, shown: Shown) -> None:
        rows = [] if shown.traced is None else list(shown.traced.crossed)
        is_ground = not shown.view.is_plan and any(part_of(shown.view.scene, row) is None for row in rows)
        for handle in self._layers.handles("walls"):
            if handle.name == f"/{Look.GROUND.name}":
                put(handle, color=_LIT_GROUND if is_ground else _COLOURS[Look.GROUND])
        self._layers.draw("blockers", (shown.view.walls, rows), lambda: self._blockers(shown.view, rows))

    def _mesh(self, name: str, mesh: Mesh, colour: tuple[int, int, int], **looks: Any) -> list[Any]:
        looks = {"flat_shading": not looks.get("wireframe"), "side": "double", **PLAIN, **looks}
        return [self._scene.add_mesh_simple(f"/{name}", *mesh, color=colour, **looks)] if len(mesh.faces) else []

    def _plan(self, view: View) -> Iterable[Any]:
        assert view.scene.plan is not None
        for look, mesh in plan_meshes(view.scene.plan).items():
            yield from self._mesh(look.name, mesh, _COLOURS[look])

    def _doors(self, view: View) -> Iterable[Any]:
        if isinstance(plan := view.scene.plan, Building):
            is_open = np.array([door.is_open for door in plan.doors], bool)[plan.door_of_leaf]
            yield from self._mesh("shut", slabs(plan, plan.leaves[~is_open], 0.95), _SHUT)
            yield from self._mesh("open", slabs(plan, plan.leaves[is_open], 0.05, reach=0.17), _OPEN)

    def _parts(self, view: View) -> Iterable[Any]:
        assert self._level is not None
        batches, meshes = self._level.drawn(view.walls.is_let_through, view.floor, not view.shows_all)
        for look, mesh in meshes.items():
            side = "double" if look in (Look.CUT, Look.GROUND) else "front"
            yield from self._mesh(look.name, mesh, _COLOURS[look], wireframe=look is Look.UNSEEN, side=side)
        for row, batch in enumerate(batches):
            yield self._scene.add_batched_meshes_simple(
                f"/parts{row}",
                *batch.mesh,
                batch.quaternion,
                batch.position,
                batched_scales=batch.scale,
                batched_colors=_COLOURS[batch.look],
                wireframe=batch.look is Look.UNSEEN,
                flat_shading=batch.look is not Look.UNSEEN,
                lod="off",
                **PLAIN,
            )

    def _blockers(self, view: View, rows: list[int]) -> Iterable[Any]:
        if (plan := view.scene.plan) is not None:
            return self._mesh("blockers", slabs(plan, plan.edges[rows], 1.25), _BLOCKER)
        assert self._level is not None
        return self._mesh("blockers", self._level.of_rows(rows), _BLOCKER, opacity=0.6, side="front")
