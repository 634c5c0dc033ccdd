"""`place`, against a greedy choice and searches that use no gradient."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

import jax
import numpy as np
import tuning_task as task

import vluxy_jax as vx

from ..cases import SHARED
from .rivals import cma_es, mean_of, timed, verdict, walls_of


def greedy(sense: vx.Sounds, agents: vx.Agents, like: vx.Emitters, walls: Any) -> np.ndarray:
    """Puts each sound in turn on the agent's point from which the most others are newly reached."""
    everywhere = jax.tree.map(lambda column: column[np.zeros(agents.count, int)], like).update(position=agents.position)
    covers, chosen = np.asarray(sense.pairwise(agents, everywhere, walls).mask), []
    for _ in range(like.count):
        chosen.append(covers.sum(0).argmax())
        covers = covers[~covers[:, chosen[-1]]]
    return np.asarray(agents.position)[chosen]


def alarms_once(seed: int, count: int = 6) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    boxes = task.level(rng)
    walls, sense = walls_of(boxes), vx.Sounds(threshold=0.2, occlusion=0.3)
    crowd, unseen = (vx.Agents.create(task.points(rng, n)) for n in (2000, 20_000))
    start = vx.Emitters.create(task.points(rng, count), volume=1, min_distance=10, max_distance=80, mode=3)
    low, high = np.array([0, 2, 0]), np.array([120, 6, 120])

    @jax.jit
    def coverage(agents: vx.Agents, position: jax.Array) -> jax.Array:
        inside = ((position[:, None] >= boxes[None, :, 0]) & (position[:, None] <= boxes[None, :, 1])).all(2).any(1)
        return sense.perceive(agents, start.update(position=position, active=~inside), walls).mask.mean()

    def laid_out(point: np.ndarray) -> np.ndarray:
        return (low + point.reshape(count, 3) * (high - low)).astype(np.float32)

    def cost(point: np.ndarray) -> float:
        return -float(coverage(crowd, laid_out(point)))

    place = partial(vx.tuning.place, sense, crowd, start, walls, bounds=(low, high), progress=False)
    result, seconds = timed(place, warm_up=seed == 0)
    first = rng.random(3 * count)
    best, stop = (cost(first), first), time.process_time() + seconds
    while time.process_time() < stop:
        point = rng.random(3 * count)
        best = min(best, (cost(point), point), key=lambda pair: pair[0])
    found = {
        "start": start.position,
        "gradient": result.sources.position,
        "greedy": greedy(sense, crowd, start, walls),
        "place with no descent": place(steps=0).sources.position,
        "random search": laid_out(best[1]),
        "CMA-ES": laid_out(cma_es(cost, first, 0.25, seconds, bounds=[0, 1])),
    }
    return {name: float(coverage(unseen, position)) for name, position in found.items()}


def alarms() -> bool:
    """6 of them in 16 rooms, placed for 2,000 listeners; coverage of 20,000 others on 5 seeds"""
    mean = mean_of([alarms_once(seed) for seed in range(5)])
    return verdict("10 points above random search", mean["gradient"] >= mean["random search"] + 0.1)


def building() -> bool:
    """alarms on room-64-64-8.map; coverage of 30,000 fresh points on 3 seeds"""
    path, gains = SHARED / "plans" / "room-64-64-8.map", []
    if not path.exists():
        print(f"  skipped: there is no {path}")
        return True
    plan, scene = vx.crowd.read_plan(path), vx.io.load_level(path)
    for points, count, threshold, occlusion in (300, 8, 0.05, 0.3), (1500, 8, 0.05, 0.3), (1500, 24, 0.08, 0.2):
        print(f"  {count} alarms, placed for {points:,} points")
        sense, runs = vx.Sounds(threshold=threshold, occlusion=occlusion), []
        for seed in range(3):
            places = np.random.default_rng(seed).uniform(0, 64, (60_000, 2))
            crowd, fresh, _ = np.split(places[plan.is_open(places)], [points, points + 30_000])
            crowd, fresh = scene.agents(crowd), scene.agents(fresh)
            start = vx.Emitters.create(crowd.position[:count], 1, 1)
            placed = vx.tuning.place(sense, crowd, start, scene.walls, progress=False).sources
            found = {"place": placed, "greedy": start.update(position=greedy(sense, crowd, start, scene.walls))}
            runs.append({name: float(sense.perceive(fresh, at, scene.walls).mask.mean()) for name, at in found.items()})
        mean_of(runs)
        gains += [run["place"] - run["greedy"] for run in runs]
    return verdict(f"never under greedy (gains from {min(gains):.1%} to {max(gains):.1%})", min(gains) >= 0)
