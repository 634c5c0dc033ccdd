"""A sound rolls off with distance, and is heard while it is at least as loud as the threshold."""

from __future__ import annotations

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import VAST, clamp
from .columns import Listeners, Sources
from .formulas import (
    CERTAIN,
    INVERSE,
    INVERSE_TAPERED,
    LINEAR,
    LINEAR_SQUARE,
    ROUNDING,
    SHORTEST,
    fades_out,
    log,
    roll_off,
)
from .law import Law


class SoundLaw(Law):
    noun = "sound"

    def open_air(self, sources: Sources, distance: Array) -> Array:
        return sources.gain * roll_off(distance, sources.near, sources.far, sources.mode)

    def is_audible(self, listeners: Listeners, loudness: Array, distance: Array) -> Array:
        return loudness >= listeners.threshold

    def least_loudness(self, listeners: Listeners) -> Array:
        return listeners.threshold

    def envelope(self, sources: Sources) -> list[Array]:
        """Gain, power, floor, end and tail. At a distance d, no sound is louder than min(gain, max(power / d, floor)).

        Beyond `end` only Inverse sounds are left, and `tail` replaces `power`.
        """
        near, far, mode = sources.near, sources.far, sources.mode
        # The distance at which distance * loudness peaks.
        peak = jnp.maximum(near, jnp.where(mode == LINEAR, far / 2, jnp.where(mode == LINEAR_SQUARE, far / 3, 0)))
        power = peak * roll_off(peak, near, far, mode) * (1 + 10 * ROUNDING) * sources.gain
        floor = sources.gain * roll_off(jnp.float32(jnp.inf), near, far, mode)
        fades = fades_out(mode)
        return [sources.gain, power, floor, jnp.where(fades, far, 0), jnp.where(fades, 0, power)]

    def loudest_at(self, envelope: Sequence[Array], gap: Array) -> Array:
        gain, power, floor, end, tail = envelope
        with jax.named_scope("rough"):  # `power` was grown by more than the error.
            faded = jnp.maximum(jnp.where(gap > end, tail, power) / jnp.where(gap > 0, gap, 1), floor)
        return jnp.where(gap > 0, jnp.minimum(gain, faded), gain)

    def margin(self, listeners: Listeners, sources: Sources, distance: Array, log_gain: Array, moving: bool) -> Array:
        spare = log_gain - log(listeners.threshold)
        if moving:
            margin = _sloped(sources, distance, spare)
        else:
            margin = spare + log(roll_off(distance, sources.near, sources.far, sources.mode))
        return jnp.where(listeners.threshold > 0, margin, CERTAIN)

    def share_left(self, listeners: Listeners, sources: Sources, loudness: Array, distance: Array) -> Array:
        return roll_off(distance, sources.near, sources.far, sources.mode)

    def shortfall(self, threshold: float, hearing_range: float, loudness: float, distance: float) -> str:
        return f"loudness {loudness:.4g} is under Threshold {threshold:.4g}"


def _sloped(sources: Sources, distance: Array, spare: Array) -> Array:
    """The margin in a form that goes on falling where a linear roll-off has reached 0.

    With `u` the share of the span travelled and `q` the least roll-off that is heard, Linear is heard while
    `u + q <= 1`, and LinearSquare while `u + sqrt(q) <= 1`.
    """
    near, far, mode = sources.near, sources.far, sources.mode
    inverse = spare + log(roll_off(distance, near, far, jnp.int32(INVERSE)))
    travelled = (distance - near) / clamp(far - near, SHORTEST, VAST)
    fading = -jnp.logaddexp(log(travelled), jnp.where(mode == LINEAR, -spare, -spare / 2))
    fading = jnp.where(mode == INVERSE_TAPERED, jnp.minimum(inverse, fading), fading)
    return jnp.where(fades_out(mode), fading, inverse)
