"""Says what the labels cannot determine."""

from __future__ import annotations

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .parameters import title, to_free
from .problem import Params, Problem
from .search import labels_in_a_step

_TWINS = [("threshold", "multiplier"), ("threshold", "volume"), ("volume", "multiplier"), ("range", "loudness")]
_LEAST_EVIDENCE = 1e-3


def doubts(problem: Problem, params: Params, rows: np.ndarray) -> Iterator[str]:
    """Warnings about `params`, as fitted to the labels in `rows`."""
    labels = np.asarray(problem._heard)[rows]
    if not np.asarray(problem._survey.judged).any():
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


def _confounded(problem: Problem, params: Params) -> Iterator[str]:
    for first, second in [*_TWINS, ("occlusion", "weight")]:
        if first in params and second in params:
            yield f"{title(first)} cannot be told apart from a common change in every {second}. Fix one of them."
    if "range" in params and "min_strength" in params and "loudness" not in params:
        noises = problem._start.sources
        loudness = np.asarray(noises.loudness)[np.asarray(noises.active & (noises.loudness > 0))]
        if np.allclose(loudness, loudness[:1], rtol=0.01):
            yield "Range cannot be told apart from MinStrength, since all noises are equally loud. Fix one of them."


def _unbounded(problem: Problem, params: Params, rows: np.ndarray, name: str) -> Iterator[str]:
    """Tries a scalar at each of its bounds."""
    errors = problem._wrong(params)[rows].sum()

    def does_as_well(bound: Array) -> bool:
        # Where labels are noisy, a few more errors are chance.
        return problem._wrong(params | {name: to_free(name, bound)})[rows].sum() <= errors + np.sqrt(errors) / 2

    low, high = problem._bounds[name]
    lower, higher = does_as_well(low), does_as_well(high)
    why = ", since no label needs anything to be heard through a wall" if name == "occlusion" and lower else ""
    if lower and higher:
        yield f"{title(name)} is not determined{why}: {float(low):g} and {float(high):g} fit the labels as well."
    elif lower or higher:
        side, bound = ("lower", low) if lower else ("upper", high)
        yield f"The labels set no {side} limit to {title(name)}{why}: its bound, {float(bound):g}, fits them as well."


def _untouched(problem: Problem, params: Params, rows: np.ndarray) -> Iterator[str]:
    """Finds the rows of arrays that no label near the edge of hearing depends on."""
    size = labels_in_a_step(problem)
    parts = [_evidence(problem, params, rows[first : first + size]) for first in range(0, len(rows), size)]
    for name, value in params.items():
        if value.ndim:
            evidence = sum(np.abs(part[name]) for part in parts).reshape(len(value), -1).sum(1)  # type: ignore[union-attr]
            loose = np.flatnonzero(evidence < _LEAST_EVIDENCE)
            if len(loose):
                listing = ", ".join(map(str, loose[:8])) + (", ..." if len(loose) > 8 else "")
                yield f"No label decides the {title(name)} of {len(loose)} of {len(value)} rows: {listing}."


@jax.jit
def _evidence(problem: Problem, params: Params, rows: Array) -> Params:
    def expected_hearers(params: Params) -> Array:
        odds = problem._odds_of_labels(params, jnp.float32(0.1), rows)
        return jax.nn.sigmoid(jnp.where(problem._heard[rows], odds, -odds)).sum()

    return jax.grad(expected_hearers)(params)
