import io
import json

import jax
import numpy as np
import pytest
import shapely

import vluxy_jax as vx
from tests.support.folders import SHARED
from vluxy_jax.io.errors import FileError
from vluxy_jax.io.plans import PLAN_SUFFIXES, read_plan
from vluxy_jax.levels.areas import plan_from_area
from vluxy_jax.levels.grids import plan_from_grid

PLANS = SHARED / "plans"
FACTS = (
    {entry["file"]: entry["facts"] for entry in json.loads((PLANS / "manifest.json").read_text())}
    if PLANS.is_dir()
    else {}
)
REAL = [name for name in FACTS if name.endswith(PLAN_SUFFIXES) and not name.endswith(".dxf")]
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason="../shared/plans is absent"))

MAP = "type octile\nheight 3\nwidth 5\nmap\n.@T..\nG.O.S\n....W\n"
GRID = np.array([[0, 1, 1, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 0, 0]])
ROOM = "POLYGON ((0 0, 10 0, 10 10, 0 10, 0 0), (4 2, 6 2, 6 8, 4 8, 4 2))"


def walls(plan, listener, source):
    return np.asarray(vx.count_walls(plan.to_local(listener), plan.to_local(source), plan.outline)).tolist()


def entries(solid, listeners, sources):
    """By shapely: the stretches of each segment inside `solid`, but for one that it starts in."""
    overlaps = shapely.intersection(shapely.linestrings(np.stack([listeners, sources], 1)), solid)
    stretches = np.where(shapely.is_empty(overlaps), 0, shapely.get_num_geometries(overlaps))
    return (stretches - shapely.contains_xy(solid, *listeners.T)).tolist()


def check_against_shapely(plan, solid_inside, outside):
    """`solid_inside` is what is solid whatever the boundary, and `outside` what an open boundary clears."""
    low, high = np.reshape(plan.bounds, (2, 2))
    listeners, sources = np.random.default_rng(0).uniform(low - 1, high + 1, (2, 200, 2)).astype(np.float32) * 1.0
    solid = solid_inside if plan.open_boundary else shapely.union(solid_inside, outside)
    assert walls(plan, listeners, sources) == entries(solid, listeners, sources)
    assert (plan.is_open(listeners) == ~shapely.contains_xy(solid, *listeners.T)).all()


def check_grid(plans, grid):
    rows, columns = np.nonzero(grid)
    solid = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1))
    frame = shapely.box(0, 0, *grid.shape[::-1])
    floor = frame - solid
    for plan in plans:
        check_against_shapely(plan, solid, frame.buffer(5) - frame)
        assert plan.walkable.is_valid
        assert plan.walkable.equals(floor)


@pytest.mark.parametrize("name", REAL or [ABSENT])
def test_real_plans_count_walls_as_shapely_does(name):
    plans = [read_plan(PLANS / name, open_boundary) for open_boundary in (False, True)]
    if name.endswith(".map"):
        grid = np.array([[cell != "." for cell in row] for row in (PLANS / name).read_text().splitlines()[4:]])
        assert grid.sum() == FACTS[name]["blocked"]
        check_grid(plans, grid)
        return
    facts, floor = FACTS[name].get("geometry", FACTS[name]), plans[0].walkable
    assert (len(plans[0].edges), list(plans[0].bounds)) == (facts["edges"], facts["bounds"])
    assert floor.area == pytest.approx(facts["area"])
    footprint = shapely.Polygon(floor.exterior)
    for plan in plans:
        check_against_shapely(plan, footprint - floor, footprint.envelope.buffer(5) - footprint)


@pytest.mark.parametrize("open_boundary", [False, True])
def test_a_random_grid_counts_walls_as_shapely_does(open_boundary):
    grid = np.random.default_rng(1).random((6, 8)) < 0.45
    check_grid([plan_from_grid(grid, open_boundary)], grid)


def test_a_thick_wall_is_four_edges_and_one_wall():
    plan = plan_from_grid(np.pad(np.ones((30, 4), bool), 2), open_boundary=True)
    assert sorted(plan.edges[:, 0].tolist()) == [[2, 2], [2, 32], [6, 2], [6, 32]]
    assert walls(plan, [1, 9], [7, 9]) == 1


def test_a_diagonal_of_cells_never_leaks():
    plan = plan_from_grid(np.eye(6))
    corners = np.arange(1, 6)[:, None] * np.ones((1, 2))
    step = np.array([[0.5, -0.5]])
    assert walls(plan, corners + step, corners - step) == [1] * 5
    assert walls(plan, corners - step, corners + step) == [1] * 5


@pytest.mark.parametrize("shift", [(0, 0), (32_500_000.37, 5_600_000.81)])
def test_an_alarm_on_a_wall_and_centimetres_in_survey_coordinates(shift):
    plan = plan_from_area(shapely.transform(shapely.from_wkt(ROOM), lambda points: points + np.array([shift])))
    listeners, sources = [[1, 5], [9, 5], [1, 8.01], [1, 7.99]], [[4, 5], [4, 5], [9, 8.01], [9, 7.99]]
    assert walls(plan, np.add(listeners, shift), np.add(sources, shift)) == [0, 1, 0, 1]


def test_polygons_that_meet_are_one_floor():
    rooms = "MULTIPOLYGON (((0 0, 2 0, 2 2, 0 2, 0 0)), ((2 0, 4 0, 4 2, 2 2, 2 0)))"
    apart = "POLYGON Z ((5 0 3, 5 2 3, 7 2 3, 7 2 3, 7 0 3, 5 0 3))"
    plan = plan_from_area(f"GEOMETRYCOLLECTION ({rooms}, GEOMETRYCOLLECTION ({apart}), POINT (1 1), POLYGON EMPTY)")
    assert walls(plan, [1, 1], [[3, 1], [6, 1], [8, 1]]) == [0, 1, 2]
    assert plan.warnings == ("1 shape left out: points and lines are not walls",)


def test_an_obstacle_drawn_as_a_polygon_of_its_own_is_reported():
    plan = plan_from_area(shapely.GeometryCollection([shapely.box(0, 0, 10, 10), shapely.box(4, 2, 6, 8)]))
    assert plan.is_open([5, 5])
    assert plan.warnings == ("polygons overlap, and each is floor: an obstacle must be a hole in its polygon",)


def test_an_open_boundary_keeps_holes_and_the_rooms_inside_them():
    island = shapely.box(4.5, 4, 5.5, 6)
    for open_boundary, expected in ((False, 3), (True, 2)):
        plan = plan_from_area(shapely.from_wkt(ROOM) | island, open_boundary)
        assert walls(plan, [1, 5], [12, 5]) == expected


def test_a_face_is_open_and_nowhere_is_not():
    plan = plan_from_grid(GRID, cell_size=0.5)
    assert plan.bounds == (0, 0, 2.5, 1.5)
    assert plan.is_open([[0.5, 0.25], [1, 0.25], [0, 0], [-1, 0], [np.nan, 0]]).tolist() == [1, 0, 1, 0, 0]


def test_an_outline_first_used_inside_jit_is_no_tracer():
    plan = plan_from_area(ROOM)
    assert jax.jit(lambda: plan.outline.weight.sum())() == 8
    assert walls(plan, [1, 5], [9, 5]) == 1


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.map", MAP.encode()),
        ("a.MAP", ("\ufeff" + MAP + "\n").replace("\n", " \r\n").encode()),
        ("a.map", MAP.replace("G", "E").encode()),
        ("a.npy", npy(GRID.astype(bool))),
        ("a.npy", npy(np.asfortranarray(GRID * 255.0))),
        ("a.npy", npy(GRID).replace(b"(3, 5), }  ", b"(3L, 5L), }")),
    ],
    ids=["map", "windows", "competition", "bool", "float", "Python 2"],
)
def test_grid_files(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_plan(tmp_path / name).walkable.equals(plan_from_grid(GRID).walkable)


WEST, EAST = "POLYGON ((0 0, 2 0, 2 2, 0 2, 0 0))", "POLYGON ((2 0, 4 0,\n4 2, 2 2, 2 0))"


@pytest.mark.parametrize(
    "text",
    [
        f"{WEST}\n{EAST}\n",
        f"SRID=25832;{WEST}\r\n\r\nsrid=25832; {EAST}",
        f"SRID=0;GEOMETRYCOLLECTION (POLYGON EMPTY, {WEST}, {EAST})",
        f'"{WEST}",\nPOLYGON EMPTY\n"{EAST}";\n',
    ],
)
def test_wkt_as_databases_export_it(text):
    assert plan_from_area(text).walkable.equals(shapely.box(0, 0, 4, 2))


DAMAGED = [
    ("a.wkt", f"SRID=4326;{WEST}".encode(), "degrees of latitude and longitude"),
    ("a.wkt", f"SRID=25832;{WEST}\nSRID=25833;{EAST}".encode(), "more than one coordinate system"),
    ("a.wkt", f"{WEST}\n{EAST[:20]}".encode(), "not readable as WKT"),
    ("a.map", b"", "empty"),
    ("a.map", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("a.map", MAP[:-3].encode(), "line 7 has width 3"),
    ("a.map", MAP.replace("height 3", "height 9999999").encode(), "there are 3 rows"),
    ("a.map", MAP.replace("height 3", "height 999999999").encode(), "limit of 67,108,864 cells"),
    ("a.map", MAP.replace("height 3", "height 2").encode(), "line 7 is a row too many"),
    ("a.npy", npy(GRID).replace(b"(3, 5)", b"(3, 4)"), "24 bytes are left over"),
    ("a.map", MAP.replace("G", "?").encode(), r"line 6: unknown cell '\?'"),
    ("a.map", b"....\n", "not a MovingAI map"),
    ("a.npy", npy(GRID)[:-9], "not a whole array"),
    ("a.npy", npy(GRID).replace(b"(3, 5), }        ", b"(3, 599999999), }"), "not a whole array"),
    ("a.npy", npy(GRID.astype(object)), "not a whole array"),
    ("a.npy", npy(GRID[None]), r"shape \[rows, columns\]"),
    ("a.npy", npy(GRID * 0.7), "not 0.7; choose"),
    ("a.npy", npy(GRID - 1), "not -1; choose"),
    ("a.npy", npy(GRID + 1), "every cell"),
    ("a.wkt", ROOM[:30].encode(), "not readable as WKT"),
    ("a.wkt", ROOM.encode("utf-16"), "not UTF-8"),
    ("a.wkt", b"LINESTRING (0 0, 1 1)", "no polygon"),
    ("a.wkt", b"POLYGON ((0 0, 2 2, 2 0, 0 2, 0 0))", "Self-intersection"),
    ("a.wkt", b"POLYGON ((0 0, 2 nan, 2 0, 0 0))", "every coordinate"),
    ("a.wkt", b"GEOMETRYCOLLECTION (" * 100_000, "nested brackets"),
    ("a.sqlite", b"not a database, whatever its name", "not a readable JuPedSim file"),
    ("a.txt", b"picture", "not a floor plan"),
]


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGED, ids=[cause for *_, cause in DAMAGED])
def test_a_damaged_plan_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read_plan(tmp_path / name)


def test_a_wall_s_face_is_open_whatever_the_cell_size():
    plan = plan_from_grid([[1, 1, 1, 0, 0, 0, 0, 1]], cell_size=0.1)
    points = [[x, 0.05] for x in (0.299999, 0.3, 0.7, 0.700001, 1e308)]
    with np.errstate(all="raise"):
        assert plan.is_open(points).tolist() == [False, True, True, False, False]
