"""Adds the ways round corners to what a back end finds along straight lines."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp

from ... import _targets as targets
from ..bends import Found, Routes, arrive_round, no_routes
from ..columns import Hits, take_all
from ..native import corner_calls
from ..query import Query
from ..ways import better_of, judge_routes
from ..xla import corners as xla
from . import at_winners, build_for, judge


def routes(backend: str, query: Query) -> Routes:
    """The `[A, S, ways]` shortest paths round corners, whether they can be heard or not. They have no gradient."""
    assert query.bends is not None
    none = no_routes((len(query.listeners.position), len(query.sources.position), query.bends.ways), query.bends)
    if not none.ends.size:
        return none
    return targets.at_lowering(_routes_on, none, jax.lax.stop_gradient(replace(query, walls=())), backend=backend)


def judge_ways(backend: str, k: int | None, query: Query) -> Found:
    """As `judge`, with each source by the best of its ways. Only the `ends` of the routes are to be relied on."""
    has_corners = query.bends is not None and len(query.listeners.position) and len(query.sources.position)
    if has_corners and k is not None:
        return _search(backend, k, False, query)
    found = _straight(backend, k, query)
    return better_of(found, judge_routes(query, routes(backend, query))) if has_corners else found


def _straight(backend: str, k: int | None, query: Query) -> Found:
    hits = judge(backend, k, replace(query, bends=None))
    return Found(hits, no_routes(hits.row.shape, query.bends))


@partial(jax.custom_jvp, nondiff_argnums=(0, 1, 2))
def _search(backend: str, k: int, wants_detours: bool, query: Query) -> Found:
    operands = _straight(backend, k, query), replace(query, walls=())
    return targets.at_lowering(search_round_on, *operands, backend=backend, wants_detours=wants_detours)


@_search.defjvp
def _search_jvp(backend: str, k: int, _: bool, primals: tuple[Query], tangents: tuple[Query]) -> tuple[Found, Found]:
    """Who wins, and by which corners, is a step function, so the tangents are those of the law at the winners."""
    found = _search(backend, k, True, *primals)
    hits, routes = jax.lax.stop_gradient(found)
    straight, agent = at_winners(backend, *primals, hits), jnp.arange(len(hits.row), dtype=jnp.int32)[:, None]

    def found_of(query: Query) -> Found:
        assert query.bends is not None
        listeners, sources = take_all(query.listeners, agent), take_all(query.sources, jnp.maximum(hits.row, 0))
        distance, walls, loudness, *_ = arrive_round(
            query.law, listeners, sources, query.bends.of_listeners(agent), routes
        )
        chosen = partial(jnp.where, routes.exists)
        return Found(jax.tree.map(chosen, Hits(hits.row, loudness, distance, walls), straight(query)), routes)

    return found, jax.jvp(found_of, primals, tangents)[1]


def _routes_on(platform: str, _like: Routes, query: Query, *, backend: str) -> Routes:
    build = build_for(backend, platform, round_corners=True)
    return corner_calls.routes(build, query) if build else xla.routes(platform, query)


def search_round_on(platform: str, straight: Found, query: Query, *, backend: str, wants_detours: bool) -> Found:
    build = build_for(backend, platform, round_corners=True)
    return (
        corner_calls.search(build, query, straight.hits, wants_detours)
        if build
        else xla.search(platform, query, straight)
    )
