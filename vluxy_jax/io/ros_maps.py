"""Reads a map as ROS's map server does: a YAML file that places a picture."""

import math
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import yaml

from .._checks import listed
from .._geometry import FARTHEST, IN_REACH
from ..levels.grids import Grid
from .drawings.pictures import WHITE, Pixels, read_pixels
from .errors import FileError
from .kinds import Kind
from .opening import check_text, open_text, reading
from .text import counted, printable
from .text.numerals import readings

_USUAL = {"origin": ["0", "0", "0"], "negate": "0", "occupied_thresh": "0.65", "free_thresh": "0.196"}
_KEYS = "image", "resolution", *_USUAL, "mode"
_MODES = "trinary", "scale", "raw"
_NEGATE = dict.fromkeys(["1", "true", "yes"], True) | dict.fromkeys(["0", "false", "no"], False)


def read_ros_map(path: Path) -> Grid:
    """Only what the map knows to be free is open."""
    given = _load(path)
    fields = _USUAL | {"mode": "trinary"} | given
    resolution, free, occupied = (_number(fields[key], key) for key in ("resolution", "free_thresh", "occupied_thresh"))
    if not resolution > 0:
        raise ValueError(f"resolution must be above zero, not {resolution:g}")
    if not 0 <= free <= occupied <= 1:
        raise ValueError(f"free_thresh and occupied_thresh must rise from 0 to 1, and are {free:g} and {occupied:g}")
    if not (isinstance(fields["origin"], list) and len(fields["origin"]) in (2, 3)):
        raise ValueError("origin must be a list of x, y and yaw, such as [-10.0, -10.0, 0.0]")
    x, y, yaw = [*(_number(each, "origin") for each in fields["origin"]), 0.0][:3]
    if (mode := _word(fields["mode"], "mode").lower()) not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}, not {mode!r:.40}")
    if (negate := _NEGATE.get(_word(fields["negate"], "negate").lower())) is None:
        raise ValueError(f"negate must be 0 or 1, not {fields['negate']!r:.40}")

    picture = _find(path, _word(fields["image"], "image"))
    grey, opacity = _pixels(picture)
    shades = np.arange(WHITE + 1)[:: -1 if negate else 1]
    occupancy = np.where(shades <= 100, shades / 100, np.nan) if mode == "raw" else (WHITE - shades) / WHITE
    is_known = True if opacity is None else opacity == WHITE
    is_free, is_occupied = (occupancy < free)[grey] & is_known, (occupancy > occupied)[grey] & is_known
    if not is_free.any():
        raise ValueError(f"no pixel of {picture.name!r:.80} is free; check negate and free_thresh")

    rows, columns = grey.shape
    pose = f"from ({x:.12g}, {y:.12g})" + (f", turned by {math.degrees(yaw):.4g} degrees" if yaw else "")
    unknown = grey.size - np.count_nonzero(is_free) - np.count_nonzero(is_occupied)
    notes = [
        f"took {columns:,} by {rows:,} pixels of {picture.name!r:.80}, each {resolution:g} m wide, {pose}",
        f"took {counted(int(unknown), 'unknown cell')} as solid, like the occupied ones",
    ]
    notes += [f"it gives no {key}, so that is {fields[key]}".replace("'", "") for key in _USUAL if key not in given]
    if others := [f"{key!r:.40}" for key in given if key not in _KEYS]:
        notes.append(f"ignored the keys {listed(others)}")
    return Grid(~is_free, resolution, (x, y), yaw, tuple(map(printable, notes)))


def _load(path: Path) -> dict[str, Any]:
    with open_text(path) as file:
        check_text(text := file.read())
    try:
        given = yaml.load(text, yaml.BaseLoader)  # which gives only text, lists and mappings
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise ValueError(f"not readable as YAML: {' '.join(str(error).split()):.300}") from error
    for key in given.keys() - _KEYS if isinstance(given, dict) else ():
        for meant in set(get_close_matches(key.lower()[:40], _KEYS, 1, 0.8)) - given.keys():
            raise ValueError(f"a ROS map has no key {key!r:.40}; did you mean {meant!r}?")
    if not (isinstance(given, dict) and {"image", "resolution"} <= given.keys()):
        raise ValueError("not a ROS map, which has the keys `image` and `resolution`")
    return given


def _word(value: Any, key: str) -> str:
    if not (isinstance(value, str) and value.strip()):
        raise ValueError(f"{key} must be one value")
    return value.strip()


def _number(value: Any, key: str) -> float:
    number = readings(_word(value, key)).get(".", math.nan)
    if "," in value or not abs(number) < FARTHEST:
        raise ValueError(f"{key} must be a number {IN_REACH}, not {value!r:.40}")
    return number


def _find(path: Path, name: str) -> Path:
    """ROS writes the whole path that the picture had where it was saved, so one that was moved lies beside the map."""
    named, beside = path.parent / name, path.parent / PureWindowsPath(name).name
    return beside if not named.exists() and beside.is_file() else named


def _pixels(picture: Path) -> Pixels:
    try:
        with reading(picture, wanted="PNG or PGM", kinds=(Kind.PNG, Kind.PGM)):
            return read_pixels(picture, mean_of_colours=True)
    except FileError as error:
        raise ValueError(f"its image {error.path!r:.300}: {error.cause}") from error
