"""What one agent hears at one moment.

Each sense returns every source that is heard, best first: the winner is the first, and the k loudest are the first k.
Options are given with each agent, so agents may differ in any of them.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from .geometry import Box, Point, Wall, count_walls, finite, same
from .laws import attenuate, is_number, reach, strength
from .options import HearingOptions, Options, SoundsOptions

ALL_CHANNELS = 0xFFFFFFFF


@dataclass(frozen=True)
class Agent:
    position: Point
    id: Hashable = None
    active: bool = True
    channels: int = ALL_CHANNELS
    focus: Hashable = None  # If given, the only owner of sounds or source of noises that it listens to.


@dataclass(frozen=True)
class Emitter:
    position: Point
    volume: float = 0.5
    min_distance: float = 10.0
    max_distance: float = 10_000.0
    mode: int | str = 0
    owner: Hashable = None  # The agent that carries it.
    multiplier: object = 1.0  # Anything but a number of zero or more means 1.
    part: Hashable = None  # The wall that it is directly parented to.
    active: bool = True
    channels: int = ALL_CHANNELS

    @property
    def gain(self) -> float:
        return self.multiplier if is_number(self.multiplier) and self.multiplier >= 0 else 1.0

    def open_air(self, distance: float) -> float:
        return self.gain * attenuate(distance, self.volume, self.min_distance, self.max_distance, self.mode)


@dataclass(frozen=True)
class Noise:
    position: Point
    loudness: float = 1.0
    source: Hashable = None
    kind: object = None
    active: bool = True
    channels: int = ALL_CHANNELS


@dataclass(frozen=True)
class Heard:
    index: int
    loudness: float
    distance: float
    walls: float
    strength: float | None = None  # Noises only.

    def rank(self) -> tuple[float, float, int]:
        """The loudest comes first; then the nearer; then the earlier."""
        return -self.loudness, self.distance, self.index


def _listens(agent: Agent, source: Emitter | Noise, origin: Hashable) -> bool:
    return (
        agent.active
        and source.active
        and agent.channels & source.channels != 0
        and (agent.focus is None or agent.focus == origin)
        and finite(agent.position, source.position)
    )


def _walls_between(agent: Agent, source: Point, walls: Sequence[Wall], options: Options, part: Hashable) -> float:
    if options.occlusion == 1:
        return 0.0
    return count_walls(
        agent.position,
        source,
        walls,
        margin=options.margin,
        outline_margin=options.outline_margin,
        limit=options.occlusion_walls,
        owner=agent.id,
        part=part,
    )


def hear_sounds(
    agent: Agent, emitters: Iterable[Emitter], options: SoundsOptions, walls: Sequence[Wall] = ()
) -> list[Heard]:
    """The sounds that `agent` hears, best first. `emitters` are in the order of creation."""
    heard = []
    for index, emitter in enumerate(emitters):
        if not _listens(agent, emitter, emitter.owner) or same(emitter.owner, agent.id):
            continue
        # Left out even at Threshold 0, which does hear a sound that has only faded to nothing.
        if not emitter.volume > 0 or emitter.gain == 0:
            continue
        if math.isnan(emitter.min_distance) or math.isnan(emitter.max_distance):
            continue
        distance = math.dist(agent.position, emitter.position)
        count = _walls_between(agent, emitter.position, walls, options, emitter.part)
        loudness = emitter.open_air(distance) * options.occlusion**count
        if loudness >= options.threshold:
            heard.append(Heard(index, loudness, distance, count))
    return sorted(heard, key=Heard.rank)


def hear_noises(
    agent: Agent,
    noises: Iterable[Noise],
    options: HearingOptions,
    walls: Sequence[Wall] = (),
    safe_areas: Sequence[Box] = (),
) -> list[Heard]:
    """The noises that `agent` hears, best first. `noises` are in the order of firing."""
    heard = []
    for index, noise in enumerate(noises):
        if not _listens(agent, noise, noise.source) or not noise.loudness >= 0:
            continue
        if not options.hear_own and same(noise.source, agent.id):
            continue
        if any(area.contains(noise.position) for area in safe_areas):
            continue
        distance = math.dist(agent.position, noise.position)
        count = _walls_between(agent, noise.position, walls, options, part=None)
        loudness = noise.loudness * options.occlusion**count
        felt = strength(loudness, distance, options.range)
        if distance <= reach(loudness, options.range) and felt >= options.min_strength:
            heard.append(Heard(index, loudness, distance, count, felt))
    return sorted(heard, key=Heard.rank)
