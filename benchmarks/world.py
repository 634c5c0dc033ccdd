"""What `World` adds to the bare kernel, on `town` with every agent moved in bulk on each tick.

The target is at most twice the kernel's tick plus 1 ms. The exit status is 1 if it is missed.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable

import jax
import numpy as np
from scenes import THRESHOLD, Scene, workload

import vluxy_jax as vx


def bare_tick(scene: Scene, sense: vx.Sounds, frames: list[np.ndarray]) -> Callable[[], object]:
    """Everything is on the device beforehand."""
    crowds = itertools.cycle([vx.Agents.create(frame) for frame in frames])
    emitters = vx.Emitters.create(**scene.sounds._asdict())
    walls = vx.Walls.create(scene.walls.center, 2 * scene.walls.half_size, scene.walls.rotation)
    state, tick = sense.init(next(crowds)), jax.jit(vx.Sounds.tick)
    return lambda: jax.block_until_ready(tick(sense, state, next(crowds), emitters, walls))


def filled(scene: Scene, sense: vx.Sounds) -> vx.World:
    world = vx.World()
    agents = [f"agent {row}" for row in range(len(scene.agents))]
    owners = [None if row < 0 else agents[row] for row in scene.sounds.owner]
    world.agents.add_many(agents, scene.agents)
    world.sounds.add_many(range(len(owners)), **scene.sounds._asdict() | {"owner": owners})
    boxes = scene.walls
    world.walls.add_many(range(len(boxes.center)), boxes.center, size=2 * boxes.half_size, rotation=boxes.rotation)
    world.add_sense(sense)
    return world


def world_tick(world: vx.World, frames: list[np.ndarray]) -> Callable[[], object]:
    ids, positions, clock = list(world.agents), itertools.cycle(frames), itertools.count()

    def tick() -> None:
        world.agents.move_many(ids, next(positions))
        world.tick(next(clock) / 60)

    return tick


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--ticks", type=int, default=300)
    args = parser.parse_args()

    scene = workload("town")
    sense = vx.Sounds(threshold=THRESHOLD, occlusion=scene.occlusion, backend=args.backend)
    frames = [scene.agents + np.float32([step, 0, step]) / 4 for step in range(8)]
    world = filled(scene, sense)

    world.tick(0)
    heard = sense.perceive(*world.arrays()[:3])
    rows = np.asarray(heard.index)[: len(world.agents)]
    assert world.blackboards.column("HeardSound").filled(-1).tolist() == rows.tolist()

    runs = {"kernel": bare_tick(scene, sense, frames), "world": world_tick(world, frames)}
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(args.ticks + 1):
        for name, run in runs.items():  # in turns, so that both meet the same noise
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    kernel, whole = (1e3 * float(np.median(times[name][1:])) for name in runs)
    target = 2 * kernel + 1
    print(f"town, {args.backend}, median of {args.ticks} ticks")
    print(f"bare kernel  {kernel:7.2f} ms")
    print(f"World        {whole:7.2f} ms  ({whole / kernel:.2f} times the kernel)")
    print(f"target       {target:7.2f} ms  {'met' if whole <= target else 'MISSED'}")
    return int(whole > target)


if __name__ == "__main__":
    sys.exit(main())
