"""Trees of sources, whose nodes bound how loud and how near anything under them can be."""

from __future__ import annotations

import jax.numpy as jnp
from jax import Array

from ..._geometry import EMPTY, VAST
from ...scene.order import WIDTH
from ..columns import Hits, Sources, take_all
from ..formulas import ROUNDING
from ..laws import Law, length
from .curve import curve_order


def _empty_node(fields: int) -> Array:
    """A node is the two corners of a box, then the law's envelope."""
    return jnp.array([(EMPTY,) * 3 + (-EMPTY,) * 3 + (-1.0,) * (fields - 6)], jnp.float32)


def _as_nodes(law: Law, sources: Sources, width: int) -> tuple[Sources, Array, Array]:
    """The sources in curve order, a `[width, fields]` node for each, and their rows. The padding is never heard."""
    count = len(sources.position)
    order = curve_order(sources.position, jnp.broadcast_to(sources.channels != 0, (count,)))
    rows = jnp.pad(order, (0, width - count), constant_values=count - 1)
    sources = take_all(sources, rows)
    sources = sources._replace(channels=jnp.where(jnp.arange(width) < count, sources.channels, 0))
    nodes = jnp.concatenate([sources.position, sources.position, jnp.stack(law.envelope(sources), 1)], 1)
    return sources, jnp.where(sources.channels[:, None] != 0, nodes, _empty_node(nodes.shape[1])), rows


def _parents(nodes: Array) -> Array:
    children = nodes.reshape(-1, WIDTH, nodes.shape[1])
    return jnp.concatenate([children[..., :3].min(1), children[..., 3:].max(1)], 1)


def wide_tree(law: Law, sources: Sources) -> tuple[Sources, Array, list[Array]]:
    """Leaves of sources `[L, 16]`, their rows, and the `[B, fields, 16]` nodes of each level from the root down."""
    leaves = -(-len(sources.position) // WIDTH)
    sources, nodes, rows = _as_nodes(law, sources, leaves * WIDTH)
    levels: list[Array] = []
    while len(nodes) > WIDTH:
        nodes = _parents(nodes)
        nodes = jnp.concatenate([nodes, jnp.tile(_empty_node(nodes.shape[1]), (-len(nodes) % WIDTH, 1))])
        levels.insert(0, nodes.reshape(-1, WIDTH, nodes.shape[1]).transpose(0, 2, 1))
    in_leaves = Sources(*(column.reshape(leaves, WIDTH, *column.shape[1:]) for column in sources))
    return in_leaves, rows.reshape(leaves, WIDTH), levels


def best_case(law: Law, nodes: Array, position: Array) -> Hits:
    """For `[C, fields, 16]` nodes and `[C, 1, 3]` listeners, hits that none under a node outranks."""
    outside = [jnp.maximum(nodes[:, i] - position[..., i], position[..., i] - nodes[:, 3 + i]) for i in range(3)]
    gap = length([jnp.clip(part, 0, VAST) for part in outside]) * (1 - ROUNDING)
    loudness = law.loudest_at([nodes[:, field] for field in range(6, nodes.shape[1])], gap)
    return Hits(jnp.zeros(gap.shape, jnp.int32), loudness, gap, jnp.zeros_like(gap))
