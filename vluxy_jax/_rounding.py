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

from ._targets import CPU, at_lowering

CORRECTION = "correction"

_FRACTION_BITS = 23
_ONE = 1 << _FRACTION_BITS  # the mantissa of a power of two
_BIAS = 127
_WHOLE_BITS = 31  # of an exponent of `power`, which stops at 2**30
_FINE_BITS = 20  # A sum of walls is a multiple of 2**-20.
_TERMS = 0.69315131, 0.24016445, 0.05579991, 0.00901703, 0.00186713  # of a polynomial for `2 ** x - 1`


def divide(a: Array, b: Array) -> Array:
    """`a / b`, correctly rounded. Off the CPU, one that overflows or involves a subnormal is left as estimated."""
    return at_lowering(_off_cpu, a / b, a, b, exact=_nearest_quotient)


def sqrt(x: Array) -> Array:
    """The root, correctly rounded. Off the CPU, that of a subnormal is left as estimated."""
    return at_lowering(_off_cpu, jnp.sqrt(x), x, exact=_nearest_root)


def power(base: Array, exponent: Array) -> Array:
    """`base ** exponent`, for a base from 0 to 1 and a sum of walls. Exact powers come out exact."""
    return at_lowering(_power_on, base**exponent, base, exponent)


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


def _power_on(platform: str, estimate: Array, base: Array, exponent: Array) -> Array:
    if estimate.dtype != jnp.float32:
        return estimate
    if platform != CPU:
        return _by_squares_and_roots(base, jnp.minimum(exponent, 2.0 ** (_WHOLE_BITS - 1)), _WHOLE_BITS, _FINE_BITS)
    # A CPU's own power takes one value at a time. Unless the base is a power of two, an exact result needs few bits.
    few_bits = jnp.floor(jnp.where(exponent < 16, exponent, 0) * 2) / 2
    mantissa, twos = jnp.frexp(base)
    halvings = (exponent - few_bits) * (jnp.where(mantissa == 0.5, 1, -jnp.log2(mantissa)) - twos.astype(jnp.float32))
    halvings = jnp.where(halvings < _BIAS + 1, halvings, _BIAS + 1)
    whole = jnp.floor(halvings)
    divisor = ((whole.astype(jnp.int32) + _BIAS) << _FRACTION_BITS).view(jnp.float32) * _two_to(halvings - whole)
    return _by_squares_and_roots(base, few_bits, 4, 1) / divisor  # XLA works a quotient out only once.


def two_to(x: Array) -> Array:
    """`2 ** x` for an x that is not negative, within 2e-7. It has the bits of `two_to` in native/search/laws.h."""
    x = jnp.minimum(x, _BIAS + 1)
    whole = x.astype(jnp.int32)
    fraction, rest = x - whole.astype(jnp.float32), jnp.zeros_like(x)
    for term in reversed(_TERMS):
        rest = jnp.maximum(fraction * (rest + term), -1)  # The maximum keeps XLA from fusing a product into a sum.
    return ((whole + _BIAS) << _FRACTION_BITS).view(jnp.float32) * (rest + 1)


def _two_to(x: Array) -> Array:
    """`2 ** x` from 0 to 1, within 2e-7. It is 1 at 0."""
    a, b, c, d, e = _TERMS
    return 1 + x * (a + x * (b + x * (c + x * (d + x * e))))


def _by_squares_and_roots(base: Array, exponent: Array, whole_bits: int, fine_bits: int) -> Array:
    """As `muffle` in native/search/laws.h, and with the same bits. A loop would cost a card a launch at each turn."""
    whole = exponent.astype(jnp.int32)
    fine = ((exponent - whole.astype(jnp.float32)) * 2.0**fine_bits).astype(jnp.int32)
    factor, square, root = jnp.ones_like(exponent), base, base
    for bit in range(whole_bits):
        factor *= jnp.where(whole & (1 << bit) != 0, square, 1)
        square *= square
    for bit in reversed(range(fine_bits)):
        root = _shared_sqrt(root)
        factor *= jnp.where(fine & (1 << bit) != 0, root, 1)
    return factor


_shared_sqrt = jax.jit(sqrt)  # traced and lowered once, not once for each bit
