"""Plans that are walkable areas: polygons, whose holes are solid."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._geometry import FARTHEST, IN_REACH
from .frame import Floats
from .plan import Plan
from .wkt import from_wkt


def plan_from_area(area: Any, open_boundary: bool = False) -> Plan:
    """A plan from a shapely polygon, multi-polygon or collection, or from its WKT. Polygons that meet are one floor."""
    import shapely

    parts = np.array([from_wkt(area) if isinstance(area, str) else area])
    if parts.shape != (1,) or not shapely.is_geometry(parts[0]):
        raise TypeError(f"area must be a shapely geometry or WKT, not {type(area).__name__}")
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    parts = parts[~shapely.is_empty(parts)]
    polygons = shapely.force_2d(parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON])
    if not len(polygons):
        raise ValueError("there is no polygon; a plan is the area in which people can walk")
    if not (np.abs(shapely.get_coordinates(polygons)) < FARTHEST).all():
        raise ValueError(f"every coordinate must be a number {IN_REACH}")
    for polygon in polygons[~shapely.is_valid(polygons)]:
        raise ValueError(f"a polygon is not valid: {shapely.is_valid_reason(polygon)}; shapely.make_valid may mend it")
    floor, warnings = shapely.union_all(polygons), []
    if others := len(parts) - len(polygons):
        warnings.append(f"{others:,} shape{'s' * (others > 1)} left out: points and lines are not walls")
    if shapely.area(polygons).sum() > floor.area * (1 + 1e-6):
        warnings.append("polygons overlap, and each is floor: an obstacle must be a hole in its polygon")
    return AreaPlan(floor, open_boundary, tuple(warnings))


class AreaPlan(Plan):
    def __init__(self, walkable: Any, open_boundary: bool, warnings: tuple[str, ...]) -> None:
        import shapely

        self._walkable = walkable
        rooms = shapely.get_parts(walkable)
        self.footprint = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(rooms)))
        if open_boundary:
            oriented = shapely.orient_polygons(shapely.difference(self.footprint, walkable))
        else:
            oriented = shapely.orient_polygons(walkable, exterior_cw=True)
        shapely.prepare([walkable, self.footprint])
        corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(oriented)), return_index=True)
        edges = np.stack([corners[:-1], corners[1:]], 1)
        real = (ring[:-1] == ring[1:]) & (edges[:, 0] != edges[:, 1]).any(1)
        super().__init__(edges[real], walkable.bounds, open_boundary, warnings)

    @property
    def walkable(self) -> Any:
        return self._walkable

    def _is_open(self, x: Floats, y: Floats) -> NDArray[np.bool_]:
        import shapely

        on_floor = shapely.intersects_xy(self._walkable, x, y)
        return on_floor | ~shapely.contains_xy(self.footprint, x, y) if self.open_boundary else on_floor
