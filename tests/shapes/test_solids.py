"""True shapes on every back end, against the reference and against answers worked out by hand."""

from functools import cache, partial
from itertools import product

import chex
import jax
import numpy as np
import pytest

import reference as ref
import vluxy_jax as vx
from tests.kernels.test_native import spoiled
from tests.support.card_rounding import as_on_a_card
from tests.support.oracle import Oracle, WallOracle, described
from tests.support.shaped import shaped_walls

CUBE = np.array(list(product((-1, 1), repeat=3)))
SQUARE = np.array(list(product((-1, 1), repeat=2)))
FEW, MANY, RAYS = 20, 150, 300
SIZES = [(3, MANY), (2, FEW)]  # with a tree, and with none


def block(low, high):
    return np.where((CUBE if len(low) == 3 else SQUARE) < 0, low, high)


ARCH = vx.Hulls([block([-1, -1, -1], [-0.5, 0.5, 1]), block([0.5, -1, -1], [1, 0.5, 1]), block([-1, 0.5, -1], [1] * 3)])
LIP = vx.Hulls([block([-1, -1, -1], [1, 1.25, 1])])
SHEET = vx.Hulls([[[-1, -1, 0], [1, -1, 0], [0, 1, 0]]])
BOW = vx.Hulls([block([-1, -1], [-0.5, 1]), block([0.5, -1], [1, 1]), block([-1, 0.5], [1, 1])])
# A shape, its size, and segments from its centre with their counts, at a margin of 1.
BY_HAND = {
    3: [
        ("ball", (4, 9, 6), [((-5, 2, 0), (5, 2, 0), 1), ((-5, 2.01, 0), (5, 2.01, 0), 0)]),  # It is touched.
        ("ball", 4, [((1.9, 1.9, 0), (-5, -5, 0), 1), ((1.9, 1.9, 0), (5, 5, 0), 0), ((0, 1, 0), (9, 0, 0), 0)]),
        ("ball", 4, [((2, 0, 0), (-6, 0, 0), 1), ((2, 0, 0), (6, 0, 0), 0), ((2, 0, 0), (2, 5, 0), 0)]),
        ("ball", 4, [((9, 0, 0), (1, 0, 0), 0), ((9, 0, 0), (0.99, 0, 0), 1)]),  # The margin.
        ("cylinder", (10, 4, 7), [((-9, 2, 0), (9, 2, 0), 1), ((-9, 1.5, 1.5), (9, 1.5, 1.5), 0)]),
        ("cylinder", (10, 4, 7), [((5, 9, 0), (5, -9, 0), 1), ((5.01, 9, 0), (5.01, -9, 0), 0)]),
        ("cylinder", (10, 4, 7), [((4, 0, 0), (-9, 0, 0), 0), ((9, 0, 0), (4, 0, 0), 0), ((9, 1, 0), (0, 0, 0), 1)]),
        ("cylinder", (np.inf, 4, 4), [((4, 9, 0), (4, -9, 0), 1), ((4, 9, 3), (4, -9, 3), 0)]),
        ("wedge", (4, 6, 12), [((-9, 1.5, 3), (9, 1.5, 3), 1), ((-9, 1.51, 3), (9, 1.51, 3), 0)]),  # On the slope.
        ("wedge", (4, 6, 12), [((0, -3, -9), (0, -3, 9), 1), ((0, 2, 0), (0, 2, 9), 1), ((0, 2, 0), (0, 2, -9), 0)]),
        ("wedge", (0, 6, 12), [((-9, 0, 1), (9, 0, 1), 1), ((-9, 0, -1), (9, 0, -1), 0)]),
        ("corner_wedge", 4, [((1, 9, -1), (1, -0.1, -1), 1), ((-1, 9, -1), (-1, -1.9, -1), 0)]),
        ("corner_wedge", 4, [((-9, 0, -1), (9, 0, -1), 1), ((-9, 0, 1), (9, 0, 1), 0)]),
        (ARCH, 8, [((0, 0, -9), (0, 0, 9), 0), ((-9, 0, 0), (9, 0, 0), 1), ((0, 0, 0), (9, 0, 0), 1)]),
        (ARCH, 8, [((-3, 0, 0), (9, 0, 0), 1), ((-3, 0, 0), (-9, 0, 0), 0)]),  # From inside one leg.
        (LIP, 8, [((-9, 4.9, 0), (9, 4.9, 0), 1), ((-9, 5.1, 0), (9, 5.1, 0), 0)]),
        (SHEET, 8, [((0, 0, -9), (0, 0, 9), 1), ((3, 3, -9), (3, 3, 9), 0), ((-9, 0, 0), (9, 0, 0), 1)]),
        ("box", 4, [((1.9, 1.9, -9), (1.9, 1.9, 9), 1)]),
    ],
    2: [
        ("disc", (10, 12), [((-9, 5), (9, 5), 1), ((-9, 5.01), (9, 5.01), 0), ((4.9, 4.9), (-9, -9), 1)]),
        ("disc", 10, [((3, 4), (-9, -9), 1), ((3, 4), (9, 9), 0), ((1, 1), (9, 9), 0), ((-9, -9), (-20, -20), 0)]),
        ("disc", 10, [((9, 0), (4, 0), 0), ((9, 0), (3.99, 0), 1), ((20, 0), (9, 0), 0)]),
        (BOW, 8, [((0, -9), (0, 2.9), 0), ((0, -9), (0, 9), 1), ((-9, 0), (9, 0), 1), ((-3, 0), (9, 0), 1)]),
        ("box", 4, [((1.9, -9), (1.9, 9), 1)]),
    ],
}


@cache
def scene(dimensions, count):
    rng, side = np.random.default_rng(count + dimensions), 4 * count ** (1 / dimensions) * (5 - dimensions)
    weight, owner = rng.choice([0.25, 1, 1], count), np.where(rng.random(count) < 0.2, rng.integers(0, 9, count), -1)
    return *shaped_walls(rng, count, dimensions, side, weight=weight, owner=owner, active=rng.random(count) < 0.9), side


@cache
def rays_through(dimensions, count):
    (_, known, side), rng = scene(dimensions, count), np.random.default_rng(0)
    ends = rng.uniform(0, side, (2, RAYS, dimensions)).astype(np.float32)
    options = {"owner": rng.integers(-1, 9, RAYS), "part": rng.integers(-1, count, RAYS)}
    return ends, options, WallOracle(*ends, known, **options)


@pytest.mark.parametrize(("dimensions", "count"), SIZES)
def test_counts_are_those_of_the_reference(backend, dimensions, count):
    (ends, options, oracle), walls = rays_through(dimensions, count), scene(dimensions, count)[0]
    oracle.check(vx.count_walls(*ends, walls, **options, backend=backend))
    as_boxes = vx.count_walls(*ends, walls.update(shape=None), **options, backend="auto")
    assert np.mean(as_boxes != np.float32(oracle.expected)) > 0.2


def by_hand(dimensions, count):
    """Walls that stand far apart, their shapes, and segments with their counts, in arrays of the sizes above."""
    shapes, sizes, cases = zip(*(BY_HAND[dimensions] * count)[:count], strict=True)
    position = np.arange(count)[:, None] * np.eye(dimensions)[-1] * 64
    walls = vx.Walls.create(position, [np.broadcast_to(size, dimensions) for size in sizes], shape=shapes)
    rays = [(center + a, center + b, n) for center, some in zip(position, cases, strict=True) for a, b, n in some]
    return walls, shapes, *map(np.float32, zip(*(rays[: sum(map(len, cases[:FEW]))] * RAYS)[:RAYS], strict=True))


@pytest.mark.parametrize(("dimensions", "count"), SIZES)
def test_cases_worked_out_by_hand(backend, dimensions, count):
    (walls, _, start, end, expected), nobody = by_hand(dimensions, count), np.full(RAYS, -1)
    counts = vx.count_walls(start, end, walls, owner=nobody, part=nobody, backend=backend)
    assert [(start[i], end[i]) for i in np.flatnonzero(counts != expected)[:5]] == []


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_reference_gives_the_cases_worked_out_by_hand(dimensions):
    walls, shapes, start, end, expected = by_hand(dimensions, FEW)
    assert WallOracle(start[:60], end[:60], described(walls, shapes)).expected == expected[:60].tolist()


@pytest.mark.slow
def test_a_cards_rounding_changes_no_case_worked_out_by_hand():
    walls, _, start, end, expected = by_hand(3, FEW)
    np.testing.assert_array_equal(as_on_a_card(partial(vx.count_walls, backend="xla"))(start, end, walls), expected)


@cache
def crowd(dimensions, count, agents, loss_db=None):
    (walls, known, side), rng = scene(dimensions, count), np.random.default_rng(1)
    walls = walls.update(loss_db=loss_db)
    listeners = vx.Agents.create(rng.uniform(0, side, (agents, dimensions)))
    sounds = vx.Emitters.create(rng.uniform(0, side, (12, dimensions)), rng.uniform(0.5, 1, 12), 5, 90, part=range(12))
    known, rows = described(walls, known.shape), range(0, agents, 1 + agents // 60)
    return listeners, sounds, walls, Oracle(vx.Sounds(occlusion=0.5), listeners, sounds, known, rows=rows)


@pytest.mark.parametrize(
    ("dimensions", "count", "agents", "loss_db"),
    [(3, MANY, 3000, None), (2, MANY, 3000, None), (2, FEW, 50, None), (3, FEW, 50, 2.0)],
)
def test_the_kernels_hear_as_the_reference_does(native_backend, dimensions, count, agents, loss_db):
    *call, oracle = crowd(dimensions, count, agents, loss_db)
    oracle.check(vx.Sounds(occlusion=0.5, backend=native_backend).perceive(*call))


@pytest.mark.slow
def test_xla_hears_through_its_trees_as_the_reference_does():
    *call, oracle = crowd(3, MANY, 50)
    oracle.check(vx.Sounds(occlusion=0.5, backend="xla").perceive(*call))


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_packet_and_a_single_ray_agree_to_the_bit(native_backend, dimensions):
    agents, sounds, walls, _ = crowd(dimensions, MANY, 3000)
    heard = vx.Sounds(occlusion=0.5, backend=native_backend).perceive(agents, sounds, walls)
    rows, winner = np.flatnonzero(heard.mask)[:RAYS], np.asarray(heard.index)
    ends = np.asarray(agents.position)[rows], np.asarray(sounds.position)[winner[rows]]
    alone = vx.count_walls(*ends, walls, owner=rows, part=winner[rows], backend=native_backend)
    np.testing.assert_array_equal(np.minimum(alone, 3), np.asarray(heard.walls)[rows])


@pytest.mark.parametrize(("dimensions", "count", "agents"), [(3, MANY, 3000), (2, FEW, 50)])
def test_hostile_values_in_the_shapes_are_read_safely(native_backend, dimensions, count, agents):
    listeners, sounds, walls, _ = crowd(dimensions, count, agents)
    for seed, share in product(range(3), (0.01, 0.2, 1)):
        hostile = spoiled(walls, np.random.default_rng(seed), share)
        heard = vx.Sounds(occlusion=0.5, backend=native_backend).perceive(listeners, sounds, hostile)
        assert not np.isnan(heard.loudness).any()


@pytest.mark.parametrize(
    ("shape", "count"), [("disc", 3), pytest.param(["disc", BOW, "box"], 3, marks=pytest.mark.slow)]
)
def test_a_batch_of_worlds_may_make_its_walls_inside_jit(backend, shape, count):
    rng, sense = np.random.default_rng(2), vx.Sounds(occlusion=0.5, backend=backend)
    arrays = [rng.uniform(2, 14, (32, rows, 2)).astype(np.float32) for rows in (4, 2, count, count)]

    def hear(agents, sounds, position, size):
        world = vx.Agents.create(agents), vx.Emitters.create(sounds), vx.Walls.create(position, size / 2, shape=shape)
        return world, sense.perceive(*world)

    worlds, heard = jax.device_get(jax.jit(jax.vmap(hear))(*arrays))
    assert np.mean(heard.walls > 0) > 0.1
    for number in range(0, 32, 3):
        agents, sounds, results = jax.tree.map(lambda rows, i=number: rows[i], (*worlds[:2], heard))
        walls = vx.Walls.create(arrays[2][number], arrays[3][number] / 2)
        Oracle(sense, agents, sounds, described(walls, [shape] * count if shape == "disc" else shape)).check(results)


def test_explanations_list_shapes_in_the_order_in_which_they_are_entered():
    (agents, sounds, walls, oracle), lengths = crowd(3, FEW, 50), []
    for row, verdicts in enumerate(vx.Sounds(occlusion=0.5).explain(agents, sounds, walls)[:20]):
        for verdict in verdicts:
            ends = oracle.agents[row].position, oracle.sources[verdict.index].position
            crossed = ref.geometry.entered(*ends, oracle.walls.near(*ends), owner=row, part=verdict.index)
            assert verdict.crossed == tuple(wall.id for wall in sorted(crossed, key=lambda wall: wall.entry(*ends)))
            lengths.append(len(crossed))
    assert max(lengths) > 2


@pytest.mark.parametrize("dimensions", [2, pytest.param(3, marks=pytest.mark.slow)])
def test_a_sound_may_be_put_in_a_box_but_not_in_its_solid(dimensions):
    walls, known, side = scene(dimensions, FEW)
    points = np.random.default_rng(3).uniform(0, side, (300, dimensions)).astype(np.float32)
    is_open = vx.tuning.space.Space(np.zeros(dimensions), np.full(dimensions, side), walls).is_open(points)
    solids = WallOracle(points[:0], points[:0], known).walls
    places = [point if dimensions == 3 else ref.on_ground(point) for point in points.tolist()]
    expected = [not any(wall.contains(place) for wall in solids.near(place, place)) for place in places]
    chex.assert_trees_all_equal(np.asarray(is_open), np.array(expected))
    assert 0 < sum(expected) < len(expected)
