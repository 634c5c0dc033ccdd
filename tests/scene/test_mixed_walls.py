"""Several tables of walls in one call. tests/kernels/test_equivalence.py holds them to the reference."""

import jax
import numpy as np
import pytest
from matplotlib.figure import Figure

import vluxy_jax as vx

# Sound travels along x, from 10 to 0. It meets a box at 8, the plan's solid from 6 to 4, and a box at 2.
PILLAR = vx.Outline.create([[4, -1], [6, -1], [6, 1], [4, 1]], [[6, -1], [6, 1], [4, 1], [4, -1]])
BOXES = vx.Walls.create([[8, 0], [2, 0]], size=[0.5, 4], weight=[0.25, 0.5])
AGENTS, RADIO = vx.Agents.create([[0, 0]]), vx.Emitters.create([[10, 0]], volume=1)
SENSE = vx.Sounds(occlusion=0.5)


def test_each_shape_keeps_its_own_margin():
    source = [[4.5, 0], [2.5, 0], [8.5, 0], [10, 0]]
    assert vx.count_walls([0, 0], source, (PILLAR, BOXES)).tolist() == [1.5, 0, 1.5, 1.75]
    assert vx.count_walls([0, 0], source, [BOXES, PILLAR], margin=0.6).tolist() == [0.5, 0.5, 1.75, 1.75]


def test_a_part_may_be_in_any_table(backend):
    counts = vx.count_walls([0, 0], [10, 0], (PILLAR, BOXES), part=[0, 1, 3, 4, 5, 6], backend=backend)
    assert counts.tolist() == [1.75, 1.75, 0.75, 1.5, 1.25, 1.75]


def test_rows_run_on_from_one_table_to_the_next():
    nothing = vx.Walls.create(np.zeros((0, 2)), 1)
    verdict = SENSE.explain(AGENTS, RADIO, (PILLAR, nothing, BOXES))[0][0]
    assert (verdict.crossed, verdict.crossed_names, verdict.walls) == ((5, 3, 4), ("wall 5", "edge 3", "wall 4"), 1.75)
    verdict = SENSE.explain(AGENTS, RADIO.update(part=5), (PILLAR, nothing, BOXES), wall_names="abcdef")[0][0]
    assert (verdict.crossed_names, verdict.walls) == (("d", "e"), 1.25)


def test_worlds_share_a_plan_and_have_doors_of_their_own(backend):
    sense = SENSE.configure(backend=backend)

    def walls_heard(weight):
        return sense.perceive(AGENTS, RADIO, (PILLAR, BOXES.update(weight=weight))).walls[0]

    assert jax.jit(jax.vmap(walls_heard))(np.float32([[0, 0], [0, 1], [2, 2]])).tolist() == [1, 2, 3]


@pytest.mark.parametrize("blur", [None, 0.01])
def test_a_smooth_gradient_reaches_the_weights_of_every_table(blur):
    def odds(of_edges, of_boxes):
        walls = PILLAR.update(weight=of_edges), BOXES.update(weight=of_boxes)
        return vx.tuning.smooth(SENSE, 1, blur).log_odds(AGENTS, RADIO, walls)[0]

    slopes = jax.jit(jax.grad(odds, (0, 1)))(PILLAR.weight, BOXES.weight)
    np.testing.assert_allclose(np.concatenate(slopes), np.log(0.5) * np.array([0, 0, 0, 1, 1, 1]), atol=1e-4)


def test_tuning_counts_and_avoids_every_table():
    walls, places = (PILLAR, BOXES), np.float32([[5, 0], [8, 0], [7, 0]])
    space = vx.tuning.space.Space(np.float32([-9, -9]), np.float32([9, 9]), walls)
    assert space.is_open(places).tolist() == [False, False, True]
    problem = vx.tuning.Problem.create(SENSE, AGENTS, RADIO, walls, heard=[True])
    assert problem._pairing.walls.walls.tolist() == [[1.75]]
    with pytest.raises(ValueError, match="cannot fit 'weight' here, which needs exactly one table"):
        vx.tuning.Problem.create(SENSE, AGENTS, RADIO, walls, heard=[True], free=["weight"])


def test_a_sharded_batch_may_share_one_table_and_split_another():
    agents = jax.vmap(vx.Agents.create)(np.zeros((2, 1, 2)))
    doors = jax.vmap(lambda weight: BOXES.update(weight=weight))(np.float32([0, 0.5]))
    spread = vx.sharded(SENSE, jax.make_mesh((1,), ("worlds",)))
    assert np.asarray(spread.perceive(agents, RADIO, (PILLAR, doors)).walls).tolist() == [[1], [2]]


def test_a_map_draws_every_table():
    scene = vx.io.Scene((PILLAR, BOXES), RADIO)
    assert repr(scene) == "Scene(walls=6, sounds=1)"
    edges, boxes = vx.plot.walls(scene, ax=Figure().subplots()).collections
    assert (len(edges.get_paths()), len(boxes.get_paths())) == (4, 2)
    assert vx.plot.loudness(SENSE, scene, ax=Figure().subplots(), resolution=20).images


def test_what_is_not_a_few_tables_is_refused():
    with pytest.raises(ValueError, match="walls may be up to 4 tables, not 5"):
        SENSE.perceive(AGENTS, RADIO, [BOXES] * 5)
    with pytest.raises(TypeError, match=r"walls must be vx\.Walls, not NoneType"):
        SENSE.perceive(AGENTS, RADIO, (BOXES, None))
    assert vx.count_walls([0, 0], [10, 0], [BOXES] * 4) == 3
    assert SENSE.perceive(AGENTS, RADIO, ()).walls == 0
