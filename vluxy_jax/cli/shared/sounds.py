"""Adds the sounds of `--sound` and `--sounds` to a level, and shapes them and a plan's own sounders."""

import argparse
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ... import metres
from ...io.errors import FileError
from ...io.tables import TextTable
from ...levels.features import MOST_DB
from ...levels.frame import Floats
from ...levels.scene import Scene, frame_of
from ...scene import MODES, Emitters
from . import decibels
from .flags import given, refuse
from .points import read_points
from .terminal import warn

ROLL_OFF = ("min_distance", "max_distance", "mode")
SHAPE = ("volume", *ROLL_OFF)
_IN_DB = ("db", "dba", "level_db", "source_db", "db_at_1_m", "db_at_1m")
_HARMLESS = ("x", "y", "z", "part", "name", "room", "status", "id", "note", "notes", "", *ROLL_OFF)
_LOUDEST = 20  # 120 dB


class Added(NamedTuple):
    """Sounds in the file's coordinates. Where `db` and `volume` are both NaN, the flags give the level."""

    names: list[str]
    points: Floats
    db: Floats
    volume: Floats
    roll_off: Floats  # a column for each of ROLL_OFF, with NaN where the flags give it

    @classmethod
    def at(cls, points: Floats) -> "Added":
        db, volume = np.full((2, len(points)), np.nan)
        return cls([""] * len(points), points, db, volume, np.full((len(points), len(ROLL_OFF)), np.nan))


def shape_from(args: argparse.Namespace) -> dict[str, Any]:
    """Arguments of `Emitters.create`."""
    return given(args, *SHAPE) | decibels.sound_shape(args)


def with_sounds(args: argparse.Namespace, scene: Scene, points: Floats, is_placing: bool) -> tuple[Scene, Floats]:
    """The scene with sounds at `points` and those of the tables, and where all the shaped ones are."""
    frame, groups = frame_of(scene), [Added.at(points)]
    if sounders := () if scene.plan is None else scene.plan.sounders:
        own = Added.at(np.array([each.position for each in sounders]))
        groups.insert(
            0, own._replace(names=[each.name for each in sounders], db=np.array([each.db for each in sounders], float))
        )
        scene = replace(scene, emitters=Emitters.create(np.zeros((0, 2))), sound_names=())
    # The table that `vluxy place` writes lists the plan's own sounders too. Any level that it gives them counts.
    known = {(each.name, *np.round(each.position, 3)): row for row, each in enumerate(sounders)}
    for table in (_read(path, scene) for path in args.sounds):
        same = np.array([known.get((name, *point.round(3)), -1) for name, point in zip(*table[:2], strict=True)])
        has_level = (same >= 0) & ~(np.isnan(table.db) & np.isnan(table.volume))
        groups[0].db[same[has_level]], groups[0].volume[same[has_level]] = table.db[has_level], table.volume[has_level]
        groups[0].roll_off[same[same >= 0]] = table.roll_off[same >= 0]
        rows = np.flatnonzero(same < 0)
        groups.append(Added([table.names[row] for row in rows], *(column[rows] for column in table[1:])))
    names, points, db, volume, roll_off = (np.concatenate(column) for column in zip(*groups, strict=True))
    if not len(points):
        if not is_placing:
            refuse(args, (*SHAPE, "source_db"), "shapes added sounds, but there is no --sound")
        return scene, points
    shape, has_db = shape_from(args), ~np.isnan(db)
    if has_db.any():
        if not np.isnan(roll_off[has_db][:, ::2]).all():
            raise ValueError(
                "a level in dB is rated at 1 m, so a sound with its own min_distance or mode takes a volume"
            )
        volume[has_db] = metres.volume_from_db(db[has_db], decibels.min_distance_from(args, "a sound's db"))
    if not np.isnan(roll_off).all():
        plain = scene.add_sounds(points[:1], **shape).emitters
        for name, column in zip(ROLL_OFF, roll_off.T, strict=True):
            default = np.asarray(getattr(plain, name))[-1]
            shape[name] = np.where(np.isnan(column), default, column).astype(default.dtype)
    if not (is_plain := np.isnan(volume)).all():
        if "volume" in shape and not is_plain.any() and not is_placing:
            warn(f"{'--volume' if args.source_db is None else '--source-db'} changes nothing: each sound has a level")
        usual = metres.SOUND_DEFAULTS["volume"] if frame.has_decibels else Emitters.create(points[:1]).volume[0]
        shape["volume"] = np.where(is_plain, shape.get("volume", usual), volume)
    return replace(scene, in_db=scene.in_db or bool(has_db.any())).add_sounds(points, names.tolist(), **shape), points


def _read(path: str, scene: Scene) -> Added:
    table, points = read_points(path, scene, optional=("name", "volume", "level", *_IN_DB, *ROLL_OFF))
    frame, added = frame_of(scene), Added.at(points)
    in_db = [name for name in _IN_DB if table.has(name)] + ["level"] * table.units.get("level", "").startswith("db")
    if len(in_db) > 1:
        raise FileError(path, f"the columns {in_db[0]} and {in_db[1]} both give the level; keep one")
    if in_db and not frame.has_decibels:
        raise FileError(path, f"column {in_db[0]} is for floor plans, since a Roblox volume has no level in dB")
    for name in in_db:
        if re.search(r"\d", re.sub(r"(?<![\d.,])1\s?m", "", table.units[name])):
            raise FileError(path, f"column {name} is in {table.units[name]!r:.40}; give each level at 1 m")
        added.db[:] = table.numbers(name, gaps=True)
        _refuse(table, np.abs(added.db) > MOST_DB, f"{name} must be from -{MOST_DB} to {MOST_DB}")
    if table.has("volume"):
        if table.units["volume"].startswith("db"):
            raise FileError(path, "a volume is not in dB; call that column db")
        added.volume[:] = table.numbers("volume", gaps=True)
        _refuse(table, added.volume < 0, "volume must be zero or more")
        _refuse(table, ~np.isnan(added.volume + added.db), "db and volume set the same thing; give one")
        if frame.has_decibels and (added.volume > _LOUDEST).any():
            warn(f"{path}: a volume over {_LOUDEST} is over 120 dB; if these are levels in dB, call the column db")
    _read_roll_off(table, added.roll_off)
    for name in table.header.names:
        if not in_db and not table.has("volume") and name not in _HARMLESS:
            warn(f"{path}: column {name} is ignored; the level of a sound goes in one that is called db or volume")
        if name == "z" and not frame.has_heights:
            warn(f"{path}: column z is ignored, as a floor plan has no heights")
    if not table.has("name"):
        return added
    # A name that a spreadsheet would run is written with a mark before it.
    return added._replace(names=[re.sub(r"^'(?=\s*[=+@-])", "", name) for name in table.texts("name")])


def _read_roll_off(table: TextTable, roll_off: Floats) -> None:
    for column, name in enumerate(ROLL_OFF[:2]):
        if table.has(name):
            roll_off[:, column] = table.numbers(name, gaps=True)
            _refuse(table, roll_off[:, column] < 0, f"{name} must be zero or more")
    if table.has("mode"):
        known = {text: row for row, mode in enumerate(MODES) for text in (mode.lower(), str(row))} | {"": np.nan}
        roll_off[:, 2] = [known.get(text.lower(), -1) for text in table.texts("mode")]
        _refuse(table, roll_off[:, 2] < 0, f"mode must be one of {', '.join(MODES)}")


def _refuse(table: TextTable, is_wrong: Any, problem: str) -> None:
    for line in table.lines[is_wrong][:1]:
        raise FileError(table.path, f"line {line}: {problem}")
