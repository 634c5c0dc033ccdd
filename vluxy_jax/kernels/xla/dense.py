"""The search in a small world, which tries every agent with every source and every wall, and has no loop.

On a CPU, XLA fills its vector registers only along the last axis, and in a reduction only with integers. So walls go
last, and are summed as integers. Where they are too few to fill a register, the worlds of a batch go last instead.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...scene.index import Pieces, counted_weight
from ...shapes import Shape
from ...shapes.terrain import Ground
from ..columns import Hits, Segments
from ..pairs import judge_all
from ..paths import rays_along
from ..query import Blockers, Query, outranks

_TOO_FEW_FOR_AN_AXIS = 4  # walls
_MANY_WORLDS = 32
_MANY_LINES = 8  # to one point
# Weights are split into whole steps and the rest. Both sums over a table then fit in 31 bits.
_STEP, _MOST_STEPS, _FINEST, _BITS_OF_REST = 0.5, 2**25 - 2, 2.0**-20, 19


def search(query: Query, k: int) -> Hits:
    """`[A, k]`, loudest first. Every table must have few walls."""
    return in_a_batch_or(partial(_search, k=k), query, k) if has_very_few_walls(query) else _search(query, k)


def has_very_few_walls(query: Query) -> bool:
    return all(index.count <= _TOO_FEW_FOR_AN_AXIS for index, _ in query.walls)


def in_a_batch_or(otherwise: Callable[[Query], Hits], query: Query, k: int) -> Hits:
    """Under a `vmap` over many worlds, searches with the worlds last. In any other case it calls `otherwise`."""
    each_world = jax.custom_batching.custom_vmap(otherwise)

    @each_world.def_vmap
    def all_worlds(worlds: int, batched: list[Any], query: Query) -> tuple[Hits, Hits]:
        shares_shapes = not any(jax.tree.leaves([index.shared for index, _ in batched[0].walls]))
        # An export may leave the number of worlds open.
        if not isinstance(worlds, int) or worlds < _MANY_WORLDS or not shares_shapes:
            hits = jax.vmap(otherwise, jax.tree.map(lambda is_so: 0 if is_so else None, batched), axis_size=worlds)(
                query
            )
        else:
            hits = _search(_worlds_last(query, batched[0]), k)
            hits = Hits(*(jnp.moveaxis(jnp.broadcast_to(x, (*x.shape[:2], worlds)), 2, 0) for x in hits))
        return hits, Hits(*[True] * len(hits))  # type: ignore[arg-type]

    return each_world(query)


def _worlds_last(query: Query, batched: Query) -> Query:
    """A batch of queries as one, each of whose columns has an axis of worlds after its rows."""

    def moved(column: Array, is_batched: bool) -> Array:
        return jnp.moveaxis(column, 0, -1) if is_batched else column[..., None]

    def table(columns: Any, are_batched: Any) -> Any:
        position = [moved(columns.position[..., i], are_batched.position) for i in range(3)]
        position, *rest = _stored([position, *map(moved, columns[1:], are_batched[1:])])
        return type(columns)(jnp.stack(position, -1), *rest)

    few = [
        _stored(jax.tree.map(moved, ours.few, flags.few))
        for ours, flags in zip(query.walls, batched.walls, strict=True)
    ]
    return replace(
        query,
        listeners=table(query.listeners, batched.listeners),
        sources=table(query.sources, batched.sources),
        walls=tuple(Blockers(index, pieces) for (index, _), pieces in zip(query.walls, few, strict=True)),
        mask=jax.tree.map(moved, query.mask, batched.mask),
    )


def _stored(columns: Any) -> Any:
    """Has XLA work the largest columns out once. It would otherwise do so in each loop that reads them."""
    leaves, structure = jax.tree.flatten(columns)
    largest = max(leaves, key=jnp.size).shape
    places = [i for i, leaf in enumerate(leaves) if leaf.shape == largest and leaf.dtype.itemsize == 4]
    if len(places) > 1:
        joined = jax.lax.optimization_barrier(jnp.concatenate([leaves[i].view(jnp.float32) for i in places], -1))
        for i, bits in zip(places, jnp.split(joined, len(places), -1), strict=True):
            leaves[i] = bits.view(leaves[i].dtype)
    return jax.tree.unflatten(structure, leaves)


def _search(query: Query, k: int) -> Hits:
    def count(lines: Segments, walls: Sequence[Blockers], *_: Any) -> Array:
        coarse, fine = weigh(lines, walls)
        return jnp.where(coarse + fine < lines.limit, coarse + fine, lines.limit)

    return best(judge_all(query, count, skips=False), k)


def weigh(lines: Segments, walls: Sequence[Blockers]) -> tuple[Array, Array]:
    """The coarse and the fine weight on finite lines, of those tables that have few walls."""
    coarse = fine = jnp.zeros(lines.limit.shape, jnp.float32)
    for index, few in walls:
        if few:
            steps, rest = _weigh_table(lines, index.shape_of_walls, few, index.first)
            coarse, fine = coarse + steps.astype(jnp.float32) * _STEP, fine + rest.astype(jnp.float32) * _FINEST
    return coarse, fine


def _weigh_table(lines: Segments, shape: Shape, walls: Pieces, first: int) -> Sequence[Array]:
    rays, count, rank = rays_along(lines, shape), len(walls.real), lines.limit.ndim
    if isinstance(shape, Ground):  # Each ray costs it a march, so it is spared those that are not wanted.
        rays = rays._replace(counted=jnp.where(lines.limit > 0, rays.counted, 0))
    weight = counted_weight(walls.weight)
    steps = jnp.floor(weight / _STEP)
    parts = jnp.minimum(steps.astype(jnp.int32), _MOST_STEPS), ((weight - steps * _STEP) / _FINEST).astype(jnp.int32)
    # A wall that is not real fails every test, at no cost to each line.
    fields = [jnp.where(walls.real, walls.fields[0], jnp.nan), *walls.fields[1:]]
    columns = *_stored((fields, parts)), walls.owner, first + jnp.arange(count, dtype=jnp.int32)

    def met(columns: Any, ray_columns: Any) -> list[Array]:
        (fields, parts, owner, row), (rays, body, part) = jax.tree.map(with_rank, columns), ray_columns
        origin, end = (shape.localize(point, fields) for point in (rays.origin, rays.end))
        if lines.limit.size >= _MANY_LINES * rays.end[0].size:
            end = _stored(end)
        # Spelled so that the tests vanish where no wall has an owner, and no sound a part.
        blocks = ((owner < 0) | (owner != body)) & ((part < 0) | (part != row))
        blocks &= shape.is_entered(rays._replace(origin=origin, end=end), fields)
        return [jnp.where(blocks, each, 0) for each in parts]

    def with_rank(column: Array) -> Array:
        return column.reshape((1,) * (rank + (count > _TOO_FEW_FOR_AN_AXIS) - column.ndim) + column.shape)

    def add(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
        return [a[0] + b[0], a[1] + b[1]]

    ray_columns = rays, lines.body, lines.part
    if count > _TOO_FEW_FOR_AN_AXIS:
        terms = met(columns, jax.tree.map(lambda column: column[..., None], ray_columns))
        sums = jax.lax.reduce(terms, [jnp.int32(0)] * 2, add, (rank,))
    else:
        sums = reduce(add, (met(jax.tree.map(lambda x, i=i: x[i], columns), ray_columns) for i in range(count)))
    steps, rest = (jnp.where(rays.counted > 0, each, 0) for each in sums)
    return steps + (rest >> _BITS_OF_REST), rest & (1 << _BITS_OF_REST) - 1  # so that each is exact as a float


def best(hits: Hits, k: int) -> Hits:
    """The `[A, k, ...]` best of `[A, S, ...]` hits, in order."""
    return _winner(hits) if k == 1 else _ranked(hits, k)


def _winner(hits: Hits) -> Hits:
    # Floats that are not negative are in the order of their bits.
    loudness, distance = (jnp.abs(values).view(jnp.int32) for values in (hits.loudness, hits.distance))
    loudness, last = jnp.where(hits.row >= 0, loudness, -1), jnp.iinfo(jnp.int32).max
    loudest = loudness.max(1, keepdims=True)
    distance = jnp.where(loudness == loudest, distance, last)
    nearest = distance.min(1, keepdims=True)
    row = jnp.where(distance == nearest, hits.row, last).min(1, keepdims=True)
    walls = jnp.where(hits.row == row, hits.walls.view(jnp.int32), 0).sum(1, keepdims=True, dtype=jnp.int32)
    return Hits(row, *(bits.view(jnp.float32) for bits in (loudest, nearest, walls))).where(loudest >= 0)


def _ranked(hits: Hits, k: int) -> Hits:
    each, rival = (Hits(*(jnp.expand_dims(values, axis) for values in hits)) for axis in (2, 1))
    rank = ((rival.row >= 0) & outranks(rival, each)).sum(2, dtype=jnp.int32)[:, None]
    holds = (rank == jax.lax.broadcasted_iota(jnp.int32, (len(rank), k, *rank.shape[2:]), 1)) & (rival.row >= 0)
    picked = (
        jnp.where(holds, values.view(jnp.int32), 0).sum(2, dtype=jnp.int32).view(values.dtype) for values in rival
    )
    return Hits(*picked).where(holds.any(2))
