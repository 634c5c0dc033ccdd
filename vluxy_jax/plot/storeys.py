"""A storey on a map: its floor, and the walls that stand on it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from scipy.ndimage import distance_transform_edt

from ..levels.frame import Floats
from ..levels.sections import EARS, parts_of
from . import drawing
from .panels import Grid, centres

_MOST_CUTS = 60


def draw_storey(ax: Axes, grid: Grid) -> None:
    """Blanks where one cannot stand, and cuts each wall at the height of ears on the floor that is nearest to it."""
    assert grid.floor is not None
    is_blank, scene = np.isnan(grid.floor), grid.panel.scene
    blank = np.ma.array(np.zeros(is_blank.shape), mask=~is_blank)
    ax.imshow(blank, ListedColormap(["white"]), extent=grid.extent, origin="lower", interpolation="nearest", zorder=1.5)
    if is_blank.all():
        return
    x, z = centres(grid.extent, is_blank.shape)
    drawing.contours(ax, x, z, grid.floor)
    nearest = distance_transform_edt(is_blank, return_distances=False, return_indices=True)
    ears = grid.floor[tuple(nearest)] + EARS
    step = max(1, np.ptp(ears) / _MOST_CUTS)
    ears = grid.panel.height + np.round((ears - grid.panel.height) / step) * step
    for table in parts_of(scene.walls):
        fields, rows = table.index.blocking()
        middles = _cells(grid, np.asarray(table.position)[rows][:, [0, -1]])
        heights = ears[middles]
        if not table._shape.is_flat:  # A tower on a slope may start above the ears on its lower side.
            corners = table._shape.corners(fields)
            highest = ears[_cells(grid, corners.reshape(-1, 3)[:, ::2])].reshape(-1, 8).max(1)
            heights = np.where(is_blank[middles] & (heights < corners[..., 1].min(1)), highest, heights)
        for height in np.unique(heights):
            polygons, which = table._shape.section(fields[heights == height], height)
            # The upper end of a ramp is cut too, but it is floor.
            is_wall = ~(grid.floor[_cells(grid, polygons.mean(1))] >= height - step)
            drawing.sections(ax, table, polygons[is_wall], rows[heights == height][which][is_wall])


def _cells(grid: Grid, points: Floats) -> tuple[np.ndarray, ...]:
    """The row and column of the cell that is nearest to each `[N, 2]` point."""
    counts = np.array(grid.winner.shape[::-1])
    share = np.nan_to_num((points - grid.extent[::2]) / np.diff(grid.extent)[::2])
    return tuple((share * counts).clip(0, counts - 1).astype(int).T[::-1])
