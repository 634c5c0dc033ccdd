"""The formats that PedPy reads, with PedPy as the judge, and files that give times."""

import gzip
import json

import h5py
import numpy as np
import pytest

from tests.support.folders import SHARED
from vluxy_jax.io import FileError, opening
from vluxy_jax.io.trajectories import read_trajectories

PLANS = SHARED / "plans"
ROWS = [(3, 0.5, 1.0, 2.0), (3, 1.0, 1.5, 2.0), (3, 1.5, 2.0, 2.5), (8, 1.0, 5.0, 5.0), (8, 1.5, 5.0, 4.5)]


def lines(template):
    return "".join(template.format(id=id, t=t, x=x, y=y) + "\n" for id, t, x, y in ROWS)


TEXTS = {
    "viswalk": "$VISION\n* File: C:\\hall.inpx\n*\n* PedType;No;SimSec;CoordCentX;CoordCentY\n* Type;Number\n"
    "$PEDESTRIAN:PEDTYPE;NO;SIMSEC;COORDCENTX;COORDCENTY;COORDCENT\n" + lines("100;{id};{t};{x};{y};{x} {y} 0.000"),
    "vadere": "#IDXCOL=2,DATACOL=4,SEP=' '\npedestrianId simTime startX-PID1 startY-PID1 endX-PID1 endY-PID1\n"
    + lines("{id} {t} {x} {y} 0 0"),
    "crowdit": "time,pedID,posX,posY\n" + lines("{t},{id},{x},{y}"),
    "pathfinder_csv": '"t","id","name","active","x","y"\n"s","","","","m","m"\n' + lines('{t},{id},"001",1,{x},{y}'),
    "pathfinder_json": json.dumps(
        {who: {t: {"position": {"x": x, "y": y}} for id, t, x, y in ROWS if id == who} for who in (3, 8)}
    ),
}


def rows_of(found):
    rows = np.column_stack([found.ids[found.person], found.frame, found.position])
    return rows[np.lexsort(rows.T[1::-1])]


def check_against_pedpy(found, path, format, **arguments):
    import pedpy

    theirs = getattr(pedpy, f"load_trajectory_from_{format}")(trajectory_file=path, **arguments)
    assert (found.frame_rate, found.ids.dtype.kind) == (theirs.frame_rate, "i")
    wanted = theirs.data.sort_values(["id", "frame"])[["id", "frame", "x", "y"]].to_numpy(np.float64)
    np.testing.assert_allclose(rows_of(found), wanted, rtol=0, atol=1e-8)


@pytest.mark.parametrize("format", TEXTS)
def test_a_simulator_is_known_by_its_content(tmp_path, format):
    path = tmp_path / "run"
    path.write_text(TEXTS[format])
    check_against_pedpy(read_trajectories(path), path, format, **{"frame_rate": 2} if format == "vadere" else {})
    assert rows_of(read_trajectories(path, unit="m", frame_rate=4))[:2].tolist() == [[3, 2, 1, 2], [3, 3, 1.25, 2]]


def test_viswalk_writes_decimal_points_between_its_semicolons(tmp_path):
    path = tmp_path / "a.pp"
    path.write_text("$VISION\n$PEDESTRIAN:NO;SIMSEC;COORDCENTX;COORDCENTY\n1;1;1.234;2.345\n1;2;1.334;2.345\n")
    check_against_pedpy(read_trajectories(path), path, "viswalk")


@pytest.mark.skipif(not PLANS.is_dir(), reason="../shared/plans is absent")
@pytest.mark.filterwarnings("ignore::ResourceWarning")  # PedPy leaves its database open
@pytest.mark.parametrize(
    ("name", "format", "unit", "rate"),
    [
        ("bottleneck_040_c_56.txt", "txt", "m", 25),
        ("corner_traj.txt", "txt", "m", 16),
        ("uo-050-180-180.txt", "txt", "cm", 16),
        ("uni_corr_500_01.txt", "txt", "m", 25),
        ("jupedsim_sim.sqlite", "jupedsim_sqlite", "m", 25),
        ("single_file.h5", "ped_data_archive_hdf5", None, None),
        ("crowdit.csv.gz", "crowdit", None, None),
        ("pathfinder.csv", "pathfinder_csv", None, None),
        ("pathfinder.csv", "pathfinder_csv", "m", 1),
        ("vadere.traj", "vadere", None, None),
        ("vadere.traj", "vadere", "m", 24),
    ],
)
def test_real_files_agree_with_pedpy(name, format, unit, rate):
    import pedpy

    arguments = {"frame_rate": rate or 10} if format == "vadere" else {}
    if format == "txt":
        theirs = pedpy.TrajectoryUnit.METER if unit == "m" else pedpy.TrajectoryUnit.CENTIMETER
        arguments = {"default_unit": theirs, "default_frame_rate": rate}
    found = read_trajectories(PLANS / name, unit=unit, frame_rate=rate)
    check_against_pedpy(found, PLANS / name, format, **arguments)


def timed(tmp_path, times, header="id,t,x (m),y (m)", **arguments):
    """One person, whose x is the number in the column of times."""
    (tmp_path / "a.csv").write_text("\n".join([header, *(f"1,{time},{time},0" for time in times)]))
    return read_trajectories(tmp_path / "a.csv", **arguments)


@pytest.mark.parametrize(
    ("times", "rate", "frames"),
    [
        ([0, 0.4, 0.8, 2.0], 2.5, [0, 1, 2, 5]),
        ([0, 5, 10], 0.2, [0, 1, 2]),
        (np.round(np.arange(40) / 30, 2), 30, list(range(40))),
        (1.7e9 + np.arange(3) / 25, 25, [42_500_000_000, 42_500_000_001, 42_500_000_002]),
        ([*range(12), 11.2], 1, list(range(12))),
        ([0.25, 0.62, 0.71], 11, [3, 4, 5, 6, 7]),
        ([0.26, 0.63], 10, [3, 4, 5, 6]),
        ([3], 1, [3]),
    ],
)
def test_times_need_no_frame_rate(tmp_path, times, rate, frames):
    found = timed(tmp_path, times)
    assert (found.frame_rate, found.frame.tolist()) == (pytest.approx(rate), frames)
    np.testing.assert_allclose(found.position[:, 0], found.frame / rate, rtol=0, atol=0.004)


def test_resampling_keeps_an_absence_and_loses_nobody(tmp_path):
    found = timed(tmp_path, [0, 1, 2, 6, 7], frame_rate=2)
    assert found.position[:, 0].tolist() == [0, 0.5, 1, 1.5, 2, 6, 6.5, 7]
    assert timed(tmp_path, [10.1, 10.2], frame_rate=1).frame.tolist() == [10]


@pytest.mark.parametrize("start", [0.1, 0.5, 1.7e9 + 0.3])
def test_a_clock_that_starts_off_the_beat_keeps_its_times_and_absences(tmp_path, start):
    found = timed(tmp_path, start + np.array([0, 1, 2, 3, 60, 61, 62]))
    seconds = found.frame / found.frame_rate
    np.testing.assert_allclose(seconds, found.position[:, 0], rtol=0, atol=1e-5)
    assert np.diff(seconds).max() == pytest.approx(57, abs=0.11)


@pytest.mark.parametrize("rate", [2, 10])
def test_somebody_who_waits_in_vadere_is_there_even_if_steps_keep_a_beat(tmp_path, rate):
    path = tmp_path / "a.traj"
    path.write_text(TEXTS["vadere"] + "8 6 5 4 0 0\n")
    check_against_pedpy(read_trajectories(path, frame_rate=rate), path, "vadere", frame_rate=rate)


def test_times_and_lengths_in_other_units(tmp_path):
    found = timed(tmp_path, [500, 1000], "id,Time [ms],x,y\n,,ft,ft")
    assert (found.frame_rate, found.frame.tolist()) == (2, [1, 2])
    assert found.position[:, 0] == pytest.approx([152.4, 304.8])
    assert timed(tmp_path, [500, 1000], "# id t/ms x/m y/m", columns="id,t,x,y").frame_rate == 2
    assert timed(tmp_path, [0.5, 1], "id,Time (secs),x/m,y/m").frame_rate == 2
    (tmp_path / "a.txt").write_text("# id time x y\n1 0 0 0\n1 2 1 0\n")
    assert read_trajectories(tmp_path / "a.txt", unit="m").frame_rate == 0.5
    (tmp_path / "a.traj").write_text(TEXTS["vadere"])
    assert read_trajectories(tmp_path / "a.traj", unit="cm").position[0].tolist() == [0.01, 0.02]


@pytest.mark.parametrize(
    ("times", "arguments", "cause"),
    [
        ([0, 1, 1], {}, "id '1' has more than one position at time 1"),
        ([0, 1e9], {"frame_rate": 25}, "limit of 50,000,000 rows; pass a lower --frame-rate"),
        ([0, 1e9], {"frame_rate": 1e300}, "over 15 digits"),
        ([0, 1], {"header": "id,t (h),x/m,y/m"}, "times are in 'h'"),
        ([0, 1], {"header": "id,t,x,y"}, r"does not give its unit; pass --unit m\|cm\|mm$"),
    ],
)
def test_times_that_cannot_be_used(tmp_path, times, arguments, cause):
    with pytest.raises(FileError, match=cause):
        timed(tmp_path, times, **arguments)


def archive(path, names=("frame", "id", "x", "y"), **attributes):
    with h5py.File(path, "w") as file:
        file["trajectory"] = np.array([(0, 7, 100, 200), (1, 7, 150, 200)], [(name, "f4") for name in names])
        file["trajectory"].attrs.update(attributes)
    return path


def test_hdf5_takes_its_unit_and_rate_from_the_file_or_the_user(tmp_path):
    for found in (
        read_trajectories(archive(tmp_path / "a", fps=np.float32(29.97), x="x-coordinate (centimeter [cm])")),
        read_trajectories(archive(tmp_path / "b"), unit="cm", frame_rate=29.97),
    ):
        assert (found.frame_rate, str(found.ids[0]), found.position.tolist()) == (29.97, "7", [[1, 2], [1.5, 2]])


def test_damaged_containers(tmp_path, monkeypatch):
    def written(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    with h5py.File(tmp_path / "other.h5", "w") as other, h5py.File(tmp_path / "hollow.h5", "w") as hollow:
        other["walks"] = [1]
        hollow.create_dataset("trajectory", (10**10,), [(name, "f8") for name in ("id", "frame", "x", "y")])
    whole = archive(tmp_path / "whole.h5", fps=25).read_bytes()
    monkeypatch.setattr(opening, "UNPACKED_BYTES", 100_000)
    for path, cause in [
        (tmp_path / "other.h5", "no dataset called trajectory"),
        (tmp_path / "hollow.h5", "states 10,000,000,000 rows"),
        (archive(tmp_path / "who.h5", ("frame", "who", "x", "y")), "no column of numbers called id"),
        (written("cut.h5", whole[:900]), "not a readable HDF5 file"),
        (written("a.h5.gz", gzip.compress(whole)), "an HDF5 file, compressed with gzip; unpack it"),
        (written("cut.csv.gz", gzip.compress(TEXTS["crowdit"].encode())[:-9]), "damaged or cut short"),
        (written("long.csv.gz", gzip.compress(b"\n" * 200_000)), "limit of 100,000 bytes"),
        (written("cut.json", TEXTS["pathfinder_json"][:-9].encode()), "not whole JSON"),
        (written("other.json", b'{"name": "hall"}'), "not Pathfinder's"),
        (written("far.json", TEXTS["pathfinder_json"].replace("4.5", '"far"').encode()), "occupant '8' at time '1.5'"),
    ]:
        with pytest.raises(FileError, match=cause):
            read_trajectories(path)
    with pytest.raises(FileError, match="names its own columns; leave out --columns"):
        read_trajectories(tmp_path / "whole.h5", columns="id,frame,x,y")
