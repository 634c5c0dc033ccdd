"""The command line that opens a view again, and the files that it needs."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..scene import MODES
from . import options
from .files import table_bytes
from .view import View


class Command(NamedTuple):
    words: list[str]
    needs: list[str]  # the names of the files to download

    def __str__(self) -> str:
        return " ".join(map(_quoted, self.words))


def _quoted(word: str) -> str:
    """A line break or the like cannot be copied from a page, so it is spelt as bash and zsh spell it."""
    if word.isprintable():
        return shlex.quote(word)
    spelt = (c if c.isprintable() and c not in "\\'" else "".join(map(r"\x{:02x}".format, _bytes(c))) for c in word)
    return f"$'{''.join(spelt)}'"


def _bytes(character: str) -> bytes:
    return character.encode(errors="surrogateescape")


def flag(name: str, value: str | float | Iterable[float]) -> list[str]:
    """The words of a flag that takes text, a number or several."""
    if not isinstance(value, str):
        numbers = value if isinstance(value, Iterable) else [value]
        value = ",".join(repr(float(each) + 0).removesuffix(".0") for each in numbers)
    name = f"--{name.replace('_', '-')}"
    return [f"{name}={value}"] if value.startswith("-") else [name, value]


def _flags(name: str, values: Iterable[str | Iterable[float]]) -> list[str]:
    return [word for value in values for word in flag(name, value)]


def file_name(view: View, kind: str) -> str:
    """Plain enough that a browser saves it as it is."""
    stem = re.sub(r"[^A-Za-z0-9]+", "-", Path(view.start.path).stem).strip("-")[:40]
    return f"{stem or 'level'}-{kind}"


def needs_a_table(view: View) -> bool:
    """`--sound` gives all its sounds one shape, and numbers them on from the sounders that are not muted."""
    is_renumbered = view.is_plan and bool(_silenced(view))
    return not view.is_hearing and any(
        is_renumbered or each.name != f"Added sound {number}" or each.shape != view.start.usual.shape
        for number, each in enumerate(view.added, view.first_number)
    )


def _silenced(view: View) -> list[str]:
    return [*view.removed, *(each.origin for each in view.sounds if each.origin and (each.is_muted or each.is_changed))]


def sounds_file(view: View) -> bytes:
    """What `--sounds` reads."""
    added = view.added
    columns: dict[str, list] = {"name": [each.name for each in added]}
    columns |= {axis: [each.position[i] for each in added] for i, axis in enumerate(view.frame.axes)}
    columns |= {name: [getattr(each, name) for each in added] for name in ("volume", "min_distance", "max_distance")}
    return table_bytes(columns | {"mode": [MODES[each.mode] for each in added]})


def _source_words(view: View) -> list[str]:
    if view.is_hearing:
        return _flags("noise", (each.position for each in view.playing))
    words, added = _flags("mute_sound", _silenced(view)), view.added
    if needs_a_table(view):
        words += flag("sounds", file_name(view, "sounds.csv"))
    else:
        words += _flags("sound", (each.position for each in added))
    has_sounders = view.is_plan and len(added) < len(view.playing)  # The same flags shape a plan's own.
    return [*words, *view.start.shape_words] if has_sounders or (added and not needs_a_table(view)) else words


def _door_words(view: View) -> list[str]:
    if view.open_doors is None:
        return list(view.start.door_words)
    if view.open_doors == ("*",):
        return flag("all_doors", "open")
    return [*flag("all_doors", "shut"), *_flags("open_door", view.open_doors)]


def _shared_words(view: View) -> list[str]:
    """Those that every command on a level takes."""
    path, walls = view.start.path, view.walls
    words = [f"./{path}" if path.startswith("-") else path, *view.start.words]
    words += _flags("ignore_part", walls.let_through) + _flags("furniture", walls.furniture)
    words += _door_words(view) + _source_words(view)
    return words + [word for pair in options.in_use(view.options, view.is_hearing).items() for word in flag(*pair)]


def to_view(view: View) -> Command:
    floor, words = view.floor, ["vluxy", "view", *_shared_words(view)]
    needs = [file_name(view, "sounds.csv")] * needs_a_table(view)
    if not view.is_plan:
        words += flag("height", floor.height) if floor.storey is None else flag("storey", floor.storey.number)
    words += flag("extent", floor.extent) + flag("resolution", floor.resolution)
    words += ["--by", "winner"] * view.by_winner + _flags("path_to", view.spots) + ["--all-storeys"] * view.shows_all
    if view.marks:
        needs.append(file_name(view, "labels.csv"))
        words += flag("labels", needs[-1])
    return Command(words, needs)


def to_hear(view: View) -> Command:
    """The command that explains the view's spots."""
    words = ["vluxy", "hear", *_shared_words(view), *_flags("at", view.spots)]
    if view.sense._has_wavelength and not view.is_plan:
        words += flag("height", view.floor.height)
    return Command([*words, "--explain"], [file_name(view, "sounds.csv")] * needs_a_table(view))
