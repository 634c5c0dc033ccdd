"""How a source reaches a listener. Results, gradients and explanations all come from `arrive`."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ..shapes import Rays, Shape
from .columns import Listeners, Segments, Sources
from .laws import Law, length, muffle


class Arrival(NamedTuple):
    distance: Array
    walls: Array
    loudness: Array
    audible: Array


def arrive(law: Law, listeners: Listeners, sources: Sources, walls_on: Callable[[Arrival], Array] | None) -> Arrival:
    """`walls_on` is told how the sources would arrive in open air, so that it need count only the walls that matter."""
    distance = distance_between(listeners.position, sources.position)
    loudness = law.open_air(sources, distance)
    clear = Arrival(distance, jnp.zeros_like(distance), loudness, law.is_audible(listeners, loudness, distance))
    if walls_on is None:
        return clear
    walls = walls_on(clear)
    loudness *= muffle(listeners.occlusion, walls)
    return Arrival(distance, walls, loudness, clear.audible & law.is_audible(listeners, loudness, distance))


def distance_between(listener: Array, source: Array) -> Array:
    return length([source[..., i] - listener[..., i] for i in range(3)])


def rays_along(segments: Segments, shape: Shape) -> Rays:
    """Finite segments as a shape is asked about them. Those that lie within its margin have nothing `counted`."""
    origin = [segments.start[:, i] for i in range(3)]
    step = [segments.end[:, i] - origin[i] for i in range(3)]
    distance = length(step)
    counted = distance - getattr(segments, shape.margin)
    return Rays(origin, step, distance, jnp.where(counted > 0, counted, 0))


def segments_between(listeners: Listeners, sources: Sources, wanted: Array) -> Segments:
    """The lines from listeners to sources of the shape of `wanted`, flattened."""

    def flat(column: Array, *tail: int) -> Array:
        return jnp.broadcast_to(column, (*wanted.shape, *tail)).reshape(-1, *tail)

    return Segments(
        start=flat(listeners.position, 3),
        end=flat(sources.position, 3),
        margin=flat(listeners.margin),
        outline_margin=flat(listeners.outline_margin),
        limit=flat(jnp.where(wanted, listeners.limit, 0)),
        body=flat(listeners.body),
        part=flat(sources.part),
    )
