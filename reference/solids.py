"""Walls seen from above: the sides of their solids, and the corners that sound bends round. A spot is (x, z)."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from .geometry import Box, Edge, Wall, finite, fixed_point
from .shaped import Shaped
from .terrain import Terrain

Spot = tuple[float, float]

CLEARANCE = 0.001  # Between a vertex and its corner.
SKIN = 0.05  # Sliced boxes grow by this, which closes the cracks between them.
CRACK = 0.002  # Pieces of one wall that are nearer to each other than this are joined.
ENDLESS = 1e9  # Stands for an infinite width.
SIDES = 32  # Of the polygon that stands for a circle, and lies round it.


def turn(a: Spot, b: Spot, c: Spot) -> float:
    """Positive if `c` is to the left of the line from `a` to `b`, and negative if it is to the right."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


@dataclass(frozen=True, eq=False)
class Side:
    """A directed edge of `wall`, with the solid on its left."""

    start: Spot
    end: Spot
    wall: Wall
    skin: float = 0.0

    @property
    def heading(self) -> Spot:
        length = math.dist(self.start, self.end)
        return (self.end[0] - self.start[0]) / length, (self.end[1] - self.start[1]) / length

    def distance_to(self, spot: Spot) -> float:
        (dx, dz), x, z = self.heading, spot[0] - self.start[0], spot[1] - self.start[1]
        if 0 < x * dx + z * dz < math.dist(self.start, self.end):
            return abs(x * dz - z * dx)
        return min(math.dist(spot, self.start), math.dist(spot, self.end))

    def touches(self, a: Spot, b: Spot) -> bool:
        """Whether it has any point in common with the segment from `a` to `b`."""
        start, end = self.start, self.end
        first, second = turn(a, b, start), turn(a, b, end)
        if first == second == 0:  # All on one line, along which tuples are in order.
            return turn(start, end, a) == 0 and min(a, b) <= max(start, end) and min(start, end) <= max(a, b)
        return first * second <= 0 and turn(start, end, a) * turn(start, end, b) <= 0

    def is_entered(self, a: Spot, b: Spot) -> bool:
        """Whether going from `a` up to `b` passes from open into solid, by the rule of `Edge.entry`."""
        straddles = turn(a, b, self.start) > 0 >= turn(a, b, self.end)
        return straddles and turn(self.start, self.end, a) <= 0 < turn(self.start, self.end, b)

    def distance_along(self, a: Spot, b: Spot) -> float:
        """How far from `a` it lies on a segment that crosses it."""
        before, after = turn(self.start, self.end, a), turn(self.start, self.end, b)
        return math.dist(a, b) * before / (before - after)

    def winding(self, spot: Spot) -> int:
        """Its part in the winding number of `spot`, counted on the ray along x."""
        side = turn(self.start, self.end, spot)
        if self.start[1] <= spot[1] < self.end[1] and side > 0:
            return 1
        return -1 if self.end[1] <= spot[1] < self.start[1] and side < 0 else 0


@dataclass(frozen=True)
class Corner:
    spot: Spot
    away: Spot  # The bisector, which points out of the solid.
    sharpness: float  # The sine of half the angle by which the sides turn, and what the clearance adds to that.
    side: Side  # The one that ends here, if any does.

    def is_grazed_from(self, spot: Spot) -> bool:
        """Whether the line from `spot` passes the solid by, to within the clearance of both its ends."""
        along = (self.spot[0] - spot[0]) * self.away[0] + (self.spot[1] - spot[1]) * self.away[1]
        return abs(along) <= self.sharpness * math.dist(spot, self.spot) + 3 * CLEARANCE


def blocks(wall: Wall) -> bool:
    """Whether a wall stands in the way now. For a door, this is being shut."""
    return wall.active and (fixed_point(wall.weight) > 0 or fixed_point(wall.loss_db) > 0)


def sides_of(wall: Wall, height: float | None) -> list[Side]:
    """The sides that a wall has on the plan at `height`. A door has them whether it is shut or open."""
    if not (wall.door or blocks(wall)):
        return []
    if isinstance(wall, Terrain):
        raise ValueError("the reference does not cut Terrain for a plan; give it the edges of the cut")
    if isinstance(wall, Edge):
        start, end = (wall.start[0], wall.start[1]), (wall.end[0], wall.end[1])
        return [Side(start, end, wall)] if finite(start, end) and start != end else []
    if wall.owner is not None or not wall.is_defined():
        return []
    if wall.size[1] == math.inf:
        skin, sections = 0.0, _sections(wall, 0.0, wall.position[1])
    elif height is None:
        raise ValueError("a box of finite height needs the height at which to cut it")
    else:
        skin, sections = SKIN, _sections(wall, SKIN, height) if any(_sections(wall, 0.0, height)) else []
    rings = map(_convex_hull, sections)
    return [Side(*ends, wall, skin) for ring in rings for ends in zip(ring, ring[1:] + ring[:1], strict=True)]


def _sections(wall: Box, skin: float, height: float) -> list[list[Spot]]:
    """For each convex piece of a wall whose box has grown by `skin`, spots whose hull is its section."""
    if not isinstance(wall, Shaped):
        if wall.size[1] == math.inf:
            return [[(x, z) for x, _, z in _vertices(wall, (wall.size[0], 0, wall.size[2])).values()]]
        return [_section(wall, [size + 2 * skin for size in wall.size], height)]
    half = [min(length + skin, ENDLESS) for length in wall.half]
    angles = [(2 * side + 1) * math.pi / SIDES for side in range(SIDES)]
    ring = [(math.cos(angle) / math.cos(angles[0]), math.sin(angle) / math.cos(angles[0])) for angle in angles]
    if 0 in wall.round_axes:
        x, y, z = wall.position
        square = half[2] ** 2 - (height - y) ** 2
        return [[(x + dx * math.sqrt(square), z + dz * math.sqrt(square)) for dx, dz in ring if square > 0]]

    def in_world(point: Sequence[float]) -> list[float]:
        return [
            centre + sum(x * reach * share for x, reach, share in zip(point, half, row, strict=True))
            for centre, row in zip(wall.position, wall.rotation, strict=True)
        ]

    pieces = wall.pieces or [[(x, y, z) for x in (-1.0, 1.0) for y, z in ring]]
    return [_crossings(combinations(map(in_world, piece), 2), height) for piece in pieces]


def _vertices(box: Box, size: Sequence[float]) -> dict[tuple[int, ...], list[float]]:
    """The box's vertices if it had this size, by their signs along its axes."""
    half = [min(length / 2, ENDLESS) for length in size]
    return {
        signs: [
            centre + sum(sign * reach * share for sign, reach, share in zip(signs, half, row, strict=True))
            for centre, row in zip(box.position, box.rotation, strict=True)
        ]
        for signs in product((-1, 1), repeat=3)
    }


def _section(box: Box, size: Sequence[float], height: float) -> list[Spot]:
    """Where the box's twelve edges pass from `height` or below to above it."""
    pairs = combinations(_vertices(box, size).items(), 2)
    return _crossings(((a, b) for (signs, a), (others, b) in pairs if math.dist(signs, others) == 2), height)


def _crossings(lines: Iterable[tuple[Sequence[float], Sequence[float]]], height: float) -> list[Spot]:
    spots = []
    for a, b in lines:
        low, high = (a, b) if a[1] <= b[1] else (b, a)
        if low[1] <= height < high[1]:
            share = (height - low[1]) / (high[1] - low[1])
            spots.append((low[0] + share * (high[0] - low[0]), low[2] + share * (high[2] - low[2])))
    return spots


def _convex_hull(spots: Iterable[Spot]) -> list[Spot]:
    """Counter-clockwise. A box with no thickness has two vertices, and a mere point has none."""

    def half(ordered: list[Spot]) -> list[Spot]:
        chain: list[Spot] = []
        for spot in ordered:
            while len(chain) > 1 and turn(chain[-2], chain[-1], spot) <= 0:
                chain.pop()
            chain.append(spot)
        return chain[:-1]

    ordered = sorted(set(spots))
    return half(ordered) + half(ordered[::-1])


def has_free_end(sides: Sequence[Side]) -> bool:
    return {side.start for side in sides} != {side.end for side in sides}


def is_clockwise(sides: Sequence[Side]) -> bool:
    """Whether the signed area is negative. The sum is exact, so that edges which go there and back enclose nothing."""
    return math.fsum(turn(sides[0].start, side.start, side.end) for side in sides) < 0


def corners_of(sides: Sequence[Side]) -> Iterator[Corner]:
    """A corner beyond each convex vertex and free end of one solid.

    Fixed edges that do not close have no solid behind them, so each of their bends is convex on one side.
    """
    leaving = defaultdict(list)
    for side in sides:
        leaving[side.start].append(side)
    ends = {side.end for side in sides}
    is_thin = has_free_end(sides) and not sides[0].wall.door
    for side in sides:
        ax, az = side.heading
        if side.start not in ends:
            yield _beyond(side.start, -ax, -az, side, 1)
        if not leaving[side.end]:
            yield _beyond(side.end, ax, az, side, 1)
        for following in leaving[side.end]:
            (bx, bz), bend = following.heading, turn(side.start, side.end, following.end)
            if bend > 0 or (bend == 0 and ax * bx + az * bz < 0) or (bend < 0 and is_thin):
                outer, sharpness = -1 if bend < 0 else 1, math.hypot(ax - bx, az - bz) / 2
                sharpness += CLEARANCE / min(math.dist(each.start, each.end) for each in (side, following))
                # The sum of the normals and the difference of the headings both lie along the bisector. The one
                # vanishes at a U-turn and the other on a straight wall, but never both.
                away = outer * (az + bz) + (ax - bx), (az - bz) - outer * (ax + bx)
                yield _beyond(side.end, *away, side, sharpness)


def off_doors(corner: Corner, sides: Iterable[Side]) -> Corner:
    """A corner that lies on a door is moved a little to one side of it, the same whichever way the door runs."""
    for side in sides:
        if side.wall.door and side.distance_to(corner.spot) <= 2e-5:
            dx, dz = side.heading
            step = math.copysign(1e-4, 0.37 * dx - dz)
            return replace(corner, spot=(corner.spot[0] - step * dz, corner.spot[1] + step * dx))
    return corner


def _beyond(vertex: Spot, dx: float, dz: float, side: Side, sharpness: float) -> Corner:
    dx, dz = dx / math.hypot(dx, dz), dz / math.hypot(dx, dz)
    return Corner((vertex[0] + dx * CLEARANCE, vertex[1] + dz * CLEARANCE), (dx, dz), sharpness, side)
