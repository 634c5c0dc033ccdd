"""A box at any angle. Its fields are a centre, three axes and three half sizes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations, permutations, product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import REMOTEST, VAST, clamp, cross, dot, in_space, is_finite
from .shape import HAIR, Rays, Shape

_SIGNS = np.array(list(product((-1, 1), repeat=3)))  # of each corner
_EDGES = np.array([(a, b) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1])  # as pairs of corners


def _parts(fields: Sequence[Array]) -> tuple[Sequence[Array], list[Sequence[Array]], Sequence[Array]]:
    return fields[:3], [fields[3:6], fields[6:9], fields[9:12]], fields[12:]


def _in_frame(point: Sequence[Array], center: Sequence[Array], axes: list[Sequence[Array]]) -> list[Array]:
    offset = [point[i] - center[i] for i in range(3)]
    return [dot(offset, axis) for axis in axes]


class Box(Shape):
    noun = "wall"

    def pack(self, position: Array, size: Array, rotation: Array, active: Array) -> tuple[list[Array], Array]:
        """The fields of each box, and whether it is real. The others get harmless numbers.

        A rectangle in 2D stands on the ground plane and has no top or bottom.
        """
        if position.shape[-1] == 2:
            active &= jnp.isfinite(rotation)
            angle = jnp.where(active, rotation, 0)
            cos, sin, zero = jnp.cos(angle), jnp.sin(angle), jnp.zeros_like(angle)
            axes = [[cos, zero, sin], [zero, zero + 1, zero], [-sin, zero, cos]]
            sizes = [size[:, 0], zero + VAST, size[:, 1]]
        else:
            axes = [[rotation[:, i, k] for i in range(3)] for k in range(3)]
            sizes = [size[:, k] for k in range(3)]
            volume = jnp.abs(dot(axes[0], cross(axes[1], axes[2])))
            active &= (volume > 0.5) & (volume < 2)
        position = in_space(position)
        real = active & is_finite(position) & ~jnp.isnan(size).any(-1)
        center = [jnp.where(real, position[:, i], 0) for i in range(3)]
        turned = [jnp.where(real, axes[k][i], float(i == k)) for k in range(3) for i in range(3)]
        return [*center, *turned, *(clamp(length, 0, VAST) * 0.5 for length in sizes)], real

    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        center, axes, half = _parts(fields)
        # The inverse, not the transpose: a rotation typed as 0.707 must not poke out of its bounds.
        inverse = [cross(axes[k - 2], axes[k - 1]) for k in range(3)]
        volume = jnp.abs(dot(axes[0], inverse[0]))
        with jax.named_scope("rough"):  # The index grows its bounds by more than a GPU's error.
            reach = [dot([jnp.abs(edge[i]) for edge in inverse], half) / volume for i in range(3)]
        return [center[i] - reach[i] for i in range(3)], [center[i] + reach[i] for i in range(3)]

    def enters(self, rays: Rays, fields: Sequence[Array]) -> Array:
        center, axes, halves = _parts(fields)
        near, far, speed = [], [], []
        for start, axis, half in zip(_in_frame(rays.origin, center, axes), axes, halves, strict=True):
            step = dot(rays.step, axis)
            start = jnp.where(step < 0, -start, start)
            # The ray is within this slab from near / speed to far / speed.
            near.append(-half - start)
            far.append(half - start)
            speed.append(jnp.abs(step))
        tests = [near[i] * speed[j] <= far[j] * speed[i] for i, j in permutations(range(3), 2)]
        for k in range(3):
            tests.append((speed[k] == 0) | ((far[k] > 0) & (near[k] * rays.length < rays.counted * speed[k])))
        starts_outside = reduce(jnp.logical_or, [(speed[k] > 0) & (near[k] >= 0) for k in range(3)])
        return reduce(jnp.logical_and, tests, starts_outside)

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        """A sigmoid of how far the segment must move to clear the box: the least overlap on any separating axis."""
        center, axes, half = _parts(fields)
        start, heading = _in_frame(rays.origin, center, axes), [dot(direction, axis) for axis in axes]
        overlaps = []
        for k in range(3):
            run = heading[k] * rays.counted / 2
            overlaps.append(half[k] + jnp.abs(run) - jnp.abs(start[k] + run))
            i, j = k - 1, k - 2
            square = heading[i] ** 2 + heading[j] ** 2
            width = half[i] * jnp.abs(heading[j]) + half[j] * jnp.abs(heading[i])
            overlap = width - jnp.abs(start[i] * heading[j] - start[j] * heading[i])
            slanted = square > HAIR**2
            overlaps.append(jnp.where(slanted, overlap * jax.lax.rsqrt(jnp.where(slanted, square, 1)), REMOTEST))
        enters = self.enters(rays, fields)
        depth = reduce(jnp.minimum, overlaps) + jnp.where(enters, HAIR, -HAIR)
        around_listener = reduce(jnp.logical_and, [jnp.abs(start[k]) <= half[k] for k in range(3)], ~enters)
        return jnp.where(around_listener, 0, jax.nn.sigmoid(depth / blur))

    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        def add(found: Array, box: tuple[Sequence[Array], Array]) -> tuple[Array, None]:
            center, axes, half = _parts(box[0])
            local = _in_frame([position[:, i] for i in range(3)], center, axes)
            return found | reduce(jnp.logical_and, [jnp.abs(local[k]) <= half[k] for k in range(3)], box[1]), None

        return jax.lax.scan(add, jnp.zeros(len(position), bool), (fields, real))[0]

    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        center, axes, half = walls[:, :3], walls[:, 3:12].reshape(-1, 3, 3), walls[:, 12:]
        ahead, speed = np.einsum("wki,wi->wk", axes, center - start), axes @ (end - start)
        return np.where(speed == 0, -np.inf, ahead / speed - half / np.abs(speed)).max(1)

    def corners(self, walls: np.ndarray) -> np.ndarray:
        """`[W, 8, 3]`, from `[W, fields]`."""
        return walls[:, None, :3] + np.einsum("wki,wk,ck->wci", walls[:, 3:12].reshape(-1, 3, 3), walls[:, 12:], _SIGNS)

    def section(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        corners = self.corners(walls)
        corners[..., 1] -= corners[..., 1].mean(1, keepdims=True) if height is None else height
        start, end = corners[:, _EDGES[:, 0]], corners[:, _EDGES[:, 1]]
        meets = (start[..., 1] > 0) != (end[..., 1] > 0)
        kept = meets.any(1)
        start, end, meets = start[kept], end[kept], meets[kept]
        share = -start[..., 1] / np.where(meets, end[..., 1] - start[..., 1], np.inf)
        points = (start + share[..., None] * (end - start))[..., ::2]
        first = points[np.arange(len(points)), meets.argmax(1)]
        points = np.where(meets[..., None], points, first[:, None])
        offset = points - points.mean(1, keepdims=True)
        order = np.argsort(np.arctan2(offset[..., 1], offset[..., 0]), axis=1)
        return np.take_along_axis(points, order[..., None], 1), kept


BOX = Box()
