"""The classes and properties that matter to a level. The parsers skip every other property."""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Files do not record inheritance, so each family is listed.
SHAPED_PARTS = frozenset({"Part", "FlagStand", "Platform", "Seat", "SkateboardPlatform", "SpawnLocation"})
UNIONS = frozenset({"IntersectOperation", "NegateOperation", "PartOperation", "UnionOperation"})
MESHES = UNIONS | {"MeshPart"}
PARTS = SHAPED_PARTS | MESHES | {"CornerWedgePart", "TrussPart", "VehicleSeat", "WedgePart"}
ATTACHMENTS = frozenset({"Attachment", "Bone"})
MODELS = frozenset({"Actor", "Flag", "HopperBin", "Model", "ProceduralModel", "Tool", "WorldModel"})
SERVICES = frozenset(
    {
        "Lighting",
        "ReplicatedFirst",
        "ReplicatedStorage",
        "ServerScriptService",
        "ServerStorage",
        "SoundService",
        "StarterGui",
        "StarterPack",
        "StarterPlayer",
        "Workspace",
    }
)


class Kind(Enum):
    """What a property holds, whichever way a file spells it."""

    STRING = "string"  # bytes, since tags and attributes are saved as strings too
    BOOL = "bool"
    INTEGER = "whole number"
    NUMBER = "number"
    VECTOR = "Vector3"  # [3]
    CFRAME = "CFrame"  # [4, 3]: the position, then the rows of the rotation
    OPTIONAL_CFRAME = "optional CFrame"  # or None


class Property(NamedTuple):
    kind: Kind
    default: Any
    saved_as: tuple[str, ...]  # where a file has several, the first counts


class Unreadable(bytes):
    """The value of a property that is damaged, but that a level can do without. It holds the cause."""


def frozen_array(values: ArrayLike) -> NDArray[np.float64]:
    """Rounds to float32, which Roblox keeps, so that a level's binary and XML files give the same numbers."""
    array = np.asarray(values, np.float32).astype(np.float64)
    array.flags.writeable = False
    return array


NAME = Property(Kind.STRING, None, ("Name",))
TAGS = Property(Kind.STRING, b"", ("Tags",))
ATTRIBUTES = Property(Kind.STRING, b"", ("AttributesSerialize",))

CFRAME = Property(Kind.CFRAME, frozen_array([[0, 0, 0], *np.eye(3)]), ("CFrame",))
SIZE = Property(Kind.VECTOR, frozen_array([4, 1.2, 2]), ("size", "Size"))
CUBE_SIZE = SIZE._replace(default=frozen_array([2, 2, 2]))  # of a truss or a corner wedge
SHAPE = Property(Kind.INTEGER, 1, ("shape", "Shape"))
CAN_QUERY = Property(Kind.BOOL, True, ("CanQuery",))
CAN_COLLIDE = Property(Kind.BOOL, True, ("CanCollide",))
TRANSPARENCY = Property(Kind.NUMBER, 0.0, ("Transparency",))
GROUP_NAME = Property(Kind.STRING, b"", ("CollisionGroup",))
GROUP_ID = Property(Kind.INTEGER, 0, ("CollisionGroupId",))
GROUP_DATA = Property(Kind.STRING, b"", ("CollisionGroupData",))
GROUP_TEXT = Property(Kind.STRING, b"", ("CollisionGroups",))
COLLISION_DATA = Property(Kind.STRING, b"", ("PhysicalConfigData",))
OLD_COLLISION_DATA = Property(Kind.STRING, b"", ("PhysicsData",))
INITIAL_SIZE = Property(Kind.VECTOR, frozen_array([0, 0, 0]), ("InitialSize",))
SMOOTH_VOXELS = Property(Kind.STRING, b"", ("SmoothGrid",))
OLD_VOXELS = Property(Kind.STRING, b"", ("ClusterGridV3", "ClusterGridV2", "ClusterGrid"))
VOXELS = Property(Kind.STRING, b"", SMOOTH_VOXELS.saved_as + OLD_VOXELS.saved_as)
PIVOT = Property(Kind.OPTIONAL_CFRAME, None, ("WorldPivotData",))

VOLUME = Property(Kind.NUMBER, 0.5, ("Volume",))
MIN_DISTANCE = Property(
    Kind.NUMBER, 10.0, ("RollOffMinDistance", "EmitterSize", "xmlRead_MinDistance_3", "MinDistance")
)
MAX_DISTANCE = Property(Kind.NUMBER, 10_000.0, ("RollOffMaxDistance", "xmlRead_MaxDistance_3", "MaxDistance"))
MODE = Property(Kind.INTEGER, 0, ("RollOffMode",))
PLAYING = Property(Kind.BOOL, False, ("Playing",))
LOOPED = Property(Kind.BOOL, False, ("Looped",))
VOLUMETRIC = Property(Kind.INTEGER, 1, ("VolumetricAudio",))

_OF_PARTS = CFRAME, SIZE, SHAPE, CAN_QUERY, CAN_COLLIDE, TRANSPARENCY, GROUP_NAME, GROUP_ID
_OF_MESHES = COLLISION_DATA, OLD_COLLISION_DATA, INITIAL_SIZE
# Damage to one of these makes it Unreadable, and does not refuse the file.
DISPENSABLE = frozenset(name for each in (*_OF_MESHES, VOXELS, GROUP_DATA, GROUP_TEXT) for name in each.saved_as)


def _kinds(*properties: Property) -> dict[str, Kind]:
    return {name: each.kind for each in (NAME, TAGS, ATTRIBUTES, *properties) for name in each.saved_as}


_OF_ANY_CLASS = _kinds()
_BY_CLASS = {
    **dict.fromkeys(PARTS, _kinds(*_OF_PARTS)),
    **dict.fromkeys(MESHES, _kinds(*_OF_PARTS, *_OF_MESHES)),
    **dict.fromkeys(ATTACHMENTS, _kinds(CFRAME)),
    "Sound": _kinds(VOLUME, MIN_DISTANCE, MAX_DISTANCE, MODE, PLAYING, LOOPED),
    **dict.fromkeys(MODELS, _kinds(PIVOT)),
    "SoundGroup": _kinds(VOLUME),
    "SoundService": _kinds(VOLUMETRIC),
    "Terrain": _kinds(VOXELS, GROUP_NAME, GROUP_ID),
    "Workspace": _kinds(GROUP_DATA, GROUP_TEXT),
}


def wanted(class_name: str) -> dict[str, Kind]:
    """The properties to read for a class, by the names that they are saved under."""
    return _BY_CLASS.get(class_name, _OF_ANY_CLASS)
