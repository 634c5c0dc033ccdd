"""Judges given pairs of listeners and sources, with no search."""

from __future__ import annotations

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array

from ..scene import WallIndex
from . import laws
from .query import (
    Hits,
    Query,
    Segments,
    distance_between,
    is_audible,
    is_judged,
    open_air,
    segments_between,
    take_all,
)

Counter = Callable[[Segments, WallIndex], Array]


def judge_in_open_air(query: Query, agent: Array, row: Array) -> Hits:
    """How each `agent` would hear the source in each `row` with no walls. The two broadcast together."""
    listeners, sources = take_all(query.listeners, agent), take_all(query.sources, row)
    distance = distance_between(listeners.position, sources.position)
    loudness = open_air(query.noises, sources, distance)
    heard = is_judged(listeners, sources, row) & is_audible(query.noises, listeners, loudness, distance)
    if query.mask is not None:
        heard &= query.mask[agent, row]
    return Hits(row, loudness, distance, jnp.zeros_like(distance)).where(heard)


def judge_through_walls(query: Query, agent: Array, hits: Hits, count: Counter) -> Hits:
    """What is left of open-air `hits` once walls are counted."""
    if query.walls is None:
        return hits
    listeners, sources = take_all(query.listeners, agent), take_all(query.sources, jnp.maximum(hits.row, 0))
    segments = segments_between(listeners, sources, (hits.row >= 0) & (listeners.occlusion < 1))
    walls = count(segments, query.walls).reshape(hits.row.shape)
    loudness = hits.loudness * laws.muffle(listeners.occlusion, walls)
    heard = (hits.row >= 0) & is_audible(query.noises, listeners, loudness, hits.distance)
    return Hits(hits.row, loudness, hits.distance, walls).where(heard)


def judge_all(query: Query, count: Counter) -> Hits:
    """Every pair: `[A, S]`."""
    agent = jnp.arange(len(query.listeners.position), dtype=jnp.int32)[:, None]
    row = jnp.arange(len(query.sources.position), dtype=jnp.int32)[None]
    return judge_through_walls(query, agent, judge_in_open_air(query, agent, row), count)
