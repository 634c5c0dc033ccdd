"""Show the versions, the devices and the back ends, and why any is missing.

With an NVIDIA card, it compiles the CUDA kernel if need be, and checks it against known answers.
"""

import argparse

from ..doctor import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(backend=None)  # The report says what `auto` lacks, so no warning need repeat it.


def run(args: argparse.Namespace) -> None:
    print(report())
