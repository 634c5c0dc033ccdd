"""Say which rooms of a building get enough of an alarm.

  vluxy cover office.dxf --sounds sounders.csv -o rooms.csv -o rooms.png
  vluxy cover office.dxf --sound 2,3 --source-db 100 --threshold-db 75 --find-doors --door-loss-db 22

Sound goes round corners and has no echo, so this is no proof that an alarm meets a code.
"""

import argparse

from ...building.covering import judged
from ..shared import rooms
from ..shared.terminal import report, say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rooms.add_flags(parser, "the rooms")
    parser.add_argument("--check", action="store_true", help="exit with 1 if any room fails, or cannot be judged")


def run(args: argparse.Namespace) -> int:
    cover = judged(*rooms.building_from(args))
    result = rooms.report_of(args, cover)
    rooms.write(args, cover, cover.write_csv, result)
    if args.json:
        say_json(result)
    else:
        for line in (*repr(cover).split("\n"), "", rooms.summary(cover), ""):
            say(line)
    rooms.tell_assumptions(args, cover, report if args.json else say)
    return int(args.check and not result["passes"])
