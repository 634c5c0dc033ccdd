"""Writes files whole or not at all."""

import os
import platform
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import AnyPath, FileError

# A draft's folder is named for the machine and the process that write it.
_DRAFT = re.compile(r"\.vluxy-draft-(\d+)-(\d{1,9})-\w+")
_MACHINE = zlib.crc32(platform.node().encode())
_DAY = 24 * 60 * 60


@contextmanager
def atomic_write(path: AnyPath) -> Iterator[Path]:
    """Yields a temporary path of the same name, which replaces `path` if the block ends without an error.

    Missing folders are made. A device or a pipe, such as /dev/stdout, is yielded itself.
    """
    target = Path(path)
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise FileError(path, "this is a folder; name a file to write")
    try:
        if target.exists() and not target.is_file():
            yield target
            return
        real = Path(os.path.realpath(target))  # write through a link, and keep the link
        real.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(real.parent)
        with tempfile.TemporaryDirectory(prefix=f".vluxy-draft-{_MACHINE}-{os.getpid()}-", dir=real.parent) as folder:
            draft = Path(folder, target.name)
            yield draft
            with draft.open("ab") as file:
                os.fsync(file)  # some file systems report a full disk only now
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error


def _remove_abandoned_drafts(folder: Path) -> None:
    """Clears up after writers that were killed. One that cannot be asked is given a day."""
    for draft in folder.glob(".vluxy-draft-*"):
        if name := _DRAFT.fullmatch(draft.name):
            with suppress(OSError):
                has_ended = int(name[1]) == _MACHINE and _has_ended(int(name[2]))
                if has_ended or time.time() - draft.stat().st_mtime > _DAY:
                    shutil.rmtree(draft)


def _has_ended(process: int) -> bool:
    try:
        if os.name == "posix":  # where signal 0 only asks
            os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False
