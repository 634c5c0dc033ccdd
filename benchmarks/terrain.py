"""Times the loading of a level with much Terrain, and a tick on it beside `town`.

python -m benchmarks.terrain [--backend xla]
"""

from __future__ import annotations

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from .timing import interleaved, use_cores

_LEVEL = "chickynoid.rbxl"
_SIDES = (1_000, 4_000)  # studs: as wide as `town`, and nearly the whole Terrain
_MOST_SECONDS, _MOST_GB, _MOST_TIMES_TOWN = 10, 1.5, 5


def _town_on(terrain: Any, side: float) -> Any:
    """`town`'s agents and sounds, spread over a square, each as high above the ground as it is in `town`."""
    import numpy as np
    import scenes

    from .cases import Case

    def lifted(points: np.ndarray) -> np.ndarray:
        points = points * np.float32([side / 1_000, 1, side / 1_000])
        points[:, 1] += np.nan_to_num(terrain._tops(np.add(points, [0, 1e4, 0])))
        return points

    town = scenes.workload("town")
    sounds = town.sounds._replace(position=lifted(town.sounds.position))
    return Case(town._replace(agents=lifted(town.agents), sounds=sounds), walls=terrain)


def _cpu_seconds(work: Callable[[], object]) -> float:
    """On a busy machine the clock would favour short ticks, which are less often interrupted."""
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--rounds", type=int, default=30)
    args = parser.parse_args()
    use_cores(1)

    import jax

    import vluxy_jax as vx

    from .cases import CASES, SHARED, Ticker

    path = SHARED / "levels" / _LEVEL
    if not path.exists():
        print(f"Skipped: {path} is absent.")
        return
    start = time.process_time()
    walls = jax.block_until_ready(vx.io.load_level(path).walls)
    seconds, gb = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"Loading {_LEVEL}: {seconds:.1f} s of CPU time and {gb:.2f} GB (at most {_MOST_SECONDS} and {_MOST_GB})")

    cases = {"town": CASES["town"]()} | {f"Terrain, {side:,} studs": _town_on(walls.terrain, side) for side in _SIDES}
    tickers = {name: Ticker(case, args.backend) for name, case in cases.items()}
    times = interleaved({name: partial(_cpu_seconds, tick) for name, tick in tickers.items()}, args.rounds)
    for name, ticker in tickers.items():
        ticker.check()
        ratio = f", {times[name] / times['town']:.1f} times town (at most {_MOST_TIMES_TOWN})" * (name != "town")
        print(f"{name}: {1e3 * times[name]:.2f} ms{ratio}")


if __name__ == "__main__":
    main()
