"""Walls, furniture and doors, as they are fitted together and heard."""

import numpy as np
import pytest
import shapely
from shapely import affinity

import vluxy_jax as vx
from vluxy_jax.building import Door, Furniture, Room, Sounder, Wall, doorways, furniture_within
from vluxy_jax.building.finding import rooms_of
from vluxy_jax.building.survey import survey_of
from vluxy_jax.levels.building import plan_from_drawing
from vluxy_jax.levels.features import Drawing

FLOOR = shapely.box(0, 0, 12, 6)
PARTITION = shapely.box(5.9, 0, 6.1, 6)
TWO_ROOMS = FLOOR - (PARTITION - shapely.box(5, 2.5, 7, 3.5))


def scene_of(area, open_boundary=False):
    plan = vx.crowd.plan_from_area(area, open_boundary)
    return vx.io.Scene(plan.outline, vx.Emitters.create(np.zeros((0, 2))), plan=plan)


def crossed(plan, start, end):
    """The loss of each wall or door that a line enters, with None for an ordinary wall."""
    line, (a, b) = shapely.LineString([start, end]), plan.edges.transpose(1, 0, 2) @ [1, 1j]
    enters = (complex(*np.subtract(end, start)) / (b - a)).imag > 0
    rows = np.flatnonzero(enters & shapely.intersects(shapely.linestrings(plan.edges), line))
    return sorted((plan._about(row)[1] for row in rows), key=str)


@pytest.fixture(scope="module")
def two_rooms():
    return scene_of(TWO_ROOMS)


def levels(scene, points, **options):
    return vx.metres.to_db(scene.perceive(vx.building.sense(threshold_db=0, **options), points).loudness)


def test_a_shut_door_takes_its_loss_once_from_either_side_whatever_the_walls_take(two_rooms):
    scene = two_rooms.add(Door((6, 2.5), (6, 3.5), loss_db=22, name="D"))
    for here, there in [((2, 3), (10, 3)), ((10, 3), (2, 3))]:
        shut = scene.add(Sounder(here, db=100))
        for options in ({"wall_loss_db": 0}, {"wall_loss_db": 50}, {"occlusion": 0}, {"occlusion_walls": 0}):
            found = [levels(each, [there], wavelength=0, **options)[0] for each in (shut.with_doors(open="D"), shut)]
            assert found == pytest.approx([100 - 20 * np.log10(8), 78 - 20 * np.log10(8)], abs=1e-3)


@pytest.mark.parametrize("turn", [0, 31])
def test_no_sound_leaks_round_a_door_however_it_was_drawn(turn):
    def at(*point):
        return affinity.rotate(shapely.Point(point), turn, (0, 0)).coords[0]

    ways = [[((6, 2.5), (6, 3.5))], [((5.9, 2.5), (5.9, 3.5))], [((6, 2.6), (6.05, 3.42))], [((6, 2), (6, 4.2))]]
    ways += [
        [((6.1, 2), (6.1, 4))],
        [((6, 2.5), (6, 3)), ((6, 3.5), (6, 3))],
        [((6, 2.5), (6, 2.98)), ((6, 3), (6, 3.5))],
    ]
    # One plan holds them all, so that the senses compile once.
    floors = [affinity.rotate(affinity.translate(TWO_ROOMS, 20 * row), turn, (0, 0)) for row in range(len(ways))]
    doors = [Door(*(at(x + 20 * row, y) for x, y in door)) for row, way in enumerate(ways) for door in way]
    scene = scene_of(shapely.MultiPolygon(floors)).add(
        *doors, *(Sounder(at(2 + 20 * row, 1)) for row in range(len(ways)))
    )
    scene, points = (
        scene.with_corners(),
        [at(x + 20 * row, y) for row in range(len(ways)) for x, y in [(10, 1), (8, 4)]],
    )
    assert scene.warnings == ()
    lost = levels(scene.with_doors(open="*"), points, occlusion=0) - levels(scene, points, occlusion=0)
    assert lost == pytest.approx(20, abs=1e-3)


@pytest.mark.parametrize("x", [5.9, 6, 6.1, 6.11, 6.2])
def test_a_door_on_a_wall_makes_its_own_opening(x):
    plan = scene_of(FLOOR - PARTITION).add(Door((x, 2.5), (x, 3.5))).plan
    assert (crossed(plan, (2, 3), (10, 3)), crossed(plan, (2, 2.4), (10, 2.4))) == ([20], [None])
    assert plan.walkable.area == pytest.approx(TWO_ROOMS.area, abs=1e-3) and plan.warnings == ()


def test_doors_that_close_nothing_are_named(two_rooms):
    scene = two_rooms.add(Door((2, 0), (2, 3), name="Screen"), Door((0, 1), (0, 2), name="Exit"))
    assert scene.warnings == (
        "sound goes round an end that meets no wall: Screen",
        "there is no floor on both sides: Exit",
    )


def test_walls_with_their_own_loss_replace_what_they_are_drawn_on():
    glass = Wall("LINESTRING (6 0, 6 2)", loss_db=10, name="Glass")
    layers = Wall(shapely.box(5.9, 4, 6, 6), loss_db=30), Wall(shapely.box(5.95, 4, 6.09, 6), loss_db=15)
    plan = scene_of(FLOOR - PARTITION).add(glass, *layers).plan
    for y, losses in [(1, [10]), (3, [None]), (5, [15, 30])]:
        assert crossed(plan, (2, y), (10, y)) == crossed(plan, (10, y), (2, y)) == losses
    assert {plan._about(row) for row in np.flatnonzero(plan.losses == 10)} >= {("Glass", 10)}


def test_furniture_frees_only_whole_solids_that_stand_free():
    bench, long_bench, stub = shapely.box(2, 2, 3, 4), shapely.box(4, 1, 9, 1.5), shapely.box(1, 0, 1.2, 1)
    scene = scene_of(FLOOR - bench - long_bench - stub)
    [found] = furniture_within(scene, (5, 7, -1, -1))
    assert found.shape.equals(bench)
    plan = scene.add(found, Furniture(shapely.box(5, 0.5, 6, 2))).plan
    assert crossed(plan, (1.5, 3), (3.5, 3)) == [] and crossed(plan, (5.5, 0.2), (5.5, 3)) == [None]
    assert plan.is_open([2.5, 3]) and not plan.walkable.intersects(shapely.MultiPoint([(2.5, 3), (5.5, 1.8)]))
    assert len(furniture_within(scene_of(FLOOR - bench - stub, open_boundary=True), (-1, -1, 5, 7))) == 1


def test_cells_that_touch_diagonally_are_one_solid():
    plan = vx.crowd.plan_from_grid(np.pad(np.eye(3), 1))
    scene = vx.io.Scene(plan.outline, vx.Emitters.create(np.zeros((0, 2))), plan=plan)
    assert [len(furniture_within(scene, (0, 0, size, size))) for size in (3, 4)] == [0, 3]


def test_rooms_are_found_at_doors_and_doorways_but_not_between_benches(two_rooms):
    benches = shapely.union_all([shapely.box(x, 1, x + 0.5, 5) for x in (1, 2.5, 4)])
    [door] = doorways(scene_of(TWO_ROOMS - benches))
    assert sorted([door.start, door.end]) == [(6, 2.5), (6, 3.5)]
    for scene in (two_rooms, two_rooms.add(Door((5.9, 2.5), (5.9, 3.5), is_open=True))):
        rooms, _ = rooms_of(scene)
        assert [(room.name, round(room.shape.centroid.x)) for room in rooms] == [("Room 1", 3), ("Room 2", 9)]
        assert [room.shape.area for room in rooms] == pytest.approx([35.5, 35.5], abs=0.15)
    assert doorways(scene) == []


def test_a_label_names_the_space_that_it_is_in(two_rooms):
    rooms, lost = rooms_of(two_rooms.add(Room("POINT (6.05 1)", name="Room 1"), Room("POINT (16 1)", name="Lost")))
    assert [(room.name, round(room.shape.centroid.x)) for room in rooms] == [("Room 1", 9), ("Room 2", 3)]
    assert [room.name for room in lost] == ["Lost"]
    for shape in ("POINT (9 1)", shapely.box(6, 0, 12, 6)):
        both = Room(shape, name="Bed", required_db=75), Room("POINT (9 2)", name="29 m2", required_db=60, ambient_db=50)
        room, *others = rooms_of(two_rooms.add(*both))[0]
        assert (room.name, room.required_db, room.ambient_db) == ("Bed / 29 m2", 75, 50)
        assert all(other.shape.centroid.x < 6 for other in others)


@pytest.mark.parametrize("gap", [4e-6, 0.003, 0.045])
@pytest.mark.parametrize("loss", [None, 40])
def test_a_wall_that_stops_short_in_a_drawing_is_joined(gap, loss):
    floor, wall = (affinity.rotate(each, 7, (0, 0)) for each in (FLOOR, shapely.box(5.9, gap, 6.1, 6 - gap)))
    plan = plan_from_drawing(Drawing((floor,), (Wall(wall, loss_db=loss),)))
    assert len(plan.walkable.geoms) == 2 and "closed the cracks" in plan.notes[0]
    ends = affinity.rotate(shapely.LineString([(5, 0.7 * gap + 1e-5), (7, 0.7 * gap + 1e-5)]), 7, (0, 0)).coords
    assert crossed(plan, *ends) == [loss]
    assert len(plan_from_drawing(Drawing((floor - wall,))).walkable.geoms) == 2


def test_what_could_mislead_is_told():
    scene = scene_of(TWO_ROOMS - shapely.box(9, 0.1, 9.2, 3)).add(Door((6, 2.5), (6, 3.5)), Room("POINT (40 0)"))
    scene = scene.add(Sounder((6, 1), name="Buried"), Sounder((6, 3), name="Hung"), Sounder((5.9, 5)))
    lost, slit, buried, on_door = survey_of(scene, 65, 5, None).warnings
    assert lost.endswith("Room 1") and "(9.1,0.05)" in slit and buried.endswith(": Buried") and on_door.endswith("Hung")


def test_of_two_doors_in_one_opening_the_later_counts(two_rooms):
    scene = two_rooms.add(Door((6, 2.5), (6, 3.5), loss_db=22, name="Old"), Door((6.1, 3.6), (6.1, 2.4), loss_db=30))
    assert crossed(scene.plan, (2, 3), (10, 3)) == [30]
    assert scene.warnings == ("a later door is in the same opening, and takes the place of: Old",)


def test_walls_alone_enclose_a_floor_though_its_entrance_is_open():
    plan = plan_from_drawing(Drawing((), (Wall("LINESTRING (2 0, 12 0, 12 6, 0 6, 0 0, 1 0)", thickness=0.2),)))
    assert plan.is_open([[6, 3], [6, 7]]).tolist() == [True, False]
    with pytest.raises(ValueError, match="no walls enclose"):
        plan_from_drawing(Drawing((), (Wall("LINESTRING (0 0, 12 0)"),)))


def test_a_scene_speaks_the_coordinates_of_its_file():
    far = np.array([4e5, 5.6e6])
    scene = scene_of(affinity.translate(TWO_ROOMS, *far)).add(Sounder(far + np.array([2, 1]))).with_corners()
    heard = scene.perceive(vx.building.sense(threshold_db=40), far + np.array([[7, 1], [900, 0]]))
    assert heard.apparent == pytest.approx(np.array([far + np.array([6.1, 2.5]), [0, 0]]), abs=0.002)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Door((0, 0), (0, 0), name="D"), "door 'D': its ends must be at least 1 cm apart"),
        (lambda: Door((0, 0), (0, np.nan)), "end must be x and y"),
        (lambda: Door((0, 0), (0, 1), loss_db=-3), "loss_db must be a number from 0 to 300"),
        (lambda: Door((0, 0), (0, 1), is_open="no"), "is_open must be True or False"),
        (lambda: Wall("POINT (0 0)"), "must be a polygon or a line, not a Point"),
        (lambda: Furniture("POLYGON ((0 0, 1 1, 1 0, 0 1, 0 0))"), "Self-intersection"),
        (lambda: Sounder((0, 0), db="94"), "db must be a number"),
        (lambda: scene_of(FLOOR).add("door"), "a plan takes a Wall"),
        (lambda: scene_of(FLOOR).add(Wall(FLOOR)), "cover all of the floor"),
        (lambda: scene_of(TWO_ROOMS).add(Door((6, 2), (6, 4))).with_doors(open="Front"), "no door matches 'Front'"),
        (lambda: vx.envs.Hunt(plan=scene_of(TWO_ROOMS).add(Door((6, 2), (6, 4))).plan), "this has door 'Door 1'"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(
    ("name", "opened"), [("1", [0, 3]), ("1#2", [3]), ("1.2", [1]), ("1.*", [1]), ("*1", [0, 2, 3]), ("2*", [2])]
)
def test_a_dot_in_a_door_s_name_is_only_text(name, opened):
    doors = [Door((x, 0), (x, 6), name=each) for x, each in zip((2, 4, 8, 10), ["1", "1.2", "2.1", "1"], strict=True)]
    scene = scene_of(TWO_ROOMS).add(*doors).with_doors(open=name)
    assert [row for row, door in enumerate(scene.plan.doors) if door.is_open] == opened
