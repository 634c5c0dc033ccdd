"""By how much each source is heard, as a logarithm that is at least 0 exactly when it is."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import VAST, clamp
from ...kernels.bends import Routes, path_and_detour, share_after
from ...kernels.formulas import CERTAIN, LEFT_BY_A_DECIBEL, SHORTEST, log
from ...kernels.laws import Law
from ...kernels.paths import distance_between
from .pairs import Pairs
from .walls import InTheWay, capped

NEVER = -1e30  # the log-odds of a pair that is not judged


def margins(law: Law, pairs: Pairs, straight: InTheWay, routes: Routes | None, moving: bool) -> Array:
    """Each pair's margin by its best way: through what is on the `straight` one, or by one of its `routes`.

    It is `arrive` and `arrive_round` in logarithms, which cannot underflow.
    """
    listeners, sources, bends = pairs.listeners, pairs.sources, pairs.bends
    distance = distance_between(listeners.position, sources.position)
    best = law.margin(
        listeners, sources, distance, log(sources.gain) + _log_left(straight, listeners.occlusion), moving
    )
    if routes is None or bends is None:
        return best
    for way in range(bends.ways):
        route = routes.of_way(way)
        path, detour = path_and_detour(bends.graph, listeners.position, sources.position, route)
        left = _log_share(detour, bends.wavelength, bends.damping)
        left += _log_left(InTheWay(capped(route.walls, listeners.limit), route.loss_db), listeners.occlusion)
        margin = law.margin(listeners, sources, path, log(sources.gain) + left, moving)
        # A soft maximum would count a source once for each of its ways.
        best = jnp.where(route.exists & (bends.wavelength > 0) & (margin > best), margin, best)
    return best


def _log_left(met: InTheWay, occlusion: Array) -> Array:
    left = met.walls * log(occlusion)
    return left if met.loss_db is None else left + met.loss_db * math.log(LEFT_BY_A_DECIBEL)


def _log_share(detour: Array, wavelength: Array, damping: Array) -> Array:
    damped = jnp.where(damping > 0, detour * log(damping), jnp.where(detour > 0, -CERTAIN, 0))
    return damped + log(share_after(detour, wavelength, jnp.ones_like(damping)))


def memory_margin(memory: Array, age: Array) -> Array:
    """An age that is infinite or NaN belongs to an agent that never heard anything."""
    return jnp.where(age < jnp.inf, jnp.where(age > 0, log(memory) - log(age), CERTAIN), -CERTAIN)


def log_odds(margin: Array, judged: Array | bool, temperature: Array) -> Array:
    return jnp.where(judged, margin / clamp(temperature, SHORTEST, VAST), NEVER)


@jax.jit
def of_any(odds: Array) -> Array:
    """The log-odds that any of `[A, S]` sources is heard."""
    return jax.nn.logsumexp(odds, axis=1) if odds.shape[1] else jnp.full(len(odds), NEVER, jnp.float32)
