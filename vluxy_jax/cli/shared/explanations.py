"""Verdicts as text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...io.text import counted
from ...levels.scene import Scene
from ...senses.explain import Reason, Verdict
from .terminal import say, show_point


def _best_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: (verdict.reason != Reason.HEARD, -verdict.loudness, verdict.distance))


def with_edges_named(verdict: Verdict, scene: Scene) -> Verdict:
    """A plan's edges have no paths, so they go by their ends."""
    if scene.plan is None:
        return verdict
    edges = scene.plan.edges[list(verdict.crossed)]
    return replace(verdict, crossed_names=tuple(f"({show_point(start)} to {show_point(end)})" for start, end in edges))


def say_explanation(point: Iterable[float], verdicts: Sequence[Verdict], walls_ignored: bool) -> None:
    winner = next((verdict.name for verdict in verdicts if verdict.reason == Reason.HEARD), "nothing")
    say(f"At {show_point(point)}: hears {winner}")
    for verdict in _best_first(verdicts):
        say(f"  {verdict.name}: {verdict.why}")
        say(
            f"    distance {verdict.distance:.2f}, volume {verdict.volume:.4g}, roll-off {verdict.roll_off:.4g}, "
            f"multiplier {verdict.multiplier:.4g}, walls {verdict.walls:g}, loudness {verdict.loudness:.4g}"
        )
        if verdict.crossed:
            note = ""
            if walls_ignored:
                note = " (ignored, as Occlusion is 1)"
            elif verdict.walls < len(verdict.crossed):
                note = f" (OcclusionWalls counts {verdict.walls:g})"
            say(f"    through {counted(len(verdict.crossed), 'wall')}{note}: {', '.join(verdict.crossed_names)}")


def why_silence(point: Iterable[float], verdicts: Sequence[Verdict]) -> str:
    """One line on the source that came nearest to being heard."""
    best = _best_first(verdicts)[0]
    return f"nobody hears anything. At {show_point(point)}, {best.name} is {best.distance:.4g} away; {best.why}"
