"""Chooses among spots so as to cover the most listeners: greedily, and then by swaps."""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

_WORK = 2e8  # entries of the table that one search by swaps may read
_STEPS = 20, 300  # the fewest and most swaps that it may then try
_SLACK = 1e-9  # of the whole weight, within which sums are equal


def choose(covers: Any, count: int | None = None, weights: ArrayLike = 1, goal: float = np.inf) -> list[int]:
    """The rows of up to `count` spots that cover the most weight, or else of as few as reach `goal`.

    The choice is never worse than the greedy one. It has no spot that would add nothing.

    Args:
        covers: `[spots, listeners]`, dense or sparse: whether each spot reaches each listener.
        weights: What each listener is worth, above 0.
    """
    table = _Table(covers, weights)
    goal = min(goal, table.worth(list(range(table.spots)))) - table.slack
    chosen = table.greedy(table.spots if count is None else count, goal)
    if count is not None:
        return table.without_spares(table.swapped(chosen, goal))
    chosen = table.without_spares(chosen, goal)
    while len(chosen) > 1:
        fewer = table.swapped(np.delete(chosen, table.losses(chosen).argmin()).tolist(), goal)
        if table.worth(fewer) < goal:
            break
        chosen = table.without_spares(fewer, goal)
    return chosen


class _Table:
    def __init__(self, covers: Any, weights: ArrayLike) -> None:
        self.covers = sparse.csr_array(covers, dtype=bool).astype(np.float32)
        self.covers.eliminate_zeros()
        self.spots, listeners = self.covers.shape
        self.by_listener = self.covers.T.tocsr()
        self.weights = np.broadcast_to(np.asarray(weights, np.float64), listeners)
        self.slack = _SLACK * self.weights.sum()

    def reached_by(self, spot: int) -> NDArray[np.integer]:
        return self.covers.indices[self.covers.indptr[spot] : self.covers.indptr[spot + 1]]

    def times_covered(self, chosen: list[int]) -> NDArray[np.intp]:
        return np.bincount(self.covers[np.array(chosen, int)].indices, minlength=len(self.weights))

    def worth(self, chosen: list[int]) -> float:
        return float(self.weights[self.times_covered(chosen) > 0].sum())

    def losses(self, chosen: list[int]) -> NDArray[np.float64]:
        """What each spot alone covers."""
        return self.covers[np.array(chosen, int)] @ (self.weights * (self.times_covered(chosen) == 1))

    def greedy(self, count: int, goal: float) -> list[int]:
        """A spot's gain can only fall, so one that is still the best when it is worked out again is the best."""
        left, chosen, worth = self.weights.copy(), list[int](), 0.0
        queue = [(-gain, spot) for spot, gain in enumerate((self.covers @ left).tolist())]
        heapq.heapify(queue)
        while queue and len(chosen) < count and worth < goal:
            spot = heapq.heappop(queue)[1]
            gain = float(left[self.reached_by(spot)].sum())
            if queue and (-gain, spot) > queue[0]:
                heapq.heappush(queue, (-gain, spot))
            elif gain > 0:
                chosen.append(spot)
                left[self.reached_by(spot)] = 0
                worth += gain
        return chosen

    def without_spares(self, chosen: list[int], goal: float | None = None) -> list[int]:
        """Drops the least useful spots for as long as the rest reach `goal`, which by default is what all do."""
        times, worth = self.times_covered(chosen), self.worth(chosen)
        goal, kept = worth - self.slack if goal is None else goal, dict.fromkeys(chosen)
        for place in np.argsort(self.losses(chosen), kind="stable"):
            reached = self.reached_by(chosen[place])
            loss = self.weights[reached[times[reached] == 1]].sum()
            if worth - loss >= goal:
                worth -= loss
                times[reached] -= 1
                del kept[chosen[place]]
        return list(kept)

    def swapped(self, chosen: list[int], goal: float) -> list[int]:
        """The best choice that a series of swaps meets. Where none gains, those left out begin to count for more."""
        best, most, chosen, urgency = chosen, self.worth(chosen), list(chosen), self.weights.copy()
        for _ in range(int(np.clip(_WORK / max(self.covers.nnz, 1), *_STEPS))):
            if most >= goal or not chosen:
                break
            times = self.times_covered(chosen)
            gain, place, spot = self._best_swap(chosen, times, urgency)
            if gain <= self.slack:
                urgency[times == 0] *= 1.5
                continue
            chosen[place] = spot
            if (worth := self.worth(chosen)) > most + self.slack:
                best, most = list(chosen), worth
        return best

    def _best_swap(self, chosen: list[int], times: NDArray[np.intp], weights: NDArray[Any]) -> tuple[float, int, int]:
        """Its gain, the place in `chosen` that it frees, and the spot that it puts there."""
        missed = np.flatnonzero(times == 0)
        gains = weights[missed] @ self.by_listener[missed]
        own = self.covers[np.array(chosen)].multiply((weights * (times == 1))[None]).tocsr()
        own.eliminate_zeros()
        losses, kept = own.sum(1), (own @ self.by_listener).tocoo()
        # A pair that shares no listener is at its best with the least loss and the greatest gain.
        places, spots = np.append(kept.row, losses.argmin()), np.append(kept.col, gains.argmax())
        change = gains[spots] - losses[places] + np.append(kept.data, 0)
        best = change.argmax()
        return float(change[best]), int(places[best]), int(spots[best])
