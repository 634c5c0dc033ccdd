"""Settles what is solid in a building, where its floor, walls, furniture and doors overlap."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from .cracks import CRACK, slits_in
from .features import Furniture, Wall
from .frame import Floats
from .openings import opening_for, solid_along
from .polygons import GRAIN, Faces, as_area, filled, grown, joined, polygons_in, segments_of, shared, without

_ROUNDING = 0.001  # half the widest gap between two walls that is closed with no note


class Solids(NamedTuple):
    footprint: Any  # all that the outer walls enclose
    air: Any  # the part of it that sound passes
    furniture: Any
    with_loss: dict[float, Any]  # the walls that have their own; any other solid is an ordinary wall
    cracks: Any  # that were closed


def shape_of(wall: Wall) -> Any:
    return wall.shape if shapely.get_dimensions(wall.shape) == 2 else grown(_merged(wall.shape), wall.thickness / 2)


def _merged(lines: Any) -> Any:
    return shapely.line_merge(shapely.multilinestrings(shapely.get_parts(lines)))


def _sealed(shapes: Sequence[Any]) -> Any:
    return (
        joined([grown(shapely.union_all(grown(shapes, _ROUNDING)), -_ROUNDING)]) if shapes else shapely.MultiPolygon()
    )


def faces_of(air: Any, footprint: Any, open_boundary: bool) -> Faces:
    """Of `air`, with the outside if that is open."""
    return Faces(joined([air, without(grown(footprint.envelope, 5), footprint)]) if open_boundary else air)


def free_standing(footprint: Any, air: Any, open_boundary: bool, within: Sequence[Any]) -> Any:
    """The solids that touch no outer wall, and that one of the areas `within` holds whole."""
    if not len(within):
        return shapely.MultiPolygon()
    solids = polygons_in(without(footprint, air))
    clusters = polygons_in(shapely.union_all(grown(solids, 10 * GRAIN)))  # Cells that touch diagonally are one wall.
    held = clusters[np.unique(shapely.STRtree(clusters).query(grown(within, _ROUNDING), "covers")[1])]
    if not open_boundary:
        shapely.prepare(footprint)
        held = held[shapely.contains_properly(footprint, held)]
    return as_area(solids[np.unique(shapely.STRtree(solids).query(held, "covers")[1])])


def solids_of(
    floor: Any,
    footprint: Any,
    open_boundary: bool,
    walls: Sequence[Wall],
    furniture: Sequence[Furniture],
    doors: Floats,
) -> Solids:
    with_loss: dict[float, Any] = {}
    air, cracks = floor, np.array([], object)
    if walls:
        solid = _sealed([shape_of(wall) for wall in walls])
        air, gaps = without(floor, solid), without(footprint if open_boundary else footprint.envelope, floor)
        if len(cracks := slits_in(air, CRACK)):
            air, gaps = without(air, joined(cracks)), joined([gaps, *cracks])
        footprint = filled(joined([footprint, solid]))
        with_loss = _by_loss(floor, gaps, [wall for wall in walls if wall.loss_db is not None])
    pieces = [each.shape for each in furniture]
    freed = free_standing(footprint, air, open_boundary, pieces)
    air = air if freed.is_empty else joined([air, freed])
    faces = faces_of(air, footprint, open_boundary)
    if openings := [opening for door in doors if (opening := opening_for(faces, *door)) is not None]:
        air = joined([air, *openings])
        footprint = filled(joined([footprint, air]))  # The wall may have been a gap between two floors.
    taken = air
    for loss, area in with_loss.items():
        with_loss[loss] = without(area, taken)
        taken = joined([taken, area])
    return Solids(footprint, air, shared(joined(pieces), air) if pieces else shapely.MultiPolygon(), with_loss, cracks)


def _by_loss(floor: Any, gaps: Any, walls: Sequence[Wall]) -> dict[float, Any]:
    """The heaviest first. A wall that is drawn on a gap in the floor fills it, or sound would pay for both."""
    shapes: dict[float, list[Any]] = {}
    faces = Faces(floor) if walls and not gaps.is_empty else None
    for wall in walls:
        found = shapes.setdefault(float(wall.loss_db or 0), [])
        found.append(shape_of(wall))
        if faces and shapely.get_dimensions(wall.shape) == 1:
            found += filter(None, (solid_along(faces, *line) for line in segments_of(shapely.get_parts(wall.shape))))
    areas = {loss: _sealed(shapes[loss]) for loss in sorted(shapes, reverse=True)}
    return {loss: joined([area, shared(grown(area, CRACK), gaps)]) for loss, area in areas.items()} if faces else areas
