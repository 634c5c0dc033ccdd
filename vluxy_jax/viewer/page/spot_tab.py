"""The tab that says what is heard at the spot, and what is in the way."""

from dataclasses import replace
from functools import partial

from ... import metres
from ...io.text import counted
from .. import edits, spots
from ..shown import Shown
from ..view import View
from . import markup
from .controls import Controls, Edit


def add(controls: Controls, first: View) -> None:
    hint = "Where the listener's ears are. Click the floor, or type it."
    controls.tie(controls.point("Spot", len(first.frame.axes), hint), edits.some_spot, edits.listening_at)
    controls.note("Click the floor to see what is heard there, and why.", lambda view: not view.spots)
    controls.html(_heard)
    controls.button(
        "Add a sound here",
        lambda view: edits.with_source_at(view, edits.some_spot(view)),
        lambda view: not view.sources,
    )
    controls.choice("Path from", _sources, _traced, _tracing, lambda view: view.spots and len(view.playing) > 1)
    controls.html(_way)
    controls.rows(_blockers)
    controls.html(_others)


def _sources(view: View) -> list[str]:
    return ["The best", *markup.choices([each.name for each in view.playing])]


def _traced(view: View) -> int:
    return next((row + 1 for row, each in enumerate(view.playing) if each.name == view.traced), 0)


def _tracing(view: View, row: int) -> View:
    return replace(view, traced=view.playing[row - 1].name if row else None)


def _heard(shown: Shown) -> str:
    if not shown.spots:
        return ""
    view, spot = shown.view, shown.spots[-1]
    place = ",".join(f"{each:.12g}" for each in spot.position)
    heard = "nothing" if spot.heard is None else view.playing[spot.heard.index].name
    table = spots.table_of(view, [] if spot.shown is None else [spot.shown])
    return markup.lines("heard", [f"At {place}: hears {heard}"], "strong") + markup.table("verdicts", *table)


def _others(shown: Shown) -> str:
    others = [each for spot in shown.spots[-1:] for each in spot.verdicts if each is not spot.shown]
    more = len(shown.view.playing) - 1 - len(others) if others else 0
    return (
        markup.lines("note", [f"Other {shown.view.noun}s"] if others else [], "strong")
        + markup.table("verdicts", *spots.table_of(shown.view, others))
        + markup.lines("more", [f"Not listed: {more:,} more, which are fainter in open air."] * bool(more), "quiet")
    )


def _way(shown: Shown) -> str:
    view, verdict = shown.view, shown.traced
    if verdict is None:
        return ""
    way = f"goes round {counted(len(verdict.corners), 'corner')}" if verdict.corners else "is straight"
    if verdict.corners and verdict.detour_share > 0:
        loss = metres.to_db(1) - metres.to_db(verdict.detour_share)
        way += f", which takes {loss:.1f} dB" if view.in_db else f", which leaves {verdict.detour_share:.4g} of it"
    through = "Nothing is in its way." if not verdict.crossed else "In its way, from the spot on:"
    return markup.lines("way", [f"Its path {way}. {through}"])


def _blockers(shown: Shown) -> list[tuple[str, str | None, Edit | None]]:
    items: list[tuple[str, str | None, Edit | None]] = []
    for each in shown.blockers:
        content = markup.lines("blocker", [f"{each.name}: {each.about}"])
        if each.path is not None:
            items.append((content, "Let sound through it", partial(edits.letting_through, path=each.path)))
        elif each.door is not None:
            items.append((content, "Open it", partial(edits.with_door, door=each.door, is_open=True)))
        elif each.box is not None:
            items.append((content, "Make it furniture", partial(edits.with_furniture, box=each.box)))
        else:
            items.append((content, None, None))
    if shown.traced is not None and (more := len(shown.traced.crossed) - len(items)):
        items.append((markup.lines("more", [f"Not listed: {more:,} more."], "quiet"), None, None))
    return items
