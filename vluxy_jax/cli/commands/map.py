"""Draw where a level's sounds are heard, from above.

vluxy map town.rbxl --all-sounds --occlusion 0.5 -o town.png
vluxy map town.rbxl --only-sound Radio --sweep occlusion=1,0.5,0.2 -o radio.png
vluxy map town.rbxl --all-sounds --occlusion 0.5 --storey 1 -o ground.png
vluxy map town.rbxl --noise 10,3,-20 --loudness 2 --occlusion 0.5 -o gunshot.png
vluxy map office.wkt --sound 2,3 --wall-loss-db 30 --corners --path-to 12,3 -o office.png
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...io.text import counted
from ...levels.corners import storey_of
from ...levels.scene import frame_of
from ...levels.sections import EARS, terrain_of
from ...levels.storeys import storeys_of
from ..shared import corners, flags, levels, maps
from ..shared.points import points_in
from ..shared.terminal import report, say, show_point, warn

if TYPE_CHECKING:
    from ...plot.panels import Grid


def _show_extent(edges: Sequence[float]) -> str:
    """Fine enough to give the same view when it is passed again."""
    decimals = max(1, 1 - math.floor(math.log10(min(edges[1] - edges[0], edges[3] - edges[2]))))
    return ",".join(f"{round(edge, decimals) + 0:.15g}" for edge in edges)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="PNG", help="the picture to write; also .svg, .pdf, .jpg or .webp")
    maps.add_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ...plot import files
    from ...plot.panels import grids_of

    files.picture_format(args.output)
    flags.refuse_overwrite(args.output, *flags.inputs(args))
    listening = levels.listening_from(args, levels.sense_from(args))
    scene, noises, option = listening.scene, listening.noises, None if args.sweep is None else args.sweep[0]
    maps.check(args, scene)
    targets = points_in(scene, "--path-to", args.path_to)
    if noises is None:
        levels.warn_of_unplayed_sounds(scene)
    panels = maps.panels_of(args, listening, args.height, args.storey, args.sweep, targets)
    moves = option in ("height", "storey")
    bending = [panel for panel in panels if panel.sense._has_wavelength]
    for panel in bending if moves else bending[:1]:
        corners.warn_of_straight_ways(panel.scene, noises, targets, panel.storey is not None)
    levels.warn_of_buried_listeners(scene, "listener", targets)
    maps.warn_if_walls_are_ignored(panels)
    grids = grids_of(panels, args.extent, args.resolution)
    files.save(files.map_figure(Path(args.level).name, grids, args.by == "winner", args.sweep), args.output)

    place = f" --height {panels[0].height:.12g}" if args.storey is None else f" --storey {args.storey}"
    place *= frame_of(scene).has_heights and not moves
    say(f"Wrote {args.output} with{place} --extent {_show_extent(grids[0].extent)}")
    for column, grid in enumerate(grids):
        _say_paths(grid, "" if args.sweep is None else f" at {option} {args.sweep[1][column]:g}")
    for grid in grids if moves else grids[:1]:
        _warn_of_the_floor(grid)
    if not moves and panels[0].misses_the_walls():
        better = panels[0].height_with_walls()
        remedy = "" if better is None else f"; to see some, pass --height {better:.12g}"
        warn(f"no wall is cut at height {panels[0].height:.12g}{remedy}")
    is_chosen = moves or flags.given(args, "height", "storey")
    if not is_chosen and terrain_of(scene.walls) is not None and (storeys := storeys_of(scene)):
        ground = max(storeys, key=lambda storey: storey.area)
        report(f"This map keeps to one height. To follow the ground, pass --storey {ground.number}.")
    if panels[0].sources.count and not any((grid.winner >= 0).any() for grid in grids):
        knob = "a lower --threshold" if noises is None else "a longer --range"
        warn(f"nothing is heard in this view; try {knob}, or another{place and f' {place.split()[0]} or'} --extent")


def _warn_of_the_floor(grid: "Grid") -> None:
    if grid.floor is None or (storey := grid.panel.storey) is None:
        return
    ears, (low, high) = grid.floor[np.isfinite(grid.floor)] + EARS, storey_of(grid.panel.scene)
    if not len(ears):
        warn(f"storey {storey.number} has no floor in this view; try --extent {_show_extent(storey.extent)}")
    elif grid.panel.sense._has_wavelength and (share := np.mean((ears < low) | (ears > high))):
        which = f"{max(share, 0.01):.0%} of storey {storey.number}"
        warn(f"only the straight way is judged on {which}, where ears are not from y = {low:.7g} to {high:.7g}")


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
