"""The one reader and writer of CSV-like tables, which takes them as people save them."""

from __future__ import annotations

import array
import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from .errors import FARTHEST, IN_REACH, FileError
from .numerals import decimal_marks, readings
from .opening import UNDECODED, AnyPath, lines_of, open_text, reading
from .output import atomic_write
from .text import counted

__all__ = ["Table", "read_table", "write_table"]

HEADER_LINES = 100  # the header is among the first of these
_HEADER_CHARACTERS = 1 << 18  # and starts within these, so that the search is short in a file that has none
_DELIMITERS = ",;\t| "
# The decimal mark that goes with a delimiter, for a file whose numbers do not show theirs.
_USUAL_MARKS = {",": ".", ";": ",", "\t": ".", "|": ".", " ": "."}
_TITLE = re.compile(r"([^(\[/]*)(?:[(\[/]([^)\]]*)[)\]]?)?")  # x, x (m), x [m] or x/m
_STUDS, _METRES = ("studs", "stud", ""), ("metres", "metre", "meters", "meter", "m", "")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_YES, _NO = ("1", "1.0", "1,0", "yes", "y", "true", "t"), ("0", "0.0", "0,0", "no", "n", "false", "f")
_TOTALS = ("total", "total:", "totals", "grand total")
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
        return decimal_marks(itertools.chain(*map(self._column, self._cells)))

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


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]
    names: list[str]
    units: list[str]


def read_table(
    path: AnyPath,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] | None = None,
    any_unit: bool = False,
) -> Table:
    """Reads the named columns, which may come in any order or case, below a title and among others.

    Args:
        required: Names in lower case. The header is the first line that has them all.
        optional: Columns to read if they are there.
        aliases: Other names for columns, such as `{"pos_x": "x"}`.
        any_unit: Whether the caller converts `Table.units`. If not, lengths must be in the level's own unit, which
            is studs for points with a z and metres for points on a plan.
    """
    own_unit = _STUDS if "z" in required else _METRES
    with reading(path) as file_path, open_text(file_path) as file:
        lines = lines_of(file)
        top = _top(lines)
        header = _find_header(top, required, aliases or {})
        places = {name: header.names.index(name) for name in (*required, *optional) if name in header.names}
        for name, place in places.items():
            if header.names.count(name) > 1:
                raise ValueError(f"line {header.line}: more than one column is called {name}")
            if not any_unit and header.units[place] not in own_unit and name in ("x", "y", "z"):
                raise ValueError(f"column {name} is in {header.units[place]!r:.40}; convert it to {own_unit[0]}")
        rows = _rows(itertools.chain(top[header.line :], lines), header, list(places.values()))
        numbers, columns = _columns(rows)
    units = {name: header.units[place] for name, place in places.items()}
    cells = dict(zip(places, columns, strict=True))
    return Table(path, numbers, units, tuple(top[: header.line - 1]), cells, header.delimiter)


def _top(lines: Iterator[str]) -> list[str]:
    top, length = [], 0
    for line in itertools.islice(lines, HEADER_LINES):
        top.append(line)
        if (length := length + len(line)) > _HEADER_CHARACTERS:
            break
    return top


def _split(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _candidates(top: list[str], aliases: Mapping[str, str]) -> Iterator[_Header]:
    # Spaces come last, so that a title such as "Points by x y z" does not pass for the header.
    for delimiter, (number, line) in itertools.product(_DELIMITERS, enumerate(top, 1)):
        with suppress(csv.Error):
            text = line.lstrip("#")
            if delimiter == " ":
                text = re.sub(r"(?<=\S)\s+(?=[(\[])", "", text)  # or the unit in "x (m)" would be a column
            cells = [cell.strip() for cell in next(_split([text], delimiter), [])]
            titles = [match.groups("") if (match := _TITLE.fullmatch(cell.lower())) else (cell, "") for cell in cells]
            names = [re.sub(r"[\s_]+", "_", name.strip()) for name, _ in titles]
            names = [aliases.get(name, name) for name in names]
            yield _Header(number, delimiter, cells, names, [unit.strip() for _, unit in titles])


def _find_header(top: list[str], required: Sequence[str], aliases: Mapping[str, str]) -> _Header:
    def missing(header: _Header) -> list[str]:
        return [name for name in required if name not in header.names]

    best = min(_candidates(top, aliases), key=lambda header: len(missing(header)), default=None)
    if best is None or len(missing(best)) == len(required):
        raise ValueError(f"no header was found; add a first line that names the columns {', '.join(required)}")
    if missing(best):
        found = ", ".join(best.cells)
        raise ValueError(f"line {best.line}: no column is called {' or '.join(missing(best))}; it has {found!r:.200}")
    return best


def _rows(lines: Iterable[str], header: _Header, places: list[int]) -> Iterator[tuple[Any, ...]]:
    """The line number and wanted cells of each row that holds data."""
    reader = _split(lines, header.delimiter)
    width = len(header.cells)
    # Between spaces an empty cell leaves no trace, so in a short row the cells may have moved.
    needed = width if header.delimiter == " " else max(places) + 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if not any(cells) or cells == header.cells or cells[0].lower() in _TOTALS or _is_comment(cells, header):
                continue
            line = header.line + reader.line_num
            if len(cells) < needed or any(cells[width:]):
                raise ValueError(f"line {line} {_misfit(cells, header)}")
            yield line, *(cells[place] for place in places)
    except csv.Error as error:
        raise ValueError(f"line {header.line + reader.line_num}: {error}; is a quotation mark unmatched?") from error


def _is_comment(cells: list[str], header: _Header) -> bool:
    """A row that starts with #N/A, or with a name such as #1, is data."""
    text = header.delimiter.join(cells)
    return text.startswith("#") and (text.startswith("# ") or not any(cells[1:]))


def _misfit(cells: list[str], header: _Header) -> str:
    problem = f"has {counted(len(cells), 'cell')}, but the header on line {header.line} has {len(header.cells)}"
    if len(cells) == 1:
        return f"{problem}; {cells[0][:40]!r} is cut short, or is not separated as the header is"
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
