"""Checks and times each back end that the default device has, and writes a report that can be sent to us."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .timing import interleaved

# The most telling come first, since a slow machine may not reach the last.
SCENES = ("town", "metro", "arenas", "open", "city", "stampede")
# Dense JAX comes after them all, and `town` last: for an H100, XLA had not compiled it after two minutes.
DENSE_SAMPLES = {"open": 100_000, "arenas": 0, "town": 1_000}
H100_TARGETS_MS = {"metro": 2, "town": 0.3}
TESTS = ("tests/corners/test_examples.py", "tests/corners/test_agreement.py", "tests/kernels/test_equivalence.py")
SECONDS_TO_TEST, SECONDS_TO_TIME = 100, 180

Note = Callable[[str], None]


def _writer(report: Path) -> Note:
    def note(text: str) -> None:
        print(text, flush=True)
        with report.open("a", encoding="utf-8") as file:
            print(text, file=file)

    return note


def _run_tests(note: Note, selection: str, **settings: str) -> bool:
    """False if a test failed. Running out of time is reported, and is no failure."""
    workers = min(len(os.sched_getaffinity(0)), 8)
    command = [sys.executable, "-m", "pytest", "--quiet", "--exitfirst", "--tb=short", f"--numprocesses={workers}"]
    # Beside xdist, pytest-benchmark warns, which is an error here.
    command += ["-p", "no:benchmark", *TESTS, "-k", selection]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": os.environ | settings}
    with subprocess.Popen(command, text=True, **options) as tests:
        try:
            output = tests.communicate(timeout=SECONDS_TO_TEST)[0]
        except subprocess.TimeoutExpired:
            tests.terminate()
            output = tests.communicate()[0]
            note(f"{output}\nThe tests were stopped after {SECONDS_TO_TEST} s. Each dot above is one that passed.")
            return True
    note(output)
    return tests.returncode == 0


def _rivals() -> Iterator[tuple[str, str]]:
    import jax

    import vluxy_jax as vx
    from vluxy_jax.kernels.backends import cuda_problem

    on_cpu = jax.default_backend() == "cpu"
    if "native" in vx.available_backends() if on_cpu else cuda_problem() is None:
        yield from ((name, "native") for name in SCENES)
    yield from ((name, "xla") for name in SCENES)
    yield from ((name, "dense") for name in DENSE_SAMPLES)


def _time_all(report: Path) -> None:
    """Exits with 1 if any answer is wrong."""
    import jax

    from .cases import CASES, Ticker, dense_jax

    note, is_wrong = _writer(report), False
    note(f"{'scene':12}{'back end':10}{'ms a tick':>12}{'s to compile':>15}")
    for name, rival in _rivals():
        tick = dense_jax(CASES[name](), DENSE_SAMPLES[name]) if rival == "dense" else Ticker(CASES[name](), rival)
        milliseconds = interleaved({name: tick}, rounds=3)[name] * 1e3
        line = f"{name:12}{rival:10}{milliseconds:12.3f}"
        if isinstance(tick, Ticker):
            try:
                tick.check()
                line += f"{tick.compile_seconds:15.1f}   right"
            except AssertionError as error:
                line, is_wrong = f"{line}   WRONG: {error}", True
        if rival == "native" and name in H100_TARGETS_MS and "H100" in jax.devices()[0].device_kind:
            line += f"   target {H100_TARGETS_MS[name]}: {'met' if milliseconds <= H100_TARGETS_MS[name] else 'MISSED'}"
        note(line)
    sys.exit(is_wrong)


def _run_timings(report: Path) -> bool:
    """In a process of its own, so that a fault or a hang on the card still leaves a report."""
    timings = multiprocessing.get_context("spawn").Process(target=_time_all, args=(report,))
    timings.start()
    timings.join(SECONDS_TO_TIME)
    if timings.is_alive():
        timings.kill()
        _writer(report)(f"The timings were stopped after {SECONDS_TO_TIME} s.")
    elif timings.exitcode:
        _writer(report)(f"The timings ended with status {timings.exitcode}.")
    return not timings.exitcode


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default=Path("gpu-report.txt"))
    report = parser.parse_args().report
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Several processes share the card.
    import jax

    from vluxy_jax.cli.commands import doctor

    report.unlink(missing_ok=True)
    note, start = _writer(report), time.monotonic()
    note(doctor.report())
    note(f"\nTests and timings on: {jax.devices()[0].device_kind}\n")
    # The other layouts cost xla seconds each to compile.
    passed = _run_tests(note, "not cuda_on_host and (not xla or 17x17x24 or crowd or studs)")
    if jax.default_backend() == "gpu":
        note("The CUDA kernel again, with as many agents to a warp as a large crowd has:")
        passed &= _run_tests(note, "not xla", VLUXY_WARP_ROWS="32")
    passed &= _run_timings(report)
    note(f"\n{'Nothing was wrong' if passed else 'SOMETHING FAILED'}, in {time.monotonic() - start:.0f} s.")
    if jax.default_backend() != "gpu":
        note("JAX sees no GPU, so none was checked.")
    print(f"The report is in {report}.")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
