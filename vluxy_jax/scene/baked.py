"""What a table of walls keeps of a bake, and the changes that the bake cannot follow."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import jax
import numpy as np
from jax import Array

from .._checks import is_readable
from ..corners import Graph

STOREY = (6, 10)  # studs below and above the height of a slice
SWITCHES = ("weight", "loss_db", "active")  # the fields by which doors open
_BAKE_AGAIN = "change the walls from before with_corners(), and bake again"


@jax.tree_util.register_dataclass
@dataclass(frozen=True, repr=False)
class Baked:
    """The `corners` of a table. Of tables that were baked together, the first has the graph for them all."""

    graph: Graph | None
    is_door: Array
    is_body: Array
    blocked: Array  # whether each wall blocked sound when it was baked
    geometry: Array  # the bits of its other fields then
    height: float | None = field(metadata={"static": True})
    below: float = field(metadata={"static": True})
    above: float = field(metadata={"static": True})
    place: int = field(metadata={"static": True})  # among the `tables`
    tables: int = field(metadata={"static": True})
    has_doors: bool = field(metadata={"static": True})
    is_all_bodies: bool = field(metadata={"static": True})
    checksum: int = field(default=0, metadata={"static": True})  # of all the tables, if there are several

    @property
    def storey(self) -> tuple[float, float]:
        return self.below, self.above

    def __repr__(self) -> str:
        return "Baked()" if self.graph is None else f"Baked(corners={np.shape(self.graph.corners)})"

    def conflict(self, fields: Mapping[str, Array]) -> str | None:
        """Why walls with these fields need another bake, as far as can be told from what is known now."""
        if self.is_all_bodies or not is_readable((self.is_door, self.is_body, self.blocked, self.geometry)):
            return None
        is_door, is_body, blocked, before = jax.device_get((self.is_door, self.is_body, self.blocked, self.geometry))
        if self._can_compare(fields):
            geometry = geometry_of(fields)
            if geometry.shape != before.shape:
                return f"walls cannot be added or removed once their corners are baked; {_BAKE_AGAIN}"
            for *_, row in np.argwhere((geometry != before).any(-1) & ~is_body)[:1]:
                return f"wall {row} cannot move or change once its corners are baked; {_BAKE_AGAIN}"
        if is_readable([fields.get(name) for name in SWITCHES]) and fields["active"].shape == blocked.shape:
            for *_, row in np.argwhere((blocks(fields) != blocked) & ~is_body & ~is_door)[:1]:
                return f"wall {row} is not a door, so it cannot open or shut; name it in with_corners(doors=...)"
        return None

    def is_outdated_by(self, fields: Mapping[str, Array]) -> bool:
        """For what `jax.tree.map` returns, which may be no bake at all, such as a gradient."""
        return getattr(self.geometry, "dtype", None) == np.int32 and self.conflict(fields) is not None

    def check_update(self, caller: str, fields: Mapping[str, Array], changed: Collection[str]) -> None:
        if problem := self.conflict(fields):
            raise ValueError(f"{caller}: {problem}")
        if "owner" in changed and is_readable((self.is_body, fields["owner"])):
            for *_, row in np.argwhere(np.asarray(self.is_body) & (np.asarray(fields["owner"]) < 0))[:1]:
                raise ValueError(f"{caller}: wall {row} was baked as a body, so it must keep an owner; {_BAKE_AGAIN}")
        if self.is_all_bodies:
            return
        if set(changed) - set(SWITCHES) and not self._can_compare(fields):
            raise ValueError(
                f"{caller}: under jit, baked walls can only open and shut, by update() of weight, loss_db or active. "
                "Bodies that move go in a table of their own, in which every box has an owner"
            )
        if "active" in changed and not self.has_doors and not is_readable((self.blocked, fields["active"])):
            raise ValueError(f"{caller}: no wall is a door; name those that open in with_corners(doors=...)")

    def _can_compare(self, fields: Mapping[str, Array]) -> bool:
        return is_readable([self.geometry, *(values for name, values in fields.items() if name not in SWITCHES)])


def geometry_of(fields: Mapping[str, Array]) -> np.ndarray:
    rows = fields["active"].shape
    columns = [np.asarray(values) for name, values in fields.items() if name not in SWITCHES]
    columns = [x.astype(np.float32).reshape(*rows, int(np.prod(x.shape[len(rows) :]))) for x in columns]
    return np.concatenate(columns, -1).view(np.int32)


def blocks(fields: Mapping[str, Array]) -> np.ndarray:
    """Whether each wall is there and, as they are counted, has a weight or a loss."""
    most = np.fmax(np.asarray(fields["weight"]), np.asarray(fields.get("loss_db", 0)))
    return np.asarray(fields["active"]) & (most > 2.0**-21)
