"""Sound round corners in a `World`: what it hears, when it bakes, and what it saves."""

import copy
import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

import reference as ref
import vluxy_jax as vx
from vluxy_jax.scene import baking
from vluxy_jax.world import handle

WAVE = {"wavelength": 0.68, "occlusion": 0.01, "margin": 0.001}
SQUARE = np.array([(20, 20), (22, 20), (22, 22), (20, 22)])


def pillar():
    return vx.Outline.create(SQUARE, np.roll(SQUARE, -1, 0))


@pytest.fixture
def bakes(monkeypatch):
    """The number of walls in each plan that has been baked."""
    sizes, bake = [], baking.bake
    monkeypatch.setattr(baking, "bake", lambda floor, *rest: sizes.append(len(set(floor.row))) or bake(floor, *rest))
    return sizes


def doorway(**options):
    """A wall whose end is at the origin, with a door at z = -10. Every world that listens has this one plan."""
    world = vx.World(dimensions=2)
    world.outline = pillar()
    world.walls.add("gone", (50, 50), size=(1, 1), owner="nobody")
    world.walls.add_many(["near", "far"], [(0, -4.5), (0, -55.5)], size=[(0.2, 9), (0.2, 89)])
    world.walls.add("door", (0, -10), size=(0.1, 2), door=True)
    world.walls.remove("gone")
    world.agents.add("guard", (4, -3))
    world.add_sense(vx.Sounds(**WAVE | options, threshold=0.001))
    return world


def with_radio(world):
    world.sounds.add("radio", (-4, -3), volume=1, min_distance=1)
    return world


def tick(world, now=0, agent="guard"):
    world.tick(now)
    return dict(world.blackboards[agent])


def test_a_wavelength_alone_sends_sound_round_flat_walls():
    world = with_radio(doorway())
    board = tick(world)
    assert board["HeardSoundDistance"] == pytest.approx(10.0419, abs=1e-4)
    assert board["HeardSoundLoudness"] == pytest.approx(0.00905, abs=1e-5)
    assert board["HeardSoundApparent"] == pytest.approx((0.1, 0), abs=0.002)
    assert board["HeardSoundPosition"] == (-4, -3)
    world.sounds.move("radio", (5.1, -3))
    assert tick(world)["HeardSoundApparent"] == (5.1, -3)
    world.sounds.remove("radio")
    assert "HeardSoundApparent" in tick(world, 5)
    assert tick(world, 5.1) == {"HeardSoundDistance": math.inf}


def test_only_agents_with_a_wavelength_have_the_apparent_key():
    world = with_radio(doorway(wavelength=0))
    sounds = world.senses[0]
    world.agents.add("dog", (4, -3))
    world.blackboards["dog"]["HeardSoundApparent"] = "the game's own"
    assert (
        tick(world, agent="dog")["HeardSoundApparent"] == "the game's own" and world.arrays().walls[0].corners is None
    )
    with pytest.raises(TypeError, match="HeardSoundApparent must hold numbers"):
        sounds.configure_agents(["guard"], wavelength=0.68)
    world.blackboards["dog"]["HeardSoundApparent"] = (1, 1)
    assert "HeardSoundApparent" not in tick(world)

    sounds.configure_agents(["guard"], wavelength=0.68, damping=0.9)
    assert tick(world)["HeardSoundLoudness"] == pytest.approx(0.00730, abs=1e-5)
    assert world.blackboards.column("HeardSoundDistance")[1] == 8
    assert world.blackboards.column("HeardSoundApparent").mask.tolist() == [[False, False], [True, True]]
    sounds.configure_agents(["guard"], wavelength=0)
    assert "HeardSoundApparent" not in tick(world) and world.arrays().walls[0].corners is None


def test_a_margin_that_all_agents_share_is_a_scalar_and_so_holds_for_sources_too():
    world = doorway()
    world.senses[0].configure(margin=[0.5])
    assert world.senses[0].sense.outline_margin.tolist() == 0.5
    world.agents.add("dog", (0, 5))
    assert world.senses[0].sense.outline_margin[:2].tolist() == pytest.approx([0.5, 0.001])


def test_doors_open_with_no_bake_and_no_compilation_though_their_rows_move(bakes):
    world = with_radio(doorway(occlusion=0.25))
    world.agents.move("guard", (4, -13))
    world.sounds.move("radio", (-1, -13))
    world.walls.update_many(["near", "far"], weight=3)
    shut, compiled = tick(world), handle.perceive._cache_size()
    for _ in range(3):
        world.walls.add_many(range(30), (9, 9), size=(1, 1), owner="crowd")
        world.walls.remove_many(range(30))
    assert world.walls.row("door") == 2 and tick(world) == shut
    for opening in ({"weight": 0}, {"active": False}):
        world.walls.update("door", **opening)
        assert tick(world)["HeardSoundLoudness"] == pytest.approx(4 * shut["HeardSoundLoudness"])
        world.walls.update("door", weight=1, active=True)
        assert tick(world) == shut
    assert (len(bakes), handle.perceive._cache_size()) == (1, compiled)


def test_the_arrays_know_the_doors_by_the_worlds_rows():
    world = doorway()
    walls, _ = world.arrays().walls
    walls.update(weight=np.arange(walls.count) != world.walls.row("door"))
    with pytest.raises(ValueError, match="is not a door"):
        walls.update(weight=0)


def test_only_a_change_to_the_fixed_walls_bakes_again(bakes):
    world = doorway()
    walls = world.walls

    def baked_after(*_):
        bakes.clear()
        world.tick(0), world.tick(0)
        return bakes

    assert baked_after() == [7]
    assert not baked_after(walls.add_many(range(70), (9, 9), size=(1, 1), owner="dog"))
    assert not baked_after(walls.move(0, (3, 3)), world.agents.add("dog", (3, 3)))
    assert not baked_after(world.agents.remove("dog"), walls.remove_many(range(1, 70)))
    assert not baked_after(walls.update("near", weight=2, position=(0, -4.5)), setattr(world, "outline", pillar()))
    assert baked_after(walls.move("near", (1, -4.5)), walls.move("door", (0, -10.1))) == [7]
    assert baked_after(walls.update("near", active=False)) == [6]
    assert baked_after(walls.update("near", door=True)) == [7]
    assert baked_after(walls.update(0, owner=None)) == [8]
    assert baked_after(walls.remove_many(None)) == [4]
    assert not baked_after(walls.add("body", (0, 0), size=(1, 1), owner="dog"))
    assert baked_after(setattr(world, "outline_doors", [0])) == [4]
    assert not baked_after(setattr(world, "outline", world.outline.update(weight=[0, 1, 1, 1])))
    assert baked_after(setattr(world, "outline", world.outline.update(weight=[0, 0, 1, 1]))) == [3]
    assert not baked_after(setattr(world, "outline", None))
    assert not baked_after(world.senses[0].destroy(), walls.add("new", (0, 0), size=(1, 1)))


def test_a_baked_outline_brings_its_doors_and_its_bake(bakes):
    world = vx.World()
    world.outline = pillar().with_corners(doors=[1, 2])
    world.walls.add("body", (0, 0, 0), size=(1, 1, 1), owner="guard")
    world.add_sense(vx.Hearing(wavelength=2.4))
    assert world.arrays().walls[0].corners.graph.has_doors and (world.outline_doors, len(bakes)) == ((1, 2), 1)
    world.outline_doors = [True, False, False, False]
    world.outline = world.outline.update(weight=[0, 1, 1, 1])
    world.tick(0)
    assert (world.outline_doors, len(bakes)) == ((0,), 2)
    world.outline = vx.Outline.create(np.zeros((0, 2)), np.zeros((0, 2)))
    world.tick(1)
    assert world.outline_doors == ()


def test_3d_walls_need_a_height_and_the_refused_tick_loses_nothing():
    world = vx.World()
    world.agents.add("guard", (0, 0, 0))
    ears = world.add_sense(vx.Hearing(wavelength=2.4))
    world.tick(0)
    ears.signal.fire((1, 0, 0), kind="Step")
    world.walls.add("wall", (9, 0, 0), size=(1, 8, 8))
    with pytest.raises(ValueError, match=r"set world\.corner_height"):
        world.tick(1)
    assert world.time == 0
    world.corner_height = 3
    assert len(world.arrays().walls.corners.graph.corners) == 4
    world.corner_height = 50
    with pytest.warns(UserWarning, match="no wall has a corner at corner_height=50"):
        assert tick(world, 1)["HeardKind"] == "Step"


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("corner_height", math.nan, "one finite number"),
        ("corner_height", [1, 2], "one finite number"),
        ("storey", (1, -1), "each zero or more"),
        ("storey", 3, r"\(below, above\)"),
        ("outline_doors", [4], "has 4 edges"),
        ("outline_doors", [True], r"shape \[4\]"),
        ("outline_doors", [0.5], "rows of edges"),
    ],
)
def test_a_bad_setting_is_refused(name, value, cause):
    world = vx.World(corner_height=1)
    world.outline, world.outline_doors = pillar(), 2
    with pytest.raises((ValueError, TypeError), match=cause):
        setattr(world, name, value)
    assert (world.corner_height, world.storey, world.outline_doors) == (1, (6, 10), (2,))


def test_what_cannot_have_a_height_or_be_a_door():
    world = doorway()
    with pytest.raises(ValueError, match="three dimensions"):
        world.corner_height = 1
    with pytest.raises(ValueError, match="has no outline"):
        vx.World().outline_doors = [0]
    before = dict(world.walls)
    with pytest.raises(ValueError, match="cannot be a door"):
        world.walls.add("body", (0, 0), size=(1, 1), owner="guard", door=True)
    with pytest.raises(ValueError, match="cannot be a door"):
        world.walls.update_many(None, owner="guard", weight=2)
    assert dict(world.walls) == before


@pytest.mark.parametrize("how", ["save", "deepcopy", "pickle"])
def test_a_saved_or_copied_world_goes_on_alike(how, tmp_path, bakes):
    def twin_of(world):
        if how == "save":
            world.save(tmp_path / "world.json")
            return vx.World.restore(tmp_path / "world.json")
        return copy.deepcopy(world) if how == "deepcopy" else pickle.loads(pickle.dumps(world))

    world = with_radio(doorway(wavelength=0))
    world.senses[0].configure_agents(["guard"], wavelength=0.68, damping=0.9)
    world.tick(0)
    twin = twin_of(world)
    for each in (world, twin):
        each.agents.move("guard", (4, -9))
        each.walls.update("door", weight=0)
    assert tick(twin, 1) == tick(world, 1) and len(bakes) == 1 + (how == "save")

    world.senses[0].configure(wavelength=0)
    world.sounds.remove("radio")
    assert tick(twin_of(world), 9) == {"HeardSoundDistance": math.inf}

    tall = vx.World(corner_height=2.5)
    tall.outline, tall.outline_doors, tall.storey = pillar(), [3], (1, math.inf)
    twin = twin_of(tall)
    assert (twin.corner_height, twin.storey, twin.outline_doors) == (2.5, (1, math.inf), (3,))


def test_to_luau_warns_that_it_leaves_a_wavelength_out():
    sounds = doorway(wavelength=0).senses[0]
    plain = sounds.to_luau()
    sounds.configure_agents(["guard"], wavelength=1)
    for call in (sounds.to_luau, doorway().senses[0].to_luau, lambda: vx.to_luau(sounds.sense)):
        with pytest.warns(UserWarning, match="VluxyAI has no wavelength") as caught:
            assert set(call().splitlines()) <= set(plain.splitlines())
        assert [each.filename for each in caught] == [__file__]


def test_a_seeded_run_in_3d_agrees_with_the_reference():
    rng, world, model = np.random.default_rng(0), vx.World(corner_height=2), ref.World(corners=True, corner_height=2)
    world.storey = model.storey = (2, 3)
    options = {"wavelength": 2.4, "damping": 0.98, "occlusion": 0.1, "memory": 1}
    world.add_sense(vx.Sounds(**options, threshold=0.03))
    signals = world.add_sense(vx.Hearing(**options, range=150)).signal, ref.Signal()
    model.senses += [
        ref.SoundsSense(ref.SoundsOptions(**options, threshold=0.03)),
        ref.HearingSense(ref.HearingOptions(**options, range=150), signals[1]),
    ]

    def place():
        return tuple(rng.uniform((-20, 0, -20), (20, 6, 20)).astype(np.float32).tolist())

    def put_wall(id, position, size, **fields):
        world.walls.put(id, position, size=size, **fields)
        model.walls[id] = ref.Box(position, size, **fields)

    put_wall("north", (0, 3, 12), (1, 9, 20))
    put_wall("south", (0, 3, -22), (1, 9, 40))
    put_wall("lintel", (-10, 6, 0), (1, 3, 30))
    corners = [(8, -6), (12, -6), (12, 6), (8, 6)]
    world.outline, world.outline_doors = vx.Outline.create(corners, np.roll(corners, -1, 0)), [1, 3]
    edges = [ref.Edge(corners[row], corners[(row + 1) % 4], door=row % 2 == 1) for row in range(4)]
    bent = 0
    for step in range(12):
        put_wall("door", (0, 3, 0), (0.5, 9, 4.5), door=True, weight=step % 3)
        put_wall(("body", step % 4), place(), (4, 9, 4), owner=step % 8)
        edges[1::2] = [replace(edge, active=step % 2 == 0) for edge in edges[1::2]]
        world.outline = world.outline.update(active=[edge.active for edge in edges])
        model.walls |= dict(enumerate(edges))
        for id in range(6):
            model.agents[id] = ref.Agent(place(), id)
            world.agents.put(id, model.agents[id].position)
        model.sounds["radio"] = ref.Sound(place(), playing=step < 8)
        world.sounds.put("radio", model.sounds["radio"].position, playing=step < 8)
        noise = place()
        for signal in signals if step < 8 else ():
            signal.fire(noise, 2)
        world.tick(step / 2), model.tick(step / 2)
        for id, board in world.blackboards.items():
            assert dict(board) == {
                key: value if key == "HeardSound" else pytest.approx(value, rel=1e-4, abs=1e-4)
                for key, value in model.blackboards[id].items()
            }
            bent += sum(board.get(f"{key}Apparent") != board.get(f"{key}Position") for key in ("Heard", "HeardSound"))
    assert bent > 10


def test_shapes_and_terrain_are_baked_and_a_round_body_is_not(bakes):
    world = vx.World(corner_height=3)
    world.add_sense(vx.Sounds(**WAVE, threshold=1e-4))
    world.walls.add("rock", (0, 3, 30), size=(4, 4, 4), shape="wedge")
    world.terrain = vx.Terrain.from_heights([[0, 0, 0], [0, 12, 0], [0, 0, 0]], spacing=4, origin=(-4, 0, -4))
    world.outline = pillar()

    def baked_after(*_):
        bakes.clear()
        world.arrays()
        return bakes

    assert baked_after() == [6]
    arch = vx.Hulls([np.eye(3), -np.eye(3)])
    assert not baked_after(world.walls.add("body", (9, 9, 9), size=(1, 1, 1), owner="dog", shape=arch))
    assert not baked_after(setattr(world, "terrain", world.terrain.update(weight=2)))
    assert baked_after(world.walls.update("rock", shape="ball")) == [6]
    assert baked_after(
        setattr(world, "terrain", vx.Terrain.from_heights([[0, 0, 0], [0, 6, 0], [0, 0, 0]], 4, (-4, 0, -4)))
    )

    world.agents.add("guard", (6, 3, 0.5))
    world.sounds.add("radio", (-6, 3, 0.5), volume=1)
    board = tick(world)
    # At that height the hill's tip is at z = 2, and sound keeps a little clear of the ground.
    x, y, z = board["HeardSoundApparent"]
    assert (x, y) == pytest.approx((0, 3), abs=0.01) and 2 <= z < 2.5
    assert board["HeardSoundDistance"] == pytest.approx(2 * math.hypot(6, z - 0.5), abs=0.01)
