"""What every kind of wall has in common: an index, which is kept true to the fields however they are changed."""

from __future__ import annotations

import dataclasses
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import jax
import jax.extend.core
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, is_readable, is_traced, refuse_negative
from ..shapes import Shape
from .baked import STOREY, Baked
from .baking import with_bakes
from .index import Pieces, WallIndex, build_index, kind_of, refit_index, weights_in
from .order import WIDTH
from .rows import Rows

Kind = TypeVar("Kind", bound="type[WallRows]")

_trace_now = getattr(jax.extend.core, "get_opaque_trace_state", None) or jax.core.get_opaque_trace_state  # older JAX
_KINDS = {"active": "b", "owner": "i", "_forms": "i"}  # of the fields that are not floats


class WallRows(Rows):
    """A table of walls of one shape. Making one, even by `dataclasses.replace`, checks its fields and indexes them."""

    _checked: ClassVar[Callable[..., tuple[Array, ...]]]  # the arguments of `create` but the last, with a row per wall
    _ATTACHED: ClassVar[tuple[str, ...]] = ()  # the fields that have no row for each wall

    weight: Array
    loss_db: Array | None
    index: WallIndex  # The constructor takes None or an earlier index, whose order saves a sort.
    corners: Baked | None

    def __post_init__(self) -> None:
        if self.index is not None and not _is_array(getattr(self.index, "tags", None)):
            return  # a tree of axes or the like
        if self.index is not None and self.index.tags.ndim > 3 and _are_walls(self):
            vars(self).update(vars(_refitted(self)))  # a batch of worlds
            return
        vars(self).update(self._fields_from({}))
        if self.corners is not None:
            # Which fields were replaced is not known, so under `jit` any of them may have been.
            self.corners.check_update(type(self).__name__, self._merged({}), self._merged({}))
        vars(self).update(index=self._indexed(self._merged({})))

    def _merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The fields that have a row for each wall. Walls that have no losses have no such field."""
        fields = {name: each for name, each in super()._merged(changes).items() if name not in self._ATTACHED}
        if fields["loss_db"] is None:
            del fields["loss_db"]
        return fields

    def _attached(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._ATTACHED}

    def _indexed(self, fields: dict[str, Any]) -> WallIndex:
        return _index(type(self), jax.lax.stop_gradient(self._attached() | fields), self.index)

    def _fields_from(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The fields, checked, once some are changed. Those that are attached are among them."""
        given = WallRows._merged(self, changes)
        loss_db, name = given.pop("loss_db", None), f"{type(self).__name__}: loss_db"
        fields = dict(zip(given, type(self)._checked(**given), strict=True))
        if loss_db is not None:
            fields["loss_db"] = column(name, loss_db, len(fields["active"]), jnp.float32)
            refuse_negative(name, loss_db)
        return fields | {name: changes.get(name, each) for name, each in self._attached().items()}

    def update(self, **changes: Values | None) -> Self:
        """Returns a copy with the named fields replaced, and its index brought up to date."""
        fields = self._fields_from(changes)
        if self.corners is not None:
            rows = _unchecked(type(self), fields)._merged({})
            self.corners.check_update(f"{type(self).__name__}.update", rows, changes)
        if changes and changes.keys() <= {"weight", "loss_db"}:
            # Doors leave the geometry as it is, so a batch of worlds goes on sharing it.
            weights = weights_in(self.index, *jax.lax.stop_gradient((fields["weight"], fields.get("loss_db"))))
            index = dataclasses.replace(self.index, weights=weights)
        else:
            index = self._indexed(fields)
        return _unchecked(type(self), fields | {"index": index, "corners": self.corners})

    def with_corners(
        self, doors: Values | None = None, height: float | None = None, storey: Sequence[float] = STOREY
    ) -> Self:
        """Returns these walls with their corners baked, so that a sense with a `wavelength` hears round them.

        Call it once, outside `jit`. The walls can then no longer move. Boxes that have an owner are left out.

        Args:
            doors: The rows of the walls that will open and shut, by `weight`, `loss_db` or `active`, or a mask.
            height: The y at which 3D walls are cut to make a plan.
            storey: How far below and above `height` a listener or source may be, and still be on that plan.
        """
        return with_bakes([self], doors, height, storey)[0]

    def _with_fields(self, **changes: Any) -> Self:
        """A copy that is neither checked nor indexed."""
        kept = self._merged({}) | self._attached() | {"index": self.index, "corners": self.corners}
        return _unchecked(type(self), kept | changes)

    def _fits_its_index(self) -> bool:
        """Whether the shapes and types are still those of walls."""
        fields, rows = self._merged({}), (*self.index.tags.shape[:-3], self.index.count)
        return (
            all(values.shape[: len(rows)] == rows for values in fields.values())
            and all(values.dtype.kind == _KINDS.get(name, "f") for name, values in fields.items())
            and self.active.shape == rows
            and self.index.kind == kind_of(self._shape)
            and self.index.tags.shape[-3:] == (-(-rows[-1] // WIDTH), 2, WIDTH)
        )

    @property
    def _shared(self) -> Any:
        """See `Shape.shared`."""
        return None

    @property
    def _carried(self) -> WallRows | None:
        """Another table, which goes wherever this one does."""
        return None

    @property
    def _shape(self) -> Shape:
        raise NotImplementedError

    def _pieces(self) -> Pieces:
        raise NotImplementedError


AnyWalls: TypeAlias = WallRows | Sequence[WallRows]


def _unchecked(kind: type[WallRows], fields: Mapping[str, Any]) -> Any:
    walls = object.__new__(kind)
    vars(walls).update({"loss_db": None, **fields})
    return walls


@partial(jax.jit, static_argnums=0)
def _index(kind: type[WallRows], fields: dict[str, Array], previous: WallIndex | None) -> WallIndex:
    walls = _unchecked(kind, fields)
    return build_index(walls._shape, walls._pieces(), previous)


class Origin:
    """Which walls were flattened, and in which trace. It rides in the tree's structure, and is always equal."""

    def __init__(self, walls: WallRows | None = None) -> None:
        self.walls = None if walls is None else weakref.ref(walls)
        self.trace = None if walls is None else _trace_now()
        self.is_result = getattr(walls, "_is_result", False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Origin)

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return ""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Origin, ()


def _may_be_stale(walls: WallRows, origin: Origin) -> bool:
    """Whether leaves were changed on their way back into walls, other than by a transformation of JAX's own.

    `jit`, `vmap`, `scan` and the like flatten in one trace and unflatten in another. A map does both in the same one.
    """
    before = origin.walls and origin.walls()
    if origin.trace == _trace_now():
        # `jit` flattens its first results once more, drops them, and keeps the structure for later calls.
        if not before:
            return not origin.is_result
        return [*map(id, _arrays(walls))] != [*map(id, _arrays(before))]
    # Even so, `vmap` with an axis for only some leaves brings new fields to an old index.
    if not before or not isinstance(walls.index, WallIndex) or not isinstance(before.index, WallIndex):
        return False
    has_new_fields = any(values is not getattr(before, name) for name, values in walls._merged({}).items())
    return has_new_fields and walls.index.tags is before.index.tags


def _arrays(walls: WallRows) -> list[Any]:
    return [*walls._merged({}).values(), *jax.tree.leaves((walls.index, walls._shared))]


def _is_array(value: object) -> bool:
    return isinstance(value, Array | np.ndarray)


def _are_walls(walls: WallRows) -> bool:
    has_index = _is_array(getattr(walls.index, "tags", None))
    return has_index and all(map(_is_array, _arrays(walls))) and walls._fits_its_index()


def _refitted(walls: WallRows) -> WallRows:
    """Walls whose index is true to their fields. What are not walls, such as gradients or axes, is left as it is."""
    fields, index = walls._merged({}), walls.index
    if not _are_walls(walls):
        return walls
    refit = partial(_refit, type(walls))
    for _ in walls.active.shape[:-1]:
        refit = jax.vmap(refit)  # type: ignore[assignment]
    if isinstance(walls.corners, Baked) and walls.corners.is_outdated_by(fields):
        walls = walls._with_fields(corners=None)  # A sense that needs them will say so.
    with jax.ensure_compile_time_eval() if not is_traced(_arrays(walls)) else nullcontext():
        new, is_same = refit(jax.lax.stop_gradient(fields | walls._attached()), index)
        # Arrays that were only moved keep the place that they were given.
        if is_readable(is_same) and np.all(is_same):
            return walls
    return walls._with_fields(index=new)


@partial(jax.jit, static_argnums=0)
def _refit(kind: type[WallRows], fields: dict[str, Array], old: WallIndex) -> tuple[WallIndex, Array]:
    walls = _unchecked(kind, fields)
    new = refit_index(walls._shape, walls._pieces(), jax.lax.stop_gradient(old))
    return new, jnp.stack(list(map(jnp.array_equal, *map(jax.tree.leaves, (new, old))))).all()


def register(kind: Kind) -> Kind:
    """Makes a kind of wall a pytree, which is indexed again when `jax.tree.map` changes it."""
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    keys, children = [jax.tree_util.GetAttrKey(name) for name in names], attrgetter(*names)

    def unflatten(origin: Origin, values: Iterable[Any]) -> WallRows:
        walls = _unchecked(kind, dict(zip(names, values, strict=True)))
        vars(walls)["_is_result"] = origin.trace != _trace_now()
        return _refitted(walls) if _may_be_stale(walls, origin) else walls

    jax.tree_util.register_pytree_with_keys(
        kind,
        lambda walls: (list(zip(keys, children(walls), strict=True)), Origin(walls)),
        unflatten,
        lambda walls: (children(walls), Origin(walls)),
    )
    return kind
