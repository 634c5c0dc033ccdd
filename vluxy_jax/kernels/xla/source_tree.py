"""A binary tree of sources whose nodes bound how loud and how near anything under them can be."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ...scene.index import EMPTY
from ...scene.rows import VAST
from .. import laws
from ..query import Hits, Sources, take, take_all
from .curve import curve_order
from .loops import heap
from .trace import merge_boxes

_ROUNDING = 1e-6


class SourceTree:
    """Under a node, no sound is louder at distance d than `min(gain, max(power / d, floor))`, and 0 past `end`."""

    def __init__(self, sources: Sources) -> None:
        count = len(sources.position)
        present = jnp.broadcast_to(sources.channels != 0, (count,))
        order = curve_order(sources.position, present)
        sources = take_all(sources, order)
        near, far, fades = sources.near, sources.far, laws.fades_out(sources.mode)
        # The distance at which distance * loudness peaks.
        peak = jnp.where(sources.mode == laws.LINEAR, far / 2, jnp.where(fades, far / 3, near))
        peak = jnp.where(sources.mode == laws.INVERSE_TAPERED, near, jnp.maximum(peak, near))
        power = peak * laws.roll_off(peak, near, far, sources.mode) * (1 + 10 * _ROUNDING) * sources.gain
        floor = sources.gain * laws.roll_off(jnp.float32(jnp.inf), near, far, sources.mode)
        envelope = jnp.stack([sources.gain, power, floor, jnp.where(fades, far, jnp.inf)], 1)
        empty = jnp.array([EMPTY] * 3 + [-EMPTY] * 3 + [-1] * 4, jnp.float32)
        leaves = jnp.concatenate([sources.position, sources.position, envelope], 1)
        self.nodes = heap(jnp.where(present[order, None], leaves, empty), merge_boxes, empty)
        self.lowest_row = heap(order, jnp.minimum, jnp.int32(count - 1))
        self.first_leaf = len(self.nodes) // 2
        self.depth = self.first_leaf.bit_length() - 1

    def bound(self, noises: bool, node: Array, position: list[Array]) -> Hits:
        """A hit that none under `node` outranks. Its loudness is negative if the node is empty."""
        values = take(self.nodes, node)
        outside = [jnp.maximum(values[:, i] - position[i], position[i] - values[:, 3 + i]) for i in range(3)]
        gap = laws.length([jnp.clip(part, 0, VAST) for part in outside]) * (1 - _ROUNDING)
        loudness, power, floor, end = (values[:, i] for i in range(6, 10))
        if not noises:
            faded = jnp.where(gap > end, 0, jnp.maximum(power / jnp.where(gap > 0, gap, 1), floor))
            loudness = jnp.where(gap > 0, jnp.minimum(loudness, faded), loudness)
        return Hits(take(self.lowest_row, node), loudness, gap, jnp.zeros_like(gap))

    def mirror(self, node: Array, path: Array) -> Array:
        """Renames nodes so that a depth-first walk goes down `path` first, and then outwards from it."""
        level = 31 - jax.lax.clz(jnp.maximum(node, 1))
        return node ^ (path >> (self.depth - level))
