"""The floor that is painted: a listener for each of its cells, and the level sheets on which they are shown."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.ndimage import distance_transform_edt, maximum_filter

from ..levels.frame import Floats
from ..levels.scene import Scene, frame_of
from ..levels.sections import EARS
from ..levels.storeys import Storey, floor_heights, storeys_of
from ..plot.panels import Extent, centres
from ..scene import Agents
from .sources import Point

_BATCH = 128**2  # one shape for every map, so that nothing compiles twice
_MOST_SHEETS = 8
_COARSE = 3  # studs across a cell
_LIFT = 0.25  # studs above the floor, which would otherwise show through


@dataclass(frozen=True, eq=False)
class Floor:
    """A plan's floor, a level's storey, or else a level plane at `height`. Rows run along the second axis."""

    scene: Scene
    storey: Storey | None
    height: float  # of the ears; on a storey, that at which corners are cut
    extent: Extent
    resolution: int

    @cached_property
    def _cells(self) -> tuple[Floats, ...]:
        span = np.diff(self.extent)[::2]
        return centres(self.extent, np.maximum(np.round(span / span.max() * self.resolution), 2).astype(int)[::-1])

    def _ears_at(self, x: Floats, z: Floats) -> Floats:
        """NaN where nobody stands."""
        if (plan := self.scene.plan) is not None:
            return np.where(plan.open_boundary | shapely.intersects_xy(plan.footprint, x, z), 0.0, np.nan)
        if self.storey is None:
            return np.full(x.shape, self.height, float)
        return floor_heights(self.scene, self.storey, x.ravel(), z.ravel()).reshape(x.shape) + EARS

    @cached_property
    def ears(self) -> Floats:
        return self._ears_at(*self._cells)

    @cached_property
    def is_stood_on(self) -> np.ndarray:
        return ~np.isnan(self.ears)

    @cached_property
    def listeners(self) -> list[Agents]:
        """Those of the cells that are stood on, in order. The last batch is filled up."""
        ground = frame_of(self.scene).to_local(np.stack(self._cells, -1)[self.is_stood_on])
        position = np.insert(ground, 1, self.ears[self.is_stood_on], 1)
        position = np.pad(position, ((0, -len(position) % _BATCH), (0, 0)), mode="edge")
        # With no id, no listener is taken for the owner of a sound or a wall.
        return [Agents.create(batch, id=-1) for batch in position.reshape(-1, _BATCH, 3)]

    @cached_property
    def sheets(self) -> list[tuple[float, np.ndarray]]:
        """The height of each sheet, lowest first, and its cells. A sheet lies just over the highest of them."""
        if self.scene.plan is not None:
            return [(0, self.is_stood_on)]
        if self.storey is None:
            below = [each.height for each in storeys_of(self.scene) if 0 <= self.height - each.height <= 2 * EARS]
            return [(max(below) + _LIFT if below else self.height, self.is_stood_on)]
        ground = np.ceil((self.ears - EARS) * 10) / 10
        tops, counts = np.unique(ground[self.is_stood_on], return_counts=True)
        if np.diff(self.extent)[::2].max() > _COARSE * self.resolution and len(tops):
            # From so far, a low step is a speck, and not worth a sheet of its own.
            is_kept = counts >= min(counts.sum() / 100, counts.max())
            tops, counts = tops[is_kept], counts[is_kept]
            ground = np.minimum(ground, tops[-1])
        while len(tops) > _MOST_SHEETS:  # Join the one to the next that lifts the least floor by the least.
            row = int(np.argmin(counts[:-1] * np.diff(tops)))
            counts[row + 1] += counts[row]
            tops, counts = np.delete(tops, row), np.delete(counts, row)
        sheet_of = np.searchsorted(tops, ground)
        # Each runs on a little under the higher ones, or the ground would show at every step.
        near = (maximum_filter(sheet_of == row, 9) & (sheet_of >= row) & self.is_stood_on for row in range(len(tops)))
        return [(float(top) + _LIFT, cells) for top, cells in zip(tops, near, strict=True)]

    @cached_property
    def _nearest_ground(self) -> Floats:
        if not self.is_stood_on.any():
            return np.full(self.ears.shape, self.height - EARS)
        nearest = distance_transform_edt(~self.is_stood_on, return_distances=False, return_indices=True)
        return self.ears[*nearest] - EARS

    def _cells_at(self, points: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row and column that are nearest to each of `[..., 2]` points, and whether it is on the map."""
        low, span, shape = np.array(self.extent[::2]), np.diff(self.extent)[::2], np.array(self.ears.shape[::-1])
        cell = np.floor((np.nan_to_num(points) - low) / span * shape)
        column, row = np.moveaxis(cell.clip(0, shape - 1).astype(int), -1, 0)
        return row, column, ((cell >= 0) & (cell < shape)).all(-1)

    def ground_near(self, points: Floats) -> tuple[Floats, np.ndarray]:
        """The height of the floor that is nearest to each of `[N, 3]` points, and whether it is straight below."""
        row, column, is_on_map = self._cells_at(points[:, ::2])
        return self._nearest_ground[row, column], is_on_map & self.is_stood_on[row, column]

    def above(self, x: float, z: float) -> Point:
        """Where a listener's ears are, over a spot of the floor, to a precision that can be typed."""
        x, z = round(float(x), 2), round(float(z), 2)
        if self.scene.plan is not None:
            return x, z
        [ears] = self._ears_at(np.array([x]), np.array([z]))
        return x, round(float(self.height if np.isnan(ears) else ears), 2), z

    def spot_seen(self, origin: Floats, direction: Floats) -> Point:
        """The spot of the map that a ray meets. Both are x, height and the second axis, in the file's coordinates."""
        for height, cells in self.sheets[::-1]:
            if (height - origin[1]) * direction[1] > 0:
                row, column, is_on_map = self._cells_at(spot := level_with(origin, direction, height))
                if is_on_map and cells[row, column]:
                    return self.above(*spot)
        return self.above(*level_with(origin, direction, self.ground))

    @cached_property
    def middle(self) -> Point:
        """The spot to stand on that is nearest to the middle of the map."""
        x, z = self._cells
        away = np.where(self.is_stood_on, np.hypot(x - x.mean(), z - z.mean()), np.inf)
        return self.above(x.flat[away.argmin()], z.flat[away.argmin()])

    @cached_property
    def ground(self) -> float:
        """The height at which most of the map is shown."""
        return max(self.sheets, key=lambda sheet: sheet[1].sum())[0] if self.sheets else self.height - EARS


def level_with(origin: Floats, direction: Floats, height: float) -> Floats:
    """Where a ray reaches a height, from above."""
    if not (height - origin[1]) * direction[1] > 0:
        raise ValueError("that is above the horizon; point at the floor")
    return (origin + direction * (height - origin[1]) / direction[1])[::2]
