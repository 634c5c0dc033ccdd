"""Jülich text and JuPedSim databases, read by PedPy.

PedPy makes a shapely point of every row, which takes ten times the room of its numbers. So it is handed a file
a piece at a time.
"""

from __future__ import annotations

import gc
import itertools
import sqlite3
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ..opening import jupedsim_database, lines_of, open_text
from ..text import counted
from .rows import Columns

PIECE_ROWS = 20_000


def read_juelich(path: Path) -> Columns:
    """Positions are in the file's own unit."""
    pedpy = _import_pedpy(path)

    def load(rows: list[str], piece: Path) -> Any:
        piece.write_text("\n".join(rows), encoding="utf-8")
        as_written = {"default_frame_rate": 1, "default_unit": pedpy.TrajectoryUnit.METER}
        return pedpy.load_trajectory_from_txt(trajectory_file=piece, **as_written)

    with open_text(path) as file:
        return _in_pieces(_text_rows(lines_of(file)), load)


def _text_rows(lines: Iterator[str]) -> Iterator[str]:
    """The lines that hold data. PedPy would fill a short one with NaN, and so hide that the file was cut."""
    width = first = None
    for number, line in enumerate(lines, 1):
        if cells := line.partition("#")[0].split():
            width, first = width or len(cells), first or number
            if len(cells) != width:
                raise ValueError(f"line {number} has {counted(len(cells), 'value')}, but line {first} has {width}")
            yield " ".join(cells[:4])


def jupedsim_frame_rates(path: Path) -> set[float]:
    with jupedsim_database(path, "trajectory_data", "metadata") as database:
        rates = database.execute("select cast(value as real) from metadata where key = 'fps' and value is not null")
        return {rate for (rate,) in rates}


def read_jupedsim(path: Path) -> Columns:
    pedpy = _import_pedpy(path)

    def load(rows: list[tuple[Any, ...]], piece: Path) -> Any:
        with closing(sqlite3.connect(piece)) as copy, copy:
            copy.execute("pragma synchronous = off")
            copy.execute("create table metadata as select 'fps' as key, 1 as value")
            copy.execute("create table trajectory_data (id, frame, pos_x, pos_y)")
            copy.executemany("insert into trajectory_data values (?, ?, ?, ?)", rows)
        return pedpy.load_trajectory_from_jupedsim_sqlite(trajectory_file=piece)

    with jupedsim_database(path, "trajectory_data") as database:
        return _in_pieces(database.execute("select id, frame, pos_x, pos_y from trajectory_data"), load)


def _in_pieces(rows: Iterator[Any], load: Callable[[list[Any], Path], Any]) -> Columns:
    # These grow in place, where joining arrays at the end would need the room twice.
    ids, frames, positions = bytearray(), bytearray(), bytearray()
    while batch := list(itertools.islice(rows, PIECE_ROWS)):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of NaN in a column, and of the database that PedPy leaves open
            try:
                data = load(batch, Path(folder, "piece")).data
                ids += data["id"].to_numpy().astype(np.int64, casting="safe").tobytes()
                frames += data["frame"].to_numpy().astype(np.int64, casting="safe").tobytes()
                positions += data[["x", "y"]].to_numpy(np.float64).tobytes()
            except (ValueError, TypeError, OverflowError) as error:
                rule = "every row must have a whole id and frame, and numbers for x and y"
                raise ValueError(f"{rule}: {error!s:.200}") from error
            finally:
                gc.collect(1)  # closes that database
    return [np.frombuffer(ids, np.int64), np.frombuffer(frames, np.int64), np.frombuffer(positions).reshape(-1, 2)]


def _import_pedpy(path: Path) -> Any:
    try:
        import pedpy
    except ImportError as error:
        remedy = "run `pip install 'vluxy-jax[all]'`, or save it as CSV with the columns id, frame, x and y"
        raise ImportError(f"{path}: reading this format needs PedPy; {remedy}") from error
    return pedpy
