"""Each unreadable file gives a FileError that names the file and the cause."""

import os
import pickle
import random
import struct
import tracemalloc

import pytest
import zstandard

from tests.support.roblox_writer import (
    attributes,
    binary,
    cframe,
    instance_chunk,
    item,
    pack,
    parent_chunk,
    property_chunk,
    string,
    vector,
    words,
    xml,
)
from vluxy_jax.io.errors import FileError
from vluxy_jax.io.roblox import limits, read_roblox

SOUND = item(
    "Sound", "Alarm", Volume=0.5, Tags=("SharedString", b"a\0b"), AttributesSerialize=attributes(("on", 3, b"\1"))
)
SAMPLE = item("Model", "M", item("Part", "P", SOUND, CFrame=cframe(1, 2, 3), size=vector(4, 5, 6), CanQuery=True))
PARTS, PARENTS = instance_chunk(0, "Part", [0, 1]), parent_chunk([0, 1], [-1, 0])
FLAGS = property_chunk(0, "CanQuery", b"\x02\1\1")


def two_parts(*chunks, codec="none"):
    return pack([PARTS, *chunks, PARENTS], 2, codec)


def with_property(name, data):
    return two_parts(property_chunk(0, name, data))


def with_parents(children, parents):
    return pack([PARTS, parent_chunk(children, parents)], 2)


def edited_xml(old, new):
    return xml(SAMPLE).replace(old, new)


def nested(depth):
    node = item("Part", "P", size=vector(1, 1, 1))
    for _ in range(depth - 1):
        node = item("Folder", "F", node)
    return node


DAMAGED = {
    "empty": (b"", "is empty"),
    "LFS pointer": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "Git LFS pointer"),
    "text": (b"x,y,z\n1,2,3\n", "not a Roblox"),
    "blank": (b" \n", "not a Roblox"),
    "picture": (b"\x89PNG\r\n\x1a\n" + bytes(64), "not a Roblox"),
    "other XML": (b"<svg></svg>", "not a Roblox"),
    "web page": (b"<!DOCTYPE html><html></html>", "not a Roblox"),
    "unknown encoding": (b'<?xml version="1.0" encoding="nonsense"?><roblox/>', "declares an encoding"),
    "multi-byte encoding": (b'<?xml version="1.0" encoding="big5"?><roblox/>', "declares an encoding"),
    "not UTF-8": (edited_xml(b"Alarm", b"L\xe4rm"), "damaged XML: not well-formed (invalid token): line 15"),
    "line endings changed": (binary(SAMPLE).replace(b"\r\n", b"\n"), "saved as text"),
    "new version": (binary(SAMPLE).replace(b"\x1a\n\0", b"\x1a\n\1", 1), "unknown version 1"),
    "header count huge": (pack([PARTS, PARENTS], 2**31), "limit of 1,000,000 instances"),
    "header count high": (pack([PARTS, PARENTS], 3), "states 3 instances"),
    "class count huge": (pack([(b"INST", bytes(4) + string(b"Part") + b"\0\xff\xff\xff\xff")], 2), "state more"),
    "chunk length huge": (two_parts((*FLAGS, 2**32 - 1), codec="lz4"), "length of a chunk"),
    "chunk length past the end": (two_parts((*FLAGS, 10**6)), "a length in it is wrong"),
    "lz4 length high": (two_parts((*FLAGS, 99), codec="lz4"), "stated length of 99"),
    "lz4 length far too high": (two_parts((*FLAGS, 10**8), codec="lz4"), "stated length of 100,000,000"),
    "lz4 length low": (two_parts((*FLAGS, 5), codec="lz4"), "cannot be decompressed"),
    "zstd length far too high": (two_parts((*FLAGS, 10**8), codec="zstd"), "stated length of 100,000,000"),
    "zstd length low": (two_parts((*FLAGS, 5), codec="zstd"), "stated length of 5"),
    "zstd frame": (two_parts(codec="zstd").replace(b"\x2f\xfd\x20", b"\x2f\xfd\xff"), "cannot be decompressed"),
    "string length": (with_property("Name", b"\x01\xff\xff\xff\x7f"), "Name of 'Part' is cut short"),
    "column short": (with_property("size", b"\x0e" + bytes(23)), "size of 'Part' is cut short"),
    "column long": (with_property("size", b"\x0e" + bytes(36)), "12 bytes are left over"),
    "column type": (with_property("size", b"\x02\1\1"), "not a Vector3"),
    "column twice": (two_parts(FLAGS, FLAGS), "saved twice"),
    "rotation id": (with_property("CFrame", b"\x10\2\1" + bytes(24)), "rotation id 1"),
    "shared string row": (with_property("Tags", b"\x1c" + words([0, 0])), "shared string that is not"),
    "shared string count": (two_parts((b"SSTR", struct.pack("<II", 0, 2**31))), "shared strings"),
    "class unknown": (two_parts(property_chunk(9, "Name", b"\x01")), "class that is not"),
    "class id twice": (pack([PARTS, instance_chunk(0, "Sound", [2])], 3), "second time"),
    "instance id twice": (pack([instance_chunk(0, "Part", [0, 0])], 2), "second time"),
    "no parents": (pack([PARTS], 2), "one list of parents"),
    "parents short": (with_parents([0], [-1]), "states 1 instances"),
    "two parents": (with_parents([1, 1], [-1, 0]), "each instance once"),
    "parent unknown": (with_parents([0, 1], [-1, 7]), "parent that is not"),
    "own parent": (with_parents([0, 1], [-1, 1]), "cycle"),
    "parent cycle": (with_parents([0, 1], [1, 0]), "cycle"),
    "deep binary": (
        pack([instance_chunk(0, "Folder", range(5000)), parent_chunk(range(5000), range(-1, 4999))], 5000),
        "levels of nesting",
    ),
    "endless name": (binary(item("Sound", "x" * 70_000), codec="zstd"), "bytes in one name or path"),
    "deep items": (b"<roblox>" + b'<Item class="Folder">' * 5000, "levels of nesting"),
    "deep elements": (b"<roblox>" + b"<a>" * 5000, "levels of nesting"),
    "entities": (b'<!DOCTYPE roblox [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><roblox>&b;</roblox>', "XML entities"),
    "undefined entity": (edited_xml(b"Alarm", b"&nbsp;"), "undefined entity"),
    "endless tag": (b'<roblox><Item class="' + b"x" * 2 * limits.XML_TAG_BYTES, "one XML tag"),
    "unbalanced": (edited_xml(b"</Properties>", b""), "damaged XML: mismatched tag: line"),
    "no class": (edited_xml(b' class="Model"', b""), "line 2: an Item has no class"),
    "decimal comma": (edited_xml(b">0.5<", b">0,5<"), "Volume is '0,5', not a number"),
    "bool": (edited_xml(b">true<", b">yes<"), "CanQuery is 'yes', not a bool"),
    "component": (edited_xml(b"<Y>5</Y>", b"<Y>five</Y>"), "size.Y is 'five'"),
    "component missing": (edited_xml(b"<R11>1</R11>", b""), "CFrame.R11 is missing"),
    "base64": (edited_xml(b"YQBi", b"YQ!i"), "not base64"),
    "shared string key": (edited_xml(b'md5="', b'md5="x'), "Tags names a shared string that is not"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "level.rbxl"


def cause_of(path, data=None):
    if data is not None:
        path.unlink(missing_ok=True)  # overwriting waits for the disk
        path.write_bytes(data)
    with pytest.raises(FileError) as caught:
        read_roblox(path)
    assert str(caught.value) == f"{path}: {caught.value.cause}"
    return caught.value.cause


def cause_in_little_memory(path, data):
    tracemalloc.start()
    try:
        cause = cause_of(path, data)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
    return cause


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_named(path, name):
    data, cause = DAMAGED[name]
    assert cause in cause_in_little_memory(path, data)


def test_paths_that_hold_no_file(path):
    assert "No such file" in cause_of(path)
    assert "folder" in cause_of(path.parent)
    os.mkfifo(path)
    assert "not a regular file" in cause_of(path)


def test_the_error_crosses_processes():
    error = pickle.loads(pickle.dumps(FileError("a.rbxl", "why")))
    assert isinstance(error, ValueError)
    assert str(error) == "a.rbxl: why"


@pytest.mark.parametrize("write", [binary, xml])
def test_a_file_cut_anywhere_is_refused(path, write):
    data = write(SAMPLE)
    for size in range(len(b"<roblox"), len(data)):
        assert "cut short" in cause_of(path, data[:size])


def test_a_chunk_is_not_unpacked_past_its_stated_length(path):
    body = zstandard.compress(bytes(64 << 20))
    data = two_parts()
    data = data[:32] + struct.pack("<4sII4x", b"PROP", len(body), 10) + body + data[32:]
    assert "stated length of 10 bytes" in cause_in_little_memory(path, data)


@pytest.mark.parametrize("write", [binary, xml])
@pytest.mark.parametrize(("name", "cause"), [("Tags", "tags and attributes"), ("Name", "names and paths")])
def test_a_shared_string_counts_once_for_each_use(path, write, name, cause):
    large = ("SharedString", b"x" * 65_000)
    assert cause in cause_in_little_memory(path, write(*(item("Part", None, **{name: large}) for _ in range(4200))))


@pytest.mark.parametrize(
    ("write", "limit", "cause"),
    [
        (binary, "FILE_BYTES", "bytes in a file"),
        (binary, "CHUNKS", "chunks"),
        (binary, "UNPACKED_BYTES", "length of all chunks"),
        (xml, "INSTANCES", "instances"),
        (xml, "XML_ELEMENTS", "XML elements"),
    ],
)
def test_large_limits_apply_when_lowered(path, monkeypatch, write, limit, cause):
    monkeypatch.setattr(limits, limit, 2)
    message = cause_of(path, write(SAMPLE))
    assert message.startswith("past the limit of 2 ")
    assert message.endswith(cause)


@pytest.mark.parametrize("write", [binary, xml])
def test_nesting_is_read_up_to_the_limit(path, monkeypatch, write):
    monkeypatch.setattr(limits, "DEPTH", 20)
    path.write_bytes(write(nested(20)))
    assert read_roblox(path).parts[0].path == "F." * 19 + "P"
    assert "levels of nesting" in cause_of(path, write(nested(21)))


@pytest.mark.parametrize("codec", ["none", "lz4", "zstd", None])
def test_changed_bytes_raise_nothing_but_a_file_error(path, codec):
    rng = random.Random(0)
    original = binary(SAMPLE, codec=codec) if codec else xml(SAMPLE)
    refused = 0
    for _ in range(500):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.choice([0, 255, rng.randrange(256), rng.choice(original)])
        path.unlink(missing_ok=True)
        path.write_bytes(data)
        try:
            read_roblox(path)
        except FileError:
            refused += 1
    assert 0 < refused < 500
