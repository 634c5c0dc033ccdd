"""Every back end against the reference, on seeded scenes.

A new shape costs a compilation and a new scene next to nothing, so there are few layouts and many scenes in each.
"""

from functools import cache, partial
from itertools import product

import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.optimiser import optimised
from tests.support.oracle import Oracle, WallOracle
from tests.support.recipes import Layout, make_scene, oracle_arguments, recipes_for

SENSES = {"sounds": vx.Sounds, "hearing": vx.Hearing}
SEEDS = range(2)

# Each layout, and the calls that are made in it. A back end may search a few walls differently from many.
LAYOUTS = {
    Layout(33, 24, 80): ("perceive", "loudest", "pairwise"),
    Layout(17, 17, 24): ("loudest",),
    Layout(5, 100, 24): ("loudest",),  # Enough sources for a tree of them.
    Layout(17, 17, 65, "outline"): ("loudest", "pairwise"),
    Layout(17, 17, 24, "rectangles"): ("perceive",),
}
CASES = [(layout, recipe) for layout in LAYOUTS for recipe in recipes_for(layout)]
MIXED = Layout(33, 24, 70, edges=70)
LAYOUTS[MIXED] = ("loudest",)
CASES += [(MIXED, recipe) for recipe in recipes_for(MIXED) if recipe.endswith(("unchanged", "loud", "everything"))]


def name(value):
    return "{3}-{0}x{1}x{2}+{4}".format(*value).removesuffix("+0") if isinstance(value, Layout) else None


scene_of = cache(make_scene)


@cache
def oracle_of(sense, *key):
    return Oracle(**oracle_arguments(scene_of(*key), sense))


@cache
def walls_of(*key):
    scene = scene_of(*key)
    walls = (vx.Outline if hasattr(scene.walls, "start") else vx.Walls).create(**vars(scene.walls))
    return walls if scene.outline is None else (walls, vx.Outline.create(**vars(scene.outline)))


@cache
def operands_of(sense, *key):
    scene = scene_of(*key)
    operands = {"agents": vx.Agents.create(**vars(scene.agents)), "walls": walls_of(*key), "mask": scene.mask}
    if sense == "sounds":
        return operands | {"emitters": vx.Emitters.create(**vars(scene.emitters))}
    areas = vx.SafeAreas.create(**vars(scene.safe_areas))
    return operands | {"noises": vx.Noises.create(**vars(scene.noises)), "safe_areas": areas, "serials": scene.serials}


@cache
def sense_of(sense, *key):
    return SENSES[sense](**vars(getattr(scene_of(*key), sense)))


@partial(jax.jit, static_argnames="call")
def ask(sense, call, operands):
    return getattr(sense, call)(**operands)


ask_optimised = optimised(ask, static_argnames="call")
found_right = set()


def assert_agrees(backend, sense, calls, *key, ask=ask):
    configured, oracle = sense_of(sense, *key).configure(backend=backend), oracle_of(sense, *key)
    for call in calls:
        heard = jax.device_get(ask(configured, call, operands_of(sense, *key)))
        # Back ends often give the same bits, which need judging only once.
        answer = sense, call, key, *((leaf.shape, leaf.tobytes()) for leaf in jax.tree.leaves(heard))
        if answer in found_right:
            continue
        try:
            (oracle.check_pairwise if call == "pairwise" else oracle.check)(heard)
        except AssertionError as error:
            error.add_note(f"in {sense}.{call}, on make_scene{key}")
            raise
        found_right.add(answer)


@pytest.mark.parametrize(("layout", "recipe"), CASES, ids=name)
@pytest.mark.parametrize("sense", SENSES)
def test_scene(backend, sense, layout, recipe):
    """XLA's optimiser changes how the `xla` back end rounds, but cannot reach into a native kernel."""
    for seed in SEEDS:
        assert_agrees(
            backend, sense, LAYOUTS[layout], recipe, layout, seed, ask=ask_optimised if backend == "xla" else ask
        )


@pytest.mark.parametrize(
    ("sense", "call", "layout"),
    [
        ("hearing", "perceive", Layout(17, 17, 24, losses=True)),
        pytest.param("sounds", "loudest", Layout(17, 40, 80, losses=True), marks=pytest.mark.slow),
        ("sounds", "pairwise", Layout(17, 17, 9, edges=24, losses=True)),
    ],
    ids=name,
)
def test_losses(backend, sense, call, layout):
    """In a small world, in a tree, and in the second of two tables."""
    for recipe in recipes_for(layout):
        if recipe.endswith(("equally_loud", "occlusion_zero", "upright_walls", "everything")):
            assert_agrees(backend, sense, [call], recipe, layout, 0)


@pytest.mark.parametrize("layout", [Layout(0, 2, 2), Layout(2, 0, 2), Layout(2, 0, 0)], ids=name)
@pytest.mark.parametrize("sense", SENSES)
def test_no_agents_or_no_sources(backend, sense, layout):
    assert_agrees(backend, sense, ["perceive", "loudest", "pairwise"], "town-unchanged", layout, 0)


@pytest.mark.slow
def test_sizes_at_the_ends_of_registers(backend):
    sizes = [
        ("sounds", "loudest", Layout(1, 1, 1)),
        ("hearing", "perceive", Layout(15, 63, 0)),
        ("sounds", "perceive", Layout(65, 64, 64)),
    ]
    if backend != "xla":  # It has no registers to fill, and takes seconds to compile each size.
        sizes += [
            ("hearing", "perceive", Layout(16, 16, 16)),
            ("sounds", "perceive", Layout(63, 65, 15)),
            ("hearing", "loudest", Layout(64, 15, 63)),
            ("hearing", "perceive", Layout(257, 9, 17)),
            ("sounds", "loudest", Layout(7, 257, 257)),
        ]
    for (sense, call, layout), recipe in product(sizes, ["town-unchanged", "lattice-unchanged", "town-equally_loud"]):
        assert_agrees(backend, sense, [call], recipe, layout, 0)


@pytest.mark.parametrize("recipe", ["town-unchanged", "town-threshold_zero", "town-tower", "town-everything"])
@pytest.mark.parametrize("sense", SENSES)
def test_few_agents_among_thousands(backend, sense, recipe):
    assert_agrees(backend, sense, ["perceive"], recipe, Layout(9, 3000, 4200), 0)


@cache
def crowd(sense):
    """A crowd as most users make one, from positions and scalars, with the oracle reading the API's own objects."""
    scene = make_scene("town-unchanged", Layout(4200, 300, 300))
    agents = vx.Agents.create(scene.agents.position)
    sources = (vx.Emitters if sense == "sounds" else vx.Noises).create(scene.emitters.position)
    walls = vx.Walls.create(scene.walls.position, scene.walls.size)
    configured = SENSES[sense](occlusion=0.5)
    rows = [*range(0, 4200, 100), 4199]
    operands = {"agents": agents, "emitters" if sense == "sounds" else "noises": sources, "walls": walls}
    return configured, operands, Oracle(configured, agents, sources, walls, rows=rows)


@pytest.mark.parametrize("sense", SENSES)
@pytest.mark.slow
def test_sample_of_a_crowd_with_scalar_options(backend, sense):
    configured, operands, oracle = crowd(sense)
    oracle.check(ask(configured.configure(backend=backend), "perceive", operands))


@pytest.mark.parametrize("threshold", [0.05, np.full(3, 0.05)], ids=["scalar", "array"])
def test_default_sound_is_heard_at_exactly_100_studs(backend, threshold):
    agents = vx.Agents.create([[100, 0, 0], [0, -60, 80], [100.01, 0, 0]])
    sense = vx.Sounds(threshold=threshold, backend=backend)
    heard = optimised(vx.Sounds.perceive)(sense, agents, vx.Emitters.create([[0, 0, 0]]))
    assert heard.mask.tolist() == [True, True, False]


@cache
def wall_question(layout, recipe):
    """Segments from each agent to some of the sources."""
    scene = scene_of(recipe, layout, 0)
    arguments = {
        "listener": scene.agents.position[:, None],
        "source": scene.emitters.position[None, :12],
        "owner": scene.agents.id[:, None],
        "part": scene.emitters.part[None, :12],
    }
    if layout.walls == 80:  # The other layouts try the defaults.
        arguments |= {"margin": scene.sounds.margin[:, None], "limit": scene.sounds.occlusion_walls[:, None] + 0.5}
    return arguments, WallOracle(walls=scene.all_walls(), exact=scene.exact, **arguments)


GEOMETRY = (
    "unchanged",
    "floor_height",
    "upright_walls",
    "far_away",
    "tower",
    "outliers",
    "one_spot",
    "lone_rows",
    "wall_weights",
    "bodies_and_parents",
    "everything",
)
WALL_CASES = [(layout, recipe) for layout, recipe in CASES if recipe.endswith(GEOMETRY) and layout.sources < 100]


@pytest.mark.parametrize(("layout", "recipe"), WALL_CASES, ids=name)
def test_count_walls(backend, layout, recipe):
    arguments, oracle = wall_question(layout, recipe)
    oracle.check(vx.count_walls(walls=walls_of(recipe, layout, 0), backend=backend, **arguments))
