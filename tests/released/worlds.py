"""Saves worlds for later releases to open, with what their agents go on to hear.

In a checkout of the release: python -m tests.released.worlds tests/released/COMMIT/worlds
"""

import json
import math
import sys
from pathlib import Path

import numpy as np

import vluxy_jax as vx


def empty():
    return vx.World()


def floor_plan():
    world = vx.World(dimensions=2)
    corners = np.array([[8, -5], [12, -5], [12, 5], [8, 5]])
    world.outline = vx.Outline.create(corners, np.roll(corners, -1, 0), weight=[1, 1, 1, 0.5])
    world.agents.add_many([1, 2, "three"], [(0, 0), (0, 30), (10, 0)])
    world.sounds.add("alarm", (20, 0), volume=1, mode="InverseTapered", max_distance=80)
    world.safe_areas.add("office", (40, 40), size=(6, 2), rotation=0.5)
    world.add_sense(vx.Sounds(occlusion=0.5, outline_margin=0.25))
    world.add_sense(vx.Hearing(occlusion=0.5, hear_own=False)).signal.fire((20, 0), 3, "Door", 2)
    world.tick(0)
    return world


def town():
    rng, world = np.random.default_rng(0), vx.World()
    turned = [[0.6, 0, 0.8], [0, 1, 0], [-0.8, 0, 0.6]]

    def places(count):
        return rng.integers((0, 0, 0), (120, 6, 120), (count, 3))

    world.agents.add_many(range(12), places(12), channels=rng.integers(1, 4, 12))
    world.walls.add_many(range(30), places(30), size=(25, 15, 1), rotation=turned, weight=rng.integers(5, size=30) / 2)
    world.sounds.add_many(range(8), places(8), volume=rng.integers(1, 9, 8) / 4, channels=rng.integers(1, 4, 8))
    world.sounds.update(0, owner=3, part=7, attributes={"Loud": 2})
    world.sounds.update(1, playing=False)
    world.walls.remove(4)
    sounds = world.add_sense(vx.Sounds(occlusion=0.7, margin=3), multiplier_attribute="Loud", prefix="Near")
    sounds.configure_agents([2, 5], threshold=[0.2, 0], memory=math.inf)
    hearing = world.add_sense(vx.Hearing(range=60, occlusion=0.7))
    world.tick(10)
    for number, place in enumerate(places(5).tolist()):
        hearing.signal.fire(place, 1 + number / 2, f"Step {number}", number)
        world.tick(10.5 + number, range(number, 12, 3))
    world.blackboards[0].update(Route=np.arange(6.0).reshape(2, 3), Seen={("a", 1): {2.5, None}}, Raw=b"\0\xff")
    return world


def carry_on(world):
    """Each blackboard after a tick and, with every sound stopped, before and after memories fade."""

    def plain(value):
        if isinstance(value, float):
            return float(f"{value:.4g}")
        return [plain(part) for part in value] if isinstance(value, tuple) else repr(value)

    start, ticks = world.time or 0, []
    for seconds in (0.5, 3, 9):
        world.tick(start + seconds)
        ticks.append(
            [{key: plain(board[key]) for key in board if "Heard" in key} for board in world.blackboards.values()]
        )
        world.sounds.update_many(list(world.sounds), playing=False)
    return ticks


if __name__ == "__main__":
    for make in (empty, floor_plan, town):
        world, path = make(), Path(sys.argv[1], f"{make.__name__}.json")
        world.save(path)
        path.with_suffix(".heard").write_text(json.dumps(carry_on(world), sort_keys=True) + "\n", "utf-8")
