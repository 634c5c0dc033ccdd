"""Terrain as maps and storeys need it, on the host."""

import numpy as np
from numpy.typing import NDArray

from ..scene import Terrain
from ..shapes.terrain_field import BRICK, SOLID, Field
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
    place, y = _tops(terrain.grid.field, (x - position[0]) / spacing[0], (z - position[2]) / spacing[2], *between)
    y = position[1] + spacing[1] * y
    points, steps = np.stack([x[place], y, z[place]], 1), np.diag(spacing / 2)
    across, up, along = (_depth(terrain, points + step) - _depth(terrain, points - step) for step in steps)
    return place, y, np.hypot(across / spacing[0], along / spacing[2]) / np.maximum(-up / spacing[1], 1e-9)


def _tops(field: Field, x: Floats, z: Floats, low: float, high: float) -> tuple[NDArray[np.intp], Floats]:
    """The place and height of each, in cells. It reads whole columns of bricks, and so all layers in one pass."""
    spots, ends = np.stack([x, z]), field.cells[::2, None]
    places = np.flatnonzero(((spots >= 0) & (spots <= ends)).all(0))
    cell = np.minimum(spots[:, places].astype(int), ends - 1)
    bricks = field.directory[cell[0] // BRICK, :, cell[1] // BRICK]
    bottoms = BRICK * np.arange(bricks.shape[1])
    row, layer = np.nonzero((bricks > SOLID) & (bottoms <= high) & (bottoms + BRICK >= low))
    brick, (i, k), (u, v) = bricks[row, layer], cell[:, row] % BRICK, (spots[:, places] - cell)[:, row, None]
    near, far = (
        field.bricks[brick, each, :, k] * (1 - v) + field.bricks[brick, each, :, k + 1] * v for each in (i, i + 1)
    )
    values = near + (far - near) * u
    column, level = np.nonzero((values[:, :-1] > 0) & (values[:, 1:] <= 0))
    below, above = values[column, level], values[column, level + 1]
    place, y = places[row[column]], bottoms[layer[column]] + level + below / (below - above)
    place, y = (each[(low <= y) & (y <= min(high, field.cells[1]))] for each in (place, y))
    is_upper = np.searchsorted(place, place, "right") - np.arange(len(place)) <= _MOST_LAYERS
    return place[is_upper], y[is_upper]


def _depth(terrain: Terrain, points: Floats) -> Floats:
    """Above 0 in the ground."""
    position, spacing = terrain._frame()
    return terrain.grid.field.at(*((points - position) / spacing).T)
