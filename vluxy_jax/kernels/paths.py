"""How a source reaches a listener. Results, gradients and explanations all come from `arrive`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ..shapes import Rays, Shape
from .columns import Listeners, Segments, Sources
from .formulas import less_by
from .laws import Law, length, muffle


class Arrival(NamedTuple):
    distance: Array
    walls: Array
    loudness: Array
    audible: Array
    loss_db: Array


# It is told how sources would arrive without what it adds up, so that it need look only at the lines that matter.
Sum = Callable[[Arrival], Array]


def arrive(
    law: Law, listeners: Listeners, sources: Sources, walls_on: Sum | None, losses_on: Sum | None = None
) -> Arrival:
    """Losses are taken off first, and then the walls' weight."""
    distance = distance_between(listeners.position, sources.position)
    loudness = law.open_air(sources, distance)
    walls = loss_db = jnp.zeros_like(distance)

    def so_far() -> Arrival:
        return Arrival(distance, walls, loudness, law.is_audible(listeners, loudness, distance), loss_db)

    if losses_on is not None:
        loss_db = losses_on(so_far())
        loudness = less_by(loudness, loss_db)
    if walls_on is not None:
        walls = walls_on(so_far())
        loudness *= muffle(listeners.occlusion, walls)
    return so_far()


def distance_between(listener: Array, source: Array) -> Array:
    return length([source[..., i] - listener[..., i] for i in range(3)])


def rays_along(segments: Segments, shape: Shape) -> Rays:
    """Finite segments as a shape is asked about them. Those that lie within its margin have nothing `counted`."""
    origin, end = ([position[..., i] for i in range(3)] for position in (segments.start, segments.end))
    distance = distance_between(segments.start, segments.end)
    counted = distance - getattr(segments, shape.margin)
    return Rays(origin, end, distance, jnp.where(counted > 0, counted, 0))


def lines_between(listeners: Listeners, sources: Sources, wanted: Array) -> Segments:
    """The lines from listeners to sources, as columns that broadcast to the shape of `wanted`."""
    ends, margins = (listeners.position, sources.position), (listeners.margin, listeners.outline_margin)
    return Segments(*ends, *margins, jnp.where(wanted, listeners.limit, 0), listeners.body, sources.part)


def without_limit(listeners: Listeners) -> Listeners:
    """Listeners as losses are added up for them."""
    return listeners._replace(limit=jnp.full((1,) * listeners.limit.ndim, jnp.inf, jnp.float32))


def flattened(lines: Segments) -> Segments:
    """A row for each of the lines that have a `limit`."""
    shape = lines.limit.shape
    ends = (jnp.broadcast_to(position, (*shape, 3)).reshape(-1, 3) for position in lines[:2])
    return Segments(*ends, *(jnp.broadcast_to(column, shape).reshape(-1) for column in lines[2:]))


def segments_between(listeners: Listeners, sources: Sources, wanted: Array) -> Segments:
    return flattened(lines_between(listeners, sources, wanted))
