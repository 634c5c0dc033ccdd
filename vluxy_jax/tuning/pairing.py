"""What is worked out once, before a fit: which pairs are judged, and the walls between them."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.paths import rays_along
from ..kernels.query import Query
from ..scene import AnyWalls, WallRows
from ..senses.arguments import numbered
from ..senses.crossed import Wall, wall_columns
from .descent import equal_parts
from .smoothing import walls as smooth_walls
from .smoothing.pairs import Pairs, pair_up

_PAIRS_AT_ONCE = 2**19


class Pairing(NamedTuple):
    """Every field has a row per label and a column per source that it is paired with."""

    judged: Array
    source: Array | None = None  # each column's source, where labels have few of them each
    walls: Array | None = None  # their summed weight, where that is fixed
    crossed: Array | None = None  # [A, K, C] rows of the walls in the way, or W, where their weights are free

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

    def in_parts(function: Callable[[Pairing, Query, np.ndarray], Array]) -> Array:
        parts = equal_parts(np.arange(len(known)), max(1, _PAIRS_AT_ONCE // found.judged.shape[1]))
        return jnp.asarray(np.concatenate([function(found, query, rows) for rows in parts])[: len(known)])

    if "weight" not in free:
        return found._replace(walls=in_parts(partial(_count, backend, True, walls)))
    assert isinstance(walls, WallRows)  # Only a lone table has a `weight` to free.
    deepest = int(in_parts(partial(_count, backend, False, walls.update(weight=1))).max())
    return found._replace(crossed=in_parts(partial(_list_crossed, max(deepest, 1), walls)))


@partial(jax.jit, static_argnums=(0, 1))
def _count(backend: str, limited: bool, walls: AnyWalls | None, found: Pairing, query: Query, rows: Array) -> Array:
    pairs = found.pairs(query, rows)
    if not limited:
        pairs = pairs._replace(listeners=pairs.listeners._replace(limit=jnp.full((1, 1), jnp.inf, jnp.float32)))
    return smooth_walls.count(backend, pairs, walls, None)


@partial(jax.jit, static_argnums=0)
def _list_crossed(deepest: int, walls: WallRows, found: Pairing, query: Query, rows: Array) -> Array:
    pairs = found.pairs(query, rows)
    segments = pairs.segments()
    (table,) = wall_columns(walls)
    rays = rays_along(segments, table.shape)

    def push(listed: Array, wall: Wall) -> tuple[Array, None]:
        is_crossed = wall.is_crossed(segments, rays)
        return jnp.where(is_crossed[None], jnp.roll(listed, 1, 0).at[0].set(wall.row), listed), None

    empty = jnp.full((deepest, pairs.judged.size), walls.count, jnp.int32)
    return jax.lax.scan(push, empty, table)[0].T.reshape(*pairs.judged.shape, deepest)
