"""Where a sound may be put."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ..scene import Outline, SafeAreas, Walls
from ..scene.rows import in_space
from ..senses.crossed import wall_rows


class Space(NamedTuple):
    """What lies from `low` to `high` and outside the walls."""

    low: Array
    high: Array
    walls: Walls | Outline | None

    @jax.jit
    def is_open(self, position: Array) -> Array:
        within = ((position >= self.low[None]) & (position <= self.high[None])).all(1)
        walls = self.walls
        if walls is None or not walls.count:
            return within
        if isinstance(walls, Outline):
            return within & ~_in_solid(walls, position)
        return within & ~SafeAreas(walls.position, walls.size, walls.rotation, walls.active).contains(position)

    def move(self, start: Array, goal: Array) -> Array:
        """`goal` where it is open. Elsewhere `start` slides along one axis of the ground, or stays."""
        goal = jnp.clip(goal, self.low[None], self.high[None])
        tries = jnp.stack([goal, goal.at[:, 0].set(start[:, 0]), goal.at[:, -1].set(start[:, -1]), start])
        allowed = self.is_open(tries.reshape(-1, start.shape[1])).reshape(len(tries), -1).at[-1].set(True)
        return tries[jnp.argmax(allowed, 0), jnp.arange(len(start))]


def _in_solid(outline: Outline, position: Array) -> Array:
    """By winding number. All that surrounds a plan is solid if its outermost edges run clockwise."""
    edges, position = wall_rows(outline), in_space(position)
    x0, z0, x1, z1 = (values[None] - position[:, 2 * (i % 2), None] for i, values in enumerate(edges.shape))
    turn = jnp.where(edges.real[None], x0 * (z1 - z0) - z0 * (x1 - x0), 0)
    winding = ((z0 <= 0) & (z1 > 0) & (turn > 0)).sum(1) - ((z0 > 0) & (z1 <= 0) & (turn < 0)).sum(1)
    return winding + (turn.sum(1) < 0).astype(winding.dtype) > 0
