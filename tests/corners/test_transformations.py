"""Sound round corners under jit, vmap, scan and grad, with memory and in explanations."""

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx

# A wall along z, with a door from z = 0 to 1.
WALLS = vx.Walls.create([[0, -50], [0, 51], [0, 0.5]], [[0.2, 100], [0.2, 100], [0.2, 1]], weight=[3, 3, 1])
WALLS = WALLS.with_corners(doors=[2])
EARS, PLACES = jnp.array([[4, 1, -3], [-2, 0, 2], [3, 0, 7.0]]), jnp.array([[-4, 0, -3.0]])
AGENTS, ALARM = vx.Agents.create(EARS), vx.Emitters.create(PLACES, 1, 1)
SENSE = vx.metres.sounds(threshold=1e-4, occlusion=0.1, wavelength=0.68, damping=0.95)


def with_door(weight):
    return WALLS.update(weight=[3, 3, weight])


def test_doors_and_wavelengths_under_nested_vmaps(native_backend):
    def hear(weight, wavelength):
        return SENSE.configure(wavelength=wavelength, backend=native_backend).perceive(AGENTS, ALARM, with_door(weight))

    heard = jax.jit(jax.vmap(jax.vmap(hear, (None, 0)), (0, None)))(jnp.array([0, 1, 0.5]), jnp.array([0.68, 0]))
    np.testing.assert_array_equal(heard.walls[:, :, 0], [[0, 3], [1, 3], [0.5, 3]])
    np.testing.assert_allclose(heard.loudness[:, 0, 0] / heard.loudness[0, 0, 0], [1, 0.1, 0.1**0.5], 1e-6)
    np.testing.assert_array_equal(heard.apparent[:, 1, :2], np.broadcast_to(PLACES, (3, 2, 3)))


def test_memory_keeps_where_the_sound_seemed_to_come_from():
    sense = SENSE.configure(memory=1.5)

    def step(state, is_playing):
        state, _ = sense.tick(state, AGENTS, ALARM.update(active=is_playing), WALLS, dt=1)
        return state, (state.apparent[0], state.position[0])

    _, (apparent, position) = jax.lax.scan(step, sense.init(AGENTS), jnp.array([True, False, False]))
    corner = [0.1007, 1 - 4.921 / 10.042, 0.0007]
    np.testing.assert_allclose(apparent, [corner, corner, [0, 0, 0]], atol=1e-3)
    np.testing.assert_array_equal(position, [PLACES[0], PLACES[0], [0, 0, 0]])


def test_a_sense_may_gain_and_lose_its_wavelength_between_ticks():
    plain = SENSE.configure(wavelength=0)
    state = jax.eval_shape(SENSE.tick, plain.init(AGENTS), AGENTS, ALARM, WALLS)[0]
    assert state.apparent.shape == (3, 3)
    chex.assert_trees_all_equal_shapes(jax.eval_shape(plain.tick, state, AGENTS, ALARM, WALLS)[0], state)


def by_hand(wavelength, damping, occlusion, ear, place):
    """The loudness through the shut door for the first listener, whose path bends at both jambs of one side."""
    jamb = jnp.array([0.1, 0]) + 0.001 / 2**0.5
    flat = jnp.linalg.norm(ear[::2] - jamb) + 2 * jamb[0] + jnp.linalg.norm(place[::2] - jamb * jnp.array([-1, 1]))
    path = jnp.hypot(flat, ear[1] - place[1])
    detour = path - jnp.linalg.norm(ear - place)
    return occlusion * damping**detour / jnp.sqrt(1 + 40 * detour / wavelength) / path


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "call"), [("xla", "loudest"), ("auto", "perceive"), ("auto", "pairwise")])
def test_gradients_are_those_of_the_law(backend, call):
    def loudness(wavelength, damping, occlusion, ear, place):
        sense = SENSE.configure(wavelength=wavelength, damping=damping, occlusion=occlusion, backend=backend)
        # The second is silent, the third is on the source, and the fourth is nowhere.
        ears = jnp.stack([ear, ear * 1e4, place, jnp.full(3, jnp.inf)])
        heard = getattr(sense, call)(vx.Agents.create(ears), vx.Emitters.create(place[None], 1, 1), WALLS)
        return heard.loudness.sum() + 0 * heard.apparent.sum()

    arguments = 0.68, 0.95, 0.1, EARS[0], PLACES[0]
    got, expected = (jax.jit(jax.grad(each, range(5)))(*arguments) for each in (loudness, by_hand))
    chex.assert_trees_all_close(got, expected, rtol=1e-4)


def test_an_explanation_lists_the_corners_and_the_doors():
    (bent,), (straight,), _ = SENSE.explain(AGENTS, ALARM, WALLS, wall_names=["south", "north", "door"])
    np.testing.assert_allclose(np.array(bent.corners)[:, ::2], [[0.1007, 0.0007], [-0.1007, 0.0007]], atol=1e-4)
    assert (bent.reason, bent.walls, bent.crossed_names) == ("heard", 1, ("door",))
    assert bent.detour == pytest.approx(bent.distance - 65**0.5, rel=1e-5)
    assert bent.loudness == pytest.approx(float(by_hand(0.68, 0.95, 0.1, EARS[0], PLACES[0])), rel=1e-5)
    assert bent.loudness == pytest.approx(bent.volume * bent.roll_off * bent.detour_share * 0.1, rel=1e-5)
    assert (straight.corners, straight.detour, straight.detour_share) == ((), 0, 1)
