"""What every kind of wall has in common: an index, which is kept true to the fields however they are changed."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import jax
import numpy as np
from jax import Array

from .._checks import Values
from ..shapes import Shape
from .index import Pieces, WallIndex, build_index
from .rows import Rows

Kind = TypeVar("Kind", bound="type[WallRows]")


class WallRows(Rows):
    """A table of walls of one shape. Making one, even by `dataclasses.replace`, checks its fields and indexes them."""

    _shape: ClassVar[Shape]
    _checked: ClassVar[Callable[..., tuple[Array, ...]]]  # the arguments of `create`, with a row per wall

    weight: Array
    index: WallIndex  # The constructor takes None or an earlier index, whose order saves a sort.

    def __post_init__(self) -> None:
        given = self._merged({})
        fields = dict(zip(given, type(self)._checked(**given), strict=True))
        vars(self).update(fields, index=_index(type(self), jax.lax.stop_gradient(fields), self.index))

    def update(self, **changes: Values | None) -> Self:
        """Returns a copy with the named fields replaced, and its index brought up to date."""
        return dataclasses.replace(self, **self._merged(changes))  # type: ignore[type-var]

    def _pieces(self) -> Pieces:
        raise NotImplementedError


AnyWalls: TypeAlias = WallRows | Sequence[WallRows]


def _unchecked(kind: type[WallRows], fields: Mapping[str, Any]) -> Any:
    walls = object.__new__(kind)
    vars(walls).update(fields)
    return walls


@partial(jax.jit, static_argnums=0)
def _index(kind: type[WallRows], fields: dict[str, Array], previous: WallIndex | None) -> WallIndex:
    return build_index(kind._shape, _unchecked(kind, fields)._pieces(), previous)


class Origin:
    """The walls that were flattened. It rides in the tree's structure, to which it makes no difference."""

    def __init__(self, walls: WallRows | None = None) -> None:
        self.walls = None if walls is None else weakref.ref(walls)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return ""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Origin, ()


def _was_edited(walls: WallRows, origin: WallRows) -> bool:
    """Whether a map changed some arrays and left part of the index. Stacking, picking or moving worlds changes all."""
    new, old = ([*one._merged({}).values(), *jax.tree.leaves(one.index, _is_none)] for one in (walls, origin))
    if len(new) != len(old) or not all(isinstance(leaf, Array | np.ndarray) for leaf in new):
        return False
    pairs = list(zip(new, old, strict=True))
    of_index = pairs[len(walls._merged({})) :]
    is_partial = any(now is not then for now, then in pairs) and any(now is then for now, then in of_index)
    is_reshaped = any(then is not None and now.shape != np.shape(then) for now, then in of_index)
    return is_partial and not is_reshaped and walls.index.tags.dtype == np.int32  # A gradient's tags are not.


def _is_none(node: object) -> bool:
    return node is None


def register(kind: Kind) -> Kind:
    """Makes a kind of wall a pytree, which is indexed again when `jax.tree.map` edits it."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    keys, children = [jax.tree_util.GetAttrKey(name) for name in names], attrgetter(*names)

    def unflatten(origin: Origin, values: Iterable[Any]) -> WallRows:
        walls = _unchecked(kind, dict(zip(names, values, strict=True)))
        before = origin.walls and origin.walls()
        if not before or not _was_edited(walls, before):
            return walls
        make: Callable[..., WallRows] = kind
        for _ in walls.index.tags.shape[:-3]:
            make = jax.vmap(make)
        return make(**walls._merged({}), index=walls.index if walls.index.tags is before.index.tags else None)

    jax.tree_util.register_pytree_with_keys(
        kind,
        lambda walls: (list(zip(keys, children(walls), strict=True)), Origin(walls)),
        unflatten,
        lambda walls: (children(walls), Origin(walls)),
    )
    return kind
