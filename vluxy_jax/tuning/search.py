"""The descents that make up a fit. The exact sense chooses between their results."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np

from .descent import Schedule, descend, loss_and_slope, progress_bar
from .goals import SHARPEST, Aim, Goal
from .nearest import distance, nearest, towards_every_label
from .parameters import PARAMETERS, Params, to_free
from .problem import Problem

_FEW_PAIRS = 2**12  # so few that more starts cost nothing, and that one start can miss
_MORE_STARTS = 6
_THICK_WALLS = 0.03  # an Occlusion at which the ways round corners are mostly the louder


def search(problem: Problem, rows: np.ndarray, steps: int, seed: int, progress: bool) -> Params:
    """The best parameters that were found for the labels in `rows`."""
    anneal = Schedule(steps, (1.0, 0.01), (0.2, 0.005))
    restart = Schedule(steps // 2, (0.1, 0.01), (0.1, 0.005))
    sharpen = Schedule(steps // 4, (0.01, 0.001), (0.005, 0.0003))
    widen = Schedule(steps, (0.3, 0.001), (0.1, 0.0005))
    centre = Schedule(steps // 4, (0.01, SHARPEST), (0.005, 0.0001))
    few = len(rows) * problem._width <= _FEW_PAIRS
    starts = _MORE_STARTS if few else 0
    total = anneal.steps + restart.steps + sharpen.steps + centre.steps
    has_corners = problem._start.sense._has_wavelength or "wavelength" in problem._bounds
    goes_round = has_corners and not problem._bounds.keys().isdisjoint(["occlusion", "wavelength", "damping"])
    total += goes_round * anneal.steps
    total += starts * anneal.steps + few * (starts + 5 + goes_round) * widen.steps
    agree = Goal.create(problem, rows)

    def widening(wrong: np.ndarray) -> Goal:
        return Goal.create(problem, rows, Aim.WIDEN, np.where(wrong, -np.inf, 0))

    def run(params: Params, schedule: Schedule, goal: Goal = agree) -> Params:
        return descend(goal, params, schedule, seed, bar)

    def rank(params: Params) -> tuple[int, float]:
        wrong = problem._wrong(params)
        return int(wrong[rows].sum()), loss_and_slope(widening(wrong), params, SHARPEST)[0]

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
            found += [problem.params, towards_every_label(problem, rows)] if steps else []
            found += [run(params, widen, widening(problem._wrong(params))) for params in found]
            found.append(run(min(found, key=rank), widen, widening(np.zeros(len(problem._heard), bool))))
        found = sorted([problem.params, *found], key=rank)
        best = min(found[0], run(found[0], sharpen), key=rank)
        best = min(best, run(best, centre, widening(problem._wrong(best))), key=rank)
    # Where labels contradict each other, there is a choice of which to give up.
    choices: dict[bytes, Params] = {}
    for params in [best, *found] if few else [best]:
        if rank(params)[0] == rank(best)[0]:
            choices.setdefault(problem._wrong(params)[rows].tobytes(), params)
    return min((nearest(problem, each, rows) for each in choices.values()), key=lambda each: distance(problem, each))


def _round_corners(problem: Problem) -> Params:
    """A start at which sound goes round walls. A way that never wins has no gradient, so a descent cannot find it."""
    given = problem.params
    values = {"occlusion": _THICK_WALLS, "wavelength": PARAMETERS["wavelength"].for_zero, "damping": 1}
    starts = {name: np.full(given[name].shape, values[name], np.float32) for name in values.keys() & given}
    return problem.project(given | {name: to_free(name, jnp.asarray(value)) for name, value in starts.items()})


def _scattered(problem: Problem, around: Params, seed: int) -> list[Params]:
    """Other starts, for the scalars. A row that no label bears on keeps its value."""
    random = np.random.default_rng(seed)
    return [
        problem.project({name: at if at.ndim else at + np.float32(random.normal(0, 2)) for name, at in around.items()})
        for _ in range(_MORE_STARTS)
    ]
