"""A loss on the steps at which people are alerted, whose gradient reaches only the last link of each chain.

The simulation itself stays exact. Only two margins for each person are differentiated, however many steps there are.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.bends import Found
from ..kernels.query import Query
from ..scene import Agents
from ..senses.perception import inputs_of, query_of
from .smoothing.candidates import candidates
from .smoothing.sparse import weighed
from .spreading import Spread

_DEPTH = 4  # temperatures under the limit of hearing, beyond which a near miss pulls too little to be worth finding


def lateness(spread: Spread, observed: Array, temperature: Array) -> Array:
    """Falls as the simulation's steps come nearer to the `observed` ones. Those that are negative are unknown.

    Two links decide a person's step: the nearest miss before it, and what they then heard. One who is late needs both
    to be louder, and one who is early both to be quieter. For one who is on time, they should lie farther apart.
    """
    first, margin, links = _simulate(jax.lax.stop_gradient(spread), _DEPTH * temperature)
    steps, people = len(spread.positions), jnp.arange(len(first))
    # Those who have been alerted no longer listen, so what is not the hit is a miss.
    nearest_miss = jnp.where(margin < 0, margin, -np.inf).argmax(0)
    hit = jnp.minimum(first, steps - 1)

    def cost(step: Array, exists: Array, should_be_louder: Array) -> Array:
        margin, is_found = _margin_at(spread, step, jax.tree.map(lambda each: each[step, people], links))
        wrongness = jax.nn.sigmoid(jnp.where(should_be_louder, -margin, margin) / temperature)
        return jnp.where(exists & is_found & (observed >= 0) & ~spread.alerted, wrongness, 0).sum()

    both = (nearest_miss, hit), (nearest_miss < first, first < steps), (first > observed, first >= observed)
    return jax.vmap(cost)(*map(jnp.stack, both)).sum()


def _query(spread: Spread, sense: Any, agents: Agents, sources: Any) -> Query:
    return query_of(sense, inputs_of(sense, agents, sources, spread.walls))


def _best_margin(spread: Spread, scenes: list[Any], links: list[Found]) -> Array:
    """By either sense. It is -inf where neither has a link."""
    margins = []
    for scene, link in zip(scenes, links, strict=True):
        margin, is_found = weighed(scene[0].backend, _query(spread, *scene), spread.walls, link).best()
        margins.append(jnp.where(is_found, margin, -np.inf))
    return jnp.stack(margins).max(0)


def _simulate(spread: Spread, depth: Array) -> tuple[Array, Array, list[Found]]:
    """Each person's first step and, for each step, their widest margin and the best source of each sense."""

    def advance(first: Array, step: Array) -> tuple[Array, Any]:
        scenes = spread._scenes(step, first)
        links = [candidates(scene[0].backend, _query(spread, *scene), 1, depth) for scene in scenes]
        margin = _best_margin(spread, scenes, links)
        return jnp.where(margin >= 0, step, first), (margin, links)

    first, (margin, links) = jax.lax.scan(
        advance, spread._at_first(), jnp.arange(len(spread.positions), dtype=jnp.int32)
    )
    return first, margin, links


def _margin_at(spread: Spread, step: Array, links: list[Found]) -> tuple[Array, Array]:
    """Each person's margin at a step of their own, for which they get a shouter of their own."""
    people, (hits, routes) = jnp.arange(len(step), dtype=jnp.int32), links[0]
    agents, shouter = Agents.create(spread.positions[step, people]), jnp.maximum(hits.row[:, 0], 0)
    shouts = replace(spread.shouts, position=spread.positions[step, shouter], loudness=spread.shouts.loudness[shouter])
    own = Found(hits._replace(row=jnp.where(hits.row >= 0, people[:, None], -1)), routes)
    scenes = [(spread.hearing, agents, shouts), (spread.sounds, agents, spread.alarms)]
    margin = _best_margin(spread, scenes[: len(links)], [own, *links[1:]])
    return jnp.where(margin > -np.inf, margin, 0), margin > -np.inf
