"""Sounds: what the world is playing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, Unpack

import jax.numpy as jnp
from jax import Array

from .._checks import Values
from .._geometry import clamp, in_space, is_finite
from ..kernels import laws
from ..kernels.columns import Listeners, Sources
from ..scene import Agents, AnyWalls, Emitters, SafeAreas
from . import perception
from .arguments import check_k, clock
from .explain import Verdict
from .keywords import also_called
from .perception import inputs_of
from .results import Heard, Memory
from .sense import Sense, SharedOptions, Traits, register

MARGIN = 1


class SoundsOptions(SharedOptions, total=False):
    threshold: Values


@register
@dataclass(frozen=True, init=False, repr=False, eq=False)
class Sounds(Sense):
    """Hears the loudest of the sounds that are playing. Each numeric option is a scalar or has a row per agent.

    Args:
        threshold: The least loudness that is heard.
        memory: For how many seconds the last sound is remembered.
        occlusion: The share of loudness that passes one wall, 0 to 1. At 1, walls are ignored.
        occlusion_walls: The most walls that are counted.
        margin: Walls this near the source are not counted. By default 1.
        outline_margin: The same for an `Outline`. It is `margin` if that is given, and otherwise 0.001.
        backend: `"auto"`, `"native"` or `"xla"`.
        wavelength: Above 0, sound also goes round the corners of walls from `with_corners`. 500 Hz is 0.68 m.
        damping: The share of loudness that is left after each unit of a detour, 0 to 1.
    """

    _traits = Traits(laws.SOUNDS, Emitters, Memory, MARGIN, filters=("mask",))

    threshold: Array

    def __init__(
        self,
        *,
        threshold: Values = 0.05,
        memory: Values = 5,
        occlusion: Values = 1,
        occlusion_walls: Values = 3,
        backend: str = "auto",
        margin: Values | None = None,
        outline_margin: Values | None = None,
        wavelength: Values = 0,
        damping: Values = 1,
        **unknown: Any,
    ) -> None:
        walls = {
            "occlusion": occlusion,
            "occlusion_walls": occlusion_walls,
            "wavelength": wavelength,
            "damping": damping,
        }
        self._start(margin, outline_margin, threshold=threshold, memory=memory, **walls, backend=backend, **unknown)

    if TYPE_CHECKING:  # so that an editor can list the options

        def configure(self, **options: Unpack[SoundsOptions]) -> Self: ...  # type: ignore[override]

    @also_called("emitters", "sources")
    def perceive(
        self, agents: Agents, emitters: Emitters, walls: AnyWalls | None = None, *, mask: Values | None = None
    ) -> Heard:
        """The loudest sound for each agent; of equals the nearer, then the lower row.

        `mask` is VluxyAI's Filter: `[A, S]`, false where a sound is hidden from an agent.
        """
        return perception.perceive(self, inputs_of(self, agents, emitters, walls, mask=mask))

    @also_called("emitters", "sources")
    def loudest(
        self,
        agents: Agents,
        emitters: Emitters,
        walls: AnyWalls | None = None,
        k: int = 4,
        *,
        mask: Values | None = None,
    ) -> Heard:
        """The `k` loudest sounds for each agent, in order: `[A, k]`."""
        return perception.judge(self, check_k(k), inputs_of(self, agents, emitters, walls, mask=mask))

    @also_called("emitters", "sources")
    def pairwise(
        self, agents: Agents, emitters: Emitters, walls: AnyWalls | None = None, *, mask: Values | None = None
    ) -> Heard:
        """How each agent hears each sound: `[A, S]`. For small worlds."""
        return perception.judge(self, None, inputs_of(self, agents, emitters, walls, mask=mask))

    @also_called("emitters", "sources")
    def explain(
        self,
        agents: Agents,
        emitters: Emitters,
        walls: AnyWalls | None = None,
        *,
        mask: Values | None = None,
        names: Sequence[str] | None = None,
        wall_names: Sequence[str] | None = None,
    ) -> list[list[Verdict]]:
        """Why each agent hears each sound or not: a `Verdict` at `[agent][sound]`. For a few agents, outside `jit`."""
        return perception.explain(self, inputs_of(self, agents, emitters, walls, mask=mask), walls, names, wall_names)

    def init(self, agents: Agents) -> Memory:
        """The state for `tick`, in which nobody remembers anything."""
        return perception.init(self, agents)

    @also_called("emitters", "sources")
    def tick(
        self,
        state: Memory,
        agents: Agents,
        emitters: Emitters,
        walls: AnyWalls | None = None,
        dt: Values = 1 / 60,
        *,
        due: Values | None = None,
        mask: Values | None = None,
    ) -> tuple[Memory, Heard]:
        """Perceives and remembers.

        `dt` is the time since an agent's last tick, a scalar or `[A]`. Agents outside the mask `due` do not tick:
        they hear nothing, and their state is left as it is.
        """
        inputs = inputs_of(self, agents, emitters, walls, mask=mask)
        return perception.tick(self, state, *clock(agents, dt, due), inputs)

    def _hear_with(self, listeners: Listeners, agents: Agents) -> Listeners:
        return listeners._replace(threshold=self._option("threshold", agents))

    @staticmethod
    def _sources(emitters: Emitters, safe_areas: SafeAreas | None) -> Sources:
        position = in_space(emitters.position)
        multiplier = _multiplier(emitters)
        has_span = ~jnp.isnan(emitters.min_distance) & ~jnp.isnan(emitters.max_distance)
        playing = emitters.active & is_finite(position) & (emitters.volume > 0) & (multiplier > 0) & has_span
        near, far = laws.roll_off_span(emitters.min_distance, emitters.max_distance)
        return Sources(
            position=in_space(jnp.where(playing[:, None], emitters.position, 0)),
            channels=jnp.where(playing, emitters.channels, 0),
            owner=emitters.owner,
            part=emitters.part,
            gain=clamp(multiplier * clamp(emitters.volume, 0, laws.LOUDEST), 0, laws.LOUDEST),
            near=near,
            far=far,
            mode=emitters.mode,
        )

    @staticmethod
    def _volume_and_multiplier(emitters: Emitters) -> tuple[Array, Array]:
        return emitters.volume, _multiplier(emitters)


def _multiplier(emitters: Emitters) -> Array:
    return jnp.where(emitters.multiplier >= 0, clamp(emitters.multiplier, 0, laws.LOUDEST), 1)
