"""Sounds on a floor plan, where lengths are metres and levels are decibels.

Loudness is read as sound pressure in pascals, so the Inverse roll-off loses 6 dB each time the distance doubles.
"""

import math
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["SOUND_DEFAULTS", "from_db", "occlusion_from_db", "to_db", "volume_from_db"]

# Arguments of `Emitters.create`: 94 dB at 1 m, which falls to the default threshold, 68 dB, at 20 m.
SOUND_DEFAULTS = MappingProxyType({"volume": 1.0, "min_distance": 1.0})

_REFERENCE = 20e-6  # the pressure of 0 dB
_WIDEST = 300  # levels within this of 0 dB leave room in float32


def from_db(level: float) -> float:
    """The loudness of a level in dB, such as a threshold."""
    if not abs(level) <= _WIDEST:
        raise ValueError(f"a level must be from -{_WIDEST} to {_WIDEST} dB, not {level:g}")
    return _REFERENCE * 10 ** (level / 20)


def to_db(loudness: ArrayLike) -> NDArray[np.float64]:
    """The level in dB of each loudness. Silence is minus infinity."""
    with np.errstate(divide="ignore"):
        return 20 * np.log10(np.asarray(loudness, np.float64) / _REFERENCE)


def volume_from_db(level: float, min_distance: float = SOUND_DEFAULTS["min_distance"]) -> float:
    """The volume of an Inverse sound rated `level` dB at 1 m. Beyond `min_distance` it falls as that source would."""
    if not 0 < min_distance < math.inf:
        raise ValueError(f"a sound with a level in dB needs a min distance above zero, not {min_distance:g}")
    return from_db(level) / min_distance


def occlusion_from_db(loss: float) -> float:
    """The Occlusion at which each wall takes `loss` dB."""
    if not loss >= 0:
        raise ValueError(f"the loss per wall must be zero or more dB, not {loss:g}")
    return 10 ** (-loss / 20)


# The options of a sense that have a spelling in dB.
OPTIONS_IN_DB = {"threshold_db": ("threshold", from_db), "wall_loss_db": ("occlusion", occlusion_from_db)}
