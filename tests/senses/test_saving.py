"""Flax's checkpoints and JAX's exports. Hunt's state is tested with Hunt, and an export in the manual."""

import subprocess
import sys

import jax
import numpy as np
import pytest
from flax import serialization

import vluxy_jax as vx

AGENTS, NOISES = vx.Agents.create([[0, 0, 0]]), vx.Noises.create([[20, 0, 0]], loudness=2)
WALLS = vx.Walls.create([[10, 0, 0]], size=[1, 10, 10])


def test_flax_gives_back_every_kind_of_object_in_working_order():
    sense = vx.Hearing(occlusion=0.5)
    state, heard = sense.tick(sense.init(AGENTS), AGENTS, NOISES, WALLS)
    others = vx.Emitters.create([[1, 2]]), vx.Outline.create([[0, 0]], [[1, 1]]), vx.SafeAreas.create([[1, 1]], 2)
    tree = {
        "tick": (sense, state, AGENTS, NOISES, WALLS),
        "rest": (heard, vx.Sounds(), vx.Sounds().init(AGENTS), vx.tuning.smooth(sense), *others),
    }
    again = serialization.from_bytes(jax.tree.map(np.zeros_like, tree), serialization.to_bytes(tree))
    jax.tree.map(np.testing.assert_array_equal, again, tree)
    assert vx.Hearing.tick(*again["tick"])[1].loudness == 1
    assert again["tick"][1].clear().index == -1
    with pytest.raises(ValueError, match=r"a Memory has the fields index, .* but what was saved has"):
        serialization.from_bytes(vx.Sounds().init(AGENTS), serialization.to_bytes(state))


def test_flax_may_be_imported_first():
    """In this process it came after the package."""
    program = "import flax, vluxy_jax; print(flax.serialization.is_serializable(vluxy_jax.Memory))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "True\n"


def test_an_export_survives_being_written_out():
    pytest.importorskip("flatbuffers")
    sense = vx.Hearing(occlusion=0.5, backend="xla")
    arguments = sense, sense.init(AGENTS), AGENTS, NOISES, WALLS
    written = jax.export.export(jax.jit(vx.Hearing.tick))(*arguments).serialize()
    state, heard = jax.export.deserialize(written).call(*arguments)
    assert (state.index, heard.loudness, heard.walls) == (0, 1, 1)
