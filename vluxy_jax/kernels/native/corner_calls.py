"""Calls the compiled kernels for the ways round corners. corners/call.h takes the operands in the same order."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...corners import Graph
from ..bends import Bends, Found, Routes, fade_of, is_on_plan
from ..columns import Hits
from ..laws import LAWS
from ..query import Query
from .calls import call, division_of_work, other_columns, shared_values
from .libraries import CPU_BUILDS

_FOUND_FIELDS, _PATH_FIELDS = 6, 4


def search(build: str, query: Query, straight: Hits) -> Found:
    """The sources that are loudest round corners, of those that outrank the weakest of `[A, k]` straight hits."""
    floor = straight.loudness[:, -1], straight.distance[:, -1]
    row, *floats, ends = _go_round(build, query, floor, (straight.row.shape[1], _FOUND_FIELDS))
    loudness, distance, walls, detour = (bits.view(jnp.float32) for bits in floats)
    return Found(Hits(row, loudness, distance, walls), Routes(detour, walls, ends))


def routes(build: str, query: Query) -> Routes:
    """`[A, S, ways]`"""
    assert query.bends is not None
    shape = len(query.listeners.position), len(query.sources.position), query.bends.ways
    detour, walls, ends = _go_round(build, query, None, (shape[1] * shape[2], len(Routes._fields)))
    return Routes(detour.view(jnp.float32).reshape(shape), walls.view(jnp.float32).reshape(shape), ends.reshape(shape))


def _go_round(build: str, query: Query, floor: tuple[Array, Array] | None, each: tuple[int, int]) -> list[Array]:
    """The fields of `each` listener's results. With no `floor` they are its routes."""
    listeners, sources, bends = query.listeners, query.sources, query.bends
    assert bends is not None
    graph, fade = bends.graph, fade_of(bends.damping)
    attributes: dict[str, Any] = {
        "law": np.int32(LAWS.index(query.law)),
        "sources": np.int32(len(sources.position)),
        "columns": np.int32(graph.columns),
        "first_door": np.int32(graph.first_door),
        "is_partial": np.bool_(graph.is_partial),
        "wants_all_pairs": np.bool_(floor is None),
    }
    floor = floor or (jnp.zeros(1, jnp.float32),) * 2
    plan = [*other_columns(sources), bends.source_margin, *_tables(graph), bends.shut[:, None]]
    if build in CPU_BUILDS:
        attributes |= division_of_work(build, 0)
    else:
        values, shared = shared_values(sources)
        paths = jax.ShapeDtypeStruct((len(sources.position) * bends.ways, len(graph.corners), _PATH_FIELDS), jnp.int32)
        ear = _keenest(query, bends, floor[0], fade)
        plan.append(call("spread", build, paths, ear, values, *plan, shared=shared, **attributes))
    values, shared = shared_values(listeners, sources)
    mask = jnp.zeros((0, 0), bool) if query.mask is None else query.mask
    operands = values, *other_columns(listeners), mask, bends.wavelength, fade, *floor, *plan
    results = jax.ShapeDtypeStruct((len(listeners.position), *each), jnp.int32)
    records = call("go_round", build, results, *operands, shared=shared, **attributes)
    return [records[..., field] for field in range(each[1])]


def _tables(graph: Graph) -> list[Array]:
    tables = [graph.layout, graph.corners, graph.edges, graph.cells, graph.windows, graph.window_doors]
    return [*tables, graph.cell_edges, graph.sides, graph.links.reshape(-1, 1), graph.doors]


def _keenest(query: Query, bends: Bends, floor: Array, fade: Array) -> Array:
    """`Keenest` in corners/bend.h. A CPU works it out as it sorts the listeners."""
    listeners = query.listeners
    is_live, y = is_on_plan(bends.graph, listeners.position) & (listeners.channels != 0), listeners.position[:, 1]
    level, low, high = (
        jnp.where(is_live, values, jnp.inf).min() for values in (jnp.maximum(floor, listeners.threshold), y, -y)
    )
    return jnp.stack([level, listeners.range.max(), bends.wavelength.max(), fade.min(), low, -high])
