"""What there is to hear: sounds that play, and noises that were fired."""

from __future__ import annotations

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, points
from .rows import ALL_CHANNELS, NOBODY, Rows

MODES = ("Inverse", "Linear", "LinearSquare", "InverseTapered")


def mode_numbers(mode: Values | str) -> Values:
    """Roll-off modes as numbers. As in VluxyAI, an unknown name means Inverse."""
    if isinstance(mode, str):
        return MODES.index(mode) if mode in MODES else 0
    if isinstance(mode, np.ndarray) and mode.dtype.kind in "UTO":
        return mode_numbers(mode.tolist())
    return [mode_numbers(one) for one in mode] if isinstance(mode, list | tuple) else mode


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Emitters(Rows):
    """Sounds that the world is playing, for the `Sounds` sense. Make them with `create`."""

    position: Array
    volume: Array
    min_distance: Array
    max_distance: Array
    mode: Array
    owner: Array
    multiplier: Array
    part: Array
    active: Array
    channels: Array

    @classmethod
    def create(
        cls,
        position: Values,
        volume: Values = 0.5,
        min_distance: Values = 10,
        max_distance: Values = 10_000,
        mode: Values | str = 0,
        owner: Values = NOBODY,
        multiplier: Values = 1,
        part: Values = NOBODY,
        active: Values = True,
        channels: Values = ALL_CHANNELS,
    ) -> Emitters:
        """Every argument after the first is a scalar or `[S]`. The defaults are those of a Roblox Sound.

        Args:
            position: `[S, 3]`, or `[S, 2]` on the ground plane.
            volume: The loudness up to `min_distance`.
            min_distance: Where the roll-off starts.
            max_distance: Where it ends. An Inverse sound stays audible beyond it.
            mode: 0 Inverse, 1 Linear, 2 LinearSquare or 3 InverseTapered, by number or by name.
            owner: The id of the agent that carries the sound and so does not hear it, or -1.
            multiplier: Scales the loudness. Negative or NaN means 1.
            part: The row of the wall that the sound is parented to, which never blocks it, or -1.
            active: An inactive sound is not playing.
            channels: A 32-bit mask; see `Agents.create`.
        """
        position = points("Emitters: position", position)
        count = len(position)
        return cls(
            position=position,
            volume=column("Emitters: volume", volume, count, jnp.float32),
            min_distance=column("Emitters: min_distance", min_distance, count, jnp.float32),
            max_distance=column("Emitters: max_distance", max_distance, count, jnp.float32),
            mode=column("Emitters: mode", mode_numbers(mode), count, jnp.int32),
            owner=column("Emitters: owner", owner, count, jnp.int32),
            multiplier=column("Emitters: multiplier", multiplier, count, jnp.float32),
            part=column("Emitters: part", part, count, jnp.int32),
            active=column("Emitters: active", active, count, bool),
            channels=column("Emitters: channels", channels, count, jnp.uint32),
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Noises(Rows):
    """Noises that game code has fired, for the `Hearing` sense. Make them with `create`."""

    position: Array
    loudness: Array
    source: Array
    kind: Array
    active: Array
    channels: Array
    serial: Array | None

    @classmethod
    def create(
        cls,
        position: Values,
        loudness: Values = 1,
        source: Values = NOBODY,
        kind: Values = 0,
        active: Values = True,
        channels: Values = ALL_CHANNELS,
        serial: Values | None = None,
    ) -> Noises:
        """Every argument after the first is a scalar or `[S]`.

        Args:
            position: `[S, 3]`, or `[S, 2]` on the ground plane.
            loudness: A noise carries `range * loudness`. Negative or NaN is never heard.
            source: The id of the agent that made the noise, or -1.
            kind: An integer of your own, which memory keeps.
            active: An inactive row holds no noise.
            channels: A 32-bit mask; see `Agents.create`.
            serial: The order of firing, if it is not that of the rows, as in a ring buffer.
        """
        position = points("Noises: position", position)
        count = len(position)
        return cls(
            position=position,
            loudness=column("Noises: loudness", loudness, count, jnp.float32),
            source=column("Noises: source", source, count, jnp.int32),
            kind=column("Noises: kind", kind, count, jnp.int32),
            active=column("Noises: active", active, count, bool),
            channels=column("Noises: channels", channels, count, jnp.uint32),
            serial=None if serial is None else column("Noises: serial", serial, count, jnp.int32),
        )
