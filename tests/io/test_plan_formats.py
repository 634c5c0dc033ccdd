"""What holds for every format of plan."""

import json

import ezdxf
import numpy as np
import pytest
import shapely
from PIL import Image

import vluxy_jax as vx
from tests.io.test_dxf import corners, on
from tests.io.test_geojson import BUILDING, collection, feature
from tests.support.folders import TESTS
from vluxy_jax.io import FileError, load_level
from vluxy_jax.io.plans import read_plan

CELL = 0.5
SOLIDS = [(3, 0, 3.5, 4), (3, 5, 3.5, 8), (6, 5.5, 10, 6), (8, 1, 9, 2.5)]
FRAME = 0, 0, 12, 8
GRIDS = "npy", "map", "png", "pgm"
FORMATS = "wkt", *GRIDS, "dxf", "geojson", "yaml"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One plan, with no symmetry, in each format."""
    folder = tmp_path_factory.mktemp("formats")
    solids = [shapely.box(*bounds) for bounds in SOLIDS]
    floor = shapely.box(*FRAME) - shapely.union_all(solids)
    grid = ~shapely.contains_xy(floor, *(np.indices((16, 24))[::-1] + 0.5) * CELL)
    (folder / "a.wkt").write_text(floor.wkt)
    (folder / "cm.wkt").write_text(shapely.transform(floor, lambda xy: xy * 100).wkt)
    (folder / "srid.wkt").write_text(f"SRID=4326;{floor.wkt}")
    np.save(folder / "a.npy", grid)
    rows = "\n".join(map("".join, np.where(grid, "@", ".")))
    (folder / "a.map").write_text(f"type octile\nheight 16\nwidth 24\nmap\n{rows}\n")
    for name in "a.png", "a.pgm":
        Image.fromarray(np.where(grid[::-1], 0, 254).astype(np.uint8)).save(folder / name)
    (folder / "a.yaml").write_text(f"image: a.pgm\nresolution: {CELL}\norigin: [0, 0, 0]\n")
    features = [feature(shapely.box(*FRAME)), *(feature(each, kind="wall") for each in solids)]
    (folder / "a.geojson").write_text(json.dumps(collection(*features)))
    document = ezdxf.new(units=4)
    for layer, bounds in [("walkablearea", FRAME), *(("obstacles", each) for each in SOLIDS)]:
        document.modelspace().add_lwpolyline(corners(*np.multiply(bounds, 1000)), close=True, **on(layer))
    document.saveas(folder / "a.dxf")
    return folder


def answers(scene, size):
    listeners, sources = np.random.default_rng(0).uniform(0, size, (2, 200, 2))
    local = scene.plan.to_local
    walls = vx.count_walls(local(listeners), local(sources), scene.walls)
    return walls.tolist(), scene.plan.is_open(listeners).tolist()


def test_one_plan_gives_the_same_answers_in_each_format(folder):
    scenes = [load_level(folder / f"a.{each}", cell_size=CELL if each in GRIDS else 1) for each in FORMATS]
    first, *others = *scenes, load_level(folder / "cm.wkt", unit="cm"), load_level(folder / "srid.wkt", unit="m")
    assert {0, 1, 2} <= set(answers(first, FRAME[2:])[0])
    for scene in others:
        assert answers(scene, FRAME[2:]) == answers(first, FRAME[2:])
        assert scene.plan.walkable.equals(first.plan.walkable)
        assert (scene.plan.bounds, scene.plan.warnings) == (FRAME, ())


def test_a_whole_building_is_the_same_in_dxf_and_geojson(tmp_path):
    document = ezdxf.new()
    space = document.modelspace()
    for layer, bounds in ("floor", (0, 0, 20, 10)), ("furniture", (2, 2, 4, 3)), ("room", (0, 0, 10, 10)):
        space.add_lwpolyline(corners(*bounds), close=True, **on(layer))
    space.add_line((10, 0), (10, 10), **on("wall 40dB 200mm"))
    for y, label in (4, "D1 open"), (7, "30 dB"):
        space.add_line((10, y), (10, y + 1), **on("door"))
        space.add_text(label, **on("door", insert=(10.3, y + 0.5)))
    space.add_text("Büro 75 dB", **on("room", insert=(5, 5)))
    space.add_text("ambient 60 dB", **on("room", insert=(15, 5)))
    for x in 1, 19:
        space.add_point((x, 1), **on("sounder 97dB"))
    document.saveas(tmp_path / "a.dxf")
    (tmp_path / "a.json").write_text(json.dumps(BUILDING))
    layers = {entity.dxf.layer: entity.dxf.layer.split()[0] for entity in space}
    dxf, geojson = read_plan(tmp_path / "a.dxf", layers=layers), read_plan(tmp_path / "a.json")
    assert dxf.walkable.equals(geojson.walkable)
    assert (dxf.rooms, dxf.sounders) == (geojson.rooms, geojson.sounders)
    for one, other in zip(dxf.doors, geojson.doors, strict=True):
        assert (one.name, one.is_open, one.loss_db) == (other.name, other.is_open, other.loss_db)
        assert np.sort([one.start, one.end], 0) == pytest.approx(np.sort([other.start, other.end], 0))
    assert sorted(np.nan_to_num(dxf.losses)) == sorted(np.nan_to_num(geojson.losses))


@pytest.mark.parametrize(
    ("option", "takers", "cause"),
    [
        ({"cell_size": 2}, GRIDS, "cell size"),
        ({"unit": "ft"}, ("wkt", "dxf", "geojson"), "--plan-unit"),
        ({"layers": {"0": "ignore"}}, ("dxf",), "only a DXF drawing has layers"),
    ],
)
def test_an_option_that_does_not_suit_the_format_is_refused(folder, option, takers, cause):
    for path in [*(folder / f"a.{each}" for each in FORMATS if each not in takers), TESTS / "reports/zero_min.rbxm"]:
        with pytest.raises(ValueError, match=cause):
            load_level(path, **option)


def test_a_unit_must_be_known_and_give_a_possible_size(folder):
    with pytest.raises(FileError, match="must be one of m, mm, cm, ft, in, not 'furlong'"):
        load_level(folder / "a.geojson", unit="furlong")
    for name in "a.wkt", "a.geojson":
        with pytest.raises(FileError, match=r"0.012 m across; with --plan-unit m it would be 12 m"):
            load_level(folder / name, unit="mm")


@pytest.mark.parametrize("format", FORMATS)
def test_a_plan_under_another_suffix_is_refused(folder, tmp_path, format):
    is_known = format not in ("wkt", "map")
    for suffix in {*FORMATS, "txt"} - {format}:
        (path := tmp_path / f"a.{suffix}").write_bytes((folder / f"a.{format}").read_bytes())
        with pytest.raises(FileError, match=rf"must end in .*\.{format}" if is_known else "not "):
            load_level(path)
