"""The compiled kernels under threads, hostile values and long use. CI runs this file under sanitizers too."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from tests.conftest import BACKENDS
from tests.support.folders import TESTS
from tests.support.grounds import country
from tests.support.oracle import Oracle
from tests.support.shaped import shaped_walls
from vluxy_jax.kernels import columns, laws, native
from vluxy_jax.senses.arguments import MOST_TABLES
from vluxy_jax.shapes import SHAPES

pytestmark = pytest.mark.skipif("native" not in vx.available_backends(), reason="the native kernel was not built")
native_builds = pytest.mark.parametrize("backend", [name for name in BACKENDS if name != "xla"])

FLOATS = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e19, 1e-44, 0, -1], np.float32)
INTEGERS = np.array([-(2**31), 2**31 - 1, -1, 0, 10**6])


def header(path):
    return (Path(native.__file__).parent / path).read_text("utf-8")


@pytest.mark.parametrize("table", [columns.Listeners, columns.Sources, columns.Segments])
def test_the_columns_are_the_same_in_both_languages(table):
    listed = re.search(rf"define VLUXY_{table.__name__[:-1].upper()}_COLUMNS(.*?)\n\n", header("call/columns.h"), re.S)
    in_python = [name for name in table._fields if name not in ("position", "start", "end")]
    assert re.findall(r"X\(\w+, (\w+)\)", listed[1]) == in_python


def test_the_shapes_and_laws_are_in_the_same_order_in_both_languages():
    shapes = ", ".join(f"{type(shape).__name__}Shape" for shape in SHAPES)
    assert f"using Shapes = TableOfShapes<{shapes}>;" in header("shapes/table.h")
    assert re.findall(r"work\((\w+)\{", header("search/laws.h")) == [type(law).__name__ for law in laws.LAWS]
    assert f"kMostTables = {MOST_TABLES};" in header("call/views.h")


def town(seed, agents=600, sources=400, walls=300):
    rng = np.random.default_rng(seed)
    side = np.array([500, 20, 500])
    return (
        vx.Agents.create(rng.random((agents, 3)) * side),
        vx.Emitters.create(rng.random((sources, 3)) * side, rng.random(sources), 8, 150, rng.integers(0, 4, sources)),
        vx.Walls.create(rng.random((walls, 3)) * side, rng.uniform(1, 30, (walls, 3)), weight=rng.random(walls)),
    )


@partial(jax.jit, static_argnums=0)
def unflatten(structure, leaves):
    return jax.tree.unflatten(structure, leaves)


def mapped_unseen(change, tree):
    """A plain map would mend the walls' index."""
    leaves, structure = jax.tree.flatten(tree)
    return unflatten(structure, [*map(change, leaves)])


def spoiled(tree, rng, share, only=None):
    """Replaces a share of every leaf, or of `only` one, with hostile values, behind the back of every check."""

    def spoil(leaf):
        if only is not None and leaf is not only:
            return np.asarray(leaf)
        hostile = rng.choice(FLOATS if leaf.dtype == np.float32 else INTEGERS, leaf.shape).astype(leaf.dtype)
        return np.where(rng.random(leaf.shape) < share, hostile, leaf)

    return mapped_unseen(spoil, tree)


@native_builds
@pytest.mark.parametrize("share", [0.002, 0.1, 1])
@pytest.mark.parametrize("sizes", [(600, 400, 300), (16, 16, 32)], ids=["town", "arena"])
def test_hostile_values_in_every_operand(backend, share, sizes):
    agents, emitters, walls = town(0, *sizes)
    noises = vx.Noises.create(emitters.position, emitters.volume)
    outline = vx.Outline.create(walls.position[:, ::2], walls.position[:, ::2] + 9)
    occlusion = np.full(agents.count, 0.5)
    calls = [(vx.Sounds, emitters, walls), (vx.Hearing, noises, outline), (vx.Sounds, emitters, (outline, walls))]
    for seed in range(4):
        for sense, sources, blockers in calls:
            rng = np.random.default_rng(seed)
            sense, *scene, blockers = spoiled(
                (sense(occlusion=occlusion, backend=backend), agents, sources, blockers), rng, share
            )
            heard = sense.loudest(*scene, blockers, k=2)
            assert ((heard.index >= -1) & (heard.index < sources.count)).all()
            assert not np.isnan(heard.loudness).any()
            ends = scene[0].position[:16], scene[1].position[:16]
            assert vx.count_walls(*ends, blockers, backend=backend).shape == (16,)


@cache
def among_solids(dimensions, sizes):
    """A scene with walls of every shape, on Terrain in 3D, and those walls as an oracle takes them."""
    (agents, sources, count), rng = sizes, np.random.default_rng(0)
    terrain = country()[0] if dimensions == 3 else None
    walls, known = shaped_walls(rng, count, dimensions, side=50, terrain=terrain)
    ears, places = (rng.uniform(-15, 55, (rows, dimensions)) for rows in (agents, sources))
    return vx.Agents.create(ears), vx.Emitters.create(places, rng.random(sources), 8, 150), walls, known


scenes_with_solids = pytest.mark.parametrize(
    "scene", [(3, (100, 40, 80)), (2, (16, 16, 32))], ids=["town on Terrain", "flat arena"]
)


@native_builds
@scenes_with_solids
def test_solids_and_terrain(backend, scene):
    agents, emitters, walls, known = among_solids(*scene)
    sense = vx.Sounds(occlusion=np.full(agents.count, 0.5), backend=backend)
    heard = sense.loudest(agents, emitters, walls, k=2)
    Oracle(sense, agents, emitters, known, rows=range(4)).check(jax.tree.map(lambda rows: rows[:, 0], heard))
    assert heard.walls.any()


@native_builds
@scenes_with_solids
def test_hostile_values_in_the_operands_of_solids_and_terrain(backend, scene):
    agents, emitters, walls, _ = among_solids(*scene)
    sense = vx.Sounds(occlusion=np.full(agents.count, 0.5), backend=backend)

    def check(agents, emitters, walls):
        heard = jax.device_get(sense.loudest(agents, emitters, walls, k=2))
        assert ((heard.index >= -1) & (heard.index < emitters.count)).all()
        assert not np.isnan(heard.loudness).any()
        ends = agents.position[:16], emitters.position[:16]
        assert jax.device_get(vx.count_walls(*ends, walls, backend=backend)).shape == (16,)

    # With the rest left whole, rays do reach the arrays of pieces, planes, posts and bricks.
    shared = jax.tree.leaves((walls.shape.convex, walls.terrain and walls.terrain.grid))
    for seed, share in enumerate([0.002, 0.1, 0.5, 1]):
        rng = np.random.default_rng(seed)
        check(*spoiled((agents, emitters, walls), rng, share))
        for only in [walls.index.leaves, *shared]:
            check(agents, emitters, spoiled(walls, rng, share, only))


@native_builds
def test_hostile_walls_that_are_made_inside_jit_block_nothing_else(backend):
    agents, emitters, walls = town(0)
    sense = vx.Sounds(occlusion=0.5, backend=backend)
    bad = np.arange(walls.count) < 60
    position = np.where(bad[:, None], np.resize(FLOATS[:6], (walls.count, 3)), walls.position)
    size = np.where(bad[:, None], np.resize(FLOATS[[0, 6, 7, 8]], (walls.count, 3)), walls.size)
    hostile = jax.jit(walls.update)(position=position, size=size)
    expected = sense.perceive(agents, emitters, walls.update(active=~bad))
    chex.assert_trees_all_equal(sense.perceive(agents, emitters, hostile), expected)


def test_an_index_of_the_wrong_shape_is_refused():
    (agents, emitters, walls), other = town(0), town(1, walls=90)[2]
    sense = vx.Sounds(occlusion=0.5, backend="native")
    mixed = mapped_unseen(lambda leaf: other.index.bounds if leaf is walls.index.bounds else leaf, walls)
    with pytest.raises(Exception, match="the wall index is damaged"):
        jax.block_until_ready(sense.perceive(agents, emitters, mixed))


@native_builds
def test_an_agents_answer_does_not_depend_on_its_neighbours(backend):
    """A thin crowd, a dense one and a tiny world take different paths through the kernel."""
    agents, emitters, walls = town(0, agents=3000, sources=1500)
    sense = vx.Sounds(occlusion=0.7, backend=backend)
    everyone = sense.perceive(agents, emitters, walls)
    for count in (9, 40, 300):
        few = sense.perceive(agents.update(active=np.arange(3000) < count), emitters, walls)
        chex.assert_trees_all_equal(*jax.tree.map(lambda rows, count=count: rows[:count], (few, everyone)))


def test_calls_from_several_python_threads():
    sense = vx.Sounds(occlusion=0.5, backend="native")
    towns = [town(seed) for seed in range(4)]
    expected = [sense.perceive(*scene) for scene in towns]
    with ThreadPoolExecutor(8) as pool:
        got = list(pool.map(lambda i: jax.block_until_ready(sense.perceive(*towns[i % 4])), range(400)))
    chex.assert_trees_all_equal(got, expected * 100)


@pytest.mark.parametrize("backend", ["native", "xla"])
def test_a_crowd_large_enough_to_be_sorted_in_shares(backend):
    agents, emitters, walls = town(0, agents=70_000)
    agents = agents.update(active=np.arange(70_000) % 7 > 0, position=agents.position.at[5].set(1e7))
    sense = vx.Sounds(occlusion=0.5, backend=backend)
    Oracle(sense, agents, emitters, walls, rows=range(5, 70_000, 1_999)).check(sense.perceive(agents, emitters, walls))


@pytest.mark.slow
def test_the_same_bits_with_any_number_of_threads():
    program = TESTS / "support" / "programs" / "with_threads.py"
    digests = subprocess.check_output([sys.executable, program, "1", "2", "3", "8"], text=True).split()
    assert len(digests) == 4
    assert len(set(digests)) == 1


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's count of resident pages")
@pytest.mark.slow
def test_soak_of_a_million_ticks_keeps_memory_flat():
    agents, emitters, walls = town(0, 8, 8, 8)
    sense = vx.Sounds(occlusion=0.5, backend="native")

    @jax.jit
    def run(state, ticks):
        def tick(step, state):
            return sense.tick(state, agents.update(position=agents.position + step % 50), emitters, walls)[0]

        return jax.lax.fori_loop(0, ticks, tick, state)

    def resident_bytes_after(ticks):
        assert run(sense.init(agents), jnp.int32(ticks)).mask.any()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    before = resident_bytes_after(50_000)
    assert resident_bytes_after(1_000_000) - before < 8e6  # The smallest leak, one malloc a tick, is 32 MB.
