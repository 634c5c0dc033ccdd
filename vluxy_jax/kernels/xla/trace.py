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
from .walk import END, next_leaf

_RAYS_PER_CHUNK = 4096
_RAYS_PER_STEP = 128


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

    def add_loose(total: Array, wall: tuple[Array, Array]) -> tuple[Array, None]:
        return total + _weights(index, rays, segments.body, segments.part, list(wall[0]), list(wall[1])), None

    in_tree = len(index.leaves) - index.loose
    loose = tuple(blocks[in_tree:].transpose(0, 2, 1).reshape(-1, blocks.shape[1]) for blocks in (index.leaves, index.tags))
    total, _ = jax.lax.scan(add_loose, jnp.zeros(length.shape, jnp.complex64), loose)
    if in_tree:
        total = _add_tree(index, rays, segments._replace(limit=limit), total)
    return jnp.minimum(total.real + total.imag, limit)


def _weights(index: WallIndex, rays: Rays, body: Array, part: Array, wall: list[Array], tags: list[Array]) -> Array:
    """The coarse and fine weights that rays meet, as one complex number so that one pass adds both."""
    owner, row = tags
    enters = (enters_solid if index.edges else enters_box)(rays, wall[2:])
    return jnp.where(enters & ((owner < 0) | (owner != body)) & (row != part), jax.lax.complex(wall[0], wall[1]), 0)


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
        met = _weights(index, rays, body, part, _fields(take(index.leaves, leaf)), _fields(take(index.tags, leaf)))
        total += jnp.where(stop.found, met.sum(1), 0)
        return (stop.onward, total), (stop.onward < END) & (total.real < take(segments.limit, rows))

    start = jnp.zeros(total.shape, jnp.int32), total
    return drain(visit, start, total.real < segments.limit, _RAYS_PER_STEP)[1]
