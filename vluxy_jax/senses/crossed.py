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
from ..scene import Outline, WallIndex, Walls
from ..scene.rows import NOBODY


@jax.jit
def _one_by_one(walls: Walls | Outline) -> WallIndex:
    """A batch of worlds with one wall each."""
    fields = {field.name: getattr(walls, field.name) for field in dataclasses.fields(walls) if field.name != "index"}
    return jax.vmap(lambda row: type(walls).create(**row).index)(jax.tree.map(lambda rows: rows[:, None], fields))


@partial(jax.jit, static_argnames="backend")
def _crossings(backend: str, query: Query, agent: Array, each_wall: WallIndex) -> Array:
    """`[W, S]`: whether each wall is between the agent and each source."""
    count = len(query.sources.position)
    listener = take_all(query.listeners, agent[None])._replace(limit=jnp.full(1, jnp.inf, jnp.float32))
    segments = segments_between(listener, query.sources, jnp.ones(count, bool))
    any_part = segments._replace(part=jnp.full(count, NOBODY, jnp.int32))
    weights = jax.vmap(lambda index: backends.count(backend, any_part, index))(each_wall)
    return (weights > 0) & (jnp.arange(len(weights))[:, None] != segments.part[None])


class WallFinder:
    def __init__(self, backend: str, query: Query, walls: Walls | Outline | None) -> None:
        self.backend, self.query = backend, query
        self.each_wall = _one_by_one(walls) if walls is not None and walls.count else None
        self.walls, self.listeners, self.sources = jax.device_get(
            (walls, query.listeners.position, query.sources.position)
        )

    def crossed_by(self, agent: int) -> list[tuple[int, ...]]:
        """For each source, the rows of the walls in the way, nearest first."""
        if self.each_wall is None:
            return [() for _ in self.sources]
        crossings = np.asarray(_crossings(self.backend, self.query, np.int32(agent), self.each_wall))
        found = []
        for source, rows in zip(self.sources, map(np.flatnonzero, crossings.T), strict=True):
            order = np.argsort(_entry(self.walls, rows, self.listeners[agent], source), kind="stable")
            found.append(tuple(rows[order].tolist()))
        return found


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
