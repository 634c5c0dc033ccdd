"""Oriented boxes, which walls and safe areas both are."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .rows import VAST, Values, clamp, column, in_space, is_finite, is_readable, points, refuse_negative, regular


class Boxes(NamedTuple):
    """Boxes in space, by components. Those that are not `real` hold harmless numbers."""

    center: list[Array]
    axes: list[list[Array]]  # axes[k] is the box's k-th axis
    half: list[Array]
    real: Array


def box_fields(kind: str, position: Values, size: Values, rotation: Values | None) -> tuple[Array, Array, Array]:
    """Checks and broadcasts the three arguments that describe boxes."""
    if regular(f"{kind}: position", position).shape == (0,) and regular(f"{kind}: size", size).shape[-1:] == (2,):
        position = np.zeros((0, 2))  # An empty list does not say how many dimensions it has.
    position = points(f"{kind}: position", position)
    count, dimensions = position.shape
    sizes = column(f"{kind}: size", size, position.shape, jnp.float32)
    refuse_negative(f"{kind}: size", size)
    if dimensions == 2:
        angle = 0 if rotation is None else rotation
        return position, sizes, column(f"{kind}: rotation (an angle, in 2D)", angle, count, jnp.float32)
    rotation = np.eye(3) if rotation is None else rotation
    matrices = column(f"{kind}: rotation", rotation, (count, 3, 3), jnp.float32)
    if count and regular(kind, rotation).ndim < 2:
        raise ValueError(f"{kind}: rotation must be a matrix, [3, 3]; an angle serves only positions in 2D")
    if count and is_readable(rotation):
        refuse_distortion(kind, rotation)
    return position, sizes, matrices


def refuse_distortion(kind: str, rotation: Values) -> None:
    matrices = np.asarray(rotation, np.float64)
    matrices = np.where(np.isfinite(matrices), matrices, np.nan).reshape(-1, 3, 3)
    error = np.abs(matrices.transpose(0, 2, 1) @ matrices - np.eye(3)).max((1, 2))
    # A matrix of zeros is how unused rows are padded. It blocks nothing.
    distorted = np.flatnonzero((error > 0.02) & matrices.any((1, 2)))
    if distorted.size:
        raise ValueError(f"{kind}: rotation {distorted[0]} must have perpendicular columns of length 1")


def as_boxes(position: Array, size: Array, rotation: Array, active: Array) -> Boxes:
    """Boxes in space. A rectangle in 2D stands on the ground plane and has no top or bottom."""
    if position.shape[-1] == 2:
        cos, sin, zero = jnp.cos(rotation), jnp.sin(rotation), jnp.zeros_like(rotation)
        axes = [[cos, zero, sin], [zero, zero + 1, zero], [-sin, zero, cos]]
        sizes = [size[:, 0], zero + VAST, size[:, 1]]
    else:
        axes = [[rotation[:, i, k] for i in range(3)] for k in range(3)]
        sizes = [size[:, k] for k in range(3)]
    position = in_space(position)
    volume = jnp.abs(dot(axes[0], cross(axes[1], axes[2])))
    real = active & is_finite(position) & ~jnp.isnan(size).any(-1) & (volume > 0.5) & (volume < 2)
    return Boxes(
        center=[jnp.where(real, position[:, i], 0) for i in range(3)],
        axes=[[jnp.where(real, axes[k][i], float(i == k)) for i in range(3)] for k in range(3)],
        half=[clamp(length, 0, VAST) * 0.5 for length in sizes],
        real=real,
    )


def dot(a: list[Array], b: list[Array]) -> Array:
    """By components, because a matrix product runs at reduced precision on a GPU."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a: list[Array], b: list[Array]) -> list[Array]:
    return [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)]


def extents(boxes: Boxes) -> list[Array]:
    """How far each box reaches from its centre along x, y and z."""
    # The inverse, not the transpose: a rotation typed as 0.707 must not poke out of its bounds.
    inverse = [cross(boxes.axes[k - 2], boxes.axes[k - 1]) for k in range(3)]
    volume = jnp.abs(dot(boxes.axes[0], inverse[0]))
    with jax.named_scope("rough"):  # The index grows its bounds by more than a GPU's error.
        return [dot([jnp.abs(edge[i]) for edge in inverse], boxes.half) / volume for i in range(3)]
