"""Walls of any solid shape. Each has the fields of its box, and then three that say what is in that box.

They are a factor by which the box must grow to hold the solid, the first of its records in `Convex`, and its form.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import dot
from .box import BOX, LONGEST_ON_PLAN, Box
from .convex import Chosen, Convex, enters_pieces, starts_in_pieces
from .convex_blur import blurred_pieces
from .local import Local
from .rectangle import RECTANGLE
from .round import blurred_round, enters_disc, enters_round, entry_of_round, is_in_round
from .shape import Rays, Shape
from .slices import RING, SIDES, Regions, outlines_of, polygons_of, runs

PLAIN, BALL, CYLINDER = 0, -1, -2  # Any other form is a number of records. A disc is a ball seen from above.
_REACH, _FIRST, _FORM = -3, -2, -1
_THINNEST = 1e-4  # half a size of a wall made of pieces, whose points are divided by it
_ENDLESS = 1e9  # half the height of a wall that has no top or bottom
_ABOVE = 1e-9  # A solid is cut by a plane that it stands on, and not by one that lies on top of it.
_PRISM = np.array([[1, 0, 0], [-1, 0, 0], *([0, y, z] for y, z in RING)])


class Solid(Shape):
    noun = "wall"
    plain: Box = BOX
    skin = plain.skin
    shared: Convex | None  # None if no wall has pieces

    def operands(self) -> list[Array]:
        return [jnp.zeros(1, jnp.int32)] * 2 if self.shared is None else [self.shared.pieces, self.shared.planes]

    def pack(self, box: list[Array], reach: Array, first: Array, form: Array) -> list[Array]:
        """The fields of each wall, from those of its box. The box of a round wall shrinks to fit it."""
        halves = box[-self._dimensions :]
        radius = jnp.where(form == CYLINDER, jnp.minimum(*halves[-2:]), reduce(jnp.minimum, halves))
        is_radius = [form == BALL, *[form < PLAIN] * (len(halves) - 1)]
        halves = [jnp.where(form > PLAIN, jnp.maximum(half, _THINNEST), half) for half in halves]
        halves = [jnp.where(is_so, radius, half) for is_so, half in zip(is_radius, halves, strict=True)]
        return [*box[: -len(halves)], *halves, reach, first.astype(jnp.float32), form.astype(jnp.float32)]

    @property
    def _dimensions(self) -> int:
        return 2 if self.is_flat else 3

    def _halves(self, fields: Sequence[Any]) -> list[Any]:
        return list(fields[_REACH - self._dimensions : _REACH])

    def _in_space(self, vector: Sequence[Any], y: float = 0) -> list[Any]:
        return [vector[0], np.float32(y), vector[1]] if self.is_flat else list(vector)

    def _local(self, rays: Rays, fields: Sequence[Array]) -> Local:
        start, end, half = self._in_space(rays.origin), self._in_space(rays.end), self._halves(fields)
        return Local(start, end, rays.length, rays.counted, self._in_space(half, _ENDLESS))

    def _chosen(self, fields: Sequence[Array], local: Local | None = None) -> Chosen:
        """The records of each wall that has any, but only if a `local` segment comes near it."""
        reach, first, form = jax.lax.stop_gradient(list(fields[_REACH:]))
        is_near = form > PLAIN if local is None else (form > PLAIN) & local.is_near([-reach] * 3, [reach] * 3)
        return Chosen(first.astype(jnp.int32), jnp.where(is_near, form, 0).astype(jnp.int32))

    def bounds(self, fields: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        grown = [half * fields[_REACH] for half in self._halves(fields)]
        return self.plain.bounds([*fields[: _REACH - len(grown)], *grown])

    def localize(self, point: Sequence[Array], fields: Sequence[Array]) -> list[Array]:
        return self.plain.localize(point, fields[:_REACH])

    def _enters_round(self, rays: Rays, fields: Sequence[Array]) -> Array:
        return enters_round(fields[_FORM] == CYLINDER, jax.lax.stop_gradient(self._local(rays, fields)))

    def is_entered(self, rays: Rays, fields: Sequence[Array]) -> Array:
        form = fields[_FORM]
        entered = (form == PLAIN) & self.plain.is_entered(rays, fields[:_REACH])
        if self.shared is None:
            return entered | ((form < PLAIN) & self._enters_round(rays, fields))
        local, none = self._local(rays, fields), jnp.zeros_like(entered)
        entered |= jax.lax.cond(
            (form < PLAIN).any(), lambda: none | ((form < PLAIN) & self._enters_round(rays, fields)), lambda: none
        )
        return entered | enters_pieces(self.shared, self._chosen(fields, local), local)

    def blurred(self, rays: Rays, direction: list[Array], fields: Sequence[Array], blur: Array) -> Array:
        form, plain = fields[_FORM], self.plain.blurred(rays, direction, fields[:_REACH], blur)
        rays = rays._replace(origin=self.localize(rays.origin, fields), end=self.localize(rays.end, fields))
        at_origin = [*[jnp.float32(0)] * self._dimensions, *fields[self._dimensions :]]
        local, heading = self._local(rays, fields), self._in_space(self.localize(direction, at_origin))
        rounded = blurred_round(form == CYLINDER, local, heading, self._enters_round(rays, fields), blur)
        share = jnp.where(form == PLAIN, plain, rounded)
        if self.shared is None:
            return share
        pieced = blurred_pieces(self.shared, self._chosen(fields), fields[_REACH], local, heading, blur)
        return jnp.where(form > PLAIN, pieced, share)

    def contains(self, position: Array, fields: Sequence[Array], real: Array) -> Array:
        def add(found: Array, wall: tuple[Sequence[Array], Array]) -> tuple[Array, None]:
            (fields, real), zero = wall, jnp.float32(0)
            point = self.localize([position[:, i] for i in range(3)], fields)
            local = self._local(Rays(point, point, zero, zero), fields)
            within = (fields[_FORM] < PLAIN) & is_in_round(fields[_FORM] == CYLINDER, local.start, local.half)
            if self.shared is not None:
                within |= starts_in_pieces(self.shared, self._chosen(fields, local), local)
            return found | (within & real), None

        in_boxes = self.plain.contains(position, fields[:_REACH], real & (fields[_FORM] == PLAIN))
        return jax.lax.scan(add, in_boxes, (fields, real))[0]

    def corners(self, walls: np.ndarray) -> np.ndarray:
        """`[W, 8, 3]`: those of the walls' boxes."""
        return self.plain.corners(walls[:, :_REACH])

    def _frames(self, walls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `[W, 3]` centres, `[W, 3, 3]` axes and `[W, 3]` half sizes. A flat wall's middle axis is zero."""
        box = self.plain.as_boxes(walls[:, :_REACH])
        axes = box[:, 3:12].reshape(-1, 3, 3) * np.array([[1], [not self.is_flat], [1]])
        return box[:, :3], axes, box[:, 12:]

    def entry(self, walls: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        entries, (center, axes, half) = self.plain.entry(walls[:, :_REACH], start, end), self._frames(walls)
        for row in np.flatnonzero(walls[:, _FORM] != PLAIN):
            local = axes[row] @ (start - center[row]), axes[row] @ (end - start)
            first, form = walls[row, _FIRST:].astype(int)
            if form < PLAIN:
                entries[row] = entry_of_round(form == CYLINDER, *local, half[row])
            else:
                entries[row] = self._entry_of_pieces(slice(first, first + form), *(each / half[row] for each in local))
        return entries

    def _entry_of_pieces(self, records: slice, start: np.ndarray, step: np.ndarray) -> float:
        """The first entry. If rounding here makes the segment miss them all, that of the piece that it misses least."""
        assert self.shared is not None
        _, lists, planes = self.shared.on_host()
        first, counts = lists[records][lists[records, 1] > 0].T
        planes, starts = planes[runs(first, counts)], np.cumsum(counts) - counts
        behind, rise = planes[:, 3] - planes[:, :3] @ start, planes[:, :3] @ step
        at = np.where(rise == 0, np.where(behind < 0, -np.inf, np.inf), behind / np.where(rise == 0, 1, rise))
        enter = np.maximum.reduceat(np.where(rise < 0, at, -np.inf), starts)
        leave = np.minimum.reduceat(np.where(rise < 0, np.inf, at), starts)
        return enter[np.lexsort((enter, np.maximum(np.maximum(enter - leave, -enter), 0)))[0]]

    def section(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        boxes = np.flatnonzero(walls[:, _FORM] == PLAIN)
        plain, is_cut = self.plain.section(walls[boxes, :_REACH], height)
        others, rows = self._section_of_others(walls, height)
        most = max(plain.shape[1], others.shape[1])
        polygons = [each[:, np.minimum(np.arange(most), each.shape[1] - 1)] for each in (plain, others)]
        rows = np.concatenate([boxes[is_cut], rows])
        order = np.argsort(rows, kind="stable")
        return np.concatenate(polygons)[order], rows[order]

    def on_plan(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        boxes = np.flatnonzero(walls[:, _FORM] == PLAIN)
        plain, of_plain, _ = self.plain.on_plan(walls[boxes, :_REACH], height)
        cut = np.unique(self._section_of_others(walls, height)[1])
        grown = walls[cut]
        grown[:, _REACH - self._dimensions : _REACH] += self.skin
        others, of_others = outlines_of(*self._section_of_others(grown, height))
        which = np.concatenate([boxes[of_plain], cut[of_others]])
        return np.concatenate([plain, others]), which, which

    def _section_of_others(self, walls: np.ndarray, height: float | None) -> tuple[np.ndarray, np.ndarray]:
        """The polygons of the walls that are not plain boxes, and their rows."""
        (center, axes, half), form = self._frames(walls), walls[:, _FORM].astype(int)
        half = np.minimum(half, LONGEST_ON_PLAN)
        up = np.zeros(len(walls)) if height is None or self.is_flat else height + _ABOVE - center[:, 1]

        def cut(wall: np.ndarray, sides: np.ndarray, normals: np.ndarray, offsets: np.ndarray) -> Regions:
            row = wall.repeat(sides)
            x, y, z = (dot(list(normals.T), list(axes[row, :, i].T)) for i in range(3))
            return Regions(wall, sides, np.stack([x, z, offsets - y * up[row]], 1))

        balls = np.flatnonzero((form == BALL) & (np.abs(up) < half[:, 2]))
        radius = np.sqrt(half[balls, 2] ** 2 - up[balls] ** 2)
        rings = np.column_stack([np.tile(RING, (len(balls), 1)), radius.repeat(SIDES)])
        regions = [Regions(balls, np.full(len(balls), SIDES), rings)]

        rods = np.flatnonzero(form == CYLINDER)
        offsets = half[rods][:, [0, 0, *[2] * SIDES]].ravel()
        regions.append(cut(rods, np.full(len(rods), len(_PRISM)), np.tile(_PRISM, (len(rods), 1)), offsets))

        if self.shared is not None:
            (bounds, lists, planes), counts = self.shared.on_host(), np.maximum(form, 0)
            wall, record = np.arange(len(walls)).repeat(counts), runs(walls[:, _FIRST].astype(int), counts)
            heights = bounds[record] * (half * axes[:, :, 1])[wall, None]
            is_cut = (heights.min(1).sum(1) <= up[wall]) & (up[wall] <= heights.max(1).sum(1)) & (lists[record, 1] > 0)
            wall, (first, sides) = wall[is_cut], lists[record[is_cut]].T
            planes = planes[runs(first, sides)]
            regions.append(cut(wall, sides, planes[:, :3] / half[wall.repeat(sides)], planes[:, 3]))

        reach = 2 * walls[:, _REACH] * (half * np.abs(axes).max(2)).sum(1)
        polygons, rows = polygons_of(Regions(*map(np.concatenate, zip(*regions, strict=True))), reach)
        return polygons + center[rows, None, ::2], rows


class FlatSolid(Solid):
    """The same on the ground plane, with no top or bottom."""

    is_flat = True
    plain = RECTANGLE
    skin = plain.skin

    def _enters_round(self, rays: Rays, fields: Sequence[Array]) -> Array:
        return enters_disc(rays, fields[_REACH - 1])


SOLID, FLAT_SOLID = Solid(), FlatSolid()
