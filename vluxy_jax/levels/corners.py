"""What the bake of a scene's corners holds, and which points it leaves to the straight way."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..senses.arguments import tables_of
from .frame import Floats
from .scene import Scene, bake_of
from .sections import cut, parts_of


def baked_height(scene: Scene) -> float | None:
    """None if the walls are flat, or not baked."""
    bake = bake_of(scene)
    return None if bake is None else bake.height


def corner_count(scene: Scene) -> int:
    bake = bake_of(scene)
    return 0 if bake is None or bake.graph is None else len(bake.graph.corners)


def cut_at(scene: Scene, height: float) -> Scene:
    """The scene, baked again with the same doors if it was baked at another height."""
    bakes = [table.corners for table in tables_of(scene.walls) if table.corners]
    if baked_height(scene) in (None, height):
        return scene
    return scene.with_corners(np.concatenate([bake.is_door for bake in bakes]), height, bakes[0].storey)


def storey_of(scene: Scene) -> tuple[float, float]:
    """The least and greatest y from which sound goes round corners."""
    bake = bake_of(scene)
    if bake is None or bake.height is None:
        return -np.inf, np.inf
    return bake.height - bake.below, bake.height + bake.above


def is_off_storey(scene: Scene, points: Floats) -> NDArray[np.bool_]:
    low, high = storey_of(scene)
    return (points[:, 1] < low) | (points[:, 1] > high)


def walls_around(scene: Scene, points: Floats, own: ArrayLike = -1) -> NDArray[np.intp]:
    """The row of a wall whose cut holds each `[N, 3]` point, or -1. A point's `own` wall does not count."""
    import shapely

    [walls] = parts_of(scene.walls)
    polygons, rows = cut(walls, baked_height(scene))
    point, polygon = shapely.STRtree(shapely.polygons(polygons)).query(shapely.points(points[:, ::2]), "within")
    is_other = rows[polygon] != np.broadcast_to(own, len(points))[point]
    around = np.full(len(points), -1)
    around[point[is_other]] = rows[polygon[is_other]]
    return around
