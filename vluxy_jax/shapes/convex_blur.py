"""How much of a solid made of convex pieces is in the way of a blurred ray."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import REMOTEST, dot
from .convex import AT_ONCE, Chosen, Convex, Piece, blocks_of, lanes, span_of, sum_over_pieces
from .local import Local, along_axis, depth_in_box, share_at

_REACH = 12  # blurs from a piece, beyond which its share is too small to matter
_LONGEST = 1e9  # half a size, so that the slope of a plane stays finite


class Blurred(NamedTuple):
    """The columns that a share changes with."""

    start: list[Array]
    heading: list[Array]
    half: list[Array]
    counted: Array
    blur: Array

    def depth_in(self, low: list[Array], high: list[Array]) -> Array:
        """That in a box whose corners are given as shares of `half`."""
        start = [self.start[i] - (low[i] + high[i]) / 2 * self.half[i] for i in range(3)]
        return depth_in_box(
            start, self.heading, self.counted, [(high[i] - low[i]) / 2 * self.half[i] for i in range(3)]
        )


class _Face(NamedTuple):
    normal: list[Array]  # of length 1, in studs
    behind: Array  # how far the segment starts behind it
    rise: Array  # towards it, for each stud of the segment


def blurred_pieces(convex: Convex, chosen: Chosen, reach: Array, local: Local, heading: Any, blur: Array) -> Array:
    """The pieces' shares are added, up to 1, so that no sound leaks through the seam between two of them."""
    line = Blurred(local.start, heading, [jnp.minimum(each, _LONGEST) for each in local.half], local.counted, blur)
    is_near = line.depth_in([-reach] * 3, [reach] * 3) > -_REACH * blur
    return _share(
        convex, Chosen(chosen.first, jnp.where(is_near, chosen.records, 0)), jax.lax.stop_gradient(local), line
    )


@jax.custom_jvp
def _share(convex: Convex, chosen: Chosen, local: Local, line: Blurred) -> Array:
    return jnp.minimum(sum_over_pieces(convex, chosen, (local, line), _is_near, _value)[..., 0], 1)


@_share.defjvp
def _share_jvp(primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    """The loop over pieces cannot be run backwards, so it adds up the slopes as it goes."""
    (convex, chosen, local, line), changes = primals, jax.tree.leaves(tangents[-1])
    sums = sum_over_pieces(convex, chosen, (local, line), _is_near, _value_and_slopes, 1 + len(changes))
    total, *slopes = jnp.moveaxis(sums, -1, 0)
    return jnp.minimum(total, 1), jnp.where(total < 1, sum(map(jnp.multiply, slopes, changes)), 0)


def _is_near(columns: tuple[Local, Blurred], piece: Piece) -> Array:
    return columns[1].depth_in(piece.low, piece.high) > -_REACH * columns[1].blur


def _value(convex: Convex, columns: tuple[Local, Blurred], piece: Piece) -> Array:
    return _share_of(convex, *columns, piece)(columns[1])


def _value_and_slopes(convex: Convex, columns: tuple[Local, Blurred], piece: Piece) -> Array:
    value, pull_back = jax.vjp(_share_of(convex, *columns, piece), columns[1])
    return jnp.concatenate([value, *jax.tree.leaves(pull_back(jnp.ones_like(value)))], 1)


def _share_of(convex: Convex, local: Local, line: Blurred, piece: Piece) -> Any:
    """A piece's share as a function of lines near `line`, with no loop in it."""
    span, planes = span_of(convex, local, piece), _shallowest(convex, line, piece)
    enters, is_around_start = span.is_entered_before(local.stop), span.is_around_start()

    def share(line: Blurred) -> Array:
        depth = _overlap(line, *(_face(convex, line, piece, number) for number in planes))
        # Beyond a sharp tip the planes alone would make the piece seem nearer than it is.
        return share_at(jnp.minimum(depth, line.depth_in(piece.low, piece.high)), enters, is_around_start, line.blur)

    return share


def _face(convex: Convex, line: Blurred, piece: Piece, number: Array) -> _Face:
    normal, offset = convex.plane(piece, number)
    normal = [normal[i] / line.half[i] for i in range(3)]
    scale = jax.lax.rsqrt(jnp.maximum(dot(normal, normal), 1 / _LONGEST**2))
    normal = [each * scale for each in normal]
    return _Face(normal, offset * scale - dot(normal, line.start), dot(normal, line.heading))


def _overlap(line: Blurred, a: _Face, b: _Face) -> Array:
    """The overlap on an axis: across the edge where the line would enter by `a` and leave by `b`, or else along `a`."""
    is_edge = (a.rise < 0) & (b.rise > 0)
    rises = jnp.where(is_edge, b.rise - a.rise, 1)
    of_a, of_b = b.rise / jnp.maximum(rises, 1 / _LONGEST), -a.rise / jnp.maximum(rises, 1 / _LONGEST)
    axis = [a.normal[i] * of_a + b.normal[i] * of_b for i in range(3)]
    across = along_axis(a.behind * of_a + b.behind * of_b, dot(axis, axis))
    return jnp.where(is_edge, across, a.behind + jax.nn.relu(-a.rise) * line.counted)


def _shallowest(convex: Convex, line: Blurred, piece: Piece) -> tuple[Array, Array]:
    """The two planes whose `_overlap` is the least. It is how far the segment must move to clear the piece."""
    blocks = blocks_of(piece)

    def look(turn: Array, best: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        first, second = (block * AT_ONCE for block in jnp.divmod(turn, blocks))
        faces = (
            jax.tree.map(partial(jnp.expand_dims, axis=axis), _face(convex, line, piece, start + lanes()))
            for start, axis in ((first, 2), (second, 1))
        )
        overlaps = _overlap(line._replace(counted=line.counted[:, None]), *faces).reshape(len(piece.planes), -1)
        least, place = overlaps.min(1, keepdims=True), overlaps.argmin(1, keepdims=True).astype(jnp.int32)
        found = least, first + place // AT_ONCE, second + place % AT_ONCE
        return jax.tree.map(partial(jnp.where, least < best[0]), found, best)

    none = jnp.zeros_like(piece.planes)
    return jax.lax.fori_loop(0, blocks**2, look, (jnp.full(none.shape, REMOTEST, jnp.float32), none, none))[1:]
