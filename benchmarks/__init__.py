"""Run each benchmark from the repository's root, as `python -m benchmarks.speed`."""

import sys
from pathlib import Path

# The workloads import each other by their bare names.
sys.path.append(str(Path(__file__).parent / "workloads"))
