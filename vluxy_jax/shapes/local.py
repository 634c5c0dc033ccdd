"""Segments in the frames of walls' boxes, and what can be told of them from the boxes alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import REMOTEST
from .._rounding import divide
from .shape import HAIR


class Local(NamedTuple):
    """Columns that broadcast. A wall with no top or bottom sees every segment at y = 0."""

    start: list[Array]
    end: list[Array]
    length: Array
    counted: Array
    half: list[Array]  # of the box

    @property
    def step(self) -> list[Array]:
        return [end - start for start, end in zip(self.start, self.end, strict=True)]

    @property
    def stop(self) -> Array:
        """The share of the way at which the margin begins."""
        return divide(self.counted, jnp.where(self.length > 0, self.length, 1))

    @jax.named_scope("rough")  # The boxes are grown by more than the error.
    def is_near(self, low: Sequence[Array], high: Sequence[Array]) -> Array:
        """Whether it meets a box whose corners are given as shares of `half`, as `Sieve` in native/shapes/convex.h."""
        enter, leave = jnp.float32(0), jnp.float32(1)
        for start, step, half, *faces in zip(self.start, self.step, self.half, low, high, strict=True):
            inverse = 1 / jnp.where(jnp.abs(step) < 1e-12, 1e-12, step)
            first, last = ((face * half - start) * inverse for face in faces)
            enter, leave = jnp.maximum(enter, jnp.minimum(first, last)), jnp.minimum(leave, jnp.maximum(first, last))
        return enter <= leave * 1.000002


def depth_in_box(start: Sequence[Array], heading: Sequence[Array], counted: Array, half: Sequence[Array]) -> Array:
    """How far a segment must move to clear a box round the origin: the least overlap on any separating axis."""
    overlaps = []
    for k in range(3):
        run = heading[k] * counted / 2
        overlaps.append(half[k] + jnp.abs(run) - jnp.abs(start[k] + run))
        i, j = k - 1, k - 2
        width = half[i] * jnp.abs(heading[j]) + half[j] * jnp.abs(heading[i])
        overlap = width - jnp.abs(start[i] * heading[j] - start[j] * heading[i])
        overlaps.append(along_axis(overlap, heading[i] ** 2 + heading[j] ** 2))
    return reduce(jnp.minimum, overlaps)


def along_axis(overlap: Array, square: Array) -> Array:
    """An overlap on an axis whose length has this square, in studs. An axis with no length separates nothing."""
    has_length = square > HAIR**2
    return jnp.where(has_length, overlap * jax.lax.rsqrt(jnp.where(has_length, square, 1)), REMOTEST)


def share_at(depth: Array, enters: Array, is_around_start: Array, blur: Array) -> Array:
    """How much of a convex solid is in the way of a segment that must move by `depth` to clear it."""
    return jnp.where(is_around_start & ~enters, 0, jax.nn.sigmoid((depth + jnp.where(enters, HAIR, -HAIR)) / blur))
