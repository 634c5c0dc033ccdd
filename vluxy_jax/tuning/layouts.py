"""Layouts of sources on a list of spots, chosen from a table of who would hear each one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .choosing import choose

_PASSES = 2


class Kind(NamedTuple):
    """Sources that can stand in for each other."""

    rows: np.ndarray
    covers: np.ndarray  # [spots, listeners]


def greedy(kinds: Sequence[Kind], spots: np.ndarray, listeners: np.ndarray) -> dict[int, int]:
    """Each source's spot, where each in turn adds the most. Only the `spots` and `listeners` in these masks count."""
    layout, left = {}, listeners.copy()
    for rows, covers in kinds:
        gain = np.where(spots, covers[:, left].sum(1), -1)
        for row in rows:
            layout[int(row)] = spot = int(gain.argmax())
            gain -= covers[:, left & covers[spot]].sum(1)
            left &= ~covers[spot]
    return layout


def improved(kinds: Sequence[Kind], layout: dict[int, int], weights: np.ndarray) -> dict[int, int]:
    """Chooses each kind's spots anew, for the listeners whom the other kinds leave out."""
    layout = dict(layout)
    for rows, covers in list(kinds) * min(_PASSES, len(kinds)):
        left = weights > 0
        for other in kinds:
            if other.rows is not rows:
                left &= ~other.covers[[layout[row] for row in other.rows]].any(0)
        if covers[:, left].any():
            layout |= zip(rows.tolist(), choose(covers[:, left], len(rows), weights[left]), strict=False)
    return layout
