"""Adds the ways round corners to what a back end finds along straight lines."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from .. import native, targets
from ..bends import Found, Routes, arrive_round, no_routes, with_tangents
from ..columns import Hits, silence, take_all
from ..native import corner_calls
from ..query import Query
from ..ways import best_of_both, better_of, judge_routes
from ..xla import corners as xla
from . import build_for, judge

# Unless it is on a CPU's kernel, a search keeps a path for each source at each corner, and takes sources in batches.
_MOST_PATHS = 1 << 24


def routes(backend: str, query: Query) -> Routes:
    """The `[A, S, ways]` shortest paths round corners, whether they can be heard or not. They have no gradient."""
    assert query.bends is not None
    none = no_routes((len(query.listeners.position), len(query.sources.position), query.bends.ways))
    if not none.ends.size:
        return none
    return targets.at_lowering(_routes_on, none, jax.lax.stop_gradient(replace(query, walls=())), backend=backend)


def judge_ways(backend: str, k: int | None, query: Query) -> Found:
    """As `judge`, with each source by the best of its ways."""
    straight = judge(backend, k, replace(query, bends=None))
    found = Found(straight, no_routes(straight.row.shape))
    if query.bends is None or not len(query.listeners.position) or not len(query.sources.position):
        return found
    if k is None:
        return better_of(found, judge_routes(query, routes(backend, query)))
    operands = jax.lax.stop_gradient((found, replace(query, walls=())))
    return best_of_both(found, _with_gradients(query, targets.at_lowering(_search_on, *operands, backend=backend)))


def _with_gradients(query: Query, found: Found) -> Found:
    """Who wins, and by which corners, is a step function, so the tangents are those of the law at the winners."""
    assert query.bends is not None
    hits, agent = found.hits, jnp.arange(len(found.hits.row), dtype=jnp.int32)[:, None]
    listeners, sources = take_all(query.listeners, agent), take_all(query.sources, jnp.maximum(hits.row, 0))
    arrival = arrive_round(query.law, listeners, sources, query.bends.of_listeners(agent), found.routes)
    loudness, distance = with_tangents(hits.loudness, arrival.loudness), with_tangents(hits.distance, arrival.distance)
    return found._replace(hits=hits._replace(loudness=loudness, distance=distance))


def _routes_on(platform: str, _like: Routes, query: Query, *, backend: str) -> Routes:
    build = build_for(backend, platform)
    return corner_calls.routes(build, query) if build else xla.routes(platform, query)


def _search_on(platform: str, straight: Found, query: Query, *, backend: str) -> Found:
    """The sources that are loudest round corners. Those that could not outrank the `straight` ones may be missing."""
    build, k = build_for(backend, platform), straight.hits.row.shape[1]
    if not build:
        return _in_batches(partial(xla.search, platform, k=k), query, k)
    search = partial(corner_calls.search, build, straight=straight.hits)
    return search(query) if build in native.CPU_BUILDS else _in_batches(search, query, k)


def _in_batches(search: Callable[[Query], Found], query: Query, k: int) -> Found:
    assert query.bends is not None
    count, listeners = len(query.sources.position), query.listeners
    batches = -(-count * len(query.bends.graph.corners) * query.bends.ways // _MOST_PATHS)
    if batches == 1:
        return search(query)
    size = -(-count // batches)

    def add(found: Found, first: Array) -> tuple[Found, None]:
        rows = jnp.minimum(first + jnp.arange(size, dtype=jnp.int32), count - 1)
        span = {name: jnp.clip(getattr(listeners, name), 0, count) - first for name in ("first", "stop")}
        mask = None if query.mask is None else query.mask[:, rows]
        some = replace(query, listeners=listeners._replace(**span), sources=take_all(query.sources, rows), mask=mask)
        hits, routes = search(some)
        hits = Hits(hits.row + first, *hits[1:]).where(hits.row >= 0)
        return best_of_both(found, Found(hits, routes)), None

    shape = len(listeners.position), k
    return jax.lax.scan(add, Found(silence(shape), no_routes(shape)), jnp.arange(0, count, size, dtype=jnp.int32))[0]
