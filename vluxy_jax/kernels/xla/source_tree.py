"""Trees of sources, whose nodes bound how loud and how near anything under them can be."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import EMPTY, VAST
from ...scene.order import WIDTH
from ..columns import Hits, Sources, take_all
from ..formulas import ROUNDING
from ..laws import Law, length
from .curve import curve_order


def _empty_node(fields: int) -> Array:
    """A node is the two corners of a box, then the law's envelope. In a level, the bits of its channels follow."""
    return jnp.array([(EMPTY,) * 3 + (-EMPTY,) * 3 + (-1.0,) * (fields - 6)], jnp.float32)


def _in_leaves(sources: Sources, order: Array) -> tuple[Sources, Array]:
    """The sources in an order, and their rows, as `[L, 16]`. The padding is never heard."""
    count = len(order)
    rows = jnp.pad(order, (0, -count % WIDTH), constant_values=count - 1).reshape(-1, WIDTH)
    leaves = take_all(sources, rows)
    return leaves._replace(
        channels=jnp.where(jnp.arange(rows.size).reshape(rows.shape) < count, leaves.channels, 0)
    ), rows


def _any_bits(channels: Array) -> Array:
    return jax.lax.reduce(channels, jnp.zeros((), channels.dtype), jax.lax.bitwise_or, (channels.ndim - 1,))


def wide_tree(law: Law, sources: Sources) -> tuple[Sources, Array, list[Array]]:
    """Leaves of sources `[L, 16]`, their rows, and the `[B, fields, 16]` nodes of each level from the root down."""
    present = jnp.broadcast_to(sources.channels != 0, (len(sources.position),))
    leaves, rows = _in_leaves(sources, curve_order(sources.position, present))
    nodes = jnp.concatenate([leaves.position, leaves.position, jnp.stack(law.envelope(leaves), 2)], 2)
    channels, empty = leaves.channels, _empty_node(nodes.shape[2])
    nodes = jnp.where(channels[..., None] != 0, nodes, empty[None])
    levels: list[Array] = []
    while not levels or len(nodes) > 1:
        padding = -len(nodes) % WIDTH
        parents = jnp.concatenate([nodes[..., :3].min(1), nodes[..., 3:].max(1)], 1)
        nodes = jnp.concatenate([parents, jnp.tile(empty, (padding, 1))]).reshape(-1, WIDTH, empty.size)
        channels = jnp.pad(_any_bits(channels), (0, padding)).reshape(-1, WIDTH)
        levels.insert(0, jnp.concatenate([nodes.transpose(0, 2, 1), channels[:, None].view(jnp.float32)], 1))
    return leaves, rows, levels


def by_owner(sources: Sources, focus: Array) -> tuple[Sources, Array, Array, Array]:
    """Leaves of sources in the order of their owners, their rows, and the first and last leaf for each `focus`.

    The last is -1 where there is no focus, or where its sources are so many that the tree finds one sooner.
    """
    count = len(sources.position)

    def sort() -> tuple[Array, Array, Array]:
        owners = jnp.broadcast_to(jnp.where(sources.channels != 0, sources.owner, -1), count)
        owners, order = jax.lax.sort((owners, jnp.arange(count, dtype=jnp.int32)), num_keys=1)
        first, stop = (jnp.searchsorted(owners, focus, side).astype(jnp.int32) for side in ("left", "right"))
        first = jnp.minimum(first, count - 1)
        is_listed = (focus >= 0) & (stop - first <= int(WIDTH * count**0.5))
        return order, first // WIDTH, jnp.where(is_listed, jnp.maximum(stop - 1, first) // WIDTH, -1)

    unsorted = jnp.zeros(count, jnp.int32), jnp.zeros_like(focus), jnp.full_like(focus, -1)
    order, first, last = jax.lax.cond((focus >= 0).any(), sort, lambda: unsorted)
    return *_in_leaves(sources, order), first, last


def best_case(law: Law, nodes: Array, position: Array, channels: Array) -> Hits:
    """For `[C, fields, 16]` nodes and `[C, 1, 3]` listeners, hits that none under a node outranks."""
    outside = [jnp.maximum(nodes[:, i] - position[..., i], position[..., i] - nodes[:, 3 + i]) for i in range(3)]
    gap = length([jnp.clip(part, 0, VAST) for part in outside]) * (1 - ROUNDING)
    loudness = law.loudest_at([nodes[:, field] for field in range(6, nodes.shape[1] - 1)], gap)
    loudness = jnp.where(nodes[:, -1].view(channels.dtype) & channels != 0, loudness, -1)
    return Hits(jnp.zeros(gap.shape, jnp.int32), loudness, gap, jnp.zeros_like(gap))
