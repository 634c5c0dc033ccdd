"""The legs between corners that a shortest path can use."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .floor import Corners, Floor
from .graph import GRAZE, NONE
from .grid import Grid
from .ragged import cross, members, ranges, starts_of
from .views import Windows, as_lists, bearing_of

_BEARINGS = 16  # more than they span


class Links(NamedTuple):
    """Each goes the way that sound does."""

    start: np.ndarray
    end: np.ndarray
    doors: np.ndarray  # a place in the lists of doors that come with it


def links_in(
    windows: Windows, lists: np.ndarray, floor: Floor, corners: Corners, grid: Grid
) -> tuple[Links, np.ndarray]:
    """The links, both ways, from the corners of one quarter's windows to later corners, and their lists of doors."""
    sights, sight_of = np.unique(windows.corner << 32 | windows.cell, return_inverse=True)
    cell = grid.cell_of(corners.at)
    sight, end = members(starts_of(cell, grid.rows * grid.columns), sights & 0xFFFFFFFF)
    start, end = sights[sight] >> 32, np.argsort(cell)[end]
    sight, start, end = (each[end > start] for each in (sight, start, end))
    step = corners.at[end] - corners.at[start]
    is_tangent = _grazes(step, corners, start) & _grazes(step, corners, end)
    sight, start, end, bearing = sight[is_tangent], start[is_tangent], end[is_tangent], bearing_of(step[is_tangent])
    # A corner's windows into one cell do not overlap, so only one can hold a bearing.
    keys = _BEARINGS * sight_of + windows.low
    order = np.argsort(keys)
    window = order[np.searchsorted(keys[order], _BEARINGS * sight + bearing, "right") - 1]
    edge = windows.edge[window]
    on_left = cross((floor.end - floor.start)[edge >> 1], corners.at[end] - floor.start[edge >> 1]) > 0
    is_link = (sight_of[window] == sight) & (bearing <= windows.high[window]) & ((edge == NONE) | (on_left == edge & 1))
    start, end = np.concatenate([start[is_link], end[is_link]]), np.concatenate([end[is_link], start[is_link]])
    may_cross = np.tile(windows.doors[window[is_link]], 2)
    first_door, lists = _doors_on(corners.at[start], corners.at[end], may_cross, lists, floor)
    return Links(start, end, first_door), lists


def _grazes(step: np.ndarray, corners: Corners, corner: np.ndarray) -> np.ndarray:
    away = corners.away[corner]
    return np.abs(step.real * away.real + step.imag * away.imag) <= corners.sharpness[corner] * np.abs(step) + GRAZE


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
