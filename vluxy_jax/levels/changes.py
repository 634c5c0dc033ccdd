"""The parts, walls, doors and sounds that differ between two versions of a scene."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import jax
import numpy as np

from ..scene import MODES, Noises
from .frame import Floats
from .level import unique_ids
from .listening import Listening
from .plan import Plan
from .scene import Scene, frame_of, sound_names_of
from .sections import terrain_of
from .tagging import SAFE_SWITCH, SAFE_TAG

_HAIR = 1e-4  # Numbers that differ by less are the same, as when a file is saved in another format.
_MOST_PAIRS = 1 << 22  # of namesakes, past which those that moved count as removed and added


class Fate(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    MOVED = "moved"
    CHANGED = "changed"


@dataclass(frozen=True, eq=False)
class Item:
    """One version of something that bears on hearing."""

    kind: str  # part, wall, door, terrain, sound or noise
    path: str
    id: str
    position: Floats | None  # in the file's coordinates
    traits: dict[str, Any]  # all else that matters, under names for users
    row: int = -1  # among the walls or the sources, if it is there
    outline: Any = field(default=None, repr=False)  # on a plan, where it blocks

    @property
    def is_source(self) -> bool:
        return self.kind in ("sound", "noise")

    @property
    def matters(self) -> bool:
        return self.row >= 0 or self.outline is not None or bool(self.traits.get("safe area"))


@dataclass(frozen=True, eq=False)
class Change:
    """What became of one thing. It lacks `old` if it was added, and `new` if it was removed."""

    old: Item | None
    new: Item | None

    @property
    def item(self) -> Item:
        return self.new or self.old  # type: ignore[return-value]

    @property
    def has_moved(self) -> bool:
        return bool(self.old and self.new and _differ(self.old.position, self.new.position))

    @cached_property
    def traits(self) -> dict[str, tuple[Any, Any]]:
        """The old and the new value of each that differs."""
        if not (self.old and self.new):
            return {}
        pairs = {name: (value, self.new.traits.get(name)) for name, value in self.old.traits.items()}
        return {name: pair for name, pair in pairs.items() if _differ(*pair)}

    @cached_property
    def fate(self) -> Fate | None:
        """None if it is as it was, even under another name."""
        if not (self.old and self.new):
            return Fate.ADDED if self.new else Fate.REMOVED
        if self.traits.keys() - {"rotation"}:
            return Fate.CHANGED
        return Fate.MOVED if self.has_moved or self.traits else None


def _differ(old: Any, new: Any) -> bool:
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return old.tobytes() != new.tobytes() and not np.allclose(old, new, rtol=2e-7, atol=_HAIR, equal_nan=True)
    return isinstance(old, np.ndarray) or isinstance(new, np.ndarray) or bool(old != new and old == old)


def pairs_of(old: Listening, new: Listening) -> list[Change]:
    """Every thing with its later self, whether or not it changed.

    Numbers such as `#2` follow the order of the file, so they say nothing of which namesake became which.
    """
    before, after = ([*_sources(each), *_parts(each.scene), *_doors(each.scene.plan)] for each in (old, new))
    if old.scene.plan is not None and new.scene.plan is not None:
        gone, come = _walls(old.scene.plan, new.scene.plan)
        before, after = before + gone, after + come
    pairs: list[Change] = []
    likenesses: Sequence[Callable[[Item], Hashable]] = (
        lambda item: (item.path, _key(item.position), *map(_key, item.traits.values())),
        lambda item: (_key(item.position), *map(_key, item.traits.values())),  # renamed, or put in another folder
        lambda item: (item.path, _key(item.position)),
        lambda item: (item.path, *map(_key, item.traits.values())),
        lambda item: (item.path, *(_key(value) for name, value in item.traits.items() if name != "rotation")),
    )
    for likeness in (*likenesses, lambda item: item.path):
        groups: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((before, after)):
            for item in items:
                groups[item.kind, likeness(item)][side].append(item)
        for olds, news in groups.values():
            pairs += _nearest(olds, news, must_overlap=likeness not in likenesses)
        paired = {item for pair in pairs for item in (pair.old, pair.new)}
        before, after = ([item for item in items if item not in paired] for items in (before, after))
    pairs += [Change(item, None) for item in before] + [Change(None, item) for item in after]
    return [pair for pair in pairs if any(item and item.matters for item in (pair.old, pair.new))]


def _key(value: Any) -> Hashable:
    return (value.round(3) + 0).tobytes() if isinstance(value, np.ndarray) else value


def _nearest(olds: list[Item], news: list[Item], must_overlap: bool) -> list[Change]:
    """Pairs that lie as near as can be. Namesakes that share nothing else are one thing only if they overlap."""
    from scipy.optimize import linear_sum_assignment

    is_named = all(item.id == item.path and item.kind != "wall" for item in (*olds, *news))
    if not (olds and news) or (len(olds) == len(news) == 1 and (is_named or not must_overlap)):
        return list(map(Change, olds, news))
    if len(olds) * len(news) > _MOST_PAIRS:
        return [Change(*pair) for pair in zip(olds, news, strict=False) if not Change(*pair).has_moved]
    start, end = (
        np.nan_to_num([np.zeros(3) if each.position is None else each.position for each in side], posinf=0, neginf=0)
        for side in (olds, news)
    )
    distance = np.linalg.norm(start[:, None] - end, axis=2)
    return [
        Change(olds[i], news[j])
        for i, j in zip(*linear_sum_assignment(distance), strict=True)
        if not must_overlap or distance[i, j] <= np.max(olds[i].traits.get("size", np.inf)) / 2
    ]


def _sources(listening: Listening) -> Iterator[Item]:
    scene, sources = listening.scene, jax.tree.map(np.asarray, listening.sources)
    positions = frame_of(scene).to_file(sources.position)
    if isinstance(sources, Noises):
        for row, name in enumerate(listening.names):
            yield Item("noise", name, name, positions[row], {"loudness": sources.loudness[row]}, row)
        return
    numbers = ("volume", "multiplier", "min_distance", "max_distance")
    for row, (path, id) in enumerate(zip(sound_names_of(scene), listening.names, strict=True)):
        traits = {"status": "judged"} | {name.replace("_", " "): getattr(sources, name)[row] for name in numbers}
        traits |= {"mode": MODES[sources.mode[row]], "in a wall of its own": bool(sources.part[row] >= 0)}
        yield Item("sound", path, id, positions[row], traits, row)
    for sound, reason in zip(scene.level.sounds if scene.level else (), scene.silenced, strict=True):
        if reason:
            yield Item("sound", sound.path, sound.id, sound.position, {"status": str(reason)})


def _parts(scene: Scene) -> Iterator[Item]:
    if scene.level is None:
        return
    walls = {part: wall for wall, part in enumerate(scene.part_rows) if not scene.level.parts[part].rays_pass}
    for row, part in enumerate(scene.level.parts):
        traits = {"size": part.size, "rotation": part.rotation, "shape": part.solid, "hulls": part.hulls}
        is_safe = SAFE_TAG in part.tags and part.attributes.get(SAFE_SWITCH) is not False
        traits |= {"blocks sound": row in walls, "safe area": is_safe}
        yield Item("part", part.path, part.id, part.position, traits, walls.get(row, -1))
    if (terrain := terrain_of(scene.walls)) is not None:
        voxels = hash(tuple(array.tobytes() for array in terrain._to_arrays().values()))
        yield Item("terrain", "Terrain", "Terrain", None, {"voxels": voxels}, len(scene.part_rows))


def _doors(plan: Plan | None) -> Iterator[Item]:
    if plan is None or not plan.doors:
        return
    import shapely

    from .building import Building, loss_of

    assert isinstance(plan, Building)
    for row, (door, id) in enumerate(zip(plan.doors, unique_ids(door.name for door in plan.doors), strict=True)):
        ends = np.array(sorted([door.start, door.end]), np.float64)
        traits = {"span": ends[1] - ends[0], "open": door.is_open, "loss in dB": loss_of(door)}
        outline = (
            None
            if door.is_open
            else shapely.multilinestrings(shapely.linestrings(plan.leaves[plan.door_of_leaf == row]))
        )
        yield Item("door", door.name, id, ends.mean(0), traits, outline=outline)


def _walls(old: Plan, new: Plan) -> tuple[list[Item], list[Item]]:
    """A plan's walls run into each other, so these are the pieces of solid that only one version has."""
    import shapely

    from .building import Building
    from .polygons import grown, joined, polygons_in, without

    def solids(plan: Plan) -> dict[float | None, Any]:
        own = plan.solids.with_loss if isinstance(plan, Building) else {}
        whole = plan.footprint if plan.open_boundary else joined([old.footprint, new.footprint])
        return {None: without(whole, joined([plan._air, *own.values()])), **own}  # type: ignore[dict-item]

    def only_in(plan: Plan, these: dict[float | None, Any], others: dict[float | None, Any]) -> list[Item]:
        items = []
        for loss, area in these.items():
            for piece in polygons_in(without(area, others.get(loss, shapely.MultiPolygon()))):
                if not grown(piece, -_HAIR).is_empty:
                    low, high = np.reshape(piece.bounds, (2, 2))
                    name, middle = plan._wall_at(piece.point_on_surface()), (low + high) / 2
                    id = name or "wall at {:.12g},{:.12g}".format(*middle.round(2) + 0)
                    traits = {"size": high - low, "area": round(piece.area, 3), "loss in dB": loss}
                    items.append(Item("wall", name, id, middle, traits, outline=piece))
        return items

    before, after = solids(old), solids(new)
    return only_in(old, before, after), only_in(new, after, before)
