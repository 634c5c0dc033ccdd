"""The reference's ways round corners against a second brute force, which is built on shapely and SciPy."""

import importlib.util
import math

import numpy as np
import pytest
import shapely
import shapely.affinity

import reference as ref
from tests.support.floor_plans import SHARED_PLANS, SIDE, open_places, shared_plan, triangles
from tests.support.folders import SHARED
from vluxy_jax.levels.grids import plan_from_grid

JUDGE = SHARED / "prototypes" / "corners_judge.py"
if not JUDGE.is_file():
    pytest.skip("../shared/prototypes is absent", allow_module_level=True)

_spec = importlib.util.spec_from_file_location("corners_judge", JUDGE)
judge = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(judge)

OPTIONS = {"occlusion": 0.05, "wavelength": 0.68, "damping": 0.97}


def assert_agree(floor, walls, listeners, sources, margin=0.001):
    """Both ways' lengths, and what each sense makes of them. Returns how many pairs hear by a way round."""
    plan, theirs = ref.Plan(walls), judge.Options(**OPTIONS)
    sounds = ref.SoundsOptions(**OPTIONS, outline_margin=margin, threshold=0.002)
    hearing = ref.HearingOptions(**OPTIONS, outline_margin=margin, margin=1, range=300, min_strength=0.01)
    corners = np.reshape([corner.spot for corner in plan.corners()], (-1, 2))
    assert len(corners) == len(floor.corners)
    assert not len(corners) or np.abs(corners[:, None] - floor.corners).max(2).min(1).max() < 1e-9

    bent = 0
    for number, (listener, source) in enumerate(zip(listeners.tolist(), sources.tolist(), strict=True)):
        rise = number % 3
        agent, place = ref.Agent(ref.on_ground(listener)), (source[0], rise, source[1])
        crossed = ref.count_walls(agent.position, place, walls, outline_margin=margin, limit=3)
        ways = judge.ways(floor, listener, source, crossed, theirs, rise)
        way = ref.way_round(plan, agent.position, place, sounds)
        assert (way is not None) == (len(ways) == 2), (listener, source)
        if way:
            assert (way.distance, way.share) == pytest.approx((ways[1].distance, ways[1].share), rel=1e-8)
            if math.dist(way.corners[0], ways[1].towards) > 1e-9:  # Then the two paths must tie.
                first = np.abs(floor.corners - way.corners[0]).max(1).argmin()
                total = floor.spread(source) + floor.legs(listener)
                assert total[first] == pytest.approx(total.min(), rel=1e-12)

        emitter = ref.Emitter(place, 1, 2, 80, mode=number % 4)
        for ours, expected in [
            (ref.hear_sounds(agent, [emitter], sounds, walls, plan), judge.hear_sound(ways, emitter.open_air, 0.002)),
            (
                ref.hear_noises(agent, [ref.Noise(place)], hearing, walls, plan=plan),
                judge.hear_noise(ways, 1, 300, 0.01),
            ),
        ]:
            assert len(ours) == (expected is not None), (listener, source)
            for heard in ours:
                assert (heard.loudness, heard.distance) == pytest.approx((expected[0], expected[1].distance), rel=1e-8)
                bent += bool(heard.corners)
    return bent


def outline(edges):
    return [ref.Edge(*edge) for edge in edges.tolist()]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("margin", [0.001, 0.6])
def test_polygons_and_turned_boxes(seed, margin):
    rng = np.random.default_rng(seed)
    area = shapely.box(0, 0, SIDE, SIDE).difference(triangles(rng, 6))
    edges = judge.edges_of(area, solid=False)
    boxes = rng.uniform([0, 0, 1, 0.2, -4], [SIDE, SIDE, 9, 2, 4], (6, 5)).tolist()
    solids = [
        shapely.affinity.rotate(shapely.box(x - w / 2, z - d / 2, x + w / 2, z + d / 2), angle, use_radians=True)
        for x, z, w, d, angle in boxes
    ]
    walls = outline(edges) + [ref.rectangle(box[:2], box[2:4], box[4]) for box in boxes]
    listeners, sources = rng.uniform(-1, SIDE + 1, (2, 20, 2))
    listeners[:5] = edges[rng.integers(0, len(edges), 5)].mean(1)
    assert assert_agree(judge.Floor(area, solids, outline_margin=margin), walls, listeners, sources, margin) > 2


@pytest.mark.parametrize("seed", range(3))
def test_grids_with_ends_on_faces_and_vertices(seed):
    rng = np.random.default_rng(seed)
    plan = plan_from_grid(rng.random((10, 10)) < 0.25)
    listeners, sources = rng.integers(0, 20, (2, 24, 2)) / 2
    assert assert_agree(judge.Floor(plan.walkable), outline(plan.edges), listeners, sources) > 2


@pytest.mark.slow
@pytest.mark.parametrize("name", SHARED_PLANS)
def test_shared_plan(name):
    plan = shared_plan(name)
    floor = judge.Floor(shapely.transform(plan.walkable, plan.to_local))
    listeners, sources = open_places(plan, np.random.default_rng(0), 24, within=40).reshape(2, -1, 2)
    assert_agree(floor, outline(plan.to_local(plan.edges)), listeners, sources)
