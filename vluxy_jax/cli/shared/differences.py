"""What `diff` found, as text and as JSON."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._checks import listed
from ...levels.changes import Change, Fate, Item
from ...levels.frame import Frame
from ...levels.scene import frame_of
from ...metres import to_db
from ...plot.comparing import Area, Comparison, Effect
from ...plot.panels import Grid
from .terminal import say, say_table, show_point

_MOST_LISTED = 20
_UNSHOWN = {"rotation": "turned", "hulls": "other collision hulls", "voxels": "reshaped"}


def _causes(comparisons: Sequence[Comparison], changes: Sequence[Change]) -> dict[Change, float]:
    """Each change with the area in which it has a hand, largest first."""
    areas = {change: sum(each.causes.get(change, 0) for each in comparisons) for change in changes}
    return dict(sorted(areas.items(), key=lambda entry: -entry[1]))


def report_of(comparisons: Sequence[Comparison], settings: Sequence[Any], changes: Sequence[Change]) -> dict[str, Any]:
    """The fields of `--json`. `settings` has the swept option of each map, as a dict."""
    causes = _causes(comparisons, changes)
    rows = {change: row for row, change in enumerate(causes)}

    def heard(grid: Grid, area: Area) -> dict[str, Any] | None:
        winner = grid.winner[area.cell]
        return None if winner < 0 else {"id": grid.panel.names[winner], "loudness": grid.level[area.cell]}

    def of_map(each: Comparison, setting: dict[str, float]) -> dict[str, Any]:
        panel = each.new.panel
        places = [
            {"effect": str(area.effect), "area": area.area, "position": area.spot}
            | {"old": heard(each.old, area), "new": heard(each.new, area), "causes": [*map(rows.get, area.causes)]}
            for area in each.areas
        ]
        height = panel.height if frame_of(panel.scene).has_heights else None
        where = {"height": height, "storey": panel.storey and panel.storey.number, "sweep": setting or None}
        view = {"extent": each.new.extent, "close": each.is_close}
        return where | view | {"area": each.area, "effects": _effects(each), "places": places}

    def of_item(item: Item | None, names: Sequence[str]) -> dict[str, Any] | None:
        if item is None:
            return None
        traits = {name.replace(" ", "_").lower(): item.traits.get(name) for name in names if name not in _UNSHOWN}
        return {"path": item.path, "id": item.id, "position": item.position} | traits

    def of_change(change: Change, area: float) -> dict[str, Any]:
        names = [*(["size"] if "size" in change.item.traits else []), *change.traits]
        sides = {"old": of_item(change.old, names), "new": of_item(change.new, names)}
        about = {"kind": change.item.kind, "id": change.item.id, "change": change.fate}
        return about | {"how": _how(change), "area": area} | sides

    maps = list(map(of_map, comparisons, settings))
    return {
        "changed": any(each.area for each in comparisons),
        "maps": maps,
        "changes": [*map(of_change, causes, causes.values())],
    }


def _effects(comparison: Comparison) -> dict[str, float]:
    counts = np.bincount(comparison.effect.ravel(), minlength=len(Effect))
    return {str(each): counts[each] * comparison.cell_area for each in list(Effect)[1:]}


def say_report(comparisons: Sequence[Comparison], titles: Sequence[str], changes: Sequence[Change]) -> None:
    frame = frame_of(comparisons[0].new.panel.scene)
    unit = "square studs" if frame.has_heights else "m2"
    for comparison, title in zip(comparisons, titles, strict=True):
        if comparison.area:
            shares = ", ".join(f"{effect} on {_area(area)}" for effect, area in _effects(comparison).items() if area)
            say(f"Hearing changed on {_area(comparison.area)} {unit}{title and ' '}{title}: {shares}.")
            rows = (_row(number, area, comparison, frame) for number, area in enumerate(comparison.areas, 1))
            say_table(("", "what", unit, "as at", "before", "after", "because of"), rows, indent=2)
            say()
    if same := [title for each, title in zip(comparisons, titles, strict=True) if not each.area]:
        say("Hearing did not change." if len(same) == len(titles) else f"It did not change {listed(same)}.")
    causes = _causes(comparisons, changes)
    if guilty := [change for change in changes if causes[change]]:
        guilty.sort(key=lambda change: -causes[change])
        say("What did it:")
        rows = ([each.item.kind, each.item.id, _area(causes[each]), _how(each)] for each in guilty[:_MOST_LISTED])
        say_table(("kind", "id", unit, "how"), rows, indent=2)
        if len(guilty) > _MOST_LISTED:
            say(f"  --json lists all {len(guilty):,}.")
    if idle := [change for change in changes if not causes[change]]:
        fates = ", ".join(f"{count:,} {fate}" for fate, count in Counter(change.fate for change in idle).items())
        say(f"With no effect that was found: {fates} ({listed(idle, 5, lambda change: change.item.id)}).")


def _area(area: float) -> str:
    return f"{area:,.0f}" if area >= 100 else f"{area:.3g}"


def _row(number: int, area: Area, comparison: Comparison, frame: Frame) -> list[str]:
    def heard(grid: Grid) -> str:
        winner, level = grid.winner[area.cell], grid.level[area.cell]
        in_db = frame.in_db and grid.panel.noises is None
        return (
            "nothing"
            if winner < 0
            else f"{grid.panel.names[winner]} {f'{to_db(level):.1f} dB' if in_db else f'{level:.3g}'}"
        )

    causes = listed(area.causes, 2, lambda change: f"{change.item.id} {change.fate}")
    return [
        str(number),
        str(area.effect),
        _area(area.area),
        show_point(area.spot),
        heard(comparison.old),
        heard(comparison.new),
        causes,
    ]


def _shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return show_point(value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else f"{value:g}" if isinstance(value, float | np.floating) else str(value)


def _how(change: Change) -> str:
    old, new, item = change.old, change.new, change.item
    if old is None or new is None:
        where = "" if item.position is None else f" at {_shown(item.position)}"
        return f"{change.fate}{where}" + (f", size {_shown(item.traits['size'])}" if "size" in item.traits else "")
    # A sound that is not judged has no other traits to compare.
    traits = {"status": change.traits["status"]} if "status" in change.traits else change.traits
    words = [f"moved from {_shown(old.position)} to {_shown(new.position)}"] * change.has_moved
    words += [
        _UNSHOWN.get(name) or f"{name} from {_shown(was)} to {_shown(now)}" for name, (was, now) in traits.items()
    ]
    start = "changed: " * (change.fate is Fate.CHANGED)
    return start + "; ".join(words) + (f" (it was {old.id})" if old.id != new.id and item.kind != "wall" else "")
