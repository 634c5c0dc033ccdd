"""However walls are changed, the answer is that of their fields, or an error."""

import dataclasses
import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import vluxy_jax as vx
from vluxy_jax.scene import wall_rows

RNG = np.random.default_rng(0)
START, END, PLACES = RNG.uniform(0, 40, (3, 70, 2)).astype(np.float32)
KINDS = {
    "boxes": (lambda places: vx.Walls.create(places, 3), "position"),
    "edges": (lambda places: vx.Outline.create(places, END), "start"),
}


@jax.jit
def count(walls):
    return vx.count_walls(START, END, walls)


def is_float(leaf):
    return leaf.dtype == np.float32


def by_replace(walls, name):
    return dataclasses.replace(walls, **{name: getattr(walls, name) + 5})


def by_path(walls, name):
    return jax.tree.map_with_path(lambda path, leaf: leaf + 5 if path[0].name == name else leaf, walls)


def by_leaves(walls, name):
    leaves, structure = jax.tree.flatten(walls)
    return structure.unflatten([leaves[0] + 5, *leaves[1:]])


def by_halves(walls, name):
    """As Equinox trains a model: the floats are parted from the rest, changed, and joined to them again."""
    floats, rest = (jax.tree.map(lambda x, kept=kept: x if is_float(x) == kept else None, walls) for kept in (1, 0))
    floats = by_path(floats, name)
    return jax.tree.map(lambda a, b: b if a is None else a, floats, rest, is_leaf=lambda node: node is None)


def by_optax(walls, name):
    return optax.apply_updates(walls, by_path(jax.tree.map(lambda leaf: np.zeros(leaf.shape), walls), name))


def by_a_second_tree(walls, name):
    steps = jax.tree.map_with_path(lambda path, _: 5 * (path[0].name == name), walls)
    return jax.tree.map(lambda step, leaf: leaf + step if step else leaf, steps, walls)


def on_the_host(walls, name):
    leaves, structure = jax.tree.flatten(jax.device_get(walls))  # The walls that were flattened are gone.
    return structure.unflatten([leaves[0] + 5, *map(np.array, leaves[1:])])


@pytest.mark.parametrize("change", [by_replace, by_path, by_leaves, by_halves, by_optax, by_a_second_tree, on_the_host])
@pytest.mark.parametrize("kind", KINDS)
def test_moved_walls_block_where_they_now_are(kind, change):
    make, name = KINDS[kind]
    walls, expected = make(PLACES), count(make(PLACES + 5))
    assert (count(walls) != expected).any()
    np.testing.assert_array_equal(count(change(walls, name)), expected)


def test_so_do_those_moved_under_jit_and_in_a_batch():
    make, name = KINDS["boxes"]
    few = PLACES[:20]
    expected = count(make(few + 5))
    np.testing.assert_array_equal(jax.jit(lambda walls: count(by_optax(walls, name)))(make(few)), expected)
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), make(few), make(few - 5))
    for change in (by_path, by_replace):
        np.testing.assert_array_equal(jax.vmap(count)(change(stacked, name)), [expected, count(make(few))])


def test_a_field_may_be_given_an_axis_of_worlds_by_a_map():
    def counts(walls, places):
        batch = jax.tree.map_with_path(lambda path, leaf: places if path[0].name == "position" else leaf, walls)
        axes = dataclasses.replace(jax.tree.map(lambda _: None, walls), position=0)
        return jax.vmap(count, (axes,))(batch)

    for run in (counts, jax.jit(counts)):
        got = run(vx.Walls.create(PLACES, 3), np.stack([PLACES, PLACES + 5]))
        np.testing.assert_array_equal(got[1], count(vx.Walls.create(PLACES + 5, 3)))


def test_an_order_that_a_map_has_spoiled_is_not_used():
    walls = vx.Walls.create(PLACES, 3)
    spoiled = jax.tree.map(lambda leaf: leaf // 2 if leaf is walls.index.tags else leaf, walls)
    np.testing.assert_array_equal(count(spoiled), count(walls))


def test_a_map_checks_no_values():
    walls = vx.Walls.create(PLACES, 3)
    difference = jax.tree.map(lambda a, b: a - b if is_float(a) else a, walls, walls.update(weight=2))
    assert (difference.weight == -1).all()


def test_a_map_over_the_floats_scales_an_outline():
    outline = jax.tree.map(lambda leaf: leaf * 2 if is_float(leaf) else leaf, vx.Outline.create(PLACES, END))
    np.testing.assert_array_equal(count(outline), count(vx.Outline.create(2 * PLACES, 2 * END, weight=2)))


@pytest.mark.parametrize("change", [lambda leaf: leaf * 2, lambda leaf: leaf + 1.5, lambda x: x[:2] if x.ndim else x])
def test_a_map_that_makes_no_sense_of_the_index_is_refused(change):
    with pytest.raises(ValueError, match=r"no longer match their index; change them with update"):
        count(jax.tree.map(change, vx.Walls.create(PLACES, 3)))


def test_replace_checks_its_arguments():
    with pytest.raises(ValueError, match="Walls: weight must be zero or more"):
        dataclasses.replace(vx.Walls.create(PLACES, 3), weight=-1)


def test_jaxs_transformations_do_not_index_walls_again(monkeypatch):
    walls, other = vx.Walls.create(PLACES, 3), vx.Walls.create(PLACES + 5, 3)
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), walls, other)
    slope = jax.grad(lambda walls: walls.position.sum(), allow_int=True)(walls)
    assert jax.tree.map(lambda leaf: leaf * 2 if is_float(leaf) else leaf, slope).position.min() == 2
    monkeypatch.setattr(wall_rows, "_refit", None)
    step = jax.jit(lambda walls: walls)
    for same in (
        step(step(step(other))),  # Calls after the first take a quicker path through JAX.
        jax.jit(lambda: jax.lax.scan(lambda _, each: (each, None), walls, stacked)[0])(),
        pickle.loads(pickle.dumps(other)),
    ):
        chex.assert_trees_all_equal(jax.tree.leaves(same), jax.tree.leaves(other))
    assert jax.vmap(count)(stacked).shape == (2, len(START))
    assert pickle.loads(pickle.dumps(jax.tree.structure(walls))) == jax.tree.structure(other)


def test_walls_that_were_only_moved_keep_their_arrays():
    assert isinstance(jax.device_get(vx.Walls.create(PLACES, 3)).index.leaves, np.ndarray)


def girth(walls):
    bounds = np.asarray(walls.index.levels()[-1])
    return np.maximum(bounds[:, 3::2] - bounds[:, :3:2], 0).sum()


@pytest.mark.parametrize("spread", [0, 1, 6, 1e5])
def test_walls_that_were_made_elsewhere_are_sorted_when_they_are_moved_into_place(spread):
    places, elsewhere = np.random.default_rng(0).uniform(0, 100, (2, 600, 2))
    moved = vx.Walls.create(elsewhere * spread, 1).update(position=places)
    assert girth(moved) == girth(vx.Walls.create(places, 1))


def test_a_level_that_moves_as_a_whole_is_not_sorted_again():
    walls = vx.Walls.create(np.random.default_rng(0).uniform(0, 100, (600, 2)), 1)
    np.testing.assert_array_equal(
        walls.update(position=walls.position + 500).index.sorted_bounds, walls.index.sorted_bounds
    )


@pytest.mark.parametrize("rows", [20, 70])
def test_new_weights_leave_a_batch_its_shared_geometry(rows):
    weight, active = RNG.choice([0, 0.3, 2], (3, rows)).astype(np.float32), np.arange(rows) % 5 > 0
    walls = vx.Walls.create(PLACES[:rows], 3, active=active)
    batch = jax.vmap(lambda weight: walls.update(weight=weight).index.weights)(weight)
    np.testing.assert_array_equal(
        batch[2], vx.Walls.create(PLACES[:rows], 3, weight=weight[2], active=active).index.weights
    )
    assert walls.update(weight=weight[0]).index.leaves is walls.index.leaves
