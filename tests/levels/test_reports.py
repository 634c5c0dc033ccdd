"""Small files, each made after a report of a fault in this tool or a like one, and the right answer for each."""

import json

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import vluxy_jax as vx
from tests.support.folders import TESTS
from vluxy_jax.cli import main
from vluxy_jax.plot.drawing import SILENCE, SOLID
from vluxy_jax.plot.panels import Panel

REPORTS = TESTS / "reports"


@pytest.fixture
def vluxy(capsys, monkeypatch):
    monkeypatch.chdir(REPORTS)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "seconds"),
    [
        ("frame_first.txt --unit m --fps 25 --columns frame,id,x,y", "4.80"),
        ("timed.csv", "2.00"),
        ("timed.csv --unit m --fps 8", "1.88"),
        ("walk.h5", "0.80"),
        ("walk.h5 --unit m", "0.80"),
    ],
)
def test_one_of_two_hears(vluxy, arguments, seconds):
    out = vluxy(f"crowd hall.wkt {arguments} --sound 2,5").out
    assert out.startswith(f"Heard: 1 of 2\nFirst heard: earliest {seconds} s") and out.endswith("Never heard: 2\n")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("crowd hall.wkt frame_first.txt --sound 2,5 --unit m --fps 25", 1, "--columns frame,id,x,y"),
        ("crowd hall.wkt frame_first.txt --sound 2,5 --columns frame,x,y", 2, "columns must name id"),
        ("crowd walk.h5 hall.wkt --sound 2,5", 2, "walk.h5 is an HDF5 file, not a floor plan"),
        (
            "inspect ../worlds/version-1.json",
            1,
            "this is a saved world, not a floor plan; open it with vx.World.restore",
        ),
    ],
)
def test_refusals(vluxy, line, status, message):
    assert message in vluxy(line, status).err


@pytest.mark.parametrize(
    ("arguments", "loudness"),
    [
        ("srid.wkt --sound 2,5 --at 6,5", 0.25),
        ("depot.map --sound 5.5,0.5 --occlusion 0.5 --at 1.5,0.5", 0.125),
        ("accented_names.rbxmx --all-sounds --occlusion 0.5 --at 0,0,0 --ignore-part Tür", 0.25),
        ("accented_names.rbxm --all-sounds --occlusion 0.5 --at 0,0,0 --ignore-part Tür", 0.25),
        ("attachment_in_folder.rbxmx --all-sounds --at 500,10,20", 0.25),
        ("viewport.rbxlx --all-sounds --occlusion 0.5 --at 0,0,0", 0.25),
        ("safe_room.rbxmx --noise 0,0,0 --at 15,0,0", 0),
        ("safe_room.rbxmx --noise 6,0,0 --at 15,0,0", 1),
    ],
)
def test_what_is_heard(vluxy, arguments, loudness):
    assert json.loads(vluxy(f"hear {arguments} --json").out)[0]["loudness"] == loudness


def test_old_terrain_is_said_to_be_left_out(vluxy):
    assert "Terrain left out" in vluxy("inspect old_terrain.rbxl").out


@pytest.mark.parametrize(
    ("arguments", "end"),
    [
        ("zero_min.rbxm --all-sounds", "min"),
        ("hall.wkt --sound 1,1 --min-distance 0 --mode InverseTapered", "min"),
        ("hall.wkt --sound 1,1 --min-distance 0 --max-distance 0 --mode Linear", "max"),
    ],
)
def test_a_sound_that_fades_at_once_is_not_audible(vluxy, arguments, end):
    (sound,) = json.loads(vluxy(f"inspect {arguments} --json").out)["sounds"]
    assert (sound["audible"], sound["reach"]) == (False, 0)
    assert f"its {end} distance is 0" in sound["status"]


def test_a_safe_area_mutes_a_noise_in_explanations_maps_and_fits(vluxy, monkeypatch, tmp_path):
    out, err = vluxy("hear safe_room.rbxmx --noise 0,0,0 --at 15,0,0 --explain --json")
    assert json.loads(out)[0]["explain"][0]["reason"] == "safe area"
    assert "the noise at 0,0,0 is inside a part tagged AI_SAFE" in err
    noises = vx.Noises.create([[0, 0, 0], [50, 0, 0]])
    grid = Panel(vx.Hearing(), vx.io.load_level("safe_room.rbxmx"), noises, 0).listen((-20, 60, -5, 5), 8)
    assert set(grid.winner.flat) == {-1, 1}

    def fit(start, agents, noises, walls, **_):
        raise ValueError(f"asked to fit to {noises.active.tolist()}")

    monkeypatch.setattr(vx.tuning, "fit", fit)
    (tmp_path / "a.csv").write_text("x,y,z,heard\n15,0,0,no\n")
    assert "[False, True]" in vluxy(f"tune safe_room.rbxmx --noise 0,0,0 50,0,0 --labels {tmp_path}/a.csv", 1).err


def test_outside_a_closed_plan_is_light_and_a_hole_is_dark(tmp_path):
    (tmp_path / "a.wkt").write_text("POLYGON ((0 0, 9 0, 9 3, 3 3, 3 9, 0 9, 0 0), (5 1, 7 1, 7 2, 5 2, 5 1))")
    canvas = FigureCanvasAgg(Figure())
    scene = vx.io.load_level(tmp_path / "a.wkt").add_sounds([[1, 1]])
    ax = vx.plot.loudness(vx.Sounds(), scene, ax=canvas.figure.subplots(), resolution=32)
    canvas.draw()
    pixels = canvas.buffer_rgba()
    places = ax.transData.transform([[7, 7], [6, 1.5]]).astype(int)
    colours = [to_hex([pixels[len(pixels) - y, x, channel] / 255 for channel in range(3)]) for x, y in places]
    assert colours == [SILENCE, SOLID]
