"""Times rivals in turns, so that the machine's moods fall on all of them alike."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable, Hashable
from typing import TypeVar

Name = TypeVar("Name", bound=Hashable)

_SECONDS_PER_TURN = 0.05


def use_cores(count: int) -> None:
    """Call this before JAX or Numba starts, since they size their pools then."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def seconds(tick: Callable[[], object]) -> float:
    start = time.perf_counter()
    tick()
    return time.perf_counter() - start


def interleaved(ticks: dict[Name, Callable[[], float]], rounds: int) -> dict[Name, float]:
    """Each tick returns how long it took. A rival's time is the median tick of its best turn."""
    best = dict.fromkeys(ticks, float("inf"))
    for _ in range(rounds):
        for name, tick in ticks.items():
            turn = [tick()]
            while sum(turn) < _SECONDS_PER_TURN or (
                len(turn) < 3 and turn[0] < _SECONDS_PER_TURN
            ):  # The first is cold.
                turn.append(tick())
            best[name] = min(best[name], statistics.median(turn))
    return best
