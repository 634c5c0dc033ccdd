"""A view with all that is computed from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..senses import Verdict
from . import edits
from .marks import are_met
from .painting import Painting, paint
from .spots import Blocker, Spot, blockers_of, spot_at
from .view import View

# What is heard depends on these fields alone.
_HEARD = ("walls", "options", "sounds", "noises", "is_hearing", "open_doors")


@dataclass(frozen=True, eq=False)
class Shown:
    view: View
    painting: Painting

    @classmethod
    def of(cls, view: View, before: "Shown | None" = None) -> "Shown":
        """What still holds of `before` is kept."""
        if before is not None and view is before.view:
            return before
        names = (*_HEARD, "floor", "by_winner")
        if before is not None and all(getattr(view, name) is getattr(before.view, name) for name in names):
            return cls(view, before.painting)
        return cls(view, paint(view))

    @cached_property
    def spots(self) -> list[Spot]:
        return [spot_at(self.view, position) for position in self.view.spots]

    @property
    def traced(self) -> Verdict | None:
        """That of the last spot's path."""
        return self.spots[-1].shown if self.spots else None

    @cached_property
    def blockers(self) -> list[Blocker]:
        return [] if self.traced is None else blockers_of(self.view, self.traced)

    @cached_property
    def are_met(self) -> np.ndarray:
        return are_met(self.view)


def warm_up(view: View) -> View:
    """Compiles what the first door would. A spot's explanation takes seconds, so it waits until it is asked for."""
    if view.is_plan and view.walls.doors:
        _ = edits.with_all_doors(view, True).scene
    elif paths := view.walls.opened.part_paths:
        _ = edits.letting_through(view, paths[0]).walls.scene
    return view
