"""`vluxy doctor` says what runs, and why anything else does not."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import jax
import pytest

from vluxy_jax.cli import main
from vluxy_jax.cli.commands import doctor
from vluxy_jax.kernels import backends, native
from vluxy_jax.kernels.native import card

CPU = SimpleNamespace(platform="cpu", device_kind="cpu")
H100 = SimpleNamespace(
    platform="gpu",
    device_kind="NVIDIA H100",
    compute_capability="9.0",
    client=SimpleNamespace(platform_version="PJRT C API\ncuda 13000"),
)


def rows(report):
    return dict(re.findall(r"^  (\S+(?: \S+)?)  +(.*)$", report, re.MULTILINE))


def pretend(monkeypatch, devices, complaints=()):
    monkeypatch.setattr(doctor, "_start_jax", lambda: (devices, list(complaints)))


def test_the_command_lists_versions_devices_and_back_ends(capsys):
    assert main(["doctor"]) == 0
    found = rows(capsys.readouterr().out)
    device = jax.local_devices()[0]
    assert found["jax"] == jax.__version__
    assert found[device.platform].startswith(f"{jax.local_device_count()} x {device.device_kind}")
    assert found["xla"] == "ready"
    ready = tuple(build for build in native.CPU_BUILDS if found[f"native:{build}"] == "ready")
    assert ready == native.instruction_sets()


@pytest.mark.parametrize(("builds", "auto"), [(("avx2", "portable"), "native:avx2"), ((), "xla")])
def test_auto_on_a_cpu_and_why_a_build_is_missing(monkeypatch, builds, auto):
    pretend(monkeypatch, [CPU])
    monkeypatch.setattr(native, "instruction_sets", lambda: builds)
    monkeypatch.setattr(native, "why_missing", lambda build=None: f"no {build}\x1b")
    found = rows(doctor.report())
    assert found["auto"] == f"uses {auto}, on cpu"
    assert found["native:avx512"] == "missing: no avx512\\x1b"


@pytest.mark.parametrize("problem", [None, "it gave wrong answers"])
def test_a_card(monkeypatch, problem):
    pretend(monkeypatch, [H100, H100])
    monkeypatch.setattr(backends, "cuda_problem", lambda: problem)
    monkeypatch.setattr(backends, "build_for", lambda _, target: None if problem else target)
    found = rows(doctor.report())
    assert found["gpu"] == "2 x NVIDIA H100, compute capability 9.0"
    assert found["auto"] == f"uses {'xla' if problem else 'native:cuda'}, on NVIDIA H100"
    assert found["native:cuda"] == (f"missing: {problem}" if problem else "ready")


@pytest.mark.parametrize(
    ("driver", "platforms", "plugin", "complaints", "why"),
    [
        (None, "", True, [], "no NVIDIA driver"),
        ((11, 8), "", True, [], "too old"),
        ((13, 0), "cpu", True, [], "JAX_PLATFORMS=cpu hides the cards"),
        ((13, 0), "", False, [], 'no CUDA plugin; run `pip install ".[cuda]"`'),
        ((12, 4), "cuda,cpu", False, [], 'no CUDA plugin; run `pip install ".[cuda12]"`'),
        ((13, 0), "", True, ["no cuDNN"], "did not start"),
        ((13, 0), "", True, [], "found no card"),
    ],
)
def test_why_no_card_is_seen(monkeypatch, driver, platforms, plugin, complaints, why):
    pretend(monkeypatch, [CPU], complaints)
    monkeypatch.setattr(card, "driver", lambda: driver)
    monkeypatch.setattr(doctor, "_platforms", lambda: platforms)
    monkeypatch.setattr(doctor, "_plugins", lambda: {"jax-cuda13-plugin": "1"} if plugin else {})
    assert why in rows(doctor.report())["native:cuda"]


def test_it_runs_when_a_broken_plugin_stops_jax(tmp_path):
    (tmp_path / "jax_plugins").mkdir()
    (tmp_path / "jax_plugins" / "broken.py").write_text("def initialize(): raise OSError('cuSPARSE is gone')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    environment = {**os.environ, "PYTHONPATH": path, "JAX_PLATFORMS": "broken"}
    report = subprocess.check_output([sys.executable, "-m", "vluxy_jax", "doctor"], env=environment, text=True)
    assert "cuSPARSE is gone" in report and "Unable to initialize backend 'broken'" in report
    assert rows(report)["auto"] == "cannot run, since JAX did not start"
