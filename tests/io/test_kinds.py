"""A file of the wrong kind is refused by what it is, whichever reader gets it and whatever it is called."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile

import numpy as np
import pytest
import zstandard

import vluxy_jax as vx
from tests.support.folders import TESTS
from vluxy_jax.io.tables import read_table
from vluxy_jax.world.traces import replay

TEXT = b"x,y\n1,2\n"


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, TEXT)
    return file.getvalue()


np.savez(NPZ := io.BytesIO(), grid=[1])
KINDS = {
    "gzip": gzip.compress(TEXT),
    "bzip2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zstd": zstandard.compress(TEXT),
    "zip archive; unpack": zipped("a.csv"),
    "tar archive": tarfile.TarInfo("a.csv").tobuf(),
    "a spreadsheet,": zipped("[Content_Types].xml", "xl/workbook.xml"),
    "a spreadsheet or": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100),
    "NumPy arrays": NPZ.getvalue(),
    "pickle": pickle.dumps([1]),
    "PDF": b"%PDF-1.7\n%\xe2\xe3\n",
    "a picture": (TESTS.parent / "docs" / "speed.png").read_bytes(),
    "CAD drawing": b"  0\r\nSECTION\r\n  2\r\nHEADER\r\n",
    "HDF5": (TESTS / "reports" / "walk.h5").read_bytes(),
    "a saved world": (TESTS / "worlds" / "version-1.json").read_bytes(),
    "a Roblox place": (TESTS / "reports" / "zero_min.rbxm").read_bytes(),
}
# Each reader's file name, and the kinds that it takes.
READERS = [
    (vx.io.load_level, "a.rbxl", ["a Roblox place"]),
    (vx.io.load_level, "a.wkt", []),
    (vx.io.load_level, "a.npy", []),
    (vx.io.load_level, "a.sqlite", []),
    (vx.crowd.read_trajectories, "a.txt", ["gzip", "HDF5"]),
    (lambda path: read_table(path, ["x", "y"]), "a.csv", []),
    (lambda path: list(replay(path)), "a.jsonl", []),
    (vx.World.restore, "a.json", ["a saved world"]),
]


@pytest.mark.parametrize("kind", KINDS)
def test_every_reader_names_the_kind(tmp_path, kind):
    for read, name, taken in READERS:
        if kind not in taken:
            (tmp_path / name).write_bytes(KINDS[kind])
            with pytest.raises(vx.io.FileError, match=f"this is .*{kind.replace('; unpack', '.*unpack')}") as caught:
                read(tmp_path / name)
            assert "UTF-8" not in caught.value.cause


def test_only_text_is_told_to_change_its_encoding(tmp_path):
    for content, is_text in ((bytes(range(256)), False), (TEXT.decode().encode("utf-16"), True)):
        for read, name, _ in READERS[1:-1]:
            (tmp_path / name).write_bytes(content)
            with pytest.raises(vx.io.FileError) as caught:
                read(tmp_path / name)
            assert ("save it as UTF-8" in caught.value.cause) == is_text
