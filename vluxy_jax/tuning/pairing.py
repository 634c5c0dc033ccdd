"""What is worked out once, before a fit: which pairs are judged, and the walls and paths between them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.bends import Routes
from ..kernels.paths import rays_along, without_limit
from ..kernels.query import Query
from ..scene import AnyWalls, WallRows
from ..senses.arguments import numbered
from ..senses.crossed import Wall, wall_columns
from .descent import equal_parts
from .smoothing import corners
from .smoothing import walls as smooth_walls
from .smoothing.pairs import Pairs, pair_up
from .smoothing.walls import InTheWay

_PAIRS_AT_ONCE = 2**19


class Pairing(NamedTuple):
    """Every field has a row per label and a column per source that it is paired with."""

    judged: Array
    source: Array | None = None  # each column's source, where labels have few of them each
    walls: InTheWay | None = None  # where the sources stay still. The weight in it is stale if weights are free.
    crossed: Array | None = None  # [A, K, C] rows of the walls in the way, or -1, where their weights are free
    routes: Routes | None = None  # [A, K, ways] paths round corners, where the sources stay still
    doors: Array | None = None  # as `crossed`, for the way through doors

    def pairs(self, query: Query, rows: Array) -> Pairs:
        return pair_up(query, self.judged[rows], rows, None if self.source is None else self.source[rows])


def pair_labels(backend: str, query: Query, judged: Array, walls: AnyWalls | None, free: list[str]) -> Pairing:
    known = np.asarray(judged)
    found, most = Pairing(judged), max(1, known.sum(1).max())
    if 2 * most <= known.shape[1]:
        source = np.argsort(~known, axis=1, kind="stable")[:, :most]
        found = Pairing(jnp.asarray(np.take_along_axis(known, source, 1)), jnp.asarray(source, jnp.int32))
    if not numbered(walls) or "position" in free:
        return found

    # Paths are traced from every source, whichever of them a label is paired with.
    width = (found.judged if query.bends is None else known).shape[1]
    parts = equal_parts(np.arange(len(known)), max(1, _PAIRS_AT_ONCE // width))

    def in_parts(function: Callable[[Pairing, Query, np.ndarray], Any]) -> Any:
        results = [function(found, query, rows) for rows in parts]
        return jax.tree.map(lambda *values: jnp.asarray(np.concatenate(values)[: len(known)]), *results)

    routes = None if query.bends is None else in_parts(partial(_trace, backend))
    fixed = {"walls": in_parts(partial(_count, backend, True, walls)), "routes": routes}
    if "weight" not in free:
        return found._replace(**fixed)
    assert isinstance(walls, WallRows)  # Only a lone table has a `weight` to free.
    plain = walls._with_fields(corners=None).update(weight=1, loss_db=None)
    if walls._carried is not None:
        plain = plain._with_fields(terrain=None)
    deepest = int(in_parts(partial(_count, backend, False, plain)).walls.max())
    crossed, doors = in_parts(partial(_list_crossed, max(deepest, 1), walls)), None
    if query.bends is not None and query.bends.graph.has_doors:
        deepest = int(in_parts(partial(_count_doors, backend)).max())
        doors = in_parts(partial(_list_doors, backend, max(deepest, 1)))
    return found._replace(**fixed, crossed=crossed, doors=doors)


@partial(jax.jit, static_argnums=0)
def _trace(backend: str, found: Pairing, query: Query, rows: Array) -> Routes | None:
    return corners.trace(backend, query, found.pairs(query, rows))


@partial(jax.jit, static_argnums=(0, 1))
def _count(backend: str, limited: bool, walls: AnyWalls | None, found: Pairing, query: Query, rows: Array) -> InTheWay:
    pairs = found.pairs(query, rows)
    if not limited:
        pairs = pairs._replace(listeners=without_limit(pairs.listeners))
    return smooth_walls.count(backend, pairs, walls, None)


@partial(jax.jit, static_argnums=0)
def _list_crossed(deepest: int, walls: WallRows, found: Pairing, query: Query, rows: Array) -> Array:
    pairs = found.pairs(query, rows)
    segments = pairs.segments()

    def listed(table: Wall) -> Array:
        rays = rays_along(segments, table.shape)

        def judge(wall: Wall) -> tuple[Array, Array]:
            return wall.sharing(table.shared).is_crossed(segments, rays), wall.row

        return _listed(pairs, min(deepest, len(table.row)), judge, table.sharing(None))

    return jnp.concatenate([listed(table) for table in wall_columns(walls)], -1)


@partial(jax.jit, static_argnums=0)
def _count_doors(backend: str, found: Pairing, query: Query, rows: Array) -> Array:
    assert query.bends is not None
    return corners.crossings(backend, query, found.pairs(query, rows), jnp.ones(len(query.bends.shut), bool))


@partial(jax.jit, static_argnums=(0, 1))
def _list_doors(backend: str, deepest: int, found: Pairing, query: Query, rows: Array) -> Array:
    assert query.bends is not None
    pairs, door = found.pairs(query, rows), corners.door_rows(query.bends)
    edges = jnp.arange(len(door))

    def meets(edge: Array) -> tuple[Array, Array]:
        return corners.crossings(backend, query, pairs, edges == edge).reshape(-1) > 0, door[edge]

    return _listed(pairs, deepest, meets, edges)


def _listed(pairs: Pairs, deepest: int, meets: Callable[[Any], tuple[Array, Array]], items: Any) -> Array:
    """For each pair, the rows of the `items` that it meets, made up to `deepest` with -1."""

    def push(listed: Array, item: Any) -> tuple[Array, None]:
        is_met, row = meets(item)
        return jnp.where(is_met[None], jnp.roll(listed, 1, 0).at[0].set(row), listed), None

    empty = jnp.full((deepest, pairs.judged.size), -1, jnp.int32)
    return jax.lax.scan(push, empty, items)[0].T.reshape(*pairs.judged.shape, deepest)
