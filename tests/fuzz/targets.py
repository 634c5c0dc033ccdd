"""Each parser, with its seeds and what must hold of whatever it reads."""

import json
import sqlite3
import traceback
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zstandard

import vluxy_jax as vx
from tests.fuzz.mutate_dxf import DRAWINGS, LAYERS, mutate_dxf
from tests.fuzz.mutate_json import mutate_json
from tests.io import (
    test_geojson,
    test_pictures,
    test_roblox_damaged,
    test_tables,
    test_trajectories,
    test_trajectory_formats,
)
from tests.levels import test_plans
from tests.support import roblox_shapes as shapes
from tests.support.roblox_writer import CODECS, attributes, binary, cframe, item, string, xml
from vluxy_jax.io import FileError, ros_maps  # noqa: F401  (only what is loaded is instrumented)
from vluxy_jax.io.drawings import dxf, geojson  # noqa: F401
from vluxy_jax.io.opening import reading
from vluxy_jax.io.plans import read_plan
from vluxy_jax.io.rbx.attributes import read_attributes
from vluxy_jax.io.rbx.groups import read_groups
from vluxy_jax.io.rbx.hulls import HullReader
from vluxy_jax.io.rbx.tree import Instance
from vluxy_jax.io.rbx.voxels import read_voxels
from vluxy_jax.io.roblox import read_roblox
from vluxy_jax.io.tables import read_table
from vluxy_jax.io.trajectories import read_trajectories
from vluxy_jax.world.traces import replay

TESTS = Path(__file__).parents[1]
PACKAGE = Path(vx.__file__).parent


@dataclass
class Target:
    read: Callable
    suffix: str
    runs: int
    seeds: list[bytes]
    mutate: Callable | None = None

    def run(self, folder, data):
        path = folder / f"input{self.suffix}"
        path.unlink(missing_ok=True)  # overwriting waits for the disk
        path.write_bytes(data)
        try:
            self.read(path)
        except FileError as error:
            # Readers turn every ValueError into a FileError, and one from inside NumPy names no cause.
            passed_on = isinstance(error.__cause__, ValueError) and error.cause == str(error.__cause__)
            if passed_on and not is_deliberate(error.__cause__):
                raise


def is_deliberate(error):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Path(frame.filename).is_relative_to(PACKAGE) and frame.line.startswith("raise ")


def attribute_list(path):
    with reading(path):
        dict(read_attributes(path.read_bytes()))


def hulls(path):
    """A frame is compressed after it is mutated, since zstd would refuse nearly any change to its own bytes."""
    data = path.read_bytes()
    if not data.startswith(b"CSG"):
        data = shapes.collision_data(shapes.ARCH, 8)[:12] + zstandard.compress(data)
    with reading(path):
        assert all(points.shape[1:] == (3,) and len(points) for points in HullReader().read(data) or ())


def voxels(path):
    with reading(path):
        found = read_voxels(path.read_bytes())
    if found is not None:
        assert found.count > 0
        assert (np.add.reduceat(found.lengths, found.firsts[:-1], dtype=int) == 32**3).all()


def groups(path):
    data = path.read_bytes()
    with reading(path):
        found = read_groups(Instance("Workspace", {"CollisionGroups" if b"^" in data else "CollisionGroupData": data}))
    assert all(0 <= id < 32 for id in found.ids.values())


def table(path):
    found = read_table(path, ["x", "y"], ["heard"])
    points = np.stack([found.numbers("x"), found.numbers("y")], 1)
    assert points.shape == (len(found), 2)
    assert np.isfinite(points).all()
    assert not found.has("heard") or len(found.flags("heard")) == len(found.texts("heard")) == len(found)


def plan(path, boundaries=(False, True), **options):
    for open_boundary in boundaries:
        found = read_plan(path, open_boundary, **options)
        assert "".join([*found.notes, *found.warnings]).isprintable()
        assert np.isfinite(found.edges).all()
        # An outline is closed: as many edges leave each corner as reach it.
        assert sorted(found.edges[:, 0].tolist()) == sorted(found.edges[:, 1].tolist())


def drawing(path):
    plan(path, [path.stat().st_size % 2 == 1], layers=LAYERS if path.suffix == ".dxf" else None)


def ros_map(path):
    path.with_name("map.pgm").write_bytes(test_pictures.PICTURES["binary.pgm"])
    plan(path)


def trajectories(path):
    found = read_trajectories(path, **({} if path.stat().st_size % 2 else test_trajectories.BOTH))
    assert found.position.shape == (len(found.frame), 2)
    assert (np.diff(found.frame) >= 0).all()
    assert found.frame_step > 0


def database(path):
    with suppress(FileError):
        read_plan(path)
    read_trajectories(path)


def trace(path):
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a dropped noise
        for case in replay(path):
            json.dumps(case.ticks)


WORLDS = [path.read_bytes() for path in sorted((TESTS / "worlds").glob("*.json"))]


def saved_world(path):
    again = path.with_name("again.json")
    vx.World.restore(path).save(again)
    try:
        vx.World.restore(again)
    except FileError as error:
        raise AssertionError("a restored world must save a file that can be restored") from error


def luau_table(path):
    try:
        options = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return
    for kind in (vx.Sounds, vx.Hearing):
        try:
            text = vx.World().add_sense(kind(), options).to_luau()
        except (ValueError, TypeError) as error:
            if not is_deliberate(error):
                raise
        else:
            assert text.replace("\n", "").replace("\t", "").isprintable()


ATTRIBUTES = attributes(
    ("double", 0x06, bytes(8)),
    ("text", 0x02, string(b"loud")),
    ("cframe", 0x14, bytes(12) + b"\2"),
    ("enum", 0x15, string(b"Material") + bytes(4)),
    ("sequence", 0x17, b"\1\0\0\0" + bytes(12)),
    ("font", 0x21, bytes(3) + string(b"family") + string(b"")),
)
GROUPS = ("Default", 0, ~4), ("Ghosts", 2, ~1)
HULLS = [
    *(shapes.collision_data(shapes.ARCH[:2], version) for version in shapes.VERSIONS),
    *(shapes.frame(shapes.ARCH, raw) for raw in (0, 2)),
    b"CSGPHS\0\0\0\0BLOCK",
]
# The second chunk starts with a voxel that is half full, and one that also holds water.
VOXELS = shapes.ground(2) + bytes(9) + b"\1\0\0" + b"\x42\x7f\xc2\x7f\0\x10\x81\xfd" + b"\x80\xff" * 127
PLACE = item(
    "Workspace",
    "Workspace",
    item("Terrain", "Terrain", SmoothGrid=shapes.ground(1)),
    shapes.mesh("Post", shapes.collision_data(shapes.ARCH[:1], 3)),
    item(
        "Model",
        "Guard",
        item("Humanoid", None),
        item(
            "Part",
            "Head",
            item("Attachment", "A", item("Sound", "S", RollOffMode=("token", 1)), CFrame=cframe(0, 1, 0)),
            shape=("token", 0),
            CollisionGroupId=("int", 2),
            Transparency=("double", 0.5),
        ),
    ),
    CollisionGroupData=shapes.group_data(*GROUPS),
)
TREES = (test_roblox_damaged.SAMPLE, PLACE)
GRIDS = (test_plans.GRID.astype(kind) for kind in (bool, "i2", "f4"))
AREAS = (
    test_plans.ROOM,
    "MULTIPOLYGON (((0 0, 2 0, 2 2, 0 0)), ((2 0, 4 0, 2 2, 2 0)))",
    f"GEOMETRYCOLLECTION ({test_plans.ROOM}, POINT (1 1), POLYGON Z ((5 0 3, 5 2 3, 17 2 3, 5 0 3)))",
)
MAPS = [json.dumps(test_geojson.BUILDING | {"crs": crs}) for crs in (None, test_geojson.crs("EPSG:3857"))]
PICTURES = {
    suffix: [content for name, content in test_pictures.PICTURES.items() if name.endswith(suffix)]
    for suffix in (".png", ".pgm")
}
WALKS = (
    test_trajectories.CSV,
    "Run 3, 25 fps\n\nID;Frame;X (cm);Y (cm)\nAnn;1;1,5;NaN\nAnn;2;1,5;2\n",
    "# framerate: 25 fps\n# id frame x/m y/m z/m\n" + test_trajectories.TEXT,
    test_trajectories.TEXT,
    *test_trajectory_formats.TEXTS.values(),
)
OPTIONS = (
    '{"Threshold":0.1,"Tag":"Alarm","MultiplierAttribute":"Gain","Memory":5,"Occlusion":0.5,"OcclusionWalls":2}',
    '{"Range":40,"MinStrength":0.1,"Prefix":"Far","Memory":1}',
)


def one_trace_for_each_op():
    lines = sorted((TESTS / "traces" / "directed.jsonl").read_bytes().splitlines(), key=len, reverse=True)
    return sorted(set({step["op"]: line for line in lines for step in json.loads(line)["steps"]}.values()))


def small_database():
    with closing(sqlite3.connect(":memory:")) as file:
        file.execute("pragma page_size = 512")
        test_trajectories.fill(file)
        return file.serialize()


def encoded(texts):
    return [text.encode() for text in texts]


TARGETS = {
    "binary": Target(read_roblox, ".rbxl", 3000, [binary(tree, codec=codec) for tree in TREES for codec in CODECS]),
    "xml": Target(read_roblox, ".rbxlx", 3000, [xml(tree) for tree in TREES]),
    "attributes": Target(attribute_list, "", 1000, [ATTRIBUTES]),
    "hulls": Target(hulls, "", 2000, HULLS),
    "voxels": Target(voxels, "", 1000, [VOXELS]),
    "groups": Target(groups, "", 500, [shapes.group_data(*GROUPS), shapes.group_text(*GROUPS)[1]]),
    "table": Target(table, ".csv", 2000, encoded(test_tables.SAVED.values())),
    "map": Target(plan, ".map", 2000, encoded([test_plans.MAP])),
    "npy": Target(plan, ".npy", 2000, [test_plans.npy(grid) for grid in GRIDS]),
    "wkt": Target(plan, ".wkt", 2000, encoded(AREAS)),
    "dxf": Target(drawing, ".dxf", 120, DRAWINGS, mutate_dxf),
    "geojson": Target(drawing, ".geojson", 200, encoded(MAPS), mutate_json),
    "png": Target(plan, ".png", 500, PICTURES[".png"]),
    "pgm": Target(plan, ".pgm", 500, PICTURES[".pgm"]),
    "ros": Target(ros_map, ".yaml", 400, encoded([test_pictures.ROS + "mode: trinary\n"])),
    "trajectories": Target(trajectories, ".txt", 1000, encoded(WALKS)),
    "database": Target(database, ".sqlite", 200, [small_database()]),
    "trace": Target(trace, ".jsonl", 300, one_trace_for_each_op(), mutate_json),
    "world": Target(saved_world, ".json", 300, WORLDS, mutate_json),
    "luau": Target(luau_table, ".json", 500, encoded(OPTIONS), mutate_json),
}
