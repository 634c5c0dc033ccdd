"""PNG, PGM, and the maps of ROS."""

import io
import math
import struct
import zlib

import numpy as np
import pytest
import shapely
from PIL import Image

from vluxy_jax.io import FileError
from vluxy_jax.io.plans import read_plan

SOLID = np.array([[1, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1]], bool)  # as it is seen
ROS = (
    "image: map.pgm\nresolution: 0.5\norigin: [-1.0, 2.0, 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)


def picture(dark, light, dtype=np.uint8):
    return Image.fromarray(np.array([light, dark], dtype)[SOLID * 1])


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def with_palette(*colours):
    image = picture(1, 0)
    image.putpalette(colours)
    return image


def solid_cells(plan, cell_size=1, corner=(0, 0), shape=SOLID.shape):
    rows, columns = np.indices(shape)
    return (~plan.is_open((np.stack([columns, rows[::-1]], -1) + 0.5) * cell_size + corner)).tolist()


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 3
    return saved(picture(0, 255).rotate(180), exif=exif)


PICTURES = {
    "grey.png": saved(picture(127, 128)),
    "bits.PNG": saved(picture(False, True, bool)),
    "colour.png": saved(picture((0, 0, 255), (255, 255, 0))),
    "clear black.png": saved(picture((0, 0, 0, 255), (0, 0, 0, 0))),
    "faint.png": saved(picture((0, 140), (0, 120))),
    "palette.png": saved(with_palette(255, 255, 255, 90, 0, 0)),
    "clear palette.png": saved(with_palette(0, 0, 0, 0, 0, 0), transparency=0),
    "16 bits.png": saved(picture(32_000, 33_000, np.uint16)),
    "clear 16 bits.png": saved(picture(300, 7, np.uint16), transparency=7),
    "turned.png": turned_by_exif(),
    "binary.pgm": saved(picture(0, 254), "PPM"),
    "16 bits.pgm": b"P5 4 3 1000\n" + np.where(SOLID, 490, 510).astype(">u2").tobytes(),
    "text.pgm": b"P2\r\n# by hand\r\n4 3\r\n1\r\n0 0 1 1\r\n1 1 1 1\r\n1 1 1 0\r\n",
}


@pytest.mark.parametrize("name", PICTURES)
def test_dark_is_solid_and_the_top_row_is_highest(tmp_path, name):
    (tmp_path / name).write_bytes(PICTURES[name])
    plan = read_plan(tmp_path / name, cell_size=0.25)
    assert (plan.bounds, solid_cells(plan, 0.25)) == ((0, 0, 1, 0.75), SOLID.tolist())
    assert "4 by 3 pixels, each 0.25 m wide" in plan.notes[0]


def claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + PICTURES["grey.png"][24:29]
    return PICTURES["grey.png"][:12] + header + struct.pack(">I", zlib.crc32(header)) + PICTURES["grey.png"][33:]


DAMAGED = [
    ("a.png", claiming(10_000, 10_000), "limit of 67,108,864 cells"),
    ("a.png", claiming(10**6, 10**6), "limit of 67,108,864 cells"),
    ("a.pgm", b"P5 9000 9000 255\n", "limit of 67,108,864 cells"),
    ("a.png", PICTURES["grey.png"][:-25], "damaged or cut short"),
    ("a.pgm", PICTURES["binary.pgm"][:-2], "damaged or cut short"),
    ("a.png", b"picture", "not a picture in the PNG or PGM format"),
    ("a.png", saved(picture(0, 255), "JPEG"), "save it as PNG"),
    ("a.png", saved(picture(0, 100)), "every pixel is dark"),
    ("a.yaml", b"name: CI\n", "not a ROS map"),
    ("a.yaml", b"image: [", "not readable as YAML"),
    ("a.yaml", b"#" * 70_000, "limit of 65,536 bytes"),
    *(
        ("a.yaml", ROS.replace(*change).encode(), cause)
        for *change, cause in [
            ("map.pgm", "lost.pgm", "its image .*lost.pgm.*No such file"),
            ("map.pgm", "a.yaml", "its image .*this is a ROS map"),
            ("0.5", "0", "resolution must be above zero"),
            ("0.5", "0,050", "resolution must be a number"),
            ("[-1.0, 2.0, 0.0]", "3", "origin must be a list"),
            ("2.0", ".nan", "origin must be a number"),
            ("negate: 0", "negate: 2", "negate must be 0 or 1"),
            ("negate: 0", "mode: fuzzy", "mode must be one of"),
            ("origin", "orgin", "did you mean 'origin'"),
            ("0.196", "0.9", "must rise from 0 to 1"),
            ("0.196", "0", "no pixel of 'map.pgm' is free"),
        ]
    ),
]


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGED, ids=[cause for *_, cause in DAMAGED])
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / "map.pgm").write_bytes(PICTURES["binary.pgm"])
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read_plan(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "solid", "unknown"),
    [
        (("", ""), [1, 1, 1, 1, 1, 0], 2),
        (("0.196", "0.25"), [1, 1, 1, 1, 0, 0], 1),
        (("negate: 0", "negate: true"), [0, 0, 1, 1, 1, 1], 2),
        (("negate: 0", "mode: scale"), [1, 1, 1, 1, 1, 0], 2),
        (("negate: 0", "mode: raw"), [0, 0, 1, 1, 1, 1], 3),
        (("0.5", "5e-1  # metres"), [1, 1, 1, 1, 1, 0], 2),
        (("map.pgm", "/home/robot/maps/map.pgm"), [1, 1, 1, 1, 1, 0], 2),
    ],
)
def test_a_ros_map_is_open_only_where_it_is_free(tmp_path, change, solid, unknown):
    (tmp_path / "map.pgm").write_bytes(b"P5 6 1 255\n" + bytes([0, 10, 80, 128, 205, 254]))
    (tmp_path / "a.yml").write_text(ROS.replace(*change))
    plan = read_plan(tmp_path / "a.yml")
    assert (plan.bounds, solid_cells(plan, 0.5, (-1, 2), (1, 6))) == ((-1, 2, 2, 2.5), [solid])
    assert plan.notes[1].startswith(f"took {unknown} unknown cell")


def test_ros_takes_the_mean_of_the_colours_and_what_is_clear_as_unknown(tmp_path):
    pixels = [[(255, 255, 255, 255), (255, 255, 60, 255), (255, 255, 255, 0)]]
    (tmp_path / "map.png").write_bytes(saved(Image.fromarray(np.array(pixels, np.uint8))))
    (tmp_path / "a.yaml").write_text("image: map.png\nresolution: 1")
    assert solid_cells(read_plan(tmp_path / "a.yaml"), shape=(1, 3)) == [[0, 1, 1]]


@pytest.mark.parametrize("yaw", [0, 0.4, math.pi / 2, -2.5])
def test_a_ros_map_is_turned_about_its_origin(tmp_path, yaw):
    (tmp_path / "map.pgm").write_bytes(PICTURES["binary.pgm"])
    (tmp_path / "a.yaml").write_text(ROS.replace("-1.0, 2.0, 0.0", f"-100.1, 2.3, {yaw}"))
    plan = read_plan(tmp_path / "a.yaml")
    upright = shapely.box(0, 0, 2, 1.5) - shapely.box(0, 1, 1, 1.5) - shapely.box(1.5, 0, 2, 0.5)
    floor = shapely.affinity.translate(shapely.affinity.rotate(upright, yaw, (0, 0), use_radians=True), -100.1, 2.3)
    assert shapely.hausdorff_distance(plan.walkable, floor) < 1e-9
    assert plan.footprint.area == pytest.approx(3)
    points = np.random.default_rng(0).uniform(plan.bounds[:2], plan.bounds[2:], (200, 2))
    assert (plan.is_open(points) == shapely.contains_xy(floor, *points.T)).all()
    assert plan.is_open(plan.edges.mean(1)).all()  # on the faces of walls
    left = (plan.edges[:, 1] - plan.edges[:, 0])[:, ::-1] * (-0.01, 0.01)
    assert not plan.is_open(plan.edges.mean(1) + left).any()
