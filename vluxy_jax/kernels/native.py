"""The compiled back end: finds its libraries, and calls them through `jax.ffi`."""

from __future__ import annotations

import ctypes
import functools
import os
from importlib import resources

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..scene import WallIndex
from .query import Hits, Query, Segments

WHY_MISSING = (
    "vluxy_jax was installed without its native kernel, so it runs on the slower xla back end. "
    "Install a C++17 compiler (g++ or clang++), then reinstall vluxy_jax with pip's --no-cache-dir"
)
_BEST_FIRST = ("avx512", "avx2", "portable")


def _load(instruction_set: str) -> ctypes.CDLL | None:
    library = resources.files("vluxy_jax") / "kernels" / f"vluxy_{instruction_set}.so"
    return ctypes.CDLL(str(library)) if library.is_file() else None


@functools.cache
def instruction_sets() -> tuple[str, ...]:
    """The builds of the kernel that this machine can run, fastest first."""
    portable = _load("portable")
    if portable is None:
        return ()
    return tuple(name for name in _BEST_FIRST if portable.vluxy_can_run(name.encode()) and _register(name))


def _register(instruction_set: str) -> bool:
    library = _load(instruction_set)
    if library is None:
        return False
    for handler in ("search", "count"):
        capsule = jax.ffi.pycapsule(getattr(library, f"vluxy_{handler}"))
        jax.ffi.register_ffi_target(f"vluxy_{handler}_{instruction_set}", capsule, platform="cpu")
    return True


def _threads() -> np.int32:
    """The most threads that a call may use. 0 means all of XLA's."""
    text = os.environ.get("VLUXY_THREADS") or "0"
    if not text.isdecimal():
        raise ValueError(f"VLUXY_THREADS must be a whole number, not {text!r}")
    return np.int32(min(int(text), 1024))


def _wall_operands(index: WallIndex | None) -> tuple[Array, Array, Array]:
    if index is None:
        return jnp.zeros((0, 0, 0), jnp.float32), jnp.zeros((0, 0, 0), jnp.int32), jnp.zeros((0, 0, 0), jnp.float32)
    return index.leaves, index.tags, index.bounds


def search(instruction_set: str, query: Query, k: int) -> Hits:
    shape = (len(query.listeners.position), k)
    results = [jax.ShapeDtypeStruct(shape, dtype) for dtype in (jnp.int32, jnp.float32, jnp.float32, jnp.float32)]
    # With "expand_dims", operands that a batch of worlds shares are not copied.
    call = jax.ffi.ffi_call(f"vluxy_search_{instruction_set}", results, vmap_method="expand_dims")
    mask = jnp.zeros((0, 0), bool) if query.mask is None else query.mask
    loose = np.int32(0 if query.walls is None else query.walls.loose)
    operands = *query.listeners, *query.sources, *_wall_operands(query.walls), mask
    return Hits(*call(*operands, noises=query.noises, loose=loose, threads=_threads()))


def count(instruction_set: str, segments: Segments, index: WallIndex) -> Array:
    result = jax.ShapeDtypeStruct((len(segments.start),), jnp.float32)
    call = jax.ffi.ffi_call(f"vluxy_count_{instruction_set}", result, vmap_method="expand_dims")
    return call(*segments, *_wall_operands(index), loose=np.int32(index.loose), threads=_threads())
