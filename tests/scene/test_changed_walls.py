"""However walls are changed, the answer is that of their fields, or an error."""

import dataclasses
import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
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


@pytest.mark.parametrize("change", [by_replace, by_path, by_leaves, by_halves])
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
    np.testing.assert_array_equal(jax.jit(lambda walls: count(by_path(walls, name)))(make(few)), expected)
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), make(few), make(few - 5))
    np.testing.assert_array_equal(jax.vmap(count)(by_path(stacked, name)), [expected, count(make(few))])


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


def test_moving_whole_walls_about_builds_no_index(monkeypatch):
    walls, other = vx.Walls.create(PLACES, 3), vx.Walls.create(PLACES + 5, 3)
    slope = jax.grad(lambda walls: walls.position.sum(), allow_int=True)(walls)
    monkeypatch.setattr(wall_rows, "_index", None)
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), walls, other)
    for same in (
        jax.tree.map(lambda leaf: leaf[1], stacked),
        jax.tree.map(lambda a, b: jnp.where(False, a, b), walls, other),
        jax.device_put(jax.device_get(other)),
        jax.jit(lambda walls: walls)(other),
        jax.lax.scan(lambda _, each: (each, None), walls, stacked)[0],
        pickle.loads(pickle.dumps(other)),
    ):
        chex.assert_trees_all_equal(same, other)
    assert pickle.loads(pickle.dumps(jax.tree.structure(walls))) == jax.tree.structure(other)
    assert jax.tree.map(lambda leaf: leaf * 2 if is_float(leaf) else leaf, slope).position.min() == 2
