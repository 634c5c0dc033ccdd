"""The part of a ray's line that lies in a convex solid, as in native/shapes/span.h."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from .._rounding import divide


class Span(NamedTuple):
    """Each end is a share of the way from the listener to the source, and comes from one division.

    Two that are equal on paper are then equal here.
    """

    enter: Array
    leave: Array

    @staticmethod
    def behind_plane(behind: Array, rise: Array) -> Span:
        """Given how far behind a plane the ray starts, and how fast it rises towards it."""
        at = divide(behind, jnp.where(rise == 0, 1, rise))
        never = (rise == 0) & (behind < 0)
        return Span(jnp.where(rise < 0, at, -jnp.inf), jnp.where(rise > 0, at, jnp.where(never, -jnp.inf, jnp.inf)))

    def __and__(self, other: Span) -> Span:
        return Span(jnp.maximum(self.enter, other.enter), jnp.minimum(self.leave, other.leave))

    def is_entered_before(self, stop: Array) -> Array:
        return (self.enter >= 0) & (self.enter <= self.leave) & (self.leave > 0) & (self.enter < stop)

    def is_around_start(self) -> Array:
        return (self.enter <= 0) & (self.leave >= 0)
