import itertools

import numpy as np
import pytest

from vluxy_jax.tuning.choosing import choose


def discs(seed):
    random = np.random.default_rng(seed)
    spots, listeners = random.uniform(0, 10, (14, 2)), random.uniform(0, 10, (150, 2))
    return np.linalg.norm(spots[:, None] - listeners[None], axis=2) < 3.5, random.uniform(0.5, 2, 150)


def best_of(covers, weights, count):
    return max(weights[covers[list(rows)].any(0)].sum() for rows in itertools.combinations(range(len(covers)), count))


@pytest.mark.parametrize("seed", range(3))
def test_small_choices_are_the_best_there_are(seed):
    covers, weights = discs(seed)
    assert weights[covers[choose(covers, 3, weights)].any(0)].sum() == pytest.approx(best_of(covers, weights, 3))
    goal = 0.9 * weights[covers.any(0)].sum()
    fewest = choose(covers, weights=weights, goal=goal)
    assert weights[covers[fewest].any(0)].sum() >= goal > best_of(covers, weights, len(fewest) - 1)


def test_the_greedy_choice_of_the_middle_of_a_corridor_is_undone():
    covers = np.array([[1, 1, 1, 0, 0, 0], [0, 1, 1, 1, 1, 0], [0, 0, 0, 1, 1, 1]], bool)
    assert sorted(choose(covers, 2)) == sorted(choose(covers)) == [0, 2]


def test_no_spot_is_chosen_that_adds_nothing():
    assert choose(np.array([[1, 0, 0], [1, 1, 0], [0, 0, 0]], bool), 3) == [1]
    assert choose(np.zeros((2, 3), bool)) == choose(np.ones((2, 3), bool), goal=0) == []
