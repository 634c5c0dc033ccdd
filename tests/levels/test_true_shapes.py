"""A level's walls, against rays whose counts are known."""

import json
from functools import cache

import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.folders import SHARED
from tests.support.roblox_shapes import ARCH, collision_data, ground, group_data, mesh
from tests.support.roblox_writer import binary, cframe, item, vector

RAYS = SHARED / "levels" / "rays.json"
YAW_90 = (0, 0, 1, 0, 1, 0, -1, 0, 0)


def primitive(name, shape, size, **properties):
    return item("Part", name, shape=("token", shape), size=vector(*size), **properties)


# Each part, and rays past it at the origin: a listener, a source and whether the true shape blocks. Its box does.
CASES = [
    (primitive("Ball", 0, (9, 4, 6)), [((4, -9, 0), (4, 9, 0), 0), ((1.9, -9, 0), (1.9, 9, 0), 1)]),
    (primitive("Ball", 0, (9, 4, 6)), [((0, -9, 2.1), (0, 9, 2.1), 0), ((-9, 1.5, 1.5), (9, 1.5, 1.5), 0)]),
    (primitive("Log", 2, (2, 9, 6)), [((-9, 3.1, 0), (9, 3.1, 0), 0), ((-9, 2, 2), (9, 2, 2), 1)]),
    (primitive("Log", 2, (9, 2, 2)), [((4.4, -9, 0.9), (4.4, 9, 0.9), 1), ((-9, 0.8, 0.8), (9, 0.8, 0.8), 0)]),
    (primitive("Wedge", 3, (2, 4, 8)), [((-9, 1, 1.9), (9, 1, 1.9), 0), ((-9, 1, 2.1), (9, 1, 2.1), 1)]),
    (primitive("Corner", 4, (2, 2, 2)), [((-9, 0.5, -0.4), (9, 0.5, -0.4), 0), ((-9, 0.5, -0.6), (9, 0.5, -0.6), 1)]),
    (primitive("Corner", 4, (2, 2, 2)), [((0.4, 0.5, -9), (0.4, 0.5, 9), 0), ((0.6, 0.5, -9), (0.6, 0.5, 9), 1)]),
    (mesh("Arch", collision_data(ARCH), size=(2, 6, 6)), [((-9, 0.9, 0), (9, 0.9, 0), 0), ((0, 0, -9), (0, 0, 9), 1)]),
    (primitive("Ghost", 1, (4, 4, 4), CollisionGroupId=("int", 1)), [((-9, 0, 0), (9, 0, 0), 0)]),
]


def test_each_rule_of_shapes(tmp_path):
    parts, rays = [], []
    for number, (part, past) in enumerate(CASES):
        place = np.array([-20 - 30 * number, 0, 0])
        parts.append(item(part.class_name, None, **part.properties | {"CFrame": cframe(*place)}))
        rays += [(place + listener, place + source, blocks, 1) for listener, source, blocks in past]
    parts += [
        primitive("Sheet", 1, (9, 0.001, 9), CFrame=cframe(0, 50, 0)),
        item("Terrain", None, SmoothGrid=ground(2)),
    ]
    rays += [
        ((-9, 50.02, 0), (9, 50.02, 0), 1, 0),
        ((50, 20, 50), (50, 8, 50), 1, 0),
        ((50, 20, 50), (50, 9.5, 50), 0, 0),
    ]
    groups = group_data(("Default", 0, ~2), ("Ghosts", 1, ~1))
    (tmp_path / "a.rbxl").write_bytes(binary(item("Workspace", "Workspace", *parts, CollisionGroupData=groups)))
    true, boxes = (vx.io.load_level(tmp_path / "a.rbxl", boxes=boxes) for boxes in (False, True))
    listeners, sources, *expected = map(np.array, zip(*rays, strict=True))
    for scene, counts in zip((true, boxes), expected, strict=True):
        assert vx.count_walls(listeners, sources, scene.walls).tolist() == counts.tolist()
    assert true.wall_names == boxes.wall_names and true.walls.count == len(parts) - 1
    assert true.walls.size[:-1].tolist() == boxes.walls.size[:-1].tolist()


@cache
def real_levels(boxes):
    """The scene of each, with its rays' listeners, sources and counts."""
    names = "listener", "source", "box_walls" if boxes else "walls"
    return [
        (
            vx.io.load_level(RAYS.with_name(level["file"]), boxes=boxes),
            *(np.array([ray[name] for ray in level["rays"]]) for name in names),
        )
        for level in json.loads(RAYS.read_text("utf-8"))["levels"]
    ]


def stacked(levels):
    """All the levels, one above another, since `xla` would be compiled again for each."""
    fields, shapes, grounds, rays = [], [], [], []
    for number, (scene, listeners, sources, counts) in enumerate(levels):
        walls, up = scene.walls, np.float32([0, 4096 * number, 0])
        fields.append((np.add(walls.position, up), walls.size, walls.rotation, walls.weight, walls.owner, walls.active))
        shapes += [part.hulls or part.solid for part in map(scene.level.parts.__getitem__, scene.part_rows)]
        grounds += [] if walls.terrain is None else [walls.terrain.update(position=np.add(walls.terrain.position, up))]
        rays.append((listeners + up, sources + up, counts))
    walls = vx.Walls.create(*map(np.concatenate, zip(*fields, strict=True)), shape=shapes)
    return (walls, *grounds), *map(np.concatenate, zip(*rays, strict=True))


@pytest.mark.slow
@pytest.mark.skipif(not RAYS.exists(), reason="the real levels are not at ../shared/levels")
@pytest.mark.parametrize("boxes", [False, True])
def test_rays_through_real_levels(backend, boxes):
    levels, right = real_levels(boxes), []
    cases = [stacked(levels)] if backend == "xla" else [(scene.walls, *rays) for scene, *rays in levels]
    for walls, listeners, sources, counts in cases:
        right += np.equal(vx.count_walls(listeners, sources, walls, 1, 3, backend=backend), counts).tolist()
    assert len(right) > 1000 and np.mean(right) >= (1 if boxes else 0.995)
