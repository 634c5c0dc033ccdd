"""The time and memory of `load_level`, on generated levels of many meshes.

Each load runs in a new process. Its time is CPU time, which includes compiling but not importing.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

import vluxy_jax as vx
from tests.support.roblox_shapes import collision_data, mesh
from tests.support.roblox_writer import binary

HULLS, POINTS = 8, 12  # of each mesh, and of each hull


def write_meshes(path: Path, count: int, distinct: int) -> None:
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(distinct, HULLS, POINTS, 3))
    hulls = rng.uniform(-3, 3, (distinct, HULLS, 1, 3)) + directions / np.linalg.norm(directions, axis=3, keepdims=True)
    data = [collision_data(list(each), 8) for each in hulls]
    places = rng.uniform(0, [3000, 20, 3000], (count, 3))
    meshes = (mesh("Rock", data[row % distinct], place, (8, 8, 8), (8, 8, 8)) for row, place in enumerate(places))
    path.write_bytes(binary(*meshes))


def measure(path: Path, boxes: bool) -> str:
    start = time.process_time()
    scene = vx.io.load_level(path, boxes=boxes)
    jax.block_until_ready(scene.walls)
    seconds, kilobytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert boxes or not scene.warnings, scene.warnings
    return f"{seconds:6.1f} s {kilobytes * 1024 / 1e9:5.2f} GB"


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(name: str, path: Path) -> None:
    print(f"{name:36} true shapes: {apart(measure, path, False)}   boxes: {apart(measure, path, True)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meshes", type=int, default=50_000)
    count = parser.parse_args().meshes
    with tempfile.TemporaryDirectory() as folder:
        for distinct in (max(count // 100, 1), count):
            apart(write_meshes, Path(folder, "meshes.rbxm"), count, distinct)
            report(f"{count:,} meshes, {distinct:,} distinct", Path(folder, "meshes.rbxm"))


if __name__ == "__main__":
    main()
