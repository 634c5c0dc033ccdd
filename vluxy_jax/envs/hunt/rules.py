"""The rules of Hunt: how agents move, what they sound like, and who is caught. Lengths are in studs."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
from jax import Array

from ...scene import Emitters, Noises, WallRows
from ...senses import count_walls
from .state import HuntState

DT = 0.25  # seconds in a step
TURNS = 8
# The actions. Add a turn to WALK or RUN.
STAND, WALK, RUN, DECOY = 0, 1, 1 + TURNS, 1 + 2 * TURNS
ACTIONS = DECOY + 1

WALKING_SPEED = 4.0
HUNTER_SPEED, HIDER_SPEED = 10.0, 7.0  # running
CATCH_DISTANCE = 1.5
_CLEARANCE = 0.1  # how near to a wall a step may end, measured along the step

# In steps.
RADIO_CYCLE, _RADIO_PLAYS = 16, 4
DECOY_CYCLE, _DECOY_PLAYS = 48, 16
_RADIO_NEAR, _RADIO_FAR = 4.0, 60.0

_ANGLES = np.arange(TURNS) * 2 * np.pi / TURNS


def facing(heading: Array) -> tuple[Array, Array]:
    """The cosine and sine of headings, from a table so that steps along an axis are exactly that."""
    cos, sin = (jnp.asarray(np.round(part(_ANGLES), 12), jnp.float32) for part in (np.cos, np.sin))
    return cos[heading], sin[heading]


def is_hunter(state: HuntState) -> np.ndarray:
    return np.arange(len(state.position)) < _hunters(state)


def _hunters(state: HuntState) -> int:
    return len(state.position) - len(state.decoy_age)


def _speed(state: HuntState) -> Array:
    running = np.where(is_hunter(state), HUNTER_SPEED, HIDER_SPEED).astype(np.float32)
    return jnp.where(state.gait == 2, running, jnp.where(state.gait == 1, WALKING_SPEED, 0))


def act(state: HuntState, action: Array, walls: WallRows, backend: str) -> HuntState:
    """Turns and moves the agents, and drops their decoys."""
    moves = state.playing & (action >= WALK) & (action < DECOY)
    drops = (state.playing & (action == DECOY))[_hunters(state) :] & (state.decoy_age >= DECOY_CYCLE)
    state = state.replace(
        step=state.step + 1,
        heading=jnp.where(moves, (state.heading + action - WALK) % TURNS, state.heading),
        gait=jnp.where(moves, 1 + (action >= RUN).astype(jnp.int32), 0),
        decoy_position=jnp.where(drops[:, None], state.position[_hunters(state) :], state.decoy_position),
        decoy_age=jnp.where(drops, 0, state.decoy_age + 1),
    )
    return _moved(state, walls, backend)


def _moved(state: HuntState, walls: WallRows, backend: str) -> HuntState:
    """Takes the whole step if it is free, or else slides by the part of it that lies along one axis."""
    x, y = state.position.T
    cos, sin = facing(state.heading)
    stride = _speed(state) * DT
    reach = stride + _CLEARANCE
    to_x, to_y = x + cos * reach, y + sin * reach
    whole = _is_free(state.position, jnp.stack([to_x, to_y], -1), stride > 0, walls, backend)
    slides = jnp.stack([jnp.stack([to_x, x]), jnp.stack([y, to_y])], -1)
    along_x, along_y = _is_free(state.position, slides, ~whole, walls, backend)
    x = jnp.where(whole | along_x, x + cos * stride, x)
    y = jnp.where(whole | (~along_x & along_y), y + sin * stride, y)
    return state.replace(position=jnp.stack([x, y], -1), blocked=~whole)


def _is_free(start: Array, end: Array, asked: Array, walls: WallRows, backend: str) -> Array:
    """Whether no wall is in the way. Where it is not `asked`, no ray is cast and the answer is yes."""
    return count_walls(start, end, walls, margin=0, limit=asked, backend=backend) == 0


def catch(state: HuntState, walls: WallRows, backend: str) -> tuple[HuntState, Array]:
    """Takes out the hiders that a hunter can touch. Each costs that hider 1, which its catchers share as reward."""
    count = _hunters(state)
    hunters, hiders = state.position[:count, None], state.position[None, count:]
    square = sum((hunters[..., i] - hiders[..., i]) ** 2 for i in range(2))
    near = (square <= CATCH_DISTANCE**2) & state.playing[None, count:]
    touches = near & _is_free(hunters, hiders, near, walls, backend)
    catchers = touches.sum(0, dtype=jnp.float32)
    reward = jnp.concatenate([(touches / jnp.maximum(catchers, 1)[None]).sum(1), jnp.where(catchers > 0, -1.0, 0)])
    return state.replace(playing=state.playing & (reward >= 0)), reward.astype(jnp.float32)


def footsteps(state: HuntState) -> Noises:
    """A noise for each agent that moved, as loud as the square of its speed, on its team's channel."""
    return Noises.create(
        state.position,
        loudness=(_speed(state) / HUNTER_SPEED) ** 2,
        source=np.arange(len(state.position)),
        active=state.playing & (state.gait > 0),
        channels=np.where(is_hunter(state), 1, 2),
    )


def ears(state: HuntState) -> np.ndarray:
    """Each agent's channels: it hears the footsteps of the other team only."""
    return np.where(is_hunter(state), 2, 1)


def radio_is_on(state: HuntState) -> Array:
    return state.playing[_hunters(state) :] & ((state.step + state.radio_phase) % RADIO_CYCLE < _RADIO_PLAYS)


def radios_and_decoys(state: HuntState) -> Emitters:
    """Each hider's radio, then each hider's decoy. They sound alike, and their owner hears neither."""
    return Emitters.create(
        jnp.concatenate([state.position[_hunters(state) :], state.decoy_position]),
        volume=1,
        min_distance=_RADIO_NEAR,
        max_distance=_RADIO_FAR,
        mode="InverseTapered",
        owner=np.tile(np.flatnonzero(~is_hunter(state)), 2),
        active=jnp.concatenate([radio_is_on(state), state.decoy_age < _DECOY_PLAYS]),
    )
