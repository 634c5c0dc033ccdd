"""The options of a sense in a world: the kernels' numbers, which may differ by agent, and those that stay here."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar

import jax
import numpy as np
from numpy.typing import NDArray

from .._checks import amount
from ..kernels.backends import check_backend
from ..levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ..senses import Hearing, Sounds
from ..senses.options import check_option
from .fields import plain_str
from .luau import LuauTable, spellings
from .packing import device_copy
from .row_store import RowStore, Where
from .signal import Signal

Sense = TypeVar("Sense", Sounds, Hearing)

_DEFAULTS: dict[type, dict[str, Any]] = {
    Sounds: {"tag": TAG, "multiplier_attribute": MULTIPLIER_ATTRIBUTE, "filter": None, "prefix": ""},
    Hearing: {"accept": None, "noise_buffer": 64, "prefix": ""},
}


def sense_called(name: object) -> type[Sounds | Hearing]:
    """The class that a saved world or a trace names."""
    for kind in _DEFAULTS:
        if kind.__name__ == name:
            return kind
    raise ValueError(f"type must be Sounds or Hearing, not {name!r:.60}")


def _is_count(value: Any) -> bool:
    number = amount(value)
    return number is not None and (number == math.inf or number.is_integer())


_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "tag": ("Tag must be a non-empty string", lambda value: isinstance(value, str) and value != ""),
    "multiplier_attribute": ("MultiplierAttribute must be a string", lambda value: isinstance(value, str)),
    "prefix": ("Prefix must be a string", lambda value: isinstance(value, str)),
    "filter": ("Filter must be a function or None", lambda value: value is None or callable(value)),
    "accept": ("Accept must be a function or None", lambda value: value is None or callable(value)),
    "noise_buffer": ("noise_buffer must be a whole number, zero or more", _is_count),
    "signal": ("signal must be a vx.Signal()", lambda value: value is None or isinstance(value, Signal)),
}


def _as_decimal(value: Any) -> NDArray[np.float64]:
    """A float32 as the decimal that it was made from, so that a Memory of 0.7 does not end at 0.699999988."""
    array = np.asarray(value)
    return (array.astype(str) if array.dtype == np.float32 else array).astype(np.float64)


@cache
def _default_numbers(kind: type[Sounds | Hearing]) -> dict[str, float]:
    sense = kind()
    return {name: float(_as_decimal(getattr(sense, name))) for name in kind._numeric_options()}


class Options(Generic[Sense]):
    """An option that differs between agents is a column of the agents' table, in which NaN means the shared value."""

    def __init__(self, sense: Sense, agents: RowStore) -> None:
        self._spellings = spellings(sense)
        self._agents = agents
        self._packed: tuple[Any, Sense] | None = None
        self.sense: Sense = sense  # The handle sets every option next, which leaves only shared values here.
        self.numbers = dict(_default_numbers(type(sense)))  # type: ignore[arg-type]
        self.others = dict(_DEFAULTS[type(self.sense)])

    def read(self, table: LuauTable, keywords: dict[str, Any], count: int) -> dict[str, Any]:
        """Checks a change to `count` agents, in either spelling, and returns it in Python's."""
        kind = type(self.sense).__name__
        if not isinstance(table, Mapping | None):
            raise TypeError(f"{kind}: options must be a table, such as {{'Memory': 8}}, not {table!r:.60}")
        for given in (table or {}).keys() - self._spellings.keys():
            raise ValueError(f"{kind}: unknown option {given!r}; a table's options are {', '.join(self._spellings)}")
        names = [*self.numbers, "backend", *self.others, "signal"]
        changes: dict[str, Any] = {}
        for given, value in [*(table or {}).items(), *keywords.items()]:
            name = self._spellings.get(given, given)
            if name not in names:
                valid = f"{', '.join(names)}; in Luau's spelling, {', '.join(self._spellings)}"
                raise ValueError(f"{kind}: unknown option {given!r}; the options are {valid}")
            if name in changes:
                raise ValueError(f"{kind}: the option {name} is given twice")
            if name in _RULES and not _RULES[name][1](value):
                raise ValueError(f"{kind}: {_RULES[name][0]}, not {value!r:.60}")
            changes[name] = plain_str(value) if isinstance(value, str) else value
        for name in [name for name in changes if name not in _RULES]:
            if name == "backend":
                check_backend(changes[name])
            else:
                check_option(kind, name, changes[name])
        if "margin" in changes:
            changes.setdefault("outline_margin", changes["margin"])
        for name in changes.keys() & self.numbers.keys():
            changes[name] = _as_decimal(changes[name])
            if changes[name].shape not in ((), (count,)):
                raise ValueError(f"{kind}: {name} must be a scalar or have a row for each of the {count} agents")
        return changes

    def set_for_all(self, changes: dict[str, Any]) -> None:
        for name, value in changes.items():
            if name in self.others:
                self.others[name] = value
            elif name in self.numbers and value.ndim:
                self.set_for(self._agents.find(None)[0], {name: value})
            elif name in self.numbers:
                self.numbers[name] = float(value)
                self._agents.drop_column((self, name))
        changed = {name: value for name, value in self.numbers.items() if name in changes}
        self.sense = self.sense.configure(**changed, backend=changes.get("backend", self.sense.backend))
        self._packed = None

    def refuse_shared(self, changes: dict[str, Any]) -> None:
        for name in changes.keys() - self.numbers.keys():
            raise ValueError(f"{type(self.sense).__name__}: {name} cannot differ between agents")

    def set_for(self, where: Where, changes: dict[str, Any]) -> None:
        for name, value in changes.items():
            if (self, name) not in self._agents:
                self._agents.add_column((self, name), np.nan, np.float64)
            self._agents.write((self, name), where, value)

    def own(self) -> dict[str, NDArray[np.float64]]:
        """The columns of the options that differ between agents."""
        return {name: self._agents[self, name] for name in self.numbers if (self, name) in self._agents}

    def value(self, name: str) -> Any:
        """An option in float64: a scalar, or a value for each row."""
        if (self, name) not in self._agents:
            return self.numbers[name]
        column = self._agents[self, name]
        return np.where(np.isnan(column), self.numbers[name], column)

    def packed(self) -> Sense:
        """The sense for the packed agents."""
        stamps = self._agents.stamps
        stamp = [(name, stamps[self, name], stamps["alive"]) for name in self.own()]
        if self._packed is None or self._packed[0] != stamp:
            with jax.ensure_compile_time_eval():
                self._packed = stamp, self.sense._unchecked(vars(self.sense) | jax.device_put(self._columns()))
        return self._packed[1]

    def _columns(self) -> dict[str, Any]:
        """The sense's leaves that differ between agents."""
        columns: dict[str, Any] = {name: device_copy(self.value(name)) for name in self.own()}
        if (wavelength := columns.pop("wavelength", None)) is not None:
            columns["_wavelength"] = wavelength if wavelength.any() else None
        if "outline_margin" in columns and np.any(self.value("wavelength")):
            # Round corners, a source is given the margin only if that is a scalar.
            margins = np.unique(columns["outline_margin"][self._agents["alive"]])
            if len(margins) == 1:
                columns["outline_margin"] = margins[0]
        return columns
