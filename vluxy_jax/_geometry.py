"""Arithmetic on places and lengths that gives no NaN, and the lengths at which it stops."""

from __future__ import annotations

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

FARTHEST = 1e12  # the most that a file or a flag may give for a coordinate
IN_REACH = f"between -{FARTHEST:g} and {FARTHEST:g}"
VAST = 1e18  # stands in for an infinite length; its square still fits in float32
REMOTEST = 1e15  # where coordinates stop in a gradient, so that sums of products of two stay finite
EMPTY = 1e30  # an empty bounding box runs from EMPTY to -EMPTY


def clamp(value: Array, low: float, high: float | Array) -> Array:
    """Like `clip`, but NaN becomes `low`, and a value on a bound keeps its whole gradient."""
    return jnp.where(value > high, high, jnp.where(value >= low, value, low))


def in_space(position: Array) -> Array:
    """Positions as x, y, z. Two coordinates are x and z on the ground."""
    if position.shape[-1] == 3:
        return position
    return jnp.stack([position[..., 0], jnp.zeros_like(position[..., 0]), position[..., 1]], -1)


def on_ground(position: Array) -> Array:
    """Positions as x and z."""
    return position if position.shape[-1] == 2 else position[..., ::2]


def is_finite(position: Array) -> Array:
    """Whether each `[..., 3]` position is a real place."""
    return jnp.isfinite(position[..., 0]) & jnp.isfinite(position[..., 1]) & jnp.isfinite(position[..., 2])


def dot(a: Sequence[Array], b: Sequence[Array]) -> Array:
    """By components, because a matrix product runs at reduced precision on a GPU."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]
