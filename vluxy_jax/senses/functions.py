"""The three rules that the senses are made of, as batched pure functions."""

from __future__ import annotations

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, numbers, refuse_negative
from .._geometry import clamp, in_space
from ..kernels import backends, laws
from ..kernels.columns import Segments
from ..scene import AnyWalls
from ..scene.rows import NOBODY
from ..scene.sources import mode_numbers
from .arguments import blockers_of, tables_of
from .options import OUTLINE_MARGIN
from .sounds import MARGIN


def _common_shape(function: str, shapes: dict[str, tuple[int, ...]]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listing = ", ".join(f"{name} {list(shape)}" for name, shape in shapes.items() if shape)
        raise ValueError(f"{function}: these shapes do not broadcast together: {listing}") from None


def _broadcast(function: str, **arguments: Values) -> list[Array]:
    arrays = {
        name: numbers(f"{function}: {name}", value, jnp.int32 if name == "mode" else jnp.float32)
        for name, value in arguments.items()
    }
    shape = _common_shape(function, {name: array.shape for name, array in arrays.items()})
    # XLA turns division by a broadcast value into multiplication by its reciprocal, which rounds differently.
    return jax.lax.optimization_barrier([jnp.broadcast_to(array, shape) for array in arrays.values()])


def attenuate(
    distance: Values,
    volume: Values = 0.5,
    min_distance: Values = 10,
    max_distance: Values = 10_000,
    mode: Values | str = 0,
) -> Array:
    """The loudness of a sound at a distance, with no walls. The arguments, as for `Emitters.create`, broadcast."""
    spans = {"min_distance": min_distance, "max_distance": max_distance}
    return _attenuate(*_broadcast("attenuate", distance=distance, volume=volume, **spans, mode=mode_numbers(mode)))


@jax.jit
def _attenuate(distance: Array, volume: Array, min_distance: Array, max_distance: Array, mode: Array) -> Array:
    factor = laws.roll_off(distance, *laws.roll_off_span(min_distance, max_distance), mode)
    known = ~(jnp.isnan(distance) | jnp.isnan(min_distance) | jnp.isnan(max_distance))
    return jnp.where(known, clamp(volume, 0, laws.LOUDEST) * factor, 0)


def strength(loudness: Values, distance: Values, range: Values = 30) -> Array:
    """`loudness * max(0, 1 - distance / (range * loudness))`, or the whole loudness where that divisor is 0."""
    return _strength(*_broadcast("strength", loudness=loudness, distance=distance, range=range))


@jax.jit
def _strength(loudness: Array, distance: Array, hearing_range: Array) -> Array:
    left = laws.strength(clamp(loudness, 0, laws.LOUDEST), distance, clamp(hearing_range, 0, laws.LOUDEST))
    return jnp.where(jnp.isnan(distance), 0, left)


def count_walls(
    listener: Values,
    source: Values,
    walls: AnyWalls,
    margin: Values | None = None,
    limit: Values = math.inf,
    *,
    owner: Values = NOBODY,
    part: Values = NOBODY,
    backend: str = "auto",
) -> Array:
    """The summed weight of the walls between listeners and sources. All but `walls` broadcast together.

    Args:
        listener: `[..., 3]` or `[..., 2]`.
        source: Likewise.
        walls: `Walls`, an `Outline`, or a tuple of them.
        margin: Walls this near the source are not counted. By default 1, and 0.001 on an `Outline`.
        limit: The sum stops here.
        owner: The listener's id. Walls that it owns are not counted.
        part: The row of a wall that is not counted.
        backend: As for the senses.
    """
    tables = tables_of([walls] if walls is None else walls)  # None is refused.
    segments = Segments(
        start=_ends("listener", listener),
        end=_ends("source", source),
        margin=(given := numbers("count_walls: margin", MARGIN if margin is None else margin, jnp.float32)),
        outline_margin=np.float32(OUTLINE_MARGIN) if margin is None else given,  # type: ignore[arg-type]
        limit=numbers("count_walls: limit", limit, jnp.float32),
        body=numbers("count_walls: owner", owner, jnp.int32),
        part=numbers("count_walls: part", part, jnp.int32),
    )
    refuse_negative("count_walls: margin", 0 if margin is None else margin, or_nan=True)
    refuse_negative("count_walls: limit", limit, or_nan=True)
    return _count_walls(backends.check_backend(backend), segments, tables)


def _ends(name: str, value: Values) -> Array:
    position = numbers(f"count_walls: {name}", value, jnp.float32)
    if position.shape[-1:] not in ((2,), (3,)):
        raise ValueError(f"count_walls: {name} must have shape [..., 3] or [..., 2], not {list(position.shape)}")
    return in_space(position)


@partial(jax.jit, static_argnames="backend")
def _count_walls(backend: str, segments: Segments, walls: AnyWalls) -> Array:
    start, end, margin, outline_margin, limit, owner, part = segments
    shapes = {"listener": start.shape[:-1], "source": end.shape[:-1], "margin": margin.shape, "limit": limit.shape}
    shape = _common_shape("count_walls", shapes | {"owner": owner.shape, "part": part.shape})
    ends = (jnp.broadcast_to(position, (*shape, 3)).reshape(-1, 3) for position in (start, end))
    columns = (
        values.reshape(1) if values.size == 1 else jnp.broadcast_to(values, shape).reshape(-1)
        for values in (*(clamp(length, 0, math.inf) for length in (margin, outline_margin, limit)), owner, part)
    )
    return backends.count(backend, Segments(*ends, *columns), blockers_of(walls)).reshape(shape)
