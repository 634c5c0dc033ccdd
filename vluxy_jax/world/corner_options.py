"""What a world's user says about its corners, and the checks of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._checks import amount, regular
from ..scene import Outline
from ..scene.baked import STOREY


class CornerOptions(NamedTuple):
    height: float | None = None
    storey: tuple[float, ...] = tuple(map(float, STOREY))
    outline_doors: tuple[int, ...] = ()

    def door_mask(self, outline: Outline) -> NDArray[np.bool_]:
        mask = np.zeros(outline.count, bool)
        mask[list(self.outline_doors)] = True
        return mask


def checked_height(height: Any, dimensions: int) -> float | None:
    if height is None:
        return None
    if dimensions != 3:
        raise ValueError("corner_height is for a world of three dimensions; flat walls need only a wavelength")
    number = regular("corner_height", height)
    if number.shape or number.dtype.kind not in "iuf" or not abs(float(number)) <= float(np.finfo(np.float32).max):
        raise ValueError(f"corner_height must be one finite number or None, not {height!r:.60}")
    return float(number)


def checked_storey(storey: Any) -> tuple[float, ...]:
    is_pair = isinstance(storey, tuple | list) or getattr(storey, "ndim", 0) == 1
    span = [amount(each) for each in storey] if is_pair else []
    if len(span) != 2 or None in span:
        raise ValueError(f"storey must be (below, above), each zero or more, not {storey!r:.60}")
    return tuple(float(each or 0) for each in span)


def checked_doors(doors: Any, outline: Outline | None) -> tuple[int, ...]:
    """Rows of edges, from rows or from a mask."""
    given, count = regular("outline_doors", [] if doors is None else doors), 0 if outline is None else outline.count
    given = np.atleast_1d(np.asarray(given))
    if not given.size:
        return ()
    if outline is None:
        raise ValueError("outline_doors: this world has no outline; assign world.outline first")
    if given.dtype.kind not in "biu" or given.ndim != 1:
        raise TypeError(f"outline_doors must be the rows of edges, or a mask of them, not {doors!r:.60}")
    if given.dtype == bool:
        if len(given) != count:
            raise ValueError(f"outline_doors: a mask must have shape [{count}], not {list(given.shape)}")
        given = np.flatnonzero(given)
    for row in given[(given < 0) | (given >= count)][:1]:
        raise ValueError(f"outline_doors has row {row}, but the outline has {count} edges")
    return tuple(np.unique(given).tolist())


def refuse_owned_door(fields: Mapping[str, NDArray[Any]]) -> None:
    doors, owners = np.broadcast_arrays(fields["door"], fields["owner"])
    for owner in owners[doors]:
        if owner is not None:
            raise ValueError(f"wall: one that has an owner, here {owner!r:.60}, is a body, and cannot be a door")
