"""How loudness falls with distance and with walls. No value or gradient here is ever NaN."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from .._geometry import VAST, clamp
from .._rounding import divide, power, sqrt, two_to

INVERSE, LINEAR, LINEAR_SQUARE, INVERSE_TAPERED = range(4)
LOUDEST = float(jnp.finfo(jnp.float32).max)
CERTAIN = 1e3  # a logarithm beyond any that finite numbers give
SHORTEST = 1e-9  # the least length that a smooth law divides by
# Bounds and values come from different compiled loops, which may round differently.
ROUNDING = 1e-6
LEFT_BY_A_DECIBEL = 10 ** (-1 / 20)
_HALVINGS_PER_DECIBEL = 0.166096405
_TINY = 1e-30


def length(offset: list[Array]) -> Array:
    """The length of a vector given by components. Its gradient at zero is zero."""
    # XLA fuses a product into a sum, or not, by the array's shape. With the maximum, the bits are always the same.
    x, y, z = (jnp.maximum(component * component, -1) for component in offset)
    square = x + y + z
    return jnp.where(square > 0, sqrt(jnp.where(square > 0, square, 1)), 0)


def roll_off_span(min_distance: Array, max_distance: Array) -> tuple[Array, Array]:
    """Finite distances with `0 <= near <= far`, which `roll_off` needs."""
    near, far = clamp(min_distance, 0, VAST), clamp(max_distance, 0, VAST)
    return near, jnp.where(far > near, far, near)


def roll_off(distance: Array, near: Array, far: Array, mode: Array) -> Array:
    """The share of a sound's volume that is left at a distance."""
    held = jnp.where(distance > far, far, jnp.where(distance > near, distance, near))
    inverse = jnp.where(held > 0, divide(near, jnp.where(held > 0, held, 1)), 1)
    linear = divide(far - held, jnp.where(far > near, far - near, 1))
    square = linear * linear
    factor = jnp.where(mode == INVERSE_TAPERED, jnp.minimum(inverse, square), inverse)
    factor = jnp.where(mode == LINEAR, linear, jnp.where(mode == LINEAR_SQUARE, square, factor))
    return jnp.where(distance > near, factor, 1)


def fades_out(mode: Array) -> Array:
    """Whether a sound of this mode is silent beyond `far`."""
    return (mode >= LINEAR) & (mode <= INVERSE_TAPERED)


def reach(loudness: Array, hearing_range: Array) -> Array:
    """How far a noise carries. Both arguments are finite, so that this is never `0 * inf`."""
    return hearing_range * loudness


def strength(loudness: Array, distance: Array, hearing_range: Array) -> Array:
    """What is left of a noise at a distance."""
    carries = reach(loudness, hearing_range)
    fading = (carries > 0) & (carries < VAST) & (distance < carries)
    share = 1 - divide(jnp.where(fading, distance, 0), jnp.where(fading, carries, 1))
    return jnp.where((carries > 0) & (distance >= carries), 0, loudness * share)


def muffle(occlusion: Array, walls: Array) -> Array:
    """`occlusion ** walls`."""
    sealed = jnp.where(walls == 0, 1, jnp.where(walls == 1, occlusion, 0))
    return jnp.where(occlusion > 0, power(jnp.where(occlusion > 0, occlusion, 1), walls), sealed)


def less_by(loudness: Array, loss_db: Array) -> Array:
    """`loudness * 10 ** (-loss_db / 20)`. It never rises with the loss, which has no gradient."""
    return divide(loudness, two_to(jax.lax.stop_gradient(loss_db) * _HALVINGS_PER_DECIBEL))


def log(value: Array) -> Array:
    """A logarithm that is finite at 0 and at infinity, and so is its gradient."""
    return jnp.where(value > _TINY, jnp.log(clamp(value, _TINY, LOUDEST)), -CERTAIN)
