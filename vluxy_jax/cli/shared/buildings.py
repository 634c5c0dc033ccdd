"""The flags that read a drawing, and that add furniture and doors to a floor plan."""

import argparse
from contextlib import suppress
from typing import Any

from ..._geometry import FARTHEST, IN_REACH
from ...io.text import counted
from ...levels.features import DOOR_LOSS_DB, MOST_DB, Door
from ...levels.paths import matching, named
from ...levels.scene import Scene
from .terminal import UsageError, blaming_flags, report, show_point, warn

_FOR_PLANS = ("furniture", "door", "find_doors", "door_loss_db", "all_doors", "open_door", "shut_door")


def _two_points(text: str) -> tuple[float, ...]:
    with suppress(ValueError):
        numbers = tuple(map(float, text.split(",")))
        if len(numbers) == 4 and all(abs(each) < FARTHEST for each in numbers):
            return numbers
    raise argparse.ArgumentTypeError(f"{text!r} is not two points: give X0,Y0,X1,Y1, each {IN_REACH}")


def _loss(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= MOST_DB:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number from 0 to {MOST_DB}, not {text!r}")


def _layer(text: str) -> tuple[str, str]:
    name, _, role = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form A-DOOR=door")
    return name, role


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a building, on a floor plan").add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    units, roles = ("m", "cm", "mm", "in", "ft"), "floor, wall, furniture, door, room, sounder or ignore"
    add("--plan-unit", type=str.lower, choices=units, help="the unit of a drawing, whatever it declares")
    add("--layer", type=_layer, **several, metavar="NAME=ROLE", help=f"read a DXF layer as {roles}")
    several_points: dict[str, Any] = several | {"type": _two_points, "metavar": "X0,Y0,X1,Y1"}
    add("--furniture", **several_points, help="let sound pass every free-standing solid inside this rectangle")
    add("--door", **several_points, help="add a shut door between two points")
    add("--find-doors", action="store_true", default=None, help="add a shut door to every doorway that has none")
    add(
        "--door-loss-db", type=_loss, metavar="DB", help=f"what a shut door takes, if it has no loss ({DOOR_LOSS_DB:g})"
    )
    add("--all-doors", type=str.lower, choices=("open", "shut"), help="open or shut every door")
    add("--open-door", **several, metavar="NAME", help="then open this door; * stands for any text")
    add("--shut-door", **several, metavar="NAME", help="then shut this door")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Arguments of `load_level`."""
    return {name: value for name, value in (("unit", args.plan_unit), ("layers", dict(args.layer))) if value}


def furnished(args: argparse.Namespace, scene: Scene) -> Scene:
    """The scene with the furniture and doors of the flags."""
    given = [f"--{name.replace('_', '-')}" for name in _FOR_PLANS if getattr(args, name) not in (None, [])]
    if not given:
        return scene
    if scene.plan is None:
        raise UsageError(f"{given[0]} is for floor plans; in a Roblox level, --ignore-part lets sound through a part")
    from ...building import doorways, furniture_within

    furniture = []
    for box in args.furniture:
        furniture += (found := furniture_within(scene, box))
        if found:
            report(f"--furniture {show_point(box)} lets sound pass {counted(len(found), 'solid')}.")
        else:
            warn(f"--furniture {show_point(box)} holds no whole solid that stands free of the walls")
    with blaming_flags("--door: "):
        doors = [Door(ends[:2], ends[2:]) for ends in args.door]
    scene = scene.add(*furniture, *doors)
    if args.find_doors:
        scene = scene.add(*(found_doors := doorways(scene)))
        report(f"--find-doors added {counted(len(found_doors), 'door')}.")
    return _with_doors(args, scene)


def _with_doors(args: argparse.Namespace, scene: Scene) -> Scene:
    doors = () if scene.plan is None else scene.plan.doors
    if not doors:
        for flag, value in (("--door-loss-db", args.door_loss_db), ("--all-doors", args.all_doors)):
            if value is not None:
                warn(f"{flag} changes nothing, as the plan has no doors; add some with --door or --find-doors")
    elif args.door_loss_db is not None and all(door.loss_db is not None for door in doors):
        warn("--door-loss-db changes nothing, as every door has a loss of its own")
    if doors and args.all_doors:
        scene = scene.with_doors(open="*") if args.all_doors == "open" else scene.with_doors(shut="*")
    scene = scene.with_doors(open=args.open_door, shut=args.shut_door, loss_db=args.door_loss_db)
    for flag, names in (("--open-door", args.open_door), ("--shut-door", args.shut_door)):
        for name in names:
            rows = matching(name, named([each.name for each in doors]), is_whole=True)
            report(f"{flag} {name} matches {counted(len(rows), 'door')}.")
    return scene
