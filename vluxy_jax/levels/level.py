"""A level as plain data on the host. Lengths are in studs, in world coordinates, with y up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Part:
    """A part, as the oriented box around it."""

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
    in_workspace: bool
    tags: tuple[str, ...]
    attributes: dict[str, Any]
    part: int  # row in Level.parts of its direct parent, or -1 (as for a sound on an attachment)
    carrier: int  # as for a Part
    parent_class: str | None  # None at the top of the tree


@dataclass(frozen=True, eq=False)
class Level:
    """What the senses need from a place or a model. Rows are in the order of the tree."""

    parts: tuple[Part, ...]  # every part in Workspace, but not Terrain
    sounds: tuple[Sound, ...]  # every Sound in the file
    carriers: tuple[str, ...]  # paths of the models in Workspace that have a Humanoid
    warnings: tuple[str, ...]  # what was approximated or left out, with counts
