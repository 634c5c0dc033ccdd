"""Prints results to standard output and all else to standard error. Names from files stay text."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ...io.text import aligned, printable

INPUT_ERRORS = ValueError, OSError, ImportError, MemoryError  # which a command reports in one line


class UsageError(ValueError):
    """The flags make no sense. The exit status is 2."""


@contextmanager
def blaming_flags(prefix: str = "") -> Iterator[None]:
    """A ValueError inside becomes a UsageError."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"{prefix}{error}") from None


def say(line: str = "") -> None:
    """Prints one line of the result."""
    print(printable(line))


def report(line: str) -> None:
    """Prints one line that is not part of the result."""
    print(printable(line), file=sys.stderr)


def warn(line: str) -> None:
    report(f"warning: {line}")


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: int = 0) -> None:
    """Prints aligned columns."""
    for line in aligned((header, *rows)):
        print(" " * indent + line)


def say_json(value: object) -> None:
    print(as_json(value))


def as_json(value: object) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(_plain(value), indent=2)


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(each) for each in value]
    if isinstance(value, float | np.floating):
        return float(str(value)) if math.isfinite(value) else None  # by way of text, so float32's 0.05 stays 0.05
    return value.item() if isinstance(value, np.generic) else value


def show_point(point: Iterable[float]) -> str:
    """A point as it would be typed."""
    return ",".join(f"{round(float(coordinate), 3) + 0:.12g}" for coordinate in point)
