"""A world's whole state as plain data, in version 1 of the format that docs/world-file.md describes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..scene import Outline
from ..senses import Hearing, Sounds
from .fields import Numbers, Place
from .handle import not_restored
from .hearing import UNREGISTERED, HearingHandle
from .plain import Hook, Reader, Writer
from .signal import Signal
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
    read, world = Reader(decode), World(dimensions=data["dimensions"])
    world.time = None if data["time"] is None else float(data["time"])
    for name, table in world._tables._asdict().items():
        count = len(data[name]["id"])
        columns = {field: read(_list(data[name], field, count)) for field in ("id", *table._fields)}
        table.add_many(columns.pop("id"), **columns)
    if data["outline"] is not None:
        start, end, weight, active = (read(data["outline"][name]) for name in _OUTLINE)
        start, end = (points or np.zeros((0, 2)) for points in (start, end))
        world.outline = Outline.create(start, end, weight=weight, active=np.array(active, bool))
    signals: dict[int, Signal] = {}
    for sense in data["senses"]:
        _rebuild_sense(world, sense, signals, read, backend)
    for board, keys in zip(world.blackboards.values(), _list(data, "blackboards", len(world.agents)), strict=True):
        board.update(read(keys))
    return world


def _list(data: dict[str, Any], name: str, count: int) -> list[Any]:
    if not isinstance(data[name], list) or len(data[name]) != count:
        raise ValueError(f"{name} must be a list of {count}, not {data[name]!r:.60}")
    return data[name]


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
    options = {name: read(value) for name, value in data["options"].items()}
    callbacks: dict[str, Any] = dict.fromkeys(data["callbacks"], not_restored)
    handle = world.add_sense(_SENSES[data["type"]](backend=backend), **options, **callbacks)
    for name in _shared_options(handle).keys() - options.keys():
        raise KeyError(name)
    ids = list(world.agents)
    for name in data["agent_options"]:
        values = read(_list(data["agent_options"], name, len(ids)))
        own = {id: value for id, value in zip(ids, values, strict=True) if value is not None}
        checked = handle._options.read(None, {name: list(own.values())}, len(own))
        # Not `configure_agents`, for which `margin` sets `outline_margin` too.
        handle._options.set_for(handle._agents.find(own)[0], {name: checked[name]})
    if isinstance(handle, HearingHandle):
        for position, loudness, kind, source, channels in read(data["noises"]):
            handle.signal.fire(position, loudness, kind, source, channels=channels)
        waiting, lost = (_COUNT.read(name, _list(data, name, len(ids)), len(ids)) for name in ("waiting", "lost"))
        stop = len(data["noises"])
        if len(handle._noises) != stop or np.any((waiting < UNREGISTERED) | (waiting > stop) | (lost < 0)):
            raise ValueError("the waiting noises do not add up")
        where = handle._agents.find(None)[0]
        handle._agents.write(handle._next, where, np.where(waiting == UNREGISTERED, UNREGISTERED, stop - waiting))
        handle._agents.write(handle._lost, where, lost)
        handle.configure(signal=signals.setdefault(data["signal"], handle.signal))
    if not isinstance(data["destroyed"], bool):
        raise ValueError(f"destroyed must be true or false, not {data['destroyed']!r:.60}")
    if data["destroyed"]:
        handle.destroy()
