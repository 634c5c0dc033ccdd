"""The ways from a source to a listener: straight, round corners, and round corners through shut doors."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from .geometry import Met, Point
from .laws import bend
from .options import Options
from .plan import Plan, Stop, length_of
from .solids import Spot


@dataclass(frozen=True)
class Way:
    """`share` is what the detour leaves of the loudness, and `corners` run from the listener to the source."""

    distance: float
    walls: float
    apparent: Point
    share: float = 1.0
    corners: tuple[Spot, ...] = ()
    loss_db: float = 0.0

    def left(self, occlusion: float) -> float:
        """The share of loudness that its detour, its walls and their losses leave."""
        return self.share * occlusion**self.walls * 10 ** (-self.loss_db / 20)


def ends_of(plan: Plan, listener: Point, source: Point, options: Options, part: Hashable = None) -> tuple[Stop, Stop]:
    source_margin = options.outline_margin if options.source_margin is None else options.source_margin
    return (
        plan.end((listener[0], listener[2]), options.outline_margin),
        plan.end((source[0], source[2]), source_margin, part),
    )


def _bent(listener: Point, source: Point, length: float, options: Options) -> tuple[float, float]:
    """The distance and the share of a path that measures `length` on the plan."""
    straight = math.dist(listener, source)
    path = max(straight, math.hypot(length, source[1] - listener[1]))  # Rounding must not make it the shorter.
    return path, bend(path - straight, options.wavelength, options.damping)


def way_by(listener: Point, source: Point, corners: Sequence[Spot], doors: Met, options: Options) -> Way:
    """The way by these corners, through shut doors with these sums."""
    spots = [(listener[0], listener[2]), *corners, (source[0], source[2])]
    length = length_of(spots)
    distance, share = _bent(listener, source, length, options)
    height = listener[1] + (source[1] - listener[1]) * (length_of(spots[:2]) / length if length else 0)
    walls = min(doors.walls, options.occlusion_walls) if options.occlusion < 1 else 0.0
    return Way(distance, walls, (corners[0][0], height, corners[0][1]), share, tuple(corners), doors.loss_db)


def way_round(
    plan: Plan,
    listener: Point,
    source: Point,
    options: Options,
    part: Hashable = None,
    through_doors: bool = False,
    matters: Callable[[Way], bool] = lambda way: True,
) -> Way | None:
    """The shortest way by one corner or more, if there is one. The way through doors must enter one.

    A longer way is never louder, so the search ends once even a way through no doors would not be one that `matters`.
    """
    if options.wavelength == 0 or not (plan.covers(listener) and plan.covers(source)):
        return None
    if through_doors and not plan.shut_doors:
        return None

    def length_matters(length: float) -> bool:
        distance, share = _bent(listener, source, length, options)
        return matters(Way(distance, 0.0, source, share))

    chain = plan.shortest(*ends_of(plan, listener, source, options, part), through_doors, length_matters)
    if chain is None:
        return None
    doors = plan.doors_crossed(chain) if through_doors else Met()
    if through_doors and not any(doors):
        return None
    return way_by(listener, source, [stop.spot for stop in chain[1:-1]], doors, options)
