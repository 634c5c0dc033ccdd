"""A box at any angle. Its fields are a centre, three axes and three half sizes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations, product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import VAST, clamp, cross, dot, is_finite
from .local import depth_in_box, share_at
from .shape import Rays, Shape

_SIGN_BIT = np.int32(-(2**31))
LONGEST_ON_PLAN = 1e6  # half a size. An endless wall needs corners that are still distinct.
_SIGNS = np.array(list(product((-1, 1), repeat=3)))  # of each corner
_EDGES = np.array([(a, b) for a, b in combinations(range(8), 2) if (a ^ b).bit_count() == 1])  # as pairs of corners


def _parts(fields: Sequence[Array]) -> tuple[Sequence[Array], list[Sequence[Array]], Sequence[Array]]:
    return fields[:3], [fields[3:6], fields[6:9], fields[9:12]], fields[12:]


def enters_slabs(rays: Rays, half: Sequence[Array]) -> Array:
    """Whether localized rays enter what lies within `half` of the origin along each axis, as in native/shapes/box.h."""
    origin = rays.origin
    step = [end - start for start, end in zip(origin, rays.end, strict=True)]
    speed = [jnp.abs(along) for along in step]
    tests, from_outside = [], []
    for k in range(len(half)):
        # Where the ray starts, seen the way it goes. One that runs along the slab gets NaN, and is not judged here.
        along = origin[k].view(jnp.int32) ^ (step[k].view(jnp.int32) & _SIGN_BIT)
        along = jnp.where(step[k] == 0, -1, along).view(jnp.float32)
        ahead = -half[k] - along  # to the face by which it enters
        tests.append(~((along >= half[k]) | (ahead * rays.length >= rays.counted * speed[k])))
        from_outside.append(ahead >= 0)
    for i, j in combinations(range(len(half)), 2):  # Seen along the third axis, the ray's line meets the box.
        tests.append(jnp.abs(origin[i] * step[j] - origin[j] * step[i]) <= half[i] * speed[j] + half[j] * speed[i])
    return reduce(jnp.logical_and, tests, reduce(jnp.logical_or, from_outside))


class Box(Shape):
    noun = "wall"
    skin = 0.05  # Real levels are full of cracks, and a shortest path finds every one.

    def pack(self, position: Array, size: Array, rotation: Array, active: Array) -> tuple[list[Array], Array]:
        """The fields of each box, and whether it is real. The others get harmless numbers."""
        axes = [[rotation[:, i, k] for i in range(3)] for k in range(3)]
        sizes = [size[:, k] for k in range(3)]
        volume = jnp.abs(dot(axes[0], cross(axes[1], axes[2])))
        is_sized = ~reduce(jnp.logical_or, map(jnp.isnan, sizes))
        real = active & is_finite(position) & is_sized & (volume > 0.5) & (volume < 2)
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

    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        center, axes, _ = _parts(fields)
        offset = [point[i] - center[i] for i in range(3)]
        return [dot(offset, axis) for axis in axes]

    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        return enters_slabs(rays, fields[12:])

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        _, axes, half = _parts(fields)
        start, heading = self.localize(rays.origin, fields), [dot(direction, axis) for axis in axes]
        is_around_start = reduce(jnp.logical_and, [jnp.abs(start[k]) <= half[k] for k in range(3)])
        depth = depth_in_box(start, heading, rays.counted, half)
        return share_at(depth, self.enters(rays, fields), is_around_start, blur)

    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        def add(found: Array, box: tuple[Sequence[Array], Array]) -> tuple[Array, None]:
            local = self.localize([position[:, i] for i in range(3)], box[0])
            within = [jnp.abs(offset) <= half for offset, half in zip(local, box[0][-len(local) :], strict=True)]
            return found | reduce(jnp.logical_and, within, box[1]), None

        return jax.lax.scan(add, jnp.zeros(len(position), bool), (fields, real))[0]

    def as_boxes(self, walls: np.ndarray) -> np.ndarray:
        """`[W, fields]`, with the fields of boxes in space."""
        return walls

    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        walls = self.as_boxes(walls)
        center, axes, half = walls[:, :3], walls[:, 3:12].reshape(-1, 3, 3), walls[:, 12:]
        ahead, speed = np.einsum("wki,wi->wk", axes, center - start), axes @ (end - start)
        return np.where(speed == 0, -np.inf, ahead / speed - half / np.abs(speed)).max(1)

    def corners(self, walls: np.ndarray) -> np.ndarray:
        """`[W, 8, 3]`, from `[W, fields]`."""
        walls = self.as_boxes(walls)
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

    def on_plan(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        walls, half = walls.copy(), np.s_[:, -2:] if self.is_flat else np.s_[:, -3:]
        walls[half] = np.minimum(walls[half], LONGEST_ON_PLAN)
        is_cut = self.section(walls, height)[1]
        walls[half] += self.skin
        points = self.section(walls[is_cut], height)[0]
        which = np.flatnonzero(is_cut).repeat(points.shape[1])
        return np.stack([points, np.roll(points, -1, 1)], 2).reshape(-1, 2, 2), which, which


BOX = Box()
