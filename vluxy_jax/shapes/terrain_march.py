"""Follows segments through Terrain's grid, as native/shapes/terrain.h does.

A segment enters the ground if some place on it is in the air and a later one is solid. So its cells may be taken in any
order, and all that is kept of them is the first air and the last solid.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from .terrain_field import BRICK
from .terrain_grid import COARSE_STEP, HEADER_WORDS, TerrainGrid

_RUN = 16  # pieces of a segment that are taken together
_MOST_RUNS = 1 << 14  # in one turn of a loop
_STILL = 1e-30  # a step along an axis that is as good as none
_LATER = 1 + 2.0**-16  # Rounding may swap air and solid where a segment leaves, but only within this factor.
_OVERLAP = 1.02  # keeps a piece within its post's square, whatever the rounding

State = TypeVar("State")


class Stretch(NamedTuple):
    """Segments, in cells. A place on one is a share, from 0 to 1."""

    start: Sequence[Array]
    step: Sequence[Array]

    def at(self, share: Any) -> list[Array]:
        return [start + step * share for start, step in zip(self.start, self.step, strict=True)]

    def between(self, first: Array, last: Array) -> Stretch:
        return Stretch(self.at(first), [step * (last - first) for step in self.step])


class Seen(NamedTuple):
    first_air: Array
    last_solid: Array

    @property
    def is_entry(self) -> Array:
        return self.last_solid > self.first_air * _LATER


def clipped(grid: TerrainGrid, whole: Stretch, end: Array) -> tuple[Stretch, Array, Array]:
    """What lies in the grid of segments that stop at the share `end`, and the shares at which that starts and ends."""
    first, last = jnp.zeros_like(end), end
    for start, step, size in zip(*whole, grid.header.cells, strict=True):
        moves, is_within = jnp.abs(step) > _STILL, (start >= 0) & (start <= size)
        low, high = ((side - start) / jnp.where(moves, step, 1) for side in (0, size))
        first = jnp.maximum(first, jnp.where(moves, jnp.minimum(low, high), jnp.where(is_within, 0, jnp.inf)))
        last = jnp.minimum(last, jnp.where(moves, jnp.maximum(low, high), last))
    first, last = (jnp.where(first < last, each, 0) for each in (first, last))
    near, far = (_in_grid(grid, whole.at(share)) for share in (first, last))
    return Stretch(near, list(map(jnp.subtract, far, near))), first, last


@jax.jit
def enters(grid: TerrainGrid, whole: Stretch, end: Array) -> Array:
    """Whether each of `[N]` segments enters the ground short of the share `end`."""
    stretch, first, last = clipped(grid, whole, end)
    seen, (unsure_from, unsure_to) = _skim(grid, stretch, first < last)
    seen = seen._replace(first_air=jnp.where(first > 0, -1, seen.first_air))
    wanted = ~seen.is_entry & (unsure_from < unsure_to)
    never = jnp.full_like(end, jnp.inf)
    known = Seen(jnp.where(seen.first_air < unsure_from, -1, never), jnp.where(seen.last_solid > unsure_to, 2, -never))
    stretch = stretch.between(jnp.where(wanted, unsure_from, 0), jnp.where(wanted, unsure_to, 0))

    def add(found: Seen, rows: Array, shares: Array, values: Array) -> Seen:
        return _with_places(found, rows, shares, values <= 0, values > 0)

    return jnp.where(wanted, _march(grid, stretch, wanted, add, known).is_entry, seen.is_entry)


@jax.jit
def deepest(grid: TerrainGrid, whole: Stretch, end: Array) -> tuple[Array, Array, Array]:
    """For each of `[N]` segments: the share at which its value is highest, if it meets the grid, and if it enters."""
    stretch, first, last = clipped(grid, whole, end)

    def add(found: tuple[Array, Array, Seen], rows: Array, shares: Array, values: Array) -> tuple[Array, Array, Seen]:
        seen = _with_places(found[2], rows, shares, values <= 0, values > 0)
        values = jnp.where(jnp.isnan(values), -jnp.inf, values)
        peak, place = values.max(1), jnp.take_along_axis(shares, values.argmax(1)[:, None], 1)[:, 0]
        peaks = found[0].at[rows].max(peak)
        places = jnp.where(peaks > found[0], 0, found[1])
        return peaks, places.at[rows].max(jnp.where(peak == peaks[rows], place, 0)), seen

    none = jnp.full_like(end, -jnp.inf)
    start = none, jnp.zeros_like(end), Seen(jnp.where(first > 0, -1, -none), none)
    _, share, seen = _march(grid, stretch, first < last, add, start)
    return first + (last - first) * share, first < last, seen.is_entry


def value_at(grid: TerrainGrid, point: Sequence[Array], lean: float = 0) -> Array:
    """The value at the nearest place in the grid, with a gradient. Places within `lean` before a cell count as in it.

    XLA may work one place out twice, with different rounding. On a plane, that would mix up two cells.
    """
    point = _in_grid(grid, point)
    cell = _in_grid(grid, [jnp.floor(each + lean) for each in point], short_by=1)
    return _cubic(_corners(grid, cell), list(map(jnp.subtract, point, cell)), [jnp.float32(0)] * 3)[0]


def _in_grid(grid: TerrainGrid, point: Sequence[Array], short_by: int = 0) -> list[Array]:
    """NaN becomes 0."""
    ends = [(size - short_by).astype(jnp.float32) for size in grid.header.cells]
    return [jnp.where(x > end, end, jnp.where(x >= 0, x, 0)) for x, end in zip(point, ends, strict=True)]


def _read(words: Array, places: Array) -> Array:
    return jnp.asarray(words).at[places].get(mode="clip", wrap_negative_indices=False)


def _with_places(seen: Seen, rows: Array, shares: Array, is_air: Array, is_solid: Array) -> Seen:
    return Seen(
        seen.first_air.at[rows].min(jnp.where(is_air, shares, jnp.inf).min(1)),
        seen.last_solid.at[rows].max(jnp.where(is_solid, shares, -jnp.inf).max(1)),
    )


def _in_runs(counts: Array, add: Callable[[State, Array, Array, Array], State], state: State) -> State:
    """Calls `add(state, [R] rows, [R, 16] numbers, which are real)` until each row has had all under its count.

    The runs of all rows are laid end to end, so short segments never wait for long ones.
    """
    runs, size = (counts + _RUN - 1) // _RUN, min(max(len(counts) // 2, 4), _MOST_RUNS)
    ends = jnp.cumsum(runs, dtype=jnp.int32)

    def turn(carry: tuple[Array, State]) -> tuple[Array, State]:
        run = carry[0] + jnp.arange(size, dtype=jnp.int32)
        rows = jnp.minimum(jnp.searchsorted(ends, run, side="right"), len(counts) - 1).astype(jnp.int32)
        numbers = (run - ends[rows] + runs[rows])[:, None] * _RUN + jnp.arange(_RUN, dtype=jnp.int32)[None]
        return carry[0] + size, add(carry[1], rows, numbers.astype(jnp.float32), numbers < counts[rows, None])

    return jax.lax.while_loop(lambda carry: carry[0] < ends[-1], turn, (jnp.int32(0), state))[1]


def _skim(grid: TerrainGrid, stretch: Stretch, wanted: Array) -> tuple[Seen, Seen]:
    """What the skyline shows of segments, and the shares between which it leaves them in doubt."""
    header = grid.header
    stride, steps = header.stride.astype(jnp.float32), header.steps.astype(jnp.float32)
    skyline, across = HEADER_WORDS + reduce(jnp.multiply, header.places), header.places[2] * BRICK // header.stride + 1
    pieces = jnp.floor(jnp.maximum(jnp.abs(stretch.step[0]), jnp.abs(stretch.step[2])) * _OVERLAP / stride) + 1

    def add(found: tuple[Seen, Seen], rows: Array, numbers: Array, is_real: Array) -> tuple[Seen, Seen]:
        ray, count = jax.tree.map(lambda column: column[rows, None], (stretch, pieces))
        middle = (numbers + 0.5) / count
        x, y, z = ray.at(middle)
        post_x, post_z = ((each / stride + 0.5).astype(jnp.int32) for each in (x, z))
        post = _read(grid.tables, skyline + post_x * across + post_z)
        top, rise = post >> 16, jnp.abs(ray.step[1]) * 0.5 / count
        roof, low, high = top - (post >> 8 & 255), (y - rise) * steps, (y + rise) * steps
        is_air, is_solid = low >= top, (high < roof) & (low > roof - (post & 255) * COARSE_STEP)
        is_unsure = is_real & ~is_air & ~is_solid
        doubt = Seen(
            found[1][0].at[rows].min(jnp.where(is_unsure, numbers, jnp.inf).min(1)),
            found[1][1].at[rows].max(jnp.where(is_unsure, numbers + 1, -jnp.inf).max(1)),
        )
        return _with_places(found[0], rows, middle, is_real & is_air, is_real & is_solid), doubt

    nothing = Seen(jnp.full_like(pieces, jnp.inf), jnp.full_like(pieces, -jnp.inf))
    seen, doubt = _in_runs(jnp.where(wanted, pieces, 0).astype(jnp.int32), add, (nothing, nothing))
    return seen, Seen(doubt[0] / pieces, doubt[1] / pieces)


def _march(
    grid: TerrainGrid, stretch: Stretch, wanted: Array, add: Callable[[State, Array, Array, Array], State], state: State
) -> State:
    """Calls `add(state, rows, shares, values)` with the ends and turning points in every cell. Padding has NaN values.

    A segment's cells are the one that it starts in, and one behind each plane of the grid that it crosses.
    """
    # Axes are mirrored so that no segment runs backwards.
    is_mirrored = [step < 0 for step in stretch.step]
    origin = [jnp.where(flip, -start, start) for flip, start in zip(is_mirrored, stretch.start, strict=True)]
    planes = [jnp.floor(x + jnp.abs(step)) - jnp.floor(x) for x, step in zip(origin, stretch.step, strict=True)]

    def visit(state: State, rows: Array, numbers: Array, is_real: Array) -> State:
        ray, start, counts = jax.tree.map(lambda column: column[rows, None], (stretch, origin, planes))
        pace = [1 / jnp.maximum(jnp.abs(step), _STILL) for step in ray.step]
        first, leaves, cell = jnp.zeros_like(numbers), [jnp.float32(1)], []
        for i in range(3):
            first = jnp.where(numbers > 0, (jnp.floor(start[i]) + numbers - start[i]) * pace[i], first)
            numbers -= counts[i]
        for i in range(3):
            # Shares are compared, and not places, so that all cells agree on which plane comes first.
            plane = jnp.floor(start[i] + jnp.abs(ray.step[i]) * first + 0.5)
            plane += (plane - start[i]) * pace[i] <= first
            leaves.append((plane - start[i]) * pace[i])
            cell.append(jnp.where(ray.step[i] < 0, -plane, plane - 1))
        first, last, cell = jnp.minimum(first, 1), reduce(jnp.minimum, leaves), _in_grid(grid, cell, short_by=1)
        inner = Stretch(list(map(jnp.subtract, ray.start, cell)), ray.step).between(first, last)
        c0, c1, c2, c3 = _cubic(_corners(grid, cell), *inner)
        pivot = -(c2 + jnp.copysign(jnp.sqrt(jnp.maximum(c2 * c2 - 3 * c3 * c1, 0)), c2))
        turns = [jnp.where((s > 0) & (s < 1), s, 0) for s in (pivot / (3 * c3), c1 / pivot)]
        shares = [first, *(first + (last - first) * s for s in turns), last]
        values = [
            jnp.where(is_real, c0 + s * (c1 + s * (c2 + s * c3)), jnp.nan)
            for s in [jnp.float32(0), *turns, jnp.float32(1)]
        ]
        return add(state, rows, jnp.concatenate(shares, 1), jnp.concatenate(values, 1))

    return _in_runs(jnp.where(wanted, 1 + sum(planes), 0).astype(jnp.int32), visit, state)


def _corners(grid: TerrainGrid, cell: Sequence[Array]) -> list[Array]:
    """The eight values round each cell, with z changing fastest, then y."""
    (x, y, z), (_, layers, rows) = (each.astype(jnp.int32) for each in cell), grid.header.places
    brick = _read(grid.tables, HEADER_WORDS + ((x >> 3) * layers + (y >> 3)) * rows + (z >> 3))
    first = brick + ((x & 7) * (BRICK + 1) + (y & 7)) * BRICK + (z & 7)
    pairs = [_read(grid.bricks, first + (i * (BRICK + 1) + j) * BRICK) for i in (0, 1) for j in (0, 1)]
    return [half.astype(jnp.float32) for pair in pairs for half in (pair << 16 >> 16, pair >> 16)]


def _cubic(corners: Sequence[Array], start: Sequence[Array], step: Sequence[Array]) -> list[Array]:
    """The value along a segment within a cell, as coefficients from the lowest power up."""

    def blend(low: list[Array], high: list[Array], axis: int) -> list[Array]:
        change = list(map(jnp.subtract, high, low))
        level = [a + b * start[axis] for a, b in zip(low, change, strict=True)]
        rising = [each * step[axis] for each in change]
        return [level[0], *map(jnp.add, level[1:], rising), rising[-1]]

    terms = [[value] for value in corners]
    for axis in (2, 1, 0):
        terms = [blend(low, high, axis) for low, high in zip(terms[::2], terms[1::2], strict=True)]
    return terms[0]
