"""Whether `vluxy crowd` scales: ten times the frames should take ten times as long, in the room of the trajectories.

Each run is a fresh process that reads a file and judges it, after a small one has loaded and compiled everything.
Memory is how far the peak rose. The peer is PedPy, only loading the same Jülich file.
"""

import argparse
import multiprocessing
import resource
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

PEOPLE = 1000
ROW_BYTES = 32  # id, frame, x and y


def write(path: Path, frames: int) -> Path:
    rng = np.random.default_rng(0)
    walks = rng.uniform(5, 59, (1, PEOPLE, 2)) + rng.normal(0, 0.05, (frames, PEOPLE, 2)).cumsum(0)
    rows = np.column_stack([*np.indices((frames, PEOPLE)).reshape(2, -1)[::-1], walks.reshape(-1, 2)])
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("create table metadata as select 'fps' as key, 25 as value")
            database.execute("create table trajectory_data (id integer, frame integer, pos_x real, pos_y real)")
            database.executemany("insert into trajectory_data values (?, ?, ?, ?)", rows)
    else:
        delimiter = "," if path.suffix == ".csv" else " "
        header = "framerate: 25\n" + delimiter.join(["id", "frame", "x/m", "y/m"])
        np.savetxt(path, rows, ["%d", "%d", "%.4f", "%.4f"], delimiter, header=header)
    return path


def ours(path: Path) -> None:
    import vluxy_jax as vx
    from vluxy_jax.crowd import read_trajectories, who_hears

    scene = vx.io.load_level(path.with_name("rooms.npy")).add_sounds([[12, 12], [44, 28], [20, 52]])
    who_hears(vx.Sounds(threshold=0.01, occlusion=0.5), read_trajectories(path), scene)


def pedpy_alone(path: Path) -> None:
    import pedpy

    pedpy.load_trajectory_from_txt(trajectory_file=path)


def measure(task: Callable[[Path], None], small: Path, path: Path) -> tuple[float, int]:
    def peak() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    task(small)
    before, start = peak(), time.perf_counter()
    task(path)
    return time.perf_counter() - start, peak() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200, help="of the shorter file (200)")
    frames = parser.parse_args().frames
    rows = 10 * frames * PEOPLE
    print(f"{PEOPLE:,} people, {frames:,} and {10 * frames:,} frames; a row's own numbers take {ROW_BYTES} bytes")
    print(f"{'':20}{'short s':>9}{'long s':>9}{'ratio':>7}{'long MB':>9}{'bytes a row':>13}")
    # A child starts with its parent's peak, so the files are written in children too.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        solid = np.zeros((65, 65), bool)
        solid[::8] = solid[:, ::8] = True
        solid[4::8] = solid[:, 4::8] = False
        np.save(Path(folder, "rooms.npy"), solid)
        for suffix, tasks in ((".txt", (ours, pedpy_alone)), (".sqlite", (ours,)), (".csv", (ours,))):
            counts = (1, frames, 10 * frames)
            small, *files = pool.map(write, [Path(folder, f"{n}{suffix}") for n in range(3)], counts)
            for task in tasks:
                (short, _), (long, room) = (pool.submit(measure, task, small, path).result() for path in files)
                name = f"{task.__name__} {suffix}"
                print(f"{name:20}{short:9.2f}{long:9.2f}{long / short:7.1f}{room / 1e6:9.0f}{room / rows:13.0f}")


if __name__ == "__main__":
    main()
