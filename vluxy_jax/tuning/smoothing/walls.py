"""Wall counts that have gradients."""

from __future__ import annotations

from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ...kernels import backends, laws
from ...kernels.columns import Segments
from ...kernels.xla.crossing import Rays, enters_box
from ...scene import Outline, Walls
from ...scene.boxes import dot
from ...scene.rows import VAST, clamp
from ...senses.crossed import FARTHEST, Wall, can_block, crosses, rays_along, wall_rows
from .pairs import Pairs

_HAIR = 1e-5  # studs by which a ray that only touches a wall is moved to the side that the exact senses choose
_HEAVIEST = 1e6


def count(backend: str, pairs: Pairs, walls: Walls | Outline | None, blur: Array | None) -> Array:
    """The walls between each pair. With no `blur` the count is exact, and its gradient reaches only the weights."""
    if walls is None or not walls.count:
        return jnp.zeros(pairs.judged.shape, jnp.float32)
    segments = pairs.segments()
    if blur is None:
        total = _exact(backend, *jax.lax.stop_gradient((segments, walls)), walls.weight)
    else:
        total = capped(_weigh(segments, walls, walls.weight, clamp(blur, 1 / FARTHEST, VAST)), segments.limit)
    return total.reshape(pairs.judged.shape)


def capped(total: Array, limit: Array) -> Array:
    return jnp.where(total < limit, total, jax.lax.stop_gradient(limit))


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _exact(backend: str, segments: Segments, walls: Walls | Outline, weight: Array) -> Array:
    return backends.count(backend, segments, walls.index)


@_exact.defjvp
def _exact_jvp(backend: str, primals: tuple[Any, ...], tangents: tuple[Any, ...]) -> tuple[Array, Array]:
    """Every ray meets every wall here, but this runs only when the weights are being differentiated."""
    segments, walls, weight = primals
    total = _exact(backend, *primals)
    slope = jax.jvp(lambda weight: _weigh(segments, walls, weight, None), (weight,), (tangents[2],))[1]
    return total, jnp.where(total < segments.limit, slope, 0)


def _weigh(segments: Segments, walls: Walls | Outline, weight: Array, blur: Array | None) -> Array:
    rays, edges = rays_along(segments), isinstance(walls, Outline)
    direction = [component / jnp.where(rays.counted > 0, rays.length, 1) for component in rays.step]

    # Recomputing on the way back keeps memory to one wall's worth.
    @partial(jax.checkpoint, prevent_cse=False)
    def share(wall: Wall) -> Array:
        if blur is None:
            return jnp.where(crosses(segments, rays, wall, edges), wall.weight, 0)
        across = (_across_edge if edges else _across_box)(rays, direction, wall.shape, blur)
        return jnp.where(can_block(segments, rays, wall), across, 0) * wall.weight

    rows = wall_rows(walls)._replace(weight=clamp(weight, 0, _HEAVIEST))
    if walls.count == 1:
        # XLA unrolls a loop of one turn and fuses it with its gradient, which is many times slower. Add an absent wall.
        rows = jax.tree.map(lambda values: jnp.pad(values, (0, 1)), rows)
    return jax.lax.scan(lambda total, wall: (total + share(wall), None), jnp.zeros_like(segments.limit), rows)[0]


def _across_box(rays: Rays, direction: list[Array], box: list[Array], blur: Array) -> Array:
    """A sigmoid of how far the segment must move to clear the box: the least overlap on any separating axis."""
    offset = [rays.origin[i] - box[i] for i in range(3)]
    axes, half = [box[3 + 3 * k : 6 + 3 * k] for k in range(3)], box[12:]
    start, heading = [dot(offset, axis) for axis in axes], [dot(direction, axis) for axis in axes]
    overlaps = []
    for k in range(3):
        run = heading[k] * rays.counted / 2
        overlaps.append(half[k] + jnp.abs(run) - jnp.abs(start[k] + run))
        i, j = k - 1, k - 2
        square = heading[i] ** 2 + heading[j] ** 2
        width = half[i] * jnp.abs(heading[j]) + half[j] * jnp.abs(heading[i])
        overlap = width - jnp.abs(start[i] * heading[j] - start[j] * heading[i])
        slanted = square > _HAIR**2
        overlaps.append(jnp.where(slanted, overlap * jax.lax.rsqrt(jnp.where(slanted, square, 1)), FARTHEST))
    enters = enters_box(rays, box)
    depth = reduce(jnp.minimum, overlaps) + jnp.where(enters, _HAIR, -_HAIR)
    around_listener = reduce(jnp.logical_and, [jnp.abs(start[k]) <= half[k] for k in range(3)], ~enters)
    return jnp.where(around_listener, 0, jax.nn.sigmoid(depth / blur))


def _across_edge(rays: Rays, direction: list[Array], edge: list[Array], blur: Array) -> Array:
    """The shares of edges that meet end to end add up to that of one long edge."""
    (x, _, z), (dx, _, dz) = rays.origin, direction
    start_x, start_z, end_x, end_z = edge[0] - x, edge[1] - z, edge[2] - x, edge[3] - z
    along_x, along_z = edge[2] - edge[0], edge[3] - edge[1]
    length = laws.length([along_x, jnp.zeros_like(along_x), along_z])
    along_x, along_z = (along / jnp.where(length > 0, length, 1) for along in (along_x, along_z))

    def above(distance: Array) -> Array:
        return jax.nn.sigmoid((distance - _HAIR) / blur)

    straddles = jax.nn.relu(above(dx * start_z - dz * start_x) - above(dx * end_z - dz * end_x))
    gap, speed = along_x * start_z - along_z * start_x, along_x * dz - along_z * dx
    return straddles * (1 - above(-gap)) * above(rays.counted * speed - gap)
