"""How loud a source is at a distance in the open air, and what a detour leaves of that."""

import math
from numbers import Real
from typing import TypeGuard

MODES = {"Inverse": 0, "Linear": 1, "LinearSquare": 2, "InverseTapered": 3}


def is_number(value: object) -> TypeGuard[float]:
    """Whether `value` is a real number. Booleans and NaN are not."""
    return isinstance(value, Real) and not isinstance(value, bool) and not math.isnan(value)


def attenuate(distance: float, volume: float, min_distance: float, max_distance: float, mode: int | str = 0) -> float:
    """Roblox's roll-off. `mode` is a name or a number from `MODES`; any other is Inverse."""
    near, far = max(min_distance, 0.0), max_distance
    if volume <= 0:
        return 0.0
    if distance <= near:
        return volume

    divisor = min(distance, max(near, far))  # Inverse stops falling at `far`, and stays audible.
    inverse = near / divisor if divisor > 0 else 1.0
    if far <= near:
        linear = 0.0
    elif far == math.inf:
        linear = 1.0
    else:
        linear = max(0.0, (far - distance) / (far - near))

    factors = {1: linear, 2: linear * linear, 3: min(inverse, linear * linear)}
    return volume * factors.get(MODES.get(mode, 0) if isinstance(mode, str) else mode, inverse)


def reach(loudness: float, range: float) -> float:
    """How far a noise carries. Zero times infinity is zero."""
    return range * loudness if range and loudness else 0.0


def strength(loudness: float, distance: float, range: float) -> float:
    """A noise's loudness, fading in a straight line to nothing at the end of its reach."""
    end = reach(loudness, range)
    return loudness * max(0.0, 1 - distance / end) if end else loudness


def bend(detour: float, wavelength: float, damping: float = 1.0) -> float:
    """The share of loudness that is left after going `detour` farther than the straight line."""
    return damping**detour / math.sqrt(1 + 40 * detour / wavelength)
