"""The listeners for whom sources are placed: the given ones, and others like them.

A layout that is chosen for a sample of points alone reaches just those points, and misses the floor between them.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.spatial import KDTree

from ..kernels import backends
from ..kernels.columns import Segments
from ..kernels.query import Query, losses_of

_MOST_GIVEN = 8192
_OTHERS = 12_288
_STROLLS = 12
_NEIGHBOURS = 4
_GIVEN_SHARE = 0.1


class Audience(NamedTuple):
    """A row for each listener. The given ones come first."""

    agent: np.ndarray  # whose options it has
    position: np.ndarray  # in space
    is_given: np.ndarray

    def weights(self) -> np.ndarray:
        """What each is worth. The given ones weigh little, unless they are all."""
        return np.where(self.is_given, _GIVEN_SHARE / self.is_given.sum(), (1 - _GIVEN_SHARE) / _OTHERS)


def as_given(query: Query, listening: np.ndarray, random: np.random.Generator) -> Audience:
    agent = np.sort(random.permutation(listening)[:_MOST_GIVEN]).astype(np.int32)
    return Audience(agent, np.asarray(query.listeners.position)[agent], np.ones(len(agent), bool))


def sampled(backend: str, query: Query, listening: np.ndarray, random: np.random.Generator) -> Audience:
    """The others start at the given ones, and stroll about the floor that is near those and in their sight."""
    places, others = np.asarray(query.listeners.position), np.resize(random.permutation(listening), _OTHERS)
    points, at = np.unique(places[listening], axis=0), places[others]
    tree, neighbours = KDTree(points), min(_NEIGHBOURS, len(points))
    gaps = tree.query(points[:: len(points) // 1000 + 1], [min(2, len(points))])[0]
    for _ in range(_STROLLS):
        goal = (at + random.normal(0, 2 * np.median(gaps), at.shape) * [1, 0, 1]).astype(np.float32)
        distance, nearest = tree.query(goal, range(1, neighbours + 1))
        is_seen = np.any([_is_clear(backend, query, points[rows], goal) for rows in nearest.T], 0)
        is_within = ((goal >= points.min(0)) & (goal <= points.max(0))).all(1) & (distance[:, 0] <= 3 * np.median(gaps))
        at = np.where((is_seen & is_within)[:, None], goal, at)
    both = zip(as_given(query, listening, random), (others.astype(np.int32), at, np.zeros(_OTHERS, bool)), strict=True)
    return Audience(*map(np.concatenate, both))


@partial(jax.jit, static_argnums=0)
def _is_clear(backend: str, query: Query, start: Array, end: Array) -> Array:
    zeros, nobody = jnp.zeros(len(start), jnp.float32), jnp.full(len(start), -1, jnp.int32)
    lines = Segments(start, end, zeros, zeros, zeros + 1, nobody, nobody)
    return backends.count(backend, lines, query.walls) + backends.count(backend, lines, losses_of(query.walls)) == 0
