"""Run a crowd through a built-in level, and save a picture of who hears what.

Visitors wander through a museum. They hear its exhibits with the Sounds sense,
and its guards' footsteps with the Hearing sense. Occlusion is 0.3 unless you pass another.
"""

import argparse
from pathlib import Path

from ...io.text import counted
from ...levels.frame import Unit
from ...levels.scene import wall_count
from ..shared import corners, flags, levels
from ..shared.terminal import say, warn
from .doctor import in_use

_TICKS = 90
_MOST_AGENTS = 10_000_000


def count(text: str) -> int:
    if not 1 <= int(text) <= _MOST_AGENTS:
        raise argparse.ArgumentTypeError(f"must be from 1 to {_MOST_AGENTS:,}, not {text}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="vluxy-demo", metavar="DIR", help="where demo.png goes (vluxy-demo)")
    parser.add_argument("--agents", type=count, default=10_000, metavar="N", help="the size of the crowd (10000)")
    flags.add_sense_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ...demo.museum import DOORS, museum
    from ...demo.picture import picture
    from ...demo.visit import visit
    from ...plot.files import save

    sounds = corners.with_wavelength(args, flags.sounds_from(args, occlusion=0.3), Unit.STUDS)
    hearing = flags.hearing_from(args, occlusion=0.3, range=34, memory=0.4, hear_own=False)
    scene = museum()
    if sounds._has_wavelength:
        hearing, scene = hearing.configure(wavelength=sounds.wavelength), scene.with_corners(DOORS)
        levels.warn_if_walls_are_ignored(sounds, scene)
    result = visit(scene, sounds, hearing, args.agents, _TICKS)
    path = Path(args.output, "demo.png")
    save(picture(scene, result, sounds._has_wavelength), path, dpi=120)

    heard, footsteps = result.crowd.heard.mask.sum(), result.crowd.footsteps.mask.sum()
    level = f"{counted(wall_count(scene), 'wall')} and {counted(scene.emitters.count, 'sound')}"
    say(f"{counted(args.agents, 'agent')} walked for {_TICKS} ticks through a museum of {level}.")
    say(f"At the end, a sound is heard by {heard:,} and a footstep is remembered by {footsteps:,}.")
    say(f"Back end: {in_use(args.backend, result.device)}")
    say(
        f"Speed: {1000 * result.seconds_per_tick:.2f} ms a tick for walking and both senses, "
        f"or {args.agents / result.seconds_per_tick:,.0f} agents a second, "
        f"after {result.seconds_to_compile:.1f} s of compiling"
    )
    say(f"Picture: {path}")
    if not heard:
        warn("nobody hears a sound; pass a lower --threshold")
