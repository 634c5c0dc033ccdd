"""Decoding SmoothGrid."""

import numpy as np
import pytest

import vluxy_jax as vx
from tests.support.grounds import HEADER, offset, run, smooth_grid
from vluxy_jax.io.rbx import voxels
from vluxy_jax.io.rbx.voxels import read_voxels
from vluxy_jax.shapes import terrain_field

FULL = run(256, 256) * 128
REST = run(0, 255) + run(0, 256) * 127  # of a chunk, after one voxel


def test_every_voxel_is_read_in_its_place():
    rng = np.random.default_rng(0)
    occupancies = rng.choice([0, 0, 1, 77, 255, 256], (4, 32, 8)).repeat(16, 0).repeat(4, 2)
    read = read_voxels(smooth_grid(occupancies, (-32, 32 * 300, -32 * 300)))
    assert read.places.tolist() == [[-1, 300, -300], [0, 300, -300]]
    assert read.count == np.count_nonzero(occupancies)
    chunks = read.occupancies.repeat(read.lengths).reshape(2, 32, 32, 32)
    np.testing.assert_array_equal(chunks.transpose(0, 3, 1, 2).reshape(64, 32, 32), occupancies)


@pytest.mark.parametrize("data", [b"", HEADER, HEADER + offset(0, 0, 0) + run(256, 256, material=1) * 128])
def test_air_and_water_are_nothing(data):
    assert read_voxels(data) is None


def test_a_voxel_at_the_shore_has_a_byte_for_its_water():
    read = read_voxels(HEADER + offset(0, 0, 0) + bytes([0xC2, 99, 0, 200]) + REST)
    assert (read.count, read.occupancies[0]) == (1, 100)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (offset(0, 0, 0)[:5], "cut short in chunk 1"),
        (offset(0, 0, 0) + FULL[:-2], "cut short in chunk 1"),
        (offset(0, 0, 0) + FULL + offset(1, 0, 0) + REST + b"\x42", "cut short in chunk 2"),
        (offset(0, 0, 0) + run(9, 1) * (32**3 - 1), "cut short in chunk 1"),
        (offset(0, 0, 0) + run(9, 1) + FULL, "oversteps the end of chunk 1"),
        ((offset(0, 0, 0) + FULL) * 2, "in the same place"),
        (offset(0, -(2**31), 0) + FULL, "8,192 chunks from the origin"),
        (offset(0, 0, 0) + FULL + offset(1000, 0, 0) + FULL, "32,000 cells along a side"),
        (offset(0, 0, 0) + FULL + offset(70, 70, 70) + FULL, "cells in the box round Terrain"),
    ],
    ids=range(9),
)
def test_damage_is_refused_with_its_cause(body, message):
    with pytest.raises(ValueError, match=message):
        read_voxels(HEADER + body)


def test_another_version_is_refused():
    with pytest.raises(ValueError, match=r"start with the bytes \[2, 5\]"):
        read_voxels(b"\2\5")


def test_what_is_past_a_limit_is_refused(monkeypatch):
    three = HEADER + (offset(2, 0, 0) + FULL) * 3
    read = read_voxels(three)
    monkeypatch.setattr(terrain_field, "MOST_BRICKS", 5)
    with pytest.raises(ValueError, match="limit of 5 different bricks"):
        vx.Terrain.from_voxels(read)
    monkeypatch.setattr("vluxy_jax.scene.voxels.MOST_BLOCKS", 23)
    with pytest.raises(ValueError, match="limit of 23 chunks of voxels, with those beside them"):
        read_voxels(three)
    monkeypatch.setattr(voxels, "MOST_CHUNKS", 2)
    with pytest.raises(ValueError, match="limit of 2 chunks"):
        read_voxels(three)
    with pytest.raises(ValueError, match="bytes of voxels"):
        read_voxels(HEADER + bytes(voxels.MOST_BYTES))
