"""What the senses return: this tick's hearing, and what agents remember."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, regular
from ..scene.rows import NOBODY

_NOTHING_REMEMBERED: dict[str, np.number] = {
    "index": np.int32(NOBODY),
    "source": np.int32(NOBODY),
    "kind": np.int32(0),
    "age": np.float32(np.inf),
}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Heard:
    """What agents hear. Each field is `[A]`, or `[A, k]` from `loudest`, or `[A, S]` from `pairwise`.

    Attributes:
        index: The source's row, or -1 for silence.
        loudness: After roll-off and walls, or 0.
        distance: To the source, along the way that its sound took, or infinity.
        walls: The summed weight of the walls in the way, up to `occlusion_walls`. 0 where `occlusion` is 1.
        apparent: Where the sound seems to come from: the last corner that it rounded, or else the source. It has one
            more axis, for as many dimensions as the agents have, and is zeros for silence.
    """

    index: Array
    loudness: Array
    distance: Array
    walls: Array
    apparent: Array = field(default=None, kw_only=True)  # type: ignore[assignment]

    @property
    def mask(self) -> Array:
        """Whether anything is heard."""
        return self.index >= 0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class HeardNoise(Heard):
    """`Heard`, for noises. `loudness` is lowered by walls alone, and `strength` by distance too."""

    strength: Array


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Memory:
    """The last thing that each agent heard, for as long as it remembers.

    Attributes:
        index: The row that the source had then, or -1 when nothing is remembered.
        position: Where the source was, in as many dimensions as the agents have, or zeros.
        loudness: As it was heard, or 0.
        age: Seconds since it was heard, or infinity.
        age_error: What rounding has added to `age`. Carrying it keeps a float32 age right for months.
        apparent: Where it seemed to come from, or zeros. It is None if the sense has no `wavelength`.
    """

    index: Array
    position: Array
    loudness: Array
    age: Array
    age_error: Array
    apparent: Array | None = field(default=None, kw_only=True)

    @property
    def mask(self) -> Array:
        """Whether anything is remembered."""
        return self.index >= 0

    @classmethod
    def _empty(cls, position: Array, has_apparent: bool) -> Self:
        def blank(name: str) -> Any:
            if name == "apparent" and not has_apparent:
                return None
            value = _NOTHING_REMEMBERED.get(name, np.float32(0))
            return jnp.full(position.shape if name in ("position", "apparent") else len(position), value, value.dtype)

        # No two fields share a buffer, so that a state can be donated.
        return cls(**{each.name: blank(each.name) for each in fields(cls)})

    def _emptied(self) -> Self:
        return self._empty(self.position, self.apparent is not None)

    def clear(self, which: Values = True) -> Self:
        """Makes the agents in the mask `which` forget."""
        if self.index.ndim != 1:
            raise ValueError("clear: this is the memory of a batch of worlds; use jax.vmap")
        if regular("clear: which", which).dtype != bool:
            raise TypeError("clear: which must be a mask of true and false, not the numbers of rows")
        which = column("clear: which", which, len(self.index), bool)
        return self._select(which, self._emptied())

    def _select(self, which: Array, other: Self) -> Self:
        """`other` in the rows of `which`, and this memory in the rest."""
        return jax.tree.map(lambda a, b: jnp.where(which[:, None] if a.ndim > 1 else which, b, a), self, other)

    def _aged(self, dt: Array, keep_for: Array) -> Self:
        """This memory `dt` later. The sum is Kahan's."""
        age = jnp.where(self.mask, self.age, 0)
        step = dt - self.age_error
        older = age + step
        later = replace(self, age=older, age_error=(older - age) - step)
        return later._select(~self.mask | (older - keep_for > later.age_error), self._emptied())


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class NoiseMemory(Memory):
    """`Memory`, with the noise's `strength` (or 0), `kind` (or 0) and `source` (or -1)."""

    strength: Array
    kind: Array
    source: Array


def at_winner(values: Array, heard: Heard) -> Array:
    """The winner's row of `values` for each agent. Where nothing is heard it is arbitrary."""
    if not len(values):
        return jnp.zeros((*heard.index.shape, *values.shape[1:]), values.dtype)
    return values[jnp.maximum(heard.index, 0)]
