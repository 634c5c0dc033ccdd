"""The senses' options, kept as the flags that set them, so that a command can give the very same values."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from .. import metres
from ..senses import Hearing, Sounds
from .sources import short

Options: TypeAlias = Mapping[str, float]

OF_SOUNDS = ("threshold", "threshold_db")
OF_NOISES = ("range", "min_strength", "loudness")
OF_BOTH = ("occlusion", "wall_loss_db", "occlusion_walls", "margin", "memory", "wavelength", "damping")

_PLAIN = {name: plain for name, (plain, _) in metres.OPTIONS_IN_DB.items()}
_TWINS = _PLAIN | {plain: name for name, plain in _PLAIN.items()}


def with_values(options: Options, values: Options) -> Options:
    """An option in dB takes the place of its plain twin, and the reverse."""
    replaced = {_TWINS.get(name) for name in values}
    return {name: value for name, value in options.items() if name not in replaced} | dict(values)


def in_use(options: Options, is_hearing: bool) -> dict[str, float]:
    """Those that bear on this sense."""
    unused = {
        *(OF_SOUNDS if is_hearing else OF_NOISES),
        *(() if options.get("wavelength") else ("wavelength", "damping")),
    }
    return {name: value for name, value in options.items() if name not in unused}


def sense_of(options: Options, is_hearing: bool, backend: str) -> Sounds | Hearing:
    values = in_use(options, is_hearing)
    if not values.pop("loudness", 1) >= 0:
        raise ValueError(f"Loudness must be zero or more, not {options['loudness']:g}")
    for name, (plain, convert) in metres.OPTIONS_IN_DB.items():
        if name in values:
            values[plain] = convert(values.pop(name))
    return (Hearing if is_hearing else Sounds)(**values, backend=backend)


def value_of(name: str, options: Options, sense: Sounds | Hearing, is_flat: bool) -> float:
    """What a control shows, whether the option was set or not."""
    if name in options:
        return options[name]
    if name in _PLAIN:
        level = metres.to_db(getattr(sense, _PLAIN[name]))
        return round(float(np.clip(level if name == "threshold_db" else metres.to_db(1) - level, -300, 300)), 2)
    if name == "loudness":
        return 1
    return short(getattr(sense, "outline_margin" if name == "margin" and is_flat else name))
