"""The tab that adds, changes, mutes and removes sounds and noises."""

from dataclasses import replace

from ... import metres
from ...scene import MODES
from .. import edits
from ..sources import Source, short
from ..view import View
from . import markup
from .controls import Controls

_SHAPE = {"volume": ("Volume", 0.1), "min_distance": ("Min distance", 1), "max_distance": ("Max distance", 10)}


def _chosen(view: View) -> Source:
    return view.sources[view.chosen]


def _is_any(view: View) -> bool:
    return bool(view.sources)


def _is_sound(view: View) -> bool:
    return _is_any(view) and not view.is_hearing


def _level(view: View) -> float:
    sound = _chosen(view)
    return round(max(-300.0, float(metres.to_db(sound.volume * sound.min_distance))), 2)


def _with_level(view: View, level: float) -> View:
    return edits.with_changed(view, view.chosen, volume=short(metres.volume_from_db(level, _chosen(view).min_distance)))


def add(controls: Controls, first: View) -> None:
    def shape(name: str) -> None:
        edit = lambda view, value: edits.with_changed(view, view.chosen, **{name: value})  # noqa: E731
        controls.tie(controls.number(*_SHAPE[name]), lambda view: getattr(_chosen(view), name), edit, _is_sound)

    controls.button("Add one at the spot", lambda view: edits.with_source_at(view, edits.some_spot(view)))
    controls.note("Drag a ball to move it, or click it to choose it.", _is_any)
    controls.choice(
        "Chosen",
        lambda view: markup.choices([each.name for each in view.sources]),
        lambda view: view.chosen,
        lambda view, row: replace(view, chosen=row),
    )
    controls.html(
        lambda shown: markup.lines("chosen", [each.name for each in shown.view.sources[shown.view.chosen :][:1]])
    )
    controls.tie(
        controls.point("Position", len(first.frame.axes)),
        lambda view: _chosen(view).position,
        lambda view, point: edits.with_changed(view, view.chosen, position=point),
        _is_any,
    )
    if first.is_plan:
        controls.tie(controls.number("dB at 1 m", 1), _level, _with_level, _is_sound)
    else:
        for name in _SHAPE:
            shape(name)
        edit = lambda view, mode: edits.with_changed(view, view.chosen, mode=mode)  # noqa: E731
        controls.choice("Roll-off", lambda _: MODES, lambda view: _chosen(view).mode, edit, _is_sound)
    controls.tie(
        controls.gui.add_checkbox("Muted", False),
        lambda view: _chosen(view).is_muted,
        lambda view, is_muted: edits.with_muted(view, view.chosen, is_muted),
        _is_any,
    )
    controls.buttons(
        "Others",
        {"Mute them": lambda view: edits.with_only(view, view.chosen), "Let all play": edits.with_all_playing},
        lambda view: len(view.sources) > 1,
    )
    controls.button("Remove it", lambda view: edits.without_source(view, view.chosen), _is_any, color="gray")
