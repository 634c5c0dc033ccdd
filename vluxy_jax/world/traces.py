"""Replays traces of the Luau library through a `World`. docs/luau.md describes them."""

from __future__ import annotations

import json
import math
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..io.errors import FileError
from ..io.opening import reading
from ..kernels.backends import check_backend
from ..senses import Hearing, Sounds
from .plain import of_type
from .signal import Signal
from .world import World

__all__ = ["Difference", "Replay", "replay"]

_SENSES = {"Sounds": Sounds, "Hearing": Hearing}
_NUMBERS = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
# Under these keys, "inf" is somebody's name.
_NAMES = {"id", "agent", "agents", "owner", "part", "kind", "source", "tags", "deny"}
_NAMES |= {"Tag", "Prefix", "MultiplierAttribute", "expect"}
_IDS = ("id", "agent", "owner", "part", "source")
_FLAGS = ("attachment", "dropped")
_BOX = ("position", "size", "rotation")
_SOUND = ("volume", "min_distance", "max_distance", "mode", "playing", "owner")
_NOISE = ("position", "loudness", "kind", "source")
_STEPS = {
    "move": ("agent", "position"),
    "sound": ("id", "position", *_SOUND, "tags", "attributes", "part", "attachment"),
    "remove_sound": ("id",),
    "wall": ("id", *_BOX, "owner"),
    "remove_wall": ("id",),
    "safe_area": ("index", "enabled"),
    "fire": (*_NOISE, "dropped"),
    "configure": ("sense", "patch"),
    "destroy": ("sense", "agent"),
    "tick": ("time", "agents", "expect"),
}
_MEASURED = ("Loudness", "Distance", "Strength")


@dataclass(frozen=True)
class Difference:
    """One key that is not as the trace expects. Steps count from 0, and None is an absent key."""

    case: str
    step: int
    agent: str
    key: str
    expected: Any
    found: Any

    def __str__(self) -> str:
        expected, found = ("nothing" if value is None else repr(value) for value in (self.expected, self.found))
        return f"{self.case}: step {self.step}, agent {self.agent}, {self.key}: expected {expected}, found {found}"


@dataclass
class Replay:
    """One case's result. `ticks` has the blackboards of each tick's agents, written as in the traces."""

    name: str
    ticks: list[dict[str, dict[str, Any]]] = field(default_factory=list)
    compared: int = 0  # how many blackboards had an `expect`
    differences: list[Difference] = field(default_factory=list)


def replay(path: str | os.PathLike[str], backend: str = "auto") -> Iterator[Replay]:
    """Replays each case of a trace file. Raises `FileError`, with the line and the step, for one that cannot run."""
    check_backend(backend)
    with reading(path, wanted="traces") as file, file.open(encoding="utf-8-sig") as text:
        try:
            lines = [(number, line) for number, line in enumerate(text, 1) if line.strip()]
        except UnicodeDecodeError:
            raise ValueError("this is not UTF-8 text, as a file of traces is") from None
        if not lines:
            raise ValueError("the file is empty")
    for number, line in lines:
        try:
            case = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg} (character {error.pos + 1})" if isinstance(error, json.JSONDecodeError) else error
            raise FileError(path, f"line {number} is not a whole case in JSON: {cause}") from error
        if not isinstance(case, dict):
            raise FileError(path, f"line {number} is not a case: each line holds one JSON object")
        player = _Player(path, number, str(case.get("name", f"line {number}")), backend)
        try:
            player.play(case)
        except (KeyError, ValueError, TypeError, OverflowError, RecursionError) as error:
            reason = error.args[0] if isinstance(error, KeyError) else error
            raise FileError(path, player.locate(reason)) from error
        yield player.result


class _Record(dict[str, Any]):
    """A JSON object without its nulls, since an absent key and a null are both nil."""

    def __missing__(self, key: str) -> Any:
        raise ValueError(f"{key!r} is missing")


def _read(value: Any) -> Any:
    if isinstance(value, dict):
        return _Record({key: each if key in _NAMES else _read(each) for key, each in value.items() if each is not None})
    if isinstance(value, list):
        return [_read(each) for each in value]
    return _NUMBERS.get(value, value) if isinstance(value, str) else value


def _table(name: str, value: Any, kind: type) -> Any:
    """A list or an object. Luau has one empty table, which is written as either."""
    return kind() if value in (None, [], {}) else of_type(name, value, kind)


def _id(name: str, value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError(f"{name} must be an id, such as a string, not {value!r:.60}")
    return value


def _written(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_written(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _agrees(key: str, expected: Any, found: Any) -> bool:
    if key.endswith(_MEASURED) and all(isinstance(value, int | float) for value in (expected, found)):
        return bool(np.isclose(found, expected, rtol=1e-5, atol=1e-6))
    return _written(expected) == found


def _denying(name: str, rule: Any) -> Callable[[Any, Any], bool]:
    pairs = _table("deny", of_type(name, rule, dict)["deny"], list)
    denied = {tuple(_id("a name in deny", id) for id in of_type("each of deny", pair, list, 2)) for pair in pairs}
    return lambda source, agent: (agent, source) not in denied


def _options(key: str, table: Any) -> dict[str, Any]:
    options = _table(key, table, dict)
    return {name: _denying(name, value) if name in ("Filter", "Accept") else value for name, value in options.items()}


def _box(record: _Record) -> dict[str, Any]:
    rotation = record.get("rotation")
    if rotation is not None and np.size(np.array(rotation, object)) != 9:
        raise ValueError(f"rotation must be 9 numbers, not {rotation!r:.60}")
    matrix = None if rotation is None else np.array(rotation, object).reshape(3, 3).tolist()
    return {"position": record["position"], "size": record["size"], "rotation": matrix}


class _Player:
    def __init__(self, path: str | os.PathLike[str], line: int, name: str, backend: str) -> None:
        self.world, self.signal, self.backend = World(), Signal(), backend
        self.result = Replay(name)
        self.path, self.line, self.place = path, line, "set-up"

    def locate(self, message: object) -> str:
        return f"line {self.line} ({self.result.name}), {self.place}: {message}"

    def play(self, case: dict[str, Any]) -> None:
        for key in ("senses", "steps"):
            if case.get(key) is None:
                raise ValueError(f"{key!r} is missing")
        self._mind_keys(case, ("name", "senses", "walls", "safe_areas", "steps"))
        for _, sense in self._records(case, "senses", ("type", "options")):
            if sense["type"] not in list(_SENSES):
                raise ValueError(f"a sense's type must be Sounds or Hearing, not {sense['type']!r:.60}")
            kind, options = _SENSES[sense["type"]], _options("options", sense.get("options"))
            self.world.add_sense(kind(backend=self.backend), options, signal=self.signal)
        for _, wall in self._records(case, "walls", _STEPS["wall"]):
            self.world.walls.add(wall["id"], **_box(wall), owner=wall.get("owner"))
        for index, area in self._records(case, "safe_areas", (*_BOX, "enabled")):
            self.world.safe_areas.add(index, **_box(area), active=area.get("enabled", True))
        for number, step in self._records(case, "steps", None):
            self._step(number, step)

    def _records(self, case: dict[str, Any], name: str, keys: tuple[str, ...] | None) -> Iterator[tuple[int, _Record]]:
        """The objects in one of a case's lists, while `place` follows them. A step's keys depend on its op."""
        self.place = "set-up"
        for index, value in enumerate(_table(name, case.get(name), list)):
            self.place = f"{name.removesuffix('s').replace('_', ' ')} {index}"
            record = _read(of_type(f"each of {name}", value, dict))
            if keys is None and record["op"] not in list(_STEPS):
                raise ValueError(f"unknown op {record['op']!r:.60}; the ops are {', '.join(_STEPS)}")
            self._mind_keys(record, keys or ("op", *_STEPS[record["op"]]))
            for key, each in record.items():
                if key in _IDS:
                    _id(key, each)
                elif key in _FLAGS:
                    of_type(key, each, bool)
            yield index, record

    def _mind_keys(self, record: dict[str, Any], known: tuple[str, ...]) -> None:
        """A recorder may add keys of its own, but a misspelt `expect` must not pass in silence."""
        for key in record:
            if key not in known:
                self._warn(f"ignored the unknown key {key!r:.60}; the keys are {', '.join(known)}")

    def _warn(self, message: object) -> None:
        warnings.warn(f"{os.fspath(self.path)}: {self.locate(message)}", stacklevel=2)

    def _step(self, number: int, step: _Record) -> None:
        world = self.world
        match step["op"]:
            case "move":
                world.agents.put(step["agent"], step["position"])
            case "sound":
                world.sounds.put(
                    step["id"],
                    step.get("position"),
                    tags=step.get("tags") or (),
                    attributes=step.get("attributes") or {},
                    part=None if step.get("attachment") else step.get("part"),
                    **{name: step[name] for name in _SOUND if name in step},
                )
            case "remove_sound":
                world.sounds.remove(step["id"])
            case "wall":
                world.walls.put(step["id"], **_box(step), owner=step.get("owner"))
            case "remove_wall":
                world.walls.remove(step["id"])
            case "safe_area":
                world.safe_areas.update(_id("index", step["index"]), active=step["enabled"])
            case "fire":
                with warnings.catch_warnings(record=True, action="always") as reasons:
                    self.signal.fire(*map(step.get, _NOISE))
                for reason in () if step.get("dropped") else reasons:
                    self._warn(reason.message)
            case "configure":
                self._sense(step["sense"]).configure(_options("patch", step["patch"]))
            case "destroy":
                self._sense(step["sense"]).destroy(step.get("agent"))
            case "tick":
                self._tick(number, step)

    def _sense(self, index: Any) -> Any:
        if index not in range(len(self.world.senses)):
            raise ValueError(f"there is no sense {index!r:.60}")
        return self.world.senses[int(index)]

    def _board(self, agent: Any) -> dict[str, Any]:
        return {key: _written(value) for key, value in self.world.blackboards[agent].items()}

    def _tick(self, number: int, step: _Record) -> None:
        agents = [_id("each of agents", agent) for agent in _table("agents", step["agents"], list)]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "this world is .* across")  # a trace is in studs, however small
            self.world.tick(step["time"], agents)
        boards = {str(agent): self._board(agent) for agent in agents}
        self.result.ticks.append(boards)
        for agent, board in _table("expect", step.get("expect"), dict).items():
            expected = _table(f"expect[{agent!r}]", board, dict)
            found = boards[agent] if agent in boards else self._board(agent)
            self.result.compared += 1
            for key in expected | found:
                if not _agrees(key, expected.get(key), found.get(key)):
                    difference = Difference(self.result.name, number, agent, key, expected.get(key), found.get(key))
                    self.result.differences.append(difference)
