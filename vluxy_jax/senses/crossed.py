"""Which walls a segment crosses. The back ends only sum them, so here each wall is asked alone."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import REMOTEST, clamp
from ..kernels.columns import Segments, take_all
from ..kernels.paths import rays_along, segments_between
from ..kernels.query import Query
from ..scene import AnyWalls
from ..scene.index import kind_of
from ..shapes import SHAPES, Rays, Shape
from .arguments import numbered


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Wall:
    """One wall, or columns of them to scan over. It is free of NaN."""

    fields: list[Array]
    real: Array
    weight: Array
    owner: Array
    row: Array
    loss_db: Array | None
    kind: int = field(metadata={"static": True})  # a place in SHAPES
    shared: Any = None  # It has no rows, so map or scan over `sharing(None)`.

    @property
    def shape(self) -> Shape:
        return SHAPES[self.kind].using(self.shared)

    def sharing(self, shared: Any) -> Wall:
        return replace(self, shared=shared)

    def can_block(self, segments: Segments, rays: Rays) -> Array:
        """Whether it would count for each segment, if it were in the way."""
        is_body = (segments.body >= 0) & (segments.body == self.owner)
        return self.real & (rays.counted > 0) & ~is_body & (segments.part != self.row)

    def is_crossed(self, segments: Segments, rays: Rays) -> Array:
        return self.can_block(segments, rays) & self.shape.enters(rays, self.fields)


def wall_columns(walls: AnyWalls | None) -> list[Wall]:
    """The columns of each table that has walls."""
    columns = []
    for first, table in numbered(walls):
        fields, real, weight, owner, loss_db = table._pieces()
        fields = [clamp(values, -REMOTEST, REMOTEST) for values in fields]
        row = first + jnp.arange(table.count, dtype=jnp.int32)
        columns.append(Wall(fields, real, weight, owner, row, loss_db, kind_of(table._shape), table._shared))
    return columns


@jax.jit
def _crossings(query: Query, agent: Array, walls: AnyWalls | None) -> list[tuple[Array, Wall]]:
    """For each table, `[S, W]` flags of the walls between the agent and each source, and its columns."""
    listener = take_all(query.listeners, agent[None])
    segments = segments_between(listener, query.sources, jnp.ones(len(query.sources.position), bool))

    def is_crossed(wall: Wall, shared: Any) -> Array:
        wall = wall.sharing(shared)
        rays = rays_along(segments, wall.shape)
        muffles = wall.weight > 0 if wall.loss_db is None else (wall.weight > 0) | (wall.loss_db > 0)
        return wall.is_crossed(segments, rays) & muffles & jnp.isfinite(rays.length)

    each_wall = jax.vmap(is_crossed, (0, None), 1)
    return [(each_wall(table.sharing(None), table.shared), table) for table in wall_columns(walls)]


def crossed_walls(query: Query, agent: int, walls: AnyWalls | None) -> list[tuple[int, ...]]:
    """For each source, the rows of the walls between it and the agent, nearest first."""
    listener, sources = np.asarray(query.listeners.position)[agent], np.asarray(query.sources.position)
    met: list[list[tuple[float, int]]] = [[] for _ in sources]
    for crossings, table in jax.device_get(_crossings(query, np.int32(agent), walls)):
        fields = np.stack(table.fields, 1)
        for found, source, crossed in zip(met, sources, crossings, strict=True):
            with np.errstate(all="ignore"):
                entries = np.nan_to_num(table.shape.entry(fields[crossed], listener, source), nan=np.inf)
            found += zip(entries.tolist(), table.row[crossed].tolist(), strict=True)
    return [tuple(row for _, row in sorted(found)) for found in met]
