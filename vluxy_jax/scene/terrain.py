"""The ground, as a table of one wall."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, check_limit, column, is_readable, refuse_negative, regular
from .._geometry import FARTHEST, IN_REACH
from ..shapes import TERRAIN, terrain_surface
from ..shapes.terrain import Ground
from ..shapes.terrain_field import AIR, BRICK, MOST_BRICKS, SOLID, Field, check_extent
from ..shapes.terrain_grid import TerrainGrid
from . import heights as height_maps
from . import voxels as voxel_runs
from .baked import Baked
from .index import Pieces, WallIndex
from .rows import NOBODY
from .wall_rows import WallRows, register

_FINEST_SPACING = 1e-6


@register
@dataclass(frozen=True)
class Terrain(WallRows):
    """The ground, which counts as one wall however often a ray enters it.

    Pass it wherever `Walls` go, or give it to them as their `terrain`. Make it with `from_heights` or `from_voxels`,
    and change it with `update`.
    """

    _ATTACHED = ("grid",)

    position: Array  # the lowest corner of its grid
    spacing: Array  # the size of a cell
    weight: Array
    active: Array
    index: WallIndex
    grid: TerrainGrid = field(kw_only=True)
    corners: Baked | None = field(default=None, kw_only=True)
    loss_db: Array | None = field(default=None, kw_only=True)

    @classmethod
    def from_heights(
        cls,
        heights: Values,
        spacing: Values = 1,
        origin: Values = (0, 0, 0),
        weight: Values = 1,
        active: Values = True,
        loss_db: Values | None = None,
    ) -> Terrain:
        """Ground that passes through a grid of heights, and is bilinear between them. Call it outside `jit`.

        Args:
            heights: `[rows, columns]`, laid out as a picture is: x grows along a row, and z from row to row.
            spacing: The distance between neighbouring heights; one number, or one for x and one for z.
            origin: The x and z of `heights[0, 0]`, with the y from which heights are measured: `(x, y, z)`.
            weight: How many walls the ground counts as.
            active: Inactive ground is not there.
            loss_db: What it takes off, in decibels, besides its weight and whatever the sense's options are.
        """
        heights, spacing, origin = map(_known, ("heights", "spacing", "origin"), (heights, spacing, origin))
        if heights.ndim != 2 or min(heights.shape) < 2:
            raise ValueError(f"Terrain.from_heights: heights must be at least 2 by 2, not {list(heights.shape)}")
        if spacing.shape not in ((), (2,)) or spacing.min() < _FINEST_SPACING:
            must_be = f"a length, or one for x and one for z, of at least {_FINEST_SPACING:g}"
            raise ValueError(f"Terrain.from_heights: spacing must be {must_be}, not {spacing.tolist()!r:.60}")
        if origin.shape != (3,):
            raise ValueError(f"Terrain.from_heights: origin must be (x, y, z), not {origin.tolist()!r:.60}")
        spacing = np.broadcast_to(spacing, 2)
        made, bottom, tall = height_maps.field_of(heights.T + origin[1], spacing)
        return cls._of(made, [origin[0], bottom, origin[2]], [spacing[0], tall, spacing[1]], weight, active, loss_db)

    @classmethod
    def from_voxels(
        cls, voxels: voxel_runs.Voxels, weight: Values = 1, active: Values = True, loss_db: Values | None = None
    ) -> Terrain:
        """The ground of a Roblox level, from its `terrain`. The other arguments are those of `from_heights`."""
        if not isinstance(voxels, voxel_runs.Voxels):
            raise TypeError(f"Terrain.from_voxels takes the terrain of a Roblox level, not {type(voxels).__name__}")
        return cls._of(*voxel_runs.field_of(voxels), voxel_runs.STUDS, weight, active, loss_db)

    @classmethod
    def _of(
        cls, made: Field, position: Values, spacing: Values, weight: Values, active: Values, loss_db: Values | None
    ) -> Terrain:
        with jax.ensure_compile_time_eval():
            grid = TerrainGrid.of(made)
        return cls(position, spacing, weight, active, None, grid=grid, loss_db=loss_db)  # type: ignore[arg-type]

    def update(self, **changes: Values | None) -> Self:
        """Returns a copy with another `weight`, `loss_db`, `active`, `position` or `spacing`."""
        if "grid" in changes:
            raise TypeError("Terrain.update: the ground cannot be reshaped; make a new Terrain")
        return super().update(**changes)

    @staticmethod
    def _checked(position: Values, spacing: Values, weight: Values, active: Values) -> tuple[Array, ...]:
        columns = (
            column("Terrain: position", position, (1, 3), jnp.float32),
            column("Terrain: spacing", spacing, (1, 3), jnp.float32),
            column("Terrain: weight", weight, 1, jnp.float32),
            column("Terrain: active", active, 1, bool),
        )
        refuse_negative("Terrain: spacing", spacing)
        refuse_negative("Terrain: weight", weight)
        return columns

    @property
    def _shared(self) -> TerrainGrid:
        return self.grid

    @property
    def _shape(self) -> Ground:
        return TERRAIN.using(self.grid)

    def _pieces(self) -> Pieces:
        fields, real = TERRAIN.pack(self.position, self.spacing, self.active)
        return Pieces(fields, real, self.weight, jnp.full(1, NOBODY, jnp.int32), self.loss_db)

    def _to_arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(each) for name, each in (self._merged({}) | self.grid.field._asdict()).items()}

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Terrain:
        """The reverse of `_to_arrays`. Raises ValueError if they are not those of a Terrain."""
        names = ("position", "spacing", "weight", "active")
        if arrays.keys() - {"loss_db"} != {*names, *Field._fields}:
            wanted = ", ".join(names + Field._fields)
            raise ValueError(f"a Terrain has the arrays {wanted}, but what was saved has {', '.join(arrays) or 'none'}")
        made = _checked_field(*(np.asarray(arrays[name]) for name in Field._fields))
        try:
            return cls._of(made, **{name: arrays[name] for name in names}, loss_db=arrays.get("loss_db"))
        except TypeError as error:
            raise ValueError(str(error)) from None

    def _tops(self, points: np.ndarray) -> np.ndarray:
        """The height of the nearest ground at or below each of `[N, 3]` points, or NaN."""
        position, spacing = self._frame()
        local = (np.asarray(points, float) - position) / spacing
        return position[1] + spacing[1] * terrain_surface.tops(self.grid.field, local)

    def _triangles(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """`[V, 3]` vertices and at most `most` faces, `[F, 3]`, which run counter-clockwise seen from the air."""
        (position, spacing), (vertices, faces) = self._frame(), terrain_surface.mesh(self.grid.field, most)
        return (position + spacing * vertices).astype(np.float32), faces.astype(np.int32)

    def _frame(self) -> tuple[np.ndarray, np.ndarray]:
        return np.asarray(self.position, float)[0], np.asarray(self.spacing, float)[0]


def _known(name: str, value: Values) -> np.ndarray:
    name = f"Terrain.from_heights: {name}"
    if not is_readable(value):
        raise TypeError(f"{name} is read on the host, so it cannot be traced by jit, vmap or grad; call it beforehand")
    array = np.asarray(regular(name, value))
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold numbers, not {value!r:.60}")
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values; fill them in")
    array = array.astype(float)
    for bad in array[~(np.abs(array) <= FARTHEST)][:1]:
        raise ValueError(f"{name} must be {IN_REACH}, not {bad:g}")
    return array


def _checked_field(cells: np.ndarray, directory: np.ndarray, bricks: np.ndarray, slope: np.ndarray) -> Field:
    def require(name: str, values: np.ndarray, shape: tuple[int, ...], least: int, most: int) -> None:
        if values.dtype.kind not in "iu" or values.shape != shape or values.min() < least or values.max() > most:
            must_be = f"whole numbers from {least} to {most}, of shape {list(shape)}"
            raise ValueError(f"Terrain is damaged: its {name} must be {must_be}")

    word, count = np.iinfo(np.int16), max(len(bricks) if bricks.ndim else 0, 2)
    require("cells", cells, (3,), 1, word.max)
    check_extent(cells := cells.astype(int))
    check_limit(count, MOST_BRICKS, "bricks of Terrain")
    require("bricks", bricks, (count, *(BRICK + 1,) * 3), word.min, word.max)
    require("directory", directory, tuple((-(-cells // BRICK)).tolist()), 0, count - 1)
    require("slope", slope, (), 1, word.max)
    if bricks[AIR].max() >= 0 or bricks[SOLID].min() <= 0:
        raise ValueError("Terrain is damaged: its first brick must be air, and its second solid")
    return Field(cells, directory.astype(np.int32), np.ascontiguousarray(bricks, np.int16), int(slope))
