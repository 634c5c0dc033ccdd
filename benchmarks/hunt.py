"""Hunt under vmap and scan: 4,096 worlds of 16 agents and 32 walls, with both senses, resets and observations.

The target is 2 million agent-steps a second on two cores. Hearing's share is the time of both senses' ticks alone,
on the same worlds and in the same run, over the time of the whole step.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

import vluxy_jax as vx
from vluxy_jax.envs.hunt import rules

TARGET = 2e6
STEPS = 16
env = vx.envs.Hunt(hunters=8, hiders=8, rooms=(5, 3))


@jax.jit
def play(state: vx.envs.HuntState, keys: jax.Array, actions: jax.Array) -> Any:
    """A step for each row of `keys`. All that a step returns is carried, so XLA can leave none of it out."""

    def step(carry: Any, inputs: Any) -> tuple[Any, Any]:
        result = jax.vmap(env.step)(inputs[0], carry[1], dict(zip(env.agents, inputs[1], strict=True)))
        return result, result[3]["__all__"].sum()

    first = step((None, state), (keys[0], actions[0]))
    obs, _, *outcome = jax.tree.map(jnp.zeros_like, first[0])
    return jax.lax.scan(step, (obs, state, *outcome), (keys, actions))


@jax.jit
@jax.vmap
def scene_of(state: vx.envs.HuntState) -> tuple[vx.Agents, vx.Noises, vx.Emitters]:
    agents = vx.Agents.create(state.position, active=state.playing, channels=rules.ears(state))
    return agents, rules.footsteps(state), rules.radios_and_decoys(state)


@jax.jit
@jax.vmap
def hear(state: vx.envs.HuntState, agents: vx.Agents, noises: vx.Noises, emitters: vx.Emitters) -> Any:
    return (
        state.hearing.tick(state.noise_memory, agents, noises, state.walls, rules.DT),
        state.sounds.tick(state.sound_memory, agents, emitters, state.walls, rules.DT),
    )


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=4096)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    keys = jax.random.split(jax.random.key(0), (STEPS + 2, args.worlds))
    actions = jax.random.randint(keys[0, 0], (STEPS, env.num_agents, args.worlds), 0, rules.ACTIONS)
    _, state = jax.vmap(env.reset)(keys[1])
    # Episodes of every age, so that some worlds end on each step.
    state = state.replace(step=jnp.arange(args.worlds, dtype=jnp.int32) % 200)
    (_, state, *_), resets = play(state, keys[2:], actions)
    scene = scene_of(state)
    hear(state, *scene)

    whole, senses = [], []
    for _ in range(args.repeats):
        whole.append(seconds(lambda: play(state, keys[2:], actions)) / STEPS)
        senses.append(min(seconds(lambda: hear(state, *scene)) for _ in range(4)))
    rate = args.worlds * env.num_agents / min(whole)
    print(f"{args.worlds:,} worlds of {env.num_agents} agents and {state.walls.count} walls, {STEPS} steps a scan")
    print(f"{resets.mean():.0f} worlds end on a step; {state.playing.mean():.0%} of agents are in play")
    print(f"{min(whole) * 1e3:.1f} ms a step: {rate / 1e6:.2f} million agent-steps a second (target {TARGET / 1e6:g})")
    print(f"{min(senses) * 1e3:.1f} ms for both senses: hearing is {min(senses) / min(whole):.0%} of a step")
    return 0 if rate >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
