"""Hearing: noises that game code fires."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, Unpack

import jax.numpy as jnp
from jax import Array

from .._checks import Values
from .._geometry import clamp, in_space, is_finite
from ..kernels import laws
from ..kernels.columns import Hits, Listeners, Sources
from ..scene import Agents, AnyWalls, Noises, SafeAreas
from ..scene.rows import NOBODY
from . import perception
from .arguments import check_k, clock
from .explain import Verdict
from .keywords import also_called
from .perception import inputs_of
from .results import HeardNoise, NoiseMemory, at_winner
from .sense import Sense, SharedOptions, Traits, register


class HearingOptions(SharedOptions, total=False):
    range: Values
    min_strength: Values
    hear_own: Values


@register
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Hearing(Sense):
    """Hears the loudest of the noises that reach an agent. Each numeric option is a scalar or has a row per agent.

    Args:
        range: How far a noise of loudness 1 carries.
        min_strength: The least strength that is heard.
        memory: For how many seconds the last noise is remembered.
        occlusion: The share of loudness that passes one wall, 0 to 1. At 1, walls are ignored.
        occlusion_walls: The most walls that are counted.
        hear_own: Whether an agent hears noises whose source is its id.
        margin: Walls this near the source are not counted. By default 2.
        outline_margin: The same for an `Outline`. It is `margin` if that is given, and otherwise 0.001.
        backend: `"auto"`, `"native"` or `"xla"`.
        wavelength: Above 0, sound also goes round the corners of walls from `with_corners`. 500 Hz is 0.68 m.
        damping: The share of loudness that is left after each unit of a detour, 0 to 1.
    """

    _traits = Traits(laws.NOISES, Noises, NoiseMemory, margin=2, filters=("mask", "safe_areas", "serials"))

    range: Array
    min_strength: Array
    hear_own: Array

    def __init__(
        self,
        *,
        range: Values = 30,
        min_strength: Values = 0,
        memory: Values = 5,
        occlusion: Values = 1,
        occlusion_walls: Values = 3,
        hear_own: Values = True,
        backend: str = "auto",
        margin: Values | None = None,
        outline_margin: Values | None = None,
        wavelength: Values = 0,
        damping: Values = 1,
        **unknown: Any,
    ) -> None:
        reach = {"range": range, "min_strength": min_strength, "hear_own": hear_own}
        walls = {
            "occlusion": occlusion,
            "occlusion_walls": occlusion_walls,
            "wavelength": wavelength,
            "damping": damping,
        }
        self._start(margin, outline_margin, **reach, memory=memory, **walls, backend=backend, **unknown)

    if TYPE_CHECKING:  # so that an editor can list the options

        def configure(self, **options: Unpack[HearingOptions]) -> Self: ...  # type: ignore[override]

    @also_called("noises", "sources")
    def perceive(
        self,
        agents: Agents,
        noises: Noises,
        walls: AnyWalls | None = None,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> HeardNoise:
        """The loudest noise for each agent; of equals the nearer, then the first fired.

        Args:
            mask: VluxyAI's Accept: `[A, S]`, false where an agent refuses a noise.
            safe_areas: Noises inside them are not heard.
            serials: `(first, stop)`, each a scalar or `[A]`. An agent judges the noises with `first <= serial < stop`.
        """
        inputs = inputs_of(self, agents, noises, walls, mask=mask, safe_areas=safe_areas, serials=serials)
        return perception.perceive(self, inputs)

    @also_called("noises", "sources")
    def loudest(
        self,
        agents: Agents,
        noises: Noises,
        walls: AnyWalls | None = None,
        k: int = 4,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> HeardNoise:
        """The `k` loudest noises for each agent, in order: `[A, k]`."""
        inputs = inputs_of(self, agents, noises, walls, mask=mask, safe_areas=safe_areas, serials=serials)
        return perception.judge(self, check_k(k), inputs)

    @also_called("noises", "sources")
    def pairwise(
        self,
        agents: Agents,
        noises: Noises,
        walls: AnyWalls | None = None,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> HeardNoise:
        """How each agent hears each noise: `[A, S]`. For small worlds."""
        inputs = inputs_of(self, agents, noises, walls, mask=mask, safe_areas=safe_areas, serials=serials)
        return perception.judge(self, None, inputs)

    @also_called("noises", "sources")
    def explain(
        self,
        agents: Agents,
        noises: Noises,
        walls: AnyWalls | None = None,
        *,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
        names: Sequence[str] | None = None,
        wall_names: Sequence[str] | None = None,
    ) -> list[list[Verdict]]:
        """Why each agent hears each noise or not: a `Verdict` at `[agent][noise]`. For a few agents, outside `jit`."""
        inputs = inputs_of(self, agents, noises, walls, mask=mask, safe_areas=safe_areas, serials=serials)
        return perception.explain(self, inputs, walls, names, wall_names)

    def init(self, agents: Agents) -> NoiseMemory:
        """The state for `tick`, in which nobody remembers anything."""
        return perception.init(self, agents)

    @also_called("noises", "sources")
    def tick(
        self,
        state: NoiseMemory,
        agents: Agents,
        noises: Noises,
        walls: AnyWalls | None = None,
        dt: Values = 1 / 60,
        *,
        due: Values | None = None,
        mask: Values | None = None,
        safe_areas: SafeAreas | None = None,
        serials: tuple[Values, Values] | None = None,
    ) -> tuple[NoiseMemory, HeardNoise]:
        """Perceives and remembers. `dt` and `due` are as for `Sounds.tick`."""
        inputs = inputs_of(self, agents, noises, walls, mask=mask, safe_areas=safe_areas, serials=serials)
        return perception.tick(self, state, *clock(agents, dt, due), inputs)

    def _hear_with(self, listeners: Listeners, agents: Agents) -> Listeners:
        return listeners._replace(
            threshold=self._option("min_strength", agents),
            range=self._option("range", agents),
            ignore=jnp.where(self._option("hear_own", agents) > 0, NOBODY, agents.id),
        )

    @staticmethod
    def _sources(noises: Noises, safe_areas: SafeAreas | None) -> Sources:
        position = in_space(noises.position)
        fired = noises.active & is_finite(position) & (noises.loudness >= 0)
        if safe_areas is not None:
            fired &= ~safe_areas.contains(position)
        unused = jnp.zeros(1, jnp.float32)
        return Sources(
            position=in_space(jnp.where(fired[:, None], noises.position, 0)),
            channels=jnp.where(fired, noises.channels, 0),
            owner=noises.source,
            part=jnp.full(1, NOBODY, jnp.int32),
            gain=clamp(noises.loudness, 0, laws.LOUDEST),
            near=unused,
            far=unused,
            mode=jnp.zeros(1, jnp.int32),
        )

    @staticmethod
    def _volume_and_multiplier(noises: Noises) -> tuple[Array, Array]:
        return noises.loudness, jnp.ones_like(noises.loudness)

    @staticmethod
    def _heard(hits: Hits, listeners: Listeners, apparent: Array) -> HeardNoise:
        strength = laws.strength(hits.loudness, hits.distance, listeners.range[:, None])
        return HeardNoise(*hits, strength, apparent=apparent)

    @staticmethod
    def _more_to_remember(heard: HeardNoise, noises: Noises) -> dict[str, Array]:
        kind, source = at_winner(noises.kind, heard), at_winner(noises.source, heard)
        return {"strength": heard.strength, "kind": kind, "source": source}
