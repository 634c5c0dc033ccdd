"""What a scene holds, and how far each of its sounds can be heard, as records."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._geometry import VAST
from ..scene import MODES, Emitters
from ..senses import Sounds, attenuate
from .frame import Floats
from .scene import Scene, frame_of
from .tagging import multiplier_of

_NO_DISTANCE = 1e-30  # a reach that only rounding keeps above zero


class SoundReport(NamedTuple):
    """The fields are those of `vluxy inspect --json`."""

    path: str
    position: Floats | None
    volume: np.float32
    min_distance: np.float32
    max_distance: np.float32
    mode: str
    multiplier: float
    playing: bool
    tags: tuple[str, ...]
    audible: bool
    reach: float
    status: str
    id: str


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


def _judge(reach: float, mode: int, threshold: float) -> tuple[bool, float, str]:
    """The last three fields of a report."""
    if reach >= _NO_DISTANCE:
        return True, reach, "heard at any distance" if reach == np.inf else f"heard within {reach:.5g}"
    if reach >= 0:
        end = "min" if MODES[mode].startswith("Inverse") else "max"
        return False, 0, f"never heard: its {end} distance is 0, so it has faded at any distance"
    loudest = f"under Threshold {threshold:g}" if threshold else "silent"
    return False, 0, f"never heard: even at its loudest it is {loudest}"


def describe_sounds(scene: Scene, sense: Sounds, attribute: str) -> list[SoundReport]:
    """A report for every Sound in the file, then for every added one. `attribute` holds a sound's multiplier."""
    reaches, threshold = np.asarray(_reach(scene.emitters, sense.threshold)), float(sense.threshold)
    emitters = jax.tree.map(np.asarray, scene.emitters)
    judged = (_judge(reach, mode, threshold) for reach, mode in zip(reaches, emitters.mode, strict=True))
    reports = []
    for sound, reason in zip(scene.level.sounds if scene.level else (), scene.silenced, strict=True):
        volume, near, far = np.array([sound.volume, sound.min_distance, sound.max_distance], np.float32)
        shape = volume, near, far, MODES[sound.mode], multiplier_of(sound.attributes, attribute)
        fate: tuple[bool, float, str] = (False, 0, f"not heard: {reason}") if reason else next(judged)
        reports.append(SoundReport(sound.path, sound.position, *shape, sound.playing, sound.tags, *fate, sound.id))
    position = emitters.position + frame_of(scene).origin
    for row, fate in enumerate(judged, scene.silenced.count(None)):
        volume, near, far = emitters.volume[row], emitters.min_distance[row], emitters.max_distance[row]
        shape = volume, near, far, MODES[emitters.mode[row]], emitters.multiplier[row]
        name = scene.sound_names[row]
        reports.append(SoundReport(name, position[row], *shape, True, (), *fate, name))
    return reports


def endless_sounds(reports: list[SoundReport], sense: Sounds) -> list[str]:
    """A warning for each sound that agents hear from farther than players do."""
    if sense.threshold == 0:
        return ["Threshold is 0, so every sound that is judged is heard at any distance"]
    return [
        f"{report.id} is heard at any distance, though players hear nothing past {report.max_distance:g}: "
        "an Inverse sound stops fading there, and is still at or above Threshold"
        for report in reports
        if report.reach == np.inf
    ]
