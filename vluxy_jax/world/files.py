"""Saved worlds: one JSON document, whose first keys name the format and its version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict

from ..io.errors import AnyPath
from ..io.kinds import Kind
from ..io.opening import reading
from ..io.output import atomic_write
from .migrations import current_version, migrate
from .plain import DecodeError
from .records import as_type
from .snapshot import SavedWorld

FORMAT = "vluxy-world"


def write_world(path: AnyPath, saved: SavedWorld) -> None:
    data = {"format": FORMAT, "version": current_version()} | asdict(saved)
    text = json.dumps(data, separators=(",", ":"), allow_nan=False, default=asdict)
    with atomic_write(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


@contextmanager
def reading_world(path: AnyPath) -> Iterator[SavedWorld]:
    """What the file holds, in the current version. A value that is refused inside is reported as the file's damage."""
    with reading(path, wanted="a saved world", kinds=(Kind.WORLD, Kind.WIDE_TEXT)) as file:
        try:
            data = json.loads(file.read_bytes())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"not a saved world, or cut short: {error}") from error
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError("not a saved world")
        data = migrate(data)
        try:
            yield as_type(SavedWorld, data)
        except DecodeError:
            raise
        except (ValueError, RecursionError) as error:
            raise ValueError(f"damaged: {error}") from error
