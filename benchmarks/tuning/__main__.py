"""Tuning by gradient, against searches that use none. Every figure is the exact sense's, on points not fitted to.

    python -m benchmarks.tuning                  # every row
    python -m benchmarks.tuning alarms memory    # some rows

Everything runs on one core. A baseline gets the CPU time that the gradient method took once compiled.
The exit status is 1 if a target is missed.
"""

import argparse
import subprocess
import sys
from functools import partial
from typing import Any

from ..timing import use_cores

use_cores(1)  # before NumPy starts threads, whose idling would be charged to the baselines

from . import gradients, labels, placing, spreading  # noqa: E402

ROWS: dict[str, Any] = {
    "options": gradients.by_options,
    "crowd": gradients.in_a_crowd,
    "positions": gradients.by_positions,
    "zones": spreading.zones,
    "three": spreading.three_unknowns,
    "dozen": labels.dozen,
    "sounds": partial(labels.options, "sounds"),
    "hearing": partial(labels.options, "hearing"),
    "multipliers": labels.multipliers,
    "memory": labels.memory,
    "large": labels.large,
    "alarms": placing.alarms,
    "building": placing.building,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    names = parser.parse_args().rows or list(ROWS)
    for name in set(names) - ROWS.keys():
        parser.error(f"no row {name!r}; the rows are {', '.join(ROWS)}")
    if len(names) > 1:
        # A process each, so that no row's peak memory or compiled code is another's.
        return max(subprocess.run([sys.executable, "-m", "benchmarks.tuning", name]).returncode for name in names)
    row = ROWS[names[0]]
    print(f"{names[0]}: {getattr(row, 'func', row).__doc__}", flush=True)
    return 0 if row() else 1


if __name__ == "__main__":
    sys.exit(main())
