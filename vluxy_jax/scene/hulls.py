"""The shape of a wall that is made of convex pieces."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_limit
from .._geometry import FARTHEST, IN_REACH

MOST_PIECES = 4096  # of one wall
MOST_POINTS = 1024  # of one piece
MOST_OVERSTEP = 1e4  # the largest coordinate


class Hulls:
    """A solid made of convex pieces, as the `shape` of any number of walls. It cannot be changed.

    Args:
        pieces: For each piece, the `[P, 3]` or `[P, 2]` points whose convex hull it is. Their coordinates run from -1
            to 1 across a wall's box, and may overstep it.
    """

    __slots__ = ("_ends", "_planes", "_points")

    def __init__(self, pieces: Iterable[ArrayLike]) -> None:
        arrays = _checked_pieces("Hulls", pieces)
        points = np.concatenate(arrays)
        if (farthest := np.abs(points).max()) > MOST_OVERSTEP:
            raise ValueError(
                f"Hulls: points run from -1 to 1 across a wall's box, and may overstep to {MOST_OVERSTEP:g}, "
                f"not {farthest:g}; Walls.from_points takes them in the world's coordinates"
            )
        self._points = points.astype(np.float32).tobytes()
        self._ends = (points.shape[1], *np.cumsum([len(array) for array in arrays]).tolist())
        self._planes: Any = None  # worked out when walls first need them

    @property
    def pieces(self) -> tuple[NDArray[np.float32], ...]:
        """The points of each piece."""
        points, ends = np.frombuffer(self._points, np.float32).reshape(-1, self._dimensions), self._ends[1:]
        return tuple(points[start:end] for start, end in zip((0, *ends), ends, strict=False))

    @property
    def _dimensions(self) -> int:
        return self._ends[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hulls) and (self._ends, self._points) == (other._ends, other._points)

    def __hash__(self) -> int:
        return hash(self._points)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Hulls, (self.pieces,)

    def __repr__(self) -> str:
        return f"Hulls(pieces={len(self._ends) - 1}, points={self._ends[-1]})"


def boxed(name: str, solids: Iterable[Any]) -> tuple[NDArray[Any], NDArray[Any], list[Hulls]]:
    """The centre and size of the box round each solid that is given as points in the world, and its shape there."""
    if not isinstance(solids, Iterable):
        raise TypeError(f"{name}: points must be a sequence with an array for each wall, not {solids!r:.60}")
    centers: list[NDArray[np.float64]] = []
    sizes, shapes = [], []
    for row, solid in enumerate(solids):
        pieces = _checked_pieces(f"{name}: wall {row}", solid if _depth(solid) > 2 else [solid])
        points = np.concatenate(pieces)
        if centers and points.shape[1:] != centers[0].shape:
            raise ValueError(f"{name}: wall {row} is in {points.shape[1]}D, but wall 0 is not")
        low, high = points.min(0), points.max(0)
        if max(-low.min(), high.max()) > FARTHEST:
            raise ValueError(f"{name}: the points of wall {row} must be {IN_REACH}")
        centers.append((low + high) / 2)
        sizes.append(high - low)
        shapes.append(Hulls([2 * (piece - centers[-1]) / np.where(high > low, high - low, 1) for piece in pieces]))
    return np.array(centers), np.array(sizes), shapes


def _depth(value: Any) -> int:
    """How deeply the first number is nested."""
    return 1 + _depth(value[0]) if isinstance(value, list | tuple) and value else getattr(value, "ndim", 0)


def _checked_pieces(name: str, pieces: Iterable[ArrayLike]) -> list[NDArray[np.float64]]:
    """One or more arrays of finite points, which all have two coordinates or all have three."""
    if not isinstance(pieces, Iterable) or isinstance(pieces, str | bytes):
        raise TypeError(f"{name}: pieces must be a sequence of arrays of points, not {pieces!r:.60}")
    arrays: list[NDArray[np.float64]] = []
    for number, piece in enumerate(pieces):
        check_limit(number + 1, MOST_PIECES, "convex pieces in one wall")
        try:
            with np.errstate(invalid="ignore"):  # A signalling NaN is refused below.
                points = np.asarray(piece, np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"{name}: piece {number} must be an array of numbers, known outside jit") from None
        widths = [arrays[0].shape[1]] if arrays else [3, 2]
        if points.ndim != 2 or points.shape[1] not in widths or not len(points):
            remedy = "; even a single one goes in a list" if points.ndim == 1 and points.size else ""
            wanted = " or ".join(f"[P, {width}]" for width in widths)
            raise ValueError(f"{name}: piece {number} must have shape {wanted}, not {list(points.shape)}{remedy}")
        check_limit(len(points), MOST_POINTS, "points in one convex piece")
        if not np.isfinite(points).all():
            raise ValueError(f"{name}: the points of piece {number} must be finite")
        arrays.append(points)
    if not arrays:
        raise ValueError(f"{name}: there must be at least one piece")
    return arrays
