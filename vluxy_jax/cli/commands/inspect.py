"""Show what was read from a level, what was left out, and why each sound is or is not heard.

vluxy inspect town.rbxl
vluxy inspect town.rbxl --all-sounds --threshold 0.02 --json
"""

import argparse
from typing import Any

import numpy as np

from ...io import Scene
from ...io.summary import describe_sounds, endless_sounds
from ...io.text import counted
from .. import flags, levels
from ..terminal import say, say_json, say_table, show_point, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    parser.add_argument("--json", action="store_true", help="print {walls, sounds, warnings}")
    flags.add_sense_flags(parser)


def run(args: argparse.Namespace) -> None:
    sense = flags.sounds_from(args)
    scene = levels.scene_from(args, quiet=True)
    sounds = describe_sounds(scene, sense, args.multiplier_attribute)
    warnings = [*scene.warnings, *endless_sounds(sounds, sense)]
    if args.json:
        say_json({"walls": scene.walls.count, "sounds": sounds, "warnings": warnings})
    else:
        say(f"{args.level}: {_contents(scene)}")
        if sounds:
            say()
            say_table(("sound", "position", "volume", "roll-off", "in open air"), map(_row, sounds))
        if warnings:
            say()
            say("Approximated, left out or worth a look:")
        for line in warnings:
            say(f"  {line}")
    levels.warn_of_unplayed_sounds(scene)
    if scene.emitters.count:
        levels.warn_if_walls_are_ignored(sense, scene)
        if not any(sound["audible"] for sound in sounds):
            warn("no sound reaches Threshold; pass a lower --threshold, or mend a volume or a roll-off that is 0")


def _contents(scene: Scene) -> str:
    if scene.plan is not None:
        return f"a floor plan with {counted(scene.walls.count, 'edge')}, from {levels.span_of(scene.plan)}"
    assert scene.level is not None
    text = (
        f"{counted(scene.walls.count, 'wall')} of {counted(len(scene.level.parts), 'part')}, "
        f"{counted(len(scene.level.sounds), 'sound')}, {counted(len(scene.level.carriers), 'character')}"
    )
    centers = np.reshape([part.position for part in scene.level.parts], (-1, 3))
    centers = centers[np.isfinite(centers).all(1)].round()
    span = (
        f"; parts are centred from {show_point(centers.min(0))} to {show_point(centers.max(0))}" if len(centers) else ""
    )
    return text + span


def _row(sound: dict[str, Any]) -> list[str]:
    return [
        sound["path"],
        "" if sound["position"] is None else show_point(np.round(np.float64(sound["position"]), 1)),  # type: ignore[arg-type]
        f"{sound['volume']:g}" + (f" x {sound['multiplier']:g}" if sound["multiplier"] != 1 else ""),
        f"{sound['mode']} {sound['min_distance']:g} to {sound['max_distance']:g}",
        sound["status"],
    ]
