"""Trajectories as text: Jülich's files, simulators' tables, and tables of the user's own."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import FileError
from ..opening import lines_of, open_gzip_text, open_text
from ..table_headers import HEADER_LINES, NoHeaderError, Wanted, find_first_row, find_header, top_of
from ..tables import Table, table_of
from .column_order import ALIASES, JUELICH, SAMPLE_ROWS, SUGGEST_COLUMNS
from .scale import Recording, seconds, stated_in

_COMMENT_LINES = 10_000
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0{1,2})?")
_JUELICH_ROW = re.compile(r"[+-]?\d[\d.e+]*\s+[+-]?\d[\d.e+]*(\s+[^\s,;]+){2}(\s|$)", re.IGNORECASE)


class _Simulator(NamedTuple):
    """A table that is known by the names in its header. Each is in metres unless it says otherwise."""

    names: Mapping[str, str]
    comment: str = "#"
    decimal_mark: str = ""
    is_unbroken: bool = False  # Vadere's people have no row while they wait

    def wrote(self, line: str) -> bool:
        return self.names.keys() <= set(re.findall(r"\w+", line.lower()))

    def rename(self, title: str) -> str:
        """Viswalk puts its table's name before the first title, and Vadere a processor's number after each."""
        return self.names.get(bare := re.sub(r"^\$pedestrian:|-pid\d*$", "", title), bare)


_SIMULATORS = {
    "Vadere": _Simulator({"pedestrianid": "id", "simtime": "time", "startx": "x", "starty": "y"}, is_unbroken=True),
    "crowd:it": _Simulator({"pedid": "id", "time": "time", "posx": "x", "posy": "y"}),
    "Viswalk": _Simulator(
        {"no": "id", "simsec": "time", "coordcentx": "x", "coordcenty": "y"}, comment="*", decimal_mark="."
    ),
    "Pathfinder": _Simulator({"t": "time"} | {name: name for name in ("id", "name", "active", "x", "y")}),
}


def _rename(title: str) -> str:
    return ALIASES.get(title, title)


def read_text(path: Path, names: list[str] | None, is_compressed: bool) -> Recording:
    """`names` are the user's, for the leading columns."""

    @contextmanager
    def opened() -> Iterator[Iterator[str]]:
        with (open_gzip_text if is_compressed else open_text)(path) as file:
            yield lines_of(file)

    with opened() as lines:
        top = top_of(lines, _COMMENT_LINES)
        everything = itertools.chain(top, lines)
        if names is not None:
            return _read_named(path, top, everything, names)
        if (is_named := _juelich_names_its_columns(top)) is None:
            return _read_with_header(path, top[:HEADER_LINES], everything)
        header = find_first_row(top, JUELICH, JUELICH[:2])
        try:
            table = table_of(path, everything, header, JUELICH)
            found = _recording(table, _ids(table, must_be_whole=not is_named, plain=False))
        except FileError as error:
            raise error if is_named else FileError(path, f"{error.cause}. {SUGGEST_COLUMNS}") from error
    fifth = partial(_fifth_column, path, opened) if len(header.cells) > 4 else None
    return found._replace(is_order_assumed=not is_named, fifth_column=fifth)


def _fifth_column(path: Path, opened: Callable[[], Any]) -> NDArray[np.float64] | None:
    with opened() as lines, suppress(ValueError):  # it may hold anything
        top = top_of(lines, _COMMENT_LINES)
        header = find_first_row(top, [*JUELICH, "fifth"], JUELICH[:2])
        sample = itertools.chain(top, itertools.islice(lines, SAMPLE_ROWS))
        return table_of(path, sample, header, ["fifth"]).numbers("fifth", gaps=True)
    return None


def _read_named(path: Path, top: list[str], lines: Iterator[str], names: list[str]) -> Recording:
    wanted = [name for name in names if name != "_"]
    header = find_first_row(top, names, [name for name in wanted if name != "id"])
    for number, line in enumerate(top[: header.line - 1], 1):
        for name, place in _places_in(line, len(header.cells)).items():
            if name in names and names.index(name) != place:
                raise ValueError(f"line {number} is a header that puts {name} elsewhere; leave out --columns")
    table = table_of(path, lines, header, wanted)
    return _recording(table, _ids(table))


def _read_with_header(path: Path, top: list[str], lines: Iterator[str]) -> Recording:
    simulator = next((each for each in _SIMULATORS.values() if any(map(each.wrote, top))), None)
    if simulator is not None and simulator.comment != "#":
        top, lines = list(_blanked(iter(top), simulator.comment)), _blanked(lines, simulator.comment)
    required: list[Wanted] = ["id", ("frame", "time"), "x", "y"]
    try:
        header = find_header(top, required, _rename if simulator is None else simulator.rename)
    except NoHeaderError as error:
        raise ValueError(f"{error}, or give their order, as in --columns frame,id,x,y") from error
    table = table_of(path, lines, header, ["id", "frame" if "frame" in header.names else "time", "x", "y"])
    if simulator is not None:
        table = replace(table, decimal_mark=simulator.decimal_mark)
    found = _recording(table, _ids(table))
    return found if simulator is None else found._replace(usual_unit="m", is_unbroken=simulator.is_unbroken)


def _blanked(lines: Iterator[str], comment: str) -> Iterator[str]:
    return ("" if line.startswith(comment) else line for line in lines)


def _recording(table: Table, ids: NDArray[Any]) -> Recording:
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
    names = [_rename(word) for word in re.findall(r"(?<![/(\[\w])\w+", text)]
    places = {name: names.index(name) for name in (*JUELICH, "time") if name in names}
    is_header = (len(places) >= 3 and len(names) <= width) or (len(places) >= 4 and 0 in places.values())
    return places if is_header else {}


def _ids(table: Table, must_be_whole: bool = False, plain: bool = True) -> NDArray[Any]:
    """Whole numbers if all of them are, as 7, 7.0 and 7.0e+00. Otherwise text. If `plain`, 007 is text too."""
    texts = table.texts("id")
    for line in table.lines[texts == ""]:
        raise FileError(table.path, f"line {line} has no id")
    names = set(texts)
    whole = {name: int(match[1]) for name in names if (match := _WHOLE.fullmatch(name))}
    if len(whole) == len(names):  # exact, where a float would round a long id
        return np.fromiter(map(whole.__getitem__, texts), np.int64, len(texts))
    if not plain or all(re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+([eE][+-]?\d+)?)?", name) for name in names):
        with suppress(FileError):
            numbers = table.numbers("id")
            if ((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all():
                return numbers.astype(np.int64)
    if must_be_whole:
        raise FileError(table.path, f"an id must be a whole number, not {min(names - whole.keys())!r:.40}")
    return texts.astype(object)
