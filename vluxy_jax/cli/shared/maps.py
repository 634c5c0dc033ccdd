"""The flags that say what a map shows, and the panels that they describe."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...levels.frame import Floats
from ...levels.listening import Listening
from ...levels.scene import Scene, frame_of
from ...levels.sections import EARS, height_for
from ...levels.storeys import Storey, storey_numbered
from . import corners, flags, levels
from .terminal import UsageError, blaming_flags, warn

if TYPE_CHECKING:
    from ...plot.panels import Panel

Sweep = tuple[str, list[float]]

_MOST_PANELS = 12
_FOR_SOUNDS, _FOR_NOISES = ("threshold", "threshold_db"), ("range", "min_strength")
_FOR_BOTH = ("occlusion", "wall_loss_db", "occlusion_walls", "margin", "memory", "wavelength", "damping")
_PLACES = ("height", "storey")


def _sweep(text: str) -> Sweep:
    option, values = flags.option_values(text, "occlusion=1,0.5,0.2")
    if len(values) > _MOST_PANELS:
        raise argparse.ArgumentTypeError(f"a row has room for {_MOST_PANELS} values, not {len(values)}")
    return flags.option_name(option), values


def extent(text: str) -> list[float]:
    return [float(value) for value in text.split(",")]


def add_flags(parser: argparse.ArgumentParser, resolution: int = 800, each_value: str = "panel") -> None:
    """Those of the map, of the sense and of noises."""
    add = parser.add_argument
    add("--height", type=float, metavar="Y", help="where to listen and cut walls (4.5 above the sounds' floor)")
    add("--storey", type=int, metavar="N", help="follow the floor of this storey, as `vluxy inspect` numbers them")
    add("--extent", type=extent, metavar="X0,X1,Z0,Z1", help="the area to draw (fitted to what is heard)")
    add("--by", choices=("loudness", "winner"), default="loudness", help="what the colours show (loudness)")
    add(
        "--sweep",
        type=_sweep,
        metavar="OPTION=A,B,C",
        help=f"a {each_value} for each value of an option, height or storey",
    )
    add("--resolution", type=int, default=resolution, metavar="N", help="listeners along the longer side (%(default)s)")
    add(
        "--path-to",
        type=flags.point,
        action="append",
        default=[],
        metavar="X,Y,Z",
        help=f"draw the path to this point; {flags.OR_ELSE}",
    )
    flags.add_sense_flags(parser)
    flags.add_noise_flags(parser)


def check(args: argparse.Namespace, scene: Scene) -> None:
    """Refuses what does not suit the scene, or does not go together."""
    frame, (option, values) = frame_of(scene), args.sweep or (None, [])
    known = (*(_FOR_NOISES if args.noise else _FOR_SOUNDS), *_FOR_BOTH, *_PLACES)
    if option is not None and option not in known:
        raise UsageError(f"--sweep: unknown option {option!r}; choose from {', '.join(known).replace('_', '-')}")
    if not frame.has_heights and option == "height":
        raise UsageError("a floor plan has no heights")
    if not frame.has_decibels and option == "threshold_db":
        raise UsageError("only on a floor plan does a sound have a level in dB")
    corners.check_height(args, scene)
    if {option, *flags.given(args, *_PLACES)} >= set(_PLACES):
        raise UsageError("a map follows a --storey or keeps to a --height; pass one or the other")
    with blaming_flags():
        for number in values if option == "storey" else flags.given(args, "storey").values():
            storey_numbered(scene, number)
    if option == "wavelength" and (args.corners or args.wavelength is not None):
        warn(f"--sweep sets the wavelength, so {'--corners' if args.corners else '--wavelength'} changes nothing")


def panels_of(
    args: argparse.Namespace,
    listening: Listening,
    height: float | None,
    storey: int | Storey | None,
    sweep: Sweep | None,
    targets: Floats,
) -> list["Panel"]:
    """If any has a wavelength, the scene is baked at the height of the first."""
    from ...plot.panels import Panel, swept

    scene, frame, (option, values) = listening.scene, frame_of(listening.scene), sweep or (None, [])
    sense = corners.with_wavelength(args, listening.sense, frame.unit, is_implied=option == "wavelength")
    if any(values) if option == "wavelength" else sense._has_wavelength:
        first = values[0] if option == "height" else height
        if (floor := values[0] if option == "storey" else storey) is not None:
            first = (floor if isinstance(floor, Storey) else storey_numbered(scene, floor)).height + EARS
        if first is None and frame.has_heights:
            first = height_for(scene.walls, listening.sources)
        listening = Listening(sense, scene.with_corners(height=first), listening.noises)
    elif option == "damping":
        raise UsageError(f"--sweep: damping is for sound round corners; {corners.TURN_ON}")
    if sweep is None:
        return [Panel.create(listening, height, targets, storey)]
    return swept(listening, height, *sweep, path_to=targets, storey=storey)


def warn_if_walls_are_ignored(panels: Sequence["Panel"]) -> None:
    """Only if every panel ignores them."""
    senses = [panel.sense for panel in panels if panel.sense._has_wavelength] or [panel.sense for panel in panels]
    heeding = max(senses, key=lambda each: (each.occlusion < 1, each.occlusion_walls))
    levels.warn_if_walls_are_ignored(heeding, panels[0].scene)
