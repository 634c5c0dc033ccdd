"""The spots at which a change is most likely to be heard, however small it is."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import shapely

from .changes import Change, Item
from .frame import Floats

_INSET = 0.002  # within a part's faces, so that a way through there surely meets it
_BEHIND = np.array([0.02, 0.3, 2, 10, 50])  # how far past a wall to listen
_RADII = np.geomspace(0.05, 2e4, 400)  # of rings round a source, each 3% wider than the last
_BEARINGS = np.exp(2j * np.pi * (np.arange(32) + 0.3) / 32)
_MOST = 200_000  # behind walls, and as many round sources
_MOST_WAYS, _MOST_INSIDE = _MOST // (len(_BEHIND) + 1), 2000
_MARKS = np.array([*product((-1, 0, 1), repeat=3)])  # a box's corners, and the middles of its edges and faces


def probes_for(changes: Sequence[Change], sources: Floats, height: float) -> Floats:
    """`[N, 2]` spots as seen from above, for ears at about `height`. All is in the file's coordinates.

    They lie round each source that changed, and in the shadow of each corner, edge and face of a wall that changed.
    """
    items = [item for change in changes for item in (change.old, change.new) if item and item.position is not None]
    centres = np.reshape([item.position for item in items if item.is_source and item.row >= 0], (-1, sources.shape[1]))
    walls = [item for item in items if not item.is_source]
    # The outline of a ball or a mesh is not at its box's corners, so what room is left goes to points all through it.
    spare = min(_MOST_WAYS // max(len(walls) * len(sources), 1) - len(_MARKS), _MOST_INSIDE)
    marks = np.vstack([_MARKS, np.random.default_rng(0).uniform(-1, 1, (max(spare, 0), 3))])
    inner = np.vstack([sources[:0], *(_points_in(item, marks) for item in walls)])
    rings = np.outer(_RADII, _BEARINGS).ravel()
    centre, ring = _pairs(len(centres), len(rings), _MOST)
    around = centres[centre][:, [0, -1]] + np.stack([rings.real, rings.imag], 1)[ring]
    with np.errstate(all="ignore"):
        spots = np.vstack([_behind(inner, sources, height), around])
    return spots[(np.abs(spots) < 1e9).all(1)]


def _pairs(first: int, second: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of two rows, or a sample of them."""
    count = first * second
    return np.divmod(np.arange(count) if count <= most else np.random.default_rng(0).choice(count, most), second or 1)


def _points_in(item: Item, marks: Floats) -> Floats:
    if item.kind == "part":
        reach = (np.abs(item.traits["size"]) / 2 - _INSET).clip(0, 1e9)
        return item.position + marks * reach @ item.traits["rotation"].T
    if item.outline is None:
        return np.zeros((0, 2))
    middle = shapely.get_coordinates([item.outline.point_on_surface(), item.outline.centroid]).mean(0)
    corners = shapely.get_coordinates(item.outline)
    return np.vstack([middle, corners + 0.01 * (middle - corners)])


def _behind(points: Floats, sources: Floats, height: float) -> Floats:
    """Where the ways from sources through points go on: under or over them, and where they come to the height."""
    point, source = _pairs(len(points), len(sources), _MOST_WAYS)
    start, way = points[point], points[point] - sources[source]
    shares = _BEHIND / np.linalg.norm(way, axis=1, keepdims=True)
    if points.shape[1] == 3:
        shares = np.c_[shares, (height - start[:, 1]) / way[:, 1]]
    return (start[:, None] + shares[..., None] * way[:, None])[shares > 0][:, [0, -1]]
