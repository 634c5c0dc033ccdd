"""Opens users' files, and turns what goes wrong into a FileError."""

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

from .errors import FileError, check_limit

AnyPath: TypeAlias = str | os.PathLike[str]

SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
LINE_CHARACTERS = 1 << 20
UNDECODED = "\ufffd"  # what `open_text` gives for a byte that is not UTF-8


@contextmanager
def reading(path: AnyPath, most_bytes: int | None = None) -> Iterator[Path]:
    """Checks that `path` is a file with something in it. An OSError or ValueError inside becomes its FileError."""
    try:
        _check(Path(path), most_bytes)
        yield Path(path)
    except FileError:
        raise
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from error
    except ValueError as error:
        raise FileError(path, str(error)) from error


def _check(path: Path, most_bytes: int | None) -> None:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ValueError("this is a folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("not a regular file")  # a pipe or a device may never end
    if not status.st_size:
        raise ValueError("the file is empty")
    if most_bytes is not None:
        check_limit(status.st_size, most_bytes, "bytes in a file")
    with path.open("rb") as file:
        if file.read(32).startswith(b"version https://git-lfs"):
            raise ValueError("this is a Git LFS pointer, not the file itself; run `git lfs pull`")


def open_text(path: Path) -> TextIO:
    """Bytes that are not UTF-8 do no harm in a title or a comment, so they are an error only where they are used."""
    return path.open(encoding="utf-8-sig", errors="replace")


def lines_of(file: TextIO) -> Iterator[str]:
    """The lines of a text file, in bounded memory."""
    while line := file.readline(LINE_CHARACTERS + 1):
        check_text(line)
        check_limit(len(line), LINE_CHARACTERS, "characters in a line")
        yield line


def check_text(text: str) -> None:
    """No text holds a zero byte, and a parser in C would take one for the end."""
    if "\0" in text:
        raise ValueError("it has a zero byte, so it is not UTF-8 text; save it as UTF-8 (a spreadsheet, as CSV UTF-8)")


@contextmanager
def jupedsim_database(path: Path, *tables: str) -> Iterator[sqlite3.Connection]:
    """A read-only connection to a JuPedSim file, which must hold `tables`."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            stored = {name for (name,) in database.execute("select name from sqlite_master where type = 'table'")}
            for table in tables:
                if table not in stored:
                    raise ValueError(f"not a JuPedSim file: it has no table {table!r}")
            yield database
    except sqlite3.Error as error:
        raise ValueError(f"not a readable JuPedSim file: {error}") from error
    except UnicodeDecodeError as error:  # of SQLite's own message, which quotes the damage
        raise ValueError("not a readable JuPedSim file: its list of tables is damaged") from error
