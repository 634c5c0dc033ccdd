"""Reads a building from GeoJSON."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..._geometry import FARTHEST, IN_REACH
from ...levels.features import Door, Drawing, Feature, Furniture, Room, Sounder, Wall
from ...levels.plan import check_edge_count
from ..text import counted
from .doors import long_axis
from .projection import fits_degrees, from_crs, from_degrees
from .properties import ROLES, Properties, Values
from .report import Report, tally
from .units import POSSIBLE_SPAN, check_size, metres_in, size_problem

_GEOMETRIES = "Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon", "GeometryCollection"


class _Item(NamedTuple):
    number: int
    kind: str
    shape: Any
    values: Values


def read_geojson(path: Path, unit: str | None = None) -> Drawing:
    report = Report()
    top = _load(path)
    items = _items(top, report)
    if not any(item.kind in ("floor", "wall", "room") for item in items):
        raise ValueError("; ".join(["it has no floor, wall or room", *report.drawing((), ()).warnings[:3]]))
    shapes = _in_metres(items, top.get("crs"), unit, report)

    floors, features = [], []
    for item, shape in zip(items, shapes, strict=True):
        with _naming(item.number):
            if item.kind == "floor":
                floors += _floors(shape)
            else:
                features += _features(item.kind, shape, item.values)
    report.notes.insert(0, f"took {tally(['floor'] * len(floors) + [type(f).__name__.lower() for f in features])}")
    return report.drawing(floors, features)


def _load(path: Path) -> dict[str, Any]:
    try:
        top = json.loads(path.read_bytes())
    except UnicodeDecodeError as error:
        raise ValueError("not GeoJSON, which is UTF-8 text") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not whole JSON: {error!s:.200}") from error
    if not (isinstance(top, dict) and top.get("type") in ("FeatureCollection", "Feature", *_GEOMETRIES)):
        raise ValueError("this JSON is not GeoJSON, whose `type` is FeatureCollection, Feature or that of a geometry")
    return top


@contextmanager
def _naming(number: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"feature {number}: {error}") from error


def _items(top: dict[str, Any], report: Report) -> list[_Item]:
    features = top.get("features") if top["type"] == "FeatureCollection" else [top]
    if not isinstance(features, list):
        raise ValueError("a FeatureCollection must have a list called `features`")
    items, properties, left_out = [], Properties(report, "property"), Counter[str]()
    for number, feature in enumerate(features, 1):
        with _naming(number):
            geometry, given = _members(feature)
            kind = _take_kind(given, report)
            if kind and kind not in ROLES:
                meant = get_close_matches(kind[:40], ROLES, 1)
                hint = f"did you mean {meant[0]!r}?" if meant else f"the kinds are {', '.join(ROLES)}"
                left_out[f"the kind {kind!r:.40} is unknown; {hint}"] += 1
                continue
            if not (shapes := _shapes(geometry)):
                left_out["the geometry is empty"] += 1
            for shape in shapes:
                if kind or shapely.get_dimensions(shape) == 2:
                    role = kind or "floor"
                    items.append(_Item(number, role, shape, properties.read(role, given.items())))
                else:
                    left_out["a point or a line needs a `kind`, such as wall, door or sounder"] += 1
    properties.finish()
    report.warnings += [f"{counted(count, 'feature')} left out: {why}" for why, count in left_out.items()]
    return items


def _members(feature: Any) -> tuple[Any, dict[str, Any]]:
    if isinstance(feature, dict) and feature.get("type") in _GEOMETRIES:
        return feature, {}
    if not (isinstance(feature, dict) and "geometry" in feature):
        raise ValueError("it must be an object with a `geometry`")
    if not isinstance(given := feature.get("properties") or {}, dict):
        raise ValueError("its `properties` must be an object")
    return feature["geometry"], {key: feature[key] for key in ("kind",) if key in feature} | given


def _take_kind(given: dict[str, Any], report: Report) -> str:
    kinds = [given.pop(key) for key in list(given) if key.strip().lower() == "kind"]
    if kind := next((str(each).strip().lower() for each in kinds if each is not None), ""):
        return kind
    for key, value in given.items():
        if isinstance(value, str) and value.lower() != "floor" and value.lower() in ROLES:
            problem = f"a feature has {value!r} as its {key!r:.40}, but only the property `kind` says what it is"
            report.warnings.append(f"{problem}; a polygon with no kind is floor")
    return ""


def _shapes(geometry: Any) -> list[Any]:
    """A collection gives each of its members."""
    if geometry is None:
        return []
    if not (isinstance(geometry, dict) and geometry.get("type") in _GEOMETRIES):
        raise ValueError(f"the type of its geometry must be one of {', '.join(_GEOMETRIES)}")
    try:
        with np.errstate(all="ignore"):
            shapes = np.array([shapely.force_2d(shapely.geometry.shape(geometry))])
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"its coordinates are not those of a {geometry['type']}") from error
    except shapely.errors.ShapelyError as error:
        raise ValueError(f"its {geometry['type']} is not whole: {str(error).strip():.200}") from error
    while (is_collection := shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION).any():
        shapes = np.concatenate([shapes[~is_collection], shapely.get_parts(shapes[is_collection])])
    if not (np.abs(shapely.get_coordinates(shapes)) < FARTHEST).all():
        raise ValueError(f"every coordinate must be a number {IN_REACH}")
    return list(shapes[~shapely.is_empty(shapes)])


def _in_metres(items: list[_Item], crs: Any, unit: str | None, report: Report) -> Any:
    shapes = [item.shape for item in items]
    points = shapely.get_coordinates(shapes)
    check_edge_count(len(points))
    # The floor fixes a projection, so that one more sounder moves nothing.
    fixed = shapely.get_coordinates([item.shape for item in items if item.kind == "floor"] or shapes)
    scale, why = 1.0, "the coordinates are taken as metres"
    if unit is not None:
        scale, why = metres_in(unit), f"the unit is {unit}, as given"
        check_size(np.ptp(fixed, axis=0).max() * scale, scale, why, POSSIBLE_SPAN)
    elif crs is not None or fits_degrees(points):
        project, note = from_degrees(fixed, "the coordinates fit degrees") if crs is None else from_crs(crs, fixed)
        report.notes.append(note)
        return shapely.transform(shapes, project)
    report.notes.append(why)
    if unit is None and (problem := size_problem(np.ptp(fixed, axis=0).max(), scale, why)):
        report.warnings.append(problem)
    return shapely.transform(shapes, lambda each: each * scale)


def _floors(shape: Any) -> list[Any]:
    if shapely.get_dimensions(shape := _filled(shape)) != 2:
        raise ValueError(f"a floor must be a polygon, not a {shape.geom_type}")
    polygons = shapely.get_parts(shape)
    for polygon in polygons[~shapely.is_valid(polygons)]:
        raise ValueError(f"the floor is not a valid shape: {shapely.is_valid_reason(polygon)}")
    return list(polygons)


def _features(kind: str, shape: Any, values: Values) -> list[Feature]:
    if kind == "wall":
        return [Wall(part, **values) for part in shapely.get_parts(shape)]
    if kind == "furniture":
        return [Furniture(part, **values) for part in shapely.get_parts(_filled(shape))]
    if kind == "room":
        return [Room(_filled(shape), **values)]
    if kind == "sounder":
        if shapely.get_dimensions(shape) != 0:
            raise ValueError(f"a sounder must be a point, not a {shape.geom_type}")
        return [Sounder(point, **values) for point in shapely.get_coordinates(shape)]
    doors: list[Feature] = []
    for part in shapely.get_parts(shape):
        if (ends := long_axis(part)) is None:
            raise ValueError(f"a door must be a straight line or a thin polygon, and this {part.geom_type} is neither")
        doors.append(Door(*ends, **values))
    return doors


def _filled(shape: Any) -> Any:
    """An outline that comes from CAD is often a closed line."""
    return shapely.Polygon(shape) if shape.geom_type == "LineString" and shape.is_ring else shape
