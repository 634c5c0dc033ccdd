"""Walls that are oriented boxes."""

from __future__ import annotations

from dataclasses import dataclass, field

import jax.numpy as jnp
from jax import Array

from .._checks import Values, column, refuse_negative
from ..shapes.box import Box
from .baked import Baked
from .boxes import box_fields, shape_of
from .index import Pieces, WallIndex
from .rows import NOBODY
from .terrain import Terrain
from .wall_rows import WallRows, register


@register
@dataclass(frozen=True)
class Walls(WallRows):
    """Boxes that muffle what passes through them. Make them with `create`, and change them with `update`."""

    _ATTACHED = ("terrain",)

    position: Array
    size: Array
    rotation: Array
    weight: Array
    owner: Array
    active: Array
    index: WallIndex
    corners: Baked | None = field(default=None, kw_only=True)
    loss_db: Array | None = field(default=None, kw_only=True)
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
            terrain: The ground, which goes wherever these walls do, and is not one of their rows.
        """
        return cls(position, size, rotation, weight, owner, active, None, loss_db=loss_db, terrain=terrain)  # type: ignore[arg-type]

    @staticmethod
    def _checked(
        position: Values, size: Values, rotation: Values | None, weight: Values, owner: Values, active: Values
    ) -> tuple[Array, ...]:
        position, size, rotation = box_fields("Walls", position, size, rotation)
        weights = column("Walls: weight", weight, len(position), jnp.float32)
        refuse_negative("Walls: weight", weight)
        owner = column("Walls: owner", owner, len(position), jnp.int32)
        return position, size, rotation, weights, owner, column("Walls: active", active, len(position), bool)

    @property
    def _carried(self) -> Terrain | None:
        return self.terrain

    @property
    def _shape(self) -> Box:
        return shape_of(self.position)

    def _pieces(self) -> Pieces:
        fields, real = self._shape.pack(self.position, self.size, self.rotation, self.active)
        return Pieces(fields, real, self.weight, self.owner, self.loss_db)
