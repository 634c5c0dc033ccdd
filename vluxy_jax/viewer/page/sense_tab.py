"""The tab of the sense and its options."""

from functools import partial

from .. import edits
from ..view import View
from .controls import Controls, When

# name: label, step, hint
_OPTIONS = {
    "threshold": ("Threshold", 0.01, "The least loudness that is heard."),
    "threshold_db": ("Threshold, dB", 1, "The least level that is heard."),
    "range": ("Range", 5, "How far a noise of loudness 1 carries."),
    "loudness": ("Loudness", 0.25, "That of every noise."),
    "min_strength": ("MinStrength", 0.05, "The least strength that is heard."),
    "occlusion": ("Occlusion", 0.05, "The share of loudness that passes a wall. At 1, walls are ignored."),
    "wall_loss_db": ("Wall loss, dB", 1, "What each wall takes, unless it has a loss of its own."),
    "occlusion_walls": ("Most walls", 1, "OcclusionWalls: the most walls that are counted."),
    "margin": ("Margin", 0.1, "Walls this near a source do not count."),
    "wavelength": ("Wavelength", 0.1, "Longer waves bend more."),
    "damping": ("Damping", 0.01, "The share of loudness that is left after each unit of a detour."),
}


def add(controls: Controls, first: View) -> None:
    def option(name: str, when: When = lambda _: True) -> None:
        edit = lambda view, value: edits.with_options(view, **{name: value})  # noqa: E731
        controls.tie(controls.number(*_OPTIONS[name]), lambda view: view.option(name), edit, when)

    senses = ["Sounds: things that keep playing", "Hearing: brief noises"]
    controls.choice(
        "Sense", lambda _: senses, lambda view: view.is_hearing, lambda view, row: edits.with_sense(view, bool(row))
    )
    option("threshold_db" if first.is_plan else "threshold", lambda view: not view.is_hearing)
    for name in ("range", "loudness", "min_strength"):
        option(name, lambda view: view.is_hearing)
    for name in ("wall_loss_db" if first.is_plan else "occlusion", "occlusion_walls", "margin"):
        option(name)
    hint = "Sound also goes through doorways and along corridors. Turning it on takes a few seconds."
    controls.tie(
        controls.gui.add_checkbox("Round corners", False, hint=hint), lambda view: view.has_corners, edits.with_corners
    )
    for name in ("wavelength", "damping"):
        option(name, lambda view: view.has_corners)
    if first.start.sweep is not None:
        name, values = first.start.sweep
        controls.buttons(name, {f"{value:g}": partial(edits.swept_to, name=name, value=value) for value in values})
