"""Users' values as strict JSON, and back with the same types. What JSON lacks is an object whose one key is a type."""

from __future__ import annotations

import math
from collections.abc import Callable
from types import MappingProxyType
from typing import Any

import jax
import numpy as np

from . import plain_arrays as arrays
from .records import as_type

Hook = Callable[[Any], Any] | None

_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


class DecodeError(ValueError):
    """The data is sound, but a user's object in it could not be made again."""


class PlainWriter:
    """Numbers the objects that it gives to `encode`, so that one which is in many places comes back as one."""

    def __init__(self, encode: Hook, remedy: str = "pass encode=, to turn it into plain data") -> None:
        self._encode, self._remedy = encode, remedy
        self._written: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        kind = type(value)
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if value is None or kind in (bool, int, str):
            return value
        if kind is list:
            return [self(each) for each in value]
        if kind in _COLLECTIONS.values():
            return {kind.__name__: self(list(value))}
        if kind in (dict, MappingProxyType):
            return {"dict": [[self(key), self(each)] for key, each in value.items()]}
        if kind is bytes:
            return {"bytes": value.hex()}
        if isinstance(value, np.generic) and (kind is np.str_ or arrays.is_real(value.dtype)):
            return self(value.item())
        if isinstance(value, np.ma.MaskedArray) and arrays.can_flatten(value.dtype):
            return {"masked": self([np.asarray(value.data), np.ma.getmaskarray(value)])}
        if (kind is np.ndarray or isinstance(value, jax.Array)) and arrays.can_flatten(value.dtype):
            return {"array": self(arrays.flatten(np.asarray(value)))}
        return {"object": self._object(value)}

    def _object(self, value: Any) -> list[Any]:
        if self._encode is None:
            raise TypeError(f"save: cannot write {value!r:.60}, a {type(value).__name__}; {self._remedy}")
        if id(value) not in self._written:
            content = PlainWriter(None, "encode must return plain data")(self._encode(value))
            self._written[id(value)] = [len(self._written), content]
        return self._written[id(value)]


class PlainReader:
    """Undoes a `PlainWriter`, and calls `decode` once for each object."""

    def __init__(self, decode: Hook) -> None:
        self._decode = decode
        self._made: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self(each) for each in value]
        if not isinstance(value, dict):
            return value
        match [(kind, self(content)) for kind, content in value.items()]:
            case [("float", "inf" | "-inf" | "nan" as spelling)]:
                return float(spelling)
            case [(kind, list(items))] if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](items if kind == "tuple" else map(_key, items))
            case [("dict", list(pairs))]:
                return {_key(key): each for key, each in as_type(list[tuple[Any, Any]], pairs, "a dict's items")}
            case [("bytes", str(digits))]:
                return bytes.fromhex(digits)
            case [("array", [str(dtype), list(shape), list(flat)])]:
                return arrays.unflatten(dtype, shape, flat)
            case [("masked", [np.ndarray() as data, np.ndarray() as mask])]:
                if mask.shape == data.shape and mask.dtype == bool:
                    return np.ma.MaskedArray(data, mask)
            case [("object", [int(number), content])]:
                return self._object(number, content)
        raise ValueError(f"unknown type of value {value!r:.60}")

    def _object(self, number: int, content: Any) -> Any:
        if self._decode is None:
            raise DecodeError("it was saved with encode=, so restore it with decode=")
        if number not in self._made:
            try:
                self._made[number] = self._decode(content)
            except Exception as error:
                raise DecodeError(f"decode({content!r:.60}) raised {error!r:.200}") from error
        return self._made[number]


def _key(value: Any) -> Any:
    try:
        hash(value)
    except TypeError:
        raise ValueError(f"{value!r:.60} cannot be a key of a dict or a member of a set") from None
    return value
