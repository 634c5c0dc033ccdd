"""Areas on a plan, as shapely holds them, and the faces that bound them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .frame import Floats

GRAIN = 1e-6  # metres, to which areas are rounded when they are combined, so that no slivers are left


def polygons_in(shape: Any) -> NDArray[np.object_]:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return parts[(shapely.get_type_id(parts) == shapely.GeometryType.POLYGON) & ~shapely.is_empty(parts)]


def as_area(shapes: Any) -> Any:
    """The polygons among shapes that do not overlap."""
    return shapely.MultiPolygon(list(polygons_in(shapes)))


def joined(shapes: Iterable[Any]) -> Any:
    return as_area(shapely.union_all(list(shapes), grid_size=GRAIN))


def without(area: Any, other: Any) -> Any:
    return area if other.is_empty else as_area(shapely.difference(area, other, grid_size=GRAIN))


def shared(area: Any, other: Any) -> Any:
    return as_area(shapely.intersection(area, other, grid_size=GRAIN))


def filled(area: Any) -> Any:
    return shapely.union_all(shapely.polygons(shapely.get_exterior_ring(polygons_in(area))))


def grown(shape: Any, by: Any) -> Any:
    """Corners stay sharp, and a line gets no longer."""
    return shapely.buffer(shape, by, cap_style="flat", join_style="mitre")


def edges_of(area: Any, is_solid: bool) -> Floats:
    """`[E, 2, 2]`, with the solid on the left of each."""
    rings = shapely.get_rings(polygons_in(shapely.orient_polygons(area, exterior_cw=not is_solid)))
    return segments_of(rings)


def segments_of(lines: Any) -> Floats:
    corners, line = shapely.get_coordinates(lines, return_index=True)
    edges = np.stack([corners[:-1], corners[1:]], 1)
    return edges[(line[:-1] == line[1:]) & (edges[:, 0] != edges[:, 1]).any(1)]


class Faces:
    """The boundary of an area, indexed."""

    def __init__(self, area: Any) -> None:
        self.area = area
        self.edges = edges_of(area, is_solid=False)
        self.lines = shapely.linestrings(self.edges)
        self.tree = shapely.STRtree(self.lines)
        shapely.prepare(area)

    def are_near(self, points: Floats, within: float) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(points)), self.tree.query(shapely.points(points), "dwithin", within)[0])

    def crossings(self, start: Floats, end: Floats) -> Floats:
        """How far along one segment, from 0 to 1, it meets each face that it does, nearest first."""
        line = shapely.linestrings([start, end])
        points = shapely.get_coordinates(shapely.intersection(self.lines[self.tree.query(line, "intersects")], line))
        return np.sort((points - start) @ (end - start) / ((end - start) @ (end - start)))
