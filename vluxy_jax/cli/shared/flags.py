"""The flags that the commands share, and the senses that they describe."""

import argparse
import os
import re
from contextlib import suppress
from typing import Any

from ..._geometry import FARTHEST, IN_REACH
from ...io.plans import PLAN_SUFFIXES
from ...levels.frame import Unit
from ...levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ...scene import MODES
from ...senses import Hearing, Sounds
from ...senses.options import RULES
from . import buildings, decibels
from .terminal import UsageError, blaming_flags

WAVELENGTH_OF_500_HZ = {Unit.METRES: 0.68, Unit.STUDS: 2.4}
OR_ELSE = "or a part's path, or X,Y on a plan"


def point(text: str) -> tuple[float, ...] | str:
    """The type of a flag that takes `X,Y,Z`, `X,Y` or the path of a part."""
    if not re.fullmatch(r"\s*([-+]?([\d.]+(e[-+]?\d+)?|inf|nan)\s*(,.*)?)?", text, re.IGNORECASE):
        return text
    with suppress(ValueError):
        coordinates = tuple(map(float, text.split(",")))
        if len(coordinates) in (2, 3) and all(abs(each) < FARTHEST for each in coordinates):
            return coordinates
    raise argparse.ArgumentTypeError(f"{text!r} is not a point: give X,Y,Z, or X,Y on a plan, each {IN_REACH}")


def option_values(text: str, example: str, count: int | None = None) -> tuple[str, list[float]]:
    """The option and the numbers of a flag that takes `OPTION=A,B`."""
    name, _, listing = text.partition("=")
    with suppress(ValueError):
        values = [float(value) for value in listing.split(",")]
        if count in (None, len(values)):
            return name, values
    raise argparse.ArgumentTypeError(f"{text!r} is not of the form {example}")


def amount(text: str) -> float:
    """The type of a flag that takes a number that is not negative."""
    if not float(text) >= 0:
        raise argparse.ArgumentTypeError(f"must be zero or more, not {text}")
    return float(text)


def option_name(text: str) -> str:
    """The Python name of an option that is typed as `min_strength`, `min-strength` or `MinStrength`."""
    name = text.strip().lower().replace("-", "_")
    return next((known for known in RULES if known.replace("_", "") == name), name)


def _mode(text: str) -> int:
    for number, name in enumerate(MODES):
        if text.lower() in (name.lower(), str(number)):
            return number
    raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(MODES)}")


def add_backend_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", default="auto", metavar="NAME", help="auto (the default), native or xla")


def add_sense_flags(parser: argparse.ArgumentParser, height: str | None = None) -> None:
    """The options of `Sounds`, and `--backend`. An option that is not given is None.

    With `height`, which is its help, there is also `--height`.
    """
    add_backend_flag(parser)
    add = parser.add_argument_group("the sense").add_argument
    add("--threshold", type=float, metavar="N", help="the least loudness that is heard (0.05)")
    add("--occlusion", type=float, metavar="N", help="the share of loudness that passes a wall (1: walls are ignored)")
    add("--occlusion-walls", type=float, metavar="N", help="the most walls that are counted (3)")
    add("--margin", type=float, metavar="N", help="walls this near a source do not count (1; noises 2; plans 0.001)")
    add("--memory", type=float, metavar="SECONDS", help="how long what was heard is remembered (5)")
    add = parser.add_argument_group("sound round corners, which needs an --occlusion under 1").add_argument
    usual = " or ".join(unit.show(length) for unit, length in WAVELENGTH_OF_500_HZ.items())
    add("--corners", action="store_true", help=f"short for the wavelength of 500 Hz: {usual}")
    add("--wavelength", type=float, metavar="N", help="above 0, sound goes round corners; longer waves bend more (0)")
    add("--damping", type=float, metavar="N", help="the share of loudness left after each unit of a detour (1)")
    if height is not None:
        add("--height", type=float, metavar="Y", help=height)


def add_level_flags(parser: argparse.ArgumentParser, metavar: str = "LEVEL") -> None:
    """The level itself, as `args.level`, and the flags that choose and add sounds."""
    kinds = f"a floor plan ({', '.join(PLAN_SUFFIXES)}) or a Roblox file (.rbxl, .rbxm, .rbxlx, .rbxmx)"
    parser.add_argument("level", metavar=metavar, help=kinds)
    add = parser.add_argument_group("the level; in a PATH, Door#2 is the second of its namesakes").add_argument
    paths: dict[str, Any] = {"action": "append", "default": [], "metavar": "PATH"}
    add("--all-sounds", action="store_true", help="treat every 3D sound in Workspace as tagged and playing")
    add("--only-sound", **paths, help="judge only the sounds at or under this path, tagged and playing or not")
    add("--mute-sound", **paths, help="leave out the sounds at or under this path, or a plan's sounder of this name")
    add("--ignore-part", **paths, help="let sound through the parts at or under this path")
    add("--include", **paths, help="count the parts and sounds at or under this path, though outside Workspace")
    add("--boxes", action="store_true", help="take every part as the box round it, and leave out Terrain")
    add("--tag", default=TAG, help=f"the tag that a sound must have ({TAG})")
    add("--multiplier-attribute", default=MULTIPLIER_ATTRIBUTE, metavar="NAME", help="scales a sound (%(default)s)")
    add("--open-boundary", action="store_true", help="a plan's outer boundary is not a wall")
    add("--cell-size", type=float, metavar="METRES", help="the width of a grid's cells (1)")
    add = parser.add_argument_group("added sounds").add_argument
    add("--sound", type=point, action="append", default=[], metavar="X,Y,Z", help=f"add a sound; {OR_ELSE}")
    table = "add the sounds of a table with columns x,y,z or part, or on a plan x,y, and perhaps name and db or volume"
    add("--sounds", action="append", default=[], metavar="CSV", help=table)
    add("--volume", type=amount, metavar="N", help="their volume (0.5; 1 on a plan)")
    add("--min-distance", type=amount, metavar="N", help="where their roll-off starts (10; 1 on a plan)")
    add("--max-distance", type=amount, metavar="N", help="where it ends (10000)")
    add("--mode", type=_mode, metavar="NAME", help=f"{', '.join(MODES)} (Inverse)")
    decibels.add_flags(parser)
    buildings.add_flags(parser)


def add_noise_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that put the `Hearing` sense in the place of `Sounds`."""
    add = parser.add_argument_group("noises, for the Hearing sense").add_argument
    add(
        "--noise",
        type=point,
        action="append",
        default=[],
        metavar="X,Y,Z",
        help=f"judge this noise, and no sounds; {OR_ELSE}",
    )
    add("--loudness", type=amount, metavar="N", help="the loudness of the noises (1)")
    add("--range", type=float, metavar="N", help="how far a noise of loudness 1 carries (30)")
    add("--min-strength", type=float, metavar="N", help="the least strength that is heard (0)")


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named flags that were passed."""
    return {name: getattr(args, name) for name in names if getattr(args, name, None) is not None}


def refuse(args: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    """Refuses flags that would otherwise be ignored in silence."""
    for name in given(args, *names):
        raise UsageError(f"--{name.replace('_', '-')} {reason}")


def inputs(args: argparse.Namespace) -> list[str]:
    """The files that the level's flags read."""
    return [args.level, *args.sounds]


def refuse_overwrite(output: str | os.PathLike[str], *inputs: str | os.PathLike[str] | None) -> None:
    for path in inputs:
        if path is not None and os.path.exists(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise UsageError(f"{output} is an input, and would be overwritten; name another output")


def sounds_from(args: argparse.Namespace, **defaults: Any) -> Sounds:
    """The `Sounds` sense that the flags describe."""
    with blaming_flags():
        return Sounds(**defaults | _sense_options(args, "threshold"))


def hearing_from(args: argparse.Namespace, **defaults: Any) -> Hearing:
    """The `Hearing` sense that the flags describe."""
    with blaming_flags():
        return Hearing(**defaults | _sense_options(args, "range", "min_strength"))


def _sense_options(args: argparse.Namespace, *own: str) -> dict[str, Any]:
    names = (*own, "occlusion", "occlusion_walls", "margin", "memory", "backend", "wavelength", "damping")
    return given(args, *names) | decibels.sense_options(args)
