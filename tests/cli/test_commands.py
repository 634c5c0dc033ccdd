import io
import json
import os
import sys
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.folders import ROOT
from tests.support.oracle import Oracle, described
from tests.support.small_levels import FLOOR, HOSTILE, sound, write_house
from vluxy_jax.cli import main
from vluxy_jax.demo.museum import museum
from vluxy_jax.demo.visit import visit
from vluxy_jax.kernels import native

LEVELS = ROOT.parent / "shared" / "levels"
needs_levels = pytest.mark.skipif(not LEVELS.is_dir(), reason="the real levels are not at ../shared/levels")
Y = FLOOR + 4
RADIO = "Workspace.House.Cabinet.Radio"
SILENCE = {"sound": None, "loudness": 0, "distance": None, "walls": None, "id": None}


@pytest.fixture
def vluxy(run, tmp_path):
    """Runs a command line in a folder with a few levels."""
    write_house(tmp_path / "house.rbxl", sound("Radio"))
    write_house(tmp_path / "untagged.rbxl", sound("Radio", Tags=b""))
    Path("rooms.map").write_text("type octile\nheight 2\nwidth 7\nmap\n...@...\n...@...\n")
    return run


def test_hear_prints_json_in_listener_order(vluxy):
    Path("ears.csv").write_text(f"Z;X;Y\n0;-20,0;{Y}\n")
    out, err = vluxy(f"hear house.rbxl --occlusion .5 --json --at 25,{Y},0 -101,{Y},0 --listeners ears.csv")
    assert json.loads(out) == [
        {"sound": RADIO, "loudness": pytest.approx(0.1), "distance": 25, "walls": 1, "id": RADIO},
        SILENCE,
        {"sound": RADIO, "loudness": 0.25, "distance": 20, "walls": 0, "id": RADIO},
    ]
    assert err == ""


def test_added_sounds_and_negative_coordinates_before_the_level(vluxy):
    out, _ = vluxy("hear --sound -.5,-9,0 --at -10.5,-9,0 house.rbxl --mode linear --volume 2 --min-distance 0 "
                   "--max-distance 40 --json")  # fmt: skip
    name = "Added sound 1"
    assert json.loads(out) == [{"sound": name, "loudness": 1.5, "distance": 10, "walls": 0, "id": name}]


def test_hear_on_a_plan(vluxy):
    out, err = vluxy("hear rooms.map --sound 1,1 --at 5,1 --at 3.5,1 --occlusion 0.5 --json")
    assert json.loads(out)[0] == {"sound": "Added sound 1", "loudness": 0.125, "distance": 4, "walls": 1}
    assert "1 listener inside a wall" in err


IN_DB = "rooms.map --cell-size 2 --sound 1,1 --source-db 80 --threshold-db 40 --wall-loss-db 20"


def test_every_command_takes_a_plan_in_decibels_with_a_cell_size(vluxy):
    # 80 dB less 20 for the distance and 20 for the wall, which lies from x = 6 to 8, is 40 dB: a loudness of 0.002.
    near, far = json.loads(vluxy(f"hear {IN_DB} --at 9,1 11.1,1 --explain --json").out)
    assert (near["loudness"], near["walls"], far["sound"]) == (pytest.approx(0.0025), 1, None)
    assert near["explain"][0]["crossed_names"] == ["(8,0 to 8,4)"]
    assert vluxy(f"hear {IN_DB} --at 9,1").out.split()[-1] == "41.9"
    assert json.loads(vluxy(f"inspect {IN_DB} --json").out)["sounds"][0]["reach"] == pytest.approx(100)
    assert "--extent -0.4,14.4,-0.4,4.4" in vluxy(f"map {IN_DB} --resolution 32 -o a.png").out
    Path("walk.csv").write_text("id,frame,x,y\n1,0,11.1,1\n1,1,10.9,1\n")
    assert "earliest 0.50 s" in vluxy(f"crowd {IN_DB} walk.csv --unit m --fps 2").out


def test_hear_a_noise(vluxy):
    out, _ = vluxy(f"hear house.rbxl --noise 5,{Y},0 --loudness 2 --at 25,{Y},0 --at 38,{Y},0 --occlusion 0.5 --json")
    assert json.loads(out) == [
        {"sound": "Noise 1", "loudness": 1, "distance": 20, "walls": 1, "id": "Noise 1"},
        SILENCE,
    ]


def test_explain_names_the_walls_and_parts_can_be_left_out(vluxy):
    line = f"hear house.rbxl --occlusion 0.5 --at 40,{Y},0 --explain"
    out, _ = vluxy(line)
    assert "hears nothing" in out and "muffled by walls" in out and "roll-off 0.25, multiplier 1" in out
    assert "through 2 walls: Workspace.House.Wall, Workspace.House.Door" in out
    [result] = json.loads(vluxy(f"{line} --ignore-part Door --json").out)
    assert (result["sound"], result["explain"][0]["crossed_names"]) == (RADIO, ["Workspace.House.Wall"])


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("hear untagged.rbxl --at 0,0,0", "(not tagged VLUXYAI_SOUND: 1); pass --all-sounds"),
        ("hear untagged.rbxl --at 0,0,0 --sound 1,0,0", "1 sound left out as untagged"),
        ("hear house.rbxl --at 0,0,0", "Radio is 504 away; too faint"),
        ("hear rooms.map --at 1,1", "--sound X,Y"),
        (f"hear house.rbxl --at 0,{Y},0", "Occlusion is 1, so walls are ignored"),
        ("hear rooms.map --at 1,1 --sound 3.5,1", "the sound at 3.5,1 is inside a wall or off the plan"),
        (
            "hear rooms.map --at 1,1 --noise 9,1",
            "the noise at 9,1 is inside a wall or off the plan, which spans 0,0 to 7,2",
        ),
        ("hear rooms.map --at 1,1 --sound 5,1 --margin 1", "no wall within 1 m of a source counts"),
        ("inspect untagged.rbxl", "--all-sounds"),
        ("inspect house.rbxl --threshold 1", "lower --threshold"),
        ("map house.rbxl -o a.png --resolution 32 --height 520", "pass --height 504.5"),
        ("map untagged.rbxl -o a.png --resolution 32", "--all-sounds"),
        ("map house.rbxl -o a.png --resolution 32 --height -1e3", "nothing is heard in this view"),
    ],
)
def test_an_empty_or_surprising_result_says_why(vluxy, line, advice):
    assert advice in vluxy(line).err


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "usage"),
        ("hear house.rbxl", 2, "--at"),
        ("hear house.rbxl --at 1,2", 2, "--at 1,2: a point in a Roblox level is X,Y,Z"),
        ("hear house.rbxl --at nan,2,3", 2, "is not a point"),
        ("hear house.rbxl --at 1e300,2,3", 2, "each between -1e+12 and 1e+12"),
        ("hear rooms.map --at 1,1 --sound 1,-1e30", 2, "each between"),
        ("map house.rbxl -o a.png --height 1e300", 1, "height must be finite, and between"),
        ("map rooms.map -o a.png --extent -1e300,1,0,1", 1, "extent must lie between"),
        ("inspect rooms.map --cell-size 1e300", 1, "cell size of this grid must be from"),
        ("inspect rooms.map --cell-size 1e-300", 1, "cell size of this grid must be from"),
        ("hear rooms.map --at 1,1 --sound 1,2,3", 2, "on a floor plan is X,Y"),
        ("hear house.rbxl --at 1,2,3 --threshold -1", 2, "Threshold must be zero or more"),
        ("hear house.rbxl --at 1,2,3 --backend fast", 2, "backend must be one of"),
        ("hear house.rbxl --at 1,2,3 --volume 1", 2, "there is no --sound"),
        ("hear house.rbxl --at 1,2,3 --range 1", 2, "there is no --noise"),
        ("hear house.rbxl --at 1,2,3 --only-sound Radoi", 1, f"the closest: {RADIO}"),
        ("hear house.rbxl --listeners gone.csv", 1, "gone.csv: "),
        ("inspect gone.rbxl", 1, "gone.rbxl: No such file"),
        ("map house.rbxl -o a.txt", 1, "a.txt: a picture's name must end in"),
        ("map house.rbxl -o a.png --sweep colour=1,2", 2, "unknown option 'colour'; choose from threshold,"),
        ("map rooms.map -o a.png --noise 1,1 --sweep threshold-db=1,2", 2, "choose from range,"),
        ("map house.rbxl -o a.png --extent 1,2,3", 1, "extent must be"),
        ("map rooms.map -o a.png --height -2.", 2, "no heights"),
        ("map house.rbxl -o a.png --sweep OcclusionWalls=0.5", 1, "OcclusionWalls must be"),
        ("inspect house.rbxl --threshold-db 60", 2, "--threshold-db is for floor plans"),
        ("inspect house.rbxl --cell-size 2", 1, "only a grid has a cell size"),
        ("inspect rooms.map --cell-size 0", 1, "cell size must be above zero"),
        ("inspect rooms.map --source-db 90", 2, "there is no --sound"),
        ("inspect rooms.map --sound 1,1 --source-db 90 --volume 1", 2, "set the same thing"),
        ("inspect rooms.map --sound 1,1 --source-db 90 --mode Linear --min-distance 2", 2, "needs --mode Inverse"),
        ("hear rooms.map --at 1,1 --noise 1,1 --threshold-db 60", 2, "--threshold-db is for sounds"),
        ("crowd walk.csv rooms.map --sound 1,1", 2, "name the plan first"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(vluxy, line, status, message):
    before = sorted(os.listdir())
    out, err = vluxy(line, status)
    assert message in err
    assert (out, sorted(os.listdir())) == ("", before)


@pytest.mark.parametrize(
    ("line", "status"), [("inspect plan.txt", 1), ("hear plan --at 1,1", 1), ("crowd plan.txt walk.csv", 2)]
)
def test_a_plan_under_another_suffix_is_told_the_right_ones(vluxy, line, status):
    Path("plan.txt").write_text("POLYGON ((0 0, 1 0, 1 1, 0 0))")
    Path("rooms.map").rename("plan")
    assert "name must end in the suffix of its format: .map, .npy, .wkt" in vluxy(line, status).err


@pytest.mark.parametrize("line", ["hear --listeners", "tune --labels", "crowd --unit m --fps 1"])
def test_a_coordinate_too_large_to_compute_with_is_refused_by_its_line(vluxy, line):
    Path("far.csv").write_text("id,frame,x,y,heard\n1,0,1,1,yes\n1,1,1,-1e300,no\n")
    command, flags = line.split(" ", 1)
    err = vluxy(f"{command} rooms.map --sound 1,1 {flags} far.csv", 1).err
    assert "line 3, column y: '-1e+300' must be between" in err and "overflow" not in err


def test_inspect_gives_each_sound_its_reach(vluxy):
    sounds = sound("A"), sound("B", Playing=False), sound("C", RollOffMaxDistance=50.0), sound("D", Volume=0.01)
    write_house(Path("many.rbxl"), *sounds)
    report = json.loads(vluxy("inspect many.rbxl --json").out)
    assert report["walls"] == 4
    assert [each["reach"] for each in report["sounds"]] == [pytest.approx(100), 0, None, 0]
    assert [each["audible"] for each in report["sounds"]] == [True, False, True, False]
    [warning] = report["warnings"]
    assert "Cabinet.C is heard at any distance" in warning
    assert "not heard: not playing" in vluxy("inspect many.rbxl").out
    assert "heard within 20" in vluxy("inspect rooms.map --sound 1,1").out
    assert "never heard" in vluxy("inspect rooms.map --sound 1,1 --volume 0 --threshold 0").out


@pytest.mark.parametrize(
    "line",
    [
        "house.rbxl --occlusion 0.5 --threshold 0",
        f"house.rbxl --by winner --sweep height={Y},{Y + 50} --extent -99,99,-50,50",
        f"house.rbxl --noise -9,{Y},0 --sweep range=10,40",
        "rooms.map --sound 1,1 --occlusion 0 --open-boundary",
    ],
)
def test_map_writes_a_picture_with_colour_in_it(vluxy, line):
    assert "Wrote new/map.png" in vluxy(f"map {line} --resolution 64 -o new/map.png").out
    pixels = matplotlib.image.imread("new/map.png")[..., :3]
    assert (np.ptp(pixels, axis=2) > 0.15).mean() > 0.05


@pytest.mark.parametrize(
    ("flags", "warns"),
    [
        ("--occlusion 0.5 --occlusion-walls 0 --sweep occlusion-walls=0,2", False),
        ("--occlusion-walls 0 --sweep wall-loss-db=0,6", True),
    ],
)
def test_a_small_sweep_gives_its_extent_and_warns_only_if_every_panel_ignores_walls(vluxy, flags, warns):
    out, err = vluxy(f"map rooms.map --cell-size 0.01 --sound .01,.01 {flags} --resolution 16 -o a.png")
    assert "--extent -0.002,0.072,-0.002,0.022" in out
    assert ("walls are ignored" in err) == warns


def test_names_are_safe_in_an_ascii_terminal(tmp_path, monkeypatch):
    level = write_house(tmp_path / "a.rbxl", sound(HOSTILE))
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["hear", str(level), "--at", f"-5,{Y},0"]) == 0
    assert rb"Cabinet._\xe9\x1b[31m$\frac{$\n\u97f3  0.5" in sys.stdout.buffer.getvalue()


def test_json_keeps_names_verbatim(vluxy):
    write_house(Path("odd.rbxl"), sound(HOSTILE))
    out, _ = vluxy(f"hear odd.rbxl --at 0,{Y},0 --json")
    assert json.loads(out)[0]["sound"].endswith(HOSTILE) and "\x1b" not in out


@pytest.mark.parametrize(("flag", "status", "times"), [("", 0, 1), ("--backend xla", 0, 0), ("--backend native", 2, 1)])
def test_a_missing_kernel_is_reported_once(vluxy, monkeypatch, flag, status, times):
    monkeypatch.setattr(native, "instruction_sets", tuple)
    assert vluxy(f"inspect house.rbxl {flag}", status).err.count(native.WHY_MISSING) == times


def test_the_demo(vluxy):
    out, _ = vluxy("demo")
    assert "10,000 agents" in out and "ms a tick" in out
    assert f"Back end: {'native' if 'native' in vx.available_backends() else 'xla'}" in out
    assert matplotlib.image.imread("vluxy-demo/demo.png").shape[1] > 1000


def test_the_demo_crowd_walks_stays_indoors_and_hears_what_the_reference_does():
    scene, sounds = museum(), vx.Sounds(occlusion=0.3)
    result = visit(scene, sounds, vx.Hearing(), visitors=200, ticks=90)
    crowd = result.crowd
    assert ((crowd.position > 0) & (crowd.position < [[240, 180]])).all()
    assert np.linalg.norm(result.patrols[-1] - result.patrols[0], axis=1).min() > 10
    assert 0 < crowd.footsteps.mask.sum() < 200
    Oracle(sounds, vx.Agents.create(crowd.position), scene.emitters, scene.walls).check(crowd.heard)


@needs_levels
def test_a_real_level_gives_the_answer_of_the_reference(vluxy):
    path = LEVELS / "roblox_npc.rbxl"
    Path("npc.rbxl").symlink_to(path)
    results = json.loads(vluxy("hear npc.rbxl --all-sounds --occlusion 0.5 --at 60,5,0 --at -43,3,0 --json").out)
    scene = vx.io.load_level(path, all_sounds=True)
    columns = {key: np.array([result[key] for result in results]) for key in ("loudness", "distance", "walls")}
    heard = vx.Heard(np.array([scene.sound_names.index(result["sound"]) for result in results]), **columns)
    agents = scene.agents([[60, 5, 0], [-43, 3, 0]])
    parts = [scene.level.parts[row] for row in scene.part_rows]
    walls = described(scene.walls, [part.hulls or part.solid for part in parts])
    Oracle(vx.Sounds(occlusion=0.5), agents, scene.emitters, walls).check(heard)
