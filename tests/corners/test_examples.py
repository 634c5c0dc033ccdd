"""The model's worked examples and degenerate cases, on the reference and on every back end.

To share a compilation, the cases of a plan stand apart on it, and each listener hears only its own source.
"""

import math
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import shapely
from shapely.affinity import translate

import vluxy_jax as vx
from tests.support.floor_plans import Floor, both_ways, edges_round, outline_of
from tests.support.oracle import Oracle

OPTIONS = {"occlusion": 0.01, "occlusion_walls": 3, "wavelength": 0.68, "damping": 1}
SOUNDS = OPTIONS | {"threshold": 0}
HEARING = OPTIONS | {"range": 1000, "min_strength": 0}
OFF = 0.001 / math.sqrt(2)  # From a right angle to its corner, on each axis.


@dataclass
class Case:
    """Places are relative to `origin`. A loudness of None is silence, and no `apparent` means the source."""

    origin: tuple
    listener: tuple
    source: tuple
    distance: float = math.inf
    loudness: float | None = None
    walls: float = 0
    apparent: list = field(default_factory=list)  # Any of these is right.
    options: dict = field(default_factory=dict)
    part: int = -1


def by(origin, listener, corners, source, walls=0, ties=(), **fields):
    """The case in which a sound takes this path, with its values from the law."""
    spots = [listener[:: len(listener) - 1], *corners, source[:: len(source) - 1]]
    legs, rise = list(map(math.dist, spots, spots[1:])), source[1] - listener[1] if len(source) == 3 else 0
    path = math.hypot(sum(legs), rise)
    share = (1 + 40 * (path - math.dist(listener, source)) / 0.68) ** -0.5
    height = [listener[1] + rise * legs[0] / sum(legs)] if len(source) == 3 else []
    apparent = [(x, *height, z) for x, z in (corners[0], *ties)]
    return Case(origin, listener, source, path, share * 0.01**walls / path, walls, apparent, **fields)


def straight(origin, listener, source, walls, **fields):
    distance = math.dist(listener, source)
    return Case(origin, listener, source, distance, 0.01**walls / distance, walls, **fields)


def rounded_wall(sides):
    angles = np.linspace(0, np.pi, sides + 1)
    return shapely.Polygon([*zip(np.cos(angles), np.sin(angles) - 1, strict=True), (-1, -15), (1, -15)])


WALL, PILLAR, SEALED, BLOCK = (0, 0), (32, 0), (64, 0), (96, 0)
CELLS, COARSE, FINE, SCREEN = (0, 32), (32, 32), (64, 32), (96, 32)
SHUT, WEIGHTLESS, INACTIVE = (0, 64), (32, 64), (64, 64)
LISTENER, SOURCE = (4, -3), (-4, -3)
END = [(0.1 + OFF, OFF), (-0.1 - OFF, OFF)]


def yard():
    box = shapely.box
    rooms = box(-7, -7, 7, 7) - box(-6, -6, -0.1, 6) - box(0.1, -6, 6, 6) - box(-1, 0, 1, 1)
    # Four cells that meet only at their corners, round an open one.
    cells = shapely.MultiPolygon([box(x - 1, z - 1, x + 1, z + 1) for x, z in [(2, 0), (0, 2), (-2, 0), (0, -2)]])
    solids = {
        WALL: box(-0.1, -15, 0.1, 0),
        PILLAR: box(-0.1, -0.1, 0.1, 0.1),
        SEALED: box(-3, -3, 3, 3) - box(-2, -2, 2, 2) | box(-0.5, -0.5, 0.5, 0.5),
        BLOCK: box(-2, -2, 2, 2),
        CELLS: cells,
        COARSE: rounded_wall(8),
        FINE: rounded_wall(64),
    } | dict.fromkeys([SHUT, WEIGHTLESS, INACTIVE], rooms)
    rows = [
        (edge, 2 if solid is rooms else 1, True, False)
        for origin, solid in solids.items()
        for edge in edges_round(translate(solid, *origin))
    ]
    for origin, ends, weights, active in [
        (SHUT, [(0, 0), (0, 1)], (0.5, 0.25), True),
        (WEIGHTLESS, [(0, 0), (0, 1)], (0, 0), True),
        (INACTIVE, [(0, 0), (0, 1)], (1, 1), False),
        (SCREEN, [(0, -9), (0, -2)], (1, 1), True),
        (SCREEN, [(0, -2), (0, 0)], (1, 1), True),
    ]:
        pair = both_ways([np.add(origin, ends)])
        rows += [(edge, weight, active, True) for edge, weight in zip(pair, weights, strict=True)]
    edges, weight, active, doors = map(np.array, zip(*rows, strict=True))
    return Floor([outline_of(edges, weight=weight, active=active)], doors)


YARD = {
    "no wavelength": Case(WALL, LISTENER, SOURCE, 8, 0.00125, 1, options={"wavelength": 0}),
    "round the end": Case(WALL, LISTENER, SOURCE, 10.0419, 0.00905, 0, END[:1]),
    "damped": Case(WALL, LISTENER, SOURCE, 10.0419, 0.00730, 0, END[:1], {"damping": 0.9}),
    "in sight": Case(WALL, (4, 3.16), SOURCE, 10.0968, 0.09904),
    "just hidden": Case(WALL, (4, 3.15), SOURCE, 10.0907, 0.09910, 0, END[1:]),
    "pillar": Case(PILLAR, (4, 0), (-4, 0), 8.0026, 0.11637, 0, [(0.1 + OFF, z) for z in (0.1 + OFF, -0.1 - OFF)]),
    "open air": Case(PILLAR, (4, 5), (-4, 5), 8, 0.125),
    "endless wavelength": Case(WALL, LISTENER, SOURCE, 10.0419, 0.09958, 0, END[:1], {"wavelength": math.inf}),
    "wholly damped": straight(WALL, LISTENER, SOURCE, 1, options={"damping": 0}),
    "occlusion 1": Case(WALL, LISTENER, SOURCE, 8, 0.125, options={"occlusion": 1, "wavelength": math.inf}),
    "occlusion 0": by(WALL, LISTENER, END, SOURCE, options={"occlusion": 0}),
    "too quiet either way": Case(WALL, LISTENER, SOURCE, options={"threshold": 0.0091}),
    "into a sealed room": straight(SEALED, (6, 1), (-1, 1), 1),
    "out of a sealed room": straight(SEALED, (-1, 1), (6, 1), 1),
    "source in a solid": straight(BLOCK, (6, 0), (0, 0), 1),
    "listener in a solid": straight(BLOCK, (0, 0), (6, 0), 0),
    "diagonal cells": straight(CELLS, (6, 6), (0, 0), 1),
    "diagonal cells, askew": straight(CELLS, (6, 5), (0, 0), 1),
    "alarm on a face, from its side": straight(BLOCK, (6, 1), (2, 1), 0),
    "alarm on a face, from behind": by(BLOCK, (-6, 1), [(-2 - OFF, 2 + OFF), (2 + OFF, 2 + OFF)], (2, 1)),
    "listener on a face": by(BLOCK, (2, 1), [(2 + OFF, 2 + OFF), (-2 - OFF, 2 + OFF)], (-6, 1)),
    "paths that tie": by(BLOCK, (6, 0), [(2 + OFF, 2 + OFF), (-2 - OFF, 2 + OFF)], (-6, 0), ties=[(2 + OFF, -2 - OFF)]),
    "door that weighs nothing": by(WEIGHTLESS, LISTENER, END, SOURCE),
    "inactive door": by(INACTIVE, LISTENER, END, SOURCE),
    "shut door": by(SHUT, LISTENER, END, SOURCE, walls=0.5),
    "shut door, from its other side": by(SHUT, SOURCE, END[::-1], LISTENER, walls=0.25),
    "shut door in plain sight": straight(SHUT, (4, 0.5), (-4, 0.5), 0.5),
    "round a double door's end, and not between its leaves": by(SCREEN, LISTENER, [(0, 0.001)], SOURCE),
}
ROUNDED = {"8 sides": Case(COARSE, LISTENER, SOURCE), "64 sides": Case(FINE, LISTENER, SOURCE)}
NOISES = {
    "range 111": Case(WALL, LISTENER, SOURCE, 10.0419, 0.09087, 0, END[:1], {"range": 111}),
    "range 110": Case(WALL, LISTENER, SOURCE, options={"range": 110}),
    "no wavelength": Case(WALL, LISTENER, SOURCE, 8, 0.01, 1, options={"wavelength": 0}),
    "too weak": Case(WALL, LISTENER, SOURCE, options={"range": 111, "min_strength": 0.01}),
    "as loud, but longer": Case(WALL, LISTENER, SOURCE, 8, 1, options={"occlusion": 1, "wavelength": math.inf}),
}


def bare():
    """A room seen from within has no convex vertex. Two edges weigh nothing, and so make none either."""
    room = shapely.box(-5, -5, 5, 5)
    edges = [edge[::-1] for edge in edges_round(room)] + both_ways([[(1, -1), (1, 1)]])
    return Floor([outline_of(edges, weight=np.array([1, 1, 1, 1, 0, 0]))], np.zeros(6, bool))


BARE = {"outwards": straight(WALL, (0, 0), (8, 0), 1), "within": straight(WALL, (3, 0), (0, 0), 0)}

STOREY, CRACK, BENCH, BODY, SPEAKER = ((32 * number, 0, 0) for number in range(5))
GROWN = [(0.15 + OFF, 0.05 + OFF), (-0.15 - OFF, 0.05 + OFF)]


def level():
    """It is cut at a height of 2."""
    wall = (0, 10, -7.5), (0.2, 60, 15)
    rows = [
        (STOREY, *wall, -1),
        (CRACK, (0, 10, -1), (0.2, 60, 2), -1),
        (CRACK, (0, 10, -8.54), (0.2, 60, 12.92), -1),
        (BENCH, (0, 0.5, -3), (1, 1, 1), -1),
        (BENCH, (0, 10, 0), (0.2, 60, 0.2), -1),
        (BODY, *wall, -1),
        (BODY, (2, 2, -1.5), (1, 4, 1), 99),
        (SPEAKER, *wall, -1),
        (SPEAKER, (-4, 2, -3), (1, 1, 1), -1),
    ]
    origin, position, size, owner = map(np.array, zip(*rows, strict=True))
    return Floor([{"position": origin + position, "size": size, "owner": owner}], np.zeros(len(rows), bool), height=2)


LEVEL = {
    "boxes grow": by(STOREY, (4, 2, -3), GROWN, (-4, 2, -3)),
    "a rise": by(STOREY, (4, 0, -3), GROWN, (-4, 5, -3)),
    "from floor to ceiling": by(STOREY, (4, -4, -3), GROWN, (-4, 12, -3)),
    "listener downstairs": straight(STOREY, (4, -4.01, -3), (-4, 2, -3), 1),
    "source upstairs": straight(STOREY, (4, 2, -3), (-4, 12.01, -3), 1),
    "alarm on a face, under the skin": by(STOREY, (4, 2, -3), GROWN, (-0.1, 2, -3)),
    "a crack is closed": by(CRACK, (4, 2, -3), GROWN, (-4, 2, -3)),
    # The bench is below the cut. It blocks the straight way, and the nearest corner is then the best there is.
    "a slack path": by(BENCH, (6, 0.5, -3), [(0.15 + OFF, -0.15 - OFF)], (-2, 0.5, -3)),
    "a body is not on the plan": by(BODY, (4, 2, -3), GROWN, (-4, 2, -3)),
    "out of its own part": by(SPEAKER, (4, 2, -3), GROWN, (-4, 2, -3), part=8),
    "shut in another's part": straight(SPEAKER, (4, 2, -3), (-4, 2, -3), 2),
}

FLOORS = {make: cache(make) for make in (yard, bare, level)}
GROUPS = {
    "yard": (yard, SOUNDS, YARD | ROUNDED),
    "noises": (yard, HEARING, NOISES),
    "bare": (bare, SOUNDS, BARE),
    "level": (level, SOUNDS, LEVEL),
}


@jax.jit
def perceive(sense, agents, sources, walls, mask):
    return sense.perceive(agents, sources, walls, mask=mask)


@cache
def answers(group, backend):
    """What the listener of each case hears, or None. A backend of None is the reference."""
    make, defaults, cases = GROUPS[group]
    floor, rows, mask = FLOORS[make](), cases.values(), np.eye(len(cases), dtype=bool)
    options = {
        name: np.array([case.options.get(name, value) for case in rows], float) for name, value in defaults.items()
    }
    agents = vx.Agents.create([np.add(case.origin, case.listener) for case in rows])
    places = [np.add(case.origin, case.source) for case in rows]
    if defaults is SOUNDS:
        kind, sources = vx.Sounds, vx.Emitters.create(places, 1, 1, part=[case.part for case in rows])
    else:
        kind, sources = vx.Hearing, vx.Noises.create(places)
    if backend is None:
        sense = SimpleNamespace(**options, margin=0.01, outline_margin=0.001, hear_own=True)
        oracle = Oracle(sense, agents, sources, floor.plain, mask=mask)
        return {name: next(iter(oracle.ranked(row)), None) for row, name in enumerate(cases)}
    sense = kind(**options, margin=0.01, outline_margin=0.001, backend=backend)
    heard = jax.device_get(perceive(sense, agents, sources, floor.baked, mask))
    assert not heard.apparent[~heard.mask].any()
    return {
        name: jax.tree.map(lambda column, row=row: column[row], heard) if heard.mask[row] else None
        for row, name in enumerate(cases)
    }


def assert_as_stated(group, backend):
    for name, case in GROUPS[group][2].items():
        heard = answers(group, backend)[name]
        if name in ROUNDED:
            continue
        assert (heard is None) == (case.loudness is None), name
        if heard is None:
            continue
        assert heard.walls == case.walls, name
        assert heard.distance == pytest.approx(case.distance, abs=5.1e-5), name
        # A stated loudness has five decimals. One from the law is limited by the walls' rounding to float32.
        is_stated = case.loudness == round(case.loudness, 5)
        assert heard.loudness == pytest.approx(case.loudness, rel=2e-5, abs=5.1e-6 if is_stated else 0), name
        apparent = np.asarray(heard.apparent)[:: 1 if len(heard.apparent) == len(case.origin) else 2] - case.origin
        assert any(math.dist(apparent, place) < 3e-5 for place in case.apparent or [case.source]), (name, apparent)


def assert_direction_and_rounded_ends(backend):
    heard = answers("yard", backend)
    apparent = heard["round the end"].apparent
    step = np.subtract((apparent[0], apparent[-1]), LISTENER)
    assert step / np.hypot(*step) == pytest.approx([-0.793, 0.610], abs=5e-4)
    coarse, fine = (heard[name] for name in ROUNDED)
    assert coarse.walls == fine.walls == 0
    assert 0 < 20 * math.log10(coarse.loudness / fine.loudness) < 0.035


@pytest.mark.parametrize("group", GROUPS)
def test_reference(group):
    assert_as_stated(group, None)


@pytest.mark.parametrize("group", GROUPS)
def test_back_end(backend, group):
    assert_as_stated(group, backend)


def test_direction_and_rounded_ends_on_the_reference():
    assert_direction_and_rounded_ends(None)


def test_direction_and_rounded_ends(backend):
    assert_direction_and_rounded_ends(backend)
