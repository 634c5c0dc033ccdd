"""Shapes in the Well-Known Text format."""

import itertools
import re
from typing import Any

import numpy as np

from .._checks import check_limit

DEPTH = 50
_SRID = re.compile(r"SRID\s*=\s*(\d{1,9})\s*;", re.IGNORECASE)
_GEOGRAPHIC = range(4000, 5000)  # EPSG's codes for degrees, among which are a few for metres


def from_wkt(text: str) -> Any:
    """One geometry, or several in a row, each of which may have PostGIS's `SRID=...;` before it."""
    import shapely

    systems = set(map(int, _SRID.findall(text))) - {0}
    if len(systems) > 1:
        raise ValueError(f"the shapes are in more than one coordinate system: SRID {min(systems)} and {max(systems)}")
    try:
        with np.errstate(all="ignore"):
            shapes = shapely.from_wkt(_geometries(_SRID.sub("", text)))
    except (shapely.errors.ShapelyError, NotImplementedError) as error:
        raise ValueError(f"not readable as WKT: {str(error).strip():.200}") from error
    for system in systems:
        if system in _GEOGRAPHIC and (np.abs(shapely.get_coordinates(shapes)) <= 360).all():
            raise ValueError(f"SRID {system} is in degrees of latitude and longitude; project the plan to metres")
    return shapes[0] if len(shapes) == 1 else shapely.GeometryCollection(list(shapes))


def _geometries(text: str) -> list[str]:
    depth, ends = 0, [0]
    for token in re.finditer(r"[()]|EMPTY", text, re.IGNORECASE):
        depth += (token[0] == "(") - (token[0] == ")")
        check_limit(depth, DEPTH, "nested brackets")  # GEOS parses by recursion, and would overflow the stack
        if depth == 0:
            ends.append(token.end())
    pieces = (text[start:end].strip(" \t\r\n,;\"'") for start, end in itertools.pairwise([*ends, len(text)]))
    return [piece for piece in pieces if piece] or [""]
