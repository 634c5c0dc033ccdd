"""Say what is heard at given points, and with --explain, why.

vluxy hear town.rbxl --all-sounds --occlusion 0.5 --at 60,5,0 --at -43,3,0
vluxy hear office.wkt --sound 2,3 --occlusion 0.3 --listeners desks.csv --json
"""

import argparse
from dataclasses import asdict
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ... import metres
from ...io import Scene
from ...io.tables import read_table
from .. import flags, levels
from ..explanations import say_explanation, why_silence, with_edges_named
from ..terminal import UsageError, say, say_json, say_table, show_point, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add("--at", type=flags.point, action="append", default=[], metavar="X,Y,Z", help="a listener; X,Y on a plan")
    add("--listeners", metavar="CSV", help="a table of listeners with columns x,y,z; x,y on a plan")
    add("--explain", action="store_true", help="give every sound's distance, roll-off, walls, and why it lost")
    add("--json", action="store_true", help="print a list of {sound, loudness, distance, walls}, one per listener")
    flags.add_sense_flags(parser)
    flags.add_noise_flags(parser)


def _listeners(args: argparse.Namespace, scene: Scene) -> NDArray[np.float64]:
    points = levels.points_in(scene, "--at", args.at)
    if args.listeners is None:
        return points
    axes = levels.axes_of(scene)
    return np.vstack([points, read_table(args.listeners, axes).points(axes)])


def run(args: argparse.Namespace) -> None:
    if not args.at and args.listeners is None:
        raise UsageError("say where to listen, with --at X,Y,Z or --listeners CSV")
    sense: Any = levels.sense_from(args)
    scene = levels.scene_from(args)
    points, noises = _listeners(args, scene), levels.noises_from(args, scene)
    sources = scene.emitters if noises is None else noises
    names = scene.sound_names if noises is None else [f"Noise {row + 1}" for row in range(noises.count)]
    muting = {} if noises is None else {"safe_areas": scene.safe_areas}

    def explain(where: NDArray[np.float64]) -> list[Any]:
        table = sense.explain(
            scene.agents(where), sources, scene.walls, names=names, wall_names=scene.wall_names, **muting
        )
        return [[with_edges_named(verdict, scene) for verdict in verdicts] for verdicts in table]

    heard = jax.device_get(sense.perceive(scene.agents(points), sources, scene.walls, **muting))
    results: list[dict[str, Any]] = [
        {"sound": names[row], "loudness": loudness, "distance": distance, "walls": _whole(walls)}
        if row >= 0
        else {"sound": None, "loudness": 0, "distance": None, "walls": None}
        for row, loudness, distance, walls in zip(heard.index, heard.loudness, heard.distance, heard.walls, strict=True)
    ]
    if sources.count:
        levels.warn_if_walls_are_ignored(sense, scene)
    levels.warn_of_buried_listeners(scene, "listener", points)
    if noises is None:
        levels.warn_of_unplayed_sounds(scene)
    if sources.count and not heard.mask.any() and not args.explain:
        warn(why_silence(points[0], explain(points[:1])[0]) + "; pass --explain for every sound and listener")

    if args.json:
        for result, verdicts in zip(results, explain(points) if args.explain else (), strict=False):
            result["explain"] = [asdict(verdict) for verdict in verdicts]
        say_json(results)
    elif args.explain:
        for point, verdicts in zip(points, explain(points), strict=True):
            say_explanation(point, verdicts, walls_ignored=bool(sense.occlusion == 1))
            say()
        if noises is None and (left_out := levels.left_out(scene)):
            say("Not judged:")
            say_table(("sound", "why"), left_out, indent=2)
    else:
        columns = 6 if scene.plan is not None and noises is None else 5
        header = "listener", "hears", "loudness", "distance", "walls", "dB"
        say_table(header[:columns], (row[:columns] for row in map(_row, points, results)))


def _whole(count: float) -> float:
    return int(count) if count == int(count) else count


def _row(point: NDArray[np.float64], result: dict[str, Any]) -> list[str]:
    if result["sound"] is None:
        return [show_point(point), "(nothing)", "", "", "", ""]
    numbers = f"{result['loudness']:.4g}", f"{result['distance']:.2f}", f"{result['walls']:g}"
    return [show_point(point), result["sound"], *numbers, f"{metres.to_db(result['loudness']):.1f}"]
