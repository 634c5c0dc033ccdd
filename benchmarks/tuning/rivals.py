"""What the rows share: timing, verdicts and CMA-ES."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import vluxy_jax as vx

Cost = Callable[[np.ndarray], float]


def timed(function: Callable[[], Any], warm_up: bool) -> tuple[Any, float]:
    """The result and its CPU seconds. `warm_up` runs it once before, to compile it."""
    if warm_up:
        function()
    start = time.process_time()
    return function(), time.process_time() - start


def verdict(claim: str, met: bool) -> bool:
    print(f"  {'met   ' if met else 'MISSED'} {claim}", flush=True)
    return met


def walls_of(boxes: np.ndarray) -> vx.Walls:
    return vx.Walls.create(boxes.mean(1), boxes[:, 1] - boxes[:, 0])


def cma_es(cost: Cost, start: np.ndarray, sigma: float, seconds: float, **options: Any) -> np.ndarray:
    """The best point found in the time, restarting whenever the search converges."""
    with warnings.catch_warnings(action="ignore"):
        import cma
    stop, best, restarts = time.process_time() + seconds, (np.inf, start), 0
    while time.process_time() < stop:
        restarts += 1
        search = cma.CMAEvolutionStrategy(start, sigma, {"seed": restarts, "verbose": -9, **options})
        while time.process_time() < stop and not search.stop():
            points = search.ask()
            costs = [cost(point) for point in points]
            search.tell(points, costs)
            best = min(best, (min(costs), points[np.argmin(costs)]), key=lambda pair: pair[0])
    return best[1]


def mean_of(runs: list[dict[str, float]]) -> dict[str, float]:
    means = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
    for name, mean in means.items():
        print(f"  {name}: {mean:.2%} ({', '.join(f'{run[name]:.1%}' for run in runs)})")
    return means
