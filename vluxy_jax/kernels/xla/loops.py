"""The two loops that the XLA back end is made of: over chunks of rows, and over a binary tree."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

Result = TypeVar("Result")

ROOT = 1  # the children of node n are 2n and 2n + 1
DONE = 0

_CPU_CHUNK = 256  # fits the cache, and few rows wait for the slowest
_ACCELERATOR_CHUNK = 1 << 18  # fills the device


def in_chunks(work: Callable[[Array], Result], count: int) -> Result:
    """Calls `work` on chunks of the rows `0..count`, and joins its results along their first axis."""

    def with_size(size: int) -> Result:
        chunks = -(-count // size)
        if chunks == 1:
            return work(jnp.arange(count, dtype=jnp.int32))
        size = -(-count // chunks)
        rows = jnp.minimum(jnp.arange(chunks * size, dtype=jnp.int32), count - 1).reshape(chunks, size)
        return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], jax.lax.map(work, rows))

    return with_size(_CPU_CHUNK if jax.default_backend() == "cpu" else _ACCELERATOR_CHUNK)


def heap(leaves: Array, merge: Callable[[Array, Array], Array], empty: Array) -> Array:
    """A binary tree over the rows of `leaves`, in which node n is row n. The leaves are its second half."""
    width = 1 << (len(leaves) - 1).bit_length()
    levels = [jnp.concatenate([leaves, jnp.broadcast_to(empty, (width - len(leaves), *empty.shape))])]
    while len(levels[-1]) > 1:
        levels.append(merge(levels[-1][0::2], levels[-1][1::2]))
    return jnp.concatenate([empty[None], *reversed(levels)])


def skip(node: Array) -> Array:
    """The next node in depth-first order that is not under `node`."""
    after = node + 1
    after >>= jax.lax.population_count(~after & node)
    return jnp.where(after == ROOT, DONE, after)


def advance(node: Array, is_wanted: Callable[[Array], Array], first_leaf: int, steps: int) -> Array:
    """Walks `steps` nodes on, and waits at the first wanted leaf."""

    def step(_: Array, node: Array) -> Array:
        return jnp.where(is_wanted(node) & (node != DONE), jnp.where(node < first_leaf, 2 * node, node), skip(node))

    return jax.lax.fori_loop(0, steps, step, node)
