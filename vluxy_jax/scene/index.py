"""The tree of walls that every back end walks. Its shape depends on the number of walls alone, so it batches."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import EMPTY, VAST, clamp
from ..shapes import SHAPES, Shape
from .kd import kd_order
from .rows import NOBODY

WIDTH = 16  # walls in a leaf, and children of a node
FEW_LEAVES = 4  # testing this many is quicker than any tree
_HEAVIEST = 2.0**24
_RESORT_GROWTH = 1.25


class Pieces(NamedTuple):
    """Walls of one shape, as columns with a row per wall."""

    fields: list[Array]  # as their `Shape` takes them
    real: Array
    weight: Array
    owner: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WallIndex:
    """Walls in leaves of 16, under a 16-way tree of bounding boxes.

    The last `loose` leaves are outside the tree, and every ray tests them. They hold the largest walls, such as
    floors, which would swell each box above them.
    """

    leaves: Array  # [L, 2 + fields, 16]: coarse weight, fine weight, then `Pieces.fields`
    tags: Array  # [L, 2, 16]: owner and row
    bounds: Array  # [N, 6, 16]: low and high corners of the walls, then of each level of the tree up to its root
    sorted_girth: Array  # how large the leaves were when last sorted
    kind: int = field(metadata={"static": True})  # a place in SHAPES
    count: int = field(metadata={"static": True})  # of walls

    @property
    def shape_of_walls(self) -> Shape:
        return SHAPES[self.kind]

    @property
    def loose(self) -> int:
        return _loose_leaves(self.leaves.shape[-3])

    def numbered_from(self, first: int) -> WallIndex:
        """The same index, for walls that follow `first` others."""
        return replace(self, tags=jnp.asarray(self.tags).at[:, 1].add(first)) if first else self

    def blocking(self) -> tuple[np.ndarray, np.ndarray]:
        """On the host, the `[N, fields]` of the walls that weigh anything, and their rows, in order."""
        walls = np.asarray(self.leaves, np.float64).transpose(0, 2, 1).reshape(-1, self.leaves.shape[1])
        walls = walls[np.argsort(np.asarray(self.tags)[:, 1].ravel())]
        rows = np.flatnonzero(walls[:, 0] + walls[:, 1])
        return walls[rows, 2:], rows

    def levels(self) -> list[Array]:
        """The blocks of bounds of each level of the tree, from the root down to the one whose lanes are leaves."""
        levels: list[Array] = []
        start, blocks = len(self.leaves), len(self.leaves) - self.loose
        while blocks > 1:
            blocks = -(-blocks // WIDTH)
            levels.insert(0, self.bounds[start : start + blocks])
            start += blocks
        return levels


def _loose_leaves(leaves: int) -> int:
    return leaves if leaves <= FEW_LEAVES else 1


def build_index(shape: Shape, pieces: Pieces, previous: WallIndex | None) -> WallIndex:
    """Indexes walls. The order of `previous` is kept for as long as it stays tight, since sorting is the slow part."""
    count, pieces = len(pieces.real), _pad(jax.lax.stop_gradient(pieces))
    corners = _corners(shape, pieces)
    leaves = len(corners) // WIDTH
    in_tree = (leaves - _loose_leaves(leaves)) * WIDTH

    def girth(order: Array) -> Array:
        leaf = corners[order[:in_tree]].reshape(-1, WIDTH, 6)
        span = leaf[..., 3:].max(1) - leaf[..., :3].min(1)
        return jnp.where((span > 0) & (span < VAST / 2), span, 0).sum()

    def sort() -> tuple[Array, Array]:
        span = jnp.minimum(corners[:, 3:] - corners[:, :3], VAST / 2)
        size = jnp.where(pieces.real, jnp.where(span < VAST / 2, span, 0).sum(1), -1)
        by_size = jnp.argsort(size).astype(jnp.int32)
        rest = by_size[:in_tree]
        # Splitting on both corners also parts large walls from small ones.
        order = jnp.concatenate([rest[kd_order(corners[rest], pieces.real[rest], WIDTH)], by_size[in_tree:]])
        return order, girth(order)

    if not in_tree:
        order, sorted_girth = jnp.arange(len(corners), dtype=jnp.int32), jnp.float32(0)
    elif previous is None or previous.tags.shape[0] != leaves:
        order, sorted_girth = sort()
    else:
        kept = previous.tags[:, 1].reshape(-1), previous.sorted_girth
        order, sorted_girth = jax.lax.cond(girth(kept[0]) > _RESORT_GROWTH * kept[1], sort, lambda: kept)

    def in_leaves(table: Array) -> Array:
        return (table[order] if in_tree else table).reshape(leaves, WIDTH, table.shape[1]).transpose(0, 2, 1)

    weights = _fixed_point(jnp.where(pieces.real, pieces.weight, 0))
    row = jnp.arange(len(corners), dtype=jnp.int32)
    return WallIndex(
        leaves=in_leaves(jnp.stack([*weights, *pieces.fields], 1)),
        tags=in_leaves(jnp.stack([pieces.owner, row], 1)),
        bounds=_levels(in_leaves(corners), in_tree // WIDTH),
        sorted_girth=sorted_girth,
        kind=SHAPES.index(shape),
        count=count,
    )


def _pad(pieces: Pieces) -> Pieces:
    padding = -len(pieces.real) % WIDTH
    padded = jax.tree.map(lambda values: jnp.pad(values, (0, padding)), pieces)
    return padded._replace(owner=jnp.where(padded.real & (padded.owner >= 0), padded.owner, NOBODY))


def _corners(shape: Shape, pieces: Pieces) -> Array:
    """`[W, 6]` bounds, grown by a few roundings so that they never hide a wall that a ray touches."""
    low, high = (jnp.stack(corner, 1) for corner in shape.bounds(pieces.fields))
    slack = 1e-6 * jnp.maximum(jnp.abs(low), jnp.abs(high))
    real = pieces.real[:, None]
    return jnp.concatenate([jnp.where(real, low - slack, EMPTY), jnp.where(real, high + slack, -EMPTY)], 1)


def _fixed_point(weight: Array) -> tuple[Array, Array]:
    """Splits weights into multiples of 2**-8 and of 2**-20. Each part adds up exactly, so in any order."""
    weight = jnp.round(clamp(weight, 0, _HEAVIEST) * 2.0**20) * 2.0**-20
    coarse = jnp.floor(weight * 2.0**8) * 2.0**-8
    return coarse, weight - coarse


def _levels(walls: Array, leaves_in_tree: int) -> Array:
    levels, level = [walls], walls[:leaves_in_tree]
    while len(level) > 1:
        padding = ((0, -len(level) % WIDTH), (0, 0))
        low = jnp.pad(level[:, :3].min(2), padding, constant_values=EMPTY)
        high = jnp.pad(level[:, 3:].max(2), padding, constant_values=-EMPTY)
        level = jnp.concatenate([low, high], 1).reshape(-1, WIDTH, 6).transpose(0, 2, 1)
        levels.append(level)
    return jnp.concatenate(levels)
