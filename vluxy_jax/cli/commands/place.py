"""Say where a building's sounders should go.

  vluxy place office.dxf --find-doors --source-db 100 -o sounders.csv -o sounders.png
  vluxy place office.dxf --sounds installed.csv --count 3 -o sounders.csv
  vluxy place office.dxf --coverage 95% --threshold-db 75

It keeps the sounders that there are, and by default adds as few as it can to give every room enough.
Sound goes round corners and has no echo, so this is no proof that an alarm meets a code.
"""

import argparse
from contextlib import suppress

import numpy as np

from ..._checks import listed
from ...building.covering import percent
from ...building.placing import check_aim, placed
from ...io.text import counted
from ...metres import SOUND_DEFAULTS, to_db
from ...scene import Emitters
from ..shared import rooms, sounds
from ..shared.terminal import blaming_flags, report, say, say_json, say_table, show_point, warn

_MOST_LISTED = 10


def _share(text: str) -> float:
    with suppress(ValueError):
        number = float(text.removesuffix("%"))
        if 0 < number <= 100 and (text.endswith("%") or not 1 < number < 10):
            return number / 100 if number > 1 or text.endswith("%") else number
    raise argparse.ArgumentTypeError(f"{text!r} is not a share such as 95% or 0.95")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rooms.add_flags(parser, "the sounders")
    add = parser.add_mutually_exclusive_group().add_argument
    add("-n", "--count", type=int, metavar="N", help="add this many, where they give the most floor enough")
    add("--coverage", type=_share, metavar="SHARE", help="add as few as give this share of the floor enough (100%%)")


def run(args: argparse.Namespace) -> None:
    with blaming_flags():
        check_aim(args.count, args.coverage)
        like = Emitters.create(np.zeros((1, 2)), **SOUND_DEFAULTS | sounds.shape_from(args))
    result = placed(*rooms.building_from(args, is_placing=True), like, args.count, args.coverage, progress=True)
    cover, sounders, added = result.cover, rooms.records(result._columns()), len(result.positions)
    whole = {"sounders": sounders} | rooms.report_of(args, cover)
    rooms.write(args, cover, result.write_csv, whole)
    if to_db(like.volume[0]) < cover.required_db.min():
        warn("the new sounders are quieter than any room needs; pass a higher --source-db")
    elif args.count is None and cover.coverage < (args.coverage or 1):
        aim = percent(args.coverage or 1)
        warn(f"no choice was found that gives {aim} of the floor enough; try a higher --source-db")
    elif added < (args.count or 0):
        warn(f"--count is {args.count}, but more than {added} would give no more of the floor enough")
    tell = report if args.json else say
    if args.json:
        say_json(whole)
    elif sounders:
        rows = (
            [each["name"], show_point((each["x"], each["y"])), f"{each['db']:.1f}", each["room"], each["status"]]
            for each in sounders
        )
        say_table(("sounder", "at", "dB at 1 m", "room", ""), rows)
        say()
    tell(f"Added {counted(added, 'sounder')}, and kept {len(sounders) - added:,}. {rooms.summary(cover)}")
    if failed := [name for name, passes in zip(cover.name, cover.passes, strict=True) if not passes]:
        tell(f"Failed: {listed(failed, _MOST_LISTED)}; `vluxy cover` has their levels.")
    tell("")
    rooms.tell_assumptions(args, cover, tell)
