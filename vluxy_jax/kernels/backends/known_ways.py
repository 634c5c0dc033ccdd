"""A short check of a native kernel's ways round corners, against paths that NumPy works out.

Sources lie on one side of a long wall and listeners on the other, so every path goes round its end. A shut door blocks
the way there, which leaves only the way through doors.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...corners import Graph
from ...corners.graph import CLEARANCE
from ...scene import Walls
from .. import laws
from ..bends import Bends, Routes
from ..columns import Hits, silence
from ..native import corner_calls
from ..query import Query
from .known_answers import NEAR, listeners_and_sources, plainly_on

_LISTENERS, _SOURCES, _RANKS = 5, 40, 2
_LONG = 1000
_GAIN, _OCCLUSION, _DOOR_DB = 4, 0.75, 2


def wrong_ways(build: str, device: Any) -> list[str]:
    """As `wrong_answers`."""
    rng = np.random.default_rng(0)
    ears, places = (
        rng.uniform((x, 0, -20), (x + 10, 0, -3), (count, 3)).astype(np.float32)
        for x, count in ((3, _LISTENERS), (-13, _SOURCES))
    )
    with plainly_on(device):
        walls = Walls.create([[0, -_LONG], [0, _LONG]], [[2, 2 * _LONG], [1, 2 * _LONG + 1]]).with_corners(doors=[1])
        assert walls.corners is not None
        hits, routes = jax.device_get(jax.jit(partial(_ask, build))(walls.corners.graph, ears, places))
    corner = np.array([1, 0, 0]) + np.array([1, 0, 1]) * CLEARANCE / np.sqrt(2)
    length: Any = partial(np.linalg.norm, axis=-1)
    path = length(ears - corner)[:, None] + 2 * corner[0] + length(places - corner * [-1, 1, 1])
    checks = {
        "routes": np.allclose(routes.detour[..., 1], path - length(ears[:, None] - places), 1e-5),
        "doors": (routes.walls[..., 1] == 1).all() and (routes.detour[..., 0] > _LONG).all(),
        "losses of doors": (routes.loss_db[..., 1] == _DOOR_DB).all(),
        "sounds round corners": np.array_equal(hits.row, path.argsort(1)[:, :_RANKS])
        and np.allclose(hits.distance, np.sort(path)[:, :_RANKS], 1e-5)
        and np.allclose(hits.loudness * hits.distance, _GAIN * NEAR * _OCCLUSION * 10 ** (-_DOOR_DB / 20), 1e-5),
    }
    return [name for name, is_right in checks.items() if not is_right]


def _ask(build: str, graph: Graph, ears: Array, places: Array) -> tuple[Hits, Routes]:
    one = jnp.ones(1, jnp.float32)
    listeners, sources = listeners_and_sources(ears, places, _GAIN * one)
    # With an endless wavelength a detour costs nothing, so the shortest path is the loudest.
    shut = jnp.ones(4, jnp.float32)
    bends = Bends(graph, shut, 0 * one, wavelength=jnp.inf * one, damping=one, shut_db=_DOOR_DB * shut)
    query = Query(
        listeners._replace(occlusion=_OCCLUSION * one, outline_margin=0 * one), sources, (), None, laws.SOUNDS, bends
    )
    return corner_calls.search(build, query, silence((_LISTENERS, _RANKS)), False).hits, corner_calls.routes(
        build, query
    )
