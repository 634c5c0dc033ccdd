"""Judges given pairs of listeners and sources, with no search."""

from __future__ import annotations

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from .columns import Hits, Listeners, Segments, Sources, take_all
from .formulas import LEFT_BY_A_DECIBEL
from .paths import Arrival, arrive, lines_between, without_limit
from .query import Blockers, Query, is_judged, losses_of

# The weight of some walls on each of some lines. It is also given the loudness that would arrive without them, and
# the share of it that a weight of 1 leaves.
Counter = Callable[[Segments, tuple[Blockers, ...], Array, Array | float], Array]


def judge(
    query: Query,
    listeners: Listeners,
    sources: Sources,
    row: Array,
    allowed: Array,
    count: Counter | None = None,
    skips: bool = True,
) -> Hits:
    """How listeners hear the sources in `row`, where they are `allowed` to. All broadcast together."""
    judged = allowed & is_judged(listeners, sources, row)

    def wanted(before: Arrival) -> Array:
        """What is inaudible stays so, whatever its count."""
        return judged & before.audible if skips else jnp.ones_like(judged)

    def walls_on(before: Arrival) -> Array:
        assert count is not None
        lines = lines_between(listeners, sources, wanted(before) & (listeners.occlusion < 1))
        return count(lines, query.walls, before.loudness, listeners.occlusion)

    def losses_on(before: Arrival) -> Array:
        assert count is not None
        lines = lines_between(without_limit(listeners), sources, wanted(before))
        return count(lines, losses, before.loudness, LEFT_BY_A_DECIBEL)

    losses = losses_of(query.walls)
    arrival = arrive(query.law, listeners, sources, walls_on if query.walls else None, losses_on if losses else None)
    return Hits(row, arrival.loudness, arrival.distance, arrival.walls).where(judged & arrival.audible)


def judge_pairs(query: Query, agent: Array, row: Array, count: Counter) -> Hits:
    """How each `agent` hears the source in each `row`, where a negative row is silence. The two broadcast together."""
    some_row = jnp.maximum(row, 0)
    allowed = row >= 0 if query.mask is None else (row >= 0) & query.mask[agent, some_row]
    return judge(query, take_all(query.listeners, agent), take_all(query.sources, some_row), row, allowed, count)


def judge_all(query: Query, count: Counter, skips: bool = True) -> Hits:
    """Every pair: `[A, S]`. Unless `count` `skips` the lines that have no limit, they are not worth finding."""
    listeners = Listeners(*(column[:, None] for column in query.listeners))
    sources = Sources(*(column[None] for column in query.sources))
    row = jax.lax.broadcasted_iota(jnp.int32, sources.position.shape[:-1], 1)
    return judge(query, listeners, sources, row, jnp.bool_(True) if query.mask is None else query.mask, count, skips)
