"""A choice that stays cheap under `vmap`, where `lax.cond` would run both branches for every world."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

Tree = TypeVar("Tree")
_CHUNK = 32


def renew_if(due: Array, make: Callable[[Array], Tree], seed: Array, old: Tree) -> Tree:
    """`make(seed) if due else old`. In a batch, `make` runs for the worlds that are due, a few at a time."""
    # As leaves, since walls that pass through `jax.tree.map` are indexed again.
    leaves, structure = jax.tree.flatten(old)

    @jax.custom_batching.custom_vmap
    def choose(due: Array, seed: Array, old: list[Array]) -> Tree:
        return jax.tree.unflatten(structure, jax.lax.cond(due, lambda: jax.tree.leaves(make(seed)), lambda: old))

    @choose.def_vmap
    def choose_each(worlds: int, batched: list[Any], *arguments: Any) -> tuple[Tree, Any]:
        def per_world(value: Array, is_batched: bool) -> Array:
            return jnp.asarray(value) if is_batched else jnp.broadcast_to(value, (worlds, *value.shape))

        due, seed, old = jax.tree.map(per_world, list(arguments), list(batched))
        rank, chunk = jnp.cumsum(due, dtype=jnp.int32), min(worlds, _CHUNK)

        def renew_chunk(number: Array, old: list[Array]) -> list[Array]:
            # After the last world that is due, rows fall out of range and are dropped.
            rows = jnp.searchsorted(rank, number * chunk + 1 + jnp.arange(chunk, dtype=jnp.int32))
            new = jax.tree.leaves(jax.vmap(make)(seed.at[rows].get(mode="clip")))
            return [leaf.at[rows].set(values, mode="drop") for leaf, values in zip(old, new, strict=True)]

        renewed = jax.lax.fori_loop(0, -(-rank[-1] // chunk), renew_chunk, old)
        return jax.tree.unflatten(structure, renewed), jax.tree.unflatten(structure, [True] * len(old))

    return choose(due, seed, leaves)
