"""Observations point along the way that sound came, and Hunt plays with corners on a fixed plan."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vluxy_jax as vx
from vluxy_jax import envs
from vluxy_jax.levels.grids import plan_from_grid

observe = jax.jit(envs.observe, static_argnames="distance")
observe_memory = jax.jit(envs.observe_memory, static_argnames="distance")

# A corridor that doubles back twice.
GRID = np.zeros((5, 6), bool)
GRID[1, :5] = GRID[3, 1:] = True
KEY = jax.random.key(0)


def test_an_agent_that_follows_its_ears_gets_round_the_bends():
    edges = plan_from_grid(GRID, cell_size=2).edges
    walls = vx.Outline.create(edges[:, 0], edges[:, 1]).with_corners()
    sense, noise = vx.Hearing(range=1e4, occlusion=0, wavelength=0.68), vx.Noises.create([[11, 9]])

    def step(state, _):
        position, memory = state
        agents = vx.Agents.create(position)
        memory, heard = sense.tick(memory, agents, noise, walls)
        now, last = envs.observe(heard, agents, noise, distance=True), envs.observe_memory(memory, agents)
        return (position + 0.1 * now[:, 2:4], memory), (position[0], now[0], last[0])

    start = vx.Agents.create([[1, 1]])
    walk = jax.jit(lambda: jax.lax.scan(step, (start.position, sense.init(start)), length=330)[1])
    trail, now, last = jax.device_get(walk())
    length = np.hypot(9, 1) + 2 + np.hypot(8, 2) + 2 + np.hypot(9, 1)
    assert_allclose(now[0, 2:], [*np.divide([9, 1], np.hypot(9, 1)), length], rtol=1e-3)
    assert np.hypot(*(trail[-1] - [11, 9])) < 0.11
    assert not GRID[*(trail // 2).astype(int).T[::-1]].any()
    assert_allclose(last[:, :4], now[:, :4], atol=1e-6)


def test_memory_leads_to_where_the_sound_seemed_to_come_from():
    agent = vx.Agents.create([[1, 1]])
    place, seeming, one = np.float32([[9, 1]]), np.float32([[1, 4]]), np.ones(1, np.float32)
    memory = vx.Memory(np.zeros(1, np.int32), place, one, one, one, apparent=seeming)
    assert_array_equal(observe_memory(memory, agent, distance=True), [[1, 1, 0, 1, 3, 1]])
    assert_array_equal(observe_memory(replace(memory, apparent=None), agent, distance=True), [[1, 1, 1, 0, 8, 1]])


def test_a_straight_sound_keeps_the_height_and_the_gradient_of_its_source():
    agent, radio = vx.Agents.create([[0, 0]]), vx.Emitters.create([[3, 12, 4]])
    one = np.ones((1, 1), np.float32)
    bare = vx.Heard(np.zeros((1, 1), np.int32), one, 13 * one, 0 * one)

    @jax.jit
    @jax.value_and_grad
    def ahead(position, heard):
        return envs.observe(heard, agent, radio.update(position=position))[0, 2]

    for heard in (bare, replace(bare, apparent=np.float32([[[3, 4]]]))):
        value, slope = ahead(radio.position, heard)
        assert_allclose([value, *slope[0]], [3 / 13, *np.divide([160, -36, -12], 13**3)], rtol=1e-5)
    assert ahead(radio.position, replace(bare, apparent=np.float32([[[3, -4]]])))[0] == pytest.approx(0.6)


def test_hunters_hear_round_the_corners_of_a_plan():
    def hearing(key):
        return vx.Hearing(range=jax.random.uniform(key, minval=1e4, maxval=2e4), occlusion=0)

    env = envs.Hunt(hunters=1, hiders=1, plan=GRID, scale=2, hearing=hearing, wavelength=2.4, damping=0.9)
    state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(env.reset, KEY)[1])
    # The first step ends an episode in which nobody plays, and so starts a real one.
    actions = {"hunter_0": np.int32(0), "hider_0": np.int32(1)}
    state = jax.device_get(env.step(KEY, state, actions)[1])
    assert [(sense.wavelength, sense.damping) for sense in (state.sounds, state.hearing)] == [
        pytest.approx((2.4, 0.9))
    ] * 2
    state = state.replace(position=np.float32([[6, 1], [5, 5]]), heading=np.zeros(2, np.int32))
    observations, state, *_ = env.step(KEY, state, actions)
    heard, strength, *direction = np.asarray(observations["hunter_0"])[6:10]
    detour = 2 * np.hypot(4, 1) + 2 - 4
    assert heard
    assert strength == pytest.approx(0.16 * 0.9**detour / np.sqrt(1 + 40 * detour / 2.4), abs=0.0011)
    assert_allclose(direction, np.divide([4, 1], np.hypot(4, 1)), atol=1e-3)
    assert_allclose(np.asarray(state.noise_memory.apparent)[0], [10, 2], atol=1e-3)


def test_a_sense_with_a_wavelength_has_the_plan_baked_unless_it_is_switched_off():
    def is_baked(**options):
        return envs.Hunt(plan=GRID, **options)._building.outline.corners is not None

    assert is_baked(sounds=vx.Sounds(wavelength=1))
    assert not is_baked(sounds=vx.Sounds(wavelength=1), wavelength=0)
    assert not is_baked()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wavelength": 1}, "a wavelength needs a fixed plan"),
        ({"hearing": vx.Hearing(wavelength=1)}, "a wavelength needs a fixed plan"),
        ({"sounds": lambda key: vx.Sounds(wavelength=jax.random.uniform(key))}, "a wavelength needs a fixed plan"),
        ({"plan": GRID, "wavelength": -1}, "Hunt: wavelength must be zero or more"),
        ({"plan": GRID, "damping": 2}, "Hunt: damping must be from 0 to 1"),
    ],
)
def test_hunt_refuses_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        envs.Hunt(**options)
