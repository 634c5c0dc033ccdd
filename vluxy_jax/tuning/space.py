"""Where a sound may be put."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import in_space
from ..scene import AnyWalls
from ..senses.crossed import wall_columns


class Space(NamedTuple):
    """What lies from `low` to `high` and outside the walls."""

    low: Array
    high: Array
    walls: AnyWalls | None

    @jax.jit
    def is_open(self, position: Array) -> Array:
        within = ((position >= self.low[None]) & (position <= self.high[None])).all(1)
        for table in wall_columns(self.walls):
            within &= ~table.shape.contains(in_space(position), table.fields, table.real)
        return within

    def move(self, start: Array, goal: Array) -> Array:
        """`goal` where it is open. Elsewhere `start` slides along one axis of the ground, or stays."""
        goal = jnp.clip(goal, self.low[None], self.high[None])
        tries = jnp.stack([goal, goal.at[:, 0].set(start[:, 0]), goal.at[:, -1].set(start[:, -1]), start])
        allowed = self.is_open(tries.reshape(-1, start.shape[1])).reshape(len(tries), -1).at[-1].set(True)
        return tries[jnp.argmax(allowed, 0), jnp.arange(len(start))]
