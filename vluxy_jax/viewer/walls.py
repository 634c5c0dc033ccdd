"""The walls as they were edited, and what is slow to make from them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import numpy as np

from ..levels.paths import exact_paths, named, pick, rank_of
from ..levels.scene import Scene
from ..senses.arguments import tables_of

Box: TypeAlias = tuple[float, ...]  # x0, y0, x1, y1

_DOOR = r"(?:(?<![Oo]ut)(?<!\b[Ii]n)door|(?<!OUT)(?<!\bIN)DOOR|Door|Gate|\bgate|Hatch|\bhatch)"
_A_DOOR = re.compile(rf"{_DOOR}(?![a-z]|S\b|[_ ]?(?i:way|frame))[^.]*")
_IN_DOORS = re.compile(rf"{_DOOR}(?:e?s|S)(?![a-z])[^.]*(?:\.[^.]*)?")  # what a folder of doors holds


@dataclass(frozen=True, eq=False)
class Opened:
    """The level as the command line gave it."""

    scene: Scene
    furnish: Callable[[Sequence[Box]], Scene]  # opens a plan again, with furniture in these rectangles too
    _rows: dict[str, list[int]] = field(default_factory=dict, init=False)

    @cached_property
    def part_paths(self) -> list[str]:
        """For each wall of a Roblox level, the path that picks it."""
        paths = exact_paths(self.scene.level.parts if self.scene.level else ())
        return [paths[row] for row in self.scene.part_rows]

    def parts_at(self, path: str) -> list[int]:
        """The rows of the parts that `--ignore-part` would pick."""
        if path not in self._rows:
            parts, lead = self.scene.level.parts if self.scene.level else (), re.split("[#*]", path)[0]
            # Matching is slow, and hundreds of doors may be opened at once.
            rows = [row for row, part in enumerate(parts) if lead in part.path] or range(len(parts))
            self._rows[path] = [rows[each] for each in pick(path, [parts[row] for row in rows], "part")]
        return self._rows[path]

    @cached_property
    def doors(self) -> list[str]:
        """The paths of the parts and models that are named as doors. Each picks one of its namesakes."""
        found = {}
        for row, part in enumerate(self.scene.level.parts if self.scene.level else ()):
            if at := _A_DOOR.search(part.path) or _IN_DOORS.search(part.path):
                ranks = dict(part.ranks) | {len(part.path): rank_of(part.path, part.id)}
                found[row] = part.path[: at.end()], ranks.get(at.end(), 1)
        shared = {path for path, rank in found.values() if rank > 1}
        doors = dict.fromkeys(found[row] for row in self.scene.part_rows if row in found)
        return [f"{path}#{rank}" if path in shared else path for path, rank in doors]


@dataclass(frozen=True, eq=False)
class EditedWalls:
    """A scene with some parts let through, or some solids made furniture. A plan's doors may yet open and shut."""

    opened: Opened
    let_through: tuple[str, ...] = ()  # as for --ignore-part
    furniture: tuple[Box, ...] = ()
    _baked: dict[float | None, Scene] = field(default_factory=dict, init=False)

    @cached_property
    def scene(self) -> Scene:
        if self.furniture:
            return self.opened.furnish(self.furniture)
        if not self.let_through:
            return self.opened.scene
        # Weights alone change, so nothing is indexed again.
        [table] = tables_of(self.opened.scene.walls)
        return replace(self.opened.scene, walls=table.update(weight=np.where(self.is_let_through, 0, table.weight)))

    @property
    def for_standing(self) -> Scene:
        """For `floor_heights` alone, which lets one stand where a part is that the scene does not name."""
        scene = self.opened.scene
        return replace(scene, wall_ids=tuple(compress(scene.wall_ids, ~self.is_let_through)))

    @cached_property
    def is_let_through(self) -> np.ndarray:
        picked = [row for path in self.let_through for row in self.opened.parts_at(path)]
        return np.isin(self.opened.scene.part_rows, picked)

    @cached_property
    def doors(self) -> list[str]:
        plan = self.scene.plan
        return self.opened.doors if plan is None else exact_paths(named([door.name for door in plan.doors]))

    def is_baked(self, height: float | None) -> bool:
        return height in self._baked

    def with_corners(self, height: float | None) -> Scene:
        if height not in self._baked:
            self._baked.clear()
            self._baked[height] = self.scene.with_corners(height=height)
        return self._baked[height]
