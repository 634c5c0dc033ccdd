"""The tab that marks spots, and fits the options to them."""

from ...io.text import counted
from .. import command, edits, marks
from ..shown import Shown
from ..view import View
from . import markup
from .controls import Controls


def _has_marks(view: View) -> bool:
    return bool(view.marks)


def add(controls: Controls, _: View) -> None:
    controls.note("Mark spots that must hear (green) and must not (black). To mark many, change what a click does.")
    wishes = {
        "Must hear": lambda view: edits.with_mark(view, view.spots[-1], True),
        "Must not": lambda view: edits.with_mark(view, view.spots[-1], False),
    }
    controls.buttons("The spot", wishes, lambda view: view.spots)
    controls.html(_score)
    clearing = {"The last": lambda view: edits.without_marks(view, keep=-1), "All": edits.without_marks}
    controls.buttons("Unmark", clearing, _has_marks)
    controls.button("Fit the options", marks.fitted, busy="Fitting the options to the marks…")
    controls.html(lambda shown: markup.lines("fit", shown.view.fit_report))
    controls.download(
        "Download the labels", lambda view: (command.file_name(view, "labels.csv"), marks.labels_file(view)), _has_marks
    )
    controls.html(lambda shown: markup.code("luau", marks.luau_table(shown.view)))
    controls.download(
        "Download the Luau table",
        lambda view: (command.file_name(view, "options.luau"), marks.luau_module(view).encode()),
    )


def _score(shown: Shown) -> str:
    met, count = int(shown.are_met.sum()), len(shown.are_met)
    line = f"Met {met:,} of {counted(count, 'mark')}." + " A red ring shows one that is not." * (met < count)
    return markup.lines("met", [line] * bool(count), "strong")
