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
from msgspec import Struct
from msgspec.structs import asdict

from ..io.errors import FileError
from ..io.opening import reading
from ..kernels.backends import check_backend
from .handle import Handle
from .options import sense_called
from .records import as_type, record_for
from .signal import Signal
from .world import World

__all__ = ["Difference", "Replay", "replay"]

Id = str | int | float | bool | None

_NUMBERS = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
# Under these keys, "inf" is somebody's name.
_NAMES = {"id", "agent", "agents", "owner", "part", "kind", "source", "tags", "deny"}
_NAMES |= {"Tag", "Prefix", "MultiplierAttribute", "expect"}
# Luau has one empty table, which is written as a list or as an object.
_TABLES: dict[str, type] = dict.fromkeys(("senses", "steps", "walls", "safe_areas", "agents", "deny"), list)
_TABLES |= dict.fromkeys(("options", "patch", "expect"), dict)
_OPS = ("move", "sound", "remove_sound", "wall", "remove_wall", "safe_area", "fire", "configure", "destroy", "tick")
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
            player.play(_Player.case, {key: value for key, value in case.items() if value is not None})
        except (KeyError, ValueError, TypeError, OverflowError, RecursionError) as error:
            reason = error.args[0] if isinstance(error, KeyError) else error
            raise FileError(path, player.locate(reason)) from error
        yield player.result


def _decoded(value: Any) -> Any:
    """An absent key and a null are both nil, and a number that JSON lacks is a string."""
    if isinstance(value, dict):
        return {key: each if key in _NAMES else _decoded(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_decoded(each) for each in value]
    return _NUMBERS.get(value, value) if isinstance(value, str) else value


def _as_record(kind: type[Any], data: dict[str, Any], name: str = "") -> Any:
    return as_type(kind, data | {key: table() for key, table in _TABLES.items() if data.get(key) in ([], {})}, name)


def _written(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_written(each) for each in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _agrees(key: str, expected: Any, found: Any) -> bool:
    if key.endswith(_MEASURED) and all(isinstance(value, int | float) for value in (expected, found)):
        return bool(np.isclose(found, expected, rtol=1e-5, atol=1e-6))
    return _written(expected) == found


class _Step(Struct):
    op: str


class _Denial(Struct):
    deny: list[tuple[Id, Id]]  # pairs of an agent and a source


def _callback(name: str, rule: Any) -> Callable[[Any, Any], bool]:
    denied = set(_as_record(_Denial, as_type(dict, rule, name), name).deny)
    return lambda source, agent: (agent, source) not in denied


def _options(table: dict[str, Any]) -> dict[str, Any]:
    return {name: _callback(name, value) if name in ("Filter", "Accept") else value for name, value in table.items()}


def _matrix(rotation: Any) -> Any:
    if rotation is not None and np.size(np.array(rotation, object)) != 9:
        raise ValueError(f"rotation must be 9 numbers, not {rotation!r:.60}")
    return None if rotation is None else np.array(rotation, object).reshape(3, 3).tolist()


class _Player:
    """Each kind of object in a trace has a method, whose parameters declare its record. `World` checks an `Any`."""

    def __init__(self, path: str | os.PathLike[str], line: int, name: str, backend: str) -> None:
        self.world, self.signal, self.backend = World(), Signal(), backend
        self.result = Replay(name)
        self.path, self.line, self.place, self.index = path, line, "set-up", 0

    def locate(self, message: object) -> str:
        return f"line {self.line} ({self.result.name}), {self.place}: {message}"

    def play(self, method: Callable[..., None], data: dict[str, Any], *other_keys: str) -> None:
        """A recorder may add keys of its own, but a misspelt `expect` must not pass in silence."""
        record = record_for(method)
        known = (*other_keys, *record.__struct_fields__)
        for key in data:
            if key not in known:
                self._warn(f"ignored the unknown key {key!r:.60}; the keys are {', '.join(known)}")
        method(self, **asdict(_as_record(record, data)))

    def case(
        self, senses: list, steps: list, name: Any = None, walls: list | None = None, safe_areas: list | None = None
    ) -> None:
        for data in self._each("sense", senses):
            self.play(_Player.add_sense, data)
        for data in self._each("wall", walls or []):
            self.play(_Player.add_wall, data)
        for data in self._each("safe area", safe_areas or []):
            self.play(_Player.add_area, data)
        for data in self._each("step", steps):
            if (op := as_type(_Step, data).op) not in _OPS:
                raise ValueError(f"unknown op {op!r:.60}; the ops are {', '.join(_OPS)}")
            self.play(getattr(_Player, op), data, "op")

    def add_sense(self, type: Any, options: dict | None = None) -> None:
        sense: Any = sense_called(type)(backend=self.backend)
        self.world.add_sense(sense, _options(options or {}), signal=self.signal)

    def add_wall(self, id: Id, position: Any, size: Any, rotation: Any = None, owner: Id = None) -> None:
        self.world.walls.add(id, position, size=size, rotation=_matrix(rotation), owner=owner)

    def add_area(self, position: Any, size: Any, rotation: Any = None, enabled: Any = True) -> None:
        self.world.safe_areas.add(self.index, position, size=size, rotation=_matrix(rotation), active=enabled)

    def move(self, agent: Id, position: Any) -> None:
        self.world.agents.put(agent, position)

    def sound(
        self,
        id: Id,
        position: Any = None,
        volume: Any = None,
        min_distance: Any = None,
        max_distance: Any = None,
        mode: Any = None,
        playing: Any = True,
        owner: Id = None,
        tags: Any = None,
        attributes: Any = None,
        part: Id = None,
        attachment: bool = False,
    ) -> None:
        given = {"volume": volume, "min_distance": min_distance, "max_distance": max_distance, "mode": mode}
        given |= {"tags": tags or (), "attributes": attributes or {}, "part": None if attachment else part}
        fields = {name: value for name, value in given.items() if value is not None}
        self.world.sounds.put(id, position, playing=playing, owner=owner, **fields)

    def remove_sound(self, id: Id) -> None:
        self.world.sounds.remove(id)

    def wall(self, id: Id, position: Any, size: Any, rotation: Any = None, owner: Id = None) -> None:
        self.world.walls.put(id, position, size=size, rotation=_matrix(rotation), owner=owner)

    def remove_wall(self, id: Id) -> None:
        self.world.walls.remove(id)

    def safe_area(self, index: Id, enabled: Any) -> None:
        self.world.safe_areas.update(index, active=enabled)

    def fire(
        self, position: Any = None, loudness: Any = None, kind: Any = None, source: Id = None, dropped: bool = False
    ) -> None:
        with warnings.catch_warnings(record=True, action="always") as reasons:
            self.signal.fire(position, loudness, kind, source)
        for reason in () if dropped else reasons:
            self._warn(reason.message)

    def configure(self, sense: Any, patch: dict) -> None:
        self._sense(sense).configure(_options(patch))

    def destroy(self, sense: Any, agent: Id = None) -> None:
        self._sense(sense).destroy(agent)

    def tick(self, time: Any, agents: list[Id], expect: dict | None = None) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "this world is .* across")  # a trace is in studs, however small
            self.world.tick(time, agents)
        boards = {str(agent): self._board(agent) for agent in agents}
        self.result.ticks.append(boards)
        for agent, board in (expect or {}).items():
            expected = {} if board in (None, []) else as_type(dict, board, f"expect[{agent!r}]")
            found = boards[agent] if agent in boards else self._board(agent)
            self.result.compared += 1
            for key in expected | found:
                if not _agrees(key, expected.get(key), found.get(key)):
                    difference = Difference(self.result.name, self.index, agent, key, expected.get(key), found.get(key))
                    self.result.differences.append(difference)

    def _each(self, noun: str, values: list[Any]) -> Iterator[dict[str, Any]]:
        """The objects in one of a case's lists, while `place` and `index` follow them."""
        for index, value in enumerate(values):
            self.place, self.index = f"{noun} {index}", index
            yield _decoded(as_type(dict, value))

    def _warn(self, message: object) -> None:
        warnings.warn(f"{os.fspath(self.path)}: {self.locate(message)}", stacklevel=2)

    def _sense(self, index: Any) -> Handle[Any]:
        if index not in range(len(self.world.senses)):
            raise ValueError(f"there is no sense {index!r:.60}")
        return self.world.senses[int(index)]

    def _board(self, agent: Any) -> dict[str, Any]:
        return {key: _written(value) for key, value in self.world.blackboards[agent].items()}
