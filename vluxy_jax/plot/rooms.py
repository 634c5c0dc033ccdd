"""The map of which rooms get enough."""

import re
from dataclasses import replace

import numpy as np
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, TwoSlopeNorm
from matplotlib.figure import Figure

from ..building import Cover
from ..building.covering import FAINTEST_DB, percent
from ..io.text import counted
from ..levels.listening import Listening
from ..levels.scene import frame_of, plan_of
from ..metres import from_db, to_db
from . import drawing
from .labels import label
from .panels import Grid, Panel

# The colour jumps at the level that is needed, so that the edge of what has enough is plain.
_SHADES = ListedColormap(
    np.vstack([colormaps["OrRd"](np.linspace(0.85, 0.25, 128)), colormaps["GnBu"](np.linspace(0.12, 0.9, 128))])
)
_FAILED = "#b3261e"
_BELOW = 25  # dB under what is needed, at which the colours end
_MOST_LABELS = 80


def cover(result: Cover, *, ax: Axes | None = None, resolution: int = 900) -> Axes:
    """Draws the level all over a building, red where it is too low, with each room's lowest.

    Args:
        result: From `vx.building.cover`, or the `cover` of what `vx.building.place` returns.
        resolution: The number of listeners along the longer side.
    """
    if not 2 <= resolution <= 4096:
        raise ValueError(f"resolution must be from 2 to 4096, not {resolution}")
    scene, ax = replace(result._scene, in_db=True), drawing.axes_or_new(ax)
    faintest = min(FAINTEST_DB, result.required_db.min() - _BELOW)
    panel = Panel.create(Listening(result._sense.configure(threshold=from_db(max(faintest, -300))), scene, None), None)
    grid = panel.listen(panel.find_extent(), resolution)
    is_uniform = np.ptp(result.required_db) == 0
    middle = float(result.required_db[0]) if is_uniform else 0.0
    level = np.maximum(to_db(grid.level), faintest) - _required(result, grid) + middle
    norm = TwoSlopeNorm(middle, middle - _BELOW, np.fmax.reduce(level, None, initial=middle + 5))
    ax.imshow(level, _SHADES, norm, extent=grid.extent, origin="lower", interpolation_stage="rgba")
    bar = ax.figure.colorbar(ScalarMappable(norm, _SHADES), cax=ax.inset_axes((1.03, 0, 0.035, 1)), extend="min")
    bar.set_label(f"Level (dB); {middle:g} dB is needed" if is_uniform else "dB over what the room needs")
    bar.ax.tick_params(labelsize=8)
    drawing.fix_view(ax, frame_of(scene), grid.extent)
    drawing.walls(scene, ax=ax)
    names = [re.sub(r"^(Sounder|Added sound) (?=\d+$)", "S", panel.names[row]) for row in panel.rows]
    drawing.mark_sources(ax, panel.spots, names, grid.extent)
    _mark_rooms(ax, result, panel.spots)
    rooms = f"{result.passes.sum():,} of {counted(len(result.name), 'room')}"
    ax.set_title(f"Passed: {rooms}, with enough on {percent(result.coverage)} of their floor", size=10)
    return ax


def _required(result: Cover, grid: Grid) -> np.ndarray:
    """What each cell needs, or NaN outside the rooms."""
    required, (rows, columns) = np.full(grid.level.shape, np.nan), grid.level.shape
    x, y = (
        low + (np.arange(count) + 0.5) * (high - low) / count
        for (low, high), count in zip((grid.extent[:2], grid.extent[2:]), (columns, rows), strict=True)
    )
    for room, level in zip(result._survey.rooms, result.required_db, strict=True):
        shape = room.shape.buffer(0.02, join_style="mitre")  # over the lines at which rooms were parted
        shapely.prepare(shape)
        across, up = (slice(*np.searchsorted(axis, shape.bounds[i::2])) for i, axis in enumerate((x, y)))
        cells, is_inside = required[up, across], shapely.contains_xy(shape, x[None, across], y[up, None])
        cells[is_inside] = np.fmax(cells[is_inside], level)
    return np.where(plan_of(result._scene).is_open(np.stack(np.meshgrid(x, y), -1)), required, np.nan)


def _mark_rooms(ax: Axes, result: Cover, sounders: np.ndarray) -> None:
    """A cross at the lowest level of each room that fails, and names if they fit."""
    x, y = result.lowest_at[~result.passes].T
    ax.scatter(x, y, s=14, color=drawing.INK, marker="x", linewidths=0.9, zorder=4)
    if len(result.name) > _MOST_LABELS:
        return
    for room, lowest, passes in zip(result._survey.rooms, result._columns()["lowest_db"], result.passes, strict=True):
        level = f"{np.floor(lowest):.0f} dB" if lowest > -np.inf else f"under {FAINTEST_DB:g} dB"
        is_plain = room.shape.area > 0.85 * room.shape.convex_hull.area
        middle = (room.shape.centroid if is_plain else shapely.maximum_inscribed_circle(room.shape)).coords[0]
        is_covered = (np.abs(sounders - middle).max(1) < np.ptp(ax.get_xlim()) / 35).any()
        text = ax.annotate(
            f"{label(room.name[:24])}\n{level}", middle, (0, -18 * is_covered), textcoords="offset points"
        )
        text.set(
            ha="center", va="center", size=6.5, color=drawing.INK if passes else _FAILED, zorder=4, in_layout=False
        )
        text.set_bbox({"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.7, "linewidth": 0})


def cover_figure(name: str, result: Cover) -> Figure:
    low, high = np.reshape(plan_of(result._scene).bounds, (2, 2))
    width, height = np.maximum(11 * (high - low) / (high - low).max(), 3)
    figure = Figure((width + 2, height + 1.2), layout="compressed")
    ax = cover(result, ax=figure.subplots(), resolution=1400)
    ax.set_title(f"{label(name)}\n{ax.get_title()}", size=10)
    return figure
