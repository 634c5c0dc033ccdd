"""Quotients, roots and powers of float32 that round the same way on every device.

XLA's GPU division and root may be two ulps out, so that `a / a` is not 1 and ties break at random. Off the CPU, each
is taken as an estimate and corrected in integers, since float64 is slow on most cards. Tangents are the estimate's.

CI follows each inexact operation of a tick compiled for a card. It must end in the scope `CORRECTION` or in a gradient,
unless it is in the scope "rough", which marks those that affect only speed or whose error is allowed for.
"""

from __future__ import annotations

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from .targets import CPU, at_lowering

CORRECTION = "correction"

_FRACTION_BITS = 23
_ONE = 1 << _FRACTION_BITS  # the mantissa of a power of two
_BIAS = 127
_WHOLE_BITS = 31  # of an exponent of `power`, which stops at 2**30
_FINE_BITS = 20  # A sum of walls is a multiple of 2**-20.


def divide(a: Array, b: Array) -> Array:
    """`a / b`, correctly rounded. Off the CPU, one that overflows or involves a subnormal is left as estimated."""
    return at_lowering(_off_cpu, a / b, a, b, exact=_nearest_quotient)


def sqrt(x: Array) -> Array:
    """The root, correctly rounded. Off the CPU, that of a subnormal is left as estimated."""
    return at_lowering(_off_cpu, jnp.sqrt(x), x, exact=_nearest_root)


def power(base: Array, exponent: Array) -> Array:
    """`base ** exponent`, for a base from 0 to 1 and a sum of walls. Exact powers come out exact."""
    return at_lowering(_off_cpu, base**exponent, base, exponent, exact=_by_squares_and_roots)


def _off_cpu(platform: str, estimate: Array, *operands: Array, exact: Callable[..., Array]) -> Array:
    if platform == CPU or estimate.dtype != jnp.float32:
        return estimate
    return exact(estimate, *(jnp.broadcast_to(operand.astype(jnp.float32), estimate.shape) for operand in operands))


def _bits(x: Array) -> Array:
    return jax.lax.bitcast_convert_type(x, jnp.int32)


def _exponent(x: Array) -> Array:
    return _bits(x) >> _FRACTION_BITS & 0xFF


def _mantissa(x: Array) -> Array:
    return _bits(x) & (_ONE - 1) | _ONE


def _is_normal(x: Array) -> Array:
    return (_exponent(x) > 0) & (_exponent(x) < 0xFF)


@jax.named_scope(CORRECTION)
def _corrected(estimate: Array, exponent: Array, usable: Array, miss: Callable[[Array], tuple[Array, Array]]) -> Array:
    """Moves an estimate, by up to 30 ulps, to the float that is nearest the truth, whose biased `exponent` is given.

    `miss(mantissa)` is a residual, which is 0 at the truth, and how much it falls for each ulp. Its products overflow,
    but the residual is small, so their low 32 bits are enough.
    """
    bits = _bits(estimate)
    size = bits & 0x7FFFFFFF
    guess = size - ((exponent - 1) << _FRACTION_BITS)
    step = jax.lax.div(*miss(guess))
    residual, slope = miss(guess + step)
    step += (2 * residual > slope).astype(jnp.int32) - (2 * residual <= -slope).astype(jnp.int32)
    usable &= size != 0  # It was flushed, so it is not near.
    return jax.lax.bitcast_convert_type(bits + jnp.where(usable, step, 0), jnp.float32)


def _nearest_quotient(estimate: Array, a: Array, b: Array) -> Array:
    top, bottom = _mantissa(a), _mantissa(b)
    borrow = (top < bottom).astype(jnp.int32)
    top <<= _FRACTION_BITS + borrow
    exponent = _exponent(a) - _exponent(b) + _BIAS - borrow
    usable = _is_normal(a) & _is_normal(b) & (exponent > 0) & (exponent < 0xFF)
    return _corrected(estimate, exponent, usable, lambda guess: (top - guess * bottom, bottom))


def _nearest_root(estimate: Array, x: Array) -> Array:
    doubled = _exponent(x) + _BIAS
    square = _mantissa(x) << (_FRACTION_BITS + (doubled & 1))
    usable = _is_normal(x) & (x > 0)
    return _corrected(estimate, doubled >> 1, usable, lambda guess: (square - guess * guess, 2 * guess))


def _by_squares_and_roots(_estimate: Array, base: Array, exponent: Array) -> Array:
    """As `muffle` in native/search/laws.h, and with the same bits. A loop would cost a card a launch at each turn."""
    exponent = jnp.minimum(exponent, 2.0 ** (_WHOLE_BITS - 1))
    whole = exponent.astype(jnp.int32)
    fine = ((exponent - whole.astype(jnp.float32)) * 2.0**_FINE_BITS).astype(jnp.int32)
    factor, square, root = jnp.ones_like(base), base, base
    for bit in range(_WHOLE_BITS):
        factor = jnp.where(whole & (1 << bit) != 0, factor * square, factor)
        square *= square
    for bit in reversed(range(_FINE_BITS)):
        root = _shared_sqrt(root)
        factor = jnp.where(fine & (1 << bit) != 0, factor * root, factor)
    return factor


_shared_sqrt = jax.jit(sqrt)  # traced and lowered once, not once for each bit
