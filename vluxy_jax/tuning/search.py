"""The descents that make up a fit. The exact sense chooses between their results."""

from __future__ import annotations

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.formulas import CERTAIN
from .descent import Schedule, batch, descend, equal_parts, loss_and_slope, progress_bar
from .parameters import PARAMETERS, Params, to_free
from .problem import Problem, cross_entropy

_PAIRS_IN_A_STEP = 2**18
_FEW_PAIRS = 2**12  # so few that more starts cost nothing, and that one start can miss
_MORE_STARTS = 6
_OCCLUSIONS = 12
_SHARPEST = 1e-4
_SAME_MARGIN = 1e-3
_THICK_WALLS = 0.03  # an Occlusion at which the ways round corners are mostly the louder


def _labels_in_a_step(problem: Problem) -> int:
    return max(256, _PAIRS_IN_A_STEP // problem._pairing.judged.shape[1])


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Objective:
    """The cross-entropy of the labels in `rows`, or if any are `binding`, minus the narrowest margin among those."""

    problem: Problem
    rows: Array
    binding: Array

    def loss(self, params: Params, temperature: Array, key: Array) -> Array:
        rows = batch(self.rows, _labels_in_a_step(self.problem), key)
        odds = self.problem._odds_of_labels(params, temperature, rows)
        # A label that no value can satisfy must not stand in the way of the others.
        binding = self.binding[rows] & (odds * temperature > -CERTAIN / 2)
        narrowest = -temperature * jax.nn.logsumexp(jnp.where(binding, -odds, -CERTAIN / _SHARPEST))
        return jnp.where(self.binding.any(), -narrowest, cross_entropy(odds))

    def constrain(self, params: Params, previous: Params) -> Params:
        return self.problem.project(params)


def evidence(problem: Problem, params: Params, rows: np.ndarray) -> dict[str, np.ndarray]:
    """How hard the labels in `rows` pull on each free number."""
    parts, nobody = equal_parts(rows, _labels_in_a_step(problem)), np.zeros(len(problem._heard), bool)
    slopes = [loss_and_slope(_Objective(problem, *map(jnp.asarray, (part, nobody))), params, 0.1)[1] for part in parts]
    return {name: parts.shape[1] * np.abs([slope[name] for slope in slopes]).sum(0) for name in params}


def search(problem: Problem, rows: np.ndarray, steps: int, seed: int, progress: bool) -> Params:
    """The best parameters that were found for the labels in `rows`."""
    anneal = Schedule(steps, (1.0, 0.01), (0.2, 0.005))
    restart = Schedule(steps // 2, (0.1, 0.01), (0.1, 0.005))
    sharpen = Schedule(steps // 4, (0.01, 0.001), (0.005, 0.0003))
    widen = Schedule(steps, (0.3, 0.001), (0.1, 0.0005))
    centre = Schedule(steps // 4, (0.01, _SHARPEST), (0.005, 0.0001))
    slide = Schedule(steps // 2, (0.1, 0.001), (1.0, 0.0001))
    few = len(rows) * problem._pairing.judged.shape[1] <= _FEW_PAIRS
    starts = _MORE_STARTS if few else 0
    pinned = _at_each_occlusion(problem) if few else []
    total = anneal.steps + restart.steps + sharpen.steps + centre.steps
    has_corners = problem._start.sense._has_wavelength or "wavelength" in problem._bounds
    goes_round = has_corners and not problem._bounds.keys().isdisjoint(["occlusion", "wavelength", "damping"])
    total += goes_round * anneal.steps
    total += starts * anneal.steps + few * (starts + 3 + goes_round) * widen.steps
    total += len(pinned) * slide.steps + bool(pinned) * widen.steps
    everything = np.ones(len(problem._heard), bool)

    def objective(binding: np.ndarray) -> _Objective:
        return _Objective(problem, jnp.asarray(rows), jnp.asarray(binding))

    def run(params: Params, schedule: Schedule, binding: np.ndarray = ~everything) -> Params:
        return descend(objective(binding), params, schedule, seed, bar)

    def loss(params: Params, temperature: float, binding: np.ndarray = ~everything) -> float:
        return loss_and_slope(objective(binding), params, temperature)[0]

    def rank(params: Params) -> tuple[int, float]:
        wrong = problem._wrong(params)
        return int(wrong[rows].sum()), loss(params, _SHARPEST, ~wrong)

    with progress_bar("fit", total, progress) as bar:
        found = [run(problem.params, anneal)]
        # While it is hot, a fit can settle on walls that block everything or nothing.
        again = found[0] | {name: at for name, at in problem.params.items() if name == "weight"}
        if "occlusion" in again:
            again["occlusion"] = jnp.asarray(np.full(again["occlusion"].shape, np.log(0.5), np.float32))
        found.append(run(problem.project(again), restart))
        if goes_round:
            found.insert(0, run(_round_corners(problem), anneal))
        if few:
            found += [run(start, anneal) for start in _scattered(problem, found[-1], seed)]
            found += [run(params, widen, ~problem._wrong(params)) for params in found]
            found.append(run(min(found, key=rank), widen, everything))
        best = min(problem.params, *found, key=rank)
        if pinned:
            # With few labels, Occlusion trades against the rest along a level ridge, where a descent stalls.
            met = ~problem._wrong(best)
            ridge = [descend(replace(objective(met), problem=each), best, slide, seed, bar) for each in pinned]
            top = min(ridge, key=rank)
            found = [best, run(top, widen, ~problem._wrong(top)), *ridge]
            best = _least_changed(problem, found, [rank(params) for params in found])
        best = min(best, run(best, sharpen), key=rank)
        best = min(best, run(best, centre, ~problem._wrong(best)), key=rank)
    # What has no bearing on any label goes back to the value that it was given.
    for name, start in problem.params.items():
        back = best | {name: start}
        if loss(back, 1.0) == loss(best, 1.0):
            best = min(back, best, key=rank)
    return best


def _round_corners(problem: Problem) -> Params:
    """A start at which sound goes round walls. A way that never wins has no gradient, so a descent cannot find it."""
    given = problem.params
    values = {"occlusion": _THICK_WALLS, "wavelength": PARAMETERS["wavelength"].for_zero, "damping": 1}
    starts = {name: np.full(given[name].shape, values[name], np.float32) for name in values.keys() & given}
    return problem.project(given | {name: to_free(name, jnp.asarray(value)) for name, value in starts.items()})


def _at_each_occlusion(problem: Problem) -> list[Problem]:
    """The problem with Occlusion held at each of some values, if it is a free scalar among others."""
    if "occlusion" not in problem._bounds or problem._bounds["occlusion"][0].ndim or len(problem._bounds) == 1:
        return []
    low, high = map(float, problem._bounds["occlusion"])
    values = np.linspace(low, high, _OCCLUSIONS, dtype=np.float32)
    return [replace(problem, _bounds=problem._bounds | {"occlusion": (at, at)}) for at in map(jnp.asarray, values)]


def _least_changed(problem: Problem, found: list[Params], ranks: list[tuple[int, float]]) -> Params:
    """Of the fits that tie for the widest margin, the one whose Occlusion is nearest to where it started."""
    errors, loss = min(ranks)
    tied = [params for params, rank in zip(found, ranks, strict=True) if rank <= (errors, loss + _SAME_MARGIN)]
    start = float(problem.params["occlusion"])
    return min(tied, key=lambda params: abs(float(params["occlusion"]) - start))


def _scattered(problem: Problem, around: Params, seed: int) -> list[Params]:
    """Other starts, for the scalars. A row that no label bears on keeps its value."""
    random = np.random.default_rng(seed)
    return [
        problem.project({name: at if at.ndim else at + np.float32(random.normal(0, 2)) for name, at in around.items()})
        for _ in range(_MORE_STARTS)
    ]
