"""A world's whole state as plain data, in the current version of the format that docs/world-file.md describes."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..scene import Outline
from ..senses import Hearing, Sounds
from .fields import SWITCH, Numbers, Place
from .handle import not_restored
from .hearing import UNREGISTERED, HearingHandle
from .plain import DecodeError, Hook, Reader, Writer, of_type
from .signal import Signal, is_somewhere
from .table import Table
from .world import World

_SENSES = {"Sounds": Sounds, "Hearing": Hearing}
_CALLBACKS = ("filter", "accept")
_OUTLINE = ("start", "end", "weight", "active")
_COUNT = Numbers(0, dtype=np.int64)


def describe(world: World, encode: Hook) -> dict[str, Any]:
    signals: dict[Signal, int] = {}
    write, outline = Writer(encode), world.outline
    return {
        "dimensions": world.dimensions,
        "time": world.time,
        **{name: _describe_table(table, write) for name, table in world._tables._asdict().items()},
        "outline": None if outline is None else {name: write(getattr(outline, name).tolist()) for name in _OUTLINE},
        "senses": [_describe_sense(handle, signals, write) for handle in world.senses],
        "blackboards": [write(dict(board)) for board in world.blackboards.values()],
    }


def rebuild(data: dict[str, Any], decode: Hook, backend: str) -> World:
    """Everything passes the checks that a user's own calls do, and nothing that is missing takes a default."""
    read, world = Reader(decode), World(dimensions=_get(data, "dimensions"))
    time = _get(data, "time")
    if time is not None and not (type(time) in (int, float) and abs(time) <= sys.float_info.max):
        raise ValueError(f"time must be a finite number or null, not {time!r:.60}")
    world.time = None if time is None else float(time)
    for name, table in world._tables._asdict().items():
        columns = _get(data, name, dict)
        with _within(name):
            ids = read(_get(columns, "id", list))
            table.add_many(ids, **{field: read(_get(columns, field, list, len(ids))) for field in table._fields})
    if _get(data, "outline") is not None:
        columns = _get(data, "outline", dict)
        with _within("outline"):
            count = len(_get(columns, "start", list))
            start, end, weight, active = (read(_get(columns, name, list, count)) for name in _OUTLINE)
            start, end = (points or np.zeros((0, 2)) for points in (start, end))
            world.outline = Outline.create(start, end, weight=weight, active=SWITCH.read("active", active, count))
    signals: dict[int, Signal] = {}
    for index, sense in enumerate(_get(data, "senses", list)):
        with _within(f"senses[{index}]"):
            _rebuild_sense(world, of_type("a sense", sense, dict), signals, read, backend)
    boards = _get(data, "blackboards", list, len(world.agents))
    for index, board in enumerate(world.blackboards.values()):
        with _within(f"blackboards[{index}]"):
            board.update(of_type("a blackboard", read(boards[index]), dict))
    return world


def _get(data: dict[str, Any], name: str, kind: type = object, count: int | None = None) -> Any:
    if name not in data:
        raise ValueError(f"{name!r} is missing")
    return of_type(name, data[name], kind, count)


@contextmanager
def _within(place: str) -> Iterator[None]:
    """Says where in the file a value was refused. A noise that would be dropped is refused too."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "noise dropped")
            yield
    except DecodeError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError, UserWarning) as error:
        raise ValueError(f"{place}: {error}") from error


def _describe_table(table: Table, write: Writer) -> dict[str, Any]:
    where = table._rows.find(None)[0]
    columns = {"id": write(list(table))}
    for name, field in table._fields.items():
        values = table._rows[name][where].tolist()
        if name == "tags":
            values = [sorted(tags) for tags in values]
        elif isinstance(field, Place):
            values = [None if all(map(math.isnan, place)) else place for place in values]
        columns[name] = write(values)
    return columns


def _shared_options(handle: Any) -> dict[str, Any]:
    return {name: value for name, value in handle.options.items() if name not in ("backend", *_CALLBACKS)}


def _describe_sense(handle: Any, signals: dict[Signal, int], write: Writer) -> dict[str, Any]:
    options, agents = handle._options, handle._agents
    where = agents.find(None)[0]
    data = {
        "type": type(options.sense).__name__,
        "options": {name: write(value) for name, value in _shared_options(handle).items()},
        "agent_options": {
            name: [None if math.isnan(value) else write(value) for value in column[where].tolist()]
            for name, column in options.own().items()
        },
        "callbacks": [name for name in _CALLBACKS if options.others.get(name) is not None],
        "destroyed": handle._destroyed,
    }
    if isinstance(handle, HearingHandle):
        serials, stop = agents[handle._next][where], handle._oldest + len(handle._noises)
        waiting = np.where(serials == UNREGISTERED, UNREGISTERED, stop - np.maximum(serials, handle._oldest))
        data |= {
            "signal": signals.setdefault(handle.signal, len(signals)),
            "noises": [write([list(noise.position), *noise[1:]]) for noise in handle._noises],
            "waiting": waiting.tolist(),
            "lost": (agents[handle._lost][where] + handle._overflow(where, handle._oldest)).tolist(),
        }
    return data


def _rebuild_sense(world: World, data: dict[str, Any], signals: dict[int, Signal], read: Reader, backend: str) -> None:
    if _get(data, "type", str) not in _SENSES:
        raise ValueError(f"type must be Sounds or Hearing, not {data['type']!r:.60}")
    options = {name: read(value) for name, value in _get(data, "options", dict).items()}
    names = [of_type("each of callbacks", name, str) for name in _get(data, "callbacks", list)]
    callbacks: dict[str, Any] = dict.fromkeys(names, not_restored)
    handle = world.add_sense(_SENSES[data["type"]](backend=backend), **options, **callbacks)
    for name in _shared_options(handle).keys() - options.keys():
        raise ValueError(f"the option {name!r} is missing")
    ids = list(world.agents)
    for name in _get(data, "agent_options", dict):
        if name not in handle._options.numbers:
            raise ValueError(f"agent_options: {name!r:.60} is not a numeric option")
        values = read(_get(data["agent_options"], name, list, len(ids)))
        own = {id: value for id, value in zip(ids, values, strict=True) if value is not None}
        checked = handle._options.read(None, {name: list(own.values())}, len(own))
        # Not `configure_agents`, for which `margin` sets `outline_margin` too.
        handle._options.set_for(handle._agents.find(own)[0], {name: checked[name]})
    if isinstance(handle, HearingHandle):
        for noise in read(_get(data, "noises", list)):
            position, loudness, kind, source, channels = of_type("each of noises", noise, list, 5)
            if (
                isinstance(position, list)
                and all(type(each) is float for each in position)
                and not is_somewhere(position)
            ):
                position, channels = [0] * len(position), 0  # release 0.1.0 kept such a noise, which nobody hears
            handle.signal.fire(position, loudness, kind, source, channels=channels)
        waiting, lost = (_COUNT.read(name, _get(data, name, list, len(ids)), len(ids)) for name in ("waiting", "lost"))
        stop = len(data["noises"])
        if len(handle._noises) != stop or np.any((waiting < UNREGISTERED) | (waiting > stop) | (lost < 0)):
            raise ValueError("the waiting noises do not add up")
        where = handle._agents.find(None)[0]
        handle._agents.write(handle._next, where, np.where(waiting == UNREGISTERED, UNREGISTERED, stop - waiting))
        handle._agents.write(handle._lost, where, lost)
        handle.configure(signal=signals.setdefault(_get(data, "signal", int), handle.signal))
    if _get(data, "destroyed", bool):
        handle.destroy()
