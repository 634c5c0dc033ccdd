"""Wall counts that have gradients."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import REMOTEST, VAST, clamp
from ...kernels import backends
from ...kernels.bends import is_on_plan
from ...kernels.columns import Segments
from ...kernels.paths import rays_along, without_limit
from ...kernels.query import Blockers, losses_of
from ...scene import AnyWalls
from ...senses.arguments import blockers_of
from ...senses.crossed import Wall, wall_columns
from ...shapes import Rays
from .nearby import Walk, sum_nearby
from .pairs import Pairs

_HEAVIEST = 1e6
_REACH = 10  # blurs from a line, beyond which a wall's share is too small to matter


class InTheWay(NamedTuple):
    """The two sums over the walls on each line."""

    walls: Array  # their weight, up to the listener's limit
    loss_db: Array | None = None  # None if no wall has losses


def count(backend: str, pairs: Pairs, walls: AnyWalls | None, blur: Array | None, is_sparse: bool = False) -> InTheWay:
    """What is between each pair. With no `blur` it is exact, and its gradient reaches only the weights and losses.

    A blur or a gradient takes each line past every wall, or if `is_sparse` only past those that are near it.
    """
    tables, blockers, segments = wall_columns(walls), blockers_of(walls), pairs.segments()
    if not tables or not pairs.judged.size:
        return InTheWay(jnp.zeros(pairs.judged.shape, jnp.float32))
    if blur is None:
        total = _both_exact(backend, is_sparse, pairs, blockers, tables)
    else:
        blur, spared = clamp(blur, 1 / REMOTEST, VAST), _needs_no_blur(backend, pairs, walls)
        walks = _walks(is_sparse, blockers, segments, _REACH * blur, pairs.judged.reshape(-1))
        total = _weigh(segments, tables, walks, blur, spared)
        total = total._replace(walls=capped(total.walls, segments.limit))
    return jax.tree.map(lambda each: each.reshape(pairs.judged.shape), total)


def _walks(
    is_sparse: bool, blockers: tuple[Blockers, ...], segments: Segments, reach: Array, wanted: Array
) -> list[Walk | None]:
    return [
        Walk(index, segments.start, segments.end, reach, wanted) if is_sparse and not few else None
        for index, few in blockers
    ]


def _both_exact(
    backend: str, is_sparse: bool, pairs: Pairs, blockers: tuple[Blockers, ...], tables: list[Wall]
) -> InTheWay:
    def summed(pairs: Pairs, blockers: tuple[Blockers, ...], tables: list[Wall], weights: list[Any]) -> Array:
        return _exact(backend, is_sparse, *jax.lax.stop_gradient((pairs.segments(), blockers, tables)), weights)

    walls = summed(pairs, blockers, tables, [table.weight for table in tables])
    if not (tables := [table for table in tables if table.loss_db is not None]):
        return InTheWay(walls)
    pairs = pairs._replace(listeners=without_limit(pairs.listeners))
    return InTheWay(walls, summed(pairs, losses_of(blockers), tables, [table.loss_db for table in tables]))


def _needs_no_blur(backend: str, pairs: Pairs, walls: AnyWalls | None) -> Array | None:
    """The pairs in plain sight whose sound goes round corners.

    That loses nothing at a shadow's edge, so a blur on the lit side would make a step where there is none.
    """
    if pairs.bends is None:
        return None
    graph, wavelength = pairs.bends.graph, pairs.bends.wavelength
    bends = (wavelength > 0) & is_on_plan(graph, pairs.listeners.position) & is_on_plan(graph, pairs.sources.position)
    in_the_way = count(backend, *jax.lax.stop_gradient((pairs, walls)), None)
    return (bends & (sum(jax.tree.leaves(in_the_way)) == 0)).reshape(-1)


def capped(total: Array, limit: Array) -> Array:
    return jnp.where(total < limit, total, jax.lax.stop_gradient(limit))


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _exact(
    backend: str,
    is_sparse: bool,
    segments: Segments,
    blockers: tuple[Blockers, ...],
    tables: list[Wall],
    weights: list[Array],
) -> Array:
    return backends.count(backend, segments, blockers)


@_exact.defjvp
def _exact_jvp(
    backend: str, is_sparse: bool, primals: tuple[Any, ...], tangents: tuple[Any, ...]
) -> tuple[Array, Array]:
    """This is slow, but it runs only when the weights are being differentiated."""
    segments, blockers, tables, weights = primals
    total = _exact(backend, is_sparse, *primals)
    walks = _walks(is_sparse, blockers, segments, jnp.float32(0), total < segments.limit)

    def weighed(weights: list[Array]) -> Array:
        each = zip(tables, weights, strict=True)
        return _weigh(
            segments, [replace(table, weight=weight, loss_db=None) for table, weight in each], walks, None
        ).walls

    slope = jax.jvp(weighed, (weights,), tangents[-1:])[1]
    return total, jnp.where(total < segments.limit, slope, 0)


def _weigh(
    segments: Segments, tables: list[Wall], walks: list[Walk | None], blur: Array | None, spared: Array | None = None
) -> InTheWay:
    zeros, has_losses = jnp.zeros_like(segments.limit), any(table.loss_db is not None for table in tables)
    total = InTheWay(zeros, zeros if has_losses else None)
    for table, walk in zip(tables, walks, strict=True):
        loss_db = jnp.zeros_like(table.weight) if has_losses and table.loss_db is None else table.loss_db
        weight, loss_db = jax.tree.map(lambda each: clamp(each, 0, _HEAVIEST), (table.weight, loss_db))
        total = _add_table(segments, replace(table, weight=weight, loss_db=loss_db), walk, blur, spared, total)
    return total


class _Lines(NamedTuple):
    segments: Segments  # only their `body` and `part`
    rays: Rays
    direction: list[Array]
    spared: Array | None


def _shares(shared: Any, lines: _Lines, wall: Wall, blur: Array | None) -> InTheWay:
    (segments, rays, direction, spared), wall = lines, wall.sharing(shared)
    whole = InTheWay(wall.weight, wall.loss_db)
    if blur is None:
        is_crossed = wall.is_crossed(segments, rays)
        return jax.tree.map(lambda each: jnp.where(is_crossed, each, 0), whole)
    across = wall.shape.blurred(rays, direction, wall.fields, blur)
    if spared is not None:  # Sound does not go round bodies, so they keep their blur.
        across = jnp.where(spared & (wall.owner < 0), 0, across)
    return jax.tree.map(partial(jnp.multiply, jnp.where(wall.can_block(segments, rays), across, 0)), whole)


def _add_table(
    segments: Segments, table: Wall, walk: Walk | None, blur: Array | None, spared: Array | None, total: InTheWay
) -> InTheWay:
    rays = rays_along(segments, table.shape)
    direction = [(rays.end[i] - rays.origin[i]) / jnp.where(rays.counted > 0, rays.length, 1) for i in range(3)]
    lines = _Lines(
        jax.tree.map(lambda each: each if each.dtype == jnp.int32 else None, segments), rays, direction, spared
    )
    shared, table = jax.lax.stop_gradient(table.shared), table.sharing(None)
    if walk is not None:
        return jax.tree.map(jnp.add, total, sum_nearby(_shares, walk, lines, table, blur))

    # Recomputing on the way back keeps memory to one wall's worth.
    share = jax.checkpoint(lambda wall: _shares(shared, lines, wall, blur), prevent_cse=False)
    if len(table.row) == 1:
        # XLA unrolls a loop of one turn and fuses it with its gradient, which is many times slower. Add an absent wall.
        table = jax.tree.map(lambda values: jnp.pad(values, (0, 1)), table)
    return jax.lax.scan(lambda total, wall: (jax.tree.map(jnp.add, total, share(wall)), None), total, table)[0]
