"""Where sounders should go."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count as counting

import jax
import numpy as np
import shapely
from jax import Array
from numpy.typing import NDArray
from scipy import sparse
from tqdm import tqdm

from .. import metres
from .._checks import whole_number
from ..io.errors import AnyPath
from ..io.tables import write_table
from ..levels.frame import Floats
from ..levels.scene import Scene, frame_of, plan_of, sound_names_of
from ..scene import Agents, AnyWalls, Emitters
from ..senses import Sounds
from ..tuning.choosing import choose
from ..tuning.descent import equal_parts
from .covering import ABOVE_AMBIENT_DB, Cover, judged, needed, prepared, warned
from .survey import Survey, clear_of_walls, grid_in

_SPOTS = 1200  # on a grid; each room has one more
_POINTS = 6000  # of the grid that are listened at, and as many corners
_OFF_THE_WALL = 0.2
_SPOTS_AT_ONCE = 32
_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Placed:
    """What `place` found.

    Attributes:
        scene: The scene with the new sounders, which follow those that it had.
        positions: `[N, 2]`, those of the new sounders, in the plan's coordinates.
        cover: How each room then fares.
    """

    scene: Scene
    positions: Floats
    cover: Cover

    def write_csv(self, path: AnyPath) -> None:
        """Writes every sounder, old and new, as a table that `--sounds` reads."""
        write_table(path, self._columns())

    def _columns(self) -> dict[str, list]:
        emitters, rooms = jax.device_get(self.scene.emitters), self.cover._survey.rooms
        points = frame_of(self.scene).from_above(emitters.position).round(3) + 0
        point, room = shapely.STRtree([room.shape for room in rooms]).query(shapely.points(points), "intersects")
        room_at = {row: rooms[place].name for row, place in zip(point, room, strict=True)}
        level = metres.to_db(emitters.volume * emitters.min_distance * emitters.multiplier).round(3)
        return {
            "name": list(sound_names_of(self.scene)),
            "x": points[:, 0].tolist(),
            "y": points[:, 1].tolist(),
            "db": level.clip(-300).tolist(),
            "room": [room_at.get(row, "") for row in range(len(points))],
            "status": ["kept"] * (len(points) - len(self.positions)) + ["new"] * len(self.positions),
        }


def place(
    scene: Scene,
    sense: Sounds | None = None,
    *,
    count: int | None = None,
    coverage: float | None = None,
    db: float | None = None,
    above_ambient_db: float = ABOVE_AMBIENT_DB,
    spacing: float | None = None,
    progress: bool = True,
) -> Placed:
    """Adds sounders to a floor plan, and keeps those that it has. The other arguments are those of `cover`.

    Args:
        count: How many to add, so that the most floor has enough. Fewer are added if fewer do as well.
        coverage: In place of `count`, the share of the floor that must have enough, with as few as can be found.
            With neither, it is 1. If it is out of reach, the result comes as near as it can.
        db: The level of the new sounders at 1 m. By default 94.
        progress: Whether a long search shows a bar on standard error.
    """
    volume = metres.SOUND_DEFAULTS["volume"] if db is None else metres.from_db(db)
    like = Emitters.create(np.zeros((1, 2)), **metres.SOUND_DEFAULTS | {"volume": volume})
    check_aim(count, coverage)
    result = placed(*prepared(scene, sense, above_ambient_db, spacing), like, count, coverage, progress)
    warned(result.cover)
    return result


def check_aim(count: int | None, coverage: float | None) -> None:
    if count is not None and coverage is not None:
        raise ValueError("give a count or a coverage, not both")
    if count is not None:
        whole_number("count", count)
    if coverage is not None and not 0 < coverage <= 1:
        raise ValueError(f"coverage must be above 0 and at most 1, not {coverage:g}")


def placed(
    scene: Scene,
    sense: Sounds,
    survey: Survey,
    like: Emitters,
    count: int | None,
    coverage: float | None,
    progress: bool,
) -> Placed:
    search = _Search(scene, sense, survey, like, _spots(scene, survey), progress)
    spots = search.spots[search.best(count, allowed=survey.weight.sum() * (1 - (coverage or 1)))]
    positions = spots[np.lexsort((spots[:, 0], -spots[:, 1]))]
    result = search.with_sounders_at(positions)
    return Placed(result, positions, judged(result, sense, survey))


@dataclass(frozen=True)
class _Search:
    """Chooses spots by a sample of the survey's points, and adds to it those that a choice turns out to miss."""

    scene: Scene
    sense: Sounds
    survey: Survey
    like: Emitters  # one new sounder
    spots: Floats
    progress: bool

    def best(self, count: int | None, allowed: float) -> list[int]:
        """Rows of `spots`. `allowed` is the weight of the points that may go without."""
        weight, wanting = self.survey.weight, self._lacking(self.scene)
        if weight[wanting].sum() <= allowed or count == 0:
            return []
        corners, grid = self._sample(wanting[self.survey.is_corner[wanting]]), wanting[weight[wanting] == 1]
        rows = np.concatenate([corners, drawn := self._sample(grid)])
        weights = np.concatenate([weight[corners], np.full(len(drawn), len(grid) / max(len(drawn), 1))])
        covers, spare, trials = self._reach(rows), allowed, []
        for _ in range(_ROUNDS):
            chosen = choose(covers, count, weights, weights.sum() - spare)
            missed = self._lacking(self.with_sounders_at(self.spots[chosen]))
            excess, unseen = max(weight[missed].sum() - allowed, 0), self._sample(np.setdiff1d(missed, rows))
            trials.append((excess, len(chosen), chosen))
            foreseen = weights[np.isin(rows, missed)].sum()
            if not excess or not len(unseen) or (foreseen and count is not None):
                break
            if foreseen and spare:  # The sample flattered the choice, so aim higher.
                spare = max(foreseen - 1.2 * excess, 0)
            else:
                rows, weights = np.concatenate([rows, unseen]), np.concatenate([weights, weight[unseen]])
                covers = sparse.hstack([covers, self._reach(unseen)], format="csr")
        return min(trials)[2]

    def with_sounders_at(self, points: Floats) -> Scene:
        shape = {name: getattr(self.like, name)[0] for name in ("volume", "min_distance", "max_distance", "mode")}
        names = _new_names(set(sound_names_of(self.scene)))
        return self.scene.add_sounds(points, [next(names) for _ in points], **shape)

    def _lacking(self, scene: Scene) -> NDArray[np.intp]:
        heard = scene.perceive(self.sense.configure(threshold=needed(self.survey)), self.survey.points)
        return np.flatnonzero(~heard.mask)

    def _sample(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.sort(np.random.default_rng(0).permutation(rows)[: max(_POINTS, 8 * len(self.survey.rooms))])

    def _reach(self, rows: NDArray[np.intp]) -> sparse.csr_array:
        """`[spots, rows]`: whether a sounder at each spot is enough at each of these points."""
        sense = self.sense.configure(threshold=needed(self.survey)[rows])
        agents = self.scene.agents(self.survey.points[rows])
        spots, blocks = self.scene.to_local(self.spots).astype(np.float32), []
        with tqdm(desc="Trying spots", total=len(spots), leave=False, delay=2, disable=not self.progress) as bar:
            for batch in equal_parts(np.arange(len(spots)), _SPOTS_AT_ONCE):
                heard = _heard_from(sense, agents, self.like, self.scene.walls, spots[batch])
                blocks.append(sparse.csr_array(np.asarray(heard)))
                bar.update(min(len(batch), len(spots) - bar.n))
        return sparse.vstack(blocks, format="csr")[: len(spots)]


def _new_names(taken: set[str]) -> Iterator[str]:
    return (name for number in counting(1) if (name := f"Sounder {number}") not in taken)


def _spots(scene: Scene, survey: Survey) -> Floats:
    """Where a sounder may go: the middle of each room, and a grid over all the floor that can be walked on."""
    floor = clear_of_walls(scene, plan_of(scene).walkable, _OFF_THE_WALL)
    shapely.prepare(floor)
    spacing = max(math.sqrt(floor.area / max(_SPOTS, len(survey.rooms))), 0.25)
    middles = shapely.get_coordinates(shapely.point_on_surface([room.shape for room in survey.rooms]))
    # The middle of a room may be under its furniture.
    on_floor = np.flatnonzero(shapely.contains_xy(floor, *survey.points.T))
    on_floor = on_floor[np.argsort(np.hypot(*(survey.points - middles[survey.room])[on_floor].T), kind="stable")]
    nearest = survey.points[on_floor[np.unique(survey.room[on_floor], return_index=True)[1]]]
    spots = np.vstack([nearest, grid_in(floor, spacing, floor)]).round(2)
    if not len(spots):
        raise ValueError("the plan has no floor on which to put a sounder")
    return spots


@jax.jit
def _heard_from(sense: Sounds, agents: Agents, like: Emitters, walls: AnyWalls, spots: Array) -> Array:
    return jax.lax.map(lambda spot: sense.perceive(agents, like.update(position=spot[None]), walls).mask, spots)
