"""Replays traces of the Luau library through a `World`. docs/luau.md describes them."""

from __future__ import annotations

import contextlib
import json
import math
import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..kernels.backends import check_backend
from ..senses import Hearing, Sounds
from ..world import Signal, World
from .errors import FileError
from .opening import reading

__all__ = ["Difference", "Replay", "replay"]

_SENSES = {"Sounds": Sounds, "Hearing": Hearing}
_NUMBERS = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
# Under these keys, "inf" is somebody's name.
_NAMES = {"id", "agent", "agents", "owner", "part", "kind", "source", "tags", "deny"}
_NAMES |= {"Tag", "Prefix", "MultiplierAttribute", "expect"}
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
    with reading(path) as file, file.open(encoding="utf-8-sig") as text:
        try:
            lines = [(number, line) for number, line in enumerate(text, 1) if line.strip()]
        except UnicodeDecodeError:
            raise ValueError("this is not UTF-8 text; save it as UTF-8") from None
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
        player = _Player(str(case.get("name", f"line {number}")), backend)
        try:
            player.play(case)
        except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            reason = error.args[0] if isinstance(error, KeyError) else error
            raise FileError(path, f"line {number} ({player.result.name}), {player.place}: {reason}") from error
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


def _record(value: Any) -> _Record:
    if not isinstance(value, dict):
        raise TypeError(f"expected a JSON object, not {value!r:.60}")
    return _read(value)


def _written(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_written(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _agrees(key: str, expected: Any, found: Any) -> bool:
    if key.endswith(_MEASURED) and all(isinstance(value, int | float) for value in (expected, found)):
        return bool(np.isclose(found, expected, rtol=1e-5, atol=1e-6))
    return _written(expected) == found


def _options(table: Any) -> dict[str, Any]:
    def denying(pairs: list[Any]) -> Callable[[Any, Any], bool]:
        denied = {(agent, source) for agent, source in pairs}
        return lambda source, agent: (agent, source) not in denied

    # Luau's empty table is also written as an empty list.
    options = _record(table or {})
    return {name: denying(value["deny"]) if name in ("Filter", "Accept") else value for name, value in options.items()}


def _box(record: _Record) -> dict[str, Any]:
    rotation = record.get("rotation")
    if rotation is not None and np.size(rotation) != 9:
        raise ValueError(f"rotation must be 9 numbers, not {rotation!r:.60}")
    matrix = None if rotation is None else np.reshape(rotation, (3, 3))
    return {"position": record["position"], "size": record["size"], "rotation": matrix}


class _Player:
    def __init__(self, name: str, backend: str) -> None:
        self.world, self.signal, self.backend = World(), Signal(), backend
        self.result = Replay(name)
        self.place = "set-up"

    def play(self, case: dict[str, Any]) -> None:
        for key in {"senses", "steps"} - case.keys():
            raise ValueError(f"{key!r} is missing")
        for sense in map(_record, case["senses"]):
            if sense["type"] not in _SENSES:
                raise ValueError(f"a sense's type must be Sounds or Hearing, not {sense['type']!r:.60}")
            kind = _SENSES[sense["type"]]
            self.world.add_sense(kind(backend=self.backend), _options(sense.get("options")), signal=self.signal)
        for wall in map(_record, case.get("walls") or ()):
            self.world.walls.add(wall["id"], **_box(wall), owner=wall.get("owner"))
        for index, area in enumerate(map(_record, case.get("safe_areas") or ())):
            self.world.safe_areas.add(index, **_box(area), active=area.get("enabled", True))
        for number, step in enumerate(case["steps"]):
            self.place = f"step {number}"
            self._step(number, _record(step))

    def _step(self, number: int, step: _Record) -> None:
        world = self.world
        match step["op"]:
            case "move":
                world.agents.put(step["agent"], step["position"])
            case "sound":
                names = "volume", "min_distance", "max_distance", "mode", "playing", "owner"
                world.sounds.put(
                    step["id"],
                    step.get("position"),
                    tags=step.get("tags") or (),
                    attributes=step.get("attributes") or {},
                    part=None if step.get("attachment") else step.get("part"),
                    **{name: step[name] for name in names if name in step},
                )
            case "remove_sound":
                world.sounds.remove(step["id"])
            case "wall":
                world.walls.put(step["id"], **_box(step), owner=step.get("owner"))
            case "remove_wall":
                world.walls.remove(step["id"])
            case "safe_area":
                world.safe_areas.update(step["index"], active=step["enabled"])
            case "fire":
                with warnings.catch_warnings(action="ignore") if step.get("dropped") else contextlib.nullcontext():
                    self.signal.fire(*map(step.get, ("position", "loudness", "kind", "source")))
            case "configure":
                self._sense(step["sense"]).configure(_options(step["patch"]))
            case "destroy":
                self._sense(step["sense"]).destroy(step.get("agent"))
            case "tick":
                self._tick(number, step)
            case unknown:
                raise ValueError(f"unknown op {unknown!r:.60}")

    def _sense(self, index: Any) -> Any:
        if index not in range(len(self.world.senses)):
            raise ValueError(f"there is no sense {index!r:.60}")
        return self.world.senses[int(index)]

    def _board(self, agent: Any) -> dict[str, Any]:
        return {key: _written(value) for key, value in self.world.blackboards[agent].items()}

    def _tick(self, number: int, step: _Record) -> None:
        self.world.tick(step["time"], step["agents"])
        boards = {str(agent): self._board(agent) for agent in step["agents"]}
        self.result.ticks.append(boards)
        for agent, board in (step.get("expect") or {}).items():
            expected, found = board or {}, boards[agent] if agent in boards else self._board(agent)
            self.result.compared += 1
            for key in expected | found:
                if not _agrees(key, expected.get(key), found.get(key)):
                    difference = Difference(self.result.name, number, agent, key, expected.get(key), found.get(key))
                    self.result.differences.append(difference)
