"""How sound arrives by a way round corners. native/corners/bend.h is its twin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import EMPTY, clamp
from .._rounding import divide, sqrt
from ..corners import Graph
from ..corners.graph import NONE, Corner, Layout, unpack
from .columns import Hits, Listeners, Sources, take
from .formulas import length, less_by, muffle
from .law import Law
from .paths import Arrival, distance_between

FARTHEST_ON_PLAN = 1e8  # so that a product of four lengths fits in float32
_BARRIER = 40  # from Maekawa's law
_TINY = 1e-12


class Doors(NamedTuple):
    """What shut doors take from a path: one of them, or all that are on it."""

    walls: Array
    loss_db: Array | None

    @property
    def are_any(self) -> Array:
        return self.walls > 0 if self.loss_db is None else (self.walls > 0) | (self.loss_db > 0)


class Bends(NamedTuple):
    """What a query adds when sound goes round corners."""

    graph: Graph
    shut: Array  # the weight of each edge of a door, or one 0 if there are none
    source_margin: Array  # [1]
    wavelength: Array  # a row per listener, or one for all
    damping: Array
    shut_db: Array | None = None  # as `shut`, for losses. It is None unless some wall, door or not, has them.

    @property
    def ways(self) -> int:
        """There is a way with the doors as they are and, if there are any, one through them."""
        return 1 + self.graph.has_doors

    @property
    def doors(self) -> Doors:
        return Doors(self.shut, self.shut_db)

    def of_listeners(self, rows: Array) -> Bends:
        return self._replace(wavelength=take(self.wavelength, rows), damping=take(self.damping, rows))


class Routes(NamedTuple):
    """Paths on the plan. Where there is none, or the way is straight, they are zeros whose `ends` are NONE."""

    detour: Array  # how much longer each is than the straight line
    walls: Array  # the weight of the shut doors on it
    ends: Array  # the corner by the source, times 2**16, plus the one by the listener
    loss_db: Array | None = None  # of the shut doors on it, where the walls have losses

    @property
    def exists(self) -> Array:
        return self.ends != NONE

    @property
    def last_corner(self) -> Array:
        return jnp.where(self.exists, self.ends & 0xFFFF, 0)

    @property
    def first_corner(self) -> Array:
        return jnp.where(self.exists, self.ends >> 16 & 0xFFFF, 0)

    def of_way(self, way: int) -> Routes:
        """From routes with a last axis of ways. The way through doors is one only where it does go through some."""
        routes = jax.tree.map(lambda values: values[..., way], self)
        return routes.where(Doors(routes.walls, routes.loss_db).are_any) if way else routes

    def where(self, kept: Array) -> Routes:
        routes = jax.tree.map(lambda values: jnp.where(kept, values, 0), self)
        return routes._replace(ends=jnp.where(kept, self.ends, NONE))


def no_routes(shape: tuple[int, ...], bends: Bends | None) -> Routes:
    zeros, has_losses = jnp.zeros(shape, jnp.float32), bends is not None and bends.shut_db is not None
    return Routes(zeros, zeros, jnp.full(shape, NONE, jnp.int32), zeros if has_losses else None)


class Found(NamedTuple):
    """Sources as agents hear them, and the route by which each comes."""

    hits: Hits
    routes: Routes


def is_on_plan(graph: Graph, position: Array) -> Array:
    """Whether each `[..., 3]` position is on the storey that was baked."""
    layout, (x, y, z) = unpack(Layout, graph.layout[0]), (position[..., i] for i in range(3))
    return (
        (jnp.abs(x) <= FARTHEST_ON_PLAN) & (jnp.abs(z) <= FARTHEST_ON_PLAN) & (y >= layout.bottom) & (y <= layout.top)
    )


def from_corner(corner: Corner, position: Array) -> tuple[Array, Array]:
    return position[..., 0] - corner.x - corner.fine_x, position[..., 2] - corner.z - corner.fine_z


def flat_length(offset: Sequence[Array]) -> Array:
    return length([offset[0], jnp.zeros_like(offset[0]), offset[1]])


def path_and_detour(graph: Graph, listener: Array, source: Array, routes: Routes) -> tuple[Array, Array]:
    """The length of each route in space, and how much of that is detour. Gradients hold its corners still."""
    listener, source = (jnp.where(routes.exists[..., None], position, 0) for position in (listener, source))
    first, last = (unpack(Corner, take(graph.corners, row)) for row in (routes.first_corner, routes.last_corner))
    x, rise, z = (source[..., i] - listener[..., i] for i in range(3))
    across, straight = flat_length((x, z)), distance_between(listener, source)
    legs = flat_length(from_corner(first, source)) + flat_length(from_corner(last, listener))
    flat = with_tangents(routes.detour, legs - across)
    # The same as a difference of two roots, which would cancel.
    both = flat_length((across + flat, rise)) + straight
    detour = flat * divide(2 * across + flat, jnp.where(both > 0, both, 1))
    return straight + detour, detour


@jax.custom_jvp
def with_tangents(value: Array, like: Array) -> Array:
    """`value`, with the tangents of `like`, which is worked out only if they are wanted."""
    return value


with_tangents.defjvp(lambda primals, tangents: (with_tangents(*primals), tangents[1]))


@jax.named_scope("rough")  # Devices differ in the last bits of a logarithm, as back ends do in those of a path.
def fade_of(damping: Array) -> Array:
    """`-log(damping)`, which is finite."""
    return jnp.where(damping > 0, -jnp.log(jnp.where(damping > 0, damping, 1)), EMPTY)


def share_after(detour: Array, wavelength: Array, damping: Array) -> Array:
    """The share of loudness that a detour leaves."""
    steepness = divide(jnp.full_like(wavelength, _BARRIER), clamp(wavelength, _TINY, jnp.inf))
    with jax.named_scope("rough"):
        damped = jnp.exp(-jnp.minimum(fade_of(damping) * detour, 200))
    return divide(damped, sqrt(1 + steepness * detour))


def arrive_round(law: Law, listeners: Listeners, sources: Sources, bends: Bends, routes: Routes) -> Arrival:
    """As `arrive`, by way of `routes`. All broadcast to the shape of those."""
    path, detour = path_and_detour(bends.graph, listeners.position, sources.position, routes)
    walls = jax.lax.stop_gradient(jnp.minimum(routes.walls, listeners.limit))
    loudness = law.open_air(sources, path) * share_after(detour, bends.wavelength, bends.damping)
    if routes.loss_db is not None:
        loudness = less_by(loudness, routes.loss_db)
    if bends.graph.has_doors:
        loudness *= muffle(listeners.occlusion, walls)
    if routes.loss_db is not None:  # Only then can a way round win at Occlusion 1, where no walls are reported.
        walls = jnp.where(listeners.occlusion < 1, walls, 0)
    audible = routes.exists & (bends.wavelength > 0) & law.is_audible(listeners, loudness, path)
    return Arrival(path, walls, loudness, audible, jnp.zeros_like(walls) if routes.loss_db is None else routes.loss_db)


def apparent(graph: Graph, listener: Array, source: Array, found: Found) -> Array:
    """The listener's first corner, at the height that the path has there. With no route it is the source."""
    exists = found.routes.exists
    listener, start = (jnp.where(exists[..., None], position, 0) for position in (listener, source))
    corner = unpack(Corner, take(graph.corners, found.routes.last_corner))
    rise, leg = start[..., 1] - listener[..., 1], flat_length(from_corner(corner, listener))
    path = jnp.where(exists, found.hits.distance, 1)
    on_plan = jnp.maximum(sqrt(jnp.maximum((path - rise) * (path + rise), _TINY)), leg)
    y = listener[..., 1] + rise * divide(leg, on_plan)
    return jnp.where(exists[..., None], jnp.stack([corner.x, y, corner.z], -1), source)
