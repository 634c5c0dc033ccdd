"""Finds a table's delimiter and columns among its first lines."""

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TextIO, TypeAlias

from .opening import lines_of
from .text.numerals import readings

Wanted: TypeAlias = str | tuple[str, ...]  # a name, or several of which the first that is there counts

HEADER_LINES = 100  # the header is among the first of these
_HEADER_CHARACTERS = 1 << 18  # and starts within these, so that the search is short in a file that has none
_TITLE = re.compile(r"([^(\[/]*)(?:[(\[/]([^)\]]*)[)\]]?)?")  # x, x (m), x [m] or x/m
_COMMENT = re.compile(r"\s*#+ ")
_ANY_COMMENT = re.compile(r"#(?!N/A\b|(?:DIV/0|REF|VALUE|NUM|NULL)!|NAME\?)")  # a spreadsheet's error is a cell


class Header(NamedTuple):
    """In a table that has none, `line` is that of the first row, and `names` are the user's."""

    line: int
    delimiter: str
    cells: list[str]
    names: list[str]
    units: list[str]
    is_written: bool = True
    comment: str = ""  # what starts one, in a format that does not use #
    decimal_mark: str = ""  # where the format fixes it


class NoHeaderError(ValueError):
    """No line names any of the columns."""


def _choices(wanted: Wanted) -> tuple[str, ...]:
    return (wanted,) if isinstance(wanted, str) else wanted


def top_of(file: TextIO, most: int = HEADER_LINES) -> list[str]:
    top, length = [], 0
    for line in itertools.islice(lines_of(file), most):
        top.append(line)
        if (length := length + len(line)) > _HEADER_CHARACTERS:
            break
    return top


def blanked(lines: Iterable[str], comment: str) -> Iterable[str]:
    return ("" if line.startswith(comment) else line for line in lines) if comment else lines


def uncommented(line: str, anywhere: bool) -> str:
    """A comment is a line that starts with `# ` or, as in Jülich's files, the rest of any line from a `#`."""
    if anywhere:
        return _ANY_COMMENT.split(line, maxsplit=1)[0]
    return "" if _COMMENT.match(line) else line


def split(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(split([line], delimiter), [])]
    return []


def _candidates(top: list[str], rename: Callable[[str], str]) -> Iterator[Header]:
    # Spaces come last, so that a title such as "Points by x y z" does not pass for the header.
    for delimiter, (number, line) in itertools.product(",;\t| ", enumerate(top, 1)):
        text = line.lstrip("#")
        if delimiter == " ":
            text = re.sub(r"(?<=\S)\s+(?=[(\[])", "", text)  # or the unit in "x (m)" would be a column
        cells = _cells(text, delimiter)
        titles = [match.groups("") if (match := _TITLE.fullmatch(cell.lower())) else (cell, "") for cell in cells]
        names = [rename(re.sub(r"[\s_]+", "_", name.strip())) for name, _ in titles]
        yield Header(number, delimiter, cells, names, [unit.strip() for _, unit in titles])


def find_header(top: list[str], required: Sequence[Wanted], rename: Callable[[str], str] = str) -> Header:
    """The first line that names every required column."""

    def missing(header: Header) -> list[Wanted]:
        return [wanted for wanted in required if set(_choices(wanted)).isdisjoint(header.names)]

    best = min(_candidates(top, rename), key=lambda header: len(missing(header)), default=None)
    if best is None or len(missing(best)) == len(required):
        names = ", ".join(_choices(wanted)[0] for wanted in required)
        raise NoHeaderError(f"no header was found; add a first line that names the columns {names}")
    if missing(best):
        names, found = " or ".join(itertools.chain(*map(_choices, missing(best)))), ", ".join(best.cells)
        raise ValueError(f"line {best.line}: no column is called {names}; it has {found!r:.200}")
    return best


def find_first_row(top: list[str], names: Sequence[str], numeric: Sequence[str]) -> Header:
    """For a table whose leading columns the user has named: the first line where most of `numeric` are numbers."""
    # Commas come last, since they may be decimal marks.
    for (number, line), delimiter in itertools.product(enumerate(top, 1), ";| \t,"):
        cells = _cells(uncommented(line, anywhere=delimiter == " "), delimiter)
        if len(cells) < len(names):
            continue
        texts = [cells[names.index(name)] for name in numeric]
        numbers = sum(bool(readings(text)) and not text.endswith(",") for text in texts)
        if numbers and 2 * (numbers + sum(text.lower() in ("", "nan") for text in texts)) > len(texts):
            return Header(number, delimiter, cells, list(names), [""] * len(names), is_written=False)
    raise ValueError(f"no line near the top has {len(names)} cells with numbers for {', '.join(numeric)}")
