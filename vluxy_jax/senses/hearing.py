"""Hearing: noises that game code fires."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ..kernels import laws
from ..kernels.backends import judge
from ..kernels.query import Query, Sources, take_all
from ..scene import Agents, Noises, Outline, SafeAreas, WallIndex, Walls
from ..scene.rows import ALL_CHANNELS, NOBODY, Values, clamp, in_space, is_finite, numbers
from .explain import Facts, Verdict, at_true_positions, explain
from .keywords import also_called
from .options import OUTLINE_MARGIN, per_agent
from .results import HeardNoise, NoiseMemory
from .scale import warn_of_wide_margin
from .sense import (
    Sense,
    at_winner,
    check_k,
    check_pair_mask,
    clock,
    expect,
    fresh_memory,
    index_of,
    only,
    pair_mask,
    register,
)

MARGIN = 2


@register
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Hearing(Sense):
    """Hears the loudest of the noises that reach an agent. Each numeric option is a scalar or has a row per agent.

    Args:
        range: How far a noise of loudness 1 carries.
        min_strength: The least strength that is heard.
        memory: For how many seconds the last noise is remembered.
        occlusion: The share of loudness that passes one wall, 0 to 1. At 1, walls are ignored.
        occlusion_walls: The most walls that are counted.
        hear_own: Whether an agent hears noises whose source is its id.
        margin: Walls this near the source are not counted. By default 2, and 0.001 on an `Outline`.
        backend: `"auto"`, `"native"` or `"xla"`.
    """

    range: Array
    min_strength: Array
    hear_own: Array

    def __init__(
        self,
        *,
        range: Values = 30,
        min_strength: Values = 0,
        memory: Values = 5,
        occlusion: Values = 1,
        occlusion_walls: Values = 3,
        hear_own: Values = True,
        backend: str = "auto",
        **options: Any,
    ) -> None:
        self._set({"margin": MARGIN, "outline_margin": OUTLINE_MARGIN})
        reach = {"range": range, "min_strength": min_strength, "hear_own": hear_own}
        walls = {"occlusion": occlusion, "occlusion_walls": occlusion_walls}
        self._set({**reach, "memory": memory, **walls, "backend": backend, **options})

    @also_called("noises", "sources")
    def perceive(
        self,
        agents: Agents,
        noises: Noises,
        walls: Walls | Outline | None = None,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> HeardNoise:
        """The loudest noise for each agent; of equals the nearer, then the first fired.

        Args:
            mask: VluxyAI's Accept: `[A, S]`, false where an agent refuses a noise.
            safe_areas: Noises inside them are not heard.
            serials: `(first, stop)`, each a scalar or `[A]`. An agent judges the noises with `first <= serial < stop`.
        """
        return _perceive(self, _checked(self, agents, noises, walls, mask, safe_areas, serials))

    @also_called("noises", "sources")
    def loudest(
        self,
        agents: Agents,
        noises: Noises,
        walls: Walls | Outline | None = None,
        k: int = 4,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> HeardNoise:
        """The `k` loudest noises for each agent, in order: `[A, k]`."""
        return _judge(self, check_k(k), _checked(self, agents, noises, walls, mask, safe_areas, serials))

    @also_called("noises", "sources")
    def pairwise(
        self,
        agents: Agents,
        noises: Noises,
        walls: Walls | Outline | None = None,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> HeardNoise:
        """How each agent hears each noise: `[A, S]`. For small worlds."""
        return _judge(self, None, _checked(self, agents, noises, walls, mask, safe_areas, serials))

    @also_called("noises", "sources")
    def explain(
        self,
        agents: Agents,
        noises: Noises,
        walls: Walls | Outline | None = None,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
        names: Sequence[str] | None = None,
        wall_names: Sequence[str] | None = None,
    ) -> list[list[Verdict]]:
        """Why each agent hears each noise or not: a `Verdict` at `[agent][noise]`. For a few agents, outside `jit`."""
        scene = _checked(self, agents, noises, walls, mask, safe_areas, serials)
        query, facts = _to_explain(self, scene)
        return explain(self.backend, query, facts, _perceive(self, scene), walls, names, wall_names)

    def init(self, agents: Agents) -> NoiseMemory:
        """The state for `tick`, in which nobody remembers anything."""
        expect("agents", agents, Agents)
        return NoiseMemory._empty(agents.position)

    @also_called("noises", "sources")
    def tick(
        self,
        state: NoiseMemory,
        agents: Agents,
        noises: Noises,
        walls: Walls | Outline | None = None,
        dt: Values = 1 / 60,
        *,
        due: Values | None = None,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> tuple[NoiseMemory, HeardNoise]:
        """Perceives and remembers. `dt` and `due` are as for `Sounds.tick`."""
        return _tick(
            self, state, *clock(agents, dt, due), _checked(self, agents, noises, walls, mask, safe_areas, serials)
        )


class _Scene(NamedTuple):
    agents: Agents
    noises: Noises
    walls: WallIndex | None
    mask: Array | None
    safe_areas: SafeAreas | None
    serials: tuple[Array, ...] | None


def _checked(
    sense: Hearing,
    agents: Agents,
    noises: Noises,
    walls: Walls | Outline | None,
    mask: Values | None,
    safe_areas: SafeAreas | None,
    serials: tuple[Values, Values] | None,
) -> _Scene:
    expect("agents", agents, Agents)
    expect("noises", noises, Noises)
    if safe_areas is not None:
        expect("safe_areas", safe_areas, SafeAreas)
    index = index_of(walls)
    warn_of_wide_margin(sense, MARGIN, agents, noises, walls)
    return _Scene(agents, noises, index, pair_mask(mask), safe_areas, serial_range(serials))


def serial_range(serials: tuple[Values, Values] | None) -> tuple[Array, ...] | None:
    if serials is None:
        return None
    if not (isinstance(serials, tuple | list) and len(serials) == 2):
        raise TypeError("serials must be a pair: (first, stop)")
    return tuple(numbers("serials", end, jnp.int32) for end in serials)


def _sources(noises: Noises, safe_areas: SafeAreas | None) -> Sources:
    position = in_space(noises.position)
    fired = noises.active & is_finite(position) & (noises.loudness >= 0)
    if safe_areas is not None:
        fired &= ~safe_areas.contains(position)
    unused = jnp.zeros(1, jnp.float32)
    return Sources(
        position=jnp.where(fired[:, None], position, 0),
        channels=jnp.where(fired, noises.channels, 0),
        owner=noises.source,
        part=jnp.full(1, NOBODY, jnp.int32),
        gain=clamp(noises.loudness, 0, laws.LOUDEST),
        near=unused,
        far=unused,
        mode=jnp.zeros(1, jnp.int32),
    )


def _query(sense: Hearing, scene: _Scene) -> Query:
    agents = scene.agents
    check_pair_mask(scene.mask, agents, scene.noises)
    listeners = sense._listeners(agents, scene.walls, "min_strength")._replace(
        range=sense._option("range", agents),
        ignore=jnp.where(sense._option("hear_own", agents) > 0, NOBODY, agents.id),
    )
    if scene.serials is not None:
        first, stop = (per_agent("serials", end, agents.count) for end in scene.serials)
        listeners = listeners._replace(first=first, stop=stop)
    return Query(listeners, _sources(scene.noises, scene.safe_areas), scene.walls, scene.mask, noises=True)


@jax.jit
def _to_explain(sense: Hearing, scene: _Scene) -> tuple[Query, Facts]:
    noises = scene.noises.update(channels=ALL_CHANNELS)
    fired, exposed = (_sources(noises, areas).channels != 0 for areas in (None, scene.safe_areas))
    serial = jnp.arange(noises.count) if noises.serial is None or scene.serials is None else noises.serial
    facts = Facts(noises.loudness, jnp.ones_like(noises.loudness), fired, ~exposed, serial)
    return at_true_positions(_query(sense, scene), noises.position), facts


def _in_firing_order(query: Query, serial: Array, has_ranges: bool) -> tuple[Query, Array]:
    """The kernels know rows, not serial numbers, so sort the rows. Also returns each new row's old one."""
    order = jnp.argsort(serial).astype(jnp.int32)
    listeners = query.listeners
    if has_ranges:
        first, stop = (jnp.searchsorted(serial[order], end) for end in (listeners.first, listeners.stop))
        listeners = listeners._replace(first=first.astype(jnp.int32), stop=stop.astype(jnp.int32))
    mask = None if query.mask is None else query.mask[:, order]
    return replace(query, listeners=listeners, sources=take_all(query.sources, order), mask=mask), order


@partial(jax.jit, static_argnames="k")
def _judge(sense: Hearing, k: int | None, scene: _Scene) -> HeardNoise:
    query, serial = _query(sense, scene), scene.noises.serial
    if serial is None or not len(serial):
        hits = judge(sense.backend, k, query)
    else:
        query, order = _in_firing_order(query, serial, scene.serials is not None)
        hits = judge(sense.backend, k, query)
        hits = hits._replace(row=jnp.where(hits.row >= 0, order[hits.row], NOBODY))
        if k is None:
            hits = jax.tree.map(lambda pairs: pairs[:, jnp.argsort(order)], hits)
    return HeardNoise(*hits, laws.strength(hits.loudness, hits.distance, query.listeners.range[:, None]))


@jax.jit
def _perceive(sense: Hearing, scene: _Scene) -> HeardNoise:
    return jax.tree.map(lambda ranked: ranked[:, 0], _judge(sense, 1, scene))


@jax.jit
def _tick(
    sense: Hearing, state: NoiseMemory, dt: Array, due: Array | None, scene: _Scene
) -> tuple[NoiseMemory, HeardNoise]:
    agents, noises = scene.agents, scene.noises
    heard = _perceive(sense, scene._replace(agents=only(agents, due)))
    news = NoiseMemory(
        **fresh_memory(heard, agents, noises.position),
        strength=heard.strength,
        kind=at_winner(noises.kind, heard),
        source=at_winner(noises.source, heard),
    )
    return sense._remember(state, news, agents, dt, due), heard
