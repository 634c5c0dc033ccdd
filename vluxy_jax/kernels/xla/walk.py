"""Walks a 16-way tree with one integer for its whole state: the first leaf that has not been passed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ...scene.order import WIDTH
from ..columns import take

END = 1 << 30  # a cursor past every leaf
_BITS = WIDTH.bit_length() - 1


class Stop(NamedTuple):
    leaf: Array
    found: Array  # false at a dead end, where `leaf` is any valid one
    onward: Array  # the cursor from which to go on


def lanes() -> Array:
    return jnp.arange(WIDTH, dtype=jnp.int32)[None]


def as_bits(chosen: Array) -> Array:
    """`[C, 16]` flags as `[C]` masks."""
    return jnp.where(chosen, 1 << lanes(), 0).sum(1, dtype=jnp.int32)


def as_flags(bits: Array) -> Array:
    """Undoes `as_bits`. XLA repeats a test for each use of its flags, but works out their bits only once."""
    return bits[:, None] >> lanes() & 1 != 0


def _lowest_bit(bits: Array) -> Array:
    return jax.lax.population_count(~bits & (bits - 1))


def next_leaf(levels: Sequence[Array], is_wanted: Callable[[Array], Array], at_root: Array, cursor: Array) -> Stop:
    """Descends to the first wanted leaf at or after `cursor`.

    `levels` are the blocks `[B, fields, 16]` of each level of nodes, from the root down, and `is_wanted` judges
    `[C, fields, 16]` of them. It must refuse the lanes that stand for nothing. `at_root` is its verdict on the root, as
    bits, which is the same at every step of a walk.
    """
    node, found, onward = jnp.zeros_like(cursor), cursor < END, jnp.full_like(cursor, END)
    for depth, blocks in enumerate(levels):
        shift = _BITS * (len(levels) - 1 - depth)
        passed = jnp.clip((cursor >> shift) - node * WIDTH, 0, WIDTH)
        wanted = as_bits(is_wanted(take(blocks, jnp.minimum(node, len(blocks) - 1)))) if depth else at_root
        wanted = jnp.where(found, wanted, 0) & (-1 << passed)
        later = wanted & (wanted - 1)
        onward = jnp.where(later != 0, (node * WIDTH + _lowest_bit(later)) << shift, onward)
        found = wanted != 0
        node = jnp.where(found, node * WIDTH + _lowest_bit(wanted), 0)
    return Stop(node, found, onward)
