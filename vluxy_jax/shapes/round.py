"""Balls, cylinders and discs, as in native/shapes/round.h. A cylinder is a ball that ignores x, between two planes."""

from __future__ import annotations

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import REMOTEST, clamp, cross, dot
from .._rounding import divide, sqrt
from .local import Local, along_axis, share_at
from .shape import HAIR, Rays
from .span import Span

_LARGEST = 1e9  # length in a blur, so that products of four stay finite


def enters_disc(rays: Rays, radius: Array) -> Array:
    """For localized rays, which have only x and z."""
    (x, z), square = rays.origin, radius * radius
    dx, dz = rays.end[0] - x, rays.end[1] - z
    speed, aside, away = dx * dx + dz * dz, x * dz - z * dx, x * dx + z * dz
    is_ahead = (away < 0) & (x * x + z * z >= square) & (aside * aside <= square * speed)
    # Where the margin begins, times the length.
    stop_x, stop_z = x * rays.length + dx * rays.counted, z * rays.length + dz * rays.counted
    stops_inside = stop_x * stop_x + stop_z * stop_z < square * (rays.length * rays.length)
    return is_ahead & (stops_inside | (speed * rays.counted > -away * rays.length))


def _radial(is_cylinder: Array, vector: Sequence[Array]) -> list[Array]:
    return [jnp.where(is_cylinder, 0, vector[0]), *vector[1:]]


def enters_round(is_cylinder: Array, local: Local) -> Array:
    start, step, square = _radial(is_cylinder, local.start), _radial(is_cylinder, local.step), local.half[2] ** 2
    aside, speed, away = cross(start, step), dot(step, step), dot(start, step)
    outside, room = dot(start, start) - square, square * speed - dot(aside, aside)
    nears, moves = away < 0, speed > 0
    meets = (room >= 0) & (nears | (outside < 0) | ((outside <= 0) & ~moves))
    # This form of the roots subtracts nothing, and the sign of the first is that of `outside`.
    total = jnp.abs(away) + sqrt(jnp.where(room > 0, room, 0))
    total = jnp.where(total > 0, total, 1)
    leave = divide(jnp.where(nears, total, -outside), jnp.where(nears & moves, speed, total))
    leave = jnp.where(moves, leave, jnp.inf)
    span = Span(jnp.where(nears, jnp.minimum(divide(outside, total), leave), -jnp.inf), leave)
    for sign in (1, -1):
        span &= Span.behind_plane(local.half[0] - sign * local.start[0], sign * local.step[0])
    return meets & span.is_entered_before(local.stop)


def is_in_round(is_cylinder: Array, point: Sequence[Array], half: Sequence[Array]) -> Array:
    radial = _radial(is_cylinder, point)
    return (dot(radial, radial) <= half[2] ** 2) & (jnp.abs(point[0]) <= half[0])


def blurred_round(is_cylinder: Array, local: Local, heading: Sequence[Array], enters: Array, blur: Array) -> Array:
    """From how far the segment must move to clear the solid. That is exact for a ball, and nearly so for a cylinder."""
    start, (counted, half_x, radius) = (
        [clamp(each, -_LARGEST, _LARGEST) for each in values]
        for values in (local.start, (local.counted, local.half[0], local.half[2]))
    )
    origin, way = _radial(is_cylinder, start), _radial(is_cylinder, heading)
    nearest = -dot(origin, way) / jnp.maximum(dot(way, way), HAIR**2)

    def radial_at(first: Array | float, last: Array) -> list[Array]:
        along = jnp.clip(nearest, first, last)
        return [origin[i] + along * way[i] for i in range(3)]

    closest = radial_at(0, counted)
    depth = radius - jnp.sqrt(dot(closest, closest) + (HAIR / 10) ** 2)

    run = heading[0] * counted / 2
    past_ends = half_x + jnp.abs(run) - jnp.abs(start[0] + run)
    # The last axis is square to the segment, and to the rim where the segment is nearest to it between the two ends.
    speed = jnp.where(jnp.abs(heading[0]) < HAIR, HAIR, heading[0])
    first, last = (jnp.clip((side * half_x - start[0]) / speed, 0, counted) for side in (-1, 1))
    _, y, z = radial_at(jnp.minimum(first, last), jnp.maximum(first, last))
    scale = jax.lax.rsqrt(y * y + z * z + HAIR**2)
    axis = cross(heading, [jnp.zeros_like(y), -z * scale, y * scale])
    width = half_x * jnp.abs(axis[0]) + radius * jnp.sqrt(axis[1] ** 2 + axis[2] ** 2 + HAIR**4)
    past_rim = along_axis(width - jnp.abs(dot(axis, start)), dot(axis, axis))

    depth = jnp.minimum(depth, jnp.where(is_cylinder, jnp.minimum(past_ends, past_rim), REMOTEST))
    return share_at(depth, enters, is_in_round(is_cylinder, local.start, local.half), blur)


def entry_of_round(is_cylinder: bool, start: np.ndarray, step: np.ndarray, half: np.ndarray) -> float:
    """On the host, how far along a localized segment it enters a solid that it is known to cross."""
    origin, way = (each[int(is_cylinder) :] for each in (start, step))
    speed, away = way @ way, origin @ way
    room = max(away**2 - speed * (origin @ origin - half[2] ** 2), 0)
    side = (-away - np.sqrt(room)) / speed if speed else -np.inf
    return max(side, -start[0] / step[0] - half[0] / abs(step[0]) if step[0] else -np.inf)
