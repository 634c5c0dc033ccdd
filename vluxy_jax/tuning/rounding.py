"""Options that are short enough to type."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..scene import Agents
from .fitting import Fit


def rounded(result: Fit, start: Any, agents: Agents, bounds: Mapping[str, tuple[float, float]]) -> Any:
    """The tuned sense with the fewest digits, from three up, that leave each agent's answer as it is.

    An option that is still as in `start` keeps its digits.
    """

    def answers(sense: Any) -> np.ndarray:
        return np.asarray(sense.perceive(agents, result.sources, result.walls).mask)

    wanted = answers(result.sense)
    moved = {name: value for name, value in result.values.items() if value != getattr(start, name)}
    for digits in range(3, 8):
        values = {name: float(f"{value:.{digits}g}") for name, value in moved.items()}
        sense = result.sense.configure(**values)
        is_within = all(low <= values.get(name, low) <= high for name, (low, high) in bounds.items())
        if is_within and all(answers(sense) == wanted):
            return sense
    return result.sense
