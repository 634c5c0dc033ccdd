"""What a building holds besides its floor. Places are in metres, in the plan's own coordinates."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._geometry import FARTHEST, IN_REACH
from .wkt import from_wkt

MOST_DB = 300  # as for `metres.from_db`
DOOR_LOSS_DB = 20.0  # of an ordinary door with no seals

Point: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Wall:
    """A solid that stops people and muffles sound.

    Attributes:
        shape: A polygon, or a line along the middle of the wall, from shapely or as WKT.
        loss_db: What it takes from a sound that crosses it. With None it is a wall like any other.
        thickness: That of a wall which is given as a line.
    """

    shape: Any
    _: KW_ONLY
    loss_db: float | None = None
    thickness: float = 0.1
    name: str = ""

    def __post_init__(self) -> None:
        _check(self, shape=_shape(self, "a polygon or a line", 1, 2), loss_db=_loss(self))
        if not (_is_number(self.thickness) and 0.001 <= self.thickness <= 100):
            raise ValueError(f"{title(self)}: thickness must be from 0.001 to 100 m, not {self.thickness!r:.60}")


@dataclass(frozen=True)
class Furniture:
    """A polygon that people walk round and sound passes. A free-standing solid that it covers becomes furniture."""

    shape: Any
    _: KW_ONLY
    name: str = ""

    def __post_init__(self) -> None:
        _check(self, shape=_shape(self, "a polygon", 2))


@dataclass(frozen=True)
class Door:
    """A door between two points. One that is drawn on a wall makes its own opening.

    Attributes:
        loss_db: What it takes while it is shut, from either side. With None, that is 20 dB.
    """

    start: Point
    end: Point
    _: KW_ONLY
    loss_db: float | None = None
    is_open: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        _check(self, start=_point(self, "start"), end=_point(self, "end"), loss_db=_loss(self))
        if not isinstance(self.is_open, bool | np.bool_):
            raise TypeError(f"{title(self)}: is_open must be True or False, not {self.is_open!r:.60}")
        if np.hypot(*np.subtract(self.end, self.start)) < 0.01:
            raise ValueError(f"{title(self)}: its ends must be at least 1 cm apart")


@dataclass(frozen=True)
class Room:
    """A part of the floor that is judged by itself.

    Attributes:
        shape: A polygon, or a point, which stands for all that the walls and doors enclose with it.
        required_db: The level that the room must get.
        ambient_db: Its background noise, which an alarm must exceed.
    """

    shape: Any
    _: KW_ONLY
    required_db: float | None = None
    ambient_db: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        levels = {name: _level(self, name) for name in ("required_db", "ambient_db")}
        _check(self, shape=_shape(self, "a polygon or a point", 0, 2), **levels)


@dataclass(frozen=True)
class Sounder:
    """A sound that is rated `db` at 1 m. With None it has the level of any added sound."""

    position: Point
    _: KW_ONLY
    db: float | None = None
    name: str = ""

    def __post_init__(self) -> None:
        _check(self, position=_point(self, "position"), db=_level(self, "db"))


Feature: TypeAlias = Wall | Furniture | Door | Room | Sounder


@dataclass(frozen=True)
class Drawing:
    """What a reader found in a file."""

    floors: tuple[Any, ...]  # shapely polygons; with none, the floor is all that the walls, doors and rooms enclose
    features: tuple[Feature, ...] = ()
    notes: tuple[str, ...] = ()  # what was taken from where, and what was ignored as a matter of course
    warnings: tuple[str, ...] = ()  # what was left out that may have been meant to count


def title(feature: Feature) -> str:
    """As in `door 'D1'`."""
    return type(feature).__name__.lower() + (f" {feature.name!r:.60}" if feature.name else "")


def _check(feature: Feature, **checked: Any) -> None:
    if not isinstance(feature.name, str):
        raise TypeError(f"{type(feature).__name__.lower()}: name must be text, not {feature.name!r:.60}")
    vars(feature).update(checked)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _level(feature: Feature, name: str, least: float = -MOST_DB) -> float | None:
    value = getattr(feature, name)
    if value is not None and not (_is_number(value) and least <= value <= MOST_DB):
        raise ValueError(f"{title(feature)}: {name} must be a number from {least} to {MOST_DB}, not {value!r:.60}")
    return None if value is None else float(value)


def _loss(feature: Feature) -> float | None:
    return _level(feature, "loss_db", 0)


def _point(feature: Feature, name: str) -> Point:
    value = getattr(feature, name)
    point = np.asarray(value)
    if point.shape != (2,) or point.dtype.kind not in "iuf" or not (np.abs(point) < FARTHEST).all():
        raise ValueError(f"{title(feature)}: {name} must be x and y, each {IN_REACH}, not {value!r:.60}")
    return float(point[0]), float(point[1])


def _shape(feature: Wall | Furniture | Room, wanted: str, *dimensions: int) -> Any:
    import shapely

    shape = from_wkt(feature.shape) if isinstance(feature.shape, str) else feature.shape
    if not isinstance(shape, shapely.Geometry):
        raise TypeError(f"{title(feature)}: shape must be a shapely geometry or WKT, not {shape!r:.60}")
    if shape.is_empty or shape.geom_type == "GeometryCollection" or shapely.get_dimensions(shape) not in dimensions:
        article = "an empty" if shape.is_empty else "a"
        raise ValueError(f"{title(feature)} must be {wanted}, not {article} {shape.geom_type}")
    shape = shapely.force_2d(shape)
    if not (np.abs(shapely.get_coordinates(shape)) < FARTHEST).all():
        raise ValueError(f"{title(feature)}: every coordinate must be a number {IN_REACH}")
    if not shape.is_valid:
        raise ValueError(f"{title(feature)} is not a valid shape: {shapely.is_valid_reason(shape)}")
    return shape
