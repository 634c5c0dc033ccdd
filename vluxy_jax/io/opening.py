"""Opens users' files, and turns what goes wrong into a FileError."""

import gzip
import sqlite3
import stat
import zlib
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from .._checks import check_limit
from .errors import AnyPath, FileError
from .kinds import HEAD_BYTES, Kind, head_of, kind_of

SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
LINE_CHARACTERS = 1 << 20
UNPACKED_BYTES = 1 << 30
UNDECODED = "\ufffd"  # what `open_text` gives for a byte that is not UTF-8


@contextmanager
def reading(
    path: AnyPath, most_bytes: int | None = None, *, wanted: str = "text", kinds: Container[Kind] = ()
) -> Iterator[Path]:
    """Checks that `path` is a file with something in it. An OSError or ValueError inside becomes its FileError.

    A file of a known kind that is not among `kinds` is refused, as not being what is `wanted`.
    """
    try:
        status = Path(path).stat()
        if stat.S_ISDIR(status.st_mode):
            raise ValueError("this is a folder, not a file")
        if not stat.S_ISREG(status.st_mode):
            raise ValueError("not a regular file")  # a pipe or a device may never end
        if not status.st_size:
            raise ValueError("the file is empty")
        head = head_of(Path(path))
        if head.startswith(b"version https://git-lfs"):
            raise ValueError("this is a Git LFS pointer, not the file itself; run `git lfs pull`")
        if (kind := kind_of(head)) is not None and kind not in kinds:
            raise ValueError(kind.instead_of(wanted))
        if most_bytes is not None:
            check_limit(status.st_size, most_bytes, "bytes in a file")
        yield Path(path)
    except FileError:
        raise
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from error
    except ValueError as error:
        raise FileError(path, str(error)) from error


def open_text(path: Path) -> TextIO:
    """Bytes that are not UTF-8 do no harm in a title or a comment, so they are an error only where they are used."""
    return path.open(encoding="utf-8-sig", errors="replace")


def open_gzip_text(path: Path) -> TextIO:
    """Unpacking is much quicker than parsing, so a first pass finds damage and excess at once."""
    try:
        with gzip.open(path) as file:
            if kind := kind_of(file.read(HEAD_BYTES)):
                raise ValueError(f"this is {kind.title}, compressed with gzip; unpack it first")
            while file.read(1 << 20):
                check_limit(file.tell(), UNPACKED_BYTES, "bytes in a compressed file; unpack it first")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"this gzip file is damaged or cut short: {error}") from error
    return gzip.open(path, "rt", encoding="utf-8-sig", errors="replace")


def lines_of(file: TextIO) -> Iterator[str]:
    """The lines of a text file, in bounded memory."""
    while line := file.readline(LINE_CHARACTERS + 1):
        check_text(line)
        check_limit(len(line), LINE_CHARACTERS, "characters in a line")
        yield line


def check_text(text: str) -> None:
    """No text holds a zero byte, and a parser in C would take one for the end."""
    if "\0" in text:
        raise ValueError("it has a zero byte, so it is binary data or damaged, and not UTF-8 text")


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
