"""Reads a plan from a file, by its suffix."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..levels.areas import plan_from_area
from ..levels.features import Drawing
from ..levels.grids import Grid, check_cell_count, place_grid
from ..levels.plan import Plan
from ..levels.wkt import from_wkt
from .drawings.units import POSSIBLE_SPAN, check_size, metres_in
from .errors import AnyPath
from .kinds import Kind, head_of, kind_of
from .opening import SQLITE_SUFFIXES, check_text, jupedsim_database, lines_of, open_text, reading

_DRAWINGS, _PICTURES, _ROS = (".dxf", ".geojson", ".json"), (".png", ".pgm"), (".yaml", ".yml")
PLAN_SUFFIXES = (".map", ".npy", ".wkt", *SQLITE_SUFFIXES, *_DRAWINGS, *_PICTURES, *_ROS)
NAME_A_PLAN = f"its name must end in the suffix of its format: {', '.join(PLAN_SUFFIXES)}"
TEXT_BYTES = 128 << 20
ROS_BYTES = 64 << 10
# The formats that are known by how they start, and their suffixes.
PLAN_KINDS = {
    Kind.NPY: (".npy",),
    Kind.SQLITE: SQLITE_SUFFIXES,
    Kind.DXF: (".dxf",),
    Kind.GEOJSON: (".geojson", ".json"),
    Kind.PNG: (".png",),
    Kind.PGM: (".pgm",),
    Kind.ROS_MAP: _ROS,
}
CONVERSIONS = {Kind.DWG: "save it as DXF", Kind.PICTURE: "save it as PNG", Kind.PDF: "export it as DXF or PNG"}

_MOST_BYTES = dict.fromkeys((".map", ".wkt", *_DRAWINGS), TEXT_BYTES) | dict.fromkeys(_ROS, ROS_BYTES)
_OPEN, _SOLID = ".GSEW", "@OT"  # water stops walkers, but not sound


def read_plan(
    path: AnyPath,
    open_boundary: bool = False,
    *,
    cell_size: float = 1,
    unit: str | None = None,
    layers: Mapping[str, str] | None = None,
) -> Plan:
    """Reads a drawing (.dxf, .geojson), an area (.wkt, .sqlite), a grid (.map, .npy, .png, .pgm) or a ROS map (.yaml).

    Args:
        open_boundary: Whether what lies outside the plan is open, so that its outer boundary is no wall.
        cell_size: The width of a grid's cells or a picture's pixels.
        unit: That of DXF, GeoJSON or WKT, whatever it declares: m, cm, mm, in or ft. The plan is then in metres.
        layers: The roles of a DXF file's layers, by name: floor, wall, furniture, door, room, sounder or ignore.

    Raises FileError, naming the cause, for a file that cannot be read.
    """
    if not (layers is None or isinstance(layers, Mapping)):
        raise TypeError(f"layers must map the name of each layer to its role, not be {layers!r:.60}")
    suffix = Path(path).suffix.lower()
    with reading(path, _MOST_BYTES.get(suffix), wanted="a floor plan", kinds={*PLAN_KINDS, *CONVERSIONS}) as file:
        _check_suffix(suffix, kind_of(head_of(file)))
        _check_options(suffix, cell_size, unit, layers)
        if suffix in _DRAWINGS:
            from ..levels.building import plan_from_drawing

            return plan_from_drawing(_read_drawing(file, suffix, unit, layers), open_boundary)
        if suffix == ".wkt":
            return plan_from_area(_read_wkt(file, unit), open_boundary)
        if suffix in SQLITE_SUFFIXES:
            return plan_from_area(_read_jupedsim(file), open_boundary)
        return place_grid(_read_grid(file, suffix, cell_size), open_boundary)


def _check_suffix(suffix: str, kind: Kind | None) -> None:
    if kind in CONVERSIONS:
        raise ValueError(f"this is {kind.title}, not a floor plan that can be read; {CONVERSIONS[kind]}")
    if suffix not in PLAN_SUFFIXES:
        raise ValueError(f"not a floor plan; if it is one, {NAME_A_PLAN}")
    if kind is not None and suffix not in PLAN_KINDS[kind]:
        raise ValueError(f"this is {kind.title}, so its name must end in {PLAN_KINDS[kind][0]}, not {suffix}")


def _check_options(suffix: str, cell_size: float, unit: str | None, layers: Mapping[str, str] | None) -> None:
    has_cells = suffix in (".map", ".npy", *_PICTURES)
    if cell_size != 1 and suffix in _ROS:
        raise ValueError("a ROS map gives its own cell size, as `resolution`; leave out --cell-size")
    if cell_size != 1 and not has_cells:
        what = "a drawing, which takes --plan-unit" if suffix in _DRAWINGS else "a walkable area"
        raise ValueError(f"only a grid has a cell size, and this is {what}")
    if unit is not None and suffix not in (".wkt", *_DRAWINGS):
        instead = "a grid takes --cell-size" if has_cells else "this format is always in metres"
        raise ValueError(f"only DXF, GeoJSON and WKT take a unit (--plan-unit); {instead}")
    if layers and suffix != ".dxf":
        raise ValueError("only a DXF drawing has layers (--layer)")


# These readers are imported when they are used, as each brings a library with it.
def _read_drawing(path: Path, suffix: str, unit: str | None, layers: Mapping[str, str] | None) -> Drawing:
    if suffix == ".dxf":
        from .drawings.dxf import read_dxf

        return read_dxf(path, unit, layers)
    from .drawings.geojson import read_geojson

    return read_geojson(path, unit)


def _read_grid(path: Path, suffix: str, cell_size: float) -> Grid:
    if suffix in _PICTURES:
        from .drawings.pictures import read_picture

        return read_picture(path, cell_size)
    if suffix in _ROS:
        from .ros_maps import read_ros_map

        return read_ros_map(path)
    return Grid(_read_movingai(path) if suffix == ".map" else _read_npy(path), cell_size)


def _read_movingai(path: Path) -> NDArray[np.bool_]:
    with open_text(path) as file:
        lines = ((number, text) for number, line in enumerate(lines_of(file), 1) if (text := line.strip()))
        size = {}
        for _, text in lines:
            if text.lower() == "map":
                break
            if field := re.fullmatch(r"(height|width)\s+(\d{1,9})", text.lower()):
                size[field[1]] = int(field[2])
        if len(size) != 2:
            raise ValueError("not a MovingAI map, which starts with the lines `type`, `height N`, `width N` and `map`")
        check_cell_count(size["height"] * size["width"])
        cells = bytearray()
        for number, text in lines:
            if unknown := text.strip(_OPEN + _SOLID):
                raise ValueError(f"line {number}: unknown cell {unknown[0]!r}; {_OPEN} are open and {_SOLID} solid")
            if len(text) != size["width"]:
                raise ValueError(f"line {number} has width {len(text)}, but the header says width {size['width']}")
            if len(cells) == size["height"] * size["width"]:
                raise ValueError(f"line {number} is a row too many, as the header says height {size['height']}")
            cells += text.encode()
    rows = len(cells) // max(size["width"], 1)
    if rows != size["height"]:
        raise ValueError(f"there are {rows} rows, but the header says height {size['height']}")
    is_solid = np.isin(np.arange(256), list(_SOLID.encode()))
    return is_solid[np.frombuffer(cells, np.uint8)].reshape(rows, size["width"])


def _read_npy(path: Path) -> NDArray[Any]:
    try:
        # Mapped, so that a header that lies about the shape allocates nothing.
        with warnings.catch_warnings(action="ignore"):  # of old ways to write a header
            grid = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        raise ValueError(f"not a whole array of numbers, as numpy.save writes: {error!s:.200}") from error
    if spare := path.stat().st_size - grid.offset - grid.nbytes:
        raise ValueError(f"the header states the shape {list(grid.shape)}, but {spare:,} bytes are left over")
    return grid


def _read_wkt(path: Path, unit: str | None) -> Any:
    import shapely

    with open_text(path) as file:
        text = file.read()
    check_text(text)
    if unit is None:
        return text
    scale = metres_in(unit)
    plain = re.sub(r"SRID\s*=\s*\d+\s*;", "", text, flags=re.IGNORECASE)  # the unit overrules it
    area = shapely.transform(from_wkt(plain), lambda points: points * scale)
    if area.area > 0:
        check_size(np.ptp(shapely.get_coordinates(area), axis=0).max(), scale, f"the unit is {unit}", POSSIBLE_SPAN)
    return area


def _read_jupedsim(path: Path) -> Any:
    """As in PedPy, a geometry that changes during the run gives the floor that was ever walkable."""
    import shapely

    with jupedsim_database(path, "geometry") as database:
        return shapely.GeometryCollection(
            [from_wkt(str(wkt)) for (wkt,) in database.execute("select wkt from geometry")]
        )
