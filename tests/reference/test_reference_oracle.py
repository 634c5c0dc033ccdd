"""The oracle itself: its short cuts change no answer, it excuses close calls, and it excuses nothing else."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import reference as ref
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
