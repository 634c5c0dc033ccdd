"""Sound in a world where lengths are metres and levels are decibels.

Loudness is read as sound pressure in pascals, so the Inverse roll-off loses 6 dB each time the distance doubles.
The conversions take numbers or arrays, and work under `jit` and `grad`, where what cannot be checked is clamped.
"""

import math
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import jax.numpy as jnp
import numpy as np

from ._checks import Values, is_traced, numbers, regular
from ._geometry import clamp
from .senses import Hearing, Sounds
from .senses.options import OUTLINE_MARGIN

__all__ = ["SOUND_DEFAULTS", "from_db", "hearing", "occlusion_from_db", "sounds", "to_db", "volume_from_db"]

# Arguments of `Emitters.create`: 94 dB at 1 m, which falls to the default threshold, 68 dB, at 20 m.
SOUND_DEFAULTS = MappingProxyType({"volume": 1.0, "min_distance": 1.0})

_MARGIN = 0.01  # enough that a source on a wall's face is not behind it
_REFERENCE = 20e-6  # the pressure of 0 dB
_WIDEST = 300  # levels within this of 0 dB leave room in float32
_NEAREST = 1e-6


def sounds(**options: Any) -> Sounds:
    """`vx.Sounds` with a margin of 1 cm. It also takes `threshold_db` and `wall_loss_db`."""
    return Sounds(**_in_metres(options))


def hearing(**options: Any) -> Hearing:
    """`vx.Hearing` with a margin of 1 cm. It also takes `wall_loss_db`."""
    if "threshold_db" in options:
        raise ValueError("Hearing has no threshold; pass range or min_strength")
    return Hearing(**_in_metres(options))


def _in_metres(options: dict[str, Any]) -> dict[str, Any]:
    for name, (plain, convert) in OPTIONS_IN_DB.items():
        if name in options:
            if plain in options:
                raise ValueError(f"{plain} and {name} set the same thing; pass one")
            options[plain] = convert(options.pop(name))
    return options if "margin" in options else {"margin": _MARGIN, "outline_margin": OUTLINE_MARGIN} | options


def from_db(level: Values) -> Any:
    """The loudness of a level in dB, such as a threshold."""
    rule = f"a level must be from -{_WIDEST} to {_WIDEST} dB"
    return _REFERENCE * 10 ** (_checked(level, rule, lambda known: abs(known) <= _WIDEST, -_WIDEST, _WIDEST) / 20)


def to_db(loudness: Values) -> Any:
    """The level in dB of each loudness. Silence is minus infinity, and has a gradient of zero."""
    if is_traced(loudness):
        loudness = numbers("loudness", loudness, jnp.float32)
        level = 20 * (jnp.log10(jnp.where(loudness == 0, 1, loudness)) - math.log10(_REFERENCE))
        return jnp.where(loudness == 0, -jnp.inf, level)
    with np.errstate(divide="ignore"):
        return 20 * np.log10(np.asarray(loudness, np.float64) / _REFERENCE)


def volume_from_db(level: Values, min_distance: Values = SOUND_DEFAULTS["min_distance"]) -> Any:
    """The volume of an Inverse sound rated `level` dB at 1 m. Beyond `min_distance` it falls as that source would."""
    rule = "a sound with a level in dB needs a min distance above zero"
    near = _checked(min_distance, rule, lambda known: (known > 0) & (known < math.inf), _NEAREST, math.inf)
    loudness = from_db(level)
    if is_traced((loudness, near)):
        loudness, near = jnp.broadcast_arrays(loudness, near)
    return loudness / near


def occlusion_from_db(loss: Values) -> Any:
    """The Occlusion at which each wall takes `loss` dB."""
    rule = "the loss per wall must be zero or more dB"
    return 10 ** (-_checked(loss, rule, lambda known: known >= 0, 0, math.inf) / 20)


def _checked(value: Values, rule: str, holds: Callable[[Any], Any], low: float, high: float) -> Any:
    """A float or a float64 array that keeps the rule, or a traced array that is clamped."""
    if is_traced(value):
        return clamp(numbers(rule, value, jnp.float32), low, high)
    array = regular(rule, value)
    if array.dtype.kind in "OSU":
        raise TypeError(f"{rule}, not {value!r:.60}")
    known = np.asarray(array, np.float64)
    for bad in known[~holds(known)][:1]:
        raise ValueError(f"{rule}, not {bad:g}")
    return known if known.ndim else float(known)


# The options of a sense that have a spelling in dB.
OPTIONS_IN_DB: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "threshold_db": ("threshold", from_db),
    "wall_loss_db": ("occlusion", occlusion_from_db),
}
