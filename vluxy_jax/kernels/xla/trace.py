"""Counts the walls along segments."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ...scene import WallIndex
from ...scene.rows import is_finite
from .. import laws
from ..query import Segments, take, take_all
from .crossing import Rays, enters_box, enters_solid
from .loops import drain, in_chunks
from .walk import END, as_bits, as_flags, next_leaf

_RAYS_PER_CHUNK = 4096
_RAYS_PER_STEP = 64


def count(segments: Segments, index: WallIndex) -> Array:
    """The summed weight of the walls that each segment enters, up to its limit."""
    return in_chunks(lambda rows: count_chunk(take_all(segments, rows), index), len(segments.start), _RAYS_PER_CHUNK)


def count_chunk(segments: Segments, index: WallIndex) -> Array:
    real = is_finite(segments.start) & is_finite(segments.end)
    origin = [jnp.where(real, segments.start[:, i], 0) for i in range(3)]
    step = [jnp.where(real, segments.end[:, i], 0) - origin[i] for i in range(3)]
    length = laws.length(step)
    rays = Rays(origin, step, length, length - segments.margin)
    limit = jnp.where(rays.counted > 0, segments.limit, 0)

    def add_loose(total: Array, leaf: tuple[Array, Array]) -> tuple[Array, None]:
        each_ray, body, part = jax.tree.map(lambda column: column[:, None], (rays, segments.body, segments.part))
        return total + _weights(index.edges, each_ray, body, part, leaf[0][None], leaf[1][None]), None

    in_tree = len(index.leaves) - index.loose
    loose = index.leaves[in_tree:], index.tags[in_tree:]
    total, _ = jax.lax.scan(add_loose, jnp.zeros((len(length), 2), jnp.float32), loose)
    if in_tree:
        total = _add_tree(index, rays, segments._replace(limit=limit), total)
    return jnp.minimum(total[:, 0] + total[:, 1], limit)


def _weights(edges: bool, rays: Rays, body: Array, part: Array, leaves: Array, tags: Array) -> Array:
    """`[C, 2]`: the coarse and the fine weight that each of `[C, 1]` rays meets in its leaf."""
    owner, row = _fields(tags)
    enters = (enters_solid if edges else enters_box)(rays, _fields(leaves)[2:])
    met = as_bits(enters & ((owner < 0) | (owner != body)) & (row != part))
    return jnp.where(as_flags(met)[:, None], leaves[:, :2], 0).sum(2)


def _fields(blocks: Array) -> list[Array]:
    return [blocks[:, field] for field in range(blocks.shape[1])]


def _add_tree(index: WallIndex, all_rays: Rays, segments: Segments, total: Array) -> Array:
    levels = index.levels()
    scales = [1 / jnp.where(jnp.abs(step) < 1e-12, 1e-12, step) for step in all_rays.step]

    def visit(rows: Array, state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        cursor, total = state
        rays, scale, body, part = jax.tree.map(
            lambda column: take(column, rows)[:, None], (all_rays, scales, segments.body, segments.part)
        )
        # The ray is made a little thick, so that no rounding lets it miss the bounds of a wall that it enters.
        slack = 1e-5 * rays.length

        def is_touched(boxes: Array) -> Array:
            enter, leave = jnp.float32(0), jnp.float32(1)
            for i in range(3):
                low = (boxes[:, i] - rays.origin[i] - slack) * scale[i]
                high = (boxes[:, 3 + i] - rays.origin[i] + slack) * scale[i]
                enter = jnp.maximum(enter, jnp.where(scale[i] > 0, low, high))
                leave = jnp.minimum(leave, jnp.where(scale[i] > 0, high, low))
            return enter <= leave

        stop = next_leaf(levels, is_touched, cursor)
        leaf = jnp.minimum(stop.leaf, len(index.leaves) - 1)
        met = _weights(index.edges, rays, body, part, take(index.leaves, leaf), take(index.tags, leaf))
        total += jnp.where(stop.found[:, None], met, 0)
        return (stop.onward, total), (stop.onward < END) & (total[:, 0] < take(segments.limit, rows))

    start = jnp.zeros(len(total), jnp.int32), total
    return drain(visit, start, total[:, 0] < segments.limit, _RAYS_PER_STEP)[1]
