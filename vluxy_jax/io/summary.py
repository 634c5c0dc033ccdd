"""What a scene holds, and how far each of its sounds can be heard, as plain data."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..levels.tagging import multiplier_of
from ..scene import MODES, Emitters
from ..scene.rows import VAST
from ..senses import Sounds, attenuate
from .scene import Scene

_NO_DISTANCE = 1e-30  # a reach that only rounding keeps above zero


@jax.jit
def _reach(emitters: Emitters, threshold: Array) -> Array:
    """The greatest distance at which each sound is heard in open air: -inf for none, and inf for any."""
    is_playing = (emitters.volume > 0) & (emitters.multiplier > 0)  # even Threshold 0 hears no other

    def is_heard(distance: Array) -> Array:
        shape = emitters.volume, emitters.min_distance, emitters.max_distance, emitters.mode
        return is_playing & (emitters.multiplier * attenuate(distance, *shape) >= threshold)

    # Floats that are not negative sort as their bits do, so the bits can be settled one by one.
    def settle(step: Array, bits: Array) -> Array:
        trial = bits | jnp.int32(1 << (30 - step))
        return jnp.where(is_heard(jax.lax.bitcast_convert_type(trial, jnp.float32)), trial, bits)

    zero = jnp.zeros(emitters.count, jnp.float32)
    reach = jax.lax.bitcast_convert_type(jax.lax.fori_loop(0, 31, settle, zero.astype(jnp.int32)), jnp.float32)
    return jnp.where(is_heard(zero + VAST), jnp.inf, jnp.where(is_heard(zero), reach, -jnp.inf))


def _status(reach: float, threshold: float, mode: int) -> str:
    if 0 <= reach < _NO_DISTANCE:
        end = "min" if MODES[mode].startswith("Inverse") else "max"
        return f"never heard: its {end} distance is 0, so it has faded at any distance"
    if reach < 0:
        return f"never heard: even at its loudest it is {f'under Threshold {threshold:g}' if threshold else 'silent'}"
    return "heard at any distance" if reach == np.inf else f"heard within {reach:.5g}"


def describe_sounds(scene: Scene, sense: Sounds, multiplier_attribute: str) -> list[dict[str, Any]]:
    """A record for every Sound in the file, then for every added one."""
    emitters, threshold = jax.device_get(scene.emitters), float(sense.threshold)
    judged = zip(np.asarray(_reach(scene.emitters, sense.threshold)), emitters.mode, strict=True)

    def fate(reason: str | None) -> dict[str, Any]:
        reach, mode = (-np.inf, 0) if reason else next(judged)
        status = f"not heard: {reason}" if reason else _status(reach, threshold, mode)
        audible = bool(reach >= _NO_DISTANCE)
        return {"audible": audible, "reach": reach if audible else 0, "status": status}

    records = [
        {
            "path": sound.path,
            "position": sound.position,
            "volume": np.float32(sound.volume),
            "min_distance": np.float32(sound.min_distance),
            "max_distance": np.float32(sound.max_distance),
            "mode": MODES[sound.mode],
            "multiplier": multiplier_of(sound.attributes, multiplier_attribute),
            "playing": sound.playing,
            "tags": sound.tags,
            **fate(reason),
        }
        for sound, reason in zip(() if scene.level is None else scene.level.sounds, scene.silenced, strict=True)
    ]
    return records + [
        {
            "path": scene.sound_names[row],
            "position": emitters.position[row] + (0 if scene.plan is None else scene.plan.origin),
            **{name: getattr(emitters, name)[row] for name in ("volume", "min_distance", "max_distance")},
            "mode": MODES[emitters.mode[row]],
            "multiplier": emitters.multiplier[row],
            "playing": True,
            "tags": (),
            **fate(None),
        }
        for row in range(scene.silenced.count(None), emitters.count)
    ]


def endless_sounds(records: list[dict[str, Any]], sense: Sounds) -> list[str]:
    """A warning for each sound that agents hear from farther than players do."""
    if sense.threshold == 0:
        return ["Threshold is 0, so every sound that is judged is heard at any distance"]
    return [
        f"{record['path']} is heard at any distance, though players hear nothing past {record['max_distance']:g}: "
        "an Inverse sound stops fading there, and is still at or above Threshold"
        for record in records
        if record["reach"] == np.inf
    ]
