"""What the two senses share: their options, their listeners and their memory."""

from __future__ import annotations

import dataclasses
import operator
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ..kernels.backends import check_backend
from ..kernels.query import Listeners
from ..scene import Agents, Outline, WallIndex, Walls
from ..scene.rows import VAST, Rows, Values, clamp, column, in_space, is_traced, numbers, refuse_negative
from .options import RULES, checked, in_range, per_agent
from .results import Heard, Memory

State = TypeVar("State", bound=Memory)
SenseType = TypeVar("SenseType", bound="type[Sense]")


@dataclasses.dataclass(frozen=True, init=False, repr=False, eq=False)
class Sense:
    """A pytree whose leaves are its numeric options, all float32."""

    memory: Array
    occlusion: Array
    occlusion_walls: Array
    margin: Array
    outline_margin: Array
    backend: str

    @classmethod
    def _numeric_options(cls) -> list[str]:
        names = {field.name for field in dataclasses.fields(cls)}
        return [name for name in RULES if name in names]

    @classmethod
    def _unchecked(cls, options: dict[str, Any]) -> Self:
        sense = object.__new__(cls)
        sense.__dict__.update(options)
        return sense

    def _set(self, options: dict[str, Any]) -> None:
        sense, names = type(self).__name__, [*self._numeric_options(), "backend"]
        for name in options.keys() - names:
            raise ValueError(f"{sense}: unknown option {name!r}; the options are {', '.join(names)}")
        if "margin" in options and "outline_margin" not in options:
            options = options | {"outline_margin": options["margin"]}  # Last, so that a refusal names `margin`.
        for name, value in options.items():
            self.__dict__[name] = check_backend(value) if name == "backend" else checked(sense, name, value)

    def configure(self, **options: Any) -> Self:
        """Returns a sense with the named options changed. Nothing compiles anew while their shapes stay the same."""
        sense = self._unchecked(self.__dict__)
        sense._set(options)
        return sense

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            is_scalar = isinstance(value, Array) and not is_traced(value) and value.ndim == 0
            return f"{value.item():g}" if is_scalar else repr(value)

        options = ", ".join(f"{name}={show(getattr(self, name))}" for name in [*self._numeric_options(), "backend"])
        return f"{type(self).__name__}({options})"

    def _option(self, name: str, agents: Agents) -> Array:
        title = f"{type(self).__name__}: {RULES[name].title}"
        return in_range(name, per_agent(title, jnp.asarray(getattr(self, name)), agents.count))

    def _listeners(self, agents: Agents, walls: WallIndex | None, threshold: str) -> Listeners:
        return Listeners(
            position=in_space(agents.position),
            channels=jnp.where(agents.active, agents.channels, 0),
            body=agents.id,
            ignore=agents.id,
            focus=agents.focus,
            first=jnp.zeros(1, jnp.int32),
            stop=jnp.full(1, np.iinfo(np.int32).max, jnp.int32),
            threshold=self._option(threshold, agents),
            range=jnp.zeros(1, jnp.float32),
            occlusion=self._option("occlusion", agents),
            limit=self._option("occlusion_walls", agents),
            margin=self._option("outline_margin" if walls is not None and walls.edges else "margin", agents),
        )

    def _remember(self, state: State, news: State, agents: Agents, dt: Array, due: Array | None) -> State:
        """Overwrites the memory of those who heard `news`, and ages that of the rest."""
        if type(state) is not type(news) or state.position.shape != agents.position.shape:
            raise ValueError(f"state must come from this sense's init(agents), for these {agents.count} agents")
        dt = clamp(per_agent("dt", dt, agents.count), 0, VAST)
        later = state._aged(dt, self._option("memory", agents))._select(news.mask, news)
        return later if due is None else state._select(due, later)


def register(cls: SenseType) -> SenseType:
    """Makes a sense a pytree. Rebuilding one checks nothing, since its leaves may be gradients."""
    names = cls._numeric_options()
    keys = [jax.tree_util.GetAttrKey(name) for name in names]
    leaves = operator.attrgetter(*names)
    jax.tree_util.register_pytree_with_keys(
        cls,
        lambda sense: (list(zip(keys, leaves(sense), strict=True)), sense.backend),
        lambda backend, values: cls._unchecked({**dict(zip(names, values, strict=True)), "backend": backend}),
        lambda sense: (leaves(sense), sense.backend),
    )
    return cls


def expect(name: str, value: Any, *kinds: type[Rows]) -> None:
    """Checks that an argument is of the right kind, and is one world's."""
    if not isinstance(value, kinds):
        kind = kinds[0].__name__
        raise TypeError(f"{name} must be vx.{kind}, not {type(value).__name__}; make them with vx.{kind}.create")
    if value.active.ndim != 1:
        raise ValueError(f"{name} holds a batch of worlds, of shape {list(value.active.shape)}; use jax.vmap")


def index_of(walls: Walls | Outline | None) -> WallIndex | None:
    if walls is None:
        return None
    expect("walls", walls, Walls, Outline)
    return walls.index if walls.count else None


def pair_mask(mask: Values | None) -> Array | None:
    return None if mask is None else numbers("mask", mask, bool)


def check_pair_mask(mask: Array | None, agents: Agents, sources: Rows) -> None:
    if mask is not None and mask.shape != (agents.count, sources.count):
        shape = [agents.count, sources.count]
        raise ValueError(f"mask must have shape {shape}, agents by sources, not {list(mask.shape)}")


def check_k(k: int) -> int:
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise ValueError(f"k must be a positive integer that is known outside jit, not {k!r}")
    return int(k)


def clock(agents: Agents, dt: Values, due: Values | None) -> tuple[Array, Array | None]:
    """The `dt` and `due` of a tick as arrays."""
    expect("agents", agents, Agents)
    return seconds(dt), None if due is None else column("due", due, agents.count, bool)


def seconds(dt: Values) -> Array:
    array = numbers("dt", dt, jnp.float32)
    if not isinstance(dt, Array):  # Reading one would make every tick wait for the device.
        refuse_negative("dt", dt, or_nan=True)
    return array


def only(agents: Agents, due: Array | None) -> Agents:
    return agents if due is None else dataclasses.replace(agents, active=agents.active & due)


def at_winner(values: Array, heard: Heard) -> Array:
    """The winner's row of `values` for each agent. Where nothing is heard it is arbitrary."""
    if not len(values):
        return jnp.zeros((*heard.index.shape, *values.shape[1:]), values.dtype)
    return values[jnp.maximum(heard.index, 0)]


def fresh_memory(heard: Heard, agents: Agents, position: Array) -> dict[str, Array]:
    """The fields of a `Memory` of what was just heard, from sources at `position`."""
    position = in_space(position)[:, :: 2 if agents.position.shape[1] == 2 else 1]
    zeros = jnp.zeros_like(heard.loudness)
    place = at_winner(position, heard)
    return {"index": heard.index, "position": place, "loudness": heard.loudness, "age": zeros, "age_error": zeros}
