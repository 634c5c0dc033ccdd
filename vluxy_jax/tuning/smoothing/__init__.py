"""The senses with their steps rounded off, so that gradients reach everything that decides what is heard."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh

from ..._checks import Values, column, is_readable, is_traced, numbers
from ..._geometry import clamp
from ...kernels.formulas import SHORTEST, log
from ...scene import Agents, AnyWalls, Emitters, Noises
from ...senses.arguments import Filters, Inputs, check_k
from ...senses.options import in_range, per_agent
from ...senses.perception import inputs_of
from ...senses.saving import make_saveable
from ...senses.sense import Sense, expect_sense
from ...senses.sharded import ShardedSense, sharded
from . import margins
from .corners import trace_and_weigh
from .pairs import ask_of, pair_up
from .presence import of_the_best, of_the_sum
from .sparse import DEPTH, searchable, shortlist
from .walls import count

__all__ = ["Smooth", "smooth"]

_ROUNDING = 1e-5


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Smooth:
    """A sense that answers with chances. Make it with `smooth`.

    `filters` are the keyword arguments of the sense's `perceive`: `mask`, and for Hearing `safe_areas` and `serials`.
    """

    sense: Any  # a `Sense`, which may be sharded
    temperature: Array
    blur: Array | None
    k: int | None = field(default=None, kw_only=True, metadata={"static": True})

    def chance(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        *,
        presence: Values | None = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """The chance that each agent hears anything: `[A]`. `presence` is the chance that each source exists: `[S]`."""
        return self._answer("chance", agents, sources, walls, presence, filters)

    def log_odds(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        *,
        presence: Values | None = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """The logit of `chance`, for a loss that must not round to 0 or 1. It is -1e30 with nothing to listen to."""
        return self._answer("log_odds", agents, sources, walls, presence, filters)

    def pairwise(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """The chance that each agent hears each source: `[A, S]`. It takes every pair, whatever `k` is."""
        return self._answer("pairwise", agents, sources, walls, None, filters)

    def remembers(self, age: Values) -> Array:
        """The chance that each agent still remembers what it last heard `age` seconds ago: `[A]`."""
        ages = numbers("age", age, jnp.float32)
        if ages.ndim != 1:
            raise ValueError(f"age must have a row per agent, not shape {list(ages.shape)}")
        return _remembers(replace(self, sense=getattr(self.sense, "sense", self.sense)), ages)

    def _sharded(self, mesh: Mesh) -> Smooth:
        return replace(self, sense=sharded(self.sense, mesh))

    def _answer(
        self, method: str, agents: Agents, sources: Any, walls: AnyWalls | None, presence: Any, filters: Filters
    ) -> Array:
        presence = None if presence is None else _chances("presence", presence)
        if isinstance(self.sense, ShardedSense):
            on_each = ShardedSense(replace(self, sense=self.sense.sense), self.sense.mesh)  # type: ignore[arg-type]
            more = filters if presence is None else {"presence": presence, **filters}
            return on_each._call(method, agents=agents, sources=sources, walls=walls, **more)
        inputs = inputs_of(self.sense, agents, sources, walls, **filters)
        presence = None if presence is None else column("presence", presence, sources.count, jnp.float32)
        return _answer(method, self, inputs, presence)


make_saveable(Smooth)


@jax.jit
def _remembers(soft: Smooth, ages: Array) -> Array:
    memory = in_range("memory", per_agent("Memory", soft.sense.memory, len(ages)))
    return jax.nn.sigmoid(margins.log_odds(margins.memory_margin(memory, ages), True, soft.temperature))


@partial(jax.jit, static_argnums=0)
def _answer(method: str, soft: Smooth, inputs: Inputs, presence: Array | None) -> Array:
    presence = None if presence is None else clamp(presence, 0, 1)
    if method == "pairwise":
        return jax.nn.sigmoid(_odds_of_pairs(soft, inputs))
    if soft.k is None or not inputs.sources.count or not inputs.agents.count:
        each = _odds_of_pairs(soft, inputs)
        if presence is None:
            return _as(method, margins.of_any(each))
        hears, misses = of_the_sum(each, presence[None])
    else:
        query, order = searchable(soft.sense, inputs)
        presence = None if presence is None else presence[order]
        # A chance that is too small to matter still has log-odds that do.
        depth = DEPTH * clamp(soft.temperature, SHORTEST, np.inf) + _ROUNDING if method == "chance" else np.inf
        found = shortlist(soft.sense.backend, query, inputs.walls, soft.k, depth, soft.blur, presence)
        if presence is None:
            return _as(method, margins.log_odds(*found.best(), soft.temperature))
        each = margins.log_odds(found.margin, found.judged, soft.temperature)
        hears, misses = of_the_best(each, jnp.where(found.judged, presence[found.row], 0))
    if method == "chance":
        return jnp.where(hears > 1, 1 - misses, hears)  # A sum may round to more than 1.
    return jnp.where((each > margins.NEVER).any(1), log(hears) - log(misses), margins.NEVER)


def _as(method: str, odds: Array) -> Array:
    return jax.nn.sigmoid(odds) if method == "chance" else odds


def _odds_of_pairs(soft: Smooth, inputs: Inputs) -> Array:
    query, judged = ask_of(soft.sense, inputs)
    pairs, backend = pair_up(query, judged), soft.sense.backend
    in_the_way = count(backend, pairs, inputs.walls, soft.blur, is_sparse=soft.k is not None)
    routes = trace_and_weigh(backend, query, pairs, inputs.walls)
    margin = margins.margins(query.law, pairs, in_the_way, routes, moving=soft.blur is not None)
    return margins.log_odds(margin, judged, soft.temperature)


def smooth(
    sense: Sense | ShardedSense, temperature: Values = 0.1, blur: Values | None = None, k: int | None = None
) -> Smooth:
    """The smooth form of `Sounds` or `Hearing`. It tends to the exact answer as `temperature` and `blur` fall.

    If the sense has a `wavelength`, each source counts once, by the best of its ways.

    Args:
        temperature: The width of the step, in natural logarithms of loudness. At 0.1, a source that is 10% louder
            than it needs to be is heard with a chance of 0.72.
        blur: Give it when positions are being optimised. The edges of walls are blurred over this many studs, and a
            sound keeps a slope beyond its `max_distance`. That is slower.
        k: How many candidates the exact search finds for each agent. The chance is then that of the best one.
            With no `k`, every pair is held in memory, and the odds of an agent's sources add up.
    """
    expect_sense(sense.sense if isinstance(sense, ShardedSense) else sense)
    blur, k = None if blur is None else _positive("blur", blur), None if k is None else check_k(k)
    return Smooth(sense, _positive("temperature", temperature), blur, k=k)


def _positive(name: str, value: Values) -> Array:
    array = numbers(name, value, jnp.float32)
    if array.ndim or not (is_traced(value) or 0 < np.asarray(value) < np.inf):
        raise ValueError(f"{name} must be one number above zero, not {value!r:.60}")
    return array


def _chances(name: str, value: Values) -> Array:
    array = numbers(name, value, jnp.float32)
    if is_readable(value):
        known = np.asarray(value)
        for bad in known[~((known >= 0) & (known <= 1 + _ROUNDING))][:1]:
            raise ValueError(f"{name} must be from 0 to 1, not {bad:g}")
    return array
