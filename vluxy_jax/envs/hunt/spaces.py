"""Action and observation spaces with the interface of JaxMARL's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike


@dataclass(frozen=True)
class Discrete:
    """The integers from 0 up to, but without, `n`."""

    n: int
    shape: ClassVar[tuple[int, ...]] = ()
    dtype: ClassVar[type] = np.int32

    def sample(self, key: Array) -> Array:
        return jax.random.randint(key, self.shape, 0, self.n, self.dtype)

    def contains(self, x: ArrayLike) -> Array:
        value = jnp.asarray(x)
        return jnp.all((value >= 0) & (value < self.n) & (value % 1 == 0)) & (value.shape == self.shape)


@dataclass(frozen=True, eq=False)
class Box:
    """Arrays that lie between `low` and `high`."""

    low: np.ndarray
    high: np.ndarray
    dtype: ClassVar[type] = np.float32

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    def sample(self, key: Array) -> Array:
        return jax.random.uniform(key, self.shape, self.dtype, self.low, self.high)

    def contains(self, x: ArrayLike) -> Array:
        value = jnp.asarray(x)
        if value.shape != self.shape:
            return jnp.array(False)
        return jnp.all((value >= self.low) & (value <= self.high))
