"""Where two versions of a scene are heard differently on one map, and why."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..levels.blame import blamed
from ..levels.changes import Change
from ..levels.frame import Floats
from ..levels.probes import probes_for
from ..levels.scene import frame_of
from ..levels.sections import EARS
from .panels import Extent, Grid, Panel, centres

_SAME = 1e-3  # the share by which a loudness may differ, which is a hundredth of a dB
_MOST_AREAS = 8
_CLOSE, _CLOSE_CELLS = 8, 400  # A close look reaches this many of a map's cells each way, and has so many of its own.
_SPOTS = 20_000  # at which causes are sought
_VERDICTS, _BENDING_SPOTS = 20_000, 256  # Ways round corners are slower to trace.


class Effect(IntEnum):
    NONE = 0
    NOW_HEARD = 1
    NOW_SILENT = 2
    OTHER_SOUND = 3
    LOUDER = 4
    QUIETER = 5

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Area(NamedTuple):
    """Neighbouring cells with one effect."""

    effect: Effect
    area: float
    cell: tuple[int, int]  # the one that is farthest from its edge
    spot: Floats  # that cell's listener, in the file's coordinates
    causes: list[Change]  # at that spot


@dataclass(frozen=True, eq=False)
class Comparison:
    old: Grid
    new: Grid
    effect: NDArray[np.int8]
    areas: list[Area]  # the largest
    causes: dict[Change, float]  # with the area in which each has a hand
    is_close: bool = False  # whether it is a close look at what the whole map missed

    @property
    def cell_area(self) -> float:
        return float(np.diff(self.new.extent)[::2].prod() / self.effect.size)

    @property
    def area(self) -> float:
        return np.count_nonzero(self.effect) * self.cell_area


def compare(old: Panel, new: Panel, pairs: Sequence[Change], extent: Extent, resolution: int) -> Comparison:
    """Both versions have the same listeners: on a storey, those who stand on the new one's floor."""
    after = new.listen(extent, resolution)
    x, z = centres(extent, after.winner.shape)
    before = Grid(old, *old.listen_at(x, z, after.floor), extent, after.floor)
    _silence_walls(before, after, x, z)
    changes = [pair for pair in pairs if pair.fate]
    effect = _effects(before, after, pairs) * bool(changes)
    comparison = Comparison(before, after, effect, [], {})
    if not len(cells := np.flatnonzero(effect)):
        return comparison

    largest = _largest(effect)
    most = (
        min(_BENDING_SPOTS, _VERDICTS // max(len(old.names), len(new.names)) + 1)
        if new.sense._has_wavelength
        else _SPOTS
    )
    sample = np.random.default_rng(0).permutation(cells)[:most]
    chosen = np.r_[[cell for _, cell in largest], sample]
    y = np.full(x.shape, new.height) if after.floor is None else after.floor + EARS
    spots = np.stack([each.flat[chosen] for each in ((x, y, z) if frame_of(new.scene).has_heights else (x, z))], 1)
    winners = [grid.winner.flat[chosen] for grid in (before, after)]
    trend = (after.level - before.level).flat[chosen] * (effect.flat[chosen] != Effect.OTHER_SOUND)
    hands = blamed([old, new], changes, spots, winners, trend)
    blame = {change: rows for change, rows in zip(changes, hands, strict=True) if len(rows)}
    for change, rows in blame.items():
        share = np.count_nonzero(rows >= len(largest)) / len(sample)
        comparison.causes[change] = max(share * comparison.area, comparison.cell_area)
    for row, (count, cell) in enumerate(largest):
        causes = [change for change, rows in blame.items() if row in rows[: len(largest)]]
        at = divmod(cell, effect.shape[1])
        comparison.areas.append(Area(Effect(effect[at]), count * comparison.cell_area, at, spots[row], causes))
    return comparison


def look_closely(
    whole: Comparison, pairs: Sequence[Change], resolution: int, within: Sequence[float] | None
) -> Comparison | None:
    """A small map round a spot that changed, though it lies between the cells of the `whole` map or beyond them."""
    old, new = whole.old.panel, whole.new.panel
    sources = np.vstack([frame_of(each.scene).to_file(each.sources.position)[each.rows] for each in (old, new)])
    x, z = probes_for([pair for pair in pairs if pair.fate], np.unique(sources, axis=0), new.height).T
    if within is not None:
        is_within = (within[0] <= x) & (x <= within[1]) & (within[2] <= z) & (z <= within[3])
        x, z = x[is_within], z[is_within]
    floor = new.floor_at(x, z)
    before, after = (Grid(each, *each.listen_at(x, z, floor), whole.new.extent) for each in (old, new))
    _silence_walls(before, after, x, z)
    for row in np.flatnonzero(_effects(before, after, pairs))[:_MOST_AREAS]:
        reach = _CLOSE * whole.cell_area**0.5
        extent = x[row] - reach, x[row] + reach, z[row] - reach, z[row] + reach
        cells = min(resolution, _CLOSE_CELLS) | 1  # An odd number has a listener on the very spot.
        if (close := compare(old, new, pairs, extent, cells)).area:
            return replace(close, is_close=True)
    return None


def _silence_walls(old: Grid, new: Grid, x: Floats, z: Floats) -> None:
    """Where two plans are heard differently, nobody listens inside a wall of either."""
    cells = np.flatnonzero((old.winner != new.winner) | (old.level != new.level))
    for grid in (old, new):
        if (plan := grid.panel.scene.plan) is not None:
            solid = cells[~plan.is_open(np.stack([x.flat[cells], z.flat[cells]], 1))]
            grid.winner.flat[solid], grid.level.flat[solid] = -1, 0


def _effects(old: Grid, new: Grid, pairs: Sequence[Change]) -> NDArray[np.int8]:
    # Sources that are alike in every way tie, and the file's order picks the winner. So they count as one.
    kinds: dict[object, int] = {}
    kind_of = [np.full(len(grid.panel.names) + 1, -1) for grid in (old, new)]
    for pair in pairs:
        if (item := pair.item).is_source:
            likeness = pair if pair.fate else (np.asarray(item.position).tobytes(), *item.traits.values())
            for side, each in zip(kind_of, (pair.old, pair.new), strict=True):
                if each and each.row >= 0:
                    side[each.row] = kinds.setdefault(likeness, len(kinds))
    was, now = kind_of[0][old.winner], kind_of[1][new.winner]
    slack = _SAME * np.maximum(old.level, new.level)
    cases = [(was < 0) & (now >= 0), (was >= 0) & (now < 0), was != now]
    cases += [new.level - old.level > slack, old.level - new.level > slack]
    return np.select(cases, list(Effect)[1:], Effect.NONE).astype(np.int8)


def _largest(effect: NDArray[np.int8]) -> list[tuple[int, int]]:
    """The number of cells in each of the largest areas, and its innermost cell."""
    labels = np.zeros(effect.shape, np.int32)
    for each in list(Effect)[1:]:
        found = ndimage.label(effect == each, np.ones((3, 3)))[0]
        labels += np.where(found, found + labels.max(), 0)
    counts = np.bincount(labels.ravel())[1:]
    largest = []
    for label in np.argsort(-counts, kind="stable")[:_MOST_AREAS]:
        depth = ndimage.distance_transform_cdt(np.pad(labels == label + 1, 1))[1:-1, 1:-1]
        largest.append((int(counts[label]), int(depth.argmax())))
    return largest
