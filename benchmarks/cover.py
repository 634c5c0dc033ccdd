"""Times the whole of `vluxy cover`, and of `vluxy place`, on a generated building, and measures their peak memory."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from .timing import use_cores

SECONDS, GIGABYTES = 60, 2


def building(corridors: int, rooms: int) -> dict[str, Any]:
    """As GeoJSON. Rooms of 5 by 6 m, each with a door, line both sides of corridors that join two halls."""
    width, depth, features = 5 * rooms, 14 * corridors, []

    def add(kind: str, shape: str, coordinates: Any) -> None:
        geometry = {"type": shape, "coordinates": coordinates}
        features.append({"type": "Feature", "properties": {"kind": kind}, "geometry": geometry})

    add("floor", "Polygon", [[(-4, 0), (width + 4, 0), (width + 4, depth), (-4, depth), (-4, 0)]])
    for row, room, (front, back) in itertools.product(range(corridors), range(rooms), [(6, 0), (8, 14)]):
        x, front, back = 5 * room, 14 * row + front, 14 * row + back
        add("wall", "LineString", [(x, front), (x + 5, front), (x + 5, back), (x, back), (x, front)])
        add("door", "LineString", [(x + 1, front), (x + 2, front)])
    for row, x in itertools.product(range(corridors), range(5, width, 20)):
        add("sounder", "Point", (x, 14 * row + 7))
    return {"type": "FeatureCollection", "features": features}


def run(*words: str) -> tuple[float, float, dict[str, Any]]:
    """The seconds and peak gigabytes of a command, from its start to its end, and what it printed."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "vluxy_jax", *words, "--json"], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()  # type: ignore[union-attr]
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, json.loads(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corridors", type=int, default=25)
    parser.add_argument("--rooms", type=int, default=40, help="on each side of a corridor")
    parser.add_argument("--place", action="store_true", help="time `place` too")
    options = parser.parse_args()
    use_cores(1)
    cases = {
        "`cover`, doors shut": ["cover"],
        "`cover`, doors open": ["cover", "--all-doors", "open"],
        "`cover`, doors shut, in straight lines": ["cover", "--wavelength", "0"],
    } | ({"`place`, doors shut": ["place"]} if options.place else {})
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "building.geojson")
        plan.write_text(json.dumps(building(options.corridors, options.rooms)))
        for title, (command, *flags) in cases.items():
            seconds, gigabytes, result = run(command, str(plan), "--source-db", "105", *flags)
            rows.append((title, len(result["rooms"]), result["coverage"], seconds, gigabytes))
    print(f"| Targets for `cover`: {SECONDS} s and {GIGABYTES} GB | Rooms | Has enough | s | GB |")
    for title, rooms, coverage, seconds, gigabytes in rows:
        print(f"| {title} | {rooms:,} | {coverage:.1%} | {seconds:.1f} | {gigabytes:.2f} |")


if __name__ == "__main__":
    main()
