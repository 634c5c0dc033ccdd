"""The tab of doors, and of the walls that sound was let through."""

from dataclasses import replace
from functools import partial

from .. import edits
from ..shown import Shown
from ..view import View
from . import markup
from .controls import Controls, Edit


def _door(view: View) -> str:
    return view.walls.doors[_row(view)]


def _row(view: View) -> int:
    return min(view.chosen_door, len(view.walls.doors) - 1)


def _has_doors(view: View) -> bool:
    return bool(view.walls.doors)


def add(controls: Controls, first: View) -> None:
    if first.is_plan:
        some, none = (
            "Click a door to open or shut it.",
            "This plan has no doors. Pass --find-doors or --door to add some.",
        )
    else:
        some, none = "Doors are the parts and models that are named Door, Gate or Hatch.", "No part is named as a door."
    controls.note(some, _has_doors)
    controls.note(none, lambda view: not _has_doors(view))
    controls.choice(
        "Door", lambda view: markup.choices(view.walls.doors), _row, lambda view, row: replace(view, chosen_door=row)
    )
    controls.tie(
        controls.gui.add_checkbox("Open", False),
        lambda view: view.is_open(_door(view)),
        lambda view, is_open: edits.with_door(view, _door(view), is_open),
        _has_doors,
    )
    every = {"Open all": True, "Shut all": False}
    controls.buttons(
        "All doors", {label: partial(edits.with_all_doors, is_open=it) for label, it in every.items()}, _has_doors
    )
    controls.rows(_changes)


def _changes(shown: Shown) -> list[tuple[str, str, Edit]]:
    walls, items = shown.view.walls, list[tuple[str, str, Edit]]()
    for path in walls.let_through:
        if path not in walls.doors:
            content = markup.lines("let-through", [f"Sound passes {path}."])
            items.append((content, "Let it block again", partial(edits.letting_through, path=path, is_let=False)))
    for box in walls.furniture:
        content = markup.lines("furniture", ["Furniture from {:.12g}, {:.12g} to {:.12g}, {:.12g}.".format(*box)])
        items.append((content, "Let it block again", partial(edits.with_furniture, box=box, is_furniture=False)))
    return items
