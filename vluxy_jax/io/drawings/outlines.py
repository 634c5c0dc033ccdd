"""Finds the outlines that a layer's lines make."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from ...levels.frame import Floats

Place: TypeAlias = Callable[[Iterable[float]], str]

JOINED = 0.001  # ends that are this near, in metres, meet
NEARLY = 0.5  # an outline with a gap up to this wide was meant to close
GRID = 1e-5  # lines are cut where they cross on a grid this fine, so that rounding opens no junction


def find_outlines(
    strokes: Sequence[Floats], place: Place, *, nearly: float = NEARLY, branching: bool = False
) -> tuple[list[Any], list[Any]]:
    """The polygons that close, and the lines that are left. With `branching`, a line may end along another."""
    polygons, lines = [], []
    for points in strokes:
        if len(points) > 3 and np.hypot(*(points[0] - points[-1])) <= JOINED and (inside := filled(points, place)):
            polygons += inside
        else:
            lines.append(points)
    if not lines:
        return distinct(polygons), []

    joined = distinct(_joined(lines))
    specks = [line for line in joined if line.length <= JOINED]
    pieces = [line for line in joined if line.length > JOINED]
    faces, cuts, dangles, crossed = map(
        shapely.get_parts, shapely.polygonize_full(noded(pieces) if branching else pieces)
    )
    loose = [*cuts, *dangles]
    for ring in crossed:
        inside = filled(shapely.get_coordinates(ring), place)
        polygons += inside
        loose += [] if inside else [ring]
    _refuse_gaps(loose, nearly, place)
    polygons += list(shapely.polygons(shapely.get_exterior_ring(faces)))
    return distinct(polygons), loose + specks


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
    return list(shapely.get_parts(shapely.union_all(lines, grid_size=GRID)))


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


def _joined(lines: Sequence[Floats]) -> list[Any]:
    """With the ends that meet made equal."""
    ends, which = np.unique(np.concatenate([line[[0, -1]] for line in lines]), axis=0, return_inverse=True)
    ends = ends[clusters(len(ends), near_pairs(shapely.points(ends), JOINED))][which.ravel()].reshape(-1, 2, 2)
    return [shapely.LineString([start, *line[1:-1], end]) for line, (start, end) in zip(lines, ends, strict=True)]


def _refuse_gaps(loose: list[Any], nearly: float, place: Place) -> None:
    """Bridges each free end to the nearest other, and sees whether an outline then closes."""
    chains = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(loose)))
    ends = shapely.get_coordinates(shapely.boundary(chains))
    ends, count = np.unique(ends, axis=0, return_counts=True)
    free = shapely.points(ends[count == 1])
    if len(free) < 2:
        return
    one, other = shapely.STRtree(free).query_nearest(free, exclusive=True)
    bridges = np.array(distinct(shapely.shortest_line(free[one], free[other])))
    # A long outline has a longer gap to spare.
    reach = nearly * max(1, shapely.length(chains).max() / 25) if nearly == NEARLY else nearly
    bridges = bridges[shapely.length(bridges) <= reach]
    if not len(bridges):
        return
    faces = shapely.get_parts(shapely.polygonize(noded([*chains, *bridges])))
    middles = shapely.centroid(bridges)
    for bridge, face in shapely.STRtree(shapely.boundary(faces)).query(middles, "dwithin", 2 * GRID).T:
        if bridges[bridge].length <= 0.1 * faces[face].length and faces[face].area > JOINED * faces[face].length:
            start, end = bridges[bridge].coords
            gap = f"a gap of {bridges[bridge].length:.3g} m between {place(start)} and {place(end)}"
            raise ValueError(f"an outline nearly closes, but has {gap}; join those ends")
