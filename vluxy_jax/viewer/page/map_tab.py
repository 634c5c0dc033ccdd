"""The tab that says which floor is painted, and how."""

from dataclasses import replace

import numpy as np
import viser

from ...levels.storeys import storeys_of
from .. import edits
from ..view import View
from . import markup
from .camera import Axes, look_at_map
from .controls import Controls


def add(controls: Controls, first: View) -> None:
    if not first.is_plan:
        storeys = [f"{each.number}: floor at y = {each.height:g}" for each in storeys_of(first.floor.scene)]
        controls.choice(
            "Storey",
            lambda _: ["A level plane", *storeys],
            lambda view: view.floor.storey.number if view.floor.storey else 0,
            lambda view, number: edits.on_storey(view, number or None),
        )
        height = controls.number("Height", 1, "The y at which to listen.")
        controls.tie(height, lambda view: view.floor.height, edits.at_height, lambda view: view.floor.storey is None)
        alone = controls.gui.add_checkbox("Show it alone", True, hint="Hide the roofs and the other storeys.")
        controls.tie(
            alone, lambda view: not view.shows_all, lambda view, is_alone: replace(view, shows_all=not is_alone)
        )
    kinds = ["How loud it is", "Which is heard"]
    controls.choice(
        "Colours", lambda _: kinds, lambda view: view.by_winner, lambda view, row: replace(view, by_winner=bool(row))
    )
    controls.button("Paint all that is heard", edits.over_what_is_heard, color="gray")
    controls.action("Paint what is on screen", _over_the_screen, color="gray")
    controls.action("Look at the whole map", _look, color="gray")
    controls.html(lambda _: markup.lines("notes", first.start.notes, "quiet"))


def _over_the_screen(view: View, client: viser.ClientHandle) -> View:
    camera = client.camera
    middle = Axes(view).to_file(camera.look_at)[::2]
    reach = float(np.linalg.norm(camera.position - camera.look_at) * np.tan(camera.fov / 2) * max(camera.aspect, 1.5))
    return edits.over(view, (middle[0] - reach, middle[0] + reach, middle[1] - reach, middle[1] + reach))


def _look(view: View, client: viser.ClientHandle) -> View:
    look_at_map(client.camera, view)
    return view
