"""Asks the exact search, with its limits loosened, which sources have the widest margins. It has no gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..._geometry import VAST, clamp
from ..._targets import at_lowering
from ...kernels import backends, laws
from ...kernels.backends.corners import search_round_on
from ...kernels.bends import Found, no_routes
from ...kernels.columns import Listeners, Sources, silence
from ...kernels.formulas import CERTAIN, INVERSE, LOUDEST, fades_out, log
from ...kernels.query import Query

_ALMOST_CLEAR = np.nextafter(np.float32(1), np.float32(0))  # an Occlusion at which walls are still counted
_POINT = 1e-6  # the least `near` of a source that stands in for another
_FAINT = 1e-4  # a noise that such a source could miss
_RIVALS = 4
_WIDER = 1e-5  # than the best margin so far, so that rounding does not find that one again
_MOST_EXPONENT = 60
_PRESENCES = np.array([[0.5, np.inf], [0.03, 0.5], [0, 0.03]], np.float32)

Search = Callable[[Query, int], Found]


def candidates(backend: str, query: Query, k: int, depth: Array | float, moving: bool = False) -> Found:
    """Each listener's `[A, k]` best sources, of those whose margin is above `-depth`. The very best is among them.

    Only the rows, the wall counts and the routes are to be relied on. If `moving`, there may be more than `k`.
    """
    query, depth = jax.lax.stop_gradient((query, jnp.float32(depth)))

    def ranked(search: Callable[..., Found]) -> Found:
        if query.law is laws.NOISES:
            return _of_noises(partial(search, backend), query, k, depth)
        return _of_sounds(partial(search, backend), query, k, depth, moving)

    if query.bends is None:
        return ranked(_straight)
    if not moving:
        return ranked(_by_any_way)
    # A blur changes which way is the best, so a source needs its route even where the straight way is louder.
    return _joined(ranked(_round_corners), ranked(_straight))


def candidates_by_presence(
    backend: str, query: Query, k: int, depth: Array | float, moving: bool, presence: Array
) -> Found:
    """`k` likely sources, `k` unlikely ones and `k` all but absent, so that the absent cannot crowd out the rest."""

    def between(ends: Array) -> Found:
        channels = jnp.where((presence >= ends[0]) & (presence < ends[1]), query.sources.channels, 0)
        return candidates(backend, replace(query, sources=query.sources._replace(channels=channels)), k, depth, moving)

    return jax.tree.map(lambda each: jnp.concatenate(list(each), 1), jax.lax.map(between, _PRESENCES))


def _straight(backend: str, query: Query, k: int) -> Found:
    # At Occlusion 1 the search would count no walls, but the slope there depends on them.
    listeners = query.listeners._replace(occlusion=jnp.minimum(query.listeners.occlusion, _ALMOST_CLEAR))
    hits = backends.judge(backend, k, replace(query, listeners=listeners, bends=None))
    return Found(hits, no_routes(hits.row.shape, query.bends))


def _round_corners(backend: str, query: Query, k: int, to_beat: Found | None = None) -> Found:
    shape = len(query.listeners.position), k
    to_beat = to_beat or Found(silence(shape), no_routes(shape, query.bends))
    return at_lowering(search_round_on, to_beat, replace(query, walls=()), backend=backend, wants_detours=True)


def _by_any_way(backend: str, query: Query, k: int) -> Found:
    return _round_corners(backend, query, k, _straight(backend, query, k))


def _of_sounds(search: Search, query: Query, k: int, depth: Array | float, moving: bool) -> Found:
    threshold = jnp.where(depth < np.inf, query.listeners.threshold * jnp.exp(-depth), 0)
    found = search(replace(query, listeners=query.listeners._replace(threshold=threshold)), k)
    return _joined(found, search(_by_reach(query), k)) if moving else found


def _as_inverse(sources: Sources, near: Array | float) -> Sources:
    one = partial(jnp.full, 1, dtype=jnp.float32)
    return sources._replace(near=one(near), far=one(VAST), mode=jnp.full(1, INVERSE, jnp.int32))


def _by_reach(query: Query) -> Query:
    """Ranks the sounds that fade out by how near they come to reaching each listener, which walls alter but little."""
    listeners, sources = query.listeners, query.sources
    channels = jnp.where(fades_out(sources.mode), sources.channels, 0)
    return replace(
        query,
        listeners=listeners._replace(threshold=jnp.zeros(1, jnp.float32), occlusion=listeners.occlusion**0.25),
        sources=_as_inverse(sources._replace(channels=channels, gain=sources.far), _POINT),
    )


def _joined(first: Found, second: Found) -> Found:
    is_new = (second.hits.row[:, :, None] != first.hits.row[:, None]).all(2)
    second = Found(second.hits.where(is_new), second.routes.where(is_new))
    return jax.tree.map(lambda *both: jnp.concatenate(both, 1), first, second)


def _of_noises(search: Search, query: Query, k: int, depth: Array | float) -> Found:
    """Hearing ranks by loudness at any distance. An Inverse sound ranks by margin, if MinStrength is 0."""
    listeners, sources = query.listeners, query.sources
    near = clamp((listeners.range * listeners.threshold).min(), _POINT, VAST)
    threshold = jnp.exp(-depth) * near / clamp(listeners.range, _POINT / _FAINT, VAST)
    as_sounds = replace(
        query, law=laws.SOUNDS, listeners=listeners._replace(threshold=threshold), sources=_as_inverse(sources, near)
    )
    hits, routes = search(as_sounds, k)
    found = Found(hits._replace(loudness=hits.loudness * (clamp(hits.distance, 0, VAST) / near).clip(1)), routes)
    in_doubt = (listeners.threshold > 0) | ((sources.channels != 0) & (sources.gain < _FAINT)).any()
    return jax.lax.cond(in_doubt.any(), partial(_with_the_best, search), lambda *given: given[1], query, found, depth)


def _with_the_best(search: Search, query: Query, found: Found, depth: Array | float) -> Found:
    """Tightens each listener's options until it hears only what has a wider margin, and searches until nothing has."""
    listeners = query.listeners

    def improve(state: tuple[Found, Array, Array]) -> tuple[Found, Array, Array]:
        best, margin, is_live = state
        factor = jnp.exp(jnp.clip(margin + _WIDER, -_MOST_EXPONENT, _MOST_EXPONENT))
        tightened = listeners._replace(
            channels=jnp.where(is_live, listeners.channels, 0),
            range=clamp(listeners.range / factor, 0, LOUDEST),
            threshold=listeners.threshold * factor,
        )
        rivals = search(replace(query, listeners=tightened), _RIVALS)
        rival, wider = _widest(listeners, rivals)
        is_better = wider > margin
        best = jax.tree.map(partial(jnp.where, is_better[:, None]), rival, best)
        # Round corners, a source is found by its loudest way, which need not be its best.
        may_be_more = rivals.hits.row[:, -1] >= 0 if query.bends is None else is_better
        return best, jnp.maximum(wider, margin), is_better & may_be_more

    best, margin = _widest(listeners, found)
    start = best, jnp.maximum(margin, -depth), margin < _MOST_EXPONENT
    best = jax.lax.while_loop(lambda state: state[2].any(), improve, start)[0]
    is_same = found.hits.row == best.hits.row
    is_last = jnp.arange(is_same.shape[1])[None] == is_same.shape[1] - 1
    is_its_place = jnp.where(is_same.any(1, keepdims=True), is_same, is_last) & (best.hits.row >= 0)
    return jax.tree.map(partial(jnp.where, is_its_place), best, found)


def _widest(listeners: Listeners, found: Found) -> tuple[Found, Array]:
    hits, each = found.hits, Listeners(*(column[:, None] for column in listeners))
    margin = laws.NOISES.margin(each, None, hits.distance, log(hits.loudness), False)  # type: ignore[arg-type]
    margin = jnp.where(hits.row >= 0, margin, -2 * CERTAIN)
    place = margin.argmax(1, keepdims=True)
    return jax.tree.map(lambda values: jnp.take_along_axis(values, place, 1), found), margin.max(1)
