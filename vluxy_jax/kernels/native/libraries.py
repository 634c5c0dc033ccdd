"""Finds the compiled kernels' libraries, and gives XLA their handlers."""

from __future__ import annotations

import ctypes
import functools
from importlib import resources

import jax

WHY_MISSING = (
    "vluxy_jax was installed without its native kernel, so it runs on the slower xla back end. "
    "Install a C++17 compiler (g++ or clang++), then reinstall vluxy_jax with pip's --no-cache-dir"
)
WHY_NO_CUDA = "vluxy_jax was installed without its CUDA kernel. Put nvcc on PATH, then reinstall with --no-cache-dir"

CPU_BUILDS = ("avx512", "avx2", "portable")
CUDA = "cuda"
# The CUDA kernel's threads, run one by one on the host. It is there to be tested.
CUDA_ON_HOST = "cuda_on_host"


@functools.cache
def load(build: str) -> ctypes.CDLL | None:
    """Gives XLA a build's handlers. None if it was not built."""
    path = resources.files("vluxy_jax") / "kernels" / f"vluxy_{build}.so"
    if not path.is_file():
        return None
    library = ctypes.CDLL(str(path))
    for handler in ("search", "count", *(() if build in CPU_BUILDS else ("keys", "tree"))):
        capsule = jax.ffi.pycapsule(getattr(library, f"vluxy_{handler}"))
        jax.ffi.register_ffi_target(f"vluxy_{handler}_{build}", capsule, platform="CUDA" if build == CUDA else "cpu")
    return library


@functools.cache
def instruction_sets() -> tuple[str, ...]:
    """The builds of the CPU kernel that this machine can run, fastest first."""
    portable = load("portable")
    if portable is None:
        return ()
    return tuple(build for build in CPU_BUILDS if portable.vluxy_can_run(build.encode()) and load(build))
