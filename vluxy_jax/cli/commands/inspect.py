"""Show what was read from a level, what was left out, and why each sound is or is not heard.

vluxy inspect town.rbxl
vluxy inspect town.rbxl --all-sounds --threshold 0.02 --json
"""

import argparse
import re
from collections import Counter
from typing import Any

import numpy as np

from ..._checks import listed
from ...io.text import counted
from ...levels.building import loss_of
from ...levels.corners import baked_height, corner_count
from ...levels.features import Door, Room
from ...levels.ground import bounds_of
from ...levels.level import Level, WhyBox, unique_ids
from ...levels.plan import Plan
from ...levels.scene import Scene, frame_of, plan_of, wall_count
from ...levels.sections import terrain_of
from ...levels.storeys import storeys_of, storeys_under
from ...levels.summary import SoundReport, describe_sounds, endless_sounds
from ...metres import to_db
from ..shared import corners, flags, levels
from ..shared.terminal import say, say_json, say_table, show_point, warn

_MOST_NAMED = 10
_OF_A_STOREY = ("number", "height", "low", "high", "area", "extent")
_PLURALS = {
    "box": ("box", "boxes"),
    "ball": ("ball", "balls"),
    "cylinder": ("cylinder", "cylinders"),
    "wedge": ("wedge", "wedges"),
    "corner_wedge": ("corner wedge", "corner wedges"),
    "hulls": ("mesh or union by its hulls", "meshes or unions by their hulls"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_level_flags(parser)
    parser.add_argument(
        "--json", action="store_true", help="print {walls, sounds, warnings}, and a level's shapes, Terrain and storeys"
    )
    flags.add_sense_flags(parser, height="where a level's walls are cut (4.5 above the sounds' floor)")


def run(args: argparse.Namespace) -> None:
    sense, scene = corners.prepared(args, flags.sounds_from(args), levels.scene_from(args, quiet=True))
    sounds = describe_sounds(scene, sense, args.multiplier_attribute)
    warnings = [*scene.warnings, *endless_sounds(sounds, sense)]
    height = baked_height(scene)
    if args.json:
        found = {"walls": wall_count(scene), "sounds": [sound._asdict() for sound in sounds], "warnings": warnings}
        found |= _level(scene, scene.level) if scene.level else _building(plan_of(scene))
        say_json(found | ({"corners": corner_count(scene), "height": height} if sense._has_wavelength else {}))
    else:
        say(f"{args.level}: {_contents(scene)}")
        if sense._has_wavelength:
            where = "" if height is None else f" at height {height:.12g}"
            say(f"Sound can go round {counted(corner_count(scene), 'corner')}{where}.")
        if scene.plan is not None:
            _say_building(scene.plan)
        if scene.level is not None:
            _say_level(scene, scene.level)
        if sounds:
            say()
            if frame_of(scene).in_db:
                say_table(("sound", "position", "at 1 m", "in open air"), map(_row_in_db, sounds))
            else:
                say_table(("sound", "position", "volume", "roll-off", "in open air"), map(_row, sounds))
        if warnings:
            say()
            say("Approximated, left out or worth a look:")
        for line in warnings:
            say(f"  {line}")
    levels.warn_of_unplayed_sounds(scene)
    if scene.emitters.count:
        levels.warn_if_walls_are_ignored(sense, scene)
        if not any(sound.audible for sound in sounds):
            warn("no sound reaches Threshold; pass a lower --threshold, or mend a volume or a roll-off that is 0")


def _contents(scene: Scene) -> str:
    level, walls = scene.level, wall_count(scene)
    if level is None:
        return f"a floor plan with {counted(walls, 'edge')}, from {levels.span_of(plan_of(scene))}"
    text = f"{counted(walls, 'wall')} of {counted(len(level.parts), 'part')}, "
    text += f"{counted(len(level.sounds), 'sound')}, {counted(len(level.carriers), 'character')}"
    centers = np.reshape([part.position for part in level.parts], (-1, 3))
    centers = centers[np.isfinite(centers).all(1)].round()
    if len(centers):
        text += f"; parts are centred from {show_point(centers.min(0))} to {show_point(centers.max(0))}"
    return text


def _level(scene: Scene, level: Level) -> dict[str, Any]:
    """What JSON has only for a Roblox level."""
    terrain = terrain_of(scene.walls)
    return {
        "shapes": _shapes(level),
        "boxed": [{"path": part.path, "id": part.id, "reason": part.why_box} for part in level.parts if part.why_box],
        "rays_pass": [part.id for part in level.parts if part.rays_pass],
        "terrain": level.terrain and terrain and {"voxels": level.terrain.count, "bounds": bounds_of(terrain)},
        "storeys": _storeys(scene, level),
    }


def _storeys(scene: Scene, level: Level) -> list[dict[str, Any]]:
    """What each holds tells the one where people play from a roof."""
    places = {
        "sounds": [each.position for each in level.sounds if each.in_workspace and each.position is not None],
        "spawns": [part.position for part in level.parts if part.class_name == "SpawnLocation"],
    }
    counts = {name: Counter(storeys_under(scene, np.reshape(each, (-1, 3))).tolist()) for name, each in places.items()}
    return [
        {name: getattr(storey, name) for name in _OF_A_STOREY} | {name: counts[name][storey.number] for name in counts}
        for storey in storeys_of(scene)
    ]


def _shapes(level: Level) -> dict[str, int]:
    return dict.fromkeys(_PLURALS, 0) | Counter(part.solid for part in level.parts)


def _say_level(scene: Scene, level: Level) -> None:
    if level.parts:
        shapes = (f"{count:,} {_PLURALS[name][count > 1]}" for name, count in _shapes(level).items() if count)
        say(f"Its parts count as {', '.join(shapes)}.")
    for reason in WhyBox:
        if ids := [part.id for part in level.parts if part.why_box is reason]:
            say(f"Taken as {'boxes' if ids[1:] else 'a box'}, since {reason}: {listed(ids, _MOST_NAMED)}.")
    if ids := [part.id for part in level.parts if part.rays_pass]:
        say(f"Collision groups let rays pass {counted(len(ids), 'wall')}: {listed(ids, _MOST_NAMED)}.")
    if level.terrain is not None and (terrain := terrain_of(scene.walls)) is not None:
        low, high = map(show_point, bounds_of(terrain))
        voxels = counted(level.terrain.count, "solid voxel")
        say(f"Terrain has {voxels} in a grid from {low} to {high}, and is one more wall.")
    if storeys := _storeys(scene, level):
        say()
        header = "storey", "floor at y", "from y", "to y", "square studs", "within x0,x1,z0,z1", "holds"
        say_table(header, map(_storey_row, storeys))
    else:
        say("It has no storeys, as there is no floor to stand on.")


def _storey_row(storey: dict[str, Any]) -> list[str]:
    heights = (f"{round(y, 1) + 0:.12g}" for y in map(storey.__getitem__, ("height", "low", "high")))
    holds = ", ".join(counted(storey[f"{noun}s"], noun) for noun in ("sound", "spawn") if storey[f"{noun}s"])
    return [str(storey["number"]), *heights, f"{storey['area']:,.0f}", show_point(np.round(storey["extent"])), holds]


def _building(plan: Plan) -> dict[str, Any]:
    """What JSON has only for a plan that holds it."""
    fields = {
        "notes": list(plan.notes),
        "doors": [vars(door) | {"loss_db": loss_of(door)} for door in plan.doors],
        "rooms": [vars(room) | {"shape": room.shape.wkt} for room in plan.rooms],
    }
    return {name: value for name, value in fields.items() if value}


def _say_building(plan: Plan) -> None:
    counts = Counter(type(each).__name__.lower() for each in plan.features)
    if counts:
        kinds = (
            f"{counted(n, 'piece')} of {kind}" if kind == "furniture" else counted(n, kind)
            for kind, n in counts.items()
        )
        say(f"It has {plan.walkable.area:,.1f} m2 of floor, {', '.join(kinds)}.")
    if plan.notes:
        say()
        say("From the drawing:")
    for line in plan.notes:
        say(f"  {line}")
    if plan.doors:
        say()
        rows = map(_door_row, unique_ids(door.name for door in plan.doors), plan.doors)
        say_table(("door", "from", "to", "is", "loss when shut"), rows)
    if plan.rooms:
        say()
        say_table(("room", "at", "needs", "ambient"), map(_room_row, plan.rooms))


def _door_row(id: str, door: Door) -> list[str]:
    return [
        id,
        show_point(door.start),
        show_point(door.end),
        "open" if door.is_open else "shut",
        f"{loss_of(door):g} dB",
    ]


def _room_row(room: Room) -> list[str]:
    levels = ("" if level is None else f"{level:g} dB" for level in (room.required_db, room.ambient_db))
    return [room.name, show_point(np.round(room.shape.point_on_surface().coords[0], 1)), *levels]


def _row_in_db(sound: SoundReport) -> list[str]:
    status = f"{sound.status} m" if 0 < sound.reach < np.inf else sound.status
    status = re.sub(r"Threshold \S+$", "the threshold", status)
    return [*_row(sound)[:2], f"{to_db(sound.volume * sound.min_distance):.1f} dB", status]


def _row(sound: SoundReport) -> list[str]:
    return [
        sound.id,
        "" if sound.position is None else show_point(sound.position.astype(np.float64).round(1)),
        f"{sound.volume:g}" + (f" x {sound.multiplier:g}" if sound.multiplier != 1 else ""),
        f"{sound.mode} {sound.min_distance:g} to {sound.max_distance:g}",
        sound.status,
    ]
