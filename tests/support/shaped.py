"""Seeded tables of walls that have every shape."""

import numpy as np
from scipy.spatial.transform import Rotation

import vluxy_jax as vx
from tests.support.oracle import described

NAMES = {2: ["box", "disc", "disc"], 3: ["box", "ball", "cylinder", "wedge", "corner_wedge"]}


def some_hulls(rng, dimensions):
    """One piece, a few that overstep their box, enough to be grouped, one with many planes, and a flat one."""

    def piece(size, points=6):
        return rng.uniform(size - 1, 1 - size, dimensions) + rng.uniform(-size, size, (points, dimensions))

    globe = rng.normal(size=(24, dimensions))
    sheet = rng.uniform(-1, 1, (5, dimensions - 1)) @ rng.uniform(-0.5, 0.5, (dimensions - 1, dimensions))
    return [
        vx.Hulls([piece(1, 9)]),
        vx.Hulls([1.3 * piece(0.6) for _ in range(3)]),
        vx.Hulls([piece(0.3) for _ in range(21)]),
        vx.Hulls([globe / np.linalg.norm(globe, axis=1, keepdims=True)]),
        vx.Hulls([sheet]),
    ]


def shaped_walls(rng, count, dimensions, side, sizes=(2, 14), **more):
    """Walls within a cube, and the same as an oracle takes them. In 3D half of them stand upright."""
    shapes = [*NAMES[dimensions], *some_hulls(rng, dimensions)]
    shapes = [shapes[row % len(shapes)] for row in rng.permutation(count)]
    rotation = rng.uniform(-3, 3, count)
    if dimensions == 3:
        tilt = rng.uniform(-3, 3, (count, 2)) * rng.integers(0, 2, (count, 1))
        rotation = Rotation.from_euler("yxz", np.column_stack([rotation, tilt])).as_matrix()
    position, size = rng.uniform(0, side, (count, dimensions)), rng.uniform(*sizes, (count, dimensions))
    walls = vx.Walls.create(position, size, rotation, shape=shapes, **more)
    return walls, described(walls, shapes)
