"""What the stages of a fit ask of the labels. One loss serves them all, so that it is compiled once."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.formulas import CERTAIN
from .descent import batch, equal_parts, loss_and_slope
from .parameters import Params
from .problem import Problem, cross_entropy

SHARPEST = 1e-4
_PAIRS_IN_A_STEP = 2**18
_MOST_SHORTFALL = 50.0


class Aim(IntEnum):
    AGREE = 0  # with as many labels as possible
    WIDEN = 1  # the narrowest margin
    REACH = 2  # the margin that is wanted of each label


def labels_in_a_step(problem: Problem) -> int:
    return max(256, _PAIRS_IN_A_STEP // problem._width)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Goal:
    """An aim for the labels in `rows`. Only `AGREE` minds those whose `wanted` margin is -inf."""

    problem: Problem
    rows: Array
    aim: Array
    wanted: Array

    @classmethod
    def create(cls, problem: Problem, rows: np.ndarray, aim: Aim = Aim.AGREE, wanted: np.ndarray | None = None) -> Goal:
        wanted = np.zeros(len(problem._heard)) if wanted is None else wanted
        return cls(problem, *jax.device_put((rows.astype(np.int32), np.int32(aim), wanted.astype(np.float32))))

    def loss(self, params: Params, temperature: Array, key: Array) -> Array:
        rows = batch(self.rows, labels_in_a_step(self.problem), key)
        odds, wanted = self.problem._odds_of_labels(params, temperature, rows), self.wanted[rows]
        # A label that no value can satisfy must not stand in the way of the others.
        binding = (wanted > -np.inf) & (odds * temperature > -CERTAIN / 2)
        narrowest = -temperature * jax.nn.logsumexp(jnp.where(binding, -odds, -CERTAIN / SHARPEST))
        shortfall = jnp.clip(wanted - odds * temperature, 0, _MOST_SHORTFALL)
        return jnp.stack([cross_entropy(odds), -narrowest, jnp.square(shortfall).sum() / 2])[self.aim]

    def constrain(self, params: Params, previous: Params) -> Params:
        return self.problem.project(params)


def margins_of(problem: Problem, params: Params, rows: np.ndarray) -> np.ndarray:
    """By how much each of the labels in `rows` is met."""
    parts = equal_parts(rows, labels_in_a_step(problem))
    return np.concatenate([_margins(problem, params, part) for part in parts])[: len(rows)]


@jax.jit
def _margins(problem: Problem, params: Params, rows: Array) -> Array:
    return problem._odds_of_labels(params, jnp.float32(SHARPEST), rows) * SHARPEST


def evidence(problem: Problem, params: Params, rows: np.ndarray) -> dict[str, np.ndarray]:
    """How hard the labels in `rows` pull on each free number."""
    parts = equal_parts(rows, labels_in_a_step(problem))
    slopes = [loss_and_slope(Goal.create(problem, part), params, 0.1)[1] for part in parts]
    return {name: parts.shape[1] * np.abs([slope[name] for slope in slopes]).sum(0) for name in params}
