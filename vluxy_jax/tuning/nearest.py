"""The last stage of a fit, which changes the start no more than the labels need."""

from __future__ import annotations

from collections.abc import Sequence

import jax
import numpy as np
from scipy.optimize import Bounds, minimize

from .descent import loss_and_slope
from .goals import SHARPEST, Aim, Goal, labels_in_a_step, margins_of
from .parameters import Params, to_free
from .problem import Problem

FAIR = 0.1  # a margin of about a tenth in loudness, or 0.9 dB
_KEPT = 0.9  # of a label's margin, where it has less than that
_STIFFNESS = (1e1, 1e2, 1e3, 1e4, 1e5, 1e6)
_UNMOVED = 1e-3
_ROUNDS = 3
_FEW_NUMBERS = 32  # With more, a thorough approach would take longer than the rest of the fit.


def distance(problem: Problem, params: Params) -> float:
    return float(np.linalg.norm(_flat(params) - _flat(problem.params)))


def towards_every_label(problem: Problem, rows: np.ndarray) -> Params:
    """Values near the start that meet all of a few labels, if any do."""
    return _pulled(Goal.create(problem, rows, Aim.REACH, np.full(len(problem._heard), FAIR / 10)), problem.params)


def nearest(problem: Problem, best: Params, rows: np.ndarray) -> Params:
    """The nearest values to the start that leave each label that `best` meets a fair margin, or most of its own."""
    is_met, margin = ~problem._wrong(best)[rows], margins_of(problem, best, rows)
    wanted = np.where(is_met, np.minimum(FAIR, _KEPT * margin), -np.inf)

    def spare(params: Params) -> np.ndarray:
        return margins_of(problem, params, rows) - wanted

    def will_do(params: Params) -> bool:
        return not (problem._wrong(params)[rows] & is_met).any() and bool(np.all(spare(params) >= -np.abs(wanted) / 20))

    start, each = problem.params, np.zeros(len(problem._heard))
    if will_do(start):
        return start
    each[rows], found = wanted, [best]
    # Either of two sources may serve a label, so what will do is not convex. It is approached from both sides.
    approaches = [(start, _STIFFNESS), (best, _STIFFNESS[2:])]
    for params, stiffness in approaches if len(_flat(start)) <= _FEW_NUMBERS else [(best, _STIFFNESS[3:4])]:
        least = margin - wanted
        for _ in range(_ROUNDS):  # Of many labels, those that have had the least to spare stand for all.
            tightest = np.argsort(least, kind="stable")[: labels_in_a_step(problem)]
            params = _pulled(Goal.create(problem, rows[tightest], Aim.REACH, each), params, stiffness)
            least = np.minimum(least, now := spare(params))
            if np.all(np.delete(now, tightest) >= 0):
                break
        found += [params] * will_do(params)
    best = min(found, key=lambda params: distance(problem, params))
    for name, given in jax.device_get(start).items():
        hardly_moved = np.where(np.abs(np.asarray(best[name]) - given) < _UNMOVED, given, best[name])
        best = next(filter(will_do, (best | {name: jax.device_put(at)} for at in (given, hardly_moved))), best)
    return best


def _flat(params: Params) -> np.ndarray:
    return np.concatenate([np.ravel(np.asarray(params[name], np.float64)) for name in sorted(params)])


def _pulled(goal: Goal, params: Params, stiffness: Sequence[float] = _STIFFNESS) -> Params:
    """Where a spring from the start balances ever stiffer ones from the labels. Adam would stall on the ridges."""
    problem, names = goal.problem, sorted(params)
    start, splits = _flat(problem.params), np.cumsum([params[name].size for name in names])[:-1]

    def named(flat: np.ndarray) -> Params:
        parts = zip(names, np.split(flat.astype(np.float32), splits), strict=True)
        return jax.device_put({name: part.reshape(params[name].shape) for name, part in parts})

    def energy(flat: np.ndarray, weight: float) -> tuple[float, np.ndarray]:
        loss, slope = loss_and_slope(goal, named(flat), SHARPEST)
        return np.square(flat - start).sum() / 2 + weight * loss, flat - start + weight * _flat(slope)

    ends = Bounds(*(_flat({name: to_free(name, problem._bounds[name][end]) for name in names}) for end in (0, 1)))
    at = _flat(params)
    for weight in stiffness:
        at = minimize(energy, at, (weight,), "L-BFGS-B", jac=True, bounds=ends, options={"maxfun": 60}).x
    return problem.project(named(at))
