"""From a plan to its graph."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np

from .._checks import check_limit
from .floor import Corners, Floor, as_pairs, corners_of
from .graph import NEAR_STEPS, NONE, SPARE_LINKS, Corner, Edge, Graph, Layout, Link, Window, in_two_parts, pack
from .grid import Grid, Pieces, crossings_of, cut, edges_by_cell, grid_over
from .links import Links, links_in
from .ragged import batches, cross, joined, rows_of, starts_of
from .views import Quarter, Windows

MOST_CORNERS = 65_000  # so that each has a number of 16 bits
MOST_EDGES = 500_000
MOST_WINDOWS = 40_000_000

_FEW_WINDOWS = 4_000_000  # Beyond this, larger cells are tried.
_COARSENESS = (1, 2, 4)
_SAMPLE = 48  # corners, from which the number of windows is foreseen
_WINDOWS_AT_ONCE = 500_000
_PATIENCE = 2  # seconds before progress is shown


def bake(floor: Floor, storey: tuple[float, float], is_partial: bool) -> Graph | None:
    """None if the plan has no corners."""
    from tqdm import tqdm

    check_limit(len(floor.row), MOST_EDGES, "edges for with_corners; simplify the plan, or bake a part of it")
    real = np.flatnonzero(floor.start != floor.end)
    floor = rows_of(floor, real[np.argsort(floor.is_door[real], kind="stable")])
    corners = corners_of(floor)
    count = len(corners.at)
    check_limit(count, MOST_CORNERS, f"corners, with {count:,}; simplify the plan, or bake a part of it")
    if not count:
        return None
    grid, pieces, quarters, windows_each = _choose_grid(floor, corners.at)
    tables = _Tables(floor, corners, grid)
    with tqdm(desc="Baking corners", total=count, unit=" corners", leave=False, delay=_PATIENCE) as bar:
        for batch in batches(np.full(count, windows_each), _WINDOWS_AT_ONCE):
            for quarter in quarters:
                tables.add(*quarter.windows(np.arange(count)[batch]))
            bar.update(batch.stop - batch.start)
    return tables.graph(pieces, storey, is_partial)


def _choose_grid(floor: Floor, corners: np.ndarray) -> tuple[Grid, Pieces, list[Quarter], int]:
    """Small cells make a quick tick, but in a wide open plan each corner sees into very many."""
    crossings = crossings_of(floor)
    sample = np.random.default_rng(0).permutation(len(corners))[:_SAMPLE]
    for coarseness in _COARSENESS:
        grid = grid_over(floor, coarseness)
        pieces = cut(floor, grid, crossings)
        quarters = [Quarter(number, floor, corners, grid, pieces) for number in range(4)]
        windows_each = 1
        if len(corners) > _SAMPLE:
            windows_each += sum(len(quarter.windows(sample)[0].cell) for quarter in quarters) // len(sample)
        if windows_each * len(corners) <= _FEW_WINDOWS:
            break
    _check_windows(windows_each * len(corners))
    return grid, pieces, quarters, windows_each


def _check_windows(count: int) -> None:
    check_limit(
        count, MOST_WINDOWS, "lines of sight for with_corners; remove small obstacles, or bake a part of the plan"
    )


class _Tables:
    """Gathers windows and links, packed as they come."""

    def __init__(self, floor: Floor, corners: Corners, grid: Grid) -> None:
        self.floor, self.corners, self.grid = floor, corners, grid
        self.windows: list[np.ndarray] = []
        self.cells: list[np.ndarray] = []
        self.window_doors: list[np.ndarray] = []
        self.links: list[Links] = []
        self.doors = [np.array([NONE], np.int32)]  # the empty list

    def add(self, windows: Windows, lists: np.ndarray) -> None:
        links, link_lists = links_in(windows, lists, self.floor, self.corners, self.grid)
        self.links.append(links._replace(doors=self._keep(links.doors, link_lists)))
        self.windows.append(pack(Window(*windows[2:5], self._nearness(windows) << 16 | windows.corner)))
        self.cells.append(windows.cell.astype(np.int32))
        if self.floor.is_door.any():
            self.window_doors.append(self._keep(windows.doors, lists))
        _check_windows(sum(map(len, self.cells)))

    def _keep(self, first: np.ndarray, lists: np.ndarray) -> np.ndarray:
        before = sum(map(len, self.doors))
        self.doors.append(lists.astype(np.int32))
        return np.where(first == NONE, 0, first + before).astype(np.int32)

    def _nearness(self, windows: Windows) -> np.ndarray:
        at, (row, column) = self.corners.at[windows.corner], np.divmod(windows.cell, self.grid.columns)
        x, z = (
            np.maximum(np.maximum(lines[index] - here, here - lines[index + 1]) - self.grid.pad, 0)
            for lines, index, here in zip(self.grid.lines(), (column, row), (at.real, at.imag), strict=True)
        )
        return np.minimum(np.sqrt(x * x + z * z) * (NEAR_STEPS / self.grid.size), 0x7FFF).astype(np.int64)

    def graph(self, pieces: Pieces, storey: tuple[float, float], is_partial: bool) -> Graph:
        floor, corners, grid = self.floor, self.corners, self.grid
        windows, cell = np.concatenate(self.windows), np.concatenate(self.cells)
        self.windows.clear()
        order = np.argsort(cell.astype(np.int64) << 32 | windows[:, -1])
        edge_cell, cell_edges = edges_by_cell(pieces, grid)
        cells = np.stack([starts_of(each, grid.rows * grid.columns) for each in (cell, edge_cell)], 1)
        links = joined(self.links)
        step = corners.at[links.end] - corners.at[links.start]
        side = 2 * links.start + (cross(corners.away[links.start], step) > 0)
        link_records = pack(Link(links.end, np.abs(step), links.doors, step.real, step.imag))[np.lexsort((np.abs(step), side))]
        rounding = min(3e-6 * grid.size * max(grid.rows, grid.columns), grid.thin / 10)
        ends = np.hstack([as_pairs(floor.start), as_pairs(floor.end)])
        at, away = in_two_parts(as_pairs(corners.at)), as_pairs(corners.away).T
        tables = {
            "layout": pack(Layout(grid.low.real, grid.low.imag, 1 / grid.size, grid.thin, rounding, *storey)),
            "corners": pack(Corner._make([*at, *away, corners.sharpness, corners.door])),
            "edges": pack(Edge._make([*in_two_parts(ends), floor.skin, floor.row])),
            "cells": cells,
            "windows": windows[order],
            "window_doors": np.concatenate(self.window_doors)[order, None] if self.window_doors else np.zeros((1, 1)),
            "cell_edges": cell_edges[:, None],
            "sides": starts_of(side, 2 * len(corners.at))[:, None],
            "links": np.pad(link_records, ((0, SPARE_LINKS), (0, 0))).T,
            "doors": np.concatenate(self.doors)[:, None],
        }
        return Graph(
            **{name: jnp.asarray(table.astype(np.int32, copy=False)) for name, table in tables.items()},
            columns=grid.columns,
            first_door=int(np.count_nonzero(~floor.is_door)),
            most_windows=int(np.diff(cells[:, 0]).max()),
            is_partial=is_partial,
        )
