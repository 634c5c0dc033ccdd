"""A building that is laid out anew for each episode."""

from __future__ import annotations

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from ...scene import Walls

THICKNESS = 1.0
# Shares of a room's side. Partitions stay near the lines of a regular grid, and doors and agents near the middle of
# its cells, so no draw can shut a door or start an agent inside a wall, and none has to be tried again.
_SHIFT = 0.15
_CLEAR = 0.25
_DOOR = 0.3
SMALLEST_ROOM = 8


@dataclass(frozen=True)
class Rooms:
    """A grid of rooms with a door between every two neighbours, made of `2 * columns * rows + 2` boxes."""

    counts: tuple[int, int]
    side: float

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return 0, 0, self.counts[0] * self.side, self.counts[1] * self.side

    @property
    def draws(self) -> int:
        """How many random numbers `walls` takes: one for each partition and each door."""
        return 2 * self.counts[0] * self.counts[1] - 2

    def walls(self, chance: Array) -> Walls:
        """The layout that `[draws]` numbers from 0 to 1 stand for."""
        base, slope, draw = self._boxes()
        across, start, end = (base[i] + slope[i] * chance[draw[i]] if self.draws else base[i] for i in range(3))
        upright = (np.arange(base.shape[1]) < (self.counts[0] - 1) * (self.counts[1] + 1) + 2)[:, None]
        first = upright == np.array([[True, False]])
        position = jnp.where(first, across[:, None], (start + end)[:, None] / 2)
        return Walls.create(position, jnp.where(first, THICKNESS, (end - start)[:, None]))

    def places(self, x: Array, y: Array) -> Array:
        """The `[A, 2]` open places that two columns of numbers from 0 to 1 stand for."""
        cells = jnp.stack([x * self.counts[0], y * self.counts[1]], -1)
        room = jnp.floor(cells)
        return (room + _CLEAR + (cells - room) * (1 - 2 * _CLEAR)) * self.side

    def _boxes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each box's line, start and end, `[3, W]`, as `base + slope * chance[draw]`."""
        boxes, draw, corner = [], 0, THICKNESS / 2 / self.side
        leeway = 1 - 2 * _CLEAR - _DOOR
        for lines, doors in (self.counts, self.counts[::-1]):
            first, last = (-corner, 0.0, 0), (doors + corner, 0.0, 0)
            boxes += [[(line, 0.0, 0), first, last] for line in (0, lines)]
            for line in range(1, lines):
                across = (line - _SHIFT, 2 * _SHIFT, draw)
                opens = [(door + _CLEAR, leeway, draw + 1 + door) for door in range(doors)]
                closes = [(base + _DOOR, slope, which) for base, slope, which in opens]
                boxes += [[across, start, end] for start, end in zip([first, *closes], [*opens, last], strict=True)]
                draw += 1 + doors
        base, slope, which = np.array(boxes).T
        return (base * self.side).astype(np.float32), (slope * self.side).astype(np.float32), which.astype(np.int32)
