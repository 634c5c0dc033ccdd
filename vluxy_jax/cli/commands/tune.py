"""Fit a sense's options to points where a listener must or must not hear.

vluxy tune town.rbxl --all-sounds --labels points.csv -o maps.png
vluxy tune town.rbxl --all-sounds --labels points.csv --free threshold --occlusion 0.5
vluxy tune town.rbxl --noise 10,3,-20 --labels points.csv --bound range=20,80
vluxy tune town.rbxl --all-sounds --labels points.csv --free threshold,occlusion,wavelength,damping
vluxy tune town.rbxl --all-sounds --labels points.csv --threshold 0.08 --occlusion 0.5 --check

The sense's flags give the start for the options that are free, and the value of the rest.
The options change no more than the labels need.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...io.text import counted
from ...levels.corners import baked_height
from ...levels.listening import Listening
from ...levels.scene import Scene, frame_of
from ...levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ...scene import Agents
from ...senses import Hearing, Sounds
from ...senses.options import RULES
from ...world.luau import spellings, to_luau, warn_of_wavelength
from ..shared import corners, decibels, flags, levels
from ..shared.points import read_points
from ..shared.terminal import UsageError, blaming_flags, report, say, say_json, show_point, warn

_OPTIONS = ("threshold", "range", "min_strength", "occlusion", "wavelength", "damping")
_OF_CORNERS = ("wavelength", "damping")
_MOST_LISTED = 20


def _option(text: str) -> str:
    name = flags.option_name(text)
    if name not in _OPTIONS:
        raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(_OPTIONS)}")
    return name


def _options(text: str) -> list[str]:
    return [_option(word) for word in text.split(",")]


def _bound(text: str) -> tuple[str, tuple[float, float]]:
    name, (low, high) = flags.option_values(text, "occlusion=0.2,0.8", count=2)
    return _option(name), (low, high)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add(
        "--labels",
        required=True,
        metavar="CSV",
        help="a table with columns x,y,z,heard or part,heard; x,y,heard on a plan",
    )
    usual = "threshold,occlusion; for noises range,occlusion"
    add("--free", type=_options, action="extend", metavar="A,B", help=f"the options to fit ({usual})")
    add("--bound", type=_bound, action="append", default=[], metavar="OPTION=LOW,HIGH", help="limit a free option")
    add("-o", "--output", metavar="PNG", help="draw the maps before and after, with the labels on them")
    add("--json", action="store_true", help="print the options as {Threshold, Occlusion, ...}")
    add("--check", action="store_true", help="fit nothing; list the labels that are not met, and exit 1 if any")
    flags.add_sense_flags(parser, height="where a level's walls are cut (4.5 above the labels' floor)")
    flags.add_noise_flags(parser)


class _Labels(NamedTuple):
    lines: np.ndarray
    points: np.ndarray  # as they were typed
    agents: Agents
    heard: np.ndarray

    def complaint(self, row: np.integer) -> str:
        wish = "must hear, but does not" if self.heard[row] else "must not hear, but does"
        return f"line {self.lines[row]}, at {show_point(self.points[row])}, {wish}"


def run(args: argparse.Namespace) -> int:
    if args.output is not None:
        from ...plot import files

        files.picture_format(args.output)
        flags.refuse_overwrite(args.output, *flags.inputs(args), args.labels)
    start = levels.sense_from(args)
    if args.check:
        if args.free or args.bound:
            warn("--check fits nothing, so --free and --bound are ignored")
        return _check(args, *_read(args, start, []))

    from ...tuning.parameters import Tuned, free_bounds

    # The noises of a command are equally loud, so MinStrength could not be told from Range.
    free, bounds = args.free or ["range" if args.noise else "threshold", "occlusion"], dict(args.bound)
    if len(bounds) < len(args.bound):
        warn("--bound names an option more than once; only the last counts")
    with blaming_flags():
        free_bounds(Tuned(start, None, None), free, bounds)
    _tune(args, *_read(args, start, free), free, bounds)
    return 0


def _read(args: argparse.Namespace, start: Sounds | Hearing, free: list[str]) -> tuple[Listening, _Labels]:
    listening = levels.listening_from(args, start)
    scene, noises = listening.scene, listening.noises
    if noises is None:
        if reason := levels.why_no_sounds(scene):
            raise ValueError(reason)
        levels.warn_of_unplayed_sounds(scene)
    elif scene.safe_areas is not None:
        noises = noises.update(active=~scene.safe_areas.contains(noises.position))
    table, points = read_points(args.labels, scene, ["heard"])
    heard = table.flags("heard")
    start, scene = corners.prepared(args, start, scene, noises, points, is_implied="wavelength" in free)
    for name in _OF_CORNERS:
        if name in free and not start._has_wavelength:
            raise UsageError(f"--free {name} is for sound round corners; {corners.TURN_ON} above 0")
    if "occlusion" not in free:
        levels.warn_if_walls_are_ignored(start, scene)
    levels.warn_of_buried_listeners(scene, "label", points)
    return Listening(start, scene, noises), _Labels(table.lines, points, scene.agents(points), heard)


def _draw(args: argparse.Namespace, listening: Listening, labels: _Labels, **senses: Sounds | Hearing) -> None:
    from ...plot import files, tuning

    figure = tuning.labelled_maps(Path(args.level).name, listening, senses, labels.agents, labels.heard)
    files.save(figure, args.output)


def _check(args: argparse.Namespace, listening: Listening, labels: _Labels) -> int:
    hears = listening.perceive(labels.agents).mask
    wrong, tell = np.flatnonzero(np.asarray(hears) != labels.heard), report if args.json else say
    if args.output is not None:
        _draw(args, listening, labels, Now=listening.sense)
        tell(f"Wrote {args.output}")
    if args.json:
        unmet = [
            {"line": labels.lines[row], "position": labels.points[row], "heard": labels.heard[row]} for row in wrong
        ]
        say_json({"labels": len(labels.heard), "not_met": unmet})
    else:
        for row in wrong:
            say(f"Not met: {labels.complaint(row)}")
    tell(f"Met {len(labels.heard) - len(wrong):,} of {counted(len(labels.heard), 'label')}")
    return 1 if len(wrong) else 0


def _tune(
    args: argparse.Namespace, listening: Listening, labels: _Labels, free: list[str], bounds: dict[str, Any]
) -> None:
    from ...tuning import fit
    from ...tuning.rounding import rounded

    start, scene, agents, heard = listening.sense, listening.scene, labels.agents, labels.heard
    task = start, agents, listening.sources, scene.walls
    trial = fit(*task, heard=heard, free=free, bounds=bounds)
    # The trial says how well a fit carries over to other points. The options to paste honour every label.
    result = fit(*task, heard=heard, free=free, bounds=bounds, hold_out=0) if len(trial.held_out) else trial
    sense = rounded(result, start, agents, bounds)
    for line in result.warnings:
        warn(line)
    if args.output is not None:
        _draw(args, listening, labels, Before=start, After=sense)

    tell = report if args.json else say
    before, after = result.agreement_before, result.agreement
    tell(f"Agreement with {counted(len(heard), 'label')}: {_share(before)} before, {_share(after)} after")
    if trial.held_out_agreement is not None:
        tell(f"On {len(trial.held_out):,} of them, held out of a trial fit: {_share(trial.held_out_agreement)}")
    tell(_changes(start, sense, free))
    for row in result.wrong[:_MOST_LISTED]:
        tell(f"Still wrong: {labels.complaint(row)}")
    if len(result.wrong) > _MOST_LISTED:
        tell(f"Still wrong: {len(result.wrong) - _MOST_LISTED:,} more")
    if args.output is not None:
        tell(f"Wrote {args.output}")
    if frame_of(scene).has_decibels and listening.noises is None and sense.threshold > 0:
        tell(f"In dB: {decibels.as_flags(sense, lambda each: each.perceive(agents, scene.emitters, scene.walls).mask)}")
    if sense._has_wavelength:
        tell(f"Round corners: {_corner_flags(sense, scene)}")
    if args.json:
        warn_of_wavelength(sense)
        names = spellings(sense) | {name: name for name in _OF_CORNERS if sense._has_wavelength}
        say_json({title: np.float32(getattr(sense, name)) for title, name in names.items() if name in RULES})
    else:
        say(_luau_line(sense, args))


def _changes(start: Sounds | Hearing, tuned: Sounds | Hearing, free: list[str]) -> str:
    values = {RULES[name].title: [np.float32(getattr(sense, name)) for sense in (start, tuned)] for name in free}
    changes = [f"{title} from {old:g} to {new:g}" for title, (old, new) in values.items() if old != new]
    return f"Changed: {', '.join(changes) or 'nothing'}"


def _share(share: float) -> str:
    return f"{min(share, 0.999) if share < 1 else share:.1%}"  # 100% must mean all


def _corner_flags(sense: Sounds | Hearing, scene: Scene) -> str:
    text, height = (
        " ".join(f"--{name} {np.float32(getattr(sense, name))!s}" for name in _OF_CORNERS),
        baked_height(scene),
    )
    return text if height is None else f"{text} --height {height:.12g}"


def _luau_line(sense: Sounds | Hearing, args: argparse.Namespace) -> str:
    usual = {} if args.noise else {"tag": TAG, "multiplier_attribute": MULTIPLIER_ATTRIBUTE}
    texts = {name: getattr(args, name) for name, default in usual.items() if getattr(args, name) != default}
    return to_luau(sense, **texts).replace(",\n}", " }").replace("\n\t", " ")
