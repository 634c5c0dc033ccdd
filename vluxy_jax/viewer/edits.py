"""What a user can do to a view. Each function returns a new one, or raises ValueError."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from .._geometry import FARTHEST, IN_REACH
from ..levels.scene import plan_of
from ..levels.sections import EARS, parts_of
from ..levels.storeys import storey_numbered
from ..plot.panels import Extent, Panel, extent_around
from ..scene.rows import NOBODY
from . import options
from .sources import Point, Source, short
from .view import Mark, View
from .walls import Box

_WIDE = 400  # studs
_LONGEST = 3e38  # A level may hold an endless distance, and a table cannot.


def with_options(view: View, **values: float) -> View:
    has_corners = view.has_corners or bool(values.get("wavelength"))
    return replace(view, options=options.with_values(view.options, values), has_corners=has_corners)


def swept_to(view: View, name: str, value: float) -> View:
    """As `--sweep` takes them, the height and the storey are options too."""
    if name in ("height", "storey"):
        return at_height(view, value) if name == "height" else on_storey(view, value)  # type: ignore[arg-type]
    return with_options(view, **{name: value})


def with_corners(view: View, is_on: bool) -> View:
    return replace(with_options(view, wavelength=view.start.wavelength if is_on else 0), has_corners=is_on)


def with_sense(view: View, is_hearing: bool) -> View:
    """Hearing needs a noise, so the first is put at the spot, or else in the middle of the floor."""
    view = replace(view, is_hearing=is_hearing, chosen=0)
    return with_source_at(view, some_spot(view)) if is_hearing and not view.noises else view


def some_spot(view: View) -> Point:
    return view.spots[-1] if view.spots else view.floor.middle


def _checked(point: Point) -> Point:
    if not all(abs(each) < FARTHEST for each in point):
        raise ValueError(f"a point must be {IN_REACH}")
    return tuple(map(float, point))


def listening_at(view: View, point: Point) -> View:
    return replace(view, spots=(_checked(point),), traced=None)


def _with_sources(view: View, sources: list[Source], chosen: int) -> View:
    if not view.is_hearing:
        return replace(view, sounds=tuple(sources), chosen=chosen)
    if all(each.is_muted for each in sources):
        raise ValueError("Hearing needs one noise at least; add another first, or choose the sense Sounds")
    return replace(view, noises=tuple(sources), chosen=chosen)


def with_source_at(view: View, point: Point) -> View:
    names = (
        f"{'Noise' if view.is_hearing else 'Added sound'} {number}" for number in itertools.count(view.first_number)
    )
    name = next(name for name in names if all(name != each.name for each in view.sources))
    source = replace(view.start.usual, name=name, position=_checked(point))
    after = _with_sources(view, [*view.sources, source], len(view.sources))
    if not view.sources:  # The map had no sound to fit itself to.
        both = np.reshape([view.floor.extent, over_what_is_heard(after).floor.extent], (2, 2, 2))
        after = over(after, extent_around(both.swapaxes(1, 2).reshape(4, 2), 0))
    return _showing(after, point)


def _with_source(view: View, row: int, source: Source) -> View:
    return _with_sources(view, [*view.sources[:row], source, *view.sources[row + 1 :]], row)


def with_muted(view: View, row: int, is_muted: bool) -> View:
    return _with_source(view, row, replace(view.sources[row], is_muted=is_muted))


def with_only(view: View, row: int) -> View:
    return _with_sources(view, [replace(each, is_muted=i != row) for i, each in enumerate(view.sources)], row)


def with_all_playing(view: View) -> View:
    return _with_sources(view, [replace(each, is_muted=False) for each in view.sources], view.chosen)


def with_changed(view: View, row: int, **changes: Any) -> View:
    """One of the file's own sounds becomes an added one. It leaves its part, and its multiplier joins its volume."""
    old = view.sources[row]
    volume = short(np.float32(old.volume) * np.float32(old.multiplier))
    span: dict[str, Any] = {
        name: short(np.clip(getattr(old, name), 0, _LONGEST)) for name in ("min_distance", "max_distance")
    }
    new = replace(replace(old, volume=volume, multiplier=1, part=NOBODY, is_changed=True, **span), **changes)
    for name in ("volume", "min_distance", "max_distance"):
        if not getattr(new, name) >= 0:
            raise ValueError(f"a sound's {name.replace('_', ' ')} must be zero or more")
    return _showing(_with_source(view, row, new), _checked(new.position))


def without_source(view: View, row: int) -> View:
    """One of the file's own is only taken off the list, and the command mutes it."""
    gone, left = view.sources[row], [*view.sources[:row], *view.sources[row + 1 :]]
    view = _with_sources(view, left, max(0, min(row, len(left) - 1)))
    return view if gone.origin is None else replace(view, removed=(*view.removed, gone.origin))


def with_door(view: View, door: str, is_open: bool) -> View:
    if not view.is_plan:
        return letting_through(view, door, is_open)
    doors = zip(view.walls.doors, plan_of(view.scene).doors, strict=True)
    others = [path for path, each in doors if path != door and each.is_open]
    return replace(view, open_doors=(*others, *[door] * is_open))


def with_all_doors(view: View, is_open: bool) -> View:
    doors = view.walls.doors
    if view.is_plan:
        return replace(view, open_doors=("*",) * is_open)
    others = [path for path in view.walls.let_through if path not in doors]
    return _with_walls(view, let_through=(*others, *doors * is_open))


def letting_through(view: View, path: str, is_let: bool = True) -> View:
    others = [each for each in view.walls.let_through if each != path]
    return _with_walls(view, let_through=(*others, *[path] * is_let))


def with_furniture(view: View, box: Box, is_furniture: bool = True) -> View:
    others = [each for each in view.walls.furniture if each != box]
    return _with_walls(view, furniture=(*others, *[box] * is_furniture))


def _with_walls(view: View, **changes: Any) -> View:
    view = replace(view, walls=replace(view.walls, **changes))
    return view if view.is_plan else replace(view, floor=replace(view.floor, scene=view.walls.for_standing))


def on_storey(view: View, number: int | None) -> View:
    """With None, the map is a level plane at the height that it has."""
    if number is None:
        return replace(view, floor=replace(view.floor, storey=None))
    storey = storey_numbered(view.floor.scene, number)
    floor = replace(view.floor, storey=storey, height=storey.height + EARS)
    return over_what_is_heard(replace(view, floor=floor, spots=()))


def at_height(view: View, height: float) -> View:
    return replace(view, floor=replace(view.floor, storey=None, height=_checked((height,))[0]))


def over(view: View, extent: Extent) -> View:
    """The extent is rounded outwards to numbers that are short to type."""
    decimals = 1 - math.floor(math.log10(min(extent[1] - extent[0], extent[3] - extent[2])))
    steps = zip(_checked(extent), (math.floor, math.ceil) * 2, strict=True)
    x0, x1, z0, z1 = (round(way(round(edge * 10.0**decimals, 6)) / 10.0**decimals, decimals) for edge, way in steps)
    return replace(view, floor=replace(view.floor, extent=(x0, x1, z0, z1)))


def over_what_is_heard(view: View) -> View:
    """With nothing to hear, it is where the storey's parts are, and not miles of its ground."""
    storey = view.floor.storey
    if storey is not None and not view.playing:
        own, parts = np.reshape(storey.extent, (2, 2)).T, np.asarray(parts_of(view.scene.walls)[0].position)[:, ::2]
        parts = parts[((own[0] <= parts) & (parts <= own[1])).all(1)]
        if len(parts) and np.ptp(own, axis=0).max() > _WIDE:
            return over(view, extent_around(np.quantile(parts, [0.02, 0.98], axis=0), 0.15, least=30))
    height = None if view.is_plan or storey else view.floor.height
    return over(view, Panel.create(view.listening, height, storey=storey).find_extent())


def _showing(view: View, point: Point) -> View:
    """The map grows to hold a source that is put outside it."""
    x0, x1, z0, z1 = view.floor.extent
    if x0 <= point[0] <= x1 and z0 <= point[-1] <= z1:
        return view
    return over(view, extent_around(np.array([[x0, z0], [x1, z1], [point[0], point[-1]]]), 0.1))


def with_mark(view: View, point: Point, must_hear: bool) -> View:
    others = [mark for mark in view.marks if mark.position != point]
    return replace(view, marks=(*others, Mark(_checked(point), must_hear)), fit_report=())


def without_marks(view: View, keep: int = 0) -> View:
    return replace(view, marks=view.marks[:keep], fit_report=())
