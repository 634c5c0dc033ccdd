"""Reads trajectories from a file, in whichever format it has."""

from __future__ import annotations

import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..opening import SQLITE_SUFFIXES, AnyPath, lines_of, open_text, reading
from ..tables import Table, read_table
from .rows import Trajectories, check_frame_rate, from_columns
from .scale import PER_METRE, Stated, settle, stated_in
from .through_pedpy import jupedsim_frame_rates, read_juelich, read_jupedsim

_COLUMNS = ["id", "frame", "x", "y"]
_ALIASES = {
    **dict.fromkeys(("persid", "person", "person_id", "ped_id", "pedestrian_id", "agent_id"), "id"),
    **dict.fromkeys(("fr", "frame_id"), "frame"),
    "pos_x": "x",
    "pos_y": "y",
}
_COMMENT_LINES = 10_000
_JUELICH_ROW = re.compile(r"[+-]?\d[\d.e+]*\s+[+-]?\d[\d.e+]*(\s+[^\s,;]+){2}(\s|$)")


def read_trajectories(path: AnyPath, *, unit: str | None = None, frame_rate: float | None = None) -> Trajectories:
    """Reads Jülich text, JuPedSim's SQLite, or a table with the columns id, frame, x and y.

    Args:
        unit: `"m"`, `"cm"` or `"mm"`, for a file that does not give its own.
        frame_rate: Frames a second, likewise.

    Raises FileError, naming the cause, for a file that cannot be read or that contradicts an argument.
    """
    if unit is not None and unit not in PER_METRE:
        raise ValueError(f"unit must be one of {', '.join(PER_METRE)}, not {unit!r}")
    if frame_rate is not None:
        check_frame_rate(frame_rate)
    with reading(path) as file:
        if file.suffix.lower() in SQLITE_SUFFIXES:
            per_metre, frame_rate = settle(Stated({"m"}, jupedsim_frame_rates(file)), unit, frame_rate)
            columns = read_jupedsim(file)
        elif (comments := _juelich_comments(file)) is not None:
            per_metre, frame_rate = settle(stated_in(comments), unit, frame_rate)
            columns = read_juelich(file)
        else:
            table = read_table(path, _COLUMNS, aliases=_ALIASES, any_unit=True)
            stated = stated_in(table.preamble, (table.units["x"], table.units["y"]))
            per_metre, frame_rate = settle(stated, unit, frame_rate)
            columns = [_ids(table), table.numbers("frame"), table.points("xy", gaps=True)]
            del table  # its text is larger than all the rest
        columns[2] /= per_metre
        return from_columns(columns, frame_rate)


def _juelich_comments(path: Path) -> list[str] | None:
    """The comments at the top of a Jülich file, or None if this is some other table."""
    comments: list[str] = []
    with open_text(path) as file:
        for line in itertools.islice(filter(None, map(str.strip, lines_of(file))), _COMMENT_LINES):
            if not line.startswith("#"):
                reordered = any(_reorders(comment, len(line.split())) for comment in comments)
                return comments if _JUELICH_ROW.match(line) and not reordered else None
            comments.append(line[:1000])
    return None


def _reorders(comment: str, width: int) -> bool:
    """Whether a comment is a header that puts a column in another place than PedPy takes it from."""
    text = re.sub(r"^[#\s]*\w+:", "", comment.lower())  # as in "# columns: id frame x y"
    names = [_ALIASES.get(word, word) for word in re.findall(r"(?<![/(\[\w])\w+", text)]
    places = {name: names.index(name) for name in _COLUMNS if name in names}
    is_header = (len(places) >= 3 and len(names) <= width) or (len(places) == 4 and 0 in places.values())
    return is_header and any(place != _COLUMNS.index(name) for name, place in places.items())


def _ids(table: Table) -> NDArray[Any]:
    """Numbers if all of them are plainly written so. Otherwise text, so that 007 stays 007."""
    texts = table.texts("id")
    for line in table.lines[texts == ""]:
        raise ValueError(f"line {line} has no id")
    names = set(texts)
    whole = {name: match for name in names if (match := re.fullmatch(r"(0|-?[1-9][0-9]{0,17})([.,]0{1,2})?", name))}
    if len(whole) < len(names):
        return texts.astype(object)
    return np.fromiter((int(whole[name][1]) for name in texts), np.int64, len(texts))
