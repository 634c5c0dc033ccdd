"""The ground, which is one wall. Its fields are the lowest corner of its grid, and the size of a cell."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import REMOTEST, clamp, is_finite
from . import terrain_march as march
from . import terrain_surface as surface
from .shape import HAIR, Rays, Shape
from .terrain_field import AIR, MOST_CELLS, SOLID
from .terrain_grid import BRICK_WORDS, TerrainGrid

_SIMPLIFIED_BY = 1 / 16  # of a cell: how far a contour on a plan or a map may stray
_ON_A_PLANE = 4e-3  # of a cell: the rounding of a place in the largest grid
_SATURATED = 1e-3  # how near a value may come to that of open air, or of deep ground, and still have a slope


class Ground(Shape):
    noun = "terrain"
    shared: TerrainGrid

    def pack(self, position: Array, spacing: Array, active: Array) -> tuple[list[Array], Array]:
        """The fields, and whether the wall is real. If not, it gets harmless numbers."""
        real = active & is_finite(position) & is_finite(spacing) & (spacing > 0).all(1)
        return [*jnp.where(real[:, None], position, 0).T, *jnp.where(real[:, None], spacing, 1).T], real

    def operands(self) -> list[Array]:
        return [self.shared.tables, self.shared.bricks]

    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        """Those of the largest grid, so that the index does not depend on this one."""
        return list(fields[:3]), [fields[i] + MOST_CELLS * fields[3 + i] for i in range(3)]

    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        with jax.named_scope("rough"):  # So is all that follows: a grazing ray is judged to a rounding.
            return [(point[i] - fields[i]) / jnp.where(fields[3 + i] > 0, fields[3 + i], 1) for i in range(3)]

    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        return self._along(march.enters, rays)

    def _along(self, follow: Any, rays: Rays) -> Any:
        """What `follow` finds along localized rays of any shape."""
        rays = jax.lax.stop_gradient(rays)
        with jax.named_scope("rough"):
            step = list(map(jnp.subtract, rays.end, rays.origin))
            is_real = reduce(jnp.logical_and, map(jnp.isfinite, step), rays.counted > 0)
            end = jnp.where(is_real, rays.counted / rays.length, 0)
            columns = march.Stretch(rays.origin, step), end
            columns = jax.tree.map(lambda column: jnp.where(is_real, column, 0).ravel(), columns)
            if not end.size:
                return jax.tree.map(lambda each: each[:0].reshape(end.shape), self._along(follow, _one_ray(rays)))
            return jax.tree.map(lambda each: each.reshape(end.shape), follow(self.shared, *columns))

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        """A sigmoid of how deep the segment goes, which is told by the highest value along it.

        Values stop changing a little way from the surface. The depth is stretched so that it is endless there.
        """
        origin, end = (self.localize([clamp(x, -REMOTEST, REMOTEST) for x in each], fields) for each in rays[:2])
        share, is_near, enters = self._along(march.deepest, rays._replace(origin=origin, end=end))
        with jax.named_scope("rough"):
            whole = march.Stretch(origin, list(map(jnp.subtract, end, origin)))
            counted = rays.counted / jnp.where(rays.counted > 0, rays.length, 1)
            value = march.value_at(self.shared, whole.at(_moving(share, whole, counted)), lean=_ON_A_PLANE)
            air, solid = (self.shared.bricks[brick * BRICK_WORDS] >> 16 for brick in (AIR, SOLID))
            left = 1 - value / jnp.where(value > 0, solid, air)
            depth = value / self.shared.header.slope * fields[4] / jnp.maximum(left, _SATURATED)
        across = jax.nn.sigmoid((depth + jnp.where(enters, HAIR, -HAIR)) / blur)
        return jnp.where(is_near & (left > _SATURATED) & ~self._is_solid(origin), across, enters)

    def _is_solid(self, point: Sequence[Array]) -> Array:
        within = [(x >= 0) & (x <= size) for x, size in zip(point, self.shared.header.cells, strict=True)]
        return reduce(jnp.logical_and, within, march.value_at(self.shared, point) > 0)

    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        return real & self._is_solid(self.localize(list(position.T), fields))

    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        ends = ((np.array([start, end], float) - wall[:3]) / wall[3:] for wall in walls)
        return np.array([surface.entry(self.shared.field, *each) for each in ends])

    def corners(self, walls: np.ndarray) -> np.ndarray:
        """`[W, 8, 3]`: those of the grid."""
        return walls[:, None, :3] + walls[:, None, 3:] * [*np.ndindex(2, 2, 2)] * np.asarray(self.shared.tables)[:3]

    def section(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        import shapely

        cuts = shapely.simplify(self._cuts(walls, height), self._tolerance(walls))
        polygons, wall = shapely.get_parts(cuts, return_index=True)
        triangles, polygon = shapely.get_parts(shapely.constrained_delaunay_triangles(polygons), return_index=True)
        return shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], wall[polygon]

    def on_plan(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The contour is simplified, since each bend would be a corner, and then grown by as much as that took off."""
        import shapely

        tolerance = self._tolerance(walls)
        cuts = shapely.buffer(
            shapely.simplify(self._cuts(walls, height), tolerance), tolerance, join_style="mitre", mitre_limit=2
        )
        polygons, wall = shapely.get_parts(shapely.orient_polygons(cuts), return_index=True)
        rings, polygon = shapely.get_rings(polygons, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        starts = np.flatnonzero(ring[:-1] == ring[1:])
        which = wall[polygon[ring[starts]]]
        return np.stack([points[starts], points[starts + 1]], 1), which, which

    def skins(self, walls: np.ndarray) -> np.ndarray:
        """How far outside the true ground the edges of `on_plan` may lie."""
        return 2 * self._tolerance(walls)

    @staticmethod
    def _tolerance(walls: np.ndarray) -> np.ndarray:
        return _SIMPLIFIED_BY * walls[:, [3, 5]].min(1)

    def _cuts(self, walls: np.ndarray, height: float | None) -> np.ndarray:
        import shapely

        cuts = np.empty(len(walls), object)
        for row, wall in enumerate(walls):
            field = self.shared.field
            cut = surface.contour(field, field.cells[1] / 2 if height is None else (height - wall[1]) / wall[4])
            cuts[row] = shapely.transform(cut, lambda points, wall=wall: wall[[0, 2]] + points * wall[[3, 5]])
        return cuts


def _moving(peak: Array, whole: march.Stretch, counted: Array) -> Array:
    """A peak's share, with a gradient. One at the end, or on a crease between cells, stays there as things move."""
    moved, steepest = peak, jnp.float32(_ON_A_PLANE)
    for place, step in zip(whole.at(peak), jax.lax.stop_gradient(whole.step), strict=True):
        is_crease = (jnp.abs(place - jnp.round(place)) < _ON_A_PLANE) & (jnp.abs(step) > steepest) & (peak > 0)
        drift = (place - jax.lax.stop_gradient(place)) / jnp.where(is_crease, step, 1)
        moved, steepest = jnp.where(is_crease, peak - drift, moved), jnp.where(is_crease, jnp.abs(step), steepest)
    return jnp.where(peak >= counted * (1 - 1e-6), counted, moved)


def _one_ray(rays: Rays) -> Rays:
    return jax.tree.map(lambda _: jnp.zeros(1, jnp.float32), rays)


TERRAIN = Ground()
