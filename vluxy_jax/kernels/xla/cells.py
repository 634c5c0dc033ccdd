"""A short cut for a crowd in open air: neighbours share a cell of a grid, and try only its most promising sources."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import VAST, clamp, is_finite
from ...scene.order import WIDTH
from ..columns import Hits, Listeners, take, take_all
from ..formulas import ROUNDING, length
from ..pairs import judge
from ..query import Query
from . import dense
from .curve import bulk
from .loops import batch_size, in_chunks

_AGENTS_PER_CELL = 32  # at least, so that choosing a cell's sources costs less than it saves
_MOST_PAIRS = 1 << 22  # of cells and sources
_AGENTS_PER_CHUNK = 2048


def _side(query: Query) -> int:
    """Of the grid, in cells."""
    agents, sources = len(query.listeners.position), len(query.sources.position)
    return math.isqrt(min(agents // _AGENTS_PER_CELL, _MOST_PAIRS // sources, sources))


def suits(query: Query, k: int) -> bool:
    """Whether a cell would hold so few sources that its winners are likely to be on its list."""
    return not query.walls and 4 * k * len(query.sources.position) <= WIDTH * _side(query) ** 2


def search(platform: str, query: Query, k: int) -> tuple[Hits, Array]:
    """`[A, k]` hits, and whether each agent's are sure to be its best."""
    listeners, sources, side = query.listeners, query.sources, _side(query)
    with jax.named_scope("rough"):  # An agent that is not in its cell's box is not sure.
        low, span = bulk(listeners.position, is_finite(listeners.position))
        cuts = jnp.where(jnp.arange(3) == jnp.argmin(span), 1, side)
        size, stride = span / cuts.astype(jnp.float32), jnp.cumprod(cuts) // cuts
        per_length = 1 / jnp.maximum(size, 1e-20)
    place = jnp.arange(side**2, dtype=jnp.int32)[:, None] // stride[None] % cuts[None]
    boxes = jnp.stack([low[None] + (place.astype(jnp.float32) + end) * size[None] for end in (-0.01, 1.01)])
    rows, ceiling = _lists(query, boxes)
    listed = take_all(sources, rows)

    def of_agents(agent: Array) -> tuple[Hits, Array]:
        ears = take_all(listeners, agent)
        steps = clamp((ears.position - low[None]) * per_length[None], 0, cuts[None].astype(jnp.float32) - 1)
        cell = (steps.astype(jnp.int32) * stride[None]).sum(1, dtype=jnp.int32)
        row = take(rows, cell)
        allowed = jnp.bool_(True) if query.mask is None else query.mask[agent[:, None], row]
        hits = judge(query, Listeners(*(column[:, None] for column in ears)), take_all(listed, cell), row, allowed)
        hits, beyond = dense.best(hits, k), take(ceiling, cell)
        is_inside = ((take(boxes[0], cell) <= ears.position) & (ears.position <= take(boxes[1], cell))).all(1)
        return hits, is_inside & ((beyond < 0) | (hits.loudness[:, -1] > beyond))

    return in_chunks(of_agents, len(listeners.position), batch_size(platform, _AGENTS_PER_CHUNK))


def _lists(query: Query, boxes: Array) -> tuple[Array, Array]:
    """For `[2, C, 3]` boxes, the `[C, 16]` rows that could be loudest there, and how loud any other could be, or -1."""
    sources = type(query.sources)(*(column[None] for column in query.sources))
    low, high = boxes[:, :, None]
    outside = [
        jnp.maximum(low[..., i] - sources.position[..., i], sources.position[..., i] - high[..., i]) for i in range(3)
    ]
    gap = length([clamp(part, 0, VAST) for part in outside]) * (1 - ROUNDING)
    keenest = query.listeners._replace(threshold=query.listeners.threshold.min(), range=query.listeners.range.max())
    loudness = query.law.open_air(sources, gap) * (1 + ROUNDING)
    is_audible = (sources.channels != 0) & query.law.is_audible(keenest, loudness, gap)
    # Without the barrier, XLA merges the slices below into `top_k`, and then sorts everything.
    bounds, rows = jax.lax.optimization_barrier(jax.lax.top_k(jnp.where(is_audible, loudness, -1), WIDTH + 1))
    return rows[:, :-1].astype(jnp.int32), bounds[:, -1]
