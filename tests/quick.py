"""Most of a test's time is XLA's optimiser. Where its work is not what is tested, `quickly` does without."""

import jax

_WISHES = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


def _is_known(option):
    try:
        jax.jit(abs, compiler_options={option: _WISHES[option]}).lower(1).compile()
    except jax.errors.JaxRuntimeError:  # The options differ between versions of XLA.
        return False
    return True


_OPTIONS = {option: value for option, value in _WISHES.items() if jax.default_backend() == "cpu" and _is_known(option)}


def quickly(function, **options):
    """Like `jax.jit`, but compiles in a quarter of the time. It cannot be nested in another `jit`."""
    return jax.jit(function, compiler_options=_OPTIONS, **options)
