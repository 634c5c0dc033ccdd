"""Turns a world's tables into the kernels' arrays, and sends again only the columns that have changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ..levels.tagging import multiplier_of
from ..scene import Agents, AnyWalls, Emitters, Noises, Outline, SafeAreas, Terrain, WallIndex, WallRows, Walls
from ..scene.rows import NOBODY
from ..scene.wall_shapes import WallShapes, wall_shapes
from .baker import Baker, Marked
from .corner_options import CornerOptions, checked_doors
from .fields import Numbers
from .schema import Tables
from .signal import Noise
from .table import Table

Value = TypeVar("Value")

_create_walls = jax.jit(Walls.create)


@jax.jit
def _index_after(walls: Walls, columns: dict[str, Any]) -> WallIndex:
    """Whole walls would come back as copies, with all their hulls."""
    return walls.update(**columns).index


class Arrays(NamedTuple):
    """A world for the array API. Spare rows are inactive, and an agent's id is its row."""

    agents: Agents
    emitters: Emitters
    walls: AnyWalls
    safe_areas: SafeAreas


def device_copy(values: NDArray[Any]) -> NDArray[Any]:
    """A copy for the device, which may go on reading the memory that it is given."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32 if values.dtype == np.float64 else values.dtype)


class Packer:
    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.outline: Outline | None = None
        self.terrain: Terrain | None = None
        self.corners = CornerOptions()
        self._ground_stamp = 0
        self._baker = Baker()
        self._cache: dict[Hashable, tuple[Any, Any]] = {}
        self._walls: Walls | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy fills its own device's memory."""
        return vars(self) | {"_cache": {}, "_walls": None}

    def set_outline(self, outline: Outline | None) -> None:
        """A baked outline brings its own doors. Any other keeps those of the last, if it has as many edges."""
        if outline is not None and outline.corners is not None:
            self.corners = self.corners._replace(outline_doors=checked_doors(outline.corners.is_door, outline))
        elif outline is None or self.outline is None or outline.count != self.outline.count:
            self.corners = self.corners._replace(outline_doors=())
        self.outline = outline

    def set_terrain(self, terrain: Terrain | None) -> None:
        if terrain is not None and self.tables.dimensions != 3:
            raise ValueError("Terrain needs a world of three dimensions")
        self._ground_stamp += terrain is None or self.terrain is None or terrain.grid is not self.terrain.grid
        self.terrain = terrain if terrain is None or terrain.corners is None else terrain._with_fields(corners=None)

    def set_outline_doors(self, doors: Any) -> None:
        rows = checked_doors(doors, self.outline)
        if self.outline is not None and rows != self.corners.outline_doors:
            self.outline = self.outline._with_fields(corners=None)  # Any bake of its own has other doors.
            self.corners = self.corners._replace(outline_doors=rows)

    def agents(self) -> Agents:
        table = self.tables.agents
        count = table._rows.capacity
        return Agents(
            id=self._cached("rows", count, lambda: jax.device_put(np.arange(count, dtype=np.int32))),
            focus=self._references(table, "focus", *self._id_numbers()),
            **self._numeric_columns(table),
        )

    def emitters(self, tag: str, attribute: str) -> Emitters:
        table, walls = self.tables.sounds, self.tables.walls._rows
        rows, (tagged, multiplier) = table._rows, self._sound_columns(tag, attribute)
        stamp = rows.stamps[tagged], rows.stamps["playing"]
        return Emitters(
            active=self._cached(tagged, stamp, lambda: jax.device_put(rows[tagged] & rows["playing"])),
            multiplier=self._column(table, multiplier),
            owner=self._references(table, "owner", *self._id_numbers()),
            part=self._references(table, "part", walls.stamps["id"], walls.row_of.get),
            **self._numeric_columns(table, but="playing"),
        )

    def candidates(self, tag: str, attribute: str) -> NDArray[np.intp]:
        """The rows of the sounds that are worth asking a Filter about."""
        rows = self.tables.sounds._rows
        tagged, multiplier = self._sound_columns(tag, attribute)
        sounding = rows["playing"] & (rows["volume"] > 0) & (rows[multiplier] > 0)
        return np.flatnonzero(rows[tagged] & sounding & np.isfinite(rows["position"]).all(1))

    def walls(self, with_corners: bool) -> AnyWalls:
        # The boxes come first, so that a sound's `part` is still its wall's row.
        tables: tuple[WallRows, ...] = () if self.outline is None else (self.outline,)
        # A bake takes a height only with boxes, though there may be none in the table.
        has_boxes = len(self.tables.walls) or self.terrain is not None
        if not tables or has_boxes or (with_corners and self.corners.height is not None):
            tables = self._with_terrain(self._boxes()), *tables
        if with_corners:
            stamps = self.tables.walls._rows.stamps
            stamp = [*map(id, tables)], stamps["door"], stamps["owner"], self.corners
            # The cache holds the tables too, so that no others can take their ids.
            tables = self._cached("corners", stamp, lambda: (tables, self._baked(tables)))[1]
        return tables[0] if len(tables) == 1 else tables

    def safe_areas(self) -> SafeAreas:
        return SafeAreas(**self._numeric_columns(self.tables.safe_areas))

    def noises(self, noises: Sequence[Noise], capacity: int) -> Noises:
        """There is at least one noise. Its kind stays on the host."""
        number_of = self._id_numbers()[1]

        def source(noise: Noise) -> int:
            try:
                return number_of(noise.source, NOBODY)
            except TypeError:  # an object that cannot be hashed is nobody's id
                return NOBODY

        def padded(values: list[Any], dtype: Any) -> Any:
            column = np.zeros((capacity, *np.shape(values[0])), dtype)
            column[: len(values)] = values
            return device_copy(column)

        return Noises(
            position=padded([noise.position for noise in noises], np.float64),
            loudness=padded([noise.loudness for noise in noises], np.float64),
            source=padded([source(noise) for noise in noises], np.int32),
            kind=padded([0], np.int32),
            active=padded([True] * len(noises), bool),
            channels=padded([noise.channels for noise in noises], np.uint32),
            serial=None,
        )

    def _boxes(self) -> Walls:
        before, columns = self._walls, self._wall_columns()
        if before is None or before.count != self.tables.walls._rows.capacity:
            walls = _create_walls(**columns)._with_fields(**columns)
        elif any(getattr(before, name) is not column for name, column in columns.items()):
            walls = before._with_fields(**columns, index=_index_after(before, columns))
        else:
            walls = before
        self._walls = walls
        return walls

    def _wall_columns(self) -> dict[str, Any]:
        table, agents = self.tables.walls, self.tables.agents._rows
        columns: dict[str, Any] = self._numeric_columns(table, but="door")
        if not self._cached("has losses", table._rows.stamps["loss_db"], lambda: table._rows["loss_db"].any()):
            columns["loss_db"] = None
        columns["owner"] = self._references(table, "owner", agents.stamps["id"], agents.row_of.get)
        return columns | {"shape": self._shapes()}

    def _shapes(self) -> WallShapes | None:
        """They are not packed again when boxes come and go."""
        rows = self.tables.walls._rows

        def packed() -> WallShapes | None:
            shapes = [shape or "box" for shape in rows["shape"].tolist()]
            return self._cached("packed", shapes, lambda: wall_shapes(shapes, len(shapes), self.tables.dimensions))

        return self._cached("shapes", rows.stamps["shape"], packed)

    def _with_terrain(self, walls: Walls) -> Walls:
        if self.terrain is None:
            return walls
        stamp = id(walls), id(self.terrain)  # The cache holds both, so that no others can take their ids.
        return self._cached("terrain", stamp, lambda: (walls, walls._with_fields(terrain=self.terrain)))[1]

    def _baked(self, tables: Sequence[WallRows]) -> tuple[WallRows, ...]:
        marked = [self._marked(walls) for walls in tables]
        if self.terrain is None:
            return self._baker.with_corners(marked, self.corners)
        marked.append(Marked(self.terrain, np.ones(1, bool), np.zeros(1, bool), [self._ground_stamp]))
        boxes, *rest, terrain = self._baker.with_corners(marked, self.corners)
        return boxes._with_fields(terrain=terrain), *rest

    def _marked(self, walls: WallRows) -> Marked:
        if isinstance(walls, Outline):
            return Marked(walls, np.ones(walls.count, bool), self.corners.door_mask(walls))
        rows = self.tables.walls._rows
        is_fixed = rows["alive"].copy()
        is_fixed[self._referring(self.tables.walls, "owner")] = False
        if rows["door"].any():  # Compiles now, so that the first door to open does not stall a tick.
            kind = jax.tree.structure(self._walls), walls.count
            self._cached("update", kind, lambda: _index_after(self._walls, self._wall_columns()).count)
        return Marked(walls, is_fixed, rows["door"].copy(), rows["shape"][is_fixed].tolist())

    def _sound_columns(self, tag: str, attribute: str) -> tuple[Hashable, Hashable]:
        derive = self.tables.sounds._derive
        return (
            derive(("tagged", tag), "tags", bool, lambda tags: tag in tags),
            derive(("multiplier", attribute), "attributes", np.float64, lambda given: multiplier_of(given, attribute)),
        )

    def _id_numbers(self) -> tuple[Any, Callable[[Any, int], int]]:
        """A stamp, and the number of each id that an agent has or focuses on. No other id can match anything."""
        table = self.tables.agents
        rows = table._rows
        stamp = rows.stamps["id"], rows.stamps["focus"]

        def other_ids() -> Mapping[Hashable, int]:
            names = dict.fromkeys(rows["focus"][self._referring(table, "focus")])
            return {name: rows.capacity + place for place, name in enumerate(names) if name not in rows.row_of}

        others = self._cached("other_ids", stamp, other_ids)
        return stamp, lambda name, default: rows.row_of.get(name, others.get(name, default))

    def _referring(self, table: Table, name: str) -> NDArray[np.intp]:
        return np.flatnonzero(table._rows[table._derive(("names", name), name, bool, lambda id: id is not None)])

    def _references(self, table: Table, name: str, stamp: Any, number_of: Callable[[Any, int], int]) -> Array:
        """A column of ids as numbers. If those come out the same, so does the array, and walls keep their index."""
        rows, key = table._rows, (table._rows.noun, name)

        def resolve() -> Array:
            numbers, where = np.full(rows.capacity, NOBODY, np.int32), self._referring(table, name)
            numbers[where] = [number_of(each, NOBODY) for each in rows[name][where]]
            old = self._cache.get(key, (None, None))[1]
            return old if old is not None and np.array_equal(old, numbers) else jax.device_put(numbers)

        return self._cached(key, (stamp, rows.stamps[name]), resolve)

    def _numeric_columns(self, table: Table, but: str | None = None) -> dict[str, Array]:
        """An empty row holds zeros, and so is inactive."""
        names = [name for name, field in table._fields.items() if isinstance(field, Numbers) and name != but]
        return {name: self._column(table, name) for name in names}

    def _column(self, table: Table, name: Hashable) -> Array:
        rows = table._rows
        return self._cached((rows.noun, name), rows.stamps[name], lambda: jax.device_put(device_copy(rows[name])))

    def _cached(self, key: Hashable, stamp: Any, build: Callable[[], Value]) -> Value:
        if key not in self._cache or self._cache[key][0] != stamp:
            self._cache[key] = stamp, build()
        return self._cache[key][1]
