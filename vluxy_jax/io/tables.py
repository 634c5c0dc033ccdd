"""The one reader and writer of CSV-like tables, which takes them as people save them."""

from __future__ import annotations

import array
import csv
import itertools
import math
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from .errors import FARTHEST, IN_REACH, FileError
from .numerals import decimal_marks, readings
from .opening import UNDECODED, AnyPath, lines_of, open_text, reading
from .output import atomic_write
from .table_headers import Header, find_header, split, top_of, uncommented
from .text import counted

__all__ = ["Table", "read_table", "write_table"]

# The decimal mark that goes with a delimiter, for a file whose numbers do not show theirs.
_USUAL_MARKS = {",": ".", ";": ",", "\t": ".", "|": ".", " ": "."}
_AXES = ("x", "y", "z")
_STUDS, _METRES = ("studs", "stud", ""), ("metres", "metre", "meters", "meter", "m", "")
_LENGTHS = {*_STUDS, *_METRES, "cm", "mm", "km", "ft", "feet", "in", "px"} - {""}
_MISSING = ("", "nan", "-nan", "na", "<na>", "n/a", "#n/a", "null", "none", "inf", "-inf")
_YES, _NO = ("1", "1.0", "1,0", "yes", "y", "true", "t"), ("0", "0.0", "0,0", "no", "n", "false", "f")
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b", re.IGNORECASE)
_ROWS_AT_ONCE = 10_000
_JOINT = "\0"  # which `lines_of` lets into no cell


@dataclass(frozen=True, eq=False)
class Table:
    """The wanted columns of a file. A cell that cannot be read raises a FileError that names its line."""

    path: AnyPath
    lines: NDArray[np.int64]  # where in the file each row is
    units: Mapping[str, str]  # by column, as in "x (cm)"; empty where none is given
    preamble: tuple[str, ...]  # the lines above the header
    _cells: Mapping[str, tuple[str, ...]]
    _delimiter: str
    decimal_mark: str = ""  # where the format fixes it

    def __len__(self) -> int:
        return len(self.lines)

    def has(self, name: str) -> bool:
        """Whether the file has this optional column."""
        return name in self._cells

    def texts(self, name: str) -> NDArray[Any]:
        """A column as an array of strings, without the spaces around them."""
        texts = np.empty(len(self), StringDType())
        for row, text in enumerate(self._column(name)):
            if UNDECODED in text:
                raise self._error(name, row, text, "is not UTF-8 text; save the file as CSV UTF-8")
            texts[row] = text
        return texts

    def flags(self, name: str) -> NDArray[np.bool_]:
        """A column of yes and no, true and false, or 1 and 0."""
        for row, text in enumerate(self._column(name)):
            if text.lower() not in _YES + _NO:
                raise self._error(name, row, text, "must be yes or no, true or false, or 1 or 0")
        return np.fromiter((text.lower() in _YES for text in self._column(name)), bool, len(self))

    def numbers(self, name: str, gaps: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers. With `gaps`, a cell that is empty or says NaN or NA gives NaN."""
        if self._plainly_written:
            with suppress(ValueError):
                values = np.fromiter(map(float, self._column(name)), np.float64, len(self))
                if np.isfinite(values).all():
                    return values
        careful = (
            math.nan if gaps and text.lower() in _MISSING else self._number(name, row, text)
            for row, text in enumerate(self._column(name))
        )
        return np.fromiter(careful, np.float64, len(self))

    def points(self, axes: Iterable[str], gaps: bool = False) -> NDArray[np.float64]:
        """Columns of coordinates, side by side. `gaps` is as for `numbers`."""
        return np.stack([self._coordinates(axis, gaps) for axis in axes], 1)

    def _coordinates(self, name: str, gaps: bool) -> NDArray[np.float64]:
        values = self.numbers(name, gaps)
        for row in np.flatnonzero(np.abs(values) >= FARTHEST)[:1].tolist():
            raise self._error(name, row, f"{values[row]:g}", f"must be {IN_REACH}")
        return values

    def _column(self, name: str) -> Iterator[str]:
        return itertools.chain.from_iterable(batch.split(_JOINT) for batch in self._cells[name])

    @cached_property
    def _plainly_written(self) -> bool:
        """Whether `float` reads each number as `_number` would."""
        marked = ("," in batch or "_" in batch for batch in itertools.chain(*self._cells.values()))
        return self._delimiter != ";" and not any(marked)

    @cached_property
    def _marks(self) -> set[str]:
        return set(self.decimal_mark) or decimal_marks(itertools.chain(*map(self._column, self._cells)))

    def _number(self, name: str, row: int, text: str) -> float:
        found = readings(text)
        if len(set(found.values())) > 1:
            marks = self._marks or {_USUAL_MARKS[self._delimiter]} & set(text)
            if len(marks) != 1:
                choices = f"could be {min(found.values()):g} or {max(found.values()):g}"
                fix = "write every number with the same decimal mark, four decimals and no thousands separator"
                raise self._error(name, row, text, f"{choices}; {fix}")
            return found[min(marks)]
        value = next(iter(found.values()), math.nan)
        if not math.isfinite(value):
            raise self._error(name, row, text, "must be a finite number")
        return value

    def _error(self, name: str, row: int, text: str, problem: str) -> FileError:
        shown = repr(text[:40]) if text else "an empty cell"
        return FileError(self.path, f"line {self.lines[row]}, column {name}: {shown} {problem}")


def read_table(path: AnyPath, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Reads the named columns, which may come in any order or case, below a title and among others.

    Lengths must be in the level's own unit, which is studs for points with a z and metres for points on a plan.

    Args:
        required: Names in lower case. The header is the first line that has them all.
        optional: Columns to read if they are there.
    """
    own_unit = _STUDS if "z" in required else _METRES
    with reading(path, wanted="a table") as file_path, open_text(file_path) as file:
        lines = lines_of(file)
        top = top_of(lines)
        table = table_of(path, itertools.chain(top, lines), find_header(top, required), [*required, *optional])
        for name, unit in table.units.items():
            if name in _AXES and unit not in own_unit:
                raise ValueError(f"column {name} is in {unit!r:.40}; convert it to {own_unit[0]}")
    return table


def table_of(path: AnyPath, lines: Iterator[str], header: Header, names: Sequence[str]) -> Table:
    """Those of the named columns that the header has, from all the lines of a file. Call it inside `reading`."""
    places = {name: header.names.index(name) for name in names if name in header.names}
    for name in places:
        if header.names.count(name) > 1:
            raise ValueError(f"line {header.line}: more than one column is called {name}")
    preamble = tuple(itertools.islice(lines, header.line - 1))
    if header.is_written:
        next(lines)
    rows = _rows(lines, header, list(places.values()))
    units = {name: header.units[place] for name, place in places.items()}
    first = list(itertools.islice(rows, 1))
    if first and (given := _row_of_units(dict(zip(places, first[0][1:], strict=True)), units)):
        first, units = [], given
    numbers, columns = _columns(itertools.chain(first, rows))
    return Table(path, numbers, units, preamble, dict(zip(places, columns, strict=True)), header.delimiter)


def _row_of_units(cells: dict[str, str], units: dict[str, str]) -> dict[str, str] | None:
    """Pathfinder, and many a spreadsheet, puts the units in a row below the header."""
    given = {name: cell.lower().strip("()[]") for name, cell in cells.items()}
    if set(given.values()) <= {"", "-"}:
        return units if "-" in given.values() else None
    axes = [name for name in given if name in _AXES]
    if axes and all(given[name] in _LENGTHS and units[name] in ("", given[name]) for name in axes):
        return {name: given[name].strip("-") or units[name] for name in given}
    return None


def _rows(lines: Iterable[str], header: Header, places: list[int]) -> Iterator[tuple[Any, ...]]:
    """The line number and wanted cells of each row that holds data."""
    is_between_rows = True
    has_trailing_comments = header.delimiter == " " and not header.is_written  # as in Jülich's files

    def without_comments() -> Iterator[str]:
        """Comments go before the cells are split, since their quotation marks need not match."""
        nonlocal is_between_rows
        for line in lines:
            if "#" in line and is_between_rows:
                line = uncommented(line, has_trailing_comments)
            is_between_rows = False
            yield line

    reader = split(without_comments(), header.delimiter)
    above, width = header.line - (not header.is_written), len(header.cells)
    titles = header.cells if header.is_written else None
    # Between spaces an empty cell leaves no trace, so in a short row the cells may have moved.
    needed = width if header.delimiter == " " else max(places) + 1
    pick = operator.itemgetter(-1, *places)  # the line number is appended to the cells
    try:
        for cells in reader:
            is_between_rows = True
            cells = list(map(str.strip, cells))
            if not any(cells) or cells == titles:
                continue
            # Most rows start with a digit, and so are spared two slow tests.
            if not cells[0][:1].isdigit() and (_is_comment(cells, header) or _is_total(cells, header, places)):
                continue
            if len(cells) < needed or any(cells[width:]):
                raise ValueError(f"line {above + reader.line_num} {_misfit(cells, header)}")
            cells.append(above + reader.line_num)
            yield pick(cells)
    except csv.Error as error:
        raise ValueError(f"line {above + reader.line_num}: {error}; is a quotation mark unmatched?") from error


def _is_comment(cells: list[str], header: Header) -> bool:
    """A row that starts with #N/A, or with a name such as #1, is data."""
    return cells[0].startswith("#") and (header.delimiter.join(cells).startswith("# ") or not any(cells[1:]))


def _is_total(cells: list[str], header: Header, places: list[int]) -> bool:
    """A whole row that starts with a name such as Total Fitness is data."""
    if not (word := _TOTAL.match(cells[0])):
        return False
    is_whole = header.names[0] not in _AXES and all(place < len(cells) and cells[place] for place in places)
    return not (is_whole and re.match(r"[\s-]*\w", cells[0][word.end() :]))


def _misfit(cells: list[str], header: Header) -> str:
    model, noun = ("the header on line", "cell") if header.is_written else ("line", "value")
    problem = f"has {counted(len(cells), noun)}, but {model} {header.line} has {len(header.cells)}"
    if len(cells) == 1:
        model = "the header" if header.is_written else "that line"
        return f"{problem}; {cells[0][:40]!r} is cut short, or is not separated as {model} is"
    if len(cells) > len(header.cells) and header.delimiter == ",":
        return f"{problem}; with decimal commas, separate cells by semicolons"
    return problem


def _columns(rows: Iterator[tuple[Any, ...]]) -> tuple[NDArray[np.int64], list[tuple[str, ...]]]:
    """Line numbers, and each column as one string a batch. A string per cell would take eight times the room."""
    lines, batches = array.array("q"), []
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        numbers, *columns = zip(*batch, strict=True)
        lines.extend(numbers)
        batches.append([_JOINT.join(column) for column in columns])
    if not batches:
        raise ValueError("there are no rows below the header")
    return np.frombuffer(lines, np.int64), list(zip(*batches, strict=True))


def write_table(path: AnyPath, columns: Mapping[str, Iterable[Any]]) -> None:
    """Writes a CSV file, whole or not at all. None and NaN are empty cells, and text is never a formula."""
    with atomic_write(path) as temporary, open(temporary, "w", encoding="utf-8", newline="") as file:
        plain, quoted = csv.writer(file), csv.writer(file, quoting=csv.QUOTE_ALL)
        for row in itertools.chain([columns], zip(*columns.values(), strict=True)):
            cells = [_written(value) for value in row]
            # A spreadsheet may split at semicolons or tabs, which would make a formula of the end of "a;=1".
            (quoted if re.search("[;\t]", "".join(cells)) else plain).writerow(cells)


def _written(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)
