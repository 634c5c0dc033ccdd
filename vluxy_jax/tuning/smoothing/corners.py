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
from ...kernels.bends import Bends, Doors, Routes, with_tangents
from ...kernels.query import Query
from ...scene import AnyWalls
from ...senses.arguments import tables_of
from ...senses.corners import active_column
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
    return jax.tree.map(partial(jnp.take_along_axis, indices=pairs.row[..., None], axis=1), found)


def door_rows(bends: Bends) -> Array:
    """The wall that each edge of a door belongs to."""
    return unpack(Edge, bends.graph.edges[bends.graph.first_door :]).row


def crossings(backend: str, query: Query, pairs: Pairs, edges: Array) -> Array:
    """How many of the door edges in the mask `edges` count on each pair's way through doors."""
    assert query.bends is not None
    # That way takes the same path whichever doors are shut.
    bends = query.bends._replace(shut=edges.astype(jnp.float32), shut_db=None)
    found = trace(backend, replace(query, bends=bends), pairs)
    assert found is not None
    return found.walls[..., 1]


def weights_of(walls: AnyWalls | None, name: str = "weight") -> Array:
    """The weight, or the `loss_db`, of each row of the walls. It is 0 for one that is inactive."""
    return clamp(active_column(tables_of(walls), name), 0, VAST)


def through_doors(found: Routes, weight: Array) -> Routes:
    """`found`, with this weight of shut doors on the way through them."""
    return found._replace(walls=jnp.stack([found.walls[..., 0], weight], -1))


def trace_and_weigh(backend: str, query: Query, pairs: Pairs, walls: AnyWalls | None) -> Routes | None:
    """As `trace`, with a gradient that reaches doors' weights and losses. That alone takes a trace for each edge."""
    found = trace(backend, query, pairs)
    if found is None or query.bends is None or not query.bends.graph.has_doors:
        return found
    rows, fixed = door_rows(query.bends), jax.lax.stop_gradient((query, pairs))
    doors = Doors(weights_of(walls)[rows], None if found.loss_db is None else weights_of(walls, "loss_db")[rows])
    edges = jnp.arange(len(rows))

    @partial(jax.checkpoint, prevent_cse=False)
    def share(edge: Array, door: Doors) -> Doors:
        return jax.tree.map(partial(jnp.multiply, crossings(backend, *fixed, edges == edge)), door)

    def sloped(ways: Array, like: Array) -> Array:
        return jnp.stack([ways[..., 0], with_tangents(ways[..., 1], like)], -1)

    none = jax.tree.map(lambda _: jnp.zeros(pairs.judged.shape, jnp.float32), doors)
    total = jax.lax.scan(lambda total, each: (jax.tree.map(jnp.add, total, share(*each)), None), none, (edges, doors))[
        0
    ]
    weight, loss_db = jax.tree.map(sloped, Doors(found.walls, found.loss_db), total)
    return found._replace(walls=weight, loss_db=loss_db)
