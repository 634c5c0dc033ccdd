"""Counts the walls along segments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jax import Array

from ...scene import WallIndex
from ...scene.index import EMPTY, WIDTH
from ...scene.rows import is_finite
from .. import laws
from ..query import Segments, take, take_all
from .crossing import Rays, enters_box, enters_solid
from .loops import DONE, ROOT, advance, heap, in_chunks, skip

_STEPS_BETWEEN_TESTS = 8


def count(segments: Segments, index: WallIndex) -> Array:
    """The summed weight of the walls that each segment enters, up to its limit."""
    tracer = Tracer(index)
    return in_chunks(lambda rows: tracer.count(take_all(segments, rows)), len(segments.start))


def merge_boxes(a: Array, b: Array) -> Array:
    """Merges rows that hold three lower bounds and then upper bounds."""
    return jnp.concatenate([jnp.minimum(a[:, :3], b[:, :3]), jnp.maximum(a[:, 3:], b[:, 3:])], 1)


class Tracer:
    """The index recast as a binary tree, which a ray can walk with one integer for its whole state."""

    def __init__(self, index: WallIndex) -> None:
        def by_wall(blocks: Array) -> Array:
            return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])

        leaves = len(index.leaves)
        self.enters = enters_solid if index.edges else enters_box
        self.walls, self.tags = by_wall(index.leaves), by_wall(index.tags)
        self.in_tree = (leaves - index.loose) * WIDTH
        if self.in_tree:
            empty = jnp.array([EMPTY] * 3 + [-EMPTY] * 3, jnp.float32)
            self.tree = heap(by_wall(index.bounds[: leaves - index.loose]), merge_boxes, empty)

    def count(self, segments: Segments) -> Array:
        """As the function `count`, for one chunk."""
        real = is_finite(segments.start) & is_finite(segments.end)
        origin = [jnp.where(real, segments.start[:, i], 0) for i in range(3)]
        step = [jnp.where(real, segments.end[:, i], 0) - origin[i] for i in range(3)]
        length = laws.length(step)
        rays = Rays(origin, step, length, length - segments.margin)
        live = (rays.counted > 0) & (segments.limit > 0)

        def weights(wall: Sequence[Array], owner: Array, row: Array) -> Array:
            """The coarse and fine weights that each ray meets, as one complex number so that one pass adds both."""
            blocks = self.enters(rays, wall[2:]) & ((owner < 0) | (owner != segments.body)) & (row != segments.part)
            return jnp.where(blocks, jax.lax.complex(wall[0], wall[1]), 0)

        def add_loose(total: Array, wall: tuple[Array, Array]) -> tuple[Array, None]:
            return total + weights(list(wall[0]), *wall[1]), None

        loose = self.walls[self.in_tree :], self.tags[self.in_tree :]
        total, _ = jax.lax.scan(add_loose, jnp.zeros(length.shape, jnp.complex64), loose)
        if self.in_tree:
            total = self._walk(rays, jnp.where(live, segments.limit, 0), weights, total)
        return jnp.where(live, jnp.minimum(total.real + total.imag, segments.limit), 0)

    def _walk(self, rays: Rays, limit: Array, weights: Callable[..., Array], total: Array) -> Array:
        first_leaf = len(self.tree) // 2
        slack = 1e-5 * rays.length
        scale = [1 / jnp.where(jnp.abs(step) < 1e-12, 1e-12, step) for step in rays.step]

        def is_near(node: Array) -> Array:
            box = take(self.tree, node)
            enter, leave = jnp.float32(0), jnp.float32(1)
            for i in range(3):
                low = (box[:, i] - rays.origin[i] - slack) * scale[i]
                high = (box[:, 3 + i] - rays.origin[i] + slack) * scale[i]
                enter = jnp.maximum(enter, jnp.where(scale[i] > 0, low, high))
                leave = jnp.minimum(leave, jnp.where(scale[i] > 0, high, low))
            return enter <= leave

        def visit(state: tuple[Array, Array]) -> tuple[Array, Array]:
            node, total = state
            node = advance(node, is_near, first_leaf, _STEPS_BETWEEN_TESTS)
            slot = jnp.clip(node - first_leaf, 0, self.in_tree - 1)
            met = weights(list(take(self.walls, slot).T), *take(self.tags, slot).T)
            total += jnp.where(node == slot + first_leaf, met, 0)
            node = jnp.where(node >= first_leaf, skip(node), node)
            return jnp.where(total.real < limit, node, DONE), total

        start = jnp.where(total.real < limit, ROOT, DONE).astype(jnp.int32)
        return jax.lax.while_loop(lambda state: jnp.any(state[0] != DONE), visit, (start, total))[1]
