"""The Arm build against the reference. `.ci/arm` runs this under qemu, where each new shape is slow to compile."""

import platform
from functools import partial

import jax
import pytest

import vluxy_jax as vx
from tests.support import floor_plans
from tests.support.oracle import Oracle
from tests.support.recipes import Layout, make_scene, oracle_arguments
from vluxy_jax.cli.commands import doctor

SENSES = {"sounds": vx.Sounds, "hearing": vx.Hearing}
RECIPES = [
    "town-unchanged",
    "town-broken_rows",
    "town-wall_weights",
    "town-everything",
    "lattice-unchanged",
    "lattice-ties",
    "lattice-equally_loud",
]
CASES = {
    "small world of boxes": ("sounds", "perceive", Layout(17, 17, 24), "native:neon"),
    "small world of edges": ("hearing", "loudest", Layout(17, 17, 24, "outline"), "native:portable"),
    "trees of boxes": ("hearing", "perceive", Layout(33, 100, 80), "native:neon"),
    "all pairs": ("sounds", "pairwise", Layout(17, 17, 24), "native:neon"),
    "trees of edges": ("sounds", "loudest", Layout(33, 100, 80, "outline"), "native:neon"),
}


def test_neon_is_offered_and_preferred():
    assert platform.machine() == "aarch64"
    assert vx.available_backends() == ("auto", "xla", "native", "native:neon", "native:portable")
    assert "uses native:neon" in doctor.report()


@partial(jax.jit, static_argnames="call")
def ask(sense, call, operands):
    return getattr(sense, call)(**operands)


def operands_of(scene, sense):
    walls = (vx.Outline if hasattr(scene.walls, "start") else vx.Walls).create(**vars(scene.walls))
    operands = {"agents": vx.Agents.create(**vars(scene.agents)), "walls": walls, "mask": scene.mask}
    if sense == "sounds":
        return operands | {"emitters": vx.Emitters.create(**vars(scene.emitters))}
    areas = vx.SafeAreas.create(**vars(scene.safe_areas))
    return operands | {"noises": vx.Noises.create(**vars(scene.noises)), "safe_areas": areas, "serials": scene.serials}


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("case", CASES)
def test_scene(case, recipe):
    sense, call, layout, backend = CASES[case]
    scene = make_scene(recipe, layout)
    configured = SENSES[sense](**vars(getattr(scene, sense)), backend=backend)
    heard = jax.device_get(ask(configured, call, operands_of(scene, sense)))
    oracle = Oracle(**oracle_arguments(scene, sense))
    (oracle.check_pairwise if call == "pairwise" else oracle.check)(heard)


@pytest.mark.parametrize("change", ["loud_doors", "wide_margin"])
def test_sound_round_corners(change):
    scene = floor_plans.make_scene(floor_plans.make_floor("rectangles"), change, 17, 5)
    agents, emitters = vx.Agents.create(**vars(scene.agents)), vx.Emitters.create(**vars(scene.emitters))
    sense = vx.Sounds(**vars(scene.sounds), backend="native:neon")
    operands = {"agents": agents, "emitters": emitters, "walls": scene.walls, "mask": scene.mask}
    Oracle(**oracle_arguments(scene, "sounds")).check(jax.device_get(ask(sense, "perceive", operands)))
