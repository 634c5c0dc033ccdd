"""`fit`, against searches that use no gradient."""

from __future__ import annotations

import resource
import sys
import time
from functools import partial
from typing import Any

import jax
import numpy as np
import tuning_task as task
from scipy.optimize import differential_evolution

import vluxy_jax as vx

from .rivals import cma_es, mean_of, timed, verdict, walls_of

OPTIONS = {"Threshold": "threshold", "Range": "range", "MinStrength": "min_strength", "Occlusion": "occlusion"}
FLIP = 0.05

Split = dict[str, Any]

fit = partial(vx.tuning.fit, progress=False)


def scene_of(split: Split) -> tuple[vx.Agents, vx.Emitters | vx.Noises, vx.Walls]:
    sources: vx.Emitters | vx.Noises
    if "loudness" in split:
        sources = vx.Noises.create(split["source"], split["loudness"])
    else:
        sources = vx.Emitters.create(*(split[key] for key in ("source", "volume", "near", "far", "mode")))
    return vx.Agents.create(split["listener"]), sources, walls_of(split["boxes"])


def evolve(train: Split, start: dict[str, float], seconds: float) -> dict[str, float]:
    """Differential evolution on the count of wrong labels, up to 30 times either side of the start."""
    bounds = [np.log((0.01, 1) if name == "Occlusion" else (at / 30, at * 30)) for name, at in start.items()]
    sounds = "Threshold" in start
    # All that does not depend on the options is worked out once, and only for the pairs that are playing.
    gain = task.attenuate(*(train[k] for k in ("distance", "volume", "near", "far", "mode"))) if sounds else None
    label, source = np.nonzero(train["playing"])
    gain = gain[label, source] if sounds else train["loudness"][source]
    distance, walls = train["distance"][label, source], train["walls"][label, source]

    def errors(point: np.ndarray) -> float:
        at = dict(zip(start, np.exp(point), strict=True))
        needed = at["Threshold"] if sounds else distance / at["Range"] + at["MinStrength"]
        says = np.zeros_like(train["label"])
        says[label[gain * (at["Occlusion"] ** np.arange(4))[walls] >= needed]] = True
        return np.count_nonzero(says != train["label"])

    stop = time.process_time() + seconds
    found = differential_evolution(
        errors, bounds, seed=0, tol=0, polish=False, callback=lambda *_, **__: time.process_time() > stop
    )
    return dict(zip(start, np.exp(found.x), strict=True))


def options(kind: str) -> bool:
    """seeds 200 to 229, started 10 times off, 5% of 4,000 labels flipped"""
    scores: dict[str, list[list[float]]] = {"gradient": [], "differential evolution": []}
    for seed in range(200, 230):
        made = task.make(kind, seed, FLIP)
        train, start = made["train"], made["start"]
        sense = (vx.Sounds if kind == "sounds" else vx.Hearing)(**{OPTIONS[name]: start[name] for name in start})
        tune = partial(fit, sense, *scene_of(train), heard=train["label"], mask=train["playing"], hold_out=0)
        result, seconds = timed(tune, warm_up=seed == 200)
        fitted = {name: float(result.values[OPTIONS[name]]) for name in start}
        for rows, found in zip(scores.values(), (fitted, evolve(train, start, seconds)), strict=True):
            rows.append([task.score(made, found)[0], *(abs(found[name] / made["truth"][name] - 1) for name in start)])
    for method, rows in scores.items():
        errors = ", ".join(f"{name} {error:.2%}" for name, error in zip(start, np.median(rows, 0)[1:], strict=True))
        print(f"  {method}: worst agreement {np.min(rows, 0)[0]:.2%}; median error {errors}")
    ours = np.array(scores["gradient"])
    agrees = verdict("99% on every seed", ours[:, 0].min() >= 0.99)
    agrees &= verdict(f"every option within 5% on every seed ({ours[:, 1:].max():.2%})", ours[:, 1:].max() <= 0.05)
    return verdict("median error of each option under 3%", np.median(ours, 0)[1:].max() < 0.03) and agrees


def one_sound_each(rng: np.random.Generator, world: Split, labels: int) -> tuple[Split, np.ndarray, np.ndarray]:
    """Points within reach of each sound while it alone plays; the sound of each, and its loudness at multiplier 1."""
    sound = np.repeat(np.arange(len(world["source"])), labels)
    angle, radius = rng.uniform(0, 2 * np.pi, len(sound)), rng.uniform(0, world["far"][sound])
    offset = np.stack([radius * np.cos(angle), 0 * angle, radius * np.sin(angle)], 1)
    listener = world["source"][sound] + offset
    walls = np.asarray(vx.count_walls(listener, world["source"][sound], walls_of(world["boxes"]), limit=3))
    loudness = task.attenuate(radius, *(world[key][sound] for key in ("volume", "near", "far", "mode"))) * 0.5**walls
    return dict(world, listener=listener), sound, loudness


def best_cuts(loudness: np.ndarray, label: np.ndarray, threshold: float) -> np.ndarray:
    """For each row, the multiplier that gets the fewest labels wrong, by trying every gap between its points."""
    order = np.argsort(loudness, 1)
    level, label = np.log(np.take_along_axis(loudness, order, 1)), np.take_along_axis(label, order, 1)
    errors = np.pad(np.cumsum(np.where(label, 1, -1), 1), ((0, 0), (1, 0)))
    level = np.concatenate([level[:, :1] - 0.1, level, level[:, -1:] + 0.1], 1)
    best = errors == errors.min(1, keepdims=True)
    return threshold / np.exp(((level[:, :-1] + level[:, 1:]) / 2 * best).sum(1) / best.sum(1))


def multipliers_once(seed: int, sounds: int = 200, labels: int = 80, threshold: float = 0.1) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    world = task.make("sounds", seed, n=1, sources=sounds)["train"]
    truth = np.exp(rng.uniform(np.log(1 / 3), np.log(3), sounds))
    (train, sound, loudness), (_, test_sound, test_loudness) = (one_sound_each(rng, world, n) for n in (labels, 400))
    label = (truth[sound] * loudness >= threshold) ^ (rng.random(len(sound)) < FLIP)
    sense, playing = vx.Sounds(threshold=threshold, occlusion=0.5), sound[:, None] == np.arange(sounds)
    tune = partial(fit, sense, *scene_of(train), heard=label, mask=playing, free="multiplier", hold_out=0)
    result, seconds = timed(tune, warm_up=seed == 0)
    needed = np.log(threshold / loudness).reshape(sounds, labels)

    def errors(point: np.ndarray) -> float:
        return np.count_nonzero((point[:, None] >= needed).ravel() != label)

    found = {
        "start": np.ones(sounds),
        "gradient": result.values["multiplier"],
        "CMA-ES": np.exp(cma_es(errors, np.zeros(sounds), 0.5, seconds)),
        "diagonal CMA-ES": np.exp(cma_es(errors, np.zeros(sounds), 0.5, seconds, CMA_diagonal=True)),
        "a sweep of each sound": best_cuts(loudness.reshape(needed.shape), label.reshape(needed.shape), threshold),
    }
    answers = {name: values[test_sound] * test_loudness >= threshold for name, values in found.items()}
    return {name: np.mean(says == (truth[test_sound] * test_loudness >= threshold)) for name, says in answers.items()}


def multipliers() -> bool:
    """200 of them from 1/3 to 3, 80 labels each, 5% flipped; agreement on 3 seeds"""
    mean = mean_of([multipliers_once(seed) for seed in range(3)])
    agrees = verdict("98.8%", mean["gradient"] >= 0.988)
    return verdict("5 points above CMA-ES", mean["gradient"] >= mean["CMA-ES"] + 0.05) and agrees


@jax.jit
def still_remembers(sense: vx.Sounds, agents: vx.Agents, sound: vx.Emitters, ticks: jax.Array) -> jax.Array:
    """Plays a sound for one tick at 60 Hz, and asks each agent after its own number of silent ticks."""
    state, _ = sense.tick(sense.init(agents), agents, sound)
    silent = sound.update(active=False)
    return jax.lax.fori_loop(0, ticks.max(), lambda n, at: sense.tick(at, agents, silent, due=n < ticks)[0], state).mask


def memory(labels: int = 4000) -> bool:
    """1 to 8 s, started 10 times off, 4,000 agents asked within 10 s at 60 Hz, 5% flipped; 10 seeds"""
    misses = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth, ticks = rng.uniform(1, 8), rng.integers(0, 600, labels)
        agents, sound = vx.Agents.create(task.points(rng, labels)), vx.Emitters.create([[60, 4, 60]])
        label = np.asarray(still_remembers(vx.Sounds(memory=truth), agents, sound, ticks)) ^ (rng.random(labels) < FLIP)
        start = vx.Sounds(memory=truth * 10.0 ** rng.choice((-1, 1)))
        misses.append(abs(fit(start, agents, sound, heard=label, age=ticks / 60, hold_out=0).sense.memory - truth) * 60)
    print(f"  error in ticks: median {np.median(misses):.2f}, worst {max(misses):.2f}")
    return verdict("within one tick on every seed", max(misses) <= 1)


def large() -> bool:
    """100,000 labels, 5% flipped, 100 sounds, 2,000 walls; compiling included"""
    rng, rooms = np.random.default_rng(0), 23
    walls = walls_of(task.level(rng, rooms)[:2000])
    agents, unseen = (vx.Agents.create(task.points(rng, 100_000, 30.0 * rooms)) for _ in range(2))
    spans = rng.uniform(5, 15, 100), rng.uniform(60, 150, 100)
    sounds = vx.Emitters.create(task.points(rng, 100, 30.0 * rooms), 1, *spans, rng.integers(0, 4, 100))
    truth = vx.Sounds(threshold=0.08, occlusion=0.6)
    label = np.asarray(truth.perceive(agents, sounds, walls).mask) ^ (rng.random(agents.count) < FLIP)
    start = time.process_time()
    result = fit(vx.Sounds(threshold=0.8), agents, sounds, walls, heard=label)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    agreement = np.mean(result.sense.perceive(unseen, sounds, walls).mask == truth.perceive(unseen, sounds, walls).mask)
    print(f"  {seconds:.1f} s, peak memory {peak:.2f} GB, agreement {agreement:.2%}")
    return verdict("under a minute and 2 GB, at 99%", seconds < 60 and peak < 2 and agreement >= 0.99)


def dozen() -> bool:
    """a dozen labels in 16 rooms, which the start nearly meets; 20 seeds"""
    start, rows = np.log([0.1, 0.5]), []
    grid = np.stack(np.meshgrid(np.linspace(np.log(1e-6), 0, 1400), np.linspace(np.log(0.01), 0, 460)), -1)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        boxes, listener, source = task.level(rng), task.points(rng, 12), task.points(rng, 2)
        clear = np.log(task.attenuate(np.linalg.norm(listener[:, None] - source, axis=2), 1, 10, 10_000, 0))
        walls, truth = task.count_walls(listener, source, boxes, 1), np.minimum(start + rng.normal(0, 0.3, 2), 0)
        heard = (clear + walls * truth[1]).max(1) >= truth[0]
        scene = vx.Agents.create(listener), vx.Emitters.create(source, 1), walls_of(boxes)
        result = fit(vx.Sounds(threshold=0.1, occlusion=0.5), *scene, heard=heard)
        found = np.log([result.values["threshold"], result.values["occlusion"]])
        margin = (((clear + walls * grid[..., 1, None, None]).max(-1) - grid[..., :1]) * np.where(heard, 1, -1)).min(-1)
        places = found, grid[margin >= min(0.1, 0.9 * margin.max())], grid[margin == margin.max()]
        rows.append([result.agreement, *(np.linalg.norm(at - start, axis=-1).min() for at in places)])
    agreement, ours, nearest, widest = np.transpose(rows)
    for name, moved in ("fit", ours), ("the nearest fair point of a grid", nearest), ("its widest margin", widest):
        print(f"  {name}: moved by a factor of {np.exp(np.median(moved)):.2f}, at worst {np.exp(moved.max()):.2f}")
    return verdict("every label met, within 5% of the nearest", agreement.min() == 1 and max(ours - nearest) < 0.05)
