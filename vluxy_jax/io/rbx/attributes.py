"""Decodes the attributes of one instance, which both formats save as the same bytes."""

from collections.abc import Iterator
from typing import Any

from .cursor import Cursor
from .tree import decode

_FIXED_LAYOUTS = {
    0x03: "?",  # bool
    0x04: "i",  # int
    0x05: "f",  # float
    0x06: "d",  # double
    0x09: "fi",  # UDim
    0x0A: "fifi",  # UDim2
    0x0E: "I",  # BrickColor
    0x0F: "3f",  # Color3
    0x10: "2f",  # Vector2
    0x11: "3f",  # Vector3
    0x1B: "2f",  # NumberRange
    0x1C: "4f",  # Rect
}
_KEYPOINT_LAYOUTS = {0x17: "3f", 0x19: "5f"}  # NumberSequence, ColorSequence
_STRING, _CFRAME, _ENUM_ITEM, _FONT = 0x02, 0x14, 0x15, 0x21


def read_attributes(data: bytes) -> Iterator[tuple[str, Any]]:
    """Yields names and values one by one, so that a caller can keep those that come before a ValueError."""
    if not data:
        return
    cursor = Cursor(data, "the attribute list")
    for _ in range(cursor.uint32()):
        name = decode(cursor.string())
        yield name, _value(cursor)


def _value(cursor: Cursor) -> Any:
    type_id = cursor.byte()
    if type_id in _FIXED_LAYOUTS:
        fields = cursor.unpack(_FIXED_LAYOUTS[type_id])
        return fields[0] if len(fields) == 1 else fields
    if type_id in _KEYPOINT_LAYOUTS:
        return tuple(cursor.unpack(_KEYPOINT_LAYOUTS[type_id]) for _ in range(cursor.uint32()))
    if type_id == _STRING:
        return decode(cursor.string())
    if type_id == _CFRAME:
        return cursor.unpack("3f") + cursor.rotation()
    if type_id == _ENUM_ITEM:
        return decode(cursor.string()), cursor.uint32()
    if type_id == _FONT:
        return *cursor.unpack("HB"), decode(cursor.string()), decode(cursor.string())
    # Values carry no length, so nothing after this one can be found.
    raise ValueError(f"unknown attribute type {type_id:#04x}")
