"""Fills a world's tables from a Roblox level."""

from __future__ import annotations

import os
import warnings

import numpy as np

from ..io.roblox import read_roblox
from ..levels.arrays import safe_areas_of, walls_of
from ..levels.level import Level, Sound, unique_ids
from ..levels.tagging import SAFE_TAG, TAG
from .schema import Tables


def load_into(tables: Tables, source: str | os.PathLike[str] | Level, all_sounds: bool) -> None:
    if not isinstance(source, str | os.PathLike | Level):
        raise TypeError(f"load: level must be a path, or the Level from read_roblox, not {source!r:.60}")
    level = source if isinstance(source, Level) else read_roblox(source)
    sounds = [sound for sound in level.sounds if sound.in_workspace]
    if reason := _why_silent(sounds, all_sounds):
        warnings.warn(reason, stacklevel=3)

    # Each list ends in None, which is what row -1 means.
    carriers = [*unique_ids(level.carriers), None]
    parts = [*unique_ids((part.path for part in level.parts), {*tables.walls, *tables.safe_areas}), None]
    boxes = walls_of(list(level.parts))
    shape = {name: np.asarray(getattr(boxes, name)) for name in ("position", "size", "rotation", "active")}

    rows = [row for row, part in enumerate(level.parts) if part.blocks]
    owners = [carriers[level.parts[row].carrier] for row in rows]
    tables.walls.add_many([parts[row] for row in rows], owner=owners, **{key: shape[key][rows] for key in shape})

    if (areas := safe_areas_of(level.parts)) is not None:
        ids = [parts[row] for row, part in enumerate(level.parts) if SAFE_TAG in part.tags]
        tables.safe_areas.add_many(ids, **{name: np.asarray(getattr(areas, name)) for name in shape})

    tables.sounds.add_many(
        unique_ids((sound.path for sound in sounds), tables.sounds),
        [sound.position for sound in sounds],
        playing=[sound.playing or all_sounds for sound in sounds],
        tags=[(*sound.tags, TAG) if all_sounds else sound.tags for sound in sounds],
        owner=[carriers[sound.carrier] for sound in sounds],
        part=[parts[sound.part] for sound in sounds],
        **{
            name: [getattr(sound, name) for sound in sounds]
            for name in ("volume", "min_distance", "max_distance", "mode", "attributes")
        },
    )


def _why_silent(sounds: list[Sound], all_sounds: bool) -> str | None:
    """A level with no 3D sounds is worth a warning only if they were asked for."""
    placed = [sound for sound in sounds if sound.position is not None]
    if all_sounds and not placed:
        return "this level has no 3D sound in Workspace; add some with world.sounds.add"
    if placed and not all_sounds and not any(TAG in sound.tags and sound.playing for sound in placed):
        return (
            f"no sound in this level is both playing and tagged {TAG}; "
            "pass all_sounds=True, or change some with world.sounds.update"
        )
    return None
