"""What the two senses share once they are in a world: their options, their keys and their memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, Generic

import numpy as np
from numpy.typing import NDArray

from ..scene import Agents
from .blackboards import Blackboards
from .luau import LuauTable, to_luau
from .options import Options, Sense
from .packing import Packer

# A mask this small is passed even when it hides nothing, which spares compiling the search a second time.
_SMALL_MASK = 4096


def not_restored(*_: Any) -> bool:
    """Stands for a Filter or an Accept that a saved world had. A tick refuses to run with it."""
    return False


class Handle(ABC, Generic[Sense]):
    """A sense in a world. `World.add_sense` returns it."""

    _MEMORY: ClassVar[tuple[str, ...]]  # the first holds the time
    _TRANSIENT: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self, sense: Sense, packer: Packer, boards: Blackboards, table: LuauTable, options: dict[str, Any]
    ) -> None:
        self._packer, self._boards, self._agents = packer, boards, packer.tables.agents._rows
        self._options: Options[Sense] = Options(sense, self._agents)
        self._destroyed = False
        read, count = self._options.read, len(self._agents.row_of)
        numbers = {name: getattr(sense, name) for name in self._options.numbers}
        self._apply(read(None, numbers, count) | read(table, options, count))

    @property
    def sense(self) -> Sense:
        """The sense as it stands, for `World.arrays()`. Options that differ between agents have a value per row."""
        return self._options.packed()

    @property
    def options(self) -> Mapping[str, Any]:
        """The options that agents share, by their Python names."""
        return MappingProxyType(self._options.numbers | {"backend": self._options.sense.backend} | self._options.others)

    def configure(self, table: LuauTable = None, **options: Any) -> None:
        """Changes the named options for every agent: `configure(threshold=0.1)` or `configure({"Threshold": 0.1})`.

        A numeric option may have a row per agent, in the order of creation. A refused change changes nothing.
        """
        self._apply(self._options.read(table, options, len(self._agents.row_of)))

    def configure_agents(self, ids: Iterable[Hashable], table: LuauTable = None, **options: Any) -> None:
        """Changes numeric options for some agents alone. Each is a scalar or has a row per id."""
        where, count = self._agents.find(ids)
        self._options.set_for(where, self._options.read(table, options, count))

    def destroy(self, agent: Hashable = None) -> None:
        """Drops one agent's waiting noises until it ticks again, or stops the sense for good. Memories run out."""
        if agent is None:
            self._destroyed = True

    def to_luau(self) -> str:
        """The options that agents share, as a Luau table. Filter and Accept are code, and are left out."""
        texts = {name: value for name, value in self._options.others.items() if isinstance(value, str)}
        return to_luau(self._options.sense, **texts)

    def __repr__(self) -> str:
        return f"<handle of {self._options.sense!r}>"

    def _apply(self, changes: dict[str, Any]) -> None:
        prefix = changes.get("prefix", self._options.others["prefix"])
        self._boards._claim(prefix + key for key in (*self._TRANSIENT, *self._MEMORY))
        self._options.set_for_all(changes)

    def _refuse_if_unready(self) -> None:
        for name, value in self._options.others.items():
            if value is not_restored and not self._destroyed:
                raise RuntimeError(
                    f"this sense had {name}=... when it was saved, and code is not saved; "
                    f"call configure({name}=...) on its handle in world.senses, with the function or with None"
                )

    def _key(self, name: str) -> str:
        return self._options.others["prefix"] + name

    @abstractmethod
    def _tick(self, now: float, due: NDArray[np.bool_], agents: Agents) -> None:
        """Judges for the rows that are `due`, and writes their blackboards. The other `agents` are inactive."""

    def _open_mask(self, sources: int) -> NDArray[np.bool_] | None:
        shape = self._agents.capacity, sources
        return np.ones(shape, bool) if shape[0] * shape[1] <= _SMALL_MASK else None

    def _remember(self, now: float, hearers: NDArray[np.intp], *values: Any) -> None:
        for name, value in zip(self._MEMORY, (now, *values), strict=True):
            self._boards._set(self._key(name), hearers, value)

    def _forget(self, now: float, due: NDArray[np.bool_]) -> None:
        """Whoever has just heard something has a memory of age 0, which is never stale."""
        stale = np.flatnonzero(
            due & self._boards._stale(self._key(self._MEMORY[0]), now, self._options.value("memory"))
        )
        for name in self._MEMORY if len(stale) else ():
            self._boards._clear(self._key(name), stale)
