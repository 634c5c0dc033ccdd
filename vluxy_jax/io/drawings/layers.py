"""Turns the marks on each layer of a DXF file into what its role says they are."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import shapely

from ..._checks import listed
from ...levels.features import Door, Feature, Furniture, Room, Sounder, Wall
from ...levels.frame import Floats
from ..text import counted
from .doors import as_swing, find_doorways
from .marks import Form, Mark
from .outlines import clusters, distinct, filled, find_outlines, find_rings, near_pairs
from .properties import ROLES, Properties, Values, spelt
from .report import Report, tally
from .walls import is_wide, solids_and_lines

LABEL_REACH = 2.0  # how far, in metres, a label may be from its door or sounder
SHORTEST_WALL = 0.02
SPECK = 1.0  # a stray line that is longer than this may have been meant to count
_ANNOTATION = {"TEXT", "MTEXT", "POINT", "IMAGE", "WIPEOUT", "DIMENSION", "LEADER", "MULTILEADER", "XLINE", "RAY"}


@dataclass
class Layer:
    name: str
    role: str
    is_given: bool  # whether the user gave it the role
    marks: list[Mark] = field(default_factory=list)
    unread: Counter[str] = field(default_factory=Counter)

    def unread_types(self, kinds: Iterable[str] | None = None) -> str:
        return listed([f"{self.unread[kind]:,} {kind:.40}" for kind in kinds or self.unread], 4)


class _Found(NamedTuple):
    layer: Layer
    shape: Any
    values: Values


class _Group(NamedTuple):
    """The marks of a layer that have the same values."""

    layer: Layer
    marks: list[Mark]
    values: Values
    have_width: bool  # as a polyline may

    def found(self, shapes: Iterable[Any]) -> list[_Found]:
        return [_Found(self.layer, shape, dict(self.values)) for shape in shapes]


def draw(layers: Sequence[Layer], report: Report) -> tuple[list[Any], list[Feature]]:
    """The floors, and all else."""
    reader = _Reader(layers, report)
    floors, furniture = reader.outlines("floor"), reader.outlines("furniture")
    for layer in layers:
        if layer.role == "floor" and layer.marks and not floors:
            raise ValueError(f"layer {layer.name!r:.60} has no closed outline, so there is no floor")
    rooms, sounders = reader.rooms(), reader.sounders()
    walls = reader.walls(floors, [*furniture, *rooms, *sounders])
    doors = reader.doors([*floors, *walls])

    everything = [*floors, *walls, *furniture, *doors, *rooms, *sounders]
    reader.report_on_layers(everything)
    return [each.shape for each in floors], [_feature(each) for each in everything[len(floors) :]]


def _feature(found: _Found) -> Feature:
    layer, shape, values = found
    with _naming(layer):
        if layer.role == "door":
            return Door(*shape.coords, **values)
        if layer.role == "sounder":
            return Sounder(*shape.coords, **values)
        return {"wall": Wall, "furniture": Furniture, "room": Room}[layer.role](shape, **values)


@contextmanager
def _naming(layer: Layer) -> Iterator[None]:
    try:
        yield
    except (ValueError, shapely.errors.GEOSException) as error:
        raise ValueError(f"layer {layer.name!r:.60}: {error}") from error


class _Reader:
    def __init__(self, layers: Sequence[Layer], report: Report) -> None:
        self._layers, self._report = layers, report
        self._properties = Properties(report, "attribute")
        self._strays: dict[str, list[Any]] = defaultdict(list)

    def outlines(self, role: str) -> list[_Found]:
        found = []
        for group in self._groups(role, Form.LINE, Form.FILL):
            outlines, strays = self._outlines(group)
            self._strays[group.layer.name] += strays
            fills = self._fills(group)
            # A hatch most often fills an outline that is drawn too.
            repeated = shapely.STRtree(outlines).query(shapely.point_on_surface(np.array(fills, object)), "within")[0]
            found += group.found([*outlines, *np.delete(np.array(fills, object), repeated)])
        return found

    def walls(self, floors: list[_Found], contents: list[_Found]) -> list[_Found]:
        groups = self._groups("wall", Form.LINE, Form.FILL)
        drawn = [self._outlines(group) for group in groups]
        floor = shapely.union_all([each.shape for each in floors])
        doors = [mark for layer in self._layers if layer.role == "door" for mark in layer.marks]
        inside = shapely.STRtree(
            [
                *(each.shape for each in contents),
                *(point for mark in doors for point in _round_about(mark.points.mean(0))),
                *(line for outlines, lines in drawn for line in [*shapely.boundary(outlines), *lines]),
            ]
        )
        found = []
        for group, (solids, lines) in zip(groups, drawn, strict=True):
            with _naming(group.layer):
                if group.have_width:  # a wide polyline is a wall, and not an outline
                    solids, lines = [], [*shapely.boundary(solids), *lines]
                elif group.layer.is_given:
                    solids, lines = solids_and_lines(solids, lines, floor, inside)
                    self._note_blocks(group.layer, solids)
                solid = shapely.union_all([*solids, *self._fills(group)])
            shortest = SHORTEST_WALL if group.layer.is_given else np.inf
            self._strays[group.layer.name] += [line for line in lines if line.length < shortest]
            found += group.found([*shapely.get_parts(solid), *(line for line in lines if line.length >= shortest)])
        return found

    def doors(self, solids: list[_Found]) -> list[_Found]:
        shapes = [each.shape for each in solids]
        walls = shapely.STRtree([shape.boundary if shape.area else shape for shape in shapes])
        found = []
        for group in self._groups("door", Form.LINE):
            swings = [as_swing(mark.centre, mark.points) for mark in group.marks]
            lines = [shapely.LineString(mark.points) for mark, arc in zip(group.marks, swings, strict=True) if not arc]
            doorways, unclear = find_doorways([each for each in swings if each], distinct(lines), walls)
            self._strays[group.layer.name] += unclear
            found += group.found(map(shapely.LineString, doorways))
        self._label_nearest("door", found)
        return found

    def rooms(self) -> list[_Found]:
        found = self.outlines("room")
        outlines = shapely.STRtree([each.shape for each in found])
        for label in self._labels("room", Form.TEXT, Form.BLOCK, Form.POINT):
            if len(round_it := outlines.query(label.shape, "intersects")):
                _add_label(found[round_it[shapely.area(outlines.geometries[round_it]).argmin()]], label)
            else:
                found.append(label._replace(values=self._values_of(label.layer) | label.values))
        return found

    def sounders(self) -> list[_Found]:
        found = []
        for group in self._groups("sounder", Form.POINT, Form.BLOCK, Form.LINE):
            for mark in group.marks:
                if mark.form is not Form.LINE or mark.kind == "CIRCLE":
                    found += group.found([shapely.Point(mark.points[0] if mark.centre is None else mark.centre)])
                else:
                    group.layer.unread[mark.kind] += 1
        if found:  # a symbol may be several circles round a point
            first = clusters(len(found), near_pairs([each.shape for each in found], 0.01))
            for number, each in zip(first, found, strict=True):
                found[number].values.update(each.values | found[number].values)
            found = [found[number] for number in np.unique(first)]
        self._label_nearest("sounder", found)
        return found

    def report_on_layers(self, everything: list[_Found]) -> None:
        notes, warnings = self._report.notes, self._report.warnings
        counts = Counter(each.layer.name for each in everything)
        for layer in self._layers:
            title, values = f"layer {layer.name!r:.60}", self._values_of(layer)
            taken = tally([layer.role] * counts[layer.name]) or f"no {layer.role}"
            notes.append(f"{title}: took {taken}" + (f" ({spelt(values)})" if values else ""))
            if strays := self._strays[layer.name]:
                places = listed([self._report.place(shapely.get_coordinates(each)[0]) for each in strays], 3)
                why = "no doorway" if layer.role == "door" else "no outline"
                line = f"{title}: ignored {counted(len(strays), 'stray line')}, making {why}, at {places}"
                (notes if shapely.length(strays).max() < SPECK else warnings).append(line)
            layer.unread.update(mark.kind for mark in layer.marks if mark.form not in _FORMS[layer.role])
            harmless = _ANNOTATION | ({"HATCH"} if layer.role in ("door", "sounder") else set())
            if kinds := [kind for kind in layer.unread if kind in harmless]:
                notes.append(f"{title}: ignored {layer.unread_types(kinds)}")
            if kinds := [kind for kind in layer.unread if kind not in harmless]:
                warnings.append(f"{title}: left out {layer.unread_types(kinds)}, which cannot be read as {layer.role}")
        self._properties.finish()

    def _note_blocks(self, layer: Layer, solids: list[Any]) -> None:
        if places := [self._report.place(each.point_on_surface().coords[0]) for each in solids if is_wide(each)]:
            taken = f"{counted(len(places), 'wide outline')} with nothing inside as solid, at {listed(places, 3)}"
            self._report.notes.append(f"layer {layer.name!r:.60}: took {taken}")

    def _values_of(self, layer: Layer) -> Values:
        """Those in its name."""
        with _naming(layer):
            values = self._properties.label(layer.role, layer.name)
        return {name: value for name, value in values.items() if name != "name"}

    def _groups(self, role: str, *forms: Form) -> list[_Group]:
        groups: dict[Any, _Group] = {}
        for layer in (each for each in self._layers if each.role == role):
            usual = self._values_of(layer)
            with _naming(layer):
                for mark in (each for each in layer.marks if each.form in forms):
                    has_width = role == "wall" and layer.is_given and mark.width >= SHORTEST_WALL
                    width = {"thickness": mark.width} if has_width else {}
                    values = usual | width | self._properties.read(role, mark.attributes)
                    key = layer.name, has_width, *sorted(values.items())
                    groups.setdefault(key, _Group(layer, [], values, has_width)).marks.append(mark)
        return list(groups.values())

    def _outlines(self, group: _Group) -> tuple[list[Any], list[Any]]:
        layer, strokes = group.layer, [mark.points for mark in group.marks if mark.form is Form.LINE]
        with _naming(layer):
            if layer.role == "wall" and layer.is_given:
                return find_rings(strokes, self._report.place)
            return find_outlines(strokes, self._report.place, branching=layer.role == "room")

    def _fills(self, group: _Group) -> list[Any]:
        """The loops inside a hatch are its holes."""
        fills = []
        with _naming(group.layer):
            for mark in group.marks:
                loops = [polygon for loop in mark.loops for polygon in filled(loop, self._report.place)]
                fills += list(shapely.get_parts(reduce(shapely.symmetric_difference, loops, shapely.Polygon())))
        return [fill for fill in fills if fill.area]

    def _labels(self, role: str, *forms: Form) -> list[_Found]:
        """From the top of the sheet down, which is how several lines are read."""
        labels = []
        for layer in (each for each in self._layers if each.role == role):
            with _naming(layer):
                for mark in (each for each in layer.marks if each.form in forms):
                    values = self._properties.label(role, mark.text) | self._properties.read(role, mark.attributes)
                    labels.append(_Found(layer, shapely.Point(mark.points[0]), values))
        return sorted(labels, key=lambda label: (-label.shape.y, label.shape.x))

    def _label_nearest(self, role: str, found: list[_Found]) -> None:
        tree = shapely.STRtree([each.shape for each in found])
        for label in self._labels(role, Form.TEXT):
            if len(nearest := tree.query_nearest(label.shape, LABEL_REACH)):
                _add_label(found[nearest[0]], label)
            else:
                where = f"layer {label.layer.name!r:.60}: the text at {self._report.place(*label.shape.coords)}"
                self._report.warnings.append(f"{where} was ignored, as no {role} is within {LABEL_REACH:g} m")


_FORMS = dict.fromkeys(ROLES, (Form.LINE, Form.FILL)) | {
    "door": (Form.LINE, Form.TEXT),
    "room": tuple(Form),
    "sounder": (Form.LINE, Form.POINT, Form.BLOCK, Form.TEXT),
}


def _round_about(point: Floats) -> Any:
    """A door on an outline is in it too."""
    return shapely.points(point + 0.05 * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]))


def _add_label(found: _Found, label: _Found) -> None:
    names = dict.fromkeys(values["name"] for values in (found.values, label.values) if "name" in values)
    found.values.update(label.values, name=" ".join(names))
