"""Every back end against the reference, with sound going round corners, on seeded plans and on real ones."""

from collections import Counter
from functools import cache, partial

import jax
import pytest

import vluxy_jax as vx
from tests.support.floor_plans import CHANGES, SHARED_FILES, make_floor, make_scene, side_by_side
from tests.support.oracle import Oracle
from tests.support.recipes import oracle_arguments

AGENTS, SOURCES = 19, 6

# The call that is made on each plan, and whether `outline_margin` has a row for each agent.
CALLS = [
    ("far_rectangles", "hearing", "loudest", "one margin"),
    ("grid", "sounds", "loudest", "margin each"),
    ("level", "sounds", "pairwise", "one margin"),
]
# The `xla` back end takes seconds to compile for each plan, and a native one far less.
NATIVE_CALLS = [
    ("polygons", "hearing", "perceive", "one margin"),
    ("open_grid", "hearing", "pairwise", "one margin"),
    ("hall", "sounds", "perceive", "margin each"),
]


@partial(jax.jit, static_argnames="call")
def ask(sense, call, operands):
    return getattr(sense, call)(**operands)


@cache
def question(floor, sense, margins, change, seed=0, sizes=(AGENTS, SOURCES)):
    """The sense, the arguments of its call, and their oracle."""
    scene = make_scene(floor, change, *sizes, seed)
    options = getattr(scene, sense)
    if margins == "one margin":
        options.outline_margin = options.outline_margin[0]
    operands = {"agents": vx.Agents.create(**vars(scene.agents)), "walls": scene.walls, "mask": scene.mask}
    if sense == "sounds":
        operands["emitters"] = vx.Emitters.create(**vars(scene.emitters))
    else:
        areas = vx.SafeAreas.create(**vars(scene.safe_areas))
        operands |= {"noises": vx.Noises.create(**vars(scene.noises)), "safe_areas": areas, "serials": scene.serials}
    kind = vx.Sounds if sense == "sounds" else vx.Hearing
    return kind(**vars(options)), operands, Oracle(**oracle_arguments(scene, sense))


found_right = set()


def assert_agrees(backend, call, *key):
    """Returns the reference's answers that were looked at, as pairs of an agent's row and a `reference.Heard`."""
    sense, operands, oracle = question(*key)
    heard = jax.device_get(ask(sense.configure(backend=backend), call, operands))
    # Back ends often give the same bits, which need judging only once.
    answer = call, key, *(leaf.tobytes() for leaf in jax.tree.leaves(heard))
    if answer not in found_right:
        try:
            (oracle.check_pairwise if call == "pairwise" else oracle.check)(heard)
        except AssertionError as error:
            error.add_note(f"in {call}, on question{key[1:]}")
            raise
        found_right.add(answer)
    return [(row, entry) for row in oracle.rows for entry in oracle.ranked(row, 1 if call == "perceive" else 4)]


def assert_agrees_in_every_scene(backend, name, sense, call, margins):
    floor, ways = make_floor(name), Counter()
    for change in CHANGES:
        for _, heard in assert_agrees(backend, call, floor, sense, margins, change):
            ways["straight" if not heard.corners else "through doors" if heard.walls or heard.loss_db else "round"] += 1
    assert min(ways["straight"], ways["round"]) >= 20
    assert ways["through doors"] >= 10 or not floor.doors.any()


@pytest.mark.parametrize("call", CALLS, ids="-".join)
def test_seeded_plan(backend, call):
    assert_agrees_in_every_scene(backend, *call)


@pytest.mark.slow
@pytest.mark.parametrize("call", NATIVE_CALLS, ids="-".join)
def test_more_seeded_plans(native_backend, call):
    assert_agrees_in_every_scene(native_backend, *call)


@pytest.mark.slow
def test_a_plan_with_losses(backend):
    assert_agrees_in_every_scene(backend, "lossy_grid", "sounds", "loudest", "one margin")


@pytest.mark.slow
@pytest.mark.skipif(not SHARED_FILES, reason="../shared/plans is absent")
def test_shared_plans(backend):
    """They stand side by side, so that one compilation serves them all."""
    count = len(SHARED_FILES)
    key = side_by_side(SHARED_FILES), "sounds", "one margin", "unchanged", 0, (12 * count, 3 * count)
    bent = {SHARED_FILES[row % count] for row, heard in assert_agrees(backend, "pairwise", *key) if heard.corners}
    assert bent == set(SHARED_FILES)
