"""Trees of sources, whose nodes bound how loud and how near anything under them can be."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ...scene.index import EMPTY, WIDTH
from ...scene.rows import VAST
from .. import laws
from ..query import Hits, Sources, take_all
from .curve import curve_order

# Bounds and values come from different compiled loops, which may round differently.
ROUNDING = 1e-6
# A node is a box, then gain, power, floor, end and tail. Under it no sound is louder at distance d than
# min(gain, max(power / d, floor)). Beyond `end` only Inverse sounds are left, and `tail` replaces `power`.
_EMPTY_NODE = (EMPTY,) * 3 + (-EMPTY,) * 3 + (-1.0,) * 5


def _as_nodes(sources: Sources, width: int) -> tuple[Sources, Array, Array]:
    """The sources in curve order, a `[width, 11]` node for each, and their rows. The padding is never heard."""
    count = len(sources.position)
    order = curve_order(sources.position, jnp.broadcast_to(sources.channels != 0, (count,)))
    rows = jnp.pad(order, (0, width - count), constant_values=count - 1)
    sources = take_all(sources, rows)
    sources = sources._replace(channels=jnp.where(jnp.arange(width) < count, sources.channels, 0))
    near, far, mode = sources.near, sources.far, sources.mode
    # The distance at which distance * loudness peaks.
    peak = jnp.maximum(near, jnp.where(mode == laws.LINEAR, far / 2, jnp.where(mode == laws.LINEAR_SQUARE, far / 3, 0)))
    power = peak * laws.roll_off(peak, near, far, mode) * (1 + 10 * ROUNDING) * sources.gain
    floor = sources.gain * laws.roll_off(jnp.float32(jnp.inf), near, far, mode)
    fades = laws.fades_out(mode)
    envelope = jnp.stack([sources.gain, power, floor, jnp.where(fades, far, 0), jnp.where(fades, 0, power)], 1)
    nodes = jnp.concatenate([sources.position, sources.position, envelope], 1)
    return sources, jnp.where(sources.channels[:, None] != 0, nodes, jnp.array([_EMPTY_NODE], jnp.float32)), rows


def _parents(nodes: Array) -> Array:
    children = nodes.reshape(-1, WIDTH, nodes.shape[1])
    return jnp.concatenate([children[..., :3].min(1), children[..., 3:].max(1)], 1)


def wide_tree(sources: Sources) -> tuple[Sources, Array, list[Array]]:
    """Leaves of sources `[L, 16]`, their rows, and the `[B, 11, 16]` nodes of each level from the root down."""
    leaves = -(-len(sources.position) // WIDTH)
    sources, nodes, rows = _as_nodes(sources, leaves * WIDTH)
    levels: list[Array] = []
    while len(nodes) > WIDTH:
        nodes = _parents(nodes)
        nodes = jnp.concatenate([nodes, jnp.tile(jnp.array([_EMPTY_NODE], jnp.float32), (-len(nodes) % WIDTH, 1))])
        levels.insert(0, nodes.reshape(-1, WIDTH, nodes.shape[1]).transpose(0, 2, 1))
    in_leaves = Sources(*(column.reshape(leaves, WIDTH, *column.shape[1:]) for column in sources))
    return in_leaves, rows.reshape(leaves, WIDTH), levels


def best_case(noises: bool, nodes: Array, position: Array) -> Hits:
    """For `[C, 11, 16]` nodes and `[C, 1, 3]` listeners, hits that none under a node outranks."""
    outside = [jnp.maximum(nodes[:, i] - position[..., i], position[..., i] - nodes[:, 3 + i]) for i in range(3)]
    gap = laws.length([jnp.clip(part, 0, VAST) for part in outside]) * (1 - ROUNDING)
    loudness, power, floor, end, tail = (nodes[:, field] for field in range(6, 11))
    if not noises:
        with jax.named_scope("rough"):  # `power` was grown by more than the error.
            faded = jnp.maximum(jnp.where(gap > end, tail, power) / jnp.where(gap > 0, gap, 1), floor)
        loudness = jnp.where(gap > 0, jnp.minimum(loudness, faded), loudness)
    return Hits(jnp.zeros(gap.shape, jnp.int32), loudness, gap, jnp.zeros_like(gap))
