"""Loads two versions of a level with one set of flags."""

import argparse
import copy
import io
from contextlib import redirect_stderr
from dataclasses import replace

from ...levels.listening import Listening
from ...levels.paths import NoMatchError
from ...levels.scene import frame_of
from ...levels.tagging import Silence
from . import levels
from .terminal import UsageError, report

_PATH_FLAGS = {
    "include": "part or sound outside Workspace",
    "only_sound": "sound",
    "mute_sound": "sound",
    "ignore_part": "part",
    "open_door": "door",
    "shut_door": "door",
}
_NO_TAG = "\0"


def versions_from(args: argparse.Namespace) -> tuple[Listening, Listening]:
    """A path need match in only one version. What is said of one file alone bears its name."""
    paths, said = (args.level, args.new), (io.StringIO(), io.StringIO())
    loaded = []
    for path, stream in zip(paths, said, strict=True):
        with redirect_stderr(stream):
            loaded.append(_load(args, path))
    (old, missed), (new, missed_too) = loaded
    for key in missed.keys() & missed_too.keys():
        raise missed_too[key]
    if frame_of(old.scene).has_heights != frame_of(new.scene).has_heights:
        raise UsageError("one file is a Roblox level and the other a floor plan; pass two versions of one thing")
    lines = [dict.fromkeys(stream.getvalue().splitlines()) for stream in said]
    for line in lines[0] | lines[1]:
        report(line if all(line in each for each in lines) else f"{paths[line in lines[1]]}: {line}")
    return old, new


def _load(given: argparse.Namespace, path: str) -> tuple[Listening, dict[tuple[str, str], NoMatchError]]:
    args, missed = copy.copy(given), dict[tuple[str, str], NoMatchError]()
    args.level = path
    while True:
        try:
            listening = levels.listening_from(args, levels.sense_from(args))
            if args.tag == _NO_TAG:
                silenced = (Silence.NOT_PICKED,) * len(listening.scene.silenced)
                listening = replace(listening, scene=replace(listening.scene, silenced=silenced))
            return listening, missed
        except NoMatchError as error:
            missed[error.noun, error.pattern] = error
            for name in (name for name, noun in _PATH_FLAGS.items() if noun == error.noun):
                if error.pattern in getattr(args, name):
                    report(f"--{name.replace('_', '-')} {error.pattern} matches nothing.")
                    setattr(args, name, [each for each in getattr(args, name) if each != error.pattern])
            if given.only_sound and not args.only_sound:  # With no path left, every tagged sound would count.
                args.tag, args.all_sounds = _NO_TAG, False
