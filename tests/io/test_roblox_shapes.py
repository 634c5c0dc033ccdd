"""What each part counts as, and what damage to collision data, Terrain and groups costs."""

import struct
import tracemalloc

import numpy as np
import pytest
import zstandard

from tests.support.roblox_shapes import ARCH, VERSIONS, collision_data, frame, ground, group_data, group_text, mesh
from tests.support.roblox_writer import (
    binary,
    instance_chunk,
    item,
    pack,
    parent_chunk,
    property_chunk,
    string,
    vector,
    words,
    xml,
)
from vluxy_jax.io.rbx import limits
from vluxy_jax.io.roblox import read_roblox
from vluxy_jax.levels.level import WhyBox
from vluxy_jax.scene.hulls import Hulls

GOOD, PACKED = collision_data(ARCH), collision_data(ARCH, 8)
ARCH_HULLS = Hulls([piece / [1, 6, 6] for piece in ARCH])


@pytest.fixture
def read_bytes(tmp_path):
    def read(data, **options):
        (tmp_path / "level").write_bytes(data)
        return read_roblox(tmp_path / "level", **options)

    return read


@pytest.fixture(params=[binary, xml])
def read(request, read_bytes):
    return lambda *roots, **options: read_bytes(request.param(*roots), **options)


def packed(data):
    return PACKED[:12] + zstandard.compress(data)


def with_word(data, at, value):
    return data[:at] + struct.pack("<I", value) + data[at + 4 :]


def test_what_each_kind_of_part_counts_as(read):
    roots = (
        *(item("Part", "P", shape=("token", shape)) for shape in range(6)),
        *(item(name, name) for name in ("WedgePart", "CornerWedgePart", "TrussPart", "VehicleSeat")),
        item("Part", "P", item("SpecialMesh", "Look", MeshType=("token", 3))),
        mesh("Block", b"CSGPHS\0\0\0\0BLOCK"),
        mesh("Arch", GOOD, class_name="UnionOperation"),
    )
    solids = ["ball", "box", "cylinder", "wedge", "corner_wedge", "box", "wedge", "corner_wedge", *["box"] * 4, "hulls"]
    parts = read(*roots).parts
    assert [part.solid for part in parts] == solids
    assert {row: part.why_box for row, part in enumerate(parts) if part.why_box} == {5: WhyBox.UNKNOWN_SHAPE}
    boxes = read(*roots, boxes=True).parts
    assert {(part.solid, part.hulls) for part in boxes} == {("box", None)}
    assert [row for row, part in enumerate(boxes) if part.why_box is WhyBox.ASKED] == [0, 2, 3, 4, 6, 7, 11, 12]


def test_every_version_and_both_properties_give_the_same_hulls(read):
    saved = [collision_data(ARCH, version) for version in VERSIONS] + [collision_data(ARCH, 8, raw) for raw in (1, 3)]
    old = item("UnionOperation", "U", PhysicalConfigData=b"", PhysicsData=GOOD, InitialSize=vector(2, 12, 12))
    level = read(*(mesh("M", data) for data in saved), old)
    assert ({part.hulls for part in level.parts}, level.warnings) == ({ARCH_HULLS}, ())


@pytest.mark.parametrize("points", range(4, 40, 3))
def test_a_code_of_any_length_tells_the_hulls_apart(read_bytes, points):
    pieces = [np.random.default_rng(0).uniform(-1, 1, (count, 3)) for count in (points, 4, 21)]
    [part] = read_bytes(binary(mesh("M", collision_data(pieces, 8), initial=(2, 2, 2)))).parts
    assert part.hulls == Hulls(pieces)


def test_hulls_are_scaled_by_the_initial_size_and_shared(read):
    unsaved = item("MeshPart", "M", PhysicalConfigData=GOOD, size=vector(2, 12, 12))
    meshes = mesh("M", GOOD), mesh("M", GOOD, size=(9, 1, 3)), mesh("M", GOOD, initial=(4, 12, 24)), unsaved
    first, resized, halved, guessed = (part.hulls for part in read(*meshes).parts)
    assert first is resized and first == guessed == ARCH_HULLS
    assert halved == Hulls([piece / [2, 6, 12] for piece in ARCH])


@pytest.mark.parametrize("initial", [(0.01, 2, 2), (0, 0, 0)])
def test_hulls_keep_their_thickness_in_a_wall_whose_size_is_raised(read_bytes, initial):
    sheet = collision_data([np.array([[-0.005, -1, -1], [0.005, 1, 1], [0, 1, -1]])])
    [part] = read_bytes(binary(mesh("M", sheet, size=(0.01, 2, 2), initial=initial))).parts
    np.testing.assert_allclose(part.hulls.pieces[0].max(0), [0.2, 1, 1], rtol=1e-6)


FAULTS = {
    "none": (b"", WhyBox.NO_DATA, ""),
    "kept elsewhere": (b"CSGK0123456789abcdef", WhyBox.NO_DATA, ""),
    "new version": (with_word(GOOD, 6, 9), WhyBox.UNKNOWN_VERSION, "version 9"),
    "other data": (b"version 2.00", WhyBox.DAMAGED, "does not start with CSGPHS"),
    "not a block": (with_word(GOOD, 6, 0), WhyBox.DAMAGED, "does not say BLOCK"),
    "no hulls": (GOOD[:51], WhyBox.DAMAGED, "has no hulls"),
    "cut short": (GOOD[:-1], WhyBox.DAMAGED, "cut short"),
    "count huge": (with_word(GOOD, 91, 3 << 30), WhyBox.DAMAGED, "cut short"),
    "count odd": (with_word(GOOD, 91, 23), WhyBox.DAMAGED, "23 coordinates"),
    "index": (with_word(GOOD, len(GOOD) - 4, 8), WhyBox.DAMAGED, "do not fit its points"),
    "NaN": (with_word(GOOD, 99, 0x7F800001), WhyBox.DAMAGED, "not a number"),
    "far point": (collision_data([ARCH[0] * 9]), WhyBox.DAMAGED, "far outside the part"),
    "frame damaged": (PACKED[:12] + bytes(40), WhyBox.DAMAGED, "cannot be decompressed"),
    "frame cut short": (PACKED[:-9], WhyBox.DAMAGED, "cut short"),
    "frame too long": (packed(frame(ARCH) + bytes(9)), WhyBox.DAMAGED, "left over"),
    "more hulls than code": (packed(with_word(frame(ARCH), 0, 2**32 - 1)), WhyBox.DAMAGED, "ends inside a hull"),
    "fewer hulls than code": (packed(with_word(frame(ARCH), 0, 2)), WhyBox.DAMAGED, "describes 16"),
    "points": (packed(with_word(frame(ARCH), 4, 25)), WhyBox.DAMAGED, "do not agree"),
    "offsets": (packed(with_word(frame(ARCH, 2), 108, 99)), WhyBox.DAMAGED, "out of order"),
    "frame huge": (packed(with_word(frame(ARCH), 20, 1 << 30)), WhyBox.TOO_LARGE, "8,388,608 bytes"),
    "many hulls": (collision_data(ARCH[:1] * 4097, 8), WhyBox.TOO_LARGE, "4,096 hulls"),
    "many points": (collision_data([np.zeros((1025, 3))]), WhyBox.TOO_LARGE, "1,024 points"),
}


@pytest.mark.parametrize(("data", "why", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_costs_only_that_part_its_shape(read_bytes, data, why, cause):
    level = read_bytes(binary(mesh("M", GOOD), mesh("M", data)))
    assert [(part.solid, part.why_box) for part in level.parts] == [("hulls", None), ("box", why)]
    [warning] = level.warnings
    assert warning.startswith(f"1 part approximated by the bounding box, as {why} (first 'M#2'")
    assert cause in warning


@pytest.mark.parametrize("length", [-2, np.nan, np.inf])
def test_an_initial_size_that_is_no_size(read, length):
    [warning] = read(mesh("M", GOOD, initial=(length, 12, 12))).warnings
    assert warning.endswith("InitialSize is not a size)")


def test_a_frame_that_unpacks_to_a_gigabyte_is_not_unpacked(read_bytes):
    block = bytes([2, 0, 16, 0])  # a run of 128 KiB of zeros
    start = frame(ARCH)
    header = zstandard.FRAME_HEADER + b"\0\x50" + (len(start) << 3).to_bytes(3, "little")
    data = binary(mesh("M", PACKED[:12] + header + start + block * 8192))
    tracemalloc.start()
    [warning] = read_bytes(data).warnings
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "left over" in warning and peak < 4 << 20


@pytest.mark.parametrize(("limit", "value"), [("HULLS", 7), ("HULL_POINTS", 50), ("COLLISION_BYTES", 2 * len(GOOD))])
def test_meshes_past_a_levels_limit_are_boxes_and_copies_are_free(read_bytes, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    first, second, third = (collision_data([piece * scale for piece in ARCH]) for scale in (1, 0.9, 0.8))
    level = read_bytes(binary(*(mesh("M", data) for data in (first, first, second, third, first))))
    assert [part.why_box for part in level.parts] == [None, None, None, WhyBox.TOO_LARGE, None]


def test_damage_to_how_a_dispensable_property_is_saved_refuses_nothing(read_bytes):
    text = xml(mesh("Good", GOOD), item("MeshPart", "Bad", PhysicalConfigData=("string", b"HERE"))).decode()
    whole = '<string name="PhysicalConfigData">HERE</string>'
    files = [
        text.replace(whole, whole.replace("string", tag).replace("HERE", "?")).encode()
        for tag in ("BinaryString", "SharedString")
    ]
    strings = b"SSTR", struct.pack("<II", 0, 1) + bytes(16) + string(GOOD)
    sizes = property_chunk(0, "size", b"\x0e" + words([0x83000000] * 2) * 3)
    data = property_chunk(0, "PhysicalConfigData", b"\x1c" + words([0, 1]))
    files += [pack([strings, instance_chunk(0, "MeshPart", [0, 1]), sizes, data, parent_chunk([0, 1], [-1, -1])], 2)]
    for file, cause in zip(files, ["not base64", *["not in the file"] * 2], strict=True):
        level = read_bytes(file)
        assert [part.why_box for part in level.parts] == [None, WhyBox.DAMAGED]
        assert cause in level.warnings[0]
    wrong_types = item("Workspace", "Workspace", item("Terrain", "T", SmoothGrid=1.0), CollisionGroupData=True)
    assert ["which is not a string" in warning for warning in read_bytes(binary(wrong_types)).warnings] == [True] * 2
    assert read_bytes(binary(wrong_types), boxes=True).parts == ()


def test_terrain(read):
    def level(*grids, **options):
        return read(*(item("Terrain", "Terrain", SmoothGrid=grid) for grid in grids), **options)

    assert (level(ground(2)).terrain.count, level(ground(2)).warnings) == (2 * 32 * 32, ())
    assert level(ground(2), boxes=True).terrain is None
    for nothing in (b"", b"\1\5", ground(2, material=1)):
        assert (level(nothing).terrain, level(nothing).warnings) == (None, ())
    damaged, doubled = level(ground(2)[:-3]), level(ground(1), ground(2))
    assert damaged.terrain is None and "cut short" in damaged.warnings[0]
    assert doubled.terrain.count == 32 * 32 and "this is another" in doubled.warnings[0]


GROUPS = ("Default", 0, ~4), ("Walls", 1, -1), ("Ghosts", 2, ~1)


@pytest.mark.parametrize(
    "saved", [{"CollisionGroupData": group_data(*GROUPS)}, {"CollisionGroups": group_text(*GROUPS)}]
)
def test_rays_pass_the_groups_that_do_not_collide_with_default(read, saved):
    members = [(b"", 0), (b"", 1), (b"", 2), (b"Ghosts", 0), (b"Walls", 2), (b"Default", 2), (b"New", 2), (b"", -1)]
    parts = [item("Part", "P", CollisionGroup=("string", name), CollisionGroupId=("int", id)) for name, id in members]
    terrain = item("Terrain", "Terrain", SmoothGrid=ground(1), CollisionGroup=("string", b"Ghosts"))
    workspace = item("Workspace", "Workspace", *parts, terrain, **saved)
    level = read(workspace)
    assert [row for row, part in enumerate(level.parts) if part.rays_pass] == [2, 3]
    assert all(part.blocks for part in level.parts) and level.terrain is None
    assert level.warnings == (
        "1 Terrain left out (rays pass its collision group): hills and caves block no sound",
        "2 parts in a collision group that the file does not define: Default is assumed",
    )
    assert not any(part.rays_pass for part in read(workspace, boxes=True).parts)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ({"CollisionGroupData": group_data(*GROUPS)[:-1]}, "cut short"),
        ({"CollisionGroupData": b"\2\0"}, "unknown version 2"),
        ({"CollisionGroupData": group_data(*GROUPS, ("Twin", 2, 0))}, "an id of its own"),
        ({"CollisionGroups": group_text(*GROUPS, ("Far", 32, 0))}, "below 32"),
        ({"CollisionGroups": group_text(*GROUPS, ("Odd", 3))}, "'Odd^3', which is not name^id^mask"),
    ],
)
def test_damaged_groups_are_ignored(read_bytes, saved, cause):
    level = read_bytes(binary(item("Workspace", "Workspace", item("Part", "P", CollisionGroupId=("int", 2)), **saved)))
    [warning] = level.warnings
    assert not level.parts[0].rays_pass and warning.startswith("the collision groups are damaged") and cause in warning
