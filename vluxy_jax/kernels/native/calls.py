"""Calls the compiled kernels through `jax.ffi`."""

from __future__ import annotations

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...scene import WallIndex
from ..query import Hits, Query, Segments
from ..xla.curve import curve_order
from ..xla.source_tree import binary_tree
from .libraries import CPU_BUILDS


def _attributes(build: str, index: WallIndex | None) -> dict[str, Any]:
    attributes = {"loose": np.int32(0 if index is None else index.loose)}
    if build in CPU_BUILDS:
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
    if build not in CPU_BUILDS:
        # XLA sorts well on a GPU and owns the memory, so the kernel needs to do neither.
        operands += [curve_order(listeners.position, listeners.channels != 0), *binary_tree(query.sources)]
    return Hits(*call(*operands, noises=query.noises, shared=shared, **_attributes(build, query.walls)))


def count(build: str, segments: Segments, index: WallIndex) -> Array:
    result = jax.ShapeDtypeStruct((len(segments.start),), jnp.float32)
    call = jax.ffi.ffi_call(f"vluxy_count_{build}", result, vmap_method="expand_dims")
    return call(*segments, *_wall_operands(index), **_attributes(build, index))
