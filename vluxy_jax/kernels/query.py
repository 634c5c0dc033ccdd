"""What a back end is asked. The two senses are one search with two laws."""

from __future__ import annotations

from dataclasses import dataclass, field

import jax
from jax import Array

from .._geometry import is_finite
from ..scene import WallIndex
from .columns import Hits, Listeners, Sources
from .laws import Law


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Query:
    listeners: Listeners
    sources: Sources
    walls: tuple[WallIndex, ...]  # one for each table of walls, and none of them empty
    mask: Array | None  # [A, S]
    law: Law = field(metadata={"static": True})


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
