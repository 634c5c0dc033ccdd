"""DXF as CAD programs save it, and as architects draw in it."""

import json
import math
from itertools import pairwise

import ezdxf
import numpy as np
import pytest
import shapely

from tests.support.folders import SHARED
from vluxy_jax.io import FileError
from vluxy_jax.io.drawings.dxf import read_dxf
from vluxy_jax.io.plans import read_plan
from vluxy_jax.levels.features import Door, Furniture, Room, Sounder, Wall

PLANS = SHARED / "plans"
real = pytest.mark.skipif(not PLANS.is_dir(), reason="../shared/plans is absent")
FLOOR, OBSTACLES = "JPS-WalkableArea", "my obstacles"


def on(layer, **more):
    return {"dxfattribs": {"layer": layer, **more}}


def corners(*bounds):
    return shapely.get_coordinates(shapely.box(*bounds))[:-1].tolist()


class Paper:
    """A new drawing, with a floor of 20 by 10 unless that is `bare`."""

    def __init__(self, folder, bare=False, version="R2010", units=6):
        self.document, self.path = ezdxf.new(version, units=units), folder / "a.dxf"
        self.space = self.document.modelspace()
        if not bare:
            self.box(FLOOR, 0, 0, 20, 10)

    def box(self, layer, *bounds, space=None):
        (self.space if space is None else space).add_polyline2d(corners(*bounds), close=True, **on(layer))

    def lines(self, layer, *points):
        for start, end in pairwise(points):
            self.space.add_line(start, end, **on(layer))

    def read(self, unit=None, fmt="asc", **layers):
        self.document.saveas(self.path, fmt=fmt)
        return read_dxf(self.path, unit, layers)


@pytest.fixture
def paper(tmp_path):
    return Paper(tmp_path)


def of(drawing, kind):
    return [each for each in drawing.features if isinstance(each, kind)]


def solid(drawing):
    return shapely.union_all([wall.shape for wall in of(drawing, Wall) if wall.shape.area])


def doorways(drawing):
    return sorted(sorted(np.round([door.start, door.end], 3).tolist()) for door in of(drawing, Door))


def assert_same(shape, expected, within=1e-6):
    assert shapely.hausdorff_distance(shape, expected) <= within
    assert shape.area == pytest.approx(expected.area, abs=within * expected.length)


@real
@pytest.mark.parametrize(("name", "unit"), [("ISO-Office.dxf", None), ("Gallery.dxf", None), ("turns.dxf", "m")])
def test_real_drawings_have_their_areas(name, unit):
    facts = next(each["facts"] for each in json.loads((PLANS / "manifest.json").read_text()) if each["file"] == name)
    plan = read_plan(PLANS / name, unit=unit)
    assert plan.walkable.area == pytest.approx(facts["walkable_area"], abs=0.001)
    assert not plan.warnings
    assert any("stray line" in note for note in plan.notes) == (name == "Gallery.dxf")
    assert any("'Background' (1 IMAGE)" in note for note in plan.notes) == (name == "ISO-Office.dxf")


@real
def test_a_real_drawing_that_declares_the_wrong_unit_is_refused():
    with pytest.raises(FileError, match=r"declares millimetres, .* 0.02 m across; with --plan-unit m it would be 20 m"):
        read_plan(PLANS / "turns.dxf")


@pytest.mark.parametrize(("units", "metres"), [(0, 1), (1, 0.0254), (2, 0.3048), (4, 0.001), (5, 0.01), (6, 1)])
def test_the_declared_unit_is_honoured_and_a_given_one_overrules_it(tmp_path, units, metres):
    paper = Paper(tmp_path, bare=True, units=units)
    paper.box(FLOOR, 0, 0, 20 / metres, 10 / metres)
    assert_same(paper.read().floors[0], shapely.box(0, 0, 20, 10))
    assert paper.read("FT").floors[0].bounds[2] == pytest.approx(20 / metres * 0.3048)


def test_an_absurd_size_is_refused_with_the_unit_that_would_do(tmp_path):
    paper = Paper(tmp_path, bare=True)
    paper.box(FLOOR, 0, 0, 20_000, 10_000)
    with pytest.raises(ValueError, match="20,000 m across; with --plan-unit mm it would be 20 m"):
        paper.read()
    assert "20,000 m across" in paper.read("m").warnings[0]


@pytest.mark.parametrize(("version", "fmt"), [("R12", "asc"), ("R2000", "bin"), ("R2018", "bin"), ("R2004", "asc")])
def test_every_version_reads_alike_and_keeps_its_text(tmp_path, version, fmt):
    paper = Paper(tmp_path, version=version, units=0)
    paper.space.add_text("Büro 会议", **on("Räume 东", insert=(3, 3)))
    drawing = paper.read(fmt=fmt, **{"RÄUME 东": "Room"})
    assert (drawing.floors[0].area, of(drawing, Room)[0].name) == (200, "Büro 会议")


def test_curves_are_followed(paper):
    paper.space.add_circle((2, 2), 1, **on(OBSTACLES))
    paper.space.add_circle((-2, 7), 1, **on(OBSTACLES, extrusion=(0, 0, -1)))
    paper.space.add_ellipse((6, 2), (2, 0), 0.5, **on(OBSTACLES))
    paper.space.add_lwpolyline([(10, 1, 0), (12, 1, 1), (12, 3, 0), (10, 3, 0)], "xyb", close=True, **on(OBSTACLES))
    paper.space.add_arc((16, 2), 1, 0, 180, **on(OBSTACLES))
    paper.lines(OBSTACLES, (17, 2), (15, 2))
    paper.space.add_open_spline([(10, 6), (10, 9), (13, 9), (13, 6)], **on(OBSTACLES))
    paper.lines(OBSTACLES, (10, 6), (13, 6))
    circle, t = shapely.Point(0, 0).buffer(1, quad_segs=256), np.linspace(0, 1, 500)
    expected = [
        shapely.transform(circle, lambda xy: xy + np.array([2, 2])),
        shapely.transform(circle, lambda xy: xy + np.array([2, 7])),
        shapely.transform(circle, lambda xy: xy * (2, 1) + (6, 2)),
        shapely.transform(circle, lambda xy: xy + np.array([12, 2])) | shapely.box(10, 1, 12, 3),
        shapely.transform(circle, lambda xy: xy + np.array([16, 2])) & shapely.box(0, 2, 20, 9),
        shapely.Polygon(np.column_stack([10 + 9 * t**2 - 6 * t**3, 6 + 9 * t * (1 - t)])),
    ]
    assert_same(solid(paper.read()), shapely.union_all(expected), 0.006)


def test_blocks_are_nested_scaled_mirrored_repeated_and_lend_their_layer(paper):
    inner, outer = paper.document.blocks.new("inner", base_point=(1, 1)), paper.document.blocks.new("outer")
    inner.add_lwpolyline([(1, 1), (2, 1), (1, 3)], close=True)
    inner.add_circle((0, 0), 5, **on("notes"))
    outer.add_blockref("inner", (1, 0), {"rotation": 90})  # (1, 0), (1, 1), (-1, 0)
    paper.space.add_blockref("outer", (5, 5), {"layer": OBSTACLES, "xscale": -2, "yscale": 3})
    paper.space.add_blockref("outer", (-15, 1), {"layer": OBSTACLES, "extrusion": (0, 0, -1)})
    paper.space.add_blockref("inner", (10, 6), {"layer": OBSTACLES}).grid((1, 2), (0, 4))
    paper.space.add_blockref("outer", (2, 2), {"layer": "notes"})
    triangles = [(3, 5), (3, 8), (7, 5)], [(14, 1), (14, 2), (16, 1)], [(10, 6), (11, 6), (10, 8)]
    expected = shapely.union_all(shapely.polygons([*triangles, np.add(triangles[2], (4, 0))]))
    assert_same(solid(paper.read()), expected)


@pytest.mark.parametrize(
    ("depth", "copies", "last", "cause"),
    [(12, 10, None, "limit of 1,000,000 entities"), (40, 1, None, "32 nested"), (3, 1, "B0", "'b0' contains itself")],
)
def test_blocks_that_would_not_end_are_refused(paper, depth, copies, last, cause):
    for level in range(depth):
        block = paper.document.blocks.new(f"B{level}")
        for _ in range(copies):
            block.add_blockref(f"B{level + 1}" if level + 1 < depth or not last else last, (0, 0))
    paper.space.add_blockref("B0", (0, 0))
    with pytest.raises(ValueError, match=cause):
        paper.read()


def test_lines_that_join_are_an_outline_and_the_rest_is_reported(tmp_path):
    paper = Paper(tmp_path, bare=True)
    paper.lines(FLOOR, (20, 10), (20, 0), (0, 0))
    paper.lines(FLOOR, (0, 0.0004), (0, 10), (20, 10), (20.3, 10.3))
    paper.lines(FLOOR, (0, 0), (20, 0))
    paper.space.add_lwpolyline([(2, 2), (4, 2), (4, 4), (2, 2)], **on(OBSTACLES))
    paper.space.add_lwpolyline([(8, 2), (12, 2), (12, 6)], **on(OBSTACLES))
    paper.space.add_polymesh((2, 2), **on(OBSTACLES))
    paper.space.add_text("pillar", **on(OBSTACLES))
    paper.document.add_xref_def("annex.dxf", "annex")
    paper.space.add_blockref("annex", (0, 0))
    drawing = paper.read()
    assert (drawing.floors[0].area, solid(drawing).area) == (pytest.approx(200, abs=0.01), 2)
    assert f"layer '{FLOOR}': ignored 1 stray line, making no outline, at (20, 10)" in drawing.notes
    assert f"layer '{OBSTACLES}': ignored 1 TEXT" in drawing.notes
    for warning, word in zip(drawing.warnings, ["stray line", "1 POLYLINE", "'annex'"], strict=True):
        assert word in warning


@pytest.mark.parametrize("layer", [FLOOR, OBSTACLES, "Walls"])
@pytest.mark.parametrize("pieces", [1, 2])
def test_an_outline_that_nearly_closes_is_refused_with_its_gap(tmp_path, layer, pieces):
    paper = Paper(tmp_path, bare=True, units=4)
    paper.box(FLOOR, 0, 0, 20_000, 10_000)
    points = [(1000, 1030), (1000, 5000), (5000, 5000), (5000, 1000), (1000, 1000)]
    for piece in [points] if pieces == 1 else [points[:3], [(5000, 4970), *points[3:]]]:
        paper.space.add_lwpolyline(piece, **on(layer))
    place = r"\(1000, 10[03]0\)" if pieces == 1 else r"\((1000, 10[03]0|5000, (5000|4970))\)"
    with pytest.raises(
        ValueError, match=rf"'{layer}': an outline nearly closes, .* 0.03 m between {place} and {place}"
    ):
        paper.read(**({"walls": "wall"} if layer == "Walls" else {}))


def test_an_outline_may_touch_itself_but_not_cross(paper):
    keyhole = [(1, 1), (5, 1), (5, 5), (1, 5), (1, 1), (2, 2), (2, 4), (4, 4), (4, 2), (2, 2)]
    paper.space.add_lwpolyline(keyhole, close=True, **on(OBSTACLES))
    assert solid(paper.read()).area == 12
    paper.space.add_lwpolyline([(10, 2), (12, 4), (12, 2), (10, 4)], close=True, **on(OBSTACLES))
    with pytest.raises(ValueError, match=r"crosses itself at \(11, 3\)"):
        paper.read()


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ({"Wals": "wall"}, f"no layer 'Wals'; its layers are '0', 'Defpoints', '{FLOOR}'"),
        ({"0": "window"}, "no role 'window'; .*floor, wall, furniture, door, room, sounder or ignore"),
        ({FLOOR: "ignore"}, f"no floor is drawn .* its layers are '{FLOOR}'; .*--layer NAME=ROLE"),
        ({FLOOR: "floor", FLOOR.upper(): "wall"}, "two roles"),
    ],
)
def test_roles_that_cannot_be_given_are_refused(paper, layers, cause):
    with pytest.raises(ValueError, match=cause):
        paper.read(**layers)


def test_walls_are_drawn_by_their_middles_their_faces_or_their_outlines(paper):
    for bounds in (0.2, 0.2, 19.8, 9.8), (0, 0, 20, 10), (2, 2, 5, 5), (7, 2, 7.5, 2.5), (12, 2, 16, 6):
        paper.box("Walls 45dB", *bounds)
    paper.space.add_text("Store", **on("Rooms", insert=(14, 4)))
    paper.lines("Glass_20dB_12mm", (10, 0.2), (10, 4), (11, 4))
    paper.space.add_lwpolyline([(17, 7), (19, 7)], **on("Walls 45dB", const_width=0.3))
    hatch = paper.space.add_hatch(**on("Walls 45dB"))
    for bounds in (2, 6, 5, 9), (3, 7, 4, 8):
        hatch.paths.add_polyline_path(corners(*bounds))
    drawing = paper.read(**{"walls 45db": "wall", "glass_20db_12mm": "wall", "rooms": "room"})
    assert solid(drawing).area == pytest.approx(200 - 19.6 * 9.6 + 9 + 0.25 + 8)
    lines = {(wall.shape.length, wall.loss_db, wall.thickness) for wall in of(drawing, Wall) if not wall.shape.area}
    assert lines == {(16, 45, 0.1), (2, 45, 0.3), (4.8, 20, 0.012)}
    assert {wall.loss_db for wall in of(drawing, Wall) if wall.shape.area} == {45}


def test_doors_are_lines_or_thin_rectangles(paper):
    paper.lines("Doors", (2, 2), (3, 2), (3, 3))
    paper.box("Doors", 5, 2, 5.1, 3)
    paper.lines("Doors", (8, 2), (9, 2), (9, 2.2), (8, 2.2), (8, 2))
    paper.lines("Doors", (12, 2), (13, 2))
    paper.lines("Doors", (12, 2.2), (13, 2.2))
    paper.lines("Doors", (13.2, 2.1), (14, 2.1))
    paper.space.add_text("D7 (open) 35 dB", **on("Doors", insert=(5.3, 2.5)))
    paper.box("Doors", 16, 2, 18, 4)
    drawing = paper.read(doors="door")
    assert doorways(drawing) == [
        [[2, 2], [3, 2]],
        [[3, 2], [3, 3]],
        [[5.05, 2], [5.05, 3]],
        [[8, 2.1], [9, 2.1]],
        [[12, 2.1], [13, 2.1]],
        [[13.2, 2.1], [14, 2.1]],
    ]
    assert [(d.name, d.loss_db, d.start[0]) for d in of(drawing, Door) if d.is_open] == [
        ("D7", 35, pytest.approx(5.05))
    ]
    assert "no doorway, at (18, 2)" in drawing.warnings[0]


def test_a_swing_gives_the_doorway_and_not_the_leaf(paper):
    door = paper.document.blocks.new("door")
    paper.box("0", 0, 0, 0.04, 1, space=door)
    door.add_arc((0, 0), 1, 0, 90, **on("Swings"))
    paper.space.add_blockref("door", (2, 2), {"layer": "Doors"}).add_attrib("Loss_dB", "30,5")
    paper.space.add_blockref("door", (6, 2), {"layer": "Doors", "rotation": 90, "xscale": 0.8, "yscale": -0.8})
    for x, side in (10, 1), (12, -1):  # a double door
        paper.space.add_blockref("door", (x, 2), {"layer": "Doors", "xscale": side})
    for side in 1, -1:  # one that swings both ways
        paper.space.add_blockref("door", (15, 2), {"layer": "Doors", "yscale": side})
    paper.space.add_lwpolyline([(2, 6, 0), (2, 7, -math.tan(math.pi / 8)), (3, 6, 0)], "xyb", **on("Doors"))
    paper.space.add_arc((8, 6), 1, 90, 180, **on("Doors"))  # with no leaf, beside a wall
    paper.box(OBSTACLES, 7.9, 7, 8.1, 10)
    drawing = paper.read(doors="door")
    expected = [(2, 2, 3, 2), (2, 6, 3, 6), (6, 2, 6, 2.8), (8, 6, 8, 7), (10, 2, 12, 2), (15, 2, 16, 2)]
    assert doorways(drawing) == np.reshape(expected, (-1, 2, 2)).tolist()
    assert [(door.start, door.loss_db) for door in of(drawing, Door) if door.loss_db] == [((2, 2), 30.5)]
    assert not drawing.warnings


def test_rooms_take_their_names_and_levels_from_labels(paper):
    paper.box("Rooms 65 dB", 0, 0, 10, 10)
    paper.box("Rooms 65 dB", 1, 1, 4, 4)
    paper.space.add_mtext(r"{\fArial|b1;Bedroom 1}\P75 dB(A)", **on("Labels", insert=(2, 2)))
    paper.space.add_text("Plant", **on("Labels")).set_placement((6, 8), align=ezdxf.enums.TextEntityAlignment.CENTER)
    paper.space.add_text("room, ambient 70 dB", **on("Labels", insert=(6, 7)))
    paper.space.add_text("Hall required_db=60", **on("Labels", insert=(15, 5)))
    paper.document.blocks.new("tag")
    paper.space.add_blockref("tag", (18, 2), {"layer": "Labels"}).add_attrib("NAME", "WC")
    paper.box("Desks", 12, 1, 14, 2)
    drawing = paper.read(**{"Rooms 65 dB": "room", "labels": "room", "desks": "furniture"})
    rooms = [(room.name, room.shape.area, room.required_db, room.ambient_db) for room in of(drawing, Room)]
    assert rooms == [
        ("Plant room", 100, 65, 70),
        ("Bedroom 1", 9, 75, None),
        ("Hall", 0, 60, None),
        ("WC", 0, None, None),
    ]
    assert of(drawing, Furniture)[0].shape.area == 2


def test_sounders_are_points_circles_and_blocks(paper):
    bell = paper.document.blocks.new("bell")
    bell.add_circle((0.2, 0), 0.1)
    bell.add_text("S")
    insert = paper.space.add_blockref("bell", (9, 3), {"layer": "Bells-90dB"})
    for tag, text in ("NAME", "B1"), ("DB", "102 dBA"), ("MAKER", "Acme"), ("DBS", "3"):
        insert.add_attrib(tag, text)
    paper.space.add_point((1, 2), **on("Bells-90dB"))
    for radius in 0.1, 0.2:
        paper.space.add_circle((5, 5), radius, **on("Bells-90dB"))
    paper.space.add_text("Stairs 85dB", **on("Bells-90dB", insert=(5.5, 5)))
    drawing = paper.read(**{"bells-90db": "sounder"})
    assert of(drawing, Sounder) == [
        Sounder((9, 3), db=102, name="B1"),
        Sounder((1, 2), db=90),
        Sounder((5, 5), db=85, name="Stairs"),
    ]
    assert "ignored every attribute called 'MAKER'" in drawing.notes
    assert drawing.warnings == ("the attribute 'DBS' was ignored; did you mean 'db'?",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged or cut short"),
        (lambda text: text[:40], "damaged or cut short"),
        (lambda text: text.replace("\n20.0\n", "\ntwenty\n"), "damaged or cut short"),
        (lambda text: text.replace("\n20.0\n", "\nnan\n"), "every coordinate"),
        (lambda text: "POLYGON EMPTY", "not a DXF drawing"),
        (lambda text: "AC1032\0\0\0", "DWG format, .*save it as DXF"),
    ],
)
def test_a_damaged_file_is_refused(paper, change, cause):
    paper.read()
    paper.path.write_text(change(paper.path.read_text()))
    with pytest.raises(FileError, match=cause):
        read_plan(paper.path)


def test_damage_that_ezdxf_reads_past_is_a_warning(paper):
    paper.read()
    paper.path.write_text(paper.path.read_text().replace("\nENDSEC\n", "\nENDSEC\n0\nLINE\n", 1))
    (warning,) = read_plan(paper.path).warnings
    assert "may be damaged" in warning


def test_rooms_that_are_drawn_by_the_middles_of_their_walls_are_not_solid(paper):
    paper.lines("Walls", (1, 1), (5, 1), (9, 1), (9, 5), (5, 5), (1, 5), (1, 1))
    paper.lines("Walls", (5, 1), (5, 5))
    paper.lines("Walls", (3, 5), (3, 8))
    paper.lines("Walls", (3.03, 5), (3.03, 1))
    paper.box("Walls", 11, 1, 15, 5)
    paper.lines("Doors", (12, 5), (13, 5))
    paper.box("Walls", 16, 6, 18, 8)
    drawing = paper.read(walls="wall", doors="door")
    assert solid(drawing).equals(shapely.box(16, 6, 18, 8))
    assert "layer 'Walls': took 1 wide outline with nothing inside as solid, at (17, 7)" in drawing.notes


def test_ends_that_overshoot_are_refused_like_a_gap(paper):
    paper.lines(OBSTACLES, (0.9, 1), (5, 1), (5, 5), (1, 5), (1, 0.9))
    with pytest.raises(ValueError, match=r"nearly closes, .*\(0.9, 1\)"):
        paper.read()


def test_a_file_that_notepad_saved_reads_alike(paper):
    paper.read()
    paper.path.write_text(paper.path.read_text(), "utf-8-sig", newline="\r\n")
    assert read_plan(paper.path).walkable.area == 200


@pytest.mark.parametrize("role", ["floor", "wall", "furniture", "door", "room"])
def test_a_line_of_no_length_is_a_stray_on_any_layer(paper, role):
    paper.lines("Dots", (3, 3), (3, 3))
    drawing = paper.read(dots=role)
    assert (len(drawing.floors), drawing.features, drawing.warnings) == (1, (), ())
    assert any("'Dots': ignored 1 stray line" in note for note in drawing.notes)
