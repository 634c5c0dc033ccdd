"""Lists the public names, their signatures and the commands' flags.

After adding to them: python -m tests.public_surface > tests/public_surface.txt
"""

import dataclasses
import enum
import importlib
import inspect
import re

from vluxy_jax import cli

MODULES = ["", ".building", ".crowd", ".envs", ".io", ".metres", ".plot", ".tuning"]
# Import paths that the manual gives, outside those modules' `__all__`.
PATHS = [
    "io.level.Level",
    "io.level.Part",
    "io.level.Sound",
    "io.plans.read_plan",
    "io.roblox.read_roblox",
    "io.traces.Difference",
    "io.traces.Replay",
    "io.traces.replay",
]
# Classes that users are handed, and never name.
RETURNED = [
    "senses.sharded.ShardedSense",
    "world.blackboards.Blackboard",
    "world.blackboards.Blackboards",
    "world.hearing.HearingHandle",
    "world.packing.Arrays",
    "world.signal.Connection",
    "world.signal.Noise",
    "world.sounds.SoundsHandle",
    "world.table.Table",
]


def _signature(function):
    signature = inspect.signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return str(inspect.Signature([parameter for parameter in bare if parameter.name != "self"]))


def _members(name, cls):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    ours = [base for base in cls.__mro__ if base.__module__.startswith("vluxy_jax")]
    assigned = (key for base in ours for key in re.findall(r"self\.(\w+)(?=[:,].* = | = )", inspect.getsource(base)))
    for member in sorted({*fields, *assigned, *(key for base in ours for key in vars(base))}):
        if not member.startswith("_"):
            value = getattr(cls, member, None)
            yield f"{name}.{member}{_signature(value) if callable(value) else ''}"


def _describe(name, value):
    if inspect.isclass(value):
        is_plain = issubclass(value, enum.Enum | Exception) or hasattr(value, "create")
        yield name if is_plain else name + _signature(value)
        yield from _members(name, value)
    else:
        yield name + _signature(value) if callable(value) else name


def names():
    for suffix in MODULES:
        module = importlib.import_module(f"vluxy_jax{suffix}")
        for name in sorted(module.__all__):
            yield from _describe(f"vx{suffix}.{name}", getattr(module, name))
    for path in PATHS:
        yield from _describe(f"vx.{path}", _imported(path))
    for path in RETURNED:
        yield from _members(path.rpartition(".")[2], _imported(path))


def _imported(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f"vluxy_jax.{module}"), name)


def flags():
    (commands,) = (action.choices for action in cli._parser(None)._actions if action.dest == "command")
    for name, command in sorted(commands.items()):
        for action in command._actions:
            words = action.option_strings or [action.dest.upper()]
            default = "" if action.default in (None, False, [], "==SUPPRESS==") else f" = {action.default}"
            value = " VALUE" if action.option_strings and action.nargs != 0 else ""
            yield f"vluxy {name} {' '.join(words)}{value}{default}"


if __name__ == "__main__":
    print(*names(), *flags(), sep="\n")
