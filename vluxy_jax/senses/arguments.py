"""Checks the arguments of a sense's calls, and turns them into arrays."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple, TypedDict

import jax.numpy as jnp
from jax import Array

from .._checks import Values, column, numbers, refuse_negative, whole_number
from ..kernels.query import Blockers
from ..scene import Agents, AnyWalls, Emitters, Noises, SafeAreas, WallRows
from ..scene.index import FEW_WALLS
from ..scene.rows import Rows

MOST_TABLES = 4  # of walls in one call: `kMostTables` in the C++


class Filters(TypedDict, total=False):
    """The keywords of `perceive`, for whatever passes them on. `Sounds` takes only `mask`."""

    mask: Values | None
    safe_areas: SafeAreas | None
    serials: tuple[Values, Values] | None


class Inputs(NamedTuple):
    """One world, checked and ready for `jit`."""

    agents: Agents
    sources: Emitters | Noises
    walls: tuple[WallRows, ...]
    mask: Array | None
    safe_areas: SafeAreas | None
    serials: tuple[Array, ...] | None


def expect(name: str, value: object, *kinds: type[Rows]) -> None:
    """Checks that an argument is of the right kind, and is one world's."""
    if not isinstance(value, kinds):
        kind = kinds[0].__name__
        raise TypeError(f"{name} must be vx.{kind}, not {type(value).__name__}; make them with vx.{kind}.create")
    if value.active.ndim != 1:
        raise ValueError(f"{name} holds a batch of worlds, of shape {list(value.active.shape)}; use jax.vmap")


def tables_of(walls: AnyWalls | None) -> tuple[WallRows, ...]:
    """The `walls` of a call, which are one table, several or none."""
    tables = () if walls is None else tuple(walls) if isinstance(walls, tuple | list) else (walls,)
    for table in tables:
        if not isinstance(table, WallRows):
            remedy = "make them with vx.Walls.create, or pass a vx.Outline or a tuple of both"
            raise TypeError(f"walls must be vx.Walls, not {type(table).__name__}; {remedy}")
    every = with_carried(tables)  # type: ignore[arg-type]
    for table in every:
        if not isinstance(table, WallRows):
            raise TypeError(f"Walls: terrain must be vx.Terrain, not {type(table).__name__}")
        expect("walls", table, WallRows)
        if not table._fits_its_index():
            raise ValueError("walls no longer match their index; change them with update(), or make new ones")
    if len(every) > MOST_TABLES:
        counted = " with their Terrain" if len(every) > len(tables) else ""
        raise ValueError(f"walls may be up to {MOST_TABLES} tables, not {len(every)}{counted}; join some into one")
    return tables  # type: ignore[return-value]


def with_carried(tables: tuple[WallRows, ...]) -> tuple[WallRows, ...]:
    """Tables, and then the Terrain that they carry. It comes last so as to change no other wall's row."""
    return *tables, *(table._carried for table in tables if table._carried is not None)


def numbered(walls: AnyWalls | None) -> list[tuple[int, WallRows]]:
    """Each table that has walls, with the row of its first. Rows run on from one table to the next."""
    tables = [table for table in with_carried(tables_of(walls)) if table.count]
    return list(zip(accumulate((table.count for table in tables), initial=0), tables, strict=False))


def blockers_of(walls: AnyWalls | None) -> tuple[Blockers, ...]:
    """Walls as the kernels take them. Call it under `jit`."""
    return tuple(
        Blockers(
            replace(table.index.numbered_from(first), shared=table._shared),
            table._pieces() if table.count <= FEW_WALLS else None,
        )
        for first, table in numbered(walls)
    )


def pair_mask(mask: Values | None) -> Array | None:
    return None if mask is None else numbers("mask", mask, bool)


def check_pair_mask(mask: Array | None, agents: Agents, sources: Rows) -> None:
    if mask is not None and mask.shape != (agents.count, sources.count):
        shape = [agents.count, sources.count]
        raise ValueError(f"mask must have shape {shape}, agents by sources, not {list(mask.shape)}")


def check_k(k: int) -> int:
    return whole_number("k", k, "a positive integer that is known outside jit", least=1)


def clock(agents: Agents, dt: Values, due: Values | None) -> tuple[Array, Array | None]:
    """The `dt` and `due` of a tick as arrays."""
    expect("agents", agents, Agents)
    return seconds(dt), None if due is None else column("due", due, agents.count, bool)


def seconds(dt: Values) -> Array:
    array = numbers("dt", dt, jnp.float32)
    if not isinstance(dt, Array):  # Reading one would make every tick wait for the device.
        refuse_negative("dt", dt, or_nan=True)
    return array


def serial_range(serials: tuple[Values, Values] | None) -> tuple[Array, ...] | None:
    if serials is None:
        return None
    if not (isinstance(serials, tuple | list) and len(serials) == 2):
        raise TypeError("serials must be a pair: (first, stop)")
    return tuple(numbers("serials", end, jnp.int32) for end in serials)
