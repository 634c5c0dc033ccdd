"""The ground, as a table of one wall."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import jax.numpy as jnp
from jax import Array

from .._checks import Values, column, refuse_negative
from ..shapes import TERRAIN, Shape
from .baked import Baked
from .index import Pieces, WallIndex
from .rows import NOBODY
from .wall_rows import WallRows, register


@register
@dataclass(frozen=True)
class Terrain(WallRows):
    """The ground, which counts as one wall however often a ray enters it."""

    _ATTACHED = ("grid",)

    position: Array
    weight: Array
    active: Array
    index: WallIndex
    grid: Any = field(kw_only=True)
    corners: Baked | None = field(default=None, kw_only=True)
    loss_db: Array | None = field(default=None, kw_only=True)

    @staticmethod
    def _checked(position: Values, weight: Values, active: Values) -> tuple[Array, ...]:
        refuse_negative("Terrain: weight", weight)
        return (
            column("Terrain: position", position, (1, 3), jnp.float32),
            column("Terrain: weight", weight, 1, jnp.float32),
            column("Terrain: active", active, 1, bool),
        )

    @property
    def _shared(self) -> Any:
        return self.grid

    @property
    def _shape(self) -> Shape:
        return TERRAIN.using(self._shared)

    def _pieces(self) -> Pieces:
        return Pieces(list(self.position.T), self.active, self.weight, jnp.full(1, NOBODY, jnp.int32), self.loss_db)
