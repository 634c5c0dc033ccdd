"""The README's chart."""

from __future__ import annotations

from pathlib import Path

import matplotlib.pyplot as plt

SCENES = {
    "open": "open\n100,000 agents, 1,024 sounds",
    "town": "town\n10,000 agents, 2,048 walls",
    "city": "city\n100,000 agents, 20,000 walls",
    "metro": "metro\n1,000,000 agents, 200,000 walls",
    "arenas": "arenas\n4,096 worlds of 16 agents",
}


def draw(times: dict[tuple[str, str], float], path: Path) -> None:
    names = [name for name in SCENES if (name, "numba") in times and (name, "native") in times]
    figure, axes = plt.subplots(figsize=(8, 3.8), layout="constrained")
    for rival, label, colour, shift in (
        ("native", "vluxy_jax", "#1f6fb2", -0.2),
        ("numba", "tuned Numba", "#aaa", 0.2),
    ):
        speeds = [times[name, "numba"] / times[name, rival] for name in names]
        bars = axes.barh([row + shift for row in range(len(names))], speeds, 0.38, color=colour, label=label)
        ratios = [f"{speed:.1f}\N{MULTIPLICATION SIGN}, " if rival == "native" else "" for speed in speeds]
        milliseconds = [float(f"{times[name, rival] * 1e3:.3g}") for name in names]
        axes.bar_label(bars, [f"{ratio}{ms:,g} ms" for ratio, ms in zip(ratios, milliseconds, strict=True)], padding=4)
    axes.set_yticks(range(len(names)), [SCENES[name] for name in names])
    axes.set_xlabel("Speed of a tick on one core, relative to the tuned Numba peer")
    axes.margins(x=0.2)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
