"""Runs a function on the CPU as it is lowered for CUDA, with every division and root up to two ulps out, as there."""

import re
from functools import cache

import jax
import jax.extend
import numpy as np
from jax import lax

_INEXACT = re.compile(r"stablehlo\.(divide|sqrt) ((?:%[\w#]+(?:, )?)+) : (tensor<((?:\d+x)*)f32>)")
# Inlined, a power's long chain of roots would take XLA's CPU compiler minutes to fuse.
_NOT_INLINED = '{mhlo.frontend_attributes = {inlineable = "false"}}'
_OPERATIONS = {"divide": (lax.div, 2), "sqrt": (lax.sqrt, 1)}


def _spoiled(exact, operands):
    """The error depends on the operands, so that equal quotients of different numbers come apart."""
    mixed = np.uint32(0)
    for operand in operands:
        mixed = (mixed ^ lax.bitcast_convert_type(operand, np.uint32)) * np.uint32(0x9E3779B1)
        mixed ^= mixed >> 15
    error = lax.rem(mixed, np.uint32(5)).astype(np.int32) - 2
    near = lax.bitcast_convert_type(lax.bitcast_convert_type(exact, np.int32) + error, np.float32)
    return lax.select(lax.is_finite(near) & lax.is_finite(exact) & (exact != 0), near, exact)


@cache
def _rough_function(name, sizes):
    operation, arity = _OPERATIONS[name]
    operand = jax.ShapeDtypeStruct(tuple(map(int, sizes.split("x")[:-1])), np.float32)
    traced = jax.jit(lambda *operands: _spoiled(operation(*operands), operands)).trace(*[operand] * arity)
    text = traced.lower(lowering_platforms=("cpu",)).as_text()
    return text[text.index("func.func") : text.rindex("}")].replace("public @main", f"private @rough_{name}_{sizes}")


def _roughened(module):
    functions = {}

    def call(found):
        name, operands, kind, sizes = found.groups()
        functions[name, sizes] = _rough_function(name, sizes)
        kinds = ", ".join([kind] * _OPERATIONS[name][1])
        return f"func.call @rough_{name}_{sizes}({operands}) {_NOT_INLINED} : ({kinds}) -> {kind}"

    module = _INEXACT.sub(call, module)
    assert not re.search(r"stablehlo\.(divide|sqrt).*f32", module)
    return module[: module.rindex("}")] + "".join(functions.values()) + "}"


def as_on_a_card(function):
    """Like `jax.jit`, but the results are NumPy's."""
    cpu, programs = jax.local_devices(backend="cpu")[0], {}
    options = jax.extend.backend.get_compile_options(1, 1, env_options_overrides={"xla_backend_optimization_level": 0})

    def run(*arguments):
        leaves, structure = jax.tree.flatten(jax.device_put(arguments, cpu))
        key = structure, *((leaf.shape, leaf.dtype) for leaf in leaves)
        if key not in programs:
            shapes = jax.tree.unflatten(structure, [jax.ShapeDtypeStruct(*kind) for kind in key[1:]])
            lowered = jax.jit(function, keep_unused=True).trace(*shapes).lower(lowering_platforms=("cuda",))
            programs[key] = cpu.client.compile_and_load(_roughened(lowered.as_text()), [cpu], options), lowered.out_tree
        program, results = programs[key]
        return jax.tree.unflatten(results, map(np.asarray, program.execute(leaves)))

    return run
