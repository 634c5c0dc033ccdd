"""Times `vluxy map` from the shell on a level of 5,000 parts. The target is 10 s."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.roblox_writer import binary, cframe, item, vector

PARTS, SOUNDS, FLOOR = 5000, 60, 300


def town() -> bytes:
    """Walls at all angles on a 2,048-stud baseplate, well above the origin."""
    random = np.random.default_rng(0)
    parts = [item("Part", "Baseplate", CFrame=cframe(0, FLOOR - 8, 0), size=vector(2048, 16, 2048))]
    for row in range(PARTS - 1):
        (x, z), turn = random.uniform(-500, 500, 2), random.uniform(0, np.pi)
        place = cframe(x, FLOOR + 6, z, (np.cos(turn), 0, np.sin(turn), 0, 1, 0, -np.sin(turn), 0, np.cos(turn)))
        sounds = [item("Sound", "Radio", Volume=1.0)] * (row < SOUNDS)
        parts.append(item("Part", f"Wall{row}", *sounds, CFrame=place, size=vector(random.uniform(4, 20), 12, 1)))
    return binary(item("Workspace", "Workspace", *parts))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        level = Path(folder, "town.rbxl")
        level.write_bytes(town())
        command = [sys.executable, "-m", "vluxy_jax", "map", str(level), "--all-sounds", "--occlusion", "0.5"]
        began = time.perf_counter()
        subprocess.run([*command, "-o", str(level.with_suffix(".png")), *sys.argv[1:]], check=True)
        print(f"vluxy map, {PARTS:,} parts and {SOUNDS} sounds: {time.perf_counter() - began:.1f} s (target: 10 s)")


if __name__ == "__main__":
    main()
