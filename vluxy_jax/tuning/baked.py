"""Keeps a fit to what walls with baked corners can follow."""

from __future__ import annotations

from collections.abc import Collection

import jax.numpy as jnp
import numpy as np
from jax import Array

from ..scene.baked import blocks
from ..senses.arguments import tables_of
from .parameters import Bounds, Tuned

_LIGHTEST = 0.01  # the least weight of a wall that is to stay shut


def within_bake(start: Tuned, bounds: Bounds, given: Collection[str]) -> tuple[Tuned, Bounds]:
    """Checks what is free, and narrows its bounds. `given` names those that the user chose."""
    tables = tables_of(start.walls)
    has_corners = start.sense._has_wavelength or "wavelength" in bounds
    if "damping" in bounds and not has_corners:
        raise ValueError("free: damping does nothing without a wavelength; give the sense one, or free that too")
    is_baked = bool(tables) and all(table.corners is not None for table in tables)
    for name in ("wavelength", "damping"):
        if name in bounds and not is_baked:
            call = "vx.with_corners(walls)" if len(tables) > 1 else "walls.with_corners()"
            raise ValueError(f"free: {name} needs walls whose corners are baked; pass {call}")
    if "weight" not in bounds or not is_baked:
        return start, bounds
    if not has_corners:  # Weights may then reach 0, which would leave the bake out of date.
        return start._replace(walls=start.walls._with_fields(corners=None)), bounds
    return start, bounds | {"weight": _keeping_paths(start, bounds, "weight" in given)}


def _keeping_paths(start: Tuned, bounds: Bounds, is_given: bool) -> tuple[Array, Array]:
    """Bounds at which no wall or door opens or shuts. A body, or a wall that has a loss, may weigh anything."""
    weight, is_body = np.asarray(start.walls.weight), np.asarray(start.walls.corners.is_body)
    is_loose = is_body | blocks(start.walls._merged({"weight": 0, "active": True}))
    low, high = map(np.asarray, bounds["weight"])
    is_shut = blocks({"weight": start.walls.weight, "active": jnp.asarray(~is_loose)})
    if not is_given:
        low = np.where(is_shut, np.fmin(weight, _LIGHTEST), low)
    for row in np.flatnonzero(is_shut & ~blocks({"weight": jnp.asarray(low), "active": jnp.asarray(is_shut)}))[:1]:
        raise ValueError(
            f"bounds: with corners, the weight of wall {row} needs a low above 0, since at 0 sound would take new paths"
        )
    is_free = is_shut | is_loose
    return jnp.asarray(np.where(is_free, low, 0), jnp.float32), jnp.asarray(np.where(is_free, high, 0), jnp.float32)
