"""True shapes in the smooth senses."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from tests.shapes.test_solids import CUBE, FEW, MANY, block, crowd, scene
from vluxy_jax.senses.crossed import wall_columns
from vluxy_jax.shapes import Rays

pytestmark = pytest.mark.slow
RAYS = 100


def rays_between(start, end):
    start, end = (list(points.T[..., None]) for points in (start, end))
    length = jnp.sqrt(sum((b - a) ** 2 for a, b in zip(start, end, strict=True)))
    return Rays(start, end, length, length - 1), [(b - a) / length for a, b in zip(start, end, strict=True)]


@jax.jit
def shares(walls, start, end, blur):
    """`[rays, walls]`, and the slopes of their sum with the start of each ray and with the fields of each wall."""
    (table,) = wall_columns(walls)

    def total(start, fields):
        each = (
            table.shape.blurred(*rays_between(start, end), [values[None] for values in fields], blur) * table.real[None]
        )
        return each.sum(), each

    slopes, each = jax.grad(total, (0, 1), has_aux=True)(start, table.fields)
    return each, slopes


def random_ends(side):
    return np.random.default_rng(0).uniform(0, side, (2, RAYS, 3)).astype(np.float32)


def test_a_fine_blur_gives_the_exact_count():
    walls, _, side = scene(3, FEW)
    ends = random_ends(side)
    each, _ = shares(walls, *ends, 1e-5)
    np.testing.assert_allclose(each @ walls.weight, vx.count_walls(*ends, walls), atol=1e-3)


def test_slopes_are_those_of_small_steps():
    walls, _, side = scene(3, FEW)
    (start, end), step = random_ends(side), np.float32([0.004, 0, 0])
    _, (slopes, of_fields) = shares(walls, start, end, 0.5)
    before, after = (shares(walls, start + way * step, end, 0.5)[0].sum(1) for way in (-1, 1))
    assert np.mean(np.abs((after - before) / 0.008 - slopes[:, 0]) < 0.01) > 0.95  # There are kinks.
    assert np.abs(slopes[:, 0]).mean() > 0.05
    assert np.isfinite(of_fields).all()


def test_a_cube_of_pieces_is_blurred_as_a_box_is_and_has_no_seam():
    boxes, known, side = scene(3, FEW)
    halves = vx.Hulls([block([-1, -1, -1], [0, 1, 1]), block([0, -1, -1], [1, 1, 1])])
    cubes, split = (
        boxes.update(shape=[other if shape == "box" else shape for shape in known.shape])
        for other in (vx.Hulls([CUBE]), halves)
    )
    ends = random_ends(side)
    np.testing.assert_allclose(shares(cubes, *ends, 0.5)[0], shares(boxes, *ends, 0.5)[0], atol=2e-3)
    split = split.update(position=np.zeros((FEW, 3)), size=8, rotation=np.eye(3), active=True)
    along_the_seam = np.broadcast_to(np.float32([[[0, 0, -9]], [[0, 0, 9]]]), (2, RAYS, 3))
    assert shares(split, *along_the_seam, 0.5)[0][0, known.shape.index("box")] > 0.99


def test_gradients_are_finite_along_axes_and_through_centres():
    walls, rng = scene(3, FEW)[0], np.random.default_rng(0)
    start, end = rng.choice(np.float32([-4, -2, 0, 2, 4]), (2, RAYS, 3))
    end[(start == end).all(1)] += 8
    for size, blur in [(4, 1e-6), (4, 0.5), (4, 1e6), ((0, 4, 4), 0.1), (0, 0.1), ((np.inf, 4, 4), 0.1), (np.inf, 0.1)]:
        square = walls.update(position=np.zeros((FEW, 3)), size=size, rotation=np.eye(3))
        assert all(np.isfinite(each).all() for each in jax.tree.leaves(shares(square, start, end, blur))), size


def test_in_2d_the_sparse_sense_has_the_gradients_of_the_dense_one_and_tends_to_the_exact():
    (agents, sounds, walls, _), sense = crowd(2, MANY, 8), vx.Sounds(occlusion=0.6, occlusion_walls=9, threshold=0.1)

    @partial(jax.jit, static_argnums=0)
    def slopes(k, temperature, blur):
        def total(position, size):
            soft = vx.tuning.smooth(sense, temperature, blur, k)
            chances = soft.pairwise(agents, sounds.update(position=position), walls.update(size=size))
            return chances.sum(), chances

        return jax.grad(total, (0, 1), has_aux=True)(sounds.position, walls.size)

    for dense, sparse in zip(*(jax.tree.leaves(slopes(k, 0.5, 0.3)) for k in (None, 4)), strict=True):
        assert np.abs(dense).max() > 0.01
        np.testing.assert_allclose(sparse, dense, atol=1e-3)
    np.testing.assert_allclose(slopes(4, 1e-5, 1e-5)[1], sense.pairwise(agents, sounds, walls).mask, atol=1e-3)
