"""An edge of a floor plan, with the solid on its left. Its fields are x and z of its start and of its end."""

from __future__ import annotations

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import VAST
from .shape import HAIR, Rays, Shape


def _seen_from(x: Array, z: Array, fields: Sequence[Array]) -> tuple[Array, Array, Array, Array]:
    return fields[0] - x, fields[1] - z, fields[2] - x, fields[3] - z


class Edge(Shape):
    noun = "edge"
    is_flat = True
    margin = "outline_margin"

    def pack(self, start: Array, end: Array, active: Array) -> tuple[list[Array], Array]:
        """The fields of each edge, and whether it is real. The others get zeros."""
        ends = jnp.concatenate([start, end], 1)
        real = active & jnp.isfinite(ends).all(1)
        return list(jnp.where(real[:, None], ends, 0).T), real

    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        x0, z0, x1, z1 = fields
        height = jnp.full_like(x0, VAST / 2)
        return [jnp.minimum(x0, x1), -height, jnp.minimum(z0, z1)], [jnp.maximum(x0, x1), height, jnp.maximum(z0, z1)]

    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        return [point[0], point[2]]

    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        x, z = rays.origin
        dx, dz = rays.end[0] - x, rays.end[1] - z
        start_x, start_z, end_x, end_z = _seen_from(x, z, fields)
        # Edges that meet agree on the side of their shared point, so no ray slips between them.
        straddles = (dx * start_z > dz * start_x) & (dx * end_z <= dz * end_x)
        along_x, along_z = fields[2] - fields[0], fields[3] - fields[1]
        ahead = along_x * start_z >= along_z * start_x
        gap, speed = along_x * start_z - along_z * start_x, along_x * dz - along_z * dx
        return straddles & ahead & (gap * rays.length < rays.counted * speed)

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        """The shares of edges that meet end to end add up to that of one long edge."""
        (x, _, z), (dx, _, dz) = rays.origin, direction
        start_x, start_z, end_x, end_z = _seen_from(x, z, fields)
        along_x, along_z = fields[2] - fields[0], fields[3] - fields[1]
        square = along_x**2 + along_z**2
        along_x, along_z = (along / jnp.sqrt(jnp.where(square > 0, square, 1)) for along in (along_x, along_z))

        def above(distance: Array) -> Array:
            return jax.nn.sigmoid((distance - HAIR) / blur)

        straddles = jax.nn.relu(above(dx * start_z - dz * start_x) - above(dx * end_z - dz * end_x))
        gap, speed = along_x * start_z - along_z * start_x, along_x * dz - along_z * dx
        return straddles * (1 - above(-gap)) * above(rays.counted * speed - gap)

    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        """By winding number. All that surrounds a plan is solid if its outermost edges run clockwise."""
        x0, z0, x1, z1 = _seen_from(position[:, :1], position[:, 2:], [values[None] for values in fields])
        turn = jnp.where(real[None], x0 * (z1 - z0) - z0 * (x1 - x0), 0)
        winding = ((z0 <= 0) & (z1 > 0) & (turn > 0)).sum(1) - ((z0 > 0) & (z1 <= 0) & (turn < 0)).sum(1)
        return winding + (turn.sum(1) < 0).astype(winding.dtype) > 0

    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        normal = (walls[:, 2:] - walls[:, :2])[:, ::-1] * [1, -1]
        return (normal * (walls[:, :2] - start[::2])).sum(1) / (normal @ (end - start)[::2])

    def section(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        return walls.reshape(-1, 2, 2), np.ones(len(walls), bool)

    def on_plan(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return walls.reshape(-1, 2, 2), np.arange(len(walls)), np.zeros(len(walls), int)


EDGE = Edge()
