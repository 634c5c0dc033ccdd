"""Verdicts as text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...io.text import counted
from ...levels.building import Building
from ...levels.frame import Frame
from ...levels.listening import best_first
from ...levels.scene import Scene, frame_of, part_of
from ...metres import to_db
from ...senses import Sounds
from ...senses.explain import Reason, Verdict
from ...senses.sense import Sense
from .terminal import say, show_point

_SHAPES = {
    "ball": "a ball",
    "cylinder": "a cylinder",
    "wedge": "a wedge",
    "corner_wedge": "a corner wedge",
    "hulls": "by its collision hulls",
}


def show_corner(corner: Iterable[float]) -> str:
    """A corner lies a thousandth outside its vertex, and a third decimal would show that."""
    return show_point(np.round(list(corner), 2))


def _say_detour(verdict: Verdict, frame: Frame) -> None:
    corners = " then ".join(map(show_corner, verdict.corners))
    say(f"    round {counted(len(verdict.corners), 'corner')}, from the listener on: {corners}")
    loss = f", a loss of {to_db(1) - to_db(verdict.detour_share):.1f} dB" if frame.has_decibels else ""
    detour = frame.unit.show(float(f"{verdict.detour:.4g}"))
    cost = f"leaves {verdict.detour_share:.4g} of the loudness{loss}"
    say(f"    a detour of {detour} {f'takes {_loss(verdict.detour_share)}' if frame.in_db else cost}")


def with_edges_named(verdict: Verdict, scene: Scene) -> Verdict:
    """A plan's edges have no paths, so they go by their ends, and by any name and loss that they have."""
    if (plan := scene.plan) is None:
        return verdict

    def name_of(row: int) -> str:
        ends = f"({show_point(plan.edges[row, 0])} to {show_point(plan.edges[row, 1])})"
        name, loss = plan._about(row)
        return " ".join(filter(None, (name, ends, "" if loss is None else f"at {loss:g} dB")))

    return replace(verdict, crossed_names=tuple(map(name_of, verdict.crossed)))


def blocker_of(scene: Scene, row: int, name: str) -> dict[str, Any]:
    """The fields that JSON has for a wall in the way. Terrain has neither a position nor a size."""
    if scene.plan is not None:
        ends = scene.plan.edges[row]
        return {"id": name, "position": ends.mean(0), "size": np.ptp(ends, axis=0)}
    part = part_of(scene, row)
    position, size = (None, None) if part is None else np.array([part.position, part.size], np.float32)
    return {"id": name, "position": position, "size": size}


def _decibels(loudness: float) -> str:
    return f"{to_db(loudness):.1f} dB" if loudness > 0 else "silence"


def _loss(share: float) -> str:
    return f"{to_db(1) - to_db(share):.1f} dB" if share > 0 else "all"


def _why(verdict: Verdict, winner: Verdict | None, sense: Sense, frame: Frame) -> str:
    if not (frame.in_db and isinstance(sense, Sounds)):
        return verdict.why
    cause, level = verdict.why.rpartition(": ")[0], _decibels(verdict.loudness)
    if verdict.reason == Reason.FAINT:  # A way round corners has another roll-off than the straight line.
        level = "it" if verdict.corners else _decibels(verdict.volume * verdict.multiplier * verdict.roll_off)
    if verdict.reason in (Reason.FAINT, Reason.WALLS):
        return f"{cause}: {level} is under the threshold of {_decibels(float(sense.threshold))}"
    if winner and verdict.reason == Reason.QUIETER:
        return f"{cause}: {_decibels(winner.loudness)} against {level}"
    return verdict.why


def _sum_in_db(verdict: Verdict, sense: Sounds, near: float) -> str:
    """The level at 1 m, and each loss that brings it down to the listener's."""
    rated = verdict.volume * verdict.multiplier * (near or 1)
    losses = {
        f"over {verdict.distance:.2f} m": verdict.roll_off / (near or 1),
        "round corners": verdict.detour_share,
        f"through {verdict.walls:g} wall{'s' * (verdict.walls != 1)}": float(sense.occlusion) ** verdict.walls,
        "through doors and walls with their own loss": 10 ** (-verdict.loss_db / 20),
    }
    parts = [f"less {_loss(share)} {what}" for row, (what, share) in enumerate(losses.items()) if share != 1 or not row]
    return f"{_decibels(rated)} at 1 m, {', '.join(parts)}, leaves {_decibels(verdict.loudness)}"


def _note_on_walls(verdict: Verdict, sense: Sense, scene: Scene) -> str:
    ordinary = sum(scene.plan is None or scene.plan._about(row)[1] is None for row in verdict.crossed)
    if ordinary and sense.occlusion == 1:
        return f" ({'' if ordinary == len(verdict.crossed) else f'{ordinary} '}ignored, as Occlusion is 1)"
    return f" (OcclusionWalls counts {verdict.walls:g})" if verdict.walls < ordinary else ""


def say_explanation(point: Iterable[float], verdicts: Sequence[Verdict], sense: Sense, scene: Scene) -> None:
    frame, nears = frame_of(scene), np.asarray(scene.emitters.min_distance)
    winner = next((verdict for verdict in verdicts if verdict.reason == Reason.HEARD), None)
    seems = f", which seems to come from {show_corner(winner.corners[0])}" if winner and winner.corners else ""
    say(f"At {show_point(point)}: hears {winner.name if winner else 'nothing'}{seems}")
    for verdict in best_first(verdicts):
        say(f"  {verdict.name}: {_why(verdict, winner, sense, frame)}")
        if frame.in_db and isinstance(sense, Sounds):
            say(f"    {_sum_in_db(verdict, sense, float(nears[verdict.index]))}")
        else:
            say(
                f"    distance {verdict.distance:.2f}{' m' * frame.in_db}, volume {verdict.volume:.4g}, "
                f"roll-off {verdict.roll_off:.4g}, multiplier {verdict.multiplier:.4g}, walls {verdict.walls:g}, "
                f"loudness {verdict.loudness:.4g}"
            )
        if verdict.corners:
            _say_detour(verdict, frame)
        if verdict.crossed:
            note = _note_on_walls(verdict, sense, scene)
            plan, rows = scene.plan, list(verdict.crossed)
            doors = int((plan.door_of_edge[rows] >= 0).sum()) if isinstance(plan, Building) else 0
            counts = {"wall": len(rows) - doors, "door": doors}
            crossed = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
            say(f"    through {crossed}{note}: {', '.join(verdict.crossed_names)}")
            for part in filter(None, (part_of(scene, row) for row in rows)):
                shape = "" if part.solid == "box" else f", {_SHAPES[part.solid]}"
                say(f"      {part.id} is at {show_point(part.position)}, size {show_point(part.size)}{shape}")


def why_silence(point: Iterable[float], verdicts: Sequence[Verdict], sense: Sense, frame: Frame) -> str:
    """One line on the source that came nearest to being heard."""
    best = best_first(verdicts)[0]
    away = f"{best.distance:.4g}{' m' * frame.in_db} away"
    away += f" round {counted(len(best.corners), 'corner')}" if best.corners else ""
    return f"nobody hears anything. At {show_point(point)}, {best.name} is {away}; {_why(best, None, sense, frame)}"
