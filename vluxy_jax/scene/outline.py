"""Walls that are the outline of a floor plan."""

from __future__ import annotations

from dataclasses import dataclass, field

import jax.numpy as jnp
from jax import Array

from .._checks import Values, column, numbers, refuse_negative
from ..shapes import EDGE, Shape
from .baked import Baked
from .index import Pieces, WallIndex
from .rows import NOBODY
from .wall_rows import WallRows, register


@register
@dataclass(frozen=True)
class Outline(WallRows):
    """The edges of a plan's solid parts. A wall is counted each time that a ray passes from open into solid.

    Pass it wherever `Walls` go. Make it with `create`, and change it with `update`.
    """

    start: Array
    end: Array
    weight: Array
    active: Array
    index: WallIndex
    corners: Baked | None = field(default=None, kw_only=True)
    loss_db: Array | None = field(default=None, kw_only=True)

    @classmethod
    def create(
        cls, start: Values, end: Values, weight: Values = 1, active: Values = True, loss_db: Values | None = None
    ) -> Outline:
        """Edges have the solid on their left, so they run counter-clockwise round a pillar and clockwise round a room.

        Args:
            start: `[E, 2]`, on the ground plane. Edges have unlimited height.
            end: `[E, 2]`. Where two edges meet, give both exactly the same point.
            weight: How many walls an edge counts as; a scalar or `[E]`.
            active: An inactive edge is not there.
            loss_db: What the edge takes off, in decibels, besides its weight and whatever the sense's options are.
        """
        return cls(start, end, weight, active, None, loss_db=loss_db)  # type: ignore[arg-type]

    @staticmethod
    def _checked(start: Values, end: Values, weight: Values, active: Values) -> tuple[Array, ...]:
        start = numbers("Outline: start", start, jnp.float32)
        if start.shape[1:] != (2,) and start.shape != (0,):
            raise ValueError(f"Outline: start must have shape [E, 2], not {list(start.shape)}")
        start = start.reshape(-1, 2)
        end = column("Outline: end", end, start.shape, jnp.float32)
        weights = column("Outline: weight", weight, len(start), jnp.float32)
        refuse_negative("Outline: weight", weight)
        return start, end, weights, column("Outline: active", active, len(start), bool)

    @property
    def _shape(self) -> Shape:
        return EDGE

    def _pieces(self) -> Pieces:
        fields, real = EDGE.pack(self.start, self.end, self.active)
        return Pieces(fields, real, self.weight, jnp.full(self.count, NOBODY, jnp.int32), self.loss_db)
