"""Says what the labels cannot determine."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import jax.numpy as jnp
import numpy as np

from .._checks import listed
from .goals import SHARPEST, evidence, margins_of
from .parameters import Params, title, to_free
from .problem import Problem
from .smoothing.margins import NEVER

_TWINS = [("threshold", "multiplier"), ("threshold", "volume"), ("volume", "multiplier"), ("range", "loudness")]
_MAKES_UP_FOR_WALLS = {"threshold": 1, "range": -1}  # the sign of the change that offsets one in Occlusion
_LEAST_EVIDENCE = 1e-3


def cautions(problem: Problem, params: Params, rows: np.ndarray) -> Iterator[str]:
    """Warnings about `params`, as fitted to the labels in `rows`."""
    labels = np.asarray(problem._heard)[rows]
    if np.all(np.abs(margins_of(problem, params, rows)) > -NEVER * SHARPEST / 2):
        yield "No agent listens to any source, so the labels determine nothing."
        return
    if labels.all() or not labels.any():
        yield f"Every label says {'heard' if labels.all() else 'not heard'}. Add some that say the opposite."
    yield from _confounded(problem, params)
    for name, value in params.items():
        if not value.ndim:
            yield from _unbounded(problem, params, rows, name)
    if any(value.ndim for value in params.values()):
        yield from _untouched(problem, params, rows)


def twins(params: Params) -> Iterator[str]:
    for first, second in [*_TWINS, ("occlusion", "weight")]:
        if first in params and second in params:
            yield f"{title(first)} cannot be told apart from a common change in every {second}. Fix one of them."


def _confounded(problem: Problem, params: Params) -> Iterator[str]:
    yield from twins(params)
    if "range" in params and "min_strength" in params and "loudness" not in params:
        noises = problem._start.sources
        loudness = np.asarray(noises.loudness)[np.asarray(noises.active & (noises.loudness > 0))]
        if np.allclose(loudness, loudness[:1], rtol=0.01):
            yield "Range cannot be told apart from MinStrength, since all noises are equally loud. Fix one of them."


def _unbounded(problem: Problem, params: Params, rows: np.ndarray, name: str) -> Iterator[str]:
    """Tries a scalar at each of its bounds."""
    errors = problem._wrong(params)[rows].sum()

    def does_as_well(changes: Params, within: Problem = problem) -> bool:
        # Where labels are noisy, a few more errors are chance.
        return within._wrong(params | changes)[rows].sum() <= errors + np.sqrt(errors) / 2

    low, high = problem._bounds[name]
    if low == high:
        return
    lower, higher = (does_as_well({name: to_free(name, bound)}) for bound in (low, high))
    why = ""
    if name == "occlusion":
        # An Occlusion that fits at its bound may still let sounds through, so look beyond the bounds.
        within = _without_bounds(problem, (name, *_MAKES_UP_FOR_WALLS)) if lower else problem
        if lower and does_as_well({name: to_free(name, jnp.zeros_like(low))}, within):
            why = ", since no label needs anything to be heard through a wall"
        else:
            fall = to_free(name, low / 10 if lower else low) - params[name]
            movable = {each for each, ends in problem._bounds.items() if not np.array_equal(*ends)}
            for partner in movable & _MAKES_UP_FOR_WALLS.keys():
                moves = (params[partner] + walls * _MAKES_UP_FOR_WALLS[partner] * fall for walls in (1, 2, 3))
                if any(does_as_well({name: params[name] + fall, partner: moved}, within) for moved in moves):
                    lower = False
                    yield (
                        f"The labels set no lower limit to Occlusion if {title(partner)} changes with it. "
                        "Add one that is not heard although no wall is in the way."
                    )
    if lower and higher:
        yield f"{title(name)} is not determined{why}: {float(low):g} and {float(high):g} fit the labels as well."
    elif lower or higher:
        side, bound = ("lower", low) if lower else ("upper", high)
        yield f"The labels set no {side} limit to {title(name)}{why}: its bound, {float(bound):g}, fits them as well."


def _without_bounds(problem: Problem, names: tuple[str, ...]) -> Problem:
    lows = {name: low for name, (low, _) in problem._bounds.items() if name in names}
    wide = {name: (jnp.zeros_like(low), jnp.full_like(low, np.inf)) for name, low in lows.items()}
    return replace(problem, _bounds=problem._bounds | wide)


def _untouched(problem: Problem, params: Params, rows: np.ndarray) -> Iterator[str]:
    """Finds the rows of arrays that no label near the edge of hearing depends on."""
    for name, pull in evidence(problem, params, rows).items():
        loose = np.flatnonzero(pull.reshape(len(pull), -1).sum(1) < _LEAST_EVIDENCE) if pull.ndim else np.zeros(0)
        if len(loose):
            yield f"No label decides the {title(name)} of {len(loose)} of {len(pull)} rows: {listed(loose, 8)}."
