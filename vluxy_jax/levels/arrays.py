"""Turns a Level into the arrays that the senses take."""

from collections.abc import Sequence, Set

import numpy as np

from ..scene import Emitters, SafeAreas, Walls
from ..scene.rows import NOBODY
from .level import Level, Part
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
    return Scene(
        walls_of(parts),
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
