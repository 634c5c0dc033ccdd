"""Maps before and after a fit, with the labels on them."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..io import Scene
from ..scene import Agents, Noises
from ..senses import Hearing, Sounds
from . import drawing, files, maps
from .geometry import from_above, is_flat
from .labels import label
from .survey import Survey, extent_around

_RESOLUTION = 500


def before_and_after(
    name: str,
    senses: tuple[Sounds | Hearing, Sounds | Hearing],
    scene: Scene,
    noises: Noises | None,
    agents: Agents,
    heard: np.ndarray,
) -> Figure:
    """A map for each sense, at the labels' median height. The labels that it contradicts are ringed."""
    height = None if is_flat(scene) else round(float(np.median(agents.position[:, 1])), 1)
    surveys = [Survey.create(sense, scene, noises, height) for sense in senses]
    spots = from_above(scene, agents.position)
    extent = None if scene.plan is not None else extent_around(np.vstack([spots, surveys[0].spots]), 0.12, least=5)
    grids = maps.listen(surveys, extent, _RESOLUTION)
    figure, axes = files.row_of_panels(grids)
    maps.draw(surveys, grids, axes)
    figure.suptitle(label(name), size=11)
    x, z = spots.T
    area = float(np.clip(3000 / len(spots), 3, 36))
    dot: dict[str, Any] = {"s": area, "edgecolors": drawing.INK, "linewidths": area / 40, "zorder": 6}
    for when, survey, ax in zip(("Before", "After"), surveys, axes, strict=True):
        wrong = np.asarray(survey.sense.perceive(agents, survey.sources, scene.walls).mask) != heard  # type: ignore[arg-type]
        ax.set_autoscale_on(False)
        ax.scatter(x[heard], z[heard], c=drawing.INK, label="Must hear", **dot)
        ax.scatter(x[~heard], z[~heard], c="white", marker="X", label="Must not hear", **dot)
        ax.scatter(x[wrong], z[wrong], s=4.5 * area, c="none", edgecolors="#0a6cff", label="Wrong", zorder=7)
        ax.set_title(f"{when}: {wrong.sum():,} of {len(wrong):,} labels wrong\n{maps.describe(survey)}", size=10)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
