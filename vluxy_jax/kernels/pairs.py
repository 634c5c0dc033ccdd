"""Judges given pairs of listeners and sources, with no search."""

from __future__ import annotations

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from .columns import Hits, Segments, take_all
from .paths import Arrival, arrive, segments_between
from .query import Query, is_judged

# The walls on each segment, given also the loudness that would arrive along it in open air.
Counter = Callable[[Segments, Array], Array]


def judge_pairs(query: Query, agent: Array, row: Array, count: Counter) -> Hits:
    """How each `agent` hears the source in each `row`, where a negative row is silence. The two broadcast together."""
    some_row = jnp.maximum(row, 0)
    listeners, sources = take_all(query.listeners, agent), take_all(query.sources, some_row)
    judged = (row >= 0) & is_judged(listeners, sources, row)
    if query.mask is not None:
        judged &= query.mask[agent, some_row]

    def walls_on(clear: Arrival) -> Array:
        wanted = judged & clear.audible & (listeners.occlusion < 1)
        return count(segments_between(listeners, sources, wanted), clear.loudness).reshape(wanted.shape)

    arrival = arrive(query.law, listeners, sources, walls_on if query.walls else None)
    return Hits(row, arrival.loudness, arrival.distance, arrival.walls).where(judged & arrival.audible)


def judge_all(query: Query, count: Counter) -> Hits:
    """Every pair: `[A, S]`."""
    agent = jnp.arange(len(query.listeners.position), dtype=jnp.int32)[:, None]
    return judge_pairs(query, agent, jnp.arange(len(query.sources.position), dtype=jnp.int32)[None], count)
