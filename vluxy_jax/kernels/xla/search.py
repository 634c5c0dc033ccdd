"""Finds the k loudest sources for each agent."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ...scene.rows import is_finite
from ..pairs import judge_in_open_air, judge_through_walls
from ..query import Hits, Query, is_audible, outranks, silence, take, take_all
from .loops import DONE, ROOT, advance, in_chunks, skip
from .source_tree import SourceTree
from .trace import Tracer

_FEW_SOURCES = 32
_STEPS_BETWEEN_JUDGEMENTS = 8

Muffler = Callable[[Array, Hits], Hits]


def search(query: Query, k: int) -> Hits:
    """`[A, k]`, loudest first."""
    tracer = None if query.walls is None else Tracer(query.walls)

    def through_walls(agent: Array, hits: Hits) -> Hits:
        return hits if tracer is None else judge_through_walls(query, agent, hits, lambda rays, _: tracer.count(rays))

    if len(query.sources.position) <= _FEW_SOURCES:
        work = partial(_try_all, query, k, through_walls)
    else:
        work = partial(_walk_tree, query, k, through_walls, SourceTree(query.sources))
    return in_chunks(lambda agent: Hits(*(values.T for values in work(agent))), len(query.listeners.position))


def _insert(ranked: Hits, new: Hits) -> Hits:
    """Puts `[C]` hits in their places among `[k, C]` ranked ones."""
    new = Hits(*(values[None] for values in new))
    above = (new.row >= 0) & outranks(new, ranked)
    pushed_down = jnp.concatenate([jnp.zeros_like(above[:1]), above[:-1]])
    return Hits(
        *(
            jnp.where(pushed_down, jnp.roll(old, 1, 0), jnp.where(above, value, old))
            for old, value in zip(ranked, new, strict=True)
        )
    )


def _try_all(query: Query, k: int, through_walls: Muffler, agent: Array) -> Hits:
    row = jnp.arange(len(query.sources.position), dtype=jnp.int32)[:, None]
    hits = through_walls(agent[None], judge_in_open_air(query, agent[None], row))
    return jax.lax.scan(lambda ranked, new: (_insert(ranked, new), None), silence((k, len(agent))), hits)[0]


def _walk_tree(query: Query, k: int, through_walls: Muffler, tree: SourceTree, agent: Array) -> Hits:
    """Walls only lower loudness, so a ray is cast only to a source that would be ranked if it had none."""
    listeners = take_all(query.listeners, agent)
    listening = (listeners.channels != 0) & is_finite(listeners.position)
    position = [jnp.where(listening, listeners.position[:, i], 0) for i in range(3)]
    bound = partial(tree.bound, query.noises, position=position)

    def descend(_: Array, node: Array) -> Array:
        return 2 * node + outranks(bound(2 * node + 1), bound(2 * node)).astype(jnp.int32)

    root = jnp.full(agent.shape, ROOT, jnp.int32)
    # Starting at a likely winner lets the walk skip most of the tree.
    path = jax.lax.fori_loop(0, tree.depth, descend, root) - tree.first_leaf

    def next_contender(node: Array, weakest: Hits) -> tuple[Array, Hits]:
        def could_rank(node: Array) -> Array:
            best = bound(tree.mirror(node, path))
            return is_audible(query.noises, listeners, best.loudness, best.distance) & outranks(best, weakest)

        def seek(state: tuple[Array, Hits]) -> tuple[Array, Hits]:
            node, found = state
            seeking = found.row < 0
            ahead = advance(node, could_rank, tree.first_leaf, _STEPS_BETWEEN_JUDGEMENTS)
            leaf = tree.mirror(ahead, path)
            at_leaf = ahead >= tree.first_leaf
            hit = judge_in_open_air(query, agent, take(tree.lowest_row, leaf))
            is_source = at_leaf & (leaf - tree.first_leaf < len(query.sources.position))
            hit = hit.where(is_source & outranks(hit, weakest))
            node = jnp.where(seeking, jnp.where(at_leaf, skip(ahead), ahead), node)
            return node, jax.tree.map(partial(jnp.where, seeking), hit, found)

        def any_seeking(state: tuple[Array, Hits]) -> Array:
            return jnp.any((state[0] != DONE) & (state[1].row < 0))

        return jax.lax.while_loop(any_seeking, seek, (node, silence(agent.shape)))

    def cast(state: tuple[Array, Hits]) -> tuple[Array, Hits]:
        node, ranked = state
        node, contender = next_contender(node, Hits(*(values[-1] for values in ranked)))
        return node, _insert(ranked, through_walls(agent, contender))

    start = jnp.where(listening, root, DONE), silence((k, len(agent)))
    return jax.lax.while_loop(lambda state: jnp.any(state[0] != DONE), cast, start)[1]
