"""The sparse smooth senses, judged by the best of all pairs."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import vluxy_jax as vx
from tests.tuning.test_smooth import pillars
from vluxy_jax.tuning import smooth

A, S, W = 50, 30, 80


def world(kind, seed=0):
    """More walls than go without a tree, and more sources than candidates."""
    rng = np.random.default_rng(seed)

    def points(count):
        return rng.uniform(0, 120, (count, 2))

    agents = vx.Agents.create(points(A), rng.integers(0, 9, A), np.arange(A) > 0, rng.integers(1, 4, A))
    loss_db = rng.uniform(0, 3, W) if kind == "hearing" else None
    boxes = points(W), rng.uniform(1, 9, (W, 2)), rng.uniform(0, 3, W), rng.uniform(0.3, 1.2, W)
    walls, options = vx.Walls.create(*boxes, loss_db=loss_db), {"occlusion": rng.choice([0.2, 0.6, 1], A)}
    filters = {"mask": rng.random((A, S)) < 0.9}
    if kind == "sounds":
        spans = rng.uniform(2, 5, S), rng.uniform(15, 40, S)
        sources = vx.Emitters.create(
            points(S), rng.uniform(0.3, 1, S), *spans, np.arange(S) % 4, rng.integers(-1, 9, S)
        )
        return vx.Sounds(threshold=rng.uniform(0.1, 0.3, A), **options), agents, sources, walls, filters
    sources = vx.Noises.create(points(S), rng.uniform(0.5, 2, S), rng.integers(-1, 9, S), serial=rng.permutation(S))
    sense = vx.Hearing(range=rng.uniform(10, 30, A), min_strength=rng.choice([0, 0.6], A), hear_own=False, **options)
    return sense, agents, sources, walls, filters | {"serials": (rng.integers(0, 4, A), S - 2)}


def of_all_pairs(soft, *scene, presence, **filters):
    """The expected best chance, written with no sort and no search."""
    each = replace(soft, k=None).pairwise(*scene, **filters)
    if presence is None:
        return each.max(1)
    rival, own = each[:, None], each[:, :, None]
    is_ahead = (rival > own) | ((rival == own) & np.tri(S, k=-1, dtype=bool)[None])
    return (each * presence[None] * jnp.where(is_ahead, 1 - presence[None, None], 1).prod(2)).sum(1)


def sparsely(soft, *scene, **more):
    return soft.chance(*scene, **more)


@partial(jax.jit, static_argnums=0)
def answer_and_slopes(method, soft, agents, sources, walls, presence, filters):
    def total(soft, agents, sources, walls, presence):
        chance = method(soft, agents, sources, walls, presence=presence, **filters)
        return chance.sum(), chance

    slopes, chance = jax.grad(total, range(5), has_aux=True, allow_int=True)(soft, agents, sources, walls, presence)
    named = jax.tree_util.tree_leaves_with_path(slopes)
    return chance, {jax.tree_util.keystr(path): leaf for path, leaf in named if leaf.dtype == jnp.float32}


def assert_agrees(soft, scene, presence, filters):
    chance, slopes = jax.device_get(answer_and_slopes(sparsely, soft, *scene, presence, filters))
    expected, dense = jax.device_get(answer_and_slopes(of_all_pairs, soft, *scene, presence, filters))
    assert ((expected > 0.05) & (expected < 0.95)).sum() > 5
    assert_allclose(chance, expected, atol=3e-4)
    for name, slope in dense.items():
        assert np.linalg.norm(slopes[name] - slope) <= 0.01 * np.linalg.norm(slope) + 1e-5, name
    return slopes


CASES = [("hearing", None, True), pytest.param("sounds", 0.5, False, marks=pytest.mark.slow)]


@pytest.mark.parametrize(("kind", "blur", "has_presence"), CASES)
def test_values_and_gradients_are_those_of_all_pairs(kind, blur, has_presence):
    for seed in range(4):
        sense, *scene, filters = world(kind, seed)
        presence = np.random.default_rng(seed).choice([0, 0.01, 0.2, 0.7, 1], S).astype("f") if has_presence else None
        slopes = assert_agrees(smooth(sense, 0.2, blur, k=8), scene, presence, filters)
        for field in ["occlusion", "[1].position", "[2].position", "weight", "size" if blur else "loss_db"]:
            assert any(np.any(slope) for name, slope in slopes.items() if name.endswith(field)), field


@pytest.mark.slow
def test_a_cold_blur_is_exact_in_every_table():
    sense, agents, sounds, _, filters = world("sounds")
    rng = np.random.default_rng(0)
    edges = pillars(rng.uniform(0, 120, (W // 4, 2)), 4)
    walls = vx.Walls.create([[60, 60], [30, 30]], 9), vx.Outline.create(*edges, loss_db=rng.uniform(0, 6, W))
    expected = np.asarray(sense.perceive(agents, sounds, walls, **filters).mask)
    assert (expected != sense.perceive(agents, sounds, walls[0], **filters).mask).any()
    assert_allclose(smooth(sense, 1e-6, 1e-6, k=2).chance(agents, sounds, walls, **filters), expected, atol=1e-3)


@pytest.mark.slow
def test_gradients_by_position_match_finite_differences():
    sense, agents, sounds, walls, filters = world("sounds")

    def answer(position):
        scene = agents, sounds.update(position=position), walls
        return jax.device_get(answer_and_slopes(sparsely, smooth(sense, 0.2, 0.5, k=8), *scene, None, filters))

    slope = answer(sounds.position)[1]["[2].position"]
    step = 0.005 * slope / np.square(slope).sum()
    ahead, behind = (answer(sounds.position + way)[0].sum(dtype=float) for way in (step, -step))
    assert ahead - behind == pytest.approx(0.01, rel=0.02)


@pytest.mark.parametrize(("kind", "blur", "has_presence"), CASES)
def test_traps_leave_gradients_finite(kind, blur, has_presence):
    sense, agents, sources, walls, filters = world(kind)
    places = np.float32([[0, 0], [9, 0], [np.nan, 0], [np.inf, 0], [1e30, 0], [60, 60], [0, 9]])
    agents, sources = (
        agents.update(position=np.resize(places, (A, 2))),
        sources.update(position=np.resize(places, (S, 2))),
    )
    extremes, presence = np.resize([0, 0.5, np.inf], A), np.resize(np.float32([0, 1]), S) if has_presence else None
    options = {"threshold": extremes} if kind == "sounds" else {"range": extremes, "min_strength": np.sort(extremes)}
    soft = smooth(sense.configure(occlusion=np.resize([0, 1], A), **options), 0.2, blur, k=8)
    answer = answer_and_slopes(sparsely, soft, agents, sources, walls, presence, filters)
    assert all(np.isfinite(values).all() for values in jax.tree.leaves(answer))


@pytest.mark.parametrize("backend", ["auto", pytest.param("xla", marks=pytest.mark.slow)])
def test_one_candidate_is_the_best(backend):
    for seed in range(6):
        sense, *scene, filters = world("hearing", seed)
        expected = smooth(sense, 1).pairwise(*scene, **filters).max(1)
        odds = smooth(sense.configure(backend=backend), 1, k=1).log_odds(*scene, **filters)
        assert_allclose(jax.nn.sigmoid(odds), expected, atol=1e-5)


@pytest.mark.parametrize("k", [2, 100])
def test_unheard_sources_do_not_add_up(k):
    agents, noises = vx.Agents.create([[36, 0], [3600, 0]]), vx.Noises.create(np.zeros((100, 2)))
    soft, alone = smooth(vx.Hearing(), 0.1, k=k), 1 / (1 + 1.2**10)
    assert_allclose(soft.chance(agents, noises), [alone, 0], atol=1e-6)
    assert_allclose(soft.log_odds(agents, noises), -10 * np.log([1.2, 120]), rtol=1e-5)
    assert smooth(vx.Hearing(), 0.1).chance(agents, noises)[0] == pytest.approx(0.94, abs=0.005)


@pytest.mark.parametrize("k", [None, 1])
def test_one_source_gives_its_presence_times_its_chance(k):
    agents, sound = vx.Agents.create([[50, 0], [200, 0]]), vx.Emitters.create([[0, 0]])
    soft, alone = smooth(vx.Sounds(), 1, k=k), np.array([2 / 3, 1 / 3])
    both = jax.jit(lambda presence: jax.jvp(lambda at: soft.chance(agents, sound, presence=at), [presence], [1.0]))
    for presence in 0.0, 0.25, 1.0:
        assert_allclose(both(presence), [presence * alone, alone], rtol=1e-5)
    assert_allclose(jax.nn.sigmoid(soft.log_odds(agents, sound, presence=[0.25])), alone / 4, rtol=1e-5)


def test_a_shout_passes_down_a_line_under_scan_and_vmap():
    # Each hears only the next, and the absent ones round the second must not hide the first from it.
    places = np.float32([[0, 0], [10, 0], [20, 0], *[[10, 0.1]] * 5])
    people, shouts = vx.Agents.create(places, active=np.arange(8) < 3), vx.Noises.create(places, source=np.arange(8))

    def last_is_alerted(reach):
        soft = smooth(vx.Hearing(range=reach, hear_own=False), 0.05, k=2)

        def step(alerted, _):
            return 1 - (1 - alerted) * (1 - soft.chance(people, shouts, presence=alerted)), None

        return jax.lax.scan(step, jnp.eye(8)[0], length=2)[0][2]

    reach = np.float32([10, 10.5])
    link = 1 / (1 + (10 / reach) ** 20)
    expected = [link**2, 2 * link**2 * (1 - link) * 20 / reach]
    assert_allclose(jax.jit(jax.vmap(jax.value_and_grad(last_is_alerted)))(reach), expected, rtol=1e-3)


def test_nothing_to_hear_and_bad_arguments():
    soft, agents, sounds = smooth(vx.Sounds(), k=8), vx.Agents.create([[0, 0]]), vx.Emitters.create([[0, 0], [1, 1]])
    assert soft.chance(agents, vx.Emitters.create([]), presence=[]).tolist() == [0]
    assert soft.chance(vx.Agents.create([]), sounds).shape == (0,)
    with pytest.raises(ValueError, match="k must be a positive integer"):
        smooth(vx.Sounds(), k=0)
    with pytest.raises(ValueError, match=r"presence must be from 0 to 1, not 1\.5"):
        soft.chance(agents, sounds, presence=[0, 1.5])
    with pytest.raises(ValueError, match=r"presence must be a scalar or have shape \[2\]"):
        soft.chance(agents, sounds, presence=[0, 1, 1])
