"""The ways round that float32 might take for the shortest: those that tie, and those that a nudge opens."""

import heapq
import math

from reference.geometry import Met
from reference.plan import Stop, length_of
from reference.ways import ends_of, way_by

TIE = 1e-5  # Of a path's length.
NUDGE = 1e-4  # A tenth of the clearance, so that no nudge passes a corner.
# No wall of a grid runs along any of these.
NUDGES = [(NUDGE * math.cos(angle), 0, NUDGE * math.sin(angle)) for angle in (0.4, 2.0, 3.6, 5.2)]


def tied_chains(plan, shortest, through_doors):
    """Chains as short as this one: the best for each first corner, last corner and sums of doors."""
    listener, source = shortest[0], shortest[-1]
    length = length_of(stop.spot for stop in shortest)
    limit, slack = length * (1 + TIE), length * TIE
    remaining = {stop.spot: math.dist(stop.spot, source.spot) for stop in plan.corners(through_doors)}
    spots = [spot for spot, rest in remaining.items() if math.dist(listener.spot, spot) + rest <= limit]
    queue, nearest, seen = [], {}, set()

    def doors(chain):
        return plan.doors_crossed(chain) if through_doors else Met()

    def offer_legs(so_far, corners):
        for spot in spots:
            reached = so_far + math.dist(corners[-1] if corners else listener.spot, spot)
            if reached + remaining[spot] <= limit and spot not in corners:
                heapq.heappush(queue, (reached, (*corners, spot)))

    offer_legs(0.0, ())
    while queue:
        reached, corners = heapq.heappop(queue)
        spot, previous = corners[-1], Stop(corners[-2]) if len(corners) > 1 else listener
        if reached > nearest.get(spot, math.inf) + slack:
            continue
        if not plan.is_open(spot, previous.spot, previous.ignored, through_doors):
            continue
        nearest.setdefault(spot, reached)
        chain = [listener, *map(Stop, corners)]
        if (state := (corners[0], spot, doors(chain))) not in seen:
            seen.add(state)
            if plan.is_open(spot, source.spot, source.ignored, through_doors):
                yield corners, doors([*chain, source])
            offer_legs(reached, corners)


def close_ways(plan, listener, source, options, part, through_doors, longest, *, nudged):
    """Each `Way` that could be given for the shortest, with None among them if it could be that there is none."""
    if not (plan.covers(listener) and plan.covers(source)) or (through_doors and not plan.shut_doors):
        return [None]
    places = [(listener, source)]
    for nudge in NUDGES if nudged else ():
        places += [(_moved(listener, nudge), source), (listener, _moved(source, nudge))]
    ways = {}
    for ends in places:
        shortest = plan.shortest(*ends_of(plan, *ends, options, part), through_doors, lambda length: length <= longest)
        for path in tied_chains(plan, shortest, through_doors) if shortest else [None]:
            is_way = path and (any(path[1]) or not through_doors)
            ways[path] = way_by(listener, source, *path, options) if is_way else None
    return list(ways.values())


def _moved(point, nudge):
    return [value + step for value, step in zip(point, nudge, strict=True)]
