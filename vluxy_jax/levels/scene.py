"""A level or a plan as the arrays that the senses take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Values
from ..metres import SOUND_DEFAULTS, from_db
from ..scene import Agents, AnyWalls, Emitters, SafeAreas
from ..scene.baked import STOREY, Baked
from ..senses import Heard, Hearing, Sounds
from ..senses.arguments import tables_of
from ..senses.corners import with_corners
from .features import Feature, Sounder
from .frame import FLAT, WITH_HEIGHTS, Frame, Unit
from .level import Level, Part
from .paths import Thing, named, pick
from .plan import Plan
from .sections import height_for

_ADDED = "Added sound "


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """A Roblox level or a floor plan as arrays, with the names of their rows.

    Make it with `load_level`, or as `Scene(walls, emitters)` to plot arrays of your own.

    Attributes:
        walls: The parts that block sound, or a plan's outline. None has an owner.
        emitters: The sounds that can be heard, then the added ones.
        wall_names: A path for each row of `walls`. Empty for a plan.
        sound_names: A path for each row of `emitters`.
        silenced: For each of `level.sounds`, why it is not among `emitters`, or None if it is.
        level: What was read from a Roblox file, or None.
        plan: What was read from a floor plan, or None.
        safe_areas: The parts tagged `AI_SAFE`, for `Hearing`, or None if there are none.
        in_db: Whether pictures of a plan speak in dB. They do once a sounder has a level in dB.
        wall_ids: `wall_names`, with `#2`, `#3` and so on after later namesakes in the level.
        sound_ids: Likewise for the sounds of a Roblox level. Added sounds have none.
        part_rows: For each row of `walls`, its row in `level.parts`.
    """

    walls: AnyWalls
    emitters: Emitters
    wall_names: tuple[str, ...] = ()
    sound_names: tuple[str, ...] = ()
    silenced: tuple[str | None, ...] = ()
    level: Level | None = None
    plan: Plan | None = None
    safe_areas: SafeAreas | None = field(default=None, kw_only=True)
    in_db: bool = field(default=False, kw_only=True)
    wall_ids: tuple[str, ...] = field(default=(), kw_only=True)
    sound_ids: tuple[str, ...] = field(default=(), kw_only=True)
    part_rows: tuple[int, ...] = field(default=(), kw_only=True)

    def __repr__(self) -> str:
        return f"Scene(walls={wall_count(self)}, sounds={self.emitters.count})"

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was approximated or left out, with counts."""
        source = self.level or self.plan
        return () if source is None else source.warnings

    def to_local(self, points: ArrayLike) -> NDArray[np.floating]:
        """Points in the file's coordinates, `[N, 3]` or on a plan `[N, 2]`, in those of the arrays."""
        points = np.asarray(points, np.float64)
        axes = self.emitters.position.shape[1]
        if points.size and (points.ndim != 2 or points.shape[1] != axes):
            raise ValueError(f"points in this level must have shape [N, {axes}], not {list(points.shape)}")
        return frame_of(self).to_local(points.reshape(-1, axes))

    def agents(self, points: ArrayLike) -> Agents:
        """Listeners at points in the file's coordinates."""
        return Agents.create(self.to_local(points))

    def perceive(self, sense: Sounds, points: ArrayLike) -> Heard:
        """What is heard at points in the file's coordinates, as NumPy arrays. `apparent` is in those too."""
        if not isinstance(sense, Sounds):
            raise TypeError(f"a scene holds sounds, so sense must be Sounds, not {type(sense).__name__}")
        expect_corners(sense, self)
        heard = jax.device_get(sense.perceive(self.agents(points), self.emitters, self.walls))
        return replace(heard, apparent=np.where(heard.mask[:, None], frame_of(self).to_file(heard.apparent), 0))

    def add(self, *features: Feature) -> Scene:
        """Returns a floor plan's scene with more of what `vx.building` offers, in the file's coordinates.

        Add walls, furniture and doors before `with_corners`.
        """
        from .building import with_features

        before = plan_of(self)
        plan = with_features(before, features)
        scene = replace(self, plan=plan, walls=self.walls if plan.edges is before.edges else plan.outline)
        return with_sounders(scene, plan.sounders[len(before.sounders) :])

    def with_doors(
        self, *, open: str | Sequence[str] = (), shut: str | Sequence[str] = (), loss_db: float | None = None
    ) -> Scene:
        """Returns a floor plan's scene with the named doors open or shut. Baked corners are kept.

        Args:
            open: The names of doors, in which `*` stands for any text.
            shut: Likewise. A door that both name is shut.
            loss_db: The loss of the doors that have none of their own.
        """
        from .building import with_doors_as

        plan = plan_of(self)
        doors = named([door.name for door in plan.doors])
        opened, closed = (pick(each, doors, "door", is_whole=True) for each in (open, shut))
        if not plan.doors:
            return self
        plan = with_doors_as(
            plan,
            (
                replace(
                    door,
                    is_open=(door.is_open or row in opened) and row not in closed,
                    loss_db=loss_db if door.loss_db is None else door.loss_db,
                )
                for row, door in enumerate(plan.doors)
            ),
        )
        [walls], now = tables_of(self.walls), plan.outline
        return replace(self, plan=plan, walls=walls.update(active=now.active, loss_db=now.loss_db))

    def add_sounds(self, points: ArrayLike, names: Sequence[str] | None = None, **properties: Any) -> Scene:
        """Returns a scene with sounds at points in the file's coordinates, shaped as by `Emitters.create`.

        On a plan, `volume` and `min_distance` default to 1. Sounds that have no `names`, or empty ones, are numbered.
        """
        defaults: Mapping[str, Any] = SOUND_DEFAULTS if frame_of(self).unit is Unit.METRES else {}
        added = Emitters.create(self.to_local(points), **{**defaults, **properties})
        if names is not None and (isinstance(names, str) or len(names) != added.count):
            raise ValueError(f"names must have an entry for each of the {added.count} points, not {names!r:.60}")
        old, new = sound_names_of(self), [""] * added.count if names is None else names
        before = sum(name.startswith(_ADDED) for name in old)
        return replace(
            self,
            emitters=jax.tree.map(lambda *columns: jnp.asarray(np.concatenate(columns)), self.emitters, added),
            sound_names=(*old, *(str(name) or f"{_ADDED}{before + row + 1}" for row, name in enumerate(new))),
        )

    def with_corners(
        self,
        doors: Values | str | Sequence[str] | None = None,
        height: float | None = None,
        storey: Sequence[float] = STOREY,
    ) -> Scene:
        """Returns a scene whose walls have their corners baked, for a sense with a `wavelength`.

        Args:
            doors: The walls that are doors: their paths, as for `ignore_parts`, or their rows, or a mask of them.
                By default they are a floor plan's own doors.
            height: The y at which to cut a 3D level. By default, 4.5 above the floor under most of its sounds.
            storey: How far below and above `height` a listener or source may be, and still hear round corners.
        """
        if isinstance(doors, str) or (isinstance(doors, Sequence) and doors and all(isinstance(x, str) for x in doors)):
            if not self.wall_names:
                raise ValueError("with_corners: these walls have no names, so doors must be rows or a mask")
            doors = sorted(pick(doors, _named_walls(self), "wall"))  # type: ignore[arg-type]
        if doors is None and self.plan is not None and self.plan.doors and wall_count(self) == len(self.plan.edges):
            doors = self.plan.door_of_edge >= 0  # type: ignore[attr-defined]
        if height is None and not has_flat_walls(self):
            height = height_for(self.walls, self.emitters)
        return replace(self, walls=with_corners(self.walls, doors, height, storey))  # type: ignore[arg-type]


def _named_walls(scene: Scene) -> Sequence[Thing]:
    if scene.level is None or len(scene.part_rows) != len(scene.wall_names):
        return named(scene.wall_names)
    return [scene.level.parts[row] for row in scene.part_rows]


def with_sounders(scene: Scene, sounders: Sequence[Sounder]) -> Scene:
    if not sounders:
        return scene
    volume = [SOUND_DEFAULTS["volume"] if each.db is None else from_db(each.db) for each in sounders]
    scene = replace(scene, in_db=scene.in_db or any(each.db is not None for each in sounders))
    return scene.add_sounds([each.position for each in sounders], [each.name for each in sounders], volume=volume)


def bake_of(scene: Scene) -> Baked | None:
    return next((table.corners for table in tables_of(scene.walls)), None)


def expect_corners(sense: Sounds | Hearing, scene: Scene) -> None:
    """The senses refuse this too, but their remedy is for walls."""
    if sense._has_wavelength and wall_count(scene) and bake_of(scene) is None:
        name = type(sense).__name__
        raise ValueError(f"{name} has a wavelength, but the scene has no corners baked; pass scene.with_corners()")


def has_flat_walls(scene: Scene) -> bool:
    return all(table._shape.is_flat for table in tables_of(scene.walls))


def wall_count(scene: Scene) -> int:
    return sum(table.count for table in tables_of(scene.walls))


def frame_of(scene: Scene) -> Frame:
    """Arrays of a user's own are in Roblox's frame if they have heights, and otherwise in no known unit."""
    if scene.plan is not None:
        return Frame(FLAT, Unit.METRES, scene.plan.origin, scene.in_db)
    if has_flat_walls(scene) and scene.emitters.position.shape[1] == 2:
        return Frame(FLAT, Unit.UNKNOWN)
    return Frame(WITH_HEIGHTS, Unit.STUDS)


def part_of(scene: Scene, wall: int) -> Part | None:
    """None for Terrain, and for a wall that is not from a Roblox file."""
    return scene.level.parts[scene.part_rows[wall]] if scene.level and wall < len(scene.part_rows) else None


def plan_of(scene: Scene) -> Plan:
    if scene.plan is None:
        raise ValueError("scene must be a floor plan, not a Roblox level")
    return scene.plan


def sound_names_of(scene: Scene) -> tuple[str, ...]:
    """Sounds that have no names are numbered."""
    return scene.sound_names or tuple(f"Sound {row + 1}" for row in range(scene.emitters.count))


def sound_ids_of(scene: Scene) -> tuple[str, ...]:
    """Added sounds go by their names."""
    return (*scene.sound_ids, *sound_names_of(scene)[len(scene.sound_ids) :])
