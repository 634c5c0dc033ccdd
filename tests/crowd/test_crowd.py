import csv
import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import reference
import vluxy_jax as vx
from tests.support.folders import SHARED
from vluxy_jax import crowd, metres
from vluxy_jax.cli import main
from vluxy_jax.io import load_level

PLANS = SHARED / "plans"
ROOM = "POLYGON ((-30 0, 10 0, 10 10, -30 10, -30 0), (4 2, 6 2, 6 8, 4 8, 4 2))"
# With an alarm at -1,5: 3 walks into earshot and leaves for a frame, 12 is behind the pillar, and 900 is far away.
WALK = """id,frame,x,y
3,10,-26,5
3,20,-17,5
3,30,-9,5
3,50,-3,5
12,30,7,5
12,40,,
900,10,-29,5
"""
FLAGS = ["--sound", "-1,5", "--unit", "m", "--fps", "20", "--occlusion", "0.5"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("room.wkt").write_text(ROOM)
    Path("walk.csv").write_text(WALK)
    return tmp_path


def run(*flags, plan="room.wkt", walk="walk.csv"):
    assert main(["crowd", str(plan), str(walk), "-o", "out.csv", *flags]) == 0
    with open("out.csv", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_a_row_per_person_under_their_own_id(folder, capsys):
    rows = run(*FLAGS, "--plot", "out.png")
    wanted = ("first_heard", "sound", "loudness", "level_db", "walls", "x", "time_hearing", "time_present")
    assert {id: [row[name] for name in wanted] for id, row in rows.items()} == {
        "3": ["1", "1", "0.0625", "69.9", "0", "-17", "1.5", "2"],
        "12": ["1.5", "1", "0.0625", "69.9", "1", "7", "0.5", "0.5"],
        "900": ["", "", "", "", "", "", "0", "0.5"],
    }
    printed = capsys.readouterr()
    assert "Never heard: 900\n" in printed.out
    assert "frames" in printed.err
    assert printed.err.count("warning") == 1
    assert "position is missing in 1 row" in printed.err
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_levels_in_decibels(folder):
    decibels = ["--source-db", "90", "--threshold-db", "50", "--wall-loss-db", "20"]
    for near in ([], ["--min-distance", "0.25"]):
        rows = run(*FLAGS[:-2], *decibels, *near)
        assert float(rows["12"]["level_db"]) == pytest.approx(90 - 20 * math.log10(8) - 20, abs=0.01)
    assert run(*FLAGS[:-2], *decibels, "--threshold-db", "52")["12"]["first_heard"] == ""
    assert metres.from_db(94) == pytest.approx(1, abs=0.003)


def test_an_alarm_that_starts_late(folder):
    assert [row["first_heard"] for row in run(*FLAGS, "--start", "1.6").values()] == ["2.5", "", ""]


def test_survey_coordinates_give_the_same_times(folder):
    Path("far.wkt").write_text("POLYGON ((5000000 0, 5000030 0, 5000030 9, 5000000 9, 5000000 0))")
    Path("far.csv").write_text("id,frame,x,y\n1,0,5000021.02,1\n1,1,5000021.01,1\n1,2,5000020.99,1\n")
    rows = run("--sound", "5000001,1", *FLAGS[2:], plan="far.wkt", walk="far.csv")
    assert (rows["1"]["first_heard"], rows["1"]["x"]) == ("0.1", "5000020.99")


def test_ids_stay_text(folder, capsys):
    Path("walk.csv").write_text(WALK.replace("900", "=cmd\x1b[2J"))
    assert "'=cmd\x1b[2J" in run(*FLAGS)
    assert "Never heard: =cmd\\x1b[2J" in capsys.readouterr().out


def test_it_warns_of_what_looks_like_a_mistake(folder, capsys):
    Path("walk.csv").write_text(WALK.replace(",5\n", ",500\n"))
    run("--sound", "5,5", *FLAGS[2:-2])
    warnings = capsys.readouterr().err
    for words in ("walls are ignored", "sound at 5,5 is inside a wall", "100.0% of all positions", "nobody heard"):
        assert words in warnings


def test_it_does_not_advise_a_flag_that_was_passed(folder, capsys):
    Path("walk.csv").write_text("id,frame,x,y\n1,0,5,5\n")
    run(*FLAGS, "--open-boundary")
    warnings = capsys.readouterr().err
    assert "at times inside a wall" in warnings and "--open-boundary" not in warnings


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (FLAGS[:2], 1, "pass --unit m|cm|mm and --frame-rate"),
        (FLAGS[2:], 2, "add a sound with --sound X,Y"),
        ([*FLAGS, "--fps", "0"], 1, "frame rate must be above zero"),
        ([*FLAGS, "--wall-loss-db", "3"], 2, "--occlusion and --wall-loss-db set the same thing"),
        ([*FLAGS, "--source-db", "nan"], 2, "--source-db: a level must be"),
        ([*FLAGS, "-o", "walk.csv"], 2, "would be overwritten"),
        ([*FLAGS, "--plot", "out.csv"], 2, "same file"),
        ([*FLAGS, "--plot", "out.doc"], 1, "a picture's name"),
    ],
)
def test_a_refused_run_writes_nothing(folder, capsys, flags, status, message):
    assert main(["crowd", "room.wkt", "walk.csv", "-o", "out.csv", *flags]) == status
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in folder.iterdir()) == ["room.wkt", "walk.csv"]
    assert Path("walk.csv").read_text() == WALK


def test_thresholds_per_person_and_the_picture(folder):
    scene = load_level("room.wkt").add_sounds([[-1, 5]])
    walk = crowd.read_trajectories("walk.csv", unit="m", frame_rate=20)
    exposure = crowd.who_hears(vx.Sounds(threshold=[0.1, 1, 0.01]), walk, scene)
    np.testing.assert_array_equal(exposure.first_heard, [1.5, np.nan, 0.5])
    dots, crosses, _ = vx.plot.first_heard(exposure, walk, scene, ax=Figure().subplots()).collections[-3:]
    assert (dots.get_offsets().tolist(), crosses.get_offsets().tolist()) == ([[-9, 5], [-29, 5]], [[7, 5]])
    with pytest.raises(ValueError, match="each of 3 ids"):
        crowd.who_hears(vx.Sounds(threshold=[0.1, 1]), walk, scene)


def wanderers(frames):
    rng = np.random.default_rng(0)
    frame, id = np.indices((frames, 40)).reshape(2, -1)
    present = rng.random(len(id)) < 0.9
    position = rng.uniform([[-30, 0]], [[10, 10]], (len(id), 2))
    return crowd.Trajectories.create(7 * id[present], frame[present], position[present], 25)


def test_blocks_agree_with_the_reference(folder, monkeypatch):
    monkeypatch.setattr(crowd, "BLOCK_ROWS", 64)
    scene, walk, alarm = load_level("room.wkt").add_sounds([[8, 4]]), wanderers(12), (8.0, 0.0, 4.0)
    edges = [reference.Edge(*map(tuple, edge)) for edge in scene.plan.edges.tolist()]
    first, frames = np.full(40, np.nan), np.zeros(40)
    for person, frame, (x, y) in zip(walk.person, walk.frame, walk.position, strict=True):
        muffled = 0.5 ** reference.count_walls((x, 0.0, y), alarm, edges)
        if muffled / math.dist((x, 0, y), alarm) >= 0.05:
            first[person] = np.fmin(first[person], frame / 25)
            frames[person] += 1
    exposure = crowd.who_hears(vx.Sounds(occlusion=0.5), walk, scene)
    assert len(set(first)) > 5
    np.testing.assert_array_equal(exposure.first_heard, first)
    np.testing.assert_array_equal(exposure.time_hearing, frames / 25)


def test_more_frames_need_no_more_working_memory(folder):
    scene = load_level("room.wkt").add_sounds([[8, 4]])

    def peak(walk):
        tracemalloc.start()
        try:
            crowd.who_hears(vx.Sounds(occlusion=0.5), walk, scene)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    crowd.who_hears(vx.Sounds(occlusion=0.5), wanderers(1), scene)
    # JAX's thread may still hold one block when the next is made. That adds to some runs, and growth adds to all.
    long, short = (min(map(peak, [wanderers(frames)] * 7)) for frames in (15_000, 1_500))
    assert long < 1.2 * short


@pytest.mark.skipif(not PLANS.is_dir(), reason="../shared/plans is absent")
@pytest.mark.parametrize(
    ("plan", "walk", "flags", "people"),
    [
        ("bottleneck_040_c_56.wkt", "bottleneck_040_c_56.txt", "", 75),
        ("corner.wkt", "corner_traj.txt", "--unit m", 137),
        ("jupedsim_sim.sqlite", "jupedsim_sim.sqlite", "", 30),
        ("corner.wkt", "uo-050-180-180.txt", "--unit cm --frame-rate 16 --open-boundary", 61),
        ("corner.wkt", "uni_corr_500_01.txt", "--unit m --open-boundary", 148),
        ("corner.wkt", "single_file_n34.csv", "--unit m --frame-rate 25 --open-boundary", 71),
    ],
)
def test_every_real_file_runs(folder, plan, walk, flags, people):
    rows = run("--sound", "-1,2", "--occlusion", "0.5", *flags.split(), plan=PLANS / plan, walk=PLANS / walk)
    assert len(rows) == people
    assert all(0 < float(row["time_hearing"]) <= float(row["time_present"]) for row in rows.values())
