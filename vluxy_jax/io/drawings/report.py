"""What a reader has to say of a drawing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from ..._checks import listed
from ...levels.features import Drawing, Feature
from ..text import counted, printable


@dataclass
class Report:
    scale: float = 1  # the metres in one of the file's units
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def place(self, point: Iterable[float]) -> str:
        """A point in metres, as the program that drew it shows it."""
        return "({:.12g}, {:.12g})".format(*(round(float(each) / self.scale, 3) + 0 for each in point))

    def drawing(self, floors: Sequence[Any], features: Iterable[Feature]) -> Drawing:
        inner, outer = shapely.STRtree(floors).query(np.array(floors, object), "within")
        if places := [self.place(floors[each].exterior.coords[0]) for each in np.unique(inner[inner != outer])]:
            problem = f"a floor lies inside another, and so is no obstacle, at {listed(places, 3)}"
            self.warnings.append(f"{problem}; make it a wall or furniture")
        return Drawing(tuple(floors), tuple(features), _lines(self.notes), _lines(self.warnings))


def tally(nouns: Iterable[str]) -> str:
    """As in `2 walls, 1 door`."""
    counts = Counter("piece" if noun == "furniture" else noun for noun in nouns)
    return ", ".join(counted(count, noun) + " of furniture" * (noun == "piece") for noun, count in counts.items())


def _lines(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(printable, dict.fromkeys(lines)))
