"""Verdicts as text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ...io.text import counted
from ...levels.frame import Frame
from ...levels.listening import best_first
from ...levels.scene import Scene
from ...metres import to_db
from ...senses.explain import Reason, Verdict
from .terminal import say, show_point


def show_corner(corner: Iterable[float]) -> str:
    """A corner lies a thousandth outside its vertex, and a third decimal would show that."""
    return show_point(np.round(list(corner), 2))


def _say_detour(verdict: Verdict, frame: Frame) -> None:
    corners = " then ".join(map(show_corner, verdict.corners))
    say(f"    round {counted(len(verdict.corners), 'corner')}, from the listener on: {corners}")
    loss = f", a loss of {to_db(1) - to_db(verdict.detour_share):.1f} dB" if frame.has_decibels else ""
    detour = frame.unit.show(float(f"{verdict.detour:.4g}"))
    say(f"    a detour of {detour} leaves {verdict.detour_share:.4g} of the loudness{loss}")


def with_edges_named(verdict: Verdict, scene: Scene) -> Verdict:
    """A plan's edges have no paths, so they go by their ends."""
    if scene.plan is None:
        return verdict
    edges = scene.plan.edges[list(verdict.crossed)]
    return replace(verdict, crossed_names=tuple(f"({show_point(start)} to {show_point(end)})" for start, end in edges))


def say_explanation(point: Iterable[float], verdicts: Sequence[Verdict], frame: Frame, walls_ignored: bool) -> None:
    winner = next((verdict for verdict in verdicts if verdict.reason == Reason.HEARD), None)
    seems = f", which seems to come from {show_corner(winner.corners[0])}" if winner and winner.corners else ""
    say(f"At {show_point(point)}: hears {winner.name if winner else 'nothing'}{seems}")
    for verdict in best_first(verdicts):
        say(f"  {verdict.name}: {verdict.why}")
        say(
            f"    distance {verdict.distance:.2f}, volume {verdict.volume:.4g}, roll-off {verdict.roll_off:.4g}, "
            f"multiplier {verdict.multiplier:.4g}, walls {verdict.walls:g}, loudness {verdict.loudness:.4g}"
        )
        if verdict.corners:
            _say_detour(verdict, frame)
        if verdict.crossed:
            note = ""
            if walls_ignored:
                note = " (ignored, as Occlusion is 1)"
            elif verdict.walls < len(verdict.crossed):
                note = f" (OcclusionWalls counts {verdict.walls:g})"
            say(f"    through {counted(len(verdict.crossed), 'wall')}{note}: {', '.join(verdict.crossed_names)}")


def why_silence(point: Iterable[float], verdicts: Sequence[Verdict]) -> str:
    """One line on the source that came nearest to being heard."""
    best = best_first(verdicts)[0]
    away = f"{best.distance:.4g} away" + (f" round {counted(len(best.corners), 'corner')}" if best.corners else "")
    return f"nobody hears anything. At {show_point(point)}, {best.name} is {away}; {best.why}"
