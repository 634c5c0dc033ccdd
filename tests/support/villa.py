"""A Roblox place with storeys and namesakes, for the tests of finding one's way."""

from tests.support.roblox_writer import binary, cframe, item, vector
from tests.support.small_levels import sound


def box(name, x, y, z, *children, kind="Part", **properties):
    """Each of `x`, `y` and `z` is a least and a greatest value."""
    centre, size = zip(*(((low + high) / 2, high - low) for low, high in (x, y, z)), strict=True)
    return item(kind, name, *children, CFrame=cframe(*centre), size=vector(*size), **properties)


def screen(x, y=0, name="Part", **properties):
    return box(name, (x - 0.5, x + 0.5), (y, y + 10), (-8, 8), **properties)


def speaker(name="Radio", x=5, y=4, **properties):
    return box("Speaker", (x - 0.5, x + 0.5), (y - 0.5, y + 0.5), (-0.5, 0.5), sound(name, **properties))


def write_villa(path, *things, stored=(), ramp="Part"):
    """A house from x = 0 to 40, with stairs to a floor at y = 12 under a roof at 25, and a terrace at 8.

    The block before the terrace is a ramp if it is a WedgePart. Boxes alone are much quicker to compile.
    """
    house = item(
        "Model",
        "House",
        box("Upstairs", (0, 40), (11, 12), (-20, 14)),
        box("Landing", (28, 40), (11, 12), (14, 20)),
        box("Roof", (-1, 41), (24, 25), (-21, 21)),
        *(box("Stair", (4 + 2 * step, 6 + 2 * step), (0, step + 1), (14, 20)) for step in range(12)),
        *(box("Wall", x, (0, 24), (-21, 21)) for x in ((-1, 0), (40, 41))),
        *(box("Wall", (0, 40), (0, 24), z) for z in ((-21, -20), (20, 21))),
    )
    garden = (
        box("Baseplate", (-1024, 1024), (-16, 0), (-1024, 1024)),
        box("Terrace", (-60, -30), (0, 8), (20, 50)),
        box("Ramp", (-50, -40), (0, 8), (0, 20), kind=ramp),
        box("Crate", (-30, -22), (0, 7), (-40, -32)),
    )
    workspace = item("Workspace", "Workspace", *garden, house, *things)
    path.write_bytes(binary(workspace, item("ServerStorage", "ServerStorage", *stored)))
    return path
