"""The kinds of value that objects hold. Each checks what a user gives, on the host, and shows it again.

`read` takes the value of one object when `count` is None, and otherwise a row per object or one value for all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..levels.tagging import TAG
from ..scene import Hulls
from ..scene.wall_shapes import solid_of

REQUIRED: Any = ...  # which a copy or a pickle gives back as itself


def object_array(values: Iterable[Any]) -> NDArray[Any]:
    """An array with an element for each value, even if the values are sequences."""
    return np.fromiter(values, object)


def as_list(values: Any) -> list[Any]:
    """NumPy's and JAX's numbers become Python's."""
    return values.tolist() if hasattr(values, "tolist") else list(values)


def plain_str(value: str) -> str:
    """The characters of a string of any class. For a member of a `(str, Enum)`, `str` would give its name."""
    return str.__str__(value)


@dataclass(frozen=True)
class Numbers:
    """Numbers or flags, `shape` of them for each object."""

    default: Any = REQUIRED
    shape: tuple[int, ...] = ()
    dtype: Any = np.float64
    check: Callable[[str, Any], None] | None = None
    prepare: Callable[[Any], Any] | None = None
    for_none: ArrayLike | None = None

    def read(self, name: str, value: Any, count: int | None) -> NDArray[Any]:
        value = self.for_none if value is None else value
        try:
            array = np.asarray(value if self.prepare is None else self.prepare(value))
        except ValueError:
            raise ValueError(f"{name} must be a regular array of numbers, not {value!r:.60}") from None
        if count == 0 == array.size:
            return np.zeros((0, *self.shape), self.dtype)
        whole = np.issubdtype(self.dtype, np.integer)
        if array.dtype.kind not in ("biu" if whole else "biuf"):
            raise TypeError(f"{name} must hold {'32-bit integers' if whole else 'numbers'}, not {value!r:.60}")
        if array.shape != self.shape and (count is None or array.shape != (count, *self.shape)):
            single = f"have shape {list(self.shape)}" if self.shape else "be a scalar"
            many = "" if count is None else f" or have shape {[count, *self.shape]}"
            flat = self.shape == (3,) and array.shape[-1:] == (2,)
            remedy = "; for two dimensions, use World(dimensions=2)" if flat else ""
            raise ValueError(f"{name} must {single}{many}, not shape {list(array.shape)}{remedy}")
        # A bit mask may be written signed (-1, ~4) or unsigned.
        if whole and (array.min() < -(2**31) or array.max() > np.iinfo(self.dtype).max):
            raise ValueError(f"{name} must fit in 32 bits, but runs from {array.min()} to {array.max()}")
        if self.check is not None:
            self.check(name, array)
        return array.astype(self.dtype, copy=False)

    def show(self, stored: Any) -> Any:
        if len(self.shape) == 2:
            return tuple(map(tuple, stored.tolist()))
        return tuple(stored.tolist()) if self.shape else stored.item()


class OptionalPosition(Numbers):
    """A position that may be None, as that of a sound which plays from nowhere."""

    def read(self, name: str, value: Any, count: int | None) -> NDArray[Any]:
        nowhere = np.full(self.shape, np.nan)
        if count is not None and isinstance(value, list | tuple):
            value = [nowhere if each is None else each for each in value]
        return super().read(name, nowhere if value is None else value, count)

    def show(self, stored: Any) -> Any:
        return None if np.isnan(stored).all() else super().show(stored)


def _is_column(value: Any) -> bool:
    """A range or a generator can be hashed, but is never meant as one id."""
    return isinstance(value, list | range | Iterator | KeysView | ValuesView) or getattr(value, "ndim", 0) > 0


@dataclass(frozen=True)
class Objects:
    """A Python value for each object. `is_many` tells a row per object from one value for all."""

    default: Any
    convert: Callable[[str, Any], Any]
    is_many: Callable[[Any], bool] = _is_column
    shape: tuple[int, ...] = ()
    dtype: Any = object

    def read(self, name: str, value: Any, count: int | None) -> NDArray[Any]:
        if count is None or not self.is_many(value):
            return object_array([self.convert(name, value)]).reshape(())
        values = as_list(value)
        if len(values) != count:
            raise ValueError(f"{name} must be one value or a list of {count}, not of {len(values)}")
        return object_array(self.convert(name, each) for each in values)

    def show(self, stored: Any) -> Any:
        return stored


class _Mappings(Objects):
    def show(self, stored: Any) -> Any:
        return MappingProxyType(stored)  # read-only, since a change in place would never reach the kernels


Field = Numbers | Objects


def _reference(name: str, value: Any) -> Any:
    try:
        hash(value)
    except TypeError:
        raise TypeError(f"{name} must be an id or None, not {value!r:.60}") from None
    return value


def _tags(name: str, value: Any) -> frozenset[str]:
    tags = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(tag, str) for tag in tags):
        raise TypeError(f"{name} must be strings, not {value!r:.60}")
    return frozenset(map(plain_str, tags))


def _attributes(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a mapping from names to values, not {value!r:.60}")
    return dict(value)


def _lists_tags(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray) and not all(isinstance(each, str) for each in value)


def _shape(dimensions: int, name: str, value: Any) -> str | Hulls:
    if value is None:
        return "box"
    if not isinstance(value, str | Hulls):
        raise TypeError(f"{name} must be a name or a vx.Hulls, not {value!r:.60}")
    solid_of(value, dimensions)
    return plain_str(value) if isinstance(value, str) else value


def _lists_shapes(value: Any) -> bool:
    return isinstance(value, tuple) or _is_column(value)


def shape_field(dimensions: int) -> Objects:
    return Objects("box", partial(_shape, dimensions), _lists_shapes)


CHANNELS = Numbers(dtype=np.uint32)
SWITCH = Numbers(True, dtype=np.bool_)
REFERENCE = Objects(None, _reference)
TAGS = Objects((TAG,), _tags, _lists_tags)
ATTRIBUTES = _Mappings({}, _attributes)
