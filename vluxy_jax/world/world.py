"""The world that holds everything by name."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self, overload

import jax
import numpy as np

from .._checks import Values
from ..kernels.backends import check_backend
from ..levels.level import Level
from ..levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ..scene import Outline, Terrain
from ..senses import Hearing, Sounds
from ..senses.arguments import expect
from .blackboards import Blackboards
from .corner_options import checked_height, checked_storey
from .files import reading_world, write_world
from .hearing import HearingHandle
from .levels import level_of, load_into
from .luau import LuauTable
from .packing import Arrays, Packer
from .schema import make_tables
from .snapshot import describe, rebuild
from .sounds import SoundsHandle
from .table import Table


class World:
    """Agents, sounds, walls and safe areas by your own ids, the senses that judge them, and a blackboard per agent.

    Attributes:
        blackboards: What each agent has heard, under VluxyAI's keys, beside any keys of your own.
        senses: The handles that `add_sense` has returned, in order.
        time: The `now` of the last tick, or None.
    """

    def __init__(self, *, dimensions: int = 3, corner_height: float | None = None) -> None:
        """With `dimensions=2`, positions and sizes are two numbers and a rotation is an angle."""
        if dimensions not in (2, 3):
            raise ValueError(f"World: dimensions must be 2 or 3, not {dimensions!r:.60}")
        self._tables = make_tables(int(dimensions))
        self._packer = Packer(self._tables)
        self.blackboards = Blackboards(self.agents._rows)
        self.senses: tuple[Any, ...] = ()
        self.time: float | None = None
        self.corner_height = corner_height

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={len(table)}" for name, table in self._tables._asdict().items())
        return f"<World: {counts}, senses={len(self.senses)}>"

    # Read-only, since a tick would never see what was assigned in a table's place.

    @property
    def agents(self) -> Table:
        """Each has a `position`, `active`, `channels` and `focus`."""
        return self._tables.agents

    @property
    def sounds(self) -> Table:
        """Each has a `position`, `volume`, `min_distance`, `max_distance`, `mode`, `playing`, `tags`, `attributes`,
        `owner`, `part` and `channels`."""
        return self._tables.sounds

    @property
    def walls(self) -> Table:
        """Each has a `position`, `size`, `rotation`, `weight`, `owner`, `active`, `door`, `loss_db` and `shape`."""
        return self._tables.walls

    @property
    def safe_areas(self) -> Table:
        """Each has a `position`, `size`, `rotation` and `active`."""
        return self._tables.safe_areas

    @property
    def dimensions(self) -> int:
        return self._tables.dimensions

    @property
    def outline(self) -> Outline | None:
        """A floor plan's outline, which blocks as well as `walls`. Assign to change it."""
        return self._packer.outline

    @outline.setter
    def outline(self, outline: Outline | None) -> None:
        if outline is not None:
            expect("outline", outline, Outline)
        self._packer.set_outline(outline)

    @property
    def terrain(self) -> Terrain | None:
        """The ground, which blocks as well as `walls`. Assign to change it."""
        return self._packer.terrain

    @terrain.setter
    def terrain(self, terrain: Terrain | None) -> None:
        if terrain is not None and not isinstance(terrain, Terrain):
            raise TypeError(f"terrain must be vx.Terrain, as from vx.Terrain.from_heights, not {terrain!r:.60}")
        if terrain is not None:
            expect("terrain", terrain, Terrain)
        self._packer.set_terrain(terrain)

    @property
    def outline_doors(self) -> tuple[int, ...]:
        """The rows of the outline's edges that are doors. Assign rows, or a mask."""
        return self._packer.corners.outline_doors

    @outline_doors.setter
    def outline_doors(self, doors: Values | None) -> None:
        self._packer.set_outline_doors(doors)

    @property
    def corner_height(self) -> float | None:
        """The y at which 3D walls are cut to find their corners. A sense with a `wavelength` needs it."""
        return self._packer.corners.height

    @corner_height.setter
    def corner_height(self, height: float | None) -> None:
        self._packer.corners = self._packer.corners._replace(height=checked_height(height, self.dimensions))

    @property
    def storey(self) -> tuple[float, ...]:
        """How far below and above `corner_height` an agent or a source may be for sound to go round corners."""
        return self._packer.corners.storey

    @storey.setter
    def storey(self, storey: Sequence[float]) -> None:
        self._packer.corners = self._packer.corners._replace(storey=checked_storey(storey))

    @overload
    def add_sense(self, sense: Sounds, table: LuauTable = None, **options: Any) -> SoundsHandle: ...

    @overload
    def add_sense(self, sense: Hearing, table: LuauTable = None, **options: Any) -> HearingHandle: ...

    def add_sense(self, sense: Any, table: LuauTable = None, **options: Any) -> Any:
        """Gives every agent a sense, which ticks after those added before it, and returns its handle.

        Args:
            sense: A `Sounds` or a `Hearing`.
            table: Options as Luau spells them, such as `{"Threshold": 0.1, "Tag": "Alarm"}`.
            **options: Any of the sense's own, and `prefix`. For `Sounds` also `tag`, `multiplier_attribute` and
                `filter(sound, agent)`. For `Hearing` also `signal`, `noise_buffer` and `accept(source, agent)`.
        """
        make: Any = HearingHandle if isinstance(sense, Hearing) else SoundsHandle
        self.senses += (make(sense, self._packer, self.blackboards, table, options),)
        return self.senses[-1]

    def tick(self, now: float, agents: Iterable[Hashable] | None = None) -> None:
        """Runs each sense for the named agents, or for all. `now` is in seconds, on any clock."""
        time = now.item() if getattr(now, "shape", None) == () else now  # type: ignore[attr-defined]
        if not isinstance(time, Real) or not math.isfinite(time):
            raise ValueError(f"tick: now must be a finite number of seconds, not {now!r:.60}")
        if self.agents._frozen:
            raise RuntimeError("a world cannot tick from inside a Filter or an Accept")
        rows, listeners = self.agents._rows, self._packer.agents()
        due = rows["alive"]
        if agents is not None:
            due = np.zeros(rows.capacity, bool)
            due[rows.find(agents)[0]] = True
            listeners = replace(listeners, active=jax.device_put(due & rows["active"]))
        # What would stop a later sense stops the tick here, before any has run.
        self._packer.walls(self._needs_corners())
        for handle in self.senses:
            handle._refuse_if_unready()
        self.time = float(time)
        self._freeze(True)
        try:
            for handle in self.senses:
                handle._tick(self.time, due, listeners)
        finally:
            self._freeze(False)

    def arrays(self, *, tag: str = TAG, multiplier_attribute: str = MULTIPLIER_ATTRIBUTE) -> Arrays:
        """The world as it stands, for the array API and for `jit`: `(agents, emitters, walls, safe_areas)`.

        Sounds without `tag` are inactive. Each table's `row` and `id_at` translate between ids and rows.
        The walls have their corners baked if one of the world's senses has a `wavelength`.
        """
        packer = self._packer
        # The packer keeps what it makes, which under the caller's `jit` would be tracers.
        with jax.ensure_compile_time_eval():
            emitters = packer.emitters(tag, multiplier_attribute)
            return Arrays(packer.agents(), emitters, packer.walls(self._needs_corners()), packer.safe_areas())

    def load(
        self,
        level: str | os.PathLike[str] | Level,
        *,
        all_sounds: bool = False,
        boxes: bool = False,
        include: str | Iterable[str] = (),
    ) -> Self:
        """Adds the walls, sounds, safe areas and Terrain of a Roblox file, under their paths. Returns this world.

        The options are those of `vx.io.load_level`.
        """
        if self.dimensions != 3:
            raise ValueError("load: a Roblox level needs a world of three dimensions")
        load_into(self._packer, level_of(level, boxes, include), all_sounds, boxes)
        return self

    def save(self, path: str | os.PathLike[str], *, encode: Callable[[Any], Any] | None = None) -> None:
        """Writes the whole state to one file, or leaves the old file as it was.

        `encode` turns an object of your own class, as an id, a source or a blackboard's value, into plain data.
        """
        write_world(path, describe(self._packer, self.blackboards, self.senses, self.time, encode))

    @staticmethod
    def restore(
        path: str | os.PathLike[str], *, decode: Callable[[Any], Any] | None = None, backend: str = "auto"
    ) -> World:
        """The world that `save` wrote. `decode` undoes `encode`, and the senses run on `backend`.

        Code is not saved: give each Filter and Accept again, with `world.senses[i].configure`, before the next tick.
        """
        check_backend(backend)
        with reading_world(path) as saved:
            world = World(dimensions=saved.dimensions)
            world.time = None if saved.time is None else float(saved.time)
            rebuild(saved, world._packer, world.blackboards, world.add_sense, decode, backend)
        return world

    def _needs_corners(self) -> bool:
        return any(handle._needs_corners for handle in self.senses)

    def _freeze(self, frozen: bool) -> None:
        for table in self._tables:
            table._frozen = frozen
