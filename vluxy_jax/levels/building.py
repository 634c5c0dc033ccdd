"""Plans that have walls of their own, furniture, doors, rooms or sounders."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
import shapely
from numpy.typing import NDArray

from .._checks import check_limit, listed
from ..scene import Outline
from .areas import plan_from_area
from .cracks import CRACK, places_of, slits_in
from .features import DOOR_LOSS_DB, Door, Drawing, Feature, Furniture, Room, Sounder, Wall
from .frame import Floats
from .openings import SNAP, leaves_of
from .plan import Plan
from .polygons import edges_of, filled, grown, joined, without
from .solids import faces_of, shape_of, solids_of

FEATURES = 100_000
_WIDEST_ENTRANCE = 3  # metres, of a building that is drawn with no floor


def plan_from_drawing(drawing: Drawing, open_boundary: bool = False) -> Plan:
    check_limit(len(drawing.features), FEATURES, "walls, doors and other features in a plan")
    notes = drawing.notes
    if not drawing.floors:
        notes += ("no floor is drawn, so the floor is all that the walls, doors and rooms enclose",)
    floor = joined(drawing.floors) if drawing.floors else _enclosed_by(drawing.features)
    cracks = slits_in(floor, CRACK)
    bare = plan_from_area(without(floor, joined(cracks)), open_boundary)
    bare.notes, bare.warnings = notes + _note_on(cracks), drawing.warnings
    return with_features(bare, drawing.features)


def _note_on(cracks: Any) -> tuple[str, ...]:
    return (f"closed the cracks that are under {CRACK:g} m wide, at {places_of(cracks)}",) if len(cracks) else ()


def _enclosed_by(features: Sequence[Feature]) -> Any:
    walls = [shape_of(each) for each in features if isinstance(each, Wall)]
    doors = [shapely.LineString([each.start, each.end]) for each in features if isinstance(each, Door)]
    rooms = [each.shape for each in features if isinstance(each, Room) and each.shape.area]
    reach = _WIDEST_ENTRANCE / 2
    area = grown(filled(shapely.union_all(grown([*walls, *doors, *rooms], reach))), -reach)
    if grown(without(area, joined(walls)), -SNAP).is_empty:
        raise ValueError("there is no floor, and no walls enclose one; draw the area in which people can walk")
    return area


def with_features(plan: Plan, features: Iterable[Feature]) -> Plan:
    """A plan that has these too."""
    features = tuple(features)
    for each in features:
        if not isinstance(each, Feature):
            raise TypeError(f"a plan takes a Wall, Furniture, Door, Room or Sounder, not {each!r:.60}")
    if not features:
        return plan
    check_limit(len(plan.features) + len(features), FEATURES, "walls, doors and other features in a plan")
    every = _named((*plan.features, *features))
    if all(isinstance(each, Room | Sounder) for each in features):
        return _with_same_edges(plan, every)
    return Building(plan.bare if isinstance(plan, Building) else plan, every)


def with_doors_as(plan: Plan, doors: Iterable[Door]) -> Plan:
    """A plan whose doors, which are in the same places, are open, shut or as heavy as these."""
    changed = iter(doors)
    plan = _with_same_edges(plan, tuple(next(changed) if isinstance(each, Door) else each for each in plan.features))
    vars(plan).pop("outline", None)
    return plan


def without_sounders(plan: Plan, rows: Iterable[int]) -> Plan:
    sounders = plan.sounders
    gone = {id(sounders[row]) for row in rows}
    return _with_same_edges(plan, tuple(each for each in plan.features if id(each) not in gone))


def _with_same_edges(plan: Plan, features: tuple[Feature, ...]) -> Plan:
    plan = copy.copy(plan)
    plan.features = features
    return plan


def _named(features: Sequence[Feature]) -> tuple[Feature, ...]:
    """Doors, rooms and sounders that have no name are numbered."""
    counts, named = dict.fromkeys((Door, Room, Sounder), 0), []
    for each in features:
        if (kind := type(each)) in counts:
            counts[kind] += 1
            each = each if each.name else replace(each, name=f"{kind.__name__} {counts[kind]}")
        named.append(each)
    return tuple(named)


def leaves_in(plan: Plan) -> Floats:
    """`[N, 2, 2]`: its doors, as they were fitted to their openings."""
    return plan.leaves if isinstance(plan, Building) else np.zeros((0, 2, 2))


def loss_of(door: Door) -> float:
    return DOOR_LOSS_DB if door.loss_db is None else door.loss_db


class Building(Plan):
    """Its `edges` are those of ordinary walls, then those of walls with a loss, then two for each leaf of a door."""

    def __init__(self, bare: Plan, features: tuple[Feature, ...]) -> None:
        self.bare, self.features, is_open = bare, features, bare.open_boundary
        walls: list[Any] = [each for each in features if isinstance(each, Wall)]
        furniture: list[Any] = [each for each in features if isinstance(each, Furniture)]
        doors = np.reshape([(door.start, door.end) for door in self.doors], (-1, 2, 2))
        self.solids = solids = solids_of(bare.walkable, bare.footprint, is_open, walls, furniture, doors)
        if solids.air.is_empty:
            raise ValueError("the walls cover all of the floor")
        self.footprint, self.notes = solids.footprint, bare.notes + _note_on(solids.cracks)
        self.leaves, door_of, loose, replaced = leaves_of(faces_of(solids.air, solids.footprint, is_open), doors)
        self.door_of_leaf = np.array(door_of, np.intp)

        clear = joined([solids.air, *solids.with_loss.values()]) if solids.with_loss else solids.air
        groups = [edges_of(without(solids.footprint, clear) if is_open else clear, is_open)]
        groups += [edges_of(area, is_solid=True) for area in solids.with_loss.values()]
        self._wall_losses = np.repeat([np.nan, *solids.with_loss], list(map(len, groups)))
        edges = np.concatenate([*groups, np.stack([self.leaves, self.leaves[:, ::-1]], 1).reshape(-1, 2, 2)])

        idle = sorted(set(range(len(doors))) - {*door_of, *replaced})
        problems = {"sound goes round an end that meets no wall": loose, "there is no floor on both sides": idle}
        problems["a later door is in the same opening, and takes the place of"] = replaced
        names = [door.name for door in self.doors]
        warnings = [f"{problem}: {listed(rows, 5, names.__getitem__)}" for problem, rows in problems.items() if rows]
        super().__init__(edges, solids.footprint.bounds, is_open, (*bare.warnings, *warnings))
        self.origin = bare.origin  # so that what was made local stays so

    @property
    def door_of_edge(self) -> NDArray[np.intp]:
        """A place in `doors`, or -1."""
        return np.concatenate([np.full(len(self._wall_losses), -1), self.door_of_leaf.repeat(2)])

    @property
    def losses(self) -> Floats:
        """Of each edge, in dB. An ordinary wall's is NaN."""
        return np.concatenate([self._wall_losses, np.array([*map(loss_of, self.doors)])[self.door_of_leaf.repeat(2)]])

    def _about(self, edge: int) -> tuple[str, float | None]:
        if edge >= len(self._wall_losses):
            door = self.doors[self.door_of_leaf[(edge - len(self._wall_losses)) // 2]]
            return door.name, loss_of(door)
        loss = None if np.isnan(self._wall_losses[edge]) else float(self._wall_losses[edge])
        walls, tree = self._named_walls
        rows = np.sort(tree.query(shapely.points(self.edges[edge].mean(0)), "dwithin", 0.03))
        return next((walls[row].name for row in rows if walls[row].loss_db == loss), ""), loss

    def _wall_at(self, point: Any) -> str:
        walls, tree = self._named_walls
        return next((walls[row].name for row in np.sort(tree.query(point, "intersects"))), "")

    @cached_property
    def _named_walls(self) -> tuple[list[Wall], Any]:
        walls = [each for each in self.features if isinstance(each, Wall) and each.name]
        return walls, shapely.STRtree(list(map(shape_of, walls)))

    @cached_property
    def outline(self) -> Outline:
        losses, is_shut = self.losses, np.array([*(not door.is_open for door in self.doors), True])
        start, end = self.to_local(self.edges[:, 0]), self.to_local(self.edges[:, 1])
        with jax.ensure_compile_time_eval():
            if np.isnan(losses).all():
                return Outline.create(start, end)
            return Outline.create(start, end, np.isnan(losses), is_shut[self.door_of_edge], np.nan_to_num(losses))

    @cached_property
    def walkable(self) -> Any:
        return without(self._air, self.solids.furniture)

    @property
    def _air(self) -> Any:
        return self.solids.air
