"""What `cover` and `place` share: their defaults, what they assumed, and their outputs."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ... import metres
from ...building import Cover
from ...building.covering import ABOVE_AMBIENT_DB, USUAL, percent, prepared
from ...building.survey import Survey
from ...io.output import atomic_write
from ...io.text import counted
from ...levels.building import Building, loss_of
from ...levels.scene import Scene, plan_of
from ...senses import Sounds
from . import corners, flags, levels
from .terminal import UsageError, as_json, warn

_SPEED_OF_SOUND = 340
_OUTPUTS = (".csv", ".json", ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")


def add_flags(parser: argparse.ArgumentParser, table: str) -> None:
    flags.add_level_flags(parser, "PLAN")
    add = parser.add_argument
    outputs = f"write {table} to a .csv or .json, or the map to a .png, .svg or .pdf; may be given again"
    add("-o", "--output", action="append", default=[], metavar="FILE", help=outputs)
    add("--json", action="store_true", help="print the result as JSON")
    above = f"by how much an alarm must exceed a room's ambient level ({ABOVE_AMBIENT_DB:g})"
    add("--above-ambient-db", type=float, default=ABOVE_AMBIENT_DB, metavar="DB", help=above)
    add("--spacing", type=float, metavar="METRES", help="between the points that are judged (0.25)")
    flags.add_sense_flags(parser, height=argparse.SUPPRESS)  # so that it is refused with a reason
    usual = {
        "threshold_db": "the level that a room needs, unless the plan gives it one (65)",
        "wall_loss_db": "what each wall takes, unless the plan gives it a loss (35)",
        "threshold": "the same as a loudness",
        "occlusion": "the share of loudness that passes a wall, in place of --wall-loss-db",
        "occlusion_walls": "the most walls that are counted (1000)",
        "wavelength": "longer waves bend more, and at 0 sound goes only in straight lines (0.68)",
    }
    for action in parser._actions:
        action.help = usual.get(action.dest, action.help)


def building_from(args: argparse.Namespace, is_placing: bool = False) -> tuple[Scene, Sounds, Survey]:
    levels.expect_plan(args.level)
    for output in args.output:
        if Path(output).suffix.lower() not in _OUTPUTS:
            raise UsageError(f"{output}: the name of an output must end in one of {', '.join(_OUTPUTS)}")
        flags.refuse_overwrite(output, *flags.inputs(args))
    sense, scene = flags.sounds_from(args, **USUAL), levels.scene_from(args, is_placing=is_placing)
    corners.check_height(args, scene)
    if not is_placing and (reason := levels.why_no_sounds(scene)):
        raise UsageError(f"{reason}, or see `vluxy place`")
    if args.corners and args.wavelength is not None:
        warn("--corners and --wavelength set the same thing; only --wavelength counts")
    if args.memory is not None:
        warn("--memory changes nothing here")
    levels.warn_if_walls_are_ignored(sense, scene)
    scene, sense, survey = prepared(scene, sense, args.above_ambient_db, args.spacing)
    for line in survey.warnings:
        warn(line)
    return scene, sense, survey


def _span(values: Any) -> str:
    low, high = (f"{round(float(value), 1) + 0:g}" for value in (np.min(values), np.max(values)))
    return f"{low} dB" if low == high else f"{low} to {high} dB"


def assumptions(args: argparse.Namespace, cover: Cover) -> list[str]:
    scene, sense, survey, plan = cover._scene, cover._sense, cover._survey, plan_of(cover._scene)
    lines = [f"A room needs {_span(metres.to_db(sense.threshold))} at every point (--threshold-db)"]
    if own := sum(room.required_db is not None for room in survey.rooms):
        lines[0] += f", but for {own:,} with a level of their own"
    if noisy := sum(room.ambient_db is not None for room in survey.rooms):
        lines[0] += f", and {noisy:,} must be {args.above_ambient_db:g} dB over the ambient level (--above-ambient-db)"
    if scene.emitters.count:
        level = _span(metres.to_db(scene.emitters.volume * scene.emitters.min_distance))
        lines.append(f"{counted(scene.emitters.count, 'sounder')} of {level} at 1 m (--source-db); the loudest counts")
    loss = _span(metres.to_db(1) - metres.to_db(sense.occlusion)) if sense.occlusion else "all of the sound"
    lines.append(f"Each wall takes {loss} (--wall-loss-db), up to {float(sense.occlusion_walls):g} (--occlusion-walls)")
    if isinstance(plan, Building):
        if own_losses := [loss for loss, area in plan.solids.with_loss.items() if not area.is_empty]:
            lines[-1] += f", but those with a loss of their own take {_span(own_losses)}"
        if area := plan.solids.furniture.area:
            lines.append(f"Sound passes {area:,.1f} m2 of furniture (--furniture)")
    if shut := [loss_of(door) for door in plan.doors if not door.is_open]:
        doors = f"{len(shut):,} of {counted(len(plan.doors), 'door')}"
        lines.append(f"Shut: {doors} (--all-doors), at {_span(shut)} each (--door-loss-db)")
    else:
        lines.append("Every door is open (--all-doors)" if plan.doors else "There are no doors (--door, --find-doors)")
    if wavelength := float(sense.wavelength or 0):
        damping = "" if sense.damping == 1 else f", with a damping of {float(sense.damping):g}"
        pitch = f"{_SPEED_OF_SOUND / wavelength:.0f} Hz"
        lines.append(f"Sound goes round corners at {pitch} (--wavelength {wavelength:g}){damping}")
    else:
        lines.append("Sound goes only in straight lines (--wavelength 0)")
    found = "the plan's own" if any(room.shape.area for room in plan.rooms) else "found from walls, doors and doorways"
    lines.append(f"The rooms are {found}, and are judged every {survey.spacing:g} m (--spacing)")
    lines += [f"The reader {note}" for note in plan.notes if note.startswith(("ignored", "closed"))]
    return [*lines, "There are no echoes, so this proves no alarm code"]


def records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def summary(cover: Cover) -> str:
    rooms = f"{cover.passes.sum():,} of {counted(len(cover.name), 'room')}"
    return f"Passed: {rooms}. Of their floor, {percent(cover.coverage)} has enough."


def report_of(args: argparse.Namespace, cover: Cover) -> dict[str, Any]:
    """The fields of `--json`."""
    whole: dict[str, Any] = {"coverage": cover.coverage, "passes": bool(cover.passes.all()) and not cover._survey.lost}
    whole |= {"warnings": [*cover._scene.warnings, *cover._survey.warnings]}
    return {"rooms": records(cover._columns()), **whole, "assumed": assumptions(args, cover)}


def write(args: argparse.Namespace, cover: Cover, write_csv: Callable[[str], None], report: dict[str, Any]) -> None:
    for output in args.output:
        if (suffix := Path(output).suffix.lower()) == ".csv":
            write_csv(output)
        elif suffix == ".json":
            with atomic_write(output) as draft:
                draft.write_text(as_json(report) + "\n", "utf-8")
        else:
            from ...plot import files, rooms

            files.save(rooms.cover_figure(Path(args.level).name, cover), output)


def tell_assumptions(args: argparse.Namespace, cover: Cover, tell: Callable[[str], None]) -> None:
    tell("Assumed:")
    for line in assumptions(args, cover):
        tell(f"  {line}.")
    for output in args.output:
        tell(f"Wrote {output}")
