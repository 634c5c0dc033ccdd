"""What was written against a release keeps working. Each folder in `released` is frozen; see its README."""

import inspect
import json
import tomllib

import pytest

import vluxy_jax as vx
from tests import public_surface
from tests.released.worlds import carry_on
from tests.support.folders import ROOT, TESTS
from vluxy_jax.world import migrations

RELEASED = TESTS / "released"
WORLDS = sorted(RELEASED.glob("*/worlds/*.json"))


class _Names(dict):
    """A default such as `inf` stands for itself."""

    def __missing__(self, name):
        return name


def parameters(text):
    text = text.replace("<factory>", "factory").replace("-inf", "minus_inf")
    return inspect.signature(eval(f"lambda {text[1:-1]}: None", {}, _Names())).parameters


def accepts_every_call(now, then):
    """Whether a call that the signature `then` took means the same to `now`."""
    now, then = parameters(now), parameters(then)
    for place, old in enumerate(then.values()):
        if old.kind in (old.VAR_POSITIONAL, old.VAR_KEYWORD):
            kept = any(new.kind == old.kind for new in now.values())
        else:
            new = now.get(old.name)
            kept = new is not None and new.kind in (old.kind, old.POSITIONAL_OR_KEYWORD)
            kept = kept and old.default in (old.empty, new.default)
            kept = kept and (old.kind == old.KEYWORD_ONLY or list(now).index(old.name) == place)
        if not kept:
            return False
    added = [new for name, new in now.items() if name not in then]
    return all(new.default is not new.empty or new.kind in (new.VAR_POSITIONAL, new.VAR_KEYWORD) for new in added)


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        ("(a, b=1, *, c=inf, **more)", True),
        ("(a=0, b=1, d=2, c=inf, *, e=3, **rest)", True),
        ("(a, b=2, *, c=inf, **more)", False),
        ("(a, b=1, *, c=-inf, **more)", False),
        ("(a, d=2, b=1, *, c=inf, **more)", False),
        ("(a, *, b=1, c=inf, **more)", False),
        ("(a, /, b=1, *, c=inf, **more)", False),
        ("(a, b=1, *, c=inf, d, **more)", False),
        ("(a, b=1, *, c=inf)", False),
        ("(a, b=1, **more)", False),
    ],
)
def test_a_break_is_told_from_an_extension(now, is_kept):
    assert accepts_every_call(now, "(a, b=1, *, c=inf, **more)") == is_kept


@pytest.mark.parametrize("frozen", sorted(RELEASED.glob("*/surface.txt")), ids=lambda path: path.parent.name)
def test_every_name_argument_default_and_flag_is_kept(frozen):
    flags = [flag.split() for flag in public_surface.flags()]
    names = {line.partition("(")[0]: "".join(line.partition("(")[1:]) for line in public_surface.names()}

    def is_kept(line):
        if line.startswith("vluxy "):
            return line.split() in flags
        name, bracket, rest = line.partition("(")
        return name in names and (not bracket or accepts_every_call(names[name], bracket + rest))

    assert [line for line in frozen.read_text("utf-8").splitlines() if not is_kept(line)] == []


@pytest.mark.parametrize("path", WORLDS, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_saved_world_opens_whole_and_goes_on_as_it_did(path, tmp_path):
    world = vx.World.restore(path)
    world.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == migrations.migrate(json.loads(path.read_bytes()))
    assert carry_on(world) == json.loads(path.with_suffix(".heard").read_bytes())


def test_a_world_passes_through_each_later_migration_in_turn(monkeypatch, tmp_path):
    steps = [lambda data: data | {"time": 3}, lambda data: data | {"time": data["time"] * 2}]
    saved = migrations.migrate(json.loads((RELEASED / "829e2e1/worlds/empty.json").read_bytes()))
    path = tmp_path / "world.json"
    monkeypatch.setattr(migrations, "STEPS", steps)
    for version, time in [(1, 6), (2, 10), (3, 5)]:
        path.write_text(json.dumps(saved | {"version": version, "time": 5}))
        assert vx.World.restore(path).time == time
    vx.World().save(path)
    assert json.loads(path.read_bytes())["version"] == 3


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert vx.__version__ == project["version"]
