"""Tells solid from space on a layer of walls, which may show their middles, their faces or their filled outlines."""

from collections.abc import Sequence
from typing import Any

import shapely

from .outlines import GRID, JOINED, merged, noded

THICKEST = 0.6  # the most, in metres, between two lines that are the faces of one wall
PILLAR = 1.0  # an outline no wider than this is never a room


def solids_and_lines(
    outlines: Sequence[Any], lines: Sequence[Any], floor: Any, contents: Any
) -> tuple[list[Any], list[Any]]:
    """The polygons that are solid, and the lines that run along the middle of a wall.

    Args:
        floor: All that the drawing gives as floor, which may be empty.
        contents: An STRtree of what shows an outline to be a room if it lies inside: walls, doors, labels and so on.
    """
    strokes = shapely.STRtree([*shapely.boundary(list(outlines)), *lines])
    specks = [line for line in lines if line.length <= JOINED]
    solids, lines = [], [line for line in lines if line.length > JOINED]
    for number, outline in enumerate(outlines):
        if is_wide(outline) and (_holds_something(outline, floor, contents) or _is_face(number, strokes)):
            lines.append(outline.boundary)
        else:
            solids.append(outline)
    if not (pieces := noded(lines)):
        return solids, specks

    between = [face for face in shapely.get_parts(shapely.polygonize(pieces)) if _width(face) <= THICKEST + JOINED]
    solids += between
    covered = set(shapely.STRtree(shapely.buffer(solids, 10 * GRID)).query(pieces, "covered_by")[0])
    return solids, merged([piece for number, piece in enumerate(pieces) if number not in covered]) + specks


def is_wide(polygon: Any) -> bool:
    """Whether it could be a room."""
    return _width(polygon) > PILLAR


def _width(polygon: Any) -> float:
    """The diameter of the largest circle inside, or a bound on it where that decides."""
    least = 2 * polygon.area / polygon.length
    return least if least > PILLAR else 2 * shapely.maximum_inscribed_circle(polygon, 0.01).length


def _holds_something(outline: Any, floor: Any, contents: Any) -> bool:
    if floor.is_empty or outline.buffer(THICKEST, join_style="mitre").covers(floor):
        return True
    return bool(len(contents.query(outline, "contains")))


def _is_face(number: int, strokes: Any) -> bool:
    """Whether other lines run close beside this one all the way round."""
    ring = strokes.geometries[number]
    beside = [strokes.geometries[each] for each in strokes.query(ring, "dwithin", THICKEST) if each != number]
    near = shapely.clip_by_rect(beside, *ring.envelope.buffer(2 * THICKEST).bounds)
    return shapely.union_all(shapely.buffer(near, THICKEST)).covers(ring)
