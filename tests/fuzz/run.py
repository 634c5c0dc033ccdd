"""Fuzzes the parsers with atheris. Any warning, any exception but a clear refusal, a hang or a memory spike fails.

.ci/fuzz                                # the round that CI runs
.ci/fuzz table wkt --times 50 --seed 7  # longer, on some parsers
.ci/fuzz table --replay build/fuzz/table.csv  # the input that failed
"""

import argparse
import gc
import multiprocessing
import os
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from types import FunctionType

import atheris

from tests.fuzz.targets import PACKAGE, TARGETS

FINDINGS = Path("build", "fuzz")


def instrument(folder):
    """By function, as atheris's import hook sees no code behind the loader of an editable install."""
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename.startswith(str(folder)):
            atheris.instrument_func(each)


def fuzz(name, args, folder):
    """Runs in a process of its own, which libFuzzer ends."""
    target, corpus = TARGETS[name], folder / "corpus"
    corpus.mkdir()
    for number, seed in enumerate(target.seeds):
        (corpus / f"{number:03}").write_bytes(seed)
    with (folder / "log").open("w") as log:
        os.dup2(log.fileno(), sys.stdout.fileno())
        os.dup2(log.fileno(), sys.stderr.fileno())
    warnings.simplefilter("error")
    flags = {
        "seed": args.seed,
        "runs": 1 if args.replay else target.runs * args.times,
        "max_len": 8192,
        "reload": 0,
        "timeout": 60,
        "rss_limit_mb": 2048,
        "artifact_prefix": f"{folder}/",
    }
    words = ["fuzz", *(f"-{flag}={value}" for flag, value in flags.items()), args.replay or str(corpus)]
    atheris.Setup(words, lambda data: target.run(folder, data), custom_mutator=target.mutate)
    atheris.Fuzz()


def passes(name, args):
    with tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, args, Path(folder)))
        process.start()
        process.join()
        log = Path(folder, "log").read_text(errors="replace").splitlines()
        for last in Path(folder).glob("input*") if process.exitcode else ():
            FINDINGS.mkdir(parents=True, exist_ok=True)
            log.append(f"The input is saved as {shutil.copy(last, FINDINGS / (name + last.suffix))}")
    # With no coverage, libFuzzer would drop the seeds and try only noise.
    ends = [line for line in log if "\tDONE   cov: " in line or line.startswith("Executed ")]
    passed = bool(ends) and process.exitcode == 0
    print(f"{name}: {ends[-1]}" if passed else "\n".join([f"{name}: FAILED", *log[-60:]]), flush=True)
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parsers", nargs="*", help=f"any of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--times", type=int, default=1, help="how many times as many runs as in CI")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--replay", metavar="FILE", help="run one saved finding")
    args = parser.parse_args()
    for unknown in set(args.parsers) - TARGETS.keys():
        parser.error(f"there is no parser called {unknown}")
    instrument(PACKAGE / "io")
    instrument(PACKAGE / "world")
    results = [passes(name, args) for name in args.parsers or TARGETS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
