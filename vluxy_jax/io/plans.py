"""Reads a plan from a file, by its suffix."""

import re
import warnings
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..levels.areas import plan_from_area
from ..levels.grids import check_cell_count, plan_from_grid
from ..levels.plan import Plan
from ..levels.wkt import from_wkt
from .errors import AnyPath
from .kinds import Kind
from .opening import SQLITE_SUFFIXES, check_text, jupedsim_database, lines_of, open_text, reading

PLAN_SUFFIXES = (".map", ".npy", ".wkt", *SQLITE_SUFFIXES)
NAME_A_PLAN = f"its name must end in the suffix of its format: {', '.join(PLAN_SUFFIXES)}"
TEXT_BYTES = 128 << 20
PLAN_KINDS = {Kind.NPY: (".npy",), Kind.SQLITE: SQLITE_SUFFIXES}  # the binary formats, and their suffixes

_OPEN, _SOLID = ".GSEW", "@OT"  # water stops walkers, but not sound


def read_plan(path: AnyPath, open_boundary: bool = False, *, cell_size: float = 1) -> Plan:
    """Reads a MovingAI grid (.map), an occupancy grid (.npy), or a walkable area (.wkt, or JuPedSim's .sqlite).

    Args:
        open_boundary: Whether what lies outside the plan is open, so that its outer boundary is no wall.
        cell_size: The width of a grid's cells.

    Raises FileError, naming the cause, for a file that cannot be read.
    """
    suffix = Path(path).suffix.lower()
    most_bytes = TEXT_BYTES if suffix in (".map", ".wkt") else None
    kinds = [kind for kind, suffixes in PLAN_KINDS.items() if suffix in suffixes or suffix not in PLAN_SUFFIXES]
    with reading(path, most_bytes, wanted="a floor plan", kinds=kinds) as file:
        if suffix not in PLAN_SUFFIXES:
            raise ValueError(f"not a floor plan; if it is one, {NAME_A_PLAN}")
        if suffix in (".map", ".npy"):
            grid = _read_movingai(file) if suffix == ".map" else _read_npy(file)
            return plan_from_grid(grid, open_boundary, cell_size=cell_size)
        if cell_size != 1:
            raise ValueError("only a grid has a cell size, and this is a walkable area")
        return plan_from_area(_read_wkt(file) if suffix == ".wkt" else _read_jupedsim(file), open_boundary)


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


def _read_wkt(path: Path) -> str:
    with open_text(path) as file:
        text = file.read()
    check_text(text)
    return text


def _read_jupedsim(path: Path) -> Any:
    """As in PedPy, a geometry that changes during the run gives the floor that was ever walkable."""
    import shapely

    with jupedsim_database(path, "geometry") as database:
        return shapely.GeometryCollection(
            [from_wkt(str(wkt)) for (wkt,) in database.execute("select wkt from geometry")]
        )
