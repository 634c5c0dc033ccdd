"""Plans that are walkable areas: polygons, whose holes are solid."""

from typing import Any

import numpy as np

from .._geometry import FARTHEST, IN_REACH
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

        from .polygons import edges_of, filled

        self._walkable = walkable
        self.footprint = filled(walkable)
        edges = edges_of(shapely.difference(self.footprint, walkable) if open_boundary else walkable, open_boundary)
        super().__init__(edges, walkable.bounds, open_boundary, warnings)

    @property
    def walkable(self) -> Any:
        return self._walkable
