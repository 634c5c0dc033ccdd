"""The demo's level, in studs on the ground plane."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ..levels.scene import Scene
from ..scene import Emitters, Walls

WIDTH, DEPTH = 240, 180
_THICKNESS = 2
_DOORWAY = 14
_DOOR_WEIGHT = 0.5

Point = tuple[float, float]
Box = tuple[float, float, float, float, float, float]  # x, y, length, thickness, angle, weight

# name: position, volume, min_distance
_SOUNDS = {
    "Fountain": ((120, 90), 0.55, 9),
    "Orchestra": ((24, 152), 0.9, 9),
    "Radio": ((24, 22), 0.5, 8),
    "Steam engine": ((214, 30), 0.8, 8),
    "Parrots": ((212, 156), 0.5, 8),
    "Clock": ((122, 170), 0.3, 6),
}


def _wall(start: Point, end: Point, *gaps: float, shut: float | None = None) -> Iterator[Box]:
    """A wall with a doorway at each of `gaps`, measured from `start`. A door is closed in the one at `shut`."""
    along = np.subtract(end, start)
    length, angle = np.hypot(*along), np.arctan2(along[1], along[0])
    stops = [-_THICKNESS / 2, *(gap + side * _DOORWAY / 2 for gap in gaps for side in (-1, 1)), length + _THICKNESS / 2]
    for piece, (near, far) in enumerate(pairwise(stops)):
        x, y = start + along / length * (near + far) / 2
        if piece % 2 == 0:
            yield x, y, far - near, _THICKNESS, angle, 1
        elif gaps[piece // 2] == shut:
            yield x, y, far - near, _THICKNESS / 2, angle, _DOOR_WEIGHT


def _boxes() -> Iterator[Box]:
    for start, end in pairwise([(0, 0), (WIDTH, 0), (WIDTH, DEPTH), (0, DEPTH), (0, 0)]):
        yield from _wall(start, end)
    yield from _wall((0, 112), (76, 112), 38)
    yield from _wall((76, 112), (76, DEPTH), 42)
    yield from _wall((0, 58), (64, 58), 32, shut=32)
    yield from _wall((64, 0), (64, 58), 28)
    yield from _wall((168, 0), (168, 68), 28)
    yield from _wall((168, 68), (WIDTH, 68), 40)
    yield from _wall((172, 122), (WIDTH, 122), 36, shut=36)
    yield from _wall((172, 122), (172, DEPTH), 30)
    yield from _wall((100, 0), (100, 26))
    yield from _wall((134, 0), (134, 26))
    # The rotunda: an octagon with a doorway in every other side.
    turns = (np.arange(9) + 0.5) * np.pi / 4
    corners = [(120 + 32 * np.cos(turn), 90 + 32 * np.sin(turn)) for turn in turns]
    for side, (start, end) in enumerate(pairwise(corners)):
        yield from _wall(start, end, *[32 * np.sin(np.pi / 8)] * (side % 2))
    for x, y in [(22, 85), (54, 85), (186, 95), (218, 95), (102, 146), (142, 146)]:
        yield x, y, 5, 5, np.pi / 4, 1


DOORS = [row for row, box in enumerate(_boxes()) if box[-1] == _DOOR_WEIGHT]


def museum() -> Scene:
    boxes = np.array(list(_boxes()))
    position, volume, min_distance = zip(*_SOUNDS.values(), strict=True)
    return Scene(
        Walls.create(boxes[:, :2], boxes[:, 2:4], boxes[:, 4], weight=boxes[:, 5]),
        Emitters.create(position, volume=volume, min_distance=min_distance),
        sound_names=tuple(_SOUNDS),
    )
