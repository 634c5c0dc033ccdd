"""By how much each source is heard, as a logarithm that is at least 0 exactly when it is."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ...kernels import laws
from ...kernels.query import distance_between
from ...scene.rows import VAST, clamp
from .pairs import Pairs

CERTAIN = 1e3  # a margin beyond any that finite numbers give
NEVER = -1e30  # the log-odds of a pair that is not judged
_TINY = 1e-30
_SHORTEST = 1e-9


def log(value: Array) -> Array:
    """A logarithm that is finite at 0 and at infinity, and so is its gradient."""
    return jnp.where(value > _TINY, jnp.log(clamp(value, _TINY, laws.LOUDEST)), -CERTAIN)


def margins(noises: bool, pairs: Pairs, walls: Array, moving: bool) -> Array:
    """Each pair's margin, with `walls` in the way."""
    listeners, sources, _ = pairs
    distance = distance_between(listeners.position, sources.position)
    gain = log(sources.gain) + walls * log(listeners.occlusion)
    if noises:
        needed = distance / clamp(listeners.range, _SHORTEST, VAST) + listeners.threshold
        margin = jnp.where((listeners.range > 0) | (distance == 0), gain - log(needed), -CERTAIN)
        return jnp.where(needed > 0, margin, CERTAIN)
    spare = gain - log(listeners.threshold)
    if moving:
        margin = _sloped(pairs, distance, spare)
    else:
        margin = spare + log(laws.roll_off(distance, sources.near, sources.far, sources.mode))
    return jnp.where(listeners.threshold > 0, margin, CERTAIN)


def _sloped(pairs: Pairs, distance: Array, spare: Array) -> Array:
    """A sound's margin in a form that goes on falling where a linear roll-off has reached 0.

    With `u` the share of the span travelled and `q` the least roll-off that is heard, Linear is heard while
    `u + q <= 1`, and LinearSquare while `u + sqrt(q) <= 1`.
    """
    near, far, mode = pairs.sources.near, pairs.sources.far, pairs.sources.mode
    inverse = spare + log(laws.roll_off(distance, near, far, jnp.int32(laws.INVERSE)))
    travelled = (distance - near) / clamp(far - near, _SHORTEST, VAST)
    fading = -jnp.logaddexp(log(travelled), jnp.where(mode == laws.LINEAR, -spare, -spare / 2))
    fading = jnp.where(mode == laws.INVERSE_TAPERED, jnp.minimum(inverse, fading), fading)
    return jnp.where(laws.fades_out(mode), fading, inverse)


def memory_margin(memory: Array, age: Array) -> Array:
    """An age that is infinite or NaN belongs to an agent that never heard anything."""
    return jnp.where(age < jnp.inf, jnp.where(age > 0, log(memory) - log(age), CERTAIN), -CERTAIN)


def log_odds(margin: Array, judged: Array | bool, temperature: Array) -> Array:
    return jnp.where(judged, margin / clamp(temperature, _SHORTEST, VAST), NEVER)


@jax.jit
def of_any(odds: Array) -> Array:
    """The log-odds that any of `[A, S]` sources is heard."""
    return jax.nn.logsumexp(odds, axis=1) if odds.shape[1] else jnp.full(len(odds), NEVER, jnp.float32)
