"""Chooses among the ways by which sources arrive."""

from __future__ import annotations

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array

from .bends import Found, Routes, arrive_round
from .columns import Hits, Listeners, Sources
from .query import Query, is_judged, outranks


def better_of(first: Found, second: Found) -> Found:
    """Of equals, the first."""
    is_second = (second.hits.row >= 0) & outranks(second.hits, first.hits)
    return jax.tree.map(lambda a, b: jnp.where(is_second, b, a), first, second)


def best_of_both(first: Found, second: Found) -> Found:
    """The `[A, k]` best of two such rankings, in which each source stands once, by its better way."""
    k = first.hits.row.shape[1]
    if k == 1:
        return better_of(first, second)
    both = jax.tree.map(lambda a, b: jnp.concatenate([a, b], 1), first, second)
    each, rival = (Hits(*(jnp.expand_dims(values, axis) for values in both.hits)) for axis in (2, 1))
    place = jnp.arange(2 * k, dtype=jnp.int32)
    is_ahead = outranks(rival, each) | (~outranks(each, rival) & (place[None, None] < place[None, :, None]))
    is_kept = (both.hits.row >= 0) & ~(is_ahead & (rival.row == each.row)).any(2)
    rank = (is_ahead & is_kept[:, None]).sum(2, dtype=jnp.int32)
    holds = (rank[:, None] == place[None, :k, None]) & is_kept[:, None]
    return picked(both, holds.argmax(2), holds.any(2))


def picked(found: Found, places: Array, is_heard: Array) -> Found:
    hits, routes = jax.tree.map(lambda values: jnp.take_along_axis(values, places, 1), found)
    return Found(hits.where(is_heard), routes.where(is_heard))


def judge_routes(query: Query, routes: Routes) -> Found:
    """How each agent hears each source round corners, `[A, S]`, given the `[A, S, ways]` routes between them."""
    assert query.bends is not None
    listeners = Listeners(*(column[:, None] for column in query.listeners))
    sources = Sources(*(column[None] for column in query.sources))
    bends = query.bends._replace(wavelength=query.bends.wavelength[:, None], damping=query.bends.damping[:, None])
    row = jax.lax.broadcasted_iota(jnp.int32, routes.ends.shape[:2], 1)
    judged = is_judged(listeners, sources, row) & (True if query.mask is None else query.mask)

    def by_way(way: int) -> Found:
        route = routes.of_way(way)
        arrival = arrive_round(query.law, listeners, sources, bends, route)
        is_heard = judged & arrival.audible
        return Found(
            Hits(row, arrival.loudness, arrival.distance, arrival.walls).where(is_heard), route.where(is_heard)
        )

    return reduce(better_of, map(by_way, range(bends.ways)))
