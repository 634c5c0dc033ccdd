"""`cover` and `place`, and a building's flags in the other commands."""

import csv
import json
import shlex
from pathlib import Path

import matplotlib.image
import numpy as np
import pytest
import shapely
from matplotlib.figure import Figure

import vluxy_jax as vx
from tests.support.folders import SHARED
from tests.support.small_levels import sound, write_house
from vluxy_jax.cli import main

# Three rooms in a row, with a doorway between each two, and a bench in the first.
WALLS = [shapely.box(x - 0.1, y0, x + 0.1, y1) for x in (6, 12) for y0, y1 in ((0, 2.5), (3.5, 6))]
FLAT = shapely.box(0, 0, 18, 6) - shapely.union_all([*WALLS, shapely.box(3, 1, 3.5, 5)])
SHUT = "flat.wkt --furniture 1,0.5,5,5.5 --door 6,2.5,6,3.5 --door 12,2.5,12,3.5 --door-loss-db 22"


@pytest.fixture
def vluxy(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("flat.wkt").write_text(FLAT.wkt)
    Path("one.csv").write_text("Name;X;Y;dB\n=Hall;2;3;100\n")

    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    return run


def rows_of(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_cover_gives_what_hear_gives_at_each_rooms_quietest_place(vluxy):
    out, _ = vluxy(f"cover {SHUT} --sounds one.csv -o rooms.csv -o rooms.json --check", status=1)
    rooms = json.loads(Path("rooms.json").read_text())["rooms"]
    assert [(room["passes"], room["share"] > 0) for room in rooms] == [(True, True), (False, True), (False, False)]
    assert rooms[0]["lowest_db"] == pytest.approx(100 - 20 * np.log10(np.hypot(3.8, 2.9)), abs=0.11)
    assert [row["passes"] for row in rows_of("rooms.csv")] == ["yes", "no", "no"]
    for words in ("Passed: 1 of 3 rooms", "Shut: 2 of 2 doors", "at 22 dB each", "takes 35 dB", "proves no alarm code"):
        assert words in out
    points = " ".join(f"--at {room['x']},{room['y']}" for room in rooms)
    flags = "--corners --wall-loss-db 35 --occlusion-walls 1000 --threshold-db 0"
    heard = json.loads(vluxy(f"hear {SHUT} --sounds one.csv {flags} {points} --json").out)
    levels = vx.metres.to_db([each["loudness"] for each in heard])
    assert levels - [room["lowest_db"] for room in rooms] == pytest.approx(0.05, abs=0.1)

    opened = json.loads(vluxy(f"cover {SHUT} --sounds one.csv --all-doors open --shut-door 'Door 2' --json").out)
    assert opened["rooms"][1]["lowest_db"] > rooms[1]["lowest_db"] + 5 and opened["coverage"] > 0.6


def test_place_keeps_what_there_is_and_writes_what_cover_reads(vluxy):
    out, _ = vluxy(f"place {SHUT} --sounds one.csv --source-db 90 -o all.csv")
    rows = rows_of("all.csv")
    assert [(row["name"], row["db"], row["status"]) for row in rows] == [
        ("'=Hall", "100", "kept"),
        ("Sounder 1", "90", "new"),
        ("Sounder 2", "90", "new"),
    ]
    assert "Added 2 sounders, and kept 1. Passed: 3 of 3 rooms" in out
    assert json.loads(vluxy(f"cover {SHUT} --sounds all.csv --check --json").out)["coverage"] == 1
    assert "=Hall" in vluxy(f"inspect {SHUT} --sounds all.csv").out.split()


@pytest.mark.slow
def test_place_meets_a_count_or_a_coverage_and_says_when_it_cannot(vluxy):
    def placed(flags):
        out, err = vluxy(f"place {SHUT} --sounds one.csv --json {flags}")
        return len(json.loads(out)["sounders"]) - 1, json.loads(out)["coverage"], err

    count, coverage, _ = placed("--count 1")
    assert count == 1 and coverage > 2 / 3
    assert placed(f"--coverage {100 * coverage - 1}%")[0] == 1 and placed(f"--coverage {coverage + 0.05}")[0] == 2
    assert "more than 2 would give no more" in placed("--count 5")[2]
    assert "quieter than any room needs" in placed("--source-db 60")[2]


def test_explain_and_tables_speak_in_db(vluxy):
    line = f"hear {SHUT} --sounds one.csv --wall-loss-db 30 --threshold-db 65 --at 10,3 --at 10,5.9"
    out = vluxy(f"{line} --explain").out
    assert "100.0 dB at 1 m, less 18.1 dB over 8.00 m, less 22.0 dB through doors" in out
    assert "59.9 dB is under the threshold of 65.0 dB" in out and "Door 1 (6,2.5 to 6,3.5) at 22 dB" in out
    assert "less 30.0 dB through 1 wall" in out and "loudness" not in out
    assert vluxy(line).out.split()[:6] == ["listener", "hears", "distance", "(m)", "walls", "dB"]
    out = vluxy(f"{line.replace('-db 65', '-db 85')} --explain").out
    assert "too faint, even in open air: 81.9 dB is under the threshold of 85.0 dB" in out


def test_a_map_speaks_in_db():
    plan = vx.crowd.plan_from_area(FLAT)
    scene = vx.io.Scene(plan.outline, vx.Emitters.create(np.zeros((0, 2))), plan=plan)
    ax = Figure().subplots()
    sense = vx.metres.sounds(threshold_db=65, wall_loss_db=30)
    vx.plot.loudness(sense, scene.add(vx.building.Sounder((2, 3), db=100)), ax=ax, resolution=20)
    assert (ax.get_title(), ax.get_xlabel()) == ("threshold 65 dB, wall loss 30 dB", "x (m)")
    assert "80 dB" in [each.get_text() for each in ax.child_axes[0].get_yticklabels()]


def test_rooms_have_their_own_needs(vluxy):
    def feature(kind, shape, **properties):
        return {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shape),
            "properties": {"kind": kind} | properties,
        }

    features = [feature("floor", FLAT), feature("sounder", shapely.Point(9, 3), name="Middle")]
    features += [feature("room", shapely.box(6, 0, 12, 6), name="Plant", ambient_db=80)]
    features += [feature("room", shapely.box(12, 0, 18, 6), name="Store", required_db=50)]
    Path("flat.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    out, err = vluxy("cover flat.geojson --source-db 96 --wavelength 0 --json")
    plant, store = json.loads(out)["rooms"]
    assert (plant["name"], plant["required_db"], store["required_db"]) == ("Plant", 85, 50)
    reached = shapely.Point(9, 3).buffer(10 ** (11 / 20)) & shapely.box(6, 0, 12, 6)
    assert plant["share"] == pytest.approx(reached.area / 36, abs=0.05) and not plant["passes"]
    assert "of the floor lies in none of the plan's rooms" in err and json.loads(out)["warnings"][0] in err
    Path("louder.csv").write_text("name,x,y,dB at 1 m\nMiddle,9,3,120\n")
    [middle] = json.loads(vluxy("inspect flat.geojson --sounds louder.csv --json").out)["sounds"]
    assert (middle["path"], middle["volume"]) == ("Middle", 20)


def test_a_table_of_sounds_serves_a_roblox_level(vluxy):
    write_house(Path("house.rbxl"), sound("Radio"))
    Path("added.csv").write_text("x,y,z,name,volume\n0,5,0,Bell,2\n9,5,0,,\n")
    sounds = json.loads(vluxy("inspect house.rbxl --sounds added.csv --json").out)["sounds"]
    assert [(each["path"], each["volume"]) for each in sounds[1:]] == [("Bell", 2), ("Added sound 2", 0.5)]
    assert "--door is for floor plans" in vluxy("inspect house.rbxl --door 0,0,1,1", status=2).err
    assert "not a floor plan" in vluxy("cover house.rbxl", status=2).err


@pytest.mark.parametrize(
    ("line", "table", "status", "message"),
    [
        ("cover flat.wkt", "", 2, "add a sound with --sound"),
        ("cover flat.wkt --sounds one.csv -o one.csv", "", 2, "would be overwritten"),
        ("cover flat.wkt --sound 2,3 -o rooms.xlsx", "", 2, "must end in"),
        ("cover flat.wkt --sound 2,3 --spacing 0.001", "", 1, "give a wider spacing"),
        ("cover flat.wkt --sound 2,3 --door 1,2,3", "", 2, "is not two points"),
        ("place flat.wkt --count -1", "", 2, "count must be a whole number"),
        ("place flat.wkt --coverage 120", "", 2, "is not a share"),
        ("inspect flat.wkt --sounds t.csv", "x,y,db,volume\n1,1,90,2", 1, "line 2: db and volume set the same"),
        ("inspect flat.wkt --sounds t.csv", "x,y,db\n1,1,9000", 1, "line 2: db must be from"),
        ("inspect flat.wkt --sounds t.csv", "x,y,SPL\n1,1,90", 0, "column spl is ignored"),
        ("inspect flat.wkt --sounds t.csv", "x,y,dB (3 m)\n1,1,90", 1, "give each level at 1 m"),
        ("inspect flat.wkt --sounds t.csv", "x,y,volume\n1,1,90", 0, "if these are levels in dB"),
        ("inspect flat.wkt --furniture 5,-1,7,7", "", 0, "holds no whole solid that stands free"),
        ("inspect flat.wkt --door-loss-db 0", "", 0, "changes nothing, as the plan has no doors"),
    ],
)
def test_mistakes_are_named(vluxy, line, table, status, message):
    Path("t.csv").write_text(table)
    assert message in vluxy(line, status).err


@pytest.mark.slow
@pytest.mark.skipif(not SHARED.is_dir(), reason="the real plans are not at ../shared/plans")
def test_the_twelve_rooms_of_a_real_office_with_doors_open_and_shut(vluxy):
    office = f"{SHARED / 'plans' / 'ISO-Office.dxf'} --find-doors"
    counts = {}
    for doors in ("open", "shut"):
        out, err = vluxy(f"place {office} --all-doors {doors} -o {doors}.csv")
        assert "added 12 doors" in err and "Passed: 13 of 13 rooms" in out  # with the corridors
        counts[doors] = len(rows_of(f"{doors}.csv"))
    assert counts["open"] < counts["shut"] <= 12 + 2  # The corridors make a ring, which takes two.
    rooms = f"cover {office} --layer jps-distributions=room --json"
    passed = {
        (doors, chosen): [room["passes"] for room in json.loads(vluxy(f"{rooms} {flags}").out)["rooms"]]
        for doors, chosen in [("open", "open"), ("shut", "shut"), ("shut", "open")]
        if (flags := f"--all-doors {doors} --sounds {chosen}.csv")
    }
    assert passed["open", "open"] == passed["shut", "shut"] == [True] * 12 != passed["shut", "open"]
    vluxy(f"cover {office} --all-doors open --sounds open.csv -o open.png")
    assert matplotlib.image.imread("open.png").std() > 0.1
