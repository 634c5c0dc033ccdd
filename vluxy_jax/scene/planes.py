"""Works out the planes of convex pieces from their points, on the host."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..shapes.convex import PIECE_WORDS

THINNEST = 1e-4  # A flatter piece is made this thick, on the scale on which a wall's box is 2 across.
_SLACK = 1e-4  # by which a piece's bounds are grown past any rounding
_ALIKE = 2.0**-19  # planes that differ by less, such as the two triangles of one face, may become one
_MOST_IN_A_GROUP = 4


class Planes(NamedTuple):
    """One solid, as `shapes.convex.Convex` holds it."""

    records: np.ndarray  # [R, PIECE_WORDS]
    planes: np.ndarray  # [P, 4]
    reach: float  # the largest coordinate of any record


def planes_of(solids: Sequence[Sequence[np.ndarray]]) -> list[Planes]:
    """For solids whose pieces are all `[P, 3]`, or all `[P, 2]`. NumPy is quicker with them all at once."""
    from scipy.spatial import ConvexHull

    hulls = [ConvexHull(points, qhull_options="Q12") for points in _thickened([*(p for s in solids for p in s)])]
    planes, counts = _tidied([hull.equations for hull in hulls])
    bounds = np.array([(hull.min_bound, hull.max_bound) for hull in hulls])
    bounds += _SLACK * np.maximum(np.abs(bounds).max(1, keepdims=True), 1) * np.array([[-1], [1]])
    if bounds.shape[2] == 2:
        planes, bounds = np.insert(planes, 1, 0, 1), np.insert(bounds, 1, [-1, 1], 2)
    starts, found, first = np.cumsum([0, *counts]), [], 0
    records = np.column_stack([bounds.astype(np.float32).reshape(-1, 6).view(np.int32), starts[:-1], counts])
    for solid in solids:
        own, stop = records[first : first + len(solid)].astype(np.int32), first + len(solid)
        own[:, 6] -= starts[first]
        reach = float(np.abs(bounds[first:stop]).max())
        found.append(Planes(_grouped(own), planes[starts[first] : starts[stop]].copy(), reach))
        first = stop
    return found


def _thickened(pieces: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Planes cannot bound a piece that is a sheet, a line or a point, so each gets a thickness where it has none."""
    counts = np.array([len(piece) for piece in pieces])
    points, starts = np.concatenate(pieces).astype(np.float64), np.cumsum(counts) - counts
    centers = np.add.reduceat(points, starts) / counts[:, None]
    offsets = points - centers.repeat(counts, 0)
    axes = np.linalg.eigh(np.add.reduceat(offsets[:, :, None] * offsets[:, None], starts))[1]
    along = np.einsum("pi,pik->pk", offsets, axes.repeat(counts, 0))
    is_thin = np.maximum.reduceat(along, starts) - np.minimum.reduceat(along, starts) < THINNEST
    thickened = np.split(points, starts[1:])
    for row in np.flatnonzero(is_thin.any(1)):
        thin, own = axes[row][:, is_thin[row]], slice(starts[row], starts[row] + counts[row])
        flat = points[own] - along[own][:, is_thin[row]] @ thin.T
        moves = np.array(list(product((-THINNEST / 2, THINNEST / 2), repeat=thin.shape[1]))) @ thin.T
        thickened[row] = (flat[:, None] + moves).reshape(-1, points.shape[1])
    return thickened


def _tidied(equations: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The distinct planes of all pieces, and how many each has."""
    piece, planes = np.arange(len(equations)).repeat([len(each) for each in equations]), np.concatenate(equations)
    # A normal's largest part becomes 1, and its noise 0, so that a face which is square or at 45 degrees is exact.
    planes /= np.abs(planes[:, :-1]).max(1, keepdims=True)
    planes[:, -1] *= -1
    planes[np.abs(planes) < 1e-12] = 0
    keys = np.column_stack([piece, np.round(planes / _ALIKE)])
    order = np.lexsort(keys.T[::-1])
    kept = order[np.diff(keys[order], axis=0, prepend=-1).any(1)]
    return planes[kept].astype(np.float32), np.bincount(piece[kept])


def _grouped(records: np.ndarray) -> np.ndarray:
    """Records in an order in which each group of neighbours follows a box round it, so that a ray can skip them."""
    if len(records) <= _MOST_IN_A_GROUP:
        return records
    within = np.concatenate([_grouped(quarter) for half in _halves(records) for quarter in _halves(half)])
    bounds, group = records[:, :6].view(np.float32), np.zeros((1, PIECE_WORDS), np.int32)
    group[0, :6] = np.concatenate([bounds[:, :3].min(0), bounds[:, 3:].max(0)]).view(np.int32)
    group[0, -1] = -len(within)
    return np.concatenate([group, within])


def _halves(records: np.ndarray) -> list[np.ndarray]:
    bounds = records[:, :6].view(np.float32)
    centers = bounds[:, :3] + bounds[:, 3:]
    order = np.argsort(centers[:, np.ptp(centers, axis=0).argmax()], kind="stable")
    return [records[order[: len(order) // 2]], records[order[len(order) // 2 :]]]
