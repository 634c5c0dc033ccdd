"""Opens a file, and picks the parser by its content."""

import numpy as np

from ...levels.level import Level
from ..kinds import Kind
from ..opening import AnyPath, reading
from . import chunks, limits
from .binary import parse_binary
from .convert import to_level
from .tree import Instance, check_size
from .xml import parse_xml


def read_roblox(path: AnyPath) -> Level:
    """Reads a place or a model (.rbxl, .rbxm, .rbxlx or .rbxmx). All of a model counts as Workspace.

    Raises FileError, naming the cause, for a file that cannot be read.
    """
    opened = reading(path, limits.FILE_BYTES, wanted="a Roblox level", kinds=(Kind.ROBLOX, Kind.WIDE_TEXT))
    with opened as file, np.errstate(all="ignore"):  # NaN and infinity are valid in a file
        return to_level(parse(file.read_bytes()))


def parse(data: bytes) -> list[Instance]:
    """The roots of the tree that a file's bytes describe."""
    roots = parse_binary(data) if data.startswith(chunks.MAGIC) else parse_xml(data)
    check_size(roots)
    return roots
