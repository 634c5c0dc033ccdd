"""Terrain for tests, and a writer of Roblox's voxels that shares no code with the reader."""

import struct
from functools import cache
from itertools import groupby, product

import numpy as np

import reference as ref
import vluxy_jax as vx
from vluxy_jax.io.rbx.voxels import read_voxels

HEADER = bytes([1, 5])


def offset(x, y, z):
    return bytes(np.frombuffer(struct.pack(">3i", x, y, z), np.uint8).reshape(3, 4).T.ravel())


def run(occupancy, length, material=2):
    """An occupancy is from 0 to 256."""
    is_partial = 0 < occupancy < 256
    first = (material if occupancy else 0) | 0x40 * is_partial | 0x80 * (length > 1)
    return bytes([first, *[occupancy - 1] * is_partial, *[length - 1] * (length > 1)])


def chunk(occupancies):
    """From `[32, 32, 32]` occupancies by x, y and z."""
    runs = [(value, len(list(same))) for value, same in groupby(occupancies.transpose(1, 2, 0).ravel().tolist())]
    return b"".join(run(value, min(256, count - done)) for value, count in runs for done in range(0, count, 256))


def smooth_grid(occupancies, first=(0, 0, 0)):
    """From occupancies by x, y and z, the first of which is the voxel `first`."""
    lowest, inset = np.divmod(first, 32)
    padded = np.pad(occupancies, np.stack([inset, -(inset + occupancies.shape) % 32], 1))
    data, before = HEADER, np.zeros(3, int)
    for place in product(*(range(size // 32) for size in padded.shape)):
        data += offset(*(lowest + place - before)) + chunk(padded[tuple(slice(32 * i, 32 * i + 32) for i in place)])
        before = lowest + place
    return data


def from_voxels(occupancies, first=(0, 0, 0)):
    """Terrain, and the reference's own."""
    solid = {tuple((voxel + first).tolist()): int(occupancies[*voxel]) / 256 for voxel in np.argwhere(occupancies)}
    return vx.Terrain.from_voxels(read_voxels(smooth_grid(occupancies, first))), ref.Terrain.from_voxels(solid)


@cache
def country():
    """Voxels round the origin, in eight chunks. Their x runs from -80 to 80 studs, y from -48 and z from -64.

    At z < -32 is a plain at y = 2. Under it is a cave, from x = -40 to 40, whose middle is at y = -24 and z = -48.
    Then come hills, and at z > 32 they are full of holes and have scraps floating over them.
    """
    rng, (x, y, z) = np.random.default_rng(0), np.ogrid[-20:20, -12:12, -16:16]
    heights = np.where(z < -8, 0, 3 * np.sin(x / 3) * np.sin((z + 8) / 4) + 0.1 * (z + 8))
    occupancies = np.rint(256 * np.clip(heights - y, 0, 1)).astype(int)
    occupancies[10:30, 3:9, 2:6] = 0
    occupancies[:, 8:20, 24:] = rng.integers(1, 257, (40, 12, 8)) * (rng.random((40, 12, 8)) < 0.45)
    return from_voxels(occupancies, (-20, -12, -16))


@cache
def ridge():
    """Ground at y = 0, from -40 to 40 along x and z. A ridge 10 high and 20 wide runs along z, from -10 to 10."""
    z, x = np.ogrid[-40:41:2, -40:41:2]
    return vx.Terrain.from_heights(np.clip(np.minimum(10 - abs(x), 20 - abs(z)), 0, None), 2, (-40, 0, -40))
