"""Roblox's voxels, on the host and still in runs, as a file has them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

SIDE = 32  # voxels along a chunk
STUDS = 4.0  # along a voxel
FULL = 256  # the occupancy of a full voxel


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

    def _chunk(self, row: int) -> np.ndarray:
        """The occupancies of one chunk, by y, z and x."""
        runs = slice(*self.firsts[row : row + 2])
        return self.occupancies[runs].repeat(self.lengths[runs]).reshape(SIDE, SIDE, SIDE)
