"""Adam, while the temperature and the learning rate both fall."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from tqdm import tqdm

# Gradients shrink fast as the steps sharpen, so Adam must forget their size quickly, and not drown them in its epsilon.
_ADAM = optax.scale_by_adam(b2=0.9, eps=1e-12)
_STEPS_AT_ONCE = 25

Tree = TypeVar("Tree")


class Objective(Protocol[Tree]):
    """A pytree."""

    def loss(self, params: Tree, temperature: Array, key: Array, /) -> Array: ...

    def constrain(self, params: Tree, previous: Tree, /) -> Tree: ...


class Schedule(NamedTuple):
    """Each pair falls geometrically from its first number to its second."""

    steps: int
    temperature: tuple[float, float]
    rate: tuple[float, float]


def blur_at(temperature: Array) -> Array:
    """How far to blur walls: 1.5 studs at temperature 1, and 0.15 at 0.01."""
    return 1.5 * jnp.sqrt(temperature)


def progress_bar(name: str, steps: int, shown: bool) -> tqdm:
    return tqdm(desc=name, total=steps, unit="step", disable=not shown, leave=False)


def batch(rows: Array, size: int, key: Array) -> Array:
    """All of `rows` if there are at most `size`, or else a random draw of that many."""
    return rows if len(rows) <= size else rows[jax.random.randint(key, (size,), 0, len(rows))]


def equal_parts(rows: np.ndarray, most: int) -> np.ndarray:
    """`rows` in parts of at most this size. The last wraps round, so that all have one shape and compile once."""
    return np.resize(rows, (-(-len(rows) // most), min(len(rows), most)))


class _State(NamedTuple):
    params: Any
    adam: optax.ScaleByAdamState
    loss: Array | np.float32  # this and its slope are those before the last step
    slope: Any


def _at_rest(params: Any) -> _State:
    zeros = jax.tree.map(lambda at: np.zeros(at.shape, np.float32), params)
    return _State(params, optax.ScaleByAdamState(np.int32(0), zeros, zeros), np.float32(0), zeros)


def descend(objective: Objective[Tree], params: Tree, schedule: Schedule, seed: int, bar: tqdm) -> Tree:
    state = _at_rest(params)
    for first in range(0, schedule.steps, _STEPS_AT_ONCE):
        stop = min(first + _STEPS_AT_ONCE, schedule.steps)
        state = jax.block_until_ready(_advance(objective, state, schedule, int(seed) % 2**31, first, stop))
        bar.update(stop - first)
    return state.params


def loss_and_slope(objective: Objective[Tree], params: Tree, temperature: float) -> tuple[float, Tree]:
    """By taking one step, since compiling the loss a second time would cost far more."""
    state = _advance(objective, _at_rest(params), Schedule(1, (temperature, temperature), (1.0, 1.0)), 0, 0, 1)
    return float(state.loss), jax.device_get(state.slope)


@jax.jit
def _advance(objective: Objective, state: _State, schedule: Schedule, seed: int, first: int, stop: int) -> _State:
    def step(number: Array, state: _State) -> _State:
        done = number / jnp.maximum(schedule.steps - 1, 1)
        temperature, rate = (jnp.float32(a * (b / a) ** done) for a, b in (schedule.temperature, schedule.rate))
        key = jax.random.fold_in(jax.random.key(seed), number)
        loss, slope = jax.value_and_grad(objective.loss)(state.params, temperature, key)
        direction, adam = _ADAM.update(slope, state.adam)
        goal = jax.tree.map(lambda at, by: at - rate * by, state.params, direction)
        return _State(objective.constrain(goal, state.params), adam, loss, slope)

    return jax.lax.fori_loop(first, stop, step, state)
