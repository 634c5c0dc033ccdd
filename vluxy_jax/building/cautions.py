"""What may make the judgement of a building mean less than it seems to."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import shapely

from .._checks import listed
from ..levels.building import leaves_in
from ..levels.cracks import places_of, slits_in
from ..levels.features import Room
from ..levels.openings import SNAP
from ..levels.scene import Scene, frame_of, plan_of, sound_names_of

_ON_A_DOOR = 0.002
_MOST_NAMED = 5


def warnings_on(scene: Scene, rooms: Sequence[Room], lost: Sequence[Room], floor: Any) -> Iterator[str]:
    plan, names = plan_of(scene), np.array(sound_names_of(scene), object)
    if lost:
        yield f"not judged, for want of floor on which to stand: {listed([room.name for room in lost], _MOST_NAMED)}"
    if any(room.shape.area for room in plan.rooms):
        rest = shapely.difference(floor, shapely.union_all([room.shape for room in rooms])).area
        if rest >= 1:
            yield f"about {rest:,.0f} m2 of the floor lies in none of the plan's rooms, and is not judged"
    if len(slits := slits_in(plan._air, SNAP)):
        yield f"sound passes gaps under {SNAP:g} m wide as it would a doorway; close any slip at {places_of(slits)}"
    points = frame_of(scene).from_above(scene.emitters.position)
    if len(buried := names[~plan.is_open(points)]):
        which = listed(buried, _MOST_NAMED)
        yield f"a sounder in a wall must pass it to reach its own room; move to the wall's face: {which}"
    doors = shapely.STRtree(shapely.linestrings(leaves_in(plan)))
    if len(on_doors := names[np.unique(doors.query(shapely.points(points), "dwithin", _ON_A_DOOR)[0])]):
        which = listed(on_doors, _MOST_NAMED)
        yield f"a sounder on the line of a door is heard on both sides; move to one side: {which}"
