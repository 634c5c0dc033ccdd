"""A map's panels: each listens on a grid, over the part of a level that is worth showing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import jax
import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from .._geometry import FARTHEST, IN_REACH
from ..levels.corners import baked_height, cut_at
from ..levels.frame import Floats
from ..levels.ground import bounds_of
from ..levels.listening import Listening
from ..levels.scene import expect_corners, frame_of
from ..levels.sections import EARS, cut, ear_height, height_for, parts_of, rows_present, terrain_of
from ..levels.storeys import Storey, floor_heights, storey_numbered
from ..metres import OPTIONS_IN_DB
from ..scene import Agents, Noises
from ..senses import HeardNoise, Hearing
from ..senses.arguments import tables_of, with_carried
from .paths import SoundPath, listeners_at, paths_to

Extent: TypeAlias = tuple[float, float, float, float]  # least and greatest x, then the same of the other axis

_COARSE = 128
_BATCH = _COARSE**2  # one shape for every grid, so that nothing compiles twice
_SURROUNDINGS = 250  # a Roblox sound of volume 1 is heard for 200 studs


class Grid(NamedTuple):
    """What is heard in each cell of a panel. Rows run along the second axis."""

    panel: Panel
    winner: NDArray[np.int32]
    level: NDArray[np.float32]  # a sound's loudness, or a noise's strength
    extent: Extent
    floor: Floats | None = None  # on a storey, its height in each cell, and NaN where one cannot stand


@dataclass(frozen=True)
class Panel(Listening):
    """One sense listening to one scene, at one height or along one storey's floor."""

    height: float  # on a storey, that of ears on most of its floor
    targets: Floats = field(default_factory=lambda: np.zeros((0, 3)))  # the points to which paths are drawn
    storey: Storey | None = None

    @classmethod
    def create(
        cls,
        listening: Listening,
        height: float | None,
        path_to: ArrayLike | None = None,
        storey: int | Storey | None = None,
    ) -> Panel:
        sense, scene, sources = listening.sense, listening.scene, listening.sources
        if any(option.ndim for option in jax.tree.leaves(sense)):
            raise ValueError("a map needs a sense whose options are scalars, not a row per agent")
        expect_corners(sense, scene)
        if storey is not None:
            if height is not None:
                raise ValueError("a map follows a storey or keeps to a height; pass one or the other")
            storey = storey if isinstance(storey, Storey) else storey_numbered(scene, storey)
            height = storey.height + EARS
        height = baked_height(scene) if height is None else height
        if height is None:
            height = height_for(scene.walls, sources)
        elif not abs(height) < FARTHEST:
            raise ValueError(f"height must be finite, and {IN_REACH}, not {height}")
        targets = listeners_at(() if path_to is None else path_to, frame_of(scene), height)
        if storey is not None and len(targets) and np.size(path_to) < targets.size:  # type: ignore[arg-type]
            targets[:, 1] = np.nan_to_num(floor_heights(scene, storey, *targets.T[::2]) + EARS, nan=height)
        scene = (
            cut_at(scene, height) if sense._has_wavelength else scene
        )  # Sound must go round the walls that are drawn.
        return cls(sense, scene, listening.noises, height, targets, storey)

    @cached_property
    def paths(self) -> list[SoundPath]:
        return paths_to(self, self.targets)

    @property
    def rows(self) -> NDArray[np.intp]:
        """The sources that are there to be drawn, loudest first."""
        rows, sources = rows_present(self.sources), self.sources
        volume = sources.loudness if isinstance(sources, Noises) else sources.volume
        return rows[np.argsort(-np.asarray(volume)[rows], kind="stable")]

    @property
    def spots(self) -> Floats:
        return frame_of(self.scene).from_above(self.sources.position)[self.rows]

    def misses_the_walls(self) -> bool:
        """Whether the level has walls, and this height cuts none."""
        tables = with_carried(tables_of(self.scene.walls))
        is_built = self.storey is None and any(table.count for table in parts_of(self.scene.walls))
        return is_built and not any(len(cut(table, self.height)[0]) for table in tables)

    def height_with_walls(self) -> float | None:
        """The height at which the level is most likely to be walked, whatever its sounds, if that cuts a wall."""
        height = ear_height(self.scene.walls, np.zeros((0, 3)))
        return None if replace(self, height=height).misses_the_walls() else height

    def listen(self, extent: Extent, resolution: int) -> Grid:
        """`resolution` is the number of cells along the longer side."""
        span = np.diff(extent)[::2]
        columns, rows = np.maximum(np.round(span / span.max() * resolution), 2).astype(int)
        x, z = centres(extent, (rows, columns))
        floor = self.floor_at(x, z)
        return Grid(self, *self.listen_at(x, z, floor), extent, floor)

    def floor_at(self, x: Floats, z: Floats) -> Floats | None:
        return None if self.storey is None else floor_heights(self.scene, self.storey, x, z)

    def listen_at(self, x: Floats, z: Floats, floor: Floats | None) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
        """The winner and its level at each spot, for ears above `floor` or else at the panel's height."""
        shape = x.shape
        ears, plan = np.full(shape, self.height) if floor is None else floor + EARS, self.scene.plan
        is_there = np.isfinite(ears)
        if plan is not None and not plan.open_boundary:  # all round it is solid, so nobody listens there
            is_there = shapely.intersects_xy(plan.footprint, x, z)
        winner, level = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        if count := int(is_there.sum()):
            ground = frame_of(self.scene).to_local(np.stack([x[is_there], z[is_there]], 1))
            position = np.pad(np.insert(ground, 1, ears[is_there], 1), ((0, -count % _BATCH), (0, 0)), mode="edge")
            # With no id, no listener is taken for the owner of a sound or a wall.
            batches = (self.perceive(Agents.create(batch, id=-1)) for batch in position.reshape(-1, _BATCH, 3))
            heard = [(each.index, each.strength if isinstance(each, HeardNoise) else each.loudness) for each in batches]
            winner[is_there], level[is_there] = (np.concatenate(field)[:count] for field in zip(*heard, strict=True))
        return winner, level

    def find_extent(self) -> Extent:
        """All of a plan or a small storey. Else the part where something is heard, but not miles of baseplate."""
        if self.storey is None:
            return self._heard_extent()
        whole = np.reshape(extent_around(np.reshape(self.storey.extent, (2, 2)).T, 0.06, least=4), (2, 2))
        if np.ptp(whole, axis=1).max() > _SURROUNDINGS:
            heard = np.reshape(self._heard_extent(), (2, 2)).clip(whole[:, :1], whole[:, 1:])
            whole = heard if np.ptp(heard, axis=1).min() > 10 else whole
        return extent_around(whole.T, 0)

    def _heard_extent(self) -> Extent:
        scene, spots = self.scene, self.spots
        if scene.plan is not None:
            return extent_around(np.vstack([np.reshape(scene.plan.bounds, (2, 2)), spots]), 0.03)
        if (terrain := terrain_of(scene.walls)) is not None and not len(spots):
            return extent_around(bounds_of(terrain)[:, ::2], 0.03)
        if self.misses_the_walls() and not len(spots):
            places = [frame_of(scene).from_above(table.position) for table in parts_of(scene.walls)]
        else:
            places = [cut(table, self.height)[0].mean(1) for table in tables_of(scene.walls) if table is not terrain]
        built = np.vstack([np.zeros((0, 2)), *places])
        built = built[np.isfinite(built).all(1)]
        if len(built):  # a few parts are often parked far away
            built = np.quantile(built, [0.02, 0.98], axis=0, method="nearest")
        content = np.vstack([built, spots])
        if not len(spots):
            return extent_around(content if len(content) else np.zeros((1, 2)), 0.15, least=10)
        extent = extent_around(content, 0.25, least=_SURROUNDINGS)
        if isinstance(self.sense, Hearing):  # a noise's reach is known, and is what the picture is for
            reach = float(np.max(self.sense.range)) * np.fmax.reduce(np.asarray(self.sources.loudness))  # type: ignore[union-attr]
            extent = extent_around(content, 0.25, least=1.2 * reach) if _SURROUNDINGS < 1.2 * reach < 1e5 else extent
        audible = spots
        for _ in range(3):
            winner = self.listen(extent, _COARSE).winner
            cell = np.diff(extent)[::2] / winner.shape[::-1]
            centers = np.vstack([extent[::2] + (np.argwhere(winner >= 0)[:, ::-1] + 0.5) * cell, spots])
            audible = np.vstack([centers.min(0) - cell, centers.max(0) + cell]).clip(extent[::2], extent[1::2])
            extent = extent_around(audible, 0)
        return extent_around(audible, 0.1, least=10)


def centres(extent: Extent, shape: tuple[int, ...]) -> tuple[Floats, ...]:
    """The two coordinates of each cell of a grid."""
    ends = extent[:2], extent[2:]
    return np.meshgrid(
        *(low + (np.arange(n) + 0.5) / n * (high - low) for (low, high), n in zip(ends, shape[::-1], strict=True))
    )


def extent_around(points: Floats, share: float, least: float = 0) -> Extent:
    """The bounds of points, with a border that is a share of the longer side."""
    low, high = points.min(0), points.max(0)
    border = max(share * (high - low).max(), least, 1e-6 * np.abs(points).max() * (high == low).any())
    return low[0] - border, high[0] + border, low[1] - border, high[1] + border


def swept(
    listening: Listening,
    height: float | None,
    option: str,
    values: Sequence[float],
    *,
    path_to: ArrayLike | None = None,
    storey: int | Storey | None = None,
) -> list[Panel]:
    if not len(values):
        raise ValueError(f"values must hold at least one value of {option}")
    if option == "height":
        return [Panel.create(listening, value, path_to, storey) for value in values]
    if option == "storey":
        return [Panel.create(listening, height, path_to, value) for value in values]  # type: ignore[arg-type]
    option, convert = OPTIONS_IN_DB.get(option, (option, float))
    senses = (listening.sense.configure(**{option: convert(value)}) for value in values)
    return [Panel.create(replace(listening, sense=sense), height, path_to, storey) for sense in senses]


def grids_of(panels: Sequence[Panel], extent: Sequence[float] | None, resolution: int) -> list[Grid]:
    extent = extent_for(panels, extent, resolution)
    return [panel.listen(extent, resolution) for panel in panels]


def extent_for(panels: Sequence[Panel], extent: Sequence[float] | None, resolution: int) -> Extent:
    """The extent that was asked for, or one that suits every panel."""
    if not 2 <= resolution <= 4096:
        raise ValueError(f"resolution must be from 2 to 4096, not {resolution}")
    if extent is None:
        views = [panel.find_extent() for panel in panels]
        views += [
            extent_around(path.line, 0.03) for panel in panels for path in panel.paths if np.isfinite(path.line).all()
        ]
        extent = extent_around(np.vstack([np.reshape(view, (2, 2)).T for view in views]), 0)
    elif len(extent) != 4 or not np.isfinite(extent).all() or not (extent[0] < extent[1] and extent[2] < extent[3]):
        raise ValueError(f"extent must be the least and greatest x, then those of the other axis, not {extent}")
    elif np.abs(extent).max() >= FARTHEST:
        raise ValueError(f"extent must lie {IN_REACH}, not {extent}")
    return extent[0], extent[1], extent[2], extent[3]
