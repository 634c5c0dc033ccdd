import jax
import pytest

from examples import train_hunters as ppo


@pytest.mark.slow
def test_a_short_run_learns_to_catch():
    _, curve = ppo.train(jax.random.key(0), True, updates=40)
    assert curve[-10:].mean() > 2 * curve[:10].mean()


def test_deaf_hunters_keep_their_body_and_lose_their_ears():
    obs = dict.fromkeys(ppo.env.agents, jax.numpy.ones((1, ppo.INPUTS)))
    assert ppo.inputs(obs, False).tolist() == [[1] * 6 + [0] * 18] * 2
