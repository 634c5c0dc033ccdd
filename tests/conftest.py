import jax
import pytest

import vluxy_jax as vx

jax.config.update("jax_numpy_rank_promotion", "raise")

BACKENDS = [name for name in vx.available_backends() if name not in ("auto", "native")]


@pytest.fixture(params=BACKENDS)
def backend(request):
    """The XLA back end, and the native one in each instruction set that this machine can run."""
    return request.param
