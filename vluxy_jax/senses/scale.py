"""Notices a world that is too small for the default margins, which are meant for studs."""

from __future__ import annotations

import itertools
import sys
import traceback
import warnings
from weakref import WeakValueDictionary

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from .._checks import is_readable
from ..scene import Agents, AnyWalls, Emitters, Noises, Walls
from ..scene.rows import Rows
from .arguments import tables_of
from .sense import Sense

_MARGINS_ACROSS = 4  # in a world no wider than this many margins, most walls are near most sources
_MOST_WALLS = 4096  # a world with more is not worth reading to find that it is large
# Reading arrays makes a tick wait for the device, so each set of walls is judged once.
_judged: WeakValueDictionary[tuple[int, float], Walls] = WeakValueDictionary()


def warn_of_wide_margin(sense: Sense, agents: Agents, sources: Emitters | Noises, given: AnyWalls | None) -> None:
    """Under `jit` the scale is not known, and nothing is said."""
    default, walls = sense._traits.margin, max(tables_of(given), key=lambda table: table.count, default=None)
    if not isinstance(walls, Walls) or walls.count > _MOST_WALLS or (id(walls), default) in _judged:
        return
    if not is_readable(sense.margin) or not is_readable(sense.occlusion):
        return
    muffles = walls.loss_db is not None or (np.asarray(sense.occlusion) != 1).any()
    if not (np.asarray(sense.margin) == default).any() or not muffles:
        return
    if not all(map(is_readable, jax.tree.leaves((agents, sources, walls)))):
        return
    centres, sizes = _active(walls, walls.position), _active(walls, walls.size)
    widest = _MARGINS_ACROSS * default
    if len(centres) and _width(centres) <= widest:
        places = [centres, _active(agents, agents.position), _active(sources, sources.position)]
        width = max(_width(np.vstack([each[:, [0, -1]] for each in places])), sizes[:, [0, -1]].max(initial=0))
        if width <= widest and all(map(len, places)):
            warnings.warn(
                f"this world is {width:.3g} across, and {type(sense).__name__} counts no wall within {default:g} of a "
                f"source, as suits studs; pass a smaller margin=, or use vx.metres.{type(sense).__name__.lower()}()",
                stacklevel=_depth_in_package(),
            )
    _judged[id(walls), default] = walls


def _depth_in_package() -> int:
    """The `stacklevel` at which a warning from the caller points at the user's line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return 1 + sum(1 for _ in itertools.takewhile(lambda name: name.startswith("vluxy_jax."), modules))


def _active(rows: Rows, values: Array) -> NDArray[np.float32]:
    known, active = jax.device_get((values, rows.active))
    return known[active & ~np.isnan(known).any(1)]


def _width(points: NDArray[np.float32]) -> float:
    with np.errstate(invalid="ignore"):  # of infinite positions, which make no small world
        return float(np.ptp(points.astype(np.float64), axis=0).max())
