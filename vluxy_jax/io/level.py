"""Reads a Roblox level or a floor plan into a Scene."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from ..levels.arrays import scene_of
from ..levels.level import Level, Part, Sound
from ..levels.paths import pick
from ..levels.scene import Scene, with_sounders
from ..levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ..scene import Emitters
from .errors import FileError
from .kinds import head_of, kind_of
from .plans import CONVERSIONS, NAME_A_PLAN, PLAN_KINDS, PLAN_SUFFIXES, read_plan
from .rbx.xml import NotRobloxError
from .roblox import read_roblox

__all__ = ["Level", "Part", "Sound", "load_level"]  # The manual names the records here.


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
    unit: str | None = None,
    layers: Mapping[str, str] | None = None,
    boxes: bool = False,
    include: str | Iterable[str] = (),
) -> Scene:
    """Reads a Roblox place or model, or a floor plan, into arrays. Raises `FileError` if it cannot.

    Args:
        path: A floor plan is known by its suffix. Anything else is read as a Roblox file.
        all_sounds: Treats every 3D sound in Workspace as tagged and playing.
        only_sounds: Paths of the only sounds to keep, tagged and playing or not. A path may be cut at its dots,
            so `Radio` names all that is or is inside something of that name; `*` stands for any text;
            `Radio#2` names the second of its namesakes.
        ignore_parts: Paths of parts that are not to block sound.
        tag: The tag that a sound must have.
        multiplier_attribute: The attribute that scales a sound's loudness.
        open_boundary: Whether a plan's outer boundary lets sound through.
        cell_size: The width of a grid's cells or a picture's pixels, in metres.
        unit: That of a plan in DXF, GeoJSON or WKT, whatever it declares: m, cm, mm, in or ft.
        layers: The roles of a DXF file's layers, by name: floor, wall, furniture, door, room, sounder or ignore.
        boxes: Takes every part as the box round it, and leaves out Terrain and collision groups.
        include: Paths of parts and sounds outside Workspace that are to count as if they were in it.
    """
    if not tag:
        raise ValueError("Tag must not be empty")
    if Path(path).suffix.lower() in PLAN_SUFFIXES:
        if only_sounds or ignore_parts or include:
            raise ValueError(f"{path} is a floor plan, which has no named sounds or parts to pick")
        if boxes:
            raise ValueError(f"{path} is a floor plan, which has no parts to take as boxes")
        plan = read_plan(path, open_boundary=open_boundary, cell_size=cell_size, unit=unit, layers=layers)
        return with_sounders(Scene(plan.outline, Emitters.create(np.zeros((0, 2))), plan=plan), plan.sounders)

    try:
        level = read_roblox(path, boxes=boxes, include=include)
    except FileError as error:
        kind = kind_of(head_of(Path(path))) if os.path.isfile(path) and os.access(path, os.R_OK) else None
        if kind in CONVERSIONS:
            raise FileError(path, f"{error.cause}; if it is a floor plan, {CONVERSIONS[kind]}") from error
        if isinstance(error.__cause__, NotRobloxError) or kind in PLAN_KINDS:
            raise FileError(path, f"{error.cause}; if it is a floor plan, {NAME_A_PLAN}") from error
        raise
    if open_boundary:
        raise ValueError(f"{path} is a Roblox level, and only a floor plan has a boundary to open")
    if cell_size != 1:
        raise ValueError(f"{path} is a Roblox level, and only a grid has a cell size")
    if unit is not None:
        raise ValueError(f"{path} is a Roblox level, and only a floor plan takes a unit (--plan-unit)")
    if layers:
        raise ValueError(f"{path} is a Roblox level, and only a DXF drawing has layers (--layer)")
    ignored = pick(ignore_parts, level.parts, "part")
    picked = pick(only_sounds, level.sounds, "sound")
    return scene_of(level, ignored, picked, None if all_sounds else tag, multiplier_attribute)
