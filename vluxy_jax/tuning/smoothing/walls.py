"""Wall counts that have gradients."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import REMOTEST, VAST, clamp
from ...kernels import backends
from ...kernels.bends import is_on_plan
from ...kernels.columns import Segments
from ...kernels.paths import rays_along
from ...kernels.query import Blockers
from ...scene import AnyWalls
from ...senses.arguments import blockers_of
from ...senses.crossed import Wall, wall_columns
from .pairs import Pairs

_HEAVIEST = 1e6


def count(backend: str, pairs: Pairs, walls: AnyWalls | None, blur: Array | None) -> Array:
    """The walls between each pair. With no `blur` the count is exact, and its gradient reaches only the weights."""
    tables, segments = wall_columns(walls), pairs.segments()
    if not tables:
        return jnp.zeros(pairs.judged.shape, jnp.float32)
    weights = [table.weight for table in tables]
    if blur is None:
        total = _exact(backend, *jax.lax.stop_gradient((segments, blockers_of(walls), tables)), weights)
    else:
        spared = _needs_no_blur(backend, pairs, walls)
        total = capped(_weigh(segments, tables, clamp(blur, 1 / REMOTEST, VAST), weights, spared), segments.limit)
    return total.reshape(pairs.judged.shape)


def _needs_no_blur(backend: str, pairs: Pairs, walls: AnyWalls | None) -> Array | None:
    """The pairs in plain sight whose sound goes round corners.

    That loses nothing at a shadow's edge, so a blur on the lit side would make a step where there is none.
    """
    if pairs.bends is None:
        return None
    graph, wavelength = pairs.bends.graph, pairs.bends.wavelength
    bends = (wavelength > 0) & is_on_plan(graph, pairs.listeners.position) & is_on_plan(graph, pairs.sources.position)
    in_the_way = backends.count(backend, *jax.lax.stop_gradient((pairs.segments(), blockers_of(walls))))
    return bends.reshape(-1) & (in_the_way == 0)


def capped(total: Array, limit: Array) -> Array:
    return jnp.where(total < limit, total, jax.lax.stop_gradient(limit))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _exact(
    backend: str, segments: Segments, blockers: tuple[Blockers, ...], tables: list[Wall], weights: list[Array]
) -> Array:
    return backends.count(backend, segments, blockers)


@_exact.defjvp
def _exact_jvp(backend: str, primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    """Every ray meets every wall here, but this runs only when the weights are being differentiated."""
    segments, _, tables, weights = primals
    total = _exact(backend, *primals)
    slope = jax.jvp(partial(_weigh, segments, tables, None), (weights,), tangents[-1:])[1]
    return total, jnp.where(total < segments.limit, slope, 0)


def _weigh(
    segments: Segments, tables: list[Wall], blur: Array | None, weights: list[Array], spared: Array | None = None
) -> Array:
    total = jnp.zeros_like(segments.limit)
    for table, weight in zip(tables, weights, strict=True):
        total = _add_table(segments, replace(table, weight=clamp(weight, 0, _HEAVIEST)), blur, spared, total)
    return total


def _add_table(segments: Segments, table: Wall, blur: Array | None, spared: Array | None, total: Array) -> Array:
    rays = rays_along(segments, table.shape)
    direction = [(rays.end[i] - rays.origin[i]) / jnp.where(rays.counted > 0, rays.length, 1) for i in range(3)]

    # Recomputing on the way back keeps memory to one wall's worth.
    @partial(jax.checkpoint, prevent_cse=False)
    def share(wall: Wall) -> Array:
        if blur is None:
            return jnp.where(wall.is_crossed(segments, rays), wall.weight, 0)
        across = wall.shape.blurred(rays, direction, wall.fields, blur)
        if spared is not None:  # Sound does not go round bodies, so they keep their blur.
            across = jnp.where(spared & (wall.owner < 0), 0, across)
        return jnp.where(wall.can_block(segments, rays), across, 0) * wall.weight

    if len(table.row) == 1:
        # XLA unrolls a loop of one turn and fuses it with its gradient, which is many times slower. Add an absent wall.
        table = jax.tree.map(lambda values: jnp.pad(values, (0, 1)), table)
    return jax.lax.scan(lambda total, wall: (total + share(wall), None), total, table)[0]
