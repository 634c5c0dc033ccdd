"""Why each source was heard or not, from the same laws and back end as the answer itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import is_traced
from .._geometry import in_space, is_finite
from ..kernels import backends
from ..kernels.backends.corners import routes
from ..kernels.bends import arrive_round, path_and_detour, share_after
from ..kernels.columns import Listeners, Sources, take_all
from ..kernels.laws import Law
from ..kernels.paths import Arrival, arrive, segments_between, without_limit
from ..kernels.query import Query, is_judged, losses_of
from ..scene import AnyWalls
from ..shapes import TERRAIN
from .arguments import tables_of
from .crossed import crossed_walls
from .detours import Detours
from .results import Heard


class Reason(StrEnum):
    """See `Verdict.reason`."""

    HEARD = "heard"
    QUIETER = "quieter"
    FARTHER = "farther"
    LATER = "later"
    FAINT = "faint"
    WALLS = "walls"
    NOT_LISTENING = "not listening"
    INACTIVE = "inactive"
    SAFE_AREA = "safe area"
    OWN = "own"
    CHANNELS = "channels"
    FOCUS = "focus"
    SERIALS = "serials"
    MASKED = "masked"

    __repr__ = str.__repr__  # It prints as the plain string that it stands for.


@dataclass(frozen=True)
class Verdict:
    """How one agent fares with one source. The numbers are given whether it is heard or not.

    Attributes:
        index: The source's row.
        name: Its name.
        reason: `"heard"`; or how it lost: `"quieter"`, `"farther"`, `"later"`; or why it is inaudible: `"faint"`
            (even in open air), `"walls"`; or why it was not judged: `"not listening"`, `"inactive"`, `"own"`,
            `"channels"`, `"focus"`, `"serials"`, `"masked"`, `"safe area"`.
        why: The reason in words, with the numbers that decided it.
        distance: From the agent, along the best way.
        volume: A sound's volume, or the loudness at which a noise was fired.
        roll_off: The share that is left at this distance. For a noise it lowers the strength, not the loudness.
        multiplier: A sound's multiplier, or 1.
        walls: The weight of the walls that count: at most `occlusion_walls`, and 0 where `occlusion` is 1.
        crossed: The rows of all the walls in the way, nearest first, whether they count or not. On a way round
            corners, they are the shut doors.
        crossed_names: Their names.
        loudness: At the agent.
        corners: The places at which the best way bends, from the agent on. There are none if it is straight.
        detour: How much longer that way is than the straight line.
        detour_share: The share of loudness that the detour leaves.
        loss_db: The sum of the own losses of the walls in the way.
        terrain_after: If the Terrain that the walls carry is in the way, how many of `crossed` are nearer than it.
            Otherwise None. It has no row, so it is not among them.
    """

    index: int
    name: str
    reason: Reason
    why: str
    distance: float
    volume: float
    roll_off: float
    multiplier: float
    walls: float
    crossed: tuple[int, ...]
    crossed_names: tuple[str, ...]
    loudness: float
    corners: tuple[tuple[float, ...], ...] = field(default=(), kw_only=True)
    detour: float = field(default=0.0, kw_only=True)
    detour_share: float = field(default=1.0, kw_only=True)
    loss_db: float = field(default=0.0, kw_only=True)
    terrain_after: int | None = field(default=None, kw_only=True)


class Facts(NamedTuple):
    """What a sense knows of its sources that a `Query` has folded away. Each has a row per source."""

    volume: Array
    multiplier: Array
    active: Array  # whether anybody could hear it, but for channels and safe areas
    sheltered: Array
    serial: Array


def at_true_positions(query: Query, position: Array) -> Query:
    """A query parks unheard sources at the origin, but their distance and walls are worth telling too."""
    return replace(query, sources=query.sources._replace(position=in_space(position)))


_NOT_JUDGED = {
    Reason.NOT_LISTENING: "the agent is inactive, has no channel or has no finite position",
    Reason.INACTIVE: "it is inactive or silent, or one of its numbers is not valid",
    Reason.SAFE_AREA: "it was fired in a safe area",
    Reason.OWN: "it is the agent's own",
    Reason.CHANNELS: "it shares no channel with the agent",
    Reason.FOCUS: "the agent's focus is on another source",
    Reason.SERIALS: "it is outside the agent's range of serial numbers",
    Reason.MASKED: "the mask hides it from the agent",
}


_STRAIGHT = -1


class _Way(NamedTuple):
    number: Array
    last_corner: Array
    detour: Array
    share: Array


class _Pair(NamedTuple):
    """As arrays, `[A, S]`."""

    excuse: Array  # the first row of _NOT_JUDGED that applies, or -1
    distance: Array
    roll_off: Array
    walls: Array
    loss_db: Array
    in_open_air: Array
    loudness: Array
    audible_in_open_air: Array
    audible: Array
    threshold: Array
    range: Array
    straight_distance: Array
    way: _Way


@partial(jax.jit, static_argnames="backend")
def _measure(backend: str, query: Query, facts: Facts) -> _Pair:
    listeners = take_all(query.listeners, jnp.arange(len(query.listeners.position))[:, None])
    sources = take_all(query.sources, jnp.arange(len(query.sources.position))[None])
    shape = len(query.listeners.position), len(query.sources.position)
    serial = facts.serial[None]
    faults = [
        (listeners.channels == 0) | ~is_finite(listeners.position),
        ~facts.active[None],
        facts.sheltered[None],
        (listeners.ignore >= 0) & (listeners.ignore == sources.owner),
        (listeners.channels & sources.channels) == 0,
        (listeners.focus >= 0) & (listeners.focus != sources.owner),
        ~is_judged(listeners, sources, serial),
        False if query.mask is None else ~query.mask,
    ]
    excuse = jnp.select([jnp.broadcast_to(fault, shape) for fault in faults], list(range(len(faults))), -1)
    segments = segments_between(listeners, sources, jnp.broadcast_to(listeners.occlusion < 1, shape))
    walls = backends.count(backend, segments, query.walls).reshape(shape)
    every = segments_between(without_limit(listeners), sources, jnp.ones(shape, bool))
    loss_db = backends.count(backend, every, losses_of(query.walls)).reshape(shape)
    clear = arrive(query.law, listeners, sources, None)
    arrival = arrive(query.law, listeners, sources, lambda _: walls, lambda _: loss_db)
    arrival, way = _best_way(backend, query, listeners, sources, arrival)
    pairs = _Pair(
        excuse=excuse,
        distance=arrival.distance,
        roll_off=query.law.share_left(listeners, sources, arrival.loudness, arrival.distance),
        walls=arrival.walls,
        loss_db=arrival.loss_db,
        in_open_air=clear.loudness,
        loudness=arrival.loudness,
        audible_in_open_air=clear.audible,
        audible=arrival.audible,
        threshold=listeners.threshold,
        range=listeners.range,
        straight_distance=clear.distance,
        way=way,
    )
    return jax.tree.map(lambda values: jnp.broadcast_to(values, shape), pairs)


def _best_way(
    backend: str, query: Query, listeners: Listeners, sources: Sources, straight: Arrival
) -> tuple[Arrival, _Way]:
    """The best way that is audible, or else the loudest."""
    best = straight, _Way(*map(jnp.asarray, (_STRAIGHT, 0, 0.0, 1.0)))
    if query.bends is None:
        return best
    bends, every = query.bends.of_listeners(jnp.arange(len(listeners.position))[:, None]), routes(backend, query)
    for number in range(bends.ways):
        route = every.of_way(number)
        new, old = arrive_round(query.law, listeners, sources, bends, route), best[0]
        detour = path_and_detour(bends.graph, listeners.position, sources.position, route)[1]
        way = _Way(jnp.asarray(number), route.last_corner, detour, share_after(detour, bends.wavelength, bends.damping))
        wins = (new.loudness > old.loudness) | ((new.loudness == old.loudness) & (new.distance < old.distance))
        wins = route.exists & (bends.wavelength > 0) & jnp.where(new.audible == old.audible, wins, new.audible)
        best = jax.tree.map(partial(jnp.where, wins), (new, way), best)
    return best


def _shortfall(pair: _Pair, loudness: Array, distance: Array, law: Law) -> str:
    return law.shortfall(*map(float, (pair.threshold, pair.range, loudness, distance)))


def _reason(pair: _Pair, winner: _Pair | None, winner_name: str, law: Law) -> tuple[Reason, str]:
    """Why a source did not win."""
    if pair.excuse >= 0:
        return list(_NOT_JUDGED.items())[int(pair.excuse)]
    if winner is None or not pair.audible:
        is_straight = pair.way.number == _STRAIGHT
        if not pair.audible_in_open_air or (pair.walls == 0 and pair.loss_db == 0 and is_straight):
            shortfall = _shortfall(pair, pair.in_open_air, pair.straight_distance, law)
            return Reason.FAINT, f"too faint, even in open air: {shortfall}"
        cause = "muffled by walls" if is_straight else "too faint after going round walls"
        return Reason.WALLS, f"{cause}, and audible without them: {_shortfall(pair, pair.loudness, pair.distance, law)}"
    if pair.loudness != winner.loudness:
        levels = f"{winner.loudness:.4g} against {pair.loudness:.4g}"
        return Reason.QUIETER, f"audible, but {winner_name} is louder: {levels}"
    if pair.distance != winner.distance:
        return Reason.FARTHER, f"as loud as {winner_name}, which is nearer"
    return Reason.LATER, f"as loud and as near as {winner_name}, which comes first"


def _names(argument: str, names: Sequence[str] | None, nouns: list[str], noun: str) -> Sequence[str]:
    """`nouns` has what each row is, and `noun` what they all are."""
    if names is None or not len(names):
        return ["Terrain" if each == TERRAIN.noun else f"{each} {row}" for row, each in enumerate(nouns)]
    if len(names) != len(nouns):
        raise ValueError(f"explain: {argument} must have {len(nouns)} entries, one per {noun}, not {len(names)}")
    return names


def verdicts(
    backend: str,
    query: Query,
    facts: Facts,
    heard: Heard,
    walls: AnyWalls | None,
    names: Sequence[str] | None,
    wall_names: Sequence[str] | None,
) -> list[list[Verdict]]:
    """A verdict for each agent and source. `heard` is the sense's own answer to `query`."""
    if is_traced((query, heard)):
        raise TypeError("explain returns Python objects, so it cannot run under jit, vmap or grad; use pairwise there")
    count = len(query.sources.position)
    names = _names("names", names, [query.law.noun] * count, query.law.noun)
    nouns = [noun for table in tables_of(walls) for noun in [table._shape.noun] * table.count]
    wall_names = _names("wall_names", wall_names, nouns, nouns[0] if len(set(nouns)) == 1 else "wall")
    if not count or not len(heard.index):
        return [[] for _ in range(len(heard.index))]
    table, facts = jax.device_get((_measure(backend, query, facts), facts))
    detours, axes = query.bends and Detours(query.bends, query.sources), [0, 1, 2][:: 4 - heard.apparent.shape[-1]]

    def way_of(agent: int, row: int, way: _Way, crossed: tuple[int, ...]) -> dict[str, Any]:
        corners = np.zeros((0, 3))
        if detours and way.number != _STRAIGHT:
            listener = np.asarray(query.listeners.position)[agent]
            corners, crossed = detours.trace(int(way.number), listener, int(way.last_corner), row)
        terrain_after = next((place for place, wall in enumerate(crossed) if wall >= len(nouns)), None)
        crossed = tuple(wall for wall in crossed if wall < len(nouns))
        return {
            "terrain_after": terrain_after,
            "crossed": crossed,
            "crossed_names": tuple(wall_names[wall] for wall in crossed),
            "corners": tuple(map(tuple, corners[:, axes].tolist())),
            "detour": float(way.detour),
            "detour_share": float(way.share),
        }

    def of_agent(agent: int, won: int) -> list[Verdict]:
        pairs = [jax.tree.map(itemgetter((agent, row)), table) for row in range(count)]
        winner = pairs[won] if won >= 0 else None
        return [
            Verdict(
                row,
                names[row],
                *((Reason.HEARD, "heard") if row == won else _reason(pair, winner, names[won], query.law)),
                distance=float(pair.distance),
                volume=float(facts.volume[row]),
                roll_off=float(pair.roll_off),
                multiplier=float(facts.multiplier[row]),
                walls=float(pair.walls),
                loudness=float(pair.loudness),
                loss_db=float(pair.loss_db),
                **way_of(agent, row, pair.way, crossed),
            )
            for row, (pair, crossed) in enumerate(zip(pairs, crossed_walls(query, agent, walls), strict=True))
        ]

    return [of_agent(agent, won) for agent, won in enumerate(np.asarray(heard.index).tolist())]
