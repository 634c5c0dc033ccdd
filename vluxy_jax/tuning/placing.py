"""Moves sounds to where the most listeners hear them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, whole_number
from ..kernels.query import Query
from ..scene import Agents, AnyWalls, Emitters, Noises
from ..scene.rows import NOBODY
from ..senses.arguments import Filters
from ..senses.perception import inputs_of, perceive, query_of
from ..senses.sense import Sense, expect_sense
from .audience import Audience, as_given, sampled
from .coverage import Coverage
from .descent import Schedule, descend, progress_bar
from .layouts import Kind, greedy, improved
from .space import Space

_PAIRS = 2**25  # of a spot and a listener, in all the tables
_FEWEST_SPOTS = 512
_FEWEST_IN_A_SAMPLE = 50

_query_of = jax.jit(query_of)


@dataclass(frozen=True)
class Placement:
    """What `place` found. Every figure is the exact sense's.

    Attributes:
        sources: The emitters or noises, moved.
        coverage_before: The share of the active agents that heard something where the sources were.
        coverage: The share that does now.
        unreached: The rows of those that still hear nothing.
    """

    sources: Any
    coverage_before: float
    coverage: float
    unreached: np.ndarray


def place(
    sense: Sense,
    agents: Agents,
    sources: Emitters | Noises,
    walls: AnyWalls | None = None,
    *,
    movable: Values = True,
    bounds: tuple[Values, Values] | None = None,
    steps: int = 150,
    seed: int = 0,
    progress: bool = True,
    is_sample: bool | None = None,
    **filters: Unpack[Filters],
) -> Placement:
    """Moves sources so that as many agents as possible hear at least one, and keeps them out of the walls.

    Args:
        sense: `Sounds` or `Hearing`.
        agents: The listeners, or points spread over the floor.
        sources: Where they are now is one of the starts. Emitters that move are no longer parented to a `part`.
        movable: A mask of the sources that may move.
        bounds: `(low, high)`, the corners of the box to stay in. By default the box round the agents.
        steps: The length of each of the two descents.
        seed: Chooses the points between the agents, and those that each step looks at.
        progress: Whether to show a bar on standard error.
        is_sample: Whether the agents stand for the floor round them, which must then be covered too. If not, only
            they count. By default 50 or more are a sample.
        filters: As for the sense's `perceive`: `mask`, `safe_areas` and `serials`.
    """
    expect_sense(sense)
    whole_number("steps", steps)
    whole_number("seed", seed)
    inputs = inputs_of(sense, agents, sources, walls, **filters)
    query, listening = _query_of(sense, inputs), np.flatnonzero(_is_present(agents))
    moves = np.asarray(column("movable", movable, sources.count, bool)) & _is_present(sources)
    if not len(listening) or not moves.any():
        raise ValueError(f"nothing to place: {len(listening)} agents are active, and {moves.sum()} sources can move")
    points = np.asarray(query.listeners.position)[listening, :: 2 if sources.position.shape[1] == 2 else 1]
    space = Space(*_corners(points, bounds), walls)
    random = np.random.default_rng(seed)
    is_sample = len(listening) >= _FEWEST_IN_A_SAMPLE if is_sample is None else is_sample
    audience = sampled(sense.backend, query, listening, random) if is_sample else as_given(query, listening, random)
    freed = sources
    if isinstance(sources, Emitters):
        freed = sources.update(part=np.where(moves, NOBODY, sources.part))
    task = Coverage(sense, inputs._replace(sources=freed), space, *jax.device_put((moves, audience)))
    alike = _alike(freed, query, moves, inputs.serials is not None)
    spots, is_own = _open_spots(space, audience, len(alike), random)
    kinds = sorted((Kind(rows, task.covers(rows[0], spots)) for rows in alike), key=lambda kind: -kind.covers.sum())

    position, active = np.array(sources.position), np.asarray(sources.active)
    buried = moves & ~np.asarray(space.is_open(position))
    position[buried] = spots[np.linalg.norm(position[buried, None] - spots, axis=2).argmin(1)]
    is_left = ~task.hears(position[None], active & ~moves)[0]

    def laid_out(layout: dict[int, int]) -> np.ndarray:
        return np.array([spots[layout[row]] if row in layout else at for row, at in enumerate(position)])

    def heard_by(at: Any) -> np.ndarray:
        return np.asarray(perceive(sense, inputs._replace(sources=replace(freed, position=jnp.asarray(at)))).mask)

    weights, least = audience.weights(), heard_by(position).sum()

    def merit(at: Any) -> tuple[bool, float]:
        return heard_by(at).sum() >= least, weights @ task.hears(np.asarray(at)[None], active)[0]

    plain = greedy(kinds, is_own, is_left & audience.is_given)
    found: list[Any] = [position, laid_out(plain), laid_out(improved(kinds, plain, weights * is_left))]
    found += _descents(task, position, max(found, key=merit), steps, seed, progress) if steps else []
    best = max(found, key=merit)
    before, hears = np.asarray(perceive(sense, inputs).mask)[listening], heard_by(best)[listening]
    return Placement(
        replace(freed, position=jnp.asarray(best)), float(before.mean()), float(hears.mean()), listening[~hears]
    )


def _descents(
    task: Coverage, given: np.ndarray, good: np.ndarray, steps: int, seed: int, progress: bool
) -> list[Array]:
    """The given layout may have far to go. The good one needs only to settle."""
    # A fortieth of the level is a stride that can leave a room, whatever the unit of length.
    stride = float(np.linalg.norm(np.subtract(task.space.high, task.space.low))) / 40 or 1.0
    roam, settle = (
        Schedule(steps, (0.3, 0.01), (stride, stride / 50)),
        Schedule(steps, (0.05, 0.01), (stride / 8, stride / 50)),
    )
    with progress_bar("place", 2 * steps, progress) as bar:
        return [descend(task, jnp.asarray(at), how, seed, bar) for at, how in ((given, roam), (good, settle))]


def _is_present(rows: Agents | Emitters | Noises) -> np.ndarray:
    return np.asarray(rows.active) & np.isfinite(np.asarray(rows.position)).all(1)


def _corners(points: np.ndarray, bounds: tuple[Values, Values] | None) -> tuple[Array, Array]:
    if bounds is not None and not (isinstance(bounds, tuple | list) and len(bounds) == 2):
        raise TypeError("bounds must be a pair of corners: (low, high)")
    ends = bounds or (points.min(0), points.max(0))
    low, high = (column("bounds: a corner", end, points.shape[1], jnp.float32) for end in ends)
    if not np.all(np.isfinite(low) & np.isfinite(high) & np.less_equal(low, high)):
        raise ValueError(f"bounds must be finite, with low <= high, not {bounds!r:.80}")
    return low, high


def _alike(sources: Emitters | Noises, query: Query, moves: np.ndarray, has_serials: bool) -> list[np.ndarray]:
    """The rows that move, in groups whose members would be heard alike from any one spot."""
    owner, listeners = np.asarray(query.sources.owner), query.listeners
    traits = [np.asarray(getattr(query.sources, name)) for name in ("gain", "near", "far", "mode")]
    traits += [
        np.asarray(sources.channels),
        np.where(np.isin(owner, np.append(listeners.ignore, listeners.focus)), owner, NOBODY),
    ]
    if query.mask is not None:
        traits.append(np.unique(np.asarray(query.mask), axis=1, return_inverse=True)[1].ravel())
    if has_serials:
        traits.append(np.arange(len(moves)))
    kind = np.unique(np.stack(np.broadcast_arrays(*traits), 1), axis=0, return_inverse=True)[1].ravel()
    return [np.flatnonzero(moves & (kind == each)) for each in np.unique(kind[moves])]


def _open_spots(
    space: Space, audience: Audience, kinds: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Where the given listeners stand, then other places to make up the number. Also a mask of the former, if any."""
    points = audience.position[:, :: 2 if len(space.low) == 2 else 1]
    most, given = max(_FEWEST_SPOTS, _PAIRS // kinds // len(points)), np.flatnonzero(audience.is_given)
    anywhere = random.uniform(space.low, space.high, (2 * _FEWEST_SPOTS, points.shape[1]))
    near = np.clip(random.permutation(points)[: len(anywhere)], np.asarray(space.low), np.asarray(space.high))
    others = random.permutation(np.concatenate([near, anywhere]))
    spots = np.concatenate([points[np.sort(random.permutation(given)[:most])], others], dtype=np.float32)
    rows = np.flatnonzero(space.is_open(spots))
    if not len(rows):
        raise ValueError("found no place within the bounds that is outside the walls; give other bounds")
    is_own = rows < len(spots) - len(others)
    count = min(most, max(is_own.sum(), 2 * _FEWEST_SPOTS))
    return spots[rows[:count]], is_own[:count] | ~is_own.any()
