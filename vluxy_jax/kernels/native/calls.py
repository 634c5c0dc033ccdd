"""Calls the compiled kernels through `jax.ffi`."""

from __future__ import annotations

import os
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..columns import Hits, Listeners, Segments, Sources
from ..laws import LAWS
from ..query import Blockers, Query
from .libraries import CPU_BUILDS

# The shape of a warp's tree of sources, as in search/source_tree.h. The handlers refuse any other.
_WARP = 32
_MOST_TOP_BLOCKS = 4
_SOURCE_FIELDS, _NODE_FIELDS = len(Sources._fields) + 3, 13  # A position is three fields, and the row is one more.


def _setting(name: str) -> np.int32:
    text = os.environ.get(name) or "0"
    if not text.isdecimal():
        raise ValueError(f"{name} must be a whole number, not {text!r}")
    return np.int32(min(int(text), 1024))


def division_of_work(build: str, warp_rows: int) -> dict[str, np.int32]:
    """How many threads a CPU uses, or how many rows each of a card's warps takes. 0 leaves it to the kernel."""
    if build in CPU_BUILDS:
        return {"threads": _setting("VLUXY_THREADS")}
    return {"warp_rows": np.int32(warp_rows) or _setting("VLUXY_WARP_ROWS")}


def call(handler: str, build: str, results: Any, *operands: Array, aliases: Any = None, **attributes: Any) -> Any:
    # With "expand_dims", what a batch of worlds shares is not copied.
    target = jax.ffi.ffi_call(
        f"vluxy_{handler}_{build}", results, vmap_method="expand_dims", input_output_aliases=aliases
    )
    return target(*operands, **attributes)


def _wall_operands(walls: tuple[Blockers, ...]) -> tuple[list[Array], np.uint32]:
    """The arrays of each index, and a byte for each: one more than its shape's place in the table."""
    shapes = np.uint32(sum(index.kind + 1 << 8 * place for place, (index, _) in enumerate(walls)))
    each = [
        [index.leaves, index.weights, index.tags, index.bounds, *index.shape_of_walls.operands()] for index, _ in walls
    ]
    return [array for arrays in each for array in arrays], shapes


def _stacked(columns: list[Array], rows: int) -> Array:
    bits = [jax.lax.bitcast_convert_type(column, jnp.int32) for column in columns]
    return jnp.stack(bits) if bits else jnp.zeros((0, rows), jnp.int32)


# XLA runs a step for each operand that it must compute, and hands a program of over eight to its thread pool. So
# columns cross in stacks.
def shared_values(*tables: Listeners | Sources) -> tuple[Array, np.uint32]:
    """The columns that are one value for all rows, and a bit for each column that is set for those."""
    columns = [column for table in tables for column in table[1:]]
    shared = np.uint32(sum((len(column) == 1) << bit for bit, column in enumerate(columns)))
    return _stacked([column for column in columns if len(column) == 1], 1), shared


def other_columns(table: Listeners | Sources) -> tuple[Array, Array]:
    return table.position, _stacked([column for column in table[1:] if len(column) != 1], len(table.position))


def _spatial_order(build: str, table: Listeners | Sources, too_few: int) -> Array:
    """The rows, with neighbours side by side and the dead last. It is empty if there are too few to be worth it."""
    rows = len(table.position)
    if rows <= too_few:
        return jnp.zeros(0, jnp.int32)
    keys = call("keys", build, jax.ShapeDtypeStruct((rows,), jnp.int32), table.position, table.channels)
    return jax.lax.sort((keys, jnp.arange(rows, dtype=jnp.int32)), num_keys=1)[1]


def _source_tree(build: str, sources: Sources, law: np.int32) -> list[Array]:
    levels = [-(-len(sources.position) // _WARP)]
    while levels[-1] > _MOST_TOP_BLOCKS:
        levels.append(-(-levels[-1] // _WARP))
    shapes = (levels[0], _SOURCE_FIELDS * _WARP), (sum(levels[1:]), _NODE_FIELDS * _WARP)
    results = [jax.ShapeDtypeStruct(shape, jnp.int32) for shape in shapes]
    values, shared = shared_values(sources)
    order = _spatial_order(build, sources, _MOST_TOP_BLOCKS * _WARP)
    return call("tree", build, results, values, *other_columns(sources), order, law=law, shared=shared)


def search(build: str, query: Query, k: int, warp_rows: int = 0) -> Hits:
    listeners, sources, law = query.listeners, query.sources, np.int32(LAWS.index(query.law))
    if build in CPU_BUILDS:
        values, shared = shared_values(listeners, sources)
        rest = [*other_columns(sources)]
    else:
        # The tree is a call of its own, so that worlds which share their sources share it too.
        values, shared = shared_values(listeners)
        rest = [_spatial_order(build, listeners, _WARP), *_source_tree(build, sources, law)]
    mask = jnp.zeros((0, 0), bool) if query.mask is None else query.mask
    walls, shapes = _wall_operands(query.walls)
    operands = values, *other_columns(listeners), mask, *rest, *walls
    shape = (len(listeners.position), k)
    results = [jax.ShapeDtypeStruct(shape, dtype) for dtype in (jnp.int32, jnp.float32, jnp.float32, jnp.float32)]
    sizes = {"sources": np.int32(len(sources.position)), **division_of_work(build, warp_rows)}
    return Hits(*call("search", build, results, *operands, shapes=shapes, law=law, shared=shared, **sizes))


def count(build: str, segments: Segments, walls: tuple[Blockers, ...], warp_rows: int = 0) -> Array:
    result = jax.ShapeDtypeStruct((len(segments.start),), jnp.float32)
    operands, shapes = _wall_operands(walls)
    return call("count", build, result, *segments, *operands, shapes=shapes, **division_of_work(build, warp_rows))
