"""Giving walls their shapes, and keeping them through every way in which walls are changed or stored."""

import copy
import dataclasses
import pickle

import flax.serialization
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from vluxy_jax.scene import hulls, wall_shapes
from vluxy_jax.scene.planes import planes_of

TRIANGLE = vx.Hulls([[[-1, -1], [1, -1], [-1, 1]]])
POSITION = np.float32([[0, 0], [10, 0], [20, 0]])
WALLS = vx.Walls.create(POSITION, 4, weight=[1, 2, 4], shape=["box", "disc", TRIANGLE])


def corner_count(walls):
    """The weight on three short rays, each of which cuts a corner off one wall's box."""
    return vx.count_walls(POSITION + np.float32([0.5, 3]), POSITION + np.float32([3, 0.5]), walls).tolist()


def test_boxes_alone_make_the_table_that_no_shape_does():
    for shape in ("box", ["box"] * 3, np.array(["box"] * 3)):
        assert jax.tree.structure(vx.Walls.create(POSITION, 4, shape=shape)) == jax.tree.structure(
            vx.Walls.create(POSITION, 4)
        )
    assert vx.Walls.create([], 1, shape=[]).shape is None


def test_shapes_last_through_changes():
    assert corner_count(WALLS) == [1, 0, 0]
    assert corner_count(WALLS.update(weight=8)) == [8, 0, 0]
    assert corner_count(jax.jit(lambda walls: walls.update(size=4.5))(WALLS)) == [1, 0, 0]
    assert corner_count(WALLS.update(shape=None)) == [1, 2, 4]
    assert corner_count(dataclasses.replace(WALLS, shape=[TRIANGLE, "box", "disc"])) == [0, 2, 0]
    assert corner_count(jax.jit(vx.Walls.create)(POSITION, 4, shape=WALLS.shape)) == [1, 0, 0]


@pytest.mark.parametrize("change", [vx.Walls.update, dataclasses.replace])
def test_shapes_go_with_the_rows_that_are_taken_or_are_lost_with_a_warning(change):
    four = vx.Walls.create([[0, 99], *POSITION], 4, weight=[8, 1, 2, 4], shape=["disc", "box", "disc", TRIANGLE])
    rest = {name: getattr(four, name)[1:] for name in ("position", "size", "rotation", "weight", "owner", "active")}
    for rows in (slice(1, None), [1, 2, 3], np.arange(4) > 0):
        assert corner_count(change(four, **rest, shape=four.shape[rows])) == [1, 0, 0]
    with pytest.warns(UserWarning, match="every wall is now its box"):
        assert corner_count(change(four, **rest)) == [1, 2, 4]
    with pytest.raises(ValueError, match="that of 2 walls in 2D, not 3"):
        change(four, **rest, shape=four.shape[:2])


def test_a_map_that_changes_only_the_shapes_indexes_them_again():
    other = WALLS.update(shape=[TRIANGLE, "box", "disc"])
    mapped = jax.tree.map(lambda leaf: other.shape.rows if leaf is WALLS.shape.rows else leaf, WALLS)
    assert corner_count(mapped) == [0, 2, 0]


def test_worlds_may_have_shapes_of_their_own():
    other = WALLS.update(shape=["disc", "box", vx.Hulls([[[1, 1], [1, -1], [-1, 1]]])])
    worlds = jax.tree.map(lambda *leaves: jnp.stack(leaves), WALLS, other)
    agents, sounds = vx.Agents.create([[20.5, 3]]), vx.Emitters.create([[23, 0.5]])
    spread = vx.sharded(vx.Sounds(occlusion=0.9, occlusion_walls=9), jax.make_mesh((1,), ("worlds",)))
    batch = jax.tree.map(lambda leaf: jnp.stack([leaf] * 2), agents)
    assert np.asarray(spread.perceive(batch, sounds, worlds).walls).tolist() == [[0], [4]]
    assert corner_count(jax.tree.map(lambda leaf: leaf[1], worlds)) == [0, 2, 4]


def test_shapes_are_saved():
    like = WALLS.update(shape=[TRIANGLE] * 3)
    assert corner_count(flax.serialization.from_bytes(like, flax.serialization.to_bytes(WALLS))) == [1, 0, 0]
    assert corner_count(pickle.loads(pickle.dumps(WALLS))) == [1, 0, 0]
    with pytest.raises(ValueError, match="has the field shape, but in the target it is None"):
        flax.serialization.from_bytes(WALLS.update(shape=None), flax.serialization.to_bytes(WALLS))
    exported = jax.export.export(jax.jit(lambda walls: walls.update(weight=3)))(WALLS)
    assert corner_count(jax.export.deserialize(exported.serialize()).call(WALLS)) == [3, 0, 0]


def test_walls_from_points_in_the_world():
    two_posts = [[[18, -2], [19, -2], [18, 2]], [[21.5, 1.5], [22, 1.5], [22, 2], [21.5, 2]]]
    walls = vx.Walls.from_points([np.array([[2, 2], [0, 0], [2, 0]]), [[10, 2], [14, 2]], two_posts], weight=[1, 2, 4])
    np.testing.assert_array_equal(walls.position, [[1, 1], [12, 2], [20, 0]])
    np.testing.assert_array_equal(walls.size, [[2, 2], [4, 0], [4, 4]])
    assert corner_count(walls) == [1, 2, 4]
    assert vx.count_walls([[0, 0.5], [9, 3], [20, -9]], [[3, 3.5], [9, 0], [20, 9]], walls).tolist() == [0, 0, 0]
    assert vx.Walls.from_points([]).count == 0


def test_hulls_cannot_be_changed_and_equal_ones_share_their_planes():
    points = np.float32([[-1, -1], [1, -1], [-1, 1]])
    same, points[0] = vx.Hulls([points]), 0
    assert same == TRIANGLE == copy.deepcopy(TRIANGLE) != vx.Hulls([points])
    assert same.pieces[0].dtype == np.float32
    with pytest.raises(ValueError, match="read-only"):
        same.pieces[0][0] = 0
    assert len(np.unique(WALLS.update(shape=[same, TRIANGLE, same]).shape.rows, axis=0)) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vx.Hulls([]), "at least one piece"),
        (lambda: vx.Hulls(3), "sequence of arrays"),
        (lambda: vx.Hulls(np.eye(3)), r"piece 0 must have shape \[P, 3\] or \[P, 2\], not \[3\]; even a single"),
        (lambda: vx.Hulls([np.eye(3), np.eye(2)]), r"piece 1 must have shape \[P, 3\]"),
        (lambda: vx.Hulls([np.zeros((0, 3))]), "must have shape"),
        (lambda: vx.Hulls([[[0, 0], [1]]]), "array of numbers"),
        (lambda: jax.jit(lambda points: vx.Hulls([points]))(np.eye(3)), "known outside jit"),
        (lambda: vx.Hulls([[[0, np.nan]]]), "must be finite"),
        (lambda: vx.Hulls([[[0, 1e300]]]), "from_points"),
        (lambda: vx.Hulls([np.eye(3)] * (hulls.MOST_PIECES + 1)), "limit of 4,096 convex pieces"),
        (lambda: vx.Hulls([np.ones((hulls.MOST_POINTS + 1, 3))]), "limit of 1,024 points"),
        (lambda: WALLS.update(shape="ball"), "in 2D a shape must be 'box', 'disc' or a vx.Hulls, not 'ball'"),
        (lambda: vx.Walls.create([[0, 0, 0]], 1, shape="disc"), "in 3D a shape must be"),
        (lambda: vx.Walls.create([[0, 0, 0]], 1, shape=TRIANGLE), "a Hulls has points in 2D"),
        (lambda: WALLS.update(shape=["disc", "box"]), "one for each of 3 walls, not 2"),
        (lambda: WALLS.update(shape=[1, 2, 3]), "a name or a vx.Hulls, not 1"),
        (lambda: WALLS.update(shape=[np.eye(2)] * 3), "a name or a vx.Hulls"),
        (lambda: vx.Walls.create([[0, 0]], 1, shape=WALLS.shape), "that of 3 walls in 2D, not 1 in 2D"),
        (lambda: list(WALLS.shape), "a slice, a mask or a list of rows, not 0"),
        (lambda: WALLS.update(terrain=WALLS), "terrain must be vx.Terrain, not Walls"),
        (lambda: vx.Walls.create([[0, 0, 0]], 1, terrain=np.eye(3)), "terrain must be vx.Terrain, not ndarray"),
        (lambda: vx.Walls.from_points(np.eye(3)), "wall 0: piece 0 must have shape"),
        (lambda: vx.Walls.from_points([np.eye(3), np.eye(2)]), "wall 1 is in 2D"),
        (lambda: vx.Walls.from_points([np.eye(3) * 1e20]), "wall 0 must be between"),
    ],
)
def test_bad_shapes_are_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(("limit", "what"), [("MOST_PIECES_IN_ALL", "pieces"), ("MOST_POINTS_IN_ALL", "points")])
def test_a_table_has_limits_that_are_checked_before_any_work(monkeypatch, limit, what):
    monkeypatch.setattr(wall_shapes, limit, 1)
    monkeypatch.setattr(wall_shapes, "planes_of", None)
    with pytest.raises(ValueError, match=f"past the limit of 1 .*{what}"):
        WALLS.update(shape=vx.Hulls([np.eye(2)] * 2))


@pytest.mark.parametrize("dimensions", [2, 3])
def test_planes_bound_pieces_that_are_flat_tiny_or_full_of_repeats(dimensions):
    rng, pieces = np.random.default_rng(0), []
    for number in range(300):
        points = rng.uniform(-1, 1, (rng.integers(1, 40), dimensions))
        if number % 3 == 0:
            points = np.round(points) + rng.normal(size=points.shape) * 10 ** rng.uniform(-9, -3)
        else:
            points *= 10 ** rng.uniform(-9, 0, dimensions)
        pieces.append(np.float32(points @ np.linalg.qr(rng.normal(size=(dimensions,) * 2))[0]))
    for points, (_, planes, reach) in zip(pieces, planes_of([[piece] for piece in pieces]), strict=True):
        normals = planes[:, :3] if dimensions == 3 else planes[:, :3:2]
        # Each plane touches the piece, or is as near as a thickening leaves it.
        np.testing.assert_allclose((points @ normals.T).max(0), planes[:, 3], atol=3e-4)
        assert len(planes) > dimensions and reach >= np.abs(points).max()
