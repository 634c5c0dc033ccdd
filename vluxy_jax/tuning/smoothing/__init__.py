"""The senses with their steps rounded off, so that gradients reach everything that decides what is heard."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..._checks import Values, is_traced, numbers
from ...kernels.query import Query
from ...scene import Agents, AnyWalls, Emitters, Noises
from ...senses.arguments import Filters
from ...senses.options import in_range, per_agent
from ...senses.saving import make_saveable
from ...senses.sense import Sense, expect_sense
from . import margins
from .corners import trace_and_weigh
from .pairs import ask, pair_up
from .walls import count

__all__ = ["Smooth", "smooth"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Smooth:
    """A sense that answers with chances. Make it with `smooth`.

    `filters` are the keyword arguments of the sense's `perceive`: `mask`, and for Hearing `safe_areas` and `serials`.
    """

    sense: Sense
    temperature: Array
    blur: Array | None

    def chance(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """The chance that each agent hears anything: `[A]`."""
        return jax.nn.sigmoid(self.log_odds(agents, sources, walls, **filters))

    def log_odds(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """The logit of `chance`, for a loss that must not round to 0 or 1. It is -1e30 with nothing to listen to."""
        return margins.of_any(self._pairwise(agents, sources, walls, filters))

    def pairwise(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        **filters: Unpack[Filters],
    ) -> Array:
        """The chance that each agent hears each source: `[A, S]`."""
        return jax.nn.sigmoid(self._pairwise(agents, sources, walls, filters))

    def remembers(self, age: Values) -> Array:
        """The chance that each agent still remembers what it last heard `age` seconds ago: `[A]`."""
        ages = numbers("age", age, jnp.float32)
        if ages.ndim != 1:
            raise ValueError(f"age must have a row per agent, not shape {list(ages.shape)}")
        return _remembers(self, ages)

    def _pairwise(self, agents: Agents, sources: Emitters | Noises, walls: AnyWalls | None, filters: Filters) -> Array:
        return _pairwise(self, walls, *ask(self.sense, agents, sources, walls, filters))


make_saveable(Smooth)


@jax.jit
def _remembers(soft: Smooth, ages: Array) -> Array:
    memory = in_range("memory", per_agent("Memory", soft.sense.memory, len(ages)))
    return jax.nn.sigmoid(margins.log_odds(margins.memory_margin(memory, ages), True, soft.temperature))


@jax.jit
def _pairwise(soft: Smooth, walls: AnyWalls | None, query: Query, judged: Array) -> Array:
    pairs = pair_up(query, judged)
    in_the_way = count(soft.sense.backend, pairs, walls, soft.blur)
    routes = trace_and_weigh(soft.sense.backend, query, pairs, walls)
    margin = margins.margins(query.law, pairs, in_the_way, routes, moving=soft.blur is not None)
    return margins.log_odds(margin, judged, soft.temperature)


def smooth(sense: Sense, temperature: Values = 0.1, blur: Values | None = None) -> Smooth:
    """The smooth form of `Sounds` or `Hearing`. It tends to the exact answer as `temperature` and `blur` fall.

    If the sense has a `wavelength`, each source counts once, by the best of its ways.

    Args:
        temperature: The width of the step, in natural logarithms of loudness. At 0.1, a source that is 10% louder
            than it needs to be is heard with a chance of 0.72.
        blur: Give it when positions are being optimised. The edges of walls are blurred over this many studs, and a
            sound keeps a slope beyond its `max_distance`. Every pair then meets every wall, which is slower.
    """
    expect_sense(sense)
    return Smooth(sense, _positive("temperature", temperature), None if blur is None else _positive("blur", blur))


def _positive(name: str, value: Values) -> Array:
    array = numbers(name, value, jnp.float32)
    if array.ndim or not (is_traced(value) or 0 < np.asarray(value) < np.inf):
        raise ValueError(f"{name} must be one number above zero, not {value!r:.60}")
    return array
