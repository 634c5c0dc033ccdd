"""Terrain as maps and storeys need it, on the host."""

import numpy as np
from numpy.typing import NDArray

from ..scene import Terrain
from ..shapes.terrain_surface import layers
from .frame import Floats

_MOST_LAYERS = 8  # of ground over caves


def bounds_of(terrain: Terrain) -> Floats:
    """The least and the greatest corner of its grid."""
    position, spacing = terrain._frame()
    return np.array([position, position + spacing * terrain.grid.field.cells])


def is_underground(terrain: Terrain, points: Floats) -> NDArray[np.bool_]:
    low, high = bounds_of(terrain)
    return ((points >= low) & (points <= high)).all(1) & (_depth(terrain, points) > 0)


def surfaces_of(
    terrain: Terrain, x: Floats, z: Floats, low: float, high: float
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Wherever air lies on ground between two heights: the place's row, the height and the slope."""
    position, spacing = terrain._frame()
    between = (np.array([low, high]) - position[1]) / spacing[1]
    place, y = layers(terrain.grid.field, (x - position[0]) / spacing[0], (z - position[2]) / spacing[2], *between)
    is_upper = np.searchsorted(place, place, "right") - np.arange(len(place)) <= _MOST_LAYERS
    place, y = place[is_upper], position[1] + spacing[1] * y[is_upper]
    points, steps = np.stack([x[place], y, z[place]], 1), np.diag(spacing / 2)
    across, up, along = (_depth(terrain, points + step) - _depth(terrain, points - step) for step in steps)
    return place, y, np.hypot(across / spacing[0], along / spacing[2]) / np.maximum(-up / spacing[1], 1e-9)


def _depth(terrain: Terrain, points: Floats) -> Floats:
    """Above 0 in the ground."""
    position, spacing = terrain._frame()
    return terrain.grid.field.at(*((points - position) / spacing).T)
