"""Bakes the corners of a world's fixed walls, and keeps the bake while bodies come and go."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from ..corners import Graph
from ..corners.graph import Edge, pack, unpack
from ..scene import WallRows, Walls
from ..scene.baked import SWITCHES, Baked, blocks, geometry_of
from ..scene.baking import baked
from ..scene.rows import NOBODY
from ..senses.scale import _depth_in_package
from .corner_options import CornerOptions

_NEEDS_HEIGHT = (
    "a sense has a wavelength, and 3D walls need a height before sound can go round them; "
    "set world.corner_height to the y at which to cut them, such as that of the ears"
)


class Marked(NamedTuple):
    """A table of walls, and what each row is. One that is not fixed is a body, or is free to become one."""

    walls: WallRows
    is_fixed: NDArray[np.bool_]
    is_door: NDArray[np.bool_]
    shapes: Sequence[Any] = ()  # of the fixed walls, or whatever changes when those do


class _Bake(NamedTuple):
    plan: list[Any]
    graph: Graph | None
    rows: NDArray[np.intp]  # of the fixed walls, as the graph numbers them


class Baker:
    def __init__(self) -> None:
        self._bake: _Bake | None = None
        self._fitted: tuple[list[bytes], list[Baked]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy need not bake again."""
        return vars(self) | {"_fitted": None}

    def with_corners(self, tables: Sequence[Marked], options: CornerOptions) -> tuple[WallRows, ...]:
        """The tables, baked as one plan."""
        plan = [options.height, options.storey, *(_plan_of(table) for table in tables if table.is_fixed.any())]
        if self._bake is None or self._bake.plan != plan:
            self._bake, self._fitted = _Bake(plan, *_graph_of(tables, options)), None
        layout = [table.is_fixed.tobytes() + _packed_shapes(table) for table in tables]
        if self._fitted is None or self._fitted[0] != layout:
            self._fitted = layout, _fitted(self._bake, tables, options)
        pairs = zip(tables, self._fitted[1], strict=True)
        return tuple(table.walls._with_fields(corners=bake) for table, bake in pairs)


def _packed_shapes(table: Marked) -> bytes:
    """The shapes of bodies change how those of fixed walls are packed."""
    forms = table.walls._merged({}).get("_forms")
    return b"" if forms is None else b"shaped" + np.asarray(forms)[table.is_fixed].tobytes()


def _plan_of(table: Marked) -> tuple[Any, ...]:
    """All that a bake reads of a table, whichever rows its fixed walls are in."""
    fields = table.walls._merged({})
    places = [np.asarray(values) for name, values in fields.items() if name not in (*SWITCHES, "owner", "_forms")]
    rows = np.flatnonzero(table.is_fixed)
    columns = *places, table.is_door, table.is_door | blocks(fields)
    return table.shapes, *(values.take(rows, 0).tobytes() for values in columns)


def _fixed_rows(tables: Sequence[Marked]) -> NDArray[np.intp]:
    return np.flatnonzero(np.concatenate([table.is_fixed for table in tables]))


def _graph_of(tables: Sequence[Marked], options: CornerOptions) -> tuple[Graph | None, NDArray[np.intp]]:
    if options.height is None:
        tables = [table for table in tables if table.is_fixed.any()]  # Bodies alone need no height.
        if not all(table.walls._shape.is_flat for table in tables):
            raise ValueError(_NEEDS_HEIGHT)
        if not tables:
            return None, np.zeros(0, np.intp)
    rows, given = _fixed_rows(tables), tables[0].walls.corners
    # An outline that came with a bake of its own has had its doors taken from that.
    if len(tables) == 1 and given and given.tables == 1 and not given.conflict(tables[0].walls._merged({})):
        return given.graph, rows
    doors = np.concatenate([table.is_door for table in tables])
    graph = baked([_without_bodies(table) for table in tables], doors, options.height, options.storey)[0].graph
    if graph is None and options.height is not None and len(rows):
        message = f"no wall has a corner at corner_height={options.height:g}, so sound goes only in straight lines"
        warnings.warn(message, stacklevel=_depth_in_package())
    return graph, rows


def _without_bodies(table: Marked) -> WallRows:
    """A bake leaves out what has an owner. In the arrays, a body has none until its agent exists."""
    if not isinstance(table.walls, Walls):
        return table.walls
    return table.walls._with_fields(owner=np.where(table.is_fixed, NOBODY, 0).astype(np.int32))


def _fitted(bake: _Bake, tables: Sequence[Marked], options: CornerOptions) -> list[Baked]:
    """The `corners` of each table. Rows move when a table grows or closes its gaps, but they keep their order."""
    graph = bake.graph
    if graph is not None:
        edges = unpack(Edge, np.asarray(graph.edges))  # type: ignore[arg-type]
        edges = edges._replace(row=_fixed_rows(tables)[np.searchsorted(bake.rows, edges.row)])
        has_boxes = isinstance(tables[0].walls, Walls)  # among which a body may appear at any tick
        graph = replace(graph, edges=jax.device_put(pack(edges)), needs_slack=graph.needs_slack or has_boxes)
    below, above = options.storey
    return [
        Baked(
            None if place else graph,
            is_door=jax.device_put(is_door),
            is_body=jax.device_put(~is_fixed),
            blocked=jax.device_put(blocks(walls._merged({}))),
            geometry=jax.device_put(geometry_of(walls._merged({}))),
            height=options.height,
            below=below,
            above=above,
            place=place,
            tables=len(tables),
            has_doors=bool(is_door.any()),
            is_all_bodies=not is_fixed.any(),
        )
        for place, (walls, is_fixed, is_door, _) in enumerate(tables)
    ]
