"""Columns with a row per id, in the order of creation, in arrays whose length seldom changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .fields import as_list, object_array

Where = slice | NDArray[np.intp]


class RowStore:
    """New rows go last, and a removed row stays empty until the arrays are full. So no two rows ever swap.

    `stamps[name]` rises whenever a column changes, which tells what must be sent to the device again.
    """

    def __init__(self, noun: str, capacity: int) -> None:
        self.noun = noun
        self.capacity = capacity
        self.row_of: dict[Hashable, int] = {}
        self.stamps: Counter[Hashable] = Counter()
        self._used = 0
        self._columns: dict[Hashable, NDArray[Any]] = {}
        self._blanks: dict[Hashable, Any] = {}
        self._found: tuple[list[Any], Where] | None = None
        self.add_column("id", None, object)
        self.add_column("alive", False, bool)

    def __contains__(self, name: Hashable) -> bool:
        return name in self._columns

    def __getitem__(self, name: Hashable) -> NDArray[Any]:
        return self._columns[name]

    def add_column(self, name: Hashable, blank: Any, dtype: Any, shape: tuple[int, ...] = ()) -> None:
        """Empty rows, and so new ones, hold `blank`."""
        self._columns[name] = np.full((self.capacity, *shape), blank, dtype)
        self._blanks[name] = blank
        self.stamps[name] += 1

    def drop_column(self, name: Hashable) -> None:
        self._columns.pop(name, None)
        self.stamps[name] += 1

    def write(self, name: Hashable, where: Where, values: Any) -> None:
        self._columns[name][where] = values
        self.stamps[name] += 1

    def row(self, id: Hashable) -> int:
        try:
            return self.row_of[id]
        except KeyError:
            raise KeyError(f"there is no {self.noun} {id!r:.80}") from None

    def ids(self, ids: Iterable[Hashable]) -> list[Any]:
        """A collection of ids as a list."""
        if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
            raise TypeError(f"{self.noun} ids must be a list or an array, not {ids!r:.60}")
        return as_list(ids)

    def find(self, ids: Iterable[Hashable] | None) -> tuple[Where, int]:
        """The rows of some ids, or of all, and how many those are."""
        if ids is None:
            whole = len(self.row_of) == self._used
            return slice(0, self._used) if whole else np.flatnonzero(self["alive"]), len(self.row_of)
        ids = self.ids(ids)
        # A game moves the same crowd on every tick, and comparing ids is much quicker than looking them up.
        if self._found is None or self._found[0] != ids:
            rows = np.fromiter(map(self.row, ids), np.intp, len(ids))
            if len(ids) < 2:
                return rows, len(ids)
            self._found = ids, slice(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows
        return self._found[1], len(ids)

    def append(self, ids: list[Any]) -> slice:
        """Makes blank rows for ids that are new."""
        if self._used + len(ids) > self.capacity:
            self._make_room(len(self.row_of) + len(ids))
        where = slice(self._used, self._used + len(ids))
        self.row_of.update(zip(ids, range(where.start, where.stop), strict=True))
        self._used = where.stop
        self.write("id", where, object_array(ids))
        self.write("alive", where, True)
        return where

    def remove(self, where: Where) -> None:
        for id in self["id"][where]:
            self.row_of.pop(id, None)
        for name in self._columns:
            self.write(name, where, self._blanks[name])
        self._found = None

    def _make_room(self, count: int) -> None:
        """Closes the gaps, and doubles unless that frees enough rows to last a while."""
        kept = np.flatnonzero(self["alive"])
        crowded = len(kept) > self.capacity * 3 // 4
        self.capacity = grown_capacity(self.capacity * 2 if crowded else self.capacity, count)
        for name, old in self._columns.items():
            self.add_column(name, self._blanks[name], old.dtype, old.shape[1:])
            self._columns[name][: len(kept)] = old[kept]
        self.row_of = dict(zip(self.row_of, range(len(kept)), strict=True))
        self._used, self._found = len(kept), None


def grown_capacity(capacity: int, count: int) -> int:
    """`capacity`, doubled until it holds `count`."""
    while capacity < count:
        capacity *= 2
    return capacity
