"""Turns tables of walls into a plan, and has its corners baked."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .._checks import Values, amount, is_readable, regular
from ..corners import Floor, bake
from ..corners.ragged import joined
from .baked import Baked, blocks, geometry_of


def with_bakes(
    tables: Sequence[Any], doors: Values | None, height: float | None, storey: Sequence[float]
) -> tuple[Any, ...]:
    """The tables, baked as one plan with any Terrain that they carry."""
    carried = [table._carried for table in tables if table._carried is not None]
    if carried and is_readable(doors):  # Carried Terrain is not among the rows that may be doors.
        doors = np.pad(_door_mask(doors, sum(table.count for table in tables)), (0, len(carried)))
    bakes = baked([*tables, *carried], doors, height, storey)
    of_carried = iter(bakes[len(tables) :])

    def with_bake(table: Any, bake: Baked) -> Any:
        if table._carried is not None:
            table = table._with_fields(terrain=table._carried._with_fields(corners=next(of_carried)))
        return table._with_fields(corners=bake)

    return tuple(map(with_bake, tables, bakes))


def baked(tables: Sequence[Any], doors: Values | None, height: float | None, storey: Sequence[float]) -> list[Baked]:
    """The `corners` of each table. Terrain counts only if it is one of the tables itself."""
    if not is_readable((tables, doors, height)):
        raise TypeError("with_corners bakes on the host, so it cannot run under jit, vmap or grad; call it beforehand")
    if any(table.active.ndim != 1 for table in tables):
        raise ValueError("with_corners bakes one world, not a batch; worlds under vmap can share its result")
    height, (below, above) = _checked_height(tables, height), _checked_storey(storey)
    firsts = np.cumsum([0, *(table.count for table in tables)])
    is_door = np.split(_door_mask(doors, firsts[-1]), firsts[1:-1])
    with jax.ensure_compile_time_eval():
        floors, is_body = zip(*map(_floor_of, tables, is_door, firsts, [height] * len(tables)), strict=True)
        is_partial = height is not None or any(each.any() for each in is_body)
        span = (-math.inf, math.inf) if height is None else (height - below, height + above)
        graph = bake(joined(list(floors)), span, is_partial)
        columns = [table._merged({}) for table in tables]
        plan = [each.tobytes() for fields in columns for each in (geometry_of(fields), blocks(fields))]
        checksum = zlib.crc32(b"".join([*plan, *map(np.ndarray.tobytes, is_door)])) if len(tables) > 1 else 0
        return [
            Baked(
                None if place else graph,
                is_door=jnp.asarray(is_door[place]),
                is_body=jnp.asarray(is_body[place]),
                blocked=jnp.asarray(blocks(fields)),
                geometry=jnp.asarray(geometry_of(fields)),
                height=height,
                below=below,
                above=above,
                place=place,
                tables=len(tables),
                has_doors=bool(is_door[place].any()),
                is_all_bodies=bool(is_body[place].all() and is_body[place].size),
                checksum=checksum,
            )
            for place, fields in enumerate(columns)
        ]


def _checked_height(tables: Sequence[Any], height: Any) -> float | None:
    if height is None:
        if any(table.count and not table._shape.is_flat for table in tables):
            raise ValueError(
                "with_corners: 3D walls need height=, the y at which to cut them, such as that of the ears"
            )
        return None
    known = regular("with_corners: height", height)
    if known.shape or known.dtype.kind not in "iuf" or not np.isfinite(known):
        raise ValueError(f"with_corners: height must be one finite number, not {height!r:.60}")
    if all(table._shape.is_flat for table in tables):
        raise ValueError("with_corners: height is for 3D walls, and these have no top or bottom")
    return float(known)


def _checked_storey(storey: Any) -> list[Any]:
    span = [amount(each) for each in storey] if isinstance(storey, tuple | list | np.ndarray) else []
    if len(span) != 2 or None in span:
        raise ValueError(f"with_corners: storey must be (below, above), each zero or more, not {storey!r:.60}")
    return span


def _door_mask(doors: Values | None, count: int) -> np.ndarray:
    given = np.atleast_1d(regular("with_corners: doors", [] if doors is None else doors))
    if given.dtype == bool:
        if given.shape != (count,):
            raise ValueError(f"with_corners: a mask of doors must have shape [{count}], not {list(given.shape)}")
        return np.array(given)
    if given.size and given.dtype.kind not in "iu":
        raise TypeError(f"with_corners: doors must be the rows of walls, or a mask of them, not {doors!r:.60}")
    for row in np.asarray(given)[(given < 0) | (given >= count)][:1]:
        raise ValueError(f"with_corners: doors has row {row}, but there are {count} walls")
    if len(np.unique(given)) < given.size:
        raise ValueError("with_corners: doors names a row twice; a mask must hold true and false, not 1 and 0")
    return np.isin(np.arange(count), given)


def _floor_of(table: Any, is_door: np.ndarray, first: int, height: float | None) -> tuple[Floor, np.ndarray]:
    """A table's part of the plan, and which of its walls are bodies."""
    fields, real, _, owner, _ = jax.device_get(_pieces_of_all(table))
    is_body = owner >= 0
    for row in np.flatnonzero(is_door & is_body)[:1]:
        raise ValueError(f"with_corners: wall {first + row} has an owner, so it is a body, and cannot be a door")
    rows = np.flatnonzero(real & ~is_body & (is_door | blocks(table._merged({}))))
    walls = np.stack(fields, 1).astype(np.float64)[rows]
    edges, which, solid = table._shape.on_plan(walls, height)
    start, end = (edges[:, i, 0] + 1j * edges[:, i, 1] for i in range(2))
    skin = table._shape.skins(walls)[which]
    return Floor(start, end, skin, first + rows[which], first + solid, is_door[rows[which]]), is_body


@jax.jit
def _pieces_of_all(table: Any) -> Any:
    """A door has its place on the plan even while it is inactive."""
    return table._with_fields(active=jnp.ones_like(table.active))._pieces()
