"""The `shape` of a table of walls, as arrays."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import check_limit
from ..shapes.convex import Convex
from ..shapes.solid import BALL, CYLINDER, PLAIN
from .hulls import Hulls
from .planes import Planes, planes_of

MOST_PIECES_IN_ALL = 1 << 20  # of the distinct Hulls of one table
MOST_POINTS_IN_ALL = 1 << 23  # A piece has under two planes for each point.
_REACH_STEP = 2.0**-10
_PIECES_AT_ONCE = 4096

_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_X, _Y, _Z = _CORNERS.T
_NAMED: dict[int, dict[str, int | Hulls]] = {
    2: {"box": PLAIN, "disc": BALL},
    3: {
        "box": PLAIN,
        "ball": BALL,
        "cylinder": CYLINDER,
        "wedge": Hulls([_CORNERS[_Y <= _Z]]),
        "corner_wedge": Hulls([_CORNERS[np.minimum(_X, -_Z) >= _Y]]),
    },
}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class WallShapes:
    """What `Walls.create` makes of its `shape`. It may be passed as `shape` again, even through `jit`."""

    rows: Array  # [W, 4]: the last three fields of a `Solid`, with the reach in steps, and a checksum of the points
    convex: Convex | None
    dimensions: int = field(metadata={"static": True})

    def __getitem__(self, which: Any) -> WallShapes:
        """The shapes of some of the walls, chosen by a slice, a mask or rows."""
        rows = jnp.asarray(self.rows)[np.asarray(which) if isinstance(which, list) else which]
        if rows.shape[1:] != self.rows.shape[1:]:
            raise TypeError(f"Walls: shape takes a slice, a mask or a list of rows, not {which!r:.60}")
        return WallShapes(rows, self.convex, self.dimensions)

    def fits(self, count: int, dimensions: int) -> bool:
        return (len(self.rows), self.dimensions) == (count, dimensions)

    def columns(self, real: Array) -> tuple[Array, Array, Array]:
        """The last three fields of each wall. Those that are not `real` become plain boxes, which cost the least."""
        return (
            self.rows[:, 0].astype(jnp.float32) * _REACH_STEP,
            self.rows[:, 1],
            jnp.where(real, self.rows[:, 2], PLAIN),
        )


AnyShapes: TypeAlias = str | Hulls | Sequence[str | Hulls] | WallShapes | None


def wall_shapes(shape: AnyShapes, count: int, dimensions: int) -> WallShapes | None:
    """Checks the `shape` of `count` walls, and gives None if they are all boxes."""
    if isinstance(shape, WallShapes):
        if not shape.fits(count, dimensions):
            raise ValueError(
                f"Walls: shape is that of {len(shape.rows)} walls in {shape.dimensions}D, not {count} in {dimensions}D"
            )
        return shape if count else None
    entries = [] if shape is None else _entries(shape, count)
    solids = {entry: solid_of(entry, dimensions) for entry in dict.fromkeys(entries)}
    if not count or all(solid == PLAIN for solid in solids.values()):
        return None
    convex, of_hulls = _joined([solid for solid in dict.fromkeys(solids.values()) if isinstance(solid, Hulls)])
    row_of = {entry: of_hulls.get(solid, (round(1 / _REACH_STEP), 0, solid, 0)) for entry, solid in solids.items()}
    rows = np.broadcast_to(np.array([row_of[entry] for entry in entries], np.int32), (count, 4))
    return WallShapes(jnp.asarray(rows), convex, dimensions)


def _entries(shape: Any, count: int) -> list[Any]:
    entries = np.atleast_1d(shape).tolist() if isinstance(shape, np.ndarray) else shape
    entries = entries if isinstance(entries, Sequence) and not isinstance(entries, str) else [entries]
    for entry in entries:
        if not isinstance(entry, str | Hulls):
            raise TypeError(f"Walls: a shape must be a name or a vx.Hulls, not {entry!r:.60}")
    if len(entries) not in (1, count):
        raise ValueError(f"Walls: shape must be one for all, or one for each of {count} walls, not {len(entries)}")
    return list(entries)


def solid_of(entry: str | Hulls, dimensions: int) -> Any:
    if isinstance(entry, Hulls):
        if entry._dimensions != dimensions:
            raise ValueError(f"Walls: positions are in {dimensions}D, but a Hulls has points in {entry._dimensions}D")
        return entry
    if entry not in _NAMED[dimensions]:
        names = ", ".join(map(repr, _NAMED[dimensions]))
        raise ValueError(f"Walls: in {dimensions}D a shape must be {names} or a vx.Hulls, not {entry!r:.60}")
    return _NAMED[dimensions][entry]


def _joined(solids: list[Hulls]) -> tuple[Convex | None, dict[Any, Any]]:
    """The pieces of some solids in one table, and the row of a wall that has each."""
    if not solids:
        return None, {}
    check_limit(sum(len(solid._ends) - 1 for solid in solids), MOST_PIECES_IN_ALL, "convex pieces in a table of walls")
    check_limit(sum(solid._ends[-1] for solid in solids), MOST_POINTS_IN_ALL, "points of hulls in a table of walls")
    _prepare([solid for solid in solids if solid._planes is None])
    each: list[Planes] = [solid._planes for solid in solids]
    counts, planes = np.array([(len(one.records), len(one.planes)) for one in each]).T
    records = np.concatenate([one.records for one in each])
    records[:, 6] += (np.cumsum(planes) - planes).repeat(counts).astype(np.int32)
    rows = {
        solid: (math.ceil(one.reach / _REACH_STEP), first, len(one.records), zlib.crc32(solid._points) >> 8)
        for solid, one, first in zip(solids, each, (np.cumsum(counts) - counts).tolist(), strict=True)
    }
    return Convex(_roomy(records), _roomy(np.concatenate([one.planes for one in each]))), rows


def _prepare(solids: list[Hulls]) -> None:
    """Gives each its planes, a batch at a time so that memory stays small."""
    batch = np.cumsum([len(solid._ends) - 1 for solid in solids], dtype=int) // _PIECES_AT_ONCE
    starts = np.flatnonzero(np.diff(batch, prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(solids)], strict=False):
        some = solids[start:stop]
        for solid, planes in zip(some, planes_of([solid.pieces for solid in some]), strict=True):
            solid._planes = planes


def _roomy(records: np.ndarray) -> Array:
    """Flat, and padded to a power of two, so that tables with a few more or fewer pieces share compiled code."""
    size = max(1 << (records.size - 1).bit_length(), 1024)
    return jnp.asarray(np.pad(records.ravel(), (0, size - records.size)))
