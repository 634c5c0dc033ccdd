"""Times every back end beside the yardsticks on one core, and holds the ratios to their targets."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from .timing import interleaved, use_cores

Times = dict[tuple[str, str], float]

# How many times as fast as the yardstick `native` must be, with AVX-512.
SPEED_UPS = {"open": 11, "town": 11, "city": 11, "arenas": 18, "town-100": 2}
AVX2_ALLOWANCE = 1.6
# The most that a scene may take on `native`, as a multiple of another's time.
CEILINGS = {
    "outlier": (2, "town"),
    "town-xy": (2, "town"),
    "faded": (3, "town"),
    "berlin": (3, "town"),
    "nexus-lobby": (4, "town"),
    "nexus-depths": (4, "town"),
    "ties": (7, "town"),
    "tower": (7, "town"),
    "loud-city": (5, "city"),
    "stampede": (5, "city"),
    "stampede-packed": (2, "stampede"),
    "metro": (16, "city"),
    "town-additions": (1.5, "town"),
    "town-memory": (1.3, "town"),
}
XLA_SCENES = ("open", "town", "city", "arenas", "stampede", "stampede-quarter")
# The most that a whole step may take, over the yardstick's time, on `xla` and on `auto`.
SMALL_WORLDS = {"tiny": (1, 1), "small": (1, 0.3), "medium": (1, 0.1)}
OVER_DENSE = {"arenas": 0.8, "open": 0.3}
# The most that a feature may cost on `native`, over the plain tick. The other features in `cliffs` have no target.
CLIFF_CEILINGS = {"crowd: focus": 1.5, "crowd: silent channel": 1.5, "town: moved walls": 1.2, "worlds: weights": 1.3}
GROUPS = ("small-worlds", "hunt", "cliffs")
DENSE_SAMPLES = {"open": 100_000, "town": 64, "arenas": 0}


def measure(names: list[str], rivals: list[str], rounds: int) -> tuple[Times, Times]:
    """Seconds per tick, and seconds to compile, by scene and rival."""
    use_cores(1)
    import vluxy_jax as vx

    from .cases import CASES, Ticker, dense_jax, yardstick

    builds = [name for name in vx.available_backends() if ":" in name][1:]
    ticks: dict[tuple[str, str], Callable[[], float]] = {}
    compiles: Times = {}
    for key, tick in _of_groups(names).items():
        ticks[key], compiles[key] = tick, tick() - tick()
    for name in (name for name in names if name not in GROUPS):
        case = CASES[name]()
        backends = ["native"] + builds * (name in SPEED_UPS) + ["xla"] * (name in XLA_SCENES)
        ticks |= {(name, backend): Ticker(case, backend) for backend in backends if not rivals or backend in rivals}
        if name in (*SPEED_UPS, "metro") and (not rivals or "numba" in rivals):
            ticks[name, "numba"] = yardstick(case)
        if name in DENSE_SAMPLES and (not rivals or "dense" in rivals):
            ticks[name, "dense"] = dense_jax(case, DENSE_SAMPLES[name])
    times = interleaved(ticks, rounds)
    ours = {key: tick for key, tick in ticks.items() if isinstance(tick, Ticker)}
    for ticker in ours.values():
        ticker.check()
    return times, compiles | {key: ticker.compile_seconds for key, ticker in ours.items()}


def _of_groups(names: list[str]) -> dict[tuple[str, str], Callable[[], float]]:
    from . import cliffs, small

    ticks = {}
    if "small-worlds" in names:
        ticks |= {(name, each): small.step(name, each) for name in SMALL_WORLDS for each in ("by hand", "xla", "auto")}
    if "hunt" in names:
        ticks |= {("hunt", backend): small.hunt(backend) for backend in ("native", "xla")}
    for scene, make in cliffs.CLIFFS.items() if "cliffs" in names else ():
        for backend in ("native", "xla"):
            ticks |= {(f"{scene}: {feature}", backend): tick for feature, tick in make(backend).items()}
    return ticks


def second_core(rounds: int) -> float:
    """How many times as fast two threads run `city` as one."""
    use_cores(2)
    from .cases import CASES, Ticker

    ticks = {}
    # The limit is read when a tick is traced, and the two names of the back end are traced apart.
    for threads, backend in ((1, "native"), (2, "auto")):
        os.environ["VLUXY_THREADS"] = str(threads)
        ticks[threads] = Ticker(CASES["city"](), backend)
    times = interleaved(ticks, 4 * rounds)
    return times[1] / times[2]


def peak_megabytes(name: str) -> float:
    """The peak of a whole process that builds a scene and ticks it on `native`."""
    from .cases import CASES, Ticker

    Ticker(CASES[name](), "native")
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def show(title: str, value: float, target: float | None, at_least: bool = False) -> None:
    if target is None:
        print(f"{title:46}{value:9.2f}")
        return
    verdict = "met" if (value >= target if at_least else value <= target) else "MISSED"
    print(f"{title:46}{value:9.2f}   {'at least' if at_least else 'at most':8} {target:<6.3g} {verdict}")


def print_times(times: Times) -> None:
    names, rivals = (list(dict.fromkeys(key[i] for key in times)) for i in (0, 1))
    print(f"{'ms per tick':28}" + "".join(f"{rival:>16}" for rival in rivals))
    for name in names:
        cells = (f"{times[name, rival] * 1e3:16.3f}" if (name, rival) in times else " " * 16 for rival in rivals)
        print(f"{name:28}{''.join(cells)}".rstrip())
    print()


def report(times: Times, compiles: Times, has_avx512: bool) -> None:
    print_times(times)

    def ratio(title: str, top: tuple[str, str], bottom: tuple[str, str], target: float, at_least: bool = False) -> None:
        if top in times and bottom in times:
            show(title, times[top] / times[bottom], target, at_least)

    for backend, allowance in (("native", 1 if has_avx512 else AVX2_ALLOWANCE), ("native:avx2", AVX2_ALLOWANCE)):
        for name, target in SPEED_UPS.items():
            ratio(f"{name}: numba / {backend}", (name, "numba"), (name, backend), target / allowance, at_least=True)
    for name, (target, other) in CEILINGS.items():
        ratio(f"{name} / {other}", (name, "native"), (other, "native"), target)
    for name in ("town", "city", "arenas"):
        ratio(f"{name}: xla / numba", (name, "xla"), (name, "numba"), 5)
    # Four times the crowd: linear is 4, and quadratic 16.
    ratio("xla: stampede / a quarter of it", ("stampede", "xla"), ("stampede-quarter", "xla"), 6)
    for name, target in OVER_DENSE.items():
        ratio(f"{name}: xla / dense", (name, "xla"), (name, "dense"), target)
    for name, targets in SMALL_WORLDS.items():
        for backend, target in zip(("xla", "auto"), targets, strict=True) if (name, "by hand") in times else ():
            ratio(f"{name}: {backend} / by hand", (name, backend), (name, "by hand"), target)
            show(f"{name}: {backend} / by hand, compiling", compiles[name, backend] / compiles[name, "by hand"], 2)
    ratio("hunt: xla / native", ("hunt", "xla"), ("hunt", "native"), 2)
    if ("hunt", "xla") in times:
        show("hunt: compiling on xla, s", compiles["hunt", "xla"], 8)
    for name, backend in (key for key in times if ": " in key[0] and not key[0].endswith("plain")):
        target = CLIFF_CEILINGS.get(name) if backend == "native" else None
        show(
            f"{name} / plain, {backend}", times[name, backend] / times[f"{name.split(':')[0]}: plain", backend], target
        )
    for backend in ("native", "xla"):
        if seconds := [value for key, value in compiles.items() if key[1] == backend and key[0] != "hunt"]:
            show(f"{backend}: longest compilation, s", max(seconds), 10)


def main() -> None:
    from vluxy_jax.kernels import native

    from .cases import CASES, NEEDS_SHARED, SHARED

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scenes", nargs="*", metavar="SCENE", help=f"any of {', '.join([*CASES, *GROUPS])}; all by default"
    )
    parser.add_argument("--only", nargs="+", default=[], metavar="RIVAL", help="native, xla, numba, dense, ...")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", type=Path, metavar="PNG", help="draw the README's chart")
    args = parser.parse_args()
    if unknown := set(args.scenes) - {*CASES, *GROUPS}:
        parser.error(f"unknown scene {min(unknown)}")
    names = args.scenes or [name for name in (*CASES, *GROUPS) if SHARED.exists() or name not in NEEDS_SHARED]
    times, compiles = in_new_process(measure, names, args.only, args.rounds)
    report(times, compiles, "avx512" in native.instruction_sets())
    if "city" in names and not args.only and len(os.sched_getaffinity(0)) > 1:
        show("city: one thread / two", in_new_process(second_core, args.rounds), 1.6, at_least=True)
    if not args.only:
        for name in (name for name in names if name in ("town", "city", "metro")):
            show(f"{name}: peak memory of the process, MB", in_new_process(peak_megabytes, name), 1000)
    if args.chart:
        from .chart import draw

        draw(times, args.chart)


if __name__ == "__main__":
    main()
