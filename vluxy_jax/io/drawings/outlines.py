"""Finds the outlines that a layer's lines make."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from ...levels.frame import Floats

Place: TypeAlias = Callable[[Iterable[float]], str]

JOINED = 0.001  # ends that are this near, in metres, meet
NEARLY = 0.5  # an outline with a gap up to this wide was meant to close
CRACK = 0.05  # a wider gap between two walls may be meant
GRID = 1e-5  # lines are cut where they cross on a grid this fine, so that rounding opens no junction


def find_outlines(strokes: Sequence[Floats], place: Place, *, branching: bool = False) -> tuple[list[Any], list[Any]]:
    """The polygons that close, and the lines that are left. With `branching`, a line may end along another."""
    polygons, lines = _closed_and_open(strokes, place)
    pieces, specks = _joined(lines)
    parts = shapely.polygonize_full(np.array(noded(pieces) if branching else pieces, object))
    faces, cuts, dangles, crossed = map(shapely.get_parts, parts)
    touching, flat = _closed_and_open([*map(shapely.get_coordinates, crossed)], place)
    chains = merged([*cuts, *dangles])
    # A long outline has a longer gap to spare.
    _refuse_gaps(chains, max([NEARLY, *(0.02 * chain.length for chain in chains)]), place, overshooting=True)
    polygons += [*touching, *shapely.polygons(shapely.get_exterior_ring(faces))]
    return distinct(polygons), [*cuts, *dangles, *map(shapely.LineString, flat), *specks]


def find_rings(strokes: Sequence[Floats], place: Place) -> tuple[list[Any], list[Any]]:
    """As `find_outlines`, where lines count too: those that branch stay lines, and only a crack is refused."""
    polygons, lines = _closed_and_open(strokes, place)
    pieces, specks = _joined(lines)
    rings, lines = _closed_and_open([*map(shapely.get_coordinates, merged(pieces))], place)
    chains = [*map(shapely.LineString, lines)]
    _refuse_gaps(chains, CRACK, place, overshooting=False)
    return distinct([*polygons, *rings]), [*chains, *specks]


def filled(ring: Floats, place: Place) -> list[Any]:
    """What a ring encloses. It may touch itself, as one that goes round a hole does, but not cross itself."""
    if len(ring) < 4:
        return []
    polygon = shapely.Polygon(ring[:-1] if np.hypot(*(ring[0] - ring[-1])) <= JOINED else ring)
    if polygon.is_valid:
        return [polygon] if polygon.area > JOINED**2 else []
    mended = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
    if abs(mended.area - polygon.area) > max(1e-4 * mended.area, JOINED**2):
        where = shapely.is_valid_reason(polygon).partition("[")[2].rstrip("]").split()
        raise ValueError(f"an outline crosses itself at {place(map(float, where[:2]))}")
    return [part for part in shapely.get_parts(mended) if part.area > JOINED**2]


def noded(lines: Sequence[Any]) -> list[Any]:
    """Cut at every junction."""
    return [piece for piece in shapely.get_parts(shapely.union_all(lines, grid_size=GRID)) if piece.length]


def merged(lines: Sequence[Any]) -> list[Any]:
    """Joined wherever just two ends meet."""
    return list(shapely.get_parts(shapely.line_merge(shapely.MultiLineString(lines))))


def distinct(shapes: Iterable[Any]) -> list[Any]:
    """Without those that are drawn twice."""
    return list({shapely.normalize(shape).wkb: shape for shape in reversed(list(shapes))}.values())[::-1]


def clusters(count: int, pairs: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each of `count` things, the first of those that the `[2, N]` pairs, given both ways, link it to."""
    first = np.arange(count)
    while (first[pairs[0]] != first[pairs[1]]).any():
        np.minimum.at(first, first[pairs[0]], first[pairs[1]])
        while (first != first[first]).any():
            first = first[first]
    return first


def near_pairs(shapes: Any, distance: float) -> NDArray[np.intp]:
    return shapely.STRtree(shapes).query(shapes, "dwithin", distance)


def _closed_and_open(strokes: Sequence[Floats], place: Place) -> tuple[list[Any], list[Floats]]:
    polygons, lines = [], []
    for points in strokes:
        if np.hypot(*(points[0] - points[-1])) <= JOINED and (inside := filled(points, place)):
            polygons += inside
        else:
            lines.append(points)
    return polygons, lines


def _joined(lines: Sequence[Floats]) -> tuple[list[Any], list[Any]]:
    """The lines, with the ends that meet made equal, and apart from them those that have no length."""
    if not lines:
        return [], []
    ends, which = np.unique(np.concatenate([line[[0, -1]] for line in lines]), axis=0, return_inverse=True)
    ends = ends[clusters(len(ends), near_pairs(shapely.points(ends), JOINED))][which.ravel()].reshape(-1, 2, 2)
    joined = distinct(shapely.LineString([a, *line[1:-1], b]) for line, (a, b) in zip(lines, ends, strict=True))
    return [line for line in joined if line.length > JOINED], [line for line in joined if line.length <= JOINED]


def _refuse_gaps(chains: list[Any], widest: float, place: Place, *, overshooting: bool) -> None:
    """Bridges each free end to the nearest other, and looks for a ring. With `overshooting`, it may cross itself."""
    ends, count = np.unique(shapely.get_coordinates(shapely.boundary(chains)), axis=0, return_counts=True)
    free = shapely.points(ends[count == 1])
    one, other = shapely.STRtree(free).query_nearest(free, widest, exclusive=True)
    if not (bridges := distinct(shapely.shortest_line(free[one], free[other]))):
        return
    faces, _, _, crossed = map(shapely.get_parts, shapely.polygonize_full([*chains, *bridges]))
    by_ends = {frozenset(bridge.coords): bridge.length for bridge in bridges}
    for ring in [*shapely.get_exterior_ring(faces), *(crossed if overshooting else ())]:
        for side in pairwise(ring.coords):
            gap = by_ends.get(frozenset(side), np.inf)
            if gap <= 0.1 * ring.length and ring.convex_hull.area > JOINED * ring.length:
                between = " and ".join(map(place, side))
                raise ValueError(f"an outline nearly closes, but has a gap of {gap:.3g} m between {between}; join them")
