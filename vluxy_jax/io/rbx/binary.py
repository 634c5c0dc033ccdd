"""Parses .rbxl and .rbxm, which hold each property of each class as one column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import check_limit
from . import limits, schema
from .chunks import Chunk, split
from .cursor import Cursor
from .schema import Kind, frozen_array
from .tree import Instance, decode, walk

_NO_PARENT = -1


def parse_binary(data: bytes) -> list[Instance]:
    """The roots of the tree."""
    instance_count, chunks = split(data)
    classes, instances = _read_instances(chunks[b"INST"], instance_count)
    if len(chunks[b"PRNT"]) != 1 or len(chunks[b"SSTR"]) > 1:
        raise ValueError("a file must have one list of parents, and at most one of shared strings")
    roots = _link(chunks[b"PRNT"][0].unpack(), instances)
    shared = _read_shared_strings(chunks[b"SSTR"][0].unpack()) if chunks[b"SSTR"] else []
    for chunk in chunks[b"PROP"]:
        _read_property(chunk.unpack(), classes, shared)
    return roots


def _read_instances(chunks: list[Chunk], stated: int) -> tuple[dict[int, list[Instance]], dict[int, Instance]]:
    """The instances by class id, and by referent."""
    classes: dict[int, list[Instance]] = {}
    instances: dict[int, Instance] = {}
    for chunk in chunks:
        cursor = chunk.unpack()
        class_id, class_name = cursor.uint32(), decode(cursor.string())
        _, count = cursor.unpack("BI")
        total = len(instances) + count
        if total > stated:
            raise ValueError(f"the header states {stated:,} instances, but the chunks state more")
        members = [Instance(class_name) for _ in range(count)]
        instances.update(zip(_referents(cursor, count), members, strict=True))
        if class_id in classes or len(instances) != total:
            raise ValueError(f"{cursor.what} uses the id of a class or an instance a second time")
        classes[class_id] = members
    if len(instances) != stated:
        raise ValueError(f"the header states {stated:,} instances, but the chunks hold {len(instances):,}")
    return classes, instances


def _link(cursor: Cursor, instances: dict[int, Instance]) -> list[Instance]:
    """Gives each instance its children, and returns the roots."""
    _, count = cursor.unpack("BI")
    if count != len(instances):
        raise ValueError(f"the list of parents states {count:,} instances, but the file has {len(instances):,}")
    children, parents = _referents(cursor, count), _referents(cursor, count)
    if set(children) != instances.keys():
        raise ValueError("the list of parents does not name each instance once")
    roots = []
    for child, parent in zip(children, parents, strict=True):
        if parent == _NO_PARENT:
            roots.append(instances[child])
        elif parent in instances:
            instances[parent].children.append(instances[child])
        else:
            raise ValueError("the list of parents names a parent that is not in the file")
    # With one parent each, only a cycle can keep an instance out of reach.
    if sum(1 for _ in walk(roots)) != count:
        raise ValueError("the parents form a cycle")
    return roots


def _read_shared_strings(cursor: Cursor) -> list[bytes]:
    _, count = cursor.unpack("II")
    check_limit(count, limits.INSTANCES, "shared strings")
    strings = []
    for _ in range(count):
        cursor.take(16)  # a hash, which Studio does not check either
        strings.append(cursor.string())
    return strings


def _read_property(cursor: Cursor, classes: dict[int, list[Instance]], shared: list[bytes]) -> None:
    class_id, name = cursor.uint32(), decode(cursor.string())
    if class_id not in classes:
        raise ValueError(f"{cursor.what} holds a property of a class that is not in the file")
    members = classes[class_id]
    if not members or (kind := schema.wanted(members[0].class_name).get(name)) is None:
        return
    cursor.what = f"the property {name} of {members[0].class_name!r:.60}"
    if name in members[0].properties:
        raise ValueError(f"{cursor.what} is saved twice")
    is_dispensable = name in schema.DISPENSABLE
    missing = schema.Unreadable(f"{cursor.what} names a shared string that is not in the file".encode())
    try:
        values = _column(cursor, kind, len(members), shared, missing if is_dispensable else None)
        cursor.expect_end()
    except ValueError as error:
        if not is_dispensable:
            raise
        values = [schema.Unreadable(str(error).encode())] * len(members)
    for instance, value in zip(members, values, strict=True):
        instance.properties[name] = value


def _column(cursor: Cursor, kind: Kind, count: int, shared: list[bytes], missing: bytes | None = None) -> Any:
    """`missing`, if given, stands for any shared string that is not in the file."""
    type_id = cursor.byte()
    match kind, type_id:
        case Kind.STRING, 0x01:
            return [cursor.string() for _ in range(count)]
        case Kind.STRING, 0x1C:
            rows = _words(cursor, count)
            if missing is None and rows.max() >= len(shared):
                raise ValueError(f"{cursor.what} names a shared string that is not in the file")
            return [shared[row] if row < len(shared) else missing for row in rows.tolist()]
        case Kind.BOOL, 0x02:
            return [byte != 0 for byte in cursor.take(count)]
        case Kind.INTEGER, 0x03:
            return _integers(cursor, count).tolist()
        case Kind.INTEGER, 0x12:  # an enum
            return _words(cursor, count).tolist()
        case Kind.NUMBER, 0x04:
            return _floats(cursor, count).tolist()
        case Kind.NUMBER, 0x05:
            return frozen_array(cursor.unpack(f"{count}d")).tolist()
        case Kind.VECTOR, 0x0E:
            return frozen_array(_vectors(cursor, count))
        case Kind.CFRAME, 0x10:
            return _cframes(cursor, count)
        case Kind.OPTIONAL_CFRAME, 0x1E:
            cframes, present = (_column(cursor, each, count, shared) for each in (Kind.CFRAME, Kind.BOOL))
            return [cframe if is_present else None for cframe, is_present in zip(cframes, present, strict=True)]
    raise ValueError(f"{cursor.what} has type {type_id:#04x}, which is not a {kind.value}")


def _cframes(cursor: Cursor, count: int) -> NDArray[np.float64]:
    rotations = np.fromiter((cursor.rotation() for _ in range(count)), np.dtype((np.float32, 9)), count)
    return frozen_array(np.hstack([_vectors(cursor, count), rotations]).reshape(count, 4, 3))


def _words(cursor: Cursor, count: int) -> NDArray[np.uint32]:
    """Big-endian words, saved as all their first bytes, then all their second bytes, and so on."""
    planes = np.frombuffer(cursor.take(4 * count), np.uint8).reshape(4, count)
    return planes.T.ravel().view(">u4").astype(np.uint32)


def _integers(cursor: Cursor, count: int) -> NDArray[np.int64]:
    zigzag = _words(cursor, count).astype(np.int64)
    return (zigzag >> 1) ^ -(zigzag & 1)


def _referents(cursor: Cursor, count: int) -> list[int]:
    return np.cumsum(_integers(cursor, count), dtype=np.int32).tolist()


def _floats(cursor: Cursor, count: int) -> NDArray[np.float32]:
    words = _words(cursor, count)
    return ((words >> 1) | (words << 31)).view(np.float32)  # the sign is saved as the lowest bit


def _vectors(cursor: Cursor, count: int) -> NDArray[np.float32]:
    return np.column_stack([_floats(cursor, count) for _ in "xyz"])
