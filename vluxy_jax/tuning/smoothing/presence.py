"""The chance of hearing sources that may not exist.

Each function returns that chance and the chance of hearing nothing, since either may be too small to take from 1.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

_SUREST = 30  # log-odds whose exponential can still be squared


def of_the_best(odds: Array, presence: Array) -> tuple[Array, Array]:
    """The expected chance of the best source that exists, from `[A, K]` log-odds."""
    order = jnp.argsort(-jax.lax.stop_gradient(odds), axis=1)
    odds, presence = (jnp.take_along_axis(values, order, 1) for values in (odds, presence))
    none_so_far = jnp.cumprod(jnp.pad(1 - presence, ((0, 0), (1, 0)), constant_values=1), 1)
    is_best = presence * none_so_far[:, :-1]
    return (is_best * jax.nn.sigmoid(odds)).sum(1), (is_best * jax.nn.sigmoid(-odds)).sum(1) + none_so_far[:, -1]


def of_the_sum(odds: Array, presence: Array) -> tuple[Array, Array]:
    """As if the sources' odds added up."""
    total = (presence / (1 - presence + jnp.exp(-jnp.clip(odds, -2 * _SUREST, _SUREST)))).sum(1)
    neither = 1 / (1 + total)
    return jnp.where(total > 1, 1 - neither, total * neither), neither
