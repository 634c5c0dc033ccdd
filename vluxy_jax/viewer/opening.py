"""The view that the viewer starts with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..levels.frame import Floats
from ..levels.scene import Scene
from ..levels.sections import EARS, ear_height
from ..levels.storeys import Storey, storey_numbered, storeys_of
from ..plot.panels import extent_for
from . import edits
from .floor import Floor
from .options import Options
from .sources import Source
from .view import Start, View
from .walls import EditedWalls, Opened


def first_view(
    start: Start,
    opened: Opened,
    options: Options,
    sounds: Sequence[Source],
    noises: Floats,
    *,
    storey: int | None,
    height: float | None,
    extent: Sequence[float] | None,
    resolution: int,
) -> View:
    """With no storey and no height, it shows the busiest storey."""
    scene, is_hearing = opened.scene, bool(len(noises))
    chosen = None if storey is None else storey_numbered(scene, storey)
    if chosen is None and height is None and scene.plan is None:
        places = noises if is_hearing else np.reshape([each.position for each in sounds], (-1, 3))
        height = ear_height(scene.walls, places)
        chosen = _busiest_storey(scene, places, height)
    floor = Floor(scene, chosen, (height or 0) if chosen is None else chosen.height + EARS, (0, 1, 0, 1), resolution)
    fired = (Source(f"Noise {row}", tuple(place)) for row, place in enumerate(noises.tolist(), 1))
    view = View(start, EditedWalls(opened), floor, {}, tuple(sounds), noises=tuple(fired), is_hearing=is_hearing)
    view = edits.with_options(view, **options)
    if start.sweep is not None:
        view = edits.swept_to(view, start.sweep[0], start.sweep[1][0])
    area = extent_for([], extent or view.floor.extent, resolution)  # This checks them.
    view = replace(view, floor=replace(view.floor, extent=area))
    return edits.over_what_is_heard(view) if extent is None else view


def _busiest_storey(scene: Scene, sources: Floats, ears: float) -> Storey | None:
    """The one that holds the most sources. Of equals, a large one that is near to `ears`."""
    largest = max((storey.area for storey in storeys_of(scene)), default=0)

    def merit(storey: Storey) -> tuple[int, bool, float]:
        x0, x1, z0, z1 = storey.extent
        low, high = np.array([[x0, storey.low - 1, z0], [x1, storey.high - 1, z1]])
        held = int(((low <= sources) & (sources <= high)).all(1).sum())
        return held, storey.area >= largest / 10, -abs(storey.height + EARS - ears)

    return max(storeys_of(scene), key=merit, default=None)
