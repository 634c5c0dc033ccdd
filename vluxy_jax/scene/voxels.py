"""Roblox's voxels, on the host and still in runs, as a file has them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .._checks import check_limit
from ..shapes.terrain_field import BLOCK, Field, check_extent

SIDE = BLOCK  # voxels along a chunk
STUDS = 4.0  # along a voxel
FULL = 256  # the occupancy of a full voxel
MOST_BLOCKS = 65_536  # chunks that are solid, or that lie next to one on its high side

_SURFACE = 2 * FULL  # the sum of eight occupancies whose mean is a quarter
_NEIGHBOURS = np.array([*np.ndindex(2, 2, 2)])
_KEPT_CHUNKS = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Voxels:
    """The chunks of a Terrain that have anything solid in them. `Terrain.from_voxels` makes walls of them."""

    places: np.ndarray  # [C, 3]: each chunk's x, y and z, counted in chunks
    firsts: np.ndarray  # [C + 1]: where each chunk's runs start
    occupancies: np.ndarray  # [R]: from 0, for air and water, to FULL
    lengths: np.ndarray  # [R]: x changes fastest, then z, then y

    @property
    def count(self) -> int:
        """The number of voxels that are solid, in whole or in part."""
        return int(self.lengths[self.occupancies > 0].sum(dtype=np.int64))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Voxels) and all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def __hash__(self) -> int:
        return hash(self.places.tobytes())

    def __repr__(self) -> str:
        return f"Voxels({self.count:,} solid, in {len(self.places):,} chunks)"


def blocks_of(places: np.ndarray) -> np.ndarray:
    """The blocks of cells that chunks at these places reach. A block starts a cell before the chunk of its place."""
    blocks = np.unique((places[:, None] + _NEIGHBOURS).reshape(-1, 3), axis=0)
    check_extent((np.ptp(blocks, axis=0) + 1) * SIDE)
    check_limit(len(blocks), MOST_BLOCKS, "chunks of voxels, with those beside them")
    return blocks


def field_of(voxels: Voxels) -> tuple[Field, np.ndarray]:
    """The field, and its lowest corner in studs. A corner has the occupancy of the eight voxels round it."""
    blocks, rows = blocks_of(voxels.places), {tuple(place): row for row, place in enumerate(voxels.places.tolist())}
    lowest = blocks.min(0)

    @lru_cache(_KEPT_CHUNKS)
    def chunk(row: int) -> np.ndarray:
        runs = slice(*voxels.firsts[row : row + 2])
        occupancies = voxels.occupancies[runs].repeat(voxels.lengths[runs])
        return occupancies.reshape(SIDE, SIDE, SIDE).transpose(2, 0, 1).copy()

    def corners() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for block in blocks:
            values = np.zeros((SIDE + 2,) * 3, np.int16)
            for back, place in zip(_NEIGHBOURS.tolist(), (block - _NEIGHBOURS).tolist(), strict=True):
                if (row := rows.get(tuple(place))) is not None:
                    taken = chunk(row)[tuple(np.s_[-2:] if is_back else np.s_[:] for is_back in back)]
                    values[tuple(np.s_[:2] if is_back else np.s_[2:] for is_back in back)] = taken
            values = values[1:] + values[:-1]
            values = values[:, 1:] + values[:, :-1]
            yield block - lowest, values[..., 1:] + values[..., :-1] - _SURFACE

    cells = (blocks.max(0) - lowest + 1) * SIDE
    field = Field.of_blocks(cells, corners(), air=-_SURFACE, solid=8 * FULL - _SURFACE, slope=4 * FULL)
    return field, (lowest * SIDE - 1) * STUDS
