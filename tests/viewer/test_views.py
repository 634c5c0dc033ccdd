"""The viewer's state and all that is computed from it, with no page."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.roblox_writer import binary, cframe, item, vector
from tests.support.small_levels import FLOOR, part
from tests.viewer.levels import MARKUP, opened, write_flat, write_house
from vluxy_jax import cli
from vluxy_jax.cli import main
from vluxy_jax.cli.shared.levels import scene_from
from vluxy_jax.viewer import command, edits, marks, sources
from vluxy_jax.viewer.floor import Floor
from vluxy_jax.viewer.meshes import CUT_HEIGHT, LevelMeshes, Look, primitive
from vluxy_jax.viewer.painting import advice, paint
from vluxy_jax.viewer.shown import Shown, warm_up
from vluxy_jax.viewer.walls import Opened

EARS = FLOOR + 4.5


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return opened(write_house(tmp_path_factory.mktemp("it's a") / "house.rbxl"), "--occlusion", 0.5, "--resolution", 40)


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    path = write_flat(tmp_path_factory.mktemp("flat") / "flat.geojson")
    return opened(path, "--plan-unit", "m", "--wall-loss-db", 10, "--source-db", 80, "--resolution", 40)


def edited_house(view):
    view = edits.with_source_at(edits.with_options(view, threshold=0.031), (45, EARS, -3.25))
    view = edits.with_changed(edits.with_changed(view, 0, position=(5, EARS, 1)), 2, mode=1, max_distance=40)
    view = edits.letting_through(edits.with_muted(view, 1, True), view.walls.opened.part_paths[5])
    view = edits.with_mark(edits.listening_at(view, (35, EARS, -1)), (-5, EARS, 2), False)
    return replace(edits.with_door(view, view.walls.doors[0], True), by_winner=True, shows_all=True)


def edited_flat(view):
    view = edits.with_door(edits.with_options(view, threshold_db=60), view.walls.doors[0], True)
    return edits.with_source_at(edits.without_source(edits.listening_at(view, (1018, 2005)), 0), (1012.3, 2001.1))


@pytest.mark.parametrize(
    ("level", "edit"),
    [
        ("house", lambda view: view),
        ("house", edited_house),
        ("house", lambda view: edits.with_source_at(edits.on_storey(view, 2), (-1.5, EARS + 12, 0))),
        ("flat", edited_flat),
        ("flat", lambda view: edits.with_source_at(view, (1012.3, 2001.1))),
        ("flat", lambda view: edits.with_changed(view, 1, position=(1019, 2001))),
        pytest.param("house", lambda view: edits.with_sense(edits.at_height(view, 503), True), marks=pytest.mark.slow),
        pytest.param(
            "flat",
            lambda view: edits.with_corners(edits.with_furniture(edited_flat(view), (1014, 2004, 1016, 2006)), True),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_the_command_opens_the_same_view(level, edit, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    view = edit(request.getfixturevalue(level))
    given = command.to_view(view)
    for name in given.needs:
        Path(name).write_bytes(command.sounds_file(view) if "sounds" in name else marks.labels_file(view))
    again = opened(*given.words[2:])
    before, after = paint(view), paint(again)
    assert (before.winner >= 0).any()
    np.testing.assert_array_equal(before.winner, after.winner)
    np.testing.assert_array_equal(before.level, after.level)
    assert [each.name for each in again.playing] == [each.name for each in view.playing]
    for name in ("spots", "marks", "by_winner", "shows_all"):
        assert getattr(again, name) == getattr(view, name)
    assert (again.floor.extent, again.floor.storey) == (view.floor.extent, view.floor.storey)


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
def test_a_shell_splits_the_command_into_its_words(house):
    given = command.to_view(edited_house(house))
    assert any(MARKUP in word for word in given.words)
    assert str(given).isprintable()
    printed = subprocess.run(["bash", "-c", rf"printf '%s\0' {given}"], capture_output=True, check=True).stdout
    assert printed.decode().split("\0")[:-1] == given.words


def test_a_spot_names_its_blockers_and_one_can_be_let_through(house):
    shown = Shown.of(edits.with_muted(edits.listening_at(house, (45, EARS, 0)), 1, True))
    assert [each.name for each in shown.blockers] == [
        f"Workspace.House.{end}" for end in (f"{MARKUP}#2", MARKUP, "Door")
    ]
    assert shown.spots[0].heard is None
    np.testing.assert_allclose(shown.spots[0].line, [[45, EARS, 0], [0, FLOOR + 4, 0]])
    after = Shown.of(
        edits.letting_through(edits.with_door(shown.view, house.walls.doors[0], True), shown.blockers[1].path)
    )
    assert [each.name for each in after.blockers] == [f"Workspace.House.{MARKUP}#2"]
    assert after.spots[0].heard.loudness == pytest.approx(1.3 * 0.7 * 8 / np.hypot(45, 0.5) / 2)


def test_each_door_opens_alone(tmp_path):
    def model(name, *children):
        return item(
            "Model", name, *(part(each, 0, 0, 0, (1, 1, 1)) if isinstance(each, str) else each for each in children)
        )

    things = [
        *(model("Door", "Leaf", "DoorHandle") for _ in range(2)),
        model("Doors", "Left", model("Trapdoor", "Leaf"), "Gate", "Gate"),
        model("Outdoor", "Hatchet", "Doormat", "Door Frame", "Gateway"),
    ]
    (path := tmp_path / "doors.rbxl").write_bytes(binary(item("Workspace", "Workspace", *things)))
    level = Opened(vx.io.load_level(path), None)
    assert {door.removeprefix("Workspace."): level.parts_at(door) for door in level.doors} == {
        "Door#1": [0, 1],
        "Door#2": [2, 3],
        "Doors.Left": [4],
        "Doors.Trapdoor": [5],
        "Doors.Gate#1": [6],
        "Doors.Gate#2": [7],
    }


def test_a_spot_explains_the_winner_among_many_that_would_be_louder_with_no_walls(house):
    view = edits.with_options(edits.with_source_at(house, (59, EARS, 19)), occlusion=0, threshold=0.01)
    for z in range(-7, 8):
        view = edits.with_source_at(view, (35, EARS, z))
    spot = Shown.of(edits.listening_at(view, (42, EARS, 0))).spots[0]
    assert view.playing[spot.heard.index].name == "Added sound 1"
    assert len(spot.verdicts) == 16 < len(view.playing)


@pytest.mark.slow
def test_on_a_plan_a_door_opens_and_a_pillar_becomes_furniture(flat):
    shown = Shown.of(edits.listening_at(flat, (1018, 2005)))
    pillar, door = shown.blockers
    assert (pillar.door, door.box) == (None, None)
    after = Shown.of(edits.with_door(edits.with_furniture(shown.view, pillar.box), door.door, True))
    assert after.blockers == []
    assert vx.metres.to_db(after.spots[0].heard.loudness) == pytest.approx(100 - 20 * np.log10(15), abs=1e-3)


@pytest.mark.parametrize(
    ("level", "edit"), [("house", edited_house), pytest.param("flat", edited_flat, marks=pytest.mark.slow)]
)
def test_edits_compile_nothing(level, edit, request, caplog):
    view = warm_up(request.getfixturevalue(level))
    assert Shown.of(edits.listening_at(view, view.floor.middle)).spots
    with jax.log_compiles():
        shown = Shown.of(edit(view))
        assert shown.spots[0].verdicts
        assert len(shown.are_met) == len(shown.view.marks)
        assert [record.getMessage() for record in caplog.records] == []
        jax.jit(lambda: 1)()
        assert caplog.records, "a compilation would not have been seen"


def test_flags_shape_the_sounds_that_are_yet_to_be_added(house):
    view = opened(house.start.path, "--volume", 3, "--extent", "0,1,0,1", "--resolution", 40)
    assert [each.volume for each in edits.with_source_at(view, (0.5, EARS, 0.5)).sounds] == [1.3, 0.2, 3]


def test_rows_grow_only_when_the_spare_ones_are_used():
    assert [sources.rows_for(count, 3) for count in (0, 3, 19, 20, 35, 36)] == [19, 19, 19, 35, 35, 51]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda view: edits.without_source(edits.without_source(view, 0), 0), "There is no sound to hear. Click"),
        (lambda view: edits.with_muted(edits.with_muted(view, 0, True), 1, True), "Every sound is muted"),
        (lambda view: edits.with_options(view, threshold=5), "Lower the threshold"),
        (lambda view: edits.over(view, (500, 600, 0, 100)), "no floor to stand on"),
        (lambda view: edits.with_options(view, occlusion=1), "Walls are ignored"),
        (lambda view: opened(view.start.path, "--tag", "OTHER", "--extent", "0,1,0,1"), "pass --all-sounds"),
    ],
)
def test_an_empty_map_says_why(house, edit, words):
    assert advice(house, paint(house)) == []
    [line] = advice(view := edit(house), paint(view))
    assert words in line


def test_a_click_finds_the_ears_above_the_storey_that_is_shown(house):
    ray = np.array([10, FLOOR + 112.25, 100.0]), np.array([0, -1, -1.0])
    assert edits.on_storey(house, 2).floor.spot_seen(*ray) == (10, EARS + 12, 0)
    assert house.floor.spot_seen(*ray) == (10, EARS, -12)
    with pytest.raises(ValueError, match="above the horizon"):
        house.floor.spot_seen(ray[0], -ray[1])


def test_a_storey_shown_alone_has_no_roof(house):
    level, none = LevelMeshes(house.floor.scene), house.walls.is_let_through
    whole, alone = (level.drawn(none, house.floor, is_cut_open)[1] for is_cut_open in (False, True))
    assert whole[Look.WALL].vertices[:, 1].max() == FLOOR + 16
    assert alone[Look.WALL].vertices[:, 1].max() == FLOOR + CUT_HEIGHT
    assert area_from_above(alone[Look.CUT]) == pytest.approx(6 * 6 + 3 * 40)


def test_a_sloping_part_is_cut_to_its_true_section(tmp_path):
    """The wedge rises from nothing at z = -10 to 11 studs at z = 10, so half of it reaches the cut."""
    wedge = item("WedgePart", "Ramp", CFrame=cframe(0, 5.5, 0), size=vector(6, 11, 20))
    (path := tmp_path / "ramp.rbxl").write_bytes(binary(item("Workspace", "Workspace", wedge)))
    scene = vx.io.load_level(path)
    meshes = LevelMeshes(scene).drawn(np.zeros(1, bool), Floor(scene, None, 4.5, (-9, 9, -9, 9), 4), True)[1]
    assert area_from_above(meshes[Look.CUT]) == pytest.approx(6 * 10)
    assert meshes[Look.CUT].vertices[:, 2].min() == pytest.approx(0)
    volumes = (np.linalg.det(np.take(*mesh, axis=0)).sum() / 6 for mesh in meshes.values())
    assert sum(volumes) == pytest.approx(6 * 11 * 20 / 2 * 3 / 4)


def area_from_above(mesh):
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    return np.cross(b - a, c - a)[:, 1].sum() / 2


@pytest.mark.parametrize(
    ("solid", "volume", "middle"),
    [
        ("box", 8, [0, 0, 0]),
        ("wedge", 4, [0, -1 / 3, 1 / 3]),
        ("corner_wedge", 8 / 3, [1 / 4, -1 / 2, -1 / 4]),
        ("cylinder", 2 * np.pi, [0, 0, 0]),
        ("ball", 4 / 3 * np.pi, [0, 0, 0]),
    ],
)
def test_a_shape_is_drawn_as_it_blocks(solid, volume, middle):
    corners = np.take(*primitive(solid), axis=0)
    volumes = np.linalg.det(corners) / 6
    assert volumes.sum() == pytest.approx(volume, rel=0.07)
    np.testing.assert_allclose(volumes @ corners.sum(1) / 4 / volumes.sum(), middle, atol=1e-6)


@pytest.mark.slow
@pytest.mark.usefixtures("quick_descents")
def test_a_fit_meets_the_marks_and_tune_reads_them(house, tmp_path, capsys):
    view = edits.with_mark(edits.with_mark(house, (35, EARS, 0), True), (55, EARS, 0), False)
    view = edits.with_options(view, threshold=0.2)
    assert marks.are_met(view).tolist() == [False, True]
    fitted = marks.fitted(view)
    assert marks.are_met(fitted).all()
    assert "1 of 2 marks" in fitted.fit_report[0]
    assert f"Threshold = {fitted.options['threshold']}," in marks.luau_module(fitted)
    (labels := tmp_path / "labels.csv").write_bytes(marks.labels_file(view))
    for each, status in ((view, 1), (fitted, 0)):
        options = [word for pair in each.options.items() for word in command.flag(*pair)]
        assert main(["tune", house.start.path, "--labels", str(labels), "--check", *options]) == status
    assert "Met 2 of 2 labels" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--storey 9", "there is no storey 9"),
        ("--storey 1 --height 3", "pass one"),
        ("--sweep range=1,2", "unknown option 'range'"),
        ("--extent 1,0,0,1", "extent must be"),
        ("--mute-sound Gong", "no sound matches 'Gong'"),
    ],
)
def test_bad_flags_are_refused(house, words, message):
    with pytest.raises(ValueError, match=message):
        opened(house.start.path, *words.split())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("x,y,mode\n1001,2001,Cubic", "line 2: mode must be one of Inverse"),
        ("x,y,max_distance\n1001,2001,-1", "line 2: max_distance must be zero or more"),
        ("x,y,db,min_distance\n1001,2001,90,2", "takes a volume"),
    ],
)
def test_a_bad_roll_off_in_a_table_is_refused(flat, tmp_path, table, message):
    (path := tmp_path / "sounds.csv").write_text(table)
    with pytest.raises(ValueError, match=message):
        opened(flat.start.path, "--plan-unit", "m", "--sounds", path)


@pytest.mark.parametrize(("level", "edit"), [("house", edited_house), ("flat", edited_flat)])
def test_the_other_commands_get_the_same_sounds(level, edit, request, tmp_path, monkeypatch):
    """The viewer keeps a muted sound to let it play again, and they leave it out."""
    monkeypatch.chdir(tmp_path)
    view = edit(request.getfixturevalue(level))
    Path(command.file_name(view, "sounds.csv")).write_bytes(command.sounds_file(view))
    scene = scene_from(cli._parser("hear").parse_args(command.to_hear(view).words[1:]))
    assert scene.sound_names == tuple(each.name for each in view.playing)
    for name in ("position", "volume", "min_distance", "max_distance", "mode", "multiplier"):
        ours = np.asarray(getattr(view.listening.sources, name))[: len(view.playing)]
        np.testing.assert_array_equal(getattr(scene.emitters, name), ours)


def test_a_missing_viser_is_named(house, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "viser", None)
    assert main(["view", house.start.path]) == 1
    assert 'pip install ".[viewer]"' in capsys.readouterr().err
