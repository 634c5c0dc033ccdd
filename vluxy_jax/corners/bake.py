"""From a plan to its graph."""

from __future__ import annotations

import numpy as np

from .._checks import check_limit
from .floor import Floor, corners_of
from .graph import Graph
from .grid import Grid, Pieces, crossings_of, cut, grid_over
from .packing import Packer
from .ragged import batches, rows_of
from .views import Quarter

MOST_CORNERS = 65_000  # so that each has a number of 16 bits
MOST_EDGES = 500_000
MOST_WINDOWS = 40_000_000

_FEW_WINDOWS = 4_000_000  # Beyond this, larger cells are tried.
_COARSENESS = (1, 2, 4)
_SAMPLE = 48  # corners, from which the number of windows is foreseen
_WINDOWS_AT_ONCE = 500_000
_PATIENCE = 2  # seconds before progress is shown


def bake(floor: Floor, storey: tuple[float, float], is_partial: bool) -> Graph | None:
    """None if the plan has no corners. It `is_partial` if some walls are not on it."""
    from tqdm import tqdm

    check_limit(len(floor.row), MOST_EDGES, "edges for with_corners; simplify the plan, or bake a part of it")
    real = np.flatnonzero(floor.start != floor.end)
    floor = rows_of(floor, real[np.argsort(floor.is_door[real], kind="stable")])
    corners, has_thin_walls = corners_of(floor)
    count = len(corners.at)
    check_limit(count, MOST_CORNERS, f"corners, with {count:,}; simplify the plan, or bake a part of it")
    if not count:
        return None
    grid, pieces, quarters, windows_each = _choose_grid(floor, corners.at)
    packer = Packer(floor, corners, grid)
    with tqdm(desc="Baking corners", total=count, unit=" corners", leave=False, delay=_PATIENCE) as bar:
        for batch in batches(np.full(count, windows_each), _WINDOWS_AT_ONCE):
            for quarter in quarters:
                packer.add(*quarter.windows(np.arange(count)[batch]))
                _check_windows(packer.windows.count)
            bar.update(batch.stop - batch.start)
    return packer.graph(pieces, storey, is_partial or has_thin_walls)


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
