"""Either sense in a scene, behind one pair of methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..scene import Agents, Emitters, Noises
from ..senses import Heard, Hearing, Sounds, Verdict
from ..senses.explain import Reason
from .scene import Scene, frame_of, sound_ids_of, wall_count


@dataclass(frozen=True)
class Listening:
    """`Sounds` with the scene's sounds, or `Hearing` with noises, which the scene's safe areas mute."""

    sense: Sounds | Hearing
    scene: Scene
    noises: Noises | None

    def __post_init__(self) -> None:
        if not isinstance(self.scene, Scene):
            raise TypeError("scene must come from vx.io.load_level(path) or vx.io.Scene(walls, emitters)")
        if not isinstance(self.sense, Sounds if self.noises is None else Hearing):
            raise TypeError("sense must be vx.Sounds, or vx.Hearing together with noises=")

    @property
    def sources(self) -> Emitters | Noises:
        return self.scene.emitters if self.noises is None else self.noises

    @property
    def names(self) -> tuple[str, ...]:
        """The ids of the sources, which tell namesakes apart."""
        if self.noises is None:
            return sound_ids_of(self.scene)
        return tuple(f"Noise {row + 1}" for row in range(self.noises.count))

    def perceive(self, agents: Agents) -> Heard:
        return self.sense.perceive(agents, **self._surroundings())

    def explain(self, agents: Agents) -> list[list[Verdict]]:
        """Unlike the sense's own verdicts, these have their corners in the file's coordinates.

        They also list Terrain in `crossed`, with the row after the last wall's.
        """
        frame = frame_of(self.scene)

        def in_file(verdict: Verdict) -> Verdict:
            if (place := verdict.terrain_after) is not None:
                rows, names = verdict.crossed, verdict.crossed_names
                rows = (*rows[:place], wall_count(self.scene), *rows[place:])
                verdict = replace(verdict, crossed=rows, crossed_names=(*names[:place], "Terrain", *names[place:]))
            if not verdict.corners:
                return verdict
            return replace(verdict, corners=tuple(map(tuple, frame.to_file(verdict.corners).tolist())))

        walls = self.scene.wall_ids or self.scene.wall_names
        rows = self.sense.explain(agents, **self._surroundings(), names=self.names, wall_names=walls)
        return [list(map(in_file, row)) for row in rows]

    def _surroundings(self) -> dict[str, Any]:
        if self.noises is None:
            return {"emitters": self.scene.emitters, "walls": self.scene.walls}
        return {"noises": self.noises, "walls": self.scene.walls, "safe_areas": self.scene.safe_areas}


def best_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: (verdict.reason != Reason.HEARD, -verdict.loudness, verdict.distance))
