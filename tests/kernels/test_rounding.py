"""Quotients, roots and powers, and the ties that hang on them, with a card's rounding and on the default device."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.card_rounding import as_on_a_card
from tests.support.optimiser import optimised
from tests.support.oracle import Oracle
from tests.support.recipes import Layout, make_scene, oracle_arguments
from vluxy_jax import _rounding as rounding
from vluxy_jax.kernels import laws

COUNT = 200_000
TINY, HUGE = np.finfo(np.float32).tiny, np.finfo(np.float32).max
SPECIAL = np.float32([0, -0.0, 1, -1, 3, TINY, HUGE, np.inf, -np.inf, np.nan])

on_both = pytest.mark.parametrize("compiled", [as_on_a_card, optimised], ids=["emulated", "real"])


def normal_floats(seed):
    """Of any exponent. Half lie next to a power of two, where an estimate may fall in another binade."""
    rng = np.random.default_rng(seed)
    fraction = np.where(rng.random(COUNT) < 0.5, rng.integers(1 << 23, size=COUNT), rng.integers(-4, 5, COUNT))
    return (rng.integers(1, 255, COUNT) << 23 | fraction & 0x7FFFFF).astype(np.int32).view(np.float32)


def ulps(a, b):
    return np.asarray(a).view(np.int32) - np.asarray(b).view(np.int32)


def test_the_emulation_is_up_to_two_ulps_out():
    a, b = np.random.default_rng(0).uniform(1, 100, (2, 1000)).astype(np.float32)
    quotient, root = as_on_a_card(lambda a, b: (a / b, jnp.sqrt(a)))(a, b)
    assert set(ulps(quotient, a / b)) == set(ulps(root, np.sqrt(a))) == {-2, -1, 0, 1, 2}


@on_both
def test_quotients_are_numpys(compiled):
    whole = np.arange(1, 301, dtype=np.float32)
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (2, COUNT))
    pairs = [signs * [normal_floats(1), normal_floats(2)], np.meshgrid(whole, whole), np.meshgrid(SPECIAL, SPECIAL)]
    a, b = np.concatenate([np.reshape(pair, (2, -1)) for pair in pairs], 1)
    with np.errstate(all="ignore"):
        truth, expected = np.abs(a.astype(np.float64) / b), a / b
    got = np.asarray(compiled(rounding.divide)(a, b))
    underflows, overflows = (truth > 0) & (truth <= TINY), (truth > HUGE) & (truth < np.inf)
    np.testing.assert_array_equal(got[~underflows & ~overflows], expected[~underflows & ~overflows])
    assert (np.abs(got[underflows]) < 2 * TINY).all()
    assert (np.abs(got[overflows]) > HUGE / 2).all()


@on_both
def test_roots_are_numpys(compiled):
    """The root of any float has the mantissa of that of one from 1 to 4."""
    from_1_to_4 = np.arange(127 << 23, 129 << 23, 17, dtype=np.int32).view(np.float32)
    x = np.concatenate([normal_floats(0), from_1_to_4, np.arange(4096, dtype=np.float32) ** 2, SPECIAL])
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(compiled(rounding.sqrt)(x), np.sqrt(x))


@on_both
def test_powers_are_close_and_exact_ones_are_exact(compiled):
    rng = np.random.default_rng(0)
    exact = [(0.5, walls) for walls in range(100)] + [(0.75, 3), (0.25, 1.5), (2**-16, 0.125), (0.3, 1), (0.3, 0)]
    exact += [(1, 1e20), (1, 0.3), (0.99, 1e20), (0, 0), (0, 0.5), (0, 2)]
    others = np.stack([rng.uniform(0.01, 1, 5000), rng.integers(12 << 20, size=5000) / 2**20], 1)
    base, walls = np.concatenate([exact, others]).astype(np.float32).T
    got, expected = compiled(laws.muffle)(base, walls), (base.astype(np.float64) ** walls).astype(np.float32)
    np.testing.assert_array_equal(got[: len(exact)], expected[: len(exact)])
    np.testing.assert_allclose(got, expected, rtol=2e-6)


@on_both
def test_broadcasting_batching_and_slopes(compiled):
    def everything(a, b):
        outer = jax.vmap(jax.vmap(rounding.divide, (None, 0)), (0, None))(a, b)
        slopes = jax.vmap(jax.grad(lambda a, b: rounding.divide(rounding.sqrt(a), b), (0, 1)))(a, b)
        return outer, rounding.divide(a[:, None], b[None]), slopes

    a, b = np.random.default_rng(0).uniform(1, 100, (2, 9)).astype(np.float32)
    outer, broadcast, slopes = compiled(everything)(a, b)
    for quotients in (outer, broadcast):
        np.testing.assert_allclose(quotients, a[:, None] / b, rtol=0 if compiled is as_on_a_card else 2e-7)
    np.testing.assert_allclose(slopes, [0.5 / np.sqrt(a) / b, -np.sqrt(a) / b**2], rtol=2e-6)


def test_the_default_sound_is_heard_at_exactly_100_studs_on_a_card():
    """Each agent has a world of its own scale, so that no one quotient can be right by luck."""
    scale = np.arange(1, 41, dtype=np.float32)

    def hear(scale):
        agents = vx.Agents.create(scale * jnp.array([[100, 0, 0], [0, -60, 80], [100.01, 0, 0]]))
        emitters = vx.Emitters.create([[0, 0, 0]], min_distance=10 * scale)
        return vx.Sounds(backend="xla").perceive(agents, emitters).mask

    assert as_on_a_card(jax.vmap(hear))(scale).tolist() == [[True, True, False]] * len(scale)


TIES = ["ties", "equally_loud", "one_spot", "threshold_zero", "per_agent_options", "wall_weights", "unchanged"]


@pytest.mark.parametrize(
    ("name", "layout"), [("sounds", Layout(12, 40, 24)), ("hearing", Layout(12, 24, 80))], ids=["sounds", "hearing"]
)
@pytest.mark.slow
def test_ties_on_a_card(name, layout):
    """The bounds of the tree of sounds, and of the tree of walls, use the inexact division."""
    loudest = as_on_a_card(lambda sense, scene, extras: sense.loudest(*scene, **extras))
    for recipe in [f"{place}-{change}" for place in ("lattice", "town") for change in TIES]:
        scene = make_scene(recipe, layout)
        extras = {"mask": scene.mask}
        if name == "sounds":
            sense, sources = vx.Sounds(**vars(scene.sounds), backend="xla"), vx.Emitters.create(**vars(scene.emitters))
        else:
            sense, sources = vx.Hearing(**vars(scene.hearing), backend="xla"), vx.Noises.create(**vars(scene.noises))
            extras |= {"safe_areas": vx.SafeAreas.create(**vars(scene.safe_areas)), "serials": scene.serials}
        operands = vx.Agents.create(**vars(scene.agents)), sources, vx.Walls.create(**vars(scene.walls))
        heard = loudest(sense, operands, extras)
        Oracle(**oracle_arguments(scene, name)).check(heard)
        if scene.exact:  # The oracle would excuse a distance that is an ulp out.
            np.testing.assert_array_equal(heard.distance[heard.mask], distances(scene, sources, heard)[heard.mask])


def distances(scene, sources, heard):
    offset = np.asarray(sources.position)[heard.index] - scene.agents.position[:, None]
    return np.sqrt(np.square(offset).sum(2))
