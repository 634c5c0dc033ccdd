"""Times sound round corners against the straight tick, on one core, and times the bake."""

from __future__ import annotations

import argparse
import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

import vluxy_jax as vx
from tests.support.folders import SHARED
from vluxy_jax.io.plans import read_plan

from .timing import interleaved, seconds, use_cores

SOUNDS, WAVELENGTH, THRESHOLD = 512, 0.68, 0.01  # At volume 1, a sound then reaches 100 m.
OCCLUSIONS = (0.01, 0.1, 0.5)
TARGETS = {10_000: 5, 100_000: 2.5, 1_000_000: 1.5}
_FRAMES = 4

Scatter = Callable[[np.random.Generator, int], np.ndarray]


def building(corridors: int = 4, rooms: int = 10) -> tuple[vx.Walls, np.ndarray, Scatter]:
    """Walls, their doors, and places inside. Rooms of 5 by 6 m line both sides of corridors that meet a hall."""
    width, depth = 5 * rooms, 14 * corridors
    boxes = [(-4, 0, width, 0), (-4, depth, width, depth), (-4, 0, -4, depth), (width, 0, width, depth)]
    boxes += [(0, 14 * row, width, 14 * row) for row in range(1, corridors)]
    doors = []
    for row, room, (front, back) in itertools.product(range(corridors), range(rooms), [(6, 0), (8, 14)]):
        x, front, back = 5 * room, 14 * row + front, 14 * row + back
        boxes += [(x, front, x, back), (x, front, x + 1, front), (x + 2.2, front, x + 5, front)]
        doors.append((x + 1.1, front, x + 2.1, front))
    ends = np.reshape(boxes + doors, (-1, 2, 2))
    is_door = np.arange(len(ends)) >= len(boxes)
    is_open = is_door & (np.random.default_rng(0).random(len(ends)) < 2 / 3)
    walls = vx.Walls.create(ends.mean(1), np.ptp(ends, axis=1) + 0.2, weight=np.where(is_open, 0, 1))
    return walls, is_door, lambda random, count: random.uniform((-4, 0), (width, depth), (count, 2))


def streets(plan: Any) -> Scatter:
    def scatter(random: np.random.Generator, count: int) -> np.ndarray:
        places = random.uniform(plan.bounds[:2], plan.bounds[2:], (2 * count + 100, 2))
        return plan.to_local(places[plan.is_open(places)][:count])

    return scatter


@jax.jit
def _perceive(sense: vx.Sounds, ears: jax.Array, places: jax.Array, walls: Any) -> vx.Heard:
    return sense.perceive(vx.Agents.create(ears), vx.Emitters.create(places, volume=1, min_distance=1), walls)


def compare(rivals: list[tuple[vx.Sounds, Any]], scatter: Scatter, listeners: int, rounds: int) -> list[float]:
    """The mean milliseconds of each sense with its walls. Listeners and sounds are somewhere new at each tick."""
    random = np.random.default_rng(0)
    frames = [[scatter(random, count).astype(np.float32) for count in (listeners, SOUNDS)] for _ in range(_FRAMES)]
    frames = jax.device_put(frames)

    def tick_each_frame(sense: vx.Sounds, walls: Any) -> None:
        for frame in frames:
            jax.block_until_ready(_perceive(sense, *frame, walls))

    for rival in rivals:
        tick_each_frame(*rival)
    ticks = {place: partial(seconds, partial(tick_each_frame, *rival)) for place, rival in enumerate(rivals)}
    return [1000 * each / _FRAMES for each in interleaved(ticks, rounds).values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="native")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--listeners", type=int, nargs="+", default=list(TARGETS))
    options = parser.parse_args()
    use_cores(1)
    senses = [vx.metres.sounds(threshold=THRESHOLD, occlusion=each, backend=options.backend) for each in OCCLUSIONS]
    bending = [sense.configure(wavelength=WAVELENGTH) for sense in senses]

    def report(title: str, target: float | None, cases: list[list[float]]) -> None:
        cells = (f"{new / old:.2f} ({old:.3g} to {new:.3g} ms)" for old, new in cases)
        print(f"| {title} | {target or ''} | {' | '.join(cells)} |", flush=True)

    print(f"| Time over the straight tick | Target | {' | '.join(f'Occlusion {each}' for each in OCCLUSIONS)} |")
    berlin = SHARED / "plans" / "Berlin_1_256.map"
    if berlin.exists():
        plan = read_plan(berlin)
        baked = plan.outline.with_corners()
        for count in options.listeners:
            rivals = [[(old, plan.outline), (new, baked)] for old, new in zip(senses, bending, strict=True)]
            times = [compare(pair, streets(plan), count, options.rounds) for pair in rivals]
            report(f"Berlin, {count:,} listeners", TARGETS.get(count), times)
    walls, is_door, scatter = building()
    both = walls.with_corners(), walls.with_corners(doors=is_door)
    for count in options.listeners[:2]:
        times = [compare([(sense, each) for each in both], scatter, count, options.rounds) for sense in bending]
        report(f"{is_door.sum()} doors, over none declared, {count:,} listeners", 2, times)
    large, is_door, _ = building(10, 10)
    bakes = {f"a building of {is_door.sum():,} rooms": partial(large.with_corners, doors=is_door)}
    if berlin.exists():
        bakes = {"Berlin (targets: 1 s and 16 MB)": plan.outline.with_corners} | bakes
    else:
        print(f"Berlin was skipped, since there is no {berlin}.")
    for title, bake in bakes.items():
        began = time.perf_counter()
        kept = bake().corners
        spent = time.perf_counter() - began
        size = sum(leaf.nbytes for leaf in jax.tree.leaves(kept)) / 1e6
        print(f"Baking {title}: {len(kept.graph.corners):,} corners, {spent:.2f} s, {size:.1f} MB")


if __name__ == "__main__":
    main()
