"""The ways in to PettingZoo and JaxMARL, each of which is imported only when it is asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .game import Hunt

if TYPE_CHECKING:
    from jaxmarl.environments.multi_agent_env import MultiAgentEnv
    from pettingzoo import ParallelEnv


def to_pettingzoo(env: Hunt, render_mode: str | None = None) -> ParallelEnv:
    """`env` behind PettingZoo's parallel API, with NumPy values. `render_mode` is None or `"rgb_array"`."""
    if not isinstance(env, Hunt):
        raise TypeError(f"to_pettingzoo: env must be a vx.envs.Hunt(...), not {env!r:.60}")
    try:
        from .for_pettingzoo import ParallelHunt
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"to_pettingzoo needs {error.name}: pip install 'vluxy-jax[all]'") from error
    return ParallelHunt(env, render_mode)


def to_jaxmarl(env: Hunt) -> MultiAgentEnv:
    """`env` as a `MultiAgentEnv` with JaxMARL's own spaces, for the wrappers that go by their classes."""
    if not isinstance(env, Hunt):
        raise TypeError(f"to_jaxmarl: env must be a vx.envs.Hunt(...), not {env!r:.60}")
    try:
        from .for_jaxmarl import JaxMarlHunt
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"to_jaxmarl needs {error.name}: pip install 'vluxy-jax[jaxmarl]'") from error
    return JaxMarlHunt(env)
