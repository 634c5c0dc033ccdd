"""The columns of a file with no header: the order that the user gives, or the checks on the usual one."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .rows import Columns

JUELICH = ("id", "frame", "x", "y")
ALIASES = {
    **dict.fromkeys(("persid", "person", "person_id", "ped_id", "pedestrian_id", "agent_id"), "id"),
    **dict.fromkeys(("fr", "frame_id"), "frame"),
    **dict.fromkeys(("t", "time_s", "seconds"), "time"),
    "pos_x": "x",
    "pos_y": "y",
}
SUGGEST_COLUMNS = (
    "With no header, the columns are taken as id,frame,x,y. Give their order with --columns, "
    "such as --columns frame,id,x,y or, to skip one, --columns frame,id,x,_,y"
)
SAMPLE_ROWS = 100_000

_WALKING, _SPRINTING = 2.5, 10  # metres a second, at most
_HEAD_BOB = 0.5  # metres: a height changes by less


def column_names(columns: str | Sequence[str]) -> list[str]:
    """Checks the names of `--columns`. A z is skipped, as `_` is."""
    given = [str(name).strip().lower() for name in (columns.split(",") if isinstance(columns, str) else columns)]
    names = ["_" if name == "z" else ALIASES.get(name, name) for name in given]
    if sorted(name for name in names if name != "_") not in (["frame", "id", "x", "y"], ["id", "time", "x", "y"]):
        rule = "columns must name id, frame or time, x and y, once each, with _ for a column to skip"
        raise ValueError(f"{rule}, not {','.join(given)!r:.100}")
    return names


class _Gait(NamedTuple):
    """How people move from each of their rows to the next."""

    steps: int
    stride: float  # the mean, in metres
    speed: float  # the median
    is_erratic: bool  # whether a step says little about the next


def _gait(ids: NDArray[Any], frame: NDArray[Any], position: NDArray[np.float64], frame_rate: float) -> _Gait:
    order = np.lexsort((frame, ids))
    ids, frames, moves = ids[order], np.diff(frame[order].astype(np.float64)), np.diff(position[order], axis=0)
    is_step = (ids[1:] == ids[:-1]) & (frames > 0) & np.isfinite(moves).all(1)
    if not is_step.any():
        return _Gait(0, math.inf, math.inf, False)
    velocity = moves / np.where(is_step, frames, 1)[:, None] * frame_rate
    speed = float(np.median(np.hypot(*velocity[is_step].T)))
    swerves = np.hypot(*np.diff(velocity, axis=0)[is_step[1:] & is_step[:-1]].T)
    is_erratic = len(swerves) > 1 and bool(np.median(swerves) > speed / 2)
    return _Gait(int(is_step.sum()), float(np.hypot(*moves[is_step].T).mean()), speed, is_erratic)


def refuse_unlikely_order(
    columns: Columns,
    frame_rate: float,
    fifth_column: Callable[[], NDArray[np.float64] | None] | None,
    per_metre: float,
) -> None:
    """Judges the first rows, as id, frame and position in metres. Speed alone proves nothing: they may be cars."""
    ids, frame, position = (column[:SAMPLE_ROWS] for column in columns)
    with np.errstate(all="ignore"):
        usual, swapped = _gait(ids, frame, position, frame_rate), _gait(frame, ids, position, frame_rate)
    if usual.steps:
        is_a_walk = usual.speed <= _WALKING and not usual.is_erratic
        is_better = (
            swapped.stride < usual.stride / 2 and swapped.speed <= _SPRINTING and 4 * swapped.steps > usual.steps
        )
    else:  # one frame of a crowd, or one person's track
        is_a_walk, is_better = False, swapped.steps > 1 and swapped.speed <= _WALKING and not swapped.is_erratic
    if is_better and not is_a_walk:
        raise ValueError("it reads better with the frame first and the id second, as the ETH and UCY files have them")
    if usual.speed > _SPRINTING and usual.is_erratic:
        raise ValueError(f"its people would jump about at {usual.speed:.3g} m/s, if the unit and the rate are right")
    if fifth_column is not None and not np.nan_to_num(position[:, 1]).any() and (fifth := fifth_column()) is not None:
        rows = min(len(ids), len(fifth))
        _, first, person = np.unique(ids[:rows], return_index=True, return_inverse=True)
        if (np.abs(fifth[:rows] - fifth[first][person]) > _HEAD_BOB * per_metre).any():
            raise ValueError("the fourth column is always 0 and the fifth moves, so y seems to be the fifth")
