"""The `vluxy` command: finds the commands, parses their flags, and turns errors into messages."""

import argparse
import functools
import importlib
import io
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from ..io.text import printable
from ..kernels import native
from . import commands
from .shared.terminal import INPUT_ERRORS, UsageError, report, warn

_NUMBER = r"[-+]?(\d|\.\d|inf|nan)"
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)}\nSee `{self.prog} --help`.\n")


class _StoreOnce(argparse.Action):
    """Stores a value as argparse does, so the last one counts, but warns if there was an earlier one."""

    def __call__(self, _: object, namespace: argparse.Namespace, values: Any, flag: str | None = None) -> None:
        given = vars(namespace).setdefault("_given", set())
        if self.dest in given:
            warn(f"{flag} takes one value and is given more than once; only the last counts")
        given.add(self.dest)
        setattr(namespace, self.dest, values)


def _parser(first_word: str | None) -> argparse.ArgumentParser:
    parser = _Parser(prog="vluxy", description="Who hears what, in Roblox levels and on floor plans.")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [first_word] if first_word in names else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        text = module.__doc__ or ""
        command = choices.add_parser(
            str(name),
            help=text.partition("\n")[0],
            description=text,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # a flag added later must not break a short form that someone relies on
        )
        command.register("action", None, _StoreOnce)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _attach_points(words: Sequence[str]) -> list[str]:
    """Rewrites `--at -1,2 3,4` as `--at=-1,2 --at=3,4`, since argparse would take `-1,2` for a flag."""
    joined: list[str] = []
    for word in words:
        flag, has_value, value = joined[-1].partition("=") if joined else ("", "", "")
        is_point = re.match(_NUMBER, word) and "," in word and not os.path.exists(word)
        if not re.fullmatch(r"--[\w-]+", flag):
            joined.append(word)
        elif not has_value and (is_point or re.fullmatch(r"-([\d.]+(e[-+]?\d+)?|inf)", word)):
            joined[-1] = f"{flag}={word}"
        else:
            joined.append(f"{flag}={word}" if is_point and "," in value else word)
    return joined


def _run(args: argparse.Namespace) -> int:
    warn_once = functools.cache(warn)
    with warnings.catch_warnings():
        warnings.filterwarnings("default", category=UserWarning, module=r"vluxy_jax\.cli")  # ours are for the user
        warnings.showwarning = lambda message, *_: warn_once(str(message))  # type: ignore[assignment]
        if getattr(args, "backend", "auto") == "auto" and not native.instruction_sets():
            warn_once(native.why_missing())
        status = args.run(args)
    sys.stdout.flush()
    return status or 0


def _settle_output() -> None:
    """Drops what standard output cannot take, or the flush at exit would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command. Returns 0, or 1 for input that cannot be used, or 2 for a mistake in the flags."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    words = _attach_points(sys.argv[1:] if argv is None else argv)
    parser = _parser(words[0] if words else None)
    try:
        args = parser.parse_args(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        return _run(args)
    except BrokenPipeError:
        _settle_output()
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except INPUT_ERRORS as error:
        report(f"vluxy {args.command}: error: {str(error) or type(error).__name__}")
        _settle_output()
        return 2 if isinstance(error, UsageError) else 1


def run_and_exit() -> NoReturn:
    """The whole process. After Ctrl-C, XLA may still be compiling in a thread, and would crash as Python shuts down."""
    if (status := main()) == _INTERRUPTED:
        _settle_output()
        os._exit(status)
    raise SystemExit(status)
