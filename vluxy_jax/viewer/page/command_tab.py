"""The tab that gives the command line of the view."""

from .. import command, marks
from ..view import View
from . import markup
from .controls import Controls


def add(controls: Controls, first: View) -> None:
    sounds, labels = (command.file_name(first, kind) for kind in ("sounds.csv", "labels.csv"))
    controls.note("This command opens the view again. Click it to select it.")
    controls.html(lambda shown: markup.code("command", str(command.to_view(shown.view))))
    controls.note("Save its files in the folder where you run it.", lambda view: command.to_view(view).needs)
    controls.download(f"Download {sounds}", lambda view: (sounds, command.sounds_file(view)), command.needs_a_table)
    controls.download(f"Download {labels}", lambda view: (labels, marks.labels_file(view)), lambda view: view.marks)
    controls.note("This one explains the spot.", lambda view: view.spots)
    controls.html(lambda shown: markup.code("hear", str(command.to_hear(shown.view))) if shown.view.spots else "")
