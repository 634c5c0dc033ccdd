"""What a back end is asked. The two senses are one search with two laws."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
from jax import Array

from .._geometry import is_finite
from ..scene import WallIndex
from ..scene.index import Pieces
from .bends import Bends
from .columns import Hits, Listeners, Sources
from .laws import Law


class Blockers(NamedTuple):
    """One table of walls. A back end reads one form or the other, and XLA drops the work of making the rest."""

    index: WallIndex  # type: ignore[assignment]
    few: Pieces | None = None  # the same walls as plain columns, if the index has no tree


def losses_of(walls: tuple[Blockers, ...]) -> tuple[Blockers, ...]:
    """The tables that have losses, with those for their weights. Whatever counts walls then adds up losses."""
    return tuple(
        Blockers(index.of_losses(), few and few._replace(weight=few.loss_db, loss_db=None))  # type: ignore[arg-type]
        for index, few in walls
        if index.has_losses
    )


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Query:
    listeners: Listeners
    sources: Sources
    walls: tuple[Blockers, ...]  # none of them empty
    mask: Array | None  # [A, S]
    law: Law = field(metadata={"static": True})
    bends: Bends | None = None


def is_judged(listeners: Listeners, sources: Sources, row: Array) -> Array:
    """Whether each listener attends to each source at all."""
    return (
        is_finite(listeners.position)
        & ((listeners.channels & sources.channels) != 0)
        & ((listeners.ignore < 0) | (listeners.ignore != sources.owner))
        & ((listeners.focus < 0) | (listeners.focus == sources.owner))
        & (listeners.first <= row)
        & (row < listeners.stop)
    )


def outranks(a: Hits, b: Hits) -> Array:
    """The louder wins, then the nearer, then the lower row. Anything outranks silence."""
    nearer = (a.distance < b.distance) | ((a.distance == b.distance) & (a.row < b.row))
    return (b.row < 0) | (a.loudness > b.loudness) | ((a.loudness == b.loudness) & nearer)
