"""Terrain under JAX's transformations, round corners, and in the smooth senses and the fits."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.grounds import country, ridge
from vluxy_jax.tuning.space import Space

AGENTS, RADIO = vx.Agents.create([[-30, 4, 0]]), vx.Emitters.create([[30, 4, 0]], volume=2)
SENSE, ROUND = vx.Sounds(occlusion=0.5), vx.Sounds(occlusion=0, wavelength=3, threshold=0.001)


def fenced(**more):
    return vx.Walls.create([[20, 4, 0], [0, 4, 38]], [1, 8, 4], **more)


def worlds_may_share_it_or_have_their_own(backend):
    def walls_heard(walls):
        return SENSE.configure(backend=backend).perceive(AGENTS, RADIO, walls).walls[0]

    ground = ridge()  # It is cached, so it must not first be made under jit.

    def lowered(by):
        return ground.update(position=ground.position.at[0, 1].add(-by))

    by = jnp.arange(40.0)
    assert jax.jit(jax.vmap(lambda by: walls_heard(lowered(by + 0.5))))(by).tolist() == [1] * 6 + [0] * 34
    stacked = jax.tree.map(lambda *each: jnp.stack(each), *(fenced(terrain=lowered(by)) for by in (0, 7)))
    assert jax.vmap(walls_heard)(stacked).tolist() == [2, 1]


def test_worlds_may_share_it_or_have_their_own():
    worlds_may_share_it_or_have_their_own("auto")


@pytest.mark.slow
def test_so_they_may_on_xla():
    worlds_may_share_it_or_have_their_own("xla")


def test_sound_goes_round_a_ridge_however_it_is_passed():
    """At y = 4 the ridge ends at x = ±6 and z = ±16."""
    around = 2 * np.hypot(24, 16) + 12
    carried = fenced(terrain=ridge())
    for walls in (ridge().with_corners(height=4), carried.with_corners(doors=[False, True], height=4)):
        heard = ROUND.perceive(AGENTS, RADIO, walls)
        assert heard.distance[0] == pytest.approx(around, abs=0.6)
        assert abs(heard.apparent[0, 2]) > 15


def test_a_bake_follows_no_change_to_the_terrain():
    walls = fenced(terrain=ridge()).with_corners(height=4)
    with pytest.raises(ValueError, match="cannot move or change once its corners are baked"):
        walls.terrain.update(position=0)
    with pytest.raises(ValueError, match="no corners baked"):
        ROUND.perceive(AGENTS, RADIO, walls.update(terrain=ridge()))
    with pytest.raises(ValueError, match="not baked together"):
        ROUND.perceive(AGENTS, RADIO, walls.update(terrain=None))
    with pytest.raises(ValueError, match="doors has row 2, but there are 2 walls"):
        fenced(terrain=ridge()).with_corners(doors=[2], height=4)


def test_no_sound_is_placed_in_the_ground():
    terrain, judge = country()
    points = np.float32(np.random.default_rng(0).uniform(-140, 140, (500, 3)) * [1, 0.3, 0.5])
    is_open = Space(jnp.full(3, -999.0), jnp.full(3, 999.0), terrain).is_open(points)
    assert is_open.tolist() == [not judge.contains(point) for point in points.tolist()]


@pytest.mark.slow
def test_a_blurred_ridge_gives_way_smoothly_as_the_sound_rises():
    """The line from the agent clears the crest, which is a crease between cells, once the sound is at y = 16."""

    def odds(y, blur):
        radio = RADIO.update(position=jnp.stack([30 + (16 - y) / 4, y, 0.0])[None])
        return vx.tuning.smooth(SENSE, 1, blur).log_odds(AGENTS, radio, fenced(terrain=ridge()).update(weight=0))[0]

    sweep, y = jax.jit(jax.vmap(jax.value_and_grad(odds), (0, None))), jnp.linspace(-8, 40, 481)
    (soft, slope), (sharp, _) = sweep(y, 0.5), sweep(y, 1e-4)
    assert np.isfinite(slope).all()
    assert np.abs(np.diff(soft)).max() < 0.03
    np.testing.assert_allclose(slope[200:280], np.gradient(soft, 0.1)[200:280], atol=0.005)
    assert sharp[241] - sharp[239] == pytest.approx(np.log(2), abs=0.01)
    assert soft[240] == pytest.approx(float(sharp[241] + sharp[239]) / 2, abs=0.01)


@pytest.mark.slow
def test_carried_terrain_keeps_its_weight_while_those_of_walls_are_fitted():
    agents = vx.Agents.create([[-30, 4, 0], [15, 4, 0], [25, 4, 0], [-30, 4, 39]])
    walls = fenced(terrain=ridge().update(weight=1.5))
    problem = vx.tuning.Problem.create(SENSE, agents, RADIO, walls, heard=[0, 1, 1, 0], free=["weight"])
    fixed = vx.tuning.Problem.create(SENSE, agents, RADIO, walls, heard=[0, 1, 1, 0], free=["threshold"])
    assert problem.loss(problem.params, 1) == pytest.approx(float(fixed.loss(fixed.params, 1)), rel=1e-5)
    assert problem.apply(problem.params).walls.terrain.weight == 1.5
