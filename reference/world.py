"""What lasts from tick to tick: blackboards and their memory, and the noises that wait for each agent."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .geometry import Box, Point, Wall
from .laws import is_number
from .options import HearingOptions, Options, SoundsOptions
from .plan import STOREY, Plan
from .senses import ALL_CHANNELS, Agent, Emitter, Heard, Noise, hear_noises, hear_sounds

Blackboard = dict[str, Any]

SOUND_MEMORY = ("HeardSoundAt", "HeardSoundPosition", "HeardSoundLoudness", "HeardSoundApparent")
NOISE_MEMORY = (
    "HeardAt",
    "HeardPosition",
    "HeardLoudness",
    "HeardKind",
    "HeardSource",
    "HeardStrength",
    "HeardApparent",
)


@dataclass(frozen=True)
class Sound:
    """A Roblox Sound. One without a position is 2D."""

    position: Point | None
    volume: float = 0.5
    min_distance: float = 10.0
    max_distance: float = 10_000.0
    mode: int | str = 0
    playing: bool = True
    tags: Collection[str] = ("VLUXYAI_SOUND",)
    attributes: Mapping[str, object] = field(default_factory=dict)
    owner: Hashable = None
    part: Hashable = None
    channels: int = ALL_CHANNELS


def _write(board: Blackboard, options: Options, keys: Sequence[str], values: Sequence[object]) -> None:
    """As in a Luau table, writing None removes the key."""
    for key, value in zip(keys, values, strict=True):
        if value is None:
            board.pop(options.prefix + key, None)
        else:
            board[options.prefix + key] = value


def _forget_if_stale(board: Blackboard, options: Options, keys: Sequence[str], now: float) -> None:
    """The first of `keys` holds the time. It is read from the blackboard, where game code may have cleared it."""
    at = board.get(options.prefix + keys[0])
    if at is not None and now - at > options.memory:
        _write(board, options, keys, [None] * len(keys))


def _apparent(heard: Heard, options: Options) -> Point | None:
    return heard.apparent if options.wavelength > 0 else None


class SoundsSense:
    def __init__(self, options: SoundsOptions) -> None:
        self.options = options

    def configure(self, **changes: Any) -> None:
        self.options = self.options.configure(**changes)

    def tick(self, world: "World", agent: Agent, walls: Sequence[Wall], plan: Plan | None, now: float) -> None:
        options, board = self.options, world.blackboards[agent.id]
        emitters = {
            name: Emitter(
                sound.position,
                sound.volume,
                sound.min_distance,
                sound.max_distance,
                sound.mode,
                owner=sound.owner,
                multiplier=sound.attributes.get(options.multiplier_attribute),
                part=sound.part,
                channels=sound.channels,
            )
            for name, sound in world.sounds.items()
            if options.tag in sound.tags and sound.playing and sound.position is not None
            if options.filter is None or options.filter(name, agent.id)
        }
        if heard := hear_sounds(agent, emitters.values(), options, walls, plan):
            best = heard[0]
            name = list(emitters)[best.index]
            _write(board, options, ("HeardSound", "HeardSoundDistance"), (name, best.distance))
            _write(
                board, options, SOUND_MEMORY, (now, emitters[name].position, best.loudness, _apparent(best, options))
            )
        else:
            _write(board, options, ("HeardSound", "HeardSoundDistance"), (None, math.inf))
            _forget_if_stale(board, options, SOUND_MEMORY, now)


class Signal:
    """Carries noises from game code to any number of Hearing senses."""

    def __init__(self) -> None:
        self.senses: list[HearingSense] = []

    def fire(
        self,
        position: Point | None,
        loudness: object = 1.0,
        kind: object = None,
        source: Hashable = None,
        channels: int = ALL_CHANNELS,
    ) -> None:
        if position is None or not all(map(math.isfinite, position)) or not is_number(loudness) or loudness < 0:
            warnings.warn("noise dropped: it needs a position and a loudness of zero or more", stacklevel=2)
            return
        for sense in self.senses:
            sense.receive(Noise(position, loudness, source, kind if isinstance(kind, str) else None, True, channels))


class HearingSense:
    def __init__(self, options: HearingOptions, signal: Signal) -> None:
        self.options = options
        self.signal = signal
        self.waiting: dict[Hashable, list[Noise]] = {}  # Holds only the agents that have ticked.
        self.lost: Counter[Hashable] = Counter()  # How many noises each agent's full buffer has pushed out.
        signal.senses.append(self)

    def configure(self, **changes: Any) -> None:
        self.options = self.options.configure(**changes)
        self._trim()

    def receive(self, noise: Noise) -> None:
        for noises in self.waiting.values():
            noises.append(noise)
        self._trim()

    def _trim(self) -> None:
        for name, noises in self.waiting.items():
            while len(noises) > self.options.noise_buffer:
                del noises[0]
                self.lost[name] += 1

    def destroy(self, agent: Hashable = None) -> None:
        """Drop one agent's noises until it ticks again, or everyone's for good. Memories run out as usual."""
        if agent is not None:
            self.waiting.pop(agent, None)
        elif self in self.signal.senses:
            self.signal.senses.remove(self)
            self.waiting.clear()

    def tick(self, world: "World", agent: Agent, walls: Sequence[Wall], plan: Plan | None, now: float) -> None:
        options, board = self.options, world.blackboards[agent.id]
        waiting, self.waiting[agent.id] = self.waiting.get(agent.id, []), []
        noises = [noise for noise in waiting if options.accept is None or options.accept(noise.source, agent.id)]
        if heard := hear_noises(agent, noises, options, walls, list(world.safe_areas.values()), plan):
            best, noise = heard[0], noises[heard[0].index]
            values = (
                now,
                noise.position,
                best.loudness,
                noise.kind,
                noise.source,
                best.strength,
                _apparent(best, options),
            )
            _write(board, options, NOISE_MEMORY, values)
        else:
            _forget_if_stale(board, options, NOISE_MEMORY, now)


@dataclass
class World:
    """Objects by id. Add, replace and remove them through the dictionaries, which keep the order of creation."""

    senses: list[SoundsSense | HearingSense] = field(default_factory=list)
    agents: dict[Hashable, Agent] = field(default_factory=dict)
    sounds: dict[Hashable, Sound] = field(default_factory=dict)
    walls: dict[Hashable, Wall] = field(default_factory=dict)
    safe_areas: dict[Hashable, Box] = field(default_factory=dict)
    blackboards: defaultdict[Hashable, Blackboard] = field(default_factory=lambda: defaultdict(dict))
    corners: bool = False  # Whether a sense with a wavelength may be used among these walls.
    corner_height: float | None = None
    storey: Sequence[float] = STOREY

    def remove_agent(self, name: Hashable) -> None:
        """An agent that comes back under this id starts afresh."""
        del self.agents[name]
        self.blackboards.pop(name, None)
        for sense in self.senses:
            if isinstance(sense, HearingSense):
                sense.destroy(name)
                del sense.lost[name]

    def tick(self, now: float, agents: Iterable[Hashable] | None = None) -> None:
        """Run every sense, in order, for the named agents or for all."""
        walls = [replace(wall, id=name) if isinstance(wall, Box) else wall for name, wall in self.walls.items()]
        plan = Plan(walls, self.corner_height, self.storey) if self.corners else None
        for name in self.agents if agents is None else agents:
            for sense in self.senses:
                sense.tick(self, replace(self.agents[name], id=name), walls, plan, now)
