"""What agents in Hunt observe, and a hider that acts on it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...scene import Agents, WallRows
from ..observations import observe, observe_memory
from . import rules
from .spaces import Box
from .state import HuntState

# An observation is the body's inputs, and then for footsteps and for sounds: k slots, a slot of memory, and its age.
PLAYING, BLOCKED, GAIT, TIME_LEFT, RADIO_ON, DECOY_READY = range(6)
BODY = 6
_SLOT = 4  # heard, loudness, ahead, left
_ALARMING = 0.35  # the strength of footsteps from which a scripted hider runs


def space(k: int, duration: float) -> Box:
    """The bounds of an observation in an episode of this many seconds."""
    low = [0] * BODY + ([0, 0, -1, -1] * (k + 1) + [0]) * 2
    high = [1] * BODY + ([1] * _SLOT * (k + 1) + [duration]) * 2
    return Box(np.array(low, np.float32), np.array(high, np.float32))


def listen(key: Array, state: HuntState, walls: WallRows, k: int, noise: float, max_steps: int) -> HuntState:
    """Ticks both senses, and makes the observations."""
    agents = Agents.create(state.position, active=state.playing, channels=rules.ears(state))
    cos, sin = rules.facing(state.heading)
    rotation = jnp.stack([cos, -sin, sin, cos], -1).reshape(-1, 2, 2)
    keys = iter(jax.random.split(key, 4) if noise else [None] * 4)
    view: dict[str, Any] = {"rotation": rotation, "bearing_noise": noise}

    def use(sense: Any, memory: Any, sources: Any) -> tuple[Any, list[Array]]:
        memory, heard = sense.tick(memory, agents, sources, walls, rules.DT)
        heard = heard if k == 1 else sense.loudest(agents, sources, walls, k)
        if not sense._has_wavelength:  # Every sound then comes from its source, and XLA can drop `apparent`.
            heard = replace(heard, apparent=None)
        now = observe(heard, agents, sources, key=next(keys), **view)
        return memory, [now, observe_memory(memory, agents, key=next(keys), **view)]

    noise_memory, footsteps = use(state.hearing, state.noise_memory, rules.footsteps(state))
    sound_memory, sounds = use(state.sounds, state.sound_memory, rules.radios_and_decoys(state))
    observation = jnp.concatenate([_body(state, max_steps), *footsteps, *sounds], 1)
    return state.replace(noise_memory=noise_memory, sound_memory=sound_memory, observation=observation)


def _body(state: HuntState, max_steps: int) -> Array:
    hunters = (int(rules.is_hunter(state).sum()), 0)
    columns = {
        PLAYING: state.playing,
        BLOCKED: state.blocked,
        GAIT: state.gait / 2,
        TIME_LEFT: jnp.clip(1 - state.step / max_steps, 0, 1),
        RADIO_ON: jnp.pad(rules.radio_is_on(state), hunters),
        DECOY_READY: jnp.pad(state.decoy_age >= rules.DECOY_CYCLE, hunters),
    }
    return jnp.stack([jnp.where(state.playing, columns[i].astype(jnp.float32), 0) for i in range(BODY)], 1)


def scripted_hider(key: Array, observation: Array) -> Array:
    """Actions for `[..., F]` observations: stroll, and on hearing a hunter close by, drop a decoy and run."""
    strength, ahead, left = (observation[..., BODY + i] for i in range(1, _SLOT))
    chance = jax.random.uniform(key, strength.shape)
    # The digits of one draw serve as a second.
    any_turn = (chance * 1024).astype(jnp.int32) % rules.TURNS
    away = jnp.round(jnp.arctan2(-left, -ahead) * rules.TURNS / (2 * np.pi)).astype(jnp.int32) % rules.TURNS
    blocked = observation[..., BLOCKED] > 0
    flee = jnp.where(observation[..., DECOY_READY] > 0, rules.DECOY, rules.RUN + jnp.where(blocked, any_turn, away))
    stroll = rules.WALK + jnp.where(blocked | (chance < 0.125), any_turn, 0)
    return jnp.where(strength > _ALARMING, flee, stroll).astype(jnp.int32)
