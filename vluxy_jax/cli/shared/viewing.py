"""Turns the flags into the viewer's first view, and keeps those that the page cannot change as words."""

from __future__ import annotations

import argparse
import io
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ...levels.paths import exact_paths
from ...levels.scene import Scene, frame_of
from ...levels.tagging import MULTIPLIER_ATTRIBUTE, TAG
from ...scene import MODES
from . import corners, flags, levels, maps, muting, sounds
from .points import points_in, read_points
from .terminal import UsageError

if TYPE_CHECKING:
    from ...viewer.sources import Source
    from ...viewer.view import Start, View

_OF_SHAPE = (*sounds.SHAPE, "source_db")
_OF_DOORS = ("all_doors", "open_door", "shut_door")
_IN_THE_VIEW = ("level", "sound", "sounds", "mute_sound", "threshold_db", "wall_loss_db", *_OF_SHAPE, *_OF_DOORS)


def view_from(args: argparse.Namespace) -> View:
    from ...viewer import opening, options
    from ...viewer.view import Mark
    from ...viewer.walls import Opened

    def furnish(boxes: Sequence[Sequence[float]]) -> Scene:
        with redirect_stderr(io.StringIO()):  # It was all said at the start.
            return levels.scene_from(_with(unmuted, furniture=[*args.furniture, *boxes]), is_placing=True)

    unmuted = _with(args, mute_sound=[])
    listening = levels.listening_from(unmuted, levels.sense_from(args), is_placing=True)
    scene, frame = listening.scene, frame_of(listening.scene)
    maps.check(args, scene)
    values = flags.given(args, *options.OF_SOUNDS, *options.OF_NOISES, *options.OF_BOTH)
    is_implied = args.sweep is not None and args.sweep[0] == "wavelength"
    if corners.with_wavelength(args, listening.sense, frame.unit, is_implied)._has_wavelength:
        values.setdefault("wavelength", flags.WAVELENGTH_OF_500_HZ[frame.unit])
    elif args.sweep is not None and args.sweep[0] == "damping":
        raise UsageError(f"--sweep: damping is for sound round corners; {corners.TURN_ON}")
    marks: Iterable[Mark] = ()
    if args.labels is not None:
        table, points = read_points(args.labels, scene, ("heard",))
        marks = map(Mark, map(tuple, points.tolist()), table.flags("heard").tolist())
    with redirect_stderr(io.StringIO()):
        noises = points_in(scene, "--noise", args.noise)
    view = opening.first_view(
        _start(args, scene),
        Opened(scene, furnish),
        values,
        _sounds(args, scene),
        noises,
        storey=args.storey,
        height=args.height,
        extent=args.extent,
        resolution=args.resolution,
    )
    spots = tuple(map(tuple, points_in(scene, "--path-to", args.path_to).tolist()))
    return replace(view, by_winner=args.by == "winner", shows_all=args.all_storeys, spots=spots, marks=tuple(marks))


def _with(args: argparse.Namespace, **changes: Any) -> argparse.Namespace:
    return argparse.Namespace(**vars(args) | changes)


def _sounds(args: argparse.Namespace, scene: Scene) -> list[Source]:
    from ...viewer.sources import sounds_of

    own, muted = muting.own_sounds(scene), muting.rows_muted(args.mute_sound, scene)
    paths = exact_paths(own)
    rows = [row for row, why in enumerate(scene.silenced) if why is None] if scene.level else range(len(own))
    every = list(sounds_of(scene, [paths[row] for row in rows]))
    for place, row in enumerate(rows):
        # A table may have set the level of a plan's own sounder.
        is_changed = scene.plan is not None and bool(args.sounds)
        every[place] = replace(every[place], is_muted=row in muted, is_changed=is_changed)
    return every


def _start(args: argparse.Namespace, scene: Scene) -> Start:
    from ...viewer.sources import sounds_of
    from ...viewer.view import Start

    frame = frame_of(scene)
    with_one_more = scene.add_sounds([[0] * len(frame.axes)], **sounds.shape_from(args))
    usual = {"tag": TAG, "multiplier_attribute": MULTIPLIER_ATTRIBUTE}
    flags.add_level_flags(parser := argparse.ArgumentParser())
    defaults = vars(parser.parse_args(["LEVEL"]))
    given = [name for name, default in defaults.items() if getattr(args, name) != default]
    why = levels.why_no_sounds(scene) if scene.silenced else None
    return Start(
        args.level,
        args.backend,
        usual=sounds_of(with_one_more, [])[-1],
        wavelength=args.wavelength or flags.WAVELENGTH_OF_500_HZ[frame.unit],
        sound_count=scene.emitters.count,
        words=_words(
            args, [name for name in given if name not in _IN_THE_VIEW] + ["backend"] * (args.backend != "auto")
        ),
        shape_words=_words(args, [name for name in given if name in _OF_SHAPE]),
        door_words=_words(args, [name for name in given if name in _OF_DOORS]),
        notes=scene.warnings,
        why_no_sounds=f"{why[0].upper()}{why[1:]}." if why else "",
        luau={name: getattr(args, name) for name, default in usual.items() if getattr(args, name) != default},
        sweep=args.sweep,
    )


def _words(args: argparse.Namespace, names: Iterable[str]) -> list[str]:
    """The flags that would be parsed to these values again."""
    from ...viewer.command import flag

    words = []
    for name in names:
        values = getattr(args, name)
        for value in values if isinstance(values, list) else [values]:
            if value is True:
                words += flag(name, "")[:1]
            else:
                words += flag(name, "=".join(value) if name == "layer" else MODES[value] if name == "mode" else value)
    return words
