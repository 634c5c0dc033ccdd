"""Walls as seen from above."""

import itertools
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from ..levels.areas import AreaPlan
from ..levels.frame import Floats
from ..levels.plan import Plan
from ..levels.scene import Scene
from ..scene import Outline, Walls
from ..scene.rows import VAST

EARS = 4.5  # above the floor, on a Roblox character
_LEAST_FLOOR = 8  # anything narrower is furniture
_CEILING = 25  # a source that is higher above a floor says little about where people walk
_SIGNS = np.array(list(itertools.product((-1, 1), repeat=3)))
_EDGES = np.array([(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1])


def footprint(plan: Plan) -> Any:
    """What a plan's outer walls enclose. For a grid, that is all its cells."""
    return plan.footprint if isinstance(plan, AreaPlan) else shapely.box(*plan.bounds)


def blocking(walls: Walls | Outline) -> NDArray[np.bool_]:
    return np.asarray(walls.active) & (np.asarray(walls.weight) > 0)


def _corners(walls: Walls) -> tuple[Floats, NDArray[np.intp]]:
    """The `[N, 8, 3]` corners of the boxes that block, and their rows."""
    center, size, axes = (np.asarray(field, np.float64) for field in (walls.position, walls.size, walls.rotation))
    with np.errstate(invalid="ignore"):
        if axes.ndim == 1:
            cos, sin, zero = np.cos(axes), np.sin(axes), np.zeros_like(axes)
            axes = np.stack([cos, zero, -sin, zero, zero + 1, zero, sin, zero, cos], 1).reshape(-1, 3, 3)
            center, size = np.insert(center, 1, 0, axis=1), np.insert(size, 1, VAST, axis=1)
        corners = center[:, None] + np.einsum("wik,wk,ck->wci", axes, np.minimum(size, VAST) / 2, _SIGNS)
    rows = np.flatnonzero(blocking(walls) & np.isfinite(corners).all((1, 2)))
    return corners[rows], rows


def cut(walls: Walls, height: float | None) -> tuple[Floats, NDArray[np.intp]]:
    """Where boxes meet a level plane, as `[N, 12, 2]` polygons whose points may repeat; and the boxes' rows.

    With no height, each box is cut through its middle.
    """
    corners, rows = _corners(walls)
    corners[..., 1] -= corners[..., 1].mean(1, keepdims=True) if height is None else height
    start, end = corners[:, _EDGES[:, 0]], corners[:, _EDGES[:, 1]]
    meets = (start[..., 1] > 0) != (end[..., 1] > 0)
    kept = meets.any(1)
    start, end, meets = start[kept], end[kept], meets[kept]
    share = -start[..., 1] / np.where(meets, end[..., 1] - start[..., 1], np.inf)
    points = (start + share[..., None] * (end - start))[..., ::2]
    first = points[np.arange(len(points)), meets.argmax(1)]
    points = np.where(meets[..., None], points, first[:, None])
    offset = points - points.mean(1, keepdims=True)
    order = np.argsort(np.arctan2(offset[..., 1], offset[..., 0]), axis=1)
    return np.take_along_axis(points, order[..., None], 1), rows[kept]


def ear_height(scene: Scene, sources: ArrayLike) -> float:
    """The height of a character's ears on the floor that most of `[N, 3]` or `[N, 2]` sources are just above.

    Failing that, on the floor that most parts stand on; failing that, the sources' own height.
    """
    sources = np.asarray(sources, np.float64)
    if sources.shape[1] == 2 or isinstance(scene.walls, Outline):
        return 0.0
    corners, _ = _corners(scene.walls)
    low, high = corners.min(1), corners.max(1)
    size = high - low
    is_floor = (size[:, ::2] >= _LEAST_FLOOR).all(1)
    low, high, feet = low[is_floor], high[is_floor], low + size * [[0.5, 0, 0.5]]

    def floors_under(points: Floats, within: float) -> list[float]:
        found = []
        for point in points[:: len(points) // 300 + 1]:
            over = ((low <= point) & (point <= high))[:, ::2].all(1)
            tops = high[over & (high[:, 1] <= point[1] + 1) & (high[:, 1] >= point[1] - within), 1]  # it may be sunk
            found += [tops.max()] if len(tops) else []
        return found

    # A slab is not something that stands, and a storey above every source is not where they are heard.
    standing = feet[(size[:, 1] >= 2) & (feet[:, 1] <= (sources[:, 1].max() + 1 if len(sources) else np.inf))]
    floors = floors_under(sources, _CEILING) or floors_under(standing, 1) or floors_under(sources, np.inf)
    heights = np.add(floors, EARS) if floors else sources[:300, 1]
    if not len(heights):
        return round(float(high[:, 1].min() if len(high) else 0) + EARS, 1)
    company = (np.abs(heights[:, None] - heights) < 1).sum(1)
    return round(float(heights[company == company.max()].min()), 1)
