"""Users' values as JSON, and back with the same types."""

from __future__ import annotations

from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import jax
import numpy as np

Hook = Callable[[Any], Any] | None

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def to_plain(value: Any, encode: Hook) -> Any:
    """Whatever JSON lacks is an object with one key, which names its type."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [to_plain(each, encode) for each in value]
    if kind in _COLLECTIONS.values():
        return {kind.__name__: to_plain(list(value), encode)}
    if kind in (dict, MappingProxyType):
        return {"dict": [[to_plain(key, encode), to_plain(each, encode)] for key, each in value.items()]}
    if kind is bytes:
        return {"bytes": value.hex()}
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if (kind is np.ndarray or isinstance(value, jax.Array)) and value.dtype.kind in "biuf":
        return {"array": [value.dtype.name, list(value.shape), np.ravel(value).tolist()]}
    if encode is None:
        raise TypeError(
            f"save: cannot write {value!r:.60}, a {kind.__name__}; pass encode=, to turn it into plain data"
        )
    return {"object": to_plain(encode(value), None)}


def from_plain(value: Any, decode: Hook) -> Any:
    if isinstance(value, list):
        return [from_plain(each, decode) for each in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    content = from_plain(content, decode)
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](content)
    if kind == "dict":
        return dict(content)
    if kind == "bytes":
        return bytes.fromhex(content)
    if kind == "array" and np.dtype(content[0]).kind in "biuf":
        return np.array(content[2], content[0]).reshape(content[1])
    if kind != "object":
        raise ValueError(f"unknown type of value {kind!r:.60}")
    if decode is None:
        raise DecodeNeededError("it was saved with encode=, so restore it with decode=")
    return decode(content)


class DecodeNeededError(ValueError):
    """The data is sound, but holds users' objects."""
