"""Calls the compiled kernels for the ways round corners. corners/call.h takes the operands in the same order."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...corners import Graph
from ..bends import Bends, Found, Routes, fade_of, is_on_plan, no_routes
from ..columns import Hits, Listeners
from ..formulas import LEFT_BY_A_DECIBEL
from ..laws import LAWS
from ..query import Query
from .calls import call, division_of_work, other_columns, shared_values
from .libraries import CPU_BUILDS

_PATH_FIELDS = 4
_MOST_PATHS = 1 << 24  # that a card keeps at once for one world
_ALIASED = {"row": 4, "loudness": 5, "distance": 6, "walls": 1}  # the results in which the straight hits lie


def search(build: str, query: Query, straight: Hits, wants_detours: bool) -> Found:
    """`[A, k]` straight hits, improved by the ways round corners. Unless it `wants_detours`, they and losses are 0."""
    ends, walls, detour, loss_db, *hits = _go_round(build, query, straight.row.shape[1], straight, wants_detours)
    routes = no_routes(walls.shape, query.bends)._replace(walls=walls, ends=ends)
    if wants_detours:
        routes = routes._replace(detour=detour, loss_db=None if routes.loss_db is None else loss_db)
    if routes.loss_db is not None:  # as in `arrive_round`
        walls = jnp.where(query.listeners.occlusion[:, None] < 1, walls, 0)
    return Found(Hits._make([*hits, walls]), routes)


def routes(build: str, query: Query) -> Routes:
    """`[A, S, ways]`"""
    assert query.bends is not None
    shape = len(query.listeners.position), len(query.sources.position), query.bends.ways
    ends, walls, detour, loss_db, *_ = _go_round(build, query, shape[1] * shape[2], None, True)
    found = Routes(detour, walls, ends, None if query.bends.shut_db is None else loss_db)
    return jax.tree.map(lambda values: values.reshape(shape), found)


def _go_round(build: str, query: Query, places: int, straight: Hits | None, wants_detours: bool) -> list[Array]:
    listeners, sources, bends = query.listeners, query.sources, query.bends
    assert bends is not None
    graph, fade, agents = bends.graph, fade_of(bends.damping), len(listeners.position)
    values, shared = shared_values(listeners, sources)
    mask = jnp.zeros((0, 0), bool) if query.mask is None else query.mask
    has_losses = bends.shut_db is not None
    shut = jnp.stack([bends.shut, jnp.zeros_like(bends.shut) if bends.shut_db is None else bends.shut_db], 1)
    operands = [values, *other_columns(listeners), mask, bends.wavelength, fade, *_tables(graph), shut]
    operands += [*other_columns(sources), bends.source_margin]
    rows = [
        agents,
        agents,
        agents * wants_detours,
        agents * wants_detours * has_losses,
        *[0 if straight is None else agents] * 3,
    ]
    dtypes = [jnp.int32, *[jnp.float32] * 3, jnp.int32, *[jnp.float32] * 2]
    results = [jax.ShapeDtypeStruct((count, places), dtype) for count, dtype in zip(rows, dtypes, strict=True)]
    attributes: dict[str, Any] = {
        "law": np.int32(LAWS.index(query.law)),
        "shared": shared,
        "sources": np.int32(len(sources.position)),
        "columns": np.int32(graph.columns),
        "first_door": np.int32(graph.first_door),
        "needs_slack": np.bool_(graph.needs_slack),
        "has_losses": np.bool_(has_losses),
    }
    if build in CPU_BUILDS:
        attributes |= division_of_work(build, 0)
    else:
        paths = len(graph.corners) * bends.ways
        batch = min(_MOST_PATHS // paths, len(sources.position))
        results.append(jax.ShapeDtypeStruct((batch, paths * _PATH_FIELDS), jnp.int32))
        operands.append(_keenest(query, bends, 0 if straight is None else straight.loudness[:, -1], fade))
    aliases = {len(operands) + i: _ALIASED[name] for i, name in enumerate(straight._fields if straight else ())}
    return call("go_round", build, results, *operands, *straight or (), aliases=aliases, **attributes)[: len(rows)]


def _tables(graph: Graph) -> list[Array]:
    tables = [graph.layout, graph.corners, graph.edges, graph.cells, graph.windows, graph.window_doors]
    return [*tables, graph.cell_edges, graph.sides, graph.links.reshape(-1, 1), graph.doors]


def _keenest(query: Query, bends: Bends, floor: Array | int, fade: Array) -> Array:
    """`Keenest` in corners/bend.h. A CPU works it out as it sorts the listeners."""
    listeners = query.listeners
    is_live, y = is_on_plan(bends.graph, listeners.position) & (listeners.channels != 0), listeners.position[:, 1]
    level, low, high = (
        jnp.where(is_live, values, jnp.inf).min() for values in (jnp.maximum(floor, listeners.threshold), y, -y)
    )
    options = listeners.range.max(), bends.wavelength.max(), fade.min(), listeners.outline_margin.max()
    return jnp.stack([level, *options, low, -high, _through_a_door(listeners, bends)])


@jax.named_scope("rough")
def _through_a_door(listeners: Listeners, bends: Bends) -> Array:
    """The most that any shut door leaves."""
    if bends.shut_db is None:
        return listeners.occlusion.max() ** jnp.where(bends.shut > 0, bends.shut, 1).min(initial=1) * 1.0001
    left = (
        listeners.occlusion.max() ** jnp.minimum(bends.shut, listeners.limit.min()) * LEFT_BY_A_DECIBEL**bends.shut_db
    )
    return jnp.where(bends.doors.are_any, left, 0).max() * 1.0001
