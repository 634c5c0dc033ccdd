"""Decodes the convex hulls that a mesh or a union collides with. The format is from krakow10/rbx_mesh."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import zstandard
from numpy.typing import NDArray

from ...levels.level import WhyBox
from ...scene.hulls import MOST_PIECES, MOST_POINTS
from . import limits
from .cursor import Cursor

Points = NDArray[np.float32]  # [P, 3]

_MAGIC, _KEY = b"CSGPHS", b"CSGK"  # The second starts the name of data that is kept elsewhere.
_WHAT = "the collision data"
_BYTES_BEFORE_HULLS = {3: 0, 5: 0, 6: 40, 7: 41}  # by version
_PLACEMENT_BYTES = 40  # of each hull, and always the same
_FRAME_HEAD_BYTES = 60
_MOST_BITS_A_POINT = 16  # A closed hull's code has 4.
_STEP = re.compile("(0*)1(..)")
_DEEPER = {"00": 1, "11": -1, "01": 0, "10": 0}


class NoHullsError(ValueError):
    """Collision data that gives no shape, though it may be whole."""

    def __init__(self, why: WhyBox, cause: str = "") -> None:
        super().__init__(cause)
        self.why = why


class HullReader:
    """Reads the meshes of one level, which share its limits. What is damaged counts towards them too."""

    def __init__(self) -> None:
        self._bytes = self._hulls = self._coded_points = self._copied_hulls = self._copied_points = 0

    def read(self, data: bytes) -> list[Points] | None:
        """The points of each hull, or None if the part is its box. Raises ValueError with the cause."""
        if not data or data.startswith(_KEY):
            raise NoHullsError(WhyBox.NO_DATA)
        if not data.startswith(_MAGIC):
            raise ValueError(f"{_WHAT} does not start with {_MAGIC.decode()}")
        self._count_bytes(len(data))
        cursor = Cursor(data, _WHAT)
        _, version = cursor.unpack("6sI")
        if version == 0:
            if cursor.take(cursor.left) != b"BLOCK":
                raise ValueError(f"{_WHAT} is of version 0, but does not say BLOCK")
            return None
        if version == 8:
            cursor.take(2)
            found = self._packed_hulls(cursor.take(cursor.left))
        elif version in _BYTES_BEFORE_HULLS:
            cursor.take(_BYTES_BEFORE_HULLS[version])
            found = _plain_hulls(cursor)
        else:
            raise NoHullsError(WhyBox.UNKNOWN_VERSION, f"version {version}")
        hulls = []
        for number, points in enumerate(found, 1):
            self._hulls += 1
            _check_limit(number, MOST_PIECES, "hulls in one mesh")
            _check_limit(len(points), MOST_POINTS, "points in one hull")
            _check_limit(self._hulls, limits.HULLS, "hulls in a level")
            hulls += [points] if len(points) else []
        if not hulls:
            raise ValueError(f"{_WHAT} has no hulls")
        return hulls

    def count_copy(self, hulls: list[Points]) -> None:
        """One mesh's data is copied for each InitialSize that it is used with."""
        self._copied_hulls += len(hulls)
        _check_limit(self._copied_hulls, limits.HULLS, "hulls in a level")
        self._copied_points += sum(map(len, hulls))
        _check_limit(self._copied_points, limits.HULL_POINTS, "points of hulls in a level")

    def _count_bytes(self, count: int) -> None:
        _check_limit(count, limits.MESH_BYTES, "bytes of collision data in one mesh")
        self._bytes += count
        _check_limit(self._bytes, limits.COLLISION_BYTES, "bytes of collision data in a level")

    def _packed_hulls(self, frame: bytes) -> Iterator[Points]:
        """The frame is unpacked only as far as its first bytes say, and only if that is within the limits."""
        unpacker = zstandard.ZstdDecompressor(max_window_size=limits.MESH_WINDOW_BYTES)
        try:
            with unpacker.stream_reader(frame) as stream:
                head = Cursor(stream.read(_FRAME_HEAD_BYTES), _WHAT)
                count, points, _, _, _, raw_bytes, bits, code_bytes, point_bytes = head.unpack("9I24x")
                if point_bytes != 12 * points or bits > min(8 * code_bytes, _MOST_BITS_A_POINT * points):
                    raise ValueError(f"the counts in {_WHAT} do not agree")
                self._count_bytes(size := raw_bytes + code_bytes + point_bytes)
                self._coded_points += points  # which bounds the time that reading the code takes
                _check_limit(self._coded_points, limits.HULL_POINTS, "points of hulls in a level")
                body = Cursor(stream.read(size + 1), _WHAT)
        except zstandard.ZstdError as error:
            raise ValueError(f"{_WHAT} cannot be decompressed") from error
        raw, code, coded = Cursor(body.take(raw_bytes), _WHAT), body.take(code_bytes), _points(body, 3 * points)
        body.expect_end()
        if raw_bytes:
            yield from _raw_hulls(raw)
        start = 0
        for size in _coded_sizes(_bits(code, bits), count):
            yield coded[start : (start := start + size)]
        if start != points:
            raise ValueError(f"{_WHAT} has {points:,} points, but its code describes {start:,}")


def _check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise NoHullsError(WhyBox.TOO_LARGE, f"{limit:,} {what}")


def _words(cursor: Cursor, count: int) -> NDArray[np.uint32]:
    return np.frombuffer(cursor.take(4 * count), "<u4")


def _points(cursor: Cursor, floats: int) -> Points:
    if floats % 3:
        raise ValueError(f"{_WHAT} has {floats:,} coordinates, which are not three for each point")
    return np.frombuffer(cursor.take(4 * floats), "<f4").reshape(-1, 3)


def _plain_hulls(cursor: Cursor) -> Iterator[Points]:
    """A hull is convex, so its triangles add nothing, but they do show damage."""
    while cursor.left:
        floats, width = cursor.unpack(f"{_PLACEMENT_BYTES}xII")
        points = _points(cursor, floats)
        indices = _words(cursor, cursor.uint32())
        if width != 4 or len(indices) % 3 or (len(indices) and indices.max() >= len(points)):
            raise ValueError(f"a hull in {_WHAT} has triangles that do not fit its points")
        yield points


def _raw_hulls(cursor: Cursor) -> Iterator[Points]:
    _words(cursor, int(_offsets(cursor)[-1]))  # the triangles
    offsets = _offsets(cursor)
    points = _points(cursor, int(offsets[-1]))
    cursor.expect_end()
    for start, stop in pairwise(offsets // 3):
        yield points[start:stop]


def _offsets(cursor: Cursor) -> NDArray[np.uint32]:
    """Where each hull starts, and then the total."""
    offsets = _words(cursor, cursor.uint32())
    if (offsets % 3).any() or (offsets[1:] < offsets[:-1]).any():
        raise ValueError(f"the offsets of the hulls in {_WHAT} are out of order")
    return offsets if len(offsets) and not offsets[0] else np.insert(offsets, 0, 0)


def _bits(code: bytes, count: int) -> str:
    """Each word gives its highest bit first, but a last word that is not full uses its low bits."""
    if len(code) % 4:
        raise ValueError(f"the code in {_WHAT} is not a whole number of words")
    words = np.frombuffer(code, "<u4")[: -(-count // 32)].astype(">u4")
    bits = f"{int.from_bytes(words.tobytes()):0{32 * len(words)}b}"
    return bits[: count - count % 32] + bits[len(bits) - count % 32 :]


def _coded_sizes(bits: str, count: int) -> Iterator[int]:
    """The number of points in each hull. The code is Edgebreaker's, and the rest of it tells only of triangles."""
    steps = _STEP.finditer(bits.rstrip("0") + "00")  # Zeros that no step follows would be tried from each in turn.
    for _ in range(count):
        size, depth = 3, 1
        for step in steps:
            size += len(step[1])
            if not (depth := depth + _DEEPER[step[2]]):
                break
        else:
            raise ValueError(f"the code in {_WHAT} ends inside a hull")
        yield size
