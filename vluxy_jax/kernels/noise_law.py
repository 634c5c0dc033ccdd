"""A noise is ranked by its own loudness at any distance, and is heard while its strength reaches the threshold."""

from __future__ import annotations

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array

from .._geometry import VAST, clamp
from .._rounding import divide
from .columns import Listeners, Sources
from .formulas import CERTAIN, SHORTEST, log, reach, strength
from .law import Law


class NoiseLaw(Law):
    noun = "noise"

    def open_air(self, sources: Sources, distance: Array) -> Array:
        return jnp.broadcast_to(sources.gain, distance.shape)

    def is_audible(self, listeners: Listeners, loudness: Array, distance: Array) -> Array:
        strong = strength(loudness, distance, listeners.range) >= listeners.threshold
        return strong & (distance <= reach(loudness, listeners.range))

    def least_loudness(self, listeners: Listeners) -> float:
        return 0

    def envelope(self, sources: Sources) -> list[Array]:
        return [sources.gain]

    def loudest_at(self, envelope: Sequence[Array], gap: Array) -> Array:
        return envelope[0]

    def margin(self, listeners: Listeners, sources: Sources, distance: Array, log_gain: Array, moving: bool) -> Array:
        needed = distance / clamp(listeners.range, SHORTEST, VAST) + listeners.threshold
        margin = jnp.where((listeners.range > 0) | (distance == 0), log_gain - log(needed), -CERTAIN)
        return jnp.where(needed > 0, margin, CERTAIN)

    def share_left(self, listeners: Listeners, sources: Sources, loudness: Array, distance: Array) -> Array:
        return divide(strength(loudness, distance, listeners.range), jnp.where(loudness > 0, loudness, 1))

    def shortfall(self, threshold: float, hearing_range: float, loudness: float, distance: float) -> str:
        carries = hearing_range * loudness
        if distance > carries:
            return f"it carries {carries:.4g}, and is {distance:.4g} away"
        return f"its strength is under MinStrength {threshold:.4g}"
