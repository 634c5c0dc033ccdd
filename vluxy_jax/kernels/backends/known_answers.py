"""A short check of a native kernel on a device, against answers that NumPy works out.

The scene is a corridor along x, with a wall across it between each room and the next, so that counting walls is a
subtraction. Every place is whole and every wall halves the loudness, so the answers are known to the last bit. Two
walls have a loss in place of their weight, which leaves exactly a quarter.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...scene import Walls
from ...scene.rows import NOBODY
from .. import laws, native
from ..columns import Hits, Listeners, Segments, Sources
from ..query import Blockers, Query

# Enough of each to be sorted into a tree.
_LISTENERS, _SOURCES, _WALLS = 140, 150, 80
# A card gives each of a few listeners a warp of its own, and runs other code for a crowd, who share them.
_WARP_ROWS = (1, 32)
_ROOM = 8  # its length
_RANKS = 2
_LOSSY, _QUARTERING_DB = (32, 34), 12.0412
_THRESHOLD, _RANGE, _OCCLUSION, _MOST_WALLS, NEAR, _FAR = map(np.float32, (0.125, 32, 0.5, 3, 4, 64))


def wrong_answers(build: str, device: Any) -> list[str]:
    """What `build` gets wrong on `device`, by name. It raises whatever XLA does if the kernel is refused."""
    rng = np.random.default_rng(0)
    # Half of the listeners stand close enough together to share their rays.
    rooms = [rng.integers(_WALLS, size=_LISTENERS // 2), rng.integers(30, 36, _LISTENERS // 2)]
    ears, places = _in_rooms(rng, np.concatenate(rooms)), _in_rooms(rng, rng.integers(_WALLS, size=_SOURCES))
    gain = rng.integers(1, 5, _SOURCES).astype(np.float32) / 4
    with plainly_on(device):
        answers = jax.device_get(jax.jit(partial(_ask, build))(ears, places, gain))
    expected = _work_out(ears, places, gain)
    return [name for name in expected if not all(np.array_equal(each[name], expected[name]) for each in answers)]


@contextmanager
def plainly_on(device: Any) -> Iterator[None]:
    """The user's settings for debugging are not meant for a check. Silence has an infinite distance, for one."""
    with jax.default_device(device), jax.transfer_guard("allow"), jax.disable_jit(False), jax.debug_infs(False):
        yield


def _in_rooms(rng: np.random.Generator, rooms: np.ndarray) -> np.ndarray:
    """Places that are at least 2 from the middle of any wall, and so outside the margin."""
    position = rng.integers((2, -8, -8), (_ROOM - 1, 9, 9), (len(rooms), 3))
    position[:, 0] += _ROOM * rooms
    return position.astype(np.float32)


def listeners_and_sources(ears: Array, places: Array, gain: Array) -> tuple[Listeners, Sources]:
    whole, real = partial(jnp.full, 1, dtype=jnp.int32), partial(jnp.full, 1, dtype=jnp.float32)
    nobody, margin = whole(NOBODY), real(1)
    listeners = Listeners(
        position=ears,
        channels=whole(1),
        body=nobody,
        ignore=nobody,
        focus=nobody,
        first=whole(0),
        stop=whole(len(places)),
        threshold=real(_THRESHOLD),
        range=real(_RANGE),
        occlusion=real(_OCCLUSION),
        limit=real(_MOST_WALLS),
        margin=margin,
        outline_margin=margin,
    )
    return listeners, Sources(places, whole(1), nobody, nobody, gain, real(NEAR), real(_FAR), whole(laws.INVERSE))


def _ask(build: str, ears: Array, places: Array, gain: Array) -> list[dict[str, Hits | Array]]:
    centres, is_lossy = np.outer(np.arange(_WALLS), [_ROOM, 0, 0]), np.isin(np.arange(_WALLS), _LOSSY)
    index = (
        Blockers(Walls.create(centres, (1, 32, 32), weight=1.0 - is_lossy, loss_db=is_lossy * _QUARTERING_DB).index),
    )
    listeners, sources = listeners_and_sources(ears, places, gain)
    margin, nobody = listeners.margin, listeners.body
    segments = Segments(ears, places[:_LISTENERS], margin, margin, jnp.full_like(margin, np.inf), nobody, nobody)
    return [
        {
            "sounds": native.search(build, Query(listeners, sources, index, None, laws.SOUNDS), _RANKS, rows),
            "noises": native.search(build, Query(listeners, sources, index, None, laws.NOISES), _RANKS, rows),
            "counts of walls": native.count(build, segments, index, rows),
        }
        for rows in _WARP_ROWS
    ]


def _work_out(ears: np.ndarray, places: np.ndarray, gain: np.ndarray) -> dict[str, Any]:
    distance = np.sqrt(np.square(ears[:, None] - places).sum(2))
    here, there = ears[:, :1] // _ROOM, places[:, 0] // _ROOM
    losses = np.abs(np.searchsorted(_LOSSY, here, "right") - np.searchsorted(_LOSSY, there, "right"))
    between = np.abs(here - there) - losses
    walls = np.minimum(between, _MOST_WALLS)
    muffled = np.ldexp(gain, -(walls + 2 * losses).astype(np.int32))
    sound = muffled * (NEAR / np.clip(distance, NEAR, _FAR))
    strength = muffled * (1 - distance / (_RANGE * muffled))

    def ranked(loudness: np.ndarray, heard: np.ndarray) -> list[np.ndarray]:
        row = np.lexsort((distance, -loudness, ~heard))[:, :_RANKS]
        heard, *values = (np.take_along_axis(table, row, 1) for table in (heard, loudness, distance, walls))
        return [np.where(heard, value, quiet) for value, quiet in zip((row, *values), (-1, 0, np.inf, 0), strict=True)]

    return {
        "sounds": ranked(sound, sound >= _THRESHOLD),
        "noises": ranked(muffled, strength >= _THRESHOLD),
        "counts of walls": between.diagonal(),
    }
