"""What agents remember between ticks."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx

AGENTS = vx.Agents.create([[0, 0, 0], [6, 0, 0], [900, 0, 0]])
NOISES = vx.Noises.create([[15, 0, 0], [0, 400, 0]], source=[7, 8], kind=[3, 4])
QUIET = NOISES.update(active=False)


def after_a_noise(sense):
    return sense.tick(sense.init(AGENTS), AGENTS, NOISES)[0]


def test_a_noise_fills_every_key_and_silence_fills_none():
    state = after_a_noise(vx.Hearing())
    assert state.mask.tolist() == [True, True, False]
    assert state.position.tolist() == [[15, 0, 0], [15, 0, 0], [0, 0, 0]]
    assert (state.source.tolist(), state.kind.tolist()) == ([7, 7, -1], [3, 3, 0])
    assert state.age.tolist() == [0, 0, np.inf]
    np.testing.assert_allclose(state.strength, [0.5, 0.7, 0], rtol=1e-6)


def test_memory_holds_at_its_limit_and_ends_just_after():
    sense = vx.Hearing(memory=[1, 2, 2])
    state, remembered = after_a_noise(sense), []
    for _ in range(5):
        state, heard = sense.tick(state, AGENTS, QUIET, dt=0.5)
        assert not heard.mask.any()
        remembered.append(int(state.mask.sum()))
    assert remembered == [2, 2, 1, 1, 0]
    chex.assert_trees_all_equal(state, sense.init(AGENTS))


def test_a_quieter_sound_overwrites_a_louder_memory_in_two_dimensions():
    sense, agents = vx.Sounds(), vx.Agents.create([[0, 0]])
    state, _ = sense.tick(sense.init(agents), agents, vx.Emitters.create([[1, 2]]))
    state, _ = sense.tick(state, agents, vx.Emitters.create([[0, 20]]))
    assert (state.position.tolist(), state.loudness.tolist()) == ([[0, 20]], [0.25])


def test_agents_that_are_not_due_are_left_as_they_are():
    sense = vx.Hearing(memory=1)
    before = after_a_noise(sense)
    state, _ = sense.tick(before, AGENTS, QUIET, dt=[9, 0.25, 9], due=[False, True, True])
    assert state.age.tolist() == [0, 0.25, np.inf]
    state, heard = sense.tick(sense.init(AGENTS), AGENTS, NOISES, due=[False, True, True])
    assert heard.mask.tolist() == state.mask.tolist() == [False, True, False]


def test_memory_is_cleared_for_chosen_agents():
    state = after_a_noise(vx.Hearing())
    assert jax.jit(vx.Memory.clear)(state, jnp.array([True, False, True])).source.tolist() == [-1, 7, -1]
    chex.assert_trees_all_equal(state.clear(), vx.Hearing().init(AGENTS))


def test_a_fresh_state_can_be_donated():
    sense = vx.Hearing()
    state, _ = jax.jit(sense.tick, donate_argnums=0)(sense.init(AGENTS), AGENTS, NOISES)
    chex.assert_trees_all_equal(state, after_a_noise(sense))


def test_ticks_with_no_sources_at_all():
    for sense, sources in ((vx.Sounds(), vx.Emitters), (vx.Hearing(), vx.Noises)):
        state, _ = sense.tick(sense.init(AGENTS), AGENTS, sources.create([]))
        chex.assert_trees_all_equal(state, sense.init(AGENTS))


@pytest.mark.parametrize(("age", "memory"), [(0, 3600), (30 * 86400 - 600, 30 * 86400)], ids=["an hour", "30 days"])
def test_long_memories_end_within_a_tick(age, memory):
    sense = vx.Hearing(memory=memory)
    agents, quiet = AGENTS, vx.Noises.create([])
    state = sense.tick(after_a_noise(sense), agents, quiet, dt=age)[0]

    def tick(carry):
        return sense.tick(carry[0], agents, quiet, dt=1 / 60)[0], carry[1] + 1

    expected = (memory - age) * 60
    _, ticks = jax.lax.while_loop(lambda carry: carry[0].mask[0] & (carry[1] < 2 * expected), tick, (state, 0))
    assert expected <= ticks <= expected + 1
