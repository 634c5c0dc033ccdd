"""Opens a file, and picks the parser by its content."""

import os
import stat
from pathlib import Path

import numpy as np

from vluxy_jax.io.errors import FileError
from vluxy_jax.io.level import Level
from vluxy_jax.io.roblox import chunks, limits
from vluxy_jax.io.roblox.binary import parse_binary
from vluxy_jax.io.roblox.convert import to_level
from vluxy_jax.io.roblox.limits import UnreadableError
from vluxy_jax.io.roblox.tree import Instance, check_limits
from vluxy_jax.io.roblox.xml import parse_xml


def read_roblox(path: str | os.PathLike[str]) -> Level:
    """Reads a place or a model (.rbxl, .rbxm, .rbxlx or .rbxmx). All of a model counts as Workspace.

    Raises FileError, naming the cause, for a file that cannot be read.
    """
    try:
        with np.errstate(all="ignore"):  # NaN and infinity are valid in a file
            return to_level(parse(_read_bytes(Path(path))))
    except OSError as error:
        raise FileError(path, error.strerror or str(error)) from error
    except UnreadableError as error:
        raise FileError(path, str(error)) from error


def parse(data: bytes) -> list[Instance]:
    """The roots of the tree that a file's bytes describe."""
    if not data:
        raise UnreadableError("the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise UnreadableError("this is a Git LFS pointer, not the level itself; run `git lfs pull`")
    roots = parse_binary(data) if data.startswith(chunks.MAGIC) else parse_xml(data)
    check_limits(roots)
    return roots


def _read_bytes(path: Path) -> bytes:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise UnreadableError("this is a folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("not a regular file")  # a pipe or a device may never end
    limits.check(status.st_size, limits.FILE_BYTES, "bytes in a file")
    return path.read_bytes()
