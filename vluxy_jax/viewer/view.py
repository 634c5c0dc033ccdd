"""All that the viewer shows, as one value. An edit makes a new one, so one that fails leaves the old as it was."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..levels.frame import Frame
from ..levels.listening import Listening
from ..levels.scene import Scene, frame_of
from ..scene import Agents
from ..senses import Hearing, Sounds
from . import options, sources
from .floor import Floor
from .sources import Point, Source
from .walls import EditedWalls

_FEW = 64  # Spots and marks are judged in batches of this many, so that one more compiles nothing.


@dataclass(frozen=True)
class Start:
    """What the command line gave, and the page cannot change."""

    path: str
    backend: str
    usual: Source  # how a sound that is added is shaped
    wavelength: float  # that of corners when they are turned on
    sound_count: int
    words: Sequence[str] = ()  # the flags that read the level
    shape_words: Sequence[str] = ()  # those that shape added sounds
    door_words: Sequence[str] = ()  # those that open and shut doors
    notes: Sequence[str] = ()  # what was approximated or left out
    why_no_sounds: str = ""
    luau: Mapping[str, str] = field(default_factory=dict)  # a tag or an attribute that is not the usual one
    sweep: tuple[str, Sequence[float]] | None = None


class Mark(NamedTuple):
    position: Point
    must_hear: bool


@dataclass(frozen=True, eq=False)
class View:
    start: Start
    walls: EditedWalls
    floor: Floor
    options: options.Options
    sounds: tuple[Source, ...]
    removed: tuple[str, ...] = ()  # the paths of the file's own sounds that were removed
    noises: tuple[Source, ...] = ()
    is_hearing: bool = False
    open_doors: tuple[str, ...] | None = None  # of a plan; None until one is touched
    by_winner: bool = False
    shows_all: bool = False  # whether the other storeys and the roofs are drawn
    spots: tuple[Point, ...] = ()  # paths are drawn to them all, and the last is explained
    traced: str | None = None  # the name of the source whose path is drawn, if not the best
    marks: tuple[Mark, ...] = ()
    chosen: int = 0  # among `sources`
    chosen_door: int = 0
    has_corners: bool = False  # It stays true while a wavelength such as 0.5 is typed, and passes through 0.
    fit_report: tuple[str, ...] = ()

    @property
    def is_plan(self) -> bool:
        return self.walls.opened.scene.plan is not None

    @property
    def frame(self) -> Frame:
        return frame_of(self.walls.opened.scene)

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.noises if self.is_hearing else self.sounds

    @cached_property
    def playing(self) -> list[Source]:
        """The sources of the first rows of the arrays. The other rows are spare."""
        return sources.playing(self.sources)

    @property
    def added(self) -> list[Source]:
        return [each for each in self.playing if each.is_added]

    @property
    def first_number(self) -> int:
        """That in the name of the first added source. The commands count a plan's own sounders too."""
        plan = self.walls.opened.scene.plan
        return 1 if plan is None or self.is_hearing else 1 + len(plan.sounders)

    @cached_property
    def sense(self) -> Sounds | Hearing:
        return options.sense_of(self.options, self.is_hearing, self.start.backend)

    @cached_property
    def scene(self) -> Scene:
        """The walls and doors as they are now."""
        scene = self.walls.with_corners(self._baked_height) if self.sense._has_wavelength else self.walls.scene
        return scene if self.open_doors is None else scene.with_doors(shut="*").with_doors(open=self.open_doors)

    @cached_property
    def listening(self) -> Listening:
        rows = sources.rows_for(len(self.sources), 0 if self.is_hearing else self.start.sound_count)
        return self.listening_to(self.playing, rows)

    def listening_to(self, playing: Sequence[Source], rows: int) -> Listening:
        if self.is_hearing:
            noises = sources.noises_of(playing, rows, self.frame, self.options.get("loudness", 1))
            return Listening(self.sense, self.scene, noises)
        names = (*(each.name for each in playing), *["(spare)"] * (rows - len(playing)))
        emitters = sources.emitters_of(playing, rows, self.frame)
        return Listening(self.sense, replace(self.scene, emitters=emitters, sound_names=names, sound_ids=names), None)

    def winners_at(self, points: Sequence[Point]) -> np.ndarray:
        """A row of `playing` for each point, or -1."""
        local = self.scene.to_local(points)
        batches = np.pad(local, ((0, -len(local) % _FEW), (0, 0)), mode="edge").reshape(-1, _FEW, local.shape[1])
        heard = [self.listening.perceive(Agents.create(batch, id=-1)).index for batch in batches]
        return np.concatenate(heard)[: len(points)]

    @property
    def in_db(self) -> bool:
        return self.is_plan and not self.is_hearing

    @property
    def noun(self) -> str:
        return "noise" if self.is_hearing else "sound"

    @property
    def needs_a_bake(self) -> bool:
        return self.sense._has_wavelength and not self.walls.is_baked(self._baked_height)

    @property
    def _baked_height(self) -> float | None:
        return None if self.is_plan else self.floor.height

    def checked(self) -> View:
        """Raises ValueError if an option is out of range."""
        _ = self.sense
        return self

    def option(self, name: str) -> float:
        return options.value_of(name, self.options, self.sense, self.is_plan)

    def is_open(self, door: str) -> bool:
        if (plan := self.scene.plan) is None:
            return door in self.walls.let_through
        return plan.doors[self.walls.doors.index(door)].is_open
