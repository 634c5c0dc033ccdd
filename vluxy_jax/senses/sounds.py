"""Sounds: what the world is playing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ..kernels import laws
from ..kernels.backends import judge
from ..kernels.query import Query, Sources
from ..scene import Agents, Emitters, Outline, WallIndex, Walls
from ..scene.rows import ALL_CHANNELS, Values, clamp, in_space, is_finite
from .explain import Facts, Verdict, at_true_positions, explain
from .keywords import also_called
from .options import OUTLINE_MARGIN
from .results import Heard, Memory
from .scale import warn_of_wide_margin
from .sense import Sense, check_k, check_pair_mask, clock, expect, fresh_memory, index_of, only, pair_mask, register

MARGIN = 1


@register
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Sounds(Sense):
    """Hears the loudest of the sounds that are playing. Each numeric option is a scalar or has a row per agent.

    Args:
        threshold: The least loudness that is heard.
        memory: For how many seconds the last sound is remembered.
        occlusion: The share of loudness that passes one wall, 0 to 1. At 1, walls are ignored.
        occlusion_walls: The most walls that are counted.
        margin: Walls this near the source are not counted. By default 1, and 0.001 on an `Outline`.
        backend: `"auto"`, `"native"` or `"xla"`.
    """

    threshold: Array

    def __init__(
        self,
        *,
        threshold: Values = 0.05,
        memory: Values = 5,
        occlusion: Values = 1,
        occlusion_walls: Values = 3,
        backend: str = "auto",
        **options: Any,
    ) -> None:
        self._set({"margin": MARGIN, "outline_margin": OUTLINE_MARGIN})
        walls = {"occlusion": occlusion, "occlusion_walls": occlusion_walls}
        self._set({"threshold": threshold, "memory": memory, **walls, "backend": backend, **options})

    @also_called("emitters", "sources")
    def perceive(
        self, agents: Agents, emitters: Emitters, walls: Walls | Outline | None = None, *, mask: Values | None = None
    ) -> Heard:
        """The loudest sound for each agent; of equals the nearer, then the lower row.

        `mask` is VluxyAI's Filter: `[A, S]`, false where a sound is hidden from an agent.
        """
        return _perceive(self, *_checked(self, agents, emitters, walls, mask))

    @also_called("emitters", "sources")
    def loudest(
        self,
        agents: Agents,
        emitters: Emitters,
        walls: Walls | Outline | None = None,
        k: int = 4,
        *,
        mask: Values | None = None,
    ) -> Heard:
        """The `k` loudest sounds for each agent, in order: `[A, k]`."""
        return _judge(self, check_k(k), *_checked(self, agents, emitters, walls, mask))

    @also_called("emitters", "sources")
    def pairwise(
        self, agents: Agents, emitters: Emitters, walls: Walls | Outline | None = None, *, mask: Values | None = None
    ) -> Heard:
        """How each agent hears each sound: `[A, S]`. For small worlds."""
        return _judge(self, None, *_checked(self, agents, emitters, walls, mask))

    @also_called("emitters", "sources")
    def explain(
        self,
        agents: Agents,
        emitters: Emitters,
        walls: Walls | Outline | None = None,
        *,
        mask: Values | None = None,
        names: Sequence[str] | None = None,
        wall_names: Sequence[str] | None = None,
    ) -> list[list[Verdict]]:
        """Why each agent hears each sound or not: a `Verdict` at `[agent][sound]`. For a few agents, outside `jit`."""
        heard = self.perceive(agents, emitters, walls, mask=mask)
        query, facts = _to_explain(self, *_checked(self, agents, emitters, walls, mask))
        return explain(self.backend, query, facts, heard, walls, names, wall_names)

    def init(self, agents: Agents) -> Memory:
        """The state for `tick`, in which nobody remembers anything."""
        expect("agents", agents, Agents)
        return Memory._empty(agents.position)

    @also_called("emitters", "sources")
    def tick(
        self,
        state: Memory,
        agents: Agents,
        emitters: Emitters,
        walls: Walls | Outline | None = None,
        dt: Values = 1 / 60,
        *,
        due: Values | None = None,
        mask: Values | None = None,
    ) -> tuple[Memory, Heard]:
        """Perceives and remembers.

        `dt` is the time since an agent's last tick, a scalar or `[A]`. Agents outside the mask `due` do not tick:
        they hear nothing, and their state is left as it is.
        """
        return _tick(self, state, *clock(agents, dt, due), *_checked(self, agents, emitters, walls, mask))


def _checked(
    sense: Sounds, agents: Agents, emitters: Emitters, walls: Walls | Outline | None, mask: Values | None
) -> tuple[Any, ...]:
    expect("agents", agents, Agents)
    expect("emitters", emitters, Emitters)
    index = index_of(walls)
    warn_of_wide_margin(sense, MARGIN, agents, emitters, walls)
    return agents, emitters, index, pair_mask(mask)


def _multiplier(emitters: Emitters) -> Array:
    return jnp.where(emitters.multiplier >= 0, clamp(emitters.multiplier, 0, laws.LOUDEST), 1)


def _sources(emitters: Emitters) -> Sources:
    position = in_space(emitters.position)
    multiplier = _multiplier(emitters)
    has_span = ~jnp.isnan(emitters.min_distance) & ~jnp.isnan(emitters.max_distance)
    playing = emitters.active & is_finite(position) & (emitters.volume > 0) & (multiplier > 0) & has_span
    near, far = laws.roll_off_span(emitters.min_distance, emitters.max_distance)
    return Sources(
        position=jnp.where(playing[:, None], position, 0),
        channels=jnp.where(playing, emitters.channels, 0),
        owner=emitters.owner,
        part=emitters.part,
        gain=clamp(multiplier * clamp(emitters.volume, 0, laws.LOUDEST), 0, laws.LOUDEST),
        near=near,
        far=far,
        mode=emitters.mode,
    )


def _query(sense: Sounds, agents: Agents, emitters: Emitters, walls: WallIndex | None, mask: Array | None) -> Query:
    check_pair_mask(mask, agents, emitters)
    return Query(sense._listeners(agents, walls, "threshold"), _sources(emitters), walls, mask, noises=False)


@jax.jit
def _to_explain(sense: Sounds, agents: Agents, emitters: Emitters, *rest: Any) -> tuple[Query, Facts]:
    playing = _sources(emitters.update(channels=ALL_CHANNELS)).channels != 0
    rows = jnp.arange(emitters.count)
    facts = Facts(emitters.volume, _multiplier(emitters), playing, jnp.zeros_like(playing), rows)
    return at_true_positions(_query(sense, agents, emitters, *rest), emitters.position), facts


@partial(jax.jit, static_argnames="k")
def _judge(
    sense: Sounds, k: int | None, agents: Agents, emitters: Emitters, walls: WallIndex | None, mask: Array | None
) -> Heard:
    return Heard(*judge(sense.backend, k, _query(sense, agents, emitters, walls, mask)))


@jax.jit
def _perceive(sense: Sounds, *scene: Any) -> Heard:
    return jax.tree.map(lambda ranked: ranked[:, 0], _judge(sense, 1, *scene))


@jax.jit
def _tick(
    sense: Sounds, state: Memory, dt: Array, due: Array | None, agents: Agents, emitters: Emitters, *rest: Any
) -> tuple[Memory, Heard]:
    heard = _perceive(sense, only(agents, due), emitters, *rest)
    news = Memory(**fresh_memory(heard, agents, emitters.position))
    return sense._remember(state, news, agents, dt, due), heard
