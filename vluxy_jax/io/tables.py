"""The one reader and writer of CSV-like tables, which takes them as people save them."""

import array
import csv
import io
import itertools
import math
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from .._geometry import FARTHEST, IN_REACH
from .errors import AnyPath, FileError
from .opening import LINE_CHARACTERS, UNDECODED, lines_of, open_text, reading
from .output import atomic_write
from .table_headers import Header, blanked, find_header, split, top_of, uncommented
from .text import counted
from .text.numerals import readings

_Block = tuple[Sequence[int], list[list[str]]]  # line numbers, and the wanted columns
_ByLine = dict[int, list[str]]

# The decimal mark that goes with a delimiter, for a file whose numbers do not show theirs.
_USUAL_MARKS = {",": ".", ";": ",", "\t": ".", "|": ".", " ": "."}
_AXES = ("x", "y", "z")
_STUDS, _METRES = ("studs", "stud", ""), ("metres", "metre", "meters", "meter", "m", "")
_LENGTHS = {*_STUDS, *_METRES, "cm", "mm", "km", "ft", "feet", "in", "px"} - {""}
_MISSING = ("", "nan", "-nan", "na", "<na>", "n/a", "#n/a", "null", "none", "inf", "-inf")
_YES, _NO = ("1", "1.0", "1,0", "yes", "y", "true", "t"), ("0", "0.0", "0,0", "no", "n", "false", "f")
_TOTAL = re.compile(r"(grand |sub-?)?totals?\b", re.IGNORECASE)
_BLOCK_CHARACTERS = 1 << 16
_ALIKE = str.maketrans("23456789", "11111111")  # numerals of one shape have the same decimal mark
_JOINT = "\0"  # which `lines_of` lets into no cell


@dataclass(frozen=True, eq=False)
class TextTable:
    """The wanted columns of a file. A cell that cannot be read raises a FileError that names its line."""

    path: AnyPath
    header: Header
    units: Mapping[str, str]  # by column, as in "x (cm)"; empty where none is given
    preamble: tuple[str, ...]  # the lines above the header
    _lines: Sequence[Sequence[int]]  # by block, where in the file each row is
    _cells: Mapping[str, Sequence[slice]]  # by column and block, where in `_packed` the cells are
    _packed: bytearray  # compressed text, since what 1.234 means rests on other cells; in one piece, to be freed whole

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    def has(self, name: str) -> bool:
        return name in self._cells

    @property
    def lines(self) -> NDArray[np.int64]:
        return np.fromiter(itertools.chain(*self._lines), np.int64, len(self))

    def cells(self, name: str) -> Iterator[str]:
        """A column as it is written, without the spaces around each cell."""
        return itertools.chain.from_iterable(part.split(_JOINT) for part in self._unpacked(name))

    def texts(self, name: str) -> NDArray[np.object_]:
        """A column of strings, which must be UTF-8."""
        for row, text in enumerate(self.cells(name)):
            if UNDECODED in text:
                raise self._error(name, row, text, "is not UTF-8 text; save the file as CSV UTF-8")
        return np.fromiter(self.cells(name), object, len(self))

    def flags(self, name: str) -> NDArray[np.bool_]:
        """A column of yes and no, true and false, or 1 and 0."""
        for row, text in enumerate(self.cells(name)):
            if text.lower() not in _YES + _NO:
                raise self._error(name, row, text, "must be yes or no, true or false, or 1 or 0")
        return np.fromiter((text.lower() in _YES for text in self.cells(name)), bool, len(self))

    def numbers(self, name: str, gaps: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers. With `gaps`, a cell that is empty or says NaN or NA gives NaN."""
        return self._fill(np.empty(len(self)), name, gaps)

    def points(self, axes: Sequence[str], gaps: bool = False) -> NDArray[np.float64]:
        """Columns of coordinates, side by side. `gaps` is as for `numbers`."""
        points = np.empty((len(self), len(axes)))
        for name, values in zip(axes, points.T, strict=True):
            self._fill(values, name, gaps)
            for row in np.flatnonzero((values <= -FARTHEST) | (values >= FARTHEST))[:1].tolist():
                raise self._error(name, row, f"{values[row]:g}", f"must be {IN_REACH}")
        return points

    def _fill(self, values: NDArray[np.float64], name: str, gaps: bool) -> NDArray[np.float64]:
        if self._plainly_written:
            blocks = np.split(values, np.cumsum(list(map(len, self._lines[:-1])), dtype=int))
            with suppress(ValueError):
                for block, part in zip(blocks, self._unpacked(name), strict=True):
                    block[:] = np.fromiter(map(float, part.split(_JOINT)), np.float64, len(block))
                if not (is_odd := ~np.isfinite(values)).any():
                    return values
                odd = {text.lower() for text in itertools.compress(self.cells(name), is_odd)}
                if gaps and odd.issubset(_MISSING) and "," not in self._marks:
                    values[is_odd] = math.nan
                    return values
        for row, text in enumerate(self.cells(name)):
            values[row] = math.nan if gaps and text.lower() in _MISSING else self._number(name, row, text)
        return values

    def _unpacked(self, *names: str) -> Iterator[str]:
        return (zlib.decompress(self._packed[part]).decode() for name in names for part in self._cells[name])

    @cached_property
    def _plainly_written(self) -> bool:
        """Whether `float` reads each number as `_number` would."""
        marked = ("," in part or "_" in part for part in self._unpacked(*self._cells))
        return self.header.delimiter != ";" and not any(marked)

    @cached_property
    def _marks(self) -> set[str]:
        """The format's decimal mark, or else those that some cell cannot be read without."""
        shapes = (shape for part in self._unpacked(*self._cells) for shape in {*part.translate(_ALIKE).split(_JOINT)})
        return set(self.header.decimal_mark) or {min(found) for found in map(readings, shapes) if len(found) == 1}

    def _number(self, name: str, row: int, text: str) -> float:
        found = readings(text)
        if len(set(found.values())) > 1:
            marks = self._marks or {_USUAL_MARKS[self.header.delimiter]} & set(text)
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


def read_table(path: AnyPath, required: Sequence[str], optional: Sequence[str] = ()) -> TextTable:
    """Reads the named columns, which may come in any order or case, below a title and among others.

    Lengths must be in the level's own unit, which is studs for points with a z and metres for points on a plan.

    Args:
        required: Names in lower case. The header is the first line that has them all.
        optional: Columns to read if they are there.
    """
    own_unit = _STUDS if "z" in required else _METRES
    with reading(path, wanted="a table") as file_path, open_text(file_path) as file:
        table = table_of(path, file, find_header(top_of(file), required), [*required, *optional])
        for name, unit in table.units.items():
            if name in _AXES and unit not in own_unit:
                raise ValueError(f"column {name} is in {unit!r:.40}; convert it to {own_unit[0]}")
    return table


def table_of(path: AnyPath, file: TextIO, header: Header, names: Sequence[str], last: int = sys.maxsize) -> TextTable:
    """Those of the named columns that the header has, down to the line `last`. Call it inside `reading`."""
    places = {name: header.names.index(name) for name in names if name in header.names}
    for name in places:
        if header.names.count(name) > 1:
            raise ValueError(f"line {header.line}: more than one column is called {name}")
    file.seek(0)
    preamble = tuple(blanked(itertools.islice(lines_of(file), header.line - 1), header.comment))
    if header.is_written:
        file.readline()
    units = {name: header.units[place] for name, place in places.items()}
    numbers: list[Sequence[int]] = []
    cells, packed = {name: list[slice]() for name in places}, bytearray()
    for block, (lines, columns) in enumerate(_blocks(file, header, list(places.values()), last)):
        first = {name: column[0] for name, column in zip(places, columns, strict=True)}
        if block == 0 and (given := _row_of_units(first, units)):
            units, lines, columns = given, lines[1:], [column[1:] for column in columns]
        if lines:
            span = range(lines[0], lines[-1] + 1)  # which takes no room
            numbers.append(span if len(span) == len(lines) else array.array("q", lines))
            for parts, column in zip(cells.values(), columns, strict=True):
                packed += (part := zlib.compress(_JOINT.join(column).encode(), level=1))
                parts.append(slice(len(packed) - len(part), len(packed)))
    if not numbers:
        raise ValueError("there are no rows below the header")
    return TextTable(path, header, units, preamble, numbers, cells, packed)


def _row_of_units(cells: dict[str, str], units: dict[str, str]) -> dict[str, str] | None:
    """Pathfinder, and many a spreadsheet, puts the units in a row below the header."""
    given = {name: cell.lower().strip("()[]") for name, cell in cells.items()}
    if set(given.values()) <= {"", "-"}:
        return units if "-" in given.values() else None
    axes = [name for name in given if name in _AXES]
    if axes and all(given[name] in _LENGTHS and units[name] in ("", given[name]) for name in axes):
        return {name: given[name].strip("-") or units[name] for name in given}
    return None


def _blocks(file: TextIO, header: Header, places: list[int], last: int) -> Iterator[_Block]:
    """Plain blocks are split at one stroke, and the others row by row. Both ways give the same cells."""
    plain, above, width = _plain_block(header), header.line - (not header.is_written), len(header.cells)
    while above < last and (text := file.read(_BLOCK_CHARACTERS) + file.readline(LINE_CHARACTERS + 1)):
        end = min(above + text.count("\n") + (text[-1] != "\n"), last)
        if end < last and len(text) <= csv.field_size_limit() and plain.fullmatch(text):
            cells = text.replace(header.delimiter, " ").split()
            numbers: Sequence[int] = range(above + 1, end + 1)
            if len(cells) < width * len(numbers):
                numbers = list(itertools.compress(numbers, map(str.strip, text.split("\n"))))
            columns = [cells[place::width] for place in places]
        else:
            lines = itertools.chain(lines_of(io.StringIO(text)), lines_of(file))  # a quoted cell may run on
            rows, end = _rows(itertools.islice(lines, last - above), header, places, above, end)
            numbers, columns = list(rows), [[row[place] for row in rows.values()] for place in places]
        if numbers:
            yield numbers, columns
        above = end


def _plain_block(header: Header) -> re.Pattern[str]:
    """Blank lines, and full rows of ASCII with no quotation mark, comment, total, title, or space in a cell."""
    letters = {*map(chr, range(33, 127))} - {'"', "#", header.delimiter, header.comment}
    letter = f"[{re.escape(''.join(sorted(letters)))}]"
    gap = r"[ \t]++" if header.delimiter == " " else f" *+{re.escape(header.delimiter)} *+"
    margin = r"[ \t]*+" if header.delimiter == " " else " *+"
    title = f"|{re.escape(header.cells[0])}(?!{letter})" if header.is_written else ""
    row = f"(?!(?i:{_TOTAL.pattern}){title}){letter}++(?:{gap}{letter}++){{{len(header.cells) - 1}}}"
    return re.compile(rf"(?:{margin}(?:{row}{margin})?\n)++")


def _rows(lines: Iterable[str], header: Header, places: list[int], above: int, end: int) -> tuple[_ByLine, int]:
    """The rows that hold data, down to the one that the line `end` is in, and the last line that was read."""
    is_between_rows = True
    has_trailing_comments = header.delimiter == " " and not header.is_written  # as in Jülich's files

    def without_comments() -> Iterator[str]:
        """Comments go before the cells are split, since their quotation marks need not match."""
        nonlocal is_between_rows
        for number, line in enumerate(blanked(lines, header.comment), above + 1):
            if "#" in line and is_between_rows:
                line = uncommented(line, has_trailing_comments)
            is_between_rows = False
            yield line
            if is_between_rows and number >= end:
                return

    reader, rows, width = split(without_comments(), header.delimiter), {}, len(header.cells)
    titles = header.cells if header.is_written else None
    # Between spaces an empty cell leaves no trace, so in a short row the cells may have moved.
    needed = width if header.delimiter == " " else max(places) + 1
    try:
        for cells in reader:
            is_between_rows = True
            cells = list(map(str.strip, cells))
            if not any(cells) or cells == titles or _is_total(cells, header, places):
                continue
            # A row that starts with #N/A, or with a name such as #1, is data.
            if cells[0][:1] == "#" and (header.delimiter.join(cells).startswith("# ") or not any(cells[1:])):
                continue
            if len(cells) < needed or any(cells[width:]):
                raise ValueError(f"line {above + reader.line_num} {_misfit(cells, header)}")
            rows[above + reader.line_num] = cells
    except csv.Error as error:
        raise ValueError(f"line {above + reader.line_num}: {error}; is a quotation mark unmatched?") from error
    return rows, above + reader.line_num


def _is_total(cells: list[str], header: Header, places: list[int]) -> bool:
    """A whole row that starts with a name such as Total Fitness is data."""
    if cells[0][:1].isdigit() or not (word := _TOTAL.match(cells[0])):  # the first test is the quicker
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
