"""Labels and free parameters, as a loss that any optimiser can descend."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, numbers, refuse_negative
from .._geometry import clamp
from ..kernels.bends import Routes
from ..kernels.formulas import CERTAIN
from ..kernels.query import Query
from ..scene import Agents, AnyWalls, Emitters, Noises
from ..senses import Hearing
from ..senses.arguments import Filters, tables_of, with_carried
from ..senses.perception import inputs_of
from ..senses.sense import Sense, expect_sense
from . import parameters
from .baked import within_bake
from .descent import blur_at
from .pairing import Pairing, pair_labels
from .parameters import Bounds, Params, Tuned
from .smoothing import corners, margins
from .smoothing import walls as smooth_walls
from .smoothing.pairs import Pairs, ask
from .smoothing.sparse import CANDIDATES, of_listeners, searchable, shortlist

_DOUBT = 0.05  # no label is believed more than 95%, so that a wrong one cannot pull without limit
_MOST_PAIRS = 2**22  # to keep
_MOST_WALLS = 64  # to blur for every pair
_PAIRS_IN_A_SEARCH = 128


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Problem:
    """What `fit` solves, for an optimiser of your own. Make it with `create`. It is a pytree."""

    _start: Tuned
    _agents: Agents
    _heard: Array
    _age: Array | None
    _filters: Filters
    _bounds: Bounds
    _pairing: Pairing | None  # None where the labels' sources are searched for at each step

    @classmethod
    def create(
        cls,
        sense: Sense,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        *,
        heard: Values,
        free: Iterable[str] | None = None,
        bounds: Mapping[str, tuple[Values, Values]] | None = None,
        age: Values | None = None,
        **filters: Unpack[Filters],
    ) -> Problem:
        """The arguments are those of `fit`. Walls are counted and paths traced now, so call this outside `jit`."""
        expect_sense(sense)
        filters["mask"] = inputs_of(sense, agents, sources, walls, **filters).mask
        jax.eval_shape(lambda: ask(sense, agents, sources, walls, filters))  # for its checks
        if not agents.count or not sources.count:
            raise ValueError(f"nothing to fit: there are {agents.count} agents and {sources.count} sources")
        labels = np.asarray(numbers("heard", heard, jnp.float32))
        if labels.shape != (agents.count,):
            raise ValueError(f"heard must have shape [{agents.count}], a label per agent, not {list(labels.shape)}")
        for odd in labels[(labels != 0) & (labels != 1)]:
            raise ValueError(f"heard must be true or false, not {odd:g}")
        ages = None if age is None else column("age", age, agents.count, jnp.float32)
        if ages is not None:
            refuse_negative("age", ages)
        tables = tables_of(walls)
        walls = tables[0] if len(tables) == 1 else walls
        start = Tuned(sense, sources, walls)
        limits = parameters.free_bounds(start, _usual(sense, age) if free is None else free, bounds or {})
        if "memory" in limits and age is None:
            raise ValueError("to fit memory, give age: the seconds from hearing to each label")
        start, limits = within_bake(start, limits, bounds or {})
        if "wavelength" in limits and not sense._has_wavelength:
            sense = sense.configure(wavelength=1)  # Any gives the same paths.
        found = None
        if not _is_large(agents, sources, walls, filters.get("mask"), "position" in limits):
            found = pair_labels(sense.backend, *ask(sense, agents, sources, walls, filters), walls, list(limits))
        return cls(start, agents, jnp.asarray(labels == 1), ages, filters, limits, found)

    @property
    @jax.jit
    def params(self) -> Params:
        """Where the free parameters start, by name: on logarithmic scales, or for `position` tens of studs."""
        start = {name: parameters.start_of(name, self._start) for name in self._bounds}
        return self.project({name: parameters.to_free(name, value) for name, value in start.items()})

    @property
    def _width(self) -> int:
        """How many pairs a label costs."""
        return _PAIRS_IN_A_SEARCH if self._pairing is None else self._pairing.judged.shape[1]

    @jax.jit
    def project(self, params: Params) -> Params:
        """The nearest `params` within the bounds. Call it after each step."""
        return {
            name: jnp.clip(params[name], *(parameters.to_free(name, end) for end in ends))
            for name, ends in self._bounds.items()
        }

    def apply(self, params: Params) -> Tuned:
        """The `(sense, sources, walls)` that `params` stand for."""
        return parameters.tuned_to(params, self._start, self._bounds)

    _tuned = jax.jit(apply)

    def loss(self, params: Params, temperature: Values = 0.1, rows: Values | None = None) -> Array:
        """The mean cross-entropy over the labels in `rows`, by default all. It forgives a few wrong labels."""
        rows = jnp.arange(len(self._heard)) if rows is None else numbers("rows", rows, jnp.int32)
        return cross_entropy(self._odds_of_labels(params, numbers("temperature", temperature, jnp.float32), rows))

    def _odds_of_labels(self, params: Params, temperature: Array, rows: Array) -> Array:
        """The log-odds that the smooth sense agrees with each label."""
        tuned, blur = self.apply(params), blur_at(temperature) if "position" in params else None
        if self._pairing is None:
            margin, judged = self._searched(tuned, blur, rows)
        else:
            margin, judged = self._paired(self._pairing, tuned, blur, rows)
        if list(params) == ["memory"]:  # who heard is then certain, and must not blur who remembers
            margin = jnp.where(margin >= 0, CERTAIN, -CERTAIN)
        odds = margins.of_any(margins.log_odds(margin, judged, temperature))
        if self._age is not None:
            kept = margins.memory_margin(tuned.sense._option("memory", self._agents), self._age)[rows]
            odds = -jnp.logaddexp(-odds, -margins.log_odds(kept, True, temperature))
        return jnp.where(self._heard[rows], odds, -odds)

    def _searched(self, tuned: Tuned, blur: Array | None, rows: Array) -> tuple[Array, Array]:
        sense, sources, walls = tuned
        query, _ = searchable(sense, inputs_of(sense, self._agents, sources, walls, **self._filters))
        # However far a label is from being met, it must pull.
        margin, judged = shortlist(sense.backend, of_listeners(query, rows), walls, CANDIDATES, np.inf, blur).best()
        return margin[:, None], judged[:, None]

    def _paired(self, pairing: Pairing, tuned: Tuned, blur: Array | None, rows: Array) -> tuple[Array, Array]:
        sense, sources, walls = tuned
        query, _ = ask(sense, self._agents, sources, walls, self._filters)
        pairs = pairing.pairs(query, rows)
        if pairing.walls is not None:
            in_the_way = jax.tree.map(lambda each: each[rows], pairing.walls)
        else:
            in_the_way = smooth_walls.count(sense.backend, pairs, walls, blur)
        if pairing.crossed is not None:
            weights = jnp.concatenate([table.weight for table in with_carried((walls,))])
            weight = _sum_of(clamp(weights, 0, np.inf), pairing.crossed[rows])
            in_the_way = in_the_way._replace(walls=smooth_walls.capped(weight, pairs.listeners.limit))
        routes = self._routes(pairing, query, pairs, walls, rows)
        return margins.margins(query.law, pairs, in_the_way, routes, blur is not None), pairs.judged

    def _routes(
        self, pairing: Pairing, query: Query, pairs: Pairs, walls: AnyWalls | None, rows: Array
    ) -> Routes | None:
        if pairing.routes is None:
            return corners.trace_and_weigh(self._start.sense.backend, query, pairs, walls)
        routes = jax.tree.map(lambda each: each[rows], pairing.routes)
        if pairing.doors is None:
            return routes
        return corners.through_doors(routes, _sum_of(corners.weights_of(walls), pairing.doors[rows]))

    def _wrong(self, params: Params) -> np.ndarray:
        """Whether the exact sense contradicts each label."""
        return self._wrong_with(self._tuned(params))

    def _wrong_with(self, tuned: Tuned) -> np.ndarray:
        return np.asarray(_contradicts(self, tuned))


@jax.jit
def _contradicts(problem: Problem, tuned: Tuned) -> Array:
    says = tuned.sense.perceive(problem._agents, tuned.sources, tuned.walls, **problem._filters).mask
    if problem._age is not None:
        says &= margins.memory_margin(tuned.sense._option("memory", problem._agents), problem._age) >= 0
    return says != problem._heard


def _sum_of(weights: Array, listed: Array) -> Array:
    """The weight of the rows along the last axis, where -1 is no wall."""
    return jnp.pad(weights, (1, 0))[listed + 1].sum(-1)


def cross_entropy(odds: Array) -> Array:
    return -jnp.log(_DOUBT + (1 - 2 * _DOUBT) * jax.nn.sigmoid(odds)).mean()


def _is_large(
    agents: Agents, sources: Emitters | Noises, walls: AnyWalls | None, mask: Values | None, moving: bool
) -> bool:
    if moving and sum(table.count for table in tables_of(walls)) > _MOST_WALLS:
        return True
    return agents.count * (sources.count if mask is None else int(np.asarray(mask).sum(1).max())) > _MOST_PAIRS


def _usual(sense: Sense, age: Values | None) -> list[str]:
    if age is not None:
        return ["memory"]
    return ["range", "min_strength", "occlusion"] if isinstance(sense, Hearing) else ["threshold", "occlusion"]
