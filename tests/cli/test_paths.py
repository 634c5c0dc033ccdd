import json
from pathlib import Path

import pytest

import vluxy_jax as vx
from tests.support.roblox_writer import binary, item
from tests.support.villa import screen, speaker, write_villa
from vluxy_jax.cli.shared.points import part_at
from vluxy_jax.io.roblox import read_roblox
from vluxy_jax.levels.paths import matching, named

HEAR = "hear a.rbxl --occlusion 0.5 --threshold 0.001"


@pytest.fixture(autouse=True)
def level(tmp_path):
    """The first `Part` blocks nothing, so the walls are `Part#2` and `Part#3`."""
    parts = screen(10, CanQuery=False, CanCollide=False), screen(15), screen(20)
    doors = (item("Model", "Door", screen(x, name="Leaf"), screen(x, 12, name="Top")) for x in (25, 30))
    stored = item("Folder", "Spare parts", screen(33, name="Old gate"), speaker("Bell", x=36))
    return write_villa(tmp_path / "a.rbxl", *parts, *doors, speaker(), speaker(y=16), stored=[stored])


@pytest.mark.parametrize(
    ("path", "ids"),
    [
        ("Workspace.Part", ["Part", "Part#2", "Part#3"]),
        ("Workspace.Part#1", ["Part"]),
        ("P*t#2", ["Part#2"]),
        ("Door#2", ["Door.Leaf#2", "Door.Top#2"]),
        ("Door#1.Leaf", ["Door.Leaf"]),
        ("Door#1.Leaf#2", []),
    ],
)
def test_a_number_picks_one_namesake_and_all_that_is_in_it(level, path, ids):
    parts = read_roblox(level).parts
    assert [parts[row].id.removeprefix("Workspace.") for row in matching(path, parts)] == ids


def test_flags_say_how_many_things_they_matched(run):
    flags = "--include 'Spare parts' --ignore-part Door#2 --only-sound Radio#1"  # as many walls come as go
    out, err = run(f"{HEAR} --at 35,4,0 --explain {flags}")
    assert err.splitlines() == [
        "--include Spare parts matches 2 parts and 1 sound.",
        "--only-sound Radio#1 matches 1 sound.",
        "--ignore-part Door#2 matches 2 parts.",
    ]
    assert ": ServerStorage.Spare parts.Old gate, Workspace.Door.Leaf, Workspace.Part#3, Workspace.Part#2\n" in out
    assert "Workspace.Part#3 is at 20,5,0, size 1,10,16\n" in out


def test_a_name_may_itself_end_in_a_number():
    things = named(["Room #2", "A", "A", "A#2", "Room #2.B", "Room #2.B"])
    picked = {path: matching(path, things) for path in ("Room #2", "A#2", "A#2#2", "Room #2.B#2", "A#0")}
    assert picked == {"Room #2": [0, 4, 5], "A#2": [2], "A#2#2": [3], "Room #2.B#2": [5], "A#0": []}


def test_a_whole_id_is_a_point_even_if_another_path_ends_in_it(tmp_path):
    doors = item("Model", "Shed", screen(1, name="Door")), screen(2, name="Door"), *(screen(x) for x in (3, 4, 5))
    (tmp_path / "a.rbxm").write_bytes(binary(*doors, item("Model", "Yard", screen(6))))
    scene = vx.io.load_level(tmp_path / "a.rbxm")
    assert [part_at(scene, path).position[0] for path in ("Door", "Shed.Door", "Part#1")] == [2, 1, 3]
    with pytest.raises(ValueError, match=r"the last of that name is Part#3"):
        part_at(scene, "Part#4")


def test_python_takes_numbers_too(level):
    scene = vx.io.load_level(level, only_sounds="Speaker#2", ignore_parts="Door#1", include="ServerStorage")
    assert scene.sound_ids == ("Workspace.Speaker.Radio#2",)
    is_door = scene.with_corners(doors="Part#3").walls.corners.is_door
    assert [id for id, door in zip(scene.wall_ids, is_door, strict=True) if door] == ["Workspace.Part#3"]


def test_text_gives_ids_and_json_keeps_the_paths_beside_them(run):
    assert "  Workspace.Speaker.Radio#2  " in run(f"{HEAR} --at 17,16,0 --only-sound Radio#2").out
    [result] = json.loads(run(f"{HEAR} --at 17,4,0 --only-sound Radio#1 --explain --json").out)
    assert result["explain"][0]["crossed_names"] == ["Workspace.Part"]
    assert result["explain"][0]["blockers"] == [{"id": "Workspace.Part#2", "position": [15, 5, 0], "size": [1, 10, 16]}]
    report = json.loads(run("inspect a.rbxl --json").out)
    assert [report["sounds"][1][key] for key in ("path", "id")] == [
        "Workspace.Speaker.Radio",
        "Workspace.Speaker.Radio#2",
    ]


def test_inspect_counts_shapes_and_lists_storeys(run, level):
    write_villa(level, speaker(), speaker(y=16), speaker(y=20), ramp="WedgePart")
    report, boxed = (json.loads(run(f"inspect a.rbxl --json {flag}").out) for flag in ("", "--boxes"))
    assert (report["shapes"]["wedge"], report["boxed"], report["terrain"]) == (1, [], None)
    assert [(storey["height"], storey["sounds"]) for storey in report["storeys"]] == [(0, 1), (12, 2), (25, 0)]
    assert (boxed["shapes"]["wedge"], [part["id"] for part in boxed["boxed"]]) == (0, ["Workspace.Ramp"])
    assert "Taken as a box, since boxes were asked for: Workspace.Ramp." in run("inspect a.rbxl --boxes").out


@pytest.mark.parametrize(
    "table",
    ["part\nWorkspace.Part#3\n", "x,y,z,part\n,,,Part#3\n", "Part;Note\nPart#3;a b\n", "x,y,z,part\n20,5,0,unread\n"],
)
def test_a_part_stands_for_its_centre_in_flags_and_tables(run, table):
    Path("ears.csv").write_text(table)
    out, err = run(f"{HEAR} --at 20,5,0 --at Part#3 --listeners ears.csv --json")
    first, *others = json.loads(out)
    assert others == [first, first] and first["walls"] == 1
    assert "matches 1 part, Workspace.Part#3, and stands for its centre, 20,5,0" in err


@pytest.mark.slow
def test_labels_and_added_sounds_may_name_parts(run):
    Path("labels.csv").write_text("part,heard\nPart#2,yes\nCrate,yes\n")
    Path("sounds.csv").write_text("part\nOld gate\n")
    out = run("tune a.rbxl --occlusion 0 --labels labels.csv --check", 1).out
    assert "line 3, at -26,3.5,-36, must hear" in out and "Met 1 of 2" in out
    out = run(
        "inspect a.rbxl --include ServerStorage --ignore-part Door#1 --sounds sounds.csv --sound Crate --json"
    ).out
    assert [each["position"] for each in json.loads(out)["sounds"][-2:]] == [[-26, 3.5, -36], [33, 5, 0]]


@pytest.mark.slow
def test_on_a_storey_the_advice_about_corners_names_that_flag(run):
    err = run("map a.rbxl --occlusion 0.5 --storey 1 --corners --resolution 8 --extent 0,9,0,9 -o a.png").err
    assert "off the storey from y = -1.5 to 14.5; pass another --storey, or a --height in its place" in err


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        (f"{HEAR} --at Workspace.Part", 2, "3 parts; name one of Workspace.Part#1 at 10,5,0, Workspace.Part#2 at 15"),
        (f"{HEAR} --at Crat", 2, "no part matches 'Crat'; the closest: Workspace.Crate"),
        (f"{HEAR} --at 1,2,3 --ignore-part Part#4", 1, "the last of that name is Workspace.Part#3"),
        (f"{HEAR} --listeners bad.csv", 1, "bad.csv: line 2: give all of x, y and z, or a part"),
        (f"{HEAR} --at Baseplate", 0, "who stands on it, pass --at 0,4.5,0"),
        (f"{HEAR} --at 1,2,3 --sound Crate", 0, "pass --ignore-part Workspace.Crate"),
        ("hear a.wkt --sound Crate --at 1,1", 2, "a plan has no parts"),
        ("map a.wkt --storey 1 -o a.png", 2, "a floor plan has no storeys"),
        ("map a.rbxl --storey 0 -o a.png", 2, "there is no storey 0: the level has 3"),
        ("map a.rbxl --storey 1 --height 4 -o a.png", 2, "pass one or the other"),
        ("map a.rbxl --storey 3 --extent 90,99,0,9 --resolution 8 -o a.png", 0, "try --extent -1,41,-21,21"),
    ],
)
def test_a_doubtful_path_or_storey_says_what_to_pass(run, line, status, message):
    Path("a.wkt").write_text("POLYGON ((0 0, 9 0, 9 9, 0 0))")
    Path("bad.csv").write_text("x,y,z,part\n1,,,Crate\n")
    assert message in run(line, status).err
