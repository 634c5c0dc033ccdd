"""Walls that are oriented boxes, or solids within them."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from .._checks import Values, column, refuse_negative
from ..shapes.box import Box
from ..shapes.convex import Convex
from ..shapes.solid import FLAT_SOLID, SOLID, Solid
from .baked import Baked
from .boxes import box_fields, shape_of
from .hulls import boxed
from .index import Pieces, WallIndex
from .rows import NOBODY
from .terrain import Terrain
from .wall_rows import WallRows, register
from .wall_shapes import AnyShapes, WallShapes, wall_shapes

_SHAPES_LOST = (
    "Walls: the rows or dimensions have changed and no shape was given, so every wall is now its box; "
    "to keep true shapes pass shape=walls.shape[rows], or put new walls in a second table"
)


@register
@dataclass(frozen=True)
class Walls(WallRows):
    """Solids that muffle what passes through them. Make them with `create`, and change them with `update`."""

    _ATTACHED = ("shape", "terrain")

    position: Array
    size: Array
    rotation: Array
    weight: Array
    owner: Array
    active: Array
    index: WallIndex
    corners: Baked | None = field(default=None, kw_only=True)
    loss_db: Array | None = field(default=None, kw_only=True)
    shape: WallShapes | None = field(default=None, kw_only=True)
    terrain: Terrain | None = field(default=None, kw_only=True)

    @classmethod
    def create(
        cls,
        position: Values,
        size: Values,
        rotation: Values | None = None,
        weight: Values = 1,
        owner: Values = NOBODY,
        active: Values = True,
        loss_db: Values | None = None,
        shape: AnyShapes = None,
        terrain: Terrain | None = None,
    ) -> Walls:
        """Every argument after the first has a row per wall, or one value for all.

        Args:
            position: Centres, `[W, 3]`. With `[W, 2]` the walls are rectangles of unlimited height.
            size: Full lengths along each box's own axes.
            rotation: `[W, 3, 3]` whose columns are the axes, as in a CFrame. In 2D, `[W]` radians counter-clockwise.
            weight: How many walls this one counts as: 0 for an open door, 0.5 a curtain, 2 concrete.
            owner: The id of the agent whose body this is, and whom it never blocks, or -1.
            active: An inactive wall is not there.
            loss_db: What the wall takes off, in decibels, besides its weight and whatever the sense's options are.
            shape: What is in the box: "box", "ball", "cylinder", "wedge", "corner_wedge", in 2D "disc", or a `Hulls`.
            terrain: The ground, which counts wherever these walls are passed, and is not one of their rows.
        """
        rest: dict[str, Any] = {"loss_db": loss_db, "shape": shape, "terrain": terrain}
        return cls(position, size, rotation, weight, owner, active, None, **rest)  # type: ignore[arg-type]

    @classmethod
    def from_points(
        cls,
        points: Iterable[ArrayLike | Iterable[ArrayLike]],
        weight: Values = 1,
        owner: Values = NOBODY,
        active: Values = True,
        loss_db: Values | None = None,
    ) -> Walls:
        """Walls that are the convex hulls of points in the world. The other arguments are those of `create`.

        Args:
            points: For each wall, `[P, 3]` or `[P, 2]` points, or a list of such arrays if it has several pieces.
        """
        position, size, hulls = boxed("Walls.from_points", points)
        return cls.create(position, size, None, weight, owner, active, loss_db, hulls)

    @staticmethod
    def _checked(
        position: Values, size: Values, rotation: Values | None, weight: Values, owner: Values, active: Values
    ) -> tuple[Array, ...]:
        position, size, rotation = box_fields("Walls", position, size, rotation)
        weights = column("Walls: weight", weight, len(position), jnp.float32)
        refuse_negative("Walls: weight", weight)
        owner = column("Walls: owner", owner, len(position), jnp.int32)
        return position, size, rotation, weights, owner, column("Walls: active", active, len(position), bool)

    def _fields_from(self, changes: dict[str, Any]) -> dict[str, Any]:
        fields = super()._fields_from(changes)
        shape, terrain, (count, dimensions) = fields["shape"], fields["terrain"], fields["position"].shape
        if not isinstance(terrain, Terrain | None):
            raise TypeError(f"Walls: terrain must be vx.Terrain, not {type(terrain).__name__}")
        if "shape" not in changes and self._has_own_shape() and not shape.fits(count, dimensions):
            # Programs that know only boxes add and drop the rows of a level in this way.
            warnings.warn(_SHAPES_LOST, stacklevel=4)
            shape = None
        return fields | {"shape": wall_shapes(shape, count, dimensions)}

    def _has_own_shape(self) -> bool:
        """Whether `shape` is that of the walls that were last indexed, and not one that has just been given."""
        if self.index is None or not isinstance(self.shape, WallShapes):
            return False
        return self.shape.fits(self.index.count, 2 if self.index.shape_of_walls.is_flat else 3)

    def _merged(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The index and a bake must follow the walls' shapes as they do any other column."""
        return super()._merged(changes) | ({} if self.shape is None else {"_forms": self._forms})

    @property
    def _forms(self) -> Array | None:
        return getattr(self.shape, "rows", None)  # A tree of axes may have anything for a shape.

    @property
    def _shared(self) -> Convex | None:
        return getattr(self.shape, "convex", None)

    @property
    def _carried(self) -> Terrain | None:
        return self.terrain

    @property
    def _shape(self) -> Box | Solid:
        box = shape_of(self.position)
        return box if self.shape is None else (FLAT_SOLID if box.is_flat else SOLID).using(self._shared)

    def _pieces(self) -> Pieces:
        fields, real = shape_of(self.position).pack(self.position, self.size, self.rotation, self.active)
        if self.shape is not None and isinstance(self._shape, Solid):
            fields = self._shape.pack(fields, *self.shape.columns(real))
        return Pieces(fields, real, self.weight, self.owner, self.loss_db)
