"""Terrain as the kernels read it. native/shapes/terrain_grid.h has the same layout."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .terrain_field import AIR, BRICK, MOST_CELLS, Field

BRICK_WORDS = (BRICK + 1) * (BRICK + 1) * BRICK
COARSE_STEP = 32  # steps of height in one of depth
_FINEST = 32  # steps of height in a cell
_MOST_POSTS = 1 << 22
_BRICKS_AT_ONCE = 4096


class Header(NamedTuple):
    cells_x: Any
    cells_y: Any
    cells_z: Any
    stride: Any  # cells from one post of the skyline to the next
    steps: Any  # of height, in a cell
    slope: Any

    @property
    def cells(self) -> list[Any]:
        return list(self[:3])

    @property
    def places(self) -> list[Any]:
        """The shape of the directory."""
        return [(size + BRICK - 1) // BRICK for size in self.cells]


HEADER_WORDS = len(Header._fields)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class TerrainGrid:
    """A field in two arrays of words.

    Its skyline is a map of posts, each of which speaks for all that is within a stride of it. A post's high 16 bits
    are a height above which there is only air. The next 8 say how far under that a layer of solid starts, and the last
    8 how deep it is.
    """

    tables: Array  # the header, the directory as the first word of each brick, and the skyline by x and z
    bricks: Array  # [B, 9, 9, 8], flat. A word has the value at a corner in its low half, then that at the next z.

    @classmethod
    def of(cls, field: Field) -> TerrainGrid:
        columns = field.directory[:, 0].size * BRICK**2
        stride = next((stride for stride in (1, 2, 4) if columns <= _MOST_POSTS * stride**2), BRICK)
        steps = min(_FINEST, MOST_CELLS // int(field.cells[1]))
        header = Header(field.cells[0], field.cells[1], field.cells[2], stride, steps, field.slope)
        tables = header, field.directory.ravel() * BRICK_WORDS, _skyline(field, stride, steps).ravel()
        words = field.bricks[..., 1:].astype(np.int32)
        words <<= 16
        words |= field.bricks[..., :-1].view(np.uint16)
        return cls(jnp.asarray(np.concatenate(tables, dtype=np.int32)), jnp.asarray(words.ravel()))

    def __repr__(self) -> str:
        return f"TerrainGrid(bricks={np.size(self.bricks) // BRICK_WORDS})"

    @property
    def header(self) -> Header:
        return Header(*self.tables[:HEADER_WORDS])

    @cached_property
    def field(self) -> Field:
        """On the host."""
        tables, halves = np.asarray(self.tables), np.ascontiguousarray(self.bricks).view(np.int16)
        header, halves = Header(*tables[:HEADER_WORDS].tolist()), halves.reshape(-1, BRICK + 1, BRICK + 1, BRICK, 2)
        directory = tables[HEADER_WORDS:][: np.prod(header.places)].reshape(header.places) // BRICK_WORDS
        bricks = np.concatenate([halves[..., 0], halves[..., -1:, 1]], -1)
        return Field(np.array(header.cells), directory, bricks, header.slope)


def _skyline(field: Field, stride: int, steps: int) -> np.ndarray:
    top, roof, floor = _columns(field, stride)

    def round_posts(merge: Any, columns: np.ndarray) -> np.ndarray:
        padded = np.pad(columns, 1, mode="edge")  # Rays are cut off at the grid's edge.
        padded = merge(padded[1:], padded[:-1])
        return steps * merge(padded[:, 1:], padded[:, :-1])

    # Each bound gives way by a step, which is more than any rounding.
    top = np.ceil(round_posts(np.maximum, top)).astype(np.int32) + 1
    gap = top - np.floor(round_posts(np.minimum, roof)).astype(np.int32) + 1
    depth = (top - gap - round_posts(np.maximum, floor).astype(np.int32) - 1) // COARSE_STEP
    return top << 16 | np.where(gap < 256, gap << 8 | np.clip(depth, 0, 255), 0)


def _columns(field: Field, stride: int) -> np.ndarray:
    """For each square of `stride` cells: the top of the ground, and the roof and floor of the highest solid layer."""
    batches = np.split(field.bricks, range(_BRICKS_AT_ONCE, len(field.bricks), _BRICKS_AT_ONCE))
    of_bricks = np.concatenate([_columns_of_bricks(bricks, stride) for bricks in batches], 1)
    places, across = field.directory.shape, BRICK // stride
    columns = np.zeros((3, places[0], places[2], across, across), np.float32)
    for layer in range(places[1]):
        x, z = np.nonzero(field.directory[:, layer] != AIR)
        old, new = columns[:, x, z], of_bricks[:, field.directory[x, layer, z]] + np.float32(layer * BRICK)
        goes_on = (old[1] == layer * BRICK) & (new[2] == layer * BRICK)
        new[2] = np.where(goes_on, old[2], new[2])
        columns[:, x, z] = np.where(np.isnan(new), old, new)
    return columns.transpose(0, 1, 3, 2, 4).reshape(3, places[0] * across, places[2] * across)


def _columns_of_bricks(bricks: np.ndarray, stride: int) -> np.ndarray:
    """As `_columns`, within each brick, with NaN for what it has none of."""

    corners = bricks.transpose(2, 1, 3, 0).copy()

    def over_squares(merge: Any) -> np.ndarray:
        """By y, x, z and brick. On each level, the value is bounded by those at the corners."""
        lines = [np.s_[i : i + BRICK : stride] for i in range(stride + 1)]
        values = reduce(merge, (corners[:, line] for line in lines))
        return reduce(merge, (values[:, :, line] for line in lines)).astype(np.float32)

    def last_run(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the highest run of positive values ends, and its lowest corner."""
        is_solid = values > 0
        end = start = np.where(is_solid[0], np.float32(0), np.nan)
        for y in range(BRICK):
            start = np.where(is_solid[y + 1] & ~is_solid[y], y + 1, start)
            share = values[y] / np.maximum(values[y] - values[y + 1], 1)
            end = np.where(is_solid[y + 1], y + 1, np.where(is_solid[y], y + share, end))
        return end, start

    columns = last_run(over_squares(np.maximum))[0], *last_run(over_squares(np.minimum))
    return np.moveaxis(np.stack(columns), 3, 1).copy()
