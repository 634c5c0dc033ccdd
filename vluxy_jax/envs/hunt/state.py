"""All that changes in a game of Hunt."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import jax
from jax import Array

from ...scene import Walls
from ...senses import Hearing, Memory, NoiseMemory, Sounds
from ...senses.saving import make_saveable


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HuntState:
    """One world. `[A]` has a row per agent, hunters first, and `[H]` a row per hider.

    Attributes:
        step: How many steps this episode has had.
        position: `[A, 2]`, in studs.
        heading: `[A]`, in eighths of a turn, counter-clockwise from the first axis.
        gait: `[A]`, the last step's: 0 standing, 1 walking, 2 running.
        blocked: `[A]`, whether the last step ran into a wall.
        playing: `[A]`, false for a hider that was caught.
        radio_phase: `[H]`, where in its cycle each radio started.
        decoy_position: `[H, 2]`.
        decoy_age: `[H]`, steps since the decoy was dropped.
        walls: This episode's rooms. None on a plan, whose outline all worlds share.
        sounds: The sense that hears radios and decoys in this episode.
        hearing: The sense that hears footsteps.
        sound_memory: The state of `sounds`.
        noise_memory: The state of `hearing`.
        observation: `[A, F]`, what `get_obs` splits by agent.
    """

    step: Array
    position: Array
    heading: Array
    gait: Array
    blocked: Array
    playing: Array
    radio_phase: Array
    decoy_position: Array
    decoy_age: Array
    walls: Walls | None
    sounds: Sounds
    hearing: Hearing
    sound_memory: Memory
    noise_memory: NoiseMemory
    observation: Array

    def replace(self, **changes: Any) -> HuntState:
        """A copy with the named fields replaced."""
        return replace(self, **changes)


make_saveable(HuntState)
