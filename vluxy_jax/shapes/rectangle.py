"""A box on the ground plane, with no top or bottom. Its fields are a centre, a cosine and sine, and two half sizes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import VAST, clamp
from .box import BOX, Box, enters_slabs
from .shape import Rays


def _as_box(fields: Sequence[Any]) -> list[Any]:
    x, z, cos, sin, half_x, half_z = fields
    zero = 0 * cos
    return [x, zero, z, cos, zero, sin, zero, zero + 1, zero, -sin, zero, cos, half_x, zero + VAST / 2, half_z]


class Rectangle(Box):
    """It gives the answers of a box of unlimited height, for half the work."""

    is_flat = True
    skin = 0.0

    def pack(self, position: Array, size: Array, rotation: Array, active: Array) -> tuple[list[Array], Array]:
        (x, z), (width, depth) = ([values[:, i] for i in range(2)] for values in (position, size))
        real = (
            active & jnp.isfinite(x) & jnp.isfinite(z) & jnp.isfinite(rotation) & ~(jnp.isnan(width) | jnp.isnan(depth))
        )
        angle = jnp.where(jnp.isfinite(rotation), rotation, 0)
        half = [clamp(length, 0, VAST) * 0.5 for length in (width, depth)]
        return [jnp.where(real, x, 0), jnp.where(real, z, 0), jnp.cos(angle), jnp.sin(angle), *half], real

    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        x, z, cos, sin, half_x, half_z = fields
        cos, sin, height = jnp.abs(cos), jnp.abs(sin), jnp.full_like(x, VAST / 2)
        reach_x, reach_z = cos * half_x + sin * half_z, sin * half_x + cos * half_z
        return [x - reach_x, -height, z - reach_z], [x + reach_x, height, z + reach_z]

    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        x, z, cos, sin = point[0] - fields[0], point[2] - fields[1], fields[2], fields[3]
        return [x * cos + z * sin, z * cos - x * sin]

    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        return enters_slabs(rays, fields[4:])

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        return BOX.blurred(rays, direction, _as_box(fields), blur)

    def as_boxes(self, walls: np.ndarray) -> np.ndarray:
        return np.stack(_as_box(list(walls.T)), 1)


RECTANGLE = Rectangle()
