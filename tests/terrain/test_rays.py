"""Which rays enter Terrain, on every back end."""

import dataclasses
from functools import cache

import jax
import numpy as np
import pytest

import reference as ref
import vluxy_jax as vx
from tests.support.grounds import country, from_voxels, ridge
from tests.support.oracle import Oracle, WallOracle
from vluxy_jax.shapes import terrain_grid

RAYS = 600  # in every call, so that each back end compiles once

BY_HAND = {
    "over the plain": ([-70, 2.01, -50], [70, 2.01, -40], 0),
    "along its very surface": ([-60, 2, -50], [60, 2, -44], 0),
    "down into it": ([0, 9, -50], [3, 0, -50], 1),
    "down from its surface": ([0, 2, -50], [0, -4, -50], 1),
    "up from its surface": ([0, 2, -50], [8, 10, -42], 0),
    "to a source within the margin": ([0, 9, -50], [0, 1.1, -50], 0),
    "to one just past it": ([0, 9, -50], [0, 0.9, -50], 1),
    "out of the ground": ([0, -4, -50], [0, 9, -50], 0),
    "out by the edge of a cell": ([-6, -4, -50], [6, 8, -50], 0),
    "within the ground": ([-60, -5, -50], [60, -6, -44], 0),
    "along the cave": ([-30, -24, -48], [30, -24, -48], 0),
    "out of the cave": ([0, -24, -48], [0, 9, -48], 1),
    "from the ground into the cave": ([0, -4, -48], [0, -24, -48], 0),
    "from the ground through the cave": ([0, -4, -48], [0, -44, -48], 1),
    "into the ground twice": ([0, 9, -48], [0, -44, -48], 1),
    "from far outside the grid": ([-1e5, -10, -48], [1e5, -10, -48], 1),
    "beside the grid": ([500, -10, -48], [500, 10, 48], 0),
    "of no length": ([0, 2, -50], [0, 2, -50], 0),
    "from nowhere": ([np.nan, 9, -50], [0, -9, -50], 0),
    "to nowhere": ([0, 9, -50], [0, -np.inf, -50], 0),
}


def count(start, end, terrain, backend):
    ends = (np.resize(np.float32(points), (RAYS, 3)) for points in (start, end))
    return np.asarray(vx.count_walls(*ends, terrain, backend=backend))[: len(start)]


@cache
def random_rays():
    """Short and long ones, in and round the grid. Some run along an axis, or between corners of the grid."""
    rng = np.random.default_rng(1)
    start = rng.uniform([-90, -15, -50], [90, 20, 70], (RAYS, 3))
    start[:60] *= 3
    end = start + rng.normal(0, [1, 0.3, 1], (RAYS, 3)) * rng.choice([4, 15, 60], (RAYS, 1))
    end[:60] = start[60:120]
    end[::5] = np.where(rng.random((RAYS // 5, 3)) < 0.5, start[::5], end[::5])
    start[::7], end[::7] = 4 * np.rint(start[::7] / 4), 4 * np.rint(end[::7] / 4)
    start, end = np.float32(start), np.float32(end)
    expected = [ref.count_walls(a, b, [country()[1]]) for a, b in zip(start.tolist(), end.tolist(), strict=True)]
    assert 0.2 < np.mean(expected) < 0.8
    return start, end, expected


def test_cases_that_are_known_by_hand(backend):
    start, end, expected = zip(*BY_HAND.values(), strict=True)
    counts = count(start, end, country()[0], backend)
    assert dict(zip(BY_HAND, counts, strict=True)) == dict(zip(BY_HAND, expected, strict=True))


def test_the_reference_knows_them_too():
    counts = {name: ref.count_walls(start, end, [country()[1]]) for name, (start, end, _) in BY_HAND.items()}
    assert counts == {name: case[2] for name, case in BY_HAND.items()}


def test_random_rays_agree_with_the_reference_from_the_voxels_on(backend):
    start, end, expected = random_rays()
    np.testing.assert_array_equal(count(start, end, country()[0], backend), expected)


@pytest.mark.parametrize("posts", [1 << 13, 1 << 11, 1])
def test_the_coarser_skylines_of_vast_grids_change_nothing(native_backend, monkeypatch, posts):
    monkeypatch.setattr(terrain_grid, "_MOST_POSTS", posts)
    terrain = vx.Terrain._from_arrays(country()[0]._to_arrays())
    assert terrain.grid.header.stride > 1
    start, end, expected = random_rays()
    np.testing.assert_array_equal(count(start, end, terrain, native_backend), expected)


@cache
def grazing_rays():
    """Each ray is moved to just either side of where it first touches the ground, which is mostly inside a cell."""
    rng, judge, up = np.random.default_rng(2), country()[1], np.array([0, 1, 0])
    start = rng.uniform([-60, 0, 30], [60, 0, 60], (20, 3))
    end, heights = start + rng.normal(0, [5, 1, 5], (20, 3)), []
    for a, b in zip(start, end, strict=True):
        low, high = 20, 60
        while not ref.count_walls(a + low * up, b + low * up, [judge]) and low > -20:
            low -= 1
        for _ in range(16):
            middle = (low + high) / 2
            is_met = ref.count_walls(a + middle * up, b + middle * up, [judge])
            low, high = (middle, high) if is_met else (low, middle)
        heights.append([[0, low - 0.002, 0], [0, high + 0.002, 0]])
    start, end = ((each[:, None] + heights).reshape(-1, 3) for each in (start, end))
    expected = [ref.count_walls(a, b, [judge]) for a, b in zip(start, end, strict=True)]
    assert sum(expected[::2]) >= 15 and not any(expected[1::2])
    return start, end, expected


def test_a_graze_is_found(backend):
    start, end, expected = grazing_rays()
    assert count(start, end, country()[0], backend).tolist() == expected


def test_it_moves_and_has_a_weight(backend):
    start, end, expected = random_rays()
    terrain = country()[0]
    moved = terrain.update(position=2 * terrain.position + np.float32([[64, -32, 16]]), weight=0.5, spacing=8)
    counts = count(2 * start + [64, -32, 16], 2 * end + [64, -32, 16], moved, backend)
    assert np.mean(counts == 0.5 * np.array(expected)) > 0.97  # The margin is now half as much of each ray.
    for change in ({"active": False}, {"position": np.nan}, {"spacing": 0}):
        assert not count(start, end, terrain.update(**change), backend).any()


@pytest.mark.parametrize(("occupancy", "above"), [(256, 4), (128, 2), (64, 1), (192, 10 / 3)])
def test_flat_ground_lies_about_four_times_its_occupancy_above_the_top_voxels_centre(native_backend, occupancy, above):
    occupancies = np.full((4, 3, 4), 256)
    occupancies[:, 2] = occupancy
    terrain, _ = from_voxels(occupancies)
    assert terrain._tops(np.array([[8, 30, 8]])) == pytest.approx(10 + above)
    ends = [[8, 10 + above + gap, 8] for gap in (1e-3, -1e-3)]
    assert vx.count_walls([8, 30, 8], ends, terrain, margin=0, backend=native_backend).tolist() == [0, 1]


def test_steep_heights_agree_with_the_reference(native_backend):
    rng = np.random.default_rng(3)
    terrain = vx.Terrain.from_heights(rng.normal(0, 1, (40, 50)).cumsum(0).cumsum(1), (1.5, 0.7), (-30, 100, 5))
    start, end = np.float32(rng.uniform([-40, 60, 0], [50, 140, 40], (2, 150, 3)))
    counts = vx.count_walls(start, end, terrain, backend=native_backend)
    assert 0.2 < counts.mean() < 0.8
    WallOracle(start, end, terrain).check(counts)


@cache
def crowd(agents, sounds):
    rng = np.random.default_rng(agents)
    boxes = rng.uniform([-70, 0, -60], [70, 15, 60], (70, 3))
    walls = vx.Walls.create(boxes, [1, 12, 9], terrain=country()[0].update(weight=1.5, loss_db=2))
    here, there = (rng.uniform([-70, 0, -60], [70, 20, 60], (count, 3)) for count in (agents, sounds))
    scene = vx.Agents.create(here), vx.Emitters.create(there, rng.uniform(0.2, 2, sounds)), walls
    sense = vx.Sounds(occlusion=0.7)
    return sense, scene, Oracle(sense, *scene, rows=range(0, agents, 1 + agents // 12))


@pytest.mark.parametrize("size", [(12, 5), (200, 70)], ids=["few", "many"])
def test_the_senses_hear_through_carried_terrain(native_backend, size):
    sense, scene, oracle = crowd(*size)
    heard = sense.configure(backend=native_backend).perceive(*scene)
    assert 0 < np.mean(heard.walls % 1 == 0.5) < 1
    oracle.check(heard)


@pytest.mark.slow
def test_xla_hears_through_carried_terrain():
    sense, scene, oracle = crowd(200, 70)
    oracle.check(sense.configure(backend="xla").perceive(*scene))


def test_no_words_in_the_grid_can_lead_a_kernel_astray(native_backend):
    rng, terrain, (start, end, _) = np.random.default_rng(4), country()[0], random_rays()
    tables = np.array(terrain.grid.tables)
    for spoiled in (np.s_[6:], np.s_[3:], np.s_[:]):
        tables[spoiled] = rng.choice([-(2**31), -1, 0, 7, 10**6, 2**31 - 1], tables[spoiled].shape)
        damaged = dataclasses.replace(terrain, grid=dataclasses.replace(terrain.grid, tables=jax.numpy.array(tables)))
        assert set(count(start, end, damaged, native_backend)) <= {0, 1}


@pytest.mark.slow
def test_explanations_name_it_in_the_order_in_which_it_is_entered():
    agents, radio = vx.Agents.create([[-30, 4, 0]]), vx.Emitters.create([[30, 4, 0]], volume=2)
    places = [[-5.9, 4, 0], [-6.1, 4, 0]]  # The ridge is entered at x = -6.
    sense, boxes = vx.Sounds(occlusion=0.5), vx.Walls.create(places, [0.1, 4, 4], terrain=ridge())
    verdict = sense.explain(agents, radio, boxes)[0][0]
    assert (verdict.crossed, verdict.crossed_names, verdict.terrain_after) == ((1, 0), ("wall 1", "wall 0"), 1)
    verdict = sense.explain(agents, radio, (boxes.update(terrain=None), ridge()))[0][0]
    assert (verdict.crossed, verdict.crossed_names) == ((1, 2, 0), ("wall 1", "Terrain", "wall 0"))
    assert verdict.terrain_after is None
