"""Runs a sense on many devices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar, Unpack, overload

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec, reshard

from .._checks import Values, numbers
from ..scene import Agents, AnyWalls, Emitters, Noises
from ..scene.rows import Rows
from .arguments import Filters, check_k, pair_mask, seconds, serial_range
from .results import Heard, Memory
from .sense import Sense, expect_sense

Shards = TypeVar("Shards", covariant=True)


class _ShardsItself(Protocol[Shards]):
    """A smooth sense, which belongs to a later layer."""

    def _sharded(self, mesh: Mesh) -> Shards: ...


@overload
def sharded(sense: Sense, mesh: Mesh) -> ShardedSense: ...
@overload
def sharded(sense: _ShardsItself[Shards], mesh: Mesh) -> Shards: ...
def sharded(sense: Any, mesh: Mesh) -> Any:
    """A sense whose calls split the agents, and their results, over all the devices of `mesh`.

    Sources and walls are copied to each device. If the agents have a leading axis of worlds, the worlds are split
    instead, along with whatever else has that axis. The results are the same as on one device.
    A sense from `vx.tuning.smooth` can be sharded too.
    """
    if hasattr(sense, "_sharded"):
        return sense._sharded(mesh)
    expect_sense(sense)
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be a jax.sharding.Mesh, not {type(mesh).__name__}; make one with jax.make_mesh")
    return ShardedSense(sense, mesh)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ShardedSense:
    """What `sharded` returns. Each call takes the arguments of the sense's own."""

    sense: Sense
    mesh: Mesh = field(metadata={"static": True})

    def configure(self, **options: Any) -> ShardedSense:
        return ShardedSense(self.sense.configure(**options), self.mesh)

    def init(self, agents: Agents) -> Memory:
        return self._call("init", agents=agents)

    def perceive(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        **options: Unpack[Filters],
    ) -> Heard:
        return self._call("perceive", agents=agents, sources=sources, walls=walls, **options)

    def loudest(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        k: int = 4,
        **options: Unpack[Filters],
    ) -> Heard:
        return self._call("loudest", check_k(k), agents=agents, sources=sources, walls=walls, **options)

    def pairwise(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        **options: Unpack[Filters],
    ) -> Heard:
        return self._call("pairwise", agents=agents, sources=sources, walls=walls, **options)

    def tick(
        self,
        state: Memory,
        agents: Agents,
        sources: Emitters | Noises,
        walls: AnyWalls | None = None,
        dt: Values = 1 / 60,
        *,
        due: Values | None = None,
        **options: Unpack[Filters],
    ) -> tuple[Memory, Heard]:
        return self._call("tick", state=state, agents=agents, sources=sources, walls=walls, dt=dt, due=due, **options)

    def _call(self, method: str, k: int | None = None, **arguments: Any) -> Any:
        if not isinstance(arguments["agents"], Agents):
            raise TypeError(f"agents must be vx.Agents, not {type(arguments['agents']).__name__}")
        for name, as_arrays in _LOOSE_ARGUMENTS.items():
            if arguments.get(name) is not None:
                arguments[name] = as_arrays(arguments[name])
        return _run(method, k, self.mesh, {"sense": self.sense, **arguments})


# These may be lists, which `jit` would take apart, and their values can be checked only before it.
_LOOSE_ARGUMENTS: dict[str, Callable[[Any], Any]] = {
    "dt": seconds,
    "due": partial(numbers, "due", dtype=bool),
    "mask": pair_mask,
    "serials": serial_range,
}


def _split_axes(name: str, value: Any, shape: tuple[int, ...]) -> list[int | None]:
    """For each leaf, 0 if it has a row for each of the agents, or of the worlds, that are split. Otherwise None."""
    if name == "walls" and isinstance(value, tuple | list):
        return [axis for table in value for axis in _split_axes(name, table, shape)]
    leaves = jax.tree.leaves(value)
    if isinstance(value, Rows) and name != "agents":
        return [0 if value.active.ndim > 1 else None] * len(leaves)
    if name == "presence":  # It has a row per source, and so is split only by worlds.
        return [0 if leaf.ndim == len(shape) == 2 else None for leaf in leaves]
    least_rank = len(shape) + 1 if name == "mask" else 1
    axes = [0 if leaf.ndim >= least_rank and len(leaf) == shape[0] else None for leaf in leaves]
    fits_both = any(leaf.shape == shape[:1] == shape[1:] != (1,) for leaf in leaves)
    if fits_both and not (name == "sense" and None not in axes):  # jax.vmap gives every option the axis.
        remedy = "make the sense inside jax.vmap" if name == "sense" else f"give it the shape {list(shape)}"
        raise ValueError(f"{name} has {shape[0]} rows, which could be for the worlds or for their agents; {remedy}")
    return axes


@partial(jax.jit, static_argnums=(0, 1, 2))
def _run(method: str, k: int | None, mesh: Mesh, arguments: dict[str, Any]) -> Any:
    shape = arguments["agents"].active.shape
    if len(shape) > 2:
        raise ValueError(f"agents may have one axis of worlds, but their shape is {list(shape)}; use jax.vmap for more")
    leaves, structure = jax.tree.flatten(arguments)
    axes = [axis for name in sorted(arguments) for axis in _split_axes(name, arguments[name], shape)]

    def call(*leaves: Array) -> Any:
        named = jax.tree.unflatten(structure, leaves)
        sense = named.pop("sense")
        positional = [named.pop(name) for name in ("state", "agents", "sources") if name in named]
        return getattr(sense, method)(*positional, **named, **({} if k is None else {"k": k}))

    local = call if len(shape) == 1 else jax.vmap(call, axes)
    # A device sees only its share, so it would miss some wrong shapes, and misreport others.
    jax.eval_shape(local, *(jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves))
    split, whole = PartitionSpec(mesh.axis_names), PartitionSpec()
    padding = -shape[0] % mesh.size

    def place(leaf: Array, spec: PartitionSpec) -> Array:
        return jax.device_put(leaf, NamedSharding(mesh, spec))

    def gather(leaf: Array) -> Array:
        # Explicit axes are part of an array's type, which `device_put` leaves as it was in older JAX.
        return place(reshard(leaf, NamedSharding(mesh, whole)) if mesh.explicit_axes else leaf, whole)

    def pad(leaf: Array) -> Array:
        return jnp.pad(gather(leaf), [(0, padding)] + [(0, 0)] * (leaf.ndim - 1), "edge") if padding else leaf

    specs = tuple(whole if axis is None else split for axis in axes)
    leaves = [place(pad(leaf) if spec == split else leaf, spec) for leaf, spec in zip(leaves, specs, strict=True)]
    # A plain jit would repeat the native call, whole, on every device.
    result = jax.shard_map(local, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)(*leaves)
    return jax.tree.map(lambda leaf: gather(leaf)[: shape[0]], result) if padding else result
