"""Sounds and noises as records that can be edited, and as arrays whose size seldom changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import numpy as np

from ..levels.frame import Frame
from ..levels.scene import Scene, frame_of, sound_names_of
from ..scene import Emitters, Noises
from ..scene.rows import NOBODY

Point: TypeAlias = tuple[float, ...]  # in the file's coordinates

SPARE = 16  # rows that are kept free, so that adding a source compiles nothing


@dataclass(frozen=True)
class Source:
    """A sound, or a noise, which uses no more than its place."""

    name: str
    position: Point
    volume: float = 0.5
    min_distance: float = 10
    max_distance: float = 10_000
    mode: int = 0
    is_muted: bool = False
    origin: str | None = None  # the path that picks it, if it is one of the file's own
    is_changed: bool = False  # whether one of those is no longer as it was saved
    multiplier: float = 1
    part: int = NOBODY

    @property
    def is_added(self) -> bool:
        """Whether a command would have to add it."""
        return self.origin is None or self.is_changed

    @property
    def shape(self) -> tuple[float, float, float, int]:
        return self.volume, self.min_distance, self.max_distance, self.mode


def short(value: Any) -> float:
    """The number with the fewest digits that is the same in float32."""
    return float(str(np.float32(value)))


def sounds_of(scene: Scene, origins: Sequence[str]) -> tuple[Source, ...]:
    """The scene's sounds, of which the first are the file's own, and have these `origins`."""
    table, frame = jax.device_get(scene.emitters), frame_of(scene)
    names = (*origins, *sound_names_of(scene)[len(origins) :]) if scene.plan is None else sound_names_of(scene)
    places = np.reshape([short(each) for each in np.ravel(table.position)], table.position.shape) + frame.origin
    return tuple(
        Source(
            names[row],
            tuple(_typed(places[row], table.position[row], frame).tolist()),
            short(table.volume[row]),
            short(table.min_distance[row]),
            short(table.max_distance[row]),
            int(table.mode[row]),
            origin=origins[row] if row < len(origins) else None,
            multiplier=short(table.multiplier[row]),
            part=int(table.part[row]),
        )
        for row in range(scene.emitters.count)
    )


def _typed(place: np.ndarray, local: np.ndarray, frame: Frame) -> np.ndarray:
    """`place` without the stray digits that adding the origin left, if that does not move it."""
    return place.round(6) if (frame.to_local(place.round(6)).astype(np.float32) == local).all() else place


def playing(sources: Sequence[Source]) -> list[Source]:
    """In the order in which a command would have them, since the lower row wins a tie."""
    return sorted((each for each in sources if not each.is_muted), key=lambda each: each.is_added)


def rows_for(count: int, at_first: int) -> int:
    return at_first + SPARE * max(1, -(-(count - at_first) // SPARE))


def _padded(sources: Sequence[Source], rows: int, frame: Frame) -> tuple[list[Source], np.ndarray, np.ndarray]:
    spare = Source("", tuple(np.zeros(len(frame.axes)) + frame.origin))
    every = [*sources, *[spare] * (rows - len(sources))]
    return every, frame.to_local(np.array([each.position for each in every])), np.arange(rows) < len(sources)


def emitters_of(sources: Sequence[Source], rows: int, frame: Frame) -> Emitters:
    every, position, active = _padded(sources, rows, frame)
    names = "volume", "min_distance", "max_distance", "mode", "multiplier", "part"
    kinds = {"mode": int, "part": int}
    columns = {name: np.array([getattr(each, name) for each in every], kinds.get(name, float)) for name in names}
    return Emitters.create(position, active=active, **columns)


def noises_of(sources: Sequence[Source], rows: int, frame: Frame, loudness: float) -> Noises:
    _, position, active = _padded(sources, rows, frame)
    return Noises.create(position, loudness, active=active)
