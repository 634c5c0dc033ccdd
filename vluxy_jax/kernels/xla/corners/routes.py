"""From the paths at corners to those at listeners."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ...._targets import CPU
from ....corners.graph import NONE, Corner, unpack
from ....scene.rows import NOBODY
from ...bends import Found, Routes, from_corner, is_on_plan, no_routes
from ...columns import take, take_all
from ...query import Query
from ...ways import best_of_both, judge_routes, picked
from ..dense import best
from ..loops import in_chunks
from .legs import Ends, legs_of
from .spread import Paths, longer_by, spread

_PAIRS_ON_A_CPU, _PAIRS_ELSEWHERE = 1 << 17, 1 << 24
_MOST_PATHS = 1 << 24  # from sources to corners, that are kept at once


@partial(jax.jit, static_argnames="platform")
def routes(platform: str, query: Query) -> Routes:
    """`[A, S, ways]`"""
    assert query.bends is not None
    paths = spread(platform, query.bends, query.sources)
    return in_chunks(lambda rows: _routes(platform, _of_agents(query, rows), paths), *_batches(platform, query))


@partial(jax.jit, static_argnames="platform")
def search(platform: str, query: Query, straight: Found) -> Found:
    """`[A, k]` straight hits, improved by the ways round corners. Very many sources are taken in batches."""
    assert query.bends is not None
    count, listeners, k = len(query.sources.position), query.listeners, straight.hits.row.shape[1]
    batches = -(-count * len(query.bends.graph.corners) * query.bends.ways // _MOST_PATHS)
    if batches == 1:
        return best_of_both(straight, _loudest(platform, query, k))
    size = -(-count // batches)

    def add(found: Found, first: Array) -> tuple[Found, None]:
        rows = jnp.minimum(first + jnp.arange(size, dtype=jnp.int32), count - 1)
        span = {name: jnp.clip(getattr(listeners, name), 0, count) - first for name in ("first", "stop")}
        mask = None if query.mask is None else query.mask[:, rows]
        some = replace(query, listeners=listeners._replace(**span), sources=take_all(query.sources, rows), mask=mask)
        hits, routes = _loudest(platform, some, k)
        return best_of_both(found, Found(hits._replace(row=hits.row + first).where(hits.row >= 0), routes)), None

    return jax.lax.scan(add, straight, jnp.arange(0, count, size, dtype=jnp.int32))[0]


def _loudest(platform: str, query: Query, k: int) -> Found:
    """The `[A, k]` sources that are loudest round corners."""
    assert query.bends is not None
    paths = spread(platform, query.bends, query.sources)

    def for_some(rows: Array) -> Found:
        some = _of_agents(query, rows)
        found = judge_routes(some, _routes(platform, some, paths))
        row = best(found.hits, k).row if k == 1 else _ranked(found, k)
        return picked(found, jnp.maximum(row, 0), row >= 0)

    return in_chunks(for_some, *_batches(platform, query))


def _ranked(found: Found, k: int) -> Array:
    row, loudness, distance, _ = found.hits
    row = jax.lax.sort((jnp.where(row >= 0, -loudness, 1), distance, row), num_keys=3)[2][:, :k]
    return jnp.pad(row, ((0, 0), (0, k - row.shape[1])), constant_values=NOBODY)


def _batches(platform: str, query: Query) -> tuple[int, int]:
    assert query.bends is not None
    graph = query.bends.graph
    widest = max(len(query.sources.position), len(graph.edges), len(graph.corners), graph.most_windows)
    return len(query.listeners.position), max((_PAIRS_ON_A_CPU if platform == CPU else _PAIRS_ELSEWHERE) // widest, 8)


def _of_agents(query: Query, rows: Array) -> Query:
    assert query.bends is not None
    mask = None if query.mask is None else take(query.mask, rows)
    return replace(query, listeners=take_all(query.listeners, rows), mask=mask, bends=query.bends.of_listeners(rows))


def _routes(platform: str, query: Query, paths: list[Paths]) -> Routes:
    assert query.bends is not None
    graph, listeners, agents = query.bends.graph, query.listeners, len(query.listeners.position)
    ends = Ends(listeners.position, listeners.outline_margin, jnp.full(agents, NOBODY, jnp.int32))
    legs = legs_of(platform, query.bends, ends, True)
    ears, places = (jnp.where(is_on_plan(graph, at)[:, None], at, 0) for at in (ends.position, query.sources.position))
    agent, every = jnp.arange(agents), jax.lax.broadcasted_iota(jnp.int32, legs.is_clear.shape, 1)
    # Each listener's corners, moved to the front of its row.
    turn_of = jnp.cumsum(legs.is_clear, 1, dtype=jnp.int32)
    places_in_row = agent[:, None], jnp.where(legs.is_clear, turn_of - 1, every.shape[1])
    seen, counts = jnp.zeros_like(every).at[places_in_row].set(every, mode="drop"), turn_of[:, -1]

    def try_corner(turn: Array, bests: list[tuple[Array, Array]]) -> list[tuple[Array, Array]]:
        row = seen[:, turn]
        corner = unpack(Corner, take(graph.corners, row)[:, None])
        cost = longer_by([-offset for offset in from_corner(corner, places[None])], from_corner(corner, ears[:, None]))
        better = []
        for way, (least, last) in enumerate(bests):
            detour = take(paths[way].detour, row) + cost
            is_better = ((turn < counts) & legs.is_open(way)[agent, row])[:, None] & (detour < least)
            better.append((jnp.where(is_better, detour, least), jnp.where(is_better, row[:, None], last)))
        return better

    none = no_routes((agents, len(places)), query.bends)
    bests = jax.lax.fori_loop(0, counts.max(), try_corner, [(none.detour + jnp.inf, none.ends)] * len(paths))

    def by_way(best: tuple[Array, Array], at_corners: Paths) -> Routes:
        detour, last = best
        row = jnp.maximum(last, 0)
        before, first = jax.tree.map(
            lambda each: jnp.take_along_axis(each, row, 0), (at_corners.doors, at_corners.first)
        )
        walls, loss_db = jax.tree.map(lambda a, b: a + jnp.take_along_axis(b, row, 1), before, legs.doors)
        return Routes(detour, walls, first << 16 | row, loss_db).where(last != NONE)

    return jax.tree.map(lambda *ways: jnp.stack(ways, -1), *map(by_way, bests, paths))
