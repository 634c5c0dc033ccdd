import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import vluxy_jax as vx
from vluxy_jax.envs import Hunt, to_pettingzoo
from vluxy_jax.envs.hunt.renew import renew_if

KEY = jax.random.key(0)
ENV = Hunt()
WALK, RUN, DECOY = 1, 9, 17
FOOTSTEPS, REMEMBERED_FOOTSTEPS, SOUND = slice(6, 10), slice(10, 15), slice(15, 19)


def staged(*places, **changes):
    """A world with one wall, from x = 29.5 to 30.5, where all face +x. Agents with no place are far away."""
    _, state = ENV.reset(KEY)
    position = [*places, *([1000.0 * row, 0] for row in range(len(places), 6))]
    walls = state.walls.update(position=np.tile([30, 0], (20, 1)), size=[1, 200], active=np.arange(20) == 0)
    quiet = {"sound_memory": state.sound_memory.clear(), "radio_phase": jnp.full(4, 4, jnp.int32)}
    still = {"position": jnp.array(position, jnp.float32), "heading": jnp.zeros(6, jnp.int32), "walls": walls}
    return state.replace(**quiet | still | changes)


def step(state, method=ENV.step, **actions):
    return method(KEY, state, {agent: np.int32(actions.get(agent, 0)) for agent in ENV.agents})


def random_play(env, worlds, steps):
    def one_world(key):
        def tick(state, key):
            actions = jax.random.randint(key, (env.num_agents,), 0, 18)
            obs, state, *outcome = env.step(key, state, dict(zip(env.agents, actions, strict=True)))
            return state, (obs, state, *outcome)

        return jax.lax.scan(tick, env.reset(key)[1], jax.random.split(key, steps))[1]

    return jax.device_get(jax.jit(jax.vmap(one_world))(jax.random.split(KEY, worlds)))


def test_it_follows_jaxmarl():
    obs, state = ENV.reset(jax.random.PRNGKey(0))
    actions = {agent: ENV.action_space(agent).sample(jax.random.key(i)) for i, agent in enumerate(ENV.agents)}
    later, after, rewards, dones, _ = ENV.step(KEY, state, actions)
    assert set(obs) == set(later) == set(rewards) == set(dones) - {"__all__"} == set(ENV.agents)
    assert all(ENV.observation_space(agent).contains(later[agent]) for agent in ENV.agents)
    assert all(ENV.action_space(agent).contains(actions[agent]) for agent in ENV.agents)
    assert [jax.typeof(x) for x in jax.tree.leaves(after)] == [jax.typeof(x) for x in jax.tree.leaves(state)]


def test_running_is_louder_than_walking_and_standing_is_silent():
    state = staged([0, 0], [0, 500], [5, 0])
    stand, walk, run = (step(state, hider_0=action)[0]["hunter_0"][FOOTSTEPS] for action in (0, WALK, RUN))
    assert not stand.any()
    assert_allclose(walk, [1, 0.16 - 6 / 80, 1, 0], atol=1e-6)
    assert_allclose(run, [1, 0.49 - 6.75 / 80, 1, 0], atol=1e-6)


def test_turning_left_puts_what_was_ahead_on_the_right():
    obs, state, *_ = step(staged([0, -1], [0, 500], [5, 0]), hunter_0=WALK + 2, hider_0=WALK)
    assert_allclose(state.position[0], [0, 0])
    assert_allclose(obs["hunter_0"][FOOTSTEPS][2:], [0, -1], atol=1e-6)


def test_a_wall_muffles_stops_deflects_and_shields():
    obs, *_ = step(staged([25, 0], [40, 0], [32.5, -1.75]), hider_0=RUN + 2)
    assert_allclose(obs["hunter_1"][FOOTSTEPS][1] - obs["hunter_0"][FOOTSTEPS][1], 0.49 / 2, atol=1e-6)
    _, state, rewards, *_ = step(staged([29.4, 0], [29, 50], [30.6, 0]), hunter_0=RUN, hunter_1=RUN + 1)
    assert_allclose(state.position[:2], [[29.4, 0], [29, 50 + 2.5 / 2**0.5]], atol=1e-5)
    assert state.blocked[:2].all()
    assert not any(rewards.values())


def test_a_decoy_plays_where_it_was_dropped_and_a_radio_where_its_hider_is():
    _, state, *_ = step(staged([0, 0], [0, 500], [0, 8]), hider_0=DECOY)
    obs, state, *_ = step(state.replace(position=state.position.at[2].set(jnp.array([3.0, 0.0]))), hider_0=DECOY)
    assert_allclose(obs["hunter_0"][SOUND], [1, 0.5, 0, 1])
    obs, *_ = step(state.replace(step=jnp.int32(11)))
    assert_allclose(obs["hunter_0"][SOUND], [1, 1, 1, 0])
    assert not obs["hider_0"][SOUND].any()


def test_catchers_share_the_reward_and_the_caught_fall_silent():
    obs, state, rewards, dones, infos = step(staged([0, 0], [2, 0], [1, 0]))
    assert [rewards[agent] for agent in ENV.agents] == [0.5, 0.5, -1, 0, 0, 0]
    assert [agent for agent, done in dones.items() if done] == ["hider_0"]
    assert_array_equal(infos["caught"], np.arange(6) == 2)
    obs, state, rewards, *_ = step(state, hider_0=RUN)
    assert not any(rewards.values())
    assert not obs["hider_0"].any()
    assert not obs["hunter_0"][ENV.hearing_inputs].any()


def test_the_last_catch_ends_the_episode():
    _, state, _, dones, infos = step(staged([0, 0], [9, 0], [1, 0], playing=jnp.arange(6) < 3))
    assert all(dones.values())
    assert not infos["truncated"].any()
    assert state.playing.all()
    assert state.step == 0


def test_resetting_one_world_of_a_batch_clears_only_its_memory():
    _, state, *_ = step(staged([0, 0], [0, 500], [5, 0]), hider_0=RUN)
    batch = jax.tree.map(lambda leaf: jnp.stack([leaf] * 3), state).replace(step=jnp.array([1, 199, 1], jnp.int32))
    obs, after, _, dones, _ = jax.jit(jax.vmap(step))(batch)
    assert_array_equal(dones["__all__"], [False, True, False])
    assert_array_equal(obs["hunter_0"][:, REMEMBERED_FOOTSTEPS][:, ::4], [[1, 0.25], [0, 0], [1, 0.25]])
    for world, expected in enumerate([state.walls, ENV.reset(KEY)[1].walls, state.walls]):
        for leaf, wanted in zip(jax.tree.leaves(after.walls), jax.tree.leaves(expected), strict=True):
            assert_allclose(leaf[world], wanted, atol=1e-4)


renew_row = jax.jit(jax.vmap(lambda due, seed: renew_if(due, jnp.square, seed, jnp.float32(-1))))
renew_table = jax.jit(jax.vmap(renew_row))


@pytest.mark.parametrize("share", [0, 0.1, 0.7, 1])
def test_renewing_a_batch_equals_choosing_for_each_world(share):
    due, seed = np.random.default_rng(0).random((2, 70)) < share, np.arange(140.0).reshape(2, 70)
    assert_array_equal(renew_row(due[0], seed[0]), np.where(due, seed**2, -1)[0])
    assert_array_equal(renew_table(due, seed), np.where(due, seed**2, -1))


def test_each_episode_has_new_connected_rooms_and_options_and_nobody_crosses_a_wall():
    def hearing(key):
        return vx.Hearing(range=jax.random.uniform(key, minval=40, maxval=90), occlusion=0.5)

    env = Hunt(rooms=(5, 3), room_size=8, max_steps=30, hearing=hearing, k=2, bearing_noise=0.1)
    obs, state, rewards, *_ = random_play(env, worlds=8, steps=65)
    assert state.walls.count == 32
    assert all(env.observation_space(agent).contains(obs[agent][0, 9]) for agent in env.agents)
    assert not sum(rewards.values()).any()
    assert len(np.unique(state.hearing.range)) == len(np.unique(state.walls.size[..., 2, 1])) >= 24
    assert state.blocked.mean() > 0.1
    for world, at in np.ndindex(8, 64):
        center, half = state.walls.position[world, at], state.walls.size[world, at] / 2
        boxes = shapely.box(*(center - half).T, *(center + half).T)
        if state.step[world, at + 1]:
            paths = shapely.linestrings(state.position[world, at : at + 2].transpose(1, 0, 2))
            assert not shapely.intersects(paths[:, None], boxes).any()
        if state.step[world, at] == 0:
            floor = shapely.box(0, 0, 40, 24) - shapely.union_all(boxes)
            assert floor.geom_type == "Polygon"
            assert shapely.contains_xy(floor, state.position[world, at]).all()


def test_on_a_grid_agents_stay_in_its_largest_part():
    env = Hunt(plan=np.eye(8, 12, dtype=bool), scale=2, max_steps=50)
    _, state, *_ = random_play(env, worlds=16, steps=120)
    column, row = np.moveaxis(state.position // 2, -1, 0)
    assert ((column > row) & (row >= 0) & (row < 8) & (column < 12)).all()
    assert len(np.unique(column * 8 + row)) == 60
    assert env.render(jax.tree.map(lambda leaf: leaf[0, 0], state), pixels=260).shape == (180, 260, 3)


def test_the_scripted_hider_drops_a_decoy_and_then_runs_away():
    obs, state, *_ = step(staged([0, 0], [0, 500], [10, 0], heading=jnp.array([0, 0, 2, 0, 0, 0])), hunter_0=RUN)
    assert ENV.scripted_hider(KEY, obs["hider_0"]) == DECOY
    obs, *_ = step(state, hunter_0=RUN, hider_0=DECOY)
    assert ENV.scripted_hider(KEY, obs["hider_0"]) == RUN + 6


def test_a_frame_shows_a_hunter_where_it_is():
    _, state = ENV.reset(KEY)
    frame, (x, y) = ENV.render(state, pixels=620), np.asarray(state.position[0])
    assert (frame.shape, frame.dtype) == ((620, 620, 3), np.uint8)
    assert_array_equal(frame[round(610 - 10 * y), round(10 + 10 * x)], [255, 112, 67])


@pytest.mark.parametrize(
    "options",
    [
        {"hunters": 0},
        {"rooms": 3},
        {"room_size": 2},
        {"k": 1.5},
        {"bearing_noise": np.nan},
        {"sounds": vx.Hearing()},
        {"hearing": lambda key: 3},
        {"plan": "maze.map"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises((TypeError, ValueError), match=f"Hunt: {next(iter(options))} must be"):
        Hunt(**options)


def test_bad_actions_are_named():
    _, state = ENV.reset(KEY)
    with pytest.raises(ValueError, match="an action for each of"):
        ENV.step(KEY, state, {"hunter_0": 0})
    with pytest.raises(TypeError, match=r"hunter_0.*integers"):
        ENV.step(KEY, state, dict.fromkeys(ENV.agents, 0.5))


def test_pettingzoo_passes_its_own_checks():
    checks = pytest.importorskip("pettingzoo.test")
    checks.parallel_api_test(to_pettingzoo(ENV), num_cycles=250)
    checks.parallel_seed_test(lambda: to_pettingzoo(ENV), num_cycles=50)


def test_pettingzoo_tells_a_catch_from_running_out_of_time():
    pytest.importorskip("pettingzoo")
    env = to_pettingzoo(ENV, render_mode="rgb_array")
    with pytest.raises(RuntimeError, match="reset"):
        env.step({})
    env.reset(seed=0)
    assert env.render().shape == (400, 400, 3)
    with pytest.raises(ValueError, match="from 0 to 17"):
        env.step(dict.fromkeys(env.agents, 18))
    env._state = staged([0, 0], [9, 0], [1, 0], step=jnp.int32(199))
    _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, 0))
    assert [agent for agent in ENV.agents if terminated[agent]] == ["hider_0"]
    assert [agent for agent in ENV.agents if not truncated[agent]] == ["hider_0"]
    assert env.agents == []


def test_what_jaxmarl_asks_of_an_environment():
    assert (ENV.name, ENV.agent_classes) == ("Hunt", {"hunters": ENV.agents[:2], "hiders": ENV.agents[2:]})
    masks = ENV.get_avail_actions(staged(playing=jnp.arange(6) != 2))
    assert [np.flatnonzero(masks[agent]).tolist() for agent in ENV.agents[1:3]] == [list(range(18)), [0]]


def test_the_next_episode_starts_from_the_state_that_is_given():
    obs, start = ENV.reset(jax.random.key(5))
    from_start = jax.jit(partial(ENV.step, reset_state=start))
    new_obs, state, _, dones, _ = step(staged(step=jnp.int32(199)), from_start)
    assert dones["__all__"]
    jax.tree.map(assert_array_equal, (new_obs, state), (obs, start))
    _, state, _, dones, _ = step(staged([0, 0]), from_start, hunter_0=WALK)
    assert (dones["__all__"], state.step, state.position[0].tolist()) == (False, 1, [1, 0])


def test_the_adapter_for_jaxmarl_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxmarl.environments", None)
    monkeypatch.delitem(sys.modules, "vluxy_jax.envs.hunt.for_jaxmarl", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"vluxy-jax\[jaxmarl\]"):
        vx.envs.to_jaxmarl(ENV)


def test_flax_saves_a_game_that_then_goes_on_as_before():
    from flax import serialization

    state = step(staged([0, 0], [9, 0], [20, 0]), hider_0=RUN)[1]
    again = serialization.from_bytes(ENV.reset(KEY)[1], serialization.to_bytes(state))
    jax.tree.map(assert_array_equal, step(again, hunter_0=RUN), step(state, hunter_0=RUN))
