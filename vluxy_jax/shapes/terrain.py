"""The ground, which is one wall. Its fields are its origin."""

from __future__ import annotations

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import VAST
from .shape import Rays, Shape


class Terrain(Shape):
    noun = "terrain"

    def operands(self) -> list[Array]:
        return [jnp.zeros(1, jnp.int32), self.shared]

    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        return [each - VAST for each in fields], [each + VAST for each in fields]

    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        return [point[i] - fields[i] for i in range(3)]

    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        above = rays.origin[1] - self.shared[0]
        return (above >= 0) & (above * rays.length < rays.counted * (rays.origin[1] - rays.end[1]))

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        raise NotImplementedError

    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        raise NotImplementedError

    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (start[1] - walls[:, 1] - float(self.shared[0])) / (start[1] - end[1])

    def section(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def on_plan(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        raise NotImplementedError


TERRAIN = Terrain()
