"""The compiled kernels: finds their libraries, and calls them through `jax.ffi`."""

from __future__ import annotations

import ctypes
import functools
import os
from importlib import resources
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..scene import WallIndex
from .query import Hits, Query, Segments
from .xla.curve import curve_order
from .xla.source_tree import binary_tree

WHY_MISSING = (
    "vluxy_jax was installed without its native kernel, so it runs on the slower xla back end. "
    "Install a C++17 compiler (g++ or clang++), then reinstall vluxy_jax with pip's --no-cache-dir"
)
WHY_NO_CUDA = "vluxy_jax was installed without its CUDA kernel. Put nvcc on PATH, then reinstall with --no-cache-dir"

_CPU_BUILDS = ("avx512", "avx2", "portable")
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
    for handler in ("search", "count"):
        capsule = jax.ffi.pycapsule(getattr(library, f"vluxy_{handler}"))
        jax.ffi.register_ffi_target(f"vluxy_{handler}_{build}", capsule, platform="CUDA" if build == CUDA else "cpu")
    return library


@functools.cache
def instruction_sets() -> tuple[str, ...]:
    """The builds of the CPU kernel that this machine can run, fastest first."""
    portable = load("portable")
    if portable is None:
        return ()
    return tuple(build for build in _CPU_BUILDS if portable.vluxy_can_run(build.encode()) and load(build))


def _attributes(build: str, index: WallIndex | None) -> dict[str, Any]:
    attributes = {"loose": np.int32(0 if index is None else index.loose)}
    if build in _CPU_BUILDS:
        text = os.environ.get("VLUXY_THREADS") or "0"  # 0 is all of XLA's
        if not text.isdecimal():
            raise ValueError(f"VLUXY_THREADS must be a whole number, not {text!r}")
        attributes["threads"] = np.int32(min(int(text), 1024))
    return attributes


def _wall_operands(index: WallIndex | None) -> tuple[Array, Array, Array]:
    if index is None:
        return jnp.zeros((0, 0, 0), jnp.float32), jnp.zeros((0, 0, 0), jnp.int32), jnp.zeros((0, 0, 0), jnp.float32)
    return index.leaves, index.tags, index.bounds


def _stacked(columns: list[Array], rows: int) -> Array:
    bits = [jax.lax.bitcast_convert_type(column, jnp.int32) for column in columns]
    return jnp.stack(bits) if bits else jnp.zeros((0, rows), jnp.int32)


def _tables(query: Query) -> tuple[list[Array], np.uint32]:
    """Listeners and sources as five operands, and a bit for each column that is one value for all rows.

    XLA runs a step for each operand that it must compute, and hands a program of over eight to its thread pool.
    """
    columns = [*query.listeners[1:], *query.sources[1:]]
    operands = [_stacked([column for column in columns if len(column) == 1], 1)]
    for position, *rest in (query.listeners, query.sources):
        operands += [position, _stacked([column for column in rest if len(column) != 1], len(position))]
    return operands, np.uint32(sum((len(column) == 1) << bit for bit, column in enumerate(columns)))


def search(build: str, query: Query, k: int) -> Hits:
    listeners = query.listeners
    shape = (len(listeners.position), k)
    results = [jax.ShapeDtypeStruct(shape, dtype) for dtype in (jnp.int32, jnp.float32, jnp.float32, jnp.float32)]
    # With "expand_dims", walls that a batch of worlds shares are not copied.
    call = jax.ffi.ffi_call(f"vluxy_search_{build}", results, vmap_method="expand_dims")
    mask = jnp.zeros((0, 0), bool) if query.mask is None else query.mask
    operands, shared = _tables(query)
    operands += [*_wall_operands(query.walls), mask]
    if build not in _CPU_BUILDS:
        # XLA sorts well on a GPU and owns the memory, so the kernel needs to do neither.
        operands += [curve_order(listeners.position, listeners.channels != 0), *binary_tree(query.sources)]
    return Hits(*call(*operands, noises=query.noises, shared=shared, **_attributes(build, query.walls)))


def count(build: str, segments: Segments, index: WallIndex) -> Array:
    result = jax.ShapeDtypeStruct((len(segments.start),), jnp.float32)
    call = jax.ffi.ffi_call(f"vluxy_count_{build}", result, vmap_method="expand_dims")
    return call(*segments, *_wall_operands(index), **_attributes(build, index))
