"""What the reader makes of valid files, in every format."""

import struct
from functools import partial

import numpy as np
import pytest

from tests.support.roblox_writer import CODECS, attributes, binary, cframe, item, string, vector, xml
from vluxy_jax.io.roblox import limits, read_roblox

FORMATS = {f"binary, {codec}": partial(binary, codec=codec) for codec in CODECS}
FORMATS |= {"xml": xml, "xml, reversed": partial(xml, reverse=True)}
YAW_90 = (0, 0, 1, 0, 1, 0, -1, 0, 0)
ROLL_90 = (0, -1, 0, 1, 0, 0, 0, 0, 1)


@pytest.fixture
def read_bytes(tmp_path):
    def read(data, **options):
        (tmp_path / "level").write_bytes(data)  # no suffix: the content decides
        return read_roblox(tmp_path / "level", **options)

    return read


@pytest.fixture(params=FORMATS)
def read(request, read_bytes):
    return lambda *roots, **options: read_bytes(FORMATS[request.param](*roots), **options)


def test_part(read):
    wall = item("Part", "Wall & é", CFrame=cframe(1, -2.5, 3, YAW_90), size=vector(0.1, 5, 6), Transparency=0.25)
    (part,) = read(item("Workspace", "Workspace", item("Folder", "Map", wall))).parts
    assert (part.path, part.class_name, part.shape) == ("Workspace.Map.Wall & é", "Part", "Block")
    assert part.position.tolist() == [1, -2.5, 3]
    assert part.size.tolist() == [float(np.float32(0.1)), 5, 6]
    assert part.rotation[:, 0].tolist() == [0, 0, -1]
    assert part.transparency == 0.25


def test_properties_that_are_not_saved_take_roblox_defaults(read):
    level = read(item("Part", None, item("Sound", None)))
    (part,), (sound,) = level.parts, level.sounds
    np.testing.assert_allclose(part.size, [4, 1.2, 2])
    np.testing.assert_array_equal(part.rotation, np.eye(3))
    assert (part.blocks, part.tags, part.attributes, level.warnings) == (True, (), {}, ())
    assert (sound.path, sound.volume, sound.min_distance, sound.max_distance) == ("Part.Sound", 0.5, 10, 10_000)
    assert (sound.mode, sound.playing, sound.looped, sound.position.tolist()) == (0, False, False, [0, 0, 0])
    with pytest.raises(ValueError, match="read-only"):  # or one level's edit would change the next one's defaults
        part.position[0] = 1


def test_a_part_blocks_unless_both_flags_are_off(read):
    flags = [(True, True), (True, False), (False, True), (False, False)]
    level = read(*(item("Part", "P", CanQuery=query, CanCollide=collide) for query, collide in flags))
    assert [part.blocks for part in level.parts] == [True, True, True, False]


@pytest.mark.parametrize(
    ("rotation_id", "rows"),
    [
        (0x02, (1, 0, 0, 0, 1, 0, 0, 0, 1)),
        (0x03, (1, 0, 0, 0, 0, -1, 0, 1, 0)),
        (0x0A, ROLL_90),
        (0x14, (-1, 0, 0, 0, 1, 0, 0, 0, -1)),
        (0x20, YAW_90),
    ],
)
def test_rotation_ids_mix_with_full_matrices(read_bytes, rotation_id, rows):
    parts = [item("Part", "P", CFrame=cframe(x, 0, 0, turn)) for x, turn in enumerate([rotation_id, ROLL_90])]
    level = read_bytes(binary(*parts))
    assert [(p.position[0], tuple(p.rotation.ravel())) for p in level.parts] == [(0, rows), (1, ROLL_90)]


@pytest.mark.parametrize(
    ("least", "most"),
    [
        ("RollOffMinDistance", "RollOffMaxDistance"),
        ("EmitterSize", "xmlRead_MaxDistance_3"),
        ("xmlRead_MinDistance_3", "MaxDistance"),
        ("MinDistance", "MaxDistance"),
    ],
)
def test_each_spelling_of_the_roll_off(read, least, most):
    saved = {least: 3.0, most: 70.0, "Volume": ("double", 2), "Playing": True, "Looped": True}
    (sound,) = read(item("Sound", "S", **saved)).sounds
    assert (sound.min_distance, sound.max_distance, sound.volume) == (3, 70, 2)
    assert (sound.playing, sound.looped) == (True, True)


def test_the_newest_spelling_wins(read):
    (sound,) = read(item("Sound", "S", MinDistance=1.0, EmitterSize=2.0, xmlRead_MinDistance_3=3.0)).sounds
    assert sound.min_distance == 2


def test_an_unknown_mode_is_inverse(read):
    level = read(*(item("Sound", "S", RollOffMode=("token", mode)) for mode in range(5)))
    assert [sound.mode for sound in level.sounds] == [0, 1, 2, 3, 0]


@pytest.mark.parametrize("form", ["string", "BinaryString", "SharedString"])
def test_each_form_of_tags(read, form):
    saved = [b"VLUXYAI_SOUND\0Door", b"", "Tür".encode() * 40, b"VLUXYAI_SOUND\0Door"]
    level = read(*(item("Sound", "S", Tags=(form, tags)) for tags in saved))
    assert [s.tags for s in level.sounds] == [("VLUXYAI_SOUND", "Door"), (), ("Tür" * 40,), ("VLUXYAI_SOUND", "Door")]


def test_odd_names_are_read(read, read_bytes):
    assert read(item("Part", " a\x1b<b> ")).parts[0].path == " a\x1b<b> "
    assert read_bytes(binary(item("Part", None, Name=b"a\xff"))).parts[0].path == "a\ufffd"


def test_where_a_sound_is(read):
    sound = partial(item, "Sound")
    bone = item("Bone", "Bone", sound("on bone"), CFrame=cframe(2, 0, 0))
    attachment = item("Attachment", "A", sound("on attachment"), bone, CFrame=cframe(1, 0, 0, ROLL_90))
    folder = item("Folder", "F", sound("in folder"))
    part = item("Part", "P", sound("on part"), attachment, folder, CFrame=cframe(10, 20, 30, YAW_90))
    terrain = item("Terrain", "Terrain", item("Attachment", "A", sound("on terrain"), CFrame=cframe(4, 5, 6)))
    loose = item("Attachment", "A", sound("loose"), CFrame=cframe(7, 7, 7))
    level = read(
        item("Workspace", "Workspace", terrain, item("Part", "First"), part, loose),
        item("ServerStorage", "ServerStorage", item("Part", "P", sound("stored"), CFrame=cframe(7, 8, 9))),
        sound("at top"),
    )
    assert [part.path for part in level.parts] == ["Workspace.First", "Workspace.P"]
    assert [
        (s.path.split(".")[-1], s.position is not None and s.position.tolist(), s.part, s.parent_class, s.in_workspace)
        for s in level.sounds
    ] == [
        ("on terrain", [4, 5, 6], -1, "Attachment", True),
        ("on part", [10, 20, 30], 1, "Part", True),
        ("on attachment", [10, 20, 29], -1, "Attachment", True),
        ("on bone", [10, 22, 29], -1, "Bone", True),
        ("in folder", False, -1, "Folder", True),
        ("loose", [7, 7, 7], -1, "Attachment", True),
        ("stored", [7, 8, 9], -1, "Part", False),
        ("at top", False, -1, None, False),
    ]


def test_an_attachment_follows_its_nearest_ancestor_with_a_place(read):
    def bell():
        return item("Folder", "F", item("Attachment", "A", item("Sound", "Bell"), CFrame=cframe(1, 0, 0)))

    def model(pivot):
        return item("Model", "M", bell(), WorldPivotData=("OptionalCoordinateFrame", pivot))

    inner = item("Attachment", "A", bell(), CFrame=cframe(0, 5, 0))
    level = read(item("Part", "P", bell(), inner, model(((7, 8, 9), YAW_90)), model(None), CFrame=cframe(50, 0, 0)))
    assert [sound.position.tolist() for sound in level.sounds] == [[51, 0, 0], [51, 5, 0], [7, 8, 8], [51, 0, 0]]
    assert level.warnings == ("2 sounds on an attachment under a model: only its saved pivot is followed",)


def test_a_world_model_is_a_world_of_its_own_unless_it_is_the_file(read):
    world = item("WorldModel", "W", item("Part", "P", item("Sound", "S")), item("Humanoid", "H"))
    level = read(item("Workspace", "Workspace", world))
    assert (level.parts, level.carriers, level.sounds[0].in_workspace) == ((), (), False)
    assert level.warnings == ("1 WorldModel left out: each is a world of its own",)
    assert [part.path for part in read(world).parts] == ["W.P"]


def test_a_truss_with_no_saved_size_is_a_cube(read):
    level = read(item("TrussPart", "T"), item("TrussPart", "T", size=vector(2, 10, 2)), item("CornerWedgePart", "C"))
    assert [part.size.tolist() for part in level.parts] == [[2, 2, 2], [2, 10, 2], [2, 2, 2]]


@pytest.mark.parametrize("grid", ["ClusterGridV2", "ClusterGridV3"])
def test_old_terrain_is_reported(read, grid):
    terrain = item("Terrain", "Terrain", SmoothGrid=bytes(2), **{grid: bytes(90)})
    (warning,) = read(terrain, boxes=True).warnings
    assert warning.startswith("1 Terrain left out (90 bytes")
    (warning,) = read(terrain).warnings
    assert warning.startswith("1 Terrain left out (its voxels are of the old, blocky kind)")


def test_what_changes_only_what_players_hear_is_reported(read):
    def warnings(volumetric, volume):
        group = item("SoundGroup", "Music", Volume=volume)
        part = item("Part", "P", item("Sound", "S"), item("Attachment", "A", item("Sound", "S")))
        service = item("SoundService", "SoundService", group, VolumetricAudio=("token", volumetric))
        return read(item("Workspace", "Workspace", part), service).warnings

    assert warnings(1, 1.0) == ()
    assert warnings(2, 0.25) == (
        "1 SoundGroup whose volume is left out (first 'SoundService.Music', 0.25): it scales what players hear",
        "1 volumetric sound judged as a point: players hear the whole part",
    )


@pytest.mark.parametrize("name", ["Tür", "音 1", "🔔é"])
@pytest.mark.parametrize("reference", ["&#%d;", "&#x%X;"])
def test_references_to_bytes_or_to_characters_spell_the_same_name(read_bytes, name, reference):
    for codes in (name.encode(), map(ord, name)):
        text = "".join(reference % code for code in codes)
        assert read_bytes(xml(item("Part", "NAME")).replace(b"NAME", text.encode())).parts[0].path == name


def test_a_model_is_all_workspace_but_a_place_without_one_is_not(read):
    model = item("Model", "M", item("Part", "P", item("Sound", "S")))
    alone, stored = read(model), read(item("ReplicatedStorage", "ReplicatedStorage", model))
    assert (len(alone.parts), alone.sounds[0].in_workspace) == (1, True)
    assert (len(stored.parts), stored.sounds[0].in_workspace) == (0, False)


def test_the_carrier_is_the_nearest_model_with_a_humanoid(read):
    def speaker():
        return item("Part", "P", item("Sound", "S"))

    def character(name, *children):
        return item("Model", name, *children, item("Humanoid", "Humanoid"))

    horse = character("Horse", character("Rider", item("Tool", "Horn", speaker())), speaker())
    level = read(
        item("Workspace", "Workspace", item("Humanoid", "Stray"), item("Model", "Stable", horse, speaker())),
        item("ServerStorage", "ServerStorage", character("Spare", speaker())),
    )
    assert level.carriers == ("Workspace.Stable.Horse", "Workspace.Stable.Horse.Rider")
    assert [part.carrier for part in level.parts] == [1, 0, -1]
    assert [sound.carrier for sound in level.sounds] == [1, 0, -1, -1]


def test_each_type_of_attribute(read):
    cases = [
        (0x02, string("é".encode()), "é"),
        (0x03, b"\x02", True),
        (0x04, struct.pack("<i", -7), -7),
        (0x05, struct.pack("<f", 0.5), 0.5),
        (0x09, struct.pack("<fi", 0.5, 2), (0.5, 2)),
        (0x0A, struct.pack("<fifi", 1, 2, 3, 4), (1, 2, 3, 4)),
        (0x0E, struct.pack("<I", 194), 194),
        (0x0F, struct.pack("<3f", 1, 0, 0.5), (1, 0, 0.5)),
        (0x10, struct.pack("<2f", 1, 2), (1, 2)),
        (0x11, struct.pack("<3f", 1, 2, 3), (1, 2, 3)),
        (0x14, struct.pack("<3fB", 1, 2, 3, 0x20), (1, 2, 3, *YAW_90)),
        (0x14, struct.pack("<3fx9f", 1, 2, 3, *ROLL_90), (1, 2, 3, *ROLL_90)),
        (0x15, string(b"Material") + struct.pack("<I", 256), ("Material", 256)),
        (0x17, struct.pack("<I6f", 2, *range(6)), ((0, 1, 2), (3, 4, 5))),
        (0x19, struct.pack("<I5f", 1, *range(5)), ((0, 1, 2, 3, 4),)),
        (0x1B, struct.pack("<2f", 1, 2), (1, 2)),
        (0x1C, struct.pack("<4f", 1, 2, 3, 4), (1, 2, 3, 4)),
        (0x21, struct.pack("<HB", 400, 1) + string(b"Arial") + string(b""), (400, 1, "Arial", "")),
        (0x06, struct.pack("<d", 0.1), 0.1),
    ]
    saved = attributes(*((f"a/{row}", type_id, data) for row, (type_id, data, _) in enumerate(cases)))
    level = read(item("Part", "P", item("Sound", "S", AttributesSerialize=saved), AttributesSerialize=saved))
    expected = {f"a/{row}": value for row, (_, _, value) in enumerate(cases)}
    assert level.sounds[0].attributes == level.parts[0].attributes == expected


@pytest.mark.parametrize(
    ("type_id", "data", "cause"),
    [(0x7F, bytes(8), "unknown attribute type 0x7f"), (0x17, b"\xff" * 4, "cut short")],
)
def test_attributes_before_an_unreadable_one_are_kept(read, type_id, data, cause):
    saved = attributes(("before", 0x03, b"\1"), ("odd", type_id, data), ("after", 0x03, b"\1"))
    level = read(item("Sound", "Alarm", AttributesSerialize=saved))
    assert level.sounds[0].attributes == {"before": True}
    (warning,) = level.warnings
    assert warning.startswith("1 instance with attributes that could not all be read (first 'Alarm'")
    assert cause in warning


def test_what_is_approximated_or_left_out_is_counted(read):
    roots = (
        *(item("Part", "P", shape=("token", shape)) for shape in range(5)),
        *(item(name, name) for name in ("WedgePart", "CornerWedgePart", "MeshPart", "UnionOperation")),
        *(item("AudioEmitter", "E") for _ in range(2)),
        item("Terrain", "Terrain", SmoothGrid=bytes(1500)),
        item("Part", "P", CollisionGroup=("string", b"Ghosts")),
        item("Part", "P", CollisionGroupId=("int", 3)),
        item("Part", "P", Size=vector(1, float("inf"), 1)),
        item("Part", "P", item("Attachment", "A"), CFrame=cframe(0, 0, 0, [float("inf")] * 9)),
    )
    level = read(*roots, boxes=True)
    assert [part.shape for part in level.parts[:5]] == ["Ball", "Block", "Cylinder", "Wedge", "CornerWedge"]
    assert level.warnings == (
        "8 parts approximated by the bounding box (wedges: 4, balls: 1, cylinders: 1, meshes: 1, unions: 1)",
        "1 Terrain left out (1,500 bytes of voxels): hills and caves block no sound",
        "2 AudioEmitters left out: only Sound instances are heard",
        "2 parts in a collision group other than Default: groups are ignored",
        "2 parts with a position, size or rotation that is not finite",
    )
    assert read(*roots).warnings == (
        "2 parts approximated by the bounding box, as no collision data is saved (first 'MeshPart')",
        "1 Terrain left out (Terrain's voxels start with the bytes [0, 0], and only [1, 5] is known): "
        "hills and caves block no sound",
        level.warnings[2],
        "2 parts in a collision group that the file does not define: Default is assumed",
        level.warnings[4],
    )


def test_a_property_of_the_same_name_on_another_class_is_skipped(read):
    assert read(item("Fire", "F", item("Part", "P"), size=5.0, Volume=b"x")).parts[0].path == "F.P"


def test_a_file_with_no_instances(read):
    level = read()
    assert (level.parts, level.sounds, level.carriers, level.warnings) == ((), (), (), ())


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: ('<?xml version="1.0" encoding="windows-1252"?>\n<!-- map -->\n' + text).encode("cp1252"),
        lambda text: text.replace("Tür", "<![CDATA[Tür]]>").replace("false", " FALSE ").encode(),
    ],
    ids=["BOM", "UTF-16", "CRLF", "declaration", "CDATA and case"],
)
def test_xml_as_editors_save_it(read_bytes, resave):
    text = xml(item("Part", "Tür", CanQuery=False, CanCollide=False, Tags=b"t" * 100)).decode()
    (part,) = read_bytes(resave(text)).parts
    assert (part.path, part.blocks, part.tags) == ("Tür", False, ("t" * 100,))


@pytest.mark.parametrize("wrap", [b"%b", b"<![CDATA[%b]]>"])
def test_long_text_is_not_taken_for_a_long_tag(read_bytes, wrap):
    data = xml(item("Script", "S", Source=("string", b"here")), item("Part", "P"))
    assert len(read_bytes(data.replace(b"here", wrap % (b"x" * 3 * limits.XML_TAG_BYTES))).parts) == 1


@pytest.mark.parametrize("write", [binary, xml])
def test_five_thousand_parts_keep_their_order(read_bytes, write):
    data = write(*(item("Part", "P", CFrame=cframe(x, 0, 0, YAW_90), size=vector(1, 2, 3)) for x in range(5000)))
    assert [part.position[0] for part in read_bytes(data).parts] == list(range(5000))
