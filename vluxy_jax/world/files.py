"""Saved worlds: one JSON document, whose first keys name the format and its version."""

from __future__ import annotations

import json
import os
from typing import Any

from ..io.kinds import Kind
from ..io.opening import reading
from ..io.output import atomic_write
from ..kernels.backends import check_backend
from .migrations import current_version, migrate
from .plain import DecodeError, Hook
from .snapshot import describe, rebuild
from .world import World

FORMAT = "vluxy-world"


def write_world(world: World, path: str | os.PathLike[str], encode: Hook) -> None:
    data = {"format": FORMAT, "version": current_version()} | describe(world, encode)
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    with atomic_write(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_world(path: str | os.PathLike[str], decode: Hook, backend: str) -> World:
    check_backend(backend)
    with reading(path, wanted="a saved world", kinds=(Kind.WORLD, Kind.WIDE_TEXT)) as file:
        data = _parse(file.read_bytes())
        try:
            return rebuild(data, decode, backend)
        except DecodeError:
            raise
        except (ValueError, RecursionError) as error:
            raise ValueError(f"damaged: {error}") from error


def _parse(content: bytes) -> dict[str, Any]:
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a saved world, or cut short: {error}") from error
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise ValueError("not a saved world")
    return migrate(data)
