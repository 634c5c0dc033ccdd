"""World: its objects, blackboards, senses and signals."""

import enum
import gc
import inspect
import math
import weakref

import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.roblox_writer import attributes, binary, cframe, item, vector
from vluxy_jax.world import packing

ORIGIN = (0, 0, 0)
GAIN = "VLUXYAI_SOUND/Multiplier"


@pytest.fixture
def world():
    world = vx.World()
    world.agents.add("guard", ORIGIN)
    return world


@pytest.fixture
def board(world):
    return world.blackboards["guard"]


def heard(world, key="HeardSound"):
    return [board.get(key) for board in world.blackboards.values()]


def test_a_record_shows_what_was_given_and_cannot_be_changed_in_place(world):
    tags, values = ["Alarm"], {"Room": 4}
    world.sounds.add("bell", (0.1, 2, 3), mode="Linear", tags=tags, attributes=values, owner=("a", 1))
    tags.clear(), values.clear()
    bell = world.sounds["bell"]
    assert (bell.id, bell.position, bell.volume, bell.mode, bell.owner) == ("bell", (0.1, 2, 3), 0.5, 1, ("a", 1))
    assert (bell.tags, bell.attributes) == ({"Alarm"}, {"Room": 4})
    with pytest.raises(AttributeError):
        bell.volume = 2
    with pytest.raises(TypeError):
        bell.attributes["Room"] = 5


def test_fields_keep_their_order_and_reach_the_arrays_with_the_scenes_defaults_and_types(world):
    world.sounds.add("bell", ORIGIN)
    for table in (world.walls, world.safe_areas):
        table.add("box", ORIGIN, size=(1, 2, 3))
    assert " ".join(world.sounds["bell"]._fields) == (
        "id position volume min_distance max_distance mode playing tags attributes owner part channels"
    )
    boxes = (kind.create([ORIGIN], (1, 2, 3)) for kind in (vx.Walls, vx.SafeAreas))
    created = vx.Agents.create([ORIGIN]), vx.Emitters.create([ORIGIN]), *boxes
    for packed, made in zip(world.arrays(), created, strict=True):
        for name in inspect.signature(made.create).parameters:
            if getattr(made, name) is None:
                assert getattr(packed, name) is None
            else:
                np.testing.assert_array_equal(getattr(packed, name)[:1], getattr(made, name), name, strict=True)


def test_bulk_fields_have_a_row_per_id_or_one_value_for_all(world):
    ids, modes = np.arange(2), np.array(["Linear", "InverseTapered"])
    world.sounds.add_many(ids, [ORIGIN, None], mode=modes, tags=["a", "b"], owner=("x", "y"), part=["u", None])
    world.sounds.update_many([1, 0], volume=jax.numpy.array([1, 2]), attributes=[{"n": 1}, {}])
    first, second = world.sounds.values()
    assert (type(first.id), first.tags, first.owner, first.part) == (int, {"a", "b"}, ("x", "y"), "u")
    assert (first.volume, second.volume, second.position, second.mode, second.attributes) == (2, 1, None, 3, {"n": 1})
    world.sounds.update_many(None, tags=[["a"], []])
    assert [sound.tags for sound in world.sounds.values()] == [{"a"}, set()]
    world.sounds.update_many(None, position=(None, ORIGIN), owner=range(2), part=iter("uv"), tags=(["c"], "d"))
    assert [(sound.position, sound.owner, sound.part, sound.tags) for sound in world.sounds.values()] == [
        (None, 0, "u", {"c"}),
        (ORIGIN, 1, "v", {"d"}),
    ]


def test_a_member_of_a_string_enum_is_its_value(world, board, tmp_path):
    alarm = enum.Enum("Tags", {"ALARM": "Alarm"}, type=str).ALARM
    world.add_sense(vx.Sounds(), tag=alarm, prefix=alarm)
    world.sounds.add("bell", ORIGIN, tags=[alarm])
    world.tick(0)
    assert board["AlarmHeardSound"] == "bell"
    world.save(tmp_path / "world.json")
    assert vx.World.restore(tmp_path / "world.json").senses[0].options["tag"] == "Alarm"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda w: w.agents.add("guard", ORIGIN), ValueError, "'guard' is already taken"),
        (lambda w: w.agents.add_many(["x", "x"], ORIGIN), ValueError, "'x' is already taken"),
        (lambda w: w.agents.add(None, ORIGIN), ValueError, "an id cannot be None"),
        (lambda w: w.agents.add([1], ORIGIN), TypeError, "an id must be hashable"),
        (lambda w: setattr(w, "walls", None), AttributeError, "walls"),
        (lambda w: w.load(3), TypeError, "level must be a path"),
        (lambda w: w.agents.add("x", (1, 2)), ValueError, r"position must have shape \[3\].*dimensions=2"),
        (lambda w: w.agents.add("x", None), TypeError, "position must hold numbers"),
        (lambda w: w.agents.add("x", ORIGIN, channels=2**32), ValueError, "must fit in 32 bits"),
        (lambda w: w.agents.add_many("xy", ORIGIN), TypeError, "ids must be a list"),
        (lambda w: w.agents.add_many([1, 2, 3], np.zeros((2, 3))), ValueError, r"\[3, 3\], not shape \[2, 3\]"),
        (lambda w: w.agents.update("guard", position=(1, 1, 1), focus=[]), TypeError, "focus must be an id"),
        (lambda w: w.agents.update("guard", position=(1, 1, 1), speed=2), TypeError, "unknown field 'speed'; the"),
        (lambda w: w.agents.move_many(["guard", "ghost"], (1, 1, 1)), KeyError, "no agent 'ghost'"),
        (lambda w: w.agents.remove_many(["guard", "ghost"]), KeyError, "no agent 'ghost'"),
        (lambda w: w.sounds.add("s", ORIGIN, tags=[1]), TypeError, "tags must be strings"),
        (lambda w: w.sounds.add_many([1, 2], ORIGIN, owner=["a"]), ValueError, "a list of 2, not of 1"),
        (lambda w: w.walls.add("w", ORIGIN), TypeError, "a wall needs a size"),
        (lambda w: w.walls.add("w", ORIGIN, size=(1, -1, 1)), ValueError, "size must be zero or more"),
        (lambda w: w.walls.add("w", ORIGIN, size=(1, 1, 1), rotation=np.ones((3, 3))), ValueError, "perpendicular"),
        (lambda w: w.tick(math.nan), ValueError, "now must be a finite number"),
        (lambda w: w.tick(0, ["ghost"]), KeyError, "no agent 'ghost'"),
        (lambda w: w.add_sense(vx.Sounds), TypeError, r"must be a vx.Sounds\(...\)"),
        (lambda w: w.add_sense(vx.Sounds(), tag=""), ValueError, "Tag must be a non-empty string"),
        (lambda w: w.add_sense(vx.Sounds(), accept=print), ValueError, "unknown option 'accept'.*filter"),
        (lambda w: w.add_sense(vx.Sounds(threshold=[1, 2])), ValueError, "a row for each of the 1 agents"),
        (lambda w: w.add_sense(vx.Hearing(), noise_buffer=1.5), ValueError, "noise_buffer must be a whole"),
        (lambda w: w.add_sense(vx.Hearing(), {"Range": 1}, range=2), ValueError, "range is given twice"),
        (lambda w: w.add_sense(vx.Hearing(), signal=3), ValueError, "signal must be"),
    ],
)
def test_a_refused_call_names_the_cause_and_changes_nothing(world, tmp_path, call, error, message):
    world.save(tmp_path / "before")
    with pytest.raises(error, match=message):
        call(world)
    world.save(tmp_path / "after")
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text()


def test_growth_and_removal_keep_ties_memories_options_and_waiting_noises(world, board):
    sounds, ears = world.add_sense(vx.Sounds()), world.add_sense(vx.Hearing())
    world.agents.add("deaf", ORIGIN)
    sounds.configure_agents(["deaf"], threshold=9)
    world.sounds.add_many(["first", "second"], (1, 0, 0))
    world.tick(0)
    ears.signal.fire((2, 0, 0), kind="Step")
    world.sounds.remove("first")
    world.sounds.add("first", (1, 0, 0))
    assert board["HeardSound"] == "first"
    world.agents.remove("guard")
    world.agents.add_many(range(100), ORIGIN)
    world.sounds.add_many(range(100), (1, 0, 0))
    world.tick(1)
    assert heard(world) == [None] + ["second"] * 100
    assert heard(world, "HeardKind") == ["Step"] + [None] * 100
    assert [table.count for table in world.arrays()] == [128, 128, 64, 4]


def test_churn_does_not_grow_the_arrays(world):
    for number in range(1000):
        world.agents.add(number, ORIGIN)
        if number >= 10:
            world.agents.remove(number - 10)
    assert (world.arrays().agents.count, list(world.agents)) == (32, ["guard", *range(990, 1000)])


def test_only_what_changed_is_sent_again(world):
    world.sounds.add("radio", ORIGIN)
    world.walls.add("door", ORIGIN, size=(1, 1, 1), owner="guard")

    def sent_after(change):
        before = jax.tree.leaves(world.arrays())
        change()
        after = jax.tree.leaves_with_path(world.arrays())
        return [jax.tree_util.keystr(path) for old, (path, new) in zip(before, after, strict=True) if old is not new]

    assert sent_after(lambda: world.agents.move("guard", (1, 0, 0))) == [".agents.position"]
    assert sent_after(lambda: world.sounds.update("radio", volume=2)) == [".emitters.volume"]
    assert all(name.startswith(".agents") for name in sent_after(lambda: world.agents.add("new", ORIGIN)))


def test_changes_within_capacity_compile_nothing(world, caplog):
    sounds, ears = world.add_sense(vx.Sounds()), world.add_sense(vx.Hearing())

    def play(number):
        world.agents.add(number, ORIGIN, focus=number)
        world.sounds.add(number, ORIGIN)
        world.walls.add(number, ORIGIN, size=(1, 1, 1))
        sounds.configure(threshold=number / 10, filter=(lambda *_: True) if number > 2 else None)
        ears.signal.fire(ORIGIN)
        world.tick(number, [number] if number > 3 else None)

    for number in range(3):
        play(number)
    with jax.log_compiles():
        for number in range(3, 8):
            play(number)
    assert "Compiling" not in caplog.text


def test_arrays_serve_the_array_api_under_jit_and_do_not_change_later(world):
    world.sounds.add("hum", (20, 0, 0), tags="Other")
    world.sounds.add("radio", (20, 0, 0), attributes={GAIN: 2})
    world.walls.add("wall", (10, 0, 0), size=(1, 9, 9))
    sense = world.add_sense(vx.Sounds(occlusion=0.5)).sense
    inside = jax.jit(lambda: sense.perceive(*world.arrays()[:3]))()
    arrays = world.arrays()
    world.sounds.move("radio", ORIGIN)
    row = world.agents.row("guard")
    for result in (inside, sense.perceive(*arrays[:3])):
        assert (world.sounds.id_at(result.index[row]), result.loudness[row]) == ("radio", 0.25)
        assert world.sounds.id_at(result.index[row + 1]) is None


def test_memory_ends_on_time_at_unix_time_and_at_its_decimal_value(world, board):
    handle = world.add_sense(vx.Sounds(memory=0.7))
    world.sounds.add("radio", ORIGIN)
    for start, memory in ((0, 0.7), (1.8e9 + 0.125, 0.25)):
        world.sounds.update("radio", playing=True)
        world.tick(start)
        world.sounds.update("radio", playing=False)
        world.tick(start + memory)
        assert board["HeardSoundAt"] == start
        world.tick(start + memory + 1e-6)
        assert board == {"HeardSoundDistance": math.inf}
        handle.configure(memory=0.25)


def test_a_blackboard_holds_the_games_keys_and_lets_ours_be_cleared(world, board):
    board.update(Mood="calm", HeardSoundAt=-1)
    world.add_sense(vx.Sounds())
    world.agents.add("far", (1e4, 0, 0))
    assert board == {"Mood": "calm", "HeardSoundAt": -1}
    world.sounds.add("radio", (3, 0, 4))
    world.tick(2)
    del board["HeardSoundAt"]
    board["HeardSound"] = board["Mood"] = None
    assert board == {"HeardSoundDistance": 5, "HeardSoundPosition": (3, 0, 4), "HeardSoundLoudness": 0.5}
    assert world.blackboards.column("HeardSoundPosition").tolist() == [[3, 0, 4], [None] * 3]
    with pytest.raises(TypeError, match="HeardSoundAt must hold numbers"):
        board["HeardSoundAt"] = "soon"
    with pytest.raises(KeyError):
        del board["HeardSoundAt"]


def test_callbacks_get_the_users_objects_and_see_earlier_senses():
    guard, radio, thief = object(), object(), {"unhashable": True}
    world, asked = vx.World(), []
    world.agents.add(guard, ORIGIN)
    world.sounds.add(radio, ORIGIN)
    world.sounds.add_many(["own", "off"], ORIGIN, owner=[guard, None], playing=[True, False])
    world.add_sense(vx.Sounds(), filter=lambda *pair: not asked.append(pair))
    ears = world.add_sense(vx.Hearing(), accept=lambda _, agent: world.blackboards[agent]["HeardSoundAt"] == 1)
    world.tick(0)
    ears.signal.fire(ORIGIN, source=thief)
    world.tick(1)
    assert asked == [(radio, guard)] * 2
    assert world.blackboards[guard]["HeardSource"] is thief


def test_a_callback_that_raises_loses_no_noise(world, board):
    ears = world.add_sense(vx.Hearing(), accept=lambda *_: world.agents.remove("guard"))
    world.tick(0)
    ears.signal.fire(ORIGIN)
    with pytest.raises(RuntimeError, match="inside a Filter or an Accept"):
        world.tick(1)
    world.agents.add("other", ORIGIN)
    ears.configure(accept=None)
    world.tick(2)
    assert board["HeardAt"] == 2


def test_a_noise_fired_by_a_callback_waits_for_the_next_tick(world, board):
    ears = world.add_sense(vx.Hearing(), noise_buffer=1)
    ears.configure(accept=lambda *_: ears.signal.fire(ORIGIN, 2, "Echo") or True)
    world.tick(0)
    ears.signal.fire(ORIGIN, kind="Shout")
    for now, kind in enumerate(["Shout", "Echo"]):
        world.tick(now)
        assert board["HeardKind"] == kind
    assert not ears.lost


def test_the_buffer_is_an_option_and_losses_are_counted(world, board):
    small, large = (world.add_sense(vx.Hearing(), noise_buffer=n, prefix=p) for n, p in ((3, ""), (math.inf, "All")))
    large.configure(signal=small.signal)
    world.tick(0)
    for loudness in range(100, 0, -1):
        small.signal.fire(ORIGIN, loudness)
    assert small.lost == {"guard": 97}
    world.tick(1)
    assert (board["HeardLoudness"], board["AllHeardLoudness"], small.lost, large.lost) == (3, 100, {"guard": 97}, {})


def test_forgotten_sources_are_let_go(world):
    class Player:
        pass

    ears, player = world.add_sense(vx.Hearing(), noise_buffer=math.inf), Player()
    world.tick(0)
    ears.signal.fire(ORIGIN, source=player)
    watch = weakref.ref(player)
    del player
    world.tick(1)
    assert watch() is not None
    world.tick(7)
    gc.collect()
    assert watch() is None


def test_a_signal_keeps_no_discarded_world_alive():
    signal = vx.Signal()
    watch = weakref.ref(vx.World().add_sense(vx.Hearing(), signal=signal))
    gc.collect()
    assert watch() is None


def test_options_per_agent(world):
    world.agents.add_many(["b", "c"], ORIGIN)
    world.sounds.add("radio", ORIGIN)
    handle = world.add_sense(vx.Sounds(threshold=[0.1, 0.9, 0.1]))
    handle.configure_agents(["c"], {"Memory": 0})
    world.tick(0)
    assert heard(world) == ["radio", None, "radio"]
    handle.configure(threshold=0.9)
    world.tick(1)
    assert heard(world, "HeardSoundAt") == [0, None, None]
    with pytest.raises(ValueError, match="tag cannot differ between agents"):
        handle.configure_agents(["c"], tag="Alarm")


def test_a_destroyed_sounds_sense_hears_nothing_and_its_memory_runs_out(world, board):
    handle = world.add_sense(vx.Sounds(), signal=vx.Signal())
    world.sounds.add("radio", ORIGIN)
    world.tick(0)
    handle.destroy()
    world.tick(1)
    assert (board.get("HeardSound"), board["HeardSoundAt"]) == (None, 0)
    world.tick(6)
    assert board == {"HeardSoundDistance": math.inf}


def test_signals_connect_and_disconnect():
    signal, calls = vx.Signal(), []
    connection = signal.connect(lambda *noise: calls.append(noise))
    handler = lambda *_: calls.append("second")  # noqa: E731
    signal.connect(handler)
    signal.fire(np.float32([1, 2, 3]), np.float32(2), "Shot", "player")
    signal.disconnect(handler)
    signal.fire((jax.numpy.float32(0), 0, 0), None, 7)
    connection.disconnect(), connection.disconnect()
    signal.fire(ORIGIN)
    assert calls == [((1, 2, 3), 2, "Shot", "player"), "second", (ORIGIN, 1, None, None)]
    assert not connection.connected


@pytest.mark.parametrize(
    "noise",
    [(None,), ("abc",), ((1, 2),), (ORIGIN, -1), (ORIGIN, math.nan), (ORIGIN, "big"), (ORIGIN, True)]
    + [((0, far, 0),) for far in (math.nan, -math.inf, 1e39)],
)
def test_a_malformed_noise_is_dropped_with_a_warning_at_the_caller(world, board, noise):
    ears = world.add_sense(vx.Hearing(), noise_buffer=1)
    world.tick(0)
    ears.signal.fire(ORIGIN, kind="Kept")
    with pytest.warns(UserWarning, match="noise dropped") as caught:
        ears.signal.fire(*noise)
    world.tick(1)
    assert (board["HeardKind"], caught[0].filename) == ("Kept", __file__)


def test_a_column_of_the_game_s_own_key():
    world = vx.World()
    world.agents.add_many(["a", "b", "c"], np.zeros((3, 3)))
    boards = world.blackboards
    boards["a"].update({"Health": 5, "Goal": (1, 2), "Mood": "calm", "Mixed": 1, "Gone": 1, 7: True})
    boards["c"].update({"Health": 2.5, "Goal": (3, 4), "Mood": "alert", "Mixed": (1, 2)})
    del boards["a"]["Gone"]
    assert {key: boards.column(key).tolist() for key in ("Health", "Goal", "Mood", "Mixed", "Gone", 7)} == {
        "Health": [5, None, 2.5],
        "Goal": [[1, 2], [None, None], [3, 4]],
        "Mood": ["calm", None, "alert"],
        "Mixed": [1, None, (1, 2)],
        "Gone": [None] * 3,
        7: [True, None, None],
    }
    assert boards.column("Health").dtype == np.float64
    with pytest.raises(KeyError, match="no sense writes 'Helth'"):
        boards.column("Helth")


def test_arguments_go_by_the_names_in_the_manual(world):
    sounds = world.add_sense(vx.Sounds())
    sounds.configure(table={"Threshold": 0.5})
    sounds.configure_agents(ids=["guard"], table={"Memory": 2})
    world.agents.move_many(ids=["guard"], positions=[(1, 2, 3)])
    assert (sounds.options["threshold"], sounds.sense.memory[0], world.agents["guard"].position) == (0.5, 2, (1, 2, 3))
    with pytest.raises(TypeError, match="position and positions are one argument"):
        world.agents.move_many(None, position=ORIGIN, positions=ORIGIN)


def test_two_dimensions_with_rectangles_or_an_outline():
    world = vx.World(dimensions=2)
    world.agents.add("guard", (0, 0))
    world.sounds.add("radio", (8, 0))
    world.walls.add("curtain", (4, 3), size=(9, 1), rotation=math.pi / 2, weight=0.5)
    world.safe_areas.add("den", (0, 8), size=(2, 2))
    world.add_sense(vx.Sounds(occlusion=0.25))
    ears, board = world.add_sense(vx.Hearing()), world.blackboards["guard"]
    world.tick(0)
    ears.signal.fire((0, 8), 2), ears.signal.fire((0, 3))
    world.tick(1)
    assert (board["HeardSoundLoudness"], board["HeardSoundPosition"], board["HeardPosition"]) == (0.25, (8, 0), (0, 3))
    corners = np.array([(3, -1), (7.5, -1), (7.5, 1), (3, 1)])
    world.outline = vx.Outline.create(corners, np.roll(corners, -1, 0))
    world.tick(1.5)
    assert (board["HeardSoundLoudness"], world.arrays().walls[1]) == (0.0625, world.outline)
    world.walls.remove_many(None)
    world.tick(2)
    assert board["HeardSoundLoudness"] == 0.125


def test_a_callers_array_is_copied(world):
    world.agents.add_many(range(31), ORIGIN)
    positions = np.ones((32, 3))
    world.agents.move_many(None, positions)
    positions[:] = 2
    assert world.agents[5].position == (1, 1, 1)
    assert not np.shares_memory(packing.device_copy(flags := np.ones(64, bool)), flags)


def test_load_fills_a_world_from_a_roblox_file(tmp_path):
    def part(name, x, *children, **properties):
        return item("Part", name, *children, CFrame=cframe(x, 0, 0), size=vector(4, 4, 4), **properties)

    ghost = {"CanQuery": False, "CanCollide": False}
    off = attributes(("AI_SAFE/Enabled", 0x03, b"\0"))
    workspace = item(
        "Workspace",
        "Workspace",
        part("Wall", 5),
        part("Wall", 50),
        part("Radio", 10, item("Sound", "Tune")),
        part("Den", -9, Tags=b"AI_SAFE", **ghost),
        part("Shed", -19, Tags=b"AI_SAFE", AttributesSerialize=off, **ghost),
        item("Model", "Guard", item("Humanoid", "Humanoid"), part("Torso", 3, item("Sound", "Steps"))),
    )
    (tmp_path / "level.rbxl").write_bytes(binary(workspace, item("SoundService", "Music", item("Sound", "Theme"))))
    with pytest.warns(UserWarning, match="all_sounds=True"):
        assert not vx.World().load(tmp_path / "level.rbxl").sounds["Workspace.Radio.Tune"].playing

    world = vx.World().load(tmp_path / "level.rbxl", all_sounds=True)
    assert list(world.walls) == ["Workspace.Wall", "Workspace.Wall#2", "Workspace.Radio", "Workspace.Guard.Torso"]
    assert [(id, area.active) for id, area in world.safe_areas.items()] == [
        ("Workspace.Den", True),
        ("Workspace.Shed", False),
    ]
    world.agents.add_many(["Workspace.Guard", "visitor"], ORIGIN)
    world.add_sense(vx.Sounds(occlusion=0.5))
    world.tick(0)
    assert heard(world) == ["Workspace.Radio.Tune", "Workspace.Guard.Torso.Steps"]
    assert heard(world, "HeardSoundLoudness") == [0.25, 0.5]
    assert len(world.load(tmp_path / "level.rbxl", all_sounds=True).walls) == 8


def test_load_says_so_if_all_sounds_finds_none(tmp_path):
    (tmp_path / "level.rbxl").write_bytes(binary(item("Workspace", "Workspace", item("Sound", "Music"))))
    assert list(vx.World().load(tmp_path / "level.rbxl").sounds) == ["Workspace.Music"]
    with pytest.warns(UserWarning, match="no 3D sound in Workspace"):
        vx.World().load(tmp_path / "level.rbxl", all_sounds=True)


@pytest.mark.parametrize("scalar", [np.int64, np.array, jax.numpy.array])
def test_a_source_taken_from_an_array_is_that_agent(scalar):
    world = vx.World()
    ears = world.add_sense(vx.Hearing(hear_own=False))
    world.agents.add_many(range(2), (0, 0, 0))
    world.tick(0)
    ears.signal.fire((1, 0, 0), source=scalar(1))
    world.tick(1)
    assert world.blackboards.column("HeardSource").tolist() == [1, None]


def test_an_agent_destroyed_from_inside_accept_hears_nothing_until_it_has_ticked_again():
    world = vx.World()
    ears = world.add_sense(vx.Hearing(), accept=lambda source, agent: source or ears.destroy(agent))
    world.agents.add("a", (0, 0, 0))
    times = []
    for now, source in enumerate([None, None, "p", "p"]):
        ears.signal.fire((1, 0, 0), source=source)
        world.tick(now)
        times.append(world.blackboards["a"].get("HeardAt"))
    assert times == [None, None, None, 3]
