"""A building that stays the same, from a floor plan."""

from __future__ import annotations

import jax.numpy as jnp
import numpy as np
import shapely
from jax import Array
from jax.typing import ArrayLike

from ...levels.features import Door, Furniture, title
from ...levels.grids import plan_from_grid
from ...levels.plan import Plan
from ...scene import Outline

_STARTS = 4096
_TRIES = 1 << 18


class FixedPlan:
    """A plan in studs, measured from its lowest corner."""

    draws = 0

    def __init__(self, plan: ArrayLike | Plan, scale: float, has_corners: bool) -> None:
        if not isinstance(plan, Plan):
            if np.ndim(plan) == 0:
                raise TypeError(f"Hunt: plan must be a grid or a Plan, not {plan!r:.60}; read a file with read_plan")
            plan = plan_from_grid(plan)
        if plan.open_boundary:
            raise ValueError("Hunt: plan has an open boundary, so agents would walk off it; use open_boundary=False")
        for each in plan.features:
            if isinstance(each, Door | Furniture) or getattr(each, "loss_db", None) is not None:
                raise ValueError(f"Hunt: a plan can have only walls with no loss_db, and this has {title(each)}")
        low, high = np.reshape(plan.bounds, (2, 2))
        edges = (plan.edges - low) * scale
        self.bounds = (0, 0, *((high - low) * scale).tolist())
        self.outline = Outline.create(edges[:, 0], edges[:, 1])
        if has_corners:
            self.outline = self.outline.with_corners()
        self.floor = shapely.transform(plan.walkable, lambda points: (points - low) * scale)
        # All start in one connected part, so that every hider can be reached.
        self._starts = jnp.asarray(_points_inside(max(shapely.get_parts(self.floor), key=shapely.area)))

    def walls(self, chance: Array) -> None:
        """A state holds no walls, since all worlds share `outline`."""

    def places(self, x: Array, y: Array) -> Array:
        """The `[A, 2]` open places that two columns of numbers from 0 to 1 stand for."""
        return self._starts[(x * len(self._starts)).astype(jnp.int32)]


def _points_inside(area: shapely.Polygon) -> np.ndarray:
    low, high = np.reshape(area.bounds, (2, 2))
    points = np.random.default_rng(0).uniform(low, high, (_TRIES, 2)).astype(np.float32)
    shapely.prepare(area)
    found = np.empty((0, 2), np.float32)
    for batch in points.reshape(-1, _STARTS, 2):
        found = np.concatenate([found, batch[shapely.contains_xy(area, batch)]])
        if len(found) >= _STARTS:
            break
    if not len(found):
        raise ValueError("Hunt: the plan's floor is too thin to stand on")
    return found[:_STARTS]
