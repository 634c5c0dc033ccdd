"""Times `vluxy view` on a level of 20,000 parts in Chromium, which draws in software.

The targets are 15 s from the command to the level on screen, and 0.3 s from a changed option to the new map.
"""

import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from tests.support import browser
from tests.support.roblox_writer import binary, cframe, item, vector
from tests.viewer.levels import opened
from vluxy_jax.viewer import edits
from vluxy_jax.viewer.page.app import opening
from vluxy_jax.viewer.page.server import listening_on, serving

PARTS, SOUNDS = 20_000, 100
FLAGS = "--all-sounds", "--occlusion", "0.5"
OCCLUSIONS = 0.3, 0.8, 0.4, 0.7, 0.2

# Notes when an option is typed, and when the first frame with a new picture is finished.
STOPWATCH = """
window.times = {};
addEventListener("input", () => { window.times = {typed: performance.now()} }, true);
const upload = WebGL2RenderingContext.prototype.texSubImage2D;
WebGL2RenderingContext.prototype.texSubImage2D = function (...given) {
  const times = window.times;
  if (given.at(-1) instanceof HTMLImageElement || given.at(-1) instanceof ImageBitmap) {
    queueMicrotask(() => {
      this.readPixels(0, 0, 1, 1, this.RGBA, this.UNSIGNED_BYTE, new Uint8Array(4));
      times.drawn = performance.now();
    });
  }
  return upload.apply(this, given);
};
"""
# What is left is the time of a machine whose graphics card takes none.
NO_DRAWING = """
for (const name of ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"])
  WebGL2RenderingContext.prototype[name] = () => {};
"""


def town() -> bytes:
    """Walls, wedges and pillars at all angles on a baseplate."""
    random = np.random.default_rng(0)
    parts = [item("Part", "Baseplate", CFrame=cframe(0, -8, 0), size=vector(2048, 16, 2048))]
    for row in range(PARTS - 1):
        (x, z), turn, height = random.uniform(-1000, 1000, 2), random.uniform(0, np.pi), random.uniform(3, 14)
        place = cframe(x, height / 2, z, (np.cos(turn), 0, np.sin(turn), 0, 1, 0, -np.sin(turn), 0, np.cos(turn)))
        sounds = [item("Sound", "Radio", Volume=1.0)] * (row < SOUNDS)
        size = vector(random.uniform(2, 16), height, 1)
        parts.append(item("WedgePart" if row % 10 == 9 else "Part", "Wall", *sounds, CFrame=place, size=size))
    return binary(item("Workspace", "Workspace", *parts))


def in_the_browser(level: Path, is_drawing: bool) -> None:
    log, seconds = level.with_suffix(".log"), []
    with browser.chromium() as chromium, browser.tab(chromium) as page, log.open("w") as errors:
        page.add_init_script(STOPWATCH + NO_DRAWING * (not is_drawing))
        began = time.perf_counter()
        with browser.viewer(level, *FLAGS, env=os.environ | {"JAX_LOG_COMPILES": "1"}, stderr=errors) as address:
            page.goto(address if is_drawing else f"{address}/?fixedDpr=0.02")
            browser.shown(page, "legend").wait_for()
            page.wait_for_function("window.times.drawn")
            first = time.perf_counter() - began
            assert not is_drawing or is_on_screen(page), "the first frame with the map lacks the level"
            browser.inputs(page, "Threshold").fill("0.04")  # Its answer shows that the start is over.
            browser.shown(page, "legend").get_by_text("0.04", exact=True).wait_for()
            compiled = log.read_text().count("Compiling")
            assert compiled, "compilations are not logged"
            for occlusion in OCCLUSIONS:
                page.wait_for_timeout(2000)
                browser.inputs(page, "Occlusion").fill(str(occlusion))
                times = page.wait_for_function("window.times.drawn && window.times").json_value()
                seconds.append((times["drawn"] - times["typed"]) / 1000)
            compiled = log.read_text().count("Compiling") - compiled
    print("In the browser," if is_drawing else "In the browser, with WebGL's draw calls left out,")
    print(f"  the level is on screen after {first:.1f} s (target: 15 s)")
    print(f"  a changed option is drawn after {spread(seconds)} (target: 0.3 s), with {compiled} new compilations")


def is_on_screen(page: Any) -> bool:
    """Whether both the map and the dark tops of the walls are there."""
    colours = browser.pixels(page, clip={"x": 200, "y": 250, "width": 400, "height": 300})
    is_wall = (colours[..., 2] < 130) & (colours[..., 2] > colours[..., 0])
    return browser.is_painted(colours).mean() > 0.05 and is_wall.mean() > 0.002


def on_the_server(level: Path) -> None:
    """From the edit to the picture, packed and ready to send. The time is that of the CPU, on all its cores."""
    seconds, began = [], time.process_time()
    with listening_on(0) as listener, serving(listener) as server:
        app = opening(server, level.name, lambda: opened(level, *FLAGS))
        start = time.process_time() - began
        for occlusion in OCCLUSIONS:
            app.send(lambda view, value=occlusion: edits.with_options(view, occlusion=value))
            began = time.process_time()
            app.step(timeout=0)
            seconds.append(time.process_time() - began)
    print(f"The server's CPU takes {start:.1f} s to start, less its imports, and {spread(seconds)} for an option")


def spread(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        (level := Path(folder, "town.rbxl")).write_bytes(town())
        print(f"{PARTS:,} parts and {SOUNDS} sounds")
        on_the_server(level)
        for is_drawing in (False, True):
            in_the_browser(level, is_drawing)


if __name__ == "__main__":
    main()
