"""Options as the Luau library spells them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..senses import Hearing, Sounds
from ..senses.options import RULES

LuauTable = Mapping[str, Any] | None  # options under their Luau names

_SHARED = {"Memory": "memory", "Occlusion": "occlusion", "OcclusionWalls": "occlusion_walls", "Prefix": "prefix"}
_SOUNDS = {"Threshold": "threshold", "Tag": "tag", "MultiplierAttribute": "multiplier_attribute", "Filter": "filter"}
_HEARING = {"Range": "range", "MinStrength": "min_strength", "Accept": "accept"}
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def spellings(sense: Sounds | Hearing) -> dict[str, str]:
    """The Python name of each option that the Luau library has for this sense."""
    if not isinstance(sense, Sounds | Hearing):
        raise TypeError(f"sense must be a vx.Sounds(...) or a vx.Hearing(...), not {sense!r:.60}")
    return (_SOUNDS if isinstance(sense, Sounds) else _HEARING) | _SHARED


def from_luau(table: Mapping[str, Any]) -> dict[str, Any]:
    """A Luau-style table as keyword arguments: `vx.Sounds(**vx.from_luau({"Threshold": 0.1}))`."""
    if not isinstance(table, Mapping):
        raise TypeError(f"options must be a table, such as {{'Threshold': 0.1}}, not {table!r:.60}")
    names = _SOUNDS | _HEARING | _SHARED
    for name in table.keys() - names:
        raise ValueError(f"unknown option {name!r}; the options are {', '.join(names)}")
    return {names[name]: value for name, value in table.items()}


def to_luau(
    sense: Sounds | Hearing,
    *,
    tag: str | None = None,
    multiplier_attribute: str | None = None,
    prefix: str | None = None,
) -> str:
    """A sense's options as a Luau table, to paste into a game. Options that VluxyAI lacks are left out.

    Leaving out a `wavelength` gives a warning, since the game will not hear round corners.
    """
    names = spellings(sense)
    texts = {"tag": tag, "multiplier_attribute": multiplier_attribute, "prefix": prefix}
    for name, text in texts.items():
        if text is not None and name not in names.values():
            raise ValueError(f"to_luau: unknown option {name!r} for {type(sense).__name__}")
    lines = []
    for title, name in names.items():
        if name in RULES:
            lines.append(f"\t{title} = {_number(title, getattr(sense, name))},\n")
        elif texts.get(name) is not None:
            lines.append(f"\t{title} = {_string(title, texts[name])},\n")
    warn_of_wavelength(sense)
    return "{\n" + "".join(lines) + "}"


def warn_of_wavelength(sense: Sounds | Hearing) -> None:
    if np.any(np.asarray(sense.wavelength)):
        warnings.warn(
            "VluxyAI has no wavelength or damping, so the Luau table leaves them out, "
            "and the game will hear only in straight lines",
            stacklevel=3,
        )


def _number(title: str, value: Any) -> str:
    """The shortest spelling that reads back as the same float32."""
    values = np.unique(np.asarray(value, np.float32))
    if len(values) != 1:
        raise ValueError(f"to_luau: {title} differs between agents, and a Luau table holds one value")
    if not values[0] >= 0:
        raise ValueError(f"to_luau: {title} must be zero or more, not {values[0]:g}")
    return "math.huge" if np.isinf(values[0]) else repr(abs(float(str(values[0])))).removesuffix(".0")


def _string(title: str, text: Any) -> str:
    if not isinstance(text, str):
        raise TypeError(f"to_luau: {title} must be a string, not {text!r:.60}")
    return '"' + "".join(_ESCAPES.get(c, c if c.isprintable() else f"\\u{{{ord(c):X}}}") for c in text) + '"'
