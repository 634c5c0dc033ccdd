"""The loops that the XLA back end is made of."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from ..._targets import CPU
from ..columns import take

State = TypeVar("State")

# The small batches that fit a CPU's cache would starve an accelerator.
_ACCELERATOR_BATCH = 1 << 17


def batch_size(platform: str, on_cpu: int) -> int:
    return on_cpu if platform == CPU else max(on_cpu, _ACCELERATOR_BATCH)


def in_chunks(work: Callable[[Array], State], count: int, batch: int) -> State:
    """Calls `work` on chunks of the rows `0..count`, and joins its results along their first axis."""
    chunks = -(-count // batch)
    if chunks == 1:
        return work(jnp.arange(count, dtype=jnp.int32))
    size = -(-count // chunks)
    rows = jnp.minimum(jnp.arange(chunks * size, dtype=jnp.int32), count - 1).reshape(chunks, size)
    return jax.tree.map(lambda part: part.reshape(-1, *part.shape[2:])[:count], jax.lax.map(work, rows))


def as_records(columns: State) -> Callable[[Array], State]:
    """A reader of `[C, 1]` rows from columns of N 32-bit values. One gather for them all is quicker than one each."""
    leaves, structure = jax.tree.flatten(columns)
    records = jnp.stack([leaf.reshape(-1).view(jnp.int32) for leaf in leaves], 1)

    def read(rows: Array) -> State:
        taken = take(records, rows)
        return jax.tree.unflatten(structure, [taken[:, i : i + 1].view(leaf.dtype) for i, leaf in enumerate(leaves)])

    return read


def _packed(values: Array, keep: Array) -> tuple[Array, Array]:
    """The kept values, moved to the front, and how many they are."""
    total = jnp.cumsum(keep, dtype=jnp.int32)
    return _put(jnp.zeros_like(values), total - 1, values, keep), total[-1]


def _put(table: Array, rows: Array, values: Array, wanted: Array) -> Array:
    return table.at[jnp.where(wanted, rows, len(table))].set(values, mode="drop", wrap_negative_indices=False)


def drain(
    step: Callable[[Array, Array, State], tuple[State, Array]],
    state: State,
    live: Array,
    batch: int,
    stragglers: float = 0,
) -> State:
    """Repeats `step(rows, which are real, their state) -> (their new state, still live)` until no row is live.

    A finished row's place in the batch goes to one that is waiting, so quick rows never idle beside slow ones. A short
    batch is padded, and what `step` makes of the padding is dropped.

    `stragglers` is the share of the live rows, up to half a batch, that may be left unfinished. It is under 1, so at
    least one live row finishes. The loop ends if each call of `step` brings a real row nearer to its end.
    """
    size = min(len(live), batch)

    def turn(carry: tuple[State, Array, Array]) -> tuple[State, Array, Array]:
        state, stack, height = carry
        base = jnp.maximum(height - size, 0)
        rows = jax.lax.dynamic_slice_in_dim(stack, base, size)
        taken = jnp.arange(size, dtype=jnp.int32) < height
        changed, still_live = step(rows, taken, jax.tree.map(lambda table: take(table, rows), state))
        state = jax.tree.map(lambda table, values: _put(table, rows, values, taken), state, changed)
        rows, left = _packed(rows, taken & still_live)
        return state, jax.lax.dynamic_update_slice_in_dim(stack, rows, base, 0), base + left

    start = state, *_packed(jnp.arange(len(live), dtype=jnp.int32), live)
    spared = jnp.minimum(start[2].astype(jnp.float32) * stragglers, size // 2).astype(jnp.int32)
    return jax.lax.while_loop(lambda carry: carry[2] > spared, turn, start)[0]
