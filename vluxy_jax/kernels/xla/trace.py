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
from ..paths import flattened, rays_along
from ..query import Blockers
from . import dense
from .loops import as_records, batch_size, drain, in_chunks
from .walk import END, as_bits, as_flags, next_leaf

_RAYS_PER_CHUNK = 4096
_RAYS_PER_STEP = 128


@partial(jax.jit, static_argnames="platform")  # so that it is not traced again at each lowering
def count(platform: str, segments: Segments, walls: tuple[Blockers, ...]) -> Array:
    """The summed weight of the walls that each segment enters, up to its limit."""
    rays, batch = len(segments.start), batch_size(platform, _RAYS_PER_CHUNK)
    if rays <= batch or all(table.few for table in walls):
        return count_chunk(platform, segments._replace(limit=jnp.broadcast_to(segments.limit, rays)), walls)
    return in_chunks(lambda rows: count_chunk(platform, take_all(segments, rows), walls), rays, batch)


def count_chunk(platform: str, segments: Segments, walls: tuple[Blockers, ...]) -> Array:
    real = (is_finite(segments.start) & is_finite(segments.end))[:, None]
    segments = segments._replace(start=jnp.where(real, segments.start, 0), end=jnp.where(real, segments.end, 0))
    total = jnp.stack(dense.weigh(segments, walls), 1)
    for index, few in walls:
        if not few:
            total = _add_index(platform, index, flattened(segments), total)
    return jnp.minimum(total[:, 0] + total[:, 1], segments.limit)


def _add_index(platform: str, index: WallIndex, segments: Segments, total: Array) -> Array:
    rays = rays_along(segments, index.shape_of_walls)
    each_ray, body, part = jax.tree.map(lambda column: column[:, None], (rays, segments.body, segments.part))
    loose = _weights(index, jnp.full(1, len(index.leaves) - 1), each_ray, body, part)
    total += jnp.where(each_ray.counted > 0, loose, 0)
    return _add_tree(
        platform, index, rays, segments._replace(limit=jnp.where(rays.counted > 0, segments.limit, 0)), total
    )


def _weights(index: WallIndex, leaf: Array, rays: Rays, body: Array, part: Array) -> Array:
    """`[C, 2]`: the coarse and the fine weight that each of `[C, 1]` rays meets in its leaf."""
    owner, row = _fields(take(index.tags, leaf))
    enters = index.shape_of_walls.enters(rays, _fields(take(index.leaves, leaf)))
    met = as_bits(enters & ((owner < 0) | (owner != body)) & (row != part))
    # XLA copies what a gather reads if two steps use it, so each has its own.
    weights = (index.weights.at[leaf, i].get(mode="promise_in_bounds", wrap_negative_indices=False) for i in (0, 1))
    return jnp.stack([jnp.where(as_flags(met), each, 0).sum(1) for each in weights], 1)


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
        steps = [all_rays.end[i] - all_rays.origin[i] for i in range(3)]
        scales = [1 / jnp.where(jnp.abs(step) < 1e-12, 1e-12, step) for step in steps]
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
