"""Say where hearing changed between two versions of a level, and which parts and sounds did it.

vluxy diff town.rbxl town-new.rbxl --all-sounds --occlusion 0.5 -o changes.png
vluxy diff town.rbxl town-new.rbxl --all-sounds --occlusion 0.5 --storey 2 --check
vluxy diff office.wkt office-new.wkt --sound 2,3 --wall-loss-db 30 --json

With neither --height nor --storey, it compares every storey, and the map that `vluxy map` draws.
With --check the exit status is 1 if hearing changed, 0 if not, and 2 for any error.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...levels.changes import Change, pairs_of
from ...levels.listening import Listening
from ...levels.scene import frame_of
from ...levels.sections import EARS, height_for
from ...levels.storeys import Storey, storey_numbered, storeys_of
from ..shared import flags, levels, maps
from ..shared.points import points_in
from ..shared.terminal import INPUT_ERRORS, UsageError, report, say, say_json, warn
from ..shared.versions import versions_from

if TYPE_CHECKING:
    from ...plot.comparing import Comparison

_MOST_ROWS = 6
_Place = tuple[float | None, Storey | None, maps.Sweep | None]  # a height or a storey, and an option to sweep there


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser, "OLD")
    add = parser.add_argument
    add("new", metavar="NEW", help="its later version")
    add("-o", "--output", metavar="PNG", help="draw both maps and the change; also .svg, .pdf, .jpg or .webp")
    add("--check", action="store_true", help="exit with 1 if hearing changed, and with 2 for any error")
    add("--json", action="store_true", help="print {changed, maps, changes}")
    maps.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    try:
        return int(_has_changed(args) and args.check)
    except INPUT_ERRORS as error:
        if args.check:  # where 1 must mean only that hearing changed
            raise UsageError(str(error) or type(error).__name__) from error
        raise


def _has_changed(args: argparse.Namespace) -> bool:
    from ...plot import files
    from ...plot.changes import changes_figure
    from ...plot.comparing import compare, look_closely
    from ...plot.panels import extent_for
    from ..shared import differences

    if args.output is not None:
        files.picture_format(args.output)
        flags.refuse_overwrite(args.output, *flags.inputs(args), args.new)
    old, new = versions_from(args)
    maps.check(args, new.scene)
    if new.noises is None:
        levels.warn_of_unplayed_sounds(new.scene if new.sources.count else old.scene)
    pairs = pairs_of(old, new)
    changes = [pair for pair in pairs if pair.fate]
    targets = points_in(new.scene, "--path-to", args.path_to)
    if len(targets) and args.output is None:
        warn("--path-to is only drawn, and there is no -o")

    old, (places, spares) = _renamed(old, pairs), _places(args, old, new)
    comparisons: list[Comparison] = []
    settings: list[dict[str, float]] = []
    for row, (height, storey, sweep) in enumerate([*places, *spares] if changes else places[:1]):
        if row >= len(places) and any(each.area for each in comparisons):
            break
        olds, news = (maps.panels_of(args, each, height, storey, sweep, targets) for each in (old, new))
        extent = extent_for([*olds, *news], args.extent, args.resolution)
        comparisons += [compare(*panels, pairs, extent, args.resolution) for panels in zip(olds, news, strict=True)]
        settings += [{sweep[0]: value} for value in sweep[1]] if sweep else [{}]
    if changes and not any(each.area for each in comparisons):
        comparisons = [look_closely(each, pairs, args.resolution, args.extent) or each for each in comparisons]
    maps.warn_if_walls_are_ignored([each.new.panel for each in comparisons])
    is_heard = any((grid.winner >= 0).any() for each in comparisons for grid in (each.old, each.new))
    if changes and not is_heard and (old.sources.count or new.sources.count):
        warn("nothing is heard in either version; try a lower --threshold, or another --extent")

    changed = sorted((each for each in comparisons if each.area), key=lambda each: -each.area)
    if args.output is not None:
        drawn = [each for each in comparisons if each in changed[:_MOST_ROWS]] or comparisons[:1]
        names = [Path(path).name for path in (args.level, args.new)]
        files.save(changes_figure(names, drawn, args.by == "winner"), args.output)
    if args.json:
        say_json(differences.report_of(comparisons, settings, changes))
    else:
        titles = [_title(each, setting) for each, setting in zip(comparisons, settings, strict=True)]
        differences.say_report(comparisons, titles, changes)
    if args.output is not None:
        left_out = f", with the {_MOST_ROWS} maps that changed most" * (len(changed) > _MOST_ROWS)
        (report if args.json else say)(f"Wrote {args.output}{left_out}")
    return bool(changed)


def _renamed(old: Listening, pairs: list[Change]) -> Listening:
    """A sound goes by its new id in both versions, so that a new number does not look like another sound."""
    if old.noises is not None:
        return old
    ids, taken = list(old.names), {pair.new.id for pair in pairs if pair.new}
    for pair in pairs:
        if pair.old and pair.old.is_source and pair.old.row >= 0:
            ids[pair.old.row] = pair.new.id if pair.new else pair.old.id + " (removed)" * (pair.old.id in taken)
    return replace(old, scene=replace(old.scene, sound_ids=tuple(ids)))


def _places(args: argparse.Namespace, old: Listening, new: Listening) -> tuple[list[_Place], list[_Place]]:
    """Where to listen, and where else if nothing changed there. Storeys are those of the new version."""
    option, values = args.sweep or (None, [])
    if option == "height":
        return [(value, None, None) for value in values], []
    if option == "storey":
        return [(None, storey_numbered(new.scene, number), None) for number in values], []
    if args.storey is not None:
        return [(None, storey_numbered(new.scene, args.storey), args.sweep)], []
    if args.height is not None or not frame_of(new.scene).has_heights:
        return [(args.height, None, args.sweep)], []
    heard = [each for each in (new, old) if each.sources.count] or [new]
    heights = dict.fromkeys(height_for(each.scene.walls, each.sources) for each in heard)
    # A map at one height mostly repeats a storey that is level with it, and is repeated by one that only passes it.
    level = [each for each in storeys_of(new.scene) if any(each.is_level_with(y - EARS) for y in heights)]
    storeys = [each for each in storeys_of(new.scene) if each not in level]
    passed = [y for y in heights if any(each.passes(y - EARS) for each in storeys)]

    def places(ys: list[float], floors: list[Storey]) -> list[_Place]:
        return [*((y, None, args.sweep) for y in ys), *((None, each, args.sweep) for each in floors)]

    return places([y for y in heights if y not in passed], storeys), places(passed, level)


def _title(comparison: "Comparison", setting: dict[str, float]) -> str:
    panel = comparison.new.panel
    where = f"at height {panel.height:.12g}" if panel.storey is None else f"on storey {panel.storey.number}"
    words = [where] * frame_of(panel.scene).has_heights + [f"with {name} {value:g}" for name, value in setting.items()]
    return " ".join(words + ["in a close look"] * comparison.is_close)
