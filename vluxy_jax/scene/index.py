"""The tree of walls that every back end walks. Its shape depends on the number of walls alone, so it batches."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import EMPTY, clamp
from ..shapes import SHAPES, Shape
from .order import WIDTH, Sorting, arrange
from .rows import NOBODY

FEW_WALLS = 4 * WIDTH  # testing this many is quicker than any tree
_HEAVIEST = 2.0**24


class Pieces(NamedTuple):
    """Walls of one shape, as columns with a row per wall."""

    fields: list[Array]  # as their `Shape` takes them
    real: Array
    weight: Array
    owner: Array
    loss_db: Array | None = None


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WallIndex:
    """Walls in leaves of 16, under a 16-way tree of bounding boxes.

    The last `loose` leaves are outside the tree, and every ray tests them. They hold the largest walls, such as
    floors, which would swell each box above them.
    """

    leaves: Array  # [L, fields, 16]
    weights: Array  # [L, 2, 16]: coarse and fine. If the walls have losses, those follow, and it is [2 * L, 2, 16].
    tags: Array  # [L, 2, 16]: owner and row
    bounds: Array  # [N, 6, 16]: low and high corners of the walls, then of each level of the tree up to its root
    sorted_bounds: Array | None  # [L - 1, 6]: those of the tree's leaves, when they were last sorted
    kind: int = field(metadata={"static": True})  # a place in SHAPES
    count: int = field(metadata={"static": True})  # of walls
    first: int = field(default=0, metadata={"static": True})  # the row of the first of them
    shared: Any = None  # The table's own arrays, which it lends for a search. See `Shape.shared`.

    @property
    def shape_of_walls(self) -> Shape:
        return SHAPES[self.kind].using(self.shared)

    @property
    def loose(self) -> int:
        return 1 if self.count > FEW_WALLS else len(self.leaves)

    @property
    def has_losses(self) -> bool:
        return self.weights.shape[-3] > self.leaves.shape[-3]

    def of_losses(self) -> WallIndex:
        """The same index, with the losses for its weights."""
        return replace(self, weights=self.weights[..., self.leaves.shape[-3] :, :, :])

    def numbered_from(self, first: int) -> WallIndex:
        """The same index, for walls that follow `first` others."""
        return replace(self, tags=jnp.asarray(self.tags).at[:, 1].add(first), first=first) if first else self

    def blocking(self) -> tuple[np.ndarray, np.ndarray]:
        """On the host, the `[N, fields]` of the walls that have a weight or a loss, and their rows, in order."""
        place = np.argsort(np.asarray(self.tags)[:, 1].ravel())
        rows = np.flatnonzero(np.asarray(self.weights).sum(1).reshape(1 + self.has_losses, -1).any(0)[place])
        return np.asarray(self.leaves, np.float64)[place[rows] // WIDTH, :, place[rows] % WIDTH], rows

    def levels(self) -> list[Array]:
        """The blocks of bounds of each level of the tree, from the root down to the one whose lanes are leaves."""
        levels: list[Array] = []
        start, blocks = len(self.leaves), len(self.leaves) - self.loose
        while blocks > 1:
            blocks = -(-blocks // WIDTH)
            levels.insert(0, self.bounds[start : start + blocks])
            start += blocks
        return levels


def kind_of(shape: Shape) -> int:
    return [*map(type, SHAPES)].index(type(shape))


def build_index(shape: Shape, pieces: Pieces, previous: WallIndex | None) -> WallIndex:
    """Indexes walls. The order of `previous` is kept for as long as it stays tight, since sorting is the slow part."""
    is_kept = previous is not None and previous.count == len(pieces.real)
    return _index(
        shape, pieces, lambda corners, real: arrange(corners, real, _sorting_of(previous) if is_kept else None)
    )


def refit_index(shape: Shape, pieces: Pieces, old: WallIndex) -> WallIndex:
    """Indexes walls with no sort, in the order of `old` if that still lists each of them once."""

    def order(corners: Array, _real: Array) -> Sorting:
        (kept, bounds), rows = _sorting_of(old), jnp.arange(len(corners), dtype=jnp.int32)
        is_whole = jnp.zeros(len(rows), bool).at[kept].set(True, mode="drop", wrap_negative_indices=False).all()
        return Sorting(jnp.where(is_whole, kept, rows), bounds)

    return _index(shape, pieces, order)


def _sorting_of(index: Any) -> Sorting:
    return Sorting(index.tags[:, 1].reshape(-1), index.sorted_bounds)


def _index(shape: Shape, pieces: Pieces, sort: Callable[[Array, Array], Sorting]) -> WallIndex:
    count, pieces = len(pieces.real), jax.tree.map(_padded, jax.lax.stop_gradient(pieces))
    corners, leaves = _corners(shape, pieces), len(pieces.real) // WIDTH
    order, sorted_bounds = sort(jnp.stack(corners, 1), pieces.real) if count > FEW_WALLS else (None, None)

    def in_leaves(*columns: Array) -> Array:
        if order is None:
            return jnp.stack([column.reshape(leaves, WIDTH) for column in columns], 1)
        return jnp.stack(columns, 1)[order].reshape(leaves, WIDTH, len(columns)).transpose(0, 2, 1)

    owner = jnp.where(pieces.real & (pieces.owner >= 0), pieces.owner, NOBODY)
    summed = jax.tree.leaves((pieces.weight, pieces.loss_db))
    return WallIndex(
        leaves=in_leaves(*pieces.fields),
        weights=jnp.concatenate([in_leaves(*_in_parts(each, pieces.real)) for each in summed]),
        tags=in_leaves(owner, jnp.arange(len(owner), dtype=jnp.int32)),
        bounds=_levels(in_leaves(*corners), 0 if order is None else leaves - 1),
        sorted_bounds=sorted_bounds,
        kind=kind_of(shape),
        count=count,
    )


@jax.jit
def weights_in(index: WallIndex, weight: Array, loss_db: Array | None) -> Array:
    """The `weights` that `index` would have with another `weight` and `loss_db` for each of its walls."""
    leaves = len(index.leaves)

    def in_leaves(column: Array) -> Array:
        column = column[index.tags[:, 1]] if index.count > FEW_WALLS else column.reshape(leaves, WIDTH)
        return jnp.stack(_in_parts(column, index.bounds[:leaves, 0] <= index.bounds[:leaves, 3]), 1)

    return jnp.concatenate([in_leaves(_padded(each)) for each in jax.tree.leaves((weight, loss_db))])


def counted_weight(weight: Array) -> Array:
    """Weights or losses as they are added up: multiples of 2**-20."""
    return jnp.round(clamp(weight, 0, _HEAVIEST) * 2.0**20) * 2.0**-20


def _in_parts(weight: Array, real: Array) -> tuple[Array, Array]:
    """Splits weights into multiples of 2**-8 and the rest. Each part adds up exactly, so in any order."""
    weight = counted_weight(weight)
    coarse = jnp.floor(weight * 2.0**8) * 2.0**-8
    return jnp.where(real, coarse, 0), jnp.where(real, weight - coarse, 0)


def _padded(column: Array) -> Array:
    return jnp.pad(column, (0, -len(column) % WIDTH))


def _corners(shape: Shape, pieces: Pieces) -> list[Array]:
    """Six columns of bounds, grown by a few roundings so that they never hide a wall that a ray touches."""
    low, high = shape.bounds(pieces.fields)
    slack = [1e-6 * jnp.maximum(jnp.abs(low[i]), jnp.abs(high[i])) for i in range(3)]
    lows = [jnp.where(pieces.real, low[i] - slack[i], EMPTY) for i in range(3)]
    return lows + [jnp.where(pieces.real, high[i] + slack[i], -EMPTY) for i in range(3)]


def _levels(walls: Array, leaves_in_tree: int) -> Array:
    levels, level = [walls], walls[:leaves_in_tree]
    while len(level) > 1:
        padding = ((0, -len(level) % WIDTH), (0, 0))
        low = jnp.pad(level[:, :3].min(2), padding, constant_values=EMPTY)
        high = jnp.pad(level[:, 3:].max(2), padding, constant_values=-EMPTY)
        level = jnp.concatenate([low, high], 1).reshape(-1, WIDTH, 6).transpose(0, 2, 1)
        levels.append(level)
    return jnp.concatenate(levels)
