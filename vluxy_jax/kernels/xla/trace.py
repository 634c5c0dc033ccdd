"""Counts the walls along segments."""

from __future__ import annotations

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import is_finite
from ...scene import WallIndex
from ...shapes import Rays
from ..columns import Segments, take, take_all
from ..paths import rays_along
from .loops import as_records, batch_size, drain, in_chunks
from .walk import END, as_bits, as_flags, next_leaf

_RAYS_PER_CHUNK = 4096
_RAYS_PER_STEP = 128


@partial(jax.jit, static_argnames="platform")  # so that it is not traced again at each lowering
def count(platform: str, segments: Segments, walls: tuple[WallIndex, ...]) -> Array:
    """The summed weight of the walls that each segment enters, up to its limit."""
    batch = batch_size(platform, _RAYS_PER_CHUNK)
    return in_chunks(lambda rows: count_chunk(platform, take_all(segments, rows), walls), len(segments.start), batch)


def count_chunk(platform: str, segments: Segments, walls: tuple[WallIndex, ...]) -> Array:
    real = (is_finite(segments.start) & is_finite(segments.end))[:, None]
    segments = segments._replace(start=jnp.where(real, segments.start, 0), end=jnp.where(real, segments.end, 0))
    total = jnp.zeros((len(real), 2), jnp.float32)
    for index in walls:
        total = _add_index(platform, index, segments, total)
    return jnp.minimum(total[:, 0] + total[:, 1], segments.limit)


def _add_index(platform: str, index: WallIndex, segments: Segments, total: Array) -> Array:
    rays = rays_along(segments, index.shape_of_walls)

    def add_loose(total: Array, leaf: Array) -> tuple[Array, None]:
        each_ray, body, part = jax.tree.map(lambda column: column[:, None], (rays, segments.body, segments.part))
        return total + _weights(index, leaf[None], each_ray, body, part), None

    in_tree = len(index.leaves) - index.loose
    more, _ = jax.lax.scan(add_loose, total, jnp.arange(in_tree, len(index.leaves), dtype=jnp.int32))
    total = jnp.where(rays.counted[:, None] > 0, more, total)
    limit = jnp.where(rays.counted > 0, segments.limit, 0)
    return _add_tree(platform, index, rays, segments._replace(limit=limit), total) if in_tree else total


def _weights(index: WallIndex, leaf: Array, rays: Rays, body: Array, part: Array) -> Array:
    """`[C, 2]`: the coarse and the fine weight that each of `[C, 1]` rays meets in its leaf."""

    # XLA copies what a gather reads if two steps use it, so each has its own.
    def read(fields: int | slice) -> Array:
        return index.leaves.at[leaf, fields].get(mode="promise_in_bounds", wrap_negative_indices=False)

    owner, row = _fields(take(index.tags, leaf))
    enters = index.shape_of_walls.enters(rays, _fields(read(slice(2, None))))
    met = as_bits(enters & ((owner < 0) | (owner != body)) & (row != part))
    return jnp.stack([jnp.where(as_flags(met), read(field), 0).sum(1) for field in (0, 1)], 1)


def _fields(blocks: Array) -> list[Array]:
    return [blocks[:, field] for field in range(blocks.shape[1])]


def _is_touched(rays: Rays, scale: list[Array], boxes: Array) -> Array:
    # The ray is made a little thick, so that no rounding lets it miss the bounds of a wall that it enters.
    slack = 1e-5 * rays.length
    enter, leave = jnp.float32(0), jnp.float32(1)
    for i in range(3):
        low = (boxes[:, i] - rays.origin[i] - slack) * scale[i]
        high = (boxes[:, 3 + i] - rays.origin[i] + slack) * scale[i]
        enter = jnp.maximum(enter, jnp.where(scale[i] > 0, low, high))
        leave = jnp.minimum(leave, jnp.where(scale[i] > 0, high, low))
    return enter <= leave


def _add_tree(platform: str, index: WallIndex, all_rays: Rays, segments: Segments, total: Array) -> Array:
    levels = index.levels()
    with jax.named_scope("rough"):  # The ray is thicker than the error.
        scales = [1 / jnp.where(jnp.abs(step) < 1e-12, 1e-12, step) for step in all_rays.step]
    at_root = jnp.zeros(len(total), jnp.int32)
    if levels:
        rays, scale = jax.tree.map(lambda column: column[:, None], (all_rays, scales))
        at_root = as_bits(_is_touched(rays, scale, levels[0]))
    read = as_records((all_rays, scales, segments.body, segments.part, segments.limit, at_root))

    def visit(rows: Array, _real: Array, state: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        cursor, total = state
        rays, scale, body, part, limit, at_root = read(rows)
        stop = next_leaf(levels, partial(_is_touched, rays, scale), at_root[:, 0], cursor)
        met = _weights(index, jnp.minimum(stop.leaf, len(index.leaves) - 1), rays, body, part)
        total += jnp.where(stop.found[:, None], met, 0)
        return (stop.onward, total), (stop.onward < END) & (total[:, 0] < limit[:, 0])

    start = jnp.zeros(len(total), jnp.int32), total
    return drain(visit, start, total[:, 0] < segments.limit, batch_size(platform, _RAYS_PER_STEP))[1]
