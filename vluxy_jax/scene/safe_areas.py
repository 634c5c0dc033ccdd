"""Places where noises are not heard."""

from __future__ import annotations

from dataclasses import dataclass

import jax
from jax import Array

from .._checks import Values, column, points
from .._geometry import in_space
from .boxes import box_fields, shape_of
from .rows import Rows


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SafeAreas(Rows):
    """Oriented boxes that mute the noises fired inside them. They block nothing. Make them with `create`."""

    position: Array
    size: Array
    rotation: Array
    active: Array

    @classmethod
    def create(cls, position: Values, size: Values, rotation: Values | None = None, active: Values = True) -> SafeAreas:
        """The arguments are those of `Walls.create`."""
        position, size, rotation = box_fields("SafeAreas", position, size, rotation)
        return cls(position, size, rotation, column("SafeAreas: active", active, len(position), bool))

    def contains(self, position: Values) -> Array:
        """Whether each of `[N, 3]` or `[N, 2]` positions is inside an active area, or on its surface."""
        places = jax.lax.stop_gradient(in_space(points("SafeAreas.contains: position", position)))
        shape = shape_of(self.position)
        areas = shape.pack(*jax.lax.stop_gradient((self.position, self.size, self.rotation)), self.active)
        return shape.contains(places, *areas)
