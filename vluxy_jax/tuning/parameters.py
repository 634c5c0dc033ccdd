"""What can be fitted, within what bounds, and on what scale."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column
from .._geometry import clamp
from ..senses.options import RULES

STRIDE = 10.0  # studs in one unit of a free position, so that one learning rate suits all
_SMALLEST = 1e-12

Params = dict[str, Array]
Bounds = dict[str, tuple[Array, Array]]


class Tuned(NamedTuple):
    """The three things that have parameters."""

    sense: Any
    sources: Any
    walls: Any


class Holder(StrEnum):
    """The fields of `Tuned`."""

    SENSE = auto()
    SOURCES = auto()
    WALLS = auto()


class Parameter(NamedTuple):
    holder: Holder
    low: float
    high: float
    shift: float = 0  # it is optimised as log(value + shift), so that a shift lets it reach 0
    is_linear: bool = False  # it is optimised in units of STRIDE instead, and may be negative
    is_switch: bool = False  # a source that has 0 is switched off, and stays off
    is_decay: bool = False  # it is optimised as -log(shift - log(value)), which spreads out the values near 1
    for_zero: float = 0  # where it starts if it is 0


PARAMETERS = {
    "threshold": Parameter(Holder.SENSE, 1e-6, 1e3),
    "range": Parameter(Holder.SENSE, 1e-2, 1e6),
    "min_strength": Parameter(Holder.SENSE, 0, 1e3, shift=0.1),
    "occlusion": Parameter(Holder.SENSE, 0.01, 1),
    "memory": Parameter(Holder.SENSE, 1e-3, 1e6),
    "wavelength": Parameter(Holder.SENSE, 1e-3, 1e3, for_zero=1),  # a middling pitch in metres, studs or feet
    "damping": Parameter(Holder.SENSE, 0.01, 1, shift=0.01, is_decay=True),
    "volume": Parameter(Holder.SOURCES, 1e-4, 10, is_switch=True),
    "multiplier": Parameter(Holder.SOURCES, 1e-4, 1e4, is_switch=True),
    "min_distance": Parameter(Holder.SOURCES, 0, 1e6, shift=0.1),
    "max_distance": Parameter(Holder.SOURCES, 0, 1e6, shift=0.1),
    "loudness": Parameter(Holder.SOURCES, 1e-4, 1e4, is_switch=True),
    "position": Parameter(Holder.SOURCES, -np.inf, np.inf, is_linear=True),
    "weight": Parameter(Holder.WALLS, 0, 100, shift=0.1),
}


def title(name: str) -> str:
    return RULES[name].title if name in RULES else name


def value_of(name: str, tuned: Tuned) -> Array:
    return getattr(getattr(tuned, PARAMETERS[name].holder), name)


def start_of(name: str, tuned: Tuned) -> Array:
    value, for_zero = value_of(name, tuned), PARAMETERS[name].for_zero
    return jnp.where(value == 0, for_zero, value) if for_zero else value


def free_bounds(tuned: Tuned, free: Iterable[str], bounds: Mapping[str, tuple[Values, Values]]) -> Bounds:
    """The lowest and highest value of each free parameter, in its own shape."""
    known = [name for name, rule in PARAMETERS.items() if hasattr(getattr(tuned, rule.holder), name)]
    names = [free] if isinstance(free, str) else list(free)
    for name in names:
        if name not in known:
            needs = ", which needs exactly one table of walls" if name == "weight" else ""
            raise ValueError(f"free: cannot fit {name!r} here{needs}; choose from {', '.join(known)}")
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
    least, most = -np.inf if rule.is_linear else 0, RULES[name].highest if name in RULES else np.inf
    if not np.all((least <= np.asarray(low)) & (np.asarray(low) <= high) & (np.asarray(high) <= most)):
        raise ValueError(f"bounds: {name} needs {least:g} <= low <= high <= {most:g}, not {given!r:.60}")
    return low, high


def to_free(name: str, value: Array) -> Array:
    if PARAMETERS[name].is_linear:
        return jnp.where(jnp.isnan(value), 0, value / STRIDE)
    if PARAMETERS[name].is_decay:
        return -jnp.log(PARAMETERS[name].shift - jnp.log(clamp(value, _SMALLEST, 1)))
    return jnp.log(clamp(value + PARAMETERS[name].shift, _SMALLEST, 1 / _SMALLEST))


def from_free(name: str, free: Array) -> Array:
    rule = PARAMETERS[name]
    if rule.is_decay:
        return jnp.exp(rule.shift - jnp.exp(-free))
    return free * STRIDE if rule.is_linear else jnp.exp(free) - rule.shift


def _value_for(name: str, free: Array, start: Array, low: Array, high: Array) -> Array:
    rule, value = PARAMETERS[name], from_free(name, free)
    # Rounding must neither carry a value past its bound nor take away its gradient there.
    value = jax.lax.stop_gradient(jnp.clip(value, low, high)) + (value - jax.lax.stop_gradient(value))
    if rule.holder is Holder.SENSE:
        return value
    return jnp.where(start > 0 if rule.is_switch else jnp.isfinite(start), value, start)


def tuned_to(params: Params, start: Tuned, bounds: Bounds) -> Tuned:
    """`start`, with the values that `params` stand for."""
    values = {name: _value_for(name, params[name], value_of(name, start), *bounds[name]) for name in bounds}
    return with_values(start, values)


def with_values(start: Tuned, values: Mapping[str, Values]) -> Tuned:
    changes = {
        holder: {name: values[name] for name in values if PARAMETERS[name].holder is holder} for holder in Holder
    }
    walls = start.walls.update(**changes[Holder.WALLS]) if changes[Holder.WALLS] else start.walls
    return Tuned(start.sense.configure(**changes[Holder.SENSE]), start.sources.update(**changes[Holder.SOURCES]), walls)
