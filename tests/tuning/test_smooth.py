"""The smooth senses tend to the exact ones, and their gradients are right and finite."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import vluxy_jax as vx
from vluxy_jax.tuning import smooth

A, S, W = 60, 8, 6
KINDS = [("sounds", "boxes"), ("hearing", "rectangles"), ("sounds", "outline")]


def pillars(centers, half):
    corners = np.asarray(centers)[:, None] + half * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return corners.reshape(-1, 2), np.roll(corners, -1, 1).reshape(-1, 2)


def world(kind, shape, seed):
    """A scene that uses every feature of the exact senses, with options per agent."""
    rng = np.random.default_rng(seed)
    dimensions = 3 if shape == "boxes" else 2

    def points(count):
        return rng.uniform(0, 40, (count, dimensions))

    agents = vx.Agents.create(
        points(A), rng.integers(0, 4, A), rng.random(A) < 0.9, rng.integers(1, 4, A), rng.choice([-1, -1, -1, 2], A)
    )
    if shape == "outline":
        walls = vx.Outline.create(*pillars(points(W), 4), rng.uniform(0.3, 1.2, 4 * W))
    else:
        rotation = Rotation.random(W, seed).as_matrix() if dimensions == 3 else rng.uniform(0, 3, W)
        sizes, weight = rng.uniform(2, 25, (W, dimensions)), rng.uniform(0.3, 1.2, W)
        walls = vx.Walls.create(points(W), sizes, rotation, weight, rng.integers(-1, 4, W), np.arange(W) > 0)
    options = {"occlusion": rng.uniform(0.3, 0.9, A), "occlusion_walls": rng.integers(1, 4, A)}
    shared = {"active": np.arange(S) > 0, "channels": rng.integers(1, 4, S)}
    filters = {"mask": rng.random((A, S)) < 0.9}
    if kind == "sounds":
        spans = rng.uniform(2, 8, S), rng.uniform(20, 60, S)
        owner, part = rng.integers(-1, 4, S), rng.integers(-1, W, S)
        sources = vx.Emitters.create(points(S), 0.6, *spans, np.arange(S) % 4, owner, 1.2, part, **shared)
        return vx.Sounds(threshold=rng.uniform(0.05, 0.3, A), **options), agents, sources, walls, filters
    serial = rng.permutation(S) - 2
    sources = vx.Noises.create(points(S), rng.uniform(0.5, 2, S), rng.integers(-1, 4, S), serial=serial, **shared)
    filters |= {"safe_areas": vx.SafeAreas.create(sources.position[1:2], 2), "serials": (rng.integers(-2, 1, A), 5)}
    sense = vx.Hearing(range=rng.uniform(20, 50, A), min_strength=0.2, hear_own=rng.random(A) < 0.5, **options)
    return sense, agents, sources, walls, filters


@pytest.mark.parametrize("blur", [None, 1e-7])
@pytest.mark.parametrize(("kind", "shape"), KINDS)
def test_cold_is_exact(kind, shape, blur):
    for seed in range(8):
        sense, *scene, filters = world(kind, shape, seed)
        exact = np.asarray(sense.pairwise(*scene, **filters).mask)
        assert 0 < exact.mean() < 1
        soft = smooth(sense, 1e-7, blur)
        np.testing.assert_allclose(soft.pairwise(*scene, **filters), exact, atol=1e-3)
        np.testing.assert_allclose(soft.chance(*scene, **filters), exact.any(1), atol=1e-3)


def test_chance_is_the_sigmoid_of_the_margin():
    scene = vx.Agents.create([[50, 0], [100, 0], [200, 0]]), vx.Emitters.create([[0, 0]])
    np.testing.assert_allclose(smooth(vx.Sounds(), 1).chance(*scene), [2 / 3, 1 / 2, 1 / 3], rtol=1e-5)
    ages = [0, 2.5, 5, 10, np.inf]
    np.testing.assert_allclose(smooth(vx.Sounds(), 1).remembers(ages), [1, 2 / 3, 1 / 2, 1 / 3, 0], rtol=1e-5)


def test_memory_has_a_gradient_per_agent():
    def kept(memory):
        return smooth(vx.Hearing(memory=memory), 0.5).remembers([4.0, 0.0, np.inf]).sum()

    np.testing.assert_allclose(jax.jit(jax.grad(kept))(np.full(3, 4.0)), [0.25 / 0.5 / 4, 0, 0], rtol=1e-5)


@jax.jit
def answer_and_slopes(soft, agents, sources, walls, filters):
    """Its compilations are dear, so every scene that it is given has the shapes of a `world`."""

    def total(soft, *scene):
        chance = soft.chance(*scene, **filters)
        return chance.sum() + soft.remembers(jnp.array([0, 1, jnp.inf])).sum(), chance

    slopes, chance = jax.grad(total, (0, 1, 2, 3), has_aux=True, allow_int=True)(soft, agents, sources, walls)
    return chance, slopes


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "shape", "blur"), [(*KINDS[0], None), *((*pair, 1.0) for pair in KINDS)])
def test_gradients_match_finite_differences(kind, shape, blur):
    *scene, filters = world(kind, shape, 1)
    fields = [
        ["threshold", "range", "min_strength", "occlusion"],
        ["position"],
        ["position", "volume", "multiplier", "min_distance", "max_distance", "loudness"],
        ["weight", "position", "size", "start"] if blur else ["weight"],
    ]

    def hearers(holder, **change):
        changed = list(scene)
        changed[holder] = (scene[holder].update if holder else scene[holder].configure)(**change)
        chance, _ = answer_and_slopes(smooth(changed[0], 0.3, blur), *changed[1:], filters)
        return np.asarray(chance, np.float64).sum()

    _, (soft, *slopes) = jax.device_get(answer_and_slopes(smooth(scene[0], 0.3, blur), *scene[1:], filters))
    for holder, (names, slope) in enumerate(zip(fields, [soft.sense, *slopes], strict=True)):
        for name in (name for name in names if hasattr(slope, name)):
            value, size = np.asarray(getattr(scene[holder], name)), np.linalg.norm(getattr(slope, name))
            assert size > 0, name
            step = 1e-3 / size * getattr(slope, name) / size
            ahead, behind = (hearers(holder, **{name: value + way}) for way in (step, -step))
            assert ahead - behind == pytest.approx(2e-3, rel=0.02), f"{type(slope).__name__}.{name}"


@pytest.mark.parametrize("blur", [None, 1e-8])
def test_touching_walls_count_as_in_the_exact_sense(blur):
    floor, wall = ([0, -1, 0], [99, 2, 99]), ([5, 0, 0], [2, 8, 8])
    walls = vx.Walls.create(*zip(floor, wall, strict=True))
    # Pressed against the wall, inside it, with its back to it, past its corner, and clear of it; all on the floor.
    agents = vx.Agents.create([[4, 0, 0], [5, 0, 0], [6, 0, 0], [-4, 0, 8], [0, 0, 30]])
    scene = agents, vx.Emitters.create([[16, 0, 0]]), walls
    sense = vx.Sounds(occlusion=0)
    assert sense.perceive(*scene).mask.tolist() == [False, True, True, False, True]
    np.testing.assert_allclose(smooth(sense, 1e-3, blur).chance(*scene), [0, 1, 1, 0, 1], atol=1e-3)


def test_blur_gives_a_faded_sound_a_slope():
    @jax.jit
    @jax.grad
    def slope(position, blur):
        sound = vx.Emitters.create(position, max_distance=20, mode="Linear")
        return smooth(vx.Sounds(), 1, blur).log_odds(vx.Agents.create([[50, 0]]), sound)[0]

    assert np.asarray(slope(np.zeros((1, 2)), None))[0, 0] == 0
    assert np.asarray(slope(np.zeros((1, 2)), 1))[0, 0] > 0


@pytest.mark.parametrize(("kind", "shape", "blur"), [(*KINDS[0], None), (*KINDS[1], 0.5), (*KINDS[2], 0.5)])
def test_traps_leave_gradients_finite(kind, shape, blur):
    nan, inf = np.nan, np.inf
    axes = slice(None, None, 1 if shape == "boxes" else 2)
    places = np.array([[0, 0, 0], [10, 0, 0], [0, 0, 10], [4, 0, 0], [nan, 0, 0], [inf, 0, 0], [1e30, 0, 0], [5, 0, 1]])
    places = places[:, axes]
    if shape == "outline":
        edges = [[4, 4], [4, 0], [nan, 0], [1, 1]], [[4, 0], [4, -4], [0, 0], [1, 1]], [1, 0, nan, 1]
        walls = vx.Outline.create(*(np.repeat(column, W, 0) for column in edges), np.arange(4 * W) % W == 0)
    else:
        sizes = np.array([[2, 8, 8], [0, 0, 0], [inf, 1, 1], [1, 1, 1], [nan, 1, 1], [1, 1, 1]])[:, axes]
        rotation = [0, 0, 0, nan, 0, 0] if shape == "rectangles" else None
        walls = vx.Walls.create(places[[7, 3, 2, 4, 0, 6]], sizes, rotation, [1, 0, inf, 1, nan, 1])
    agents, each, filters = vx.Agents.create(places[np.arange(A) % 8]), np.ones(A), {"mask": np.ones((A, S), bool)}
    if kind == "sounds":
        spans = [0, 10, 10, inf, 1, 1, 1, nan], [0, 10, 5, inf, 9, 9, inf, 9]
        sources = vx.Emitters.create(places, [1, 1, 1, 0, 1, nan, inf, 1], *spans, np.arange(8) % 4, multiplier=nan)
        senses = [vx.Sounds(threshold=threshold * each) for threshold in (0, 0.05, inf)]
    else:
        sources = vx.Noises.create(places, [0, 1, inf, -1, 1, 1, 1, nan], serial=np.arange(S))
        filters |= {"safe_areas": vx.SafeAreas.create([[-99, 0]], 2), "serials": (np.zeros(A, int), S)}
        options = itertools.product((0, 30, inf), (0, 0.5, inf))
        senses = [vx.Hearing(range=reach * each, min_strength=least, hear_own=each > 0) for reach, least in options]
    for sense, (occlusion, memory) in itertools.product(senses, [(0, 0), (0.5, 5), (1, inf)]):
        soft = smooth(sense.configure(occlusion=occlusion * each, occlusion_walls=3 * each, memory=memory), 0.1, blur)
        chance, slopes = answer_and_slopes(soft, agents, sources, walls, filters)
        floats = [leaf for leaf in jax.tree.leaves(slopes) if leaf.dtype == jnp.float32]
        assert all(np.isfinite(values).all() for values in (chance, *floats)), soft
        assert not np.asarray(chance)[4:6].any()


def test_the_edge_cases_of_the_laws():
    agents = vx.Agents.create([[0, 0], [30, 0]])
    faded, mute = vx.Emitters.create([[0, 0]], max_distance=20, mode=1), vx.Noises.create([[0, 0]], 0)
    cases = [(vx.Sounds(threshold=0), faded), (vx.Hearing(range=np.inf), mute), (vx.Hearing(min_strength=0.1), mute)]
    for sense, sources in [*cases, (vx.Hearing(range=0), mute.update(loudness=1))]:
        np.testing.assert_array_equal(smooth(sense, 1e-3).chance(agents, sources), sense.perceive(agents, sources).mask)
    np.testing.assert_array_equal(smooth(vx.Sounds()).chance(agents, vx.Emitters.create(np.zeros((0, 2)))), [0, 0])


def test_a_dead_row_changes_nothing_and_worlds_batch():
    sense, agents, sounds, walls, filters = world("sounds", "boxes", 0)
    spoilt = sounds.update(position=np.where(np.arange(S)[:, None], sounds.position, np.nan), active=True)
    both = jax.tree.map(lambda *leaves: np.stack(leaves), sounds, spoilt)
    chance = np.asarray(jax.jit(jax.vmap(lambda sounds: smooth(sense).chance(agents, sounds, walls, **filters)))(both))
    np.testing.assert_array_equal(chance[0], chance[1])
    np.testing.assert_allclose(chance[0], smooth(sense).chance(agents, sounds, walls, **filters), atol=1e-5)


def test_bad_arguments():
    with pytest.raises(ValueError, match="temperature must be one number above zero"):
        smooth(vx.Sounds(), 0)
    with pytest.raises(ValueError, match="blur must be one number above zero"):
        smooth(vx.Sounds(), blur=np.nan)
    with pytest.raises(TypeError, match="sense must be"):
        smooth(vx.Sounds)
    with pytest.raises(TypeError, match="Sounds takes no argument 'serials'"):
        smooth(vx.Sounds()).chance(vx.Agents.create([[0, 0]]), vx.Emitters.create([[0, 0]]), serials=(0, 1))
