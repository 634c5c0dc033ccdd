"""Which rooms get enough."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from .. import metres
from ..io.errors import AnyPath
from ..io.tables import write_table
from ..io.text import aligned
from ..levels.frame import Floats
from ..levels.scene import Scene, bake_of, plan_of
from ..senses import Sounds
from .survey import Survey, survey_of

ABOVE_AMBIENT_DB = 5.0
USUAL = {
    "threshold": metres.from_db(65),
    "occlusion": metres.occlusion_from_db(35),  # a plain partition at 500 Hz
    "occlusion_walls": 1000,  # every wall counts
    "wavelength": 0.68,
}
FAINTEST_DB = 0.0
_STEP_DB = 15


def sense(**options: Any) -> Sounds:
    """`vx.metres.sounds` for an alarm: 65 dB is enough, every wall takes 35 dB, and 500 Hz goes round corners."""
    in_db = {plain for name, (plain, _) in metres.OPTIONS_IN_DB.items() if name in options}
    return metres.sounds(**{name: value for name, value in USUAL.items() if name not in in_db} | options)


@dataclass(frozen=True, eq=False, repr=False)
class Cover:
    """How each room fares. Printed, it is a table.

    Attributes:
        name: Of each room.
        area: In square metres.
        required_db: What it must get.
        lowest_db: Its lowest level, or minus infinity where that is under 0 dB.
        lowest_at: `[N, 2]`, where that is, in the plan's coordinates.
        share: The share of its area that has enough, from 0 to 1.
        passes: Whether all of it has.
        coverage: The share of all rooms together that has enough.
    """

    name: tuple[str, ...]
    area: Floats
    required_db: Floats
    lowest_db: Floats
    lowest_at: Floats
    share: Floats
    passes: NDArray[np.bool_]
    coverage: float
    _scene: Scene = field(kw_only=True)
    _sense: Sounds = field(kw_only=True)
    _survey: Survey = field(kw_only=True)

    def __repr__(self) -> str:
        rows = [("room", "area (m2)", "needs (dB)", "lowest (dB)", "at", "has enough", "result")]
        for name, area, required, lowest, x, y, share, passes in zip(*self._columns().values(), strict=True):
            level = f"{lowest:.1f}" if lowest > -np.inf else f"under {FAINTEST_DB:g}"
            verdict = "pass" if passes else "FAIL"
            rows.append((name, f"{area:.1f}", f"{required:g}", level, f"{x:.12g},{y:.12g}", percent(share), verdict))
        return "\n".join(aligned(rows))

    def write_csv(self, path: AnyPath) -> None:
        """Writes a row per room. A level under 0 dB is an empty cell."""
        columns = self._columns()
        lowest = np.where(self.lowest_db > -np.inf, columns["lowest_db"], np.nan)
        write_table(path, columns | {"lowest_db": lowest, "passes": np.where(self.passes, "yes", "no").tolist()})

    def _columns(self) -> dict[str, Any]:
        """Rounded down, so that no room seems to have what it lacks."""
        x, y = self.lowest_at.round(2).T + 0
        return {
            "name": self.name,
            "area": self.area.round(2),
            "required_db": self.required_db.round(2),
            "lowest_db": np.floor(self.lowest_db * 10 + 1e-4 * self.passes) / 10,
            "x": x,
            "y": y,
            "share": np.floor(self.share * 1000) / 1000,
            "passes": self.passes,
        }


def percent(share: float) -> str:
    return f"{min(share, 0.999):.1%}" if share < 1 else "100%"  # 100% must mean all


def cover(
    scene: Scene,
    sense: Sounds | None = None,
    *,
    above_ambient_db: float = ABOVE_AMBIENT_DB,
    spacing: float | None = None,
) -> Cover:
    """Judges every room of a floor plan by its loudest sounder. Corners are baked if they are not yet.

    Args:
        sense: By default `vx.building.sense()`. Its threshold is what a room needs unless the plan says otherwise.
        above_ambient_db: By how much an alarm must exceed the `ambient_db` of a room that has one.
        spacing: Between the points that are judged. By default 0.25 m, or more on a floor of over 62,500 m2.
    """
    return warned(judged(*prepared(scene, sense, above_ambient_db, spacing)))


def warned(result: Cover) -> Cover:
    for line in result._survey.warnings:
        warnings.warn(line, stacklevel=3)
    return result


def prepared(
    scene: Scene, given: Sounds | None, above_ambient_db: float, spacing: float | None
) -> tuple[Scene, Sounds, Survey]:
    if not isinstance(scene, Scene):
        raise TypeError(f"scene must be what vx.io.load_level returns, not {type(scene).__name__}")
    plan_of(scene)
    used = sense() if given is None else given
    if not isinstance(used, Sounds) or any(option.ndim for option in jax.tree.leaves(used)):
        raise ValueError("sense must be Sounds whose options are scalars, as vx.building.sense() gives")
    if not used.threshold > 0:
        raise ValueError("the threshold is the level that a room needs, so it must be above 0")
    survey = survey_of(scene, round(float(metres.to_db(used.threshold)), 4), above_ambient_db, spacing)
    return scene.with_corners() if used._has_wavelength and bake_of(scene) is None else scene, used, survey


def needed(survey: Survey) -> NDArray[np.float32]:
    """The loudness that each point must get."""
    return metres.from_db(survey.required_db).astype(np.float32)[survey.room]


def _loudness(scene: Scene, sense: Sounds, survey: Survey) -> NDArray[np.float32]:
    """A low threshold makes a slow search, so it is lowered in steps, for those who have still heard nothing."""
    agents, loudness = scene.agents(survey.points), np.zeros(len(survey.points), np.float32)
    least = survey.required_db.min()
    for level in (*np.arange(least, FAINTEST_DB, -_STEP_DB), min(least, FAINTEST_DB)):
        if not loudness.all():
            keen, waiting = sense.configure(threshold=metres.from_db(level)), agents.update(active=loudness == 0)
            loudness += np.asarray(keen.perceive(waiting, scene.emitters, scene.walls).loudness)
    return loudness


def judged(scene: Scene, sense: Sounds, survey: Survey) -> Cover:
    loudness = _loudness(scene, sense, survey)
    lacking = survey.weight * (loudness < needed(survey))
    missed, whole = (np.bincount(survey.room, each) for each in (lacking, survey.weight))
    lowest = np.lexsort((loudness, survey.room))[np.searchsorted(survey.room, np.arange(len(whole)))]
    return Cover(
        name=tuple(room.name for room in survey.rooms),
        area=np.array([room.shape.area for room in survey.rooms]),
        required_db=survey.required_db,
        lowest_db=metres.to_db(loudness[lowest]),
        lowest_at=survey.points[lowest],
        share=1 - missed / whole,
        passes=missed == 0,
        coverage=float(1 - missed.sum() / whole.sum()),
        _scene=scene,
        _sense=sense,
        _survey=survey,
    )
