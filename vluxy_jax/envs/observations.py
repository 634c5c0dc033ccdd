"""What agents hear, as input for a policy: of a fixed size, always finite, and in each agent's own frame."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .._checks import Values, column, is_traced, numbers, whole_number
from .._geometry import VAST, clamp, dot, in_space, is_finite, on_ground
from ..kernels.laws import length
from ..scene import Agents, Emitters, Noises
from ..senses.arguments import expect
from ..senses.results import Heard, HeardNoise, Memory, NoiseMemory, at_winner


def observe(
    heard: Heard,
    agents: Agents,
    sources: Emitters | Noises,
    *,
    rotation: Values | None = None,
    distance: bool = False,
    kinds: int = 0,
    kind: Values | None = None,
    bearing_noise: Values = 0,
    key: Array | None = None,
) -> Array:
    """A row per agent, with `heard, loudness, *direction, [distance], [*kind]` for each of its k sources in turn.

    A slot that holds no source is all zeros. The loudness of a noise is its strength. The direction leads to
    `heard.apparent`, and the distance is that of the whole way.

    Args:
        heard: From `perceive`, `tick`, `loudest` or `pairwise`.
        agents: As given to the sense. Directions are unit vectors with as many dimensions as their positions.
        sources: As given to the sense.
        rotation: How each agent is turned: `[A]` radians on the ground plane, from the first axis towards the last,
            or `[A, D, D]` matrices whose columns are its axes. By default its axes are the world's.
        distance: Whether to give the distance.
        kinds: How many kinds to tell apart, one-hot. Other kinds give zeros.
        kind: `[S]`, each source's kind. Noises have their own.
        bearing_noise: The standard deviation, in radians, of a random turn of each direction about the agent's
            vertical. A scalar or `[A]`.
        key: A random key, needed for `bearing_noise`.
    """
    expect("agents", agents, Agents)
    expect("sources", sources, Emitters, Noises)
    _expect_result("heard", heard, Heard, agents, ranks=(1, 2))
    if isinstance(heard, HeardNoise) != isinstance(sources, Noises):
        raise TypeError(f"heard did not come from these sources, which are {type(sources).__name__}")
    ranked = heard if heard.index.ndim == 2 else jax.tree.map(lambda values: values[:, None], heard)
    if kind is None and isinstance(sources, Noises):
        kind = sources.kind
    which = None if kind is None else at_winner(column("kind", kind, sources.count, jnp.int32), ranked)
    known = ranked.mask
    direction, _ = _towards(agents, _apparent(ranked, sources), known, rotation, bearing_noise, key)
    loudness = ranked.strength if isinstance(ranked, HeardNoise) else ranked.loudness
    return _rows(known, [loudness, *direction, *([ranked.distance] if distance else []), *_one_hot(which, kinds)])


def observe_memory(
    memory: Memory,
    agents: Agents,
    *,
    rotation: Values | None = None,
    distance: bool = False,
    kinds: int = 0,
    kind: Values | None = None,
    bearing_noise: Values = 0,
    key: Array | None = None,
) -> Array:
    """A row per agent: `remembered, loudness, *direction, [distance], [*kind], age`, or zeros.

    Direction and distance lead from where the agent is now to where the sound seemed to come from when it was heard.
    The age is in seconds. `memory` is the state from `tick`, and the other arguments are those of `observe`.
    """
    expect("agents", agents, Agents)
    _expect_result("memory", memory, Memory, agents, ranks=(1,))
    ranked = jax.tree.map(lambda values: values[:, None], memory)
    which = ranked.kind if isinstance(ranked, NoiseMemory) else None
    if kind is not None:
        table = numbers("kind", kind, jnp.int32)
        which = at_winner(table.reshape(-1), ranked)
    known = ranked.mask & (agents.active & is_finite(in_space(agents.position)))[:, None]
    place = ranked.position if ranked.apparent is None else ranked.apparent
    direction, span = _towards(agents, place, known, rotation, bearing_noise, key)
    loudness = ranked.strength if isinstance(ranked, NoiseMemory) else ranked.loudness
    return _rows(known, [loudness, *direction, *([span] if distance else []), *_one_hot(which, kinds), ranked.age])


def _apparent(heard: Heard, sources: Emitters | Noises) -> Array:
    """Where a sound came straight this is read from `sources`, which keeps their height and their gradient."""
    source = at_winner(sources.position, heard)
    if heard.apparent is None:
        return source
    source = in_space(source)
    is_straight = (heard.apparent == (source if heard.apparent.shape[-1] == 3 else on_ground(source))).all(-1)
    return jnp.where(is_straight[..., None], source, in_space(heard.apparent))


def _expect_result(name: str, result: Heard | Memory, kind: type, agents: Agents, ranks: tuple[int, ...]) -> None:
    if not isinstance(result, kind):
        raise TypeError(f"{name} must be a sense's vx.{kind.__name__}, not {type(result).__name__}")
    if result.index.ndim not in ranks or len(result.index) != agents.count:
        raise ValueError(f"{name} has shape {list(result.index.shape)}, but there are {agents.count} agents")


def _towards(
    agents: Agents, place: Array, known: Array, rotation: Values | None, bearing_noise: Values, key: Array | None
) -> tuple[list[Array], Array]:
    """The direction, by components, and the distance from each agent to each of its `[A, k]` places."""
    flat = agents.position.shape[1] == 2
    here, there = in_space(agents.position), in_space(place)
    offset = [clamp(jnp.where(known, there[..., i] - here[:, i, None], 0), -VAST, VAST) for i in range(3)]
    span = length(offset)
    unit = [component / jnp.where(span > 0, span, 1) for component in offset]
    if rotation is not None:
        unit = _in_frame(unit, numbers("rotation", rotation, jnp.float32), agents)
    spread = _spread(bearing_noise, key, agents)
    if key is not None:
        unit = _turned(unit, spread[:, None] * jax.random.normal(key, known.shape, jnp.float32))
    return [jnp.clip(component, -1, 1) for component in unit[:: 2 if flat else 1]], span


def _spread(bearing_noise: Values, key: Array | None, agents: Agents) -> Array:
    spread = column("bearing_noise", bearing_noise, agents.count, jnp.float32)
    traced = is_traced(bearing_noise)
    if not traced and not np.all(np.isfinite(np.asarray(bearing_noise)) & (np.asarray(bearing_noise) >= 0)):
        raise ValueError(f"bearing_noise must be finite and zero or more, not {bearing_noise!r:.60}")
    if key is None and (traced or np.any(np.asarray(bearing_noise))):
        raise ValueError("bearing_noise needs a key")
    return spread


def _in_frame(vector: list[Array], rotation: Array, agents: Agents) -> list[Array]:
    count, dimensions = agents.position.shape
    if rotation.ndim < 2:
        return _turned(vector, column("rotation (angles)", rotation, count, jnp.float32)[:, None])
    matrix = column("rotation (matrices)", rotation, (count, dimensions, dimensions), jnp.float32)
    axes = [in_space(matrix[:, :, k]) for k in range(dimensions)]
    along = [dot(vector, [axis[:, i, None] for i in range(3)]) for axis in axes]
    return along if dimensions == 3 else [along[0], vector[1], along[1]]


def _turned(vector: list[Array], angle: Array) -> list[Array]:
    """`vector` as seen from a frame that is turned by `angle` on the ground plane."""
    x, y, z = vector
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    return [x * cos + z * sin, y, z * cos - x * sin]


def _one_hot(which: Array | None, kinds: int) -> list[Array]:
    whole_number("kinds", kinds, "a count that is known outside jit")
    if kinds and which is None:
        raise ValueError("sounds have no kind of their own; with kinds, pass kind: an integer for each emitter")
    return [jnp.equal(which, kind) for kind in range(kinds)] if which is not None else []


def _rows(known: Array, features: list[Array]) -> Array:
    """Lays `[A, k]` features out slot by slot, after the flag `known`. Slots that are not known become zeros."""
    columns = [
        jnp.where(known & ~jnp.isnan(one), jnp.clip(one.astype(jnp.float32), -VAST, VAST), 0) for one in features
    ]
    slots = jnp.stack([known.astype(jnp.float32), *columns], -1)
    return slots.reshape(len(known), slots.shape[1] * slots.shape[2])
