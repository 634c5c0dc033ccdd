import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

from tests.support.folders import SHARED, TESTS
from vluxy_jax.io.errors import FileError
from vluxy_jax.io.trajectories import Trajectories, containers, read_trajectories

PLANS = SHARED / "plans"
REAL = {
    "bottleneck_040_c_56.txt": {},
    "corner_traj.txt": {"unit": "m"},
    "uo-050-180-180.txt": {"unit": "cm", "frame_rate": 16},
    "uni_corr_500_01.txt": {"unit": "m"},
    "single_file_n34.csv": {"unit": "m", "frame_rate": 25},
    "jupedsim_sim.sqlite": {},
}

ROWS = [(40, 10, 1.5, -2.0), (40, 15, 2.5, -2.0), (7, 15, 0.25, 3.0)]
TEXT = "40 10 1.5 -2 1.8\n40\t15\t2.5\t-2\t1.8\n7 15 0.25 3 1.7\n"
CENTIMETRES = "40 10 150 -200\n40 15 250 -200\n7 15 25 300\n"
CSV = "id,frame,x,y\n40,10,1.5,-2\n40,15,2.5,-2\n7,15,0.25,3\n"
BOTH = {"unit": "m", "frame_rate": 25}


def read(tmp_path, text, **arguments):
    path = tmp_path / "walk.txt"
    path.write_bytes(text.encode())
    return read_trajectories(path, **arguments)


def check(found):
    assert (found.ids.tolist(), found.person.tolist(), found.frame.tolist()) == ([7, 40], [1, 0, 1], [10, 15, 15])
    assert found.position.tolist() == [[1.5, -2], [0.25, 3], [2.5, -2]]
    assert (found.frame_rate, found.frame_step) == (25, 5)


def fill(file, rows=ROWS):
    with file:
        file.execute("create table geometry as select 'POLYGON ((0 -5, 5 -5, 5 5, 0 5, 0 -5))' as wkt")
        file.execute("create table metadata as select 'fps' as key, '25.0' as value")
        file.execute("create table trajectory_data (id integer, frame integer, pos_x real, pos_y real)")
        file.executemany("insert into trajectory_data values (?, ?, ?, ?)", rows)


def database(path, rows=ROWS):
    with closing(sqlite3.connect(path)) as file:
        fill(file, rows)
    return path


@pytest.mark.skipif(not PLANS.is_dir(), reason="../shared/plans is absent")
@pytest.mark.parametrize("name", REAL)
def test_real_files_have_their_recorded_facts(name):
    (facts,) = (entry["facts"] for entry in json.loads((PLANS / "manifest.json").read_text()) if entry["file"] == name)
    found = read_trajectories(PLANS / name, **REAL[name])
    counts = len(found.frame), len(found.ids), len(np.unique(found.frame))
    assert counts == (facts["rows"], facts["ids"], facts["frames"])
    assert [str(found.frame_step)] == list(facts["frame_steps"])
    as_written = found.position * (100 if REAL[name].get("unit") == "cm" else 1)
    np.testing.assert_allclose([as_written.min(0), as_written.max(0)], [facts["xy_min"], facts["xy_max"]])


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (TEXT, BOTH),
        ("# framerate: 25 fps\n# id frame x/m y/m z/m\n" + TEXT, {}),
        ("\ufeff#framerate:25.00\r\n\r\n#X,Y,Z: the agents coordinates (in metres)\r\n" + TEXT, BOTH),
        ("# run in main hall, heights in m\n# fps = 25\n# id frame x/cm y/cm\n" + CENTIMETRES, {}),
        ("# id frame x/mm y/mm\n40 10 1500 -2000\n40 15 2500 -2000\n7 15 250 3000\n", {"frame_rate": 25}),
        ("# frame id x/m y/m\n10 40 1.5 -2\n15 40 2.5 -2\n15 7 0.25 3\n", {"frame_rate": 25}),
        ("# PersID\tFR\tX\tY\tZ\n" + TEXT.replace(" ", "\t").replace(".", ","), BOTH),
        (
            "# columns: id frame x y z\n# each row has an id, a frame, x and y\n# framerate: 25/s\n" + TEXT,
            {"unit": "m"},
        ),
        ("# x, y and z are where the head is in each frame\n" + TEXT, BOTH),
        ("# id frame x y height in cm\n" + TEXT, BOTH),
        ("# x and y are given in cm\n" + CENTIMETRES, {"frame_rate": 25}),
        ("# run id frame x y\n1 40 10 1.5 -2\n1 40 15 2.5 -2\n1 7 15 0.25 3\n", BOTH),
        ("id frame x (m) y (m) z (m)\n" + TEXT, {"frame_rate": 25}),
        (CSV, BOTH),
        (CSV.replace("\n40,", "\n4.000000e+01,"), BOTH),
        ('040 10 1.5 -2 # enters\n#gap, "long\n040 15 2.5 -2\n007 15 0.25 3\n', BOTH),
        ("id,frame,x,y\n,,[cm],[cm]\n" + CENTIMETRES.replace(" ", ","), {"frame_rate": 25}),
        ("id,frame,t,time,x,y\n40,10,0,0,1.5,-2\n40,15,1,1,2.5,-2\n7,15,1,1,0.25,3\n", BOTH),
        ("# id frame x y time\n" + TEXT, BOTH),
        ("10 40 1.5 0 -2 9\n15 40 2.5 0 -2 9\n15 7 0.25 0 3 9\n", BOTH | {"columns": "frame,id,x,_,y"}),
        ("10,40,1.5,-2\n15,40,2.5,-2\n15,7,0.25,3\n", BOTH | {"columns": ["Frame", " ID", "x", "y"]}),
        ("Run 3, 25 fps\n\n1,5;-2;40;10\n2,5;-2;40;15\n0,25;3;7;15\n", {"unit": "m", "columns": "x,y,id,frame"}),
        ("40, 10, 1.5, -2\n40, 15, 2.5, -2\n7, 15, 0.25, 3\n", BOTH | {"columns": "id,frame,x,y"}),
        (CSV.replace("id,frame,x,y", "who,when,east,north"), BOTH | {"columns": "id,frame,x,y"}),
        (CSV, BOTH | {"columns": "id,frame,x,y"}),
        (CSV.replace("\n40,", "\n40.0,"), BOTH),
        ("Run 3, 25 fps\n\nID;Frame;X (cm);Y (cm)\n" + CENTIMETRES.replace(" ", ";"), {}),
    ],
)
def test_every_spelling_gives_the_same_trajectories(tmp_path, text, arguments):
    check(read(tmp_path, text, **arguments))


def test_a_database_longer_than_a_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(containers, "BATCH_ROWS", 2)
    check(read_trajectories(database(tmp_path / "run #1?.sqlite")))


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (TEXT, {}, r"does not give its unit or its frame rate; pass --unit m\|cm\|mm and --frame-rate"),
        (CSV, {"unit": "m"}, "does not give its frame rate; pass --frame-rate"),
        ("# framerate: 25\n# filmed in main hall\n" + TEXT, {}, "does not give its unit; pass --unit"),
        ("# framerate: 30000/1001\n" + TEXT, {"unit": "m"}, "does not give its frame rate"),
        ("# framerate: 16\n" + TEXT, BOTH, "frame rate is 16, not 25"),
        ("# framerate: 0\n" + TEXT, {"unit": "m"}, "above zero"),
        ("# id frame x/cm y/cm\n" + TEXT, BOTH, "unit is cm, not m"),
        (CSV.replace("x,y", "x (px),y (px)"), BOTH, "positions are in 'px'"),
        ("# id frame x/px y/px\n" + TEXT, BOTH, "positions are in 'px'"),
        ("# framerate: 12.5/s\n" + TEXT, BOTH, "frame rate is 12.5, not 25"),
        ("# frame walker x y z\n" + TEXT, BOTH, "no column is called id"),
        (TEXT[:-8], BOTH, "line 3 has 3 values, but line 1 has 5"),
        (TEXT.replace("0.25", "far"), BOTH, "line 3, column x: 'far' must be a finite number"),
        (TEXT.replace("0.25", "1e300"), BOTH, r"line 3, column x: '1e\+300' must be between"),
        (TEXT.replace("7 15", "7 15.5"), BOTH, "a frame must be a whole number.*--columns"),
        (TEXT.replace("7 15", "7.5 15"), BOTH, "an id must be a whole number, not '7.5'.*--columns"),
        (CSV.replace("7,15", "7,15.5"), BOTH, "whole number"),
        (CSV.replace("7,15", "40,15"), BOTH, "id '40' has more than one position in frame 15"),
        (CSV.replace("7,15", ",15"), BOTH, "line 4 has no id"),
        ("# id frame x y\n", BOTH, "no rows"),
        (CSV.partition("\n")[2], BOTH, "no header was found.*--columns"),
        (CSV.replace("frame", "when"), BOTH, "no column is called frame or time"),
        (CSV, BOTH | {"columns": "frame,id,x,y"}, "line 1 is a header that puts id elsewhere"),
        (TEXT, BOTH | {"columns": "id,frame,x,_,_,y"}, "no line near the top has 6 cells"),
        (TEXT.replace("40 10", "#DIV/0! 10"), BOTH | {"columns": "frame,id,x,y"}, "line 1, column frame"),
        ("#REF!,1,0,0\n2,1,0,0\n", BOTH | {"columns": "frame,id,x,y"}, "line 1, column frame"),
        (TEXT.replace("1.5", "far"), BOTH | {"columns": "id,frame,x,y"}, "line 1, column x"),
    ],
)
def test_nothing_is_guessed(tmp_path, text, arguments, cause):
    with pytest.raises(FileError, match=rf"walk\.txt: .*{cause}"):
        read(tmp_path, text, **arguments)


def test_damaged_databases(tmp_path):
    cut = database(tmp_path / "cut.sqlite")
    cut.write_bytes(cut.read_bytes()[:5000])
    garbled = database(tmp_path / "garbled.sqlite")
    garbled.write_bytes(garbled.read_bytes().replace(b"CREATE TABLE metadata", b"CREATE \x94ABLE metadata"))
    for path, cause in [
        (garbled, "list of tables is damaged"),
        (database(tmp_path / "far.sqlite", [(1, 1, 1e300, 0)]), r"in frame 1: x must be between .* not 1e\+300"),
        (database(tmp_path / "word.sqlite", [(1, 1, "far", 0)]), "numbers for x and y"),
        (cut, "not a readable JuPedSim file"),
        (database(tmp_path / "empty.sqlite", []), "no positions"),
        (database(tmp_path / "null.sqlite", [*ROWS, (None, 1, 0, 0)]), "whole id"),
    ]:
        with pytest.raises(FileError, match=cause):
            read_trajectories(path)


def test_ids_stay_as_written_and_a_lost_position_is_nan(tmp_path):
    found = read(tmp_path, "id,frame,x,y\n007,1,0,0\n7,1,,\nAnn,1,NaN,1\n", **BOTH)
    assert found.ids.tolist() == ["007", "7", "Ann"]
    assert np.isnan(found.position[:, 0]).tolist() == [False, True, True]
    found = read(tmp_path, "id frame x y\n1 1 -inf 0\n1 2 1.234 1.234.567\n", **BOTH)
    np.testing.assert_array_equal(found.position, [[np.nan, 0], [1234, 1234567]])
    assert read(tmp_path, "id,frame,x,y\n9007199254740993,1,0,0\n", **BOTH).ids.tolist() == [9007199254740993]


def test_the_first_row_of_a_table_with_no_header_is_not_taken_for_a_title(tmp_path):
    for first, ids in (("#1,1,0,0", ["#1", "b"]), ("a,1,,", ["a", "b"])):
        assert read(tmp_path, f"{first}\nb,1,0,0\n", **BOTH, columns="id,frame,x,y").ids.tolist() == ids


def test_only_hdf5_needs_an_extra_and_it_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pedpy", None)
    monkeypatch.setitem(sys.modules, "h5py", None)
    check(read(tmp_path, CSV, **BOTH))
    check(read(tmp_path, TEXT, **BOTH))
    check(read_trajectories(database(tmp_path / "run")))
    with pytest.raises(ImportError, match=r"pip install 'vluxy-jax\[all\]'"):
        read_trajectories((TESTS / "reports") / "walk.h5")


def test_ids_that_are_whole_floats_are_integers():
    assert list(map(str, Trajectories.create([7.0, 2.0], [0, 0], np.zeros((2, 2)), 25).ids)) == ["2", "7"]
    assert Trajectories.create([7.5, 2.0], [0, 0], np.zeros((2, 2)), 25).ids.tolist() == [2, 7.5]


def test_arrays_are_checked():
    with pytest.raises(ValueError, match=r"shapes \[N\], \[N\] and \[N, 2\]"):
        Trajectories.create([1, 2], [0], [[0, 0]], 25)
