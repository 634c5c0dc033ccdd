"""From a file to the arrays that the senses take."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..levels.level import Level, Part, Sound
from ..levels.paths import pick
from ..levels.tagging import MULTIPLIER_ATTRIBUTE, TAG, multiplier_of
from ..metres import SOUND_DEFAULTS
from ..scene import Agents, Emitters, Outline, SafeAreas, Walls
from ..scene.rows import NOBODY
from .errors import FileError
from .kinds import Kind
from .plans import PLAN_SUFFIXES, Plan, read_plan
from .plans.files import NAME_A_PLAN
from .roblox import read_roblox
from .roblox.xml import NOT_ROBLOX

SAFE_TAG = "AI_SAFE"
SAFE_SWITCH = "AI_SAFE/Enabled"
_ADDED = "Added sound "
_MAY_BE_PLANS = tuple(kind.instead_of("") for kind in (Kind.NPY, Kind.SQLITE))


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
    """

    walls: Walls | Outline
    emitters: Emitters
    wall_names: tuple[str, ...] = ()
    sound_names: tuple[str, ...] = ()
    silenced: tuple[str | None, ...] = ()
    level: Level | None = None
    plan: Plan | None = None
    safe_areas: SafeAreas | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        return f"Scene(walls={self.walls.count}, sounds={self.emitters.count})"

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
        points = points.reshape(-1, axes)
        return points if self.plan is None else self.plan.to_local(points)

    def agents(self, points: ArrayLike) -> Agents:
        """Listeners at points in the file's coordinates."""
        return Agents.create(self.to_local(points))

    def add_sounds(self, points: ArrayLike, **properties: Any) -> Scene:
        """Returns a scene with sounds at points in the file's coordinates, shaped as by `Emitters.create`.

        On a plan, `volume` and `min_distance` default to 1.
        """
        defaults: Mapping[str, Any] = {} if self.plan is None else SOUND_DEFAULTS
        added = Emitters.create(self.to_local(points), **{**defaults, **properties})
        names = self.sound_names or tuple(f"Sound {row + 1}" for row in range(self.emitters.count))
        before = sum(name.startswith(_ADDED) for name in names)
        return replace(
            self,
            emitters=jax.tree.map(lambda *columns: jnp.asarray(np.concatenate(columns)), self.emitters, added),
            sound_names=(*names, *(f"{_ADDED}{before + row + 1}" for row in range(added.count))),
        )


def load_level(
    path: str | os.PathLike[str],
    *,
    all_sounds: bool = False,
    only_sounds: str | Iterable[str] = (),
    ignore_parts: str | Iterable[str] = (),
    tag: str = TAG,
    multiplier_attribute: str = MULTIPLIER_ATTRIBUTE,
    open_boundary: bool = False,
    cell_size: float = 1,
) -> Scene:
    """Reads a Roblox place or model, or a floor plan, into arrays. Raises `FileError` if it cannot.

    Args:
        path: A floor plan is known by its suffix. Anything else is read as a Roblox file.
        all_sounds: Treats every 3D sound in Workspace as tagged and playing.
        only_sounds: Paths of the only sounds to keep, tagged and playing or not. A path may be cut at its dots,
            so `Radio` names all that is or is inside something of that name; `*` stands for any text.
        ignore_parts: Paths of parts that are not to block sound.
        tag: The tag that a sound must have.
        multiplier_attribute: The attribute that scales a sound's loudness.
        open_boundary: Whether a plan's outer boundary lets sound through.
        cell_size: The width of a grid's cells, in metres.
    """
    if not tag:
        raise ValueError("Tag must not be empty")
    if Path(path).suffix.lower() in PLAN_SUFFIXES:
        if only_sounds or ignore_parts:
            raise ValueError(f"{path} is a floor plan, which has no named sounds or parts to pick")
        plan = read_plan(path, open_boundary=open_boundary, cell_size=cell_size)
        return Scene(plan.outline, Emitters.create(np.zeros((0, 2))), plan=plan)

    try:
        level = read_roblox(path)
    except FileError as error:
        if error.cause != NOT_ROBLOX and not error.cause.startswith(_MAY_BE_PLANS):
            raise
        raise FileError(path, f"{error.cause}; if it is a floor plan, {NAME_A_PLAN}") from error
    if open_boundary:
        raise ValueError(f"{path} is a Roblox level, and only a floor plan has a boundary to open")
    if cell_size != 1:
        raise ValueError(f"{path} is a Roblox level, and only a grid has a cell size")
    ignored = pick(ignore_parts, [part.path for part in level.parts], "part")
    picked = pick(only_sounds, [sound.path for sound in level.sounds], "sound")
    blocking = [row for row, part in enumerate(level.parts) if part.blocks and row not in ignored]
    silenced = tuple(
        "not picked"
        if picked and row not in picked
        else _why_silent(sound, None if all_sounds or picked else tag, multiplier_attribute)
        for row, sound in enumerate(level.sounds)
    )
    parts = [level.parts[row] for row in blocking]
    sounds = [sound for sound, reason in zip(level.sounds, silenced, strict=True) if reason is None]
    wall_of_part = {part: wall for wall, part in enumerate(blocking)}
    emitters = Emitters.create(
        np.reshape([sound.position for sound in sounds], (-1, 3)),  # type: ignore[arg-type]
        volume=[sound.volume for sound in sounds],
        min_distance=[sound.min_distance for sound in sounds],
        max_distance=[sound.max_distance for sound in sounds],
        mode=[sound.mode for sound in sounds],
        multiplier=[multiplier_of(sound.attributes, multiplier_attribute) for sound in sounds],
        part=[wall_of_part.get(sound.part, NOBODY) for sound in sounds],
    )
    names = tuple(part.path for part in parts), tuple(sound.path for sound in sounds)
    return Scene(walls_of(parts), emitters, *names, silenced, level, safe_areas=safe_areas_of(level.parts))


def _why_silent(sound: Sound, tag: str | None, attribute: str) -> str | None:
    """The first reason that nobody can hear a sound. With no `tag`, it counts as tagged and playing."""
    if not sound.in_workspace:
        return "not in Workspace"
    if sound.position is None:
        return "2D, as it is not directly under a part or an attachment"
    if not np.isfinite(sound.position).all() or np.isnan([sound.min_distance, sound.max_distance]).any():
        return "its position or roll-off is not a number"
    if not sound.volume > 0:
        return "its volume is 0"
    if multiplier_of(sound.attributes, attribute) == 0:
        return "its multiplier is 0"
    if tag is None:
        return None
    faults = [f"not tagged {tag}"] * (tag not in sound.tags) + ["not playing"] * (not sound.playing)
    return " and ".join(faults) or None


def safe_areas_of(parts: Sequence[Part]) -> SafeAreas | None:
    """A box for each part that is tagged as safe, in order."""
    safe = [part for part in parts if SAFE_TAG in part.tags]
    if not safe:
        return None
    boxes, enabled = walls_of(safe), np.array([part.attributes.get(SAFE_SWITCH) is not False for part in safe])
    return SafeAreas.create(boxes.position, boxes.size, boxes.rotation, boxes.active & enabled)


def walls_of(parts: Sequence[Part]) -> Walls:
    """A box for each part."""
    rotation = np.reshape([part.rotation for part in parts], (-1, 3, 3))
    # Scripts and exporters can save a CFrame that is scaled or skewed, and one such part must not sink the level.
    usable = np.isfinite(rotation).all((1, 2))
    rotation = np.where(usable[:, None, None], rotation, np.eye(3))
    left, stretch, right = np.linalg.svd(rotation)
    distorted = np.abs(stretch - 1).max(1) > 1e-3
    return Walls.create(
        np.reshape([part.position for part in parts], (-1, 3)),
        np.abs(np.reshape([part.size for part in parts], (-1, 3))),
        np.where(distorted[:, None, None], left @ right, rotation),
        active=usable,
    )
