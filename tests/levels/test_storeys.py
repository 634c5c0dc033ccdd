import numpy as np
import pytest
from matplotlib.figure import Figure

import vluxy_jax as vx
from tests.support.folders import SHARED
from tests.support.villa import box, screen, speaker, write_villa
from vluxy_jax.levels.sections import ear_height
from vluxy_jax.levels.storeys import floor_heights, storeys_of

NAN = np.nan


@pytest.fixture(scope="module")
def villa(tmp_path_factory):
    trigger = box("Trigger", (-20, -10), (0, 20), (-10, 10), CanCollide=False)
    path = write_villa(
        tmp_path_factory.mktemp("villa") / "villa.rbxl", speaker(), screen(20, name="Door"), trigger, ramp="WedgePart"
    )
    return vx.io.load_level(path, ignore_parts="Door")


def scene_of(walls):
    return vx.io.Scene(walls, vx.Emitters.create(np.zeros((0, 3))))


def test_a_house_has_a_storey_for_each_floor_and_its_roof(villa):
    ground, upstairs, roof = storeys_of(villa)
    assert [(each.number, each.height) for each in (ground, upstairs, roof)] == [(1, 0), (2, 12), (3, 25)]
    assert (upstairs.area, upstairs.extent, upstairs.high) == (40 * 34 + 14 * 6, (0, 40, -20, 20), 25)


@pytest.mark.parametrize(
    ("x", "z", "heights"),
    [
        (10, -10, [0, 12, 25]),
        (500, 500, [0, NAN, NAN]),
        (2000, 0, [NAN, NAN, NAN]),
        (40.5, 0, [NAN, NAN, 25]),  # in a wall
        (9, 17, [3, NAN, 25]),  # on the stairs
        (-45, 5, [2, NAN, NAN]),  # on the ramp
        (-45, 30, [8, NAN, NAN]),  # on the terrace that it leads to
        (-26, -36, [NAN, NAN, NAN]),  # a crate, which no stairs lead up
        (-15, 0, [0, NAN, NAN]),  # in a trigger
        (20, 0, [0, 12, 25]),  # in a door that is ignored
        (NAN, 0, [NAN, NAN, NAN]),
    ],
)
def test_each_storey_has_its_floor_where_one_can_stand(villa, x, z, heights):
    np.testing.assert_allclose([floor_heights(villa, each, x, z) for each in storeys_of(villa)], heights, atol=1e-3)


def test_a_map_follows_the_floor_and_leaves_the_rest_blank(villa):
    sense, view = vx.Sounds(occlusion=0.5, threshold=0.001), {"extent": (-64, 64, -64, 64), "resolution": 128}
    images = [
        ax.images[0].get_array()
        for ax in vx.plot.sweep(sense, villa, "storey", [1, 2], axes=Figure().subplots(1, 2), **view)
    ]
    ears = np.array([[-44.5, 4.2 + 4.5, 10.5], [-44.5, 12.5, 30.5], [30.5, 4.5, 0.5], [30.5, 16.5, 0.5]])
    drawn = [images[storey][int(z + 64), int(x + 64)] for storey, (x, _, z) in zip([0, 0, 0, 1], ears, strict=True)]
    np.testing.assert_allclose(drawn, villa.perceive(sense, ears).loudness, rtol=1e-4)
    assert (~images[1].mask).sum() == 40 * 34 + 16 * 6  # with the top two stairs
    with pytest.raises(ValueError, match="there is no storey 4: the level has 3"):
        vx.plot.loudness(sense, villa, storey=4)


def test_hills_are_one_storey_with_what_stands_on_them():
    x, z = np.meshgrid(*[np.arange(0, 129, 4.0)] * 2)
    hill = vx.Terrain.from_heights(x / 4 + 0 * z, spacing=4)
    dome = vx.Hulls([[[i, -1, k] for i in (-1, 1) for k in (-1, 1)] + [[0, 1, 0]]])
    position, size = (
        [[100, 25, 100], [100, 38, 100], [64, -5, 64], [20, 6, 20]],
        [[16, 4, 16], [16, 2, 16], [120, 2, 120], [20, 8, 20]],
    )
    scene = scene_of(vx.Walls.create(position, size, shape=["box", "box", "box", dome], terrain=hill))
    ground, upstairs = storeys_of(scene)  # and not the buried baseplate
    heights = floor_heights(scene, ground, [60, 120, 100, 20], [60, 10, 100, 20])
    np.testing.assert_allclose(heights, [15, 30, 27, 10], atol=0.02)
    assert upstairs.height == 39
    assert ear_height(scene.walls, [[60, 18, 60]]) == ear_height(hill, [[60, 0, 60]]) == 19.5


def test_a_level_with_no_floor_has_no_storeys():
    for count in (0, 1):
        assert storeys_of(scene_of(vx.Walls.create(np.zeros((count, 3)), [1, 10, 40]))) == ()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "heights"), [("roblox_npc.rbxl", [0, 22]), ("roblox_topdown.rbxl", [0])])
def test_the_storeys_of_real_levels(name, heights):
    if not (path := SHARED / "levels" / name).exists():
        pytest.skip("the real levels are not at ../shared/levels")
    assert [storey.height for storey in storeys_of(vx.io.load_level(path))] == pytest.approx(heights, abs=0.1)
