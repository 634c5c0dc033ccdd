"""Turns what users pass into numbers and arrays of a fixed shape and type, or says what is wrong with it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

Values: TypeAlias = ArrayLike | Sequence[Any]


def is_traced(value: Any) -> bool:
    """Whether any part of `value` is unknown until compiled code runs."""
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def is_readable(value: Any) -> bool:
    """Whether `value` can be checked now: no part of it is traced, or held by another process."""
    return not is_traced(value) and getattr(value, "is_fully_addressable", True)


def regular(name: str, value: Values) -> Array | np.ndarray:
    """`value` as an array of its own type. It stays on the host if it is there."""
    if isinstance(value, Array):
        return value
    try:
        return jnp.asarray(value) if is_traced(value) else np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a regular array of numbers: {error}") from None


def numbers(name: str, value: Values, dtype: DTypeLike) -> Array:
    """`value` as a strongly typed array."""
    array = regular(name, value)
    if array.dtype.kind not in "biuf" and not jnp.issubdtype(array.dtype, jnp.floating):
        raise TypeError(f"{name} must hold numbers, not {value!r:.60}")
    if jnp.issubdtype(dtype, jnp.integer) and array.size:
        if jnp.issubdtype(array.dtype, jnp.floating):
            raise TypeError(f"{name} must hold integers, not {array.dtype}")
        if isinstance(array, np.ndarray) or (array.itemsize > 4 and is_readable(array)):
            low, high = np.min(np.asarray(array)), np.max(np.asarray(array))
            # A bit mask may be written signed (-1, ~4) or unsigned.
            if low < -(2**31) or high > np.iinfo(dtype).max:
                raise ValueError(f"{name} must fit in 32 bits, but runs from {low} to {high}")
    if dtype is bool and isinstance(array, np.ndarray) and array.dtype != bool:
        for odd in array[(array != 0) & (array != 1)][:1]:
            raise ValueError(f"{name} must be a mask of true and false, not {odd}")
    with np.errstate(over="ignore"):
        return jnp.asarray(array.astype(dtype), dtype)


def points(name: str, value: Values) -> Array:
    """Positions `[N, 3]`, or `[N, 2]` on the ground plane."""
    array = numbers(name, value, jnp.float32)
    if array.shape == (0,):
        return array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        remedy = "; use jax.vmap for a batch of worlds" if array.ndim > 2 else ""
        raise ValueError(f"{name} must have shape [N, 3] or [N, 2], not {list(array.shape)}{remedy}")
    return array


def column(name: str, value: Values, shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """`value` with a row per object. A scalar, or one row, serves them all."""
    shape = (shape,) if isinstance(shape, int) else shape
    array = numbers(name, value, dtype)
    if array.size == 0 == shape[0]:
        return array.reshape(shape)
    if array.shape not in ((), shape[1:], (1, *shape[1:]), shape):
        single = f"have shape {list(shape[1:])}" if shape[1:] else "be a scalar"
        raise ValueError(f"{name} must {single} or have shape {list(shape)}, not {list(array.shape)}")
    return jnp.broadcast_to(array, shape)


def refuse_negative(name: str, value: Values, *, or_nan: bool = False) -> None:
    """Checks values that are known now. The kernels clamp the others."""
    if is_readable(value):
        known = np.asarray(value)
        for bad in known[~(known >= 0) if or_nan else known < 0][:1]:
            raise ValueError(f"{name} must be zero or more, not {bad:g}")


def whole_number(
    name: str, value: Any, must_be: str = "a whole number, zero or more", least: int = 0, most: float = math.inf
) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not least <= value <= most:
        raise ValueError(f"{name} must be {must_be}, not {value!r:.60}")
    return int(value)


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"past the limit of {limit:,} {what}")


def amount(value: Any) -> float | None:
    """`value` if it is a number of zero or more. Booleans and NaN are not."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if not isinstance(value, Real) or isinstance(value, bool) or not value >= 0:  # type: ignore[operator]
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf


def listed(items: Any, most: int = 12, show: Callable[[Any], str] = str) -> str:
    """The first few of a sequence or an array, as in `a, b, c and 9 more`."""
    return ", ".join(map(show, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")
