"""The one implementation behind both senses: from checked inputs to a query, an answer and a memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import VAST, clamp, in_space, on_ground
from ..kernels.backends.corners import judge_ways
from ..kernels.bends import Found, apparent
from ..kernels.columns import Listeners, take, take_all
from ..kernels.query import Query
from ..scene import Agents, AnyWalls, Emitters, Noises, SafeAreas
from ..scene.rows import ALL_CHANNELS, NOBODY
from .arguments import Filters, Inputs, blockers_of, check_pair_mask, expect, pair_mask, serial_range, tables_of
from .corners import bends_of
from .explain import Facts, Verdict, at_true_positions, verdicts
from .options import per_agent
from .results import Heard, Memory, at_winner
from .scale import warn_of_wide_margin
from .sense import Sense

State = TypeVar("State", bound=Memory)


def inputs_of(
    sense: Sense, agents: Agents, sources: Emitters | Noises, walls: AnyWalls | None, **filters: Unpack[Filters]
) -> Inputs:
    traits, safe_areas = sense._traits, filters.get("safe_areas")
    for name in filters.keys() - traits.filters:
        known = ", ".join(traits.filters)
        raise TypeError(f"{type(sense).__name__} takes no argument {name!r}; it can filter by {known}")
    expect("agents", agents, Agents)
    expect(traits.sources.__name__.lower(), sources, traits.sources)
    if safe_areas is not None:
        expect("safe_areas", safe_areas, SafeAreas)
    tables = tables_of(walls)
    warn_of_wide_margin(sense, agents, sources, tables)
    mask, serials = pair_mask(filters.get("mask")), serial_range(filters.get("serials"))
    return Inputs(agents, sources, tables, mask, safe_areas, serials)


def query_of(sense: Sense, inputs: Inputs) -> Query:
    """Its listeners' `first` and `stop` are serial numbers; see `serials_of`."""
    agents, walls = inputs.agents, blockers_of(inputs.walls)
    check_pair_mask(inputs.mask, agents, inputs.sources)
    first, stop = inputs.serials or (jnp.int32(0), jnp.int32(np.iinfo(np.int32).max))
    margins, unused = {index.shape_of_walls.margin for index, _ in walls}, jnp.zeros(1, jnp.float32)
    bends = bends_of(sense, agents, inputs.walls)
    if bends is not None:
        margins.add("outline_margin")
    listeners = Listeners(
        position=in_space(agents.position),
        channels=jnp.where(agents.active, agents.channels, 0),
        body=agents.id,
        ignore=agents.id,
        focus=agents.focus,
        first=per_agent("serials", first, agents.count),
        stop=per_agent("serials", stop, agents.count),
        threshold=unused,
        range=unused,
        occlusion=sense._option("occlusion", agents),
        limit=sense._option("occlusion_walls", agents),
        **{name: sense._option(name, agents) if name in margins else unused for name in ("margin", "outline_margin")},
    )
    sources = sense._sources(inputs.sources, inputs.safe_areas)
    return Query(sense._hear_with(listeners, agents), sources, walls, inputs.mask, sense._traits.law, bends)


def serials_of(inputs: Inputs) -> Array:
    """The number of each source that is held to the listeners' `first` and `stop`."""
    serial = _firing_order(inputs)
    return jnp.arange(inputs.sources.count) if serial is None or inputs.serials is None else serial


def _firing_order(inputs: Inputs) -> Array | None:
    """None where it is that of the rows."""
    return getattr(inputs.sources, "serial", None) if inputs.sources.count else None


def in_firing_order(query: Query, serial: Array, has_ranges: bool) -> tuple[Query, Array]:
    """The kernels know rows, not serial numbers, so sort the rows. Also returns each new row's old one."""
    order = jnp.argsort(serial).astype(jnp.int32)
    listeners = query.listeners
    if has_ranges:
        first, stop = (jnp.searchsorted(serial[order], end) for end in (listeners.first, listeners.stop))
        listeners = listeners._replace(first=first.astype(jnp.int32), stop=stop.astype(jnp.int32))
    mask = None if query.mask is None else query.mask[:, order]
    return replace(query, listeners=listeners, sources=take_all(query.sources, order), mask=mask), order


@partial(jax.jit, static_argnames="k")
def judge(sense: Sense, k: int | None, inputs: Inputs) -> Heard:
    """The `[A, k]` loudest sources, or with no `k` all `[A, S]` pairs."""
    query, serial = query_of(sense, inputs), _firing_order(inputs)
    if serial is None:
        found = judge_ways(sense.backend, k, query)
    else:
        in_order, order = in_firing_order(query, serial, inputs.serials is not None)
        hits, routes = judge_ways(sense.backend, k, in_order)
        found = Found(hits._replace(row=jnp.where(hits.row >= 0, order[hits.row], NOBODY)), routes)
        if k is None:
            found = jax.tree.map(lambda pairs: pairs[:, jnp.argsort(order)], found)
    return sense._heard(found.hits, query.listeners, _apparent(query, found, inputs.agents))


def _apparent(query: Query, found: Found, agents: Agents) -> Array:
    as_agents = in_space if agents.position.shape[1] == 3 else on_ground
    places = query.sources.position if query.bends else as_agents(query.sources.position)
    # Silence reads a row of zeros, which saves a pass over the results.
    place = take(jnp.pad(places, ((1, 0), (0, 0))), found.hits.row + 1)
    if query.bends is None:
        return place
    return as_agents(apparent(query.bends.graph, query.listeners.position[:, None], place, found))


@jax.jit
def perceive(sense: Sense, inputs: Inputs) -> Heard:
    return jax.tree.map(lambda ranked: ranked[:, 0], judge(sense, 1, inputs))


def init(sense: Sense, agents: Agents) -> Any:
    expect("agents", agents, Agents)
    return sense._traits.memory._empty(agents.position, sense._has_wavelength)


@jax.jit
def tick(sense: Sense, state: State, dt: Array, due: Array | None, inputs: Inputs) -> tuple[State, Heard]:
    """Overwrites the memory of those who hear something, and ages that of the rest."""
    agents, sources = inputs.agents, inputs.sources
    if type(state) is not sense._traits.memory or state.position.shape != agents.position.shape:
        raise ValueError(f"state must come from this sense's init(agents), for these {agents.count} agents")
    ticking = agents if due is None else replace(agents, active=agents.active & due)
    heard = perceive(sense, inputs._replace(agents=ticking))
    position = in_space(sources.position) if agents.position.shape[1] == 3 else on_ground(sources.position)
    zeros = jnp.zeros_like(heard.loudness)
    more = sense._more_to_remember(heard, sources)
    if sense._has_wavelength and state.apparent is None:  # The sense was given its wavelength after `init`.
        state = replace(state, apparent=state.position)
    if state.apparent is not None:
        more["apparent"] = heard.apparent
    news = type(state)(heard.index, at_winner(position, heard), heard.loudness, age=zeros, age_error=zeros, **more)
    dt = clamp(per_agent("dt", dt, agents.count), 0, VAST)
    later = state._aged(dt, sense._option("memory", agents))._select(heard.mask, news)
    return later if due is None else state._select(due, later), heard


def explain(
    sense: Sense,
    inputs: Inputs,
    walls: AnyWalls | None,
    names: Sequence[str] | None,
    wall_names: Sequence[str] | None,
) -> list[list[Verdict]]:
    query, facts = _to_explain(sense, inputs)
    return verdicts(sense.backend, query, facts, perceive(sense, inputs), walls, names, wall_names)


@jax.jit
def _to_explain(sense: Sense, inputs: Inputs) -> tuple[Query, Facts]:
    sources = inputs.sources.update(channels=ALL_CHANNELS)
    active, exposed = (sense._sources(sources, areas).channels != 0 for areas in (None, inputs.safe_areas))
    facts = Facts(*sense._volume_and_multiplier(sources), active, ~exposed, serials_of(inputs))
    return at_true_positions(query_of(sense, inputs), sources.position), facts
