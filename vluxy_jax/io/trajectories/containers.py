"""Trajectories in files that are not tables: JuPedSim's SQLite, the Jülich archive's HDF5 and Pathfinder's JSON."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..._checks import check_limit
from ..errors import FileError
from ..opening import jupedsim_database
from .rows import whole_ids
from .scale import Recording, Stated, stated_in

JSON_BYTES = 256 << 20
BATCH_ROWS = 20_000
_BEST_COMPRESSION = 2000  # more than deflate can reach


def read_jupedsim(path: Path) -> Recording:
    with jupedsim_database(path, "trajectory_data", "metadata") as database:
        rates = database.execute("select cast(value as real) from metadata where key = 'fps' and value is not null")
        stated = Stated(set(), {rate for (rate,) in rates})
        rows = database.execute("select id, frame, pos_x, pos_y from trajectory_data")
        # These grow in place, where joining arrays at the end would need the room twice.
        ids, frames, positions = bytearray(), bytearray(), bytearray()
        while batch := rows.fetchmany(BATCH_ROWS):
            id, frame, x, y = zip(*batch, strict=True)
            try:
                ids += whole_ids(np.array(id)).astype(np.int64, casting="safe").data
                frames += np.array(frame, np.float64).data
                positions += np.array([x, y], np.float64).T.tobytes()
            except (ValueError, TypeError) as error:
                rule = "every row must have a whole id and frame, and numbers for x and y"
                raise ValueError(f"{rule}: {error!s:.200}") from error
    columns = [np.frombuffer(ids, np.int64), np.frombuffer(frames), np.frombuffer(positions).reshape(-1, 2)]
    return Recording(columns, stated, usual_unit="m")


def read_hdf5(path: Path) -> Recording:
    try:
        import h5py
    except ImportError as error:
        raise ImportError(f"{path}: reading HDF5 needs h5py; run `pip install 'vluxy-jax[all]'`") from error
    try:
        with h5py.File(path, "r", locking=False) as file:
            is_own = isinstance(file.get("trajectory", getlink=True), h5py.HardLink)
            rows = file["trajectory"] if is_own else None
            if not isinstance(rows, h5py.Dataset) or rows.ndim != 1 or rows.external or rows.is_virtual:
                problem = "this HDF5 file has no dataset called trajectory, with a row per person and frame"
                raise FileError(path, problem)
            for name in ("id", "frame", "x", "y"):
                if name not in (rows.dtype.names or ()) or rows.dtype[name].kind not in "iuf":
                    raise FileError(path, f"the dataset trajectory has no column of numbers called {name}")
            if rows.nbytes > _BEST_COMPRESSION * path.stat().st_size:
                raise FileError(path, f"the dataset trajectory states {len(rows):,} rows, which the file cannot hold")
            position = np.stack([rows["x"], rows["y"]], 1, dtype=np.float64)
            return Recording([rows["id"], rows["frame"], position], _stated_by(rows.attrs), usual_unit="m")
    except FileError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"not a readable HDF5 file: {error!s:.200}") from error


def _stated_by(attributes: Any) -> Stated:
    """The archive describes a column as in "pedestrian x-coordinate (meter [m])"."""
    units = re.findall(r"\[([a-z]+)\]", f"{attributes.get('x')} {attributes.get('y')}")
    rates = [f"fps: {rate}" for rate in np.ravel(attributes.get("fps", ())).astype(str)]
    return stated_in(rates, units)


def read_pathfinder_json(path: Path) -> Recording:
    check_limit(path.stat().st_size, JSON_BYTES, "bytes of JSON")
    try:
        people = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not whole JSON: {error}") from error
    rows = list(_pathfinder_rows(people))
    if not rows:
        raise ValueError("this JSON is not Pathfinder's, which holds a position for each occupant and time")
    id, time, x, y = zip(*rows, strict=True)
    columns = [np.array(id, np.int64), np.array(time), np.column_stack([x, y])]
    return Recording(columns, Stated(set(), set()), usual_unit="m", is_timed=True)


def _pathfinder_rows(people: dict[str, Any]) -> Iterator[tuple[np.int64, float, float, float]]:
    for id, moments in people.items():
        for time, moment in moments.items() if isinstance(moments, dict) else ():
            if isinstance(moment, dict) and isinstance(position := moment.get("position"), dict):
                try:
                    x, y = (math.nan if position.get(axis) is None else float(position[axis]) for axis in "xy")
                    yield np.int64(id), float(time), x, y
                except (ValueError, TypeError, OverflowError) as error:
                    rule = "the id must be a whole number, and the time, x and y numbers"
                    raise ValueError(f"occupant {id!r:.40} at time {time!r:.40}: {rule}") from error
