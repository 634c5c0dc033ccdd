"""The listeners."""

from __future__ import annotations

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from .._checks import Values, column, points
from .rows import ALL_CHANNELS, NOBODY, Rows


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Agents(Rows):
    """Those who listen. Make them with `create`."""

    position: Array
    id: Array
    active: Array
    channels: Array
    focus: Array

    @classmethod
    def create(
        cls,
        position: Values,
        id: Values | None = None,
        active: Values = True,
        channels: Values = ALL_CHANNELS,
        focus: Values = NOBODY,
    ) -> Agents:
        """Every argument after the first is a scalar or `[A]`.

        Args:
            position: `[A, 3]`, or `[A, 2]` on the ground plane.
            id: What `owner`, `source` and `focus` call this agent. Its row by default.
            active: An inactive agent hears nothing.
            channels: A 32-bit mask. The agent hears sources whose mask shares a bit with it.
            focus: The only owner or source that the agent listens to, or -1 for all.
        """
        position = points("Agents: position", position)
        count = len(position)
        return cls(
            position=position,
            id=jnp.arange(count, dtype=jnp.int32) if id is None else column("Agents: id", id, count, jnp.int32),
            active=column("Agents: active", active, count, bool),
            channels=column("Agents: channels", channels, count, jnp.uint32),
            focus=column("Agents: focus", focus, count, jnp.int32),
        )
