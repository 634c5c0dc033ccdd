"""The entities of a DXF file as points in metres, with every block put in its place."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np
from ezdxf import decode_dxf_unicode
from ezdxf.math import Matrix44
from ezdxf.path import make_path

from ..._checks import check_limit
from ..._geometry import FARTHEST, IN_REACH
from ...levels.frame import Floats
from ...levels.plan import check_edge_count

ENTITIES = 1_000_000
DEPTH = 32
CHORD = 0.005  # how far, in metres, the straight pieces of a curve may stray from it

_CURVES = "LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE", "3DFACE"


class Form(Enum):
    LINE = auto()  # straight or curved, open or closed
    FILL = auto()  # a hatch
    POINT = auto()
    TEXT = auto()
    BLOCK = auto()  # where one is inserted


@dataclass(frozen=True, eq=False)
class Mark:
    form: Form
    kind: str  # the type of its entity
    points: Floats
    attributes: tuple[tuple[str, str], ...]  # of the blocks that hold it
    text: str = ""
    centre: Floats | None = None  # of an arc, a circle or an ellipse
    width: float = 0  # of a polyline
    loops: tuple[Floats, ...] = ()  # of a hatch


@dataclass(frozen=True)
class _Within:
    """What the blocks round an entity do to it."""

    matrix: Matrix44
    layer: str = "0"
    attributes: tuple[tuple[str, str], ...] = ()
    is_sounder: bool = False


class Sheet:
    """The model space. `marks` has what lies on layers with a role, and `unread` counts the rest by type."""

    def __init__(self, document: Any, scale: float, role_of: Callable[[str], str | None]) -> None:
        self.marks: dict[str, list[Mark]] = defaultdict(list)
        self.unread: dict[str, Counter[str]] = defaultdict(Counter)
        self.missing_blocks: dict[str, None] = {}
        self._role_of, self._points = role_of, 0
        _check_expansion(document)
        self._read(document.modelspace(), _Within(Matrix44.scale(scale)))

    def _read(self, entities: Iterable[Any], within: _Within) -> None:
        for entity in entities:
            kind, layer = entity.dxftype(), layer_of(entity)
            if kind == "ATTDEF" or (entity.dxf.is_supported("invisible") and entity.dxf.invisible):
                continue
            # The swing of a door is often on a layer of its own.
            if layer == "0" or (self._role_of(within.layer) == "door" and self._role_of(layer) is None):
                layer = within.layer
            role = self._role_of(layer)
            if within.is_sounder and role in ("sounder", None):
                continue
            if kind == "INSERT":
                for insert in entity.multi_insert() if entity.mcount > 1 else [entity]:
                    self._insert(insert, layer, within)
            elif role in (None, "ignore"):
                self.unread[layer][kind] += 1
            elif kind == "MLINE" or (role == "door" and kind.endswith("POLYLINE") and entity.has_arc):
                self._read(entity.virtual_entities(), replace(within, layer=layer))
            elif mark := _mark(entity, within):
                self._add(layer, mark)
            else:
                self.unread[layer][kind] += 1

    def _insert(self, insert: Any, layer: str, within: _Within) -> None:
        block, role = insert.block(), self._role_of(layer)
        if block is None or block.block.is_xref:
            self.missing_blocks[insert.dxf.name] = None
            return
        constants = [each for each in block.attdefs() if each.is_const]
        own = {each.dxf.tag: _text(each) for each in [*constants, *insert.attribs]}
        attributes = tuple((dict(within.attributes) | own).items())
        kinds = {each.dxftype() for each in block} if role in ("sounder", "room") else set()
        is_sounder = role == "sounder" and "INSERT" not in kinds
        if is_sounder or (role == "room" and own and kinds.isdisjoint(_CURVES)):
            place = _placed([insert.ocs().to_wcs(insert.dxf.insert)], within)
            self._add(layer, Mark(Form.BLOCK, "INSERT", place, attributes))
        self._read(block, _Within(insert.matrix44() @ within.matrix, layer, attributes, is_sounder))

    def _add(self, layer: str, mark: Mark) -> None:
        self._points += len(mark.points)
        check_edge_count(self._points)
        self.marks[layer].append(mark)


def layer_of(entity: Any) -> str:
    if entity.dxf.is_supported("layer"):
        return decode_dxf_unicode(entity.dxf.layer)
    return decode_dxf_unicode(entity.graphic_properties().get("layer", "0"))  # a type that ezdxf does not know


def _check_expansion(document: Any) -> None:
    """Counts without expanding, since a few blocks that hold each other many times can fill any memory."""
    inside: list[str] = []

    @cache
    def count(name: str) -> int:
        if name in inside:
            raise ValueError(f"the block {name!r:.60} contains itself")
        check_limit(len(inside), DEPTH, "nested blocks")
        inside.append(name)
        total = 0
        for entity in document.blocks.get(name) or ():
            if entity.dxftype() == "INSERT":
                copies = max(entity.dxf.row_count, 1) * max(entity.dxf.column_count, 1)
                total += copies * (1 + len(entity.attribs) + count(entity.dxf.name.lower()))
            else:
                total += 1
        check_limit(total, ENTITIES, "entities in a drawing, counting each copy of a block")
        inside.pop()
        return total

    count(document.modelspace().block_record.dxf.name.lower())


def _mark(entity: Any, within: _Within) -> Mark | None:
    kind, dxf = entity.dxftype(), entity.dxf

    def mark(form: Form, points: Floats, **more: Any) -> Mark:
        return Mark(form, kind, points, within.attributes, **more)

    if kind == "LINE":
        return mark(Form.LINE, _placed([dxf.start, dxf.end], within))
    if kind == "POINT":
        return mark(Form.POINT, _placed([dxf.location], within))
    if kind in ("TEXT", "MTEXT"):
        place = dxf.insert if kind == "MTEXT" else entity.ocs().to_wcs(entity.get_placement()[1])
        return mark(Form.TEXT, _placed([place], within), text=_text(entity))
    if kind == "HATCH":
        loops = tuple(_flattened(entity, within))
        return mark(Form.FILL, np.concatenate(loops), loops=loops) if loops else None
    if kind not in _CURVES or (kind == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh)):
        return None
    if (points := next(_flattened(entity, within), None)) is None:
        return None
    if kind in ("ARC", "CIRCLE", "ELLIPSE"):
        centre = dxf.center if kind == "ELLIPSE" else entity.ocs().to_wcs(dxf.center)
        return mark(Form.LINE, points, centre=_placed([centre], within)[0])
    return mark(Form.LINE, points, width=_width(entity) * within.matrix.ux.magnitude)


def _width(entity: Any) -> float:
    if entity.dxftype() == "LWPOLYLINE":
        return float(entity.dxf.const_width or entity[0][2])
    return float(entity.dxf.default_start_width) if entity.dxftype() == "POLYLINE" else 0


def _flattened(entity: Any, within: _Within) -> Iterator[Floats]:
    for path in make_path(entity).sub_paths():
        if len(path):
            points = _placed(path.control_vertices(), within)
            if path.has_curves:
                # The second term bounds the pieces of a curve of any size.
                tolerance = max(CHORD, 1e-5 * np.ptp(points, axis=0).max())
                flat = path.transform(within.matrix @ Matrix44.scale(1, 1, 0)).flattening(tolerance, segments=2)
                points = np.array([(each.x, each.y) for each in flat])
            yield points


def _placed(vertices: Iterable[Any], within: _Within) -> Floats:
    points = np.array([each.xyz for each in within.matrix.transform_vertices(vertices)])
    if not (np.abs(points) < FARTHEST).all():
        raise ValueError(f"every coordinate must be a number {IN_REACH}")
    return points[:, :2]


def _text(entity: Any) -> str:
    text = decode_dxf_unicode(entity.plain_text())
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # the escapes spell UTF-16
