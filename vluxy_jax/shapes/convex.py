"""Solids made of convex pieces, as in native/shapes/convex.h. Pieces run from -1 to 1 across a wall's box."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import dot
from .._rounding import divide
from .local import Local
from .span import Span

PIECE_WORDS, PLANE_WORDS = 8, 4
AT_ONCE = 8  # pieces, or planes
_PAIRS_ON_A_CPU, _PAIRS_ELSEWHERE = 64, 1 << 15


class Piece(NamedTuple):
    """A convex piece, or a box round the records that follow it."""

    low: list[Array]
    high: list[Array]
    first_plane: Array
    planes: Array  # If it is negative, that many records are within this box.


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Convex:
    """The pieces of all the walls of a table, as flat arrays."""

    pieces: Array  # the bits of each `Piece`
    planes: Array  # a normal and an offset. The solid is where the normal times a point is at most the offset.

    def piece(self, number: Array) -> Piece:
        words = _read(self.pieces.reshape(-1, PIECE_WORDS), number)
        corners = [word.view(jnp.float32) for word in words[:6]]
        return Piece(corners[:3], corners[3:], *words[6:])

    def plane(self, piece: Piece, number: Array) -> tuple[list[Array], Array]:
        """A piece's last plane stands for any after it."""
        place = piece.first_plane + jnp.minimum(number, piece.planes - 1)
        *normal, offset = _read(jax.lax.stop_gradient(self.planes).reshape(-1, PLANE_WORDS), place)
        return normal, offset

    def on_host(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `[N, 2, 3]` corners of each record, its `[N, 2]` first plane and their number, and `[P, 4]` planes."""
        words, planes = np.asarray(self.pieces).reshape(-1, PIECE_WORDS), np.asarray(self.planes)
        return words.view(np.float32)[:, :6].reshape(-1, 2, 3), words[:, 6:], planes.reshape(-1, PLANE_WORDS)


class Chosen(NamedTuple):
    """Which records each pair of a segment and a wall is to be tested against."""

    first: Array
    records: Array  # 0 for none


def _read(records: Array, rows: Array) -> list[Array]:
    taken = jnp.take(records, rows, 0, mode="clip")
    return [taken[..., i] for i in range(records.shape[1])]


def lanes() -> Array:
    return jnp.arange(AT_ONCE, dtype=jnp.int32)[None]


def blocks_of(piece: Piece) -> Array:
    """How many times `AT_ONCE` planes it takes to have all those of each piece."""
    return -(-piece.planes.max() // AT_ONCE)


def span_of(convex: Convex, local: Local, piece: Piece) -> Span:
    """For `[B, 1]` segments, and a piece for each."""
    start, end = ([divide(point[i], local.half[i]) for i in range(3)] for point in (local.start, local.end))
    step = [end[i] - start[i] for i in range(3)]

    def clip(block: Array, span: Span) -> Span:
        normal, offset = convex.plane(piece, block * AT_ONCE + lanes())
        each = Span.behind_plane(offset - dot(normal, start), dot(normal, step))
        return span & Span(each.enter.max(1, keepdims=True), each.leave.min(1, keepdims=True))

    endless = jnp.full_like(start[0], jnp.inf)
    return jax.lax.fori_loop(0, blocks_of(piece), clip, Span(-endless, endless))


def _is_near(local: Local, piece: Piece) -> Array:
    return local.is_near(piece.low, piece.high)


def _is_entered(convex: Convex, local: Local, piece: Piece) -> Array:
    return span_of(convex, local, piece).is_entered_before(local.stop).astype(jnp.float32)


def _is_around(convex: Convex, local: Local, piece: Piece) -> Array:
    return span_of(convex, local, piece).is_around_start().astype(jnp.float32)


def enters_pieces(convex: Convex, chosen: Chosen, local: Local) -> Array:
    return sum_over_pieces(convex, chosen, jax.lax.stop_gradient(local), _is_near, _is_entered)[..., 0] > 0


def starts_in_pieces(convex: Convex, chosen: Chosen, local: Local) -> Array:
    return sum_over_pieces(convex, chosen, jax.lax.stop_gradient(local), _is_near, _is_around)[..., 0] > 0


@partial(jax.jit, static_argnums=(3, 4, 5))
def sum_over_pieces(
    convex: Convex,
    chosen: Chosen,
    columns: Any,
    is_near: Callable[[Any, Piece], Array],
    terms: Callable[[Convex, Any, Piece], Array],
    width: int = 1,
) -> Array:
    """For each pair, the `[..., width]` sums of `terms` over its near pieces, until the first of them reaches 1.

    `columns` is a pytree of arrays that broadcast with `chosen`. Both functions get `[B, 1]` of them. Few pairs have
    any pieces, so those that do are queued, and one that is finished gives its place in the batch to the next.
    """
    shape = jnp.broadcast_shapes(*map(jnp.shape, jax.tree.leaves((chosen, columns))))
    if not (pairs := math.prod(shape)):
        return jnp.zeros((*shape, width), jnp.float32)
    is_wanted = jnp.broadcast_to(chosen.records > 0, shape).reshape(-1)
    wanted_so_far = jnp.cumsum(is_wanted, dtype=jnp.int32)
    places, queued = jnp.where(is_wanted, wanted_so_far - 1, pairs), wanted_so_far[-1]
    queue = jnp.zeros(pairs, jnp.int32).at[places].set(jnp.arange(pairs, dtype=jnp.int32), mode="drop")
    size = min(pairs, _PAIRS_ON_A_CPU if jax.default_backend() == "cpu" else _PAIRS_ELSEWHERE)

    def turn(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        total, place, cursor = carry
        pair = queue[jnp.minimum(place, pairs - 1)]
        (first, count), own = jax.tree.map(partial(_at, shape, pair[:, None]), (chosen, columns))
        number = cursor[:, None] + lanes()
        records = convex.piece(first + number)
        # XLA repeats a test for each use of its flags, but works out a sum of bits only once.
        near = jnp.where(is_near(own, records), 1 << lanes(), 0).sum(1, keepdims=True, dtype=jnp.int32)
        near = near >> lanes() & 1 != 0
        wanted = (place < queued)[:, None] & (number < count) & (records.planes > 0) & near
        lane = jnp.where(wanted, lanes(), AT_ONCE).min(1, keepdims=True)
        piece, is_found = convex.piece(first + cursor[:, None] + lane), lane < AT_ONCE
        piece = piece._replace(planes=jnp.where(is_found, piece.planes, 1))
        total = total.at[pair].add(jnp.where(is_found, terms(convex, own, piece), 0))
        past_groups = jnp.where(near, 0, lanes() + 1 - records.planes).max(1)
        cursor += jnp.where(wanted & (lanes() > lane), lanes(), jnp.maximum(past_groups, AT_ONCE)[:, None]).min(1)
        is_done = (cursor >= count[:, 0]) | (total[pair, 0] >= 1)
        place = jnp.where(is_done, place.max() + jnp.cumsum(is_done, dtype=jnp.int32), place)
        return total, place, jnp.where(is_done, 0, cursor)

    start = jnp.zeros((pairs, width), jnp.float32), jnp.arange(size, dtype=jnp.int32), jnp.zeros(size, jnp.int32)
    return jax.lax.while_loop(lambda carry: carry[1].min() < queued, turn, start)[0].reshape(*shape, width)


def _at(shape: tuple[int, ...], places: Array, column: Array) -> Array:
    """`column`, as if it were broadcast to `shape` and flattened."""
    row, stride, step = jnp.zeros_like(places), 1, 1
    for size, own in zip(reversed(shape), reversed(column.shape), strict=False):
        if own > 1:
            row += jax.lax.rem(jax.lax.div(places, jnp.int32(step)), jnp.int32(size)) * stride
        stride, step = stride * own, step * size
    return jnp.take(column.reshape(-1), row, mode="clip")
