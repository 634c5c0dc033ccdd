"""The legs between corners that a shortest path can use."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .floor import Corners, Floor
from .graph import GRAZE, NONE
from .grid import Grid
from .ragged import cross, members, ranges, starts_of
from .views import Windows, as_lists, bearing_of


class Links(NamedTuple):
    """Each goes the way that sound does."""

    start: np.ndarray
    end: np.ndarray
    doors: np.ndarray  # a place in the lists of doors that come with it


def links_in(
    windows: Windows, lists: np.ndarray, floor: Floor, corners: Corners, grid: Grid
) -> tuple[Links, np.ndarray]:
    """The links, both ways, from the corners of some windows to later corners, and their lists of doors."""
    cell = grid.cell_of(corners.at)
    window, end = members(starts_of(cell, grid.rows * grid.columns), windows.cell)
    start, end = windows.corner[window], np.argsort(cell)[end]
    window, start, end = (each[end > start] for each in (window, start, end))
    step, edge = corners.at[end] - corners.at[start], windows.edge[window]
    bearing = bearing_of(step)
    on_left = cross((floor.end - floor.start)[edge >> 1], corners.at[end] - floor.start[edge >> 1]) > 0
    is_link = (windows.low[window] <= bearing) & (bearing <= windows.high[window])
    is_link &= (edge == NONE) | (on_left == (edge & 1))
    for corner in (start, end):
        is_link &= np.abs((step / corners.away[corner]).real) <= corners.sharpness[corner] * np.abs(step) + GRAZE
    kept = np.flatnonzero(is_link)
    kept = kept[np.unique(start[kept] << 32 | end[kept], return_index=True)[1]]
    start, end = np.concatenate([start[kept], end[kept]]), np.concatenate([end[kept], start[kept]])
    first_door, lists = _doors_on(
        corners.at[start], corners.at[end], np.tile(windows.doors[window[kept]], 2), lists, floor
    )
    return Links(start, end, first_door), lists


def _doors_on(
    start: np.ndarray, end: np.ndarray, first: np.ndarray, lists: np.ndarray, floor: Floor
) -> tuple[np.ndarray, np.ndarray]:
    """Of the doors that each leg may cross, those that it touches. Walls are counted from the listener's end."""
    stops = np.append(np.flatnonzero(lists == NONE), NONE)
    leg, place = ranges(first, stops[np.where(first == NONE, -1, np.searchsorted(stops[:-1], first))])
    edge, back = lists[place] >> 1, (start - end)[leg]
    a, b = floor.start[edge] - end[leg], floor.end[edge] - end[leg]
    left_a, left_b = cross(back, a), cross(back, b)
    touches = (left_a * left_b <= 0) & (left_a != left_b) & (cross(a, b) * cross(a - back, b - back) <= 0)
    return as_lists(leg[touches], (2 * edge + ((left_a > 0) & (left_b <= 0)))[touches], len(start))
