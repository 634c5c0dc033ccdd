"""Terrain from heights and from saved arrays, and its surface on the host."""

import jax
import numpy as np
import pytest
import shapely
from flax import serialization
from scipy.interpolate import RegularGridInterpolator

import vluxy_jax as vx
from tests.support.grounds import country, ridge


@pytest.mark.parametrize("roughness", [0, 0.1, 30])
def test_the_ground_lies_at_the_given_heights(roughness):
    rng = np.random.default_rng(0)
    heights = 7.3 + roughness * rng.normal(size=(35, 70)).cumsum(1)
    terrain = vx.Terrain.from_heights(heights, (2, 0.5), (-10, 100, 20))
    z, x = 20 + 0.5 * np.arange(35), -10 + 2 * np.arange(70)
    points = np.concatenate([rng.uniform([-10, 1e4, 20], [128, 1e4, 37], (500, 3)), [[-10, 1e4, 20], [128, 1e4, 37]]])
    expected = 100 + RegularGridInterpolator((z, x), heights)(points[:, [2, 0]])
    steepest = np.ptp([heights[1:, 1:], heights[1:, :-1], heights[:-1, 1:], heights[:-1, :-1]], axis=0).max()
    assert np.abs(terrain._tops(points) - expected).max() <= max(0.5, steepest) / 20_000


def test_tops_are_the_nearest_ground_below():
    points = [[0, 50, -48], [0, -24, -48], [0, -4, -48], [0, -60, -48], [999, 50, 0], [np.nan, 0, 0]]
    np.testing.assert_allclose(country()[0]._tops(np.array(points)), [2, -34, -34, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1, 2, 3],), ValueError, r"at least 2 by 2, not \[3\]"),
        (([[1, 2]],), ValueError, "at least 2 by 2"),
        (([[1, 2], [3]],), ValueError, "regular array"),
        (([[1, 2], [3, np.nan]],), ValueError, "heights must be between .* not nan"),
        ((np.ma.masked_equal(np.eye(2), 1),), ValueError, "masked"),
        (("hills.png",), TypeError, "must hold numbers"),
        ((np.eye(2), 0), ValueError, "spacing must be a length"),
        ((np.eye(2), [1, 1, 1]), ValueError, "spacing must be a length"),
        ((np.eye(2), 1, [0, 0]), ValueError, r"origin must be \(x, y, z\)"),
        ((np.eye(2), 1, [0, 0, 0], -1), ValueError, "weight must be zero or more"),
        ((np.zeros((2, 40_000)),), ValueError, "32,000 cells along a side"),
    ],
)
def test_bad_heights_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        vx.Terrain.from_heights(*arguments)


def test_what_cannot_be_done_says_so():
    with pytest.raises(TypeError, match="call it beforehand"):
        jax.eval_shape(vx.Terrain.from_heights, np.eye(2))
    with pytest.raises(TypeError, match="terrain of a Roblox level, not NoneType"):
        vx.Terrain.from_voxels(None)
    with pytest.raises(TypeError, match="make a new Terrain"):
        ridge().update(grid=country()[0].grid)
    with pytest.raises(TypeError, match="Hunt: plan must be a grid or a Plan, not Terrain"):
        vx.envs.Hunt(plan=ridge())


def test_it_is_saved_whole():
    terrain = ridge().update(weight=2, loss_db=3)
    blank = jax.tree.map(np.zeros_like, terrain)
    for again in (
        vx.Terrain._from_arrays(terrain._to_arrays()),
        serialization.from_bytes(blank, serialization.to_bytes(terrain)),
    ):
        jax.tree.map(np.testing.assert_array_equal, again, terrain)


@pytest.mark.parametrize("name", ["position", "spacing", "weight", "active", "cells", "directory", "bricks", "slope"])
def test_damaged_arrays_are_refused(name):
    arrays = ridge()._to_arrays()
    wrong = [np.zeros((2, 5)), np.zeros(0, int), np.array("a")] + [arrays[name] - np.int32(10**5)] * (
        name != "position"
    )
    for values in wrong:
        with pytest.raises(ValueError, match=name):
            vx.Terrain._from_arrays(arrays | {name: values})
    del arrays[name]
    with pytest.raises(ValueError, match="but what was saved has"):
        vx.Terrain._from_arrays(arrays)


@pytest.mark.parametrize("most", [100_000, 2_000])
def test_a_mesh_is_closed_and_holds_the_grounds_volume(most):
    vertices, faces = ridge()._triangles(most)
    assert most / 20 < len(faces) <= most
    edges = {(a, b) for face in faces.tolist() for a, b in zip(face, face[1:] + face[:1], strict=True)}
    assert edges == {(b, a) for a, b in edges}
    under = 80 * 80 * -float(ridge().position[0, 1])
    assert np.linalg.det(vertices[faces]).sum() / 6 == pytest.approx(under + 3333, rel=0.06)
    assert not len(ridge()._triangles(1)[1])


@pytest.mark.parametrize("height", [-24, 7])
def test_a_section_and_a_plan_cover_what_is_solid(height):
    terrain, judge = country()
    walls = terrain.index.blocking()[0]
    polygons, rows = terrain._shape.section(walls, height)
    edges = terrain._shape.on_plan(walls, height)[0]
    spots = np.random.default_rng(0).uniform(-90, 90, (1500, 2))
    is_solid = np.array([judge.contains((x, height, z)) for x, z in spots.tolist()])
    assert is_solid.any() and not rows.any()
    # Either may be wrong only next to its own outline.
    section, lines = shapely.union_all(shapely.polygons(polygons)), shapely.multilinestrings(edges)
    start, end = (edges[None, :, i] @ [1, 1j] - spots[:, None] @ [1, 1j] for i in range(2))
    windings = np.rint(np.angle(end / start).sum(1) / (2 * np.pi))
    for found, outline in ((shapely.contains_xy(section, spots), section.boundary), (windings, lines)):
        assert shapely.distance(outline, shapely.points(spots[found != is_solid])).max(initial=0) < 1.5
        assert np.mean(found != is_solid) < 0.02
    assert not len(terrain._shape.section(walls, 500)[0]) and not len(terrain._shape.on_plan(walls, 60)[0])
