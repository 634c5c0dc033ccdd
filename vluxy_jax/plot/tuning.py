"""Maps with the labels on them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..levels.corners import baked_height
from ..levels.listening import Listening
from ..levels.scene import frame_of
from ..scene import Agents
from ..senses import Hearing, Sounds
from . import drawing, files, maps
from .labels import label
from .panels import Panel, extent_around, grids_of

_RESOLUTION = 500


def labelled_maps(
    name: str, start: Listening, senses: Mapping[str, Sounds | Hearing], agents: Agents, heard: np.ndarray
) -> Figure:
    """A map for each titled sense, at the corners' height or the labels' median. Labels that it fails are ringed."""
    frame, height = frame_of(start.scene), baked_height(start.scene)
    if height is None and frame.has_heights:
        height = round(float(np.median(agents.position[:, 1])), 1)
    panels = [Panel.create(replace(start, sense=sense), height) for sense in senses.values()]
    spots = frame.from_above(agents.position)
    extent = extent_around(np.vstack([spots, panels[0].spots]), 0.12, least=5) if frame.has_heights else None
    grids = grids_of(panels, extent, _RESOLUTION)
    figure, axes = files.row_of_panels(grids)
    maps.draw(grids, axes)
    figure.suptitle(label(name), size=11)
    x, z = spots.T
    area = float(np.clip(3000 / len(spots), 3, 36))
    dot: dict[str, Any] = {"s": area, "edgecolors": drawing.INK, "linewidths": area / 40, "zorder": 6}
    for when, panel, ax in zip(senses, panels, axes, strict=True):
        wrong = np.asarray(panel.perceive(agents).mask) != heard
        ax.set_autoscale_on(False)
        ax.scatter(x[heard], z[heard], c=drawing.INK, label="Must hear", **dot)
        ax.scatter(x[~heard], z[~heard], c="white", marker="X", label="Must not hear", **dot)
        ax.scatter(x[wrong], z[wrong], s=4.5 * area, c="none", edgecolors="#0a6cff", label="Wrong", zorder=7)
        ax.set_title(f"{when}: {wrong.sum():,} of {len(wrong):,} labels wrong\n{maps.describe(panel)}", size=10)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
