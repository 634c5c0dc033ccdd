import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vluxy_jax as vx
from vluxy_jax import envs

# Outside `jit`, each operation is compiled alone for each shape. So only a few tests call them that way.
observe = jax.jit(envs.observe, static_argnames=("distance", "kinds"))
observe_memory = jax.jit(envs.observe_memory, static_argnames=("distance", "kinds"))

AGENT = vx.Agents.create([[1.0, 1.0]])
RADIOS = vx.Emitters.create([[13.0, 17.0], [1.0, 6.0], [900.0, 0.0]])
SOUNDS = vx.Sounds()


def test_slots_hold_the_loudest_in_order_then_zeros():
    rows = envs.observe(SOUNDS.loudest(AGENT, RADIOS, k=3), AGENT, RADIOS, distance=True, kinds=2, kind=[0, 1, 1])
    assert rows.dtype == jnp.float32
    assert_allclose(rows, [[1, 0.5, 0, 1, 5, 0, 1, 1, 0.25, 0.6, 0.8, 20, 1, 0, *[0] * 7]], atol=1e-6)


@pytest.mark.parametrize("rotation", [np.pi / 2, [np.pi / 2], [[[0, -1], [1, 0]]]])
def test_an_agent_that_faces_a_source_has_it_ahead(rotation):
    rows = observe(SOUNDS.loudest(AGENT, RADIOS, k=2), AGENT, RADIOS, rotation=rotation)
    assert_allclose(rows, [[1, 0.5, 1, 0, 1, 0.25, 0.8, -0.6]], atol=1e-6)


def test_turning_and_moving_a_3d_world_with_its_agents_changes_nothing():
    random = np.random.default_rng(0)
    ears, places = random.normal(size=(2, 5, 3)) * 20
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]

    def rows(turn, shift):
        agents, radios = vx.Agents.create(ears @ turn.T + shift), vx.Emitters.create(places @ turn.T + shift)
        return observe(SOUNDS.perceive(agents, radios), agents, radios, rotation=turn, distance=True)

    assert rows(turn, 7)[:, 0].all()
    assert_allclose(rows(turn, 7), rows(np.eye(3), 0), atol=1e-4)


def test_memory_points_at_the_old_place_from_the_new_one_and_then_fades():
    sense, noises = vx.Hearing(memory=1), vx.Noises.create([[16.0, 1.0]], kind=1)
    memory, heard = sense.tick(sense.init(AGENT), AGENT, noises)
    assert_allclose(observe(heard, AGENT, noises, kinds=2), [[1, 0.5, 1, 0, 0, 1]])
    moved, gone = AGENT.update(position=[[16.0, 5.0]]), noises.update(position=[[500.0, 500.0]], kind=0)
    memory, _ = sense.tick(memory, moved, gone, dt=0.75)
    assert_allclose(observe_memory(memory, moved, distance=True, kinds=2), [[1, 0.5, 0, -1, 4, 0, 1, 0.75]])
    assert not observe_memory(memory, moved.update(active=False)).any()
    memory, _ = sense.tick(memory, moved, gone, dt=0.75)
    assert_array_equal(observe_memory(memory, moved, distance=True, kinds=2), np.zeros((1, 8)))


def test_a_remembered_sound_has_the_kind_of_its_row():
    memory, _ = SOUNDS.tick(SOUNDS.init(AGENT), AGENT, RADIOS)
    assert_array_equal(envs.observe_memory(memory, AGENT, kinds=2, kind=[0, 1, 0]), [[1, 0.5, 0, 1, 0, 1, 0]])


@jax.jit
def seen(others):
    radios = RADIOS.update(position=jnp.stack([others, jnp.array([1.0, 6.0]), others]))
    heard = SOUNDS.loudest(AGENT, radios, k=3)
    return observe(heard, AGENT, radios, distance=True, kinds=2, kind=1, bearing_noise=0.3, key=jax.random.key(0))


@pytest.mark.parametrize("unheard", [[-700.0, 3.0], [np.nan, 0.0], [np.inf, -np.inf]])
def test_nothing_leaks_about_unheard_sources_in_values_or_gradients(unheard):
    assert_array_equal(seen(jnp.array(unheard)), seen(jnp.array([900.0, 0.0])))
    assert not seen(jnp.array(unheard))[0, 7:].any()
    assert_array_equal(jax.grad(lambda others: seen(others).sum())(jnp.array(unheard)), [0, 0])


def test_odd_scenes_stay_finite():
    agents = vx.Agents.create([[0, 0, 0], [np.nan, 0, 0], [3e38, 0, 0]])
    sense, noises = vx.Hearing(range=np.inf), vx.Noises.create([[0, 0, 0], [-3e38, 0, 0]], loudness=np.inf)
    memory, heard = sense.tick(sense.init(agents), agents, noises)
    rows = observe(heard, agents, noises, distance=True, rotation=[0, 1, np.nan])
    assert np.isfinite(rows).all()
    assert np.isfinite(observe_memory(memory, agents.update(position=np.full((3, 3), -3e38)), distance=True)).all()
    assert rows[0, 0] == 1
    assert not rows[0, 2:].any()
    assert not rows[1].any()
    nothing = vx.Emitters.create(np.zeros((0, 2)))
    assert_array_equal(observe(SOUNDS.loudest(AGENT, nothing, k=2), AGENT, nothing), np.zeros((1, 8)))


def test_bearing_noise_turns_directions_by_the_spread_asked_for():
    heard = SOUNDS.perceive(AGENT, RADIOS)
    noisy = jax.vmap(lambda key: observe(heard, AGENT, RADIOS, bearing_noise=0.2, key=key)[0])
    flag, loudness, x, y = np.asarray(jax.jit(noisy)(jax.random.split(jax.random.key(0), 4000))).T
    assert set(zip(flag, loudness, strict=True)) == {(1, 0.5)}
    assert_allclose(np.hypot(x, y), 1, atol=1e-6)
    assert_allclose([np.arctan2(y, x).mean(), np.arctan2(y, x).std()], [np.pi / 2, 0.2], atol=0.01)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bearing_noise": 0.1}, "needs a key"),
        ({"bearing_noise": -1}, "zero or more"),
        ({"kinds": 2}, "pass kind"),
        ({"kinds": -1}, "kinds must be a count"),
        ({"rotation": np.eye(3)}, "rotation"),
        ({"agents": vx.Agents.create(np.zeros((2, 2)))}, "there are 2 agents"),
        ({"sources": vx.Noises.create([[0, 0]])}, "did not come from these sources"),
        ({"heard": SOUNDS.init(AGENT)}, "must be a sense's vx.Heard"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        envs.observe(**{"heard": SOUNDS.perceive(AGENT, RADIOS), "agents": AGENT, "sources": RADIOS} | change)
