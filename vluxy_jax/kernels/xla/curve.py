"""Orders points along a Hilbert curve, with one sort."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import clamp, is_finite
from ..._targets import CPU, at_lowering

_TOO_FEW_TO_SORT = 32
_SAMPLE = 256


def curve_order(position: Array, present: Array) -> Array:
    """The rows of `[N, 3]` points, so that neighbours in the list are neighbours in space. The absent go last."""
    row = jnp.arange(len(position), dtype=jnp.int32)
    if len(position) <= _TOO_FEW_TO_SORT:
        return row
    present &= is_finite(position)
    low, span = bulk(position, present)
    with jax.named_scope("rough"):  # The order affects only speed.
        place = jnp.where(present[:, None], (position - low[None]) / jnp.maximum(span.max(), 1e-20), 0)
    thinnest = jnp.argmin(span)
    x, y, z = (jnp.take(place, (thinnest + turn) % 3, axis=1) for turn in (1, 2, 3))
    is_thick = span.min() ** 2 * present.sum(dtype=jnp.float32) > 16 * jnp.roll(span, -thinnest)[1:].prod()
    key = jnp.where(is_thick, _hilbert([x, y, z], bits=10), _hilbert([x, y], bits=15))
    return jax.lax.sort((jnp.where(present, key, 1 << 30), row), num_keys=1)[1]


def bulk(position: Array, present: Array) -> tuple[Array, Array]:
    """The corner and the size of a box round the points. It ignores outliers, which would leave the rest one cell."""
    low = jnp.where(present[:, None], position, jnp.inf).min(0)
    high = jnp.where(present[:, None], position, -jnp.inf).max(0)
    stride = -(-len(position) // _SAMPLE)
    known = present[::stride].sum()
    sample = jnp.sort(jnp.where(present[::stride, None], position[::stride], jnp.inf), 0)
    inner_low, inner_high = jnp.where(known > 32, sample[jnp.stack([known // 16, known - 1 - known // 16])], 0)
    slack = jnp.where(known > 32, 4 * (inner_high - inner_low).max(), jnp.inf)
    low, high = jnp.maximum(low, inner_low - slack), jnp.minimum(high, inner_high + slack)
    return jnp.where(present.any(), low, 0), jnp.where(present.any(), high - low, 0)


def _hilbert(place: list[Array], bits: int) -> Array:
    """The distance along the curve of points in the unit cube, by Skilling, "Programming the Hilbert curve" (2004)."""
    cell = [clamp(part * 2.0**bits, 0, 2**bits - 1).astype(jnp.int32) for part in place]
    return at_lowering(_descend, jnp.zeros_like(cell[0]), cell, bits=bits)


def _descend(platform: str, key: Array, cell: list[Array], *, bits: int) -> Array:
    def one_level(level: Array, state: tuple[list[Array], Array]) -> tuple[list[Array], Array]:
        cell, key = list(state[0]), state[1]
        bit = jnp.int32(1) << jnp.int32(bits - 1 - level)
        for i in range(len(cell)):
            is_set = (cell[i] & bit) != 0
            key = key << 1 | ((key & 1) ^ is_set.astype(jnp.int32))
            swapped = jnp.where(is_set, 0, (cell[0] ^ cell[i]) & (bit - 1))
            cell[i] ^= swapped
            cell[0] ^= jnp.where(is_set, bit - 1, swapped)
        return cell, key

    # On a card, each turn of a loop is several launches.
    return jax.lax.fori_loop(0, bits, one_level, (cell, key), unroll=platform != CPU)[1]
