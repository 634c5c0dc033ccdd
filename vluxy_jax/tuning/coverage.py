"""Who in an audience hears a layout of sources: exactly, and as a loss."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.backends.corners import judge_ways
from ..kernels.query import Query
from ..senses.arguments import Inputs
from .audience import Audience
from .descent import batch, blur_at
from .smoothing.margins import log_odds
from .smoothing.sparse import CANDIDATES, of_listeners, searchable, shortlist
from .space import Space

_LISTENERS_IN_A_STEP = 512
_LAYOUTS_AT_ONCE = 32


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Coverage:
    sense: Any
    inputs: Inputs
    space: Space
    movable: Array
    audience: Audience

    def _of_agents(self, **changes: Any) -> Query:
        return searchable(self.sense, self.inputs._replace(sources=replace(self.inputs.sources, **changes)))[0]

    def _query(self, rows: Array, **changes: Any) -> Query:
        query = of_listeners(self._of_agents(**changes), self.audience.agent[rows])
        return replace(query, listeners=query.listeners._replace(position=self.audience.position[rows]))

    def loss(self, position: Array, temperature: Array, key: Array) -> Array:
        rows = batch(jnp.arange(len(self.audience.agent)), _LISTENERS_IN_A_STEP, key)
        query = self._query(rows, position=position)
        found = shortlist(self.sense.backend, query, self.space.walls, CANDIDATES, np.inf, blur_at(temperature))
        return -jax.nn.sigmoid(log_odds(*found.best(), temperature)).mean()

    def constrain(self, position: Array, previous: Array) -> Array:
        return jnp.where(self.movable[:, None], self.space.move(previous, position), previous)

    @jax.jit
    def _hear_each(self, layouts: Array, active: Array, count: int) -> Array:
        query = self._query(jnp.arange(len(self.audience.agent)))

        def hear(row: Array, heard: Array) -> Array:
            moved = replace(query, sources=self._of_agents(position=layouts[row], active=active).sources)
            return heard.at[row].set(judge_ways(self.sense.backend, 1, moved).hits.row[:, 0] >= 0)

        return jax.lax.fori_loop(0, count, hear, jnp.zeros((len(layouts), len(self.audience.agent)), bool))

    def hears(self, layouts: np.ndarray, active: np.ndarray) -> np.ndarray:
        """Who in the audience hears each of a few layouts. They are padded, so that any number compile once."""
        padded = np.resize(layouts, (_LAYOUTS_AT_ONCE, *layouts.shape[1:]))
        return np.asarray(self._hear_each(padded, active, len(layouts)))[: len(layouts)]

    def covers(self, row: int, spots: np.ndarray) -> np.ndarray:
        """Who would hear this source alone, from each spot."""
        alone, parts = np.arange(len(self.movable)) == row, range(_LAYOUTS_AT_ONCE, len(spots), _LAYOUTS_AT_ONCE)
        return np.concatenate(
            [self.hears(part[:, None].repeat(len(alone), 1), alone) for part in np.split(spots, parts)]
        )
