"""Fits parameters to points that are labelled heard or not."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from .._checks import Values, whole_number
from ..scene import Agents, AnyWalls, Emitters, Noises
from ..senses.arguments import Filters
from ..senses.sense import Sense
from .cautions import cautions
from .parameters import Params, Tuned, value_of, with_values
from .problem import Problem
from .search import search

_FEWEST_TO_HOLD_OUT = 100


@dataclass(frozen=True)
class Fit:
    """What `fit` found. Every figure is the exact sense's.

    Attributes:
        sense: The tuned sense.
        sources: The emitters or noises, tuned if any of their fields was free.
        walls: Likewise.
        values: The free parameters, by name.
        agreement_before: The share of all labels that the sense agreed with as it was given.
        agreement: The share that it agrees with now.
        held_out: The rows of the labels that the fit did not see.
        held_out_agreement: The share of those that it agrees with, or None if there are none.
        wrong: The rows of the labels that it still contradicts.
        warnings: What the labels cannot determine, in words.
    """

    sense: Any
    sources: Any
    walls: Any
    values: dict[str, np.ndarray]
    agreement_before: float
    agreement: float
    held_out: np.ndarray
    held_out_agreement: float | None
    wrong: np.ndarray
    warnings: tuple[str, ...]


def fit(
    sense: Sense,
    agents: Agents,
    sources: Emitters | Noises,
    walls: AnyWalls | None = None,
    *,
    heard: Values,
    free: Iterable[str] | None = None,
    bounds: Mapping[str, tuple[Values, Values]] | None = None,
    age: Values | None = None,
    hold_out: float | None = None,
    steps: int = 300,
    seed: int = 0,
    progress: bool = True,
    **filters: Unpack[Filters],
) -> Fit:
    """Finds the values that agree with the most labels, by a fair margin, and of those the ones nearest to the start.

    Args:
        sense: `Sounds` or `Hearing`. Free parameters start from their values here, in `sources` and in `walls`.
        agents: One at each labelled point.
        heard: `[A]`, true where the agent must hear something.
        free: Names of the sense's `threshold`, `range`, `min_strength`, `occlusion`, `memory`, `wavelength` and
            `damping`; the sources' `volume`, `multiplier`, `min_distance`, `max_distance`, `loudness` and `position`;
            and the walls' `weight`. By default those of the first four that it has, or with `age` only `memory`.
            A `wavelength` of 0 starts from 1.
        bounds: `{name: (low, high)}` in place of the wide defaults. Each end is a scalar or has the parameter's shape.
        age: `[A]` seconds. With it, `heard` says who still remembers this long after the sources fell silent.
        hold_out: The share of labels kept back to judge the fit by. By default a fifth, or none of fewer than 100.
        steps: The length of the main descent. The later ones are scaled to it.
        seed: Chooses the labels that are held out, and the batches of a large problem.
        progress: Whether to show a bar on standard error.
        filters: As for the sense's `perceive`: `mask`, `safe_areas` and `serials`.
    """
    whole_number("steps", steps)
    whole_number("seed", seed)
    if hold_out is not None and not 0 <= hold_out < 1:
        raise ValueError(f"hold_out must be a share, from 0 up to but not 1, not {hold_out!r}")
    problem = Problem.create(sense, agents, sources, walls, heard=heard, free=free, bounds=bounds, age=age, **filters)
    if hold_out is None:
        hold_out = 0.2 if agents.count >= _FEWEST_TO_HOLD_OUT else 0
    shuffled = np.random.default_rng(seed).permutation(agents.count).astype(np.int32)
    held_out, seen = (np.sort(rows) for rows in np.split(shuffled, [int(hold_out * agents.count)]))

    params = search(problem, seen, steps, seed, progress)
    tuned = _keeping_the_unmoved(problem, params, seen, bounds or {})
    wrong = problem._wrong_with(tuned)
    return Fit(
        **tuned._asdict(),
        values={name: np.asarray(value_of(name, tuned)) for name in params},
        agreement_before=float(np.mean(~problem._wrong_with(problem._start))),
        agreement=float(np.mean(~wrong)),
        held_out=held_out,
        held_out_agreement=float(np.mean(~wrong[held_out])) if len(held_out) else None,
        wrong=np.flatnonzero(wrong),
        warnings=tuple(cautions(problem, params, seen)),
    )


def _keeping_the_unmoved(problem: Problem, params: Params, rows: np.ndarray, bounded: Collection[str]) -> Tuned:
    """What `params` stand for. A value that did not move is the given one to the bit, even beyond a default bound."""
    tuned = problem._tuned(params)
    errors = problem._wrong_with(tuned)[rows].sum()
    for name, start in problem.params.items():
        given = np.asarray(value_of(name, problem._start))
        if name in bounded:
            given = np.clip(given, *map(np.asarray, problem._bounds[name]))
        is_kept = (np.asarray(params[name]) == np.asarray(start)) & ~np.isnan(given)
        if is_kept.any():
            kept = with_values(tuned, {name: np.where(is_kept, given, value_of(name, tuned))})
            tuned = kept if problem._wrong_with(kept)[rows].sum() <= errors else tuned
    return tuned
