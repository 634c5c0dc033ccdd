"""What a bake keeps: arrays of records of 32-bit fields, which kernels/native/corners/graph.h reads as structs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

CLEARANCE = 0.001  # from a vertex to its corner
GRAZE = 3 * CLEARANCE  # by how much a line may miss being a tangent, and still count as one
NEAR_STEPS = 16  # in a cell's width
NONE = -1
SPARE_LINKS = 32  # of no length

Record = TypeVar("Record", bound=tuple)

# A place is two floats, of which the second, `fine`, is what rounding took from the first. Far from the origin, one
# float is coarser than the clearance.


class Layout(NamedTuple):
    """The grid, whose outermost cells have no outer side, and the storey."""

    x: Any
    z: Any
    cells_per_unit: Any
    thin: Any  # A point with no wider a margin finds all that it can see in its own cell.
    rounding: Any  # Nearer than this to an edge, a window cannot be trusted.
    bottom: Any
    top: Any


class Corner(NamedTuple):
    x: Any
    z: Any
    fine_x: Any
    fine_z: Any
    away_x: Any  # the bisector, which points out of the solid
    away_z: Any
    sharpness: Any  # A tangent has at most this much of its length along the bisector.
    door: Any  # an edge of the door that it belongs to, or NONE


class Edge(NamedTuple):
    """The solid is on its left. Those of doors come last."""

    x0: Any
    z0: Any
    x1: Any
    z1: Any
    fine_x0: Any
    fine_z0: Any
    fine_x1: Any
    fine_z1: Any
    skin: Any  # by how much its wall was grown
    row: Any  # of its wall


class Window(NamedTuple):
    """A range of bearings in which a corner sees into a cell. A cell has those of the nearest corner first."""

    low: Any
    high: Any
    edge: Any  # twice that at which the view ends, plus 1 if the corner is on its left; or NONE
    corner: Any  # in the low 16 bits. The high ones are its distance from the cell, in NEAR_STEPS.


class Link(NamedTuple):
    """An open leg that is a tangent at both its corners."""

    corner: Any
    length: Any
    doors: Any  # a place in `doors`
    x: Any  # the step to that corner
    z: Any


_WHOLE_FIELDS = {"door", "row", "edge", "corner", "doors"}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Graph:
    """The corners of a plan, what each can see, and the links between them. No table is empty."""

    layout: Array  # [1, Layout]
    corners: Array  # [V, Corner]
    edges: Array  # [E, Edge]
    cells: Array  # [rows * columns + 1, 2]: where each cell starts in `windows`, and in `cell_edges`
    windows: Array  # [W, Window]
    window_doors: Array  # [W, 1] places in `doors`, or [1, 1] if there are no doors
    cell_edges: Array  # [N, 1]
    sides: Array  # [2 V + 1, 1]: where the links start that leave each corner to the right and left of its bisector
    links: Array  # [Link, L + SPARE_LINKS], so that a kernel reads several at once
    # Lists that end in NONE. Each item is twice a door's edge, plus 1 if a link that crosses it counts it as a wall.
    doors: Array  # [N, 1]
    columns: int = field(metadata={"static": True})
    first_door: int = field(metadata={"static": True})  # among the edges
    most_windows: int = field(metadata={"static": True})  # in one cell
    # Whether a path that is not taut may be the best: a wall is not on the plan, or is thin enough to lean through.
    needs_slack: bool = field(metadata={"static": True})

    @property
    def rows(self) -> int:
        return (self.cells.shape[-2] - 1) // self.columns

    @property
    def has_doors(self) -> bool:
        return self.first_door < self.edges.shape[-2]


def pack(columns: Any) -> np.ndarray:
    """`[N, fields]` records from a named tuple of columns."""
    named = zip(columns._fields, np.broadcast_arrays(*map(np.atleast_1d, columns)), strict=True)
    return np.stack(
        [x.astype(np.int32 if name in _WHOLE_FIELDS else np.float32).view(np.int32) for name, x in named], 1
    )


def unpack(kind: type[Record], records: Array) -> Record:
    """The columns of `[..., fields]` records."""
    names = enumerate(kind._fields)  # type: ignore[attr-defined]
    return kind(*(records[..., i].view(jnp.int32 if name in _WHOLE_FIELDS else jnp.float32) for i, name in names))


def in_two_parts(places: np.ndarray) -> list[np.ndarray]:
    """The coarse columns of `[N, coordinates]`, then the fine ones."""
    coarse = places.astype(np.float32)
    return [*coarse.T, *(places - coarse).T]
