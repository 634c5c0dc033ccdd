"""Turns a Level into the arrays that the senses take."""

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from ..scene import Emitters, SafeAreas, Terrain, Walls
from ..scene.rows import NOBODY
from .level import LEAST_SIZE, Level, Part, terrain_left_out
from .scene import Scene
from .tagging import SAFE_SWITCH, SAFE_TAG, Silence, multiplier_of, why_silent


def scene_of(level: Level, ignored: Set[int], picked: Set[int], tag: str | None, attribute: str) -> Scene:
    """Leaves out the `ignored` rows of the parts. If any rows of the sounds are `picked`, it keeps only those."""
    blocking = [row for row, part in enumerate(level.parts) if part.blocks and row not in ignored]
    silenced = tuple(
        Silence.NOT_PICKED if picked and row not in picked else why_silent(sound, None if picked else tag, attribute)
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
        multiplier=[multiplier_of(sound.attributes, attribute) for sound in sounds],
        part=[wall_of_part.get(sound.part, NOBODY) for sound in sounds],
    )
    try:
        terrain = None if level.terrain is None else Terrain.from_voxels(level.terrain)
    except ValueError as error:
        terrain, level = None, replace(level, terrain=None, warnings=(*level.warnings, terrain_left_out(1, error)))
    return Scene(
        Walls.create(**wall_fields(parts, level.boxes), terrain=terrain),
        emitters,
        tuple(part.path for part in parts),
        tuple(sound.path for sound in sounds),
        silenced,
        level,
        safe_areas=safe_areas_of(level.parts),
        wall_ids=tuple(part.id for part in parts),
        sound_ids=tuple(sound.id for sound in sounds),
        part_rows=tuple(blocking),
    )


def safe_areas_of(parts: Sequence[Part]) -> SafeAreas | None:
    """A box for each part that is tagged as safe, in order."""
    safe = [part for part in parts if SAFE_TAG in part.tags]
    if not safe:
        return None
    boxes = _boxes_of(safe)
    boxes["active"] &= np.array([part.attributes.get(SAFE_SWITCH) is not False for part in safe])
    return SafeAreas.create(**boxes)


def wall_fields(parts: Sequence[Part], boxes: bool) -> dict[str, Any]:
    """The arguments of `Walls.create` for a wall for each part: its true shape, or with `boxes` the box round it."""
    fields = _boxes_of(parts)
    if not boxes:
        fields["size"] = np.maximum(fields["size"], np.float32(LEAST_SIZE))
        fields["active"] &= np.array([not part.rays_pass for part in parts], bool)
        fields["shape"] = [part.hulls or part.solid for part in parts]
    return fields


def _boxes_of(parts: Sequence[Part]) -> dict[str, Any]:
    rotation = np.reshape([part.rotation for part in parts], (-1, 3, 3))
    # Scripts and exporters can save a CFrame that is scaled or skewed, and one such part must not sink the level.
    usable = np.isfinite(rotation).all((1, 2))
    rotation = np.where(usable[:, None, None], rotation, np.eye(3))
    left, stretch, right = np.linalg.svd(rotation)
    distorted = np.abs(stretch - 1).max(1) > 1e-3
    return {
        "position": np.reshape([part.position for part in parts], (-1, 3)).astype(np.float32),
        "size": np.abs(np.reshape([part.size for part in parts], (-1, 3))).astype(np.float32),
        "rotation": np.where(distorted[:, None, None], left @ right, rotation).astype(np.float32),
        "active": usable,
    }
