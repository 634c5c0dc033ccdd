"""Which corners listeners and sources can see."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ....corners import Graph
from ....corners.graph import NONE, Corner, Edge, Layout, Window, unpack
from ...bends import Bends, Doors, from_corner, is_on_plan
from ...columns import take
from ..loops import batch_size, drain

_TESTS_AT_ONCE = 1 << 17
_EDGE_ROUNDING = 4e-7  # of its length


class Ends(NamedTuple):
    """Listeners or sources, a row each."""

    position: Array
    margin: Array
    part: Array


class Legs(NamedTuple):
    """From each end to each corner."""

    is_clear: Array  # of all but doors
    is_shut: Array  # by a door
    doors: Doors  # those that count

    def is_open(self, way: int) -> Array:
        return self.is_clear if way else self.is_clear & ~self.is_shut


def no_doors(bends: Bends, count: int) -> Doors:
    return jax.tree.map(lambda _: jnp.zeros(count, jnp.float32), bends.doors)


def is_corner(bends: Bends, way: int) -> Array:
    """A door has corners only while it is shut, and not on the way that takes it to be open."""
    door = unpack(Corner, bends.graph.corners).door
    return (door == NONE) | ((way == 0) & take(bends.doors.are_any, jnp.maximum(door - bends.graph.first_door, 0)))


@jax.named_scope("rough")  # Windows allow for more than a card's error.
def legs_of(platform: str, bends: Bends, ends: Ends, are_listeners: bool) -> Legs:
    """`[ends, corners]`. Windows answer for most ends. For those against a wall, and for doors, each edge is tried."""
    graph = bends.graph
    layout, count = unpack(Layout, graph.layout[0]), len(graph.corners)
    on_plan = is_on_plan(graph, ends.position)
    ends = ends._replace(position=jnp.where(on_plan[:, None], ends.position, 0))
    corner, is_listed, is_seen, has_doors = _look(graph, ends.position)

    def by_corner(flags: Array) -> Array:
        places = jnp.arange(len(flags))[:, None], jnp.where(flags & on_plan[:, None], corner, count)
        return jnp.zeros((len(flags), count), bool).at[places].set(True, mode="drop")

    edges = unpack(Edge, graph.edges[None])
    doubt = layout.rounding + _EDGE_ROUNDING * (jnp.abs(edges.x1 - edges.x0) + jnp.abs(edges.z1 - edges.z0))
    is_against = on_plan & _is_ignored(edges, ends, doubt).any(1)
    sees_far = is_against & ((ends.margin > layout.thin) | (ends.part >= 0))
    to_try = by_corner(jnp.where(is_against[:, None], is_listed, is_seen & has_doors)) | sees_far[:, None]

    def try_edges(pairs: Array, _real: Array, legs: Legs) -> tuple[Legs, Array]:
        end = pairs // count
        corner = unpack(Corner, take(graph.corners, pairs % count)[:, None])
        tried = _try_edges(bends, corner, Ends(*(take(column, end) for column in ends)), are_listeners)
        is_clear = jnp.where(take(is_against, end), tried.is_clear, legs.is_clear)
        return tried._replace(is_clear=is_clear), jnp.zeros(len(pairs), bool)

    legs = Legs(by_corner(is_seen).ravel(), jnp.zeros(to_try.size, bool), no_doors(bends, to_try.size))
    legs = drain(try_edges, legs, to_try.ravel(), max(batch_size(platform, _TESTS_AT_ONCE) // len(graph.edges), 16))
    return jax.tree.map(lambda values: values.reshape(to_try.shape), legs)


def _look(graph: Graph, position: Array) -> tuple[Array, Array, Array, Array]:
    """For each window of each point's cell: its corner, whether it is real, holds the point, and has doors."""
    layout = unpack(Layout, graph.layout[0])
    column, row = (
        jnp.clip((position[:, axis] - low) * layout.cells_per_unit, 0, count - 1).astype(jnp.int32)
        for axis, low, count in ((0, layout.x, graph.columns), (2, layout.z, graph.rows))
    )
    first, stop = (take(graph.cells, row * graph.columns + column + i)[:, :1] for i in range(2))
    place = first + jnp.arange(graph.most_windows, dtype=jnp.int32)[None]
    is_listed, place = place < stop, jnp.minimum(place, len(graph.windows) - 1)
    window = unpack(Window, take(graph.windows, place))
    x, z = from_corner(unpack(Corner, take(graph.corners, window.corner & 0xFFFF)), position[:, None])
    is_along_x = jnp.abs(x) >= jnp.abs(z)
    major, minor = jnp.where(is_along_x, x, z), jnp.where(is_along_x, z, -x)
    bearing = minor / jnp.where(major == 0, 1, major) + jnp.where(is_along_x, -1, 1) + jnp.where(major > 0, -2, 2)
    x0, z0, x1, z1 = _seen_from(unpack(Edge, take(graph.edges, jnp.maximum(window.edge, 0) >> 1)), position[:, None])
    is_before = (window.edge == NONE) | (((z1 - z0) * x0 > (x1 - x0) * z0) == (window.edge & 1 == 1))
    is_seen = is_listed & (major != 0) & (window.low <= bearing) & (bearing <= window.high) & is_before
    return window.corner & 0xFFFF, is_listed, is_seen, take(graph.window_doors, place)[..., 0] != 0


def _seen_from(edge: Edge, position: Array) -> list[Array]:
    axes = [position[..., 0], position[..., 2]] * 2
    return [coarse - here + fine for coarse, here, fine in zip(edge[:4], axes, edge[4:8], strict=True)]


def _is_ignored(edges: Edge, ends: Ends, doubt: Array | float = 0) -> Array:
    """`[ends, edges]`"""
    x0, z0, x1, z1 = _seen_from(edges, ends.position[:, None])
    x, z, reach = x1 - x0, z1 - z0, jnp.square(ends.margin[:, None] + edges.skin + doubt)
    is_beside = (x * x0 + z * z0 < 0) & (x * x1 + z * z1 > 0) & (jnp.square(z * x0 - x * z0) <= reach * (x * x + z * z))
    return is_beside | (jnp.minimum(x0 * x0 + z0 * z0, x1 * x1 + z1 * z1) <= reach) | (edges.row == ends.part[:, None])


def _try_edges(bends: Bends, corner: Corner, ends: Ends, are_listeners: bool) -> Legs:
    graph, edges = bends.graph, unpack(Edge, bends.graph.edges[None])
    x, z = from_corner(corner, ends.position[:, None])
    x0, z0, x1, z1 = (coarse - corner[i % 2] + (edges[4 + i] - corner[2 + i % 2]) for i, coarse in enumerate(edges[:4]))
    left0, left1 = x * z0 - z * x0, x * z1 - z * x1  # of the line from the corner to the end
    along_x, along_z = x1 - x0, z1 - z0
    near_x, near_z, _, _ = _seen_from(edges, ends.position[:, None])
    is_astride = jnp.sign(along_z * x0 - along_x * z0) != jnp.sign(along_z * near_x - along_x * near_z)
    is_ignored = _is_ignored(edges, ends)
    meets = is_astride & ~is_ignored
    # A leg that passes a vertex by less than rounding is taken to touch it.
    doubt0, doubt1 = (_EDGE_ROUNDING * (jnp.abs(x * b) + jnp.abs(z * a)) for a, b in ((x0, z0), (x1, z1)))
    touches = meets & ~((left0 > doubt0) & (left1 > doubt1)) & ~((left0 < -doubt0) & (left1 < -doubt1))
    is_clear = ~touches[:, : graph.first_door].any(1)
    if not graph.has_doors:
        return Legs(is_clear, jnp.zeros_like(is_clear), no_doors(bends, len(is_clear)))
    enters = meets & ((left0 < 0) & (left1 >= 0) if are_listeners else (left0 > 0) & (left1 <= 0))
    is_shut = (touches[:, graph.first_door :] & bends.doors.are_any[None]).any(1)
    leaves = meets & (left0 >= 0) & (left1 < 0)

    def summed(edges: Array) -> Doors:
        return jax.tree.map(lambda each: jnp.where(edges[:, graph.first_door :], each[None], 0).sum(1), bends.doors)

    doors = summed(enters)
    if are_listeners:  # One who leans on a door has passed its near face unseen.
        doors = jax.tree.map(partial(jnp.where, ~doors.are_any & is_ignored.any(1)), summed(leaves), doors)
    return Legs(is_clear, is_shut, doors)
