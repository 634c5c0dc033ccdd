"""Little-endian values, read in order with every length checked. Binary files and attributes share them."""

import struct
from typing import Any

import numpy as np

_DIRECTIONS = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
# The id of an axis-aligned rotation tells where its x and y axes point.
_ALIGNED_ROTATIONS = {
    6 * i + j + 1: tuple(np.column_stack([x, y, np.cross(x, y)]).astype(float).ravel().tolist())
    for i, x in enumerate(_DIRECTIONS)
    for j, y in enumerate(_DIRECTIONS)
    if x @ y == 0
}


class Cursor:
    def __init__(self, data: bytes, what: str) -> None:
        self._data = data
        self._at = 0
        self.what = what  # the subject of its messages

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def take(self, size: int) -> bytes:
        if size > self.left:
            raise ValueError(
                f"{self.what} is cut short, or a length in it is wrong: needed {size:,} bytes, found {self.left:,}"
            )
        self._at += size
        return self._data[self._at - size : self._at]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        layout = "<" + layout
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def byte(self) -> int:
        return self.take(1)[0]

    def uint32(self) -> int:
        return int.from_bytes(self.take(4), "little")

    def string(self) -> bytes:
        return self.take(self.uint32())

    def rotation(self) -> tuple[float, ...]:
        """Nine numbers, row by row."""
        rotation_id = self.byte()
        if rotation_id == 0:
            return self.unpack("9f")
        if rotation_id not in _ALIGNED_ROTATIONS:
            raise ValueError(f"{self.what} has the unknown rotation id {rotation_id}")
        return _ALIGNED_ROTATIONS[rotation_id]

    def expect_end(self) -> None:
        if self.left:
            raise ValueError(f"a length in {self.what} is wrong: {self.left:,} bytes are left over")
