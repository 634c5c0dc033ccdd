"""The array API under jit, vmap, scan and grad."""

import itertools
from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.optimiser import optimised

both_backends = pytest.mark.parametrize("backend", [b for b in ("xla", "native") if b in vx.available_backends()])


def world(seed, agents=5, sounds=4, walls=30):
    rng = np.random.default_rng(seed)
    return (
        vx.Sounds(threshold=rng.uniform(0, 0.1), occlusion=rng.uniform(0.3, 0.9, agents)),
        vx.Agents.create(rng.uniform(-30, 30, (agents, 3))),
        vx.Emitters.create(rng.uniform(-30, 30, (sounds, 3)), volume=rng.uniform(0.3, 1, sounds), max_distance=90),
        vx.Walls.create(rng.uniform(-20, 20, (walls, 3)), rng.uniform(2, 25, (walls, 3))),
    )


def on(backend, scene):
    return scene[0].configure(backend=backend), *scene[1:]


def stack(trees):
    return jax.tree.map(lambda *leaves: jnp.asarray(np.stack(leaves)), *trees)


def assert_same(got, expected):
    np.testing.assert_array_equal(got.index, expected.index)
    chex.assert_trees_all_close(got, expected, rtol=1e-5)


@pytest.mark.parametrize("batched", [axes for axes in itertools.product((0, None), repeat=4) if 0 in axes])
def test_vmap_with_any_operand_shared(batched):
    worlds = [world(seed) for seed in range(3)]
    chosen = [[w[i] if axis == 0 else worlds[0][i] for i, axis in enumerate(batched)] for w in worlds]
    operands = [stack([w[i] for w in worlds]) if axis == 0 else worlds[0][i] for i, axis in enumerate(batched)]
    got = jax.vmap(vx.Sounds.perceive, batched)(*operands)
    assert got.walls.any()
    assert_same(got, stack([vx.Sounds.perceive(*one) for one in chosen]))


@both_backends
@pytest.mark.slow
def test_nested_vmap_over_trees_of_walls_and_sounds(backend):
    worlds = [on(backend, world(seed, 20, 70, 90)) for seed in range(3)]
    sense, agents, emitters, walls = map(stack, zip(*worlds, strict=True))
    inner = jax.vmap(vx.Sounds.perceive, (0, None, 0, None))
    got = jax.vmap(inner, (None, 0, None, 0))(sense, agents, emitters, walls)
    one = [[j[0].configure(backend="auto").perceive(i[1], j[2], i[3]) for j in worlds] for i in worlds]
    assert_same(got, stack([stack(row) for row in one]))


def test_worlds_are_laid_out_inside_jit_and_vmap():
    def hear(key):
        agents, sounds, walls = (jax.random.uniform(k, (70, 2), maxval=80) for k in jax.random.split(key, 3))
        walls = vx.Walls.create(walls, (9, 1), rotation=walls[:, 0])
        return vx.Hearing(occlusion=0.8).perceive(vx.Agents.create(agents), vx.Noises.create(sounds[:9]), walls)

    keys = jax.random.split(jax.random.key(0), 2)
    got = jax.jit(jax.vmap(hear))(keys)
    assert got.walls.any()
    assert_same(got, stack([hear(key) for key in keys]))


@both_backends
def test_options_and_movement_compile_nothing_anew(backend):
    sense, agents, emitters, walls = on(backend, world(0))
    hearing, noises = vx.Hearing(backend=backend), vx.Noises.create(emitters.position)

    @jax.jit
    @chex.assert_max_traces(n=1)
    def tick(sense, hearing, states, agents, emitters, noises, walls):
        return sense.tick(states[0], agents, emitters, walls)[0], hearing.tick(states[1], agents, noises, walls)[0]

    chex.clear_trace_counter()
    states = sense.init(agents), hearing.init(agents)
    for step in (1, 2.5, np.float64(3), jnp.asarray(4), np.int8(5)):
        sense = sense.configure(threshold=step / 100, memory=step, occlusion_walls=int(step), margin=step)
        hearing = hearing.configure(range=step, min_strength=step, occlusion=1 / step, hear_own=bool(step > 2))
        agents, emitters, noises, walls = (
            rows.update(position=np.asarray(rows.position, np.float64) + 1)
            for rows in (agents, emitters, noises, walls)
        )
        states = tick(sense, hearing, states, agents, emitters, noises, walls.update(weight=step))
    assert states[0].mask.any()


def test_calls_outside_jit_compile_nothing_anew(caplog):
    def tick(step):
        sense, agents, emitters, walls = world(step, agents=11)  # No other test has compiled for this many.
        sense = sense.configure(memory=step)
        return sense.tick(sense.init(agents), agents, emitters, walls.update(weight=step), dt=step / 2)

    with jax.log_compiles():
        tick(1)
        assert "Compiling" in caplog.text
        caplog.clear()
        tick(2)
    assert "Compiling" not in caplog.text


@pytest.mark.parametrize("walls", [3, 200])
def test_walls_move_and_open_inside_scan(walls):
    """The last wall is a door between the agent and the sound. The others are shuffled about, far from both."""
    rng = np.random.default_rng(0)
    places = rng.uniform(100, 900, (4, walls, 3)).astype(np.float32)
    places[1] = places[0]
    places[:, -1] = [(5, 0, 0), (5, 50, 0), (5, 0, 0), (5, 0, 0)]
    weights = np.array([1, 1, 0, 2], np.float32)
    agents, emitters = vx.Agents.create([[0, 0, 0]]), vx.Emitters.create([[10, 0, 0]])

    def step(walls, change):
        walls = walls.update(position=change[0], weight=change[1])
        return walls, vx.Sounds(occlusion=0.5).perceive(agents, emitters, walls).loudness[0]

    _, loudness = jax.lax.scan(step, vx.Walls.create(places[0], 2), (places, weights))
    assert loudness.tolist() == [0.25, 0.5, 0.5, 0.125]


def test_the_tree_of_walls_is_sorted_again_only_when_it_grows_loose():
    rng = np.random.default_rng(0)
    position = rng.uniform(0, 500, (200, 3))
    walls = vx.Walls.create(position, 2)
    nudged, shuffled = walls.update(position=position + rng.random((200, 3))), walls.update(position=position[::-1])
    np.testing.assert_array_equal(nudged.index.tags, walls.index.tags)
    chex.assert_trees_all_equal(shuffled.index, vx.Walls.create(position[::-1], 2).index)


def one_wall():
    return vx.Walls.create([[10, 0, 0]], (1, 10, 10))


@partial(jax.jit, static_argnums=0)
@partial(jax.grad, argnums=(1, 2, 3, 4))
def slopes_of_loudness(call, sense, listener, source, volume):
    heard = getattr(sense, call)(vx.Agents.create(listener), vx.Emitters.create(source, volume), one_wall())
    return heard.loudness.sum()


@both_backends
@pytest.mark.parametrize("call", ["perceive", "loudest", "pairwise"])
@pytest.mark.parametrize("occlusion", [0.5, 1.0])
def test_gradients_are_those_of_the_law_at_the_winner(backend, call, occlusion):
    sense = vx.Sounds(occlusion=occlusion, backend=backend)
    operands = sense, jnp.zeros((1, 3)), jnp.array([[20.0, 0, 0], [5000, 0, 0]]), jnp.ones(2)
    by_sense, by_listener, by_source, by_volume = slopes_of_loudness(call, *operands)
    # loudness = volume * 10 / distance * occlusion
    slope = 10 / 20**2 * occlusion
    np.testing.assert_allclose(by_sense.occlusion, 0.5, rtol=1e-6)
    np.testing.assert_allclose(by_listener, [[slope, 0, 0]], rtol=1e-6)
    np.testing.assert_allclose(by_source, [[-slope, 0, 0], [0, 0, 0]], rtol=1e-6)
    np.testing.assert_allclose(by_volume, [0.5 * occlusion, 0], rtol=1e-6)
    assert by_sense.threshold == 0


def test_second_derivatives_and_strength():
    def loudness(x):
        return vx.Sounds().perceive(vx.Agents.create([[0, 0]]), vx.Emitters.create([[x, 0.0]], 1)).loudness[0]

    def strength(sense, loudness):
        return sense.perceive(vx.Agents.create([[0, 0]]), vx.Noises.create([[12, 0]], loudness)).strength[0]

    assert jax.grad(jax.grad(loudness))(20.0) == pytest.approx(20 / 20**3)
    by_sense, by_loudness = jax.grad(strength, (0, 1))(vx.Hearing(), 2.0)
    assert (by_sense.range, by_loudness) == pytest.approx((12 / 30**2, 1))


TRAPS = [
    {},
    {"occlusion": 0},
    {"occlusion": 0, "threshold": 0, "range": np.inf},
    {"threshold": np.inf, "range": 0, "memory": np.inf, "occlusion_walls": np.inf},
]


def every_output(sounds, hearing, listeners, sources, level, near, far):
    agents, walls = vx.Agents.create(listeners), one_wall().update(weight=0.5)
    emitters = vx.Emitters.create(sources, level, near, far, mode=np.arange(len(sources)) % 4, multiplier=level)
    total = 0
    for sense, rows in ((sounds, emitters), (hearing, vx.Noises.create(sources, level))):
        state, _ = sense.tick(sense.init(agents), agents, rows, walls)
        for heard in (sense.loudest(agents, rows, walls), sense.pairwise(agents, rows, walls)):
            total += (heard.loudness + getattr(heard, "strength", 0) + jnp.where(heard.mask, heard.distance, 0)).sum()
        total += state.loudness.sum() + state.position.sum()
    return total


def trap_operands(options):
    sounds = vx.Sounds(**{name: value for name, value in options.items() if name != "range"})
    hearing = vx.Hearing(**{name: value for name, value in options.items() if name != "threshold"})
    listeners = jnp.array([[0.0, 0, 0], [20, 0, 0], [1e6, 0, 0]])
    sources = jnp.array([[20.0, 0, 0]] * 8)
    return [sounds, hearing, listeners, sources, jnp.arange(8.0), jnp.repeat(jnp.array([0.0, 9]), 4), jnp.full(8, 9.0)]


gradients = jax.jit(jax.value_and_grad(every_output, range(7)))


@pytest.mark.parametrize("options", TRAPS)
def test_no_nan_in_values_or_gradients(options):
    with jax.debug_nans():
        chex.assert_tree_all_finite(gradients(*trap_operands(options)))


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_bad_row_changes_no_other_rows_gradients(poison):
    """Row 0 is the one that index -1 is clipped to."""
    clean = trap_operands({"occlusion": 0.5})
    clean[2], clean[4] = clean[2].at[0].set(1e15), clean[4].at[0].set(-1)  # out of earshot, and silent
    clean[6] = clean[6].at[4].set(1e4)
    bad = [*clean[:2], *(values.at[0].set(poison) for values in clean[2:])]
    chex.assert_trees_all_close(gradients(*bad), gradients(*clean))


def test_a_negative_gradient_is_still_a_sense():
    negated = jax.tree.map(jnp.negative, vx.Hearing())
    assert negated.range == -30
    assert all(leaf.dtype == jnp.float32 for leaf in jax.tree.leaves((negated, vx.Sounds(threshold=1))))


@both_backends
def test_traced_options_are_clamped(backend):
    @jax.jit
    def hear(threshold, occlusion, occlusion_walls):
        sense = vx.Sounds(threshold=threshold, occlusion=occlusion, occlusion_walls=occlusion_walls, backend=backend)
        return sense.perceive(vx.Agents.create([[0, 0, 0]]), vx.Emitters.create([[20, 0, 0]]), one_wall()).loudness[0]

    assert hear(0.0, 7.0, 3.0) == 0.25
    assert hear(-1.0, -7.0, 3.0) == 0
    assert hear(np.nan, 0.5, -3.0) == 0.25
    assert hear(0.0, 0.5, 0.9) == 0.25


@pytest.mark.slow
def test_it_runs_with_jit_disabled():
    expected = vx.Sounds.perceive(*world(0, walls=90))
    with jax.disable_jit():
        assert_same(vx.Sounds.perceive(*world(0, walls=90)), expected)


def test_x64_changes_nothing():
    expected = vx.Sounds.perceive(*world(0, 9, 40, 90))
    jax.config.update("jax_enable_x64", True)
    try:
        for backend in {"xla", "auto"}:
            sense, agents, emitters, walls = on(backend, world(0, 9, 40, 90))
            state, heard = sense.tick(sense.init(agents), agents, emitters, walls.update(weight=1.0))
            chex.assert_trees_all_equal_dtypes((state, heard), (sense.init(agents), expected))
            assert_same(heard, expected)
    finally:
        jax.config.update("jax_enable_x64", False)


@both_backends
@pytest.mark.parametrize("method", ["perceive", "pairwise"])
def test_an_agent_gets_the_same_bits_in_a_crowd_of_any_size(backend, method):
    rng = np.random.default_rng(0)
    position, emitters = rng.uniform(0, 90, (64, 3)), vx.Emitters.create(rng.uniform(0, 90, (3, 3)))
    judge = partial(optimised(getattr(vx.Sounds, method)), vx.Sounds(threshold=0, backend=backend))
    pairs = [judge(vx.Agents.create(two), emitters) for two in np.split(position, 32)]
    joined = jax.tree.map(lambda *leaves: np.concatenate(leaves), *pairs)
    chex.assert_trees_all_equal(joined, judge(vx.Agents.create(position), emitters))


def test_gradients_are_finite_over_the_range_that_the_manual_states():
    values = jnp.array([0, 1e-6, 1, 1e9])
    a, b, c, d = (grid.ravel() for grid in jnp.meshgrid(*[values] * 4))

    def total(a, b, c, d):
        return vx.strength(a, b, c).sum() + sum(vx.attenuate(a, b, c, d, mode).sum() for mode in range(4))

    assert jnp.isfinite(jnp.stack(jax.jit(jax.grad(total, (0, 1, 2, 3)))(a, b, c, d))).all()
