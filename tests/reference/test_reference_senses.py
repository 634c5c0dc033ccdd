"""What the reference adds to the Luau library's senses, on cases worked out on paper."""

import ast
import math
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import reference as ref

AGENT = ref.Agent((0, 0, 0), id="me")
SOUNDS, HEARING = ref.SoundsOptions(), ref.HearingOptions()
WALL = ref.Box((5, 0, 0), (2, 2, 2))


def east(distance):
    return (distance, 0, 0)


def rows(heard):
    return [source.index for source in heard]


def test_reference_imports_only_the_standard_library():
    imported = set()
    for path in Path(ref.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module)
    assert "math" in imported
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names


def test_default_sound_carries_exactly_100_studs():
    assert rows(ref.hear_sounds(AGENT, [ref.Emitter(east(100.001)), ref.Emitter(east(100))], SOUNDS)) == [1]


def test_sounds_are_ranked_by_loudness_then_distance_then_row():
    emitters = [ref.Emitter(east(x)) for x in (20, 8, 500, -4, 4)] + [ref.Emitter(east(40), volume=4)]
    assert ref.hear_sounds(AGENT, emitters, SOUNDS) == [
        ref.Heard(5, 1, 40, 0),
        ref.Heard(3, 0.5, 4, 0),
        ref.Heard(4, 0.5, 4, 0),
        ref.Heard(1, 0.5, 8, 0),
        ref.Heard(0, 0.25, 20, 0),
    ]


def test_noises_are_ranked_by_loudness_and_not_by_strength():
    noises = [ref.Noise(east(15)), ref.Noise(east(0)), ref.Noise(east(45), 2), ref.Noise(east(31))]
    assert ref.hear_noises(AGENT, noises, HEARING) == [
        ref.Heard(2, 2, 45, 0, 0.5),
        ref.Heard(1, 1, 0, 0, 1),
        ref.Heard(0, 1, 15, 0, 0.5),
    ]


@pytest.mark.parametrize(
    ("hear", "make", "options"), [(ref.hear_sounds, ref.Emitter, SOUNDS), (ref.hear_noises, ref.Noise, HEARING)]
)
class TestBothSenses:
    def test_channels_must_share_a_bit(self, hear, make, options):
        sources = [make(east(1), channels=channels) for channels in (0, 1, 2, 3, 1 << 31)]
        assert rows(hear(replace(AGENT, channels=2 | 1 << 31), sources, options)) == [2, 3, 4]

    def test_focus_leaves_one_origin(self, hear, make, options):
        field = "owner" if make is ref.Emitter else "source"
        sources = [make(east(1), **{field: origin}) for origin in (None, "guard", 0)]
        assert rows(hear(replace(AGENT, focus=0), sources, options)) == [2]

    def test_inactive_and_non_finite_rows_take_no_part(self, hear, make, options):
        sources = [make(east(1), active=False), make(east(math.nan)), make(east(math.inf)), make(east(2))]
        assert rows(hear(AGENT, sources, options)) == [3]
        for change in ({"active": False}, {"position": east(math.nan)}, {"position": east(-math.inf)}):
            assert hear(replace(AGENT, **change), sources, options) == []

    @pytest.mark.parametrize(("weight", "count", "factor"), [(0, 0, 1), (0.5, 0.5, 0.75), (2, 1, 0.5625)])
    def test_weight_is_the_power_of_occlusion(self, hear, make, options, weight, count, factor):
        options = options.configure(occlusion=0.5625, occlusion_walls=1)
        [heard] = hear(AGENT, [make(east(8), 1)], options, [replace(WALL, weight=weight)])
        assert (heard.walls, heard.loudness) == (count, factor)

    def test_walls_are_not_looked_at_without_occlusion(self, hear, make, options):
        assert hear(AGENT, [make(east(8))], options, [WALL])[0].walls == 0

    @pytest.mark.parametrize("wall", [WALL, ref.Edge((4, 1), (4, -1))])
    @pytest.mark.parametrize(("margin", "count"), [(3.5, 1), (4, 0)])
    def test_margin_is_an_option(self, hear, make, options, wall, margin, count):
        assert hear(AGENT, [make(east(8))], options.configure(occlusion=0.5, margin=margin), [wall])[0].walls == count

    def test_outlines_have_a_margin_of_their_own(self, hear, make, options):
        sources = [make(east(4.0005)), make(east(4.002))]
        heard = hear(AGENT, sources, options.configure(occlusion=0.5), [WALL, ref.Edge((4, 1), (4, -1))])
        assert [source.walls for source in heard] == [0, 1]


def test_own_noises_can_be_left_out():
    noises = [ref.Noise(east(1), source=source) for source in ("me", "you", None)]
    deaf_to_self = HEARING.configure(hear_own=False)
    assert rows(ref.hear_noises(AGENT, noises, HEARING)) == [0, 1, 2]
    assert rows(ref.hear_noises(AGENT, noises, deaf_to_self)) == [1, 2]
    assert rows(ref.hear_noises(replace(AGENT, id=None), noises, deaf_to_self)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"multiplier": math.nan}, [0.25]),
        ({"mode": 7}, [0.25]),
        ({"min_distance": -20, "max_distance": 40, "mode": 1}, [0.25]),
        ({"max_distance": math.inf}, [0.25]),
        ({"max_distance": math.inf, "mode": 1}, [0.5]),
        ({"volume": math.nan}, []),
        ({"min_distance": math.nan}, []),
        ({"max_distance": math.nan}, []),
    ],
    ids=str,
)
def test_odd_emitter_fields(fields, expected):
    heard = ref.hear_sounds(AGENT, [ref.Emitter(east(20), **fields)], SOUNDS.configure(threshold=0))
    assert [source.loudness for source in heard] == expected


def test_noise_of_nan_or_negative_loudness_is_never_heard():
    noises = [ref.Noise(east(0), loudness) for loudness in (math.nan, -1, 0)]
    assert rows(ref.hear_noises(AGENT, noises, HEARING)) == [2]


@pytest.fixture
def world():
    """One registered agent, "me", with a Hearing sense whose buffer holds two noises."""
    world = ref.World([ref.HearingSense(HEARING.configure(noise_buffer=2), ref.Signal())], {"me": AGENT})
    world.tick(0)
    return world


def test_full_buffer_counts_what_it_loses(world):
    [sense] = world.senses
    for loudness in (5, 4, 3, 2, 1):
        sense.signal.fire(east(1), loudness)
    assert sense.lost == {"me": 3}
    sense.configure(noise_buffer=1)
    world.tick(1)
    assert sense.lost == {"me": 4}
    assert world.blackboards["me"]["HeardLoudness"] == 1


def test_nan_loudness_is_dropped_at_the_signal(world):
    with pytest.warns(UserWarning, match="dropped"):
        world.senses[0].signal.fire(east(1), math.nan)
    assert world.senses[0].waiting == {"me": []}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"margin": -1}, "Margin must be zero or more"),
        ({"outline_margin": math.nan}, "OutlineMargin must be zero or more"),
        ({"noise_buffer": 1.5}, "NoiseBuffer must be a whole number"),
        ({"hear_own": "no"}, "HearOwn must be true or false"),
        ({"threshold": 1}, "unknown option.*min_strength"),
    ],
)
def test_refused_change_leaves_every_option(world, change, message):
    with pytest.raises(ValueError, match=message):
        world.senses[0].configure(range=99, **change)
    assert world.senses[0].options == ref.HearingOptions(noise_buffer=2)


def test_removed_agent_starts_afresh(world):
    signal = world.senses[0].signal
    signal.fire(east(1))
    world.tick(1)
    signal.fire(east(1))
    world.remove_agent("me")
    world.agents["me"] = AGENT
    world.tick(2)
    assert world.blackboards["me"] == {}


def test_game_code_shares_the_blackboard_and_callbacks_see_earlier_senses(world):
    board = world.blackboards["me"]
    board["Mood"] = "calm"
    world.senses.append(ref.SoundsSense(SOUNDS.configure(filter=lambda sound, agent: "HeardAt" in board)))
    world.sounds["radio"] = ref.Sound(east(1))
    now = 1.8e9
    world.senses[0].signal.fire(east(1))
    world.tick(now)
    assert board["HeardSound"] == "radio"
    world.tick(now + 5.01)
    assert board == {"Mood": "calm", "HeardSoundDistance": math.inf}
