"""Writes collision data, collision groups and voxels for tests. It shares no code with the readers."""

import struct
from itertools import product

import numpy as np
import zstandard

from tests.support.roblox_writer import cframe, item, vector

VERSIONS = 3, 5, 6, 7, 8


def cuboid(low, high):
    return np.array(list(product(*zip(low, high, strict=True))), "<f4")


# Two posts and a lintel, 2 by 12 by 12 in all, with a doorway that is 4 wide and 8 high.
ARCH = [cuboid((-1, -6, -6), (1, 6, -2)), cuboid((-1, -6, 2), (1, 6, 6)), cuboid((-1, 2, -2), (1, 6, 2))]


def counted_words(values):
    return struct.pack(f"<{len(values) + 1}I", len(values), *values)


def collision_data(hulls, version=7, raw=0):
    """In version 8, the first `raw` hulls are not coded."""
    head = b"CSGPHS" + struct.pack("<I", version)
    if version == 8:
        return head + b"\2\0" + zstandard.compress(frame(hulls, raw))
    bodies = (
        bytes(40) + struct.pack("<II", points.size, 4) + points.astype("<f4").tobytes() + counted_words([0, 1, 2])
        for points in hulls
    )
    return head + bytes({6: 40, 7: 41}.get(version, 0)) + b"".join(bodies)


def frame(hulls, raw=0):
    plain, coded = hulls[:raw], hulls[raw:]
    # Each kind of step, with a split whose first branch ends before the hull does.
    bits = "".join("0" + "100" + "101" + "111" + "0" * (len(points) - 4) + "110" + "111" for points in coded)
    code = b"".join(struct.pack("<I", int(bits[at : at + 32], 2)) for at in range(0, len(bits), 32))
    floats, points = (b"".join(each.astype("<f4").tobytes() for each in some) for some in (plain, coded))
    triangles = counted_words(range(0, 3 * raw + 1, 3)) + struct.pack("<3I", 0, 1, 2) * raw
    kept = triangles + counted_words(np.cumsum([0, *(each.size for each in plain)])) + floats if raw else b""
    counts = len(coded), len(points) // 12, 0, 0, 0, len(kept), len(bits), len(code), len(points)
    return struct.pack("<9I24x", *counts) + kept + code + points


def mesh(name, data, at=(0, 0, 0), size=(2, 12, 12), initial=(2, 12, 12), class_name="MeshPart"):
    saved = {"PhysicalConfigData": ("SharedString", data), "InitialSize": vector(*initial)}
    return item(class_name, name, CFrame=cframe(*at), size=vector(*size), **saved)


def group_data(*groups):
    """Each group is a name, an id and a signed mask."""
    body = b"".join(struct.pack("<BBiB", id, 4, mask, len(name)) + name.encode() for name, id, mask in groups)
    return bytes([1, len(groups)]) + body


def group_text(*groups):
    return "string", "\\".join("^".join(map(str, group)) for group in groups).encode()


def ground(layers, material=2):
    """One chunk at the origin, whose lowest layers are full. It is 128 wide, and 4 * layers + 2 high."""
    return bytes([1, 5]) + bytes(12) + bytes([0x80 | material, 255]) * 4 * layers + b"\x80\xff" * 4 * (32 - layers)
