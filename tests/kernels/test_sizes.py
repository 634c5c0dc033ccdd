"""Every back end finishes, and is right, at sizes on both sides of its batches, tiles and trees."""

from functools import cache

import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.oracle import Oracle

# A size costs `xla` seconds to compile, so each row puts agents, sources and walls at a boundary at once.
BATCHES = [
    (127, 32, 64),
    (128, 33, 65),
    (129, 40, 30),
    (133, 40, 30),
    (400, 40, 30),
    (1023, 256, 272),
    (1025, 257, 273),
]
CHUNKS = [(256, 5, 5), (257, 5, 5), (32_768, 40, 5), (32_769, 40, 5)]
TILES_AND_TREES = [(31, 64, 32), (32, 65, 33), (33, 128, 80), (64, 129, 81), (65, 1024, 4112), (255, 1025, 4113)]
TILES_AND_TREES += [(3, 4096, 5), (3, 4097, 5)]
RANDOM = [tuple(sizes) for sizes in np.random.default_rng(0).integers(1, (1500, 600, 600), (6, 3)).tolist()]

perceive = jax.jit(lambda sense, *scene: sense.perceive(*scene))


@cache
def scene_of(seed, agents, sources, walls):
    rng = np.random.default_rng(seed)
    side = np.array([1, 0, 1]) * 25 * max(sources, walls) ** 0.5 + [0, 5, 0]
    return (
        vx.Agents.create(rng.random((agents, 3)) * side),
        vx.Emitters.create(rng.random((sources, 3)) * side, rng.uniform(0.2, 2, sources)),
        vx.Walls.create(rng.random((walls, 3)) * side, rng.uniform(1, 30, (walls, 3))),
    )


@cache
def oracle_of(seed, *sizes):
    rows = np.unique(np.linspace(0, sizes[0] - 1, 5, dtype=int))
    return Oracle(vx.Sounds(occlusion=0.5), *scene_of(seed, *sizes), rows=rows)


def assert_right(backend, sizes, seeds):
    sense = vx.Sounds(occlusion=0.5, backend=backend)
    for seed in seeds:
        oracle_of(seed, *sizes).check(jax.device_get(perceive(sense, *scene_of(seed, *sizes))))


@pytest.mark.slow
@pytest.mark.parametrize("sizes", BATCHES + CHUNKS + RANDOM[:2], ids=str)
def test_sizes_at_the_ends_of_batches(backend, sizes):
    assert_right(backend, sizes, seeds=range(2))


@pytest.mark.slow
@pytest.mark.parametrize("sizes", TILES_AND_TREES + RANDOM[2:], ids=str)
def test_sizes_at_the_ends_of_tiles_and_trees(native_backend, sizes):
    assert_right(native_backend, sizes, seeds=[0])


def test_any_number_of_listeners_may_be_left_in_a_batch():
    """How many agents are still searching decides how much of a batch is padding."""
    sense = vx.Sounds(occlusion=0.5, backend="xla")
    agents, *rest = scene_of(0, 400, 40, 30)
    everyone = perceive(sense, agents, *rest).index
    for count in range(0, 400, 7):
        active = np.arange(400) < count
        some = perceive(sense, agents.update(active=active), *rest).index
        np.testing.assert_array_equal(some, np.where(active, everyone, -1))
