"""Ticks that use one ordinary feature, each beside the plain tick of the same scene."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
import scenes

import vluxy_jax as vx
from tests.support.oracle import Oracle

from .timing import seconds

Tick = Callable[[], float]
_AGENTS, _SOUNDS, _ODD_SHARE = 30_000, 3_000, 0.02


def _tick(sense: Any, agents: vx.Agents, sources: Any, walls: Any = None, **filters: Any) -> Tick:
    """A timed `perceive`, whose answer has been held to the reference."""
    perceive, filters = jax.jit(type(sense).perceive), jax.device_put(filters)
    rows = [*range(0, 400, 50), *np.linspace(1, agents.count - 1, 6, dtype=int)]  # Every fiftieth agent is an odd one.
    Oracle(sense, agents, sources, walls, rows=rows, **filters).check(
        perceive(sense, agents, sources, walls, **filters)
    )
    return lambda: seconds(lambda: jax.block_until_ready(perceive(sense, agents, sources, walls, **filters)))


def _walls(walls: scenes.Walls) -> vx.Walls:
    return vx.Walls.create(walls.center, 2 * walls.half_size, walls.rotation)


def crowd(backend: str) -> dict[str, Tick]:
    """A crowd in the open, among sounds that reach everybody."""
    rng = np.random.default_rng(0)
    agents = vx.Agents.create(rng.uniform(0, 1_000, (_AGENTS, 2)), id=-1, channels=1)
    places, volume, owner = rng.uniform(0, 1_000, (_SOUNDS, 2)), rng.uniform(5, 10, _SOUNDS), np.arange(_SOUNDS)
    sounds, sense = vx.Emitters.create(places, volume, owner=owner, channels=1), vx.Sounds(backend=backend)
    odd = np.arange(_AGENTS) % round(1 / _ODD_SHARE) == 0
    apart = agents.update(channels=np.where(odd, 2, 1))
    return {
        "plain": _tick(sense, agents, sounds),
        "focus": _tick(sense, agents.update(focus=rng.integers(0, _SOUNDS, _AGENTS)), sounds),
        "silent channel": _tick(sense, apart, sounds),
        "rare channel": _tick(sense, apart, sounds.update(channels=np.where(owner < 3, 2, 1))),
        "focus on a team": _tick(sense, agents.update(focus=np.where(odd, 0, -1)), sounds.update(owner=owner // 60)),
        "some are deaf": _tick(sense.configure(threshold=np.where(odd, 20, 0.05)), agents, sounds),
        "own sounds": _tick(sense, agents.update(id=np.arange(_AGENTS) % 2), sounds.update(owner=owner % 2)),
        "mostly inactive": _tick(sense, agents.update(active=odd), sounds.update(active=owner % 50 == 0)),
        "some are masked": _tick(sense, agents, sounds, mask=np.broadcast_to(~odd[:, None], (_AGENTS, _SOUNDS))),
    }


def noisy_crowd(backend: str) -> dict[str, Tick]:
    """The same crowd, among noises that reach everybody."""
    rng = np.random.default_rng(0)
    agents = vx.Agents.create(rng.uniform(0, 1_000, (_AGENTS, 2)))
    noises = vx.Noises.create(rng.uniform(0, 1_000, (_SOUNDS, 2)), rng.uniform(1, 2, _SOUNDS), np.arange(_SOUNDS))
    sense, odd = vx.Hearing(range=2_000, backend=backend), np.arange(_AGENTS) % round(1 / _ODD_SHARE) == 0
    return {
        "plain": _tick(sense, agents, noises),
        "hear_own": _tick(sense.configure(hear_own=False), agents, noises),
        "safe areas": _tick(sense, agents, noises, safe_areas=vx.SafeAreas.create(rng.uniform(0, 1_000, (20, 2)), 150)),
        "short range": _tick(sense.configure(range=np.where(odd, 5, 2_000)), agents, noises),
        "few serials": _tick(sense, agents, noises, serials=(np.where(odd, _SOUNDS - 3, 0), np.int32(_SOUNDS))),
    }


def town(backend: str) -> dict[str, Tick]:
    """Walls that were made in place, and walls that were made elsewhere, some very far away, and moved there."""
    scene, rng = scenes.workload("town"), np.random.default_rng(0)
    elsewhere = rng.uniform(-500, 500, scene.walls.center.shape)
    elsewhere[rng.random(len(elsewhere)) < 0.05] *= 10_000
    moved = _walls(scene.walls._replace(center=elsewhere)).update(position=scene.walls.center)
    sense = vx.Sounds(occlusion=scene.occlusion, backend=backend)
    tick = partial(_tick, sense, vx.Agents.create(scene.agents), vx.Emitters.create(*scene.sounds))
    return {"plain": tick(_walls(scene.walls)), "moved walls": tick(moved)}


def worlds(backend: str) -> dict[str, Tick]:
    """512 worlds of 200 walls, whose doors may open and shut at each tick."""
    scene = scenes.stack([scenes.make_world(16, 16, 200, 300.0, seed) for seed in range(512)])
    sense, walls = vx.Sounds(occlusion=scene.occlusion, backend=backend), jax.vmap(_walls)(scene.walls)
    weight = (np.random.default_rng(0).random((512, 200)) < 0.9).astype(np.float32)
    operands = jax.device_put(
        (scene.agents, scene.sounds, jax.vmap(lambda w, x: w.update(weight=x))(walls, weight), weight)
    )

    def tick(changes: Callable[[vx.Walls, Any], vx.Walls]) -> Tick:
        def step(agents: Any, sounds: Any, walls: vx.Walls, weight: Any) -> vx.Heard:
            return sense.perceive(vx.Agents.create(agents), vx.Emitters.create(*sounds), changes(walls, weight))

        run = jax.jit(jax.vmap(step))
        run(*operands)
        return lambda: seconds(lambda: jax.block_until_ready(run(*operands)))

    return {"plain": tick(lambda walls, _: walls), "weights": tick(lambda walls, weight: walls.update(weight=weight))}


CLIFFS = {"crowd": crowd, "noisy crowd": noisy_crowd, "town": town, "worlds": worlds}
