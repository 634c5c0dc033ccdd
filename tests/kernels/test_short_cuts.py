"""The ways round the general search, each on scenes that take it, against the reference."""

from functools import cache, partial

import jax
import jax.export
import numpy as np
import pytest

import vluxy_jax as vx
from tests.kernels.test_equivalence import SENSES, ask, operands_of, oracle_of, scene_of, sense_of
from tests.support.optimiser import optimised
from tests.support.oracle import Oracle
from tests.support.recipes import CROWD_RECIPES, Layout, oracle_arguments

TINY = Layout(4, 4, 3, "rectangles")
TINY_RECIPES = [
    "lattice-unchanged",
    "lattice-equally_loud",
    "lattice-everything",
    "town-everything",
    "town-odd_sources",
]
IN_THE_OPEN, AMONG_WALLS = Layout(2600, 300, 0, "rectangles"), Layout(600, 300, 80)


@cache
def sample_of(sense, recipe, layout):
    rows = range(0, layout.agents, layout.agents // 40)
    return Oracle(**oracle_arguments(scene_of(recipe, layout, 0), sense), rows=rows)


def assert_crowd_agrees(backend, sense, call, recipe, layout):
    key = recipe, layout, 0
    heard = ask(sense_of(sense, *key).configure(backend=backend), call, operands_of(sense, *key))
    sample_of(sense, recipe, layout).check(heard)
    assert heard.mask.any()


@pytest.mark.parametrize("recipe", ["town-unchanged", "town-equally_loud", "town-outliers", *CROWD_RECIPES])
@pytest.mark.parametrize("sense", SENSES)
@pytest.mark.slow
def test_a_crowd_in_open_air(backend, sense, recipe):
    assert_crowd_agrees(backend, sense, "perceive", recipe, IN_THE_OPEN)


@pytest.mark.parametrize("recipe", CROWD_RECIPES)
@pytest.mark.parametrize("sense", SENSES)
def test_a_crowd_in_which_some_hear_little(native_backend, sense, recipe, monkeypatch):
    monkeypatch.setenv("VLUXY_WARP_ROWS", "32")
    assert_crowd_agrees(native_backend, sense, "loudest", recipe, AMONG_WALLS)


@pytest.mark.slow
def test_a_crowd_with_a_focus_meets_losses(native_backend, monkeypatch):
    monkeypatch.setenv("VLUXY_WARP_ROWS", "32")
    for recipe in CROWD_RECIPES:
        assert_crowd_agrees(native_backend, "sounds", "loudest", recipe, AMONG_WALLS._replace(losses=True))


def stacked(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


@pytest.mark.parametrize(
    ("backend", "sense", "call", "losses"),
    [
        ("auto", "sounds", "perceive", False),
        ("xla", "hearing", "loudest", False),
        pytest.param("auto", "sounds", "perceive", True, marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_a_batch_of_tiny_worlds(backend, sense, call, losses):
    keys = [(recipe, TINY._replace(losses=losses), seed) for recipe in TINY_RECIPES for seed in range(8)]
    senses = stacked([sense_of(sense, *key).configure(backend=backend) for key in keys])
    step = optimised(jax.vmap(lambda sense, operands: getattr(sense, call)(**operands)))
    lowered = step.lower(senses, operands := stacked([operands_of(sense, *key) for key in keys]))
    assert jax.default_backend() != "cpu" or "vluxy_search" not in lowered.as_text()
    heard = jax.device_get(lowered.compile()(senses, operands))
    for world, key in enumerate(keys):
        oracle_of(sense, *key).check(jax.tree.map(lambda values, world=world: values[world], heard))


def test_tiny_worlds_may_share_anything_and_nest():
    rng = np.random.default_rng(0)
    places, weights = rng.integers(0, 6, (40, 3, 2)).astype(np.float32), np.float32([1, 2])
    noises, sense = vx.Noises.create([[0, 0], [5, 5]], [1, 2]), vx.Hearing(occlusion=0.5, margin=0)

    def step(sense, position, weight):
        return sense.perceive(vx.Agents.create(position), noises, vx.Walls.create([[2, 2], [4, 3]], 2, weight=weight))

    both = jax.jit(jax.vmap(jax.vmap(step, (None, 0, None)), (None, None, 0)))
    got, expected = both(sense, places, weights), both(sense.configure(backend="xla"), places[:5], weights)
    assert expected.walls.any()
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a[:, :5], b), got, expected)


def tick_of(backend, position, places, centres):
    sense, agents = vx.Sounds(occlusion=0.5, backend=backend), vx.Agents.create(position)
    walls = None if centres is None else vx.Walls.create(centres, 1).update(position=centres + 1)
    return sense.tick(sense.init(agents), agents, vx.Emitters.create(places), walls)


def shapes(*sizes):
    return [None if size is None else jax.ShapeDtypeStruct((*size, 2), np.float32) for size in sizes]


def test_a_batch_of_tiny_worlds_may_be_exported_with_any_number_of_them():
    (worlds,) = jax.export.symbolic_shape("n")
    step = jax.jit(jax.vmap(partial(tick_of, "xla")))
    exported = jax.export.export(step)(*shapes((worlds, 4), (worlds, 4), (worlds, 2)))
    assert exported.out_avals[0].shape == (worlds, 4)


@pytest.mark.parametrize("sizes", [(4, 4, 2), (16, 16, 20), (9, 70, 70), (2600, 70, None)])
def test_no_method_mixes_types(sizes):
    with jax.numpy_dtype_promotion("strict"):
        step = jax.jit(jax.vmap(partial(tick_of, "xla")))
        assert step.lower(*shapes(*(size and (32, size) for size in sizes))).out_info[1].index.shape == (32, sizes[0])
