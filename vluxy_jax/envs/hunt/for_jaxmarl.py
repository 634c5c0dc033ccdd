"""Hunt as one of JaxMARL's own environments."""

from __future__ import annotations

from typing import Any

from jaxmarl.environments import spaces
from jaxmarl.environments.multi_agent_env import MultiAgentEnv

from .game import Hunt


class JaxMarlHunt(MultiAgentEnv):
    """Has JaxMARL's classes, by which its wrappers choose, and leaves all the work to a `Hunt`."""

    def __init__(self, env: Hunt) -> None:
        super().__init__(env.num_agents)
        self._env, self.agents = env, env.agents
        # The base class has methods of these names, so `__getattr__` is never asked for them.
        self.reset, self.step, self.step_env = env.reset, env.step, env.step_env
        self.get_obs, self.get_avail_actions = env.get_obs, env.get_avail_actions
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
