"""The oracle itself: its short cuts change no answer, it excuses close calls, and it excuses nothing else."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import reference as ref
from tests.support.floor_plans import Floor, both_ways, outline_of
from tests.support.oracle import SILENCE, Oracle, WallOracle
from tests.support.recipes import Layout, make_scene, oracle_arguments

SOUNDS = {"threshold": 0.05, "occlusion": 0.5, "occlusion_walls": 3, "margin": 1, "outline_margin": 0.001}
EMITTER = {"volume": 0.5, "min_distance": 10, "max_distance": 1e4, "mode": 0, "owner": -1, "multiplier": 1, "part": -1}


def table(position, **fields):
    return SimpleNamespace(position=np.array(position, float), active=True, channels=1, **fields)


def slab(gap):
    """A wall `gap` above the segment from the origin along x, which it crosses when `gap` is negative."""
    return SimpleNamespace(position=np.array([[4, 1 + gap, 0]]), size=np.full((1, 3), 2.0))


def oracle_for(distances, walls=None, agents=1, **keywords):
    """Agents at the origin, and default sounds along x."""
    listeners = table(np.zeros((agents, 3)), id=-1, focus=-1)
    emitters = table([(x, 0, 0) for x in distances], **EMITTER)
    return Oracle(SimpleNamespace(**SOUNDS), listeners, emitters, walls, **keywords)


def answer(oracle, *indices, walls=0, **overrides):
    """A result of `loudest`, the same for all agents, with the values that go with `indices`."""

    def entry(index):
        if index < 0:
            return SILENCE
        distance = abs(oracle.sources[index].position[0])
        loudness = 0.5 * min(1, 10 / distance) * 0.5**walls
        return {"mask": True, "index": index, "loudness": loudness, "distance": distance, "walls": walls}

    entries = [entry(index) | overrides for index in indices]
    fields = [name for name in SILENCE if name != "strength"]
    return SimpleNamespace(**{name: np.tile([e[name] for e in entries], (len(oracle.agents), 1)) for name in fields})


@pytest.mark.parametrize(
    ("distances", "walls", "indices", "overrides"),
    [
        pytest.param([100.001], None, [0], {}, id="just too quiet"),
        pytest.param([99.999], None, [-1], {}, id="just loud enough"),
        pytest.param([20, -20.0001], None, [1, 0], {}, id="almost as loud"),
        pytest.param([5, -5.0001], None, [1], {}, id="almost as near"),
        pytest.param([20], slab(1e-5), [0], {"walls": 1}, id="just under a wall"),
        pytest.param([20, -30], slab(-1e-5), [0], {}, id="just through a wall"),
    ],
)
def test_close_call_is_excused_unless_exact_or_common(distances, walls, indices, overrides):
    oracle = oracle_for(distances, walls)
    assert oracle.check(answer(oracle, *indices, **overrides)) == [0]
    for keywords, message in [({"exact": True}, "nothing is excused"), ({"agents": 2}, "2 of 2 needed an excuse")]:
        oracle = oracle_for(distances, walls, **keywords)
        with pytest.raises(AssertionError, match=message):
            oracle.check(answer(oracle, *indices, **overrides))


@pytest.mark.parametrize(
    ("distances", "walls", "indices", "overrides", "message"),
    [
        ([100.1], None, [0], {}, "0 cannot be heard"),
        ([99.9], None, [-1], {}, "0 is missing"),
        ([20, 20.1], None, [1], {}, "0 is missing"),
        ([5, 5.01], None, [1], {}, "0 is missing"),
        ([20, 20], None, [1], {}, "0 is missing"),
        ([20, 30], None, [1, 0], {}, "order is wrong"),
        ([20, 30], None, [0, 0], {}, "listed twice"),
        ([20], None, [-1, 0], {}, "silent place comes before"),
        ([20], slab(0.01), [0], {"walls": 1}, "wrong wall count"),
        ([20], slab(-0.01), [0], {}, "wrong wall count"),
        ([20], None, [0], {"loudness": 0.25001}, "loudness should be"),
        ([20], None, [0], {"distance": math.nan}, "distance should be"),
        ([200], None, [-1], {"distance": 0}, "distance is not inf"),
    ],
)
def test_wrong_answer_is_refused(distances, walls, indices, overrides, message):
    oracle = oracle_for(distances, walls)
    with pytest.raises(AssertionError, match=message):
        oracle.check(answer(oracle, *indices, **overrides))


def test_pairwise_must_list_every_heard_source():
    oracle = oracle_for([30, 200, 20])
    assert oracle.check_pairwise(answer(oracle, 0, -1, 2)) == []
    with pytest.raises(AssertionError, match="0 is missing"):
        oracle.check_pairwise(answer(oracle, -1, -1, 2))


def test_wall_counts_are_excused_only_when_close():
    assert WallOracle([0, 0, 0], [20, 0, 0], slab(1e-5)).check(1) == [0]
    for gap, exact in [(1e-5, True), (0.01, False)]:
        with pytest.raises(AssertionError, match="got 1 walls"):
            WallOracle([0, 0, 0], [20, 0, 0], slab(gap), exact=exact).check(1)


@pytest.mark.parametrize("recipe", ["town-unchanged", "lattice-equally_loud"])
@pytest.mark.parametrize("kind", ["boxes", "rectangles", "outline"])
@pytest.mark.parametrize("sense", ["sounds", "hearing"])
def test_short_cuts_give_the_brute_force_answer(sense, kind, recipe):
    oracle = Oracle(**oracle_arguments(make_scene(recipe, Layout(12, 24, 40, kind)), sense))
    walls = [table[row] for table in oracle.walls.tables for row in range(len(table))]
    counts = set()
    for row, agent in enumerate(oracle.agents):
        if sense == "sounds":
            heard = ref.hear_sounds(agent, oracle.sources, oracle.options[row], walls)
        else:
            heard = ref.hear_noises(agent, oracle.sources, oracle.options[row], walls, oracle.safe_areas)
        assert (oracle.ranked(row, 1), oracle.ranked(row, 4), oracle.ranked(row)) == (heard[:1], heard[:4], heard)
        counts |= {source.walls for source in heard}
    assert counts >= {0, 1}


def oracle_round(*segments, doors=(), listener=(4, 0, 0), sources=((-4, 0, 0),), agents=1, margin=0.001, **keywords):
    """Sounds with a wavelength, among thin walls and shut doors that weigh a quarter."""
    is_door = np.repeat([False] * len(segments) + [True] * len(doors), 2)
    floor = Floor([outline_of(both_ways([*segments, *doors]), weight=np.where(is_door, 0.25, 1))], is_door)
    options = SOUNDS | {"occlusion": 0.001, "threshold": 0, "wavelength": 0.68, "damping": 1, "outline_margin": margin}
    listeners = table([listener] * agents, id=-1, focus=-1)
    return Oracle(SimpleNamespace(**options), listeners, table(sources, **EMITTER), floor.plain, **keywords)


def answer_by(oracle, corner, walls=0, index=0, **overrides):
    """A result of `perceive`: a sound that comes by one corner, or straight if that is None."""
    listener, source = oracle.agents[0].position, oracle.sources[index].position
    apparent = source if corner is None else ref.on_ground(corner)
    distance = math.dist(listener, apparent) + math.dist(apparent, source)
    loudness = 0.5 * min(1, 10 / distance) * ref.bend(distance - math.dist(listener, source), 0.68) * 0.001**walls
    entry = {"mask": True, "index": index, "loudness": loudness, "distance": distance, "walls": walls}
    entry |= {"apparent": apparent} | overrides
    return SimpleNamespace(**{name: np.array([value] * len(oracle.agents)) for name, value in entry.items()})


SCREEN, LOPSIDED = [(0, -2), (0, 2)], [(0, -2.01), (0, 2)]
NORTH, SOUTH = (0, 2.001), (0, -2.001)


def test_either_of_two_paths_that_tie_is_right():
    oracle = oracle_round(SCREEN, exact=True)
    assert oracle.check(answer_by(oracle, NORTH)) == oracle.check(answer_by(oracle, SOUTH)) == []


@pytest.mark.parametrize(
    ("corner", "overrides", "message"),
    [
        (None, {"walls": 1}, "has a better way"),
        ((0, -2.011), {}, "distance or direction"),
        ((0, 2), {}, "distance or direction"),
        (NORTH, {"apparent": (0, 0, -2.011)}, "distance or direction"),
        (NORTH, {"apparent": (-4, 0, 0)}, "distance or direction"),
        (NORTH, {"apparent": (0, 0.001, 2.001)}, "distance or direction"),
        (NORTH, {"apparent": (0, 2.001)}, "apparent has shape"),
        (NORTH, {"distance": 8}, "distance or direction"),
        (NORTH, {"walls": 1}, "wrong wall count"),
        (NORTH, {"loudness": 0.066463}, "loudness should be 0.066461"),
        (NORTH, SILENCE | {"apparent": (0, 0, 0)}, "0 is missing"),
        (NORTH, SILENCE, "apparent is not 0"),
    ],
)
def test_wrong_way_is_refused(corner, overrides, message):
    oracle = oracle_round(LOPSIDED)
    assert oracle.check(answer_by(oracle, NORTH)) == []
    with pytest.raises(AssertionError, match=message):
        oracle.check(answer_by(oracle, corner, **overrides))


def test_sources_are_ranked_by_their_ways():
    oracle = oracle_round(LOPSIDED, sources=[(-1, 0, 0), (-5, 0, 1)])
    assert oracle.check(answer_by(oracle, NORTH, index=1)) == []
    with pytest.raises(AssertionError, match="1 is missing"):
        oracle.check(answer_by(oracle, NORTH, index=0))


def test_no_leak_is_excused_where_walls_meet():
    oracle = oracle_round([(0, -50), (0, 2.001)], [(0, 2.001), (-9, 50)], [(0, 2), (1, 2)])
    with pytest.raises(AssertionError, match="distance or direction"):
        oracle.check(answer_by(oracle, NORTH))


def test_a_way_round_never_beats_open_air():
    oracle = oracle_round([(0, -2), (0, -0.001)])
    with pytest.raises(AssertionError, match="has a better way"):
        oracle.check(answer_by(oracle, (0, 0)))


def test_doors_on_a_path_must_be_counted():
    oracle = oracle_round(LOPSIDED, doors=[[(-2, -30), (-2, 30)]])
    assert oracle.check(answer_by(oracle, NORTH, walls=0.25)) == []
    for walls in (0, 0.5):
        with pytest.raises(AssertionError, match="wrong wall count"):
            oracle.check(answer_by(oracle, NORTH, walls=walls))


def test_a_tie_through_other_doors_is_a_close_call():
    oracle = oracle_round(SCREEN, doors=[[(-2, -30), (-2, 30)], [(2, 0.2), (2, 9)]])
    excused = [oracle.check(answer_by(oracle, *way)) for way in [(NORTH, 0.5), (SOUTH, 0.25)]]
    assert sorted(excused) == [[], [0]]


def test_a_wall_at_the_end_of_the_margin_is_a_close_call():
    """The listener ignores the wall beside it, or else has to go round that too."""
    walls = LOPSIDED, [(3.5, -30), (3.5, 30)]
    oracle = oracle_round(*walls, margin=0.49999)
    assert oracle.check(answer_by(oracle, NORTH)) == [0]
    for keywords, message in [
        ({"margin": 0.499}, "distance or direction"),
        ({"margin": 0.49999, "exact": True}, "nothing is excused"),
        ({"margin": 0.49999, "agents": 2}, "2 of 2 needed an excuse"),
    ]:
        oracle = oracle_round(*walls, **keywords)
        with pytest.raises(AssertionError, match=message):
            oracle.check(answer_by(oracle, NORTH))
