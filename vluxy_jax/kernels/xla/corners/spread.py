"""The shortest path from each source to each corner, by trying every link until none helps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ....corners.graph import NONE, Corner, Link, unpack
from ...bends import Bends, Doors, from_corner, is_on_plan
from ...columns import Sources, take, take_all
from ..loops import in_chunks
from .legs import Ends, is_corner, legs_of, no_doors

_LINKS_AT_ONCE = 1 << 21


class Paths(NamedTuple):
    """To each corner from each source: `[V, S]`."""

    detour: Array  # infinite where there is no path
    doors: Doors
    first: Array
    previous: Array  # the corner before, or NONE


@jax.named_scope("rough")
def longer_by(first: Sequence[Array], second: Sequence[Array]) -> Array:
    """How much longer two steps are than their sum. Taking the lengths apart would cancel where they are in line."""
    (ax, az), (bx, bz) = first, second
    a, b, both = (jnp.sqrt(x * x + z * z) for x, z in (first, second, (ax + bx, az + bz)))
    along, across = ax * bx + az * bz, ax * bz - az * bx
    top, bottom = jnp.where(along > 0, across * across, a * b - along), jnp.where(along > 0, a * b + along, 1)
    return 2 * top / jnp.maximum(bottom * (a + b + both), 1e-30)


def spread(platform: str, bends: Bends, sources: Sources) -> list[Paths]:
    """The paths of each way."""
    graph = bends.graph
    links, corners = unpack(Link, graph.links.T), unpack(Corner, graph.corners[:, None])
    side = jnp.searchsorted(graph.sides[:, 0], jnp.arange(len(links.length)), side="right", method="sort") - 1
    start, is_link = jnp.minimum(side >> 1, len(graph.corners) - 1).astype(jnp.int32), links.length > 0
    step = links.x[:, None], links.z[:, None]
    is_shut, doors = _doors_on(bends, links)

    def from_some(rows: Array) -> list[Paths]:
        some = take_all(sources, rows)
        legs = legs_of(platform, bends, Ends(some.position, take(bends.source_margin, rows), some.part), False)
        position = jnp.where(is_on_plan(graph, some.position)[:, None], some.position, 0)
        cost = longer_by([-take(offset, start) for offset in from_corner(corners, position[None])], step)
        paths = []
        for way in range(bends.ways):
            is_there = is_corner(bends, way)
            is_open = is_link & take(is_there, links.corner) & (True if way else ~is_shut)
            detour = jnp.where(legs.is_open(way).T & is_there[:, None], jnp.float32(0), jnp.inf)
            first = jax.lax.broadcasted_iota(jnp.int32, detour.shape, 0)
            seen = Paths(detour, jax.tree.map(jnp.transpose, legs.doors), first, jnp.full_like(first, NONE))
            paths.append(_relax(seen, start, links.corner, jnp.where(is_open[:, None], cost, jnp.inf), doors))
        return jax.tree.map(jnp.transpose, paths)

    batch = max(_LINKS_AT_ONCE // max(len(start), len(graph.corners), graph.most_windows), 8)
    return jax.tree.map(jnp.transpose, in_chunks(from_some, len(sources.position), batch))


def _doors_on(bends: Bends, links: Link) -> tuple[Array, Doors]:
    """Whether a door shuts each link, and the sum of those that count."""
    doors = bends.graph.doors[:, 0]

    def add_next(state: tuple[Array, Array, Doors]) -> tuple[Array, Array, Doors]:
        place, is_shut, total = state
        item = take(doors, place)
        edge = jnp.maximum((item >> 1) - bends.graph.first_door, 0)
        door = jax.tree.map(lambda each: jnp.where(item == NONE, 0, take(each, edge)), bends.doors)
        total = jax.tree.map(lambda before, each: before + jnp.where(item & 1 == 1, each, 0), total, door)
        return place + (item != NONE), is_shut | door.are_any, total

    state = links.doors, jnp.zeros(len(links.doors), bool), no_doors(bends, len(links.doors))
    if bends.graph.has_doors:
        state = jax.lax.while_loop(lambda state: (take(doors, state[0]) != NONE).any(), add_next, state)
    return state[1:]


def _relax(paths: Paths, start: Array, end: Array, cost: Array, doors: Doors) -> Paths:
    """A detour only ever falls, so this ends."""
    link, last = jax.lax.broadcasted_iota(jnp.int32, cost.shape, 0), len(start) - 1

    def sweep(state: tuple[Paths, Array]) -> tuple[Paths, Array]:
        paths = state[0]
        offered = take(paths.detour, start) + cost
        detour = paths.detour.at[end].min(offered)
        best = jnp.full_like(paths.first, last).at[end].min(jnp.where(offered == take(detour, end), link, last))
        previous, is_better = take(start, best), detour < paths.detour
        before, first = jax.tree.map(lambda each: jnp.take_along_axis(each, previous, 0), (paths.doors, paths.first))
        better = Paths(detour, jax.tree.map(lambda a, b: a + take(b, best), before, doors), first, previous)
        return jax.tree.map(lambda new, old: jnp.where(is_better, new, old), better, paths), is_better.any()

    return jax.lax.while_loop(lambda state: state[1], sweep, (paths, jnp.bool_(True)))[0]
