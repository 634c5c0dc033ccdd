"""Puts off a choice of code until lowering, when the platform is known. Only the code that is chosen is traced."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import jax
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

Result = TypeVar("Result")
Axes = tuple[int | None, ...]

CPU, CUDA, OTHER = "cpu", "cuda", "other"


def at_lowering(function: Callable[..., Result], like: Result, *operands: Any, **static: Hashable) -> Result:
    """`function(platform, like, *operands, **static)`, where `platform` is `CPU`, `CUDA` or `OTHER`.

    The result has the types and the tangents of `like`. `function` must not close over traced values.
    """
    leaves, structure = jax.tree.flatten((like, *operands))
    results = jax.tree.structure(like)
    call = _Call(function, tuple(static.items()), structure, len(jax.tree.leaves(like)))
    return jax.tree.unflatten(results, _at_lowering.bind(*leaves, call=call))


class _Call(NamedTuple):
    """A function of flat operands, the first of which are `like`. Equal calls share their compiled code."""

    function: Callable[..., Any]
    static: tuple[tuple[str, Hashable], ...]
    structure: Any
    results: int
    batches: tuple[Axes, ...] = ()  # the axes of each `vmap` round it, innermost first

    def on(self, platform: str) -> Callable[..., tuple[Array, ...]]:
        def flat(*leaves: Array) -> tuple[Array, ...]:
            operands = jax.tree.unflatten(self.structure, leaves)
            return tuple(jax.tree.leaves(self.function(platform, *operands, **dict(self.static))))

        for axes in self.batches:
            flat = jax.vmap(flat, axes, axes[: self.results])
        return flat


@partial(jax.jit, static_argnames="call")
def _compiled(*leaves: Array, call: _Call) -> Sequence[Array]:
    return _at_lowering.bind(*leaves, call=call)


def _run(*leaves: Array, call: _Call) -> Sequence[Array]:
    with jax.disable_jit(False):  # With no lowering there would be no choice.
        return _compiled(*leaves, call=call)


def _lower(platform: str, context: mlir.LoweringRuleContext, *values: Any, call: _Call) -> Any:
    return mlir.lower_fun(call.on(platform))(context, *values)


def _batch(batch: Any, leaves: Sequence[Array], axes: Axes, *, call: _Call) -> tuple[Sequence[Array], Axes]:
    if any(axis is not None for axis in axes):
        leaves, in_axes = list(leaves), list(axes)
        for i in range(call.results):
            if axes[i] is None:
                leaves[i], in_axes[i] = batching.broadcast(leaves[i], batch.size, 0, batch.explicit_mesh_axis), 0
        axes = tuple(in_axes)
        call = call._replace(batches=(*call.batches, axes))
    return _at_lowering.bind(*leaves, call=call), tuple(axes[: call.results])


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], *, call: _Call) -> tuple[Sequence[Array], Sequence[Any]]:
    return _at_lowering.bind(*primals, call=call), tangents[: call.results]


# `lax.platform_dependent` would trace every branch, and could not tell which of them is wanted.
_at_lowering = Primitive("vluxy_at_lowering")
_at_lowering.multiple_results = True
_at_lowering.def_impl(_run)
_at_lowering.def_abstract_eval(lambda *types, call: types[: call.results])
batching.fancy_primitive_batchers[_at_lowering] = _batch
ad.primitive_jvps[_at_lowering] = _jvp
mlir.register_lowering(_at_lowering, partial(_lower, CPU), platform="cpu")
mlir.register_lowering(_at_lowering, partial(_lower, CUDA), platform="cuda")
mlir.register_lowering(_at_lowering, partial(_lower, OTHER))
