"""Trajectories as text: Jülich's files, simulators' tables, and tables of the user's own."""

import itertools
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from ..opening import open_gzip_text, open_text
from ..table_headers import HEADER_LINES, NoHeaderError, Wanted, blanked, find_first_row, find_header, top_of
from ..tables import TextTable, table_of
from .column_order import ALIASES, JUELICH, SAMPLE_ROWS, SUGGEST_COLUMNS
from .scale import Recording, seconds, stated_in

_COMMENT_LINES = 10_000
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0{1,2})?")
_JUELICH_ROW = re.compile(r"[+-]?\d[\d.e+]*\s+[+-]?\d[\d.e+]*(\s+[^\s,;]+){2}(\s|$)", re.IGNORECASE)


class _Format(NamedTuple):
    """A table that is known by the names in its header."""

    names: Mapping[str, str]
    comment: str = ""
    decimal_mark: str = ""
    is_unbroken: bool = False  # Vadere's people have no row while they wait
    usual_unit: str | None = "m"

    def wrote(self, line: str) -> bool:
        return self.names.keys() <= set(re.findall(r"\w+", line.lower()))

    def rename(self, title: str) -> str:
        """Viswalk puts its table's name before the first title, and Vadere a processor's number after each."""
        bare = title if self is _OWN else re.sub(r"^\$pedestrian:|-pid\d*$", "", title)
        return self.names.get(bare, bare)


_OWN = _Format(ALIASES, usual_unit=None)
_SIMULATORS = {
    "Vadere": _Format({"pedestrianid": "id", "simtime": "time", "startx": "x", "starty": "y"}, is_unbroken=True),
    "crowd:it": _Format({"pedid": "id", "time": "time", "posx": "x", "posy": "y"}),
    "Viswalk": _Format(
        {"no": "id", "simsec": "time", "coordcentx": "x", "coordcenty": "y"}, comment="*", decimal_mark="."
    ),
    "Pathfinder": _Format({"t": "time"} | {name: name for name in ("id", "name", "active", "x", "y")}),
}


def read_text(path: Path, names: list[str] | None, is_compressed: bool) -> Recording:
    """`names` are the user's, for the leading columns."""
    opener = open_gzip_text if is_compressed else open_text
    with opener(path) as file:
        top = top_of(file, _COMMENT_LINES)
        if names is not None:
            return _read_named(path, top, file, names)
        if (is_named := _juelich_names_its_columns(top)) is None:
            return _read_with_header(path, top[:HEADER_LINES], file)
        header = find_first_row(top, JUELICH, JUELICH[:2])
        try:
            table = table_of(path, file, header, JUELICH)
            found = _recording(table, _ids(table, must_be_whole=not is_named, plain=False))
        except FileError as error:
            raise error if is_named else FileError(path, f"{error.cause}. {SUGGEST_COLUMNS}") from error
    fifth = partial(_fifth_column, path, opener) if len(header.cells) > 4 else None
    return found._replace(is_order_assumed=not is_named, fifth_column=fifth)


def _fifth_column(path: Path, opener: Callable[[Path], TextIO]) -> NDArray[np.float64] | None:
    with opener(path) as file, suppress(ValueError):  # it may hold anything
        top = top_of(file, _COMMENT_LINES)
        header = find_first_row(top, [*JUELICH, "fifth"], JUELICH[:2])
        return table_of(path, file, header, ["fifth"], last=len(top) + SAMPLE_ROWS).numbers("fifth", gaps=True)
    return None


def _read_named(path: Path, top: list[str], file: TextIO, names: list[str]) -> Recording:
    wanted = [name for name in names if name != "_"]
    header = find_first_row(top, names, [name for name in wanted if name != "id"])
    for number, line in enumerate(top[: header.line - 1], 1):
        for name, place in _places_in(line, len(header.cells)).items():
            if name in names and names.index(name) != place:
                raise ValueError(f"line {number} is a header that puts {name} elsewhere; leave out --columns")
    table = table_of(path, file, header, wanted)
    return _recording(table, _ids(table))


def _read_with_header(path: Path, top: list[str], file: TextIO) -> Recording:
    format = next((each for each in _SIMULATORS.values() if any(map(each.wrote, top))), _OWN)
    required: list[Wanted] = ["id", ("frame", "time"), "x", "y"]
    try:
        header = find_header(list(blanked(top, format.comment)), required, format.rename)
    except NoHeaderError as error:
        raise ValueError(f"{error}, or give their order, as in --columns frame,id,x,y") from error
    header = header._replace(comment=format.comment, decimal_mark=format.decimal_mark)
    table = table_of(path, file, header, ["id", "frame" if "frame" in header.names else "time", "x", "y"])
    return _recording(table, _ids(table))._replace(usual_unit=format.usual_unit, is_unbroken=format.is_unbroken)


def _recording(table: TextTable, ids: NDArray[Any]) -> Recording:
    stated = stated_in(table.preamble, (table.units["x"], table.units["y"]))
    is_timed = table.has("time")
    when = seconds(table.numbers("time"), table.units["time"], table.preamble) if is_timed else table.numbers("frame")
    return Recording([ids, when, table.points("xy", gaps=True)], stated, is_timed=is_timed)


def _juelich_names_its_columns(top: list[str]) -> bool | None:
    """Whether a comment at the top of a Jülich file is its header. None if this is some other table."""
    lines = list(filter(None, map(str.strip, top)))
    comments = list(itertools.takewhile(lambda line: line.startswith("#"), lines))
    if len(comments) == len(lines) or not _JUELICH_ROW.match(first := lines[len(comments)]):
        return None
    headers = list(filter(None, (_places_in(comment, len(first.split())) for comment in comments)))
    usual = {name: place for place, name in enumerate(JUELICH)}
    for places in headers:
        if any(usual.get(name) != place for name, place in places.items() if name != "time" or "frame" not in places):
            return None
    return bool(headers)


def _places_in(line: str, width: int) -> dict[str, int]:
    """Where a line above rows of `width` cells puts the columns. Empty unless it reads as a header."""
    text = re.sub(r"^[#\s]*\w+:", "", line[:1000].lower())  # as in "# columns: id frame x y"
    names = [ALIASES.get(word, word) for word in re.findall(r"(?<![/(\[\w])\w+", text)]
    places = {name: names.index(name) for name in (*JUELICH, "time") if name in names}
    is_header = (len(places) >= 3 and len(names) <= width) or (len(places) >= 4 and 0 in places.values())
    return places if is_header else {}


def _ids(table: TextTable, must_be_whole: bool = False, plain: bool = True) -> NDArray[Any]:
    """Whole numbers if all of them are, as 7, 7.0 and 7.0e+00. Otherwise text. If `plain`, 007 is text too."""
    names = set(table.cells("id"))
    whole = {name: int(match[1]) for name in names if (match := _WHOLE.fullmatch(name))}
    if len(whole) == len(names):  # exact, where a float would round a long id
        return np.fromiter(map(whole.__getitem__, table.cells("id")), np.int64, len(table))
    texts = table.texts("id")
    for line in table.lines[texts == ""]:
        raise FileError(table.path, f"line {line} has no id")
    if not plain or all(re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+([eE][+-]?\d+)?)?", name) for name in names):
        with suppress(FileError):
            numbers = table.numbers("id")
            if ((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all():
                return numbers.astype(np.int64)
    if must_be_whole:
        raise FileError(table.path, f"an id must be a whole number, not {min(names - whole.keys())!r:.40}")
    return texts
