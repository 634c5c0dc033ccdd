"""A world's objects of one kind, by id."""

from __future__ import annotations

import functools
from collections import Counter, namedtuple
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .._checks import Values
from ..senses.keywords import also_called
from .fields import REQUIRED, Field
from .row_store import RowStore, Where


@functools.cache
def _record_type(name: str, *fields: str) -> Any:
    """Pickle could not find it by its name, so it is kept out of the tables, and its records say how to remake them."""

    def reduce(record: tuple[Any, ...]) -> tuple[Any, ...]:
        return _record, (name, fields, [_swap(MappingProxyType, dict, value) for value in record])

    return type(name, (namedtuple(name, fields),), {"__slots__": (), "__reduce__": reduce})


def _record(name: str, fields: tuple[str, ...], values: list[Any]) -> Any:
    return _record_type(name, *fields)(*(_swap(dict, MappingProxyType, one) for one in values))


def _swap(old: type, new: type, value: Any) -> Any:
    return new(value) if type(value) is old else value


class JointCheck(NamedTuple):
    """A check of several fields together, as they would be after a change."""

    names: tuple[str, ...]
    refuse: Callable[[Mapping[str, NDArray[Any]]], None]


class Table(Mapping[Hashable, Any]):
    """Maps ids to read-only records, in the order of creation. An id is any hashable value but None.

    In the `_many` methods a field has a row per id, or one value for all. A call that is refused changes nothing.
    """

    def __init__(
        self, record: str, noun: str, fields: dict[str, Field], capacity: int, check: JointCheck | None = None
    ) -> None:
        self._fields = fields
        self._check = check
        self._record = record
        self._rows = RowStore(noun, capacity)
        self._derived: dict[Hashable, tuple[str, Callable[[Any], Any]]] = {}
        self._frozen = False
        for name, field in fields.items():
            self._rows.add_column(name, None if field.dtype is object else 0, field.dtype, field.shape)

    def __getitem__(self, id: Hashable) -> Any:
        row = self._rows.row(id)
        record = _record_type(self._record, "id", *self._fields)
        return record(id, *(field.show(self._rows[name][row]) for name, field in self._fields.items()))

    def __getstate__(self) -> dict[str, Any]:
        """Derived columns are made again when they are next wanted. A copy made in a callback is in no tick."""
        return vars(self) | {"_derived": {}, "_frozen": False}

    def __contains__(self, id: object) -> bool:
        return id in self._rows.row_of

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._rows.row_of))  # a copy, so that a loop may remove objects

    def __len__(self) -> int:
        return len(self._rows.row_of)

    def __repr__(self) -> str:
        return f"<{self._rows.noun}s: {len(self)}>"

    def add(self, id: Hashable, position: Values | None, **fields: Any) -> None:
        """Creates an object. Fields that are not named take their defaults."""
        self._add([id], self._read(self._complete(position, fields), None))

    @also_called("position", "positions")
    def add_many(self, ids: Iterable[Hashable], position: Values | None, **fields: Any) -> None:
        ids = self._rows.ids(ids)
        self._add(ids, self._read(self._complete(position, fields), len(ids)))

    def put(self, id: Hashable, position: Values | None, **fields: Any) -> None:
        """Creates an object, or replaces the whole of one, which keeps its place in the order."""
        if id in self:
            self.update(id, **self._complete(position, fields))
        else:
            self.add(id, position, **fields)

    def move(self, id: Hashable, position: Values | None) -> None:
        self.update(id, position=position)

    @also_called("position", "positions")
    def move_many(self, ids: Iterable[Hashable] | None, position: Values | None) -> None:
        """With None for `ids`, moves every object, in the order of creation."""
        self.update_many(ids, position=position)

    def update(self, id: Hashable, **fields: Any) -> None:
        """Changes the named fields of an object."""
        row = self._rows.row(id)
        self._change(slice(row, row + 1), self._read(fields, None))

    def update_many(self, ids: Iterable[Hashable] | None, **fields: Any) -> None:
        where, count = self._rows.find(ids)
        self._change(where, self._read(fields, count))

    def remove(self, id: Hashable) -> None:
        self.remove_many([id])

    def remove_many(self, ids: Iterable[Hashable] | None) -> None:
        self._refuse_if_frozen()
        self._rows.remove(self._rows.find(ids)[0])

    def row(self, id: Hashable) -> int:
        """An object's row in `World.arrays()`. It holds until an object of this kind is next added."""
        return self._rows.row(id)

    def id_at(self, row: int) -> Any:
        """The id in a row of `World.arrays()`, or None for an empty row and for -1."""
        return None if row < 0 else self._rows["id"][int(row)]

    def _complete(self, position: Any, fields: dict[str, Any]) -> dict[str, Any]:
        values = {name: field.default for name, field in self._fields.items()} | {"position": position} | fields
        for name, value in values.items():
            if value is REQUIRED:
                raise TypeError(f"a {self._rows.noun} needs a {name}")
        return values

    def _read(self, fields: dict[str, Any], count: int | None) -> dict[str, NDArray[Any]]:
        noun = self._rows.noun
        for name in fields.keys() - self._fields.keys():
            raise TypeError(f"{noun}: unknown field {name!r}; the fields are {', '.join(self._fields)}")
        return {name: self._fields[name].read(f"{noun}: {name}", value, count) for name, value in fields.items()}

    def _add(self, ids: list[Any], values: dict[str, NDArray[Any]]) -> None:
        self._refuse_if_frozen()
        try:
            counts = Counter(ids)
        except TypeError as error:
            raise TypeError(f"{self._rows.noun}: an id must be hashable, as a string or an int is ({error})") from None
        for id, times in counts.items():
            if id is None or id != id:
                raise ValueError(f"{self._rows.noun}: an id cannot be {id}")
            if times > 1 or id in self:
                raise ValueError(f"{self._rows.noun}: the id {id!r:.80} is already taken")
        if self._check:
            self._check.refuse(values)
        self._write(self._rows.append(ids), values)

    def _change(self, where: Where, values: dict[str, NDArray[Any]]) -> None:
        if self._check and not values.keys().isdisjoint(self._check.names):
            self._check.refuse({name: self._rows[name][where] for name in self._check.names} | values)
        self._write(where, values)

    def _write(self, where: Where, values: dict[str, NDArray[Any]]) -> None:
        for name, value in values.items():
            self._rows.write(name, where, value)
        for column, (source, rule) in self._derived.items():
            if source in values:
                self._rows.write(column, where, [rule(value) for value in self._rows[source][where]])

    def _derive(self, name: Hashable, source: str, dtype: Any, rule: Callable[[Any], Any]) -> Hashable:
        """Starts a column that follows a column of Python values, so that packing need not look at them all."""
        if name not in self._derived:
            self._derived[name] = source, rule
            self._rows.add_column(name, 0, dtype)
            where = self._rows.find(None)[0]
            self._rows.write(name, where, [rule(value) for value in self._rows[source][where]])
        return name

    def _refuse_if_frozen(self) -> None:
        if self._frozen:
            raise RuntimeError(f"{self._rows.noun}s cannot be added or removed from inside a Filter or an Accept")
