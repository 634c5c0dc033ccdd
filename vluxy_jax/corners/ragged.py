"""Lists of different lengths, as flat NumPy arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

Table = TypeVar("Table", bound=tuple)


def ranges(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number of each range, after the place of the range that it is from."""
    counts = np.maximum(stop - first, 0)
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (first - (np.cumsum(counts) - counts))[which]


def members(starts: np.ndarray, lists: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ranges` for some of the lists that begin at `starts`."""
    return ranges(starts[lists], starts[lists + 1])


def starts_of(lists: np.ndarray, count: int) -> np.ndarray:
    """Where each of `count` lists begins, and the last one ends, once items are sorted by the list that they are in."""
    return np.concatenate([[0], np.cumsum(np.bincount(lists, minlength=count))])


def batches(sizes: np.ndarray, most: int) -> Iterator[slice]:
    """Runs of items whose sizes add up to about `most`."""
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // most)) + 1
    return itertools.starmap(slice, itertools.pairwise([0, *ends, len(sizes)]))


def rows_of(table: Table, which: np.ndarray | slice) -> Table:
    return type(table)(*(column[which] for column in table))


def joined(tables: list[Table]) -> Table:
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of points on the ground, which the bake holds as complex numbers."""
    return a.real * b.imag - a.imag * b.real
