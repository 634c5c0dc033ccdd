"""Times true shapes beside their boxes, and then runs `benchmarks.terrain`.

python -m benchmarks.shapes [--backend xla] [--no-terrain]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from .timing import interleaved, seconds, use_cores

_LEVEL = "nexus_lobby.rbxmx"
_MOST_TIMES_BOXES = 1.5
_MESHES, _POINTS = 50_000, 20


def lobby_cases() -> Iterator[tuple[str, Any, Any, list[Any]]]:
    """For two crowds: a name, the case with boxes, the case with true shapes, and each wall's shape."""
    import numpy as np

    import vluxy_jax as vx
    from vluxy_jax.io.roblox import read_roblox
    from vluxy_jax.levels.sections import ear_height

    from .cases import SHARED, _town_among

    parts = [part for part in read_roblox(SHARED / "levels" / _LEVEL).parts if part.blocks]
    position, size, rotation = (np.array([getattr(p, key) for p in parts]) for key in ("position", "size", "rotation"))
    shapes = [part.hulls or part.solid for part in parts]
    boxes, solids = (vx.Walls.create(position, size, rotation, shape=shape) for shape in (None, shapes))
    rng, (low, high) = np.random.default_rng(0), np.quantile(position, (0.01, 0.99), axis=0)
    low[1] = high[1] = ear_height(boxes, np.zeros((0, 3)))
    for name, places in {
        "among its parts": lambda count: rng.choice(position, count) + rng.uniform(-10, 10, (count, 3)),
        "over its floor": lambda count: rng.uniform(low, high, (count, 3)),
    }.items():
        case = _town_among(places, boxes)
        yield name, case, replace(case, walls=solids), shapes


def _lobby(backend: str, rounds: int) -> None:
    from tests.support.oracle import described

    from .cases import SHARED, Ticker

    if not (path := SHARED / "levels" / _LEVEL).exists():
        print(f"Skipped: {path} is absent.")
        return
    for name, with_boxes, with_shapes, shapes in lobby_cases():
        boxes, solids = Ticker(with_boxes, backend), Ticker(with_shapes, backend)
        times = interleaved({"boxes": boxes, "shapes": solids}, rounds)
        solids.walls = described(solids.walls, shapes)
        solids.check()
        print(f"{_LEVEL}, {name}: {_compared(times)} (at most {_MOST_TIMES_BOXES})")


def _arenas(backend: str, rounds: int) -> None:
    """4,096 worlds in 2D of 16 agents, 16 sounds and 32 obstacles, whose walls are made again in every tick."""
    import jax
    import numpy as np

    import vluxy_jax as vx

    rng, sense = np.random.default_rng(0), vx.Sounds(occlusion=0.5, backend=backend)
    places = [rng.uniform(0, 125, (4096, count, 2)) for count in (16, 16, 32)]
    arrays = jax.device_put([each.astype(np.float32) for each in (*places, rng.uniform(2, 16, (4096, 32, 1)) * [1, 1])])

    def tick(shape: str, agents: Any, sounds: Any, position: Any, size: Any) -> Any:
        walls = vx.Walls.create(position, size, shape=shape)
        return sense.perceive(vx.Agents.create(agents), vx.Emitters.create(sounds, volume=1), walls)

    def timed(shape: str) -> Any:
        step = jax.jit(jax.vmap(partial(tick, shape)))
        return partial(seconds, lambda: jax.block_until_ready(step(*arrays)))

    print(f"Arenas of discs: {_compared(interleaved({'boxes': timed('box'), 'shapes': timed('disc')}, rounds))}")


def _compared(times: dict[str, float]) -> str:
    boxes, shapes = times["boxes"], times["shapes"]
    return f"{1e3 * shapes:.2f} ms, and {1e3 * boxes:.2f} with boxes: {shapes / boxes:.2f} times"


def _meshes() -> None:
    import jax
    import numpy as np

    import vluxy_jax as vx

    rng = np.random.default_rng(0)
    position, points = rng.uniform(0, 3_000, (_MESHES, 3)), rng.uniform(-1, 1, (_MESHES, _POINTS, 3))
    for distinct in (500, _MESHES):
        start = time.process_time()
        shapes = [vx.Hulls([piece]) for piece in points[:distinct]] * (_MESHES // distinct)
        jax.block_until_ready(vx.Walls.create(position, 4, shape=shapes))
        print(f"Making {_MESHES:,} walls of {distinct:,} hulls: {time.process_time() - start:.1f} s of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--no-terrain", action="store_true")
    args = parser.parse_args()
    use_cores(1)
    _lobby(args.backend, args.rounds)
    _arenas(args.backend, args.rounds)
    _meshes()
    if not args.no_terrain:  # It reports its own peak memory, so it needs a process of its own.
        sys.stdout.flush()
        options = "--backend", args.backend, "--rounds", str(args.rounds)
        subprocess.run([sys.executable, "-m", f"{__package__}.terrain", *options], check=True)


if __name__ == "__main__":
    main()
