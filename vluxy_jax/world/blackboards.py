"""Blackboards. The senses' keys are columns over all agents, and become Python values only when they are read."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .fields import Field, Numbers, Objects, object_array
from .row_store import RowStore, Where

_OWN = "own keys"


def _unchecked(name: str, value: Any) -> Any:
    return value


_ANYTHING = Objects(None, _unchecked)


class Blackboards(Mapping[Hashable, "Blackboard"]):
    """Each agent's blackboard, by its id."""

    def __init__(self, agents: RowStore) -> None:
        self._rows = agents
        self._fields: dict[str, Field] = {}
        self._own_keys: set[str] = set()  # all that were ever written, which tells an absent key from a slip
        agents.add_column(_OWN, None, object)

    def __getitem__(self, id: Hashable) -> Blackboard:
        self._rows.row(id)
        return Blackboard(self, id)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._rows.row_of))

    def __len__(self) -> int:
        return len(self._rows.row_of)

    def __repr__(self) -> str:
        return f"<blackboards: {len(self)}>"

    def column(self, key: Any) -> np.ma.MaskedArray:
        """One key for every agent, in the order of creation, masked where it is absent."""
        where = self._rows.find(None)[0]
        if key not in self._fields:
            values = [own.get(key) if own else None for own in self._rows[_OWN][where]]
            if key not in self._own_keys and all(value is None for value in values):
                keys = ", ".join(self._fields) or "none yet"
                raise KeyError(f"no sense writes {key!r}, and no blackboard has had it; the senses' keys are {keys}")
            return _as_column(values)
        return _mask_rows(self._rows["value", key][where].copy(), self._rows["has", key][where])

    def _claim(self, keys: Iterable[str]) -> None:
        """Makes columns for a sense's keys, and moves into them what game code has already written there."""
        fields = {key: self._field(key) for key in keys if key not in self._fields}
        written = [
            (row, own, key, field.read(key, own[key], None))
            for row, own in enumerate(self._rows[_OWN] if fields else ())
            if own
            for key, field in fields.items()
            if key in own
        ]
        for key, field in fields.items():
            self._fields[key] = field
            self._rows.add_column(("has", key), False, bool)
            self._rows.add_column(("value", key), None if field.dtype is object else 0, field.dtype, field.shape)
        for row, own, key, value in written:
            self._set(key, slice(row, row + 1), value)
            del own[key]

    def _field(self, key: str) -> Field:
        if key.endswith(("Sound", "Kind", "Source")):
            return _ANYTHING
        return Numbers(shape=self._rows["position"].shape[1:] if key.endswith(("Position", "Apparent")) else ())

    def _set(self, key: str, where: Where, values: Any) -> None:
        column = self._rows["value", key]
        if column.ndim == 2 and np.ndim(values) == 2:
            # NumPy scatters whole records much faster than rows of numbers.
            record = np.dtype((np.void, column.strides[0]))
            column, values = column.view(record)[:, 0], values.view(record)[:, 0]
        column[where] = values
        self._rows["has", key][where] = True

    def _clear(self, key: str, where: Where) -> None:
        self._rows["has", key][where] = False
        if self._fields[key].dtype is object:
            self._rows["value", key][where] = None  # lets go of the user's objects

    def _stale(self, key: str, now: float, memory: float | NDArray[np.float64]) -> NDArray[np.bool_]:
        """Where the time under `key` is more than `memory` ago."""
        return self._rows["has", key] & (now - self._rows["value", key] > memory)


def _mask_rows(values: NDArray[Any], has: NDArray[np.bool_]) -> np.ma.MaskedArray:
    return np.ma.MaskedArray(values, np.broadcast_to(~has, values.T.shape).T.copy())


def _as_column(values: list[Any]) -> np.ma.MaskedArray:
    """Numbers of one shape make an array of numbers, and anything else one of objects. None is masked."""
    has = np.array([value is not None for value in values], bool)
    with suppress(ValueError, TypeError):
        present = np.array([value for value in values if value is not None])
        if present.dtype.kind in "biufc":
            column = np.zeros((len(values), *present.shape[1:]), present.dtype)
            column[has] = present
            return _mask_rows(column, has)
    return _mask_rows(object_array(values), has)


class Blackboard(MutableMapping[Any, Any]):
    """A live view of one agent's keys: the senses' and the game's own. As in Luau, writing None removes a key."""

    def __init__(self, boards: Blackboards, id: Hashable) -> None:
        self._boards, self._rows, self._id = boards, boards._rows, id

    def __getitem__(self, key: Any) -> Any:
        row, field = self._rows.row(self._id), self._boards._fields.get(key)
        if field is None:
            return (self._rows[_OWN][row] or {})[key]
        if not self._rows["has", key][row]:
            raise KeyError(key)
        return field.show(self._rows["value", key][row])

    def __setitem__(self, key: Any, value: Any) -> None:
        row, field = self._rows.row(self._id), self._boards._fields.get(key)
        if field is not None and value is None:
            self._boards._clear(key, slice(row, row + 1))
        elif field is not None:
            self._boards._set(key, slice(row, row + 1), field.read(key, value, None))
        else:
            own = self._rows[_OWN][row] = self._rows[_OWN][row] or {}
            own[key] = value
            if isinstance(key, str):  # any other key may be an object that is not to be kept alive
                self._boards._own_keys.add(key)
            if value is None:
                del own[key]

    def __delitem__(self, key: Any) -> None:
        if key not in self:
            raise KeyError(key)
        self[key] = None

    def __iter__(self) -> Iterator[Any]:
        row = self._rows.row(self._id)
        ours = [key for key in self._boards._fields if self._rows["has", key][row]]
        return iter([*ours, *(self._rows[_OWN][row] or ())])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return repr(dict(self))
