import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import vluxy_jax as vx
from tests.support.small_levels import FLOOR, HOSTILE, sound, write_house
from vluxy_jax.levels.sections import cut, ear_height
from vluxy_jax.plot.labels import short_names


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return vx.io.load_level(write_house(tmp_path_factory.mktemp("level") / "house.rbxl", sound(HOSTILE)))


def new_axes():
    return Figure().subplots()


def value_at(ax, x, z):
    image = ax.images[0]
    (x0, x1, z0, z1), cells = image.get_extent(), image.get_array()
    return cells[int((z - z0) / (z1 - z0) * cells.shape[0]), int((x - x0) / (x1 - x0) * cells.shape[1])]


def test_a_map_finds_its_height_and_extent_and_shows_the_loudness(house):
    ax = new_axes()
    assert vx.plot.loudness(vx.Sounds(occlusion=0.5), house, ax=ax, resolution=256) is ax
    assert f"height {FLOOR + 4.5}" in ax.get_title()
    assert -140 < ax.get_xlim()[0] < -100 and 100 < ax.get_ylim()[0] < 140  # z runs down the page
    assert value_at(ax, -50, 0) == pytest.approx(0.1, rel=0.03)
    assert value_at(ax, 25, 0) == pytest.approx(0.1, rel=0.05)
    assert value_at(ax, 50, 0) is np.ma.masked
    edge = ax.collections[0].get_paths()[0].vertices
    assert np.hypot(*edge.T).max() == pytest.approx(100, abs=2)


def test_winners_differ_in_colour_and_names_stay_text(house):
    scene = house.add_sounds([[-60, FLOOR + 4, 40]])
    ax = vx.plot.winners(vx.Sounds(), scene, ax=new_axes(), resolution=64)
    ax.figure.savefig(io.BytesIO(), format="png")  # a missing glyph would warn, and bad mathematics raise
    legend = ax.get_legend()
    colors = {
        text.get_text(): patch.get_facecolor() for text, patch in zip(legend.texts, legend.legend_handles, strict=True)
    }
    assert tuple(value_at(ax, -60, 40)) == colors["Added sound 1"]
    assert tuple(value_at(ax, 0, 0)) == colors[r"Cabinet._é\x1b[31m\$\frac{\$\n\u97f3"] != colors["Added sound 1"]
    assert "walls are ignored" in ax.get_title()


def test_the_reach_of_a_noise(house):
    noises = vx.Noises.create([[-500, FLOOR + 4.5, 0]], loudness=20)
    ax = vx.plot.loudness(vx.Hearing(), house, noises=noises, ax=new_axes(), resolution=128)
    assert value_at(ax, -800, 0) == pytest.approx(10, rel=0.05)
    assert value_at(ax, -1130, 0) is np.ma.masked


def test_a_sweep_shares_its_extent_and_scale(house):
    axes = vx.plot.sweep(vx.Sounds(), house, "threshold", [0.2, 0.05], axes=Figure().subplots(1, 2), resolution=64)
    assert [ax.get_title() for ax in axes] == ["threshold = 0.2", "threshold = 0.05"]
    assert axes[0].get_xlim() == axes[1].get_xlim() and axes[0].images[0].norm is axes[1].images[0].norm
    assert axes[1].images[0].get_array().count() / axes[0].images[0].get_array().count() == pytest.approx(16, rel=0.2)


@pytest.mark.parametrize("open_boundary", [False, True])
def test_a_plan_is_swept_in_decibels_and_heard_outside_only_if_open(tmp_path, open_boundary):
    np.save(tmp_path / "a.npy", [[0, 0, 0, 1, 0, 0, 0]] * 2)
    scene = vx.io.load_level(tmp_path / "a.npy", open_boundary=open_boundary).add_sounds([[1, 1]])
    view = {"axes": Figure().subplots(1, 2), "extent": (-2, 8, -2, 4), "resolution": 200}
    thin, thick = vx.plot.sweep(vx.Sounds(), scene, "wall_loss_db", [6.02, 20], **view)
    assert value_at(thin, 5, 1) == pytest.approx(0.125, rel=0.02)
    assert value_at(thick, 5, 1) is np.ma.masked
    assert (value_at(thin, -1, 1) is np.ma.masked) != open_boundary


def test_a_level_of_floors_alone_is_framed_and_outlined():
    scene = vx.io.Scene(vx.Walls.create([[500, 0, 0], [600, 0, 80]], [20, 1, 20]), vx.Emitters.create([]))
    ax = vx.plot.loudness(vx.Sounds(), scene, ax=new_axes(), resolution=16)
    assert ax.get_xlim() == (485, 615)
    assert [path.get_extents().x0 for drawn in ax.collections[:2] for path in drawn.get_paths()] == [490, 590]


def test_a_tilted_box_is_cut_where_the_plane_meets_it():
    half = np.sqrt(0.5)
    diamond = vx.Walls.create([[5, 0, 0]], [2, 2, 6], [[half, -half, 0], [half, half, 0], [0, 0, 1]])
    [polygon], _ = cut(diamond, 1)
    np.testing.assert_allclose([polygon.min(0), polygon.max(0)], [[6 - 2 * half, -3], [4 + 2 * half, 3]], atol=1e-5)
    assert not len(cut(diamond, 1.5)[0])


@pytest.mark.parametrize(
    ("heights", "ears"), [([3], 4.5), ([3, 23, 24], 24.5), ([-0.5], 4.5), ([200], 4.5), ([-90], -90), ([], 4.5)]
)
def test_ear_height_follows_the_storey_of_the_sources(heights, ears):
    floors_and_table = [[0, -0.5, 0], [0, 19.5, 0], [0, 1, 0]], [[99, 1, 99], [99, 1, 99], [4, 2, 4]]
    scene = vx.io.Scene(vx.Walls.create(*floors_and_table), vx.Emitters.create([]))
    assert ear_height(scene.walls, np.reshape([[0, height, 0] for height in heights], (-1, 3))) == ears


def test_short_names_tell_sounds_apart():
    paths = ["Workspace.Guard.Sword.Slash", "Workspace.Castle.Sword.Slash", "Workspace.A.B.C", "Workspace.A.B.C"]
    assert short_names(paths) == ["Guard…Slash", "Castle…Slash", "B.C", "B.C (2)"]


@pytest.mark.parametrize(
    ("sense", "options", "message"),
    [
        (vx.Hearing(), {}, "together with noises"),
        (vx.Sounds(threshold=[0.1, 0.2]), {}, "scalars"),
        (vx.Sounds(), {"extent": (1, 0, 0, 1)}, "extent must"),
        (vx.Sounds(), {"height": np.nan}, "height must"),
        (vx.Sounds(), {"resolution": 0}, "resolution must"),
    ],
)
def test_bad_arguments_are_named(house, sense, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        vx.plot.loudness(sense, house, ax=new_axes(), **options)
