"""Walls that are oriented boxes."""

from __future__ import annotations

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from .boxes import as_boxes, box_fields, extents
from .index import Pieces, WallIndex, build_index
from .rows import NOBODY, Rows, Values, column, refuse_negative


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Walls(Rows):
    """Boxes that muffle what passes through them. Make them with `create`, and change them only with `update`."""

    position: Array
    size: Array
    rotation: Array
    weight: Array
    owner: Array
    active: Array
    index: WallIndex

    @classmethod
    def create(
        cls,
        position: Values,
        size: Values,
        rotation: Values | None = None,
        weight: Values = 1,
        owner: Values = NOBODY,
        active: Values = True,
    ) -> Walls:
        """Every argument after the first has a row per wall, or one value for all.

        Args:
            position: Centres, `[W, 3]`. With `[W, 2]` the walls are rectangles of unlimited height.
            size: Full lengths along each box's own axes.
            rotation: `[W, 3, 3]` whose columns are the axes, as in a CFrame. In 2D, `[W]` radians counter-clockwise.
            weight: How many walls this one counts as: 0 for an open door, 0.5 a curtain, 2 concrete.
            owner: The id of the agent whose body this is, and whom it never blocks, or -1.
            active: An inactive wall is not there.
        """
        return _indexed(None, position, size, rotation, weight, owner, active)

    def update(self, **changes: Values | None) -> Walls:
        """Returns a copy with the named fields replaced, and its index brought up to date."""
        return _indexed(self.index, **self._merged(changes))


def _indexed(
    previous: WallIndex | None,
    position: Values,
    size: Values,
    rotation: Values | None,
    weight: Values,
    owner: Values,
    active: Values,
) -> Walls:
    position, size, rotation = box_fields("Walls", position, size, rotation)
    weights = column("Walls: weight", weight, len(position), jnp.float32)
    refuse_negative("Walls: weight", weight)
    owner = column("Walls: owner", owner, len(position), jnp.int32)
    active = column("Walls: active", active, len(position), bool)
    fields = position, size, rotation, weights, owner, active
    return Walls(*fields, _index(*jax.lax.stop_gradient(fields), previous))


@jax.jit
def _index(
    position: Array,
    size: Array,
    rotation: Array,
    weight: Array,
    owner: Array,
    active: Array,
    previous: WallIndex | None,
) -> WallIndex:
    boxes = as_boxes(position, size, rotation, active)
    reach = extents(boxes)
    pieces = Pieces(
        shape=[*boxes.center, *(component for axis in boxes.axes for component in axis), *boxes.half],
        low=[center - extent for center, extent in zip(boxes.center, reach, strict=True)],
        high=[center + extent for center, extent in zip(boxes.center, reach, strict=True)],
        weight=weight,
        owner=owner,
        real=boxes.real,
    )
    return build_index(pieces, previous, edges=False)
