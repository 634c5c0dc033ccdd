"""Say who in a crowd hears an alarm, and when.

  vluxy crowd hall.wkt walk.txt -o heard.csv --sound 2,5 --source-db 90 --threshold-db 65 --wall-loss-db 20

Writes a row per person, and prints who never heard. Lengths are metres. Sound goes in straight lines and, with
--corners, round corners. It has no echo, so this is no proof that an alarm meets a code.
"""

import argparse
import os

import numpy as np

from ..._checks import listed
from ...crowd import Exposure, read_trajectories, who_hears
from ...io.text import counted
from ...io.trajectories.column_order import column_names
from ...io.trajectories.scale import PER_METRE
from ..shared import corners, flags, levels
from ..shared.terminal import UsageError, say, warn

_MOST_IDS = 200


def _columns(text: str) -> list[str]:
    try:
        return column_names(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser, "PLAN")
    add = parser.add_argument
    add(
        "trajectories",
        metavar="TRAJECTORIES",
        help="a table of id, frame or time, x and y, or any file that PedPy reads",
    )
    add("-o", "--output", metavar="CSV", help="write a row per person here")
    add("--plot", metavar="PNG", help="draw the plan, and where each person first heard")
    add("--start", type=flags.amount, metavar="SECONDS", help="when the sounds start to play (from the first frame)")
    add = parser.add_argument_group("for trajectories that do not say").add_argument
    add("--unit", type=str.lower, choices=PER_METRE, help="the unit of their positions")
    add(
        "--frame-rate",
        "--fps",
        type=float,
        metavar="FPS",
        help="their frames a second; times are resampled at this rate",
    )
    add("--columns", type=_columns, metavar="NAMES", help="their order if there is no header, as in frame,id,x,_,y")
    flags.add_sense_flags(parser, height=argparse.SUPPRESS)  # so that it is refused with a reason


def run(args: argparse.Namespace) -> None:
    levels.expect_plan(args.level)
    for output in filter(None, (args.output, args.plot)):
        flags.refuse_overwrite(output, *flags.inputs(args), args.trajectories)
    if args.plot:
        from ...plot import crowd, files

        if args.output and os.path.realpath(args.output) == os.path.realpath(args.plot):
            raise UsageError("--plot and --output name the same file")
        files.picture_format(args.plot)
    sense, scene = flags.sounds_from(args), levels.scene_from(args)
    if reason := levels.why_no_sounds(scene):
        raise UsageError(reason)
    trajectories = read_trajectories(
        args.trajectories, unit=args.unit, frame_rate=args.frame_rate, columns=args.columns
    )
    sense, scene = corners.prepared(args, sense, scene)
    levels.warn_if_walls_are_ignored(sense, scene)
    if lost := np.count_nonzero(~np.isfinite(trajectories.position).all(1)):
        warn(f"the position is missing in {counted(int(lost), 'row')}, where people count as absent")
    if args.memory is not None:
        warn("--memory changes nothing here: each frame is judged by itself")

    exposure = who_hears(sense, trajectories, scene, progress=True, **flags.given(args, "start"))
    if args.plot:
        files.save(crowd.crowd_figure(exposure, trajectories, scene), args.plot)
    if args.output:
        exposure.write_csv(args.output)
    _summarise(exposure, args.open_boundary)


def _summarise(exposure: Exposure, is_open: bool) -> None:
    if astray := np.count_nonzero(exposure.time_in_walls):
        share = exposure.time_in_walls.sum() / exposure.time_present.sum()
        outside, remedy = ("", "") if is_open else (" or outside the plan", ", or pass --open-boundary")
        where = f"inside a wall{outside} ({share:.1%} of all positions)"
        warn(f"{astray:,} of the people are at times {where}; check the plan and the unit{remedy}")
    times, never = exposure.first_heard[exposure.mask], exposure.id[~exposure.mask]
    say(f"Heard: {len(times):,} of {len(exposure.id):,}")
    if len(times):
        say(f"First heard: earliest {times.min():.2f} s, median {np.median(times):.2f} s, latest {times.max():.2f} s")
    else:
        warn("nobody heard; check --sound and --start, or try a higher --source-db or a lower --threshold-db")
    more = ", whose first_heard is empty" if len(never) > _MOST_IDS else ""
    say(f"Never heard: {listed(never, _MOST_IDS) or 'nobody'}{more}")
