"""Maps of what a listener would hear at each spot."""

from collections.abc import Sequence
from itertools import chain
from operator import add
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from .._geometry import in_space
from ..levels.listening import Listening
from ..levels.scene import Scene, frame_of
from ..metres import OPTIONS_IN_DB, from_db, to_db
from ..scene import Noises
from ..senses import Hearing, Sounds
from ..senses.arguments import tables_of
from . import drawing
from .labels import label, short_names
from .panels import Grid, Panel, grids_of, swept
from .paths import draw_path
from .storeys import draw_storey

_HEAT = ListedColormap(colormaps["YlOrRd"](np.linspace(0.06, 0.92, 256)))
_TINTS = [*colormaps["tab20"].colors[1:14:2], *colormaps["tab20"].colors[17::2], *colormaps["tab20b"].colors[2::4]]  # type: ignore[attr-defined]
_RESOLUTION = 600
_OF_CORNERS = ("wavelength", "damping")

Sweep = tuple[str, Sequence[float]]  # an option, and its value in each panel


def loudness(
    sense: Sounds | Hearing,
    scene: Scene,
    *,
    noises: Noises | None = None,
    ax: Axes | None = None,
    height: float | None = None,
    extent: Sequence[float] | None = None,
    resolution: int = _RESOLUTION,
    path_to: ArrayLike | None = None,
    storey: int | None = None,
) -> Axes:
    """Draws the loudness of the winning sound, with a line at the edge of hearing.

    Args:
        sense: `Sounds`, or `Hearing` with `noises`. Its options must be scalars.
        scene: From `vx.io.load_level`, or `vx.io.Scene(walls, emitters)` for arrays of your own.
            A sense with a `wavelength` needs `scene.with_corners()`.
        noises: Draws the strength and reach of these, and not the scene's sounds.
        ax: Where to draw. By default a new pyplot figure.
        height: The y at which to listen and to cut walls. By default it is that of the scene's corners, or else
            4.5 above the floor under most sources. At any other, corners are baked again for the map.
        extent: `(least x, greatest x, least z, greatest z)`. By default it is fitted to what is heard.
        resolution: The number of listeners along the longer side.
        path_to: A point in the file's coordinates, or several, to which to draw the path of the winning source.
            If nothing is heard there, the path of the loudest is dashed. In a level, `(x, z)` is at `height`.
        storey: In place of `height`, the number of a storey, from 1. The map follows its floor at the height of
            ears, and is blank where one cannot stand.
    """
    panel = Panel.create(Listening(sense, scene, noises), height, path_to, storey)
    return draw(grids_of([panel], extent, resolution), [drawing.axes_or_new(ax)])[0]


def winners(
    sense: Sounds | Hearing,
    scene: Scene,
    *,
    noises: Noises | None = None,
    ax: Axes | None = None,
    height: float | None = None,
    extent: Sequence[float] | None = None,
    resolution: int = _RESOLUTION,
    path_to: ArrayLike | None = None,
    storey: int | None = None,
) -> Axes:
    """Colours each spot by the source that wins there. The arguments are those of `loudness`."""
    panel = Panel.create(Listening(sense, scene, noises), height, path_to, storey)
    return draw(grids_of([panel], extent, resolution), [drawing.axes_or_new(ax)], by_winner=True)[0]


def sweep(
    sense: Sounds | Hearing,
    scene: Scene,
    option: str,
    values: Sequence[float],
    *,
    by_winner: bool = False,
    noises: Noises | None = None,
    axes: Sequence[Axes] | None = None,
    height: float | None = None,
    extent: Sequence[float] | None = None,
    resolution: int = _RESOLUTION,
    path_to: ArrayLike | None = None,
    storey: int | None = None,
) -> list[Axes]:
    """Draws a panel for each value of one of the sense's options, `"height"` or `"storey"`, with one key.

    `"threshold_db"` and `"wall_loss_db"` take their values in dB.
    `axes` has an entry per value, and is by default a new row. The other arguments are those of `loudness`.
    """
    panels = swept(Listening(sense, scene, noises), height, option, values, path_to=path_to, storey=storey)
    if axes is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(figsize=(4 * len(values) + 1, 4.4), layout="compressed")
        axes = list(figure.subplots(1, len(values), squeeze=False)[0])
    row = list(np.ravel(np.array(axes, object)))
    if len(row) != len(values):
        raise ValueError(f"axes must have {len(values)} entries, one per value, not {len(row)}")
    return draw(grids_of(panels, extent, resolution), row, by_winner, (option, values))


def draw(grids: Sequence[Grid], axes: list[Axes], by_winner: bool = False, sweep: Sweep | None = None) -> list[Axes]:
    """Draws each grid, and one key for them all."""
    images = _by_winner(grids, axes[-1]) if by_winner else _by_level(grids, axes[-1])
    for column, (grid, image, ax) in enumerate(zip(grids, images, axes, strict=True)):
        panel = grid.panel
        ax.imshow(**image, extent=grid.extent, origin="lower", interpolation="antialiased")
        heard = grid.winner >= 0
        is_floor = np.ones_like(heard) if grid.floor is None else np.isfinite(grid.floor)
        if heard.any() and not heard[is_floor].all():
            with np.errstate(invalid="ignore"):  # The edge of the floor is not the edge of hearing.
                share = np.ma.array(_softened(heard) / _softened(is_floor), mask=~is_floor)
            ax.contour(share, [0.5], extent=grid.extent, origin="lower", colors=drawing.INK, linewidths=0.8)
        if not heard.any():
            ax.text(0.5, 0.95, "Nothing is heard here", transform=ax.transAxes, ha="center", va="top", zorder=8)
        surround(ax, grid)
        bends = " (round corners)" if panel.sense._has_wavelength else ""
        ax.set_title(describe(panel) if sweep is None else _swept(panel, sweep, column) + bends, size=10)
        if column:
            ax.set_ylabel("")
    return axes


def surround(ax: Axes, grid: Grid) -> None:
    """Draws all that is not colour: the axes, the ground, the walls, the sources and the paths."""
    panel = grid.panel
    drawing.fix_view(ax, frame_of(panel.scene), grid.extent)
    names, rows, spots = short_names(panel.names), panel.rows, panel.spots
    if panel.storey is None:
        drawing.walls(panel.scene, ax=ax, height=panel.height)
        if panel.misses_the_walls():
            drawing.landmarks(ax, panel.scene)
    else:
        draw_storey(ax, grid)
        heights = np.asarray(in_space(panel.sources.position))[:, 1]
        arrows = np.select([heights < panel.storey.low - 1, heights > panel.storey.high], [" ↓", " ↑"], "")
        names, order = list(map(add, names, arrows.tolist())), np.argsort(arrows[rows] != "", kind="stable")
        rows, spots = rows[order], spots[order]  # Those on the storey are named first.
    drawing.mark_sources(ax, spots, [names[row] for row in rows], grid.extent)
    for path in panel.paths:
        draw_path(ax, path)


def _if_ignored(panel: Panel) -> str:
    has_losses = any(table.loss_db is not None for table in tables_of(panel.scene.walls))
    return " (walls are ignored)" if panel.sense.occlusion == 1 and not has_losses else ""


def _in_db(panel: Panel) -> dict[str, str]:
    """Its options in dB and metres."""
    sense = panel.sense
    loss = to_db(1) - to_db(sense.occlusion)
    if isinstance(sense, Hearing):
        own = {
            "range": f"range {float(sense.range):g} m",
            "min_strength": f"min_strength {float(sense.min_strength):g}",
        }
    else:
        own = {"threshold": f"threshold {to_db(sense.threshold):.4g} dB"}
    return own | {
        "occlusion": f"wall loss {loss:.4g} dB" + _if_ignored(panel),
        "wavelength": f"wavelength {float(sense.wavelength or 0):g} m",
    }


def _swept(panel: Panel, sweep: Sweep, column: int) -> str:
    option, values = sweep
    known = _in_db(panel) if frame_of(panel.scene).in_db else {}
    return known.get(OPTIONS_IN_DB.get(option, [option])[0], f"{option} = {values[column]:g}")  # type: ignore[arg-type]


def describe(panel: Panel, without: str = "") -> str:
    """The settings that shape a map."""
    sense = panel.sense
    names = ("range", "min_strength") if isinstance(sense, Hearing) else ("threshold",)
    settings = {name: float(getattr(sense, name)) for name in (*names, "occlusion")}
    if frame_of(panel.scene).has_heights:
        settings |= {"height": panel.height} if panel.storey is None else {"storey": panel.storey.number}
    texts = {name: f"{name} {value:g}" for name, value in settings.items()}
    texts["occlusion"] += _if_ignored(panel)
    texts |= {name: f"{name} {float(getattr(sense, name) or 0):g}" for name in _OF_CORNERS}
    texts |= _in_db(panel) if frame_of(panel.scene).in_db else {}
    texts.pop(OPTIONS_IN_DB[without][0] if without in OPTIONS_IN_DB else without, None)
    text = ", ".join(texts[name] for name in settings if name in texts)
    if not sense._has_wavelength and without != "wavelength":
        return text
    return f"{text}\nround corners: {', '.join(texts[name] for name in _OF_CORNERS if name in texts)}"


def _softened(mask: np.ndarray) -> np.ndarray:
    """A mask whose contour does not follow the cells' steps."""
    padded = np.pad(mask.astype(np.float32), 1, mode="edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _by_level(grids: Sequence[Grid], beside: Axes) -> list[dict[str, Any]]:
    noises = isinstance(grids[0].panel.sense, Hearing)
    top = max(float(grid.level.max()) for grid in grids) or 1.0
    if noises:
        norm = Normalize(0, top)
    else:
        least = min(float(grid.panel.sense.threshold) for grid in grids)  # type: ignore[union-attr]
        lowest = 0.999 * min(least or top / 1000, top / 2)  # a hair less, so that Threshold gets its tick
        norm = LogNorm(lowest, top)
    bar = beside.figure.colorbar(ScalarMappable(norm, _HEAT), cax=beside.inset_axes((1.03, 0, 0.035, 1)))
    frame = frame_of(grids[0].panel.scene)
    no_floor = "; white: no floor" if any(grid.floor is not None for grid in grids) else ""
    bar.set_label(
        f"{'Strength' if noises else 'Level in dB' if frame.in_db else 'Loudness'} (grey: not heard{no_floor})"
    )
    if not noises and frame.in_db:
        low, high = to_db([lowest, top])
        marks = [at for at in ticker.MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= at <= high]
        bar.set_ticks([from_db(np.clip(at, -300, 300)) for at in marks], labels=[f"{at:g} dB" for at in marks])
        bar.minorticks_off()
    elif not noises:
        bar.set_ticks(ticker.LogLocator(subs=(1, 2, 5) if top < 1000 * lowest else (1,)))
        bar.minorticks_off()
        in_db = frame.has_decibels
        bar.formatter = ticker.FuncFormatter(lambda at, _: f"{at:g} ({to_db(at):.0f} dB)" if in_db else f"{at:g}")
    bar.ax.tick_params(labelsize=8)
    levels = (np.ma.array(grid.level.clip(norm.vmin or 0), mask=grid.winner < 0) for grid in grids)
    return [{"X": level, "cmap": _HEAT, "norm": norm} for level in levels]


def _by_winner(grids: Sequence[Grid], beside: Axes) -> list[dict[str, Any]]:
    """The sources that win the most ground get a colour each. Further ones use the colours again."""
    # Panels may hold different sources, so those of one name share a row of the key.
    shown = [short_names(grid.panel.names) for grid in grids]
    row_of = {name: row for row, name in enumerate(dict.fromkeys(chain(*shown)))}
    names = list(row_of)
    winners = [np.array([*map(row_of.get, each), -1])[grid.winner] for grid, each in zip(grids, shown, strict=True)]
    cells = sum(np.bincount(winner[winner >= 0], minlength=len(names)) for winner in winners)
    ranked = np.argsort(-np.asarray(cells), kind="stable")[: np.count_nonzero(cells)]
    palette = np.zeros((len(names) + 1, 4))  # the last row, which -1 reads, stays clear
    for rank, row in enumerate(ranked):
        palette[row] = (*_TINTS[rank % len(_TINTS)], 1)
    named = ranked[: len(_TINTS)]
    handles = [Patch(facecolor=palette[row]) for row in named]
    handles.append(Patch(facecolor=drawing.SILENCE, edgecolor=drawing.INK, linewidth=0.8))
    title = "Winner" if len(named) == len(ranked) else f"{len(named)} of {len(ranked):,} winners"
    entries = [*(label(names[row]) for row in named), "Nothing heard"]
    legend = beside.legend(handles, ["."] * len(entries), title=title, loc="upper left", bbox_to_anchor=(1.01, 1))
    legend.set_frame_on(False)
    for text, name in zip(legend.get_texts(), entries, strict=True):  # a label that starts with _ would be dropped
        text.set(text=name, size=8.5)
    return [{"X": palette[winner]} for winner in winners]
