"""Options that are short enough to type."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..scene import Agents
from .fitting import Fit


def rounded(result: Fit, agents: Agents, bounds: Mapping[str, tuple[float, float]]) -> Any:
    """The tuned sense with the fewest digits, from three up, that leave each agent's answer as it is."""

    def answers(sense: Any) -> np.ndarray:
        return np.asarray(sense.perceive(agents, result.sources, result.walls).mask)

    wanted = answers(result.sense)
    for digits in range(3, 8):
        values = {name: float(f"{value:.{digits}g}") for name, value in result.values.items()}
        sense = result.sense.configure(**values)
        if all(low <= values[name] <= high for name, (low, high) in bounds.items()) and all(answers(sense) == wanted):
            return sense
    return result.sense
