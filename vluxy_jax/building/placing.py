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
from .covering import ABOVE_AMBIENT_DB, Cover, judged, needed, prepared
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
    return placed(*prepared(scene, sense, above_ambient_db, spacing), like, count, coverage, progress)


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
    """Chooses by a sample of the points, and adds to the sample those that the choice turns out to miss."""
    shape = {name: getattr(like, name)[0] for name in ("volume", "min_distance", "max_distance", "mode")}
    needs, random = needed(survey), np.random.default_rng(0)
    allowed = survey.weight.sum() * (1 - (coverage or 1))  # to go without

    def with_sounders_at(spots: Floats) -> Scene:
        names = _new_names(set(sound_names_of(scene)))
        return scene.add_sounds(spots, [next(names) for _ in spots], **shape)

    def lacking(scene: Scene) -> NDArray[np.intp]:
        return np.flatnonzero(~scene.perceive(sense.configure(threshold=needs), survey.points).mask)

    def sample(rows: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.sort(random.permutation(rows)[: max(_POINTS, 8 * len(survey.rooms))])

    def reach_of(rows: NDArray[np.intp]) -> sparse.csr_array:
        return _reach(scene, sense.configure(threshold=needs[rows]), survey.points[rows], like, spots, progress)

    wanting, spots, chosen = lacking(scene), _spots(scene, survey), list[int]()
    if survey.weight[wanting].sum() > allowed and count != 0:
        corners, grid = sample(wanting[survey.is_corner[wanting]]), wanting[survey.weight[wanting] == 1]
        drawn = sample(grid)
        rows, weights = np.concatenate([corners, drawn]), np.full(len(drawn), len(grid) / max(len(drawn), 1))
        weights = np.concatenate([survey.weight[corners], weights])
        covers, spare, trials = reach_of(rows), allowed, []
        for _ in range(_ROUNDS):
            chosen = choose(covers, count, weights, weights.sum() - spare)
            missed = lacking(with_sounders_at(spots[chosen]))
            trials.append((excess := max(survey.weight[missed].sum() - allowed, 0), len(chosen), chosen))
            new = np.setdiff1d(missed, rows)
            is_sure = len(missed) == len(new)  # The sample has enough everywhere, so it shows nothing more to gain.
            if not excess or not len(new) or (count is not None and not is_sure):
                break
            if spare and not is_sure:
                spare = max(weights[np.isin(rows, missed)].sum() - 1.2 * excess, 0)
                continue
            new = sample(new)
            rows, weights = np.concatenate([rows, new]), np.concatenate([weights, survey.weight[new]])
            covers = sparse.hstack([covers, reach_of(new)], format="csr")
        chosen = min(trials)[2]
    positions = spots[sorted(chosen, key=lambda row: (-spots[row, 1], spots[row, 0]))]
    result = with_sounders_at(positions)
    return Placed(result, positions, judged(result, sense, survey))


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


def _reach(
    scene: Scene, sense: Sounds, points: Floats, like: Emitters, spots: Floats, progress: bool
) -> sparse.csr_array:
    """`[spots, points]`: whether a sounder at each spot is enough at each point."""
    agents, local = scene.agents(points), scene.to_local(spots).astype(np.float32)
    blocks = []
    with tqdm(desc="Trying spots", total=len(spots), unit=" spots", leave=False, delay=2, disable=not progress) as bar:
        for batch in np.resize(local, (-(-len(local) // _SPOTS_AT_ONCE), _SPOTS_AT_ONCE, 2)):
            blocks.append(sparse.csr_array(np.asarray(_heard_from(sense, agents, like, scene.walls, batch))))
            bar.update(min(len(batch), len(spots) - bar.n))
    return sparse.vstack(blocks, format="csr")[: len(spots)]


@jax.jit
def _heard_from(sense: Sounds, agents: Agents, like: Emitters, walls: AnyWalls, spots: Array) -> Array:
    return jax.lax.map(lambda spot: sense.perceive(agents, like.update(position=spot[None]), walls).mask, spots)
