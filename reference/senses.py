"""What one agent hears at one moment.

Each sense returns every source that is heard, best first: the winner is the first, and the k loudest are the first k.
Options are given with each agent, so agents may differ in any of them.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial

from .geometry import Box, Point, Wall, entered, finite, same, sum_of
from .laws import attenuate, is_number, reach, strength
from .options import HearingOptions, Options, SoundsOptions
from .plan import Plan
from .solids import Spot
from .ways import Way, way_round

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
    _: KW_ONLY
    apparent: Point | None = field(default=None, compare=False)  # Where it seems to come from.
    corners: tuple[Spot, ...] = ()  # Of its path, from the listener on. The straight way has none.
    loss_db: float = 0.0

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


def _straight_way(agent: Agent, source: Point, walls: Sequence[Wall], options: Options, part: Hashable) -> Way:
    if options.occlusion == 1:
        walls = [wall for wall in walls if wall.loss_db > 0]
    margins = {"margin": options.margin, "outline_margin": options.outline_margin}
    met = sum_of(entered(agent.position, source, walls, owner=agent.id, part=part, **margins))
    weight = min(met.walls, options.occlusion_walls) if options.occlusion < 1 else 0.0
    return Way(math.dist(agent.position, source), weight, source, loss_db=met.loss_db)


def _require_plan(options: Options, walls: Sequence[Wall], plan: Plan | None) -> None:
    if options.wavelength > 0 and walls and plan is None:
        raise ValueError("a wavelength needs the walls' corners: pass plan=Plan(walls), or give the World corners=True")


def _by_best_way(
    judge: Callable[[Way], Heard | None],
    agent: Agent,
    source: Point,
    part: Hashable,
    options: Options,
    walls: Sequence[Wall],
    plan: Plan | None,
) -> Heard | None:
    """Of the ways that `judge` hears: the louder, then the shorter, then straight, then the one that opens no door."""
    best = judge(_straight_way(agent, source, walls, options, part))

    def is_better(way: Way) -> bool:
        heard = judge(way)
        return heard is not None and (best is None or heard.rank() < best.rank())

    if plan is not None:
        for through_doors in (False, True):
            way = way_round(plan, agent.position, source, options, part, through_doors, matters=is_better)
            if way is not None and is_better(way):
                best = judge(way)
    return best


def _judge_sound(index: int, emitter: Emitter, options: SoundsOptions, way: Way) -> Heard | None:
    loudness = emitter.open_air(way.distance) * way.left(options.occlusion)
    if loudness >= options.threshold:
        return Heard(
            index, loudness, way.distance, way.walls, apparent=way.apparent, corners=way.corners, loss_db=way.loss_db
        )
    return None


def _judge_noise(index: int, noise: Noise, options: HearingOptions, way: Way) -> Heard | None:
    loudness = noise.loudness * way.left(options.occlusion)
    felt = strength(loudness, way.distance, options.range)
    if way.distance <= reach(loudness, options.range) and felt >= options.min_strength:
        return Heard(
            index,
            loudness,
            way.distance,
            way.walls,
            felt,
            apparent=way.apparent,
            corners=way.corners,
            loss_db=way.loss_db,
        )
    return None


def hear_sounds(
    agent: Agent,
    emitters: Iterable[Emitter],
    options: SoundsOptions,
    walls: Sequence[Wall] = (),
    plan: Plan | None = None,
) -> list[Heard]:
    """The sounds that `agent` hears, best first. `emitters` are in the order of creation."""
    _require_plan(options, walls, plan)
    heard = []
    for index, emitter in enumerate(emitters):
        if not _listens(agent, emitter, emitter.owner) or same(emitter.owner, agent.id):
            continue
        # Left out even at Threshold 0, which does hear a sound that has only faded to nothing.
        if not emitter.volume > 0 or emitter.gain == 0:
            continue
        if math.isnan(emitter.min_distance) or math.isnan(emitter.max_distance):
            continue
        judge = partial(_judge_sound, index, emitter, options)
        if best := _by_best_way(judge, agent, emitter.position, emitter.part, options, walls, plan):
            heard.append(best)
    return sorted(heard, key=Heard.rank)


def hear_noises(
    agent: Agent,
    noises: Iterable[Noise],
    options: HearingOptions,
    walls: Sequence[Wall] = (),
    safe_areas: Sequence[Box] = (),
    plan: Plan | None = None,
) -> list[Heard]:
    """The noises that `agent` hears, best first. `noises` are in the order of firing."""
    _require_plan(options, walls, plan)
    heard = []
    for index, noise in enumerate(noises):
        if not _listens(agent, noise, noise.source) or not noise.loudness >= 0:
            continue
        if not options.hear_own and same(noise.source, agent.id):
            continue
        if any(area.contains(noise.position) for area in safe_areas):
            continue
        judge = partial(_judge_noise, index, noise, options)
        if best := _by_best_way(judge, agent, noise.position, None, options, walls, plan):
            heard.append(best)
    return sorted(heard, key=Heard.rank)
