"""GeoJSON as people type it, and as a GIS exports it."""

import json
import sys

import numpy as np
import pytest
import shapely

from vluxy_jax.io import FileError
from vluxy_jax.io.drawings.geojson import read_geojson
from vluxy_jax.io.plans import read_plan
from vluxy_jax.levels.features import Door, Furniture, Room, Sounder, Wall

FLOOR = shapely.box(0, 0, 20, 10)


def feature(shape, **properties):
    shape = shapely.from_wkt(shape) if isinstance(shape, str) else shape
    return {"type": "Feature", "properties": properties or None, "geometry": shape.__geo_interface__}


def collection(*features, **members):
    return {"type": "FeatureCollection", **members, "features": list(features)}


def crs(name):
    return {"type": "name", "properties": {"name": name}}


BUILDING = collection(
    feature(FLOOR),
    feature("LINESTRING (10 0, 10 10)", kind="wall", loss_db=40, thickness=0.2),
    feature(shapely.box(2, 2, 4, 3), kind="furniture", name="Desk"),
    feature("LINESTRING (10 4, 10 5)", kind="door", open=True, name="D1"),
    feature(shapely.box(9.9, 7, 10.1, 8), kind="door", loss_db=30),
    feature(shapely.box(0, 0, 10, 10), kind="room", name="Büro", required_db=75),
    feature("POINT (15 5)", kind="room", ambient_db=60),
    feature("MULTIPOINT (1 1, 19 1)", kind="sounder", db=97),
)


@pytest.fixture
def read(tmp_path):
    def read(top, unit=None):
        (tmp_path / "a.geojson").write_text(json.dumps(top))
        return read_geojson(tmp_path / "a.geojson", unit)

    return read


def test_each_kind_gives_its_record(read):
    drawing = read(BUILDING)
    wall, desk, door, thin, *rest = drawing.features
    assert drawing.floors == (FLOOR,)
    assert wall == Wall("LINESTRING (10 0, 10 10)", loss_db=40, thickness=0.2)
    assert desk == Furniture(shapely.box(2, 2, 4, 3), name="Desk")
    assert door == Door((10, 4), (10, 5), is_open=True, name="D1")
    assert (sorted(np.round([thin.start, thin.end], 9).tolist()), thin.loss_db) == ([[10, 7], [10, 8]], 30)
    assert rest == [
        Room(shapely.box(0, 0, 10, 10), name="Büro", required_db=75),
        Room("POINT (15 5)", ambient_db=60),
        Sounder((1, 1), db=97),
        Sounder((19, 1), db=97),
    ]
    assert drawing.notes[0] == "took 1 floor, 1 wall, 1 piece of furniture, 2 doors, 2 rooms, 2 sounders"
    assert not drawing.warnings


@pytest.mark.parametrize(
    "top",
    [
        FLOOR.__geo_interface__,
        feature(shapely.force_3d(FLOOR, 4)),
        feature(shapely.GeometryCollection([FLOOR])),
        feature(shapely.LineString(FLOOR.exterior), kind="floor"),
        collection(feature(shapely.MultiPolygon([FLOOR]), kind=None), crs=None),
    ],
)
def test_a_floor_may_be_wrapped_in_any_way(read, top):
    assert read(top).floors == (FLOOR,)


def test_properties_as_a_table_exports_them(read):
    door = feature(
        "LINESTRING (1 1, 2 1)", KIND=" Door", NAME=12, Open="No", db=None, thickness="", **{"Loss dB": "30,5"}
    )
    drawing = read(collection(feature(FLOOR), door))
    assert (drawing.features, drawing.warnings) == ((Door((1, 1), (2, 1), name="12", loss_db=30.5),), ())


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        (feature(FLOOR, kind="walls"), "1 feature left out: the kind 'walls' is unknown; did you mean 'wall'?"),
        (feature(FLOOR, kind="stairs"), "the kinds are floor, wall"),
        (feature(shapely.box(20, 0, 21, 10), type="Wall"), "only the property `kind`"),
        (feature(shapely.box(2, 2, 4, 4)), "a floor lies inside another, and so is no obstacle, at (4, 2)"),
        (feature("POINT (1 1)"), "needs a `kind`"),
        (feature("POINT (1 1)") | {"geometry": None}, "the geometry is empty"),
        (feature(FLOOR, kind="wall", loss=30), "'loss' was ignored; did you mean 'loss_db'?"),
        (feature(FLOOR, kind="room", requierd_db=30), "did you mean 'required_db'?"),
        (feature("LINESTRING (1 1, 2 1)", kind="door", is_open=True), "did you mean 'open'?"),
        (feature("LINESTRING (1 1, 2 1)", kind="door", db=30), "takes name, loss_db, open"),
        (feature(shapely.box(0, 0, 20_000, 9)), "with --plan-unit mm it would be 20 m"),
    ],
)
def test_nothing_that_may_be_meant_vanishes_in_silence(read, extra, warning):
    (found,) = read(collection(feature(FLOOR, fid=1), extra)).warnings
    assert warning in found


@pytest.mark.parametrize(
    ("name", "system", "place"),
    [
        (None, "EPSG:4326", (6.4, 50.9)),
        (None, "EPSG:4326", (179.9995, -16.8)),
        ("urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326", (15.6, 78.2)),
        ("urn:ogc:def:crs:EPSG::4258", "EPSG:4258", (6.4, 50.9)),
        ("EPSG:3857", "EPSG:3857", (6.4, 50.9)),
        ("EPSG:3857", "EPSG:3857", (103.8, 1.3)),
    ],
)
def test_projected_lengths_are_true_to_a_millimetre(read, name, system, place):
    pyproj = pytest.importorskip("pyproj")
    bearings, lengths = [10, 50, 100], [150, 300, 200]
    longitudes, latitudes, _ = pyproj.Geod(ellps="WGS84").fwd([place[0]] * 3, [place[1]] * 3, bearings, lengths)
    to_system = pyproj.Transformer.from_crs("EPSG:4326", system, always_xy=True)
    ring = np.column_stack(to_system.transform([place[0], *longitudes], [place[1], *latitudes]))
    drawing = read(collection(feature(shapely.Polygon(ring)), crs=name and crs(name)))
    corner, *others = shapely.get_coordinates(drawing.floors[0])[:4]
    east, north = np.transpose(others - corner)
    assert np.hypot(east, north) == pytest.approx(lengths, abs=0.001)
    assert np.degrees(np.arctan2(east, north)) == pytest.approx(bearings, abs=0.01)
    assert drawing.floors[0].bounds[:2] == pytest.approx((0, 0), abs=0.05)
    assert f"metres east and north of longitude {place[0]:.9f}, latitude" in drawing.notes[1]


@pytest.mark.parametrize(
    ("name", "corner", "unit", "metres"),
    [
        ("urn:ogc:def:crs:EPSG::25832", (320_000, 5_640_000), None, 1),
        ("http://www.opengis.net/def/crs/EPSG/0/2263", (990_000, 210_000), None, 1200 / 3937),
        ("urn:ogc:def:crs,crs:EPSG::25832,crs:EPSG::5783", (0, 0), None, 1),
        ("EPSG:4326", (0, 0), "ft", 0.3048),
    ],
)
def test_true_lengths_keep_their_origin(read, name, corner, unit, metres):
    pytest.importorskip("pyproj")
    floor = shapely.transform(FLOOR, lambda xy: xy + corner)
    drawing = read(collection(feature(floor), crs=crs(name)), unit)
    assert drawing.floors[0].bounds == pytest.approx(np.multiply(floor.bounds, metres), rel=1e-12)


def test_only_a_crs_that_is_not_plain_degrees_needs_pyproj(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyproj", None)
    small = feature(shapely.box(0, 0, 0.001, 0.001))
    assert read(collection(small, crs=crs("EPSG:4326"))).floors[0].area == pytest.approx(111.3195 * 110.5743)
    with pytest.raises(ImportError, match=r"EPSG:3857 needs pyproj; .*vluxy-jax\[all\]"):
        read(collection(small, crs=crs("EPSG:3857")))


def with_geometry(type, coordinates):
    return collection(feature(FLOOR), feature(FLOOR) | {"geometry": {"type": type, "coordinates": coordinates}})


DAMAGED = [
    (json.dumps(BUILDING)[:-20], "not whole JSON"),
    ("[" * 100_000, "not whole JSON"),
    ({"1": {"0.0": {}}}, "not GeoJSON"),
    (collection(), "no floor, wall or room"),
    (collection(feature(FLOOR, kind="flor")), "no floor, wall or room; .*did you mean 'floor'"),
    (collection(feature(FLOOR), 3), "feature 2: it must be an object"),
    (collection(feature(FLOOR), crs=crs("EPSG:4326")), "is in degrees, .*--plan-unit"),
    (collection(feature(FLOOR), crs={"type": "link"}), "crs must name a code"),
    (with_geometry("Polygon", [[0, 0], [1, 1]]), "feature 2: its coordinates are not those of a Polygon"),
    (with_geometry("Circle", [0, 0]), "feature 2: the type of its geometry"),
    (with_geometry("Point", [1e300, 0]), "feature 2: every coordinate"),
    (with_geometry("Polygon", [[[0, 0], [2, 2], [2, 0], [0, 2]]]), "feature 2: .*Self-intersection"),
    (collection(feature(FLOOR, kind="wall", loss_db="a lot")), "feature 1: loss_db must be a number"),
    (collection(feature(FLOOR, kind="wall", loss_db=-3)), "feature 1: wall: loss_db must be a number from 0"),
    (collection(feature(FLOOR), feature(shapely.box(1, 1, 2, 2), kind="door")), "feature 2: a door must be"),
    (collection(feature(FLOOR), feature(FLOOR, kind="sounder")), "feature 2: a sounder must be a point"),
]


@pytest.mark.parametrize(("top", "cause"), DAMAGED, ids=[cause for _, cause in DAMAGED])
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, top, cause):
    (tmp_path / "a.json").write_text(top if isinstance(top, str) else json.dumps(top))
    with pytest.raises(FileError, match=cause):
        read_plan(tmp_path / "a.json")
