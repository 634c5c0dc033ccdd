"""Replays traces of the Luau library, and fails on any difference.

Each line of a trace file is a case: senses, walls and a list of steps. Where a tick holds `expect`, each blackboard
is compared with it, and a difference is reported with its case, step, agent and key.
"""

import argparse
import json

from ...io.text import counted
from ...world.traces import replay
from ..shared.flags import add_backend_flag
from ..shared.terminal import report, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("traces", nargs="+", metavar="TRACES.jsonl", help="a file with a case on each line")
    parser.add_argument("--json", action="store_true", help="print a line for each case, with its blackboards")
    add_backend_flag(parser)


def run(args: argparse.Namespace) -> int:
    cases = failed = compared = 0
    for path in args.traces:
        for case in replay(path, args.backend):
            cases, failed, compared = cases + 1, failed + bool(case.differences), compared + case.compared
            if args.json:
                print(json.dumps({"name": case.name, "ticks": case.ticks}))
            for difference in case.differences:
                report(str(difference))
    verdict = f"{counted(failed, 'case')} with differences" if failed else "no differences"
    outcome = f"compared {counted(compared, 'blackboard')}: {verdict}" if compared else "no tick holds `expect`"
    (report if args.json else say)(f"Replayed {counted(cases, 'case')}; {outcome}")
    return 1 if failed else 0
