"""Files with no header: the usual order is read, and one that is likely in another is refused."""

import numpy as np
import pytest

from vluxy_jax.io import FileError
from vluxy_jax.io.trajectories import read_trajectories


def street(people, frame_step):
    """Columns of people who cross a square in pairs, with a row every 0.4 s, in order of frame."""
    rng = np.random.default_rng(people)
    id, row = np.indices((people, 20)).reshape(2, -1)
    start, velocity = rng.uniform(0, 15, (people, 2)), rng.normal(0, 0.4, (people, 2))
    position = start[id // 2] + 0.6 * (id % 2)[:, None] + velocity[id // 2] * row[:, None]
    position += rng.normal(0, 0.02, position.shape)
    frame = (row + 3 * (id // 2)) * frame_step
    order = np.lexsort((id, frame))
    return {"id": id[order] + 1, "frame": frame[order], "x": position[order, 0], "y": position[order, 1], "_": 0 * id}


def write(tmp_path, columns, order):
    np.savetxt(tmp_path / "a.txt", np.column_stack([columns[name] for name in order.split(",")]), "%.7e", "\t")
    return tmp_path / "a.txt"


@pytest.mark.parametrize("order", ["frame,id,x,y", "frame,id,x,_,y,_,_,_", "id,frame,x,_,y", "x,y,id,frame"])
@pytest.mark.parametrize(("people", "frame_step", "rate"), [(40, 10, 25), (40, 1, 2.5), (40, 6, 1), (1, 10, 25)])
def test_another_order_is_refused_until_it_is_named(tmp_path, order, people, frame_step, rate):
    columns = street(people, frame_step)
    path = write(tmp_path, columns, order)
    with pytest.raises(FileError, match="--columns frame,id,x,y"):
        read_trajectories(path, unit="m", frame_rate=rate)
    found = read_trajectories(path, unit="m", frame_rate=rate, columns=order)
    assert list(map(str, found.ids)) == [str(id + 1) for id in range(people)]
    assert found.frame.tolist() == columns["frame"].tolist()
    np.testing.assert_allclose(found.position, np.column_stack([columns["x"], columns["y"]]), rtol=1e-6)


ID, FRAME = np.indices((6, 30)).reshape(2, -1)
JITTER = np.random.default_rng(0).normal(0, 0.02, (2, len(ID)))
USUAL = {
    "a street": (street(40, 10), 25),
    "a street at too high a rate": (street(40, 1), 100),
    "abreast, with a row a second": ({"id": ID, "frame": FRAME, "x": 1.4 * FRAME, "y": 0.5 * ID}, 1),
    "cars": ({"id": ID, "frame": FRAME, "x": 1.2 * FRAME, "y": 3 * ID}, 25),
    "standing": ({"id": ID, "frame": FRAME, "x": ID + JITTER[0], "y": JITTER[1]}, 25),
    "one frame of a queue": ({"id": FRAME[:30], "frame": ID[:30], "x": 0.5 * FRAME[:30], "y": ID[:30]}, 25),
    "along the axis": ({"id": ID, "frame": FRAME, "x": ID + FRAME / 20, "y": 0 * ID}, 25),
}


@pytest.mark.parametrize("name", USUAL)
def test_the_usual_order_is_read(tmp_path, name):
    columns, rate = USUAL[name]
    path = write(tmp_path, columns | {"z": 1.2 + columns["id"] / 7 + columns["frame"] % 2 / 20}, "id,frame,x,y,z")
    found = read_trajectories(path, unit="m", frame_rate=rate)
    assert (found.ids.tolist(), found.frame.tolist()) == (sorted(set(columns["id"])), sorted(columns["frame"]))


def test_people_who_jump_about_need_a_header(tmp_path):
    path = write(tmp_path, {"id": ID, "frame": FRAME, "x": 200 * JITTER[0], "y": 200 * JITTER[1]}, "id,frame,x,y")
    with pytest.raises(FileError, match=r"would jump about at \d+ m/s.*--columns"):
        read_trajectories(path, unit="m", frame_rate=25)
    path.write_text("# id frame x y\n" + path.read_text())
    assert len(read_trajectories(path, unit="m", frame_rate=25).ids) == 6


@pytest.mark.parametrize("columns", ["", "id,x,y", "id,frame,x,x,y", "id,frame,time,x,y", "id,frame,x,y,speed"])
def test_the_names_are_checked(columns):
    with pytest.raises(ValueError, match="columns must name id, frame or time, x and y"):
        read_trajectories("a.txt", columns=columns)
