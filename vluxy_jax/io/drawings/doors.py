"""Finds doorways in what architects draw: a line, a thin rectangle, or a leaf with the arc of its swing."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from ...levels.frame import Floats
from .outlines import clusters, near_pairs

NARROWEST = 0.3  # in metres; anything smaller is a handle or a frame
FRAME = 0.35  # how far the leaf, the frame and the threshold may lie from a swing
HINGE = 0.08  # how far apart two points of a symbol may be that stand for the same one


class Swing(NamedTuple):
    hinge: Floats
    arc: Floats

    @property
    def ends(self) -> Floats:
        return self.arc[[0, -1]]


def long_axis(shape: Any) -> Floats | None:
    """The two ends of the middle line of a straight line or a thin shape. None for any other."""
    points = shapely.get_coordinates(shape)
    if len(points) == 2 and shape.geom_type == "LineString":
        return points
    if len(points) < 2:
        return None
    # Near zero, since the envelope loses digits on a survey's coordinates.
    envelope = shapely.oriented_envelope(shapely.multipoints(points - points[0]))
    corners = shapely.get_coordinates(envelope) + points[0]
    if len(corners) < 4:
        return corners if len(corners) == 2 else None
    sides = np.hypot(*np.diff(corners[:3], axis=0).T)
    middles = (corners[:4] + corners[1:]) / 2
    is_thin = (
        sides.min() <= 0.6 * sides.max() if shapely.get_dimensions(shape) == 2 else sides.min() <= 0.3 * sides.max()
    )
    return middles[sides.argmin() :: 2] if is_thin else None


def as_swing(centre: Floats | None, points: Floats) -> Swing | None:
    if centre is None:
        return None
    radius = np.hypot(*(points[0] - centre))
    turn = np.hypot(*np.diff(points, axis=0).T).sum() / max(radius, NARROWEST)
    return Swing(centre, points) if radius >= NARROWEST and np.radians(10) < turn < np.radians(190) else None


def find_doorways(swings: Sequence[Swing], lines: Sequence[Any], walls: Any) -> tuple[list[Floats], list[Any]]:
    """The two ends of each doorway, and the shapes that make none. `walls` is an STRtree of the walls' lines."""
    swept = shapely.buffer([shapely.MultiPoint([each.hinge, *each.arc]).convex_hull for each in swings], FRAME)
    sectors = shapely.STRtree(swept)
    straight = shapely.STRtree(lines)
    doorways: list[Floats] = []
    unclear = []
    for number, swing in enumerate(swings):
        others = [swings[each] for each in sectors.query(swept[number]) if each != number]
        if (doorway := _swung(swing, others, straight, walls)) is None:
            unclear.append(shapely.LineString(swing.arc))
        else:
            doorways.append(doorway)

    def is_part_of_swing(line: Any) -> bool:
        return shapely.union_all(swept[sectors.query(line, "intersects")]).covers(line)

    for symbol in _symbols([line for line in lines if not is_part_of_swing(line)]):
        # Two doors may meet at a corner.
        for shape in [symbol] if _axis_of_symbol(symbol) is not None else symbol.geoms:
            if (doorway := _axis_of_symbol(shape)) is None:
                unclear.append(shape)
            else:
                doorways.append(doorway)
    middles = shapely.points(np.reshape(doorways, (-1, 2, 2)).mean(1))
    return [doorways[each] for each in np.unique(clusters(len(doorways), near_pairs(middles, HINGE)))], unclear


def _swung(swing: Swing, others: list[Swing], straight: Any, walls: Any) -> Floats | None:
    """One end of the arc is where the leaf shuts."""
    hinge, ends = swing.hinge, swing.ends
    radius = _apart(hinge, ends[0])
    if _apart(*ends) > 1.9 * radius:  # it swings both ways
        ends = shapely.get_coordinates(shapely.LineString(swing.arc).interpolate(0.5, normalized=True))
    shut = [(end, other) for end in ends for other in others if _apart(other.ends, end).min() <= HINGE]
    for end, other in shut:
        is_in_line = _apart(hinge, other.hinge) > radius + _apart(end, other.hinge) - HINGE
        if is_in_line:  # a double door
            return np.array([hinge, other.hinge])
    for end, other in shut:
        if _apart(hinge, other.hinge) <= HINGE and _apart(other.ends[:, None], ends).min(0).max() > HINGE:
            return np.array([hinge, end])
    if len(ends) == 1:
        return np.array([hinge, ends[0]])

    to_wall = [_distance(walls, end) for end in ends]
    has_leaf = [
        all(_distance(straight, hinge + share * (end - hinge)) <= HINGE for share in (0.5, 0.7)) for end in ends
    ]
    # Leaves are drawn open, as a rule, but a wall at only one end is the surer sign.
    if min(to_wall) <= 2 * HINGE and max(to_wall) > FRAME:
        return np.array([hinge, ends[np.argmin(to_wall)]])
    return np.array([hinge, ends[has_leaf.index(False)]]) if sum(has_leaf) == 1 else None


def _symbols(lines: list[Any]) -> Iterator[Any]:
    """Lines that touch, or lie side by side, draw one door."""
    if lines:
        pairs = np.hstack([near_pairs(lines, 0.01), near_pairs(shapely.centroid(lines), FRAME)])
        _, symbol = np.unique(clusters(len(lines), pairs), return_inverse=True)
        order = np.argsort(symbol, kind="stable")
        yield from shapely.multilinestrings(np.array(lines)[order], indices=symbol[order])


def _axis_of_symbol(shape: Any) -> Floats | None:
    hull = shape.convex_hull
    is_box = hull.area >= 0.7 * shapely.oriented_envelope(hull).area
    ends = long_axis(hull if is_box and shape.length > 0.6 * hull.length else shape)
    return ends if ends is not None and _apart(*ends) >= NARROWEST else None


def _apart(a: Floats, b: Floats) -> Any:
    return np.linalg.norm(a - b, axis=-1)


def _distance(tree: Any, point: Floats) -> float:
    return float(tree.query_nearest(shapely.Point(point), return_distance=True)[1].min(initial=np.inf))
