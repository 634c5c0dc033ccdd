"""The reference's boxes and outlines, on cases worked out on paper and against shapely."""

import math
import random
from dataclasses import replace
from itertools import pairwise

import pytest
import shapely
from shapely import affinity

import reference as ref

ORIGIN, EAST = (0, 0, 0), (10, 0, 0)
SLAB = ref.Box((5, 0, 0), (2, 2, 2))


def outline(solid):
    polygons = shapely.get_parts(shapely.orient_polygons(solid))
    return [ref.Edge(a, b) for ring in shapely.get_rings(polygons) for a, b in pairwise(ring.coords)]


def cells(*corners):
    return shapely.union_all([shapely.box(x, z, x + 1, z + 1) for x, z in corners])


def count_on_plan(listener, source, walls, **options):
    return ref.count_walls(ref.on_ground(listener), ref.on_ground(source), walls, **options)


@pytest.mark.parametrize(
    ("listener", "source", "expected"),
    [
        pytest.param((0, 1, 0), (10, 1, 0), 1, id="along a face"),
        pytest.param((0, 1, 1), (10, 1, 1), 1, id="along an edge"),
        pytest.param((0, 1.001, 0), (10, 1.001, 0), 0, id="just over a face"),
        pytest.param((1, 0, -2), (8, 0, 5), 1, id="touching a corner"),
        pytest.param((4, 0, 0), EAST, 1, id="pressed against it"),
        pytest.param((6, 0, 0), EAST, 0, id="back to it"),
        pytest.param((4, 0, 1), (10, 0, 7), 0, id="leaving a corner"),
        pytest.param((5, 1, 0), (10, 1, 0), 0, id="standing on it"),
        pytest.param((5, 0, 0), EAST, 0, id="inside it"),
        pytest.param((-44, 0, 0), (5, 0, 0), 0, id="entered just as the margin starts"),
        pytest.param((-44, 0, 0), (5.001, 0, 0), 1, id="entered just before the margin"),
        pytest.param((4, 0, 0), (4, 0, 0), 0, id="no length"),
        pytest.param(ORIGIN, (math.inf, 0, 0), 0, id="no end"),
    ],
)
def test_box(listener, source, expected):
    assert ref.count_walls(listener, source, [SLAB]) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"active": False},
        {"position": (math.nan, 0, 0)},
        {"position": (5, math.inf, 0)},
        {"size": (2, math.nan, 2)},
        {"rotation": ((1, 0, 0), (0, math.nan, 0), (0, 0, 1))},
    ],
    ids=str,
)
def test_broken_box_neither_blocks_nor_contains(change):
    assert SLAB.contains((5, 0, 0))
    assert not replace(SLAB, **change).contains((5, 0, 0))
    assert ref.count_walls(ORIGIN, EAST, [replace(SLAB, **change)]) == 0


@pytest.mark.parametrize(
    ("weights", "limit", "expected"),
    [
        ([0, 0.5, 2], math.inf, 2.5),
        ([2, 2], 3, 3),
        ([-1, math.nan, 1], math.inf, 1),
        ([math.inf], 3, 3),
        ([0.1, 0.2, 0.3], math.inf, (104858 + 209715 + 314573) / 2**20),
        ([0.3, 0.2, 0.1], math.inf, (104858 + 209715 + 314573) / 2**20),
    ],
)
def test_weights_add_up_in_fixed_point(weights, limit, expected):
    assert ref.count_walls(ORIGIN, EAST, [replace(SLAB, weight=weight) for weight in weights], limit=limit) == expected


def test_rectangle_turns_counter_clockwise_and_has_no_top():
    rising, falling = (ref.rectangle((0, 0), (10, 0.1), angle) for angle in (math.pi / 4, -math.pi / 4))
    assert ref.count_walls((3, 1e9, 1), (3, 1e9, 9), [rising]) == 1
    assert ref.count_walls((3, 1e9, 1), (3, 1e9, 9), [falling]) == 0


def test_rectangles_agree_with_shapely():
    rng, blocked = random.Random(0), 0
    for _ in range(500):
        centre, listener, source = ([rng.uniform(-6, 6) for _ in "xz"] for _ in range(3))
        width, depth, angle = rng.uniform(1, 9), rng.uniform(1, 4), rng.uniform(-4, 4)
        shape = shapely.box(-width / 2, -depth / 2, width / 2, depth / 2)
        shape = affinity.translate(affinity.rotate(shape, angle, use_radians=True), *centre)
        expected = shape.intersects(shapely.LineString([listener, source])) > shape.contains(shapely.Point(listener))
        assert count_on_plan(listener, source, [ref.rectangle(centre, (width, depth), angle)], margin=0) == expected
        blocked += expected
    assert blocked > 50


@pytest.mark.parametrize(
    ("listener", "source", "expected"),
    [
        pytest.param((0, 0.5), (5, 0.5), 1, id="two cells are one stretch"),
        pytest.param((0, 0.5), (9, 0.5), 2, id="two stretches"),
        pytest.param((9, 0.5), (0, 0.5), 2, id="backwards"),
        pytest.param((3, 0.5), (9, 0.5), 1, id="from inside"),
        pytest.param((2, 0.5), (5, 0.5), 1, id="pressed against it"),
        pytest.param((0, 0.5), (2, 0.5), 0, id="alarm on the near face"),
        pytest.param((0, 0.5), (4, 0.5), 1, id="alarm on the far face"),
        pytest.param((0, 0), (5, 0), 1, id="along an edge with the solid on the left"),
        pytest.param((0, 1), (5, 1), 0, id="along an edge with the solid on the right"),
    ],
)
def test_outline(listener, source, expected):
    assert count_on_plan(listener, source, outline(cells((2, 0), (3, 0), (6, 0)))) == expected


def test_diagonal_of_cells_does_not_leak():
    walls = outline(cells((0, 0), (1, 1), (2, 2)))
    assert count_on_plan((0, 2), (2, 0), walls) == count_on_plan((2, 0), (0, 2), walls) == 1


def test_outline_margin_is_measured_along_the_slope():
    edge = ref.Edge((4, 1), (4, -1))  # Entered halfway along a segment of length 10.
    assert ref.count_walls(ORIGIN, (8, 6, 0), [edge], outline_margin=4.5) == 1
    assert ref.count_walls(ORIGIN, (8, 6, 0), [edge], outline_margin=5) == 0


def test_edges_have_weights_and_can_be_absent():
    edge = ref.Edge((4, 1), (4, -1), weight=0.5)
    absent = [replace(edge, active=False), replace(edge, end=(4, math.nan)), replace(edge, start=(4, math.inf))]
    assert ref.count_walls(ORIGIN, EAST, [edge, *absent]) == 0.5


def stretches_entered(solid, listener, source):
    inside = shapely.get_parts(solid.intersection(shapely.LineString([listener, source])))
    stretches = shapely.line_merge(shapely.MultiLineString([part for part in inside if part.length > 0]))
    return shapely.get_num_geometries(stretches) - solid.contains(shapely.Point(listener))


@pytest.mark.parametrize("seed", range(3))
def test_outline_of_polygons_agrees_with_shapely(seed):
    rng, counts = random.Random(seed), set()

    def point():
        return rng.uniform(0, 20), rng.uniform(0, 20)

    solid = shapely.union_all([shapely.Polygon([point(), point(), point()]) for _ in range(8)])
    walls = outline(solid)
    for _ in range(200):
        listener, source = point(), point()
        count = count_on_plan(listener, source, walls, outline_margin=0)
        assert count == stretches_entered(solid, listener, source), (listener, source)
        counts.add(count)
    assert counts >= {0, 1, 2}


@pytest.mark.parametrize("seed", range(3))
def test_corners_count_as_if_the_segment_were_shifted_to_its_left(seed):
    rng, counts = random.Random(seed), set()
    solid = cells(*[(x, z) for x in range(1, 9) for z in range(1, 9) if rng.random() < 0.4])
    walls = outline(solid)
    # Both ends lie outside the plan, so that the shift changes nothing but the corners and edges in between.
    rim = [(x, z) for x in range(11) for z in range(11) if {x, z} & {0, 10}]
    for _ in range(300):
        listener, source = rng.sample(rim, 2)
        dx, dz = source[0] - listener[0], source[1] - listener[1]
        shifted = [(x - 1e-6 * dz, z + 1e-6 * dx) for x, z in (listener, source)]
        count = count_on_plan(listener, source, walls)
        assert count == stretches_entered(solid, *shifted), (listener, source)
        counts.add(count)
    assert counts >= {0, 1, 2, 3}
