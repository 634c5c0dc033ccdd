import csv
import math
import random
import re
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vluxy_jax.io import tables
from vluxy_jax.io.errors import FileError
from vluxy_jax.io.tables import read_table, write_table
from vluxy_jax.io.trajectories import read_trajectories

CLEAN = "x,y,heard\n1.5,-2,1\n1234.25,0.125,0\n"
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "x  y heard\n 1.5 -2\t1\n1234.25   0.125 0 \n",
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'x,y,heard\n"1,5",-2,1\n"1234,25","0,125",0\n',
    "thousands": 'x,y,heard\n1.5,\u22122,1\n"1,234.25",0.125,0\n',
    "German thousands": "sep=;\nx;y;heard\n1,5;-2;1\n1.234,25;0,125;0\n",
    "French thousands": "x;y;heard\n1,5;-2;1\n1\u202f234,25;0,125;0\n",
    "title": 'Points by x y,,\n"Second floor, east",,\n\n' + CLEAN,
    "empty rows": "x,y,heard\n\n1.5,-2,1\n,,\n  \n# a note\n1234.25,0.125,0\n,,\n",
    "order and case": " Heard , Y , X \nyes, -2, 1.5\nFALSE, 0.125, 1234.25\n",
    "extra columns": ',x,note,y,heard\n0,1.5,"two\nlines; a, b",-2,TRUE\n1,1234.25,,0.125,No\n',
    "trailing commas": "x,y,heard\n1.5,-2,1,\n1234.25,0.125,0,\n",
    "units": CLEAN.replace("x,y", "# X (m),y [m]"),
    "spaces and units": "x (m) y [metres] heard\n1.5 -2 1\n# a note\n1234.25 0.125 0\n",
    "comments with commas": "x,y,heard (yes/no)\n# east wing, 2, 3\n1.5,-2,1\n#later,,\n1234.25,0.125,0\n",
    "names with a hash": "name,x,y,heard\n#1,1.5,-2,1\n#2,1234.25,0.125,0\n# old,9,9,1\n",
    "totals": "name,x,y,heard\na,1.5,-2,1\nb,1234.25,0.125,0\nTotal,1235.75,-1.875,1\n",
    "quotation marks in comments": 'x,y,heard\n# moved, "east" wing\n1.5,-2,1\n # 5" off, "or so\n1234.25,0.125,0\n',
    "a hash in a quoted cell": 'note,x,y,heard\n"see\n# 2",1.5,-2,1\n,1234.25,0.125,0\n',
    "a total in words": CLEAN + "Total: 2 desks\nTOTAL 2 desks,,\nSubtotal (east),1,2\nTotal desks,2,2\n",
    "a name like a total": "name,x,y,heard\nTotal Fitness,1.5,-2,1\nTotally,1234.25,0.125,0\nTotal of 2 desks\n",
    "a row of units": CLEAN.replace("heard\n", "heard\n[m],[m],\n"),
    "a row of no units": CLEAN.replace("heard\n", "heard\n-,-,\n"),
    "header again": "x,y,heard\n1.5,-2,1\nx,y,heard\n1234.25,0.125,0\n",
}


def read(tmp_path, content):
    path = tmp_path / "points.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, ["x", "y"], ["heard", "z"])
    assert not table.has("z")
    x, y = table.numbers("x").tolist(), table.numbers("y").tolist()
    return x, y, table.has("heard") and table.flags("heard").tolist()


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    assert read(tmp_path, SAVED[form]) == ([1.5, 1234.25], [-2, 0.125], [True, False])


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x,y\n1.234,2\n", 1.234),
        ("x;y\n1,234;2\n", 1.234),
        ("x;y\n1.234;2.5\n", 1.234),
        ("x;y\n1.234;2,5\n", 1234),
        ('x,y\n"1,234",2.5\n', 1234),
    ],
)
def test_the_other_numbers_or_the_delimiter_settle_the_decimal_mark(tmp_path, text, x):
    assert read(tmp_path, text)[0] == [x]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("1,2\n3,4\n", "no header.*x, y"),
        ("x,z\n1,2\n", "no column is called y"),
        ("x,y\n", "no rows"),
        ("x,y,X\n1,2,3\n", "more than one column is called x"),
        ("x (cm),y (cm)\n1,2\n", "column x is in 'cm'"),
        ("x,y\ncm,cm\n1,2\n", "column x is in 'cm'"),
        ("x,y\n1,5,2,5\n", "line 2 has 4 cells.*decimal commas"),
        ("x,y\n1,2\n3", "line 3 has 1 cell, but the header on line 1 has 2"),
        ("x,y\n1;2\n", "'1;2' is cut short, or is not separated as the header is"),
        ("x y z\n1 2 3\n2 3\n", "line 3 has 2 cells"),
        ("x (cm) y (cm)\n1 2\n", "column x is in 'cm'"),
        ("x (studs),y (studs)\n1,2\n", "column x is in 'studs'; convert it to metres"),
        ("title\nx,y\n1,2\n\n3,\n", "line 5, column y: an empty cell"),
        ("x,y\n1,nan\n", "'nan' must be a finite number"),
        ("x,y\n1,1e999\n", "must be a finite number"),
        ("x,y\n1,1_0\n", "must be a finite number"),
        ("x,y\n#N/A,2\n", "line 2, column x"),
        ("x;y\n1.234;2\n", "could be 1.234 or 1234"),
        ('x,y\n"1,234",2\n', "could be 1.234 or 1234"),
        ("x;y\n1,234;2.5\n1;2,5\n", "could be 1.234 or 1234"),
        ("x,y,heard\n1,2,maybe\n", "'maybe' must be yes or no"),
        ('x,y,note\n1,2,"open\n3,4,\n', "quotation mark"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param("x" * (2 << 20), "past the limit", id="endless line"),
        pytest.param(("1" * 100_000 + "\n") * 3 + CLEAN, "no header", id="endless title"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(FileError, match=rf"points\.csv: .*{cause}"):
        read(tmp_path, content)


def test_points_in_space_are_in_studs(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("x (studs),y,z\n1,2,3\n")
    assert read_table(path, ["x", "y", "z"]).numbers("x").tolist() == [1]
    path.write_text("x (m),y,z\n1,2,3\n")
    with pytest.raises(FileError, match="column x is in 'm'; convert it to studs"):
        read_table(path, ["x", "y", "z"])


def test_another_encoding_matters_only_in_cells_that_are_used(tmp_path):
    path = tmp_path / "names.csv"
    path.write_bytes("Jülich\nx,name\n1,Jörg\n".encode("cp1252"))
    table = read_table(path, ["x", "name"])
    assert table.numbers("x").tolist() == [1]
    with pytest.raises(FileError, match=r"line 3, column name.*not UTF-8"):
        table.texts("name")


def test_a_long_table_keeps_its_rows_in_order_and_is_not_read_row_by_row(tmp_path, monkeypatch):
    monkeypatch.delattr(tables, "_rows")
    text = "x,y\n" + "".join(f"{row},0\n" for row in range(25_000))
    assert read(tmp_path, text)[0] == list(range(25_000))


ODD_CELLS = "1,5|1.234|1.234.567|1 234|1_0|nan|inf|+nan|1e999|007|9007199254740993||-|cm|Total|id|#|# a|#N/A|*|\0|\xa0"
ODD_LINES = ["", " \t", "1", '"1', '1"', "# a, 'b", "* a", "Total", "Grand total", "id"]


@pytest.mark.parametrize("delimiter", [",", " , ", ";", "\t", "|", " ", " \t"])
def test_plain_blocks_are_read_as_they_would_be_row_by_row(tmp_path, delimiter):
    def outcome(setting, value):
        with mock.patch.object(tables, setting, value):
            try:
                found = read_trajectories(path, unit="m", frame_rate=1)
            except FileError as error:
                return error.cause
        return repr([np.asarray(field).tolist() for field in vars(found).values()])

    rng, path = random.Random(delimiter), tmp_path / "walk.txt"
    for _ in range(80):
        titles = rng.choice(["id frame x y z", "no simsec coordcentx coordcenty z", ""]).split()
        rows = [[str(row % 2), str(row // 2), f"{rng.random():.{rng.randint(1, 4)}f}", "-2", "0"] for row in range(8)]
        for _ in range(rng.randrange(3)):
            rng.choice(rows)[rng.choice([0, 0, 1, 2, 3, 4])] = rng.choice(ODD_CELLS.split("|"))
        for _ in range(rng.randrange(3)):
            rows.insert(rng.randrange(9), rng.choice([titles, ["1"] * 6, ["*"] * 5, *([line] for line in ODD_LINES)]))
        path.write_text("".join(delimiter.join(row) + "\n" for row in [titles, *rows]), "utf-8")
        careful = outcome("_plain_block", lambda _: re.compile("(?!)"))
        assert outcome("_BLOCK_CHARACTERS", rng.choice([1, 30, 1000])) == careful, path.read_bytes()


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(list(SAVED.values())), st.integers(0, 60), st.text(',;\t"\n\r#.e-1x(/ ', max_size=4))
def test_a_damaged_table_gives_finite_numbers_or_a_file_error(tmp_path_factory, text, place, damage):
    try:
        x, y, _ = read(tmp_path_factory.getbasetemp(), text[:place] + damage + text[place + 1 :])
    except FileError:
        return
    assert len(x) == len(y) > 0
    assert np.isfinite([x, y]).all()


def test_written_text_is_never_a_formula(tmp_path):
    path = tmp_path / "out.csv"
    write_table(path, {"name": ["=1+1", " @a", 'a,"b"', None], "value": [-1.5, np.float32(0.05), 2.0, math.nan]})
    with path.open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["name", "value"], ["'=1+1", "-1.5"], ["' @a", "0.05"], ['a,"b"', "2"], ["", ""]]


@pytest.mark.parametrize("delimiter", ";\t")
def test_written_text_is_not_split_at_other_delimiters(tmp_path, delimiter):
    write_table(tmp_path / "out.csv", {"name": [f"a{delimiter}=1", "b"], "value": [1, 2]})
    assert (tmp_path / "out.csv").read_text() == f'name,value\n"a{delimiter}=1","1"\nb,2\n'


def test_a_folder_is_not_written_as_a_file(tmp_path):
    with pytest.raises(FileError, match="this is a folder"):
        write_table(f"{tmp_path}/results/", {"a": [1]})
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(ValueError, match="shorter"):
        write_table(path, {"a": [1, 2], "b": [1]})
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]
