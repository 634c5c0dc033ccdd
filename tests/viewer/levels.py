"""A house of two storeys and a flat, and how the tests open them."""

import json

from tests.support.roblox_writer import binary, item
from tests.support.small_levels import double, part, sound
from vluxy_jax import cli
from vluxy_jax.cli.shared.viewing import view_from

MARKUP = "<img src=x onerror=\"document.title='run'\">[a](javascript:1) {1+1} **b** 'c' $(d)\n"


def write_house(path):
    """A radio in a cabinet at x = 0, a door at 20, two namesakes at 30 and 40, and a floor above them all."""
    parts = [
        part("Floor", 20, -1, 0, (80, 2, 40)),
        part("Upstairs", 20, 11, 0, (80, 2, 40)),
        part("Cabinet", 0, 4, 0, (6, 8, 6), sound("Radio", double(0.7), Volume=1.3, RollOffMinDistance=8.0)),
        part("Clock", -10, 14, 10, (1, 4, 1), sound(MARKUP, Volume=0.2)),
        part("Door", 20, 5, 0, (1, 10, 40)),
        part(MARKUP, 30, 5, 0, (1, 10, 40)),
        part(MARKUP, 40, 5, 0, (1, 10, 40)),
    ]
    path.write_bytes(binary(item("Workspace", "Workspace", item("Model", "House", *parts))))
    return path


def write_flat(path):
    """Far from the origin: two rooms with a door between them at x = 1010, a pillar at 1015, and two sounders."""

    def feature(shape, coordinates, **properties):
        return {"type": "Feature", "geometry": {"type": shape, "coordinates": coordinates}, "properties": properties}

    def box(x0, y0, x1, y1):
        return [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]

    features = [
        feature("Polygon", [box(1000, 2000, 1020, 2010), box(1014.5, 2004.5, 1015.5, 2005.5)], kind="floor"),
        feature("LineString", [[1010, 2000], [1010, 2010]], kind="wall"),
        feature("LineString", [[1010, 2004.5], [1010, 2005.5]], kind="door", name=MARKUP.strip()),
        feature("Point", [1003, 2005], kind="sounder", name="S1", db=100),
        feature("Point", [1002, 2009], kind="sounder", name="S1.2"),
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def opened(*words):
    return view_from(cli._parser("view").parse_args(cli._attach_points(["view", *map(str, words)])))
