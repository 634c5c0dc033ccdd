import gc

import jax
import pytest

import vluxy_jax as vx
from tests.support import optimiser
from vluxy_jax.kernels import native

optimiser.turn_off()
gc.set_threshold(50_000)  # Tracing makes so many objects that collecting them takes a twentieth of the time.
jax.config.update("jax_numpy_rank_promotion", "raise")

BACKENDS = [name for name in vx.available_backends() if name not in ("auto", "native")]
if native.load(native.CUDA_ON_HOST):
    BACKENDS.append(f"native:{native.CUDA_ON_HOST}")
if jax.default_backend() == "gpu":
    BACKENDS = ["xla", "native"]


def _params(names):
    """The builds for older processors than this one are left to `make test-slow`."""
    older = [f"native:{name}" for name in native.instruction_sets()[1:]]
    return [pytest.param(name, marks=[pytest.mark.slow] * (name in older)) for name in names]


@pytest.fixture(params=_params(BACKENDS))
def backend(request):
    """The XLA back end, and each build of the native one that this machine can run."""
    return request.param


@pytest.fixture(params=_params(name for name in BACKENDS if name != "xla"))
def native_backend(request):
    return request.param


@pytest.fixture(scope="session")
def quick_descents():
    """For tests that fit or place, whose descents and tables would otherwise take five times as long."""
    from vluxy_jax.tuning import audience, descent, placing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(descent, "_advance", optimiser.lightly_optimised(descent._advance))
        patch.setattr(audience, "_OTHERS", 1500)
        patch.setattr(placing, "_PAIRS", 2**19)
        patch.setattr(placing, "_FEWEST_SPOTS", 150)
        yield
