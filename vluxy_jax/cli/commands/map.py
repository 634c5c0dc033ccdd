"""Draw where a level's sounds are heard, from above.

vluxy map town.rbxl --all-sounds --occlusion 0.5 -o town.png
vluxy map town.rbxl --only-sound Radio --sweep occlusion=1,0.5,0.2 -o radio.png
vluxy map town.rbxl --noise 10,3,-20 --loudness 2 --occlusion 0.5 -o gunshot.png
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

from ...levels.scene import frame_of
from ..shared import flags, levels
from ..shared.terminal import UsageError, say, warn

_MOST_PANELS = 12
_FOR_SOUNDS, _FOR_NOISES = ("threshold", "threshold_db"), ("range", "min_strength")
_FOR_BOTH = ("occlusion", "wall_loss_db", "occlusion_walls", "margin", "memory", "height")


def _sweep(text: str) -> tuple[str, list[float]]:
    option, values = flags.option_values(text, "occlusion=1,0.5,0.2")
    if len(values) > _MOST_PANELS:
        raise argparse.ArgumentTypeError(f"a row has room for {_MOST_PANELS} values, not {len(values)}")
    return flags.option_name(option), values


def extent(text: str) -> list[float]:
    return [float(value) for value in text.split(",")]


def _show_extent(edges: Sequence[float]) -> str:
    """Fine enough to give the same view when it is passed again."""
    decimals = max(1, 1 - math.floor(math.log10(min(edges[1] - edges[0], edges[3] - edges[2]))))
    return ",".join(f"{round(edge, decimals) + 0:.15g}" for edge in edges)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="PNG", help="the picture to write; also .svg, .pdf, .jpg or .webp")
    add("--height", type=float, metavar="Y", help="where to listen and cut walls (4.5 above the sounds' floor)")
    add("--extent", type=extent, metavar="X0,X1,Z0,Z1", help="the area to draw (fitted to what is heard)")
    add("--by", choices=("loudness", "winner"), default="loudness", help="what the colours show (loudness)")
    add("--sweep", type=_sweep, metavar="OPTION=A,B,C", help="a panel for each value of a sense's option, or of height")
    add("--resolution", type=int, default=800, metavar="N", help="listeners along the longer side (800)")
    flags.add_sense_flags(parser)
    flags.add_noise_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ...plot import files
    from ...plot.panels import Panel, grids_of, swept

    files.picture_format(args.output)
    flags.refuse_overwrite(args.output, args.level)
    listening = levels.listening_from(args, levels.sense_from(args))
    scene, noises, frame = listening.scene, listening.noises, frame_of(listening.scene)
    option = None if args.sweep is None else args.sweep[0]
    if option is not None and option not in (known := (*(_FOR_NOISES if args.noise else _FOR_SOUNDS), *_FOR_BOTH)):
        raise UsageError(f"--sweep: unknown option {option!r}; choose from {', '.join(known).replace('_', '-')}")
    if not frame.has_heights and (args.height is not None or option == "height"):
        raise UsageError("a floor plan has no heights")
    if noises is None:
        levels.warn_of_unplayed_sounds(scene)
    if not frame.has_decibels and option == "threshold_db":
        raise UsageError("only on a floor plan does a sound have a level in dB")
    panels = swept(listening, args.height, *args.sweep) if args.sweep else [Panel.create(listening, args.height)]
    heeding = max((panel.sense for panel in panels), key=lambda each: (each.occlusion < 1, each.occlusion_walls))
    levels.warn_if_walls_are_ignored(heeding, scene)
    grids = grids_of(panels, args.extent, args.resolution)
    files.save(files.map_figure(Path(args.level).name, grids, args.by == "winner", args.sweep), args.output)

    height = "" if not frame.has_heights or option == "height" else f" --height {panels[0].height:.12g}"
    say(f"Wrote {args.output} with{height} --extent {_show_extent(grids[0].extent)}")
    if option != "height" and panels[0].misses_the_walls():
        better = panels[0].height_with_walls()
        remedy = "" if better is None else f"; to see some, pass --height {better:.12g}"
        warn(f"no wall is cut at height {panels[0].height:.12g}{remedy}")
    if panels[0].sources.count and not any((grid.winner >= 0).any() for grid in grids):
        knob = "a lower --threshold" if noises is None else "a longer --range"
        warn(f"nothing is heard in this view; try {knob}, or another{' --height or' if height else ''} --extent")
