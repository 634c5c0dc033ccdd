"""What the two senses share once they are in a world: their options, their keys and their memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any, ClassVar, Generic

import jax
import numpy as np
from numpy.typing import NDArray

from ..scene import Agents
from ..senses import Heard
from .blackboards import Blackboards
from .luau import LuauTable, to_luau, warn_of_wavelength
from .options import Options, Sense
from .packing import Packer

# A mask this small is passed even when it hides nothing, which spares compiling the search a second time.
_SMALL_MASK = 4096


def not_restored(*_: Any) -> bool:
    """Stands for a Filter or an Accept that a saved world had. A tick refuses to run with it."""
    return False


@jax.jit
def perceive(sense: Any, *scene: Any, **filters: Any) -> Any:
    """With no wavelength nothing reads `apparent`, so it is not worked out."""
    heard = sense.perceive(*scene, **filters)
    return heard if sense._has_wavelength else replace(heard, apparent=None)


class Handle(ABC, Generic[Sense]):
    """A sense in a world. `World.add_sense` returns it."""

    _MEMORY: ClassVar[tuple[str, ...]]  # the first holds the time
    _APPARENT: ClassVar[str]  # remembered too, but it is the game's own key until a sense has a wavelength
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
        changes = self._options.read(table, options, count)
        self._options.refuse_shared(changes)
        self._claim_keys(changes)
        self._options.set_for(where, changes)

    def destroy(self, agent: Hashable = None) -> None:
        """Drops one agent's waiting noises until it ticks again, or stops the sense for good. Memories run out."""
        if agent is None:
            self._destroyed = True

    def to_luau(self) -> str:
        """The options that agents share, as a Luau table. Filter and Accept are code, and are left out."""
        texts = {name: value for name, value in self._options.others.items() if isinstance(value, str)}
        text = to_luau(self._options.sense.configure(wavelength=0), **texts)
        warn_of_wavelength(self.sense)
        return text

    def __repr__(self) -> str:
        return f"<handle of {self._options.sense!r}>"

    def _apply(self, changes: dict[str, Any]) -> None:
        self._claim_keys(changes)
        self._options.set_for_all(changes)

    def _claim_keys(self, changes: dict[str, Any]) -> None:
        """Those that the sense will write once it has these changes."""
        prefix, names = changes.get("prefix", self._options.others["prefix"]), [*self._TRANSIENT, *self._MEMORY]
        if np.any(changes.get("wavelength", self._options.value("wavelength"))):
            names.append(self._APPARENT)
        self._boards._claim(prefix + name for name in names)

    @property
    def _needs_corners(self) -> bool:
        return not self._destroyed and self.sense._has_wavelength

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

    def _remember(
        self, now: float, heard: Heard, hearers: NDArray[np.intp], position: NDArray[np.float64], *values: Any
    ) -> None:
        for name, value in zip(self._MEMORY, (now, position, *values), strict=True):
            self._boards._set(self._key(name), hearers, value)
        key = self._key(self._APPARENT)
        if heard.apparent is not None:
            # By the straight way it equals the position, to the last bit of a float64.
            apparent = np.asarray(heard.apparent).take(hearers, 0)
            self._boards._set(key, hearers, np.where(apparent == position.astype(np.float32), position, apparent))
            wavelength = np.broadcast_to(self._options.value("wavelength"), self._agents.capacity)
            self._boards._clear(key, hearers[wavelength[hearers] == 0])
        elif key in self._boards._fields:
            self._boards._clear(key, hearers)

    def _forget(self, now: float, due: NDArray[np.bool_]) -> None:
        """Whoever has just heard something has a memory of age 0, which is never stale."""
        stale = np.flatnonzero(
            due & self._boards._stale(self._key(self._MEMORY[0]), now, self._options.value("memory"))
        )
        for key in map(self._key, (*self._MEMORY, self._APPARENT) if len(stale) else ()):
            if key in self._boards._fields:
                self._boards._clear(key, stale)
