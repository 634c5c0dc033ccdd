"""What every picture has: walls, named sources, axes and a scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar  # type: ignore[import-untyped]

from ..levels.building import Building
from ..levels.corners import baked_height
from ..levels.frame import Floats, Frame
from ..levels.ground import bounds_of
from ..levels.plan import Plan
from ..levels.scene import Scene, frame_of
from ..levels.sections import cut, ear_height, parts_of, terrain_of
from ..scene import Outline, Terrain, WallRows
from ..senses.arguments import tables_of
from .labels import label
from .panels import Extent

INK = "#1d2433"
SILENCE = "#eef1f5"
SOLID = "#4a5468"
_OWN = "#6f8fb8"
_DOOR = "#7b2fa3"
_EARTH, _SOIL = "#cdbfa5", "#6b5a3c"
_FLAT = 6  # Ground that rises less than this gets no contours.
_RELIEF = 200  # heights along each side of the view
_MOST_LABELS = 30


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(7.5, 6), layout="compressed")[1]


def walls(scene: Scene, *, ax: Axes | None = None, height: float | None = None, color: str = SOLID) -> Axes:
    """Draws a plan's walls, or a level's where they are cut at `height`: by default that of its corners, or of ears.

    Terrain is brown where it is cut, and has contours.
    Walls that weigh less than 1 and have no loss are paler. One that covers much of the view is only outlined.
    """
    ax, frame = axes_or_new(ax), frame_of(scene)
    fixed = not ax.get_autoscale_on()
    if scene.plan is not None:
        ax.add_patch(PathPatch(_path_of(_solid_parts(scene.plan)), facecolor=color, linewidth=0, zorder=3))
    if isinstance(scene.plan, Building):
        _fittings(ax, scene.plan)
    height = baked_height(scene) if height is None else height
    height = ear_height(scene.walls, scene.emitters.position) if height is None else height
    for table in (table for table in tables_of(scene.walls) if not isinstance(table, Terrain)):
        polygons, rows = cut(table, height)
        polygons = polygons + frame.origin
        if isinstance(table, Outline):
            ax.add_collection(LineCollection(list(polygons), colors=color, linewidths=0.8, zorder=3))
            continue
        sections(ax, table, polygons, rows, color)
    if (terrain := terrain_of(scene.walls)) is not None:
        _ground(ax, terrain, height)
    if not fixed:
        ax.autoscale_view()
        _orient(ax, frame)
    return ax


def _ground(ax: Axes, terrain: Terrain, height: float) -> None:
    """Fills what is solid at a height, and draws the contours of the surface."""
    [solid] = terrain._shape._cuts(terrain.index.blocking()[0], height) if np.all(terrain.weight > 0) else [None]
    if solid is not None and not solid.is_empty:
        ax.add_patch(PathPatch(_path_of(solid), facecolor=_EARTH, edgecolor=_SOIL, linewidth=0.6, zorder=2.2))
    (x0, _, z0), (x1, top, z1) = bounds_of(terrain)
    if not ax.get_autoscale_on():
        (x0, x1), (z0, z1) = np.clip(sorted(ax.get_xlim()), x0, x1), np.clip(sorted(ax.get_ylim()), z0, z1)
    if x0 < x1 and z0 < z1:
        x, z = np.meshgrid(np.linspace(x0, x1, _RELIEF), np.linspace(z0, z1, _RELIEF))
        contours(ax, x, z, terrain._tops(np.stack([x, x * 0 + top, z], -1).reshape(-1, 3)).reshape(x.shape))


def contours(ax: Axes, x: Floats, z: Floats, heights: Floats) -> None:
    if np.fmax.reduce(heights, None) - np.fmin.reduce(heights, None) >= _FLAT:
        ax.contour(x, z, heights, 10, colors=_SOIL, linewidths=0.3, linestyles="solid", alpha=0.6, zorder=2.3)


def sections(ax: Axes, table: WallRows, polygons: Floats, rows: np.ndarray, color: str = SOLID) -> None:
    """Draws the polygons where some `rows` of a table were cut."""
    has_loss = False if table.loss_db is None else np.asarray(table.loss_db)[rows] > 0
    opacity = np.clip(np.asarray(table.weight)[rows] + has_loss, 0.25, 1)
    if not ax.get_autoscale_on():
        x, z = polygons[..., 0], polygons[..., 1]
        area = np.abs((x * np.roll(z, 1, 1) - z * np.roll(x, 1, 1)).sum(1)) / 2
        opacity = np.where(area > 0.1 * abs(np.ptp(ax.get_xlim()) * np.ptp(ax.get_ylim())), 0, opacity)
    faces = [to_rgba(color, float(alpha)) for alpha in opacity]
    ax.add_collection(PolyCollection(list(polygons), facecolors=faces, edgecolors=color, linewidths=0.6, zorder=3))


def landmarks(ax: Axes, scene: Scene) -> None:
    """Outlines the parts at every height, so that a map which cuts none still shows where it is."""
    polygons = [polygon for table in parts_of(scene.walls) for polygon in cut(table, None)[0]]
    ax.add_collection(PolyCollection(polygons, facecolors="none", edgecolors=SOLID, linewidths=0.4, alpha=0.5))


def _fittings(ax: Axes, plan: Building) -> None:
    """Walls with a loss of their own are blue, furniture is outlined, and a door is solid if shut or else dotted."""
    if plan.solids.with_loss:
        ax.add_patch(PathPatch(_path_of(list(plan.solids.with_loss.values())), facecolor=_OWN, linewidth=0, zorder=3))
    if not plan.solids.furniture.is_empty:
        furniture = _path_of(plan.solids.furniture)
        ax.add_patch(PathPatch(furniture, facecolor=(1, 1, 1, 0.25), edgecolor=SOLID, linewidth=0.4, zorder=2.5))
    is_open = np.array([door.is_open for door in plan.doors], bool)[plan.door_of_leaf]
    width = float(np.clip(120 / np.ptp(np.reshape(plan.bounds, (2, 2)), axis=0).max(), 0.6, 2.4))
    for which, style, share in ((~is_open, "solid", 1), (is_open, "dotted", 0.5)):
        lines = list(plan.leaves[which])
        ax.add_collection(LineCollection(lines, colors=_DOOR, linewidths=share * width, linestyles=style, zorder=3.5))


def _path_of(areas: Any) -> Path:
    rings = shapely.get_rings(shapely.orient_polygons(shapely.get_parts(areas)))
    return Path.make_compound_path(*(Path(shapely.get_coordinates(ring), closed=True) for ring in rings))


def _solid_parts(plan: Plan) -> Any:
    """What is solid within a plan's outer walls."""
    pieces = shapely.get_parts(plan.footprint.difference(plan._air))
    pieces = pieces[~shapely.is_empty(pieces)]
    return pieces[~plan.is_open(shapely.get_coordinates(shapely.point_on_surface(pieces)))]


def _orient(ax: Axes, frame: Frame) -> None:
    """From above, Roblox's z runs down the page."""
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(frame.has_heights)
    unit = " (m)" if frame.in_db else ""
    ax.set(xlabel=f"x{unit}", ylabel=f"{frame.axes[-1]}{unit}")
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.locator_params(nbins=6)
    ax.tick_params(labelsize=8)


def fix_view(ax: Axes, frame: Frame, extent: Extent) -> None:
    """Fixes the view, and adds a scale."""
    ax.set(xlim=extent[:2], ylim=extent[2:], facecolor=SILENCE)
    _orient(ax, frame)
    room = (extent[1] - extent[0]) / 4
    decade = 10 ** np.floor(np.log10(room))
    length = max((step * decade for step in (2, 5) if step * decade <= room), default=decade)
    text = frame.unit.show(float(length))
    font = font_manager.FontProperties(size=8)
    bar = AnchoredSizeBar(ax.transData, length, text, "lower left", 0.4, 0.6, 3, color=INK, fontproperties=font)
    bar.patch.set(alpha=0.85, facecolor="white", linewidth=0)
    ax.add_artist(bar).set_zorder(6)


def mark_sources(ax: Axes, spots: Floats, names: Sequence[str], extent: Extent) -> None:
    """Marks sources, and names as many as fit. Those on one spot share a label."""
    ax.scatter(spots[:, 0], spots[:, 1], s=36, facecolor="white", edgecolor=INK, linewidth=1.3, zorder=5)
    span = np.diff(extent)[::2]
    place = (spots - extent[::2]) / span
    # Sizes in points, as near as they can be known before the layout is settled.
    box = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) * 72 / ax.figure.dpi
    size = span * (box / span).min()
    at = np.where([False, ax.yaxis_inverted()], 1 - place, place) * size
    waiting = ((place >= 0) & (place <= 1)).all(1)
    taken: list[tuple[float, float, float]] = []
    while waiting.any() and len(taken) < _MOST_LABELS:
        row = int(waiting.argmax())
        group = waiting & (np.abs(at - at[row]).max(1) < 4)
        waiting &= ~group
        text = label(names[row]) + (f" +{group.sum() - 1}" if group.sum() > 1 else "")
        width = 5.2 * len(text)
        x = float(np.clip(at[row, 0], width / 2, size[0] - width / 2))
        for rise in (12, -12, 25, -25):
            y = at[row, 1] + rise
            if 5 < y < size[1] - 5 and all(abs(x - u) > (width + w) / 2 or abs(y - v) > 12 for u, v, w in taken):
                taken.append((x, y, width))
                note = ax.annotate(text, tuple(spots[row]), (x - at[row, 0], rise), textcoords="offset points")
                note.set(ha="center", va="center", size=8.5, color=INK, zorder=7, in_layout=False)
                note.set_bbox({"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0})
                break
