"""Corners as users meet them: in the commands, scenes, crowds and maps. Few shapes are used, as each one compiles."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import vluxy_jax as vx
from tests.support.small_levels import FLOOR, sound, write_house
from vluxy_jax.cli import main
from vluxy_jax.levels.corners import baked_height, corner_count, cut_at

# A wall that ends at y = 2000, far from the origin, with the sound and the listener 4 m to each side and 3 m back.
HALL = (
    "POLYGON ((990 1990, 999.9 1990, 999.9 2000, 1000.1 2000, 1000.1 1990, 1010 1990, 1010 2010, 990 2010, 990 1990))"
)
IN_HALL = "hall.wkt --sound 996,1997 --occlusion 0.01 --threshold 0.005"
BEHIND, IN_SIGHT, OUTSIDE = "1004,1997", "996,2003", "1100,1997"
Y = FLOOR + 4


@pytest.fixture
def vluxy(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hall.wkt").write_text(HALL)
    Path("square.wkt").write_text("POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))")
    Path("walk.csv").write_text(f"id,frame,x,y\n1,0,{BEHIND}\n2,0,{OUTSIDE}\n")
    Path("labels.csv").write_text(f"x,y,heard\n{BEHIND},yes\n{IN_SIGHT},yes\n1001,1991,no\n")
    write_house(tmp_path / "house.rbxl", sound("Radio"))

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def house(tmp_path):
    return vx.io.load_level(write_house(tmp_path / "house.rbxl", sound("Radio")))


def test_hear_gives_the_path_in_the_plans_coordinates(vluxy):
    line = f"hear {IN_HALL} --at {BEHIND} {IN_SIGHT} {OUTSIDE}"
    out, _ = vluxy(f"{line} --corners --json --explain")
    behind, in_sight, outside = json.loads(out)
    assert (behind["distance"], behind["loudness"]) == pytest.approx((10.0419, 0.00905), rel=1e-3)
    assert behind["apparent"] == pytest.approx([1000.1, 2000], abs=2e-3)
    np.testing.assert_allclose(behind["explain"][0]["corners"], [[1000.1, 2000], [999.9, 2000]], atol=2e-3)
    assert (in_sight["apparent"], outside["apparent"]) == ([996, 1997], None)
    damped = json.loads(vluxy(f"{line} --wavelength 0.68 --damping 0.9 --json").out)[0]
    assert damped["loudness"] == pytest.approx(0.0073, rel=1e-3)

    header, row, *_ = vluxy(f"{line} --corners").out.splitlines()
    assert header.endswith("seems to come from") and row.endswith(" 1000.1,2000")
    out, _ = vluxy(f"{line} --corners --explain")
    assert "hears Added sound 1, which seems to come from 1000.1,2000\n" in out
    assert "round 2 corners, from the listener on: 1000.1,2000 then 999.9,2000\n" in out
    assert "a detour of 2.042 m leaves 0.09087 of the loudness, a loss of 20.8 dB\n" in out


def test_a_level_is_cut_at_the_listeners_ears_and_500_hz_is_in_studs(vluxy):
    out, err = vluxy(f"hear house.rbxl --corners --occlusion 0 --threshold 0.001 --json --at 25,{Y},10 25,{Y + 40},0")
    assert "cut at height 504.5" in err and "1 listener (at 25,544,0) off the storey from y = 498.5 to 514.5" in err
    heard = json.loads(out)[0]
    assert heard["apparent"] == pytest.approx([20.55, Y, 20.05], abs=2e-3)
    detour = heard["distance"] - math.hypot(25, 10)
    assert heard["loudness"] == pytest.approx(5 / heard["distance"] / math.sqrt(1 + 40 * detour / 2.4), rel=1e-4)


def test_a_crowd_hears_round_corners(vluxy):
    assert "Never heard: 2\n" in vluxy(f"crowd {IN_HALL} walk.csv --unit m --fps 1 --corners -o heard.csv").out
    heard, deaf = csv.DictReader(Path("heard.csv").read_text().splitlines())
    assert [float(heard[name]) for name in ("distance", "apparent_x", "apparent_y")] == pytest.approx(
        [10.042, 1000.1, 2000], abs=2e-3
    )
    assert deaf["apparent_x"] == ""


def test_a_map_draws_the_path_and_says_that_it_has_corners(vluxy):
    scene = vx.io.load_level("hall.wkt").add_sounds([[996, 1997]]).with_corners()
    sense, ax = vx.Sounds(occlusion=0.01, threshold=0.005, wavelength=0.68), Figure().subplots()
    vx.plot.loudness(sense, scene, ax=ax, resolution=16, path_to=[(1004, 1997), (996, 2003), (1100, 1997)])
    assert [line.get_linestyle() for line in ax.lines] == ["-", "-", "--"]
    bent, straight, _ = (line.get_xydata() for line in ax.lines)
    np.testing.assert_allclose(bent, [[1004, 1997], [1000.1, 2000], [999.9, 2000], [996, 1997]], atol=2e-3)
    np.testing.assert_allclose(straight, [[996, 2003], [996, 1997]])
    assert "round corners: wavelength 0.68, damping 1" in ax.get_title() and ax.get_xlim()[1] > 1100

    points = f"{BEHIND} {IN_SIGHT} {OUTSIDE}"
    out, _ = vluxy(f"map {IN_HALL} --sweep wavelength=0.68 --path-to {points} --resolution 16 -o map.svg")
    assert "Path to 1004,1997 at wavelength 0.68: 10.04 m from Added sound 1, round 2 corners; heard" in out
    assert "wavelength = 0.68 (round corners)" in Path("map.svg").read_text()


def test_tune_frees_both_options_and_gives_them_beside_the_table(vluxy, monkeypatch):
    def fit(sense, agents, sources, walls, *, free, **_):
        """The descent has tests of its own, and compiles for long."""
        assert (free, float(sense.wavelength)) == (["wavelength", "damping"], pytest.approx(0.68))
        values, nobody = {"wavelength": 1.23456, "damping": 0.98765}, np.zeros(0, int)
        return vx.tuning.Fit(sense.configure(**values), sources, walls, values, 1, 1, nobody, None, nobody, ())

    monkeypatch.setattr(vx.tuning, "fit", fit)
    line = f"tune {IN_HALL} --labels labels.csv --free wavelength,damping"
    out, err = vluxy(line)
    assert "Round corners: --wavelength 1.23 --damping 0.988\n" in out and err.count("VluxyAI has no wavelength") == 1
    out, err = vluxy(f"{line} --json")
    assert json.loads(out).items() >= {"wavelength": 1.23, "damping": 0.988}.items() and "VluxyAI has no" in err


def test_the_demo_bakes_its_doors_for_both_senses(vluxy, monkeypatch):
    def visit(scene, sounds, hearing, *_):
        wavelengths = f"{sounds.wavelength:g} and {hearing.wavelength:g}"
        raise ValueError(f"{wavelengths}, {scene.walls.corners.is_door.sum()} doors")

    monkeypatch.setattr("vluxy_jax.demo.visit.visit", visit)
    assert "2.4 and 2.4, 2 doors" in vluxy("demo --corners", 1).err


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("inspect hall.wkt --corners", 0, "Sound can go round 2 corners."),
        ("inspect house.rbxl --corners", 0, "Sound can go round 12 corners at height 504.5."),
        ("inspect house.rbxl --corners", 0, "Occlusion is 1, so walls are ignored and no sound goes round corners"),
        ("inspect square.wkt --corners", 0, "there are no corners for sound to go round"),
        ("inspect house.rbxl --corners --height 600", 0, "no corners at height 600"),
        ("inspect house.rbxl --corners --sound 9,530,0", 0, "1 sound (Added sound 1) off the storey"),
        (f"inspect house.rbxl --corners --sound 20,{Y},0", 0, "(Added sound 1) inside a part at height 504.5"),
        ("inspect hall.wkt --corners --wavelength 1", 0, "only --wavelength counts"),
        ("inspect hall.wkt --wavelength 0 --damping 0.5", 0, "--damping changes nothing"),
        ("inspect house.rbxl --wavelength 0 --height 3", 0, "--height changes nothing"),
        ("inspect house.rbxl --corners --height nan", 1, "height must be finite"),
        ("inspect hall.wkt --wavelength -1", 2, "wavelength must be zero or more"),
        ("demo --damping 0.5", 2, "--damping is for sound round corners"),
        ("hear house.rbxl --at 0,0,0 --height 3", 2, "--height is where walls are cut"),
        ("hear hall.wkt --at 1,1 --corners --height 3", 2, "a floor plan has no heights"),
        (f"crowd {IN_HALL} walk.csv --unit m --fps 1 --corners --height 3", 2, "a floor plan has no heights"),
        ("map hall.wkt -o a.png --sweep damping=1,0.9", 2, "damping is for sound round corners"),
        ("map hall.wkt -o a.png --path-to 1,2,3", 2, "--path-to 1,2,3: a point on a floor plan is X,Y"),
        (f"tune {IN_HALL} --labels labels.csv --free damping", 2, "--free damping is for sound round corners"),
    ],
)
def test_no_flag_is_dropped_in_silence(vluxy, line, status, message):
    assert message in "".join(vluxy(line, status))


def test_a_scene_takes_doors_by_path_and_keeps_them_at_another_height(house):
    scene = house.with_corners("Door", storey=(1, 2))
    assert (baked_height(scene), corner_count(scene)) == (FLOOR + 4.5, 12)
    higher = cut_at(scene, FLOOR + 9)  # over the cabinet
    assert (corner_count(higher), higher.walls.corners.storey) == (8, (1, 2))
    assert np.compress(higher.walls.corners.is_door, house.wall_names).tolist() == ["Workspace.House.Door"]


def test_a_map_of_an_unbaked_scene_names_the_remedy(house):
    with pytest.raises(ValueError, match=r"pass scene\.with_corners\(\)"):
        vx.plot.loudness(vx.Sounds(wavelength=2.4), house, ax=Figure().subplots())
