"""Lines up listeners with sources, by the exact senses' own rules."""

from __future__ import annotations

from typing import NamedTuple

import jax
from jax import Array

from ..._geometry import REMOTEST, clamp
from ...kernels.bends import Bends
from ...kernels.columns import Listeners, Segments, Sources, take_all
from ...kernels.paths import segments_between
from ...kernels.query import Query, is_judged
from ...scene import Agents, AnyWalls, Emitters, Noises
from ...senses.arguments import Filters, Inputs
from ...senses.perception import inputs_of, query_of, serials_of
from ...senses.sense import Sense


class Pairs(NamedTuple):
    """Listeners down the rows and sources along the columns. The fields broadcast to the shape of `judged`."""

    listeners: Listeners
    sources: Sources
    judged: Array
    row: Array | None  # of each pair's source, unless the columns are all the sources in order
    bends: Bends | None  # with its options down the rows

    def segments(self) -> Segments:
        return segments_between(self.listeners, self.sources, self.judged)


def ask(
    sense: Sense, agents: Agents, sources: Emitters | Noises, walls: AnyWalls | None, filters: Filters
) -> tuple[Query, Array]:
    """The query that `sense.perceive` would make, and which of its `[A, S]` pairs are judged at all."""
    return ask_of(sense, inputs_of(sense, agents, sources, walls, **filters))


@jax.jit
def ask_of(sense: Sense, inputs: Inputs) -> tuple[Query, Array]:
    query = query_of(sense, inputs)
    return query, judged_in(query, serials_of(inputs))


def judged_in(query: Query, serials: Array) -> Array:
    listeners = Listeners(*(column[:, None] for column in query.listeners))
    judged = is_judged(listeners, Sources(*(column[None] for column in query.sources)), serials[None])
    return judged if query.mask is None else judged & query.mask


def pair_up(query: Query, judged: Array, agent: Array | None = None, row: Array | None = None) -> Pairs:
    """The `[N]` listeners in `agent`, each with its `[N, K]` sources in `row`. Both default to all."""
    listeners = query.listeners if agent is None else take_all(query.listeners, agent)
    listeners = Listeners(*(column[:, None] for column in listeners))
    sources = Sources(*(column[None] for column in query.sources)) if row is None else take_all(query.sources, row)
    bends = query.bends if agent is None or query.bends is None else query.bends.of_listeners(agent)
    if bends is not None:
        bends = bends._replace(wavelength=bends.wavelength[:, None], damping=bends.damping[:, None])
    return Pairs(
        listeners._replace(position=clamp(listeners.position, -REMOTEST, REMOTEST)),
        sources._replace(position=clamp(sources.position, -REMOTEST, REMOTEST)),
        judged,
        row,
        bends,
    )
