"""Who in a moving crowd hears a plan's sounds, and when."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

from .io.errors import AnyPath
from .io.plans import read_plan
from .io.tables import write_table
from .io.trajectories import Trajectories, read_trajectories
from .levels.areas import plan_from_area
from .levels.grids import plan_from_grid
from .levels.plan import Plan
from .levels.scene import Scene, expect_corners, plan_of
from .metres import to_db
from .scene import Agents, AnyWalls, Emitters
from .senses import Heard, Sounds

__all__ = [
    "Exposure",
    "Plan",
    "Trajectories",
    "plan_from_area",
    "plan_from_grid",
    "read_plan",
    "read_trajectories",
    "who_hears",
]

BLOCK_ROWS = 1 << 14


@dataclass(frozen=True, eq=False)
class Exposure:
    """What each person heard, in order of id. `first_heard` to `y` are NaN for those who never did.

    Attributes:
        id: Their own id.
        first_heard: The first frame in which they heard a sound, over the frame rate: seconds.
        sound: The row of the loudest sound in that frame, or -1.
        loudness: Its loudness then.
        distance: How far it had come, round any corners.
        walls: How many walls were in the way, up to `occlusion_walls`. 0 where `occlusion` is 1.
        x: Where they were then, in the plan's coordinates.
        y: Likewise.
        time_hearing: For how many seconds they heard any sound.
        time_present: For how many seconds they have a position.
        time_in_walls: For how many seconds that position is inside a wall or outside a closed plan.
        apparent: `[N, 2]`, where the sound first seemed to come from, in the plan's coordinates, or NaN.
            It is None if the sense has no `wavelength`.
    """

    id: NDArray[Any]
    first_heard: NDArray[np.float64]
    sound: NDArray[np.int32]
    loudness: NDArray[np.float32]
    distance: NDArray[np.float32]
    walls: NDArray[np.float32]
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    time_hearing: NDArray[np.float64]
    time_present: NDArray[np.float64]
    time_in_walls: NDArray[np.float64]
    apparent: NDArray[np.float64] | None = field(default=None, kw_only=True)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Who ever heard."""
        return self.sound >= 0

    @property
    def level_db(self) -> NDArray[np.float64]:
        """`loudness` in dB."""
        return to_db(self.loudness)

    def write_csv(self, path: AnyPath) -> None:
        """Writes a row per person. In the file, sounds count from 1, and what was never heard is empty."""
        columns = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "apparent"}
        columns |= {"sound": np.where(self.mask, self.sound + 1, np.nan), "level_db": self.level_db.round(2)}
        if self.apparent is not None:
            columns |= {"apparent_x": self.apparent[:, 0].round(3), "apparent_y": self.apparent[:, 1].round(3)}
        write_table(path, columns)


def who_hears(
    sense: Sounds, trajectories: Trajectories, scene: Scene, *, start: float = -math.inf, progress: bool = False
) -> Exposure:
    """Judges every position of every person, streaming the frames through in blocks of one size.

    Args:
        sense: Each option is a scalar, or has a row for each of `trajectories.ids`.
        scene: A floor plan with its sounds: `load_level(path).add_sounds(points)`. For a sense with a
            `wavelength`, add `.with_corners()`.
        start: When the sounds start to play, in seconds from frame 0.
        progress: Whether to show a bar on standard error.
    """
    people, plan = len(trajectories.ids), plan_of(scene)
    expect_corners(sense, scene)
    if math.isnan(start):
        raise ValueError("start must be a time in seconds, not NaN")
    for option in jax.tree.leaves(sense):
        if option.shape not in ((), (1,), (people,)):
            raise ValueError(f"an option must be a scalar or have a row for each of {people} ids, not {option.shape}")

    first_row, sound = np.zeros(people, np.int64), np.full(people, -1, np.int32)
    first: dict[str, Any] = {name: np.full(people, np.nan, np.float32) for name in ("loudness", "distance", "walls")}
    if sense._has_wavelength:
        first["apparent"] = np.full((people, 2), np.nan)
    counts = {name: np.zeros(people, np.int64) for name in ("time_hearing", "time_present", "time_in_walls")}
    for rows in _blocks(trajectories.frame, progress):
        person, position = trajectories.person[rows], trajectories.position[rows]
        present = np.isfinite(position).all(1)
        listening = present & (trajectories.frame[rows] / trajectories.frame_rate >= start)
        block = (_padded(column) for column in (person, plan.to_local(position), listening))
        heard = jax.device_get(_perceive(sense, *block, scene.emitters, scene.walls))

        hearing = np.flatnonzero(heard.mask)
        news = hearing[sound[person[hearing]] < 0]
        who, earliest = np.unique(person[news], return_index=True)
        news = news[earliest]
        first_row[who], sound[who] = rows.start + news, heard.index[news]
        for name, values in first.items():
            values[who] = getattr(heard, name)[news]
        for count, which in zip(counts.values(), (hearing, present, present & ~plan.is_open(position)), strict=True):
            np.add.at(count, person[which], 1)

    rate = trajectories.frame_rate
    when, x, y = np.where(
        sound >= 0, [trajectories.frame[first_row] / rate, *trajectories.position[first_row].T], np.nan
    )
    seconds = {name: count * float(trajectories.frame_step) / rate for name, count in counts.items()}
    if "apparent" in first:
        first["apparent"] += plan.origin
    return Exposure(trajectories.ids, when, sound, x=x, y=y, **first, **seconds)


def _blocks(frame: NDArray[np.int64], progress: bool) -> Iterator[slice]:
    from tqdm import tqdm

    with tqdm(total=int(frame[-1] - frame[0]) + 1, unit=" frames", leave=False, disable=not progress) as bar:
        for begin in range(0, len(frame), BLOCK_ROWS):
            rows = slice(begin, begin + BLOCK_ROWS)
            yield rows
            bar.update(int(frame[rows][-1] - frame[0]) + 1 - bar.n)


def _padded(column: NDArray[Any]) -> NDArray[Any]:
    """Every block has one shape, so that one compilation serves any file."""
    return np.pad(column, [(0, BLOCK_ROWS - len(column))] + [(0, 0)] * (column.ndim - 1))


@jax.jit
def _perceive(
    sense: Sounds, person: Array, position: Array, active: Array, emitters: Emitters, walls: AnyWalls
) -> Heard:
    sense = jax.tree.map(lambda option: option[person] if option.size > 1 else option, sense)
    return sense.perceive(Agents.create(position, id=person, active=active), emitters, walls)
