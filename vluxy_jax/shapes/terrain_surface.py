"""The surface of Terrain, on the host: where a segment enters it, its heights, contours and mesh. All in cells."""

from __future__ import annotations

from typing import Any

import numpy as np

from .terrain_field import AIR, BRICK, SOLID, Field

_VALUES_AT_ONCE = 1 << 20
_TILE = 64  # bricks along a square that is contoured at once
_SAMPLES = 64  # in each cell, among which an entry is looked for


def entry(field: Field, start: np.ndarray, end: np.ndarray) -> float:
    """The share of a segment at which it enters. If it only grazes the ground, that is where it comes closest."""
    step = end - start
    with np.errstate(all="ignore"):
        sides = np.sort([-start / step, (field.cells - start) / step], 0)[:, step != 0]
    first, last = sides[0].max(initial=0), sides[1].min(initial=1)
    count = np.clip(np.abs(step).max() * (last - first), 1, field.cells.max())
    shares = np.linspace(first, last, _SAMPLES * int(count))
    values = field.at(*(start + shares[:, None] * step).T)
    if first > 0 and values[0] > 0:
        return float(first)
    for i in np.flatnonzero((values[:-1] <= 0) & (values[1:] > 0))[:1]:
        return float(np.interp(0, values[i : i + 2], shares[i : i + 2]))
    return float(shares[np.where(values <= 0, values, -np.inf).argmax()])


def layers(field: Field, x: np.ndarray, z: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Wherever air lies on ground between two heights: the place's row, and the height. Both are in order."""
    spots, ends = np.stack([x, z]), field.cells[::2, None]
    places = np.flatnonzero(((spots >= 0) & (spots <= ends)).all(0))
    cell = np.minimum(spots[:, places].astype(int), ends - 1)
    bricks = field.directory[cell[0] // BRICK, :, cell[1] // BRICK]
    bottoms = BRICK * np.arange(bricks.shape[1])
    row, layer = np.nonzero((bricks > SOLID) & (bottoms <= high) & (bottoms + BRICK >= low))
    brick, (i, k), (u, v) = bricks[row, layer], cell[:, row] % BRICK, (spots[:, places] - cell)[:, row, None]
    near, far = (
        field.bricks[brick, each, :, k] * (1 - v) + field.bricks[brick, each, :, k + 1] * v for each in (i, i + 1)
    )
    values = near + (far - near) * u
    column, level = np.nonzero((values[:, :-1] > 0) & (values[:, 1:] <= 0))
    below, above = values[column, level], values[column, level + 1]
    place, y = places[row[column]], bottoms[layer[column]] + level + below / (below - above)
    is_between = (low <= y) & (y <= min(high, field.cells[1]))
    return place[is_between], y[is_between]


def tops(field: Field, points: np.ndarray) -> np.ndarray:
    """The highest place at or under each of `[N, 3]` points where air lies on ground, or NaN."""
    found = np.full(len(points), np.nan)
    for rows in np.array_split(np.arange(len(points)), 1 + len(points) * field.directory.shape[1] // _VALUES_AT_ONCE):
        place, y = layers(field, points[rows, 0], points[rows, 2], 0, np.inf)
        np.fmax.at(found, rows[place], np.where(y <= points[rows[place], 1], y, np.nan))
    return found


def contour(field: Field, height: float) -> Any:
    """What is solid at a height, as a shapely geometry in x and z. It is exact on the lines of the grid."""
    import contourpy
    import shapely

    if not 0 <= height <= field.cells[1]:
        return shapely.Polygon()
    level, polygons = min(int(height), field.cells[1] - 1), []
    for tile in np.unique(np.argwhere(field.directory[:, level // BRICK] != AIR) // _TILE, axis=0):
        low = tile * _TILE * BRICK
        x, z = map(np.arange, low, np.minimum(low + _TILE * BRICK, field.cells[::2]) + 1)
        below, above = (1.0 * field.at_corners(x, y, z[:, None]) for y in (level, level + 1))
        tracer = contourpy.contour_generator(x, z, below + (above - below) * (height - level), fill_type="OuterOffset")
        for points, offsets in zip(*tracer.filled(1e-6, np.inf), strict=True):
            shell, *holes = np.split(points, offsets[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
    return shapely.union_all(shapely.make_valid(np.array(polygons, object), method="structure", keep_collapsed=False))


def mesh(field: Field, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Vertices, and at most `most` triangles, which run counter-clockwise seen from the air.

    It is a surface net over every first, second, fourth or further corner, as `most` allows.
    """
    stride = 1
    # Ground has a top and a bottom, each of two triangles to a square.
    squares = (field.directory != AIR).any(1).sum() * BRICK**2
    while 4 * squares > most * stride**2 or (field.cells // stride + 4).prod() > 32 * _VALUES_AT_ONCE:
        stride *= 2
    while True:
        vertices, faces = _surface_net(field, stride)
        if len(faces) <= most:
            return vertices, faces
        if stride > field.cells.max():
            return vertices[:0], faces[:0]
        stride *= 2


def _surface_net(field: Field, stride: int) -> tuple[np.ndarray, np.ndarray]:
    lines = [np.append(np.arange(0, size, stride), size) for size in field.cells]
    is_solid = np.pad(np.stack([field.at_corners(x, lines[1][:, None], lines[2]) > 0 for x in lines[0]]), 1)
    lines = [np.pad(line, 1, mode="edge") for line in lines]  # The air outside starts at the grid's very edge.
    crossings, quads = [], []
    for axis, unit in enumerate(np.eye(3, dtype=int)):
        first = np.argwhere(np.diff(is_solid, axis=axis))
        leaves = is_solid[*first.T]
        low, high = (np.stack([line[i] for line, i in zip(lines, at.T, strict=True)]) for at in (first, first + unit))
        crossings.append(_crossings(field, np.where(leaves, low, high), np.where(leaves, high, low)))
        a, b = np.roll(unit, 1), np.roll(unit, 2)
        cells = np.ravel_multi_index(tuple((first[:, None] - [a + b, b, 0 * a, a]).T), is_solid.shape).T
        quads.append(np.where(leaves[:, None], cells, cells[:, ::-1]))
    # Each cell that the surface passes has a vertex, at the mean of the crossings on its edges.
    corners = np.unique(np.concatenate(quads), return_inverse=True)[1].ravel()
    sums = [np.bincount(corners, each.repeat(4)) for each in np.concatenate(crossings, 1)]
    faces = corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return np.stack(sums, 1) / np.bincount(corners)[:, None], faces


def _crossings(field: Field, solid: np.ndarray, air: np.ndarray) -> np.ndarray:
    """`[3, N]` places on the surface, between corners that differ along one axis."""
    while np.abs(air - solid).max(initial=0) > 1:
        middle = (solid + air) // 2
        is_solid = field.at_corners(*middle) > 0
        solid, air = np.where(is_solid, middle, solid), np.where(is_solid, air, middle)
    inside, outside = (1.0 * field.at_corners(*each) for each in (solid, air))
    return solid + (air - solid) * inside / np.maximum(inside - outside, 1)
