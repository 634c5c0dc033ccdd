"""An alert that spreads through a moving crowd, from alarms to people and from person to person."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from .._checks import Values, column, numbers
from ..scene import Agents, AnyWalls, Emitters, Noises
from ..senses import Hearing, Sounds
from ..senses.arguments import expect, tables_of


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Spread:
    """Whoever hears an alarm or a shout is alerted, and shouts at every later step. Make it with `create`.

    It is a pytree. `shouts` has a row for each person, of which `run` sets the position and whether it is active.
    """

    positions: Array
    hearing: Hearing
    shouts: Noises
    sounds: Sounds | None
    alarms: Emitters | None
    walls: AnyWalls | None
    playing: Array
    alerted: Array

    @classmethod
    def create(
        cls,
        positions: Values,
        hearing: Hearing,
        sounds: Sounds | None = None,
        alarms: Emitters | None = None,
        walls: AnyWalls | None = None,
        *,
        loudness: Values = 1,
        playing: Values = True,
        alerted: Values = False,
    ) -> Spread:
        """A person's id is their row.

        Args:
            positions: `[steps, people, 3]`, or `[steps, people, 2]` on the ground plane. NaN means absent.
            hearing: How people hear shouts.
            sounds: How they hear the `alarms`.
            loudness: That of each person's shout. With NaN, a person stays silent.
            playing: `[steps, alarms]`, or one row for all steps: when each alarm plays.
            alerted: A mask of the people who are alerted at step 0, whatever they hear.
        """
        places = numbers("positions", positions, jnp.float32)
        if places.ndim != 3 or places.shape[2] not in (2, 3) or not places.size:
            raise ValueError(
                f"positions must have shape [steps, people, 3] or [steps, people, 2], not {list(places.shape)}"
            )
        if not isinstance(hearing, Hearing):
            raise TypeError(f"hearing must be vx.Hearing, not {type(hearing).__name__}")
        if sounds is not None or alarms is not None:
            if not isinstance(sounds, Sounds):
                raise TypeError(f"alarms are heard by sounds, which must be vx.Sounds, not {type(sounds).__name__}")
            expect("alarms", alarms, Emitters)
        tables_of(walls)
        (steps, people, _), count = places.shape, 0 if alarms is None else alarms.count
        if not count:
            sounds = alarms = None
        shouts = Noises.create(places[0], loudness, source=jnp.arange(people))
        plays = column("playing", playing, (steps, count), bool)
        return cls(places, hearing, shouts, sounds, alarms, walls, plays, column("alerted", alerted, people, bool))

    @jax.jit
    def run(self) -> Array:
        """The step at which each person is first alerted, by the exact senses. The number of steps means never."""

        def advance(state: tuple[Array, Array]) -> tuple[Array, Array]:
            step, first = state
            for sense, agents, sources in self._scenes(step, first):
                first = jnp.where(sense.perceive(agents, sources, self.walls).mask, step, first)
            return step + 1, first

        return jax.lax.while_loop(lambda state: (state[1] > state[0]).any(), advance, (jnp.int32(0), self._at_first()))[
            1
        ]

    def _at_first(self) -> Array:
        return jnp.where(self.alerted, 0, len(self.positions)).astype(jnp.int32)

    def _scenes(self, step: Array, first: Array) -> list[tuple[Any, Agents, Any]]:
        """For each sense, who is listening at a step, and what there is to hear."""
        places = self.positions[step]
        agents = Agents.create(places, active=first > step)
        scenes: list[Any] = [(self.hearing, agents, replace(self.shouts, position=places, active=first < step))]
        if self.alarms is not None:
            scenes.append((self.sounds, agents, replace(self.alarms, active=self.alarms.active & self.playing[step])))
        return scenes
