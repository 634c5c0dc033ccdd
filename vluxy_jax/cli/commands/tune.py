"""Fit a sense's options to points where a listener must or must not hear.

vluxy tune town.rbxl --all-sounds --labels points.csv -o maps.png
vluxy tune town.rbxl --all-sounds --labels points.csv --free threshold --occlusion 0.5
vluxy tune town.rbxl --noise 10,3,-20 --labels points.csv --bound range=20,80
vluxy tune town.rbxl --all-sounds --labels points.csv --free threshold,occlusion,wavelength,damping

The sense's flags give the start for the options that are free, and the value of the rest.
"""

import argparse
from pathlib import Path

import numpy as np

from ...io.tables import read_table
from ...io.text import counted
from ...levels.corners import baked_height
from ...levels.listening import Listening
from ...levels.scene import Scene, frame_of
from ...levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ...senses import Hearing, Sounds
from ...senses.options import RULES
from ...world.luau import spellings, to_luau, warn_of_wavelength
from ..shared import corners, decibels, flags, levels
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
    add("--labels", required=True, metavar="CSV", help="a table with columns x,y,z,heard; x,y,heard on a plan")
    usual = "threshold,occlusion; for noises range,occlusion"
    add("--free", type=_options, action="extend", metavar="A,B", help=f"the options to fit ({usual})")
    add("--bound", type=_bound, action="append", default=[], metavar="OPTION=LOW,HIGH", help="limit a free option")
    add("-o", "--output", metavar="PNG", help="draw the maps before and after, with the labels on them")
    add("--json", action="store_true", help="print the options as {Threshold, Occlusion, ...}")
    flags.add_sense_flags(parser, height="where a level's walls are cut (4.5 above the labels' floor)")
    flags.add_noise_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ...tuning import fit
    from ...tuning.parameters import Tuned, free_bounds
    from ...tuning.rounding import rounded

    if args.output is not None:
        from ...plot import files, tuning

        files.picture_format(args.output)
        flags.refuse_overwrite(args.output, args.level, args.labels)
    start = levels.sense_from(args)
    # The noises of a command are equally loud, so MinStrength could not be told from Range.
    free, bounds = args.free or ["range" if args.noise else "threshold", "occlusion"], dict(args.bound)
    if len(bounds) < len(args.bound):
        warn("--bound names an option more than once; only the last counts")
    with blaming_flags():
        free_bounds(Tuned(start, None, None), free, bounds)
    listening = levels.listening_from(args, start)
    scene, noises, frame = listening.scene, listening.noises, frame_of(listening.scene)
    if noises is None:
        if reason := levels.why_no_sounds(scene):
            raise ValueError(reason)
        levels.warn_of_unplayed_sounds(scene)
    elif scene.safe_areas is not None:
        noises = noises.update(active=~scene.safe_areas.contains(noises.position))
    table = read_table(args.labels, (*frame.axes, "heard"))
    points, heard = table.points(frame.axes), table.flags("heard")
    start, scene = corners.prepared(args, start, scene, noises, points, is_implied="wavelength" in free)
    listening = Listening(start, scene, noises)
    for name in _OF_CORNERS:
        if name in free and not start._has_wavelength:
            raise UsageError(f"--free {name} is for sound round corners; {corners.TURN_ON} above 0")
    if "occlusion" not in free:
        levels.warn_if_walls_are_ignored(start, scene)
    levels.warn_of_buried_listeners(scene, "label", points)
    agents = scene.agents(points)

    task = start, agents, scene.emitters if noises is None else noises, scene.walls
    trial = fit(*task, heard=heard, free=free, bounds=bounds)
    # The trial says how well a fit carries over to other points. The options to paste honour every label.
    result = fit(*task, heard=heard, free=free, bounds=bounds, hold_out=0) if len(trial.held_out) else trial
    sense = rounded(result, agents, bounds)
    for line in result.warnings:
        warn(line)
    if args.output is not None:
        figure = tuning.before_and_after(Path(args.level).name, listening, sense, agents, heard)
        files.save(figure, args.output)

    tell = report if args.json else say
    before, after = result.agreement_before, result.agreement
    tell(f"Agreement with {counted(len(heard), 'label')}: {_share(before)} before, {_share(after)} after")
    if trial.held_out_agreement is not None:
        tell(f"On {len(trial.held_out):,} of them, held out of a trial fit: {_share(trial.held_out_agreement)}")
    for row in result.wrong[:_MOST_LISTED]:
        wish = "must hear, but does not" if heard[row] else "must not hear, but does"
        tell(f"Still wrong: line {table.lines[row]}, at {show_point(points[row])}, {wish}")
    if len(result.wrong) > _MOST_LISTED:
        tell(f"Still wrong: {len(result.wrong) - _MOST_LISTED:,} more")
    if args.output is not None:
        tell(f"Wrote {args.output}")
    if frame.has_decibels and noises is None and sense.threshold > 0:
        tell(f"In dB: {decibels.as_flags(sense, lambda each: each.perceive(agents, scene.emitters, scene.walls).mask)}")
    if sense._has_wavelength:
        tell(f"Round corners: {_corner_flags(sense, scene)}")
    if args.json:
        warn_of_wavelength(sense)
        names = spellings(sense) | {name: name for name in _OF_CORNERS if sense._has_wavelength}
        say_json({title: np.float32(getattr(sense, name)) for title, name in names.items() if name in RULES})
    else:
        say(_luau_line(sense, args))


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
