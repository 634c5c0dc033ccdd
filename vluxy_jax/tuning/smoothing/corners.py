"""The paths round corners between pairs. No option changes them, so they can be traced once and kept."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import VAST, clamp
from ...corners.graph import Edge, unpack
from ...kernels.backends.corners import routes
from ...kernels.bends import Bends, Routes, with_tangents
from ...kernels.query import Query
from ...scene import AnyWalls
from ...senses.arguments import tables_of
from .pairs import Pairs


def trace(backend: str, query: Query, pairs: Pairs) -> Routes | None:
    """Each pair's paths, along a last axis of ways, or None if sound keeps to straight lines."""
    if query.bends is None or pairs.bends is None:
        return None
    listeners = type(pairs.listeners)(*(column[:, 0] for column in pairs.listeners))
    bends = query.bends._replace(wavelength=pairs.bends.wavelength[:, 0], damping=pairs.bends.damping[:, 0])
    found = routes(backend, replace(query, listeners=listeners, mask=None, bends=bends))
    if pairs.row is None:
        return found
    return Routes(*(jnp.take_along_axis(values, pairs.row[..., None], 1) for values in found))


def door_rows(bends: Bends) -> Array:
    """The wall that each edge of a door belongs to."""
    return unpack(Edge, bends.graph.edges[bends.graph.first_door :]).row


def crossings(backend: str, query: Query, pairs: Pairs, edges: Array) -> Array:
    """How many of the door edges in the mask `edges` count on each pair's way through doors."""
    assert query.bends is not None
    # That way takes the same path whichever doors are shut.
    found = trace(backend, replace(query, bends=query.bends._replace(shut=edges.astype(jnp.float32))), pairs)
    assert found is not None
    return found.walls[..., 1]


def weights_of(walls: AnyWalls | None) -> Array:
    """The weight of each row of the walls, which is 0 for one that is inactive."""
    return jnp.concatenate([jnp.where(table.active, clamp(table.weight, 0, VAST), 0) for table in tables_of(walls)])


def through_doors(found: Routes, weight: Array) -> Routes:
    """`found`, with this weight of shut doors on the way through them."""
    return found._replace(walls=jnp.stack([found.walls[..., 0], weight], -1))


def trace_and_weigh(backend: str, query: Query, pairs: Pairs, walls: AnyWalls | None) -> Routes | None:
    """As `trace`, with a gradient that reaches the weights of doors. That alone takes a trace for each edge of one."""
    found = trace(backend, query, pairs)
    if found is None or query.bends is None or not query.bends.graph.has_doors:
        return found
    weight, fixed = weights_of(walls)[door_rows(query.bends)], jax.lax.stop_gradient((query, pairs))
    edges = jnp.arange(len(weight))

    @partial(jax.checkpoint, prevent_cse=False)
    def share(edge: Array, weight: Array) -> Array:
        return crossings(backend, *fixed, edges == edge) * weight

    total = jax.lax.scan(
        lambda total, each: (total + share(*each), None), jnp.zeros(pairs.judged.shape, jnp.float32), (edges, weight)
    )[0]
    return through_doors(found, with_tangents(found.walls[..., 1], total))
