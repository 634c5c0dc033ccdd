"""Reads trajectories from a file, in whichever format it has."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import AnyPath
from ..kinds import Kind, head_of, kind_of
from ..opening import SQLITE_SUFFIXES, reading
from .column_order import SUGGEST_COLUMNS, column_names, refuse_unlikely_order
from .containers import read_hdf5, read_jupedsim, read_pathfinder_json
from .rows import Trajectories, check_frame_rate, from_columns
from .scale import PER_METRE, Recording, settle
from .text_files import read_text
from .times import to_frames

_KINDS = Kind.SQLITE, Kind.HDF5, Kind.GZIP
_JSON_OBJECT = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*["}]')


def read_trajectories(
    path: AnyPath,
    *,
    unit: str | None = None,
    frame_rate: float | None = None,
    columns: str | Sequence[str] | None = None,
) -> Trajectories:
    """Reads a table of id, frame or time, x and y, or a file of any format that PedPy reads.

    Args:
        unit: `"m"`, `"cm"` or `"mm"`, for a file that does not give its own.
        frame_rate: Frames a second, likewise. A file that gives times and no frames is resampled at this rate.
        columns: The leading columns of a file with no header, as in `"frame,id,x,_,y"`, where `_` skips one.

    Raises FileError, naming the cause, for a file that cannot be read or that contradicts an argument.
    """
    if unit is not None and unit not in PER_METRE:
        raise ValueError(f"unit must be one of {', '.join(PER_METRE)}, not {unit!r}")
    if frame_rate is not None:
        check_frame_rate(frame_rate)
    names = None if columns is None else column_names(columns)
    with reading(path, wanted="trajectories", kinds=_KINDS) as file:
        found = _read(file, names)
        per_metre, frame_rate = settle(found, unit, frame_rate)
        found.columns[2] /= per_metre
        if found.is_timed or frame_rate is None:
            frame_rate = to_frames(found.columns, frame_rate, found.is_unbroken)
        try:
            if found.is_order_assumed:
                refuse_unlikely_order(found.columns, frame_rate, found.fifth_column, per_metre)
            return from_columns(found.columns, frame_rate)
        except ValueError as error:
            raise ValueError(f"{error}. {SUGGEST_COLUMNS}" if found.is_order_assumed else error) from error


def _read(path: Path, names: list[str] | None) -> Recording:
    head = head_of(path)
    kind = kind_of(head)
    if kind is Kind.HDF5:
        read = read_hdf5
    elif kind is Kind.SQLITE or path.suffix.lower() in SQLITE_SUFFIXES:
        read = read_jupedsim
    elif _JSON_OBJECT.match(head):
        read = read_pathfinder_json
    else:
        return read_text(path, names, is_compressed=kind is Kind.GZIP)
    if names is not None:
        raise ValueError("this format names its own columns; leave out --columns")
    return read(path)
