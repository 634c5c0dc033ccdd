"""The order of the walls in an index, which makes each leaf compact, and when to sort them again."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import VAST

WIDTH = 16  # walls in a leaf, and children of a node
_MOST_DRIFT = 0.25  # of a leaf's corners since the sort, on average, as a share of a typical leaf's size


class Sorting(NamedTuple):
    order: Array  # the rows, leaf by leaf; the last leaf holds the largest walls, and is outside the tree
    bounds: Array  # [L - 1, 6]: those of the other leaves, when the order was made


def arrange(corners: Array, real: Array, earlier: Sorting | None) -> Sorting:
    """Orders walls by their `[W, 6]` bounds. `earlier` is kept unless the walls have moved too far for it."""
    if earlier is None:
        return _sort(corners, real)
    # Unlike `cond`, a loop under `vmap` runs only if some world needs it.
    state = _has_drifted(_bounds_of_leaves(corners, earlier.order), earlier.bounds), earlier
    return jax.lax.while_loop(lambda state: state[0], lambda _: (jnp.bool_(False), _sort(corners, real)), state)[1]


def _girth(bounds: Array) -> Array:
    """The sum of the finite sides of `[N, 6]` boxes."""
    span = bounds[:, 3:] - bounds[:, :3]
    return jnp.where((span > 0) & (span < VAST / 2), span, 0).sum(1)


def _bounds_of_leaves(corners: Array, order: Array) -> Array:
    leaves = corners[order[:-WIDTH]].reshape(-1, WIDTH, 6)
    return jnp.concatenate([leaves[..., :3].min(1), leaves[..., 3:].max(1)], 1)


def _sort(corners: Array, real: Array) -> Sorting:
    by_size = jnp.argsort(jnp.where(real, _girth(corners), -1)).astype(jnp.int32)
    rest = by_size[:-WIDTH]
    # Splitting on both corners also parts large walls from small ones.
    order = jnp.concatenate([rest[_kd_order(corners[rest], real[rest], WIDTH)], by_size[-WIDTH:]])
    return Sorting(order, _bounds_of_leaves(corners, order))


@jax.named_scope("rough")  # The order affects only speed.
def _has_drifted(now: Array, then: Array) -> Array:
    """Sizes alone would miss walls that were made far apart and then moved into place, so this looks at corners."""
    girth, earlier = _girth(now), _girth(then)
    both = (girth > 0) & (earlier > 0)
    leaves = jnp.maximum(both.sum(dtype=jnp.float32), 1)
    shift = jnp.where(both[:, None], now - then, 0)
    together = jnp.tile((shift[:, :3] + shift[:, 3:]).sum(0) / (2 * leaves), 2)  # A level may move as a whole.
    drift = jnp.where(both, jnp.abs(shift - together[None]).sum(1), girth).sum()
    # A geometric mean, which a few walls that are parked far away do not sway.
    typical = jnp.exp(jnp.log(jnp.where(both, jnp.minimum(girth, earlier), 1)).sum() / leaves)
    return drift > jnp.where(both.any(), _MOST_DRIFT * leaves * typical, 0)


def _kd_order(coordinates: Array, present: Array, leaf: int) -> Array:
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
