"""The flags in dB, each of which stands in for a plain one."""

import argparse
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from ... import metres
from ...senses import Sounds
from .terminal import UsageError, blaming_flags


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("levels in dB, for a floor plan").add_argument
    add("--source-db", type=float, metavar="DB", help="the added sounds' level at 1 m, in place of --volume (94)")
    add("--threshold-db", type=float, metavar="DB", help="the least level that is heard, in place of --threshold (68)")
    add("--wall-loss-db", type=float, metavar="DB", help="what each wall takes, in place of --occlusion (0)")


def _converted(args: argparse.Namespace, name: str, plain: str, convert: Callable[[float], float]) -> dict[str, float]:
    if getattr(args, name, None) is None:
        return {}
    flag = f"--{name.replace('_', '-')}"
    if getattr(args, plain) is not None:
        raise UsageError(f"--{plain} and {flag} set the same thing; pass one")
    with blaming_flags(f"{flag}: "):
        return {plain: convert(getattr(args, name))}


def sense_options(args: argparse.Namespace) -> dict[str, float]:
    """`threshold` and `occlusion`, where they were given in dB."""
    options: dict[str, float] = {}
    for name, (plain, convert) in metres.OPTIONS_IN_DB.items():
        options |= _converted(args, name, plain, convert)
    return options


def sound_shape(args: argparse.Namespace) -> dict[str, float]:
    """`volume`, if it was given in dB."""
    near = 1 if args.source_db is None else min_distance_from(args, "--source-db")
    return _converted(args, "source_db", "volume", lambda level: metres.volume_from_db(level, near))


def min_distance_from(args: argparse.Namespace, level: str) -> float:
    """That of sounds which have a `level` in dB."""
    near = metres.SOUND_DEFAULTS["min_distance"] if args.min_distance is None else args.min_distance
    if args.mode and near != 1:
        raise UsageError(f"{level} is a level at 1 m, so another --min-distance needs --mode Inverse")
    return near


def are_given(args: argparse.Namespace) -> bool:
    is_swept = (getattr(args, "sweep", None) or [""])[0] in metres.OPTIONS_IN_DB
    return is_swept or any(value is not None for name, value in vars(args).items() if name.endswith("_db"))


def as_flags(sense: Sounds, answers: Callable[[Sounds], ArrayLike]) -> str:
    """The sense's options as flags in dB, with the fewest decimals, from two up, that leave its `answers` alone."""
    level, loss = metres.to_db(sense.threshold), metres.to_db(1) - metres.to_db(sense.occlusion)
    wanted = answers(sense)
    for decimals in range(2, 9):
        texts = [f"{value:.{decimals}f}" for value in (level, loss)]
        with suppress(ValueError):  # past the levels that a flag takes
            threshold, occlusion = metres.from_db(float(texts[0])), metres.occlusion_from_db(float(texts[1]))
            if np.array_equal(answers(sense.configure(threshold=threshold, occlusion=occlusion)), wanted):
                break
    return f"--threshold-db {texts[0]} --wall-loss-db {texts[1]}"
