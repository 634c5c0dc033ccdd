"""What is heard at a spot and why, the path that it takes, and what is in its way."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely

from .. import metres
from ..building import furniture_within
from ..levels.building import Building
from ..levels.frame import Floats
from ..levels.listening import best_first
from ..levels.plan import Plan
from ..levels.polygons import GRAIN, grown, polygons_in, without
from ..levels.scene import part_of, plan_of
from ..senses import Verdict
from ..senses.explain import Reason
from .sources import Point
from .view import View
from .walls import Box, EditedWalls

_MOST_EXPLAINED = 16
_MOST_BLOCKERS = 12
_FATES = {
    Reason.HEARD: "heard",
    Reason.QUIETER: "audible, but quieter",
    Reason.FARTHER: "as loud, but farther",
    Reason.LATER: "as loud, but later in the list",
    Reason.FAINT: "too faint, even in open air",
    Reason.WALLS: "muffled by walls",
}


class Blocker(NamedTuple):
    """A wall in the way. At most one of its last three fields says how sound can be let through it."""

    name: str
    about: str
    path: str | None = None  # of a part
    door: str | None = None
    box: Box | None = None  # round a solid that stands free


class Spot(NamedTuple):
    position: Point
    verdicts: list[Verdict]  # best first
    shown: Verdict | None  # the one whose path is drawn
    line: Floats  # from the listener to that source, in the file's coordinates

    @property
    def heard(self) -> Verdict | None:
        return next((each for each in self.verdicts if each.reason == Reason.HEARD), None)


def _likeliest(view: View, position: Point) -> list[int]:
    """Rows of the winner, the traced source, and those that would be loudest with no walls and an Inverse roll-off."""
    [winner] = view.winners_at([position])

    def promise(row: int) -> tuple[bool, bool, float]:
        each = view.playing[row]
        distance = max(math.dist(each.position, position), each.min_distance, 1e-6)
        level = each.volume * each.multiplier * each.min_distance / distance
        return row == winner, each.name == view.traced, 0 if each.mode and distance >= each.max_distance else level

    return sorted(sorted(range(len(view.playing)), key=promise)[-_MOST_EXPLAINED:])


def spot_at(view: View, position: Point) -> Spot:
    """An explanation tries every wall with every source, so it is given only a few of them."""
    rows = _likeliest(view, position)
    listening = view.listening_to([view.playing[row] for row in rows], _MOST_EXPLAINED)
    [verdicts] = listening.explain(view.scene.agents([position]))
    verdicts = best_first([replace(each, index=row) for each, row in zip(verdicts, rows, strict=False)])
    if not verdicts:
        return Spot(position, [], None, np.array([position]))
    shown = next((each for each in verdicts if each.name == view.traced), verdicts[0])
    return Spot(position, verdicts, shown, np.array([position, *shown.corners, view.playing[shown.index].position]))


def table_of(view: View, verdicts: list[Verdict]) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """A header, and a row for each verdict, which has its name and then the digits of `vluxy hear`."""
    header = "dB" if view.in_db else "loudness", "m" if view.is_plan else "studs", "walls", "verdict"
    rows: list[tuple[str, ...]] = []
    for each in verdicts:
        level = f"{metres.to_db(each.loudness):.1f}" if view.in_db else f"{each.loudness:.4g}"
        is_bent = each.reason == Reason.WALLS and each.corners
        fate = "too faint after going round walls" if is_bent else _FATES.get(each.reason, each.why)
        rows.append((view.playing[each.index].name, level, f"{each.distance:.2f}", f"{each.walls:g}", fate))
    return header, rows


def blockers_of(view: View, verdict: Verdict) -> list[Blocker]:
    """The nearest to the listener, in order."""
    rows = verdict.crossed[:_MOST_BLOCKERS]
    if (plan := view.scene.plan) is not None:
        return [_on_plan(view, plan, row) for row in rows]
    return [_in_level(view, row, name) for row, name in zip(rows, verdict.crossed_names, strict=False)]


def _numbers(values: Floats, between: str = ", ") -> str:
    return between.join(f"{round(float(each), 2) + 0:.12g}" for each in values)


def _in_level(view: View, row: int, name: str) -> Blocker:
    if (part := part_of(view.scene, row)) is None:
        return Blocker(name, "the level's ground, which always blocks")
    about = f"{_numbers(part.size, ' by ')}, at {_numbers(part.position)}"
    return Blocker(part.id, about, path=view.walls.opened.part_paths[row])


def _on_plan(view: View, plan: Plan, row: int) -> Blocker:
    (name, loss), (start, end) = plan._about(row), plan.edges[row]
    about = f"from {_numbers(start)} to {_numbers(end)}" + ("" if loss is None else f", which takes {loss:g} dB")
    if isinstance(plan, Building) and plan.door_of_edge[row] >= 0:
        return Blocker(name, about, door=view.walls.doors[plan.door_of_edge[row]])
    box = _box_round(view.walls, shapely.Point((start + end) / 2))
    return Blocker(name or ("Wall" if box is None else "Free-standing solid"), about, box=box)


@lru_cache(1)
def _solids(walls: EditedWalls) -> np.ndarray:
    """Those that touch are one."""
    plan = plan_of(walls.scene)
    return polygons_in(shapely.union_all(grown(polygons_in(without(plan.footprint, plan._air)), 10 * GRAIN)))


@lru_cache(4 * _MOST_BLOCKERS)
def _box_round(walls: EditedWalls, point: shapely.Point) -> Box | None:
    """The rectangle by which `--furniture` would pick the solid at this point, if it can."""
    solids = _solids(walls)
    for solid in solids[shapely.dwithin(solids, point, 100 * GRAIN)][:1]:
        low, high = np.reshape(solid.bounds, (2, 2)) * 100
        box = tuple((np.concatenate([np.floor(low), np.ceil(high)]) / 100).tolist())
        if any(shapely.dwithin(each.shape, point, 100 * GRAIN) for each in furniture_within(walls.scene, box)):
            return box
    return None
