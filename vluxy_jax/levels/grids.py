"""Plans that are grids of solid and open cells."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_limit
from .._geometry import FARTHEST
from .frame import Floats
from .plan import Plan, check_edge_count

CELLS = 1 << 26
_FINEST = 1e-6


class Grid(NamedTuple):
    """What a reader found in a file. The grid is turned about its first corner by `yaw`, in radians anticlockwise."""

    solid: ArrayLike
    cell_size: float
    corner: tuple[float, float] = (0, 0)
    yaw: float = 0
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def plan_from_grid(solid: ArrayLike, open_boundary: bool = False, *, cell_size: float = 1) -> Plan:
    """A plan from an occupancy grid `[rows, columns]`, in which 0 is open and any other whole number solid.

    The cell in column c and row r covers x from c to c + 1 and y from r to r + 1, times `cell_size`.
    """
    return place_grid(Grid(solid, cell_size), open_boundary)


def place_grid(grid: Grid, open_boundary: bool) -> Plan:
    cells, cell_size = np.asarray(grid.solid), grid.cell_size
    if cells.ndim != 2 or not cells.size:
        raise ValueError(f"a grid must have shape [rows, columns], not {list(cells.shape)}")
    check_cell_count(cells.size)
    if cells.dtype.kind not in "biuf":
        raise ValueError(f"a grid must hold booleans or numbers, not {cells.dtype}")
    unclear = ~(cells >= 0) | (cells != np.floor(cells) if cells.dtype.kind == "f" else False)
    if unclear.any():
        fix = "choose which cells are solid, as with `grid > 0.5`"
        raise ValueError(f"a grid must hold 0 for open and 1 for solid, not {cells.flat[unclear.argmax()]:g}; {fix}")
    if not cell_size > 0:
        raise ValueError(f"the cell size must be above zero, not {cell_size:g}")
    widest = FARTHEST / max(cells.shape)
    if not _FINEST <= cell_size < widest:
        raise ValueError(f"the cell size of this grid must be from {_FINEST:g} to {widest:g}, not {cell_size:g}")
    if cells.all():
        raise ValueError("every cell of the grid is solid; 0 is open, and anything else is solid")
    return _GridPlan(cells != 0, open_boundary, grid)


def check_cell_count(count: int) -> None:
    check_limit(count, CELLS, "cells in a grid")


class _GridPlan(Plan):
    def __init__(self, solid: NDArray[np.bool_], open_boundary: bool, grid: Grid) -> None:
        self._ringed = np.pad(solid, 1, constant_values=not open_boundary)
        self._cell_size, self._corner = float(grid.cell_size), np.array(grid.corner, np.float64)
        self._turn = math.cos(grid.yaw), math.sin(grid.yaw)
        self._frame = corners = self._from_cells(np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * solid.shape[::-1])
        edges = self._from_cells(_edges(self._ringed))
        super().__init__(edges, [corners.min(0), corners.max(0)], open_boundary, grid.warnings)
        self.notes = grid.notes

    @cached_property
    def walkable(self) -> Any:
        import shapely

        # Far quicker than a union of cells. Edges meet only at their ends, as `polygonize` needs.
        edges = self._from_cells(_edges(np.pad(self._ringed[1:-1, 1:-1], 1, constant_values=True)))
        faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(edges)))
        return shapely.multipolygons(faces[self.is_open(shapely.get_coordinates(shapely.point_on_surface(faces)))])

    @cached_property
    def footprint(self) -> Any:
        import shapely

        return shapely.Polygon(self._frame)

    def _from_cells(self, points: Floats) -> Floats:
        (cos, sin), (x, y) = self._turn, np.moveaxis(points * self._cell_size, -1, 0)
        return np.stack([cos * x - sin * y, sin * x + cos * y], -1) + self._corner

    def _is_open(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        cos, sin = self._turn
        x, y = (np.nan_to_num(each).clip(-4 * FARTHEST, 4 * FARTHEST) for each in (x, y))
        x, y = x - self._corner[0], y - self._corner[1]
        # The size of the numbers that were rounded on the way, in cells.
        scale = (np.abs(self._corner).max() + abs(sin) * (np.abs(x) + np.abs(y))) / self._cell_size

        def touched(coordinate: Floats, count: int) -> list[NDArray[np.intp]]:
            """The cells of the ringed grid on either side of a coordinate. They differ only on a grid line."""
            cell = coordinate / self._cell_size
            line = np.round(cell)
            cell = np.where(np.abs(cell - line) <= 1e-14 * (line + scale), line, cell)  # 0.3 / 0.1 is not quite 3
            return [np.clip(side, 0, count - 1).astype(np.intp) for side in (np.ceil(cell), np.floor(cell) + 1)]

        rows = touched(cos * y - sin * x, self._ringed.shape[0])
        columns = touched(cos * x + sin * y, self._ringed.shape[1])
        return ~np.all([self._ringed[row, column] for row in rows for column in columns], axis=0)


def _edges(ringed: NDArray[np.bool_]) -> Floats:
    """The longest straight edges between solid and open, in cells."""
    # Swapping x and y mirrors the plan, so each edge must turn round to keep the solid on its left.
    return np.concatenate([_edges_along_x(ringed), _edges_along_x(ringed.T)[:, ::-1, ::-1]]).astype(np.float64)


def _edges_along_x(ringed: NDArray[np.bool_]) -> NDArray[np.intp]:
    step = np.diff(ringed.astype(np.int8), axis=0)  # 1 where the solid is above, and -1 where it is below
    runs = []
    for side in (1, -1):
        ends = np.diff(step == side, axis=1)
        check_edge_count(int(np.count_nonzero(ends)) // 2)
        runs.append(np.argwhere(ends)[:, ::-1].reshape(-1, 2, 2)[:, ::side])
    return np.concatenate(runs)
