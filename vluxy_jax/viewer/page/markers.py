"""Draws what stands on the floor: the sources, the spot with its path, and the marks."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import viser

from ...io.text import printable
from ...levels.frame import Floats
from ...plot.labels import short_names
from ...senses.explain import Reason
from ..meshes import CUT_HEIGHT, primitive
from ..plan_meshes import wall_height
from ..shown import Shown
from ..spots import Spot
from ..view import View
from .camera import Axes, size_of
from .stage import PLAIN, Layers

_PLAYING, _CHOSEN, _MUTED = (20, 30, 60), (10, 88, 214), (150, 150, 150)
_PATH, _MUST, _MUST_NOT, _UNMET = (10, 88, 214), (0, 160, 60), (15, 15, 15), (255, 0, 60)
_MOST_LABELS = 30
_BALL = primitive("ball")


def radius_of(view: View) -> float:
    return size_of(view) / 110


def heads_of(view: View) -> Floats:
    """Where each source's ball is, in the page's axes. It is lifted over the walls, since most sounds are in a part."""
    plan, points = (
        view.floor.scene.plan,
        np.reshape([each.position for each in view.sources], (-1, len(view.frame.axes))),
    )
    if plan is not None:
        return Axes(view).to_page(points, wall_height(plan) + radius_of(view))
    points[:, 1] = np.maximum(points[:, 1], view.floor.ground_near(points)[0] + CUT_HEIGHT + radius_of(view))
    return points


class Markers:
    def __init__(self, scene: viser.SceneApi, on_drag: Callable[..., Any]) -> None:
        self._scene, self._layers = scene, Layers()
        # It is kept and changed, as a new one would end a drag.
        self._balls = self._add_balls("/sources", np.zeros((1, 3)), 1, np.array([_PLAYING]))
        self._balls.on_drag(on_drag)

    def _add_balls(self, name: str, places: Floats, radius: float, colours: Any) -> Any:
        turns, scales = np.tile([1.0, 0, 0, 0], (len(places), 1)), np.full(len(places), radius)
        return self._scene.add_batched_meshes_simple(
            name, *_BALL, turns, places, batched_scales=scales, batched_colors=colours, lod="off", **PLAIN
        )

    def _lines(self, name: str, lines: Floats, colour: Any, width: float) -> list[Any]:
        if not len(lines):
            return []
        return [self._scene.add_line_segments(name, lines, colour, thickness=width, thickness_units="screen")]

    def draw_sources(self, view: View) -> None:
        self._layers.draw("sources", (view.sources, view.chosen, view.floor), lambda: self._sources(view))

    def draw_findings(self, shown: Shown) -> None:
        view = shown.view
        paths = [(spot.line.tolist(), spot.shown and spot.shown.reason) for spot in shown.spots]
        self._layers.draw("paths", (paths, view.floor), lambda: self._paths(view, shown.spots))
        self._layers.draw("marks", (view.marks, shown.are_met.tolist(), view.floor), lambda: self._marks(shown))

    def _sources(self, view: View) -> Iterable[Any]:
        heads, radius, balls = heads_of(view), radius_of(view), self._balls
        balls.visible = bool(len(heads))
        if not len(heads):
            return
        colours = [
            _MUTED if each.is_muted else _CHOSEN if row == view.chosen else _PLAYING
            for row, each in enumerate(view.sources)
        ]
        balls.batched_wxyzs = np.tile(np.array([1, 0, 0, 0], np.float32), (len(heads), 1))
        balls.batched_scales = np.full(len(heads), radius, np.float32)
        balls.batched_colors, balls.batched_positions = np.array(colours, np.uint8), heads.astype(np.float32)
        feet = Axes(view).to_page([each.position for each in view.sources])
        yield from self._lines("/stems", np.stack([feet, heads], 1), _PLAYING, 1.5)
        names = short_names([each.name for each in view.sources])
        for first, rows in _crowds(heads, view.chosen, 8 * radius).items():
            text = printable(names[first]) + (f" and {len(rows) - 1:,} more" if rows[1:] else "")
            place = heads[first] + [0, 2 * radius, 0]
            yield self._scene.add_label(f"/name{first}", text, position=place, anchor="bottom-center")

    def _at_ears(self, view: View, points: Any) -> Floats:
        plan = view.floor.scene.plan
        return Axes(view).to_page(points, 0 if plan is None else 0.6 * wall_height(plan))

    def _paths(self, view: View, spots: list[Spot]) -> Iterable[Any]:
        for row, spot in enumerate(spots):
            line = self._at_ears(view, spot.line)
            legs = np.stack([line[:-1], line[1:]], 1)
            if spot.shown is not None and spot.shown.reason != Reason.HEARD:
                legs = _dashed(legs, 1.5 * radius_of(view))
            yield from self._lines(f"/path{row}", legs, _PATH, 4)
            yield from self._lines(f"/ring{row}", _rings(line[:1], 1.3 * radius_of(view)), _PATH, 4)
            yield self._add_balls(f"/spot{row}", line[:1], 0.7 * radius_of(view), (255, 255, 255))

    def _marks(self, shown: Shown) -> Iterable[Any]:
        if marks := shown.view.marks:
            places, radius = self._at_ears(shown.view, [mark.position for mark in marks]), radius_of(shown.view)
            colours = np.array([_MUST if mark.must_hear else _MUST_NOT for mark in marks], np.uint8)
            # Both are larger than those of the spot, which is often marked.
            yield self._add_balls("/marks", places, 0.8 * radius, colours)
            yield from self._lines("/unmet", _rings(places[~shown.are_met], 2 * radius), _UNMET, 3)


def _crowds(places: Floats, chosen: int, reach: float) -> dict[int, list[int]]:
    """The rows that share each label. If there would be too many labels, only the chosen one has any."""
    crowds: dict[int, list[int]] = {}
    for row in sorted(range(len(places)), key=lambda row: row != chosen):
        near = (first for first in crowds if np.linalg.norm(places[first] - places[row]) < reach)
        crowds.setdefault(next(near, row), []).append(row)
        if len(crowds) > _MOST_LABELS:
            return {chosen: [chosen]}
    return crowds


def _rings(middles: Floats, radius: float) -> Floats:
    turns = (np.arange(24)[:, None] + [0, 1]) * np.pi / 12
    ring = radius * np.stack([np.cos(turns), np.zeros_like(turns), np.sin(turns)], -1)
    return (middles[:, None, None] + ring).reshape(-1, 2, 3)


def _dashed(legs: Floats, length: float) -> Floats:
    dashes = []
    for start, end in legs:
        count = int(np.clip(np.linalg.norm(end - start) / length / 2, 1, 200))
        dashes.append(np.linspace(start, end, 2 * count).reshape(-1, 2, 3))
    return np.concatenate(dashes)
