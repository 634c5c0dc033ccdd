"""Draw where a level's sounds are heard, from above.

vluxy map town.rbxl --all-sounds --occlusion 0.5 -o town.png
vluxy map town.rbxl --only-sound Radio --sweep occlusion=1,0.5,0.2 -o radio.png
vluxy map town.rbxl --noise 10,3,-20 --loudness 2 --occlusion 0.5 -o gunshot.png
vluxy map office.wkt --sound 2,3 --wall-loss-db 30 --corners --path-to 12,3 -o office.png
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...io.text import counted
from ...levels.listening import Listening
from ...levels.scene import frame_of
from ...levels.sections import height_for
from ..shared import corners, flags, levels
from ..shared.terminal import UsageError, say, show_point, warn

if TYPE_CHECKING:
    from ...plot.panels import Grid

_MOST_PANELS = 12
_FOR_SOUNDS, _FOR_NOISES = ("threshold", "threshold_db"), ("range", "min_strength")
_FOR_BOTH = ("occlusion", "wall_loss_db", "occlusion_walls", "margin", "memory", "height", "wavelength", "damping")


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
    add("--storey", type=int, metavar="N", help="follow the floor of this storey, as `vluxy inspect` numbers them")
    add("--extent", type=extent, metavar="X0,X1,Z0,Z1", help="the area to draw (fitted to what is heard)")
    add("--by", choices=("loudness", "winner"), default="loudness", help="what the colours show (loudness)")
    add("--sweep", type=_sweep, metavar="OPTION=A,B,C", help="a panel for each value of a sense's option, or of height")
    add("--resolution", type=int, default=800, metavar="N", help="listeners along the longer side (800)")
    add(
        "--path-to",
        type=flags.point,
        action="append",
        default=[],
        metavar="X,Y,Z",
        help="draw the path to this point; X,Y on a plan",
    )
    flags.add_sense_flags(parser)
    flags.add_noise_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ...plot import files
    from ...plot.panels import Panel, grids_of, swept

    files.picture_format(args.output)
    flags.refuse_overwrite(args.output, *flags.inputs(args))
    listening = levels.listening_from(args, levels.sense_from(args))
    scene, noises, frame = listening.scene, listening.noises, frame_of(listening.scene)
    option = None if args.sweep is None else args.sweep[0]
    if option is not None and option not in (known := (*(_FOR_NOISES if args.noise else _FOR_SOUNDS), *_FOR_BOTH)):
        raise UsageError(f"--sweep: unknown option {option!r}; choose from {', '.join(known).replace('_', '-')}")
    if not frame.has_heights and option == "height":
        raise UsageError("a floor plan has no heights")
    corners.check_height(args, scene)
    targets = levels.points_in(scene, "--path-to", args.path_to)
    if noises is None:
        levels.warn_of_unplayed_sounds(scene)
    if not frame.has_decibels and option == "threshold_db":
        raise UsageError("only on a floor plan does a sound have a level in dB")
    listening = _with_corners(args, listening)
    panels = (
        swept(listening, args.height, *args.sweep, path_to=targets)
        if args.sweep
        else [Panel.create(listening, args.height, targets)]
    )
    bending = [panel for panel in panels if panel.sense._has_wavelength]
    for panel in bending if option == "height" else bending[:1]:
        corners.warn_of_straight_ways(panel.scene, noises, targets)
    levels.warn_of_buried_listeners(scene, "listener", targets)
    senses = (panel.sense for panel in bending or panels)
    heeding = max(senses, key=lambda each: (each.occlusion < 1, each.occlusion_walls))
    levels.warn_if_walls_are_ignored(heeding, scene)
    grids = grids_of(panels, args.extent, args.resolution)
    files.save(files.map_figure(Path(args.level).name, grids, args.by == "winner", args.sweep), args.output)

    height = "" if not frame.has_heights or option == "height" else f" --height {panels[0].height:.12g}"
    say(f"Wrote {args.output} with{height} --extent {_show_extent(grids[0].extent)}")
    for column, grid in enumerate(grids):
        _say_paths(grid, "" if args.sweep is None else f" at {option} {args.sweep[1][column]:g}")
    if option != "height" and panels[0].misses_the_walls():
        better = panels[0].height_with_walls()
        remedy = "" if better is None else f"; to see some, pass --height {better:.12g}"
        warn(f"no wall is cut at height {panels[0].height:.12g}{remedy}")
    if panels[0].sources.count and not any((grid.winner >= 0).any() for grid in grids):
        knob = "a lower --threshold" if noises is None else "a longer --range"
        warn(f"nothing is heard in this view; try {knob}, or another{' --height or' if height else ''} --extent")


def _with_corners(args: argparse.Namespace, listening: Listening) -> Listening:
    """Bakes the scene at the height of the first panel, if any panel has a wavelength."""
    scene, frame, (option, values) = listening.scene, frame_of(listening.scene), args.sweep or (None, [])
    is_swept = option == "wavelength"
    if is_swept and (args.corners or args.wavelength is not None):
        warn(f"--sweep sets the wavelength, so {'--corners' if args.corners else '--wavelength'} changes nothing")
    sense = corners.with_wavelength(args, listening.sense, frame.unit, is_implied=is_swept)
    if not (any(values) if is_swept else sense._has_wavelength):
        if option == "damping":
            raise UsageError(f"--sweep: damping is for sound round corners; {corners.TURN_ON}")
        return listening
    height = values[0] if option == "height" else args.height
    if height is None and frame.has_heights:
        height = height_for(scene.walls, listening.sources)
    return Listening(sense, scene.with_corners(height=height), listening.noises)


def _say_paths(grid: "Grid", setting: str) -> None:
    for path in grid.panel.paths:
        verdict, (x, z), (x0, x1, z0, z1) = path.verdict, path.line[0], grid.extent
        way = f"round {counted(len(verdict.corners), 'corner')}" if verdict.corners else "straight"
        way += f", through {counted(len(verdict.crossed), 'wall')}" if verdict.crossed else ""
        length = frame_of(grid.panel.scene).unit.show(round(verdict.distance, 2))
        fate = "heard" if path.is_heard else "not heard"
        say(f"Path to {show_point(path.listener)}{setting}: {length} from {verdict.name}, {way}; {fate}")
        if not (x0 <= x <= x1 and z0 <= z <= z1):
            warn(f"--path-to {show_point(path.listener)} is outside --extent")
