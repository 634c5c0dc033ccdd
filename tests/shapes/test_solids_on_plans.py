"""The sections of true shapes, as maps draw them and as sound goes round them."""

import jax
import numpy as np
import pytest
import shapely

import reference as ref
import vluxy_jax as vx
from tests.shapes.test_solids import ARCH, BOW, FEW, scene
from tests.support.oracle import Oracle, WallOracle, described
from vluxy_jax.levels.sections import cut


def solids_of(known):
    table = WallOracle(np.zeros((0, 3)), np.zeros((0, 3)), known).walls.tables[0]
    return [table[row] for row in range(len(table))]


@pytest.mark.parametrize(("dimensions", "count"), [(3, 150), (2, FEW)])
def test_a_section_holds_the_points_that_the_solid_does(dimensions, count):
    (walls, known, side), rng = scene(dimensions, count), np.random.default_rng(0)
    solids, inside = solids_of(known), 0
    for height in (0.3 * side, 0.6 * side) if dimensions == 3 else (None,):
        polygons, rows = cut(walls, height)
        assert (
            shapely.area(shapely.polygons(polygons))
            >= shapely.area(shapely.convex_hull(shapely.multipoints(polygons))) - 1e-6
        ).all()
        for row, solid in enumerate(solids):
            area = shapely.union_all(shapely.convex_hull(shapely.multipoints(polygons[rows == row])))
            spots = np.array(solid.position[::2]) + rng.uniform(-6, 6, (25, 2))
            expected = np.array([solid.contains((x, height or 0, z)) for x, z in spots.tolist()])
            wrong = spots[expected != shapely.contains_xy(area, spots)]
            # A circle is drawn as a polygon round it.
            assert (shapely.distance(area.boundary, shapely.points(wrong)) < 0.1).all()
            assert len(wrong) <= 1
            inside += expected.sum()
    assert inside > 50


def test_a_solid_is_cut_where_it_stands_and_not_along_its_top():
    walls = vx.Walls.create([[0, 4, 0], [20, 4, 0], [40, 4, 0]], 8, shape=[ARCH, "wedge", "ball"])
    areas = {height: cut(walls, height) for height in (0, 4, 7, 8, None)}
    areas = {h: np.bincount(rows, shapely.area(shapely.polygons(each)), 3) for h, (each, rows) in areas.items()}
    circle = 32 * np.tan(np.pi / 32)
    expected = {0: [32, 64, 0], 4: [32, 32, 16 * circle], 7: [64, 8, 7 * circle], 8: [0, 0, 0]}
    for height, row in (expected | {None: expected[4]}).items():
        np.testing.assert_allclose(areas[height], row, atol=1e-4)


@pytest.mark.parametrize(
    ("shapes", "height"),
    [(["disc", BOW, "box"], None), pytest.param(["ball", ARCH, "cylinder"], 1.0, marks=pytest.mark.slow)],
)
def test_sound_goes_round_true_shapes(native_backend, shapes, height):
    rng, dimensions = np.random.default_rng(0), 2 if height is None else 3

    def placed(points):
        return points if height is None else np.insert(points, 1, height, 1)

    walls = vx.Walls.create(placed(np.array([[10, 10], [24, 12], [16, 24]])), [9, 7, 8][:dimensions], shape=shapes)
    walls = walls.with_corners(height=height)
    agents = vx.Agents.create(placed(rng.uniform(0, 34, (24, 2))))
    sounds = vx.Emitters.create(placed(np.array([[1.0, 2.0]])), volume=1, max_distance=500)
    sense = vx.Sounds(occlusion=0.01, threshold=1e-4, wavelength=2, backend=native_backend)
    heard = jax.device_get(sense.perceive(agents, sounds, walls))
    Oracle(sense, agents, sounds, described(walls, shapes)).check(heard)
    assert (heard.apparent != np.asarray(sounds.position)).any(1)[heard.mask].sum() > 4


def slab(first, last, low=-1, high=1):
    return [[first, low], [last, low], [last, high], [first, high]]


@pytest.mark.parametrize(
    ("pieces", "entries"),
    [
        ([slab(-1, -0.5), slab(-0.5, 0), slab(1e-5, 0.5), slab(0.3, 1), slab(-1, 1, 0, 1)], 1),
        ([slab(-1, -0.6), slab(0.6, 1), slab(-1, 1, 0.95, 1)], 2),
    ],
    ids=["abutting, cracked and overlapping", "two leaves"],
)
def test_a_door_counts_when_it_is_entered_from_the_open(pieces, entries):
    shapes = ["box", "box", vx.Hulls(pieces)]
    walls = vx.Walls.create([[0, -51], [0, 51], [0, 0]], [[1, 100], [1, 100], [0.8, 2.4]], 0, [9, 9, 1], shape=shapes)
    walls = walls.with_corners(doors=[2])
    agents = vx.Agents.create(np.random.default_rng(0).uniform([4, 6], [9, 12], (24, 2)))
    sounds = vx.Emitters.create([[-8, 0.3]], volume=1, max_distance=500)
    sense = vx.Sounds(occlusion=0.3, occlusion_walls=20, threshold=1e-4, wavelength=2)
    heard = jax.device_get(sense.perceive(agents, sounds, walls))
    assert heard.walls.tolist() == [entries] * 24
    Oracle(sense, agents, sounds, described(walls, shapes)).check(heard)


def test_the_plan_has_the_edges_of_the_reference():
    walls, known, side = scene(3, 150)
    fields, rows = walls.index.blocking()
    edges, which, _ = walls._shape.on_plan(fields, side / 2)
    areas = np.bincount(rows[which], edges[:, 0, 0] * edges[:, 1, 1] - edges[:, 0, 1] * edges[:, 1, 0], walls.count) / 2
    for solid, area in zip(solids_of(known), areas, strict=True):
        if solid.owner is None:
            lines = shapely.linestrings(
                np.reshape([(s.start, s.end) for s in ref.solids.sides_of(solid, side / 2)], (-1, 2, 2))
            )
            assert area == pytest.approx(
                shapely.area(shapely.polygonize(shapely.get_parts(shapely.union_all(lines)))), rel=1e-4, abs=3e-3
            )
    assert np.count_nonzero(areas) > 20


def test_baked_walls_cannot_change_their_shape():
    walls = vx.Walls.create([[0, 0]], 4, shape=vx.Hulls([[[-1, -1], [1, -1], [0, 1]]])).with_corners()
    for other in ("disc", None, vx.Hulls([[[-1, 1], [1, 1], [0, -1]]])):
        with pytest.raises(ValueError, match=r"once (its|their) corners are baked"):
            walls.update(shape=other)
    assert walls.update(shape=walls.shape).corners is not None
