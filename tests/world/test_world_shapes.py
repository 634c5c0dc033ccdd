"""Walls with shapes, and Terrain, in a World and in its saved form."""

import base64
import copy
import json
import pickle
import zlib

import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.folders import TESTS
from tests.support.roblox_shapes import ARCH, collision_data, ground, mesh
from tests.support.roblox_writer import binary, cframe, item
from vluxy_jax.io import FileError
from vluxy_jax.io.roblox import read_roblox

VERSION_3 = TESTS / "worlds" / "version-3.json"
ARCH_HULLS = vx.Hulls([piece / [1, 6, 6] for piece in ARCH])
# Each agent's z, and its y. All stand at x = -20, and each hears only the sound opposite it at x = 20.
LANES = {"doorway": (0, 2), "lintel": (0, 10), "by the ball": (25, 11), "ball": (20, 6), "hill": (50, 6)}
WALLS = {"doorway": 0, "lintel": 1, "by the ball": 0, "ball": 1, "hill": 1}


def shaped():
    """The world that worlds/version-3.json was saved from."""
    world = vx.World()
    world.add_sense(vx.Sounds(occlusion=0.5))
    for bit, (name, (z, y)) in enumerate(LANES.items()):
        world.agents.add(name, (-20, y, z), channels=1 << bit)
        world.sounds.add(name, (20, y, z), volume=1, min_distance=100, channels=1 << bit)
    world.walls.add_many(["arch", "far arch"], [(0, 6, 0), (0, 6, -50)], size=(2, 12, 12), shape=ARCH_HULLS)
    world.walls.add("ball", (0, 6, 20), size=(12, 12, 12), shape="ball")
    world.terrain = vx.Terrain.from_heights([[0, 9, 0]] * 2, spacing=(10, 20), origin=(-10, 0, 40))
    return world


def walls_heard(world):
    world.tick(0)
    return {name: round(-np.log2(board["HeardSoundLoudness"])) for name, board in world.blackboards.items()}


def test_shapes_and_terrain_block_and_follow_every_change():
    world = shaped()
    assert walls_heard(world) == WALLS
    assert [wall.shape for wall in world.walls.values()] == [ARCH_HULLS, ARCH_HULLS, "ball"]
    world.walls.move("ball", (0, 11, 28))
    world.terrain = world.terrain.update(weight=2)
    assert walls_heard(world) == WALLS | {"by the ball": 1, "ball": 0, "hill": 2}
    world.walls.update("arch", shape="box")
    world.walls.remove("ball")
    assert walls_heard(world) == WALLS | {"doorway": 1, "ball": 0, "hill": 2}
    world.walls.remove("far arch")
    world.terrain = None
    assert walls_heard(world) == WALLS | {"doorway": 1, "ball": 0, "hill": 0}


def test_an_explanation_names_terrain():
    world = shaped()
    agents, emitters, walls, _ = world.arrays()
    why = world.senses[0].sense.explain(agents, emitters, walls)
    crossed = {name: why[row][row].crossed for row, name in enumerate(LANES)}
    named = {name: world.walls.id_at(row) for name, rows in crossed.items() for row in rows}
    assert named == {"lintel": "arch", "ball": "ball"}
    assert [name for row, name in enumerate(LANES) if why[row][row].terrain_after is not None] == ["hill"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_copy_has_shapes_of_its_own(clone):
    world = shaped()
    world.tick(0)
    twin = clone(world)
    world.walls.update("arch", shape="box")
    world.terrain = None
    assert walls_heard(twin) == WALLS
    assert twin.walls["arch"].shape is twin.walls["far arch"].shape


@pytest.mark.parametrize(
    ("dimensions", "shape", "cause"),
    [
        (3, "disc", "'corner_wedge' or a vx.Hulls, not 'disc'"),
        (2, "ball", "'box', 'disc' or a vx.Hulls, not 'ball'"),
        (2, ARCH_HULLS, "has points in 3D"),
        (3, 5, "must be a name or a vx.Hulls"),
        (3, ["ball"] * 3, "a list of 2, not of 3"),
    ],
)
def test_a_wrong_shape_is_refused_and_changes_nothing(dimensions, shape, cause):
    world = vx.World(dimensions=dimensions)
    with pytest.raises((TypeError, ValueError), match=cause):
        world.walls.add_many(["a", "b"], np.zeros(dimensions), size=np.ones(dimensions), shape=shape)
    assert not world.walls


def test_wrong_terrain_is_refused():
    with pytest.raises(ValueError, match="three dimensions"):
        vx.World(dimensions=2).terrain = shaped().terrain
    with pytest.raises(TypeError, match=r"vx\.Terrain\.from_heights"):
        vx.World().terrain = np.zeros((2, 2))


def test_a_version_3_file_opens_whole_and_is_still_written(tmp_path):
    shaped().save(tmp_path / "new.json")
    vx.World.restore(VERSION_3).save(tmp_path / "again.json")
    new, again, kept = (
        json.loads(path.read_text()) for path in (tmp_path / "new.json", tmp_path / "again.json", VERSION_3)
    )
    assert new == again and new | {"terrain": None} == kept | {"terrain": None}  # zlib's bytes vary with its build
    assert (kept["walls"]["shape"], len(kept["hulls"])) == ([0, 0, "ball"], 1)
    assert walls_heard(vx.World.restore(VERSION_3)) == WALLS


def test_flat_shapes_are_saved(tmp_path):
    world, shapes = vx.World(dimensions=2), ["disc", vx.Hulls([[(-1, -1), (1, -1), (0, 1)]]), "box"]
    world.walls.add_many(range(3), (0, 0), size=(2, 2), shape=shapes)
    world.save(tmp_path / "a.json")
    assert [wall.shape for wall in vx.World.restore(tmp_path / "a.json").walls.values()] == shapes


def text(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("walls", "shape", 0), 1, "walls: a shape must be a name, or a place among the 1 hulls, not 1"),
        (("walls", "shape", 0), None, "walls: a shape must be a name"),
        (("walls", "shape", 0), "cone", "walls: .*not 'cone'"),
        (("hulls", 0), [], r"hulls\[0\]: .*at least one piece"),
        (("hulls", 0, 1), "?", r"hulls\[0\]: '\?' is not base64"),
        (("hulls", 0, 1), text(bytes(8)), "3 coordinates of 4 bytes"),
        (("hulls", 0, 1), text(b"\xff" * 12), "must be finite"),
        (("terrain",), {}, "terrain: a Terrain has the arrays"),
        (("terrain", "bricks", "dtype"), "|O", "terrain: 'bricks': Invalid enum value"),
        (("terrain", "bricks", "shape"), [1 << 30], "terrain: past the limit"),
        (("terrain", "bricks", "shape"), [0, 1 << 30, 1 << 30, 1 << 30], "past the limit"),
        (("terrain", "bricks", "data"), "AAAA", "cannot be decompressed"),
        (("terrain", "weight", "data"), text(zlib.compress(bytes(1 << 20))), "does not fit its shape"),
        (("terrain", "weight", "data"), text(zlib.compress(np.float32(-1).tobytes())), "weight must"),
        (("terrain", "cells", "dtype"), "<f8", "terrain: "),
    ],
)
def test_damage_is_named_with_the_cause(tmp_path, place, value, cause):
    node = saved = json.loads(VERSION_3.read_text())
    for key in place[:-1]:
        node = node[key]
    node[place[-1]] = value
    (tmp_path / "broken.json").write_text(json.dumps(saved))
    with pytest.raises(FileError, match=f"broken.json: damaged: .*{cause}"):
        vx.World.restore(tmp_path / "broken.json")


def test_a_level_brings_its_shapes_and_its_terrain(tmp_path):
    spares = (item("WedgePart", "Ramp", CFrame=cframe(x, 0, 0)) for x in (1, 2))
    terrain = item("Terrain", "Terrain", SmoothGrid=ground(2))
    workspace = item("Workspace", "Workspace", terrain, mesh("Arch", collision_data(ARCH)))
    path = tmp_path / "a.rbxl"
    path.write_bytes(binary(workspace, item("ServerStorage", "Store", *spares)))

    world = vx.World().load(path, include="Ramp#2")
    assert {id: wall.shape for id, wall in world.walls.items()} == {
        "Workspace.Arch": ARCH_HULLS,
        "Store.Ramp#2": "wedge",
    }
    assert world.terrain._tops([(50, 50, 50)]) == pytest.approx([10], abs=0.01)
    with pytest.warns(UserWarning, match="Terrain is left out: this world has one already"):
        assert world.load(path).walls["Workspace.Arch#2"].shape == ARCH_HULLS
    for level, options in [
        (path, {"boxes": True}),
        (read_roblox(path), {"boxes": True}),
        (read_roblox(path, boxes=True), {}),
    ]:
        world = vx.World().load(level, **options)
        assert (world.walls["Workspace.Arch"].shape, world.terrain) == ("box", None)
    with pytest.raises(ValueError, match="pass include= to read_roblox"):
        world.load(read_roblox(path), include="Ramp")
