"""The order that makes a flat array a k-d tree."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array


def kd_order(coordinates: Array, present: Array, leaf: int) -> Array:
    """Sorts `[N, D]` points so that each aligned run of `leaf`, `2 * leaf`, ... rows is compact.

    Rows that are not `present` go last. Splitting by rank suits any spread: flat, tall, or with outliers.
    """
    count = len(coordinates)
    slot = jnp.arange(count, dtype=jnp.int32)
    if count <= leaf:
        return slot
    runs = -(-count // leaf)
    depth = (runs - 1).bit_length()

    def split(level: Array, order: Array) -> Array:
        run = (slot // leaf) >> jnp.int32(depth - level)
        here, known = coordinates[order], present[order]
        low = jax.ops.segment_min(jnp.where(known[:, None], here, jnp.inf), run, runs, indices_are_sorted=True)
        high = jax.ops.segment_max(jnp.where(known[:, None], here, -jnp.inf), run, runs, indices_are_sorted=True)
        widest = jnp.argmax(high - low, axis=1)[run]
        key = jnp.where(known, jnp.take_along_axis(here, widest[:, None], 1)[:, 0], jnp.inf)
        # Integers that sort as the floats do, and much faster.
        bits = jax.lax.bitcast_convert_type(key, jnp.int32)
        return jax.lax.sort((run, bits ^ ((bits >> 31) & 0x7FFFFFFF), order), num_keys=2)[2]

    return jax.lax.fori_loop(0, depth, split, slot)
