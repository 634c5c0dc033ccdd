"""The path that sound takes to a chosen point on a map."""

from typing import NamedTuple

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._geometry import FARTHEST, IN_REACH
from ..levels.frame import Floats, Frame
from ..levels.listening import Listening, best_first
from ..levels.scene import frame_of
from ..scene import Agents
from ..senses import Verdict
from ..senses.explain import Reason

_BLUE = "#0a58d6"
_HALO = [patheffects.withStroke(linewidth=4, foreground="white")]


class SoundPath(NamedTuple):
    """From a listener to the source that wins there, or else to the loudest."""

    listener: Floats  # in the file's coordinates
    verdict: Verdict
    line: Floats  # [N, 2], from above

    @property
    def is_heard(self) -> bool:
        return self.verdict.reason == Reason.HEARD


def listeners_at(points: ArrayLike, frame: Frame, height: float) -> Floats:
    """One point or several, as rows. In a level, a point that has no y is at `height`."""
    rows = np.atleast_2d(np.asarray(points, np.float64))
    if rows.size and (rows.ndim != 2 or rows.shape[1] not in (2, len(frame.axes))):
        form = "(x, y, z) or (x, z)" if frame.has_heights else "(x, y)"
        raise ValueError(f"path_to must be a point {form}, or a list of them, not shape {list(np.shape(points))}")
    if not (np.abs(rows) < FARTHEST).all():
        raise ValueError(f"path_to must be finite, and {IN_REACH}")
    if rows.size and rows.shape[1] < len(frame.axes):
        rows = np.insert(rows, 1, height, 1)
    return rows.reshape(-1, len(frame.axes))


def paths_to(listening: Listening, listeners: Floats) -> list[SoundPath]:
    if not len(listeners) or not listening.sources.count:
        return []
    scene = listening.scene
    sources = frame_of(scene).from_above(listening.sources.position)
    # With no id, as for the map's own listeners.
    bests = (best_first(row)[0] for row in listening.explain(Agents.create(scene.to_local(listeners), id=-1)))
    return [
        SoundPath(at, best, np.vstack([np.array([at, *best.corners])[:, [0, -1]], sources[best.index]]))
        for at, best in zip(listeners, bests, strict=True)
    ]


def draw_path(ax: Axes, path: SoundPath) -> None:
    """A line that ends in a diamond. If nothing is heard, the line is dashed and the diamond hollow."""
    style, face = ("-", _BLUE) if path.is_heard else ("--", "white")
    # Under the walls, since a path runs along them and would hide the thin ones.
    ax.plot(*path.line.T, style, color=_BLUE, linewidth=2.2, path_effects=_HALO, zorder=2.5)
    x, z = path.line[0]
    ax.scatter(x, z, s=34, marker="D", facecolor=face, edgecolor=_BLUE, linewidth=1.3, zorder=5)
