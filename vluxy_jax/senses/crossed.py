"""Which walls a segment crosses. The back ends only sum them, so here each wall is asked alone."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels import laws
from ..kernels.columns import Segments, take_all
from ..kernels.paths import segments_between
from ..kernels.query import Query
from ..kernels.xla.crossing import Rays, enters_box, enters_solid
from ..scene import Outline, Walls
from ..scene.boxes import as_boxes
from ..scene.rows import NOBODY, clamp

FARTHEST = 1e15  # coordinates stop here, so that products of two stay finite


class Wall(NamedTuple):
    shape: list[Array]  # as `enters_box` or `enters_solid` takes it
    weight: Array
    owner: Array
    row: Array
    real: Array


def wall_rows(walls: Walls | Outline) -> Wall:
    """Walls as columns to scan over, free of NaN."""
    row = jnp.arange(walls.count, dtype=jnp.int32)
    if isinstance(walls, Outline):
        ends = jnp.concatenate([walls.start, walls.end], 1)
        shape, owner = list(ends.T), jnp.full_like(row, NOBODY)
        real = walls.active & jnp.isfinite(ends).all(1)
    else:
        real = as_boxes(walls.position, walls.size, walls.rotation, walls.active).real
        # The cosine of a NaN angle would spoil the gradient even though the wall is not there.
        boxes = as_boxes(walls.position, walls.size, jnp.where(jnp.isfinite(walls.rotation), walls.rotation, 0), real)
        shape, owner = [*boxes.center, *(part for axis in boxes.axes for part in axis), *boxes.half], walls.owner
    return Wall([clamp(values, -FARTHEST, FARTHEST) for values in shape], walls.weight, owner, row, real)


def rays_along(segments: Segments) -> Rays:
    origin = [segments.start[:, i] for i in range(3)]
    step = [segments.end[:, i] - origin[i] for i in range(3)]
    length = laws.length(step)
    counted = length - segments.margin
    return Rays(origin, step, length, jnp.where(counted > 0, counted, 0))


def can_block(segments: Segments, rays: Rays, wall: Wall) -> Array:
    """Whether one wall would count for each segment, if it were in the way."""
    is_body = (segments.body >= 0) & (segments.body == wall.owner)
    return wall.real & (rays.counted > 0) & ~is_body & (segments.part != wall.row)


def crosses(segments: Segments, rays: Rays, wall: Wall, edges: bool) -> Array:
    """Whether each segment crosses one wall."""
    return can_block(segments, rays, wall) & (enters_solid if edges else enters_box)(rays, wall.shape)


@jax.jit
def _crossings(query: Query, agent: Array, walls: Walls | Outline) -> tuple[Array, Array]:
    """`[S, W]`: whether each wall is between the agent and each source; and `[W, ...]`, the walls' shapes."""
    listener = take_all(query.listeners, agent[None])
    segments = segments_between(listener, query.sources, jnp.ones(len(query.sources.position), bool))
    rays, rows = rays_along(segments), wall_rows(walls)

    def is_crossed(wall: Wall) -> Array:
        return crosses(segments, rays, wall, isinstance(walls, Outline)) & (wall.weight > 0) & jnp.isfinite(rays.length)

    return jax.vmap(is_crossed, out_axes=1)(rows), jnp.stack(rows.shape, 1)


def crossed_walls(query: Query, agent: int, walls: Walls | Outline | None) -> list[tuple[int, ...]]:
    """For each source, the rows of the walls between it and the agent, nearest first."""
    listener, sources = np.asarray(query.listeners.position)[agent], np.asarray(query.sources.position)
    if walls is None or not walls.count:
        return [() for _ in sources]
    crossings, shapes = jax.device_get(_crossings(query, np.int32(agent), walls))
    entry = _into_edges if isinstance(walls, Outline) else _into_boxes
    with np.errstate(all="ignore"):
        return [
            tuple(rows[np.argsort(entry(shapes[rows], listener, source), kind="stable")].tolist())
            for source, rows in zip(sources, map(np.flatnonzero, crossings), strict=True)
        ]


def _into_edges(edges: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far along a segment it meets edges that it is known to cross."""
    normal = (edges[:, 2:] - edges[:, :2])[:, ::-1] * [1, -1]
    return (normal * (edges[:, :2] - start[::2])).sum(1) / (normal @ (end - start)[::2])


def _into_boxes(boxes: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far along a segment it enters boxes that it is known to cross."""
    center, axes, half = boxes[:, :3], boxes[:, 3:12].reshape(-1, 3, 3), boxes[:, 12:]
    ahead, speed = np.einsum("wki,wi->wk", axes, center - start), axes @ (end - start)
    return np.where(speed == 0, -np.inf, ahead / speed - half / np.abs(speed)).max(1)
