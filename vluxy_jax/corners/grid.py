"""Square cells over a plan, and its edges cut into pieces that each lie in one cell and cross no other."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._checks import check_limit
from .floor import Floor, as_pairs, lines_of
from .ragged import batches, cross, ranges

ENDLESS = 1e30  # where the outermost cells end
MOST_CROSSINGS = 2_000_000

_FEWEST_CELLS, _MOST_ACROSS = 256, 1024
_THINNEST = 0.0125  # a little over the margin that suits metres
_OFF_THE_LATTICE = 0.381966  # of a cell, so that no wall at a round coordinate lies on a line of the grid
_LINES_AT_ONCE = 256


class Grid(NamedTuple):
    low: complex
    size: float
    columns: int
    rows: int
    thin: float  # the widest margin that the cells allow for
    pad: float  # that, and the skin of the walls

    def column_of(self, x: np.ndarray) -> np.ndarray:
        return np.clip((x - self.low.real) / self.size, 0, self.columns - 1).astype(np.intp)

    def row_of(self, z: np.ndarray) -> np.ndarray:
        return np.clip((z - self.low.imag) / self.size, 0, self.rows - 1).astype(np.intp)

    def cell_of(self, points: np.ndarray) -> np.ndarray:
        return self.row_of(points.imag) * self.columns + self.column_of(points.real)

    def lines(self) -> tuple[np.ndarray, np.ndarray]:
        """The x at which each column starts and the last one ends, and the same for rows."""
        x, z = (
            np.concatenate([[-ENDLESS], low + self.size * np.arange(1, count), [ENDLESS]])
            for low, count in ((self.low.real, self.columns), (self.low.imag, self.rows))
        )
        return x, z

    def turned(self) -> Grid:
        """The same cells, once every point has been multiplied by -i."""
        low = complex(self.low.imag, -self.low.real - self.size * self.columns)
        return self._replace(low=low, columns=self.rows, rows=self.columns)


def grid_over(floor: Floor, coarseness: float) -> Grid:
    """About one cell for each edge, at a `coarseness` of 1."""
    points = as_pairs(np.concatenate([floor.start, floor.end]))
    # A few walls that run far off must not stretch every cell.
    inner_low, inner_high = np.quantile(points, [0.02, 0.98], 0, method="nearest")
    spare = (inner_high - inner_low).max()
    low, high = np.maximum(points.min(0), inner_low - spare), np.minimum(points.max(0), inner_high + spare)
    extent, skin = high - low, floor.skin.max()
    size = coarseness * max(np.sqrt(extent.prod() / max(len(floor.row), _FEWEST_CELLS)), extent.max() / _MOST_ACROSS)
    size = 1 / float(np.float32(1 / max(size, 4 * (_THINNEST + skin))))  # as the kernels will have it
    low = (low - size * (1 + _OFF_THE_LATTICE)).astype(np.float32)
    columns, rows = ((high - low) / size).astype(int) + 2
    thin = max(_THINNEST, size / 64)
    return Grid(complex(*low), size, int(columns), int(rows), thin, 1.1 * thin + skin)


class Pieces(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    edge: np.ndarray


def crossings_of(floor: Floor) -> tuple[np.ndarray, np.ndarray]:
    """Each place where a fixed edge is crossed by another: the edge, and the share of it that lies before the place."""
    import shapely

    fixed = np.flatnonzero(~floor.is_door)
    lines, along = lines_of(floor.start[fixed], floor.end[fixed]), floor.end - floor.start
    tree, edges, shares = shapely.STRtree(lines), [], []
    for batch in batches(np.ones(len(fixed), int), _LINES_AT_ONCE):
        edge, other = tree.query(lines[batch])
        edge, other = fixed[batch][edge], fixed[other]
        gap, slant = floor.start[other] - floor.start[edge], cross(along[edge], along[other])
        with np.errstate(all="ignore"):
            share, others = cross(gap, along[other]) / slant, cross(gap, along[edge]) / slant
        crosses = (share > 0) & (share < 1) & (others > 0) & (others < 1)
        edges.append(edge[crosses])
        shares.append(share[crosses])
        check_limit(sum(map(len, edges)) // 2, MOST_CROSSINGS, "places where walls cross, for with_corners")
    return np.concatenate(edges), np.concatenate(shares)


def cut(floor: Floor, grid: Grid, crossings: tuple[np.ndarray, np.ndarray]) -> Pieces:
    every, along = np.arange(len(floor.row)), floor.end - floor.start
    cuts = [crossings, (every, np.zeros(len(every))), (every, np.ones(len(every)))]
    for part, index_of, lines in zip((np.real, np.imag), (grid.column_of, grid.row_of), grid.lines(), strict=True):
        first, last = np.sort([index_of(part(floor.start)), index_of(part(floor.end))], 0)
        edge, line = ranges(first + 1, last + 1)
        cuts.append((edge, np.clip((lines[line] - part(floor.start)[edge]) / part(along)[edge], 0, 1)))
    edge, share = map(np.concatenate, zip(*cuts, strict=True))
    order = np.lexsort((share, edge))
    edge, share = edge[order], share[order]
    at = np.where(share == 1, floor.end[edge], floor.start[edge] + share * along[edge])
    is_piece = (edge[:-1] == edge[1:]) & (at[:-1] != at[1:])
    return Pieces(at[:-1][is_piece], at[1:][is_piece], edge[:-1][is_piece])


def edges_by_cell(pieces: Pieces, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each cell with each edge that comes within the grid's `pad` of it, in order."""
    pad = np.array([[-grid.pad], [grid.pad]])
    x, z = (np.sort([part(pieces.start), part(pieces.end)], 0) + pad for part in (np.real, np.imag))
    piece, column = ranges(grid.column_of(x[0]), grid.column_of(x[1]) + 1)
    which, row = ranges(grid.row_of(z[0, piece]), grid.row_of(z[1, piece]) + 1)
    pairs = np.unique((row * grid.columns + column[which]) << 32 | pieces.edge[piece[which]])
    return pairs >> 32, pairs & 0xFFFFFFFF
