"""Checks a GPU: the equivalence tests, then the CUDA kernel's time beside xla and dense JAX."""

from __future__ import annotations

import os
import subprocess
import sys

from .speed import print_times, show
from .timing import interleaved

SCENES = ("open", "town", "city", "arenas", "metro", "stampede")
DENSE_SAMPLES = {"open": 100_000, "town": 10_000, "arenas": 0}


def main() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The tests run in a process of their own.
    import jax

    from .cases import CASES, Ticker, dense_jax

    if jax.default_backend() != "gpu":
        sys.exit("JAX sees no GPU. Install jax[cuda12] or jax[cuda13], to match nvcc.")
    tests = ["tests/test_equivalence.py", "tests/test_transformations.py"]
    if subprocess.run([sys.executable, "-m", "pytest", "--quiet", *tests], check=False).returncode:
        sys.exit("The GPU's answers are wrong, so its speed is not measured.")
    cases = {name: CASES[name]() for name in SCENES}
    ours = {(name, backend): Ticker(case, backend) for name, case in cases.items() for backend in ("native", "xla")}
    dense = {(name, "dense"): dense_jax(cases[name], sample) for name, sample in DENSE_SAMPLES.items()}
    times = interleaved({**ours, **dense}, rounds=5)
    for ticker in ours.values():
        ticker.check()
    print(jax.devices()[0].device_kind)
    print_times(times)
    show("metro: native, ms", times["metro", "native"] * 1e3, 5)
    show("metro: xla / native", times["metro", "xla"] / times["metro", "native"], 5, at_least=True)


if __name__ == "__main__":
    main()
