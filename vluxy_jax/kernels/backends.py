"""Sends a question to a back end, and gives the answer the same gradients whichever one it was."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from ..scene import WallIndex
from . import laws, native, xla
from .pairs import judge_all
from .query import Hits, Query, Segments, distance_between, open_air, segments_between, silence, take_all


def available_backends() -> tuple[str, ...]:
    """The values that `backend` can take on this machine."""
    kernels = native.instruction_sets()
    return ("auto", "xla", *(["native"] if kernels else []), *(f"native:{name}" for name in kernels))


def check_backend(backend: str) -> str:
    if backend in available_backends() or (
        backend == f"native:{native.CUDA_ON_HOST}" and native.load(native.CUDA_ON_HOST)
    ):
        return backend
    if backend == "native":
        raise ValueError(f"backend 'native' is not available: {native.WHY_MISSING}")
    raise ValueError(f"backend must be one of {', '.join(available_backends())}, not {backend!r}")


def _dispatch(backend: str, in_xla: Callable[..., Any], compiled: Callable[..., Any], *operands: Any) -> Any:
    kernels = native.instruction_sets()
    if backend == "xla" or not kernels:
        return in_xla(*operands)
    on_cpu = partial(compiled, backend.partition(":")[2] or kernels[0])
    if jax.default_backend() == "cpu" or ":" in backend:
        return on_cpu(*operands)
    # Which device runs this is known only at lowering. The CUDA kernel is unproven, so it must be asked for.
    if backend == "auto":
        return jax.lax.platform_dependent(*operands, cpu=on_cpu, default=in_xla)
    if not native.load(native.CUDA):
        raise ValueError(f"backend 'native' is not available on this device: {native.WHY_NO_CUDA}")
    return jax.lax.platform_dependent(*operands, cpu=on_cpu, cuda=partial(compiled, native.CUDA))


def count(backend: str, segments: Segments, index: WallIndex) -> Array:
    """The summed weight of the walls on each segment. It has no gradient."""
    if not len(segments.start) or not len(index.leaves):
        return jnp.zeros(len(segments.start), jnp.float32)
    return _dispatch(backend, xla.count, native.count, *jax.lax.stop_gradient((segments, index)))


def judge(backend: str, k: int | None, query: Query) -> Hits:
    """The `[A, k]` loudest sources, or with no `k` all `[A, S]` pairs."""
    agents, sources = len(query.listeners.position), len(query.sources.position)
    if not agents or not sources:
        return silence((agents, sources if k is None else k))
    return _judge(backend, k, query)


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _judge(backend: str, k: int | None, query: Query) -> Hits:
    if k is None:
        return judge_all(query, partial(count, backend))
    return _dispatch(backend, partial(xla.search, k=k), partial(native.search, k=k), query)


@_judge.defjvp
def _judge_jvp(backend: str, k: int | None, primals: tuple[Query], tangents: tuple[Query]) -> tuple[Hits, Hits]:
    """Who wins is a step function, so the tangents are those of the law at the winners."""
    (query,) = primals
    hits = _judge(backend, k, query)
    heard, row = hits.row >= 0, jnp.maximum(hits.row, 0)
    agent = jnp.arange(len(row), dtype=jnp.int32)[:, None]
    walls = jax.lax.stop_gradient(hits.walls)
    if query.walls is not None:
        # At Occlusion 1 the search looks at no walls, but the slope there depends on them.
        listeners, sources = take_all(query.listeners, agent), take_all(query.sources, row)
        uncounted = segments_between(listeners, sources, heard & (listeners.occlusion == 1))
        walls += count(backend, uncounted, query.walls).reshape(row.shape)

    def at_winners(query: Query) -> Hits:
        listeners, sources = take_all(query.listeners, agent), take_all(query.sources, row)
        ends = (jnp.where(heard[..., None], position, 0) for position in (listeners.position, sources.position))
        distance = distance_between(*ends)
        loudness = open_air(query.noises, sources, distance) * laws.muffle(listeners.occlusion, walls)
        return Hits(row, loudness, distance, walls).where(heard)

    return hits, jax.jvp(at_winners, primals, tangents)[1]
