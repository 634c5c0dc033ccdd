"""Brings the coordinates of a map into metres."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...levels.frame import Floats

Projection: TypeAlias = tuple[Callable[[Floats], Floats], str]  # from `[N, 2]` points to metres, and a note of how

_RADIUS, _FLATTENING = 6_378_137.0, 1 / 298.257223563  # of WGS 84
_TRUE_SCALE = 0.004  # UTM and national grids are closer than this to the ground's own lengths; Web Mercator never is
_CODE = re.compile(r"\b(EPSG|ESRI|IGNF|OGC)[:/]+(?:[\d.]{1,12}[:/])?(\w{1,20})(?:$|[,+])", re.IGNORECASE)
_OVERRULE = "if the coordinates are plain lengths, give their unit with --plan-unit"


def fits_degrees(points: Floats) -> bool:
    """Whether the points could be longitudes and latitudes that span under one degree."""
    return bool((np.abs(points) <= (180, 90)).all() and (np.ptp(_unwrapped(points), axis=0) < 1).all())


def from_degrees(points: Floats, why: str) -> Projection:
    corner = _unwrapped(points).min(0)
    where = f"longitude {(corner[0] + 180) % 360 - 180:.9f}, latitude {corner[1]:.9f}"
    note = f"{why}, so they were projected: x and y, in flags too, are metres east and north of {where}"
    return lambda each: _on_tangent_plane(each, corner), note


def from_crs(crs: Any, points: Floats) -> Projection:
    """By the `crs` member that GeoJSON had in 2008, and that GDAL and QGIS still write."""
    name = _name(crs)
    if name in ("EPSG:4326", "OGC:CRS84"):
        return _from_geographic(points, name)
    system, to_degrees = _system(name)
    if system.is_geographic:
        project, note = _from_geographic(to_degrees(points), name)
        return lambda each: project(to_degrees(each)), note

    unit = system.axis_info[0]
    metres = unit.unit_conversion_factor
    steps = to_degrees(points[0] + np.array([[0, 0], [1, 0], [0, 1]]) / metres)
    if np.allclose(np.hypot(*_on_tangent_plane(steps[1:], steps[0]).T), 1, rtol=0, atol=_TRUE_SCALE):
        how = "" if metres == 1 else f", and were multiplied by {metres:.10g} to give metres, which flags take too"
        return (
            lambda each: each * metres,
            f"the coordinates are those of {name}, whose unit is the {unit.unit_name}{how}",
        )
    project, note = from_degrees(to_degrees(points), f"the coordinates are those of {name}, which is not true to scale")
    return lambda each: project(to_degrees(each)), note


def _from_geographic(points: Floats, name: str) -> Projection:
    if not fits_degrees(points):
        raise ValueError(f"its crs, {name}, is in degrees, but the plan does not fit within one degree; {_OVERRULE}")
    return from_degrees(points, f"the coordinates are degrees of {name}")


def _name(crs: Any) -> str:
    if isinstance(crs, dict) and isinstance(properties := crs.get("properties"), dict):
        crs = f"EPSG:{properties['code']}" if "code" in properties else properties.get("name")
    # Of a compound system, the first is the map and the second the heights.
    if not (isinstance(crs, str) and (code := _CODE.search(crs.strip()))):
        raise ValueError(f"its crs must name a code such as EPSG:25832; {_OVERRULE}")
    return f"{code[1]}:{code[2]}".upper()


def _system(name: str) -> tuple[Any, Callable[[Floats], Floats]]:
    try:
        import pyproj
    except ImportError as error:
        remedy = f"run `pip install 'vluxy-jax[all]'` or, {_OVERRULE}"
        raise ImportError(f"reading the crs {name} needs pyproj; {remedy}") from error

    try:
        system = pyproj.CRS.from_authority(*name.split(":"))
        transformer = pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise ValueError(f"its crs, {name}, is not a known system of map coordinates; {_OVERRULE}") from error
    if not (system.is_geographic or system.is_projected):
        raise ValueError(f"its crs, {name}, is not a system of map coordinates; {_OVERRULE}")

    def to_degrees(points: Floats) -> Floats:
        degrees = np.column_stack(transformer.transform(*points.T.tolist()))
        if not np.isfinite(degrees).all():
            raise ValueError(f"the coordinates lie outside its crs, {name}; {_OVERRULE}")
        return degrees

    return system, to_degrees


def _unwrapped(degrees: Floats) -> Floats:
    """With no jump at the 180th meridian."""
    return degrees - np.outer(np.round((degrees[:, 0] - degrees[0, 0]) / 360), (360, 0))


def _on_tangent_plane(degrees: Floats, origin: Floats) -> Floats:
    """Metres east and north of `origin`, seen from above it. Lengths are true to 0.1 mm within 2 km."""
    longitude, latitude = np.radians(np.vstack([origin, degrees]) - (origin[0], 0)).T
    eccentricity_squared = _FLATTENING * (2 - _FLATTENING)
    normal = _RADIUS / np.sqrt(1 - eccentricity_squared * np.sin(latitude) ** 2)
    outward, east = normal * np.cos(latitude) * (np.cos(longitude), np.sin(longitude))
    along_axis = normal * (1 - eccentricity_squared) * np.sin(latitude)
    north = (along_axis - along_axis[0]) * np.cos(latitude[0]) - (outward - outward[0]) * np.sin(latitude[0])
    return np.column_stack([east, north])[1:]
