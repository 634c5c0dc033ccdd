"""Most of a test's time would be XLA's optimiser, so on the CPU it runs only where a test asks for it.

Set XLA_FLAGS, even to nothing, to compile everything as it is compiled for users.
"""

import os
import subprocess
import sys

import jax

# The value that compiles quickly, and the default.
_OPTIONS = {"xla_backend_optimization_level": (0, 3), "xla_cpu_use_fusion_emitters": (False, True)}

# The options differ between versions of XLA, and an unknown one in XLA_FLAGS ends the process.
_PRINT_FLAGS = f"""
import contextlib, jax
for name, (quick, _) in {_OPTIONS}.items() if jax.default_backend() == "cpu" else ():
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        jax.jit(abs, compiler_options={{name: quick}}).lower(1).compile()
        print(f"--{{name}}={{str(quick).lower()}}")
"""


def turn_off():
    """Call this before JAX starts a device. Child processes inherit it."""
    if "XLA_FLAGS" not in os.environ:
        os.environ["XLA_FLAGS"] = subprocess.check_output([sys.executable, "-c", _PRINT_FLAGS], text=True)


def defaults():
    """The compiler options that undo `turn_off`."""
    return {name: default for name, (_, default) in _OPTIONS.items() if name in os.environ.get("XLA_FLAGS", "")}


def optimised(function, **options):
    """Like `jax.jit`, with the optimiser on. It cannot be nested in another `jit`."""
    return jax.jit(function, compiler_options=defaults(), **options)


def lightly_optimised(function):
    """For a jitted loop that, with the optimiser off, would run for far longer than it takes to compile."""
    level = "xla_backend_optimization_level"
    return jax.jit(function, compiler_options={level: 1}) if level in defaults() else function
