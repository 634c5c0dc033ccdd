"""The planes of a convex hull. They are found in whole numbers, so that no rounding can tangle them."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

Points = tuple[tuple[float, ...], ...]
Plane = tuple[Sequence[float], float]  # The solid is where the normal times a point is at most the offset.

UNIT = 2**60
SWELL = UNIT // 2**15  # A hull that has no volume is grown by this along each axis.


def dot(a: Sequence[Any], b: Sequence[Any]) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _plane(a: Sequence[int], b: Sequence[int], c: Sequence[int]) -> tuple[list[int], int]:
    """It faces the side from which the three run counter-clockwise."""
    u, v = ([to - start for start, to in zip(a, point, strict=True)] for point in (b, c))
    normal = [u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3)]
    return normal, dot(normal, a)


def _tetrahedron(points: Sequence[tuple[int, ...]]) -> list[tuple[tuple[int, ...], ...]]:
    """The four faces of one whose corners are among distinct points, or none if they all lie in a plane."""
    for c in points[2:]:
        a, b = points[:2]
        normal, offset = _plane(a, b, c)
        for d in points if any(normal) else ():
            if height := dot(normal, d) - offset:
                a, b = (b, a) if height > 0 else (a, b)
                return [(a, b, c), (b, a, d), (c, b, d), (a, c, d)]
    return []


@cache
def planes_of(piece: Points) -> list[Plane]:
    """Each point in turn replaces the faces that it can see by a fan from their rim."""
    points = sorted({tuple(round(x * UNIT) for x in point) for point in piece})
    if not _tetrahedron(points):
        moves = list(product((-SWELL, SWELL), repeat=3))
        points = sorted({tuple(map(sum, zip(point, move, strict=True))) for point in points for move in moves})
    faces = {face: _plane(*face) for face in _tetrahedron(points)}
    for point in points:
        seen = [face for face, (normal, offset) in faces.items() if dot(normal, point) > offset]
        edges = {(face[i - 1], face[i]) for face in seen for i in range(3)}
        for face in seen:
            del faces[face]
        faces |= {(a, b, point): _plane(a, b, point) for a, b in edges if (b, a) not in edges}
    scaled = ((normal, offset, max(map(abs, normal))) for normal, offset in faces.values())
    return sorted({(tuple(x / most for x in normal), offset / (most * UNIT)) for normal, offset, most in scaled})
