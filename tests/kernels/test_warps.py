"""Paths that only the CUDA kernel has: on a card if there is one, or else on emulated warps."""

import shutil
import subprocess
from pathlib import Path

import chex
import jax
import numpy as np
import pytest

import vluxy_jax as vx
from tests.conftest import BACKENDS
from tests.support.folders import TESTS
from vluxy_jax.cli import main
from vluxy_jax.kernels import native
from vluxy_jax.plot.panels import Panel

LOBBY = TESTS.parents[1] / "shared" / "levels" / "nexus_lobby.rbxmx"
WARPS = "native" if jax.default_backend() == "gpu" else f"native:{native.CUDA_ON_HOST}"
pytestmark = pytest.mark.skipif(WARPS not in BACKENDS, reason="the CUDA kernel was not built for the host")


@pytest.mark.skipif(not LOBBY.is_file(), reason="the real levels are not at ../shared/levels")
def test_a_map_of_a_real_level_has_the_cpu_kernels_answers(tmp_path, monkeypatch):
    grids, listen = [], Panel.listen
    monkeypatch.setattr(Panel, "listen", lambda *args: grids.append(listen(*args)) or grids[-1])
    flags = "--all-sounds --sound 0,10,0 --sound 30,10,40 --occlusion 0.7 --extent -90,90,-90,90 --resolution 40"
    line = ["map", str(LOBBY), *flags.split(), "-o", str(tmp_path / "map.png"), "--backend"]
    assert main([*line, WARPS]) == 0
    with jax.default_device(jax.devices("cpu")[0]):
        assert main([*line, "native"]) == 0
    on_warps, on_cpu = grids
    assert len(np.unique(on_cpu.winner)) > 2
    np.testing.assert_array_equal(on_warps.winner, on_cpu.winner)
    np.testing.assert_array_equal(on_warps.level, on_cpu.level)


def test_more_axes_of_worlds_than_a_launch_steps_along():
    rng = np.random.default_rng(0)
    ears, places, centres = (rng.uniform(0, 90, (*shape, 2)) for shape in ((2, 35), (4, 130), (3, 9)))
    occlusions = np.array([0.3, 0.9])

    def hear(backend, ears, places, centres, occlusion):
        sense, walls = vx.Sounds(occlusion=occlusion, backend=backend), vx.Walls.create(centres, (20, 2))
        return sense.perceive(vx.Agents.create(ears), vx.Emitters.create(places, min_distance=1), walls)

    for axis in range(1, 5):
        hear = jax.vmap(hear, [0 if i == axis else None for i in range(5)])
    hear = jax.jit(hear, static_argnums=0)
    got = hear(WARPS, ears, places, centres, occlusions)
    with jax.default_device(jax.devices("cpu")[0]):
        expected = hear("native", ears, places, centres, occlusions)
    assert got.index.shape == (2, 3, 4, 2, 35)
    assert got.walls.any()
    chex.assert_trees_all_equal(*jax.device_get((got, expected)))


def test_a_queue_of_candidates_that_fills_up():
    """On a circle round the listener, every node of the tree promises more than any of its sounds gives."""
    rng = np.random.default_rng(0)
    angle, radius = rng.uniform(0, 2 * np.pi, 5_000), 50 + rng.permutation(5_000) * 1e-4
    sounds = vx.Emitters.create(np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1))
    heard = vx.Sounds(backend=WARPS).loudest(vx.Agents.create([[0, 0]]), sounds, k=3)
    np.testing.assert_array_equal(heard.index[0], np.argsort(radius)[:3])


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_emulator_refuses_threads_that_part_ways(tmp_path):
    includes = [f"-I{Path(native.__file__).parent}", "-isystem", jax.ffi.include_dir()]
    source = TESTS / "support" / "programs" / "diverging_warp.cc"
    subprocess.run(["g++", "-std=c++17", *includes, source, "-o", tmp_path / "program"], check=True)
    assert subprocess.run([tmp_path / "program"], check=False).returncode == 0
