"""Turns times into frames."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .rows import Columns

RESAMPLED_ROWS = 50_000_000
LEAST_RATE = 10  # for times that keep no beat. A walker moves little more than 10 cm in such a frame
_OFF_BEAT = 0.11  # of a frame. Two decimals put 30 frames a second this far off
_ROUNDING = 0.005  # seconds, by which all the times may be early or late
_LATEST = 1e12


def to_frames(columns: Columns, frame_rate: float | None, is_unbroken: bool = False) -> float:
    """Puts frames in the place of the times in `columns`, and returns their rate.

    Times that keep a beat are frames already. Others, or any at another rate, are resampled along straight lines.
    Among rows that come at a steady step, a missed one is an absence, unless the format `is_unbroken`.
    """
    ids, person = np.unique(columns[0], return_inverse=True)
    order = np.lexsort((columns[1], person))
    person, time, position = person[order], columns[1][order], columns[2][order]
    columns.clear()
    for bad in time[~(np.abs(time) < _LATEST)]:
        raise ValueError(f"a time must be between -{_LATEST:g} and {_LATEST:g} seconds, not {bad:g}")
    same_person = person[1:] == person[:-1]
    for row in np.flatnonzero(same_person & (np.diff(time) < 1e-9)):
        raise ValueError(f"id {str(ids[person[row]])!r:.60} has more than one position at time {time[row]:g}")
    steps = np.diff(time)[same_person] if same_person.any() else np.diff(np.unique(time))
    step = _usual_step(steps)
    beat = _beat(time, step)
    rate = frame_rate or beat or max(LEAST_RATE, round(1 / step))
    if float(np.abs(time).max()) * rate >= 1e15:
        raise ValueError(f"at {rate:g} a second, frames would have over 15 digits; pass a lower --frame-rate")
    if beat is not None and math.isclose(rate, beat) and not is_unbroken:
        rows = _nearest_rows(person, time * rate)
        columns += [ids[person[rows]], np.rint(time[rows] * rate), position[rows]]
    else:
        # A steady step need not be on a beat, as with a clock that was started at any moment.
        is_steady = beat is not None or np.count_nonzero(np.abs(steps - step) < step / 4) >= 0.75 * len(steps)
        is_joined = same_person & (np.diff(time) < 1.5 * step) if is_steady and not is_unbroken else same_person
        rows, frame, position = _resampled(np.round(time * rate, 9), position, is_joined)
        rows_kept = _nearest_rows(person[rows], frame)
        columns += [ids[person[rows[rows_kept]]], frame[rows_kept], position[rows_kept]]
    return rate


def _usual_step(steps: NDArray[np.float64]) -> float:
    """A mean, since rounding makes a thirtieth of a second 0.03 or 0.04."""
    if not len(steps := steps[steps >= 1e-9]):
        return 1
    median = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - median) < 0.4 * median].mean())


def _beat(time: NDArray[np.float64], step: float) -> float | None:
    """The roundest rate at which nine times in ten fall on a frame. A simulator's last row often does not."""
    for rate in (round(1 / step), 1 / float(f"{step:.3g}"), round(1 / step, 2), 1 / step):
        off = time * rate - np.rint(time * rate)
        is_near = abs(rate * step - 1) < 0.05 and np.quantile(np.abs(off), 0.9, method="lower") <= _OFF_BEAT
        if is_near and abs(np.median(off)) <= _ROUNDING * rate:
            return float(rate)
    return None


def _nearest_rows(person: NDArray[Any], frame: NDArray[np.float64]) -> NDArray[np.intp]:
    """Of a person's rows that round to one frame, the nearest to it."""
    whole = np.rint(frame)
    order = np.lexsort((np.abs(frame - whole), whole, person))
    return order[np.r_[True, (np.diff(person[order]) != 0) | (np.diff(whole[order]) != 0)]]


def _resampled(frame: NDArray[np.float64], position: NDArray[np.float64], is_joined: NDArray[np.bool_]) -> Columns:
    """For each run of joined rows, every whole frame that it spans: the run's first row, the frame and the position."""
    starts = np.flatnonzero(np.r_[True, ~is_joined])
    stops = np.r_[starts[1:], len(frame)]
    first, last = np.ceil(frame[starts]), np.floor(frame[stops - 1])
    # Somebody who comes and goes between two frames gets the nearer one.
    first = np.where(first > last, np.rint(frame[starts]), first)
    counts = np.maximum(last - first + 1, 1)
    if not counts.sum() <= RESAMPLED_ROWS:
        raise ValueError(f"resampling would pass the limit of {RESAMPLED_ROWS:,} rows; pass a lower --frame-rate")
    frames, positions = [], []
    for run, begin, count in zip(map(slice, starts, stops), first, counts, strict=True):
        frames.append(begin + np.arange(count))
        positions.append(np.stack([np.interp(frames[-1], frame[run], axis) for axis in position[run].T], 1))
    return [np.repeat(starts, counts.astype(np.intp)), np.concatenate(frames), np.concatenate(positions)]
