"""The shortest chain of open legs between a listener and a source.

A leg between two corners must be a tangent at both. No other could shorten a chain, unless one of its ends passes
through a wall. Time is saved only by testing a leg when the search comes to it, by remembering the answer, and by
keeping sides in buckets.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

from .geometry import Edge, Met, Point, Wall, same, sum_of
from .shaped import Shaped
from .solids import CRACK, Corner, Side, Spot, blocks, corners_of, has_free_end, is_clockwise, off_doors, sides_of

STOREY = (6.0, 10.0)


@dataclass(frozen=True)
class Stop:
    """A place where a leg starts or ends. The `ignored` sides neither block that leg nor count on it."""

    spot: Spot
    ignored: frozenset[Side] = frozenset()


class Buckets:
    """Sides by the cells of a grid, so that a leg meets only those that are near it."""

    def __init__(self, sides: Sequence[Side]) -> None:
        spots = [spot for side in sides for spot in (side.start, side.end)] or [(0.0, 0.0)]
        # No two sides or corners are farther apart than this.
        self.span = 1 + math.hypot(*(max(values) - min(values) for values in zip(*spots, strict=True)))
        self.step = self.span / (1 + 2 * math.isqrt(len(sides)))
        self.cells: defaultdict[tuple[int, int], list[Side]] = defaultdict(list)
        # Any point of a leg is within half a step of a place at which `along` looks.
        reach = 0.51 * self.step
        for side in sides:
            ranges = [
                range(int((min(ends) - reach) // self.step), int((max(ends) + reach) // self.step) + 1)
                for ends in zip(side.start, side.end, strict=True)
            ]
            for column, row in product(*ranges):
                self.cells[column, row].append(side)

    def along(self, corner: Spot, to: Spot) -> Iterator[Side]:
        """Every side that the leg touches, among others. Some come more than once."""
        length = math.dist(corner, to)
        x, z = corner[0] / self.step, corner[1] / self.step
        dx, dz = (to[0] - corner[0]) / (length or 1), (to[1] - corner[1]) / (length or 1)
        for steps in range(round(min(length, self.span) / self.step) + 1):
            yield from self.cells.get((math.floor(x + steps * dx), math.floor(z + steps * dz)), ())


def _solid_of(wall: Wall) -> Hashable:
    """Each box is a solid. So are the fixed edges of an outline, and so are its doors."""
    return (wall.outline, wall.door) if isinstance(wall, Edge) else id(wall)


class Plan:
    """The walls as sound goes round them, with each door as it is now.

    Boxes of finite height are cut at `height`. The plan then covers from `storey[0]` below it to `storey[1]` above.
    """

    def __init__(self, walls: Iterable[Wall], height: float | None = None, storey: Sequence[float] = STOREY) -> None:
        self.height, self.storey = height, storey
        solids: defaultdict[Hashable, list[Side]] = defaultdict(list)
        for wall in walls:
            solids[_solid_of(wall)] += sides_of(wall, height)
        self.sides = [side for sides in solids.values() for side in sides if blocks(side.wall)]
        self.shut_doors = [side for side in self.sides if side.wall.door]
        self._buckets = Buckets([side for sides in solids.values() for side in sides])

        # For each solid that can bury a corner, whether all that surrounds it is solid.
        self._surrounds = {
            solid: is_clockwise(sides)
            for solid, sides in solids.items()
            if sides and not sides[0].wall.door and not has_free_end(sides)
        }

        self._corners: defaultdict[Spot, list[Corner]] = defaultdict(list)  # Two may be in one place.
        for sides in solids.values():
            for corner in (off_doors(each, self._buckets.along(each.spot, each.spot)) for each in corners_of(sides)):
                if blocks(corner.side.wall) and not self._is_buried(corner.spot):
                    self._corners[corner.spot].append(corner)

        self.is_open = cache(self._is_open)
        self.end = cache(self._end)

    def _is_buried(self, spot: Spot) -> bool:
        """Whether a corner is in or on a fixed solid."""
        winding = Counter(solid for solid, is_solid in self._surrounds.items() if is_solid)
        for side in set(self._buckets.along(spot, (spot[0] + self._buckets.span, spot[1]))):
            if (solid := _solid_of(side.wall)) in self._surrounds:
                if side.touches(spot, spot):
                    return True
                winding[solid] += side.winding(spot)
        return any(count > 0 for count in winding.values())

    def covers(self, point: Point) -> bool:
        """Whether a point is on this storey."""
        return self.height is None or self.height - self.storey[0] <= point[1] <= self.height + self.storey[1]

    def corners(self, through_doors: bool = False) -> list[Stop]:
        return [
            Stop(spot)
            for spot, corners in sorted(self._corners.items())
            if not (through_doors and all(corner.side.wall.door for corner in corners))
        ]

    def _is_tangent(self, a: Spot, b: Spot) -> bool:
        return all(
            any(corner.is_grazed_from(there) for corner in self._corners[here]) for here, there in [(a, b), (b, a)]
        )

    def _end(self, spot: Spot, margin: float, part: Hashable = None) -> Stop:
        """A listener or a source, which ignores the sides that it stands against and those of its own `part`."""
        near = (side for side in self.sides if same(side.wall.id, part) or side.distance_to(spot) <= margin + side.skin)
        return Stop(spot, frozenset(near))

    def _is_open(self, corner: Spot, to: Spot, ignored: frozenset[Side], through_doors: bool) -> bool:
        """Whether the leg from a corner touches nothing."""
        for side in self._buckets.along(corner, to):
            is_there = not side.wall.door or (blocks(side.wall) and not through_doors)
            if is_there and side.touches(corner, to) and side not in ignored:
                return False
        return True

    def doors_crossed(self, chain: Sequence[Stop]) -> Met:
        """The sums over the shut doors that a chain from a listener enters."""
        legs = [self._doors_entered(a, b) for a, b in pairwise(chain)]
        if legs and not legs[0] and chain[0].ignored:
            # A listener who leans on a door has passed its near face unseen, so the far one counts.
            legs[0] = self._doors_entered(chain[1], chain[0])
        return sum_of([door for leg in legs for door in leg])

    def _doors_entered(self, a: Stop, b: Stop) -> list[Wall]:
        entries = sorted(
            (
                (side.distance_along(a.spot, b.spot), side.wall)
                for side in self.shut_doors
                if side not in a.ignored and side not in b.ignored and side.is_entered(a.spot, b.spot)
            ),
            key=lambda entry: entry[0],
        )

        def is_from_another_piece(number: int) -> bool:
            distance, door = entries[number]
            share = (distance - CRACK) / math.dist(a.spot, b.spot)
            spot = a.spot[0] + share * (b.spot[0] - a.spot[0]), a.spot[1] + share * (b.spot[1] - a.spot[1])
            is_within = sum(side.winding(spot) for side in self.shut_doors if side.wall is door) > 0
            return is_within or any(wall is door and at > distance - CRACK for at, wall in entries[:number])

        return [
            door
            for number, (_, door) in enumerate(entries)
            if not (isinstance(door, Shaped) and is_from_another_piece(number))
        ]

    def shortest(
        self,
        listener: Stop,
        source: Stop,
        through_doors: bool = False,
        matters: Callable[[float], bool] = lambda length: True,
    ) -> list[Stop] | None:
        """The listener, at least one corner, and the source; or None if no chain joins them.

        This is A*. It gives up at the first length for which `matters` is false, as it must be for all longer ones.
        """
        if not matters(math.dist(listener.spot, source.spot)):
            return None
        remaining = {stop.spot: math.dist(stop.spot, source.spot) for stop in self.corners(through_doors)}
        unreached = {spot for spot, rest in remaining.items() if matters(math.dist(listener.spot, spot) + rest)}

        # Untested legs, each as the least that a chain by it could measure, its corner, and the corners before that.
        queue: list[tuple[float, Spot, tuple[Spot, ...]]] = []

        def offer_legs(corners: tuple[Spot, ...]) -> None:
            spots = [listener.spot, *corners]
            so_far = length_of(spots)
            for spot in unreached:
                heapq.heappush(queue, (so_far + math.dist(spots[-1], spot) + remaining[spot], spot, corners))

        offer_legs(())
        while queue:
            least, spot, before = heapq.heappop(queue)
            if spot not in unreached:
                continue
            previous = Stop(before[-1]) if before else listener
            if before and not self._is_tangent(spot, previous.spot):
                continue
            if not self.is_open(spot, previous.spot, previous.ignored, through_doors):
                continue
            if not matters(least):
                break
            if self.is_open(spot, source.spot, source.ignored, through_doors):
                return [listener, *map(Stop, before), Stop(spot), source]
            unreached.remove(spot)
            offer_legs((*before, spot))
        return None


def length_of(spots: Iterable[Spot]) -> float:
    return sum(math.dist(a, b) for a, b in pairwise(spots))
