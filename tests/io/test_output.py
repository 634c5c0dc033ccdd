"""Nothing is lost on a full disk, when a writer is killed, or when a flag is repeated."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from matplotlib.figure import Figure

import vluxy_jax as vx
from tests.support.folders import TESTS
from vluxy_jax.cli import main
from vluxy_jax.io import FileError, output
from vluxy_jax.io.tables import write_table
from vluxy_jax.plot.files import save

resource = pytest.importorskip("resource")
REPORTS = TESTS / "reports"


@contextmanager
def room_for(size):
    """A write past this size is cut short, as one on a full disk is."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def picture(path):
    figure = Figure((1, 1))
    figure.text(0, 0, "map")
    save(figure, path)


WRITERS = {f"a.{suffix}": picture for suffix in ("png", "jpg", "pdf", "svg", "webp")} | {
    "a.csv": lambda path: write_table(path, {"id": range(100)}),
    "a.json": vx.World().save,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_file(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    old = path.read_bytes()
    for size in (10, len(old) - 20):
        with pytest.raises(FileError, match=f"{name}: cannot be written: File too large"), room_for(size):
            WRITERS[name](path)
        assert (path.read_bytes(), os.listdir(tmp_path)) == (old, [name])


def test_a_command_exits_with_1_when_a_file_or_its_output_cannot_be_written(tmp_path, capsys, monkeypatch):
    line = ["crowd", str(REPORTS / "hall.wkt"), str(REPORTS / "timed.csv"), "--sound", "2,5"]
    assert main(line) == 0
    with room_for(10):
        assert main([*line, "-o", str(tmp_path / "a.csv")]) == 1
    assert "a.csv: cannot be written" in capsys.readouterr().err
    with open(tmp_path / "out", "w") as out, room_for(10):  # closing it flushes, as Python's exit does
        monkeypatch.setattr(sys, "stdout", out)
        assert main(line) == 1
        out.flush()
    assert "error: [Errno" in capsys.readouterr().err


# The package's own start-up would import JAX, which this does not need.
KILLED = f"""
import sys, types
for name, path in {[(package.__name__, list(package.__path__)) for package in (vx, vx.io)]}:
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = path
from vluxy_jax.io.output import atomic_write
with atomic_write(sys.argv[1]) as draft:
    draft.write_text("half")
    print(flush=True)
    input()
"""


def test_the_next_write_clears_up_after_one_that_was_killed_but_not_one_that_runs(tmp_path):
    (tmp_path / ".vluxy-settings").mkdir()
    command = [sys.executable, "-c", KILLED, tmp_path / "a.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        vx.World().save(tmp_path / "b.json")
        assert len(list(tmp_path.glob(".vluxy-draft-*/a.json"))) == 1
        writer.kill()
        assert writer.wait() == -signal.SIGKILL
    vx.World().save(tmp_path / "b.json")
    assert sorted(os.listdir(tmp_path)) == [".vluxy-settings", "b.json"]


def test_another_machine_s_draft_is_given_a_day(tmp_path):
    old, new = (tmp_path / f".vluxy-draft-{output._MACHINE + 1}-99999999-{name}" for name in ("old", "new"))
    old.mkdir(), new.mkdir()
    os.utime(old, (0, 0))
    vx.World().save(tmp_path / "a.json")
    assert (old.exists(), new.exists()) == (False, True)


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--threshold 1 --threshold=0.1", "--threshold takes one value"),
        ("--fps 5 --frame-rate 1", "--frame-rate takes one value"),
        ("--sound 2,6 --open-boundary --open-boundary --threshold 0.1", None),
    ],
)
def test_a_repeated_flag_warns_and_the_last_counts(capsys, monkeypatch, flags, warning):
    monkeypatch.chdir(REPORTS)
    assert main(f"crowd hall.wkt timed.csv --sound 15,5 {flags}".split()) == 0
    out, err = capsys.readouterr()
    assert (warning in err) if warning else ("one value" not in err)
    assert f"Heard: {2 if 'fps' in flags else 1} of 2" in out
