"""Lines up listeners with sources, by the exact senses' own rules."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from ...kernels.query import Listeners, Query, Segments, Sources, is_judged, segments_between, take_all
from ...scene import Agents, Outline, Walls
from ...scene.rows import clamp
from .. import hearing, sounds
from ..crossed import FARTHEST
from ..sense import Sense


class Pairs(NamedTuple):
    """Listeners down the rows and sources along the columns. The fields broadcast to the shape of `judged`."""

    listeners: Listeners
    sources: Sources
    judged: Array

    def segments(self) -> Segments:
        return segments_between(self.listeners, self.sources, self.judged)


def expect_sense(sense: Any) -> None:
    if not isinstance(sense, sounds.Sounds | hearing.Hearing):
        raise TypeError(f"sense must be vx.Sounds or vx.Hearing, not {type(sense).__name__}")


def ask(
    sense: Sense, agents: Agents, sources: Any, walls: Walls | Outline | None, filters: dict[str, Any]
) -> tuple[Query, Array]:
    """The query that `sense.perceive` would make, and which of its `[A, S]` pairs are judged at all."""
    is_hearing = isinstance(sense, hearing.Hearing)
    names = ("mask", "safe_areas", "serials") if is_hearing else ("mask",)
    for name in filters.keys() - names:
        raise TypeError(f"{type(sense).__name__} takes no argument {name!r}; it can filter by {', '.join(names)}")
    given = [filters.get(name) for name in names]
    return _ask(sense, (hearing if is_hearing else sounds)._checked(sense, agents, sources, walls, *given))


@jax.jit
def _ask(sense: Any, scene: Any) -> tuple[Query, Array]:
    sources = scene[1]
    if isinstance(sense, hearing.Hearing):
        query, serial = hearing._query(sense, scene), None if scene.serials is None else sources.serial
    else:
        query, serial = sounds._query(sense, *scene), None
    listeners = Listeners(*(column[:, None] for column in query.listeners))
    order = jnp.arange(sources.count) if serial is None else serial
    judged = is_judged(listeners, Sources(*(column[None] for column in query.sources)), order[None])
    return query, judged if query.mask is None else judged & query.mask


def pair_up(query: Query, judged: Array, agent: Array | None = None, row: Array | None = None) -> Pairs:
    """The `[N]` listeners in `agent`, each with its `[N, K]` sources in `row`. Both default to all."""
    listeners = query.listeners if agent is None else take_all(query.listeners, agent)
    listeners = Listeners(*(column[:, None] for column in listeners))
    sources = Sources(*(column[None] for column in query.sources)) if row is None else take_all(query.sources, row)
    return Pairs(
        listeners._replace(position=clamp(listeners.position, -FARTHEST, FARTHEST)),
        sources._replace(position=clamp(sources.position, -FARTHEST, FARTHEST)),
        judged,
    )
