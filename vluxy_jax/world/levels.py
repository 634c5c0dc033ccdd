"""Fills a world's tables from a Roblox level."""

from __future__ import annotations

import os
import warnings
from collections.abc import Container, Hashable, Iterable, Sequence

import numpy as np

from ..io.roblox import read_roblox
from ..levels.arrays import safe_areas_of, wall_fields
from ..levels.level import Level, Part, Sound, unique_ids
from ..levels.tagging import SAFE_TAG, TAG
from ..scene import Terrain
from .packing import Packer


def level_of(source: str | os.PathLike[str] | Level, boxes: bool, include: str | Iterable[str]) -> Level:
    if not isinstance(source, str | os.PathLike | Level):
        raise TypeError(f"load: level must be a path, or the Level from read_roblox, not {source!r:.60}")
    if not isinstance(source, Level):
        return read_roblox(source, boxes=boxes, include=include)
    if include:
        raise ValueError("load: a Level holds no parts from outside Workspace; pass include= to read_roblox")
    return source


def load_into(packer: Packer, level: Level, all_sounds: bool, boxes: bool) -> None:
    tables, boxes = packer.tables, boxes or level.boxes
    sounds = [sound for sound in level.sounds if sound.in_workspace]
    if reason := _why_silent(sounds, all_sounds):
        warnings.warn(reason, stacklevel=3)

    if level.terrain is not None and not boxes:
        try:
            if packer.terrain is not None:
                raise ValueError("this world has one already")
            packer.set_terrain(Terrain.from_voxels(level.terrain))
        except ValueError as error:
            warnings.warn(f"this level's Terrain is left out: {error}", stacklevel=3)

    def ids_of(things: Sequence[Part | Sound], taken: Container[Hashable]) -> list[str]:
        """What is included would otherwise be numbered as if its namesakes that are not did not exist."""
        return unique_ids((thing.id if level.included else thing.path for thing in things), taken)

    # Each list ends in None, which is what row -1 means.
    carriers = [*unique_ids(level.carriers), None]
    parts = [*ids_of(level.parts, {*tables.walls, *tables.safe_areas}), None]

    rows = [row for row, part in enumerate(level.parts) if part.blocks]
    walls = wall_fields([level.parts[row] for row in rows], boxes)
    owners = [carriers[level.parts[row].carrier] for row in rows]
    tables.walls.add_many([parts[row] for row in rows], owner=owners, **walls)

    if (areas := safe_areas_of(level.parts)) is not None:
        ids = [parts[row] for row, part in enumerate(level.parts) if SAFE_TAG in part.tags]
        names = "position", "size", "rotation", "active"
        tables.safe_areas.add_many(ids, **{name: np.asarray(getattr(areas, name)) for name in names})

    tables.sounds.add_many(
        ids_of(sounds, tables.sounds),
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
