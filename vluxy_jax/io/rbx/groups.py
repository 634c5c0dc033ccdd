"""Collision groups, which say what a ray passes through."""

import re
from typing import NamedTuple

from . import schema
from .cursor import Cursor
from .tree import Instance, decode

_GROUPS = 32  # the bits of a mask
_DEFAULT = 0  # the id of the group that rays belong to
_AS_TEXT = re.compile(rb"([^^]*)\^(\d{1,2})\^(-?\d{1,10})")


class Groups(NamedTuple):
    ids: dict[str, int]
    mask: int = -1  # a bit for each group that collides with Default

    def id_of(self, part: Instance) -> int | None:
        """None if the part names a group that is not saved."""
        if name := decode(part.get(schema.GROUP_NAME)):
            return self.ids.get(name, _DEFAULT if name == "Default" else None)
        id = part.get(schema.GROUP_ID)
        return id if id == _DEFAULT or (self.ids and 0 < id < _GROUPS) else None

    def rays_pass(self, part: Instance) -> bool:
        return not self.mask >> (self.id_of(part) or _DEFAULT) & 1


def read_groups(workspace: Instance) -> Groups:
    """Raises ValueError with the cause if they are damaged."""
    if data := workspace.get(schema.GROUP_DATA):
        groups = _from_bytes(data)
    else:
        groups = [_from_text(group) for group in workspace.get(schema.GROUP_TEXT).strip().split(b"\\") if group]
    masks = {id: mask for _, id, mask in groups}
    if len(masks) < len(groups) or max(masks, default=0) >= _GROUPS:
        raise ValueError(f"each group must have an id of its own, below {_GROUPS}")
    return Groups({decode(name): id for name, id, _ in groups}, masks.get(_DEFAULT, -1))


def _from_bytes(data: bytes) -> list[tuple[bytes, int, int]]:
    cursor = Cursor(data, "CollisionGroupData")
    version, count = cursor.unpack("BB")
    if version != 1:
        raise ValueError(f"CollisionGroupData is of the unknown version {version}")
    groups = []
    for _ in range(count):
        id, width, mask, length = cursor.unpack("BBIB")
        if width != 4:
            raise ValueError(f"a mask in CollisionGroupData has {width} bytes, not 4")
        groups.append((cursor.take(length), id, mask))
    cursor.expect_end()
    return groups


def _from_text(group: bytes) -> tuple[bytes, int, int]:
    if not (match := _AS_TEXT.fullmatch(group)):
        raise ValueError(f"CollisionGroups holds {decode(group)!r:.60}, which is not name^id^mask")
    return match[1], int(match[2]), int(match[3])
