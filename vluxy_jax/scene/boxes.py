"""Checks the arguments that describe oriented boxes, which walls and safe areas both are."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, is_readable, points, refuse_negative, regular
from ..shapes import BOX, RECTANGLE
from ..shapes.box import Box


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


def shape_of(position: Array) -> Box:
    return RECTANGLE if position.shape[-1] == 2 else BOX


def refuse_distortion(kind: str, rotation: Values) -> None:
    matrices = np.asarray(rotation, np.float64)
    matrices = np.where(np.isfinite(matrices), matrices, np.nan).reshape(-1, 3, 3)
    error = np.abs(matrices.transpose(0, 2, 1) @ matrices - np.eye(3)).max((1, 2))
    # A matrix of zeros is how unused rows are padded. It blocks nothing.
    distorted = np.flatnonzero((error > 0.02) & matrices.any((1, 2)))
    if distorted.size:
        raise ValueError(f"{kind}: rotation {distorted[0]} must have perpendicular columns of length 1")
