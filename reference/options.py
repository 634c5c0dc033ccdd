"""The options of both senses, their defaults, and the values that are refused."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from .laws import is_number

# Is given the id of a sound or of a noise's source, then the agent's id. Its result goes by Python's truth.
Predicate = Callable[[Hashable, Hashable], object]

# Options that the Luau library does not have.
ADDITIONS = {"margin", "outline_margin", "hear_own", "noise_buffer", "wavelength", "damping", "source_margin"}

_ZERO_OR_MORE = ("zero or more", lambda value: is_number(value) and value >= 0)
_COUNT = ("a whole number, zero or more", lambda v: is_number(v) and v >= 0 and (v == math.inf or v % 1 == 0))
_SHARE = ("between 0 and 1", lambda value: is_number(value) and 0 <= value <= 1)
_STRING = ("a string", lambda value: isinstance(value, str))
_FUNCTION = ("a function or None", lambda value: value is None or callable(value))
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "accept": _FUNCTION,
    "damping": _SHARE,
    "filter": _FUNCTION,
    "hear_own": ("true or false", lambda value: isinstance(value, bool)),
    "margin": _ZERO_OR_MORE,
    "memory": _ZERO_OR_MORE,
    "min_strength": _ZERO_OR_MORE,
    "multiplier_attribute": _STRING,
    "noise_buffer": _COUNT,
    "occlusion": _SHARE,
    "occlusion_walls": _COUNT,
    "outline_margin": _ZERO_OR_MORE,
    "prefix": _STRING,
    "range": _ZERO_OR_MORE,
    "source_margin": ("zero or more, or None", lambda value: value is None or (is_number(value) and value >= 0)),
    "tag": ("a non-empty string", lambda value: isinstance(value, str) and value != ""),
    "threshold": _ZERO_OR_MORE,
    "wavelength": _ZERO_OR_MORE,
}


def _luau_name(name: str) -> str:
    return name.title().replace("_", "")


def _refuse_unknown(given: Mapping[str, Any], valid: list[str]) -> None:
    for name in given:
        if name not in valid:
            raise ValueError(f'unknown option "{name}"; expected one of {", ".join(sorted(valid))}')


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the two senses share. Options never change in place, so a refused change leaves them as they were."""

    memory: float = 5.0
    occlusion: float = 1.0
    occlusion_walls: float = 3
    margin: float
    outline_margin: float = 0.001
    prefix: str = ""
    wavelength: float = 0.0  # At 0, sound goes only straight.
    damping: float = 1.0
    source_margin: float | None = None  # If given, it replaces `outline_margin` on the source's leg of a way round.

    def __post_init__(self) -> None:
        for field in fields(self):
            wanted, holds = _RULES[field.name]
            if not holds(getattr(self, field.name)):
                raise ValueError(f"{_luau_name(field.name)} must be {wanted}")

    def configure(self, **changes: Any) -> Self:
        """A copy with the named options changed. `margin` alone sets `outline_margin` too."""
        _refuse_unknown(changes, [field.name for field in fields(self)])
        if "margin" in changes:
            changes.setdefault("outline_margin", changes["margin"])
        return replace(self, **changes)

    def configure_luau(self, table: Mapping[str, Any]) -> Self:
        """The same, from a table of the Luau library's options, such as `{"Threshold": 0.1}`."""
        if not isinstance(table, Mapping):
            raise ValueError("options must be a table")
        names = {_luau_name(field.name): field.name for field in fields(self) if field.name not in ADDITIONS}
        _refuse_unknown(table, list(names))
        return self.configure(**{names[name]: value for name, value in table.items()})


@dataclass(frozen=True, kw_only=True)
class SoundsOptions(Options):
    threshold: float = 0.05
    margin: float = 1.0
    tag: str = "VLUXYAI_SOUND"
    multiplier_attribute: str = "VLUXYAI_SOUND/Multiplier"
    filter: Predicate | None = None


@dataclass(frozen=True, kw_only=True)
class HearingOptions(Options):
    range: float = 30.0
    min_strength: float = 0.0
    margin: float = 2.0
    hear_own: bool = True
    noise_buffer: float = 64
    accept: Predicate | None = None
