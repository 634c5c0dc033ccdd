"""What a bake takes, what it refuses, and what may then happen to the walls."""

import dataclasses
import importlib
import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import serialization

import vluxy_jax as vx

baking = importlib.import_module("vluxy_jax.corners.bake")

BOXES = vx.Walls.create(
    [[0, -50], [0, 51], [0, 0.5], [9, 9]], [[0.2, 100], [0.2, 100], [0.2, 1], [1, 1]], owner=[-1, -1, -1, 5]
)
BAKED = BOXES.with_corners(doors=[2])
TALL = vx.Walls.create([[0, 0, 0]], 2)
SQUARE = vx.Outline.create([[4, -1], [6, -1], [6, 1], [4, 1]], [[6, -1], [6, 1], [4, 1], [4, -1]])
GUARD, ALARM = vx.Agents.create([[4, -3]]), vx.Emitters.create([[-4, -3]], 1, 1)
SENSE = vx.metres.sounds(threshold=0, occlusion=0.01, wavelength=0.68)


def hear(walls, sense=SENSE):
    return sense.perceive(GUARD, ALARM, walls)


def traced(function, *arguments):
    return jax.eval_shape(function, *arguments)


@pytest.mark.parametrize("run", [lambda function, *arguments: function(*arguments), traced], ids=["eager", "jit"])
@pytest.mark.parametrize(
    ("walls", "message"),
    [
        (BOXES, r"no corners baked; pass it walls\.with_corners\(\)"),
        ((BAKED, SQUARE), r"no corners baked; pass it vx\.with_corners\(walls\)"),
        ((BAKED, SQUARE.with_corners()), "not baked together"),
        (vx.with_corners((BOXES, SQUARE))[::-1], "not baked together"),
        (vx.with_corners((BOXES, SQUARE))[0], "not baked together"),
        ((vx.with_corners((BOXES, SQUARE))[0], vx.with_corners((SQUARE, SQUARE))[1]), "not baked together"),
    ],
)
def test_a_wavelength_needs_walls_that_were_baked_as_one(run, walls, message):
    with pytest.raises(ValueError, match=message):
        run(hear, walls, SENSE)


def test_a_traced_wavelength_needs_them_too_and_one_of_zero_does_not():
    with pytest.raises(ValueError, match="no corners baked"):
        traced(lambda wavelength: hear(BOXES, vx.Sounds(wavelength=wavelength)), 0.0)
    plain = SENSE.configure(wavelength=0)
    chex.assert_trees_all_equal(hear(BAKED, plain), hear(BOXES, plain))
    assert plain.wavelength == 0 and plain.init(GUARD).apparent is None
    assert hear(BOXES, plain).apparent.tolist() == [[-4, -3]]
    assert hear(None).distance == 8


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: TALL.with_corners(), ValueError, "3D walls need height="),
        (lambda: TALL.with_corners(height=np.nan), ValueError, "one finite number"),
        (lambda: TALL.with_corners(height=0, storey=(1, -1)), ValueError, "storey must be"),
        (lambda: BOXES.with_corners(height=1), ValueError, "no top or bottom"),
        (lambda: BOXES.with_corners(doors=[4]), ValueError, "row 4, but there are 4 walls"),
        (lambda: BOXES.with_corners(doors=[-1]), ValueError, "row -1"),
        (lambda: BOXES.with_corners(doors=[True]), ValueError, r"must have shape \[4\]"),
        (lambda: BOXES.with_corners(doors=[0.5]), TypeError, "rows of walls, or a mask"),
        (lambda: BOXES.with_corners(doors=[0, 0, 1, 0]), ValueError, "names a row twice"),
        (lambda: BAKED.update(owner=-1), ValueError, "wall 3 was baked as a body"),
        (lambda: BOXES.with_corners(doors=3), ValueError, "wall 3 has an owner"),
        (lambda: traced(vx.Walls.with_corners, BOXES), TypeError, "cannot run under jit"),
        (lambda: jax.tree.map(lambda x: x[None], BOXES).with_corners(), ValueError, "not a batch"),
        (lambda: vx.with_corners(None), TypeError, "walls must be vx.Walls"),
        (lambda: vx.Sounds(damping=1.5), ValueError, "damping must be from 0 to 1"),
        (lambda: vx.Hearing(wavelength=-1), ValueError, "wavelength must be zero or more"),
        (lambda: BAKED.update(position=BAKED.position + 1), ValueError, "wall 0 cannot move"),
        (lambda: dataclasses.replace(BAKED, size=1), ValueError, "wall 0 cannot move"),
        (lambda: BAKED.update(weight=[1, 0, 1, 1]), ValueError, "wall 1 is not a door"),
        (lambda: traced(lambda x: BAKED.update(position=x), BAKED.position), ValueError, "can only open and shut"),
        (lambda: traced(lambda x: dataclasses.replace(x, size=1), BAKED), ValueError, "can only open and shut"),
        (lambda: traced(lambda x: x.update(active=False), SQUARE.with_corners()), ValueError, "no wall is a door"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_walls_that_a_map_moved_lose_their_bake_and_others_keep_it():
    moved = jax.tree.map(lambda x: x + 1 if x.dtype == np.float32 else x, SQUARE.with_corners())
    with pytest.raises(ValueError, match="no corners baked"):
        hear(moved)
    stacked = jax.tree.map(lambda *x: np.stack(x), BAKED, BAKED.update(weight=[1, 1, 0, 1]))
    assert hear(jax.tree.map(lambda x: x[1], stacked)).walls == 0


def test_bodies_may_move():
    assert BAKED.update(position=BAKED.position.at[3].add(1)).corners is BAKED.corners
    _, bodies = vx.with_corners((SQUARE, vx.Walls.create([[0, 0]], 1, owner=0)))
    assert traced(lambda bodies: bodies.update(position=bodies.position + 1), bodies).corners is not None


def test_a_door_that_was_inactive_at_the_bake_can_shut():
    walls = BOXES.update(weight=[3, 3, 1, 1], active=[True, True, False, True]).with_corners(
        doors=[False, False, True, False]
    )
    assert hear(walls).loudness == pytest.approx(0.00905, rel=1e-3)
    assert hear(walls.update(active=True)).loudness == pytest.approx(0.0000905, rel=1e-3)


def test_too_many_corners_are_refused_before_any_view_is_found(monkeypatch):
    monkeypatch.setattr(baking, "Quarter", None)
    monkeypatch.setattr(baking, "MOST_CORNERS", 11)
    with pytest.raises(ValueError, match="past the limit of 11 corners, with 12"):
        BOXES.with_corners()


def test_too_many_lines_of_sight_are_foreseen(monkeypatch):
    monkeypatch.setattr(baking, "Packer", None)
    monkeypatch.setattr(baking, "MOST_WINDOWS", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 lines of sight"):
        vx.Walls.create(np.mgrid[:16:4, :16:4].reshape(2, -1).T, 1).with_corners()


def test_a_long_bake_shows_progress_and_a_short_one_does_not(monkeypatch, capsys):
    BOXES.with_corners()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(baking, "_PATIENCE", 0)
    BOXES.with_corners()
    assert "Baking corners" in capsys.readouterr().err


def test_twenty_thousand_corners():
    """Each of 5,000 sealed cells holds a pillar."""
    ring = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    middles = np.mgrid[:400:8, :800:8].reshape(2, -1).T[:, None]
    rings = np.concatenate([middles + ring, middles + 3 * ring[::-1]])
    walls = vx.Outline.create(rings.reshape(-1, 2), np.roll(rings, -1, 1).reshape(-1, 2)).with_corners()
    assert len(walls.corners.graph.corners) == 20_000
    heard = SENSE.perceive(vx.Agents.create([[394, 792]]), vx.Emitters.create([[390, 792]], 1, 1), walls)
    assert heard.distance == pytest.approx(2 + 2 * 2**0.5, abs=0.002)


def test_a_bake_is_kept_by_pickle_and_by_flax():
    for copy in pickle.loads(pickle.dumps(BAKED)), serialization.from_bytes(BAKED, serialization.to_bytes(BAKED)):
        chex.assert_trees_all_equal(hear(copy), hear(BAKED))
    assert pickle.loads(pickle.dumps(SENSE)).wavelength == SENSE.wavelength


def test_a_checkpoint_from_before_corners_opens():
    for thing, added in (vx.Sounds(memory=2), ["wavelength", "damping"]), (vx.Sounds().init(GUARD), ["apparent"]):
        saved = {name: value for name, value in serialization.to_state_dict(thing).items() if name not in added}
        chex.assert_trees_all_equal(serialization.from_state_dict(jax.tree.map(jnp.ones_like, thing), saved), thing)
