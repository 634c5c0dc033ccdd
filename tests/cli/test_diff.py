import json
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

from tests.support.grounds import smooth_grid
from tests.support.roblox_writer import binary, item
from tests.support.villa import box, screen, speaker, write_villa

FLAGS = "--occlusion 0.1 --extent -16,48,-32,32 --resolution 64"
FAR = box("Part", (900, 901), (0, 1), (900, 901))
USUAL = screen(15), screen(25, 12), speaker(), speaker(y=16), FAR


def diff(run, old, new, flags="", status=1):
    write_villa(Path("old.rbxl"), *old), write_villa(Path("new.rbxl"), *new)
    return json.loads(run(f"diff old.rbxl new.rbxl {FLAGS} --check --json {flags}", status).out)


def summary(report):
    return [(each["id"].removeprefix("Workspace."), each["change"], each["area"] > 0) for each in report["changes"]]


def test_reordered_or_renamed_things_change_nothing(run):
    twins = speaker("A", x=30), speaker("B", x=30)
    report = diff(run, [*USUAL, *twins], [*twins[::-1], *USUAL[:0:-1], screen(15, name="Screen")], status=0)
    assert (report["changed"], report["changes"]) == (False, [])


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ((FAR, screen(18), *USUAL[1:4]), [("Part#2", "moved", True)]),
        (USUAL[1:], [("Part", "removed", True)]),
        (
            (box("A", (8, 9), (0, 9), (-2, 2)), box("B", (10, 11), (0, 9), (-9, 9)), *USUAL[1:4]),
            [("B", "added", True), ("A", "added", True), ("Part", "removed", False), ("Part#3", "removed", False)],
        ),
        ((screen(10), *USUAL[:4]), [("Part", "added", True), ("Part#3", "removed", False)]),
        ((screen(15, CanQuery=False, CanCollide=False), *USUAL[1:]), [("Part", "changed", True)]),
        ((*USUAL[:2], speaker(y=16), speaker(Volume=0.4), FAR), [("Speaker.Radio#2", "changed", True)]),
        ((*USUAL[:2], speaker(Playing=False), *USUAL[3:]), [("Speaker.Radio", "changed", True)]),
    ],
)
def test_a_change_is_blamed_on_the_right_namesake(run, new, found):
    assert summary(diff(run, USUAL, new, "--height 4.5")) == found


def test_the_areas_and_places_agree_with_hear(run):
    [found] = diff(run, USUAL, USUAL[1:], "--height 4.5")["maps"]
    Path("grid.csv").write_text("x,y,z\n" + "".join(f"{x - 15.5},4.5,{z - 31.5}\n" for x, z in np.ndindex(64, 64)))
    hear = "hear {}.rbxl --occlusion 0.1 --json --listeners grid.csv"
    old, new = ([each["loudness"] for each in json.loads(run(hear.format(name)).out)] for name in ("old", "new"))
    assert found["area"] == np.count_nonzero(np.not_equal(old, new)) > 100
    assert found["effects"]["now heard"] == np.count_nonzero(np.equal(old, 0) & np.greater(new, 0))
    place = found["places"][0]
    assert (place["effect"], place["old"], place["causes"]) == ("now heard", None, [0])
    assert place["new"]["loudness"] == new[int(place["position"][0] + 16) * 64 + int(place["position"][2] + 32)]


@pytest.mark.slow
def test_a_change_upstairs_is_found_and_drawn(run):
    report = diff(run, USUAL, (USUAL[0], screen(30, 12), *USUAL[2:]))
    assert summary(report) == [("Part#2", "moved", True)]
    out = run(f"diff old.rbxl new.rbxl {FLAGS} -o a.png --by winner").out
    assert "on storey 2: " in out and "moved from 25,17,0 to 30,17,0" in out
    assert "It did not change on storey 1, on storey 3." in out
    assert (np.abs(matplotlib.image.imread("a.png")[..., :3] * 255 - [0x1A, 0x8A, 0x4A]).max(2) < 2).mean() > 0.002


@pytest.mark.slow
def test_a_change_that_nobody_hears_passes_the_check(run):
    assert summary(diff(run, USUAL, USUAL[:4], status=0)) == [("Part#3", "removed", False)]
    assert not diff(run, USUAL, USUAL[1:], "--occlusion 1 --storey 1", status=0)["changed"]


@pytest.mark.slow
def test_a_path_need_match_in_only_one_version(run):
    report = diff(run, USUAL, (*USUAL, speaker("Bell", x=30)), "--only-sound Bell --height 4.5")
    assert summary(report)[0] == ("Speaker.Bell", "added", True)
    assert report["maps"][0]["area"] == report["maps"][0]["effects"]["now heard"]


@pytest.mark.slow
def test_a_new_safe_area_is_blamed_for_a_lost_noise(run):
    safe = box("Safe", (0, 9), (0, 9), (-5, 5), CanQuery=False, CanCollide=False, Tags=b"AI_SAFE")
    assert summary(diff(run, USUAL, (*USUAL, safe), "--noise 5,4,3 --height 4.5")) == [("Safe", "added", True)]


@pytest.mark.slow
def test_a_new_hill_is_blamed_named_and_counted(run):
    hill = item("Terrain", "Terrain", SmoothGrid=smooth_grid(np.full((2, 3, 4), 256), first=(-4, 0, -2)))
    flags = "--noise -3,4,0 --range 60"
    report = diff(run, [], [hill], f"{flags} --height 4.5 -o a.png")
    assert summary(report) == [("Terrain", "added", True)]
    assert "through 1 wall: Terrain\n" in run(f"hear new.rbxl {flags} --occlusion 0.5 --at -30,4,0 --explain").out
    assert "1 listener under the ground" in run(f"hear new.rbxl {flags} --at -12,4,0").err
    found = json.loads(run("inspect new.rbxl --json").out)
    assert (found["terrain"]["voxels"], found["walls"]) == (24, 23)


def write_plan(name, pillar, **door):
    def feature(kind, shape, coordinates, **more):
        return {
            "type": "Feature",
            "geometry": {"type": shape, "coordinates": coordinates},
            "properties": {"kind": kind, **more},
        }

    features = [
        feature("floor", "Polygon", [[[0, 0], [20, 0], [20, 10], [0, 10], [0, 0]]]),
        feature("wall", "LineString", [[12, 0], [12, 10]], thickness=0.2),
        feature("wall", "LineString", [[pillar, 7], [pillar, 9]], thickness=0.5, name="Pillar"),
        feature("door", "LineString", [[12, 2], [12, 3]], name="D1", **door),
    ]
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


@pytest.mark.parametrize("flags", ["", pytest.param("--corners", marks=pytest.mark.slow)])
def test_on_a_plan_walls_and_doors_are_blamed(run, flags):
    write_plan("a.geojson", 5), write_plan("b.geojson", 7, open=True)
    line = f"--sound 2,3 --wall-loss-db 30 --threshold-db 40 --plan-unit m --resolution 64 --check {flags}"
    report = json.loads(run(f"diff a.geojson b.geojson {line} --json", 1).out)
    assert sorted(summary(report)) == [("D1", "changed", True), ("Pillar", "moved", True)]
    assert run(f"diff a.geojson a.geojson {line}").out == "Hearing did not change.\n"


def test_a_sound_does_not_get_louder_inside_a_new_wall(run):
    write_plan("a.geojson", 5), write_plan("b.geojson", 15, open=True)
    line = (
        "diff a.geojson b.geojson --sound 11,0.6 --wall-loss-db 3 --threshold-db 40 --plan-unit m --resolution 8 --json"
    )
    effects = json.loads(run(f"{line} --extent 14.9,15.1,7.9,8.1").out)["maps"][0]["effects"]
    assert effects["now silent"] == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("old.rbxl gone.rbxl", 1, "gone.rbxl: No such file"),
        ("old.rbxl gone.rbxl --check", 2, "gone.rbxl: No such file"),
        ("old.rbxl old.rbxl --check --ignore-part Gone", 2, "no part matches 'Gone'"),
        ("old.rbxl a.geojson --check", 2, "pass two versions of one thing"),
    ],
)
def test_under_check_an_error_is_not_taken_for_a_change(run, line, status, message):
    write_villa(Path("old.rbxl"), *USUAL), write_plan("a.geojson", 5)
    assert message in run(f"diff {line}", status).err


def tick(volume):
    return speaker(
        "Tick", x=30, y=4.5, Volume=volume, RollOffMinDistance=0.1, RollOffMaxDistance=0.9, RollOffMode=("token", 1)
    )


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        (screen(10), box("Part", (9.5, 10.5), (0, 10), (-8, 8.01)), ("Part", "changed", True)),
        (
            box("Wire", (900, 901), (0, 9), (0, 1)),
            box("Wire", (9, 9.05), (0, 9), (0.01, 0.06)),
            ("Wire", "changed", True),
        ),
        (tick(0.5), tick(0.4), ("Speaker.Tick", "changed", True)),
    ],
)
def test_a_change_that_falls_between_the_cells_fails_the_check(run, old, new, found):
    report = diff(run, (old, *USUAL[1:]), (new, *USUAL[1:]), "--height 4.5 --resolution 8")
    [close] = report["maps"]
    assert close["close"]
    assert summary(report) == [found]
    at = ",".join(map(str, close["places"][0]["position"]))
    old, new = (json.loads(run(f"hear {name}.rbxl --occlusion 0.1 --json --at {at}").out) for name in ("old", "new"))
    assert old != new


@pytest.mark.slow
def test_a_change_that_is_heard_only_on_a_low_stage_fails_the_check(run):
    def write(name, top):
        things = box("Floor", (0, 40), (-1, 0), (-20, 20)), box("Stage", (20, 40), (0, 2), (-20, 20)), speaker()
        Path(name).write_bytes(
            binary(item("Workspace", "Workspace", *things, box("Fence", (18, 19), (0, top), (-8, 8))))
        )

    write("a.rbxl", 9), write("b.rbxl", 5)
    assert "on storey 1: " in run(f"diff a.rbxl b.rbxl {FLAGS} --check", 1).out
