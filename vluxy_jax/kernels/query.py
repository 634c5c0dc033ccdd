"""What a back end is asked, and what it answers. The two senses are one search with two laws."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from ..scene import WallIndex
from ..scene.rows import is_finite
from . import laws


class Listeners(NamedTuple):
    """Agents with their options, which are in range. Each column has a row per agent, or one row for all."""

    position: Array  # [A, 3]
    channels: Array  # 0 when the agent is not listening
    body: Array  # the owner whose walls never block this agent, if not negative
    ignore: Array  # the owner whose sources it never hears, if not negative
    focus: Array  # the only owner that it hears, if not negative
    first: Array  # it judges the sources in rows first <= row < stop
    stop: Array
    threshold: Array  # Threshold or MinStrength
    range: Array
    occlusion: Array
    limit: Array
    margin: Array


class Sources(NamedTuple):
    """Sounds or noises, all finite. Each column has a row per source, or one row for all."""

    position: Array  # [S, 3]
    channels: Array  # 0 when nobody can hear the source
    owner: Array
    part: Array
    gain: Array  # the loudness before distance and walls
    near: Array
    far: Array
    mode: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Query:
    listeners: Listeners
    sources: Sources
    walls: WallIndex | None
    mask: Array | None  # [A, S]
    noises: bool = field(metadata={"static": True})


class Hits(NamedTuple):
    """Sources as agents hear them. Silence is (-1, 0, inf, 0)."""

    row: Array
    loudness: Array
    distance: Array
    walls: Array

    def where(self, heard: Array) -> Hits:
        """These hits where `heard`, and silence elsewhere."""
        return Hits(*(jnp.where(heard, value, quiet) for value, quiet in zip(self, (-1, 0, jnp.inf, 0), strict=True)))


def silence(shape: tuple[int, ...]) -> Hits:
    zeros = jnp.zeros(shape, jnp.float32)
    return Hits(jnp.zeros(shape, jnp.int32), zeros, zeros, zeros).where(jnp.zeros(shape, bool))


class Segments(NamedTuple):
    """Lines along which to count walls, a row each."""

    start: Array  # [N, 3]
    end: Array
    margin: Array
    limit: Array  # 0 skips the row
    body: Array
    part: Array


Table = TypeVar("Table", Listeners, Sources, Segments)


def take(column: Array, rows: Array) -> Array:
    """Reads rows, which are in range, of a column that may have one row for all."""
    if len(column) == 1:
        return jnp.broadcast_to(column[0], rows.shape + column.shape[1:])
    return column.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def take_all(table: Table, rows: Array) -> Table:
    return type(table)(*(take(column, rows) for column in table))


def distance_between(listener: Array, source: Array) -> Array:
    return laws.length([source[..., i] - listener[..., i] for i in range(3)])


def is_judged(listeners: Listeners, sources: Sources, row: Array) -> Array:
    """Whether each listener attends to each source at all."""
    return (
        is_finite(listeners.position)
        & ((listeners.channels & sources.channels) != 0)
        & ((listeners.ignore < 0) | (listeners.ignore != sources.owner))
        & ((listeners.focus < 0) | (listeners.focus == sources.owner))
        & (listeners.first <= row)
        & (row < listeners.stop)
    )


def open_air(noises: bool, sources: Sources, distance: Array) -> Array:
    """The loudness with no wall in the way. A noise is ranked by its own loudness at any distance."""
    if noises:
        return jnp.broadcast_to(sources.gain, distance.shape)
    return sources.gain * laws.roll_off(distance, sources.near, sources.far, sources.mode)


def is_audible(noises: bool, listeners: Listeners, loudness: Array, distance: Array) -> Array:
    if noises:
        strong = laws.strength(loudness, distance, listeners.range) >= listeners.threshold
        return strong & (distance <= laws.reach(loudness, listeners.range))
    return loudness >= listeners.threshold


def outranks(a: Hits, b: Hits) -> Array:
    """The louder wins, then the nearer, then the lower row. Anything outranks silence."""
    nearer = (a.distance < b.distance) | ((a.distance == b.distance) & (a.row < b.row))
    return (b.row < 0) | (a.loudness > b.loudness) | ((a.loudness == b.loudness) & nearer)


def segments_between(listeners: Listeners, sources: Sources, wanted: Array) -> Segments:
    """The lines from listeners to sources of the shape of `wanted`, flattened."""

    def flat(column: Array, *tail: int) -> Array:
        return jnp.broadcast_to(column, (*wanted.shape, *tail)).reshape(-1, *tail)

    return Segments(
        start=flat(listeners.position, 3),
        end=flat(sources.position, 3),
        margin=flat(listeners.margin),
        limit=flat(jnp.where(wanted, listeners.limit, 0)),
        body=flat(listeners.body),
        part=flat(sources.part),
    )
