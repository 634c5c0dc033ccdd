"""Gathers windows and links as they are found, and sorts them into a graph."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np

from .floor import Corners, Floor, as_pairs
from .graph import NEAR_STEPS, NONE, SPARE_LINKS, Corner, Edge, Graph, Layout, Link, Window, in_two_parts, pack
from .grid import Grid, Pieces, edges_by_cell
from .links import links_in
from .ragged import cross, starts_of
from .views import Windows


class Packer:
    def __init__(self, floor: Floor, corners: Corners, grid: Grid) -> None:
        self.floor, self.corners, self.grid = floor, corners, grid
        self.windows, self.window_doors, self.cells = _Pile(), _Pile(), _Pile()
        self.links, self.sides, self.doors = _Pile(), _Pile(), _Pile()
        self.doors.add(np.array([NONE]))  # the empty list

    def add(self, windows: Windows, lists: np.ndarray) -> None:
        corner = self._nearness(windows) << 16 | windows.corner
        self.windows.add(pack(Window(windows.low, windows.high, windows.edge, corner)))
        self.cells.add(windows.cell)
        if self.floor.is_door.any():
            self.window_doors.add(self._keep(windows.doors, lists))
        links, lists = links_in(windows, lists, self.floor, self.corners, self.grid)
        step = self.corners.at[links.end] - self.corners.at[links.start]
        self.links.add(pack(Link(links.end, np.abs(step), self._keep(links.doors, lists), step.real, step.imag)))
        self.sides.add(2 * links.start + (cross(self.corners.away[links.start], step) > 0))

    def _keep(self, first: np.ndarray, lists: np.ndarray) -> np.ndarray:
        places = np.where(first == NONE, 0, first + self.doors.count)
        self.doors.add(lists)
        return places

    def _nearness(self, windows: Windows) -> np.ndarray:
        at, (row, column) = self.corners.at[windows.corner], np.divmod(windows.cell, self.grid.columns)
        x, z = (
            np.maximum(np.maximum(lines[index] - here, here - lines[index + 1]) - self.grid.pad, 0)
            for lines, index, here in zip(self.grid.lines(), (column, row), (at.real, at.imag), strict=True)
        )
        return np.minimum(np.sqrt(x * x + z * z) * (NEAR_STEPS / self.grid.size), 0x7FFF).astype(np.int64)

    def graph(self, pieces: Pieces, storey: tuple[float, float], needs_slack: bool) -> Graph:
        floor, corners, grid = self.floor, self.corners, self.grid
        (windows, window_doors, cell), (links, side) = self._sorted_windows(), self._sorted_links()
        edge_cell, cell_edges = edges_by_cell(pieces, grid)
        cells = np.stack([starts_of(each, grid.rows * grid.columns) for each in (cell, edge_cell)], 1)
        rounding = min(3e-6 * grid.size * max(grid.rows, grid.columns), grid.thin / 10)
        ends = np.hstack([as_pairs(floor.start), as_pairs(floor.end)])
        at, away = in_two_parts(as_pairs(corners.at)), as_pairs(corners.away).T
        tables = {
            "layout": pack(Layout(grid.low.real, grid.low.imag, 1 / grid.size, grid.thin, rounding, *storey)),
            "corners": pack(Corner._make([*at, *away, corners.sharpness, corners.door])),
            "edges": pack(Edge._make([*in_two_parts(ends), floor.skin, floor.row])),
            "cells": cells,
            "windows": windows,
            "window_doors": window_doors[:, None],
            "cell_edges": cell_edges[:, None],
            "sides": starts_of(side, 2 * len(corners.at))[:, None],
            "links": links,
            "doors": self.doors.taken()[:, None],
        }
        del windows, links  # so that each is freed once it has been copied
        return Graph(
            **{name: jnp.asarray(tables.pop(name).astype(np.int32, copy=False)) for name in list(tables)},
            columns=grid.columns,
            first_door=int(np.count_nonzero(~floor.is_door)),
            most_windows=int(np.diff(cells[:, 0]).max()),
            needs_slack=needs_slack,
        )

    def _sorted_windows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        windows, cell = self.windows.taken(), self.cells.taken()
        order = np.argsort(cell.astype(np.int64) << 32 | windows[:, -1])
        return (
            windows.take(order, 0),
            self.window_doors.taken()[order] if self.window_doors.count else np.zeros(1),
            cell,
        )

    def _sorted_links(self) -> tuple[np.ndarray, np.ndarray]:
        side, links = self.sides.taken(), self.links.taken()
        columns, order = np.zeros((len(Link._fields), len(side) + SPARE_LINKS), np.int32), np.argsort(side)
        for column, values in zip(columns, links.T, strict=True):
            column[: len(side)] = values[order]
        return columns, side


class _Pile:
    """The parts of one array of int32."""

    def __init__(self) -> None:
        self._parts: list[np.ndarray] = []
        self.count = 0

    def add(self, part: np.ndarray) -> None:
        self._parts.append(part.astype(np.int32, copy=False))
        self.count += len(part)

    def taken(self) -> np.ndarray:
        parts, self._parts = self._parts, []
        return np.concatenate(parts)
