import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from vluxy_jax import metres

LEVELS, PER_DB = np.array([0.0, 20, 60]), np.log(10) / 20
# Each function, its arguments, its values and its slopes.
CONVERSIONS = [
    (metres.from_db, LEVELS, [2e-5, 2e-4, 2e-2], np.multiply([2e-5, 2e-4, 2e-2], PER_DB)),
    (metres.to_db, np.array([0, 2e-4, 2e-2]), [-np.inf, 20, 60], [0, 5e3 / PER_DB, 50 / PER_DB]),
    (metres.occlusion_from_db, np.array([0, 20, np.inf]), [1, 0.1, 0], [-PER_DB, -0.1 * PER_DB, 0]),
    (lambda level: metres.volume_from_db(level, 2), LEVELS[:2], [1e-5, 1e-4], [1e-5 * PER_DB, 1e-4 * PER_DB]),
    (lambda near: metres.volume_from_db(100, near), np.array([1.0, 4]), [2, 0.5], [-2, -0.125]),
]


@pytest.mark.parametrize(("convert", "given", "values", "slopes"), CONVERSIONS)
def test_conversions_take_arrays_and_work_under_jit_and_grad(convert, given, values, slopes):
    for found in (convert(given), convert(given.tolist()), convert(jnp.asarray(given)), jax.jit(convert)(given)):
        np.testing.assert_allclose(found, values, rtol=1e-5)
    assert isinstance(convert(float(given[1])), float)
    np.testing.assert_allclose(jax.jit(jax.vmap(jax.grad(convert)))(given), slopes, rtol=1e-5)


def test_known_values_are_checked_and_traced_ones_clamped():
    for call, cause in [
        (lambda: metres.from_db([60, np.nan]), "from -300 to 300 dB, not nan"),
        (lambda: metres.occlusion_from_db(jnp.array([3, -1])), "zero or more dB, not -1"),
        (lambda: metres.volume_from_db(90, [1, 0]), "above zero, not 0"),
        (lambda: metres.sounds(threshold=1, threshold_db=60), "set the same thing"),
        (lambda: metres.hearing(threshold_db=60), "pass range or min_strength"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert jax.jit(metres.occlusion_from_db)(-5) == 1
    assert jax.jit(metres.volume_from_db)(jnp.zeros((3, 1)), jnp.ones(2)).shape == (3, 2)


def room(kind, scale=1):
    """A wall half a metre from the source."""
    wall = vx.Walls.create([[2.5 * scale, 0]], size=[0.1 * scale, 3 * scale])
    return vx.Agents.create([[0, 0]]), kind.create([[3 * scale, 0]]), wall


@pytest.mark.parametrize(
    ("in_studs", "in_metres", "kind"),
    [(vx.Sounds, metres.sounds, vx.Emitters), (vx.Hearing, metres.hearing, vx.Noises)],
)
def test_a_margin_that_swallows_a_small_world_warns_and_the_senses_for_metres_count_the_wall(in_studs, in_metres, kind):
    with pytest.warns(UserWarning, match=rf"this world is 3 across.*vx\.metres\.{in_metres.__name__}") as caught:
        assert in_studs(occlusion=0.5).perceive(*room(kind)).walls == 0
    assert caught[0].filename == __file__
    sense = in_metres(wall_loss_db=6)
    assert sense.perceive(*room(kind)).walls == 1
    assert (sense.occlusion, sense.outline_margin) == pytest.approx((0.5012, 0.001), rel=1e-4)
    assert in_metres(margin=0.75, occlusion=0.5).perceive(*room(kind)).walls == 0
    # Warnings are errors here, so these show that none is given.
    assert in_studs().perceive(*room(kind)).mask
    assert in_studs(occlusion=0.5).perceive(*room(kind, 4.5)).walls == 1


def test_a_small_world_warns_once():
    world = vx.World()
    world.add_sense(vx.Sounds(occlusion=0.5))
    ears = world.add_sense(vx.Hearing(occlusion=0.5))
    world.agents.add("guard", (100, 0, 0))
    world.sounds.add("radio", (103, 0, 0))
    world.walls.add("screen", (102.5, 0, 0), size=(0.1, 2, 2))
    with pytest.warns(UserWarning, match="Sounds counts no wall within 1"):
        world.tick(0)
    ears.signal.fire((103, 0, 0))
    with pytest.warns(UserWarning, match="Hearing counts no wall within 2") as caught:
        world.tick(1)
    assert len(caught) == 1
