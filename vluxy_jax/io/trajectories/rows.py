"""Trajectories as a row per person and frame, so that the absent take no room."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._geometry import FARTHEST, IN_REACH
from ..text import counted

Columns: TypeAlias = list[NDArray[Any]]  # id, frame and position


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories:
    """Positions in order of frame. Make them with `create` or `read_trajectories`.

    Attributes:
        ids: `[P]`, everybody's own id, sorted.
        person: `[N]`, whose position each row is, as a row of `ids`.
        frame: `[N]`.
        position: `[N, 2]`, in metres. NaN where somebody was lost from view.
        frame_rate: Frames a second.
        frame_step: The usual number of frames from one of a person's rows to their next.
    """

    ids: NDArray[Any]
    person: NDArray[np.int32]
    frame: NDArray[np.int64]
    position: NDArray[np.float64]
    frame_rate: float
    frame_step: int

    @classmethod
    def create(cls, id: ArrayLike, frame: ArrayLike, position: ArrayLike, frame_rate: float) -> Trajectories:
        """From `[N]` ids, `[N]` frame numbers and `[N, 2]` positions in metres, in any order."""
        id, frames, position = np.asarray(id), np.array(frame), np.array(position, np.float64)
        if id.ndim != 1 or frames.shape != id.shape or position.shape != (*id.shape, 2):
            shapes = ", ".join(str(list(array.shape)) for array in (id, frames, position))
            raise ValueError(f"id, frame and position must have shapes [N], [N] and [N, 2], not {shapes}")
        return from_columns([id, frames, position], frame_rate)

    def __repr__(self) -> str:
        frames = f"frames {self.frame[0]} to {self.frame[-1]} at {self.frame_rate:g} a second"
        return f"Trajectories({counted(len(self.ids), 'id')}, {frames})"


def from_columns(columns: Columns, frame_rate: float) -> Trajectories:
    """Empties `columns` and sorts them in place, so that no long file is held twice."""
    check_frame_rate(frame_rate)
    columns[0] = whole_ids(columns[0])
    position, frame, ids = columns.pop(), _whole(columns.pop()), np.unique(columns[0])
    if not np.isfinite(position).all(1).any():
        raise ValueError("there are no positions")
    person = np.searchsorted(ids, columns.pop()).astype(np.int32)
    for row, axis in np.argwhere(np.isfinite(position) & ((position <= -FARTHEST) | (position >= FARTHEST))):
        where = f"id {str(ids[person[row]])!r:.60} in frame {frame[row]}"
        raise ValueError(f"{where}: {'xy'[axis]} must be {IN_REACH} metres, not {position[row, axis]:g}")
    _sort((frame, person), person, frame, *position.T)
    step = _usual_step(ids, person, frame)
    _sort((frame,), person, frame, *position.T)
    return Trajectories(ids, person, frame, position, float(frame_rate), step)


def whole_ids(ids: NDArray[Any]) -> NDArray[Any]:
    """Floats become integers if all are whole, so that 7 does not print as 7.0."""
    if ids.dtype.kind == "f" and ((ids == np.floor(ids)) & (np.abs(ids) <= 2**53)).all():
        return ids.astype(np.int64)
    return ids


def _sort(keys: tuple[NDArray[Any], ...], *columns: NDArray[Any]) -> None:
    order = np.lexsort(keys)
    for column in columns:
        column[:] = column[order]


def check_frame_rate(frame_rate: float) -> None:
    if not 0 < frame_rate < math.inf:
        raise ValueError(f"the frame rate must be above zero, not {frame_rate:g}")


def _whole(frame: NDArray[Any]) -> NDArray[np.int64]:
    if frame.dtype.kind not in "iuf":
        raise TypeError(f"frame must hold numbers, not {frame.dtype}")
    good = (frame > -1e15) & (frame < 1e15)
    if frame.dtype.kind == "f":
        good &= frame == np.floor(frame)
    if not good.all():
        raise ValueError(f"a frame must be a whole number of at most 15 digits, not {frame[~good][0]:g}")
    return frame.astype(np.int64, copy=False)


def _usual_step(ids: NDArray[Any], person: NDArray[np.int32], frame: NDArray[np.int64]) -> int:
    """From rows in order of person, then of frame."""
    steps, same_person = np.diff(frame), person[1:] == person[:-1]
    for row in np.flatnonzero(same_person & (steps == 0)):
        raise ValueError(f"id {str(ids[person[row]])!r:.60} has more than one position in frame {frame[row]}")
    steps = steps[same_person]
    return int(np.quantile(steps, 0.5, method="lower", overwrite_input=True)) if len(steps) else 1
