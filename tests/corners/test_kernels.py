"""The short cuts of the searches round corners, and their guards. CI runs this file under sanitizers too."""

import importlib
import re
from functools import cache

import chex
import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.kernels.test_native import header, spoiled
from vluxy_jax.corners import graph
from vluxy_jax.kernels import bends
from vluxy_jax.kernels.native import corner_calls

needs_native = pytest.mark.skipif("native" not in vx.available_backends(), reason="the native kernel was not built")


@pytest.mark.parametrize("record", [graph.Layout, graph.Corner, graph.Edge, graph.Window])
def test_the_records_are_the_same_in_both_languages(record):
    members = re.search(rf"struct {record.__name__} {{\n(.*?)\n(\n|}})", header("corners/graph.h"), re.S)[1]
    assert re.findall(r"(\w+)[,;]", members) == list(record._fields)


def test_so_are_the_links_and_the_constants():
    text = header("corners/graph.h")
    assert re.findall(r"kLink(\w+),", text)[:5] == [name.title() for name in graph.Link._fields]
    constants = {"kGraze": graph.GRAZE, "kNearSteps": graph.NEAR_STEPS, "kSpareLinks": graph.SPARE_LINKS}
    for name, value in (constants | {"kFarthestOnPlan": bends.FARTHEST_ON_PLAN, "kNone": graph.NONE}).items():
        assert float(re.search(rf"{name} = (.*?)f?;", text)[1]) == value


@cache
def yard():
    rng = np.random.default_rng(0)
    walls = vx.Walls.create(rng.uniform(0, 60, (40, 2)), rng.uniform(0.3, (14, 1), (40, 2)), rng.uniform(0, 3, 40), 3)
    return walls.with_corners(doors=np.arange(8)).update(weight=[*[0, 0.5, 1, 1] * 2, *[3] * 32])


def crowd(kind, agents, sources, **options):
    rng = np.random.default_rng(1)
    ears, places = (rng.uniform((-5, 0, -5), (65, 3, 65), (count, 3)) for count in (agents, sources))
    options = {"occlusion": 0.1, "wavelength": 2, "damping": 0.97, "margin": 0.001} | options
    if kind == "hearing":
        return (
            vx.Hearing(range=40, **options),
            vx.Agents.create(ears),
            vx.Noises.create(places, rng.integers(1, 4, sources)),
        )
    spans = rng.uniform(0.5, 3, sources), rng.uniform(10, 80, sources)
    sounds = vx.Emitters.create(places, rng.random(sources), *spans, mode=np.arange(sources) % 4)
    return vx.Sounds(threshold=0.01, **options), vx.Agents.create(ears), sounds


def assert_best_of(pairs, heard):
    """`pairwise` prunes nothing, so it shows what a search must not miss."""
    pairs, heard = jax.device_get((pairs, heard))
    best = -np.sort(-pairs.loudness, 1)[:, : heard.index.size // len(heard.index)]
    np.testing.assert_allclose(heard.loudness, best.reshape(heard.index.shape), rtol=1e-5, atol=1e-6)
    assert heard.mask.any()


@needs_native
@pytest.mark.parametrize("kind", ["sounds", "hearing"])
def test_a_crowd_misses_nothing(kind):
    sense, agents, sources = crowd(kind, 20_000, 24, backend="native")
    pairs = sense.pairwise(agents, sources, yard())
    assert_best_of(pairs, sense.perceive(agents, sources, yard()))
    assert_best_of(pairs, sense.loudest(agents, sources, yard(), k=3))


@pytest.mark.slow
def test_a_crowd_misses_nothing_that_comes_through_doors_with_losses(native_backend):
    """Losses count for those who ignore weights too, so no door may be pruned by its weight for them."""
    count, rng = 60 if "cuda" in native_backend else 5000, np.random.default_rng(0)
    options = {"occlusion": rng.choice([0, 0.1, 0.1], count), "occlusion_walls": rng.choice([0, 1, 3], count)}
    sense, agents, sources = crowd("sounds", count, 12, backend=native_backend, **options)
    walls = yard().update(loss_db=[22, 0, 0, 30, 0, 0, 0, 25, *[40] * 32])
    assert_best_of(sense.pairwise(agents, sources, walls), sense.perceive(agents, sources, walls))


@pytest.mark.parametrize("thickness", [0.2, 0.01])
def test_a_source_that_just_sees_past_the_end_of_a_wall(native_backend, thickness):
    """It sees the far corner through the clearance of the near one, along a line that is not quite a tangent."""
    wall = vx.Walls.create([[0, -50]], [thickness, 100]).with_corners()
    sense = vx.metres.sounds(threshold=0, occlusion=0, wavelength=0.68, backend=native_backend)
    depths = np.linspace(0, 0.04 / thickness, 24)
    sources = vx.Emitters.create(np.stack([np.full(24, -40), -depths], 1), 1, 1)
    heard = sense.loudest(vx.Agents.create([[4, -3]]), sources, wall, k=24)
    paths = np.hypot(40 - thickness / 2, depths) + thickness + np.hypot(4 - thickness / 2, 3)
    np.testing.assert_allclose(np.sort(heard.distance[0]), paths, atol=0.002)


def test_a_listener_who_leans_on_a_door_still_hears_through_it(native_backend):
    walls = vx.Walls.create(
        [[0, 0, -50], [0, 0, 53], [0, 0, 1.5]], [[1, 9, 100], [1, 9, 100], [1, 9, 3]], weight=[3, 3, 1]
    )
    sense = vx.Sounds(threshold=0, occlusion=0.01, wavelength=2.4, backend=native_backend)
    agents = vx.Agents.create([[x, 0, 1] for x in (0.5, 0.52, 0.58, 0.62)])
    heard = sense.perceive(agents, vx.Emitters.create([[-4, 0, -9]]), walls.with_corners(doors=[2], height=0))
    assert heard.walls.tolist() == [1] * 4
    np.testing.assert_allclose(heard.loudness, heard.loudness[-1], rtol=0.15)


@needs_native
def test_more_paths_than_a_cpu_keeps_at_once():
    sense, agents, sources = crowd("sounds", 3, 12_000, backend="native", wavelength=np.inf, occlusion=0, damping=1)
    sense, sources = sense.configure(threshold=0), sources.update(mode=0, max_distance=1e4)
    assert_best_of(sense.pairwise(agents, sources, yard()), sense.loudest(agents, sources, yard(), k=40))


@pytest.mark.parametrize(
    ("backend", "module"),
    [("xla", importlib.import_module("vluxy_jax.kernels.xla.corners.routes")), ("native:cuda_on_host", corner_calls)],
)
@needs_native
def test_sources_in_batches(backend, module, monkeypatch):
    sense, agents, sources = crowd("hearing", 6, 11, occlusion=0.01)
    filters = {"mask": np.arange(66).reshape(6, 11) % 5 > 0, "serials": (np.arange(6) - 2, 13 - np.arange(6))}
    expected = sense.loudest(agents, sources, yard(), k=5, **filters)
    monkeypatch.setattr(module, "_MOST_PATHS", 8 * len(yard().corners.graph.corners))
    heard = sense.configure(backend=backend).loudest(agents, sources, yard(), k=5, **filters)
    chex.assert_trees_all_close(heard, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("share", [0.002, 0.1, 1])
def test_hostile_values_in_every_operand(native_backend, share):
    small = "cuda" in native_backend
    for seed in range(1 if small else 6):
        scene = *crowd("sounds", 4 if small else 200, 3 if small else 20, backend=native_backend), yard()
        sense, agents, sources, walls = spoiled(scene, np.random.default_rng(seed), share)
        heard = sense.loudest(agents, sources, walls, k=2)
        assert ((heard.index >= -1) & (heard.index < sources.count)).all()
        assert not np.isnan(heard.loudness).any()
