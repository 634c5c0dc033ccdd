"""Hunt as one of JaxMARL's own environments."""

from __future__ import annotations

from typing import Any

from jax import Array
from jaxmarl.environments import spaces
from jaxmarl.environments.multi_agent_env import MultiAgentEnv

from .game import ByAgent, Hunt, Step
from .state import HuntState


class JaxMarlHunt(MultiAgentEnv):
    """Has JaxMARL's classes, by which its wrappers choose, and leaves all the work to a `Hunt`."""

    def __init__(self, env: Hunt) -> None:
        super().__init__(env.num_agents)
        self._env, self.agents = env, env.agents
        self.action_spaces = {agent: spaces.Discrete(space.n) for agent, space in env.action_spaces.items()}
        self.observation_spaces = {
            agent: spaces.Box(box.low, box.high, box.shape) for agent, box in env.observation_spaces.items()
        }

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # a copy asks for these before it has `_env`
            raise AttributeError(name)
        return getattr(self._env, name)

    @property
    def name(self) -> str:
        return self._env.name

    @property
    def agent_classes(self) -> dict[str, list[str]]:
        return self._env.agent_classes

    def reset(self, key: Array) -> tuple[ByAgent, HuntState]:
        return self._env.reset(key)

    def step(self, key: Array, state: HuntState, actions: ByAgent, reset_state: HuntState | None = None) -> Step:
        return self._env.step(key, state, actions, reset_state)

    def step_env(self, key: Array, state: HuntState, actions: ByAgent) -> Step:
        return self._env.step_env(key, state, actions)

    def get_obs(self, state: HuntState) -> ByAgent:
        return self._env.get_obs(state)

    def get_avail_actions(self, state: HuntState) -> ByAgent:
        return self._env.get_avail_actions(state)
