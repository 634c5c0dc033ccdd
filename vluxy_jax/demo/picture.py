"""The demo's picture: every visitor as a dot, coloured by what it hears."""

from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .. import plot
from ..levels.scene import Scene
from .museum import DEPTH, WIDTH
from .visit import Visit

_NIGHT, _TEXT, _DIM, _UNAWARE, _STONE = "#0d1220", "#f2f4f8", "#9aa5bd", "#39435c", "#c9d1e3"
_COLORS = to_rgba_array(["#38c8ff", "#ff5fa2", "#ffd43b", "#ff8438", "#4be38b", "#b197ff"])
_FOOTSTEPS = LinearSegmentedColormap.from_list("footsteps", ["#c2456b", "#ff8438", "#ffd43b", "#fffbe0"])
_DOT: dict[str, Any] = {"linestyle": "", "marker": "o"}
_HALO = [patheffects.withStroke(linewidth=4, foreground=_NIGHT)]


def _panel(ax: Axes, scene: Scene, title: str, subtitle: str) -> None:
    ax.set(xlim=(-2, WIDTH + 2), ylim=(-2, DEPTH + 2), aspect="equal")
    ax.set_axis_off()
    plot.walls(scene, ax=ax, color=_STONE)
    ax.text(0, DEPTH + 15, title, color=_TEXT, size=16, weight="bold")
    ax.text(0, DEPTH + 6, subtitle, color=_DIM, size=11)


def _dots(ax: Axes, position: np.ndarray, heard: np.ndarray, colors: np.ndarray, level: np.ndarray) -> None:
    """`level` runs from 0 at the edge of hearing to 1."""
    scale = min(10_000 / len(position), 4)
    ax.scatter(position[~heard, 0], position[~heard, 1], s=3.5 * scale, color=_UNAWARE, linewidth=0)
    if heard.any():
        (x, y), colors, level = position[heard].T, colors[heard], level[heard]
        ax.scatter(x, y, s=110 * scale, color=colors, alpha=0.008 + 0.05 * level, linewidth=0)
        ax.scatter(x, y, s=(4.5 + 8 * level) * scale, color=colors, alpha=0.7 + 0.3 * level, linewidth=0)


def _key(ax: Axes, *entries: tuple[str, dict]) -> None:
    handles = [Line2D([], [], **_DOT | style) for _, style in entries]
    names = [name for name, _ in entries]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (0, 0), "ncols": len(entries), "borderaxespad": 0.3}
    ax.legend(
        handles, names, **place, frameon=False, labelcolor=_DIM, fontsize=10, handletextpad=0.7, columnspacing=1.4
    )


def picture(scene: Scene, visit: Visit, has_corners: bool) -> Figure:
    crowd, bends = visit.crowd, ", round corners" if has_corners else ""
    position, loudness = np.asarray(crowd.position), np.asarray(crowd.heard.loudness)
    figure = Figure((14, 6.2), facecolor=_NIGHT)
    left, right = figure.subplots(1, 2, gridspec_kw={"left": 0, "right": 1, "bottom": 0.05, "top": 0.9, "wspace": 0.04})

    heard = np.asarray(crowd.heard.mask)
    _panel(
        left,
        scene,
        f"Sounds{bends}",
        f"{heard.sum():,} of {len(heard):,} visitors hear an exhibit, coloured by the loudest",
    )
    _dots(left, position, heard, _COLORS[crowd.heard.index], np.log10(loudness.clip(0.05, 0.5) / 0.05).clip(0, 1))
    for spot, name, color in zip(np.asarray(scene.emitters.position), scene.sound_names, _COLORS, strict=True):
        left.scatter(*spot, s=130, color="white", edgecolor=_NIGHT, linewidth=2.5, zorder=5)
        tag = left.text(spot[0], spot[1] - 6, name, color=_TEXT, size=10.5, weight="bold", ha="center", va="top")
        tag.set(zorder=6, bbox={"boxstyle": "round,pad=0.25", "facecolor": _NIGHT, "edgecolor": color, "alpha": 0.9})
    _key(
        left,
        ("loud", {"color": _COLORS[0], "markersize": 7}),
        ("faint", {"color": _COLORS[0], "markersize": 3, "alpha": 0.7}),
        ("hears nothing", {"color": _UNAWARE, "markersize": 4}),
        ("wall", {"color": _STONE, "marker": "", "linestyle": "-", "linewidth": 4}),
        ("shut door", {"color": _STONE, "marker": "", "linestyle": "-", "linewidth": 2.5, "alpha": 0.5}),
    )

    alert, strength = np.asarray(crowd.footsteps.mask), np.asarray(crowd.footsteps.strength)
    _panel(right, scene, f"Hearing{bends}", f"{alert.sum():,} have just heard a guard's footstep")
    _dots(right, position, alert, _FOOTSTEPS(strength), strength)
    for path in np.asarray(visit.patrols).transpose(1, 0, 2):
        right.plot(*path.T, color="white", linewidth=1.6, linestyle=(0, (2, 1.5)), path_effects=_HALO, zorder=4)
        right.scatter(*path[-1], s=130, color="white", edgecolor=_NIGHT, linewidth=2.5, zorder=5)
    _key(
        right,
        ("strong", {"color": _FOOTSTEPS(0.75), "markersize": 7}),
        ("weak", {"color": _FOOTSTEPS(0.0), "markersize": 3}),
        ("hears nothing", {"color": _UNAWARE, "markersize": 4}),
        ("guard and path", {"color": "white", "markersize": 6, "linestyle": "--"}),
    )
    return figure
