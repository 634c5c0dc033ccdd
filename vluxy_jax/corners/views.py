"""What corners can see. Beams leave them all at once, and cross the grid a column at a time until they meet walls.

A view has four quarters. Each is turned to face along x, where a direction is its slope, from -1 to 1. Slopes are whole
numbers of tiny steps, so that beams which meet leave no gap. A bearing adds -3, -1, 1 or 3, by the quarter.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .floor import Floor
from .graph import CLEARANCE, NONE
from .grid import ENDLESS, Grid, Pieces
from .ragged import cross, joined, members, ranges, rows_of, starts_of

_STEPS = 1 << 30  # in a slope of 1
# A leg that touches a wall is blocked, so walls are widened by more than the kernels' rounding of a bearing.
_WIDER_BY, _BUT_AT_MOST = 2e-6, CLEARANCE / 10


class Windows(NamedTuple):
    """As `graph.Window`, before it is packed."""

    corner: np.ndarray
    cell: np.ndarray
    low: np.ndarray
    high: np.ndarray
    edge: np.ndarray
    doors: np.ndarray  # a place in the lists of doors that come with it


class _Beams(NamedTuple):
    corner: np.ndarray
    column: np.ndarray
    low: np.ndarray
    high: np.ndarray
    edge: np.ndarray  # at which it ends in this column, or NONE


class _Meetings(NamedTuple):
    """Beams, edges, and the slopes between which they meet."""

    beam: np.ndarray
    edge: np.ndarray
    low: np.ndarray
    high: np.ndarray


def bearing_of(offset: np.ndarray) -> np.ndarray:
    x, z = offset.real, offset.imag
    with np.errstate(all="ignore"):
        return np.where(np.abs(x) >= np.abs(z), z / x + np.where(x > 0, -3, 1), np.where(z > 0, -1, 3) - x / z)


def as_lists(which: np.ndarray, items: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `count` lists starts (NONE if it is empty), and the lists, which end in NONE. `which` rises."""
    sizes = np.bincount(which, minlength=count)
    lists = np.full(len(items) + np.count_nonzero(sizes), NONE)
    earlier = np.cumsum(sizes > 0) - 1
    lists[np.arange(len(items)) + earlier[which]] = items
    return np.where(sizes > 0, np.cumsum(sizes) - sizes + earlier, NONE), lists


class Quarter:
    """A plan, turned so that one quarter of each view faces along x."""

    def __init__(self, number: int, floor: Floor, corners: np.ndarray, grid: Grid, pieces: Pieces) -> None:
        turn, cells = (1, -1j, -1, 1j)[number], np.arange(grid.rows * grid.columns).reshape(grid.rows, grid.columns)
        for _ in range(number):
            grid, cells = grid.turned(), cells.T[::-1]
        self.grid, self.true_cell, self.bearing = grid, cells.ravel(), 2 * number - 3
        self.corners, self.start, self.end = corners * turn, floor.start * turn, floor.end * turn
        self.is_door, self.lines = floor.is_door, grid.lines()[0]
        cell = grid.cell_of((pieces.start + pieces.end) / 2 * turn)
        self.pieces = rows_of(Pieces(pieces.start * turn, pieces.end * turn, pieces.edge), np.argsort(cell))
        self.first_piece = starts_of(cell, len(self.true_cell))

    def windows(self, corner: np.ndarray) -> tuple[Windows, np.ndarray]:
        """Those of some corners, and the lists of doors that they point into."""
        one = np.ones(len(corner), int)
        beams = _Beams(corner, self.grid.column_of(self.corners[corner].real), -one * _STEPS, one * _STEPS, one * NONE)
        passed: list[_Beams] = []
        doors, crossed, count = _Meetings(*[np.zeros(0, int)] * 4), [], 0
        while len(beams.corner):
            met = self._meet(beams)
            is_door = self.is_door[met.edge]
            beams, parent = self._split(beams, rows_of(met, ~is_door))
            doors = self._handed_on(joined([doors, rows_of(met, is_door)]), beams, parent)
            passed.append(beams)
            crossed.append(doors._replace(beam=doors.beam + count))
            count += len(parent)
            goes_on = (beams.edge == NONE) & (beams.column < self.grid.columns - 1)
            doors = rows_of(doors._replace(beam=(np.cumsum(goes_on) - 1)[doors.beam]), goes_on[doors.beam])
            beams = rows_of(beams._replace(column=beams.column + 1), goes_on)
        beams, doors = joined(passed), joined(crossed)
        first_door, lists = as_lists(doors.beam, 2 * doors.edge, count)
        beam, cell = self._cells_lit(beams)
        low, high = (slope / _STEPS + self.bearing for slope in (beams.low, beams.high))
        on_left = cross((self.end - self.start)[beams.edge], self.corners[beams.corner] - self.start[beams.edge]) > 0
        edge = np.where(beams.edge == NONE, NONE, 2 * beams.edge + on_left)
        return Windows(
            beams.corner[beam], self.true_cell[cell], low[beam], high[beam], edge[beam], first_door[beam]
        ), lists

    def _span(self, beams: _Beams) -> tuple[np.ndarray, np.ndarray]:
        """How far ahead of its corner each beam enters and leaves its column."""
        x = self.corners.real[beams.corner]
        return np.maximum(self.lines[beams.column] - x, 0), self.lines[beams.column + 1] - x

    def _cells(self, beams: _Beams, near: np.ndarray, far: np.ndarray, pad: float) -> tuple[np.ndarray, np.ndarray]:
        z, low, high = self.corners.imag[beams.corner], beams.low / _STEPS, beams.high / _STEPS
        first = self.grid.row_of(z + np.minimum(low * near, low * far) - pad)
        beam, row = ranges(first, self.grid.row_of(z + np.maximum(high * near, high * far) + pad) + 1)
        return beam, row * self.grid.columns + beams.column[beam]

    def _meet(self, beams: _Beams) -> _Meetings:
        """Each beam with each edge that it meets in its column."""
        beam, cell = self._cells(beams, *self._span(beams), CLEARANCE)
        which, piece = members(self.first_piece, cell)
        beam = beam[which]
        origin = self.corners[beams.corner[beam]]
        low, high = _slopes(self.pieces.start[piece] - origin, self.pieces.end[piece] - origin)
        low, high = np.maximum(low, beams.low[beam]), np.minimum(high, beams.high[beam])
        met = np.flatnonzero(low < high)
        return _Meetings(beam[met], self.pieces.edge[piece[met]], low[met], high[met])

    def _depth(self, corner: np.ndarray, edge: np.ndarray, slope: np.ndarray) -> np.ndarray:
        """How far along x a ray goes to meet the line of an edge."""
        along = (self.end - self.start)[edge]
        with np.errstate(all="ignore"):
            depth = cross(self.start[edge] - self.corners[corner], along) / (along.imag - along.real * slope / _STEPS)
        return np.where((depth > 0) & (depth < ENDLESS), depth, ENDLESS)

    def _split(self, beams: _Beams, met: _Meetings) -> tuple[_Beams, np.ndarray]:
        """Beams cut wherever the nearest edge changes, and which each came from. No two pieces of edges cross."""
        (beam, edge, low, high), every = met, np.arange(len(beams.corner))
        keys = np.concatenate([_key(beam, low), _key(beam, high), _key(every, beams.low), _key(every, beams.high)])
        keys, place = np.unique(keys, return_inverse=True)
        owner, slope = keys >> 32, (keys & 0xFFFFFFFF) - _STEPS
        pair, gap = ranges(place[: len(beam)], place[len(beam) : 2 * len(beam)])
        depth = self._depth(beams.corner[beam[pair]], edge[pair], (slope[gap] + slope[gap + 1]) / 2)
        nearest, ends_at = np.full(len(keys), np.inf), np.full(len(keys), NONE)
        np.minimum.at(nearest, gap, depth)
        is_nearest = depth == nearest[gap]
        ends_at[gap[is_nearest]] = edge[pair[is_nearest]]
        ends_at[place[-len(every) :]] = NONE - 1  # Nothing follows a beam's last slope.
        changes = np.flatnonzero(np.diff(ends_at, prepend=NONE - 1))
        is_beam = ends_at[changes[:-1]] >= NONE
        first, last = changes[:-1][is_beam], changes[1:][is_beam]
        parent = owner[first]
        return _Beams(beams.corner[parent], beams.column[parent], slope[first], slope[last], ends_at[first]), parent

    def _cells_lit(self, beams: _Beams) -> tuple[np.ndarray, np.ndarray]:
        """Each beam with each cell that it comes near. A point just inside a wall may see what the wall's face sees."""
        near, far = self._span(beams)
        ends = np.flatnonzero(beams.edge != NONE)
        depth = np.maximum(
            *(self._depth(beams.corner[ends], beams.edge[ends], x[ends]) for x in (beams.low, beams.high))
        )
        spills = np.zeros(len(far), bool)
        spills[ends] = (depth + self.grid.pad > far[ends]) & (beams.column[ends] < self.grid.columns - 1)
        far[ends] = np.clip(depth, near[ends], far[ends])
        beam, cell = self._cells(beams, near, far, 2 * self.grid.pad)
        return np.concatenate([beam, beam[spills[beam]]]), np.concatenate([cell, cell[spills[beam]] + 1])

    def _handed_on(self, doors: _Meetings, beams: _Beams, parent: np.ndarray) -> _Meetings:
        """The doors that beams had met, now each once with each of their parts that may have crossed it, in order."""
        if not len(doors.beam):
            return doors
        first = np.searchsorted(_key(parent, beams.high), _key(doors.beam, doors.low))
        door, beam = ranges(first, np.searchsorted(_key(parent, beams.low), _key(doors.beam, doors.high), "right"))
        pairs = np.unique(beam << 32 | doors.edge[door])
        beam, edge = pairs >> 32, pairs & 0xFFFFFFFF
        origin = self.corners[beams.corner[beam]]
        low, high = _slopes(self.start[edge] - origin, self.end[edge] - origin)
        return _Meetings(beam, edge, np.maximum(low, beams.low[beam]), np.minimum(high, beams.high[beam]))


def _key(beam: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Sorts by beam, and then by slope."""
    return beam << 32 | slope + _STEPS


def _slopes(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest slope of the part of each segment that lies ahead of the origin."""
    turn = np.copysign(2, cross(start, end))
    slopes, wider = [], []
    for point, if_behind in ((start, -turn), (end, turn)):
        x = np.maximum(point.real, 1 / ENDLESS)
        slopes.append(np.where(point.real > 0, np.clip(point.imag / x, -2, 2), if_behind))
        wider.append(np.minimum(_WIDER_BY, _BUT_AT_MOST / x))
    low, high = np.minimum(slopes[0] - wider[0], slopes[1] - wider[1]), np.maximum(*map(np.add, slopes, wider))
    high[(start.real <= 0) & (end.real <= 0)] = -2
    return (low * _STEPS).astype(np.int64), (high * _STEPS).astype(np.int64)
