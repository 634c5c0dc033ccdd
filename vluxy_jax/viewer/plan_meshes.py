"""A floor plan as low walls. The axes are those of the page: x east, y up and z south, from the plan's origin."""

from typing import Any

import numpy as np
import shapely

from ..levels.frame import Floats
from ..levels.plan import Plan
from ..levels.polygons import edges_of, grown, polygons_in, without
from .meshes import Look, Mesh, joined, triangles


def wall_height(plan: Plan) -> float:
    """Low enough to hide little of the floor."""
    return min(1.2, float(np.ptp(np.reshape(plan.bounds, (2, 2)), axis=0).max()) / 25)


def raised(plan: Plan, points: Floats, height: float) -> Floats:
    """`[..., 2]` points of the plan."""
    x, y = np.moveaxis(plan.to_local(points), -1, 0)
    return np.stack([x, np.full_like(x, height), -y], -1)


def fence(plan: Plan, edges: Floats, height: float) -> Mesh:
    corners = np.concatenate([raised(plan, edges, 0), raised(plan, edges, height)], 1)
    faces = np.array([[0, 1, 3], [0, 3, 2]]) + 4 * np.arange(len(edges))[:, None, None]
    return Mesh(corners.reshape(-1, 3), faces.reshape(-1, 3))


def _lid(plan: Plan, area: Any, height: float) -> Mesh:
    pieces = shapely.get_parts(shapely.constrained_delaunay_triangles(polygons_in(area)))
    corners = shapely.get_coordinates(pieces).reshape(-1, 4, 2)[:, :3]
    return triangles(raised(plan, corners, height))


def block(plan: Plan, area: Any, height: float) -> Mesh:
    return joined([fence(plan, edges_of(area, is_solid=True), height), _lid(plan, area, height)])


def slabs(plan: Plan, lines: Floats, height: float, reach: float = 0.07) -> Mesh:
    """A block on each of `[N, 2, 2]` lines. Its height, and its reach to each side, are shares of a wall's height."""
    areas = (
        shapely.buffer(shapely.linestrings(lines), reach * wall_height(plan), cap_style="flat") if len(lines) else []
    )
    return joined(block(plan, area, height * wall_height(plan)) for area in areas)


def plan_meshes(plan: Plan) -> dict[Look, Mesh]:
    height, solid, furniture = wall_height(plan), without(plan.footprint, plan._air), without(plan._air, plan.walkable)
    if not plan.open_boundary:  # The outer wall may have no thickness of its own.
        solid = without(grown(plan.footprint, height / 8), plan._air)
    meshes = {
        Look.WALL: fence(plan, edges_of(solid, is_solid=True), height),
        Look.CUT: _lid(plan, solid, height),
        Look.FLOOR: block(plan, furniture, height / 4),
    }
    return {look: mesh for look, mesh in meshes.items() if len(mesh.faces)}
