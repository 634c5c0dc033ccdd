"""Saving and restoring a World."""

import json
import math
import re
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.folders import TESTS
from tests.support.json_places import places
from vluxy_jax.io import FileError

VERSION_1 = TESTS / "worlds" / "version-1.json"
VERSION_2 = TESTS / "worlds" / "version-2.json"
START = 1_800_000_000.25
SQUAD = ("squad", 1)
VALUES = [1, 2.5, -math.inf, "é\udc80", None, (1, [2]), {3: {"tuple": 4}}, {5}, frozenset([6]), b"\xff", 10**30]


def in_mid_run():
    """The world that worlds/version-1.json was saved from."""
    world, signal = vx.World(), vx.Signal()
    world.agents.add_many(["guard", "gone", SQUAD], [(0, 0, 0), (0, 0, 0), (1, 0, 0)], channels=3)
    world.sounds.add("radio", (20, 0, 0), volume=2, attributes={"VLUXYAI_SOUND/Multiplier": 0.5}, part="shelf")
    world.sounds.add("music", None, tags=["b", "a"], mode="Linear", owner=SQUAD)
    world.walls.add_many(["door", "shelf"], [(10, 0, 0), (20, 0, 0)], size=(4, 9, 9), weight=[2, 1])
    world.safe_areas.add("den", (0, 0, 9), size=(2, 2, 2))
    world.add_sense(vx.Sounds(occlusion=0.5), memory=1 / 3).configure_agents([SQUAD], threshold=0.9)
    world.add_sense(vx.Hearing(), signal=signal, noise_buffer=2, accept=lambda source, _: source != "friend")
    world.add_sense(vx.Hearing(range=math.inf), signal=signal, prefix="Far")
    world.add_sense(vx.Hearing(), prefix="Dead").destroy()
    world.tick(START)
    for loudness in (8, 2, 1):
        signal.fire((0, 0, 3), loudness, "Step", "player")
    world.tick(START + 0.125, ["guard"])
    signal.fire((0, 0, 9), 4, "Safe")
    world.agents.remove("gone")
    world.agents.add(7, (0, 0, 1), focus="player")
    world.blackboards["guard"]["Notes"] = VALUES
    return world


def carry_on(world):
    world.senses[1].configure(accept=lambda source, _: source != "friend")
    history = [{id: dict(board) for id, board in world.blackboards.items()}]
    for step in range(1, 4):
        world.tick(world.time + 0.25)
        history.append(({id: dict(board) for id, board in world.blackboards.items()}, world.senses[1].lost))
        world.sounds.update("radio", playing=False)
        world.senses[1].signal.fire((step, 0, 0), 0.5, source="friend" if step == 1 else "player")
        world.senses[3].signal.fire((0, 0, 0))
    return history


def test_a_resumed_run_equals_one_that_never_stopped(tmp_path):
    in_mid_run().save(tmp_path / "world.json")
    assert carry_on(vx.World.restore(tmp_path / "world.json")) == carry_on(in_mid_run())
    vx.World.restore(tmp_path / "world.json").save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "world.json").read_text()


def test_a_version_1_file_still_loads():
    world = vx.World.restore(VERSION_1)
    assert list(world.agents) == ["guard", SQUAD, 7]
    assert (world.blackboards["guard"]["HeardSoundAt"], world.senses[1].lost) == (START + 0.125, {"guard": 1, SQUAD: 2})
    history = carry_on(world)
    boards, _ = history[1]
    assert (boards["guard"]["HeardSoundLoudness"], boards["guard"]["Notes"]) == (0.125, VALUES)
    assert (boards[SQUAD]["HeardLoudness"], boards[SQUAD]["FarHeardLoudness"]) == (1, 8)
    assert history == carry_on(in_mid_run())


def with_corners():
    """The world that worlds/version-2.json was saved from."""
    world = in_mid_run()
    world.outline = vx.Outline.create([(5, 5), (5, 7)], [(5, 7), (5, 5)])
    world.corner_height, world.storey, world.outline_doors = 1.5, (2, math.inf), [1]
    world.walls.update("door", door=True)
    world.senses[0].configure(wavelength=2.4, damping=0.9)
    world.senses[1].configure_agents([7], wavelength=0.5)
    world.blackboards["guard"]["HeardSoundApparent"] = (8, 0, 4.5)
    return world


def test_a_version_1_file_has_no_corners():
    world = vx.World.restore(VERSION_1)
    assert (world.corner_height, world.storey, world.walls["door"].door) == (None, (6, 10), False)
    assert {(sense.options["wavelength"], sense.options["damping"]) for sense in world.senses} == {(0, 1)}


def as_version_3(path):
    saved = json.loads(path.read_text())
    return saved | {"version": 3, "walls": saved["walls"] | {"shape": ["box"] * 2}, "hulls": [], "terrain": None}


def test_a_version_2_file_opens_whole(tmp_path):
    vx.World.restore(VERSION_2).save(tmp_path / "world.json")
    assert json.loads((tmp_path / "world.json").read_text()) == as_version_3(VERSION_2)


def test_the_file_is_strict_json_and_keeps_all_that_version_2_had(tmp_path):
    with_corners().save(tmp_path / "world.json")
    written = json.loads((tmp_path / "world.json").read_text(), parse_constant=pytest.fail)
    kept = as_version_3(VERSION_2)
    # The last bit of a strength may differ between back ends.
    assert written | {"blackboards": None} == kept | {"blackboards": None}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_opens_whole_in_other_encodings_and_with_what_strict_json_lacks(tmp_path, encoding):
    text = VERSION_1.read_text().replace('{"float":"-inf"}', "-Infinity").replace('"signal"', '"\\udc80":NaN,"signal"')
    (tmp_path / "world.json").write_text(text, encoding)
    assert vx.World.restore(tmp_path / "world.json").blackboards["guard"]["Notes"] == VALUES


def test_a_callback_must_be_given_again():
    world = vx.World.restore(VERSION_1)
    with pytest.raises(RuntimeError, match=r"configure\(accept=\.\.\.\)"):
        world.tick(START + 1)
    assert world.blackboards["guard"]["HeardSoundAt"] == world.time == START + 0.125


def test_an_empty_world_and_a_plan(tmp_path):
    world = vx.World(dimensions=2)
    world.outline = vx.Outline.create([(0.1, 0)], [(0, 1)], weight=2)
    world.add_sense(vx.Hearing(margin=0.5))
    world.save(tmp_path / "plan.json")
    again = vx.World.restore(tmp_path / "plan.json", backend="xla")
    assert (again.dimensions, again.time, again.outline.weight.tolist()) == (2, None, [2])
    assert again.outline.start.tolist() == world.outline.start.tolist()
    assert again.senses[0].options == world.senses[0].options | {"backend": "xla"}
    world.outline = vx.Outline.create(np.zeros((0, 2)), np.zeros((0, 2)))
    world.save(tmp_path / "plan.json")
    assert vx.World.restore(tmp_path / "plan.json").outline.count == 0


def test_users_objects_go_through_encode_and_decode(tmp_path):
    @dataclass(frozen=True)
    class Guard:
        name: str

    world, path = vx.World(), tmp_path / "world.json"
    world.agents.add(Guard("Ann"), (0, 0, 0))
    world.blackboards[Guard("Ann")]["Route"] = np.float32([[1, math.inf]])
    path.write_text("the last save")
    with pytest.raises(TypeError, match="a Guard; pass encode="):
        world.save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("world.json", "the last save")]
    world.save(path, encode=lambda guard: guard.name)
    with pytest.raises(FileError, match="restore it with decode="):
        vx.World.restore(path)
    route = vx.World.restore(path, decode=Guard).blackboards[Guard("Ann")]["Route"]
    assert (route.dtype, route.tolist()) == (np.float32, [[1, math.inf]])
    with pytest.raises(FileError, match=r"decode\('Ann'\) raised KeyError"):
        vx.World.restore(path, decode={}.__getitem__)
    with pytest.raises(TypeError, match="encode must return plain data"):
        world.save(path, encode=lambda guard: guard)


def test_an_object_that_was_in_many_places_comes_back_as_one(tmp_path):
    world, guard, twin = vx.World(), object(), object()
    world.agents.add_many([guard, twin], (0, 0, 0))
    world.sounds.add("radio", (0, 0, 0), owner=guard)
    world.blackboards[twin].update(Friend=guard, Key=jax.random.key(0))
    world.save(tmp_path / "world.json", encode=lambda _: "alike")
    again = vx.World.restore(tmp_path / "world.json", decode=lambda _: object())
    guard, twin = again.agents
    assert again.sounds["radio"].owner is again.blackboards[twin]["Friend"] is guard is not twin


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "the file is empty"),
        (lambda text: text[:500], "cut short"),
        (lambda text: "[" * 100_000, "not a saved world"),
        (lambda text: "{}", "not a saved world"),
        (lambda text: "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda text: text.replace('"version":1', '"version":4'), "version 4.*upgrade"),
        (lambda text: text.replace('"version":1', '"version":"1"'), "damaged: version must be the number 3"),
        (lambda text: text.replace('"volume":[2.0,0.5],', ""), "sounds: Object missing required field `volume`"),
        (lambda text: text.replace('"volume":[2.0,0.5]', '"volume":2'), "sounds: .*`array`, got `int` - at `volume`"),
        (lambda text: text.replace('"volume":[2.0,0.5]', '"volume":[2]'), "volume must be a list of 2"),
        (lambda text: text.replace('"occlusion":0.5,', ""), "'occlusion' is missing"),
        (lambda text: text.replace('"destroyed":false', '"destroyed":"no"'), "`bool`, got `str` - at `destroyed`"),
        (lambda text: text.replace('4.0,"Safe"', '-4.0,"Safe"'), "loudness must be zero or more"),
        (lambda text: text.replace('"walls":', '"wall":'), "missing required field `walls`"),
        (lambda text: text.replace('"waiting":[', '"waiting":[9,'), "waiting must"),
        (lambda text: text.replace('"noise_buffer":2', '"noise_buffer":1'), "do not add up"),
        (lambda text: text.replace('{"bytes":"ff"}', '{"array":["O",[1],[1]]}'), "unknown type"),
        (lambda text: text.replace('{"bytes":"ff"}', '{"array":["01f8",[1],[1]]}'), "unknown type"),
        (lambda text: text.replace('{"bytes":"ff"}', '{"array":["int8",[1],[null]]}'), "not an array of int8"),
        (lambda text: text.replace('"time":1800000000.375', '"time":NaN'), "time must be a finite number"),
        (lambda text: text.replace('"type":"Sounds"', '"type":"Sight"'), r"senses\[0\]: type must be Sounds or"),
        (lambda text: text.replace('"threshold":[', '"Threshold":['), "'Threshold' is not a numeric option"),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, damage, cause):
    (tmp_path / "broken.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(FileError, match=f"broken.json: .*{cause}"):
        vx.World.restore(tmp_path / "broken.json")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"corner_height":1.5', '"corner_height":"low"', "corner_height must be one finite number"),
        ('"storey":[2.0,', '"storey":[', "storey must be"),
        ('"door":[false,true]', '"door":[true]', "outline: door must be a list of 2"),
        ('"owner":[null,null]', '"owner":[7,null]', "walls: .*cannot be a door"),
        ('"wavelength":2.4,', "", "'wavelength' is missing"),
    ],
)
def test_damaged_corners_are_named_with_the_cause(tmp_path, old, new, cause):
    (tmp_path / "broken.json").write_text(VERSION_2.read_text().replace(old, new))
    with pytest.raises(FileError, match=f"broken.json: .*{cause}"):
        vx.World.restore(tmp_path / "broken.json")


def test_any_value_in_any_place_gives_a_world_or_names_the_cause(tmp_path):
    data, rng, refused = json.loads(VERSION_1.read_text()), np.random.default_rng(0), 0

    for node, key in list(places(data)):
        kept, node[key] = node[key], [None, "x", -1, 10**400, math.nan, [], {}, [[1]], True][rng.integers(9)]
        (tmp_path / "world.json").write_text(json.dumps(data))
        node[key] = kept
        try:
            vx.World.restore(tmp_path / "world.json")
        except FileError as error:
            assert not re.search("object is|object has|object of|indices|unpack|argument|update sequence", error.cause)
            refused += 1
    assert refused > 100


def test_every_kind_of_array_on_a_blackboard_comes_back(tmp_path):
    world = vx.World()
    world.agents.add_many(["a", "b"], np.zeros((2, 3)))
    world.blackboards["a"].update({"Goal": (1.5, 2), "Mood": "calm"})
    arrays = {
        "text": np.array([["é", "=1"], ["", "long"]]),
        "bytes": np.array([b"a", b"\xff\x01"]),
        "bfloat16": jnp.array([1.5, -np.inf], jnp.bfloat16),
        "complex": np.array([1 + 2j], np.complex64),
        "dates": np.array(["2024-02-29", "NaT"], "datetime64[D]"),
        "objects": np.array([None, (1, "a"), 2], object),
        "masked numbers": world.blackboards.column("Goal"),
        "masked objects": world.blackboards.column("Mood"),
    }
    world.blackboards["b"].update(arrays)
    world.save(tmp_path / "a.json")
    board = vx.World.restore(tmp_path / "a.json").blackboards["b"]
    for name, array in arrays.items():
        again = board[name]
        assert (again.dtype, again.tolist(), np.ma.isMA(again)) == (array.dtype, array.tolist(), np.ma.isMA(array))


def test_a_saved_noise_that_is_nowhere_still_opens_and_is_not_heard(tmp_path):
    world, path = vx.World(), tmp_path / "a.json"
    ears = world.add_sense(vx.Hearing())
    world.agents.add("guard", (0, 0, 0))
    world.tick(0)
    ears.signal.fire((0, 0, 1), 1, "Real"), ears.signal.fire((0.125, 0, 0), 5, "Nowhere")
    world.save(path)
    path.write_text(path.read_text().replace("0.125", '{"float":"nan"}'))
    again = vx.World.restore(path)
    again.tick(1)
    assert again.blackboards["guard"]["HeardKind"] == "Real"
