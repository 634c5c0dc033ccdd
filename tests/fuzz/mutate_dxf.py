"""Small DXF files, changed a tag or an entity at a time, since nearly any change of a byte would only break them."""

import io
import random
import re

import atheris
import ezdxf

LAYERS = {role: role for role in ("wall", "door", "room", "sounder")}
ODD = [b"0", b"-1", b"1", b"0.001", b"1e-300", b"1e11", b"1e300", b"nan", b"32767", b"", b"\\U+D800", b"\x1b", b"leaf"]


def mutate_dxf(data, max_size, seed):
    rng = random.Random(seed)
    lines = data.split(b"\n")
    tags = list(zip(lines[::2], lines[1::2], strict=False))
    if len(tags) < 2 or rng.random() < 0.1:
        return atheris.Mutate(data, max_size)
    for _ in range(rng.randint(1, 3)):
        code = tags[place := rng.randrange(len(tags))][0]
        alike = [value for other, value in tags if other == code]
        changed = [[], [tags[place], rng.choice(tags)], [(code, rng.choice(ODD))], *[[(code, rng.choice(alike))]] * 3]
        tags[place : place + 1] = rng.choice(changed[len(tags) < 2 :])
    return b"".join(b"%s\n%s\n" % tag for tag in tags)[:max_size]


def _saved(draw):
    """With only the sections that are read, so that changes land where they matter."""
    document = ezdxf.new()
    space = document.modelspace()
    space.add_lwpolyline([(0, 0), (9, 0), (9, 6), (0, 6)], close=True, dxfattribs={"layer": "walkablearea"})
    for layer in LAYERS:
        space.add_point((1, 1), {"layer": layer})
    draw(document, space)
    document.write(text := io.StringIO())
    sections = re.findall(r"  0\nSECTION\n  2\n(?:BLOCKS|ENTITIES)\n.*?ENDSEC\n", text.getvalue(), re.DOTALL)
    header = "0\nSECTION\n2\nHEADER\n9\n$ACADVER\n1\nAC1027\n9\n$INSUNITS\n70\n6\n0\nENDSEC\n"
    return f"{header}{''.join(sections)}0\nEOF\n".encode()


def _curves(document, space):
    on = {"dxfattribs": {"layer": "obstacles"}}
    space.add_ellipse((2, 2), (1, 0), 0.5, **on)
    space.add_open_spline([(4, 1), (4, 3), (6, 3), (6, 1)], **on)
    space.add_line((4, 1), (6, 1), **on)
    space.add_polyline2d([(1, 4, 1), (2, 4, 1)], "xyb", close=True, **on)
    space.add_hatch(**on).paths.add_polyline_path([(7, 4), (8, 4), (8, 5)])


def _building(document, space):
    leaf = document.blocks.new("leaf")
    leaf.add_arc((0, 0), 1, 0, 90)
    leaf.add_line((0, 0), (0, 1))
    space.add_blockref("leaf", (4, 3), {"layer": "door"}).grid((1, 2), (0, 2)).add_attrib("LOSS_DB", "30")
    space.add_line((1, 3), (2, 3), {"layer": "door"})
    space.add_lwpolyline([(0, 3), (9, 3), (9, 3.2), (0, 3.2)], close=True, dxfattribs={"layer": "wall"})
    space.add_lwpolyline([(3, 0), (3, 3)], dxfattribs={"layer": "wall", "const_width": 0.2})
    space.add_mtext("Hall\\P75 dB", {"layer": "room", "insert": (5, 5)})
    space.add_circle((5, 5), 0.5, {"layer": "room"})
    space.add_text("S 90 dB", dxfattribs={"layer": "sounder", "insert": (1, 2)})


DRAWINGS = [_saved(_curves), _saved(_building)]
