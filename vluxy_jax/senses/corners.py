"""Bakes walls for sound round corners, and gives the bake to the kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import jax.numpy as jnp
from jax import Array

from .._checks import Values
from ..corners import Graph
from ..corners.graph import Edge, unpack
from ..kernels.bends import Bends
from ..scene import Agents, AnyWalls, WallRows
from ..scene.baked import STOREY
from ..scene.baking import with_bakes
from ..scene.index import counted_weight
from .arguments import tables_of, with_carried
from .options import OUTLINE_MARGIN
from .sense import Sense

Tables = TypeVar("Tables", bound=AnyWalls)


def with_corners(
    walls: Tables, doors: Values | None = None, height: float | None = None, storey: Sequence[float] = STOREY
) -> Tables:
    """As `walls.with_corners`, but it also takes a tuple of tables, and bakes them as one plan.

    The rows of `doors` run on from one table to the next. Pass the senses the whole tuple, in its order.
    """
    tables = tables_of([walls] if walls is None else walls)  # None is refused.
    tables = with_bakes(tables, doors, height, storey) if tables else ()
    return tables[0] if isinstance(walls, WallRows) else tables  # type: ignore[return-value]


def graph_of(sense: Sense, tables: Sequence[WallRows]) -> Graph | None:
    """None if the sense has no wavelength, or the walls have no corner."""
    every = with_carried(tuple(tables))
    if not sense._has_wavelength or not any(table.count for table in every):
        return None
    name = type(sense).__name__
    if any(table.corners is None for table in every):
        call = "walls.with_corners()" if len(tables) == 1 else "vx.with_corners(walls)"
        raise ValueError(f"{name} has a wavelength, but the walls have no corners baked; pass it {call}")
    bakes = [table.corners for table in every if table.corners]
    expected = [(place, len(bakes), bakes[0].checksum) for place in range(len(bakes))]
    if [(bake.place, bake.tables, bake.checksum) for bake in bakes] != expected:
        raise ValueError(
            f"{name} has a wavelength, but these tables of walls were not baked together; "
            "pass it the whole of what vx.with_corners(walls) returns, in its order"
        )
    return bakes[0].graph


def bends_of(sense: Sense, agents: Agents, tables: Sequence[WallRows]) -> Bends | None:
    graph = graph_of(sense, tables)
    if graph is None:
        return None
    # A source has one path to each corner, so its margin cannot be that of each listener.
    is_shared = jnp.ndim(sense.outline_margin) == 0
    margin = sense._option("outline_margin", agents) if is_shared else jnp.full(1, OUTLINE_MARGIN, jnp.float32)
    wavelength, damping = (sense._option(name, agents) for name in ("wavelength", "damping"))
    has_losses = any(table.count and table.loss_db is not None for table in tables)
    shut_db = _shut(graph, tables, "loss_db") if has_losses else None
    return Bends(graph, _shut(graph, tables, "weight"), margin, wavelength, damping, shut_db)


def active_column(tables: Sequence[WallRows], name: str) -> Array:
    """The `weight` or the `loss_db` in each row of the walls. It is 0 for one that is inactive, or has none."""
    return jnp.concatenate(
        [jnp.where(table.active, table._merged({}).get(name, jnp.float32(0)), 0) for table in tables]
    )


def _shut(graph: Graph, tables: Sequence[WallRows], name: str) -> Array:
    if not graph.has_doors:
        return jnp.zeros(1, jnp.float32)
    return counted_weight(active_column(tables, name))[unpack(Edge, graph.edges[graph.first_door :]).row]
