"""What a law must say."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from jax import Array

from .columns import Listeners, Sources


class Law(ABC):
    """How loud a source is in open air, and whether that is heard. Walls lower the loudness alike under every law."""

    noun: str  # what a source is called

    @abstractmethod
    def open_air(self, sources: Sources, distance: Array) -> Array:
        """The loudness with no wall in the way. It never rises with distance."""

    @abstractmethod
    def is_audible(self, listeners: Listeners, loudness: Array, distance: Array) -> Array:
        """If this holds, it holds for any source that is louder or nearer."""

    @abstractmethod
    def least_loudness(self, listeners: Listeners) -> Array | float:
        """Nothing quieter than this is audible, so the search may stop counting walls there."""

    @abstractmethod
    def envelope(self, sources: Sources) -> list[Array]:
        """Numbers, none negative, whose maxima over a group of sources let `loudest_at` bound the group."""

    @abstractmethod
    def loudest_at(self, envelope: Sequence[Array], gap: Array) -> Array:
        """No source of a group is louder than this at `gap` or beyond. It is negative where `envelope` is."""

    @abstractmethod
    def margin(self, listeners: Listeners, sources: Sources, distance: Array, log_gain: Array, moving: bool) -> Array:
        """By how much a source is heard, as a logarithm that is at least 0 exactly when it is.

        `log_gain` is that of the gain behind the walls. If `moving`, the margin keeps a slope at every distance.
        """

    @abstractmethod
    def share_left(self, listeners: Listeners, sources: Sources, loudness: Array, distance: Array) -> Array:
        """The share that distance leaves, for an explanation."""

    @abstractmethod
    def shortfall(self, threshold: float, hearing_range: float, loudness: float, distance: float) -> str:
        """Why a source is not audible, in words."""
