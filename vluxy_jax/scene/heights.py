"""Turns a map of heights into Terrain's field."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..shapes.terrain_field import BLOCK, BRICK, Field, check_extent

_REACH = 3  # cells above and below the ground, within which the value is in proportion to the depth
_SLOPE = np.iinfo(np.int16).max // _REACH
_LEVEL = _REACH * _SLOPE


def field_of(heights: np.ndarray, spacing: np.ndarray) -> tuple[Field, float, float]:
    """From heights by x and z: the field, the y of its bottom, and the height of a cell."""
    check_extent(np.array(heights.shape) - 1)
    corners = sliding_window_view(heights, (2, 2)).transpose(2, 3, 0, 1)
    steepest = (corners.max((0, 1)) - corners.min((0, 1))).max()
    # Cells are tall enough for every corner of one that the ground passes to be within reach.
    tall = float(np.float32(max(spacing.min(), steepest / (_REACH - 1))))
    bottom = float(np.float32((heights.min() // tall - BRICK) * tall))
    heights = (heights - bottom) / tall
    cells = np.array([len(heights) - 1, int(heights.max()) + _REACH + 1, heights.shape[1] - 1])
    heights = np.pad(heights, (0, BLOCK), mode="edge")

    def blocks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for i, k in np.ndindex(*-(-cells[::2] // BLOCK)):
            ground = heights[i * BLOCK : (i + 1) * BLOCK + 1, None, k * BLOCK : (k + 1) * BLOCK + 1]
            deep = int(ground.min() - _REACH) // BLOCK
            for j in range(int(ground.max() + _REACH) // BLOCK + 1):
                y = j * BLOCK + np.arange(BLOCK + 1)[:, None]
                values = np.array(_LEVEL) if j < deep else np.rint((ground - y) * _SLOPE).clip(-_LEVEL, _LEVEL)
                yield np.array([i, j, k]), values

    return Field.of_blocks(cells, blocks(), air=-_LEVEL, solid=_LEVEL, slope=_SLOPE), bottom, tall
