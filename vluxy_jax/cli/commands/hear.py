"""Say what is heard at given points, and with --explain, why.

vluxy hear town.rbxl --all-sounds --occlusion 0.5 --at 60,5,0 --at -43,3,0
vluxy hear office.wkt --sound 2,3 --occlusion 0.3 --listeners desks.csv --json
vluxy hear office.wkt --sound 2,3 --wall-loss-db 30 --corners --at 12,3 --explain
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import jax
import numpy as np

from ... import metres
from ...levels.frame import Floats, Frame
from ...levels.listening import Listening
from ...levels.scene import frame_of, part_of, sound_names_of
from ...senses import Heard, Verdict
from ...senses.arguments import tables_of
from ..shared import corners, flags, levels
from ..shared.explanations import blocker_of, say_explanation, show_corner, why_silence, with_edges_named
from ..shared.points import points_in, read_points
from ..shared.terminal import UsageError, say, say_json, say_table, show_point, warn

_OF_CORNERS = ("apparent", "corners", "detour", "detour_share")  # JSON has these only if sound goes round corners


@dataclass
class _Result:
    """What one listener hears. The fields are those of `--json`."""

    sound: str | None = None
    loudness: float = 0
    distance: float | None = None
    walls: float | None = None
    apparent: Floats | None = None
    id: str | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    add = parser.add_argument
    add("--at", type=flags.point, action="append", default=[], metavar="X,Y,Z", help=f"a listener; {flags.OR_ELSE}")
    add("--listeners", metavar="CSV", help="a table of listeners with columns x,y,z or part; x,y on a plan")
    add("--explain", action="store_true", help="give every sound's distance, roll-off, walls, corners, and why it lost")
    add(
        "--json",
        action="store_true",
        help="print {sound, id, loudness, distance, walls} for each listener; with corners, also apparent",
    )
    flags.add_sense_flags(parser, height="where a level's walls are cut (4.5 above the listeners' floor)")
    flags.add_noise_flags(parser)


def run(args: argparse.Namespace) -> None:
    if not args.at and args.listeners is None:
        raise UsageError("say where to listen, with --at X,Y,Z or --listeners CSV")
    listening = levels.listening_from(args, levels.sense_from(args))
    frame, points = frame_of(listening.scene), points_in(listening.scene, "--at", args.at)
    if args.listeners is not None:
        points = np.vstack([points, read_points(args.listeners, listening.scene)[1]])
    noises, sources = listening.noises, listening.sources
    sense, scene = corners.prepared(args, listening.sense, listening.scene, noises, points)
    listening = Listening(sense, scene, noises)

    unused = {"terrain_after", *(() if sense._has_wavelength else _OF_CORNERS)}
    unused |= {"id"} if scene.level is None else set()
    unused |= {"loss_db"} if all(table.loss_db is None for table in tables_of(scene.walls)) else set()

    def explain(where: Floats) -> list[list[Verdict]]:
        return [[with_edges_named(verdict, scene) for verdict in row] for row in listening.explain(scene.agents(where))]

    def fields_of(record: _Result | Verdict, **more: Any) -> dict[str, Any]:
        return {name: value for name, value in (vars(record) | more).items() if name not in unused}

    paths = listening.names if noises is not None else sound_names_of(scene)

    def verdict_fields(verdict: Verdict) -> dict[str, Any]:
        blockers = [blocker_of(scene, *each) for each in zip(verdict.crossed, verdict.crossed_names, strict=True)]
        parts = (part_of(scene, row) for row in verdict.crossed)
        crossed = [part.path if part else name for part, name in zip(parts, verdict.crossed_names, strict=True)]
        named = {"name": paths[verdict.index], "crossed_names": crossed}
        return fields_of(verdict, **named, id=verdict.name, blockers=blockers)

    heard = jax.device_get(listening.perceive(scene.agents(points)))
    results = _results(heard, paths, listening.names, frame)
    if sources.count:
        levels.warn_if_walls_are_ignored(sense, scene)
    levels.warn_of_buried_listeners(scene, "listener", points)
    if noises is None:
        levels.warn_of_unplayed_sounds(scene)
    if sources.count and not heard.mask.any() and not args.explain:
        warn(
            why_silence(points[0], explain(points[:1])[0], sense, frame)
            + "; pass --explain for every sound and listener"
        )

    if args.json and args.explain:
        table = zip(results, explain(points), strict=True)
        say_json([fields_of(result) | {"explain": list(map(verdict_fields, verdicts))} for result, verdicts in table])
    elif args.json:
        say_json(list(map(fields_of, results)))
    elif args.explain:
        for point, verdicts in zip(points, explain(points), strict=True):
            say_explanation(point, verdicts, sense, scene)
            say()
        if noises is None and (left_out := levels.left_out(scene)):
            say("Not judged:")
            say_table(("sound", "why"), left_out, indent=2)
    else:
        header = "listener", "hears", "loudness", f"distance{' (m)' * frame.in_db}", "walls", "dB", "seems to come from"
        has_db = frame.has_decibels and noises is None
        shown = [True, True, not (has_db and frame.in_db), True, True, has_db, sense._has_wavelength]
        say_table([*compress(header, shown)], ([*compress(row, shown)] for row in map(_row, points, results)))


def _results(heard: Heard, paths: Sequence[str], ids: Sequence[str], frame: Frame) -> list[_Result]:
    columns = heard.index, heard.loudness, heard.distance, heard.walls, frame.to_file(heard.apparent)
    return [
        _Result(paths[row], loudness, distance, int(walls) if walls == int(walls) else walls, apparent, ids[row])
        if row >= 0
        else _Result()
        for row, loudness, distance, walls, apparent in zip(*columns, strict=True)
    ]


def _row(point: Floats, result: _Result) -> list[str]:
    if result.id is None or result.apparent is None:
        return [show_point(point), "(nothing)", *[""] * 5]
    numbers = f"{result.loudness:.4g}", f"{result.distance:.2f}", f"{result.walls:g}"
    return [
        show_point(point),
        result.id,
        *numbers,
        f"{metres.to_db(result.loudness):.1f}",
        show_corner(result.apparent),
    ]
