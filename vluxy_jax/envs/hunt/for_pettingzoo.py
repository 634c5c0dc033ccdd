"""Hunt as a PettingZoo parallel environment."""

from __future__ import annotations

from collections.abc import Mapping

import gymnasium
import jax
import numpy as np
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from .game import Hunt
from .state import HuntState


class ParallelHunt(ParallelEnv):
    """One world. A caught hider terminates, as do the hunters once all are caught. The time limit truncates."""

    metadata = {"name": "vluxy_hunt_v0", "render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, env: Hunt, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
        self.render_mode = render_mode
        self.possible_agents = list(env.agents)
        self.agents: list[str] = []
        spaces = gymnasium.spaces
        self.observation_spaces = {name: spaces.Box(box.low, box.high) for name, box in env.observation_spaces.items()}
        self.action_spaces = {name: spaces.Discrete(space.n) for name, space in env.action_spaces.items()}
        box = env.observation_space(env.agents[0])
        self.state_space = spaces.Box(np.tile(box.low, env.num_agents), np.tile(box.high, env.num_agents))
        self._env = env
        self._state: HuntState | None = None
        self._random = np.random.default_rng()

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        observations, self._state = self._env.reset(self._key())
        self.agents = list(self.possible_agents)
        return {agent: np.array(observations[agent]) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, ArrayLike]) -> tuple[dict, dict, dict, dict, dict]:
        state, acting = self._world(), self.agents
        if not acting:
            return {}, {}, {}, {}, {}
        for agent in actions.keys() - self.possible_agents:
            raise ValueError(f"actions: there is no agent {agent!r}; the agents are {', '.join(acting)}")
        chosen = dict.fromkeys(self.possible_agents, np.int32(0)) | {
            name: self._action(name, actions) for name in acting
        }
        observations, self._state, *outcome = self._env.step_env(self._key(), state, chosen)
        rewards, dones, infos = jax.device_get(outcome)
        truncated = dict(zip(self.possible_agents, infos["truncated"].tolist(), strict=True))
        self.agents = [agent for agent in acting if not dones[agent]]
        return (
            {agent: np.array(observations[agent]) for agent in acting},
            {agent: float(rewards[agent]) for agent in acting},
            {agent: bool(dones[agent]) and not truncated[agent] for agent in acting},
            {agent: truncated[agent] for agent in acting},
            {agent: {} for agent in acting},
        )

    def state(self) -> np.ndarray:
        """Every agent's observation, end to end."""
        return np.array(self._world().observation).reshape(-1)

    def render(self) -> np.ndarray | None:
        return None if self.render_mode is None else self._env.render(self._world())

    def _world(self) -> HuntState:
        if self._state is None:
            raise RuntimeError("call reset() first")
        return self._state

    def _key(self) -> jax.Array:
        return jax.random.key(self._random.integers(2**31))

    def _action(self, agent: str, actions: Mapping[str, ArrayLike]) -> np.int32:
        if agent not in actions:
            raise ValueError(f"actions: {agent!r} is still playing, and has no action")
        action, space = np.asarray(actions[agent]), self.action_spaces[agent]
        if action.size != 1 or action.dtype.kind not in "iu" or not 0 <= action.item() < space.n:
            raise ValueError(f"actions[{agent!r}] must be an integer from 0 to {space.n - 1}, not {actions[agent]!r}")
        return np.int32(action.item())
