"""Walls of any shape as convex pieces in the world, on the host."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..scene.wall_shapes import WallShapes
from ..shapes.slices import runs
from ..shapes.solid import BALL, CYLINDER, PLAIN
from .frame import Floats
from .level import LEAST_SIZE

Rows = NDArray[np.intp]

LARGEST = 1e6  # An endless wall needs faces that are still numbers.

_TURN = np.arange(24) * np.pi / 12
_RING = np.stack([0 * _TURN, np.cos(_TURN), np.sin(_TURN)], 1)
_ENDS = np.array([[1.0, 0, 0], [-1, 0, 0]])
# Round shapes get flat faces, which lie within 2% of their radius.
_NORMALS = {
    PLAIN: np.vstack([np.eye(3), -np.eye(3)]),
    CYLINDER: np.vstack([_ENDS, _RING]),
    BALL: np.vstack([_ENDS, *(_RING * np.sin(angle) + [np.cos(angle), 0, 0] for angle in _TURN[1:12])]),
}


class Pieces(NamedTuple):
    solid: Rows  # the wall that each is part of
    low: Floats  # [P, 3]
    high: Floats
    sides: Rows  # the number of its planes
    planes: Floats  # [F, 4]: a unit normal and an offset. Inside, the normal times a point is at most the offset.


def joined(groups: Sequence[Pieces]) -> Pieces:
    none = Pieces(np.zeros(0, np.intp), np.zeros((0, 3)), np.zeros((0, 3)), np.zeros(0, np.intp), np.zeros((0, 4)))
    return Pieces(*map(np.concatenate, zip(none, *groups, strict=True)))


def pieces_of(position: Floats, size: Floats, rotation: Floats, shapes: WallShapes | None, kept: np.ndarray) -> Pieces:
    """Those of the `kept` walls whose numbers can be used."""
    half = np.clip(np.abs(size), LEAST_SIZE, LARGEST) / 2
    first, form = np.zeros((2, len(half)), int) + PLAIN if shapes is None else np.asarray(shapes.rows)[:, 1:3].T
    half[form == BALL] = half[form == BALL].min(1, keepdims=True)
    half[form == CYLINDER, 1:] = half[form == CYLINDER, 1:].min(1, keepdims=True)
    with np.errstate(invalid="ignore"):
        volume = np.abs(np.linalg.det(rotation))
    kept = kept & (np.abs(position) < LARGEST).all(1) & np.isfinite(half).all(1) & (volume > 0.5) & (volume < 2)

    groups = []
    for kind, normals in _NORMALS.items():
        rows = np.flatnonzero(kept & (form == kind))
        planes = np.tile(np.pad(normals, ((0, 0), (0, 1)), constant_values=1), (len(rows), 1))
        ones = np.ones((len(rows), 3))
        groups.append(Pieces(rows, -ones, ones, np.full(len(rows), len(normals)), planes))
    if shapes is not None and shapes.convex is not None:
        (bounds, lists, planes), counts = shapes.convex.on_host(), np.maximum(form, 0) * kept
        rows, record = np.arange(len(form)).repeat(counts), runs(first, counts)
        rows, record = rows[lists[record, 1] > 0], record[lists[record, 1] > 0]
        groups.append(
            Pieces(rows, bounds[record, 0], bounds[record, 1], lists[record, 1], planes[runs(*lists[record].T)])
        )
    return _in_the_world(joined(groups), position, rotation * half[:, None])


def _in_the_world(local: Pieces, centres: Floats, axes: Floats) -> Pieces:
    centres, axes = centres[local.solid], axes[local.solid]
    middle = centres + np.einsum("pik,pk->pi", axes, (local.high + local.low) / 2)
    reach = np.einsum("pik,pk->pi", np.abs(axes), (local.high - local.low) / 2)
    normal = np.einsum("fki,fk->fi", np.linalg.inv(axes).repeat(local.sides, 0), local.planes[:, :3])
    planes = np.column_stack([normal, local.planes[:, 3] + (normal * centres.repeat(local.sides, 0)).sum(1)])
    return Pieces(
        local.solid, middle - reach, middle + reach, local.sides, planes / np.linalg.norm(normal, axis=1)[:, None]
    )
