"""What a gradient of the sparse smooth senses costs, in exact ticks, and whether it is right."""

from __future__ import annotations

from functools import partial
from typing import Any

import hard_scenes
import jax
import numpy as np
import scenes

import vluxy_jax as vx

from ..timing import interleaved
from .rivals import timed, verdict

TEMPERATURE, BLUR, K = 0.1, 0.5, 8
_SAMPLE = 40  # agents, on whom all pairs are tried


def _walls(walls: scenes.Walls) -> vx.Walls:
    return vx.Walls.create(walls.center, 2 * walls.half_size, walls.rotation)


def _town(agents: int = 10_000) -> tuple[Any, ...]:
    town = scenes.make_world(10_000, 500, 2_000, 1_000.0)
    return (
        vx.Sounds(occlusion=0.5),
        vx.Agents.create(town.agents[:agents]),
        vx.Emitters.create(*town.sounds),
        _walls(town.walls),
    )


def _slope(by_positions: bool, k: int | None) -> Any:
    """The number of hearers, and its gradient by every option or by the positions of agents and sources."""

    def answer(sense: Any, agents: vx.Agents, sources: Any, walls: vx.Walls) -> Any:
        def hearers(free: Any) -> jax.Array:
            if not by_positions:
                return vx.tuning.smooth(free, TEMPERATURE, k=k).chance(agents, sources, walls).sum()
            moved = agents.update(position=free[0]), sources.update(position=free[1])
            return vx.tuning.smooth(sense, TEMPERATURE, BLUR, k).chance(*moved, walls).sum()

        return jax.value_and_grad(hearers)((agents.position, sources.position) if by_positions else sense)

    return jax.jit(answer)


def _cpu_seconds(function: Any, *arguments: Any) -> float:
    return timed(lambda: jax.block_until_ready(function(*arguments)), warm_up=False)[1]


def _within(ticks: int, scene: tuple[Any, ...], by_positions: bool = False, megabytes: float = np.inf) -> bool:
    exact = jax.jit(lambda sense, *rest: sense.perceive(*rest))
    programs = {"tick": exact.lower(*scene).compile(), "sparse": _slope(by_positions, K).lower(*scene).compile()}
    best = interleaved({name: partial(_cpu_seconds, program, *scene) for name, program in programs.items()}, 5)
    buffers = programs["sparse"].memory_analysis()
    ratio, used = best["sparse"] / best["tick"], (buffers.temp_size_in_bytes + buffers.output_size_in_bytes) / 1e6
    print(
        f"  tick {best['tick'] * 1e3:.2f} ms, gradient {best['sparse'] * 1e3:.2f} ms, {ratio:.1f} ticks, {used:.1f} MB"
    )
    return verdict(
        f"{ticks} ticks" + f" and {megabytes} MB" * (megabytes < np.inf), ratio <= ticks and used <= megabytes
    )


def _agrees(by_positions: bool) -> bool:
    """On a sample. Also times the form with no `k` there."""
    sense, agents, sounds, walls = scene = _town(_SAMPLE)
    # In the town most agents hear something for certain, and have no gradient.
    scene = (sense := sense.configure(threshold=0.4), *scene[1:])
    sparse, released = _slope(by_positions, K), _slope(by_positions, None).lower(*scene).compile()
    print(f"  with no k: {_cpu_seconds(released, *scene) * 10_000 / _SAMPLE:.1f} s, scaled up from {_SAMPLE} agents")
    (value, slope), (every, slopes) = sparse(*scene), _slope(by_positions, sounds.count)(*scene)
    ours, theirs = (np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(each)]) for each in (slope, slopes))
    # Many rays here are exactly level, where the blur of an upright wall has a kink, so the step keeps to the ground.
    along = np.asarray(slope[1]) * [1, 0, 1] if by_positions else np.asarray(slope.threshold)
    step = 0.01 * along / np.square(along).sum()

    def after(step: np.ndarray) -> float:
        if by_positions:
            return float(sparse(sense, agents, sounds.update(position=sounds.position + step), walls)[0])
        return float(sparse(sense.configure(threshold=sense.threshold + step), *scene[1:])[0])

    errors = (
        abs(value / every - 1),
        np.linalg.norm(ours - theirs) / np.linalg.norm(theirs),
        abs((after(step) - after(-step)) / 0.02 - 1),
    )
    print("  off all pairs by {:.3%} in value and {:.3%} in gradient; off finite differences by {:.3%}".format(*errors))
    return verdict("all within 1%", max(errors) < 0.01)


def by_options() -> bool:
    """10,000 agents, 500 sounds, 2,000 walls"""
    return _within(5, _town()) & _agrees(by_positions=False)


def by_positions() -> bool:
    """10,000 agents, 500 sounds, 2,000 walls, with a blur of 0.5"""
    return _within(400, _town(), by_positions=True) & _agrees(by_positions=True)


def in_a_crowd() -> bool:
    """by options: 100,000 agents who all make noise, 20,000 walls, Range 5"""
    crowd, met = hard_scenes.stampede(), True
    scene = (
        vx.Agents.create(crowd.agents),
        vx.Noises.create(crowd.agents, source=crowd.sounds.owner),
        _walls(crowd.walls),
    )
    for least in 0, 0.2:
        print(f"  MinStrength {least}")
        met &= _within(
            4, (vx.Hearing(range=5, min_strength=least, occlusion=0.5, hear_own=False), *scene), megabytes=50
        )
    return met
