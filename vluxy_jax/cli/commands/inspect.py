"""Show what was read from a level, what was left out, and why each sound is or is not heard.

vluxy inspect town.rbxl
vluxy inspect town.rbxl --all-sounds --threshold 0.02 --json
"""

import argparse

import numpy as np

from ...io.text import counted
from ...levels.corners import baked_height, corner_count
from ...levels.scene import Scene, plan_of, wall_count
from ...levels.summary import SoundReport, describe_sounds, endless_sounds
from ..shared import corners, flags, levels
from ..shared.terminal import say, say_json, say_table, show_point, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    parser.add_argument(
        "--json", action="store_true", help="print {walls, sounds, warnings}; with corners, also their count"
    )
    flags.add_sense_flags(parser, height="where a level's walls are cut (4.5 above the sounds' floor)")


def run(args: argparse.Namespace) -> None:
    sense, scene = corners.prepared(args, flags.sounds_from(args), levels.scene_from(args, quiet=True))
    sounds = describe_sounds(scene, sense, args.multiplier_attribute)
    warnings = [*scene.warnings, *endless_sounds(sounds, sense)]
    height = baked_height(scene)
    if args.json:
        found = {"walls": wall_count(scene), "sounds": [sound._asdict() for sound in sounds], "warnings": warnings}
        say_json(found | ({"corners": corner_count(scene), "height": height} if sense._has_wavelength else {}))
    else:
        say(f"{args.level}: {_contents(scene)}")
        if sense._has_wavelength:
            where = "" if height is None else f" at height {height:.12g}"
            say(f"Sound can go round {counted(corner_count(scene), 'corner')}{where}.")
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
        if not any(sound.audible for sound in sounds):
            warn("no sound reaches Threshold; pass a lower --threshold, or mend a volume or a roll-off that is 0")


def _contents(scene: Scene) -> str:
    level, walls = scene.level, wall_count(scene)
    if level is None:
        return f"a floor plan with {counted(walls, 'edge')}, from {levels.span_of(plan_of(scene))}"
    text = f"{counted(walls, 'wall')} of {counted(len(level.parts), 'part')}, "
    text += f"{counted(len(level.sounds), 'sound')}, {counted(len(level.carriers), 'character')}"
    centers = np.reshape([part.position for part in level.parts], (-1, 3))
    centers = centers[np.isfinite(centers).all(1)].round()
    if len(centers):
        text += f"; parts are centred from {show_point(centers.min(0))} to {show_point(centers.max(0))}"
    return text


def _row(sound: SoundReport) -> list[str]:
    return [
        sound.path,
        "" if sound.position is None else show_point(sound.position.astype(np.float64).round(1)),
        f"{sound.volume:g}" + (f" x {sound.multiplier:g}" if sound.multiplier != 1 else ""),
        f"{sound.mode} {sound.min_distance:g} to {sound.max_distance:g}",
        sound.status,
    ]
