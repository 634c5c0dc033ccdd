"""The coordinates of a file, and how they relate to those of the arrays."""

from dataclasses import dataclass
from enum import Enum
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]

FLAT, WITH_HEIGHTS = ("x", "y"), ("x", "y", "z")


class Unit(Enum):
    """A unit of length, as it is written after 1 and after any other number."""

    STUDS = " stud", " studs"
    METRES = " m", " m"
    UNKNOWN = "", ""

    def show(self, length: float) -> str:
        return f"{length:,.12g}{self.value[length != 1]}"


@dataclass(frozen=True, eq=False)
class Frame:
    axes: tuple[str, ...]  # the names of a point's coordinates, which are also its columns in a table
    unit: Unit
    origin: Floats | float = 0.0  # where the arrays' zero lies in the file
    in_db: bool = False  # whether to speak of levels, not of loudness

    @property
    def has_heights(self) -> bool:
        return self.axes == WITH_HEIGHTS

    @property
    def has_decibels(self) -> bool:
        """A sound's level in dB is rated at 1 m."""
        return self.unit is Unit.METRES

    def to_local(self, points: Floats) -> Floats:
        return points - self.origin

    def to_file(self, position: ArrayLike) -> Floats:
        """`[N, 2]` or `[N, 3]` positions of the arrays, with the file's axes and in its coordinates."""
        return np.asarray(position, np.float64) if self.has_heights else self.from_above(position)

    def from_above(self, position: ArrayLike) -> Floats:
        """`[N, 2]` or `[N, 3]` positions of the arrays, as `[N, 2]` in the file's coordinates."""
        return np.asarray(position, np.float64)[:, [0, -1]] + self.origin
