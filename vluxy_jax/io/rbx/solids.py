"""What each part counts as, and what Terrain holds, with a warning for whatever is less than the truth."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...levels.level import LEAST_SIZE, WhyBox, terrain_left_out
from ...scene.hulls import Hulls
from ...scene.voxels import Voxels
from ..text import counted
from . import schema
from .groups import Groups, read_groups
from .hulls import HullReader, NoHullsError, Points
from .tree import Instance
from .voxels import read_voxels

_SHAPE_BY_NUMBER = {0: "Ball", 1: "Block", 2: "Cylinder", 3: "Wedge", 4: "CornerWedge"}
_SHAPE_BY_CLASS = {"WedgePart": "Wedge", "CornerWedgePart": "CornerWedge"}
_PRIMITIVES = {"Ball": "ball", "Cylinder": "cylinder", "Wedge": "wedge", "CornerWedge": "corner_wedge"}
_PLURALS = {
    **dict.fromkeys(("Wedge", "CornerWedge"), "wedges"),
    "Ball": "balls",
    "Cylinder": "cylinders",
    "MeshPart": "meshes",
    **dict.fromkeys(schema.UNIONS, "unions"),
}
_EMPTY_VOXEL_BYTES = 2  # every place has a Terrain, and an unused one saves only a header


class Solid(NamedTuple):
    """The first three are fields of a Part."""

    solid: str = "box"
    hulls: Hulls | None = None
    why_box: WhyBox | None = None
    cause: str = ""


def shape_of(part: Instance) -> str:
    if part.class_name in schema.SHAPED_PARTS:
        return _SHAPE_BY_NUMBER.get(part.get(schema.SHAPE), part.class_name)
    return _SHAPE_BY_CLASS.get(part.class_name, part.class_name)


class Boxes:
    """Takes every part as its box, and leaves out Terrain and collision groups."""

    def __init__(self) -> None:
        self.terrain: Voxels | None = None
        self._boxed: Counter[str] = Counter()
        self._voxel_bytes: list[int] = []  # of each Terrain that is left out
        self._grouped = 0

    def solid_of(self, part: Instance, path: str, size: NDArray[np.float64]) -> Solid:
        if plural := _PLURALS.get(shape_of(part)):
            self._boxed[plural] += 1
        return Solid(why_box=WhyBox.ASKED if plural else None)

    def rays_pass(self, part: Instance) -> bool:
        """Asked of each part that would otherwise block."""
        self._grouped += part.collision_group != "Default"
        return False

    def add_terrain(self, terrain: Instance) -> None:
        # An old place may save an empty grid of the new kind beside its own.
        size = max(len(terrain.properties.get(name, b"")) for name in schema.VOXELS.saved_as)
        self._voxel_bytes += [size] * (size > _EMPTY_VOXEL_BYTES)

    def shape_warnings(self) -> Iterator[str]:
        if total := self._boxed.total():
            plurals = [plural for plural in dict.fromkeys(_PLURALS.values()) if plural in self._boxed]
            counts = ", ".join(f"{plural}: {self._boxed[plural]:,}" for plural in plurals)
            yield f"{counted(total, 'part')} approximated by the bounding box ({counts})"
        if sizes := self._voxel_bytes:
            yield terrain_left_out(len(sizes), f"{sum(sizes):,} bytes of voxels")

    def group_warnings(self) -> Iterator[str]:
        if self._grouped:
            yield f"{counted(self._grouped, 'part')} in a collision group other than Default: groups are ignored"


class TrueShapes:
    """Has the methods of `Boxes`. Damage costs a part its shape, or the level its Terrain or its groups."""

    def __init__(self, workspace: Instance | None) -> None:
        self.terrain: Voxels | None = None
        self._reader = HullReader()
        self._decoded: dict[bytes, tuple[list[Points], Solid]] = {}
        self._scaled: dict[tuple[bytes, bytes], Solid] = {}
        self._boxed: dict[WhyBox, list[tuple[str, str]]] = {why: [] for why in WhyBox}  # paths and causes
        self._terrain_faults: list[str] = []
        self._groups, self._group_fault, self._unknown_groups = Groups({}), "", 0
        try:
            self._groups = self._groups if workspace is None else read_groups(workspace)
        except ValueError as error:
            self._group_fault = str(error)

    def solid_of(self, part: Instance, path: str, size: NDArray[np.float64]) -> Solid:
        shape = shape_of(part)
        if shape in _PRIMITIVES:
            return Solid(_PRIMITIVES[shape])
        if part.class_name in schema.MESHES:
            solid = self._mesh(part, size)
        else:
            solid = Solid(why_box=WhyBox.UNKNOWN_SHAPE if shape in schema.SHAPED_PARTS else None)
        if solid.why_box:
            self._boxed[solid.why_box].append((path, solid.cause))
        return solid

    def rays_pass(self, part: Instance) -> bool:
        self._unknown_groups += self._groups.id_of(part) is None
        return self._groups.rays_pass(part)

    def add_terrain(self, terrain: Instance) -> None:
        try:
            data = terrain.get(schema.SMOOTH_VOXELS)
            voxels = read_voxels(data) if len(data) > _EMPTY_VOXEL_BYTES else None
            if voxels is None and len(terrain.get(schema.OLD_VOXELS)) > _EMPTY_VOXEL_BYTES:
                raise ValueError("its voxels are of the old, blocky kind")
            if voxels is not None and self.terrain is not None:
                raise ValueError("a level has one Terrain, and this is another")
            if voxels is not None and self._groups.rays_pass(terrain):
                raise ValueError("rays pass its collision group")
            self.terrain = self.terrain or voxels
        except ValueError as error:
            self._terrain_faults.append(str(error))

    def shape_warnings(self) -> Iterator[str]:
        for why, parts in self._boxed.items():
            for path, cause in parts[:1]:
                first = f"first {path!r:.200}" + (f": {cause}" if cause else "")
                yield f"{counted(len(parts), 'part')} approximated by the bounding box, as {why} ({first})"
        if faults := self._terrain_faults:
            yield terrain_left_out(len(faults), faults[0])

    def group_warnings(self) -> Iterator[str]:
        if self._group_fault:
            yield f"the collision groups are damaged, and are ignored: {self._group_fault}"
        elif count := self._unknown_groups:
            yield f"{counted(count, 'part')} in a collision group that the file does not define: Default is assumed"

    def _mesh(self, part: Instance, size: NDArray[np.float64]) -> Solid:
        """Parts share their Hulls if they were cut to one shape, however they have been resized since."""
        try:
            data = part.get(schema.COLLISION_DATA) or part.get(schema.OLD_COLLISION_DATA)
            if data not in self._decoded:
                self._decoded[data] = self._decode(data)
            pieces, otherwise = self._decoded[data]
            if not pieces:
                return otherwise
            initial, wall = part.get(schema.INITIAL_SIZE), np.maximum(np.abs(size), LEAST_SIZE)
            filled = np.fmin(np.abs(size) / LEAST_SIZE, 1)  # the share of its wall, which may be larger
            initial, filled = np.where(initial == 0, wall, initial), np.where(initial == 0, 1, filled)
            if (key := (data, initial.tobytes() + filled.tobytes())) not in self._scaled:
                self._scaled[key] = self._scale(pieces, initial, filled)
            return self._scaled[key]
        except ValueError as error:
            return _box_for(error)

    def _decode(self, data: bytes) -> tuple[list[Points], Solid]:
        try:
            return self._reader.read(data) or [], Solid()
        except ValueError as error:
            return [], _box_for(error)

    def _scale(self, pieces: list[Points], initial: NDArray[np.float64], filled: NDArray[np.float64]) -> Solid:
        try:
            self._reader.count_copy(pieces)
            if not (np.isfinite(initial) & (initial > 0)).all():
                raise ValueError("InitialSize is not a size")
            if not (np.abs(np.concatenate(pieces)) <= initial + 1).all():  # Real hulls overstep their box by 1%.
                raise ValueError("a hull has a point that is far outside the part, or is not a number")
            scale = 2 * filled / initial
            return Solid("hulls", Hulls(piece * scale for piece in pieces))
        except ValueError as error:
            return _box_for(error)


def _box_for(error: ValueError) -> Solid:
    return Solid(why_box=error.why if isinstance(error, NoHullsError) else WhyBox.DAMAGED, cause=str(error))
