"""Where the people of a crowd first heard."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..crowd import Exposure
from ..io.trajectories import Trajectories
from ..levels.frame import Floats
from ..levels.scene import Scene, frame_of, plan_of, sound_names_of
from . import drawing
from .panels import extent_around

_MOST_POINTS = 100_000  # of paths


def first_heard(exposure: Exposure, trajectories: Trajectories, scene: Scene, *, ax: Axes | None = None) -> Axes:
    """Draws a plan with people's paths, a dot where each first heard, and a cross where the rest were last seen."""
    plan, frame = plan_of(scene), frame_of(scene)
    ax = drawing.axes_or_new(ax)
    paths, sources = _paths(trajectories), frame.from_above(scene.emitters.position)
    everything = np.vstack([np.reshape(plan.bounds, (2, 2)), sources, paths[np.isfinite(paths).all(1)]])
    extent = extent_around(everything, 0.03)
    drawing.fix_view(ax, frame, extent)
    drawing.walls(scene, ax=ax)
    ax.plot(*paths.T, color="#aab3c2", linewidth=0.4, zorder=1, rasterized=True)

    heard = exposure.mask
    size = float(np.clip(8000 / len(heard), 1, 24))
    if heard.any():
        times = exposure.first_heard[heard]
        span = {"vmin": times.min(), "vmax": max(times.max(), times.min() + 1)}
        dots = ax.scatter(exposure.x[heard], exposure.y[heard], size, times, linewidths=0, zorder=4, **span)
        ax.figure.colorbar(dots, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label="First heard (s)")
    title = f"{heard.sum():,} of {len(heard):,} heard"
    if exposure.apparent is not None:
        title += ", with sound round corners"
    if not heard.all():
        x, y = _last_seen(trajectories)[~heard].T
        ax.scatter(x, y, size, "#d62728", marker="x", linewidths=1, zorder=4)
        title += "; crosses mark where the rest were last seen"
    drawing.mark_sources(ax, sources, sound_names_of(scene), extent)
    ax.set_title(title, size=10)
    return ax


def crowd_figure(exposure: Exposure, trajectories: Trajectories, scene: Scene) -> Figure:
    figure = Figure((9, 7.5), layout="compressed")
    first_heard(exposure, trajectories, scene, ax=figure.subplots())
    return figure


def _paths(trajectories: Trajectories) -> Floats:
    """As one line, broken by NaN wherever somebody is absent. Of a large crowd, only some people's."""
    stride = -(-len(trajectories.person) // _MOST_POINTS)
    rows = np.flatnonzero(trajectories.person % stride == 0)
    rows = rows[np.argsort(trajectories.person[rows], kind="stable")]
    breaks = (np.diff(trajectories.person[rows]) != 0) | (np.diff(trajectories.frame[rows]) > trajectories.frame_step)
    return np.insert(trajectories.position[rows], np.flatnonzero(breaks) + 1, np.nan, axis=0)


def _last_seen(trajectories: Trajectories) -> Floats:
    seen = np.flatnonzero(np.isfinite(trajectories.position).all(1))
    last = np.full(len(trajectories.ids), -1)
    np.maximum.at(last, trajectories.person[seen], seen)
    return np.where(last[:, None] >= 0, trajectories.position[last], np.nan)
