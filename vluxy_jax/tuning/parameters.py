"""What can be fitted, within what bounds, and on what scale."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..scene import Outline, Walls
from ..scene.rows import Values, clamp, column
from ..senses.options import RULES
from ..senses.sense import Sense

STRIDE = 10.0  # studs in one unit of a free position, so that one learning rate suits all
_SMALLEST = 1e-12


class Tuned(NamedTuple):
    """The three things that have parameters."""

    sense: Any
    sources: Any
    walls: Any


class Parameter(NamedTuple):
    holder: str  # a field of `Tuned`
    low: float
    high: float
    shift: float = 0  # it is optimised as log(value + shift), so that a shift lets it reach 0


PARAMETERS = {
    "threshold": Parameter("sense", 1e-6, 1e3),
    "range": Parameter("sense", 1e-2, 1e6),
    "min_strength": Parameter("sense", 0, 1e3, shift=0.1),
    "occlusion": Parameter("sense", 0.01, 1),
    "memory": Parameter("sense", 1e-3, 1e6),
    "volume": Parameter("sources", 1e-4, 10),
    "multiplier": Parameter("sources", 1e-4, 1e4),
    "min_distance": Parameter("sources", 0, 1e6, shift=0.1),
    "max_distance": Parameter("sources", 0, 1e6, shift=0.1),
    "loudness": Parameter("sources", 1e-4, 1e4),
    "position": Parameter("sources", -np.inf, np.inf),
    "weight": Parameter("walls", 0, 100, shift=0.1),
}


def title(name: str) -> str:
    return RULES[name].title if name in RULES else name


def value_of(name: str, tuned: Tuned) -> Array:
    return getattr(getattr(tuned, PARAMETERS[name].holder), name)


def free_bounds(
    tuned: Tuned, free: Iterable[str], bounds: Mapping[str, tuple[Values, Values]]
) -> dict[str, tuple[Array, Array]]:
    """The lowest and highest value of each free parameter, in its own shape."""
    known = [name for name, rule in PARAMETERS.items() if hasattr(getattr(tuned, rule.holder), name)]
    names = [free] if isinstance(free, str) else list(free)
    for name in names:
        if name not in known:
            raise ValueError(f"free: cannot fit {name!r} here; choose from {', '.join(known)}")
    if not names:
        raise ValueError(f"free: nothing is free; choose from {', '.join(known)}")
    for name in bounds.keys() - names:
        raise ValueError(f"bounds: {name!r} is not free; the free parameters are {', '.join(names)}")
    return {name: _bounds(name, value_of(name, tuned), bounds.get(name)) for name in names}


def _bounds(name: str, start: Array, given: tuple[Values, Values] | None) -> tuple[Array, Array]:
    rule = PARAMETERS[name]
    if given is not None and not (isinstance(given, tuple | list) and len(given) == 2):
        raise TypeError(f"bounds: {name} must be a pair: (low, high)")
    low, high = (
        column(f"bounds: {name}", end, start.shape or 1, jnp.float32).reshape(start.shape)
        for end in given or (rule.low, rule.high)
    )
    least, most = -np.inf if name == "position" else 0, RULES[name].highest if name in RULES else np.inf
    if not np.all((least <= np.asarray(low)) & (np.asarray(low) <= high) & (np.asarray(high) <= most)):
        raise ValueError(f"bounds: {name} needs {least:g} <= low <= high <= {most:g}, not {given!r:.60}")
    return low, high


def to_free(name: str, value: Array) -> Array:
    if name == "position":
        return jnp.where(jnp.isnan(value), 0, value / STRIDE)
    return jnp.log(clamp(value + PARAMETERS[name].shift, _SMALLEST, 1 / _SMALLEST))


def from_free(name: str, free: Array, start: Array, low: Array, high: Array) -> Array:
    value = free * STRIDE if name == "position" else jnp.exp(free) - PARAMETERS[name].shift
    # Rounding must neither carry a value past its bound nor take away its gradient there.
    value = jax.lax.stop_gradient(jnp.clip(value, low, high)) + (value - jax.lax.stop_gradient(value))
    if name in ("volume", "multiplier", "loudness"):
        return jnp.where(start > 0, value, start)  # what is switched off stays off
    return value if PARAMETERS[name].holder == "sense" else jnp.where(jnp.isfinite(start), value, start)


def with_values(sense: Sense, sources: Any, walls: Walls | Outline | None, values: dict[str, Array]) -> Tuned:
    def of(holder: str) -> dict[str, Array]:
        return {name: value for name, value in values.items() if PARAMETERS[name].holder == holder}

    if walls is not None and of("walls"):
        walls = walls.update(**of("walls"))
    return Tuned(sense.configure(**of("sense")), sources.update(**of("sources")), walls)
