"""A level as plain data on the host. Lengths are in studs, in world coordinates, with y up."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..scene.hulls import Hulls
from ..scene.voxels import Voxels

LEAST_SIZE = 0.05  # to which Roblox's physics raises any length of a part

# For each ancestor that is a later namesake: where its name ends in the path, and its number, as in `Door#2`.
Ranks = tuple[tuple[int, int], ...]


class WhyBox(StrEnum):
    """Why a part counts as the box round it, and not as its true shape."""

    ASKED = "boxes were asked for"
    NO_DATA = "no collision data is saved"
    UNKNOWN_SHAPE = "the shape is unknown"
    UNKNOWN_VERSION = "the collision data is in an unknown version"
    DAMAGED = "the collision data is damaged"
    TOO_LARGE = "the collision data is past a limit"

    __repr__ = str.__repr__  # It prints as the plain string that it stands for.


@dataclass(frozen=True, eq=False)
class Part:
    """A part: the oriented box around it, and the solid in that box."""

    path: str  # names from the top of the tree, joined by dots; not unique
    class_name: str
    shape: str  # Block, Ball, Cylinder, Wedge or CornerWedge; otherwise the class name
    position: NDArray[np.float64]  # [3], the centre
    size: NDArray[np.float64]  # [3], full lengths
    rotation: NDArray[np.float64]  # [3, 3], whose columns are the axes
    blocks: bool  # false only when both CanQuery and CanCollide are off
    carrier: int  # row in Level.carriers of the nearest enclosing model with a Humanoid, or -1
    tags: tuple[str, ...]
    attributes: dict[str, Any]
    transparency: float = 0.0
    collision_group: str = "Default"
    _: KW_ONLY
    id: str = ""  # the path, with #2, #3 and so on for later namesakes
    solid: str = "box"  # what it counts as: box, ball, cylinder, wedge, corner_wedge or hulls
    hulls: Hulls | None = None  # if it counts as hulls
    why_box: WhyBox | None = None  # None if it counts as its true shape
    rays_pass: bool = False  # whether its collision group lets rays through, which makes its wall inactive
    collides: bool = True  # CanCollide
    ranks: Ranks = ()


@dataclass(frozen=True, eq=False)
class Sound:
    """A Sound, as it was saved."""

    path: str
    position: NDArray[np.float64] | None  # [3], or None for a 2D sound
    volume: float
    min_distance: float
    max_distance: float
    mode: int  # 0 Inverse, 1 Linear, 2 LinearSquare, 3 InverseTapered
    playing: bool
    looped: bool
    in_workspace: bool  # or included, as if it were
    tags: tuple[str, ...]
    attributes: dict[str, Any]
    part: int  # row in Level.parts of its direct parent, or -1 (as for a sound on an attachment)
    carrier: int  # as for a Part
    parent_class: str | None  # None at the top of the tree
    _: KW_ONLY
    id: str = ""  # as for a Part
    ranks: Ranks = ()


@dataclass(frozen=True, eq=False)
class Level:
    """What the senses need from a place or a model. Rows are in the order of the tree."""

    parts: tuple[Part, ...]  # every part that is in Workspace or is included, but not Terrain
    sounds: tuple[Sound, ...]  # every Sound in the file
    carriers: tuple[str, ...]  # paths of the models in Workspace that have a Humanoid
    warnings: tuple[str, ...]  # what was approximated or left out, with counts
    _: KW_ONLY
    terrain: Voxels | None = None  # None if there is no solid ground
    included: tuple[str, ...] = ()  # ids of the parts and sounds outside Workspace that count as if they were in it
    boxes: bool = False  # whether it was read with `boxes=True`


def terrain_left_out(count: int, cause: object) -> str:
    return f"{count:,} Terrain{'s' * (count > 1)} left out ({cause}): hills and caves block no sound"


def unique_ids(paths: Iterable[str], taken: Container[Hashable] = ()) -> list[str]:
    """Siblings may share a name, so the second `Wall` becomes `Wall#2`."""
    ids: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for path in paths:
        id = path
        while id in ids or id in taken:
            copies[path] += 1
            id = f"{path}#{copies[path] + 1}"
        ids[id] = None
    return list(ids)
