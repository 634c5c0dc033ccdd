"""A world's whole state as records, in the current version of the format that docs/world-file.md describes."""

import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from msgspec import Struct, defstruct
from msgspec.structs import asdict

from ..scene import Outline
from .blackboards import Blackboards
from .corner_options import CornerOptions, checked_height, checked_storey
from .fields import SWITCH, Numbers, OptionalPosition
from .handle import Handle, not_restored
from .hearing import UNREGISTERED, HearingHandle
from .options import sense_called
from .packing import Packer
from .plain import DecodeError, Hook, PlainReader, PlainWriter
from .records import as_type
from .saved_shapes import describe_shapes, describe_terrain, rebuild_hulls, rebuild_shapes, rebuild_terrain
from .signal import Signal, is_finite_in_float32
from .table import Table

AddSense = Callable[..., Handle[Any]]  # a world's `add_sense`

_CALLBACKS = ("filter", "accept")
_OUTLINE = ("start", "end", "weight", "active")
_COUNT = Numbers(dtype=np.int64)


class SavedWorld(Struct):
    """A table is a list for each of its fields. Users' values are as `PlainWriter` writes them."""

    dimensions: Any
    time: int | float | None
    agents: dict[str, Any]
    sounds: dict[str, Any]
    walls: dict[str, Any]
    safe_areas: dict[str, Any]
    outline: dict[str, Any] | None
    senses: list[Any]
    blackboards: list[Any]
    corner_height: Any
    storey: list[Any]
    hulls: list[Any]
    terrain: dict[str, Any] | None

    def __post_init__(self) -> None:
        if self.time is not None and not abs(self.time) <= sys.float_info.max:
            raise ValueError(f"time must be a finite number or null, not {self.time!r:.60}")


class SavedSense(Struct):
    type: str
    options: dict[str, Any]
    agent_options: dict[str, Any]
    callbacks: list[str]
    destroyed: bool


class SavedHearing(SavedSense):
    signal: int
    noises: list[tuple[Any, Any, Any, Any, Any]]
    waiting: list[Any]
    lost: list[Any]


def describe(
    packer: Packer, boards: Blackboards, senses: Sequence[Handle[Any]], time: float | None, encode: Hook
) -> SavedWorld:
    signals: dict[Signal, int] = {}
    write, outline = PlainWriter(encode), packer.outline
    agents, sounds, walls, safe_areas = (_describe_table(table, write) for table in packer.tables)
    walls["shape"], hulls = describe_shapes(walls["shape"])
    terrain = None if packer.terrain is None else describe_terrain(packer.terrain)
    edges = None if outline is None else _describe_outline(outline, packer.corners, write)
    described = [_describe_sense(handle, signals, write) for handle in senses]
    written = [write(dict(board)) for board in boards.values()]
    tables, corners = (agents, sounds, walls, safe_areas), (packer.corners.height, write(list(packer.corners.storey)))
    return SavedWorld(packer.tables.dimensions, time, *tables, edges, described, written, *corners, hulls, terrain)


def rebuild(saved: SavedWorld, packer: Packer, boards: Blackboards, add: AddSense, decode: Hook, backend: str) -> None:
    """Fills an empty world. Everything passes the checks that a user's own calls do, and nothing takes a default."""
    read = PlainReader(decode)
    with _within("corners"):
        height = checked_height(saved.corner_height, packer.tables.dimensions)
        packer.corners = CornerOptions(height, checked_storey(read(saved.storey)))
    hulls = []
    for index, pieces in enumerate(saved.hulls):
        with _within(f"hulls[{index}]"):
            hulls.append(rebuild_hulls(pieces, packer.tables.dimensions))
    for name, table in packer.tables._asdict().items():
        with _within(name):
            columns = _read_columns(getattr(saved, name), ("id", *table._fields), read)
            if "shape" in columns:
                columns["shape"] = rebuild_shapes(columns["shape"], hulls)
            table.add_many(columns.pop("id"), **columns)
    if saved.terrain is not None:
        with _within("terrain"):
            packer.set_terrain(rebuild_terrain(saved.terrain))
    if saved.outline is not None:
        with _within("outline"):
            columns = _read_columns(saved.outline, (*_OUTLINE, "door", "loss_db"), read)
            start, end, weight, active, door, loss_db = columns.values()
            start, end = (points or np.zeros((0, 2)) for points in (start, end))
            loss_db = Numbers().read("loss_db", loss_db, len(start))
            active = SWITCH.read("active", active, len(start))
            packer.outline = Outline.create(start, end, weight, active, loss_db if loss_db.any() else None)
            packer.set_outline_doors(SWITCH.read("door", door, len(start)))
    signals: dict[int, Signal] = {}
    handles = []
    for index, data in enumerate(saved.senses):
        with _within(f"senses[{index}]"):
            sense = as_type(SavedSense, data)
            handle = _rebuild_sense(sense, add, read, backend)
            if isinstance(handle, HearingHandle):
                _rebuild_noises(handle, as_type(SavedHearing, data), signals, read)
            if sense.destroyed:
                handle.destroy()
        handles.append(handle)
    _check_length("blackboards", saved.blackboards, len(boards))
    for index, board in enumerate(boards.values()):
        with _within(f"blackboards[{index}]"):
            board.update(as_type(dict, read(saved.blackboards[index])))
    # A sense whose wavelength has gone back to 0 must still forget where its last sound seemed to be.
    for key in sorted(boards._own_keys & {handle._key(handle._APPARENT) for handle in handles}):
        with suppress(ValueError, TypeError):  # no position, and so the game's own
            boards._claim([key])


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


def _check_length(name: str, column: object, count: int) -> list[Any]:
    if not isinstance(column, list) or len(column) != count:
        raise ValueError(f"{name} must be a list of {count}, not {column!r:.60}")
    return column


def _read_columns(data: dict[str, Any], names: tuple[str, ...], read: PlainReader) -> dict[str, Any]:
    columns = asdict(as_type(defstruct("Columns", [(name, list) for name in names]), data))
    return {name: read(_check_length(name, column, len(columns[names[0]]))) for name, column in columns.items()}


def _describe_table(table: Table, write: PlainWriter) -> dict[str, Any]:
    where = table._rows.find(None)[0]
    columns = {"id": write(list(table))}
    for name, field in table._fields.items():
        values = table._rows[name][where].tolist()
        if name == "tags":
            values = [sorted(tags) for tags in values]
        elif isinstance(field, OptionalPosition):
            values = [None if all(map(math.isnan, place)) else place for place in values]
        columns[name] = values if name == "shape" else write(values)
    return columns


def _describe_outline(outline: Outline, corners: CornerOptions, write: PlainWriter) -> dict[str, Any]:
    columns = {name: getattr(outline, name) for name in _OUTLINE} | {"door": corners.door_mask(outline)}
    columns["loss_db"] = np.zeros(outline.count) if outline.loss_db is None else outline.loss_db
    return {name: write(column.tolist()) for name, column in columns.items()}


def _shared_options(handle: Handle[Any]) -> dict[str, Any]:
    return {name: value for name, value in handle.options.items() if name not in ("backend", *_CALLBACKS)}


def _describe_sense(handle: Handle[Any], signals: dict[Signal, int], write: PlainWriter) -> SavedSense:
    options, agents = handle._options, handle._agents
    where = agents.find(None)[0]
    sense = SavedSense(
        type=type(options.sense).__name__,
        options={name: write(value) for name, value in _shared_options(handle).items()},
        agent_options={
            name: [None if math.isnan(value) else write(value) for value in column[where].tolist()]
            for name, column in options.own().items()
        },
        callbacks=[name for name in _CALLBACKS if options.others.get(name) is not None],
        destroyed=handle._destroyed,
    )
    if not isinstance(handle, HearingHandle):
        return sense
    serials, stop = agents[handle._next][where], handle._oldest + len(handle._noises)
    return SavedHearing(
        **asdict(sense),
        signal=signals.setdefault(handle.signal, len(signals)),
        noises=[write([list(noise.position), *noise[1:]]) for noise in handle._noises],
        waiting=np.where(serials == UNREGISTERED, UNREGISTERED, stop - np.maximum(serials, handle._oldest)).tolist(),
        lost=(agents[handle._lost][where] + handle._overflow(where, handle._oldest)).tolist(),
    )


def _rebuild_sense(saved: SavedSense, add: AddSense, read: PlainReader, backend: str) -> Handle[Any]:
    options = {name: read(value) for name, value in saved.options.items()}
    handle = add(sense_called(saved.type)(backend=backend), **options, **dict.fromkeys(saved.callbacks, not_restored))
    ids = handle._agents.row_of
    for name in _shared_options(handle).keys() - options.keys():
        raise ValueError(f"the option {name!r} is missing")
    for name, column in saved.agent_options.items():
        if name not in handle._options.numbers:
            raise ValueError(f"agent_options: {name!r:.60} is not a numeric option")
        values = read(_check_length(name, column, len(ids)))
        own = {id: value for id, value in zip(ids, values, strict=True) if value is not None}
        checked = handle._options.read(None, {name: list(own.values())}, len(own))
        # Not `configure_agents`, for which `margin` sets `outline_margin` too.
        handle._options.set_for(handle._agents.find(own)[0], {name: checked[name]})
    handle._claim_keys({})
    return handle


def _rebuild_noises(handle: HearingHandle, saved: SavedHearing, signals: dict[int, Signal], read: PlainReader) -> None:
    for position, loudness, kind, source, channels in (map(read, noise) for noise in saved.noises):
        is_floats = isinstance(position, list) and all(type(each) is float for each in position)
        if is_floats and not is_finite_in_float32(position):
            position, channels = [0] * len(position), 0  # release 0.1.0 kept such a noise, which nobody hears
        handle.signal.fire(position, loudness, kind, source, channels=channels)
    (where, count), stop = handle._agents.find(None), len(saved.noises)
    waiting = _COUNT.read("waiting", _check_length("waiting", saved.waiting, count), count)
    lost = _COUNT.read("lost", _check_length("lost", saved.lost, count), count)
    if len(handle._noises) != stop or np.any((waiting < UNREGISTERED) | (waiting > stop) | (lost < 0)):
        raise ValueError("the waiting noises do not add up")
    handle._agents.write(handle._next, where, np.where(waiting == UNREGISTERED, UNREGISTERED, stop - waiting))
    handle._agents.write(handle._lost, where, lost)
    handle.configure(signal=signals.setdefault(saved.signal, handle.signal))
