"""Moves sounds to where the most listeners hear them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Unpack

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, whole_number
from ..scene import Agents, AnyWalls, Emitters, Noises
from ..scene.rows import NOBODY
from ..senses.arguments import Filters
from ..senses.sense import Sense, expect_sense
from .descent import Schedule, batch, blur_at, descend, progress_bar
from .smoothing import margins
from .smoothing.corners import trace
from .smoothing.pairs import ask, pair_up
from .smoothing.walls import count
from .space import Space

_LISTENERS_IN_A_STEP = 256
_SPOTS = 128  # open places that each sound is tried at, for a start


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


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _Coverage:
    sense: Any
    agents: Agents
    sources: Emitters | Noises
    filters: Filters
    space: Space
    movable: Array
    listening: Array

    def loss(self, position: Array, temperature: Array, key: Array) -> Array:
        walls, rows = self.space.walls, batch(self.listening, _LISTENERS_IN_A_STEP, key)
        query, judged = ask(self.sense, self.agents, replace(self.sources, position=position), walls, self.filters)
        pairs = pair_up(query, judged[rows], rows)
        in_the_way = count(self.sense.backend, pairs, walls, blur_at(temperature))
        margin = margins.margins(query.law, pairs, in_the_way, trace(self.sense.backend, query, pairs), True)
        return -jax.nn.sigmoid(margins.of_any(margins.log_odds(margin, pairs.judged, temperature))).mean()

    def constrain(self, position: Array, previous: Array) -> Array:
        return jnp.where(self.movable[:, None], self.space.move(previous, position), previous)

    @jax.jit
    def hears(self, sources: Emitters | Noises) -> Array:
        return self.sense.perceive(self.agents, sources, self.space.walls, **self.filters).mask[self.listening]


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
        seed: Chooses the other start, and the agents that each step looks at.
        progress: Whether to show a bar on standard error.
        filters: As for the sense's `perceive`: `mask`, `safe_areas` and `serials`.
    """
    expect_sense(sense)
    whole_number("steps", steps)
    whole_number("seed", seed)
    query, _ = ask(sense, agents, sources, walls, filters)
    listening = np.flatnonzero(_is_present(agents))
    moves = np.asarray(column("movable", movable, sources.count, bool)) & _is_present(sources)
    if not len(listening) or not moves.any():
        raise ValueError(f"nothing to place: {len(listening)} agents are active, and {moves.sum()} sources can move")
    points = np.asarray(query.listeners.position)[listening, :: 2 if sources.position.shape[1] == 2 else 1]
    space = Space(*_corners(points, bounds), walls)
    random = np.random.default_rng(seed)
    spots = _open_spots(space, points, random)
    freed = sources
    if isinstance(sources, Emitters):
        freed = sources.update(part=np.where(moves, NOBODY, sources.part))
    task = _Coverage(
        sense, agents, freed, filters | {"mask": query.mask}, space, jnp.asarray(moves), jnp.asarray(listening)
    )

    nearest = np.linalg.norm(np.asarray(sources.position)[:, None] - spots, axis=2).argmin(1)
    buried = moves & ~np.asarray(space.is_open(sources.position))
    given = jnp.asarray(np.where(buried[:, None], spots[nearest], sources.position))
    starts = [given, _one_by_one(task, given, jnp.asarray(spots))]
    # A fortieth of the level is a stride that can leave a room, whatever the unit of length.
    stride = float(np.linalg.norm(np.subtract(space.high, space.low))) / 40 or 1.0
    schedule = Schedule(steps, (0.3, 0.01), (stride, stride / 30))
    with progress_bar("place", len(starts) * steps, progress) as bar:
        found = starts + [descend(task, start, schedule, seed, bar) for start in starts]
    best = max((replace(freed, position=at) for at in found), key=lambda moved: np.count_nonzero(task.hears(moved)))
    hears = np.asarray(task.hears(best))
    return Placement(best, float(np.mean(np.asarray(task.hears(sources)))), float(hears.mean()), listening[~hears])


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


def _open_spots(space: Space, points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Where agents stand is likely to be open and useful. Random places make up the number."""
    near = np.clip(random.permutation(points)[: 2 * _SPOTS], np.asarray(space.low), np.asarray(space.high))
    anywhere = random.uniform(space.low, space.high, (8 * _SPOTS - len(near), points.shape[1]))
    spots = np.concatenate([near, anywhere], dtype=np.float32)
    spots = spots[np.asarray(space.is_open(spots))]
    if not len(spots):
        raise ValueError("found no place within the bounds that is outside the walls; give other bounds")
    return spots[np.arange(_SPOTS) % len(spots)]


@jax.jit
def _one_by_one(task: _Coverage, position: Array, spots: Array) -> Array:
    """Puts each source in turn on the spot where it adds the most listeners to those before it."""
    rows = jnp.arange(len(position))

    def put(row: Array, position: Array) -> Array:
        placed = task.sources.active & ((rows < row) | ~task.movable)
        covered = task.hears(replace(task.sources, position=position, active=placed))

        def gain(spot: Array) -> Array:
            alone = replace(task.sources, position=position.at[row].set(spot), active=rows == row)
            return (task.hears(alone) & ~covered).sum()

        return position.at[row].set(spots[jnp.argmax(jax.lax.map(gain, spots))])

    def visit(row: Array, position: Array) -> Array:
        return jax.lax.cond(task.movable[row], put, lambda _, position: position, row, position)

    return jax.lax.fori_loop(0, len(position), visit, position)
