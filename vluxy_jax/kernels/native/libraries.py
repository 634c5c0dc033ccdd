"""Loads the best build of each kernel that works here, and gives XLA its handlers."""

from __future__ import annotations

import ctypes
import functools
import warnings

import jax

from . import card, files, nvcc
from .files import BuildError

WHY_MISSING = (
    "vluxy_jax was installed without its native kernel, so it runs on the slower xla back end. "
    "Install a C++17 compiler (g++ or clang++), then reinstall vluxy_jax with pip's --no-cache-dir"
)
_WHY_NO_CUDA = 'vluxy_jax has no CUDA kernel. Install g++, and run `pip install ".[cuda]"` in the clone'

CPU_BUILDS = ("avx512", "avx2", "neon", "portable")
CUDA = "cuda"
# The CUDA kernel on emulated warps. It is there to be tested.
CUDA_ON_HOST = "cuda_on_host"
# The library that asks the processor which of the CPU builds it can run.
_CAN_RUN = "can_run"

_CPU_HANDLERS = ("vluxy_search", "vluxy_count", "vluxy_go_round")
_CUDA_HANDLERS = (*_CPU_HANDLERS, "vluxy_keys", "vluxy_tree")

# The cause and the remedy, for each build that was tried and failed.
_failures: dict[str, str] = {}


def _open_installed(build: str, symbols: tuple[str, ...]) -> ctypes.CDLL | None:
    path = files.built(f"vluxy_{build}.so")
    if path is None:
        return None
    try:
        return files.open_library(path, symbols)
    except BuildError as error:
        _failures[build] = f"{error}. It is skipped; to build it for this machine, {files.REINSTALL}"
        warnings.warn(_failures[build], RuntimeWarning, stacklevel=1)
        return None


def _open_cuda() -> ctypes.CDLL | None:
    """The prebuilt kernel if it suits the driver and the cards, or else one compiled here."""
    problems = []
    if path := files.built(f"vluxy_{CUDA}.so"):
        try:
            card.check_prebuilt(path)
            return files.open_library(path, _CUDA_HANDLERS)
        except BuildError as error:
            problems.append(str(error))
    try:
        library = nvcc.kernel(_CUDA_HANDLERS)
    except BuildError as error:
        # The caller warns of this, since it knows what runs instead.
        _failures[CUDA] = f"vluxy_jax has no CUDA kernel: {'; '.join([*problems, str(error)])}. {nvcc.remedy()}"
        return None
    if problems:
        warnings.warn(f"{problems[0]}. A kernel compiled on this machine is used", RuntimeWarning, stacklevel=1)
    return library


@functools.cache
def load(build: str) -> ctypes.CDLL | None:
    """Gives XLA a build's handlers, or returns None: see `why_missing`. For CUDA it may first run nvcc."""
    handlers = _CPU_HANDLERS if build in CPU_BUILDS else _CUDA_HANDLERS
    library = _open_cuda() if build == CUDA else _open_installed(build, handlers)
    for handler in handlers if library else ():
        capsule = jax.ffi.pycapsule(getattr(library, handler))
        jax.ffi.register_ffi_target(f"{handler}_{build}", capsule, platform="CUDA" if build == CUDA else "cpu")
    return library


@functools.cache
def _runnable() -> tuple[str, ...]:
    """Even loading a build that the processor cannot run may end the program, so in doubt only portable is tried."""
    probe = _open_installed(_CAN_RUN, ("vluxy_can_run",))
    return tuple(build for build in CPU_BUILDS if probe.vluxy_can_run(build.encode())) if probe else ("portable",)


@functools.cache
def instruction_sets() -> tuple[str, ...]:
    """The builds of the CPU kernel that this machine can run, fastest first."""
    return tuple(build for build in _runnable() if load(build))


def why_missing(build: str | None = None) -> str:
    """The cause and the remedy, for a build that was not loaded. With no `build`, for having no CPU build at all."""
    for name in [build] if build else [*CPU_BUILDS, _CAN_RUN]:
        if name in _failures:
            return _failures[name]
    if build == CUDA:
        return _WHY_NO_CUDA
    if not any(files.built(f"vluxy_{name}.so") for name in CPU_BUILDS):
        return files.why_the_clone_is_unbuilt() or WHY_MISSING
    if build is None:
        return WHY_MISSING
    if build in CPU_BUILDS and build not in _runnable():
        return _failures.get(_CAN_RUN, f"this processor has no {build}")
    return f"this install left out the {build} build, as `make demo` does; for every build, {files.REINSTALL}"
