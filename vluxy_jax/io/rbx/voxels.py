"""Decodes Terrain's SmoothGrid. The format is from pull request 444 of rojo-rbx/rbx-dom, and from Arseny Kapoulkine."""

from __future__ import annotations

import numpy as np

from ..._checks import check_limit
from ...scene.voxels import FULL, SIDE, Voxels, blocks_of

MOST_BYTES = 32 << 20
MOST_CHUNKS = 32_768  # which hold 2**30 voxels
FARTHEST_CHUNK = 8_192  # about a million studs from the origin

_HEADER = bytes([1, 5])  # the version, and the power of two that is a chunk's side
_PLACE_BYTES = 12
_MATERIAL, _HAS_OCCUPANCY, _HAS_LENGTH = 0x3F, 0x40, 0x80
_WATER = 1  # Air is 0, and all after water are solid.
_DOUBLINGS = 4  # A leap passes 2**4 runs.
_BYTES_AT_ONCE = 1 << 14


def read_voxels(data: bytes) -> Voxels | None:
    """The solid voxels, or None if there are none. Raises ValueError if the data is damaged or past a limit."""
    if data and not data.startswith(_HEADER):
        raise ValueError(f"Terrain's voxels start with the bytes {list(data[:2])}, and only {list(_HEADER)} is known")
    check_limit(len(data), MOST_BYTES, "bytes of voxels")
    raw = np.frombuffer(data + bytes(2), np.uint8)
    sizes, extras = _runs_at_every_byte(raw)
    chunk_starts, is_run = _follow(sizes, extras)
    if not len(chunk_starts):
        return None
    places = _places(raw[chunk_starts[:, None] + np.arange(_PLACE_BYTES)])

    starts = np.flatnonzero(is_run)
    first_bytes = raw[starts]
    occupancies = np.where(first_bytes & _HAS_OCCUPANCY, raw[1:][starts].astype(np.int16) + 1, FULL)
    occupancies[first_bytes & _MATERIAL <= _WATER] = 0
    firsts = np.searchsorted(starts, chunk_starts)
    counts, is_solid = np.diff(firsts, append=len(starts)), np.maximum.reduceat(occupancies, firsts) > 0
    if not is_solid.any():
        return None
    places, kept = places[is_solid], is_solid.repeat(counts)
    blocks_of(places)  # It refuses too many, or too far apart.
    lengths = extras[starts][kept].astype(np.int16) + 1
    return Voxels(places, np.cumsum([0, *counts[is_solid]]), occupancies[kept], lengths)


def _runs_at_every_byte(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """If a run started at each byte: its size in bytes, and how many voxels it would have after its first."""
    has_occupancy, has_length = (raw[:-2] & flag != 0 for flag in (_HAS_OCCUPANCY, _HAS_LENGTH))
    extras = np.where(has_occupancy, raw[2:], raw[1:-1]) * has_length
    has_water_byte = has_length & (extras == 0)
    return np.uint8(1) + has_occupancy + has_length + has_water_byte, extras


def _leaps(sizes: np.ndarray, extras: np.ndarray) -> tuple[memoryview, memoryview]:
    """If a leap started at each byte: its size in bytes, and its voxels. One that lacks runs ends past the data."""
    spans, voxels = sizes.copy(), extras + np.uint16(1)
    for _ in range(_DOUBLINGS):
        for first in range(0, len(spans), _BYTES_AT_ONCE):
            some = slice(first, min(first + _BYTES_AT_ONCE, len(spans)))
            halfway = np.arange(some.start, some.stop) + spans[some]
            spans[some] += spans.take(halfway, mode="clip")
            voxels[some] += voxels.take(halfway, mode="clip")
    return spans.data, voxels.data


def _follow(sizes: np.ndarray, extras: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the chunks start, and a mask of where the runs do. Each run's place depends on all those before it."""
    chunk_starts: list[int] = []
    (spans, voxels), at, end = _leaps(sizes, extras), len(_HEADER), len(sizes)
    is_run, is_leap = bytearray(end), bytearray(end)
    while at < end:
        chunk_starts.append(at)
        check_limit(len(chunk_starts), MOST_CHUNKS, "chunks of voxels")
        at, left = at + _PLACE_BYTES, SIDE**3
        while at < end and voxels[at] <= left:
            is_leap[at] = True
            left -= voxels[at]
            at += spans[at]
        while at < end and left > 0:
            is_run[at] = True
            left -= extras.item(at) + 1
            at += sizes.item(at)
        if left > 0 or at > end:
            raise ValueError(f"Terrain's voxels are cut short in chunk {len(chunk_starts):,}")
        if left < 0:
            raise ValueError(f"a run of Terrain's voxels oversteps the end of chunk {len(chunk_starts):,}")
    mask, passed = np.frombuffer(is_run, bool), np.flatnonzero(np.frombuffer(is_leap, bool))
    for _ in range(2**_DOUBLINGS):
        mask[passed] = True
        passed += sizes[passed]
    return np.array(chunk_starts), mask


def _places(offsets: np.ndarray) -> np.ndarray:
    """From `[C, 12]` bytes, which say how far each chunk is from the one before."""
    places = offsets.reshape(-1, 4, 3).transpose(0, 2, 1).copy().view(">i4")[..., 0].cumsum(0, dtype=np.int64)
    check_limit(int(np.abs(places).max()), FARTHEST_CHUNK, "chunks from the origin to Terrain's voxels")
    if len(np.unique(places, axis=0)) < len(places):
        raise ValueError("two chunks of Terrain's voxels are in the same place")
    return places
