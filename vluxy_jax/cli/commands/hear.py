"""Say what is heard at given points, and with --explain, why.

vluxy hear town.rbxl --all-sounds --occlusion 0.5 --at 60,5,0 --at -43,3,0
vluxy hear office.wkt --sound 2,3 --occlusion 0.3 --listeners desks.csv --json
"""

import argparse
from dataclasses import asdict, dataclass

import jax
import numpy as np

from ... import metres
from ...io.tables import read_table
from ...levels.frame import Floats
from ...levels.scene import frame_of
from ...senses import Verdict
from ..shared import flags, levels
from ..shared.explanations import say_explanation, why_silence, with_edges_named
from ..shared.terminal import UsageError, say, say_json, say_table, show_point, warn


@dataclass
class _Result:
    """What one listener hears. The fields are those of `--json`."""

    sound: str | None = None
    loudness: float = 0
    distance: float | None = None
    walls: float | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add("--at", type=flags.point, action="append", default=[], metavar="X,Y,Z", help="a listener; X,Y on a plan")
    add("--listeners", metavar="CSV", help="a table of listeners with columns x,y,z; x,y on a plan")
    add("--explain", action="store_true", help="give every sound's distance, roll-off, walls, and why it lost")
    add("--json", action="store_true", help="print a list of {sound, loudness, distance, walls}, one per listener")
    flags.add_sense_flags(parser)
    flags.add_noise_flags(parser)


def run(args: argparse.Namespace) -> None:
    if not args.at and args.listeners is None:
        raise UsageError("say where to listen, with --at X,Y,Z or --listeners CSV")
    listening = levels.listening_from(args, levels.sense_from(args))
    sense, scene, noises, sources = listening.sense, listening.scene, listening.noises, listening.sources
    frame, points = frame_of(scene), levels.points_in(scene, "--at", args.at)
    if args.listeners is not None:
        points = np.vstack([points, read_table(args.listeners, frame.axes).points(frame.axes)])

    def explain(where: Floats) -> list[list[Verdict]]:
        return [[with_edges_named(verdict, scene) for verdict in row] for row in listening.explain(scene.agents(where))]

    heard, names = jax.device_get(listening.perceive(scene.agents(points))), listening.names
    results = [
        _Result(names[row], loudness, distance, int(walls) if walls == int(walls) else walls) if row >= 0 else _Result()
        for row, loudness, distance, walls in zip(heard.index, heard.loudness, heard.distance, heard.walls, strict=True)
    ]
    if sources.count:
        levels.warn_if_walls_are_ignored(sense, scene)
    levels.warn_of_buried_listeners(scene, "listener", points)
    if noises is None:
        levels.warn_of_unplayed_sounds(scene)
    if sources.count and not heard.mask.any() and not args.explain:
        warn(why_silence(points[0], explain(points[:1])[0]) + "; pass --explain for every sound and listener")

    if args.json and args.explain:
        table = zip(results, explain(points), strict=True)
        say_json([vars(result) | {"explain": list(map(asdict, verdicts))} for result, verdicts in table])
    elif args.json:
        say_json(list(map(vars, results)))
    elif args.explain:
        for point, verdicts in zip(points, explain(points), strict=True):
            say_explanation(point, verdicts, walls_ignored=bool(sense.occlusion == 1))
            say()
        if noises is None and (left_out := levels.left_out(scene)):
            say("Not judged:")
            say_table(("sound", "why"), left_out, indent=2)
    else:
        columns = 6 if frame.has_decibels and noises is None else 5
        header = "listener", "hears", "loudness", "distance", "walls", "dB"
        say_table(header[:columns], (row[:columns] for row in map(_row, points, results)))


def _row(point: Floats, result: _Result) -> list[str]:
    if result.sound is None:
        return [show_point(point), "(nothing)", "", "", "", ""]
    numbers = f"{result.loudness:.4g}", f"{result.distance:.2f}", f"{result.walls:g}"
    return [show_point(point), result.sound, *numbers, f"{metres.to_db(result.loudness):.1f}"]
