"""By how much each source is heard, as a logarithm that is at least 0 exactly when it is."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import VAST, clamp
from ...kernels.formulas import CERTAIN, SHORTEST, log
from ...kernels.laws import Law
from ...kernels.paths import distance_between
from .pairs import Pairs

NEVER = -1e30  # the log-odds of a pair that is not judged


def margins(law: Law, pairs: Pairs, walls: Array, moving: bool) -> Array:
    """Each pair's margin, with `walls` in the way. It is `arrive` in logarithms, which cannot underflow."""
    listeners, sources, _ = pairs
    distance = distance_between(listeners.position, sources.position)
    return law.margin(listeners, sources, distance, log(sources.gain) + walls * log(listeners.occlusion), moving)


def memory_margin(memory: Array, age: Array) -> Array:
    """An age that is infinite or NaN belongs to an agent that never heard anything."""
    return jnp.where(age < jnp.inf, jnp.where(age > 0, log(memory) - log(age), CERTAIN), -CERTAIN)


def log_odds(margin: Array, judged: Array | bool, temperature: Array) -> Array:
    return jnp.where(judged, margin / clamp(temperature, SHORTEST, VAST), NEVER)


@jax.jit
def of_any(odds: Array) -> Array:
    """The log-odds that any of `[A, S]` sources is heard."""
    return jax.nn.logsumexp(odds, axis=1) if odds.shape[1] else jnp.full(len(odds), NEVER, jnp.float32)
