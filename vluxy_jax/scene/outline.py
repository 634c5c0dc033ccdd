"""Walls that are the outline of a floor plan."""

from __future__ import annotations

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from .index import Pieces, WallIndex, build_index
from .rows import NOBODY, VAST, Rows, Values, column, numbers, refuse_negative


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Outline(Rows):
    """The edges of a plan's solid parts. A wall is counted each time that a ray passes from open into solid.

    Pass it wherever `Walls` go. Make it with `create`, and change it only with `update`.
    """

    start: Array
    end: Array
    weight: Array
    active: Array
    index: WallIndex

    @classmethod
    def create(cls, start: Values, end: Values, weight: Values = 1, active: Values = True) -> Outline:
        """Edges have the solid on their left, so they run counter-clockwise round a pillar and clockwise round a room.

        Args:
            start: `[E, 2]`, on the ground plane. Edges have unlimited height.
            end: `[E, 2]`. Where two edges meet, give both exactly the same point.
            weight: How many walls an edge counts as; a scalar or `[E]`.
            active: An inactive edge is not there.
        """
        return _indexed(None, start, end, weight, active)

    def update(self, **changes: Values | None) -> Outline:
        """Returns a copy with the named fields replaced, and its index brought up to date."""
        return _indexed(self.index, **self._merged(changes))


def _indexed(previous: WallIndex | None, start: Values, end: Values, weight: Values, active: Values) -> Outline:
    start = numbers("Outline: start", start, jnp.float32)
    if start.shape[1:] != (2,) and start.shape != (0,):
        raise ValueError(f"Outline: start must have shape [E, 2], not {list(start.shape)}")
    start = start.reshape(-1, 2)
    end = column("Outline: end", end, start.shape, jnp.float32)
    weights = column("Outline: weight", weight, len(start), jnp.float32)
    refuse_negative("Outline: weight", weight)
    fields = start, end, weights, column("Outline: active", active, len(start), bool)
    return Outline(*fields, _index(*jax.lax.stop_gradient(fields), previous))


@jax.jit
def _index(start: Array, end: Array, weight: Array, active: Array, previous: WallIndex | None) -> WallIndex:
    ends = jnp.concatenate([start, end], 1)
    real = active & jnp.isfinite(ends).all(1)
    x0, z0, x1, z1 = jnp.where(real[:, None], ends, 0).T
    height = jnp.full_like(x0, VAST / 2)
    pieces = Pieces(
        shape=[x0, z0, x1, z1],
        low=[jnp.minimum(x0, x1), -height, jnp.minimum(z0, z1)],
        high=[jnp.maximum(x0, x1), height, jnp.maximum(z0, z1)],
        weight=weight,
        owner=jnp.full(len(real), NOBODY, jnp.int32),
        real=real,
    )
    return build_index(pieces, previous, edges=True)
