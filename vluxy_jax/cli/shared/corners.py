"""Turns corners on as the flags ask, and says where they cannot matter."""

import argparse
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..._geometry import FARTHEST, IN_REACH
from ...io.text import counted
from ...levels.corners import baked_height, corner_count, is_off_storey, storey_of, walls_around
from ...levels.frame import Floats, Unit
from ...levels.paths import alone
from ...levels.scene import Scene, frame_of, part_of, sound_ids_of, wall_count
from ...levels.sections import ear_height, height_for
from ...scene import Noises
from ...scene.baked import STOREY
from ...senses.sense import Sense
from .flags import WAVELENGTH_OF_500_HZ, refuse
from .terminal import UsageError, report, show_point, warn

TURN_ON = "pass --corners or --wavelength"

AnySense = TypeVar("AnySense", bound=Sense)


def with_wavelength(args: argparse.Namespace, sense: AnySense, unit: Unit, is_implied: bool = False) -> AnySense:
    """The sense with the wavelength of `--corners`, which depends on the unit. Another flag may imply it."""
    if args.wavelength is None and (args.corners or is_implied):
        return sense.configure(wavelength=WAVELENGTH_OF_500_HZ[unit])
    if args.wavelength is None:
        refuse(args, ("damping",), f"is for sound round corners; {TURN_ON}")
    elif args.corners:
        warn("--corners and --wavelength set the same thing; only --wavelength counts")
    if args.damping is not None and not sense._has_wavelength and not is_implied:
        warn("--damping changes nothing at --wavelength 0")
    return sense


def check_height(args: argparse.Namespace, scene: Scene) -> None:
    if args.height is not None and not frame_of(scene).has_heights:
        raise UsageError("a floor plan has no heights, so --height is only for a Roblox level")
    if not abs(args.height or 0) < FARTHEST:
        raise ValueError(f"height must be finite, and {IN_REACH}, not {args.height}")


def prepared(
    args: argparse.Namespace,
    sense: AnySense,
    scene: Scene,
    noises: Noises | None = None,
    listeners: Floats | None = None,
    is_implied: bool = False,
) -> tuple[AnySense, Scene]:
    """The sense and the scene, with corners if the flags ask for them. `listeners` are in the file's coordinates."""
    frame, sources = frame_of(scene), scene.emitters if noises is None else noises
    check_height(args, scene)
    sense, height = with_wavelength(args, sense, frame.unit, is_implied), args.height
    if not sense._has_wavelength:
        if args.wavelength is None:
            refuse(args, ("height",), f"is where walls are cut for sound round corners; {TURN_ON}")
        elif height is not None:
            warn("--height changes nothing at --wavelength 0")
        return sense, scene
    if height is None and frame.has_heights:
        height = height_for(scene.walls, sources) if listeners is None else _height_of(scene, listeners)
        report(f"Sound goes round the walls as they are cut at height {height:.12g}; pass --height for another.")
    scene = scene.with_corners(height=height)
    warn_of_straight_ways(scene, noises, listeners)
    return sense, scene


def _height_of(scene: Scene, listeners: Floats) -> float:
    """That of ears on the listeners' floor, as on a map, unless it would leave the middle listener off the storey."""
    height, (below, above) = ear_height(scene.walls, listeners), STOREY
    middle = float(np.quantile(listeners[:, 1], 0.5, method="lower")) if len(listeners) else height
    return height if height - below <= middle <= height + above else round(middle, 1)


def warn_of_straight_ways(
    scene: Scene, noises: Noises | None, listeners: Floats | None, is_storey: bool = False
) -> None:
    """Names what keeps to the straight way though the scene is baked, at a height or for a storey."""
    height = baked_height(scene)
    remedy = "pass another --storey, or a --height in its place" if is_storey else "pass another --height"
    if not corner_count(scene):
        where = "" if height is None or not wall_count(scene) else f" at height {height:.12g}"
        warn(f"there are no corners{where} for sound to go round{where and f'; {remedy}'}")
    elif height is not None:
        if noises is None:
            sounds = scene.emitters
            _warn_of_ends(scene, remedy, "sound", np.asarray(sounds.position), sound_ids_of(scene), sounds.part)
        else:
            _warn_of_ends(scene, remedy, "noise", np.asarray(noises.position))
        if listeners is not None:
            _warn_of_ends(scene, remedy, "listener", listeners)


def _warn_of_ends(
    scene: Scene, remedy: str, noun: str, points: Floats, names: Sequence[str] = (), own: ArrayLike = -1
) -> None:
    def say_which(rows: np.ndarray, where: str, more: str = "") -> None:
        first = names[rows[0]] if names else f"at {show_point(points[rows[0]])}"
        which = f"{counted(len(rows), noun)} ({first}{', and more' if len(rows) > 1 else ''})"
        warn(f"only the straight way is judged for {which} {where}; {remedy}{more}")

    is_off, around = is_off_storey(scene, points), walls_around(scene, points, own)
    if is_off.any():
        low, high = storey_of(scene)
        say_which(np.flatnonzero(is_off), f"off the storey from y = {low:.7g} to {high:.7g}")
    if len(rows := np.flatnonzero(~is_off & (around >= 0))):
        where = f"inside a part at height {baked_height(scene):.12g}"
        part = part_of(scene, around[rows[0]])
        ignore = "" if part is None or scene.level is None else f", or --ignore-part {alone(part, scene.level.parts)}"
        say_which(rows, where, ignore)
