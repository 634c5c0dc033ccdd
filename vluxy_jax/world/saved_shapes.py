"""Hulls and Terrain in a saved world. They are too large to be written as lists of numbers."""

import base64
import math
import zlib
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from .._checks import check_limit
from ..scene import Terrain
from ..scene.hulls import Hulls
from .records import as_type

MOST_TERRAIN_BYTES = 1 << 30  # unpacked

_Length = Annotated[int, Meta(ge=0, le=MOST_TERRAIN_BYTES)]


class SavedArray(Struct):
    dtype: Literal["|b1", "|u1", "|i1", "<u2", "<i2", "<u4", "<i4", "<u8", "<i8", "<f4", "<f8"]
    shape: Annotated[list[_Length], Meta(max_length=8)]
    data: str

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def __post_init__(self) -> None:
        check_limit(math.prod(filter(None, self.shape)), MOST_TERRAIN_BYTES, "elements")  # even if it is empty


def describe_shapes(shapes: list[str | Hulls]) -> tuple[list[str | int], list[list[str]]]:
    """Each wall's shape as a name or as a place in a list of hulls, and that list."""
    places: dict[Hulls, int] = {}
    column = [shape if isinstance(shape, str) else places.setdefault(shape, len(places)) for shape in shapes]
    return column, [[_text(piece.astype("<f4").tobytes()) for piece in hulls.pieces] for hulls in places]


def rebuild_hulls(pieces: Any, dimensions: int) -> Hulls:
    saved = [_bytes(piece) for piece in as_type(list[str], pieces)]
    if any(len(piece) % (4 * dimensions) for piece in saved):
        raise ValueError(f"a piece must have {dimensions} coordinates of 4 bytes for each point")
    return Hulls(np.frombuffer(piece, "<f4").reshape(-1, dimensions) for piece in saved)


def rebuild_shapes(column: list[Any], hulls: list[Hulls]) -> list[Any]:
    for shape in column:
        if type(shape) is not str and not (type(shape) is int and 0 <= shape < len(hulls)):
            raise ValueError(f"a shape must be a name, or a place among the {len(hulls)} hulls, not {shape!r:.60}")
    return [shape if isinstance(shape, str) else hulls[shape] for shape in column]


def describe_terrain(terrain: Terrain) -> dict[str, Any]:
    return {
        name: SavedArray(array.dtype.str, list(array.shape), _text(zlib.compress(array.tobytes(), 1)))  # type: ignore[arg-type]
        for name, array in terrain._to_arrays().items()
    }


def rebuild_terrain(data: dict[str, Any]) -> Terrain:
    saved = {name: as_type(SavedArray, each, f"{name!r:.60}") for name, each in data.items()}
    check_limit(sum(each.size for each in saved.values()), MOST_TERRAIN_BYTES, "bytes")
    return Terrain._from_arrays({name: _unpacked(name, each) for name, each in saved.items()})


def _unpacked(name: str, saved: SavedArray) -> np.ndarray:
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(_bytes(saved.data), saved.size + 1)
    except zlib.error as error:
        raise ValueError(f"{name!r:.60} cannot be decompressed") from error
    if len(data) != saved.size or not stream.eof:
        raise ValueError(f"the data of {name!r:.60} does not fit its shape")
    return np.frombuffer(data, saved.dtype).reshape(saved.shape)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _bytes(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError as error:
        raise ValueError(f"{text!r:.40} is not base64") from error
