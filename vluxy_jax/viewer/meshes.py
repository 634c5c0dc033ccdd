"""A Roblox level as triangles, cut open above the ears so that its floor can be seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from ..levels.frame import Floats
from ..levels.scene import Scene
from ..levels.sections import EARS, parts_of
from .floor import Floor

CUT_HEIGHT = EARS + 1  # above the floor
_DEPTH = 12  # below it
_GROUND_TRIANGLES = 150_000
_MOST_BATCHES = 40  # A page is slow with many, so the rarer shapes are joined into one mesh.
_FEWEST_IN_BATCH = 16
_UNSEEN = 0.9  # a transparency at which a part is drawn as wires


class Look(Enum):
    WALL = auto()
    FLOOR = auto()  # all that lies under the map
    CUT = auto()  # the face where a wall was cut open
    GROUND = auto()
    UNSEEN = auto()  # It blocks sound, but players see through it.


class Mesh(NamedTuple):
    vertices: Floats
    faces: np.ndarray


class Batch(NamedTuple):
    """One shape in many places."""

    mesh: Mesh
    look: Look
    position: Floats
    quaternion: Floats  # w first
    scale: Floats


def joined(meshes: Iterable[Mesh]) -> Mesh:
    meshes = [Mesh(np.zeros((0, 3)), np.zeros((0, 3), int)), *meshes]
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    faces = [mesh.faces + first for mesh, first in zip(meshes, firsts, strict=False)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def _only(mesh: Mesh, is_kept: np.ndarray) -> Mesh:
    used, faces = np.unique(mesh.faces[is_kept], return_inverse=True)
    return Mesh(mesh.vertices[used], faces.reshape(-1, 3))


def _hull(points: Any) -> Mesh:
    """Its faces look outwards."""
    points = np.asarray(points, float)
    if len(points) < 4:
        return joined([])
    hull = ConvexHull(points, qhull_options="QJ")  # Joggling takes flat pieces too.
    a, b, c = points[hull.simplices].swapaxes(0, 1)
    is_inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    return Mesh(points, np.where(is_inward[:, None], hull.simplices[:, ::-1], hull.simplices))


def primitive(solid: str) -> Mesh:
    """From -1 to 1 on each axis."""
    turns = np.arange(16) * np.pi / 8
    ring, corners = np.c_[np.cos(turns), np.sin(turns)], np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1
    x, y, z = corners.T
    if solid == "ball":
        rings = [np.c_[np.full(16, np.cos(turn)), ring * np.sin(turn)] for turn in turns[1:8]]
        return _hull(np.vstack([*rings, [[1, 0, 0], [-1, 0, 0]]]))
    if solid == "cylinder":
        return _hull(np.vstack([np.c_[np.full(16, end), ring] for end in (-1, 1)]))
    return _hull(corners[{"wedge": y <= z, "corner_wedge": (y <= x) & (y <= -z)}.get(solid, slice(None))])


class LevelMeshes:
    """The parts that block sound, by their rows among the walls."""

    def __init__(self, scene: Scene) -> None:
        assert scene.level is not None
        [table], parts = parts_of(scene.walls), [scene.level.parts[row] for row in scene.part_rows]
        self._terrain = table.terrain
        self.position, self.rotation = np.asarray(table.position, float), np.array(table.rotation, float)
        self.half = np.asarray(table.size, float) / 2
        self._is_unseen = np.array([part.transparency >= _UNSEEN for part in parts], bool)
        self._is_real = np.asarray(table.active) & np.isfinite(self.position + self.half).all(1)
        is_box = np.array([part.solid == "box" for part in parts], bool)
        self._is_upright_box = is_box & (np.abs(self.rotation[:, 1]).max(1, initial=0) > 0.9999)
        rows: dict[Hashable, list[int]] = defaultdict(list)
        for row, part in enumerate(parts):
            rows[id(part.hulls) if part.solid == "hulls" else part.solid].append(row)
        self._shapes: list[tuple[Mesh, np.ndarray]] = []
        for same in sorted(rows.values(), key=len, reverse=True):
            part = parts[same[0]]
            round_axes = {"ball": [0, 1, 2], "cylinder": [1, 2]}.get(part.solid)
            if round_axes:
                self.half[np.ix_(same, round_axes)] = self.half[np.ix_(same, round_axes)].min(1, keepdims=True)
            hulls = part.hulls if part.solid == "hulls" else None
            mesh = primitive(part.solid) if hulls is None else joined(map(_hull, hulls.pieces))
            self._shapes.append((mesh, np.array(same)))

    @cached_property
    def ground(self) -> Mesh:
        return joined([] if self._terrain is None else [Mesh(*self._terrain._triangles(_GROUND_TRIANGLES))])

    def _placed(self, mesh: Mesh, rows: np.ndarray) -> Mesh:
        turned = (mesh.vertices * self.half[rows, None]) @ self.rotation[rows].swapaxes(1, 2)
        faces = mesh.faces + len(mesh.vertices) * np.arange(len(rows))[:, None, None]
        return Mesh((turned + self.position[rows, None]).reshape(-1, 3), faces.reshape(-1, 3))

    def of_rows(self, rows: Iterable[int]) -> Mesh:
        wanted = np.isin(np.arange(len(self.position)), [*rows])
        return joined(self._placed(mesh, same[wanted[same]]) for mesh, same in self._shapes if wanted[same].any())

    def drawn(self, is_hidden: np.ndarray, floor: Floor, is_cut_open: bool) -> tuple[list[Batch], dict[Look, Mesh]]:
        """If it is cut open, what is under the floor or over the ears is left out. The cut follows the floor."""
        reach, ground = (np.abs(self.rotation[:, 1]) * self.half).sum(1), floor.ground_near(self.position)[0]
        low, high = self.position[:, 1] - reach, self.position[:, 1] + reach
        bottom, top = (ground + (each if is_cut_open else each * np.inf) for each in (-_DEPTH, CUT_HEIGHT))
        is_shown = self._is_real & ~is_hidden & (high >= bottom) & (low < top)
        looks = np.select([self._is_unseen, high <= ground + 1], [Look.UNSEEN.value, Look.FLOOR.value], Look.WALL.value)
        is_whole = (high <= top) & (np.linalg.det(np.nan_to_num(self.rotation)) > 0)
        batches: list[Batch] = []
        loose: dict[tuple[Look, bool], list[tuple[Mesh, Floats]]] = defaultdict(list)
        for mesh, same in self._shapes:
            for look, rows in _by_look(same[is_shown[same]], looks):
                whole = rows[is_whole[rows]]
                if len(whole) >= _FEWEST_IN_BATCH and len(batches) < _MOST_BATCHES and len(mesh.faces):
                    turn = Rotation.from_matrix(self.rotation[whole]).as_quat()[:, [3, 0, 1, 2]]
                    batches.append(Batch(mesh, look, self.position[whole], turn, self.half[whole]))
                    rows = rows[~is_whole[rows]]
                for is_upright in np.unique(self._is_upright_box[rows]).tolist():
                    some = rows[self._is_upright_box[rows] == is_upright]
                    loose[look, is_upright].append((self._placed(mesh, some), top[some].repeat(len(mesh.vertices))))
        cut: dict[Look, list[Mesh]] = defaultdict(list)
        cut[Look.GROUND].append(_under_the_map(self.ground, floor) if is_cut_open else self.ground)
        for (look, is_upright), pieces in loose.items():
            placed, tops = zip(*pieces, strict=True)
            stumps, lids = (_pressed if is_upright else _sliced)(joined(placed), np.concatenate(tops))
            cut[look].append(stumps)
            cut[Look.CUT] += [lids] * (look is Look.WALL)
        meshes = {look: joined(each) for look, each in cut.items()}
        return batches, {look: mesh for look, mesh in meshes.items() if len(mesh.faces)}


def _under_the_map(terrain: Mesh, floor: Floor) -> Mesh:
    ground, is_over_floor = floor.ground_near(terrain.vertices)
    is_roof = is_over_floor & (terrain.vertices[:, 1] > ground + CUT_HEIGHT)
    vertices = terrain.vertices.copy()  # The mesh is coarse, and must not show through the map.
    vertices[is_over_floor, 1] = np.minimum(vertices[:, 1], ground - 0.5)[is_over_floor]
    return _only(Mesh(vertices, terrain.faces), ~is_roof[terrain.faces].any(1))


def _by_look(rows: np.ndarray, looks: np.ndarray) -> Iterator[tuple[Look, np.ndarray]]:
    return ((Look(look), rows[looks[rows] == look]) for look in np.unique(looks[rows]))


def _pressed(mesh: Mesh, height: Floats) -> tuple[Mesh, Mesh]:
    """Upright boxes with no vertex above its `height`, and their lids. It takes fewer triangles than `_sliced`."""
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    normal = np.cross(b - a, c - a)
    is_seen = normal[:, 1] > -0.9 * np.linalg.norm(normal, axis=1)  # The map is looked at from above.
    is_over = (mesh.vertices[:, 1] >= height)[mesh.faces].all(1)
    pressed = Mesh(mesh.vertices.copy(), mesh.faces)
    pressed.vertices[:, 1] = np.minimum(mesh.vertices[:, 1], height)
    return _only(pressed, is_seen & ~is_over), _only(pressed, is_over)


def _sliced(mesh: Mesh, height: Floats) -> tuple[Mesh, Mesh]:
    """What convex pieces have under the `height` of their vertices, and their lids."""
    over = mesh.vertices[:, 1] - height
    count = (over > 0)[mesh.faces].sum(1)
    faces, is_tip_over = mesh.faces[count % 3 > 0], count[count % 3 > 0] == 1
    if not len(faces):
        return _only(mesh, count == 0), joined([])
    # The tip of a face that is cut is the vertex that is alone on its side.
    first = ((over > 0)[faces] == is_tip_over[:, None]).argmax(1)
    tip, left, right = np.take_along_axis(faces, (first[:, None] + np.arange(3)) % 3, 1).T
    a, b, c = mesh.vertices[[tip, left, right]]
    ab, ac = (a + (end - a) * (over[tip] / (over[tip] - over[row]))[:, None] for end, row in ((b, left), (c, right)))
    stumps = np.stack([a, ab, ac], 1)[~is_tip_over], *np.array([[ab, b, c], [ab, c, ac]]).swapaxes(1, 2)[:, is_tip_over]
    ends = mesh.faces[:, :2].ravel(), mesh.faces[:, 1:].ravel()
    links = coo_array((np.ones(len(ends[0]), bool), ends), (len(mesh.vertices),) * 2)
    piece = np.unique(
        csgraph.connected_components(links, directed=False)[1][tip], return_index=True, return_inverse=True
    )
    hub, rim = ab[piece[1]][piece[2]], np.where(is_tip_over[:, None], [ab, ac], [ac, ab])
    return joined([_only(mesh, count == 0), *map(triangles, stumps)]), triangles(np.stack([hub, *rim], 1))


def triangles(corners: Floats) -> Mesh:
    """From `[N, 3, 3]` corners."""
    return Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))
