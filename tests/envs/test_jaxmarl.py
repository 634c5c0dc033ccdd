"""Hunt under JaxMARL's own wrappers, and hearing in one of JaxMARL's environments."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx

jaxmarl = pytest.importorskip("jaxmarl", reason="it caps JAX, so it comes only with the extra of its own name")
from jaxmarl.wrappers.baselines import CTRolloutManager, LogWrapper  # noqa: E402

from examples import hearing_tag  # noqa: E402

KEY = jax.random.key(0)
HUNT = vx.envs.Hunt(hunters=1, hiders=2, rooms=(2, 1), max_steps=3)


@pytest.fixture(autouse=True)
def ranks_promote_as_jaxmarl_expects():
    with jax.numpy_rank_promotion("allow"):
        yield


def test_the_log_wrapper_takes_hunt_as_it_is():
    env = LogWrapper(HUNT)
    _, state = env.reset(KEY)
    for _ in range(3):
        _, state, _, dones, infos = env.step(KEY, state, dict.fromkeys(env.agents, 0))
    assert (dones["__all__"], infos["returned_episode_lengths"].tolist(), state.env_state.step) == (True, [3] * 3, 0)


def test_the_rollout_manager_takes_the_adapter():
    adapted = vx.envs.to_jaxmarl(HUNT)
    env = CTRolloutManager(LogWrapper(adapted), batch_size=4, training_agents=adapted.agent_classes["hunters"])
    obs, state = env.batch_reset(KEY)
    assert (env.name, env.obs_size, env.max_action_space, obs["__all__"].shape) == ("Hunt", 27, 18, (4, 72))
    for step in range(3):
        actions = {agent: env.batch_sample(jax.random.key(step), agent) for agent in env.agents}
        obs, state, rewards, dones, _ = env.batch_step(KEY, state, actions)
        assert dones["__all__"].tolist() == [step == 2] * 4
    np.testing.assert_array_equal(rewards["__all__"], rewards["hunter_0"])
    assert jax.vmap(adapted.get_avail_actions)(state.env_state)["hider_0"].shape == (4, 18)


def test_the_adapter_plays_the_same_game():
    env = vx.envs.to_jaxmarl(HUNT)
    obs, state = env.reset(KEY)
    assert isinstance(env, jaxmarl.environments.multi_agent_env.MultiAgentEnv)
    assert env.observation_space("hider_0").contains(obs["hider_0"]) and env.hunters == ["hunter_0"]
    arguments = KEY, state, dict.fromkeys(env.agents, 9)
    jax.tree.map(np.testing.assert_array_equal, env.step(*arguments), HUNT.step(*arguments))


def test_an_obstacle_in_simple_tag_muffles_the_prey():
    env = hearing_tag.WithHearing(jaxmarl.make("MPE_simple_tag_v3"))
    obs, state = env.reset(KEY)
    assert all(obs[agent].shape == env.observation_space(agent).shape for agent in env.agents)
    # Three predators 0.6 from the running prey, the first with an obstacle between them.
    places = jnp.array([[-0.6, 0], [0.6, 0], [0, 0.6], [0, 0], [-0.3, 0], [5, 5]])
    obs = env.get_obs(state.replace(p_pos=places, p_vel=jnp.zeros((6, 2)).at[3, 0].set(1)))
    heard = [obs[agent][-hearing_tag.HEARD :] for agent in env.agents]
    np.testing.assert_allclose(heard, [[1, 0.1, 1, 0], [1, 0.8, -1, 0], [1, 0.8, 0, -1], [0] * 4], atol=1e-6)


def test_the_example_runs(capsys):
    hearing_tag.main()
    assert 20 < int(capsys.readouterr().out.split("%")[0].split()[-1]) < 100
