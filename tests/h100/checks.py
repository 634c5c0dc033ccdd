"""Compiles both senses for an H100, with no card and nothing mocked. `.ci/h100` installs what this needs."""

import os
import re
import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from inexact import APPROXIMATE, Program
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import vluxy_jax as vx
from vluxy_jax import _rounding as rounding
from vluxy_jax.kernels import native
from vluxy_jax.kernels.native import files, nvcc

# A GpuTargetConfigProto. XLA keeps fuller ones in xla/backends/gpu/target_config/specs.
H100 = """
platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"
gpu_device_info {
  cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 shared_memory_per_core: 233472
  memory_bandwidth: 3352320000000 l2_cache_size: 52428800 device_memory_size: 84942979072
}"""
AGENTS, WALLS, WORLDS = 200, 80, 3
BOXES = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in [(WALLS, 3), (WALLS, 3), (WALLS, 3, 3)]]
# With `xla`, the first is enough for a tree, which takes far longer to compile.
MANY_SOURCES, FEW_SOURCES = 150, 8


def cards(count):
    topology = topologies.get_topology_desc("h100", "cuda", target_config=H100, topology=f"1x1x{count}")
    return Mesh(topology.devices, ("cards",))


def lower(function, arguments, mesh):
    sharding = NamedSharding(mesh, PartitionSpec())
    shapes = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding), arguments)
    return jax.jit(function).lower(*shapes)


def compile_and_judge(lowered, folder, gradients=0):
    """The optimised HLO, and the ways in which an approximation may decide a result."""
    hlo = lowered.compile({"xla_dump_to": str(folder), "xla_dump_emitter_re": "ptx"}).as_text()
    ptx = "".join(path.read_text() for path in folder.glob("*.ptx"))
    assert ".target sm_90" in ptx
    program = Program(hlo, gradients)
    return hlo, program.decisions() + program.unexplained(ptx)


def spills(ptx):
    """The bytes that each function spills on an H100."""
    command = [nvcc.find()[0].with_name("ptxas"), "-v", "-arch=sm_90", "--fmad=false", ptx, "-o", os.devnull]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    print(report)
    found = re.findall(r"Function properties for (\S+)\s.*?(\d+) bytes spill stores", report)
    assert len(found) >= ptx.read_text().count(".entry") > 0
    return {name: int(size) for name, size in found if int(size)}


@pytest.fixture(scope="module")
def kernel_ptx(tmp_path_factory):
    """The PTX of the CUDA kernel, as its first use compiles it."""
    folder = tmp_path_factory.mktemp("nvcc")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder))
        patch.setenv("NVCC_APPEND_FLAGS", f"--keep --keep-dir={folder}")
        assert native.load(native.CUDA), native.why_missing(native.CUDA)
    (ptx,) = folder.glob("handlers*.ptx")
    return ptx


def test_the_kernel_has_no_approximate_instruction(kernel_ptx):
    code = kernel_ptx.read_text()
    assert "div.rn.f32" in code and "sqrt.rn.f32" in code
    assert not set(APPROXIMATE.findall(code))


def test_the_kernel_does_not_spill(kernel_ptx):
    assert spills(kernel_ptx) == {}


def test_a_careless_kernel_is_caught(tmp_path):
    source, ptx = tmp_path / "careless.cu", tmp_path / "careless.ptx"
    source.write_text("""__global__ void __launch_bounds__(1024, 2) careless(volatile float* x) {
      float held[64];
      _Pragma("unroll") for (int i = 0; i < 64; ++i) held[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 64; ++i) x[i] = sqrtf(held[63 - i]) / held[i];
    }""")
    flags = (files.PACKAGE / files.SOURCES / "cuda" / "nvcc_flags.txt").read_text().split()
    flags += ["--prec-div=false", "--prec-sqrt=false", "-arch=sm_90", "--ptx"]
    subprocess.run([nvcc.find()[0], *flags, source, "-o", ptx], check=True)
    assert {name.partition(".")[0] for name in APPROXIMATE.findall(ptx.read_text())} == {"div", "sqrt"}
    assert spills(ptx)


def tick(senses, ears, places, walls):
    """A tick of each sense."""
    agents, modes = vx.Agents.create(ears), np.arange(len(places)) % 4
    sources = vx.Emitters.create(places, places[:, 1], places[:, 0], mode=modes), vx.Noises.create(places, places[:, 1])
    return [sense.tick(sense.init(agents), agents, rows, walls) for sense, rows in zip(senses, sources, strict=True)]


def with_gradients(*arguments):
    def total(*arguments):
        (_, sounds), (_, noises) = ticks = tick(*arguments)
        return (sounds.loudness + noises.strength).sum(), ticks

    gradients, ticks = jax.grad(total, (0, 1, 2), has_aux=True)(*arguments)
    return ticks, gradients


def lower_case(backend, transformation):
    """The program, and how many of its results are gradients."""
    mesh = cards(4 if transformation == "sharded" else 1)
    senses = vx.Sounds(occlusion=0.5, backend=backend), vx.Hearing(occlusion=0.5, backend=backend)
    worlds = (WORLDS,) if transformation == "vmap" else ()
    sources = FEW_SOURCES if backend == "xla" and transformation != "plain" else MANY_SOURCES
    ears, places = (jax.ShapeDtypeStruct((*worlds, count, 3), jnp.float32) for count in (AGENTS, sources))
    function = {
        "plain": tick,
        "vmap": jax.vmap(tick, (None, 0, 0, None)),
        "grad": with_gradients,
        "sharded": lambda senses, *scene: tick([vx.sharded(sense, mesh) for sense in senses], *scene),
    }[transformation]
    lowered = lower(function, (senses, ears, places, jax.eval_shape(vx.Walls.create, *BOXES)), mesh)
    return lowered, len(jax.tree.leaves(lowered.out_info[1])) if transformation == "grad" else 0


transformations = pytest.mark.parametrize("transformation", ["plain", "vmap", "grad", "sharded"])


@transformations
@pytest.mark.usefixtures("kernel_ptx")
def test_auto_and_native_are_one_program_that_calls_the_kernel(transformation, tmp_path):
    lowered, gradients = lower_case("auto", transformation)
    assert lowered.as_text() == lower_case("native", transformation)[0].as_text()
    hlo, faults = compile_and_judge(lowered, tmp_path, gradients)
    assert hlo.count('custom_call_target="vluxy_search_cuda"') == 2
    assert " while(" not in hlo  # The card would wait for the host at each turn.
    assert faults == []


@transformations
def test_xla(transformation, tmp_path):
    lowered, gradients = lower_case("xla", transformation)
    hlo, faults = compile_and_judge(lowered, tmp_path, gradients)
    assert 'custom_call_target="vluxy' not in hlo
    assert faults == []


@pytest.mark.parametrize("backend", ["auto", "xla"])
@pytest.mark.parametrize(("agents", "walls", "dimensions"), [(4, 2, 2), (16, 16, 2), (64, 32, 2), (16, 32, 3)])
@pytest.mark.usefixtures("kernel_ptx")
def test_a_batch_of_small_worlds_has_no_loop(backend, agents, walls, dimensions, tmp_path):
    """The sizes are those of `tiny`, `small`, `medium` and `arenas`, and the walls are built in the step."""

    def step(sense, position, centre):
        ears = vx.Agents.create(position)
        sources = (vx.Noises if dimensions == 2 else vx.Emitters).create(position, position[:, 0])
        return sense.tick(sense.init(ears), ears, sources, vx.Walls.create(centre, 0.4))

    sense = (vx.Hearing if dimensions == 2 else vx.Sounds)(occlusion=0.5, backend=backend)
    places = [jax.ShapeDtypeStruct((64, count, dimensions), jnp.float32) for count in (agents, walls)]
    hlo, faults = compile_and_judge(lower(jax.vmap(step, (None, 0, 0)), (sense, *places), cards(1)), tmp_path)
    assert " while(" not in hlo and " conditional(" not in hlo
    assert backend == "auto" or " sort(" not in hlo
    assert faults == []


@pytest.mark.parametrize("backend", ["auto", "xla"])
@pytest.mark.parametrize("loss_db", [None, 22])
@pytest.mark.usefixtures("kernel_ptx")
def test_sound_round_corners(backend, loss_db, tmp_path):
    def hear(sense, ears, places, walls):
        return sense.perceive(vx.Agents.create(ears), vx.Emitters.create(places), walls)

    walls = vx.Walls.create([[0, 0, 0], [3, 0, 0]], 2, loss_db=loss_db).with_corners(doors=[1], height=0)
    sense = vx.Sounds(occlusion=0.5, wavelength=2.4, damping=0.9, backend=backend)
    places = [jax.ShapeDtypeStruct((count, 3), jnp.float32) for count in (AGENTS, FEW_SOURCES)]
    hlo, faults = compile_and_judge(lower(hear, (sense, *places, walls), cards(1)), tmp_path)
    assert ('custom_call_target="vluxy_go_round_cuda"' in hlo and " while(" not in hlo) == (backend == "auto")
    assert faults == []


@pytest.mark.usefixtures("kernel_ptx")
@pytest.mark.parametrize("backend", ["auto", "xla"])
def test_solids_on_terrain(backend, tmp_path):
    def hear(sense, ears, places, walls):
        return sense.perceive(vx.Agents.create(ears), vx.Emitters.create(places), walls)

    ground = vx.Terrain.from_heights(np.eye(3))
    walls = vx.Walls.create(np.eye(4, 3), 2, shape=["box", "ball", "cylinder", "wedge"], terrain=ground)
    sense = vx.Sounds(occlusion=0.5, backend=backend)
    places = [jax.ShapeDtypeStruct((count, 3), jnp.float32) for count in (AGENTS, FEW_SOURCES)]
    hlo, faults = compile_and_judge(lower(hear, (sense, *places, walls), cards(1)), tmp_path)
    assert ('custom_call_target="vluxy_search_cuda"' in hlo and " while(" not in hlo) == (backend == "auto")
    assert faults == []


def test_walls_are_indexed_on_the_card(tmp_path):
    assert compile_and_judge(lower(vx.Walls.create, BOXES, cards(1)), tmp_path)[1] == []


CARELESS = {
    "a quotient that is compared": lambda a, b: (a / b >= 1, a + b),
    "a root that is a result": lambda a, b: (jnp.sqrt(a) + b, a + b),
    "a quotient that is summed and sorted": lambda a, b: (jnp.argsort((a[:, None] / b[None]).sum(1)), a + b),
    "an estimate that is used beside its correction": lambda a, b: (rounding.divide(a, b) == a / b, a + b),
    "a root that is divided with care": lambda a, b: (rounding.divide(jnp.sqrt(a), b), a + b),
    "a root in a loop": lambda a, b: (jax.lax.while_loop(lambda a: a[0] > b[0], jax.lax.rsqrt, a), a + b),
}


@pytest.mark.parametrize("name", CARELESS)
def test_a_careless_program_is_caught(name, tmp_path):
    lowered = lower(CARELESS[name], (np.ones(64, np.float32),) * 2, cards(1))
    assert compile_and_judge(lowered, tmp_path, gradients=1)[1]


def test_an_approximation_that_is_only_in_the_ptx_is_caught(tmp_path):
    hlo, faults = compile_and_judge(lower(jnp.multiply, (np.ones(64, np.float32),) * 2, cards(1)), tmp_path)
    ptx = "".join(path.read_text() for path in tmp_path.glob("*.ptx"))
    assert faults == []
    assert Program(hlo).unexplained(re.sub(r"mul(\.rn)?\.f32", "div.full.f32", ptx))
