"""The columns that a back end is given, and those that it returns.

native/call/columns.h lists the same ones in the same order, and a test holds the two together.
"""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import jax.numpy as jnp
from jax import Array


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
    outline_margin: Array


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
    outline_margin: Array
    limit: Array  # 0 skips the row
    body: Array
    part: Array


Columns = TypeVar("Columns", Listeners, Sources, Segments)


def take(column: Array, rows: Array) -> Array:
    """Reads rows, which are in range, of a column that may have one row for all."""
    if len(column) == 1:
        return jnp.broadcast_to(column[0], rows.shape + column.shape[1:])
    return column.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def take_all(table: Columns, rows: Array) -> Columns:
    return type(table)(*(take(column, rows) for column in table))
