"""Whole steps of small worlds, for `speed`: the workload `small_worlds` beside its yardstick, and Hunt."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import small_worlds

import vluxy_jax as vx

from .timing import seconds

_HUNT_WORLDS = 1024


def step(name: str, rival: str) -> Callable[[], float]:
    """`rival` is a back end, or "by hand". The first call compiles."""
    init, one_world = small_worlds.by_hand() if rival == "by hand" else small_worlds.product(rival)
    return partial(seconds, small_worlds.prepare(name, init, one_world))


def hunt(backend: str) -> Callable[[], float]:
    """A step of the default game, in which a few worlds end. The first call compiles."""
    senses = vx.Sounds(occlusion=0.5, backend=backend), vx.Hearing(range=80, occlusion=0.5, backend=backend)
    env, keys = vx.envs.Hunt(sounds=senses[0], hearing=senses[1]), jax.random.split(jax.random.key(0), _HUNT_WORLDS)
    state = jax.jit(jax.vmap(env.reset))(keys)[1].replace(step=jnp.arange(_HUNT_WORLDS, dtype=jnp.int32) % 200)
    actions = jax.random.randint(keys[0], (env.num_agents, _HUNT_WORLDS), 0, env.action_space(env.agents[0]).n)
    run = partial(jax.jit(jax.vmap(env.step)), keys, state, dict(zip(env.agents, actions, strict=True)))
    return lambda: seconds(lambda: jax.block_until_ready(run()))
