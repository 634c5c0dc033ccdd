"""A world's whole state as plain data, in version 1 of the format that docs/world-file.md describes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..scene import Outline
from ..senses import Hearing, Sounds
from .fields import Numbers
from .handle import not_restored
from .hearing import UNREGISTERED, HearingHandle
from .plain import Hook, from_plain, to_plain
from .signal import Signal
from .table import Table
from .world import World

_SENSES = {"Sounds": Sounds, "Hearing": Hearing}
_CALLBACKS = ("filter", "accept")
_OUTLINE = ("start", "end", "weight", "active")
_COUNT = Numbers(0, dtype=np.int64)


def describe(world: World, encode: Hook) -> dict[str, Any]:
    signals: dict[Signal, int] = {}
    outline = world.outline
    return {
        "dimensions": world.dimensions,
        "time": world.time,
        **{name: _describe_table(table, encode) for name, table in world._tables._asdict().items()},
        "outline": None if outline is None else {name: getattr(outline, name).tolist() for name in _OUTLINE},
        "senses": [_describe_sense(handle, signals, encode) for handle in world.senses],
        "blackboards": [to_plain(dict(board), encode) for board in world.blackboards.values()],
    }


def rebuild(data: dict[str, Any], decode: Hook, backend: str) -> World:
    """Everything passes the checks that a user's own calls do."""
    world = World(dimensions=data["dimensions"])
    world.time = None if data["time"] is None else float(data["time"])
    for name, table in world._tables._asdict().items():
        columns = {
            field: values if isinstance(table._fields.get(field), Numbers) else from_plain(values, decode)
            for field, values in data[name].items()
        }
        table.add_many(columns.pop("id"), **columns)
    if data["outline"] is not None:
        world.outline = Outline.create(**data["outline"])
    signals: dict[int, Signal] = {}
    for sense in data["senses"]:
        _rebuild_sense(world, sense, signals, decode, backend)
    for board, keys in zip(world.blackboards.values(), data["blackboards"], strict=True):
        board.update(from_plain(keys, decode))
    return world


def _describe_table(table: Table, encode: Hook) -> dict[str, Any]:
    where = table._rows.find(None)[0]
    columns = {"id": to_plain(list(table), encode)}
    for name, field in table._fields.items():
        values = table._rows[name][where].tolist()
        if name == "tags":
            values = [sorted(tags) for tags in values]
        columns[name] = values if isinstance(field, Numbers) else to_plain(values, encode)
    return columns


def _describe_sense(handle: Any, signals: dict[Signal, int], encode: Hook) -> dict[str, Any]:
    options, agents = handle._options, handle._agents
    where = agents.find(None)[0]
    others = {name: value for name, value in options.others.items() if name not in _CALLBACKS}
    data = {
        "type": type(options.sense).__name__,
        "options": options.numbers | {name: to_plain(value, None) for name, value in others.items()},
        "agent_options": {name: column[where].tolist() for name, column in options.own().items()},
        "callbacks": [name for name in _CALLBACKS if options.others.get(name) is not None],
        "destroyed": handle._destroyed,
    }
    if isinstance(handle, HearingHandle):
        serials, stop = agents[handle._next][where], handle._oldest + len(handle._noises)
        waiting = np.where(serials == UNREGISTERED, UNREGISTERED, stop - np.maximum(serials, handle._oldest))
        data |= {
            "signal": signals.setdefault(handle.signal, len(signals)),
            "noises": [to_plain([list(noise.position), *noise[1:]], encode) for noise in handle._noises],
            "waiting": waiting.tolist(),
            "lost": (agents[handle._lost][where] + handle._overflow(where, handle._oldest)).tolist(),
        }
    return data


def _rebuild_sense(world: World, data: dict[str, Any], signals: dict[int, Signal], decode: Hook, backend: str) -> None:
    options = data["options"] | dict.fromkeys(data["callbacks"], not_restored)
    handle = world.add_sense(_SENSES[data["type"]](backend=backend), **options)
    ids = list(world.agents)
    for name, values in data["agent_options"].items():
        own = {id: value for id, value in zip(ids, values, strict=True) if not np.isnan(value)}
        checked = handle._options.read(None, {name: list(own.values())}, len(own))
        # Not `configure_agents`, for which `margin` sets `outline_margin` too.
        handle._options.set_for(handle._agents.find(own)[0], {name: checked[name]})
    if isinstance(handle, HearingHandle):
        for position, loudness, kind, source, channels in from_plain(data["noises"], decode):
            handle.signal.fire(position, loudness, kind, source, channels=channels)
        waiting, lost = (_COUNT.read(name, data[name], len(ids)) for name in ("waiting", "lost"))
        stop = len(data["noises"])
        if len(handle._noises) != stop or np.any((waiting < UNREGISTERED) | (waiting > stop) | (lost < 0)):
            raise ValueError("the waiting noises do not add up")
        where = handle._agents.find(None)[0]
        handle._agents.write(handle._next, where, np.where(waiting == UNREGISTERED, UNREGISTERED, stop - waiting))
        handle._agents.write(handle._lost, where, lost)
        handle.configure(signal=signals.setdefault(data["signal"], handle.signal))
    if data["destroyed"]:
        handle.destroy()
