"""Pictures of Hunt, from above."""

from __future__ import annotations

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle
from shapely.plotting import patch_from_polygon

from . import rules
from .fixed_plan import FixedPlan
from .rooms import Rooms
from .state import HuntState

_FLOOR, _WALL, _HUNTER, _HIDER, _SOUND = "#14161c", "#8a90a0", "#ff7043", "#4fc3f7", "#ffd54f"
_INCHES = 4


def draw_frame(state: HuntState, building: Rooms | FixedPlan, pixels: int) -> np.ndarray:
    """Agents as arrows, with a ring for footsteps and a line to what each hunter remembers; sounds in yellow."""
    left, bottom, right, top = np.add(building.bounds, [-1, -1, 1, 1])
    longest = max(right - left, top - bottom)
    size = np.maximum(np.round(np.array([right - left, top - bottom]) * pixels / longest), 1)
    dpi = pixels / _INCHES
    figure = Figure(tuple((size + 0.01) / dpi), dpi, facecolor=_WALL)
    canvas = FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    _draw_building(axes, state, building)
    _draw_agents(axes, state, longest / 45)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


def _draw_building(axes: Axes, state: HuntState, building: Rooms | FixedPlan) -> None:
    floor = building.floor if isinstance(building, FixedPlan) else shapely.box(*building.bounds)
    axes.add_patch(patch_from_polygon(shapely.orient_polygons(floor), color=_FLOOR, linewidth=0))
    if state.walls is not None:
        for center, size in zip(np.asarray(state.walls.position), np.asarray(state.walls.size), strict=True):
            axes.add_patch(Rectangle(center - size / 2, *size, color=_WALL, linewidth=0))


def _draw_agents(axes: Axes, state: HuntState, size: float) -> None:
    position, hunter = np.asarray(state.position), rules.is_hunter(state)
    emitters = rules.radios_and_decoys(state)
    for place in np.asarray(emitters.position)[np.asarray(emitters.active)]:
        axes.add_patch(Circle(place, 1.3 * size, color=_SOUND, alpha=0.55, linewidth=0))
    for memory, color in ((state.noise_memory, _HIDER), (state.sound_memory, _SOUND)):
        remembered = np.asarray(memory.position if memory.apparent is None else memory.apparent)
        for row in np.flatnonzero(hunter & np.asarray(memory.mask)).tolist():
            line = np.stack([position[row], remembered[row]]).T
            axes.plot(*line, color=color, linestyle=":", linewidth=0.8)
    ahead = np.stack(rules.facing(state.heading), -1) * size
    for row, (playing, gait) in enumerate(zip(np.asarray(state.playing), np.asarray(state.gait), strict=True)):
        color = _HUNTER if hunter[row] else _HIDER
        if not playing:
            axes.plot(*position[row], "x", color=color, alpha=0.6)
            continue
        side = ahead[row, ::-1] * [-0.6, 0.6]
        arrow = position[row] + [ahead[row], side - 0.7 * ahead[row], -side - 0.7 * ahead[row]]
        axes.fill(*arrow.T, color=color, linewidth=0)
        axes.add_patch(Circle(position[row], 1.5 * size * gait, color=color, fill=False, alpha=0.4, linewidth=0.8))
