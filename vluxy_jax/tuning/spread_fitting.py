"""Fits parameters to the steps at which people were alerted."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, listed, numbers, refuse_negative, whole_number
from .cautions import twins
from .descent import Schedule, descend, loss_and_slope, progress_bar
from .last_link import lateness
from .parameters import (
    PARAMETERS,
    Bounds,
    Params,
    Tuned,
    free_bounds,
    from_free,
    start_of,
    title,
    to_free,
    tuned_to,
    value_of,
)
from .spreading import Spread

_FIXED = ("memory", "position", "weight")


@dataclass(frozen=True)
class SpreadFit:
    """What `fit_spread` found. Every figure is the exact simulation's.

    Attributes:
        spread: The tuned simulation, with its senses, alarms and shouts.
        values: The free parameters, by name. One that has `groups` has a value for each.
        agreement_before: The share of the observed people who were alerted at the right step, as it was given.
        agreement: The share who are now.
        warnings: What the steps cannot determine, in words.
    """

    spread: Spread
    values: dict[str, np.ndarray]
    agreement_before: float
    agreement: float
    warnings: tuple[str, ...]


def _holders(spread: Spread, name: str) -> list[tuple[str, str]]:
    """The fields of each sense and its sources that have a parameter. Both senses have some."""
    pairs = ("hearing", "shouts"), ("sounds", "alarms")
    return [pair for pair in pairs if name in PARAMETERS and any(hasattr(getattr(spread, at), name) for at in pair)]


def _tuned(spread: Spread, holder: tuple[str, str]) -> Tuned:
    return Tuned(getattr(spread, holder[0]), getattr(spread, holder[1]), None)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Steps:
    start: Spread
    start_params: Params
    observed: Array
    bounds: Bounds  # scalars
    groups: dict[str, Array]

    def apply(self, params: Params) -> Spread:
        spread = self.start
        for name, at in params.items():
            each = at[self.groups[name]] if name in self.groups else at
            for holder in _holders(spread, name):
                tuned = tuned_to({name: each}, _tuned(spread, holder), {name: self.bounds[name]})
                spread = replace(spread, **dict(zip(holder, tuned, strict=False)))
        return spread

    def loss(self, params: Params, temperature: Array, key: Array) -> Array:
        # Adam follows the faintest pull at full speed, so what few people bear on needs a tether.
        moved = sum(jnp.square(at - self.start_params[name]).sum() for name, at in params.items())
        return lateness(self.apply(params), self.observed, temperature) + moved / 2

    def constrain(self, params: Params, previous: Params) -> Params:
        return _within(self.bounds, params)


@jax.jit
def _within(bounds: Bounds, params: Params) -> Params:
    return {name: jnp.clip(at, *(to_free(name, end) for end in bounds[name])) for name, at in params.items()}


def fit_spread(
    spread: Spread,
    first: Values,
    *,
    free: Iterable[str] = ("range", "occlusion"),
    groups: Mapping[str, Values] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    steps: int = 200,
    progress: bool = True,
) -> SpreadFit:
    """Finds the values at which the simulation alerts people at the steps that were observed. Some may be wrong.

    Args:
        spread: Free parameters start from their values here.
        first: `[people]`, as from `Spread.run`. The number of steps means never, and -1 that it is not known.
        free: Names as for `fit`, but for `memory`, `position` and `weight`. `loudness` is that of the shouts. An
            option that both senses have gets one value, which starts from that of `hearing`.
        groups: `{name: numbers}`, with a number from 0 up for each person, or for each alarm if the parameter is
            theirs. Those with the same number share a value.
        bounds: `{name: (low, high)}` in place of the wide defaults.
        steps: The length of the descent. Each of its steps runs the simulation once.
        progress: Whether to show a bar on standard error.
    """
    if not isinstance(spread, Spread):
        raise TypeError(f"spread must come from vx.tuning.Spread.create, not be {type(spread).__name__}")
    whole_number("steps", steps)
    names, observed = [free] if isinstance(free, str) else list(free), _observed(spread, first)
    _check_names(spread, names, {"groups": groups, "bounds": bounds})
    starts, limits, numbered = {}, {}, {}
    for name in names:
        tuned = _tuned(spread, _holders(spread, name)[0])
        limits[name] = _bounds(name, tuned, (bounds or {}).get(name))
        starts[name] = np.asarray(to_free(name, start_of(name, tuned)))
        if groups and name in groups:
            rows = len(observed) if hasattr(tuned.sense, name) else tuned.sources.count
            numbered[name] = column(f"groups: {name}", groups[name], rows, jnp.int32)
            starts[name] = _group_means(name, starts[name], np.asarray(numbered[name]))
    start = _within(limits, starts)
    problem = _Steps(spread, start, jnp.asarray(observed), limits, numbered)
    with progress_bar("fit", steps, progress) as bar:
        params = descend(problem, start, Schedule(steps, (0.1, 0.01), (0.1, 0.002)), 0, bar)

    def errors(spread: Spread) -> np.ndarray:
        return np.abs(np.asarray(spread.run()) - observed)[observed >= 0]

    def agreement(spread: Spread) -> float:
        return float(np.mean(errors(spread) == 0))

    # One lost link delays all who come after it, so a descent can end worse than a good start.
    params = min(start, params, key=lambda each: errors(problem.apply(each)).sum())
    tuned_spread = problem.apply(params)
    values = {name: _values(tuned_spread, name, params[name], limits, name in numbered) for name in names}
    warnings = tuple(_cautions(problem, params))
    return SpreadFit(tuned_spread, values, agreement(spread), agreement(tuned_spread), warnings)


def _observed(spread: Spread, first: Values) -> np.ndarray:
    (steps, people, _), known = spread.positions.shape, np.asarray(numbers("first", first, jnp.float32))
    if known.shape != (people,):
        raise ValueError(f"first must have shape [{people}], a step per person, not {list(known.shape)}")
    if np.asarray(first).dtype == bool:
        raise TypeError("first must be the step at which each person was alerted, not a mask of who was")
    for odd in known[~np.isin(known, np.arange(-1, steps + 1))][:1]:
        raise ValueError(
            f"first must be a step from 0 to {steps - 1}, {steps} for never or -1 for unknown, not {odd:g}"
        )
    if np.all(known < 0):
        raise ValueError("nothing to fit: first is -1 for everyone")
    if spread.alarms is None and not np.any(spread.alerted):
        raise ValueError("nothing to fit: the spread needs alarms, or people who are alerted, to start from")
    return known.astype(np.int32)


def _check_names(spread: Spread, names: list[str], settings: Mapping[str, Iterable[str] | None]) -> None:
    known = [name for name in PARAMETERS if name not in _FIXED and _holders(spread, name)]
    for name in [name for name in names if name not in known]:
        raise ValueError(f"free: cannot fit {name!r} here; choose from {', '.join(known)}")
    if not names:
        raise ValueError(f"free: nothing is free; choose from {', '.join(known)}")
    for argument, given in settings.items():
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{argument} must be a dict with a free parameter as each key, not {type(given).__name__}")
        for name in set(given or ()) - set(names):
            raise ValueError(f"{argument}: {name!r} is not free; the free parameters are {', '.join(names)}")
    for name in {"wavelength", "damping"}.intersection(names):
        if not all(getattr(spread, sense)._has_wavelength for sense, _ in _holders(spread, name)):
            raise ValueError(f"free: {name} needs senses that have a wavelength to start from")


def _bounds(name: str, tuned: Tuned, given: tuple[float, float] | None) -> tuple[Array, Array]:
    if isinstance(given, tuple | list) and any(map(np.ndim, given)):
        raise ValueError(f"bounds: {name} must be two numbers: (low, high)")
    low, high = free_bounds(tuned, [name], {} if given is None else {name: given})[name]
    return low.reshape(-1)[0], high.reshape(-1)[0]


def _group_means(name: str, start: np.ndarray, group: np.ndarray) -> np.ndarray:
    refuse_negative(f"groups: {name}", group)
    if group.max() >= 2**20:
        raise ValueError(f"groups: {name} must be numbered from 0 up, but runs to {group.max():,}")
    sums, sizes = (np.bincount(group, weights) for weights in (np.broadcast_to(start, group.shape), None))
    return np.where(sizes > 0, sums / np.maximum(sizes, 1), start.mean()).astype(np.float32)


def _values(spread: Spread, name: str, params: Array, bounds: Bounds, has_groups: bool) -> np.ndarray:
    if has_groups:
        return np.asarray(jnp.clip(from_free(name, params), *bounds[name]))
    return np.asarray(value_of(name, _tuned(spread, _holders(spread, name)[0])))


def _cautions(problem: _Steps, params: Params) -> Iterable[str]:
    yield from twins(params)
    for name, slope in loss_and_slope(replace(problem, start_params=params), params, 0.1)[1].items():
        loose = np.flatnonzero(slope == 0)
        if len(loose) and not slope.ndim:
            yield f"No observed step depends on {title(name)}."
        elif len(loose):
            which = f"{len(loose)} of {len(slope)} {'groups' if name in problem.groups else 'rows'}"
            yield f"No observed step depends on the {title(name)} of {which}: {listed(loose, 8)}."
