"""The margins of each listener's few best sources, at about the cost of the exact search."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...kernels.bends import Doors, Found, Routes, with_tangents
from ...kernels.columns import take_all
from ...kernels.query import Query
from ...scene import AnyWalls
from ...senses.arguments import Inputs
from ...senses.perception import in_firing_order, query_of
from ...senses.sense import Sense
from .candidates import candidates, candidates_by_presence
from .corners import trace_and_weigh
from .margins import margins
from .pairs import Pairs, judged_in, pair_up
from .walls import count

CANDIDATES = 8  # where the user is not asked
DEPTH = 10  # temperatures under the limit of hearing, where a chance is 0.00005


class Shortlist(NamedTuple):
    """Each field is `[A, K]`, or broadcasts to that."""

    margin: Array
    judged: Array
    row: Array

    def best(self) -> tuple[Array, Array]:
        """Each listener's widest margin, and whether it has any."""
        if self.margin.shape[1] == 1:
            return self.margin[:, 0], self.judged[:, 0]
        # Of equals, one takes the whole gradient, as it would if the others had not been found.
        place = jnp.where(self.judged, self.margin, -np.inf).argmax(1, keepdims=True)
        is_best = place == jnp.arange(self.margin.shape[1])[None]
        return jnp.where(is_best, self.margin, 0).sum(1), self.judged.any(1)


def searchable(sense: Sense, inputs: Inputs) -> tuple[Query, Array]:
    """The query as the search takes it, and the row that each of its sources has in `inputs`."""
    query, serial = query_of(sense, inputs), getattr(inputs.sources, "serial", None)
    if serial is None or inputs.serials is None:
        return query, jnp.arange(inputs.sources.count)
    return in_firing_order(query, serial, True)


def of_listeners(query: Query, rows: Array) -> Query:
    return replace(
        query,
        listeners=take_all(query.listeners, rows),
        mask=None if query.mask is None else query.mask[rows],
        bends=query.bends and query.bends.of_listeners(rows),
    )


def shortlist(
    backend: str,
    query: Query,
    walls: AnyWalls | None,
    k: int,
    depth: Array | float,
    blur: Array | None = None,
    presence: Array | None = None,
) -> Shortlist:
    """Sources whose margin is under `-depth` may be left out."""
    moving, sources = blur is not None, len(query.sources.position)
    if k >= sources:
        pairs = pair_up(query, judged_in(query, jnp.arange(sources)))
        in_the_way = count(backend, pairs, walls, blur, is_sparse=True)
        margin = margins(query.law, pairs, in_the_way, trace_and_weigh(backend, query, pairs, walls), moving)
        return Shortlist(margin, pairs.judged, jnp.arange(sources)[None])
    # The search knows nothing of a blur, which can take away most of a wall.
    depth = np.inf if moving else depth
    if presence is not None:
        found = candidates_by_presence(backend, query, k, depth, moving, jax.lax.stop_gradient(presence))
    else:
        found = candidates(backend, query, k if moving else 1, depth, moving)
    return weighed(backend, query, walls, found, blur)


def weighed(backend: str, query: Query, walls: AnyWalls | None, found: Found, blur: Array | None = None) -> Shortlist:
    """The margins of the sources that a search has `found`, with their gradients."""
    row = jnp.maximum(found.hits.row, 0)
    pairs = pair_up(query, found.hits.row >= 0, None, row)
    in_the_way, routes = count(backend, pairs, walls, blur, is_sparse=True), None
    if query.bends is not None:
        routes = _by_way(backend, query, pairs, walls, found.routes)
    elif blur is None:  # The search has counted them already.
        in_the_way = in_the_way._replace(walls=with_tangents(found.hits.walls, in_the_way.walls))
    return Shortlist(margins(query.law, pairs, in_the_way, routes, blur is not None), pairs.judged, row)


def _by_way(backend: str, query: Query, pairs: Pairs, walls: AnyWalls | None, found: Routes) -> Routes:
    """With a last axis of ways, in which each route stands in its own place."""
    assert query.bends is not None
    if not query.bends.graph.has_doors:
        return jax.tree.map(lambda values: values[..., None], found)
    is_shut = Doors(found.walls, found.loss_db).are_any
    routes = jax.tree.map(lambda *ways: jnp.stack(ways, -1), found.where(~is_shut), found.where(is_shut))
    # All pairs are traced only if the doors are being differentiated.
    like = trace_and_weigh(backend, query, pairs, walls)
    assert like is not None
    doors = jax.tree.map(with_tangents, Doors(routes.walls, routes.loss_db), Doors(like.walls, like.loss_db))
    return routes._replace(**doors._asdict())
