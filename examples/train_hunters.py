"""Trains hunters with PPO against scripted hiders, with their hearing and without, and compares their catches.

python examples/train_hunters.py --seeds 3 -o results.npz
"""

import argparse
import itertools
import sys
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

import vluxy_jax as vx
from vluxy_jax.io.output import atomic_write

WORLDS, STEPS, UPDATES = 128, 32, 150
EPOCHS, MINIBATCHES, WIDTH = 2, 4, 64
LEARNING_RATE, DISCOUNT, LAMBDA, CLIP, ENTROPY = 3e-3, 0.97, 0.9, 0.2, 0.01
TEST_WORLDS, TEST_STEPS = 128, 1000

env = vx.envs.Hunt()
INPUTS, ACTIONS = env.observation_space("hunter_0").shape[0], env.action_space("hunter_0").n
Weights = dict[str, Array]


def new_weights(key: Array) -> Weights:
    weights = {}
    for i, shape in enumerate(itertools.pairwise([INPUTS, WIDTH, WIDTH, ACTIONS + 1])):
        weights[f"w{i}"] = jax.nn.initializers.orthogonal(0.01 if i == 2 else 1.4)(jax.random.fold_in(key, i), shape)
        weights[f"b{i}"] = jnp.zeros((1, shape[1]))
    return weights


def network(weights: Weights, x: Array) -> tuple[Array, Array]:
    """Each action's log-probability, and the value, for rows of observations. All hunters share it."""
    for i in range(2):
        x = jnp.tanh(x @ weights[f"w{i}"] + weights[f"b{i}"])
    x = x @ weights["w2"] + weights["b2"]
    return jax.nn.log_softmax(x[:, 1:]), x[:, 0]


def inputs(obs: dict[str, Array], hears: bool | Array) -> Array:
    """A row for each hunter of each world. The deaf get zeros in place of what they would hear."""
    return jnp.concatenate([obs[name] for name in env.hunters]).at[:, env.hearing_inputs].multiply(hears)


def play(weights: Weights, hears: bool | Array, worlds: Any, key: Array) -> tuple[Any, dict[str, Array]]:
    """One step of a batch of worlds, which are `(obs, state)`."""
    obs, state = worlds
    hunter_key, hider_key, step_key = jax.random.split(key, 3)
    x = inputs(obs, hears)
    log_policy, value = network(weights, x)
    action = jax.random.categorical(hunter_key, log_policy)
    hiders = env.scripted_hider(hider_key, jnp.stack([obs[name] for name in env.hiders]))
    actions = dict(zip(env.agents, [*action.reshape(len(env.hunters), -1), *hiders], strict=True))
    obs, state, rewards, dones, _ = jax.vmap(env.step)(jax.random.split(step_key, len(state.step)), state, actions)
    reward, done = (jnp.concatenate([table[name] for name in env.hunters]) for table in (rewards, dones))
    record = {"x": x, "action": action, "log_p": chosen(log_policy, action), "value": value}
    return (obs, state), record | {"reward": reward, "done": done}


def chosen(log_policy: Array, action: Array) -> Array:
    return (log_policy * jax.nn.one_hot(action, ACTIONS)).sum(1)


def catch_rate(reward: Array) -> Array:
    """Catches per 1,000 steps of a world. Each catch is a reward of 1 in all."""
    return 1000 * len(env.hunters) * reward.mean()


def advantages(steps: dict[str, Array], last_value: Array) -> Array:
    def back(later: tuple[Array, Array], step: dict[str, Array]) -> tuple[tuple[Array, Array], Array]:
        advantage, value = later
        advantage = step["reward"] - step["value"] + DISCOUNT * ~step["done"] * (value + LAMBDA * advantage)
        return (advantage, step["value"]), advantage

    return jax.lax.scan(back, (jnp.zeros_like(last_value), last_value), steps, reverse=True)[1]


def loss(weights: Weights, batch: dict[str, Array]) -> Array:
    log_policy, value = network(weights, batch["x"])
    ratio = jnp.exp(chosen(log_policy, batch["action"]) - batch["log_p"])
    advantage = (batch["advantage"] - batch["advantage"].mean()) / (batch["advantage"].std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(1)
    return jnp.mean((value - batch["value"] - batch["advantage"]) ** 2 - gain - ENTROPY * entropy)


@partial(jax.jit, static_argnames="updates")
def train(key: Array, hears: bool, updates: int = UPDATES) -> tuple[Weights, Array]:
    """The trained weights, and the catch rate during each update."""
    schedule = optax.linear_schedule(LEARNING_RATE, 0, updates * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(schedule))

    def descend(learner: Any, batch: dict[str, Array]) -> tuple[Any, None]:
        weights, moments = learner
        change, moments = optimizer.update(jax.grad(loss)(weights, batch), moments)
        return (optax.apply_updates(weights, change), moments), None

    def update(carry: Any, key: Array) -> tuple[Any, Array]:
        learner, worlds = carry
        worlds, steps = jax.lax.scan(lambda *at: play(learner[0], hears, *at), worlds, jax.random.split(key, STEPS))
        steps["advantage"] = advantages(steps, network(learner[0], inputs(worlds[0], hears))[1])
        # Worlds are independent, so a minibatch is a share of the rows, and nothing needs shuffling.
        batches = {name: jnp.stack(jnp.split(rows, MINIBATCHES, 1)) for name, rows in steps.items()}
        batches = {name: jax.lax.collapse(rows, 1, 3) for name, rows in batches.items()}
        learner = jax.lax.fori_loop(0, EPOCHS, lambda _, learner: jax.lax.scan(descend, learner, batches)[0], learner)
        return (learner, worlds), catch_rate(steps["reward"])

    weights_key, reset_key, play_key = jax.random.split(key, 3)
    weights = new_weights(weights_key)
    start = (weights, optimizer.init(weights)), jax.vmap(env.reset)(jax.random.split(reset_key, WORLDS))
    ((weights, _), _), curve = jax.lax.scan(update, start, jax.random.split(play_key, updates))
    return weights, curve


@jax.jit
def test(key: Array, hears: bool, weights: Weights) -> Array:
    """The catch rate in new worlds."""

    def step(worlds: Any, key: Array) -> tuple[Any, Array]:
        worlds, record = play(weights, hears, worlds, key)
        return worlds, catch_rate(record["reward"])

    reset_key, play_key = jax.random.split(key)
    worlds = jax.vmap(env.reset)(jax.random.split(reset_key, TEST_WORLDS))
    return jax.lax.scan(step, worlds, jax.random.split(play_key, TEST_STEPS))[1].mean()


def save(path: str, **arrays: Any) -> None:
    """Writes the file whole, or leaves the old one."""
    with atomic_write(path.removesuffix(".npz") + ".npz") as draft:
        np.savez_compressed(draft, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--updates", type=int, default=UPDATES)
    parser.add_argument("-o", "--output", help="an .npz file for the curves, the rates and seed 0's hearing hunter")
    args = parser.parse_args()
    if min(args.seeds, args.updates) < 1:
        parser.error("--seeds and --updates must be 1 or more")

    curves, rates, kept = np.zeros((2, args.seeds, args.updates), np.float32), np.zeros((2, args.seeds)), {}
    for seed, deaf in itertools.product(range(args.seeds), (0, 1)):
        train_key, test_key = jax.random.split(jax.random.key(seed))
        weights, curves[deaf, seed] = train(train_key, not deaf, args.updates)
        rates[deaf, seed] = test(test_key, not deaf, weights)
        kept = kept or weights
        print(
            f"seed {seed}, {'deaf' if deaf else 'hearing'}: {rates[deaf, seed]:.1f} catches per 1,000 steps", flush=True
        )
    print(f"hearing catches {rates[0].mean() / rates[1].mean():.2f} times as often")
    if args.output:
        try:
            save(args.output, curves=curves, rates=rates, steps_per_update=WORLDS * STEPS, **kept)
        except vx.io.FileError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
