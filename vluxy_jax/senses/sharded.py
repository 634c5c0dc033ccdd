"""Runs a sense on many devices."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ..scene import Agents, Emitters, Noises, Outline, Walls
from ..scene.rows import Rows, Values
from .results import Heard, Memory
from .sense import Sense, check_k


def sharded(sense: Sense, mesh: Mesh) -> ShardedSense:
    """A sense whose calls split the agents, and their results, over all the devices of `mesh`.

    Sources and walls are copied to each device. If the agents have a leading axis of worlds, the worlds are split
    instead, along with whatever else has that axis. The results are the same as on one device.
    """
    if not isinstance(sense, Sense):
        raise TypeError(f"sense must be vx.Sounds or vx.Hearing, not {type(sense).__name__}")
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
        self, agents: Agents, sources: Emitters | Noises, walls: Walls | Outline | None = None, **options: Any
    ) -> Heard:
        return self._call("perceive", agents=agents, sources=sources, walls=walls, **options)

    def loudest(
        self,
        agents: Agents,
        sources: Emitters | Noises,
        walls: Walls | Outline | None = None,
        k: int = 4,
        **options: Any,
    ) -> Heard:
        return self._call("loudest", check_k(k), agents=agents, sources=sources, walls=walls, **options)

    def tick(
        self,
        state: Memory,
        agents: Agents,
        sources: Emitters | Noises,
        walls: Walls | Outline | None = None,
        dt: Values = 1 / 60,
        **options: Any,
    ) -> tuple[Memory, Heard]:
        return self._call("tick", state=state, agents=agents, sources=sources, walls=walls, dt=dt, **options)

    def _call(self, method: str, k: int | None = None, **arguments: Any) -> Any:
        if not isinstance(arguments["agents"], Agents):
            raise TypeError(f"agents must be vx.Agents, not {type(arguments['agents']).__name__}")
        if arguments.get("serials") is not None:
            arguments["serials"] = tuple(map(jnp.asarray, arguments["serials"]))
        for name in arguments.keys() & {"dt", "due", "mask"}:
            arguments[name] = None if arguments[name] is None else jnp.asarray(arguments[name])
        return _run(method, k, self.mesh, {"sense": self.sense, **arguments})


def _split_axes(arguments: dict[str, Any]) -> dict[str, Any]:
    """For each leaf, 0 if it has a row for each of the agents, or of the worlds, that are split. Otherwise None."""
    shape = arguments["agents"].active.shape

    def axes(name: str, value: Any) -> Any:
        def is_split(leaf: Array) -> bool:
            if isinstance(value, Rows) and name != "agents":
                return value.active.ndim > 1
            least_rank = len(shape) + 1 if name == "mask" else 1
            return leaf.ndim >= least_rank and len(leaf) == shape[0]

        return [0 if is_split(leaf) else None for leaf in jax.tree.leaves(value)]

    return {name: axes(name, value) for name, value in arguments.items()}


@partial(jax.jit, static_argnums=(0, 1, 2))
def _run(method: str, k: int | None, mesh: Mesh, arguments: dict[str, Any]) -> Any:
    shape = arguments["agents"].active.shape
    if len(shape) > 2:
        raise ValueError(f"agents may have one axis of worlds, but their shape is {list(shape)}; use jax.vmap for more")
    leaves, structure = jax.tree.flatten(arguments)
    axes = [axis for _, own in sorted(_split_axes(arguments).items()) for axis in own]

    def call(*leaves: Array) -> Any:
        named = jax.tree.unflatten(structure, leaves)
        sense = named.pop("sense")
        positional = [named.pop(name) for name in ("state", "agents", "sources") if name in named]
        return getattr(sense, method)(*positional, **named, **({} if k is None else {"k": k}))

    local = call if len(shape) == 1 else jax.vmap(call, axes)
    split, whole = PartitionSpec(mesh.axis_names), PartitionSpec()
    padding = -shape[0] % mesh.size

    def place(leaf: Array, spec: PartitionSpec) -> Array:
        return jax.device_put(leaf, NamedSharding(mesh, spec))

    def pad(leaf: Array) -> Array:
        return jnp.pad(place(leaf, whole), [(0, padding)] + [(0, 0)] * (leaf.ndim - 1), "edge") if padding else leaf

    specs = tuple(whole if axis is None else split for axis in axes)
    leaves = [place(pad(leaf) if spec == split else leaf, spec) for leaf, spec in zip(leaves, specs, strict=True)]
    # A plain jit would repeat the native call, whole, on every device.
    result = jax.shard_map(local, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)(*leaves)
    return jax.tree.map(lambda leaf: place(leaf, whole)[: shape[0]], result) if padding else result
