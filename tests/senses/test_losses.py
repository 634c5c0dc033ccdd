"""Walls that have a loss of their own. The comparisons with the reference are in tests/kernels and tests/corners."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

import vluxy_jax as vx
from tests.support.floor_plans import both_ways, edges_round
from vluxy_jax.kernels import native
from vluxy_jax.kernels.formulas import less_by
from vluxy_jax.tuning import Problem, smooth

needs_warps = pytest.mark.skipif(not native.load(native.CUDA_ON_HOST), reason="the emulated kernel was not built")

# From the source on: a door of 22 dB, a plain wall, and one that has both a weight and 6 dB.
ROW = vx.Walls.create([[10, 0], [20, 0], [30, 0]], [1, 40], weight=[0, 1, 1], loss_db=[22, 0, 6])
SOUND = vx.Emitters.create([[0, 0]], volume=1, min_distance=100)
ALONG = vx.Agents.create([[5, 0], [15, 0], [25, 0], [35, 0]])

# A wall of 60 dB with a doorway, in which a door of 22 dB is shut. The straight line misses the doorway.
WALL = edges_round(shapely.box(-0.1, -100, 0.1, 100) - shapely.box(-1, 0, 1, 1))
EDGES = np.array([*WALL, *both_ways([((0, 0), (0, 1))])], float)
ROOMS = vx.Outline.create(EDGES[:, 0], EDGES[:, 1], 0, loss_db=[60] * 8 + [22] * 2).with_corners(doors=[8, 9])
ALARM, GUARD = vx.Emitters.create([[-4, 0.5]], volume=1, min_distance=1), vx.Agents.create([[4, -3]])
BENDING = vx.metres.sounds(threshold=1e-4, wavelength=0.68)


def left_by(loss_db):
    return 10 ** (-np.asarray(loss_db, float) / 20)


def with_door(is_shut):
    return ROOMS.update(active=(jnp.arange(10) < 8) | is_shut)


def test_a_loss_is_outside_occlusion_and_its_limit(backend):
    for occlusion, limit in [(0.5, 3), (1, 3), (0, 3), (0.5, 0), (0.5, 1)]:
        sense = vx.Sounds(threshold=0, occlusion=occlusion, occlusion_walls=limit, backend=backend)
        heard, walls = sense.perceive(ALONG, SOUND, ROW), np.minimum([0, 0, 1, 2], limit) * (occlusion < 1)
        assert_allclose(heard.loudness, occlusion**walls * left_by([0, 22, 22, 28]), rtol=1e-6)
        assert_array_equal(heard.walls, walls)
    assert vx.count_walls(ALONG.position, [0, 0], ROW, backend=backend).tolist() == [0, 0, 1, 2]


def test_the_factor_never_rises():
    losses = np.float32([0, *np.geomspace(1e-6, 700, 5000), 800, np.inf])
    shares = np.asarray(jax.jit(less_by)(np.ones_like(losses), losses))
    assert (shares[0], shares[-2], shares[-1]) == (1, 0, 0)
    assert (np.diff(shares) <= 0).all()
    assert_allclose(shares[losses < 200], left_by(losses[losses < 200]), rtol=3e-6)


def test_it_has_the_same_bits_on_every_back_end(backend):
    sense = vx.Sounds(threshold=0, occlusion=1, backend=backend)
    assert_array_equal(sense.perceive(ALONG, SOUND, ROW).loudness, less_by(jnp.ones(4), jnp.float32([0, 22, 22, 28])))


def test_walls_without_losses_have_no_leaf_for_them():
    plain = vx.Walls.create(ROW.position, ROW.size, weight=ROW.weight)
    assert plain.loss_db is None
    assert len(jax.tree.leaves(ROW)) == len(jax.tree.leaves(plain)) + 1
    ways_to_change = (
        lambda walls, loss_db: walls.update(loss_db=loss_db),
        lambda walls, loss_db: walls.update(loss_db=loss_db, active=True),
        lambda walls, loss_db: dataclasses.replace(walls, loss_db=loss_db),
    )
    for change in ways_to_change:
        jax.tree.map(assert_array_equal, change(ROW, None), plain)
        jax.tree.map(assert_array_equal, change(plain, [22, 0, 6]), ROW)
    doubled = jax.tree.map(lambda leaf: 2 * leaf if leaf is ROW.loss_db else leaf, ROW)
    jax.tree.map(assert_array_equal, doubled, ROW.update(loss_db=[44, 0, 12]))
    assert ROW.update(loss_db=3).index.leaves is ROW.index.leaves


def test_bad_losses_are_refused():
    with pytest.raises(ValueError, match="Walls: loss_db must be zero or more"):
        ROW.update(loss_db=-1)
    with pytest.raises(ValueError, match=r"Outline: loss_db must .*\[10\]"):
        vx.Outline.create(EDGES[:, 0], EDGES[:, 1], loss_db=[1, 2])
    with pytest.raises(ValueError, match="wall 0 is not a door"):
        ROOMS.update(loss_db=None)
    assert ROOMS.update(weight=1, loss_db=None).corners is ROOMS.corners


def test_gradients_pass_through_losses():
    def loudness(volume, occlusion):
        sense = vx.Sounds(threshold=0, occlusion=occlusion)
        return sense.perceive(ALONG, SOUND.update(volume=volume), ROW).loudness[3]

    slopes = jax.jit(jax.grad(loudness, (0, 1)))
    assert_allclose(slopes(1.0, 0.5), np.array([0.25, 1]) * left_by(28), rtol=1e-5)
    assert_allclose(slopes(1.0, 1.0), np.array([1, 2]) * left_by(28), rtol=1e-5)


@pytest.mark.parametrize(
    "backend", ["auto", pytest.param(f"native:{native.CUDA_ON_HOST}", marks=[pytest.mark.slow, needs_warps])]
)
def test_a_shut_door_takes_its_loss_off_the_way_round_once(backend):
    def loudness(volume, is_shut, occlusion, limit):
        sense = BENDING.configure(occlusion=occlusion, occlusion_walls=limit, backend=backend)
        return sense.perceive(GUARD, ALARM.update(volume=volume), with_door(is_shut)).loudness[0]

    both = jax.jit(jax.vmap(jax.value_and_grad(loudness), (None, 0, None, None)))
    for options in [(1.0, 3), (0.0, 3), (0.5, 0)]:
        (opened, shut), slopes = both(1.0, jnp.array([False, True]), *options)
        assert opened > 0.01
        assert_allclose(shut / opened, left_by(22), rtol=1e-5)
        assert_allclose(slopes, [opened, shut], rtol=1e-5)


def test_explanations_name_the_walls_that_have_only_a_loss():
    verdicts = [each for (each,) in vx.Sounds(threshold=0.05, occlusion=1).explain(ALONG, SOUND, ROW)]
    assert [each.crossed for each in verdicts] == [(), (0,), (1, 0), (2, 1, 0)]
    assert [each.loss_db for each in verdicts] == [0, 22, 22, 28]
    assert [each.reason for each in verdicts] == ["heard", "heard", "heard", "walls"]
    assert_allclose([each.loudness for each in verdicts], left_by([0, 22, 22, 28]), rtol=1e-6)


@pytest.mark.slow
def test_and_the_doors_that_have():
    ((shut,),), ((opened,),) = (BENDING.explain(GUARD, ALARM, with_door(is_shut)) for is_shut in (True, False))
    assert (len(shut.corners), shut.walls, shut.loss_db, shut.crossed) == (1, 0, 22, (8,))
    assert (opened.corners, opened.loss_db, opened.crossed) == (shut.corners, 0, ())
    assert_allclose(shut.loudness, shut.roll_off * shut.detour_share * left_by(22), rtol=1e-5)


@pytest.mark.parametrize("blur", [None, 0.01])
def test_the_smooth_sense_has_losses_and_their_slopes(blur):
    sense = vx.Sounds(threshold=0.01, occlusion=0.5, occlusion_walls=1)

    def odds(loss_db):
        return smooth(sense, 1, blur).log_odds(ALONG, SOUND, ROW.update(loss_db=loss_db))

    values, slopes = jax.jit(lambda at: (odds(at), jax.jacfwd(odds)(at)))(ROW.loss_db)
    assert_allclose(values, np.log(left_by([0, 22, 22, 28]) * [1, 1, 0.5, 0.5] / 0.01), atol=1e-3)
    assert_allclose(slopes, np.log(left_by(np.tri(4, 3, -1))), atol=1e-3)


@pytest.mark.slow
def test_so_it_has_through_doors():
    def odds(loss_db):
        return smooth(BENDING, 1).log_odds(GUARD, ALARM, ROOMS.update(loss_db=loss_db))[0]

    value, slopes = jax.jit(jax.value_and_grad(odds))(ROOMS.loss_db)
    assert_allclose(value, np.log(BENDING.perceive(GUARD, ALARM, ROOMS).loudness[0] / 1e-4), atol=1e-4)
    assert_allclose(slopes, np.log(left_by(np.eye(10)[8])), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("free", ["weight", "position"])
def test_a_fit_sees_losses_whatever_is_free(free):
    """The guard hears the alarm at this threshold only if the door's loss is forgotten."""
    sense = BENDING.configure(threshold=0.02, occlusion=0.5)
    assert sense.perceive(GUARD, ALARM, with_door(False)).mask[0]
    problem = Problem.create(sense, GUARD, ALARM, ROOMS, heard=[False], free=[free])
    assert jax.jit(Problem.loss)(problem, problem.params, 0.01) < 0.06
    if free == "weight":  # Their losses keep the walls shut, so their weights may start from 0.
        assert_allclose(problem.apply(problem.params).walls.weight, 0, atol=1e-6)
        assert problem.apply(problem.project({"weight": jnp.ones(10)})).walls.weight.min() > 0


def test_a_world_keeps_losses(tmp_path):
    world = vx.World(dimensions=2)
    world.agents.add("guard", (15, 0))
    world.sounds.add("alarm", (0, 0), volume=1, min_distance=100)
    world.walls.add("door", (10, 0), size=(1, 40), weight=0)
    world.add_sense(vx.Sounds(threshold=0))
    assert world.arrays().walls.loss_db is None

    def loudness(world):
        world.tick(0.0)
        return world.blackboards["guard"]["HeardSoundLoudness"]

    world.walls.update("door", loss_db=22)
    world.outline = vx.Outline.create([[12, -9]], [[12, 9]], weight=0, loss_db=6)
    world.save(tmp_path / "world.json")
    opened = vx.World.restore(tmp_path / "world.json")
    assert opened.walls["door"].loss_db == 22
    assert loudness(opened) == loudness(world) == pytest.approx(left_by(28), rel=1e-6)
    with pytest.raises(ValueError, match="loss_db must be zero or more"):
        world.walls.update("door", loss_db=-1)
