"""A picture of two versions of a scene, and of what is heard differently."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..levels.changes import Change, Item
from . import drawing, maps
from .comparing import Comparison, Effect
from .labels import label

_COLOURS = (drawing.SILENCE, "#1a8a4a", "#c8283c", "#8e5bc4", "#9bd8a8", "#f3b19c")  # by Effect
_STILL_HEARD = "#d5dae3"
_MARK = "#0a58d6"
_SIDE = 4.8


def changes_figure(names: Sequence[str], comparisons: Sequence[Comparison], by_winner: bool) -> Figure:
    """A row for each comparison: the old map, the new one, and the change."""
    shapes = np.array([each.effect.shape for each in comparisons])
    heights = (_SIDE * shapes[:, 0] / shapes.max(1)).clip(2.5) + 1
    width = max(_SIDE * (shapes[:, 1] / shapes.max(1)).max(), 3.6)
    figure = Figure((3 * width + 4, heights.sum()), layout="constrained")
    rows = figure.subplots(len(comparisons), 3, squeeze=False, height_ratios=heights)
    for comparison, (*pair, last) in zip(comparisons, rows, strict=True):
        maps.draw([comparison.old, comparison.new], pair, by_winner)
        for ax, when, name in zip(pair, ("Before", "After"), names, strict=True):
            ax.set_title(f"{when}: {label(name)}\n{ax.get_title()}", size=10)
        _draw_change(last, comparison)
    return figure


def _draw_change(ax: Axes, comparison: Comparison) -> None:
    grid, effect = comparison.new, comparison.effect
    is_as_before = (effect == Effect.NONE) & (grid.winner >= 0)
    image = to_rgba_array([*_COLOURS, _STILL_HEARD])[np.where(is_as_before, -1, effect)]
    ax.imshow(image, extent=grid.extent, origin="lower", interpolation="antialiased")
    maps.surround(ax, grid)
    ax.set_title("What changed" if effect.any() else "Nothing changed", size=10)
    ax.set_ylabel("")
    for change in comparison.causes:
        _mark(ax, change)
    for number, area in enumerate(comparison.areas, 1):
        ring = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": _COLOURS[area.effect]}
        ax.text(area.spot[0], area.spot[-1], str(number), size=7, ha="center", va="center", bbox=ring, zorder=7.5)
    key = [Patch(color=_COLOURS[each], label=str(each)) for each in list(Effect)[1:] if (effect == each).any()]
    key.append(Patch(color=_STILL_HEARD, label="heard as before"))
    styles: dict[str, Any] = {"a cause, before": "--", "a cause, after": "-"} if comparison.causes else {}
    lines = [Line2D([], [], color=_MARK, linestyle=style, label=text) for text, style in styles.items()]
    ax.legend(handles=[*key, *lines], loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=8.5)


def _mark(ax: Axes, change: Change) -> None:
    for item, style in ((change.old, "--"), (change.new, "-")):
        if item is None or item.position is None:
            continue
        if item.is_source:
            ring = {"facecolor": "none", "edgecolor": _MARK, "linestyle": style}
            ax.scatter(item.position[0], item.position[-1], s=150, zorder=5.5, **ring)  # type: ignore[arg-type]
        for line in _lines_round(item):
            ax.plot(*shapely.get_coordinates(line).T, style, color=_MARK, linewidth=1.3, zorder=5.5)


def _lines_round(item: Item) -> Sequence[object]:
    if item.kind == "part":
        signs = np.stack(np.meshgrid(*[(-0.5, 0.5)] * 3), -1).reshape(-1, 3)
        corners = item.position + signs * item.traits["size"].clip(-1e9, 1e9) @ item.traits["rotation"].T
        return [shapely.multipoints(corners[:, ::2]).convex_hull]
    return shapely.get_rings(item.outline) if item.kind == "wall" else shapely.get_parts(item.outline)
