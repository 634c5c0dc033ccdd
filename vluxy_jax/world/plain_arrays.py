"""Arrays as a dtype's name, a shape and a flat list of Python values, and back."""

from __future__ import annotations

import re
from typing import Any

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from .fields import object_array

# Text is saved with no width, so that a file cannot ask for more room than it fills.
_NAMES = {"U": "str", "T": "str", "S": "bytes", "O": "object"}
_NUMBER = re.compile(r"bool|u?int(2|4|8|16|32|64)|b?float16|float(32|64)|float[468]_\w+|complex(64|128)")
_TIME = re.compile(r"(datetime|timedelta)64(\[\w+\])?")


def is_real(dtype: Any) -> bool:
    """Whether Python has a bool, an int or a float for each value. It has none for JAX's keys or a long double."""
    return isinstance(dtype, np.dtype) and bool(_NUMBER.fullmatch(dtype.name)) and dtype.kind != "c"


def can_flatten(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and (dtype.kind in (*_NAMES, "M", "m") or bool(_NUMBER.fullmatch(dtype.name)))


def flatten(array: NDArray[Any]) -> list[Any]:
    flat = array.ravel()
    if array.dtype.kind == "c":
        flat = np.column_stack([flat.real, flat.imag])
    elif array.dtype.kind in "Mm":
        flat = flat.astype(np.int64)
    return [_NAMES.get(array.dtype.kind, array.dtype.name), list(array.shape), flat.tolist()]


def unflatten(name: str, shape: list[Any], flat: list[Any]) -> NDArray[Any]:
    if not (name in _NAMES.values() or _NUMBER.fullmatch(name) or _TIME.fullmatch(name)):
        raise ValueError(f"unknown type of value: an array of {name!r:.60}")
    try:
        if name == "object":
            return object_array(flat).reshape(shape)
        if name.startswith("complex"):
            flat = [complex(real, imaginary) for real, imaginary in flat]
        return np.array(flat, jnp.dtype(name)).reshape(shape)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{flat!r:.60} is not an array of {name} with shape {shape!r:.60}") from None
