"""Whether a ray enters a wall.

Nothing here divides. Fractions are compared by their cross products, so that equal ones stay equal and a ray
that only touches a wall is judged exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from ...scene.boxes import dot


class Rays(NamedTuple):
    origin: list[Array]
    step: list[Array]  # from the listener to the source, not normalised
    length: Array
    counted: Array  # the length less the margin


def enters_box(rays: Rays, box: Sequence[Array]) -> Array:
    """`box` is a centre, three axes and three half sizes."""
    offset = [rays.origin[i] - box[i] for i in range(3)]
    near, far, speed = [], [], []
    for k in range(3):
        axis, half = list(box[3 + 3 * k : 6 + 3 * k]), box[12 + k]
        start, step = dot(offset, axis), dot(rays.step, axis)
        start = jnp.where(step < 0, -start, start)
        # The ray is within this slab from near / speed to far / speed.
        near.append(-half - start)
        far.append(half - start)
        speed.append(jnp.abs(step))
    tests = [near[i] * speed[j] <= far[j] * speed[i] for i, j in permutations(range(3), 2)]
    tests += [(speed[k] == 0) | ((far[k] > 0) & (near[k] * rays.length < rays.counted * speed[k])) for k in range(3)]
    starts_outside = reduce(jnp.logical_or, [(speed[k] > 0) & (near[k] >= 0) for k in range(3)])
    return reduce(jnp.logical_and, tests, starts_outside)


def enters_solid(rays: Rays, edge: Sequence[Array]) -> Array:
    """`edge` is x and z of its start and of its end, with the solid on its left."""
    (x, _, z), (dx, _, dz) = rays.origin, rays.step
    start_x, start_z, end_x, end_z = edge[0] - x, edge[1] - z, edge[2] - x, edge[3] - z
    # Edges that meet agree on the side of their shared point, so no ray slips between them.
    straddles = (dx * start_z > dz * start_x) & (dx * end_z <= dz * end_x)
    along_x, along_z = edge[2] - edge[0], edge[3] - edge[1]
    ahead = along_x * start_z >= along_z * start_x
    gap, speed = along_x * start_z - along_z * start_x, along_x * dz - along_z * dx
    return straddles & ahead & (gap * rays.length < rays.counted * speed)
