"""`fit_spread`, against CMA-ES on the same exact simulation. The task's own NumPy code makes the data and scores it."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np
import spread_task as task

import vluxy_jax as vx

from .rivals import cma_es, mean_of, timed, verdict, walls_of

Table = dict[str, Any]

_NAMES = {"Range": "range", "Occlusion": "occlusion", "Threshold": "threshold", "Volume": "volume"}
_WORST_MISS = 4  # steps. A wild observation must not count for more.
# The share of the time that goes to three shared numbers, and the step size and options of the search that follows.
_STRATEGIES: dict[str, tuple[float, float, Table]] = {
    "elitist diagonal CMA-ES": (0.15, 0.12, {"popsize": 6, "CMA_diagonal": True, "CMA_elitist": True}),
    "diagonal CMA-ES": (0.2, 0.1, {"popsize": 8, "CMA_diagonal": True}),
}


def spread_of(crowd: Table, values: Table) -> vx.tuning.Spread:
    reach = values["Range"][crowd["zone"]] if np.ndim(values["Range"]) else values["Range"]
    return vx.tuning.Spread.create(
        crowd["position"],
        vx.Hearing(range=reach, occlusion=values["Occlusion"]),
        vx.Sounds(threshold=values["Threshold"], occlusion=values["Occlusion"]),
        vx.Emitters.create(crowd["alarm"], values["Volume"], task.MIN_DISTANCE),
        walls_of(crowd["boxes"]),
    )


def by_gradient(made: Table) -> Table:
    groups = {"range": made["train"]["zone"]} if np.ndim(made["start"]["Range"]) else None
    start, free = spread_of(made["train"], made["start"]), [_NAMES[name] for name in made["free"]]
    values = vx.tuning.fit_spread(start, made["observed"], free=free, groups=groups, progress=False).values
    return {name: values[_NAMES[name]] for name in made["free"]}


@jax.jit
def _misses(start: vx.tuning.Spread, values: Table, zone: jax.Array, observed: jax.Array) -> jax.Array:
    reach = values["Range"][zone] if values["Range"].ndim else values["Range"]
    spread = replace(
        start,
        hearing=start.hearing.configure(range=reach, occlusion=values["Occlusion"]),
        sounds=start.sounds.configure(threshold=values["Threshold"], occlusion=values["Occlusion"]),
        alarms=start.alarms.update(volume=values["Volume"]),
    )
    return abs(spread.run() - observed).clip(0, _WORST_MISS).mean()


def by_evolution(made: Table, seconds: float, shared: float, sigma: float, options: Table) -> Table:
    """First one factor for each option, then one for each of their numbers."""
    start, sizes = made["start"], [np.size(made["start"][name]) for name in made["free"]]
    spread, zone, observed = jax.device_put((spread_of(made["train"], start), made["train"]["zone"], made["observed"]))

    def values(point: np.ndarray) -> Table:
        factors = zip(made["free"], np.split(np.exp(point), np.cumsum(sizes)[:-1]), strict=True)
        scaled = start | {name: start[name] * factor.reshape(np.shape(start[name])) for name, factor in factors}
        return jax.tree.map(np.float32, scaled | {"Occlusion": min(scaled["Occlusion"], 1)})

    def cost(point: np.ndarray) -> float:
        return float(_misses(spread, values(point), zone, observed))

    cost(np.zeros(sum(sizes)))  # to compile it
    point = np.repeat(cma_es(lambda few: cost(np.repeat(few, sizes)), np.zeros(3), 0.3, shared * seconds), sizes)
    return values(point if shared == 1 else cma_es(cost, point, sigma, (1 - shared) * seconds, **options))


def _compare(kind: str, seeds: range, strategies: dict[str, tuple[float, float, Table]]) -> list[dict[str, float]]:
    runs, times = [], []
    for seed in seeds:
        made = task.make(kind, seed)
        fitted, seconds = timed(partial(by_gradient, made), warm_up=seed == seeds[0])
        found = {"gradient": fitted} | {name: by_evolution(made, seconds, *how) for name, how in strategies.items()}
        runs.append({name: task.score(made, values)[0] for name, values in found.items()})
        times.append(seconds)
    print(f"  {np.mean(times):.1f} s a fit, at most {max(times):.1f}")
    return runs


def zones() -> bool:
    """77 unknowns, seeds 1 to 10; the share of a fresh crowd that is alerted at the true step"""
    runs = _compare("zones", range(1, 11), _STRATEGIES)
    mean, worst = mean_of(runs), min(run["gradient"] for run in runs)
    ours = mean.pop("gradient")
    met = verdict("a mean of 0.88", ours >= 0.88) & verdict(f"a worst of 0.80 ({worst:.3f})", worst >= 0.8)
    return met & verdict("0.30 above the best CMA-ES", ours >= max(mean.values()) + 0.3)


def three_unknowns() -> bool:
    """the same with Range, Occlusion and Threshold alone, seeds 1 to 5; no target"""
    mean_of(_compare("options", range(1, 6), {"CMA-ES": (1, 0, {})}))
    return True
