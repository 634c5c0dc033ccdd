"""A crowd that wanders through the museum and listens, all inside one `lax.scan`."""

import time
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..levels.scene import Scene
from ..scene import Agents, Noises, SafeAreas
from ..senses import Heard, Hearing, NoiseMemory, Sounds, count_walls
from .museum import DEPTH, WIDTH

DT = 1 / 30
_SPEED = 9
_TICKS_PER_STEP = 10
# Where each guard starts, and its heading in degrees.
_GUARDS = np.array([(18, 128, 25), (84, 36, 0), (228, 84, 175), (160, 168, 255), (42, 46, 250), (196, 52, -50)])


class Crowd(NamedTuple):
    """The guards are the first rows."""

    position: Array
    heading: Array
    heard: Heard
    footsteps: NoiseMemory


class Visit(NamedTuple):
    crowd: Crowd  # after the last tick
    patrols: Array  # [ticks, guards, 2]
    seconds_to_compile: float
    seconds_per_tick: float
    device: jax.Device  # where it ran


def _arrivals(scene: Scene, visitors: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions clear of the walls, and headings."""
    random = np.random.default_rng(0)
    spots = random.uniform((0, 0), (WIDTH, DEPTH), (2 * visitors + 100, 2))
    solid = SafeAreas.create(scene.walls.position, np.asarray(scene.walls.size) + 1, scene.walls.rotation)  # type: ignore[union-attr]
    position = np.vstack([_GUARDS[:, :2], spots[~np.asarray(jax.jit(SafeAreas.contains)(solid, spots))]])
    heading = np.concatenate([np.radians(_GUARDS[:, 2]), random.uniform(0, 2 * np.pi, visitors)])
    return position[:visitors].astype(np.float32), heading[:visitors].astype(np.float32)


def visit(scene: Scene, sounds: Sounds, hearing: Hearing, visitors: int, ticks: int) -> Visit:
    guards = np.arange(min(len(_GUARDS), visitors))

    def tick(crowd: Crowd, now: Array) -> tuple[Crowd, Array]:
        facing = jnp.stack([jnp.cos(crowd.heading), jnp.sin(crowd.heading)], 1)
        ahead = crowd.position + facing
        blocked = count_walls(crowd.position, ahead, scene.walls, margin=0, backend=sounds.backend) > 0
        position = crowd.position + jnp.where(blocked[:, None], 0, _SPEED * DT * facing)
        agents = Agents.create(position)
        steps = Noises.create(position[guards], source=guards, active=(now + guards) % _TICKS_PER_STEP == 0)
        footsteps, _ = hearing.tick(crowd.footsteps, agents, steps, scene.walls, DT)
        heard = sounds.perceive(agents, scene.emitters, scene.walls)
        return Crowd(position, crowd.heading + 2 * blocked, heard, footsteps), position[guards]

    def run(position: Array, heading: Array) -> tuple[Crowd, Array]:
        agents = Agents.create(position)
        silence = sounds.perceive(agents, jax.tree.map(lambda rows: rows[:0], scene.emitters))
        return jax.lax.scan(tick, Crowd(position, heading, silence, hearing.init(agents)), jnp.arange(ticks))

    start = _arrivals(scene, visitors)
    began = time.perf_counter()
    compiled = jax.jit(run).lower(*start).compile()
    ready = time.perf_counter()
    results = compiled(*start)
    crowd, patrols = jax.device_get(results)
    return Visit(crowd, patrols, ready - began, (time.perf_counter() - ready) / ticks, results[1].device)
