"""Gives hearing to an environment that knows nothing of it: JaxMARL's simple_tag.

pip install 'vluxy-jax[jaxmarl]'
python examples/hearing_tag.py
"""

from typing import Any

import jax
import jax.numpy as jnp
import jaxmarl
from jax import Array
from jaxmarl.environments.spaces import Box
from jaxmarl.wrappers.baselines import JaxMARLWrapper

import vluxy_jax as vx

HEARD = 4  # whether anything is heard, how strongly, and its direction


class WithHearing(JaxMARLWrapper):
    """Adds the other team's loudest footsteps to each observation. Obstacles muffle them."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        # The arena is 2 units wide, so the default margin of 2 would hide every obstacle.
        self.sense = vx.metres.hearing(range=3, occlusion=0.3)
        self.observation_spaces = {
            agent: Box(-jnp.inf, jnp.inf, (space.shape[0] + HEARD,)) for agent, space in env.observation_spaces.items()
        }

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def reset(self, key: Array) -> tuple[dict[str, Array], Any]:
        obs, state = self._env.reset(key)
        return self._listen(obs, state), state

    def step(self, key: Array, state: Any, actions: dict[str, Array], reset_state: Any = None) -> tuple[Any, ...]:
        obs, state, *outcome = self._env.step(key, state, actions, reset_state)
        return self._listen(obs, state), state, *outcome

    def step_env(self, key: Array, state: Any, actions: dict[str, Array]) -> tuple[Any, ...]:
        obs, state, *outcome = self._env.step_env(key, state, actions)
        return self._listen(obs, state), state, *outcome

    def get_obs(self, state: Any) -> dict[str, Array]:
        return self._listen(self._env.get_obs(state), state)

    def _listen(self, obs: dict[str, Array], state: Any) -> dict[str, Array]:
        count = self.num_agents  # the rows after these are the obstacles
        team = jnp.array([1 if agent in self.adversaries else 2 for agent in self.agents])
        agents = vx.Agents.create(state.p_pos[:count], channels=team)
        speed = jnp.linalg.norm(state.p_vel[:count], axis=1)
        steps = vx.Noises.create(agents.position, loudness=speed, channels=3 - team, active=speed > 0)
        walls = vx.Walls.create(state.p_pos[count:], size=jnp.tile(2 * self.rad[count:, None], (1, 2)))
        heard = vx.envs.observe(self.sense.perceive(agents, steps, walls), agents, steps)
        return {agent: jnp.concatenate([obs[agent], heard[row]]) for row, agent in enumerate(self.agents)}


def main() -> None:
    env = WithHearing(jaxmarl.make("MPE_simple_tag_v3"))

    def episode(key: Array) -> Array:
        def step(state: Any, key: Array) -> tuple[Any, Array]:
            step_key, *keys = jax.random.split(key, 1 + env.num_agents)
            actions = {agent: env.action_space(agent).sample(keys[row]) for row, agent in enumerate(env.agents)}
            obs, state, *_ = env.step(step_key, state, actions)
            return state, obs["agent_0"][-HEARD]

        return jax.lax.scan(step, env.reset(key)[1], jax.random.split(key, env.max_steps))[1]

    hears = jax.jit(jax.vmap(episode))(jax.random.split(jax.random.key(0), 256))
    print(f"Moving at random, the prey hears a predator in {hears.mean():.0%} of its steps.")


if __name__ == "__main__":
    main()
