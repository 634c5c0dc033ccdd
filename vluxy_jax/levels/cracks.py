"""The slits that are left where a wall stops short. Sound finds every one, and passes as if it were a doorway."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .._checks import listed
from .polygons import GRAIN, grown, polygons_in

CRACK = 0.05  # metres; in a drawing, a narrower gap is taken for a slip


def slits_in(air: Any, width: float) -> NDArray[np.object_]:
    """The parts of an area that are narrower than `width`, and lead from one wider part to another."""
    wide = grown(grown(air, -0.499 * width), 0.499 * width + 10 * GRAIN)
    narrow = grown(polygons_in(shapely.difference(air, wide)), 20 * GRAIN)
    rim = shapely.get_parts(shapely.boundary(wide))
    tree = shapely.STRtree(rim)

    def mouths(slit: Any) -> int:
        near = shapely.clip_by_rect(rim[tree.query(slit)], *grown(slit, width).bounds)
        return len(polygons_in(shapely.union_all(shapely.buffer(shapely.intersection(near, slit), 10 * GRAIN))))

    return narrow[np.array([mouths(slit) > 1 for slit in narrow], bool)]


def places_of(slits: NDArray[np.object_]) -> str:
    points = shapely.get_coordinates(shapely.point_on_surface(slits)).round(2) + 0
    return listed(points, 3, lambda point: "({:.12g},{:.12g})".format(*point))
