"""Every `vluxy` command in the manual, and in each released manual, runs. Other commands name things that exist."""

import io
import itertools
import re
import shlex
import tomllib
from pathlib import Path

import ezdxf
import pytest

from tests.support.folders import PAGES, RELEASED_PAGES, ROOT
from tests.support.roblox_writer import binary, cframe, item, vector
from vluxy_jax.cli import main

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
INDENTED = re.compile(r"(?<=\n\n)(?: {4}.*\n)+")
IN_A_SENTENCE = re.compile(r"`((?:pip install|pip wheel|make|python -m benchmarks)[ .][^`]+)`")
FORMULA = re.compile(r"\s*\w+ = ")
PLACEHOLDERS = {"DIR": "pictures", "N": "100", "benchmarks.NAME": "benchmarks.speed"}


def commands(text):
    """The words of each command. What a synopsis puts in brackets is included, as is a comment's `or:`."""
    prose = FENCED.sub("", text)
    blocks = [code for language, code in FENCED.findall(text) if language in ("", "sh", "bash", "shell", "console")]
    lines = "".join(blocks + INDENTED.findall(prose)).replace("\\\n", "")
    for line in re.split(r"\n|&&|# or:", lines) + IN_A_SENTENCE.findall(prose):
        words = [] if FORMULA.match(line) else shlex.split(re.sub(r"(?<= )\[(.*?)\]", r"\1", line), comments=True)
        if words:
            yield tuple(PLACEHOLDERS.get(word, word) for word in words)


def commands_in(pages):
    return sorted({words for page in pages for words in commands(page.read_text("utf-8"))})


OURS = [words for words in commands_in(PAGES + RELEASED_PAGES) if words[0] == "vluxy"]
OTHERS = [words for words in commands_in(PAGES) if words[0] != "vluxy"]


def town(door=20):
    def part(name, x, size, *children):
        return item("Part", name, *children, CFrame=cframe(x, 5, 0), size=vector(*size))

    radio = item("Sound", "Radio", Tags=b"VLUXYAI_SOUND", Playing=True)
    floor = item("Part", "Baseplate", CFrame=cframe(0, -1, 0), size=vector(200, 2, 200))
    house = part("Cabinet", 0, (2, 10, 2), radio), part("Door", door, (1, 10, 40)), part("Wall", 30, (1, 10, 40))
    return binary(item("Workspace", "Workspace", floor, item("Model", "House", *house)))


def school():
    lines = {"A-WALL": [(0, 0), (9, 0), (9, 6), (0, 6), (0, 0)], "A-DOOR": [(9, 2), (9, 3)]}
    lines["walkablearea"] = [(0, 0), (16, 0), (16, 6), (10.6, 6), (10.6, 1), (10.4, 1), (10.4, 6), (0, 6), (0, 0)]
    space = ezdxf.new().modelspace()
    for layer, points in lines.items():
        space.add_lwpolyline(points, dxfattribs={"layer": layer})
    for layer in "A-AREA", "E-ALRM":
        space.add_point((2, 2), {"layer": layer})
    space.doc.write(text := io.StringIO())
    return text.getvalue()


def walk(row):
    """Two people who stroll along the hall."""
    steps = itertools.product(range(20), (1, 2))
    return "".join(row.format(frame=frame, id=who, x=3 + frame / 20, y=2 + who) + "\n" for frame, who in steps)


def first_traces(name):
    """The tests of `World` replay them all."""
    return b"".join((ROOT / name).read_bytes().splitlines(keepends=True)[:2])


HALL = "POLYGON ((0 0, 30 0, 30 10, 0 10, 0 0), (10 1, 11 1, 11 9, 10 9, 10 1))"
FILES = {
    "town.rbxl": town(),
    "town-new.rbxl": town(door=-10),
    **dict.fromkeys(["hall.wkt", "office.wkt", "street.wkt"], HALL),
    **dict.fromkeys(["school.dxf", "office.dxf"], school()),
    "examples/college.dxf": (ROOT / "examples/college.dxf").read_bytes(),
    "installed.csv": "name,x,y,db\nLobby,2,3,100\n",
    "sounders.csv": "x,y\n5,5\n14,5\n",
    "desks.csv": "x,y\n5,5\n20,5\n",
    "points.csv": "x,y,z,heard\n10,5,-10,yes\n25,5,-10,yes\n-80,5,0,no\n60,5,0,no\n",
    "walk.txt": "# framerate: 25\n# id frame x/m y/m\n" + walk("{id} {frame} {x} {y}"),
    "biwi_eth.txt": walk("{frame} {id} {x} {y}"),
    "obsmat.txt": walk("{frame} {id} {x} 0 {y} 1.25 0 0"),
    **{name: first_traces(name) for name in ["tests/traces/directed.jsonl", "tests/traces/random.jsonl"]},
}


@pytest.mark.slow
@pytest.mark.usefixtures("quick_descents")
@pytest.mark.parametrize("words", OURS, ids=" ".join)
def test_our_commands_run(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if words[1] == "view":  # It builds its page and then stops, with no browser.
        monkeypatch.setattr("vluxy_jax.viewer.page.app.App.run", lambda _: None)
        words = (*words, "--no-browser")
    for name, content in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    assert main(words[1:]) == 0
    outputs = [value for flag, value in itertools.pairwise(words) if flag in ("-o", "--output", "--plot")]
    assert [name for name in outputs if not Path(name).exists()] == []


def read(name):
    return (ROOT / name).read_text("utf-8")


def missing_for_make(words):
    names = re.findall(r"^([\w-]+):", read("Makefile"), re.MULTILINE) + re.findall(r"\$\((\w+)", read("Makefile"))
    return {word.partition("=")[0] for word in words} - set(names)


def missing_for_pip(words):
    line = " ".join(words)
    extras = {extra for listed in re.findall(r"\[(.*?)\]", line) for extra in listed.split(",")}
    options = set(re.findall(r"cmake\.define\.(VLUXY_\w+)", line))
    extras -= tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"].keys()
    return extras | options - set(re.findall(r"option\((\w+)", read("CMakeLists.txt")))


def missing_for_python(words):
    name, *rest = [words[1].replace(".", "/"), *words[2:]] if words[0] == "-m" else words
    for script in (name, f"{name}.py", f"{name}/__main__.py"):
        if (ROOT / script).is_file():
            return {word for word in rest if word.startswith("-") and f'"{word}"' not in read(script)}
    return {name}


def missing(words):
    """What a command names and the project lacks. A program that nothing here can check counts too."""
    program, *rest = itertools.dropwhile(re.compile(r"[A-Z_]+=").match, words)
    checks = {"make": missing_for_make, "pip": missing_for_pip, "python": missing_for_python}
    return checks[program](rest) if program in checks else {program}


@pytest.mark.parametrize("words", OTHERS, ids=" ".join)
def test_other_commands_name_what_exists(words):
    assert missing(words) == set()


def test_a_wrong_command_is_found_in_any_kind_of_block():
    page = """Run `make dessert SUGAR=1`, or:

    make test    # or: python -m benchmarks.sloth
    CC=gcc pip wheel -C cmake.define.VLUXY_FAST=ON '.[all,more]'

```sh
python -m benchmarks.speed [SCENE ...] \\
    [--chart a.png] [--pie] && dance
```

```python
def shout():

    print("no command")
```
"""
    found = [sorted(missing(words)) for words in commands(page)]
    assert found == [["--pie"], ["dance"], [], ["benchmarks/sloth"], ["VLUXY_FAST", "more"], ["SUGAR", "dessert"]]
