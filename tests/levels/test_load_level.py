import json
import os
import pickle
import stat

import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.roblox_writer import binary, cframe, item, vector
from tests.support.small_levels import FLOOR, double, part, sound, text, write_house
from vluxy_jax.io.output import atomic_write


def test_only_blocking_parts_become_walls_and_a_sound_keeps_its_parent(tmp_path):
    scene = vx.io.load_level(write_house(tmp_path / "a.rbxl", sound("Radio")))
    assert [name.rpartition(".")[2] for name in scene.wall_names] == ["Baseplate", "Cabinet", "Door", "Wall"]
    assert scene.wall_names[int(scene.emitters.part[0])] == "Workspace.House.Cabinet"
    heard = vx.Sounds(occlusion=0.5).perceive(scene.agents([[25, FLOOR + 4, 0]]), scene.emitters, scene.walls)
    assert (heard.walls[0], heard.loudness[0]) == (1, pytest.approx(0.1))


def test_a_multiplier_of_any_type(tmp_path):
    values = [double(3), text("3"), (3, b"\0"), double(-2), double(np.nan), (17, bytes(12)), None]
    scene = vx.io.load_level(write_house(tmp_path / "a.rbxl", *(sound("S", value) for value in values)))
    assert scene.emitters.multiplier.tolist() == [3, 1, 1, 1, 1, 1, 1]


def test_reasons_are_plain_strings_to_a_user(tmp_path):
    path = write_house(tmp_path / "a.rbxl", sound("A", Tags=b"", Playing=False), sound("B", Volume=0.0))
    plain = "not tagged VLUXYAI_SOUND and not playing", "its volume is 0"
    silenced = pickle.loads(pickle.dumps(vx.io.load_level(path).silenced))
    assert (silenced, repr(silenced), json.dumps(silenced)) == (plain, repr(plain), json.dumps(plain))


def test_why_sounds_are_left_out(tmp_path):
    sounds = sound("A", Tags=b""), sound("B", Playing=False), sound("C", Volume=0.0), sound("D", double(0)), sound("E")
    workspace = item("Workspace", "Workspace", part("P", 0, 0, 0, (1, 1, 1), *sounds), sound("Music"))
    path = tmp_path / "a.rbxl"
    path.write_bytes(binary(workspace, item("ReplicatedStorage", "Store", part("Q", 0, 0, 0, (1, 1, 1), sound("F")))))
    causes = ["not tagged", "not playing", "volume is 0", "multiplier is 0", "None", "2D", "not in Workspace"]
    for cause, reason in zip(causes, vx.io.load_level(path).silenced, strict=True):
        assert cause in str(reason)
    assert vx.io.load_level(path, all_sounds=True).sound_names == tuple(f"Workspace.P.{name}" for name in "ABE")
    assert vx.io.load_level(path, only_sounds="B").sound_names == ("Workspace.P.B",)
    assert vx.io.load_level(path, tag="other").sound_names == ()


@pytest.mark.parametrize(
    ("pattern", "left"),
    [("Door", 3), ("House", 1), ("Workspace.House.Door", 3), ("House.*a*", 2), (["Door", "Wall"], 2), ("*", 0)],
)
def test_parts_are_ignored_by_path(tmp_path, pattern, left):
    assert vx.io.load_level(write_house(tmp_path / "a.rbxl"), ignore_parts=pattern).walls.count == left


def test_a_path_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"no part matches 'Doo'; the closest: Workspace\.House\.Door"):
        vx.io.load_level(write_house(tmp_path / "a.rbxl"), ignore_parts="Doo")


def test_odd_parts_do_not_sink_a_level(tmp_path):
    turns = [(2, 0, 0, 0, 2, 0, 0, 0, 2), (np.nan,) * 9]
    parts = [item("Part", "P", CFrame=cframe(10, 0, 0, turn), size=vector(-1, 5, 5)) for turn in turns]
    (tmp_path / "a.rbxm").write_bytes(binary(*parts))
    assert vx.count_walls([0, 0, 0], [20, 0, 0], vx.io.load_level(tmp_path / "a.rbxm").walls) == 1


def test_a_plan_keeps_centimetres_and_has_sounds_in_metres(tmp_path):
    (tmp_path / "a.wkt").write_text("POLYGON ((5e6 6e6, 5000030 6e6, 5000030 6000010, 5e6 6000010, 5e6 6e6))")
    scene = vx.io.load_level(tmp_path / "a.wkt").add_sounds([[5000001.01, 6000005]]).add_sounds([[0, 0]])
    heard = vx.Sounds().perceive(scene.agents([[5000005.03, 6000005]]), scene.emitters, scene.walls)
    assert scene.sound_names == ("Added sound 1", "Added sound 2")
    assert (heard.distance[0], heard.loudness[0]) == pytest.approx((4.02, 1 / 4.02))


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out.txt"])


def test_a_write_keeps_a_link_and_a_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with atomic_write(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (True, "new", 0o600)
    with pytest.raises(vx.io.FileError, match="inside: cannot be written"), atomic_write(real / "inside"):
        pass


def test_things_outside_workspace_are_included_by_path_and_keep_their_ids(tmp_path):
    def door(x):
        return part("Door", x, 0, 0, (1, 9, 9), sound("Creak"))

    guard = item("Model", "Guard", item("Humanoid", None), part("Head", 9, 0, 0, (1, 1, 1)))
    store = item("ServerStorage", "Store", door(1), door(2), guard, sound("Music"))
    path = tmp_path / "a.rbxl"
    path.write_bytes(binary(store, item("Workspace", "Workspace", door(3), door(4))))
    plain, more = vx.io.load_level(path), vx.io.load_level(path, include=["Door#2", "Guard"])
    assert (plain.wall_ids, plain.part_rows) == (("Workspace.Door", "Workspace.Door#2"), (0, 1))
    assert more.wall_ids == ("Store.Door#2", "Store.Guard.Head", *plain.wall_ids)
    assert more.sound_ids == ("Store.Door.Creak#2", *plain.sound_ids)
    assert (more.walls.position[:, 0].tolist(), more.emitters.part.tolist()) == ([2, 9, 3, 4], [0, 2, 3])
    assert (more.level.carriers, [each.carrier for each in more.level.parts]) == (("Store.Guard",), [-1, 0, -1, -1])
    assert more.level.included == ("Store.Door#2", "Store.Guard.Head", "Store.Door.Creak#2")
    with pytest.raises(ValueError, match=r"no part or sound outside Workspace matches 'Workspace\.Door'"):
        vx.io.load_level(path, include="Workspace.Door")
