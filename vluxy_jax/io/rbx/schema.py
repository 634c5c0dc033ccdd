"""The classes and properties that matter to a level. The parsers skip every other property."""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Files do not record inheritance, so each family is listed.
SHAPED_PARTS = frozenset({"Part", "FlagStand", "Platform", "Seat", "SkateboardPlatform", "SpawnLocation"})
UNIONS = frozenset({"IntersectOperation", "NegateOperation", "PartOperation", "UnionOperation"})
PARTS = SHAPED_PARTS | UNIONS | {"CornerWedgePart", "MeshPart", "TrussPart", "VehicleSeat", "WedgePart"}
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
VOXELS = Property(Kind.STRING, b"", ("SmoothGrid", "ClusterGridV3", "ClusterGridV2", "ClusterGrid"))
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


def _kinds(*properties: Property) -> dict[str, Kind]:
    return {name: each.kind for each in (NAME, TAGS, ATTRIBUTES, *properties) for name in each.saved_as}


_OF_ANY_CLASS = _kinds()
_BY_CLASS = {
    **dict.fromkeys(PARTS, _kinds(CFRAME, SIZE, SHAPE, CAN_QUERY, CAN_COLLIDE, TRANSPARENCY, GROUP_NAME, GROUP_ID)),
    **dict.fromkeys(ATTACHMENTS, _kinds(CFRAME)),
    "Sound": _kinds(VOLUME, MIN_DISTANCE, MAX_DISTANCE, MODE, PLAYING, LOOPED),
    **dict.fromkeys(MODELS, _kinds(PIVOT)),
    "SoundGroup": _kinds(VOLUME),
    "SoundService": _kinds(VOLUMETRIC),
    "Terrain": _kinds(VOXELS),
}


def wanted(class_name: str) -> dict[str, Kind]:
    """The properties to read for a class, by the names that they are saved under."""
    return _BY_CLASS.get(class_name, _OF_ANY_CLASS)
