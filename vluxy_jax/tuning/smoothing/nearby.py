"""Sums over the walls that lie near each line, by walking their index.

A line may pass any number of walls, so none are listed. The gradient walks the index again instead.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from ...kernels.columns import take
from ...kernels.xla.loops import batch_size
from ...kernels.xla.walk import END, as_bits, next_leaf
from ...scene import WallIndex

_LINES_AT_ONCE = 256
_LOOSE = -1  # the cursor of a line that has yet to meet the leaf outside the tree

Total = TypeVar("Total")
# From the index's `shared`, `[B, 1]` lines, `[B, 16]` walls and what all share, the `[B, 16]` terms of each sum.
Terms = Callable[[Any, Any, Any, Any], Any]


class Walk(NamedTuple):
    """Which leaves each line meets. None of it has a gradient."""

    index: WallIndex  # type: ignore[assignment]
    start: Array
    end: Array
    reach: Array  # walls whose bounds are farther than this from a line are left out
    wanted: Array


def sum_nearby(terms: Terms, walk: Walk, lines: Any, walls: Any, shared: Any) -> Any:
    """For each line, the sums of `terms` over the walls near it. `lines` and `walls` are pytrees of columns."""
    rows = walk.index.tags[:, 1] - walk.index.first
    leaves = jax.tree.map(lambda column: jnp.pad(column, (0, rows.size - len(column)))[rows], walls)
    return _summed(terms, jax.lax.stop_gradient(walk), lines, leaves, shared)


def _gathered(lines: Any, leaves: Any, line: Array, leaf: Array) -> tuple[Any, Any]:
    return jax.tree.map(partial(take, rows=line[:, None]), lines), jax.tree.map(partial(take, rows=leaf), leaves)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _summed(terms: Terms, walk: Walk, lines: Any, leaves: Any, shared: Any) -> Any:
    def sums(line: Array, leaf: Array) -> Any:
        return jax.tree.map(
            lambda each: each.sum(1), terms(walk.index.shared, *_gathered(lines, leaves, line, leaf), shared)
        )

    def add(totals: Any, line: Array, leaf: Array, is_real: Array) -> Any:
        return jax.tree.map(
            lambda total, more: total.at[line].add(jnp.where(is_real, more, 0)), totals, sums(line, leaf)
        )

    like = jax.eval_shape(sums, *[jnp.zeros(1, jnp.int32)] * 2)
    return _fold(walk, add, jax.tree.map(lambda _: jnp.zeros(len(walk.wanted), jnp.float32), like))


def _pull_back(terms: Terms, arguments: tuple[Any, ...], pulls: Any) -> tuple[Any, ...]:
    walk, lines, leaves, shared = arguments

    def add(slopes: Any, line: Array, leaf: Array, is_real: Array) -> Any:
        values, pull_back = jax.vjp(partial(terms, walk.index.shared), *_gathered(lines, leaves, line, leaf), shared)
        pulled = jax.tree.map(lambda pull: jnp.where(is_real, pull[line], 0)[:, None], pulls)
        more = _floats(pull_back(jax.tree.map(lambda pull, like: jnp.broadcast_to(pull, like.shape), pulled, values)))
        return (
            jax.tree.map(lambda total, each: total.at[line].add(each[:, 0]), slopes[0], more[0]),
            jax.tree.map(lambda total, each: total.at[leaf].add(each), slopes[1], more[1]),
            jax.tree.map(jnp.add, slopes[2], more[2]),
        )

    matters = sum(map(jnp.abs, jax.tree.leaves(pulls))) != 0
    zeros = jax.tree.map(jnp.zeros_like, _floats((lines, leaves, shared)))
    return None, *_fold(walk._replace(wanted=walk.wanted & matters), add, zeros)


_summed.defvjp(lambda terms, *arguments: (_summed(terms, *arguments), arguments), _pull_back)


def _floats(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf if leaf.dtype == jnp.float32 else None, tree)


def _fold(walk: Walk, add: Callable[[Total, Array, Array, Array], Total], total: Total) -> Total:
    """Calls `add(total, lines, leaves, which are real)` until each wanted line has met each leaf near it, once.

    A line that is finished gives its place in the batch to the next.
    """
    levels, loose = walk.index.levels(), len(walk.index.leaves) - 1
    queue, count = (
        jnp.flatnonzero(walk.wanted, size=len(walk.wanted)).astype(jnp.int32),
        walk.wanted.sum(dtype=jnp.int32),
    )
    size = min(len(queue), batch_size(jax.default_backend(), _LINES_AT_ONCE))

    def turn(carry: tuple[Total, Array, Array]) -> tuple[Total, Array, Array]:
        total, place, cursor = carry
        line, is_new = queue[jnp.minimum(place, len(queue) - 1)], cursor == _LOOSE
        is_near = partial(_is_near, walk.start[line], walk.end[line], walk.reach)
        stop = next_leaf(levels, is_near, as_bits(is_near(levels[0])), jnp.maximum(cursor, 0))
        leaf = jnp.where(is_new, loose, jnp.minimum(stop.leaf, loose))
        total = add(total, line, leaf, (place < count) & (is_new | stop.found))
        is_done = ~is_new & (stop.onward >= END)
        place = jnp.where(is_done, place.max() + jnp.cumsum(is_done, dtype=jnp.int32), place)
        return total, place, jnp.where(is_done, _LOOSE, jnp.where(is_new, 0, stop.onward))

    start = total, jnp.arange(size, dtype=jnp.int32), jnp.full(size, _LOOSE, jnp.int32)
    return jax.lax.while_loop(lambda carry: carry[1].min() < count, turn, start)[0]


def _is_near(start: Array, end: Array, reach: Array, boxes: Array) -> Array:
    """Whether each of `[B, 3]` segments meets each of its `[B, 6, 16]` boxes, grown by `reach`."""
    enter, leave = jnp.float32(0), jnp.float32(1)
    steps = [(end[:, i] - start[:, i])[:, None] for i in range(3)]
    grown = reach + 1e-5 * sum(map(jnp.abs, steps))  # so that no rounding hides a wall that is only touched
    for i, step in enumerate(steps):
        scale = 1 / jnp.where(jnp.abs(step) < 1e-12, 1e-12, step)
        low, high = (
            (boxes[:, i] - start[:, i, None] - grown) * scale,
            (boxes[:, 3 + i] - start[:, i, None] + grown) * scale,
        )
        enter = jnp.maximum(enter, jnp.where(scale > 0, low, high))
        leave = jnp.minimum(leave, jnp.where(scale > 0, high, low))
    return enter <= leave
