"""Sends a question to a back end, and gives the answer the same gradients whichever one it was."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import jax
import jax.numpy as jnp
from jax import Array

from ... import _targets as targets
from .. import native, xla
from ..columns import Hits, Segments, silence, take_all
from ..native import card
from ..pairs import judge_all
from ..paths import arrive, flattened, segments_between, without_limit
from ..query import Blockers, Query, losses_of
from ..xla import dense
from .known_answers import wrong_answers
from .known_ways import wrong_ways

_TINY = 64  # pairs, too few to repay what the kernel spends on each world of a batch
_NO_CARD = "JAX sees no NVIDIA card. It needs a driver, and jax[cuda12] or jax[cuda13]"
_IF_REFUSED = "Update the NVIDIA driver, or reinstall vluxy_jax with --no-cache-dir and an nvcc that suits this card"
_IF_WRONG = "Reinstall vluxy_jax with --no-cache-dir. If that fails too, report it with the output of `vluxy doctor`"


def available_backends() -> tuple[str, ...]:
    """The values that `backend` can take on this machine."""
    kernels = native.instruction_sets()
    has_native = kernels or (card.devices() and native.load(native.CUDA))
    return ("auto", "xla", *(["native"] if has_native else []), *(f"native:{name}" for name in kernels))


def check_backend(backend: str) -> str:
    if backend in ("auto", "xla") or backend in available_backends():
        return backend
    if backend == f"native:{native.CUDA_ON_HOST}" and native.load(native.CUDA_ON_HOST):
        return backend
    if backend == "native":
        raise ValueError(f"backend 'native' is not available: {native.why_missing()}")
    raise ValueError(f"backend must be one of {', '.join(available_backends())}, not {backend!r}")


def cuda_problem() -> str | None:
    """Why the CUDA kernel does not work on this process's card, and the remedy. None if it does."""
    return _cuda_obstacle() if card.devices() else _NO_CARD


def build_for(backend: str, platform: str, round_corners: bool = False) -> str | None:
    """The native build that serves a back end on one of the platforms of `targets`. None stands for `xla`."""
    if backend == "xla":
        return None
    if ":" in backend:
        if platform != targets.CPU:
            raise ValueError(f"backend {backend!r} runs only on the CPU; on this device use 'auto'")
        return backend.partition(":")[2]
    if platform == targets.CPU:
        if kernels := native.instruction_sets():
            return kernels[0]
        problem = native.why_missing()
    elif platform != targets.CUDA:
        problem = "there are kernels only for CPUs and NVIDIA cards"
    elif obstacle := _cuda_obstacle() or (round_corners and _cuda_obstacle(round_corners=True)):
        problem = obstacle
    else:
        return native.CUDA
    if backend == "native":
        raise ValueError(f"backend 'native' is not available on this device: {problem}")
    if platform == targets.CUDA:
        _warn_once(f"backend 'auto' uses the slower xla on this device: {problem}")
    return None


@cache
def _cuda_obstacle(round_corners: bool = False) -> str | None:
    """Why not to compile for the CUDA kernel. A process with no card has nothing to check it on."""
    if not native.load(native.CUDA):
        return native.why_missing(native.CUDA)
    for device in card.devices():
        kind = device.device_kind
        # This may be called in the middle of a trace, under a mesh or `vmap`. A new thread has none of those.
        with ThreadPoolExecutor(1) as thread:
            try:
                wrong = thread.submit(wrong_ways if round_corners else wrong_answers, native.CUDA, device).result()
            except (RuntimeError, ValueError) as error:  # JAX raises either, by the status and the way of calling.
                cause = str(error).partition("\n")[0]
                return f"the {kind} refused the CUDA kernel ({cause}). {_IF_REFUSED}"
        if wrong:
            return f"the CUDA kernel gave wrong answers on the {kind}, for {', '.join(wrong)}. {_IF_WRONG}"
    return None


@cache
def _warn_once(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=1)  # The caller is JAX's lowering, not the user's code.


def _search_on(platform: str, _like: Hits, query: Query, *, backend: str, k: int) -> Hits:
    build = build_for(backend, platform)
    if not build:
        return xla.search(platform, query, k)
    pairs = len(query.listeners.position) * len(query.sources.position)
    if backend == "auto" and platform == targets.CPU and pairs <= _TINY and dense.has_very_few_walls(query):
        return dense.in_a_batch_or(partial(native.search, build, k=k), query, k)
    return native.search(build, query, k)


def _count_on(platform: str, _like: Array, segments: Segments, walls: tuple[Blockers, ...], *, backend: str) -> Array:
    build = build_for(backend, platform)
    return native.count(build, segments, walls) if build else xla.count(platform, segments, walls)


def count(backend: str, segments: Segments, walls: tuple[Blockers, ...]) -> Array:
    """The summed weight of the walls on each segment. It has no gradient."""
    zeros = jnp.zeros(len(segments.start), jnp.float32)
    if not len(segments.start) or not walls:
        return zeros
    return targets.at_lowering(_count_on, zeros, *jax.lax.stop_gradient((segments, walls)), backend=backend)


def judge(backend: str, k: int | None, query: Query) -> Hits:
    """The `[A, k]` loudest sources, or with no `k` all `[A, S]` pairs."""
    agents, sources = len(query.listeners.position), len(query.sources.position)
    if not agents or not sources:
        return silence((agents, sources if k is None else k))
    return _judge(backend, k, query)


@partial(jax.custom_jvp, nondiff_argnums=(0, 1))
def _judge(backend: str, k: int | None, query: Query) -> Hits:
    if k is None:
        return judge_all(
            query, lambda lines, walls, *_: count(backend, flattened(lines), walls).reshape(lines.limit.shape)
        )
    return targets.at_lowering(_search_on, silence((len(query.listeners.position), k)), query, backend=backend, k=k)


@_judge.defjvp
def _judge_jvp(backend: str, k: int | None, primals: tuple[Query], tangents: tuple[Query]) -> tuple[Hits, Hits]:
    """Who wins is a step function, so the tangents are those of the law at the winners."""
    hits = _judge(backend, k, *primals)
    return hits, jax.jvp(at_winners(backend, *primals, hits), primals, tangents)[1]


def at_winners(backend: str, query: Query, hits: Hits) -> Callable[[Query], Hits]:
    """Straight hits as a function of their query, while the same sources win through the same walls."""
    heard, row = hits.row >= 0, jnp.maximum(hits.row, 0)
    agent = jnp.arange(len(row), dtype=jnp.int32)[:, None]
    walls, losses, loss_db = jax.lax.stop_gradient(hits.walls), losses_of(query.walls), None
    if query.walls:
        # At Occlusion 1 the search looks at no walls, but the slope there depends on them.
        listeners, sources = take_all(query.listeners, agent), take_all(query.sources, row)
        uncounted = segments_between(listeners, sources, heard & (listeners.occlusion == 1))
        walls += count(backend, uncounted, query.walls).reshape(row.shape)
        if losses:  # Hits do not record them.
            loss_db = count(backend, segments_between(without_limit(listeners), sources, heard), losses).reshape(
                row.shape
            )

    def hits_of(query: Query) -> Hits:
        listeners, sources = take_all(query.listeners, agent), take_all(query.sources, row)
        listeners = listeners._replace(position=jnp.where(heard[..., None], listeners.position, 0))
        sources = sources._replace(position=jnp.where(heard[..., None], sources.position, 0))
        arrival = arrive(query.law, listeners, sources, lambda _: walls, None if loss_db is None else lambda _: loss_db)
        return Hits(row, arrival.loudness, arrival.distance, walls).where(heard)

    return hits_of
