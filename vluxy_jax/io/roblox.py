"""Reads a Roblox place or model into a Level."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..levels.level import Level, Part, Sound
from .errors import AnyPath
from .kinds import Kind
from .opening import reading
from .rbx import limits, parse, schema
from .rbx.attributes import read_attributes
from .rbx.members import Members
from .rbx.solids import Boxes, TrueShapes, shape_of
from .rbx.tree import Instance, walk
from .text import counted

_CUBES = ("TrussPart", "CornerWedgePart")
_MODES = range(4)
_ENABLED = 2  # of VolumetricAudio, whose Automatic is the same as Disabled
_VOLUMETRIC_SHAPES = ("Block", "Ball", "Cylinder")


class _Context(NamedTuple):
    """What an instance hands down to its children."""

    class_name: str | None
    in_workspace: bool
    carrier: Instance | None
    part: int
    cframe: NDArray[np.float64] | None  # in the world; parts and attachments have one
    anchor: NDArray[np.float64] | None = None  # that of the nearest ancestor with a place, which attachments follow
    is_by_model: bool = False  # whether a model's pivot gave the anchor, or would have if it had been saved


def read_roblox(path: AnyPath, *, boxes: bool = False, include: str | Iterable[str] = ()) -> Level:
    """Reads a place or a model (.rbxl, .rbxm, .rbxlx or .rbxmx). All of a model counts as Workspace.

    `boxes` and `include` are as for `load_level`. Raises FileError, naming the cause, for a file that cannot be read.
    """
    opened = reading(path, limits.FILE_BYTES, wanted="a Roblox level", kinds=(Kind.ROBLOX, Kind.WIDE_TEXT))
    with np.errstate(all="ignore"):  # NaN and infinity are valid in a file
        with opened as file:
            roots = parse(file.read_bytes())
        return _to_level(roots, boxes, Members(roots, include))


def _to_level(roots: list[Instance], boxes: bool, members: Members) -> Level:
    workspace = next((root for root in roots if root.class_name == "Workspace"), None)
    solids = Boxes() if boxes else TrueShapes(workspace)
    builder = _Builder(members, solids)
    ancestors = [_Context(None, False, None, -1, None)]
    for depth, instance in walk(roots):
        ancestors[depth + 1 :] = [builder.add(instance, ancestors[depth])]
    carriers = tuple(members.paths[model] for model in builder.carriers)
    found = tuple(builder.parts), tuple(builder.sounds), carriers, tuple(builder.warnings())
    return Level(*found, terrain=solids.terrain, included=members.included, boxes=boxes)


class _Builder:
    def __init__(self, members: Members, solids: Boxes | TrueShapes) -> None:
        self.parts: list[Part] = []
        self.sounds: list[Sound] = []
        self.carriers: dict[Any, int] = {}
        self._members, self._solids = members, solids
        self._audio_emitters = 0
        self._attribute_faults: list[str] = []
        self._sound_groups: list[str] = []  # those whose volume is not 1
        self._is_volumetric = False
        self._other_worlds = self._by_model = 0

    def add(self, instance: Instance, parent: _Context) -> _Context:
        class_name, path = instance.class_name, self._members.paths[instance]
        in_workspace = instance in self._members.counted
        if class_name == "WorldModel" and parent.in_workspace and not in_workspace:
            self._other_worlds += bool(instance.children) and self._members.counted.isdisjoint(instance.children)
        carrier, part = parent.carrier, -1
        if class_name == "Sound":
            self.sounds.append(self._sound(instance, path, parent, in_workspace))
            self._by_model += in_workspace and parent.cframe is not None and parent.is_by_model
        elif class_name == "SoundGroup" and instance.get(schema.VOLUME) != 1:
            self._sound_groups.append(f"{path!r:.200}, {instance.get(schema.VOLUME):g}")
        elif class_name == "SoundService":
            self._is_volumetric = instance.get(schema.VOLUMETRIC) == _ENABLED
        elif class_name == "AudioEmitter":
            self._audio_emitters += 1
        elif in_workspace and class_name in schema.PARTS:
            part = len(self.parts)
            self.parts.append(self._part(instance, path, carrier))
        elif class_name in schema.MODELS and _has_humanoid(instance):
            is_other_world = class_name == "WorldModel" and not in_workspace
            carrier = carrier if is_other_world else instance
            if in_workspace:
                self._carrier_row(instance)
        elif in_workspace and class_name == "Terrain":
            self._solids.add_terrain(instance)
        cframe = _world_cframe(instance, parent.anchor)
        return _Context(class_name, in_workspace, carrier, part, cframe, *_anchor(instance, cframe, parent))

    def _carrier_row(self, model: Instance | None) -> int:
        """A character outside Workspace gets its row when something in it is first included."""
        return -1 if model is None else self.carriers.setdefault(model, len(self.carriers))

    def _part(self, instance: Instance, path: str, carrier: Instance | None) -> Part:
        cframe = instance.get(schema.CFRAME)
        size = instance.get(schema.CUBE_SIZE if instance.class_name in _CUBES else schema.SIZE)
        blocks = instance.get(schema.CAN_QUERY) or instance.get(schema.CAN_COLLIDE)
        solid = self._solids.solid_of(instance, self._members.ids[instance], size)
        return Part(
            path=path,
            class_name=instance.class_name,
            shape=shape_of(instance),
            position=cframe[0],
            size=size,
            rotation=cframe[1:],
            blocks=blocks,
            carrier=self._carrier_row(carrier),
            tags=instance.tags,
            attributes=self._attributes(instance, path),
            transparency=instance.get(schema.TRANSPARENCY),
            collision_group=instance.collision_group,
            id=self._members.ids[instance],
            collides=instance.get(schema.CAN_COLLIDE),
            ranks=self._members.ranks[instance],
            solid=solid.solid,
            hulls=solid.hulls,
            why_box=solid.why_box,
            rays_pass=blocks and self._solids.rays_pass(instance),
        )

    def _sound(self, instance: Instance, path: str, parent: _Context, in_workspace: bool) -> Sound:
        carrier = self._carrier_row(parent.carrier) if in_workspace else self.carriers.get(parent.carrier, -1)
        mode = instance.get(schema.MODE)
        return Sound(
            path=path,
            position=None if parent.cframe is None else parent.cframe[0],
            volume=instance.get(schema.VOLUME),
            min_distance=instance.get(schema.MIN_DISTANCE),
            max_distance=instance.get(schema.MAX_DISTANCE),
            mode=mode if mode in _MODES else schema.MODE.default,
            playing=instance.get(schema.PLAYING),
            looped=instance.get(schema.LOOPED),
            in_workspace=in_workspace,
            tags=instance.tags,
            attributes=self._attributes(instance, path),
            part=parent.part,
            carrier=carrier,
            parent_class=parent.class_name,
            id=self._members.ids[instance],
            ranks=self._members.ranks[instance],
        )

    def _attributes(self, instance: Instance, path: str) -> dict[str, Any]:
        attributes = {}
        try:
            for name, value in read_attributes(instance.get(schema.ATTRIBUTES)):
                attributes[name] = value
        except ValueError as error:
            self._attribute_faults.append(f"{path!r:.200}: {error}")
        return attributes

    def warnings(self) -> Iterator[str]:
        yield from self._solids.shape_warnings()
        if self._audio_emitters:
            yield f"{counted(self._audio_emitters, 'AudioEmitter')} left out: only Sound instances are heard"
        if groups := self._sound_groups:
            yield (
                f"{counted(len(groups), 'SoundGroup')} whose volume is left out (first {groups[0]}): "
                "it scales what players hear"
            )
        on_parts = [self.parts[sound.part] for sound in self.sounds if sound.part >= 0 and self._is_volumetric]
        if volumetric := sum(part.shape in _VOLUMETRIC_SHAPES for part in on_parts):
            yield f"{counted(volumetric, 'volumetric sound')} judged as a point: players hear the whole part"
        if self._other_worlds:
            yield f"{counted(self._other_worlds, 'WorldModel')} left out: each is a world of its own"
        if self._by_model:
            yield f"{counted(self._by_model, 'sound')} on an attachment under a model: only its saved pivot is followed"
        yield from self._solids.group_warnings()
        if broken := sum(not _is_finite(part) for part in self.parts):
            yield f"{counted(broken, 'part')} with a position, size or rotation that is not finite"
        if faults := self._attribute_faults:
            yield f"{counted(len(faults), 'instance')} with attributes that could not all be read (first {faults[0]})"


def _has_humanoid(model: Instance) -> bool:
    return any(child.class_name == "Humanoid" for child in model.children)


def _anchor(
    instance: Instance, cframe: NDArray[np.float64] | None, parent: _Context
) -> tuple[NDArray[np.float64] | None, bool]:
    if cframe is not None:
        return cframe, parent.is_by_model and instance.class_name in schema.ATTACHMENTS
    if instance.class_name in schema.MODELS:
        pivot = instance.get(schema.PIVOT)
        return parent.anchor if pivot is None else pivot, True
    return parent.anchor, parent.is_by_model


def _world_cframe(instance: Instance, parent: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """Parts are saved in world coordinates, and attachments relative to their nearest ancestor with a place."""
    cframe = instance.get(schema.CFRAME)
    if instance.class_name in schema.PARTS or instance.class_name == "Terrain":
        return cframe
    if instance.class_name not in schema.ATTACHMENTS:
        return None
    if parent is None:
        return cframe
    return schema.frozen_array(np.vstack([parent[0] + parent[1:] @ cframe[0], parent[1:] @ cframe[1:]]))


def _is_finite(part: Part) -> bool:
    return bool(np.isfinite(np.concatenate([part.position, part.size, part.rotation], axis=None)).all())
