"""The corners and doors along a way round. The back ends keep only its first and last corner, so it is traced again."""

from __future__ import annotations

from functools import cached_property
from itertools import pairwise

import jax
import numpy as np
from jax import Array

from .._targets import CPU
from ..corners.graph import NONE, Corner, Edge, unpack
from ..corners.ragged import cross
from ..kernels.bends import Bends
from ..kernels.columns import Sources
from ..kernels.xla.corners import spread


@jax.jit
def _previous(bends: Bends, sources: Sources) -> list[Array]:
    return [paths.previous for paths in spread(CPU, bends, sources)]


class Detours:
    def __init__(self, bends: Bends, sources: Sources) -> None:
        self._bends, self._sources = bends, sources
        graph, self._is_shut, self._positions = jax.device_get((bends.graph, bends.doors.are_any, sources.position))
        corners, doors = unpack(Corner, graph.corners), unpack(Edge, graph.edges[graph.first_door :])
        self._corners = _place(corners.x, corners.z) + _place(corners.fine_x, corners.fine_z)
        self._starts, self._ends, self._rows = _place(doors.x0, doors.z0), _place(doors.x1, doors.z1), doors.row

    @cached_property
    def _before(self) -> list[np.ndarray]:
        return jax.device_get(_previous(self._bends, self._sources))

    def trace(self, way: int, listener: np.ndarray, corner: int, source: int) -> tuple[np.ndarray, tuple[int, ...]]:
        """The `[N, 3]` corners from the listener's first one on, and the rows of the shut doors that are crossed."""
        chain = [corner]
        while (corner := int(self._before[way][corner, source])) != NONE:
            chain.append(corner)
        ends = np.array([listener, self._positions[source]], np.float64)
        start, end = _place(ends[:, 0], ends[:, 2])
        points = np.array([start, *self._corners[chain], end])
        travelled = np.cumsum(np.abs(np.diff(points)))
        heights = ends[0, 1] + (ends[1, 1] - ends[0, 1]) * travelled[:-1] / travelled[-1]
        doors = (row for a, b in pairwise(points) for row in self._doors_on(a, b, a == start)) if way else ()
        return np.stack([points[1:-1].real, heights, points[1:-1].imag], 1), tuple(dict.fromkeys(doors))

    def _doors_on(self, start: complex, end: complex, is_first: bool) -> list[int]:
        a, b, step = self._starts - start, self._ends - start, np.array(end - start)
        left_a, left_b = cross(step, a), cross(step, b)
        met = np.flatnonzero(((left_a > 0) != (left_b > 0)) & self._is_shut)
        share = cross(b, a)[met] / (left_a - left_b)[met]
        crossed = [edge for along, edge in sorted(zip(share, met, strict=True)) if 0 <= along <= 1]
        # A listener who leans on a door may only come out of it.
        entered = [edge for edge in crossed if left_a[edge] > 0]
        return self._rows[entered or (crossed if is_first else [])].tolist()


def _place(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    return x.astype(np.float64) + 1j * z.astype(np.float64)
