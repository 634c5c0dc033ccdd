"""The benchmark's scenes, by name, and a tick of each through the public API."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import hard_scenes
import jax
import numpy as np
import scenes

import vluxy_jax as vx
from tests.support.oracle import Oracle

from .timing import seconds

SHARED = Path(__file__).parents[2] / "shared"
_FRAMES = 4
_CHECKED_AGENTS = 12


@dataclass(frozen=True)
class Case:
    scene: scenes.Scene
    sense: type = vx.Sounds
    options: dict[str, Any] = field(default_factory=dict)
    walls: Any = None  # instead of the scene's own
    agent_channels: Any = None
    sound_channels: Any = None
    remembers: bool = False

    def frames(self) -> list[np.ndarray]:
        """Positions for successive ticks. Agents step along the two axes on which they are most spread out."""
        agents, rng = self.scene.agents, np.random.default_rng(0)
        quartiles = np.quantile(agents.reshape(-1, 3), (0.25, 0.75), axis=0)
        level = np.arange(3) != np.argmin(quartiles[1] - quartiles[0])
        return [(agents + level * rng.uniform(-0.02, 0.02, agents.shape)).astype(np.float32) for _ in range(_FRAMES)]


def _walls(walls: scenes.Walls, **more: Any) -> vx.Walls:
    return vx.Walls.create(walls.center, 2 * walls.half_size, walls.rotation, **more)


def _few_agents() -> Case:
    return Case(scenes.make_world(100, 512, 2_048, 1_000.0))


def _upright_town() -> Case:
    agents, sounds, walls, occlusion = scenes.workload("town")
    turn = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], np.float32)
    walls = walls._replace(center=walls.center @ turn.T, rotation=turn @ walls.rotation)
    return Case(scenes.Scene(agents @ turn.T, sounds._replace(position=sounds.position @ turn.T), walls, occlusion))


def _town_among(places: Callable[[int], np.ndarray], walls: Any) -> Case:
    """`town`'s numbers of agents and sounds, somewhere else."""
    town = scenes.workload("town")
    agents, sounds = places(len(town.agents)).astype(np.float32), town.sounds
    position = np.where(sounds.owner[:, None] >= 0, agents[sounds.owner], places(len(sounds.owner))).astype(np.float32)
    return Case(town._replace(agents=agents, sounds=sounds._replace(position=position)), walls=walls)


def _berlin() -> Case:
    from vluxy_jax.io.plans import read_plan

    plan, rng = read_plan(SHARED / "plans" / "Berlin_1_256.map"), np.random.default_rng(0)

    def places(count: int) -> np.ndarray:
        points = rng.uniform(0, 256, (4 * count, 2))
        return np.insert(plan.to_local(points[plan.is_open(points)][:count]), 1, 0, axis=1)

    return _town_among(places, plan.outline)


def _roblox(name: str) -> Case:
    from vluxy_jax.io.roblox import read_roblox

    parts, rng = [part for part in read_roblox(SHARED / "levels" / name).parts if part.blocks], np.random.default_rng(0)
    position, size, rotation = (np.array([getattr(p, key) for p in parts]) for key in ("position", "size", "rotation"))
    walls = vx.Walls.create(position, size, rotation)
    return _town_among(lambda count: rng.choice(position, count) + rng.uniform(-10, 10, (count, 3)), walls)


def _stampede(side: float, crowd: int = 100_000) -> Case:
    scene = hard_scenes.stampede(side=side)
    scene = scene._replace(agents=scene.agents[:crowd], sounds=scenes.Sounds(*(rows[:crowd] for rows in scene.sounds)))
    return Case(scene, vx.Hearing, {"hear_own": False})


def _every_addition() -> Case:
    """Options per agent, four teams of which each sound reaches three, and doors, curtains and concrete."""
    town, rng = scenes.workload("town"), np.random.default_rng(0)
    agents, sounds, walls = len(town.agents), len(town.sounds.owner), len(town.walls.center)
    options = {
        "threshold": rng.uniform(0.03, 0.07, agents),
        "occlusion": rng.uniform(0.4, 0.6, agents),
        "occlusion_walls": rng.integers(2, 5, agents),
    }
    return Case(
        town,
        options=options,
        walls=_walls(town.walls, weight=rng.choice([0, 0.5, 1, 1, 2], walls)),
        agent_channels=1 << rng.integers(0, 4, agents),
        sound_channels=15 ^ (1 << rng.integers(0, 4, sounds)),
    )


def _workload(name: str) -> Case:
    return Case(scenes.workload(name))


CASES: dict[str, Callable[[], Case]] = {
    **{name: partial(_workload, name) for name in ("open", "town", "city", "arenas", "metro")},
    "town-100": _few_agents,
    "outlier": lambda: Case(hard_scenes.outlier()),
    "town-xy": _upright_town,
    "faded": lambda: Case(hard_scenes.faded(), options={"threshold": 0}),
    "berlin": _berlin,
    "nexus-lobby": partial(_roblox, "nexus_lobby.rbxmx"),
    "nexus-depths": partial(_roblox, "nexus_depths.rbxmx"),
    "ties": lambda: Case(hard_scenes.ties()),
    "tower": lambda: Case(hard_scenes.tower()),
    "loud-city": lambda: Case(hard_scenes.loud_city()),
    "stampede": partial(_stampede, 3_162.0),
    "stampede-packed": partial(_stampede, 316.0),
    "stampede-quarter": partial(_stampede, 1_581.0, 25_000),
    "town-additions": _every_addition,
    "town-memory": lambda: replace(_workload("town"), remembers=True),
}
NEEDS_SHARED = ("berlin", "nexus-lobby", "nexus-depths")


class Ticker:
    """Ticks a case on a back end. Making agents and sources from fresh positions is part of each tick."""

    def __init__(self, case: Case, backend: str, warm: bool = True) -> None:
        scene, self.case = case.scene, case
        self.is_batch = scene.agents.ndim == 3
        self.sense = case.sense(**{"occlusion": scene.occlusion, "backend": backend} | case.options)
        self.walls = case.walls or (jax.vmap(_walls) if self.is_batch else _walls)(scene.walls)
        self.sounds, self.channels = jax.device_put((scene.sounds, (case.agent_channels, case.sound_channels)))
        self.frames = itertools.cycle(jax.device_put(case.frames()))
        self.state = self.sense.init(vx.Agents.create(scene.agents)) if case.remembers else None
        step = jax.vmap(self._step, (None, None, 0, 0, 0, None)) if self.is_batch else self._step
        self.step = jax.jit(step)
        self.compile_seconds = self() - self() if warm else np.nan

    def _objects(self, position: Any, sounds: scenes.Sounds, channels: Any) -> tuple[Any, Any]:
        for_agents, for_sounds = ({} if mask is None else {"channels": mask} for mask in channels)
        agents = vx.Agents.create(position, **for_agents)
        if self.case.sense is vx.Hearing:
            return agents, vx.Noises.create(sounds.position, sounds.volume, sounds.owner, **for_sounds)
        return agents, vx.Emitters.create(*sounds, **for_sounds)

    def _step(self, sense: Any, state: Any, position: Any, sounds: scenes.Sounds, walls: Any, channels: Any) -> Any:
        scene = *self._objects(position, sounds, channels), walls
        return (None, sense.perceive(*scene)) if state is None else sense.tick(state, *scene)

    def _tick(self) -> None:
        self.state, self.heard = self.step(
            self.sense, self.state, self.position, self.sounds, self.walls, self.channels
        )
        self.heard.index.block_until_ready()

    def __call__(self) -> float:
        self.position = next(self.frames)
        return seconds(self._tick)

    def check(self) -> None:
        """Holds a sample of the last tick's answers to the reference."""
        last = self.position, self.sounds, self.walls, self.heard
        position, sounds, walls, heard = jax.tree.map(lambda rows: rows[-1], last) if self.is_batch else last
        rows = np.linspace(0, len(position) - 1, _CHECKED_AGENTS, dtype=int)
        Oracle(self.sense, *self._objects(position, sounds, self.channels), walls, rows=rows).check(heard)


def yardstick(case: Case) -> Callable[[], float]:
    """The tuned Numba peer, on the same positions."""
    import peer_numba

    agents, frames = case.scene.agents.copy(), itertools.cycle(case.frames())
    hear = peer_numba.prepare(case.scene._replace(agents=agents))
    hear()

    def tick() -> float:
        agents[:] = next(frames)
        return seconds(hear)

    return tick


def dense_jax(case: Case, sample: int) -> Callable[[], float]:
    """Dense jit and vmap. In a single world it times `sample` agents, and scales the time up to all of them."""
    import peer_dense

    agents, sounds, walls, occlusion = case.scene
    hear = partial(peer_dense.hear, occlusion=occlusion)
    share = 1.0 if agents.ndim == 3 else min(sample / len(agents), 1.0)
    hear, agents = (jax.jit(jax.vmap(hear)), agents) if agents.ndim == 3 else (hear, agents[:sample])
    operands = jax.device_put((agents, sounds, walls))
    jax.block_until_ready(hear(*operands))
    return lambda: seconds(lambda: jax.block_until_ready(hear(*operands))) / share
