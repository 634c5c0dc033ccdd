"""What `auto` and `native` do when the CUDA kernel is missing, refused or wrong, and the check that finds out.

The card here is the CPU, and its kernel is the CUDA one on emulated warps.
"""

import warnings

import jax
import jax.numpy as jnp
import pytest

import vluxy_jax as vx
from tests.conftest import BACKENDS
from vluxy_jax import _targets as targets
from vluxy_jax.kernels import backends, laws, native
from vluxy_jax.kernels.backends import known_answers, known_ways
from vluxy_jax.kernels.native import card, corner_calls

CPU = jax.local_devices(backend="cpu")[0]
ON_HOST = native.CUDA_ON_HOST
BUILDS = [*native.instruction_sets(), *[ON_HOST] * bool(native.load(ON_HOST))]
BUILDS += [native.CUDA] * ("native" in BACKENDS)
SEARCH, COUNT = native.search, native.count

needs_warps = pytest.mark.skipif(ON_HOST not in BUILDS, reason="the CUDA kernel was not built for the host")


@pytest.fixture
def machine(monkeypatch):
    """Patches a machine that has a card and a CUDA kernel. Nothing that is learnt of it outlives the test."""

    def forget():
        backends._cuda_obstacle.cache_clear()
        backends._warn_once.cache_clear()

    load = native.load
    monkeypatch.setattr(card, "devices", lambda: [CPU])
    monkeypatch.setattr(native, "load", lambda build: build == native.CUDA or load(build))
    forget()
    yield monkeypatch
    forget()


def lowered(backend, platform="cuda"):
    """The program for a search and a count. Each call traces a function of its own, so it is lowered anew."""

    def ask(position):
        walls = vx.Walls.create(position + 1, 1)
        heard = vx.Sounds(backend=backend).perceive(vx.Agents.create(position), vx.Emitters.create(position))
        return heard, vx.count_walls(position, -position, walls, backend=backend)

    traced = jax.jit(ask).trace(jax.ShapeDtypeStruct((3, 3), jnp.float32))
    return traced.lower(lowering_platforms=(platform,)).as_text()


def lose_the_kernel(machine):
    machine.setattr(native, "load", lambda build: None)
    machine.setattr(native, "why_missing", {native.CUDA: "no nvcc was found. Install it"}.get)


def refuse_the_kernel(machine):
    """The CPU has no handler for the card's kernel, so XLA's own refusal needs no help."""


def spoil_the_kernel(machine):
    machine.setattr(native, "search", lambda build, *rest: SEARCH(ON_HOST, *rest))
    machine.setattr(native, "count", lambda build, *rest: COUNT(ON_HOST, *rest) + 1)


FAULTS = [
    (lose_the_kernel, r"no nvcc was found\. Install it"),
    (refuse_the_kernel, r"the cpu refused the CUDA kernel \(.*vluxy_\w+_cuda.*\)\. Update the NVIDIA driver"),
    pytest.param(spoil_the_kernel, r"wrong answers on the cpu, for counts of walls\. Reinstall", marks=needs_warps),
]


@pytest.mark.parametrize(("fault", "message"), FAULTS, ids=["missing", "refused", "wrong"])
def test_auto_warns_once_and_uses_xla_where_native_is_refused(machine, fault, message):
    fault(machine)
    with pytest.warns(RuntimeWarning, match=f"backend 'auto' uses the slower xla.*{message}") as warned:
        warnings.simplefilter("always")
        program = lowered("auto")
        assert backends.build_for("auto", targets.CUDA) is None
    assert len(warned) == 1
    assert "vluxy_" not in program
    assert str(warned[0].message).endswith(backends.cuda_problem())
    with pytest.raises(ValueError, match=f"backend 'native' is not available on this device.*{message}"):
        lowered("native")


@needs_warps
def test_a_kernel_that_passes_is_checked_once_even_in_the_middle_of_a_trace(machine):
    checks = []

    def check(build, device):
        checks.append(build)
        return known_answers.wrong_answers(ON_HOST, device)

    machine.setattr(backends, "wrong_answers", check)
    jax.eval_shape(jax.vmap(lambda x: x + (backends.cuda_problem() is None)), jnp.zeros(2))
    program = lowered("auto")
    assert "@vluxy_search_cuda(" in program and "@vluxy_count_cuda(" in program
    assert checks == [native.CUDA]


@pytest.mark.parametrize("build", BUILDS)
def test_each_build_finds_the_known_ways(build):
    assert known_ways.wrong_ways(build, jax.devices()[0] if build == native.CUDA else CPU) == []


@needs_warps
def test_a_kernel_that_is_wrong_round_corners_still_serves_for_straight_lines(machine):
    search, routes = corner_calls.search, corner_calls.routes
    machine.setattr(backends, "wrong_answers", lambda *_: [])
    machine.setattr(corner_calls, "routes", lambda build, query: routes(ON_HOST, query))
    machine.setattr(corner_calls, "search", lambda build, *rest: jax.tree.map(jnp.flip, search(ON_HOST, *rest)))
    with pytest.warns(RuntimeWarning, match="wrong answers on the cpu, for sounds round corners"):
        assert backends.build_for("auto", targets.CUDA, round_corners=True) is None
    assert backends.build_for("auto", targets.CUDA) == native.CUDA


def test_a_process_with_no_card_compiles_for_the_kernel_unchecked(machine):
    machine.setattr(card, "devices", list)
    assert "@vluxy_search_cuda(" in lowered("auto")
    assert "sees no NVIDIA card" in backends.cuda_problem()


def test_the_cuda_kernel_is_left_alone_until_it_is_wanted(machine):
    machine.setattr(backends, "wrong_answers", lambda *_: pytest.fail("the kernel was checked"))
    assert "vluxy_search_cuda" not in lowered("auto", "cpu")
    assert backends.build_for("xla", targets.CUDA) is None


def test_other_accelerators_use_xla_with_no_warning():
    assert "vluxy_" not in lowered("auto", "tpu")
    with pytest.raises(ValueError, match="only for CPUs and NVIDIA cards"):
        backends.build_for("native", targets.OTHER)


def test_a_build_for_the_cpu_is_refused_on_a_card():
    with pytest.raises(ValueError, match="'native:portable' runs only on the CPU; on this device use 'auto'"):
        backends.build_for("native:portable", targets.CUDA)


def test_native_is_accepted_where_there_is_only_the_cuda_kernel(machine):
    machine.setattr(native, "instruction_sets", tuple)
    machine.setattr(backends, "wrong_answers", lambda *_: [])
    assert vx.available_backends() == ("auto", "xla", "native")
    assert "@vluxy_search_cuda(" in lowered("native")
    with pytest.raises(ValueError, match="backend 'native' is not available on this device"):
        lowered("native", "cpu")
    machine.setattr(card, "devices", list)
    with pytest.raises(ValueError, match="backend 'native' is not available"):
        vx.Sounds(backend="native")


@pytest.mark.parametrize("build", BUILDS)
def test_every_build_gives_the_known_answers(build):
    assert known_answers.wrong_answers(build, card.devices()[0] if build == native.CUDA else CPU) == []


@needs_warps
@pytest.mark.parametrize("faulty", [1, 32])
def test_a_fault_that_only_few_listeners_or_only_a_crowd_would_meet_is_caught(monkeypatch, faulty):
    def search(build, query, k, warp_rows):
        hits = SEARCH(build, query, k, warp_rows)
        return hits._replace(walls=hits.walls * (warp_rows != faulty))

    monkeypatch.setattr(native, "search", search)
    assert known_answers.wrong_answers(ON_HOST, CPU) == ["sounds", "noises"]


@pytest.mark.parametrize("setting", [jax.disable_jit, jax.debug_infs, jax.debug_nans])
def test_settings_for_debugging_do_not_upset_the_check(setting):
    with setting(True):
        assert known_answers.wrong_answers(BUILDS[0], CPU) == []


@pytest.mark.skipif(not native.instruction_sets(), reason="the native kernel was not built")
@pytest.mark.parametrize(
    ("law", "field"), [(laws.SOUNDS, "loudness"), (laws.NOISES, "distance")], ids=["sounds", "noises"]
)
def test_one_ulp_in_one_answer_is_caught(monkeypatch, law, field):
    def search(build, query, *rest):
        hits = SEARCH(build, query, *rest)
        values, last_heard = getattr(hits, field), len(hits.row) - 1 - jnp.argmax(hits.row[::-1, 0] >= 0)
        spoiled = values.at[last_heard, 0].set(jnp.nextafter(values[last_heard, 0], 0))
        return hits._replace(**{field: spoiled}) if query.law is law else hits

    monkeypatch.setattr(native, "search", search)
    assert known_answers.wrong_answers(BUILDS[0], CPU) == [f"{law.noun}s"]
