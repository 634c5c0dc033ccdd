"""Terrain on the host: a whole number at each corner of a grid, which is positive in the ground.

Places are counted in cells from the grid's lowest corner, and arrays run by x, y and z. All outside the grid is air.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._checks import check_limit

BRICK = 8  # cells along a brick
BLOCK = 32  # cells along a block, in which form a field is put together
AIR, SOLID = 0, 1  # the bricks that lie wholly in the open, and deep in the ground

MOST_CELLS = 32_000  # along an axis
MOST_PLACES = 1 << 24  # for bricks. The kernels work out a place in float32.
MOST_BRICKS = 1 << 18  # that differ

_IN_BLOCK = np.arange((BLOCK + 1) ** 3).reshape((BLOCK + 1,) * 3)
_CORNERS_OF_BRICKS = sliding_window_view(_IN_BLOCK, (BRICK + 1,) * 3)[::BRICK, ::BRICK, ::BRICK].reshape(
    -1, (BRICK + 1) ** 3
)


def check_extent(cells: np.ndarray) -> None:
    check_limit(int(cells.max()), MOST_CELLS, "cells along a side of Terrain")
    check_limit(int((-(-cells // BRICK)).prod()) * BRICK**3, MOST_PLACES * BRICK**3, "cells in the box round Terrain")


class Field(NamedTuple):
    cells: np.ndarray  # [3]
    directory: np.ndarray  # [X, Y, Z]: the brick at each place
    bricks: np.ndarray  # [B, 9, 9, 9] int16. Neighbours repeat the corners that they share.
    slope: int  # by how much the value falls in a cell, on the way up out of flat ground

    @classmethod
    def of_blocks(
        cls, cells: np.ndarray, blocks: Iterable[tuple[np.ndarray, np.ndarray]], air: int, solid: int, slope: int
    ) -> Field:
        """From the place of each block that is not air, and its `[33, 33, 33]` corners, which run from air to solid."""
        check_extent(cells)
        across, corners = BLOCK // BRICK, (BRICK + 1,) * 3
        directory = np.full(-(-cells // BLOCK) * across, AIR, np.int32)
        numbers = {np.full(corners, value, np.int16).tobytes(): row for row, value in enumerate((air, solid))}
        for place, values in blocks:
            part = directory[tuple(slice(first, first + across) for first in place * across)]
            if values.min() == solid:
                part[:] = SOLID
            elif values.max() > air:
                rows = values.astype(np.int16).take(_CORNERS_OF_BRICKS)
                found = np.where(rows.min(1) == solid, SOLID, AIR)
                for i in np.flatnonzero((found == AIR) & (rows.max(1) > air)):
                    found[i] = numbers.setdefault(rows[i].tobytes(), len(numbers))
                part[:] = found.reshape(part.shape)
                check_limit(len(numbers), MOST_BRICKS, "different bricks of 8 x 8 x 8 cells at Terrain's surface")
        bricks = np.frombuffer(b"".join(numbers), np.int16).reshape(-1, *corners)
        return cls(cells, directory[tuple(map(slice, -(-cells // BRICK)))], bricks, slope)

    def at_corners(self, x: Any, y: Any, z: Any) -> np.ndarray:
        """The values at corners of the grid, whose coordinates broadcast."""
        brick = [
            np.minimum(each // BRICK, size - 1) for each, size in zip((x, y, z), self.directory.shape, strict=True)
        ]
        inner = [each - BRICK * first for each, first in zip((x, y, z), brick, strict=True)]
        return self.bricks[self.directory[*brick], *inner]

    def at(self, x: Any, y: Any, z: Any) -> np.ndarray:
        """The values at any places in the grid, whose coordinates broadcast."""
        places = [np.clip(each, 0, size) for each, size in zip((x, y, z), self.cells, strict=True)]
        cell = [np.minimum(each.astype(int), size - 1) for each, size in zip(places, self.cells, strict=True)]
        values = [1.0 * self.at_corners(*map(np.add, cell, corner)) for corner in product((0, 1), repeat=3)]
        for place, first in zip(places[::-1], cell[::-1], strict=True):
            values = [low + (high - low) * (place - first) for low, high in zip(values[::2], values[1::2], strict=True)]
        return values[0]
