"""A small Roblox place for the tests of loading, plotting and the commands."""

import struct

from tests.support.roblox_writer import attributes, binary, cframe, item, string, vector

FLOOR = 500
HOSTILE = "_é\x1b[31m$\\frac{$\n音"


def part(name, x, y, z, size, *children, **properties):
    return item("Part", name, *children, CFrame=cframe(x, FLOOR + y, z), size=vector(*size), **properties)


def sound(name, multiplier=None, **properties):
    """Tagged and playing unless told otherwise. A multiplier is a type id and its bytes."""
    if multiplier:
        properties["AttributesSerialize"] = attributes(("VLUXYAI_SOUND/Multiplier", *multiplier))
    return item("Sound", name, **{"Tags": b"VLUXYAI_SOUND", "Playing": True} | properties)


def double(value):
    return 6, struct.pack("<d", value)


def text(value):
    return 2, string(value.encode())


def write_house(path, *sounds):
    """High above the origin on a baseplate: a cabinet at x = 0, a trigger at 10, a door at 20 and a wall at 30."""
    house = item(
        "Model",
        "House",
        part("Trigger", 10, 5, 0, (1, 10, 40), CanQuery=False, CanCollide=False),
        part("Cabinet", 0, 4, 0, (6, 8, 6), *sounds),
        part("Door", 20, 5, 0, (1, 10, 40)),
        part("Wall", 30, 5, 0, (1, 10, 40)),
    )
    path.write_bytes(binary(item("Workspace", "Workspace", part("Baseplate", 0, -8, 0, (2048, 16, 2048)), house)))
    return path
