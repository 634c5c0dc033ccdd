"""The back end is chosen by a primitive of our own, which JAX's transformations must be able to pass through."""

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

import vluxy_jax as vx
from vluxy_jax.kernels import native

EARS = np.float32([[0, 0, 0], [0, 0, 50]])

pytestmark = pytest.mark.parametrize("backend", ["auto", "xla"])


def listener(backend):
    sense, emitters = vx.Sounds(occlusion=0.5, backend=backend), vx.Emitters.create([[0, 0, -20]], volume=0.5)
    walls = vx.Walls.create([[0, 0, -10]], (9, 9, 1))
    return lambda ears: sense.perceive(vx.Agents.create(ears), emitters, walls).loudness


def assert_heard(loudness):
    np.testing.assert_array_equal(loudness, np.float32([0.125, 0]))


def test_with_jit_disabled(backend):
    hear = listener(backend)
    with jax.disable_jit():
        assert_heard(hear(EARS))


def test_a_gradient_through_checkpoint(backend):
    hear = listener(backend)
    slope = jax.jit(jax.grad(jax.checkpoint(lambda ears: hear(ears).sum())))(EARS)
    np.testing.assert_allclose(slope, [[0, 0, -0.125 / 20], [0, 0, 0]], rtol=1e-6)


def test_shard_map(backend):
    mesh, split = Mesh(jax.devices()[:1], ("agents",)), PartitionSpec("agents")
    assert_heard(
        jax.jit(jax.shard_map(listener(backend), mesh=mesh, in_specs=split, out_specs=split, check_vma=False))(EARS)
    )


def test_export(backend):
    """One program with no kernel in it serves several platforms."""
    kernels = [f"vluxy_{call}_{build}" for call in ("search", "tree") for build in (*native.CPU_BUILDS, native.CUDA)]
    exported = jax.export.export(
        jax.jit(listener(backend)),
        platforms=("cpu", "cuda") if backend == "xla" else None,
        disabled_checks=[jax.export.DisabledSafetyCheck.custom_call(name) for name in kernels if backend == "auto"],
    )(jnp.asarray(EARS))
    assert_heard(exported.call(EARS))
