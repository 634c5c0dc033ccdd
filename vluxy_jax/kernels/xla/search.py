"""Finds the k loudest sources for each agent."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ..._geometry import is_finite
from ...scene.order import WIDTH
from ..columns import Hits, Listeners, Segments, silence, take, take_all
from ..formulas import ROUNDING
from ..pairs import judge_pairs
from ..paths import distance_between, flattened
from ..query import Blockers, Query, is_judged, outranks
from . import cells, dense
from .loops import as_records, batch_size, drain, in_chunks
from .source_tree import best_case, by_owner, wide_tree
from .trace import count_chunk
from .walk import END, Stop, as_bits, as_flags, lanes, next_leaf

_FEW_SOURCES = 32
_FEW_SOURCES_AMONG_FEW_WALLS = 64
_PAIRS_PER_CHUNK = 1 << 18
_AGENTS_PER_DENSE_CHUNK = 256
_AGENTS_PER_CHUNK = 1 << 15
_AGENTS_PER_CAST = 1024
_AGENTS_PER_STEP = 128
_AT_HOME = -1
_TINY = 1e-15


def _is_small(query: Query) -> bool:
    """Whether to try everything. The number of agents has no say, so that sharding them changes no bit."""
    return len(query.sources.position) <= _FEW_SOURCES_AMONG_FEW_WALLS and all(table.few for table in query.walls)


@partial(jax.jit, static_argnames=("platform", "k"))  # so that it is not traced again at each lowering
def search(platform: str, query: Query, k: int) -> Hits:
    """`[A, k]`, loudest first."""
    agents = len(query.listeners.position)
    if _is_small(query):
        if agents * len(query.sources.position) <= _PAIRS_PER_CHUNK:
            return dense.search(query, k)
        batch = _PAIRS_PER_CHUNK // len(query.sources.position)
        return in_chunks(lambda rows: dense.search(_of_agents(query, rows), k), agents, batch_size(platform, batch))
    if len(query.sources.position) <= _FEW_SOURCES:
        return in_chunks(partial(_try_all, platform, query, k), agents, batch_size(platform, _AGENTS_PER_DENSE_CHUNK))
    tree, rows = _TreeSearch(platform, query, k), jnp.arange(agents, dtype=jnp.int32)
    if cells.suits(query, k):
        return tree.finish(*cells.search(platform, query, k))
    homes = in_chunks(tree.home, agents, tree.agents_per_cast)
    if agents <= _AGENTS_PER_CHUNK:
        return tree.run(rows, homes)
    # In a large world, neighbours in a batch should read the same leaves.
    homes, order = jax.lax.sort((homes, rows), num_keys=1, is_stable=False)
    batch = batch_size(platform, _AGENTS_PER_CHUNK)
    in_order = in_chunks(lambda rows: tree.run(take(order, rows), take(homes, rows)), agents, batch)
    return jax.tree.map(lambda values: jnp.zeros_like(values).at[order].set(values, unique_indices=True), in_order)


def _judge(platform: str, query: Query, agent: Array, row: Array, to_beat: Array | float = 0) -> Hits:
    """A hit that is quieter than `to_beat` may be given too few walls, though enough to stay so."""
    listeners = take_all(query.listeners, agent)
    least = jnp.maximum(to_beat, query.law.least_loudness(listeners))

    def count(lines: Segments, walls: tuple[Blockers, ...], loudness: Array, occlusion: Array | float) -> Array:
        limit = jnp.minimum(lines.limit, _walls_to_fall(loudness, least, jnp.asarray(occlusion, jnp.float32)))
        return count_chunk(platform, flattened(lines._replace(limit=limit)), walls).reshape(limit.shape)

    return judge_pairs(query, agent, row, count)


@jax.named_scope("rough")
def _walls_to_fall(loudness: Array, least: Array, occlusion: Array) -> Array:
    """A number of walls that takes `loudness` well below `least`, or infinity."""
    falls = (least > _TINY) & (loudness < 1 / _TINY) & (occlusion < 0.99)
    drop = jnp.log(jnp.maximum(loudness / jnp.where(falls, least, 1), 1)) + 0.01
    return jnp.where(falls, drop / -jnp.log(jnp.clip(occlusion, _TINY, 0.99)), jnp.inf)


def _insert(ranked: Hits, new: Hits) -> Hits:
    """Puts `[C]` hits in their places among `[C, k]` ranked ones."""
    new = Hits(*(values[:, None] for values in new))
    above = (new.row >= 0) & outranks(new, ranked)
    pushed_down = jnp.pad(above[:, :-1], ((0, 0), (1, 0)))
    return jax.tree.map(
        lambda old, value: jnp.where(pushed_down, jnp.roll(old, 1, 1), jnp.where(above, value, old)), ranked, new
    )


def _of_agents(query: Query, rows: Array) -> Query:
    listeners = Listeners(*(column if len(column) == 1 else take(column, rows) for column in query.listeners))
    return replace(query, listeners=listeners, mask=None if query.mask is None else take(query.mask, rows))


def _try_all(platform: str, query: Query, k: int, agent: Array) -> Hits:
    rows = jnp.arange(len(query.sources.position), dtype=jnp.int32)
    return dense.best(_judge(platform, query, agent[:, None], rows[None]), k)


@jax.named_scope("rough")
def _most_promising(hits: Hits, among: Array) -> Array:
    """The lane of about the loudest, then nearest, of `[C, 16]` hits. The choice affects only speed."""
    remoteness = 1 - 16 / (hits.distance + 16)
    score = jax.lax.bitcast_convert_type((hits.loudness + 1e-30) * (1 - remoteness / 16), jnp.int32)
    # The lane rides in the score's lowest bits, because a plain maximum is much quicker than argmax.
    best = (jnp.where(among, jnp.maximum(score, WIDTH), 0) | (WIDTH - 1)) - lanes()
    return ~best.max(1) & (WIDTH - 1)


class _Place(NamedTuple):
    """How far an agent has got through the leaves: first its likeliest one, then all the others in order."""

    cursor: Array
    tried: Array  # a bit for each source of the cursor's leaf that has had its turn


class _Seeker(NamedTuple):
    """What stays the same while an agent seeks its next contender."""

    agent: Array
    position: list[Array]
    home: Array
    weakest: Hits
    at_root: Array
    last: Array  # of the leaves in its run, or -1 if it walks the tree


class _TreeSearch:
    """Walls only lower loudness, so a ray is cast only to a source that would be ranked if it had none."""

    def __init__(self, platform: str, query: Query, k: int) -> None:
        self.platform, self.query, self.k = platform, query, k
        self.agents_per_cast = batch_size(platform, _AGENTS_PER_CAST)
        self.agents_per_step = batch_size(platform, _AGENTS_PER_STEP)
        leaves, rows, self.levels = wide_tree(query.law, query.sources)
        # The tree knows nothing of owners, so an agent with a focus goes through a run of further leaves instead.
        *listed, first, last = by_owner(query.sources, query.listeners.focus)
        self.leaves, self.rows = jax.tree.map(lambda *parts: jnp.concatenate(parts), [leaves, rows], listed)
        self.first, self.last = (
            jnp.where(last < 0, _AT_HOME, len(rows) + first),
            jnp.where(last < 0, -1, len(rows) + last),
        )

    def run(self, agents: Array, homes: Array, real: Array | bool = True) -> Hits:
        listeners = take_all(self.query.listeners, agents)
        has_rows = listeners.first < jnp.minimum(listeners.stop, len(self.query.sources.position))
        listening = real & (listeners.channels != 0) & is_finite(listeners.position) & has_rows

        def cast(rows: Array, real: Array, state: tuple[_Place, Hits]) -> tuple[tuple[_Place, Hits], Array]:
            place, ranked = state
            agent = take(agents, rows)
            ears, weakest = take_all(listeners, rows[:, None]), Hits(*(values[:, -1:] for values in ranked))
            at_root = as_bits(self._is_wanted(ears, weakest, self.levels[0]))
            position = [ears.position[..., i] for i in range(3)]
            seek = partial(
                self._seek,
                as_records(_Seeker(agent, position, take(homes, rows), weakest, at_root, take(self.last, agent))),
            )
            # The slowest to find a contender go on at the next cast, so that no step runs for them alone.
            # Padding must not seek: it could finish in their stead at every cast.
            start = place, jnp.full_like(agent, -1)
            place, contender = drain(seek, start, real & (place.cursor < END), self.agents_per_step, stragglers=1 / 8)
            hits = _judge(self.platform, self.query, agent, contender, to_beat=ranked.loudness[:, -1])
            return (place, _insert(ranked, hits)), place.cursor < END

        start = _Place(jnp.where(listening, take(self.first, agents), END).astype(jnp.int32), jnp.zeros_like(agents))
        return drain(cast, (start, silence((len(agents), self.k))), listening, self.agents_per_cast)[1]

    def finish(self, hits: Hits, is_sure: Array) -> Hits:
        """Searches again for the agents whose `hits` are not sure."""

        def again(agents: Array, real: Array, _: Hits) -> tuple[Hits, Array]:
            return self.run(agents, self.home(agents), real), jnp.zeros_like(real)

        return drain(again, hits, ~is_sure, 4 * self.agents_per_cast)

    def home(self, agents: Array) -> Array:
        """A leaf that is likely to hold the winner. Starting there lets the walk skip most of the tree."""
        position = take(self.query.listeners.position, agents[:, None])
        position, node = jnp.where(jnp.isfinite(position), position, 0), jnp.zeros_like(agents)
        for blocks in self.levels:
            best = best_case(
                self.query.law, take(blocks, node), position, take(self.query.listeners.channels, agents[:, None])
            )
            node = node * WIDTH + _most_promising(best, best.loudness >= 0)
        return node

    def _could_rank(self, listeners: Listeners, weakest: Hits, hits: Hits) -> Array:
        audible = self.query.law.is_audible(listeners, hits.loudness, hits.distance)
        return audible & (hits.loudness >= 0) & outranks(hits, weakest)

    def _is_wanted(self, listeners: Listeners, weakest: Hits, nodes: Array) -> Array:
        return self._could_rank(
            listeners, weakest, best_case(self.query.law, nodes, listeners.position, listeners.channels)
        )

    def _seek(
        self, read: Callable[[Array], _Seeker], rows: Array, _real: Array, state: tuple[_Place, Array]
    ) -> tuple[tuple[_Place, Array], Array]:
        """Looks in one leaf for a source that could outrank the weakest. It moves the cursor on, or tries one more."""
        query, (cursor, tried) = self.query, state[0]
        agent, position, home, weakest, at_root, last = read(rows)
        home, at_root, last = home[:, 0], at_root[:, 0], last[:, 0]
        listeners = take_all(query.listeners, agent)._replace(position=jnp.stack(position, -1))
        is_wanted = partial(self._is_wanted, listeners, weakest)

        at_home = cursor == _AT_HOME
        stop = next_leaf(self.levels, is_wanted, at_root, jnp.where(at_home, 0, cursor))
        in_run = Stop(jnp.minimum(cursor, last), cursor <= last, jnp.where(cursor < last, cursor + 1, END))
        stop = jax.tree.map(partial(jnp.where, last >= 0), in_run, stop)
        leaf = jnp.where(at_home, home, stop.leaf)
        tried = jnp.where(at_home | (leaf == cursor), tried, 0)

        sources, row = take_all(self.leaves, leaf), take(self.rows, leaf)
        distance = distance_between(listeners.position, sources.position) * (1 - ROUNDING)
        hits = Hits(row, query.law.open_air(sources, distance), distance, distance)
        contends = self._could_rank(listeners, weakest, hits) & is_judged(listeners, sources, row)
        if query.mask is not None:
            contends &= query.mask[agent, row]
        contenders = jnp.where(at_home | (stop.found & (leaf != home)), as_bits(contends) & ~tried, 0)
        lane = _most_promising(hits, as_flags(contenders))

        stays = contenders & (contenders - 1) != 0
        cursor = jnp.where(at_home, jnp.where(stays, _AT_HOME, 0), jnp.where(stays, leaf, stop.onward))
        place = _Place(cursor.astype(jnp.int32), jnp.where(stays, tried | 1 << lane, 0))
        contender = jnp.where(contenders != 0, take(self.rows.reshape(-1), leaf * WIDTH + lane), -1)
        return (place, contender), (contender < 0) & (cursor < END)
