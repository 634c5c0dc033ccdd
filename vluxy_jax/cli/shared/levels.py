"""Loads the level that the flags describe, and says what a user should know about it."""

import argparse
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...io import load_level
from ...io.kinds import head_of, kind_of
from ...io.plans import NAME_A_PLAN, PLAN_SUFFIXES
from ...io.text import counted
from ...levels.frame import Floats, Unit
from ...levels.ground import is_underground
from ...levels.level import Sound
from ...levels.listening import Listening
from ...levels.paths import Thing, matching
from ...levels.plan import Plan
from ...levels.scene import Scene, frame_of, wall_count
from ...levels.sections import terrain_of
from ...levels.tagging import SAFE_TAG, Unplayed
from ...scene import Noises
from ...senses import Hearing, Sounds
from . import buildings, decibels, muting, sounds
from .flags import given, hearing_from, refuse, sounds_from
from .points import points_in
from .terminal import UsageError, report, show_point, warn

_MOST_BURIED = 10
_WIDE_MARGIN = 0.5  # metres: more than a wall is thick


def expect_plan(path: str) -> None:
    if Path(path).suffix.lower() not in PLAN_SUFFIXES:
        kind = kind_of(head_of(Path(path))) if os.path.isfile(path) else None
        what = "" if kind is None else f"{kind.title}, "
        raise UsageError(f"{path} is {what}not a floor plan; name the plan first, and {NAME_A_PLAN}")


def scene_from(args: argparse.Namespace, quiet: bool = False, is_placing: bool = False) -> Scene:
    """The level with its added sounds. Unless `quiet`, warns of what was approximated or left out."""
    sounds.shape_from(args)  # A slip in these is told before a large file is read.
    options = given(args, "all_sounds", "tag", "multiplier_attribute", "open_boundary", "cell_size", "boxes", "include")
    options |= buildings.reading_options(args)
    scene = load_level(args.level, only_sounds=args.only_sound, ignore_parts=args.ignore_part, **options)
    _report_matches(args, scene)
    frame = frame_of(scene)
    if not frame.has_decibels:
        refuse(args, ("source_db", "threshold_db"), "is for floor plans, since a Roblox volume has no level in dB")
    if frame.unit is Unit.METRES and (args.margin or 0) >= _WIDE_MARGIN:
        warn(f"--margin is in metres on a plan, so no wall within {args.margin:g} m of a source counts")
    scene = buildings.furnished(args, replace(scene, in_db=scene.in_db or decibels.are_given(args)))
    if not quiet:
        for line in scene.warnings:
            warn(line)
    scene = muting.without_muted(args.mute_sound, scene)
    scene, points = sounds.with_sounds(args, scene, points_in(scene, "--sound", args.sound), is_placing)
    _warn_of_buried_sources(scene, "sound", points)
    return scene


def _report_matches(args: argparse.Namespace, scene: Scene) -> None:
    if scene.level is None:
        return
    parts, sounds, included = scene.level.parts, scene.level.sounds, set(scene.level.included)
    for path in args.include:
        kinds: dict[str, Sequence[Thing]] = {"part": parts, "sound": sounds}
        found = (
            counted(len(matching(path, [each for each in things if each.id in included])), noun)
            for noun, things in kinds.items()
        )
        report(f"--include {path} matches {' and '.join(found)}.")
    for path in args.only_sound:
        report(f"--only-sound {path} matches {counted(len(matching(path, sounds)), 'sound')}.")
    for path in args.ignore_part:
        report(f"--ignore-part {path} matches {counted(len(matching(path, parts)), 'part')}.")


def _buried(scene: Scene, points: Floats) -> tuple[Floats, str]:
    """The points at which a plan or Terrain is solid, and what to say of them."""
    if (terrain := terrain_of(scene.walls)) is not None:
        return points[is_underground(terrain, points)], "under the ground"
    if scene.plan is None:
        return points[:0], ""
    return points[~scene.plan.is_open(points)], f"inside a wall or off the plan, which spans {span_of(scene.plan)}"


def _warn_of_buried_sources(scene: Scene, noun: str, points: Floats) -> None:
    buried, where = _buried(scene, points)
    for point in buried[:_MOST_BURIED]:
        warn(f"the {noun} at {show_point(point)} is {where}")
    if len(buried) > _MOST_BURIED:
        warn(f"so {'is' if len(buried) == _MOST_BURIED + 1 else 'are'} {len(buried) - _MOST_BURIED:,} more")


def warn_of_buried_listeners(scene: Scene, noun: str, points: Floats) -> None:
    buried, where = _buried(scene, points)
    if len(buried):
        warn(f"{counted(len(buried), noun)} {where}")


def span_of(plan: Plan) -> str:
    return f"{show_point(plan.bounds[:2])} to {show_point(plan.bounds[2:])}"


def sense_from(args: argparse.Namespace) -> Sounds | Hearing:
    """`Hearing` if there is a `--noise`, and otherwise `Sounds`."""
    if not args.noise:
        refuse(args, ("loudness", "range", "min_strength"), "is for noises, but there is no --noise")
        return sounds_from(args)
    refuse(args, ("threshold", "threshold_db"), "is for sounds; for a --noise pass --range or --min-strength")
    if args.sound or args.sounds:
        raise UsageError(
            f"--sound{'' if args.sound else 's'} and --noise are for different senses; pass one or the other"
        )
    return hearing_from(args)


def listening_from(args: argparse.Namespace, sense: Sounds | Hearing, is_placing: bool = False) -> Listening:
    """`sense` in the level, with the noises if there are any."""
    scene = scene_from(args, is_placing=is_placing)
    if not args.noise:
        return Listening(sense, scene, None)
    points = points_in(scene, "--noise", args.noise)
    _warn_of_buried_sources(scene, "noise", points)
    for point in () if scene.safe_areas is None else points[np.asarray(scene.safe_areas.contains(points))]:
        warn(f"the noise at {show_point(point)} is inside a part tagged {SAFE_TAG}, so nobody hears it")
    return Listening(sense, scene, Noises.create(scene.to_local(points), **given(args, "loudness")))


def why_no_sounds(scene: Scene) -> str | None:
    """Why there is nothing to hear and what to pass, or None if there is something."""
    if scene.emitters.count:
        return None
    frame = frame_of(scene)
    add = f"add a sound with --sound {','.join(frame.axes).upper()}"
    if not scene.silenced:
        return f"{'this level' if frame.has_heights else 'a floor plan'} has no sounds; {add}"
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in Counter(scene.silenced).items())
    remedy = f"pass --all-sounds to treat them as tagged and playing, or {add}" if _count_unplayed(scene) else add
    if outside := [sound for sound in scene.level.sounds if _is_stored(sound)] if scene.level else []:
        remedy += f"; to count sounds outside Workspace, pass --include {outside[0].path.partition('.')[0]}"
    return f"nothing can be heard of this level's {counted(len(scene.silenced), 'sound')} ({reasons}); {remedy}"


def _is_stored(sound: Sound) -> bool:
    return not sound.in_workspace and sound.position is not None


def warn_if_walls_are_ignored(sense: Sounds | Hearing, scene: Scene) -> None:
    ignored = "walls are ignored" + (" and no sound goes round corners" if sense._has_wavelength else "")
    if scene.plan is not None and any(getattr(each, "loss_db", None) is not None for each in scene.plan.features):
        ignored = "walls that have no loss of their own are ignored"
    if wall_count(scene) and sense.occlusion == 1:
        remedy = "--occlusion 0.5 or --wall-loss-db 6" if frame_of(scene).has_decibels else "--occlusion 0.5"
        warn(f"Occlusion is 1, so {ignored}; pass {remedy}, say, to let each wall halve the loudness")
    elif wall_count(scene) and sense.occlusion_walls == 0:
        warn(f"OcclusionWalls is 0, so {ignored}; pass --occlusion-walls 3, say")


def left_out(scene: Scene) -> list[tuple[str, str]]:
    """The id of each sound that is not judged, and why."""
    sounds = () if scene.level is None else scene.level.sounds
    return [(sound.id, reason) for sound, reason in zip(sounds, scene.silenced, strict=True) if reason]


def warn_of_unplayed_sounds(scene: Scene) -> None:
    """Says why there is nothing to hear, or how much more `--all-sounds` would bring."""
    if reason := why_no_sounds(scene):
        warn(reason)
    elif unplayed := _count_unplayed(scene):
        warn(f"{counted(unplayed, 'sound')} left out as untagged or not playing; pass --all-sounds to hear them")


def _count_unplayed(scene: Scene) -> int:
    return sum(isinstance(reason, Unplayed) for reason in scene.silenced)
