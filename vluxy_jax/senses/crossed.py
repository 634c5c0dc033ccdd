"""Which walls lie between an agent and each source. The back ends only sum, so each wall is asked alone."""

from __future__ import annotations

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels import backends
from ..kernels.query import Query, segments_between, take_all
from ..scene import Outline, Walls
from ..scene.rows import NOBODY

_AT_ONCE = 8192  # each lone wall is padded to a whole leaf


@partial(jax.jit, static_argnames="backend")
def _crossings(backend: str, query: Query, agent: Array, walls: Walls | Outline) -> Array:
    """`[W, S]`: whether each wall is between the agent and each source."""
    count = len(query.sources.position)
    listener = take_all(query.listeners, agent[None])._replace(limit=jnp.full(1, jnp.inf, jnp.float32))
    segments = segments_between(listener, query.sources, jnp.ones(count, bool))
    any_part = segments._replace(part=jnp.full(count, NOBODY, jnp.int32))

    def is_crossed(wall: dict[str, Array]) -> Array:
        return backends.count(backend, any_part, type(walls).create(**wall).index) > 0

    names = (field.name for field in dataclasses.fields(walls) if field.name != "index")
    alone = {name: getattr(walls, name)[:, None] for name in names}
    crossed = jax.lax.map(is_crossed, alone, batch_size=min(walls.count, _AT_ONCE))
    return crossed & (jnp.arange(walls.count)[:, None] != segments.part[None])


def crossed_walls(backend: str, query: Query, agent: int, walls: Walls | Outline | None) -> list[tuple[int, ...]]:
    """For each source, the rows of the walls between it and the agent, nearest first."""
    listener, sources = np.asarray(query.listeners.position)[agent], np.asarray(query.sources.position)
    if walls is None or not walls.count:
        return [() for _ in sources]
    crossings = np.asarray(_crossings(backend, query, np.int32(agent), walls))
    return [
        tuple(rows[np.argsort(_entry(walls, rows, listener, source), kind="stable")].tolist())
        for source, rows in zip(sources, map(np.flatnonzero, crossings.T), strict=True)
    ]


def _entry(walls: Walls | Outline, rows: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far along the segment it meets each of the walls that it is known to cross. Only their order matters."""
    with np.errstate(all="ignore"):
        if isinstance(walls, Outline):
            corner = np.asarray(walls.start)[rows]
            normal = (np.asarray(walls.end)[rows] - corner)[:, ::-1] * [1, -1]
            return (normal * (corner - start[::2])).sum(1) / (normal @ (end - start)[::2])
        center, size, axes = (np.asarray(field)[rows] for field in (walls.position, walls.size, walls.rotation))
        if axes.ndim == 1:
            cos, sin = np.cos(axes), np.sin(axes)
            start, end, axes = start[::2], end[::2], np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2)
        ahead, speed = np.einsum("wi,wik->wk", center - start, axes), (end - start) @ axes
        return np.where(speed == 0, -np.inf, ahead / speed - size / 2 / np.abs(speed)).max(1)
